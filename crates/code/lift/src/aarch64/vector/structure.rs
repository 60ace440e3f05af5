//! Loads, if `l` is set, and stores of structures, whose members are in the same lane of adjacent registers.

use surely_ir::BinaryOp::Add;
use surely_ir::Width;

use super::Shape;
use crate::aarch64::Instruction;
use crate::aarch64::form::{Form, form};
use crate::aarch64::registers::SPECIAL;
use crate::graph::Value;
use crate::pcode::{Result, Unsupported, require};

pub const FORMS: &[Form] = &[
    form("0q 001100 0 l 0 00000 oooo zz nnnnn ttttt", "ld1 to st4", |it| it.access_structures()),
    form("0q 001100 1 l 0 mmmmm oooo zz nnnnn ttttt", "ld1 to st4", |it| it.access_structures()),
    form("0q 001101 0 1 r 00000 11c 0 zz nnnnn ttttt", "ld1r to ld4r", |it| it.load_replicating()),
    form("0q 001101 1 1 r mmmmm 11c 0 zz nnnnn ttttt", "ld1r to ld4r", |it| it.load_replicating()),
    form("0i 001101 0 l r 00000 ooc iii nnnnn ttttt", "ld1 to st4", |it| it.access_structure()),
    form("0i 001101 1 l r mmmmm ooc iii nnnnn ttttt", "ld1 to st4", |it| it.access_structure()),
];

impl Instruction<'_, '_> {
    /// The addresses of `count` elements. If there is an `m`, the base moves by that, or else past them.
    fn element_addresses(&mut self, count: u32, width: Width) -> Result<Vec<Value>> {
        let (base, bytes) = (self.base(), u32::from(width / 8));
        if self.has('m') {
            let step = match self.field('m') {
                SPECIAL => self.constant((count * bytes).into()),
                register => self.general(register, 64),
            };
            let moved = self.binary(Add, 64, base, step);
            self.set_pointer('n', moved)?;
        }
        Ok((0..count).map(|index| self.code.graph.offset(base, (index * bytes).into())).collect())
    }

    fn access_structures(&mut self) -> Result {
        let (registers, is_interleaved) = match self.field('o') {
            0b0111 => (1, false),
            0b1010 => (2, false),
            0b0110 => (3, false),
            0b0010 => (4, false),
            0b1000 => (2, true),
            0b0100 => (3, true),
            0b0000 => (4, true),
            _ => return Err(Unsupported),
        };
        let Shape { width, count } = if is_interleaved { self.shape()? } else { self.bits() };
        let addresses = self.element_addresses(registers * u32::from(count), width)?;
        let mut loaded = vec![Vec::new(); registers as usize];
        for (address, index) in addresses.into_iter().zip(0..) {
            let (member, lane) = if is_interleaved {
                (index % registers, index / registers)
            } else {
                (index / u32::from(count), index % u32::from(count))
            };
            if self.is_set('l') {
                loaded[member as usize].push(self.code.graph.load(address, width / 8));
            } else {
                let value = self.lane(self.field('t') + member, width, lane as u8);
                self.code.graph.store(address, width / 8, value);
            }
        }
        if self.is_set('l') {
            loaded
                .iter()
                .zip(self.field('t')..)
                .for_each(|(lanes, register)| self.fill(register, width, lanes));
        }
        Ok(())
    }

    /// Of a single structure.
    fn members(&self) -> u32 {
        2 * self.field('c') + self.field('r') + 1
    }

    fn load_replicating(&mut self) -> Result {
        let width = self.lane_width();
        for (address, register) in
            self.element_addresses(self.members(), width)?.into_iter().zip(self.field('t')..)
        {
            let value = self.code.graph.load(address, width / 8);
            self.fill(register, width, &vec![value; (64 / width * self.halves()).into()]);
        }
        Ok(())
    }

    /// The field `i` is where the lane starts, in bytes, plus one if it has 64 bits.
    fn access_structure(&mut self) -> Result {
        let (bytes, start) = match (self.field('o'), self.field('i') as u8) {
            (2, start) if start % 2 == 1 => (8, start - 1),
            (size @ 0..=2, start) => (1 << size, start),
            _ => return Err(Unsupported),
        };
        require(start % bytes == 0)?;
        let (width, index) = (8 * bytes, start / bytes);
        for (address, register) in
            self.element_addresses(self.members(), width)?.into_iter().zip(self.field('t')..)
        {
            if self.is_set('l') {
                let value = self.code.graph.load(address, bytes);
                self.set_lane(register, width, index, value);
            } else {
                let value = self.lane(register, width, index);
                self.code.graph.store(address, bytes, value);
            }
        }
        Ok(())
    }
}
