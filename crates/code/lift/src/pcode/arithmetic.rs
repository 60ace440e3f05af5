//! P-code operations on at most 64 bits.

use surely_ir::BinaryOp::{self, *};
use surely_ir::{UnaryOp, Width};

use super::{Place, Result, Sum, Translator, Unsupported, code};
use crate::graph::Value;

impl Translator<'_> {
    pub(super) fn compute(
        &mut self,
        code: u32,
        result_width: Width,
        left: Place,
        right: Option<Place>,
    ) -> Result<Value> {
        let (width, left) = (left.width(), self.read(left)?);
        let Some(right) = right else {
            return Ok(match code {
                code::COPY | code::ZERO_EXTEND => left,
                code::SIGN_EXTEND => self.graph.sign_extend(left, width, result_width),
                code::NEGATE => self.graph.unary(UnaryOp::Negate, width, left),
                code::NOT => self.graph.unary(UnaryOp::Not, width, left),
                code::BOOLEAN_NOT => self.graph.is_zero(left, width),
                code::COUNT_ONES => self.graph.unary(UnaryOp::CountOnes, width, left),
                code::LEADING_ZEROS => self.graph.unary(UnaryOp::LeadingZeros, width, left),
                _ => return Err(Unsupported),
            });
        };
        let (right_width, right) = (right.width(), self.read(right)?);
        Ok(match code {
            code::PIECE_OF => {
                let low =
                    8 * self.graph.as_constant(right).filter(|skip| *skip < 8).ok_or(Unsupported)? as u8;
                self.graph.extract(left, low, result_width.min(64 - low))
            }
            code::SHIFT_LEFT..=code::SIGNED_SHIFT_RIGHT => {
                let count =
                    if right_width > width { self.graph.at_most(right, right_width, width) } else { right };
                self.graph.binary(operation(code)?, width, left, count)
            }
            _ if right_width != width => return Err(Unsupported),
            code::CARRY => {
                let result = self.graph.binary(Add, width, left, right);
                self.graph.binary(Less, width, result, left)
            }
            code::SIGNED_CARRY => {
                let result = self.sum(Add, width, left, right);
                let shrank = self.graph.binary(SignedLess, width, result, left);
                let should_shrink = self.graph.is_negative(right, width);
                self.graph.xor(shrank, should_shrink)
            }
            // In this form, "overflow differs from sign" cancels to the comparison.
            code::SIGNED_BORROW => {
                let result = self.sum(Subtract, width, left, right);
                let is_less = self.graph.binary(SignedLess, width, left, right);
                let is_negative = self.graph.is_negative(result, width);
                self.graph.xor(is_less, is_negative)
            }
            _ => self.graph.binary(operation(code)?, width, left, right),
        })
    }

    fn sum(&mut self, op: BinaryOp, width: Width, left: Value, right: Value) -> Value {
        let result = self.graph.binary(op, width, left, right);
        self.sums.push(Sum { left, right, result });
        result
    }
}

pub(super) fn operation(code: u32) -> Result<BinaryOp> {
    Ok(match code {
        code::EQUAL => Equal,
        code::NOT_EQUAL => NotEqual,
        code::SIGNED_LESS => SignedLess,
        code::SIGNED_LESS_OR_EQUAL => SignedLessOrEqual,
        code::LESS => Less,
        code::LESS_OR_EQUAL => LessOrEqual,
        code::ADD => Add,
        code::SUBTRACT => Subtract,
        code::XOR | code::BOOLEAN_XOR => Xor,
        code::AND | code::BOOLEAN_AND => And,
        code::OR | code::BOOLEAN_OR => Or,
        code::SHIFT_LEFT => ShiftLeft,
        code::SHIFT_RIGHT => ShiftRight,
        code::SIGNED_SHIFT_RIGHT => SignedShiftRight,
        code::MULTIPLY => Multiply,
        code::DIVIDE => Divide,
        code::SIGNED_DIVIDE => SignedDivide,
        code::REMAINDER => Remainder,
        code::SIGNED_REMAINDER => SignedRemainder,
        _ => return Err(Unsupported),
    })
}
