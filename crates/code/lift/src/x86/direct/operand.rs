//! What an instruction's bytes name, and where that is in the block.

use surely_ir::BinaryOp::{Add, Multiply};
use surely_ir::{Slot, mask};

use crate::graph::Value;
use crate::pcode::Place;
use crate::x86::Instruction;
use crate::x86::prefixes::{FS, GS};

/// Sizes are in bytes.
#[derive(Clone, Copy)]
pub enum Operand {
    None,
    /// `skip` is one for `ah` and its like.
    General {
        slot: Slot,
        skip: u8,
        size: u8,
    },
    Vector {
        number: u8,
        size: u8,
    },
    Memory {
        address: Address,
        size: u8,
    },
    Immediate {
        number: i64,
        size: u8,
    },
}

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Base,
    /// With its scale.
    pub index: Option<(Slot, u8)>,
    pub displacement: i32,
}

#[derive(Clone, Copy)]
pub enum Base {
    None,
    Register(Slot),
    NextInstruction,
}

impl Instruction<'_, '_> {
    #[inline(always)]
    pub(super) fn place(&mut self, operand: Operand, end: i64) -> Place {
        match operand {
            Operand::None => Place::value(Value::ZERO, 0),
            Operand::General { slot, skip, size } => {
                Place::in_registers(self.code.file.offset(slot) + u32::from(skip), size)
            }
            Operand::Vector { number, size } => {
                Place::in_registers(self.code.file.offset(self.layout.vector(number)[0]), size)
            }
            Operand::Memory { address, size } => Place::memory(self.address(address, end), size),
            Operand::Immediate { number, size } => {
                Place::value(self.code.graph.constant(number as u64 & mask(8 * size)), size)
            }
        }
    }

    fn address(&mut self, Address { base, index, displacement }: Address, end: i64) -> Value {
        let (width, mut displacement) = (self.layout.width, i64::from(displacement));
        let mut sum = match base {
            Base::None => Value::ZERO,
            Base::Register(slot) => self.code.get(slot),
            Base::NextInstruction => self.code.graph.here(end + std::mem::take(&mut displacement)),
        };
        if let Some((slot, scale)) = index {
            let index = self.code.get(slot);
            let scaled = self.code.graph.with_constant(Multiply, width, index, scale.into());
            sum = self.code.graph.binary(Add, width, sum, scaled);
        }
        if let Some(segment @ (FS | GS)) = self.prefixes.segment {
            let start =
                self.code.get(if segment == FS { self.layout.fs_offset } else { self.layout.gs_offset });
            sum = self.code.graph.binary(Add, width, start, sum);
        }
        // It comes last, so that it can become part of the access.
        if displacement == 0 { sum } else { self.code.graph.offset(sum, displacement) }
    }
}
