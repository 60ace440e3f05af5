//! Instructions that move whole vectors, or the elements in them.

use surely_ir::BinaryOp::{self, And, Or};
use surely_ir::{Slot, UnaryOp, Width};

use super::{Operand, Vex};
use crate::graph::Value;
use crate::pcode::{Result, Unsupported, require};
use crate::x86::flags::{self, Flag};

impl Vex<'_, '_> {
    pub fn load_whole(&mut self) -> Result {
        self.refuse_extra()?;
        let lanes = self.source(self.size());
        self.set_elements(64, &lanes)
    }

    pub fn store_whole(&mut self) -> Result {
        self.refuse_extra()?;
        let lanes = self.elements_of(self.encoding.register, 64, self.count(64));
        self.store(&lanes);
        Ok(())
    }

    /// `vmovss` and `vmovsd`.
    pub fn move_scalar(&mut self, width: Width) -> Result {
        let (is_load, register) = (self.encoding.opcode == 0x10, self.encoding.register);
        let scalar =
            if is_load { self.source_elements(width, 1) } else { self.elements_of(register, width, 1) };
        match self.encoding.operand {
            Operand::Register(other) => {
                let [low, high, ..] = self.vector(self.extra(), 16);
                let low = self.code.graph.insert(low, 64, scalar[0], 0, width);
                self.set_vector(if is_load { register } else { other }, &[low, high]);
                return Ok(());
            }
            Operand::Memory(_) if is_load => self.set_vector(register, &scalar),
            Operand::Memory(addressing) => {
                let address = self.address(addressing);
                self.code.graph.store(address, width / 8, scalar[0]);
            }
        }
        self.refuse_extra()
    }

    /// `vmovlps`, `vmovhps` and their kin, and between registers `vmovhlps` and `vmovlhps`.
    pub fn load_lane(&mut self, is_high: bool) -> Result {
        require(!self.encoding.is_long)?;
        let mut lanes = self.vector(self.extra(), 16);
        lanes[usize::from(is_high)] =
            if is_high || self.encoding.is_in_memory() { self.source(8)[0] } else { self.source(16)[1] };
        self.set_elements(64, &lanes)
    }

    /// `vmovq` between vectors and memory.
    pub fn move_low_lane(&mut self, is_load: bool) -> Result {
        require(!self.encoding.is_long)?;
        if is_load {
            let lanes = self.source(8);
            self.set_vector(self.encoding.register, &lanes);
        } else {
            let lanes = self.vector(self.encoding.register, 8);
            self.store(&lanes[..1]);
        }
        self.refuse_extra()
    }

    pub fn load_general(&mut self) -> Result {
        require(!self.encoding.is_long)?;
        self.refuse_extra()?;
        let value = self.general_source(self.general_width());
        self.set_elements(64, &[value])
    }

    pub fn insert_element(&mut self, width: Width) -> Result {
        require(!self.encoding.is_long)?;
        let (mut lanes, element) = (self.vector(self.extra(), 16), self.general_source(width));
        let low = self.encoding.immediate % (128 / width) * width;
        let lane = &mut lanes[usize::from(low / 64)];
        *lane = self.code.graph.insert(*lane, 64, element, low % 64, width);
        self.set_elements(64, &lanes)
    }

    fn element(&mut self, number: u8, width: Width, index: u8) -> Result<Value> {
        require(!self.encoding.is_long)?;
        self.refuse_extra()?;
        let low = index % (128 / width) * width;
        let lane = self.vector(number, 16)[usize::from(low / 64)];
        Ok(self.code.graph.extract(lane, low % 64, width))
    }

    /// To a general register, or to memory.
    pub fn extract_element(&mut self, width: Width, index: u8) -> Result {
        let element = self.element(self.encoding.register, width, index)?;
        match self.encoding.operand {
            Operand::Register(number) => self.code.set(Slot(number), element),
            Operand::Memory(addressing) => {
                let address = self.address(addressing);
                self.code.graph.store(address, width / 8, element);
            }
        }
        Ok(())
    }

    /// The older form of `vpextrw`, whose operands are the other way round.
    pub fn extract_word(&mut self) -> Result {
        let Operand::Register(source) = self.encoding.operand else { return Err(Unsupported) };
        let word = self.element(source, 16, self.encoding.immediate)?;
        self.set_general(word)
    }

    pub fn gather_signs(&mut self, width: Width) -> Result {
        let Operand::Register(source) = self.encoding.operand else { return Err(Unsupported) };
        self.refuse_extra()?;
        let signs = self.signs(source, width, self.count(width));
        let signs = self.code.graph.join(&signs, 1);
        self.set_general(signs)
    }

    /// `vzeroupper` and `vzeroall`.
    pub fn clear_registers(&mut self) -> Result {
        let layout = &self.cpu.layout;
        for slot in layout.upper_lanes.iter().chain(layout.lanes.iter().filter(|_| self.encoding.is_long)) {
            self.code.set(*slot, Value::ZERO);
        }
        self.refuse_extra()
    }

