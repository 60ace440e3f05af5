//! Arithmetic on one lane that stops at the nearest number that fits, and notes in `fpsr` that it did.

use surely_ir::BinaryOp::{self, *};
use surely_ir::{Width, mask};

use crate::aarch64::Instruction;
use crate::aarch64::registers::FPSR;
use crate::graph::Value;

const SATURATED: u64 = 1 << 27;

/// Whether an operand and the result have signs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signs {
    Neither,
    Both,
    OperandOnly,
}

impl Instruction<'_, '_> {
    /// As `u` says.
    pub(super) fn signs(&self) -> Signs {
        if self.is_signed() { Signs::Both } else { Signs::Neither }
    }

    fn saturate_if(&mut self, overflows: Value, limit: Value, result: Value) -> Value {
        let (status, bit) = (self.code.get(FPSR), self.constant(SATURATED));
        let bit = self.select(overflows, bit, Value::ZERO);
        let status = self.binary(Or, 32, status, bit);
        self.code.set(FPSR, status);
        self.select(overflows, limit, result)
    }

    /// The end of the range of `width` bits on the side of `operand`, which has `from_width`.
    fn limit(&mut self, operand: Value, from_width: Width, width: Width, signs: Signs) -> Value {
        let (least, most) = match signs {
            Signs::Neither => (mask(width), mask(width)),
            Signs::Both => (1 << (width - 1), mask(width - 1)),
            Signs::OperandOnly => (0, mask(width)),
        };
        let graph = &mut self.code.graph;
        let (least, most) = (graph.constant(least), graph.constant(most));
        let is_negative = graph.is_negative(operand, from_width);
        graph.select(is_negative, least, most)
    }

    /// A sum or a difference.
    pub(super) fn saturating(
        &mut self,
        op: BinaryOp,
        width: Width,
        [left, right]: [Value; 2],
        signs: Signs,
    ) -> Value {
        let result = self.binary(op, width, left, right);
        let (smaller, larger) = if op == Add { (left, result) } else { (result, left) };
        if signs == Signs::Neither {
            let overflows = self.binary(Less, width, larger, smaller);
            let limit = self.constant(if op == Add { mask(width) } else { 0 });
            return self.saturate_if(overflows, limit, result);
        }
        let is_reversed = self.binary(SignedLess, width, larger, smaller);
        let should_be = self.code.graph.is_negative(right, width);
        let overflows = self.code.graph.xor(is_reversed, should_be);
        let limit = self.limit(left, width, width, signs);
        self.saturate_if(overflows, limit, result)
    }

    /// A number of twice the width, in `width` bits.
    pub(super) fn saturating_narrow(&mut self, width: Width, wide: Value, signs: Signs) -> Value {
        let result = self.extract(wide, 0, width);
        let restored = self.extend(result, width, 2 * width, signs == Signs::Both);
        let overflows = self.binary(NotEqual, 2 * width, restored, wide);
        let limit = self.limit(wide, 2 * width, width, signs);
        self.saturate_if(overflows, limit, result)
    }

    pub(super) fn saturating_shift(
        &mut self,
        width: Width,
        value: Value,
        count: Value,
        signs: Signs,
    ) -> Value {
        let result = self.binary(ShiftLeft, width, value, count);
        let back = if signs == Signs::Both { SignedShiftRight } else { ShiftRight };
        let restored = self.binary(back, width, result, count);
        let mut overflows = self.binary(NotEqual, width, restored, value);
        if signs == Signs::OperandOnly {
            let is_negative = self.code.graph.is_negative(value, width);
            overflows = self.code.graph.or(overflows, is_negative);
        }
        let limit = self.limit(value, width, width, signs);
        self.saturate_if(overflows, limit, result)
    }
}
