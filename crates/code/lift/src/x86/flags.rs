//! The status flags.

use surely_ir::{BinaryOp, Draw, Fault, Slot, UnaryOp, Width};

use super::Instruction;
use super::deferred::{build_flags, flag_of};
use super::registers::RSP;
use crate::graph::{Graph, Value};
use crate::pcode::{Place, Result, Sum};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flag {
    Carry,
    Parity,
    Adjust,
    Zero,
    Sign,
    Overflow,
}

use Flag::*;

pub const ALL: [Flag; 6] = [Carry, Parity, Adjust, Zero, Sign, Overflow];

/// Where the flags register has those, and then the direction.
const POSITIONS: [u8; 7] = [0, 2, 4, 6, 7, 11, 10];
const TRAP_POSITION: u8 = 8;
const ALIGNMENT_CHECK_POSITION: u8 = 18;
/// A reserved bit, and the one that enables interrupts.
const ALWAYS_SET: u64 = 1 << 1 | 1 << 9;
/// Nested task and identification.
const OTHER_FLAGS: u64 = 1 << 14 | 1 << 21;

/// Whether the low byte has an even number of ones.
pub fn parity(graph: &mut Graph, result: Value) -> Value {
    let low = graph.extract(result, 0, 8);
    let ones = graph.unary(UnaryOp::CountOnes, 8, low);
    let is_odd = graph.bit(ones, 0);
    graph.not(is_odd)
}

impl Instruction<'_, '_> {
    pub fn flag(&mut self, flag: Flag) -> Value {
        match self.code.last_operation {
            Some(operation) => flag_of(operation, flag, &mut self.code.graph),
            None => self.code.get(self.layout.flags[flag as usize]),
        }
    }

    pub fn set_flag(&mut self, flag: Flag, value: Value) {
        build_flags(self.code, self.layout);
        self.code.set(self.layout.flags[flag as usize], value);
    }

    pub fn undefined(&mut self, width: Width) -> Value {
        self.code.graph.draw(Draw::Undefined, width)
    }

    pub fn undefine(&mut self, flags: &[Flag]) {
        for flag in flags {
            let value = self.undefined(1);
            self.set_flag(*flag, value);
        }
    }

    /// The flags that describe a result.
    pub fn result_flags(&mut self, result: Value, width: Width) -> [(Flag, Value); 3] {
        let graph = &mut self.code.graph;
        [
            (Parity, parity(graph, result)),
            (Zero, graph.is_zero(result, width)),
            (Sign, graph.is_negative(result, width)),
        ]
    }

    /// Runs the specification, which never sets the adjust flag: the carry into bit 4 of its sums.
    pub fn with_half_carry(&mut self) -> Result {
        self.code.run()?;
        if !self.code.sums.is_empty() {
            let (graph, width) = (&mut self.code.graph, self.layout.width);
            let terms = self.code.sums.iter().flat_map(|&Sum { left, right, result }| [left, right, result]);
            let carries =
                terms.fold(Value::ZERO, |carries, term| graph.binary(BinaryOp::Xor, width, carries, term));
            let carry = graph.bit(carries, 4);
            self.set_flag(Adjust, carry);
        }
        Ok(())
    }

    fn flag_positions(&self) -> impl Iterator<Item = (Slot, u8)> + use<> {
        self.layout.flags.into_iter().chain([self.layout.direction]).zip(POSITIONS)
    }

    pub fn push_flags(&mut self) -> Result {
        let others = self.code.get(self.layout.other_flags);
        let mut word = self.code.graph.with_constant(BinaryOp::Or, 32, others, ALWAYS_SET);
        for (slot, position) in self.flag_positions() {
            let flag = self.code.get(slot);
            let bit = self.code.graph.with_constant(BinaryOp::ShiftLeft, 32, flag, position.into());
            word = self.code.graph.binary(BinaryOp::Or, 32, word, bit);
        }
        let (size, top) = (self.layout.width / 8, self.code.get(RSP));
        let top = self.code.graph.offset(top, -i64::from(size));
        self.code.set(RSP, top);
        self.code.write(Place::memory(top, size), word)
    }

    pub fn pop_flags(&mut self) -> Result {
        let (size, top) = (self.layout.width / 8, self.code.get(RSP));
        let word = self.code.read(Place::memory(top, size))?;
        let checks_alignment = self.code.graph.bit(word, ALIGNMENT_CHECK_POSITION);
        self.code.graph.unsupported_if(checks_alignment, "the alignment check flag");
        let top = self.code.graph.offset(top, size.into());
        self.code.set(RSP, top);
        for (slot, position) in self.flag_positions() {
            let flag = self.code.graph.bit(word, position);
            self.code.set(slot, flag);
        }
        let others = self.code.graph.with_constant(BinaryOp::And, self.layout.width, word, OTHER_FLAGS);
        self.code.set(self.layout.other_flags, others);
        // The processor raises this trap one instruction later.
        let traps = self.code.graph.bit(word, TRAP_POSITION);
        self.code.graph.fault_if(traps, Fault::Breakpoint);
        Ok(())
    }
}