    pub fn broadcast(&mut self, width: Width) -> Result {
        require(!self.encoding.is_wide)?;
        self.refuse_extra()?;
        let (width, count) = if width == 128 { (64, 2) } else { (width, 1) };
        let elements = self.source_elements(width, count);
        self.set_elements(width, &elements.repeat((self.count(width) / count).into()))
    }

    pub fn insert_half(&mut self) -> Result {
        let (mut lanes, half) = (self.vector(self.extra(), 32), self.source(16));
        lanes[2 * usize::from(self.encoding.immediate & 1)..][..2].copy_from_slice(&half[..2]);
        self.set_elements(64, &lanes)
    }

    pub fn extract_half(&mut self) -> Result {
        let lanes = self.vector(self.encoding.register, 32);
        self.store(&lanes[2 * usize::from(self.encoding.immediate & 1)..][..2]);
        self.refuse_extra()
    }

    /// `vperm2f128` and `vperm2i128`.
    pub fn pick_halves(&mut self) -> Result {
        let lanes = [self.vector(self.extra(), 32), self.source(32)];
        let picked = [0, 4].map(|low| match self.encoding.immediate >> low & 15 {
            choice @ ..8 => lanes.as_flattened().as_chunks::<2>().0[usize::from(choice & 3)],
            _ => [Value::ZERO; 2],
        });
        self.set_elements(64, picked.as_flattened())
    }

    /// Each element is one of its `group` of two or four.
    pub fn permute_by_immediate(&mut self, width: Width, group: u8) -> Result {
        self.refuse_extra()?;
        let elements = self.source_elements(width, self.count(width));
        let choice = |index: u8| self.encoding.immediate >> (index * group / 2 % 8) & (group - 1);
        let picked: Vec<_> = (0..self.count(width))
            .map(|index| elements[usize::from(index / group * group + choice(index))])
            .collect();
        self.set_elements(width, &picked)
    }

    /// `vpermilps` and `vpermilpd`.
    pub fn permute_halves_by_vector(&mut self, width: Width) -> Result {
        self.permute(self.count(width), width, 128 / width, |this, count| {
            [this.elements_of(this.extra(), width, count), this.source_elements(width, count)]
        })
    }

    /// `vpermd` and `vpermps`.
    pub fn permute_by_vector(&mut self) -> Result {
        self.permute(8, 32, 8, |this, count| {
            [this.source_elements(32, count), this.elements_of(this.extra(), 32, count)]
        })
    }

    /// `operands` gives the elements, and then their indices within a `group`.
    fn permute(
        &mut self,
        count: u8,
        width: Width,
        group: u8,
        operands: impl FnOnce(&mut Self, u8) -> [Vec<Value>; 2],
    ) -> Result {
        let ([elements, indices], group) = (operands(self, count), usize::from(group));
        // The index of a double starts at bit 1.
        let low = u8::from(width == 64);
        let pick = |(at, index)| self.code.graph.pick(&elements[at / group * group..][..group], index, low);
        let picked: Vec<_> = indices.into_iter().enumerate().map(pick).collect();
        self.set_elements(width, &picked)
    }

    pub fn blend_by_signs(&mut self, width: Width) -> Result {
        let count = self.count(width);
        let (first, second) =
            (self.elements_of(self.extra(), width, count), self.source_elements(width, count));
        let signs = self.signs(self.numbered(self.encoding.immediate >> 4), width, count);
        let chosen: Vec<_> =
            (0..signs.len()).map(|at| self.code.graph.select(signs[at], second[at], first[at])).collect();
        self.set_elements(width, &chosen)
    }

    /// Each element moves by its own count.
    pub fn shift_each(&mut self, op: BinaryOp, width: Width) -> Result {
        let count = self.count(width);
        let pairs =
            self.elements_of(self.extra(), width, count).into_iter().zip(self.source_elements(width, count));
        let moved: Vec<_> =
            pairs.map(|(element, by)| self.code.graph.binary(op, width, element, by)).collect();
        self.set_elements(width, &moved)
    }

    /// `vptest`, or its kin that look only at the signs of elements of some width.
    pub fn test(&mut self, signs: Option<Width>) -> Result {
        let count = self.count(64);
        let (first, second) =
            (self.elements_of(self.encoding.register, 64, count), self.source_elements(64, count));
        let graph = &mut self.code.graph;
        let tested = signs.map_or(u64::MAX, |width| 1 << 63 | 1 << (width - 1));
        let [zero, carry] = [false, true].map(|inverts| {
            let common = first.iter().zip(&second).fold(Value::ZERO, |common, (&first, &second)| {
                let first = if inverts { graph.unary(UnaryOp::Not, 64, first) } else { first };
                let both = graph.binary(And, 64, first, second);
                graph.binary(Or, 64, common, both)
            });
            let common = graph.with_constant(And, 64, common, tested);
            graph.is_zero(common, 64)
        });
        let cleared = flags::ALL.map(|flag| (flag, Value::ZERO));
        for (flag, value) in cleared.into_iter().chain([(Flag::Zero, zero), (Flag::Carry, carry)]) {
            self.shared().set_flag(flag, value);
        }
        self.refuse_extra()
    }
}
