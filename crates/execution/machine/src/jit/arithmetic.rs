//! Compiled arithmetic: all of it on numbers, and on pointers what needs no knowledge of their bases.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, Type};
use surely_ir::{BinaryOp, Operand, UnaryOp, Width, mask};

use super::frame::{Class, Held, Writer};
use crate::value::tag;

fn narrow_type(width: Width) -> Option<Type> {
    [I8, I16, I32].into_iter().find(|it| it.bits() == u32::from(width))
}

impl Writer<'_> {
    /// The low bits of a word.
    pub(super) fn cut(&mut self, word: ir::Value, width: Width) -> ir::Value {
        match narrow_type(width) {
            Some(narrow) => {
                let low = self.at.ins().ireduce(narrow, word);
                self.at.ins().uextend(I64, low)
            }
            None if width == 64 => word,
            None => self.at.ins().band_imm(word, mask(width) as i64),
        }
    }

    /// The low bits of a word, read as two's complement.
    pub(super) fn signed(&mut self, word: ir::Value, width: Width) -> ir::Value {
        match narrow_type(width) {
            Some(narrow) => {
                let low = self.at.ins().ireduce(narrow, word);
                self.at.ins().sextend(I64, low)
            }
            None => {
                let high = self.at.ins().ishl_imm(word, i64::from(64 - width));
                self.at.ins().sshr_imm(high, i64::from(64 - width))
            }
        }
    }

    pub(super) fn displaced(&mut self, offset: ir::Value, distance: i64) -> ir::Value {
        let sum = self.at.ins().iadd_imm(offset, distance);
        self.cut(sum, self.address_width)
    }

    pub(super) fn unary(&mut self, op: UnaryOp, width: Width, from: Operand) -> ir::Value {
        let number = self.number(from);
        let result = match op {
            UnaryOp::Not => self.at.ins().bnot(number),
            UnaryOp::Negate => self.at.ins().ineg(number),
            UnaryOp::CountOnes => self.at.ins().popcnt(number),
            UnaryOp::LeadingZeros => {
                let zeros = self.at.ins().clz(number);
                self.at.ins().iadd_imm(zeros, i64::from(width) - 64)
            }
            UnaryOp::TrailingZeros => {
                let bounded = self.at.ins().bor_imm(number, !mask(width) as i64);
                self.at.ins().ctz(bounded)
            }
        };
        self.cut(result, width)
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        width: Width,
        left: Operand,
        right: Operand,
    ) -> Option<Held> {
        use BinaryOp::*;
        let takes_pointers = width == self.address_width && matches!(op, Add | Subtract | Equal | NotEqual);
        let class = if takes_pointers { Class::Address } else { Class::Number };
        let [left, right] = [left, right].map(|operand| self.get(operand, class));
        let head = match (op, left.head, right.head) {
            (_, None, None) => None,
            (Add | Subtract, head, None) | (Add, None, head) => head,
            (Add, ..) => self.head_of_sum(left, right),
            (Subtract, ..) => self.head_of_difference(left, right),
            _ => {
                let same = self.share_base(left, right);
                self.require(same);
                None
            }
        };
        let result = self.on_numbers(op, width, left.bits, right.bits)?;
        Some(Held { head, bits: result })
    }

    fn share_base(&mut self, left: Held, right: Held) -> ir::Value {
        let [left, right] = [left, right].map(|address| self.base(address));
        self.at.ins().icmp(IntCC::Equal, left, right)
    }

    fn head_of_sum(&mut self, left: Held, right: Held) -> Option<ir::Value> {
        let [is_left, is_right] = [left, right].map(|address| self.tag(address));
        let both = self.at.ins().band(is_left, is_right);
        self.require_that(both, IntCC::Equal, tag::NUMBER);
        self.choose(is_left, [left, right]).head
    }

    fn head_of_difference(&mut self, left: Held, right: Held) -> Option<ir::Value> {
        let (same, tag) = (self.share_base(left, right), self.tag(right));
        let takes_number = self.at.ins().icmp_imm(IntCC::Equal, tag, tag::NUMBER);
        let is_address = self.at.ins().bor(same, takes_number);
        self.require(is_address);
        self.choose(takes_number, [left, Held::number(left.bits)]).head
    }

    fn on_numbers(
        &mut self,
        op: BinaryOp,
        width: Width,
        left: ir::Value,
        right: ir::Value,
    ) -> Option<ir::Value> {
        use BinaryOp::*;
        let is_signed = matches!(
            op,
            SignedMultiplyHigh | SignedDivide | SignedRemainder | SignedLess | SignedLessOrEqual
        );
        let [left, right] = [left, right].map(|it| if is_signed { self.signed(it, width) } else { it });
        if matches!(op, Divide | Remainder | SignedDivide | SignedRemainder) {
            // The host would trap on 0, and on -1 if the quotient overflows.
            let next = self.at.ins().iadd_imm(right, 1);
            self.require_that(next, IntCC::UnsignedGreaterThan, 1);
        }
        let result = match op {
            Add => self.at.ins().iadd(left, right),
            Subtract => self.at.ins().isub(left, right),
            Multiply => self.at.ins().imul(left, right),
            MultiplyHigh if width == 64 => self.at.ins().umulhi(left, right),
            SignedMultiplyHigh if width == 64 => self.at.ins().smulhi(left, right),
            MultiplyHigh | SignedMultiplyHigh if width > 32 => return None,
            MultiplyHigh | SignedMultiplyHigh => {
                let product = self.at.ins().imul(left, right);
                self.at.ins().ushr_imm(product, i64::from(width))
            }
            Divide => self.at.ins().udiv(left, right),
            SignedDivide => self.at.ins().sdiv(left, right),
            Remainder => self.at.ins().urem(left, right),
            SignedRemainder => self.at.ins().srem(left, right),
            And => return Some(self.at.ins().band(left, right)),
            Or => return Some(self.at.ins().bor(left, right)),
            Xor => return Some(self.at.ins().bxor(left, right)),
            ShiftLeft => {
                let shifted = self.at.ins().ishl(left, right);
                self.unless_shifted_out(shifted, right)
            }
            ShiftRight => {
                let shifted = self.at.ins().ushr(left, right);
                return Some(self.unless_shifted_out(shifted, right));
            }
            SignedShiftRight => {
                let (left, most) = (self.signed(left, width), self.constant(63));
                let is_short = self.at.ins().icmp(IntCC::UnsignedLessThan, right, most);
                let count = self.at.ins().select(is_short, right, most);
                self.at.ins().sshr(left, count)
            }
            Equal => return Some(self.truth(IntCC::Equal, left, right)),
            NotEqual => return Some(self.truth(IntCC::NotEqual, left, right)),
            Less => return Some(self.truth(IntCC::UnsignedLessThan, left, right)),
            LessOrEqual => return Some(self.truth(IntCC::UnsignedLessThanOrEqual, left, right)),
            SignedLess => return Some(self.truth(IntCC::SignedLessThan, left, right)),
            SignedLessOrEqual => return Some(self.truth(IntCC::SignedLessThanOrEqual, left, right)),
        };
        Some(self.cut(result, width))
    }

    /// The host takes a count modulo 64.
    fn unless_shifted_out(&mut self, shifted: ir::Value, count: ir::Value) -> ir::Value {
        let (is_short, zero) = (self.at.ins().icmp_imm(IntCC::UnsignedLessThan, count, 64), self.constant(0));
        self.at.ins().select(is_short, shifted, zero)
    }

    fn truth(&mut self, comparison: IntCC, left: ir::Value, right: ir::Value) -> ir::Value {
        let holds = self.at.ins().icmp(comparison, left, right);
        self.at.ins().uextend(I64, holds)
    }
}
