//! Integer instructions that the specification writes as loops, or gets wrong.

use surely_ir::{BinaryOp, Slot, UnaryOp};

use super::Instruction;
use super::flags::Flag::{self, *};
use super::prefixes::{FS, GS};
use super::registers::{RAX, RBX, RCX, RDX};
use crate::graph::Value;
use crate::pcode::{Place, Result, Unsupported};

impl Instruction<'_, '_> {
    pub fn read_operand(&mut self, position: u32) -> Result<Value> {
        let place = self.code.operand(position)?;
        self.code.read(place)
    }

    /// `bsf` and `bsr`, which leave all of their destination alone if no bit is set.
    pub fn scan_bits(&mut self, zeros: UnaryOp) -> Result {
        let (target, source) = (self.code.operand(0)?, self.read_operand(1)?);
        let (graph, width) = (&mut self.code.graph, target.width());
        let mut index = graph.unary(zeros, width, source);
        if zeros == UnaryOp::LeadingZeros {
            index = graph.with_constant(BinaryOp::Xor, width, index, (width - 1).into());
        }
        let is_zero = graph.is_zero(source, width);
        self.set_flag(Zero, is_zero);
        self.undefine(&[Carry, Parity, Adjust, Sign, Overflow]);
        let is_found = self.code.graph.not(is_zero);
        self.code.only_if(is_found, |code| code.write(target, index))
    }

    pub fn count_zeros(&mut self, zeros: UnaryOp) -> Result {
        let (target, source) = (self.code.operand(0)?, self.read_operand(1)?);
        let count = self.code.graph.unary(zeros, target.width(), source);
        for (flag, number) in [(Carry, source), (Zero, count)] {
            let is_zero = self.code.graph.is_zero(number, target.width());
            self.set_flag(flag, is_zero);
        }
        self.undefine(&[Parity, Adjust, Sign, Overflow]);
        self.code.write(target, count)
    }

    /// `adcx` and `adox`, which touch no other flag.
    pub fn add_with_flag(&mut self, flag: Flag) -> Result {
        let (target, right, carry) = (self.code.operand(0)?, self.read_operand(1)?, self.flag(flag));
        let (left, width) = (self.code.read(target)?, target.width());
        let graph = &mut self.code.graph;
        let partial = graph.binary(BinaryOp::Add, width, left, right);
        let sum = graph.binary(BinaryOp::Add, width, partial, carry);
        let [first, second] = [(partial, left), (sum, partial)]
            .map(|(after, before)| graph.binary(BinaryOp::Less, width, after, before));
        let carry = graph.or(first, second);
        self.set_flag(flag, carry);
        self.code.write(target, sum)
    }

    pub fn swap_bytes(&mut self, source: u32) -> Result {
        let (target, value) = (self.code.operand(0)?, self.read_operand(source)?);
        let bytes: Vec<_> =
            (0..target.size).rev().map(|index| self.code.graph.extract(value, 8 * index, 8)).collect();
        let swapped = self.code.graph.join(&bytes, 8);
        self.code.write(target, swapped)
    }

    /// `cmpxchg8b` and `cmpxchg16b`.
    pub fn compare_and_exchange_pair(&mut self) -> Result {
        let target = self.code.operand(0)?;
        let (first, size, width) =
            (target.address().ok_or(Unsupported)?, target.size / 2, target.width() / 2);
        if target.size == 16 {
            self.code.graph.fault_if_misaligned(first, 16);
        }
        let halves =
            [first, self.code.graph.offset(first, size.into())].map(|address| Place::memory(address, size));
        let old = [self.code.read(halves[0])?, self.code.read(halves[1])?];
        let [expected, new] = [[RAX, RDX], [RBX, RCX]].map(|pair| {
            pair.map(|slot| {
                let whole = self.code.get(slot);
                self.code.graph.extract(whole, 0, width)
            })
        });
        let graph = &mut self.code.graph;
        let [low, high] = [0, 1].map(|half| graph.binary(BinaryOp::Equal, width, old[half], expected[half]));
        let is_equal = graph.and(low, high);
        self.set_flag(Zero, is_equal);
        for (half, slot) in [RAX, RDX].into_iter().enumerate() {
            let whole = self.code.get(slot);
            let register = self.code.graph.select(is_equal, whole, old[half]);
            self.code.set(slot, register);
            let memory = self.code.graph.select(is_equal, new[half], old[half]);
            self.code.write(halves[half], memory)?;
        }
        Ok(())
    }

    /// Applies a segment prefix, which the specification drops, to the address in `pointer`.
    pub fn with_segment(&mut self, pointer: Slot, translate: fn(&mut Self) -> Result) -> Result {
        let base = match self.prefixes.segment {
            Some(FS) => self.code.get(self.layout.fs_offset),
            Some(GS) => self.code.get(self.layout.gs_offset),
            _ => return translate(self),
        };
        let adjust = |this: &mut Self, op| {
            let old = this.code.get(pointer);
            let new = this.code.graph.binary(op, this.layout.width, old, base);
            this.code.set(pointer, new);
        };
        adjust(self, BinaryOp::Add);
        translate(self)?;
        adjust(self, BinaryOp::Subtract);
        Ok(())
    }
}
