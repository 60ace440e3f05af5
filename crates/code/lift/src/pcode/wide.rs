//! P-code operations on up to 128 bits, as operations on two lanes.

use surely_ir::BinaryOp::*;
use surely_ir::UnaryOp;

use super::arithmetic::operation;
use super::{Lanes, Place, Result, Translator, Unsupported, code};
use crate::graph::Value;

impl Translator<'_> {
    pub(super) fn compute_wide(&mut self, code: u32, left: Place, right: Option<Place>) -> Result<Lanes> {
        let (size, left) = (left.size, self.read_lanes(left)?);
        let right = right.map_or(Ok([Value::ZERO; 2]), |right| self.read_lanes(right))?;
        let graph = &mut self.graph;
        let count = graph.as_constant(right[0]).filter(|_| right[1] == Value::ZERO).ok_or(Unsupported);
        Ok(match code {
            code::COPY | code::ZERO_EXTEND => left,
            code::SIGN_EXTEND if size <= 8 => {
                let low = graph.sign_extend(left[0], 8 * size, 64);
                [low, graph.sign_fill(low, 64)]
            }
            code::PIECE_OF => graph.shift_lanes_right(left, 8 * count?),
            code::SHIFT_RIGHT => graph.shift_lanes_right(left, count?),
            code::SHIFT_LEFT => graph.shift_lanes_left(left, count?),
            code::NOT => left.map(|lane| graph.unary(UnaryOp::Not, 64, lane)),
            code::AND | code::OR | code::XOR => {
                let op = operation(code)?;
                [0, 1].map(|lane| graph.binary(op, 64, left[lane], right[lane]))
            }
            code::EQUAL | code::NOT_EQUAL => {
                let [low, high] = [0, 1].map(|lane| graph.binary(Equal, 64, left[lane], right[lane]));
                let is_equal = graph.and(low, high);
                [if code == code::EQUAL { is_equal } else { graph.not(is_equal) }, Value::ZERO]
            }
            code::MULTIPLY => {
                let factors = [left, right];
                let high = if factors.iter().all(|[_, high]| *high == Value::ZERO) {
                    MultiplyHigh
                } else if factors.iter().all(|[low, high]| *high == graph.sign_fill(*low, 64)) {
                    SignedMultiplyHigh
                } else {
                    return Err(Unsupported);
                };
                [Multiply, high].map(|op| graph.binary(op, 64, left[0], right[0]))
            }
            _ => return Err(Unsupported),
        })
    }
}
