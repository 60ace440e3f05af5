//! Decimal adjustments, which only 32-bit code has.

use surely_ir::BinaryOp::{self, *};
use surely_ir::Fault;

use super::Instruction;
use super::flags::Flag::{self, *};
use super::registers::RAX;
use crate::graph::Value;
use crate::pcode::Result;

impl Instruction<'_, '_> {
    /// `daa` and `das`, given the operation that they follow.
    pub fn adjust_packed(&mut self, op: BinaryOp) -> Result {
        let ([low, _], fixes_low, old_carry) = (self.digits(), self.low_digit_overflowed(), self.flag(Carry));
        let graph = &mut self.code.graph;
        let greatest = graph.constant(0x99);
        let exceeds = graph.binary(Less, 8, greatest, low);
        let fixes_high = graph.or(exceeds, old_carry);
        let digits = graph.concat(fixes_high, fixes_low, 4, 5);
        let correction = graph.with_constant(Multiply, 8, digits, 6);
        let result = graph.binary(op, 8, low, correction);
        let borrows = if op == Subtract { graph.with_constant(Less, 8, low, 6) } else { Value::ZERO };
        let borrows = graph.and(borrows, fixes_low);
        let carry = graph.or(fixes_high, borrows);
        self.set_flag(Carry, carry);
        self.set_flag(Adjust, fixes_low);
        self.code.set_part(RAX, 0, 1, result);
        self.describe(result, &[Overflow])
    }

    /// `aaa` and `aas`, given the operation that they follow.
    pub fn adjust_unpacked(&mut self, op: BinaryOp) -> Result {
        let (digits, fixes) = (self.digits(), self.low_digit_overflowed());
        let graph = &mut self.code.graph;
        let (both, correction) = (graph.join(&digits, 8), graph.with_constant(Multiply, 16, fixes, 0x106));
        let corrected = graph.binary(op, 16, both, correction);
        let result = graph.with_constant(And, 16, corrected, 0xff0f);
        self.code.set_part(RAX, 0, 2, result);
        self.set_flag(Carry, fixes);
        self.set_flag(Adjust, fixes);
        self.undefine(&[Parity, Zero, Sign, Overflow]);
        Ok(())
    }

    /// `aam`.
    pub fn split_digits(&mut self) -> Result {
        let ([number, _], base) = (self.digits(), self.read_operand(0)?);
        let graph = &mut self.code.graph;
        let by_zero = graph.is_zero(base, 8);
        graph.fault_if(by_zero, Fault::Division);
        let digits = [Remainder, Divide].map(|op| graph.binary(op, 8, number, base));
        let result = graph.join(&digits, 8);
        self.code.set_part(RAX, 0, 2, result);
        self.describe(digits[0], &[Carry, Adjust, Overflow])
    }

    /// `aad`.
    pub fn join_digits(&mut self) -> Result {
        let ([low, high], base) = (self.digits(), self.read_operand(0)?);
        let tens = self.code.graph.binary(Multiply, 8, high, base);
        let result = self.code.graph.binary(Add, 8, tens, low);
        self.code.set_part(RAX, 0, 2, result);
        self.describe(result, &[Carry, Adjust, Overflow])
    }

    /// `al` and `ah`.
    fn digits(&mut self) -> [Value; 2] {
        let whole = self.code.get(RAX);
        [0, 8].map(|low| self.code.graph.extract(whole, low, 8))
    }

    fn low_digit_overflowed(&mut self) -> Value {
        let (whole, carried) = (self.code.get(RAX), self.flag(Adjust));
        let graph = &mut self.code.graph;
        let (digit, nine) = (graph.extract(whole, 0, 4), graph.constant(9));
        let exceeds = graph.binary(Less, 8, nine, digit);
        graph.or(exceeds, carried)
    }

    fn describe(&mut self, result: Value, undefined: &[Flag]) -> Result {
        for (flag, value) in self.result_flags(result, 8) {
            self.set_flag(flag, value);
        }
        self.undefine(undefined);
        Ok(())
    }
}
