//! Traps, and the control and status registers that user code may access.

use surely_ir::BinaryOp::{And, Or};
use surely_ir::{Draw, Fault, Slot, UnaryOp, Width};

use super::Instruction;
use super::registers::{RESERVED, UNIT, ZERO};
use super::word::Word;
use crate::graph::{Graph, Value};
use crate::pcode::{Flow, Result, Unsupported, require};

/// A field of `fcsr`.
struct Field {
    slot: Slot,
    width: Width,
    is_reversed: bool,
}

const FFLAGS: Field = Field { slot: UNIT.status, width: 5, is_reversed: true };
const FRM: Field = Field { slot: UNIT.control, width: 3, is_reversed: false };

impl Field {
    /// From the slot's layout to the field's, or back.
    fn translate(&self, graph: &mut Graph, value: Value) -> Value {
        if !self.is_reversed {
            return graph.extract(value, 0, self.width);
        }
        let bits: Vec<_> = (0..self.width).rev().map(|index| graph.bit(value, index)).collect();
        graph.join(&bits, 1)
    }
}

impl Instruction<'_, '_> {
    pub fn system(&mut self) -> Result {
        self.code.flow = match self.word {
            Word::ECALL => {
                self.code.set(RESERVED, Value::ZERO);
                Flow::SystemCall
            }
            Word::EBREAK => Flow::Fault(Fault::Breakpoint),
            Word::ILLEGAL => Flow::Fault(Fault::Illegal),
            _ => return self.access_status(),
        };
        Ok(())
    }

    fn access_status(&mut self) -> Result {
        require(self.word.funct3() & 0b11 != 0)?;
        match self.word.bits(31, 20) {
            0x001 => self.exchange(&[FFLAGS]),
            0x002 => self.exchange(&[FRM]),
            0x003 => self.exchange(&[FFLAGS, FRM]),
            // `cycle`, `time` and `instret`, which can only be read.
            0xc00..=0xc02 if self.word.funct3() & 0b10 != 0 && self.word.rs1() == ZERO => {
                let count = self.code.graph.draw(Draw::Cycles, 64);
                self.set_rd(count)
            }
            _ => Err(Unsupported),
        }
    }

    /// Writes, sets or clears bits of a register with these fields, the lowest first.
    fn exchange(&mut self, fields: &[Field]) -> Result {
        let is_immediate = self.word.funct3() & 0b100 != 0;
        let source = if is_immediate { self.code.graph.constant(self.word.rs1().into()) } else { self.rs1() };
        let (mut whole, mut low) = (Value::ZERO, 0);
        for field in fields {
            let (stored, graph, width) = (self.code.get(field.slot), &mut self.code.graph, field.width);
            let (old, bits) = (field.translate(graph, stored), graph.extract(source, low, width));
            let new = match self.word.funct3() & 0b11 {
                0b01 => bits,
                0b10 => graph.binary(Or, width, old, bits),
                _ => {
                    let kept = graph.unary(UnaryOp::Not, width, bits);
                    graph.binary(And, width, old, kept)
                }
            };
            whole = graph.insert(whole, low + width, old, low, width);
            low += width;
            if new != old {
                let stored = field.translate(graph, new);
                self.code.set(field.slot, stored);
            }
        }
        self.set_rd(whole)
    }
}
