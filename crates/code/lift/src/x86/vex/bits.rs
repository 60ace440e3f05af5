//! BMI1 and BMI2.

use surely_ir::BinaryOp::*;
use surely_ir::{Slot, UnaryOp, Width};

use super::Vex;
use super::encoding::Prefix::*;
use crate::graph::{Graph, Value};
use crate::pcode::{Result, Unsupported};
use crate::x86::flags::Flag;
use crate::x86::registers::RDX;

/// The lowest `count` bits of a value, or all of it.
fn low_bits(graph: &mut Graph, width: Width, value: Value, count: Value) -> Value {
    let ones = graph.unary(UnaryOp::Not, width, Value::ZERO);
    let above = graph.binary(ShiftLeft, width, ones, count);
    let below = graph.unary(UnaryOp::Not, width, above);
    graph.binary(And, width, value, below)
}

/// `pext`.
fn compress(graph: &mut Graph, width: Width, value: Value, mask: Value) -> Value {
    (0..width).rev().fold(Value::ZERO, |result, index| {
        let (is_taken, bit) = (graph.bit(mask, index), graph.bit(value, index));
        let kept = graph.extract(result, 0, width - 1);
        let longer = graph.concat(kept, bit, 1, width);
        graph.select(is_taken, longer, result)
    })
}

/// `pdep`.
fn expand(graph: &mut Graph, width: Width, mut rest: Value, mask: Value) -> Value {
    (0..width).fold(Value::ZERO, |result, index| {
        let (is_given, next) = (graph.bit(mask, index), graph.bit(rest, 0));
        let (bit, shorter) = (graph.and(is_given, next), graph.extract(rest, 1, width - 1));
        rest = graph.select(is_given, shorter, rest);
        if index == 0 { bit } else { graph.concat(bit, result, index, index + 1) }
    })
}

impl Vex<'_, '_> {
    pub fn manipulate_bits(&mut self) -> Result {
        let (width, encoding) = (self.general_width(), self.encoding);
        let (source, extra) = (self.general_source(width), self.general(self.extra(), width));
        let graph = &mut self.code.graph;
        let result = match (encoding.opcode, encoding.prefix) {
            (0xf2, Bare) => {
                let inverted = graph.unary(UnaryOp::Not, width, extra);
                let result = graph.binary(And, width, inverted, source);
                self.with_flags(result, Value::ZERO)
            }
            (0xf3, Bare) => return self.on_lowest_one(source),
            (0xf5, Bare) => {
                let count = graph.extract(extra, 0, 8);
                let is_within = graph.with_constant(Less, 8, count, width.into());
                let (result, carry) = (low_bits(graph, width, source, count), graph.not(is_within));
                self.with_flags(result, carry)
            }
            (0xf5, Pf3) => compress(graph, width, extra, source),
            (0xf5, Pf2) => expand(graph, width, extra, source),
            (0xf6, Pf2) => {
                let factor = self.general(RDX.0, width);
                let [low, high] =
                    [Multiply, MultiplyHigh].map(|op| self.code.graph.binary(op, width, factor, source));
                self.code.set(Slot(self.extra()), low);
                high
            }
            (0xf7, Bare) => {
                let [start, count] = [0, 8].map(|low| graph.extract(extra, low, 8));
                let moved = graph.binary(ShiftRight, width, source, start);
                let result = low_bits(graph, width, moved, count);
                self.with_flags(result, Value::ZERO);
                self.shared().undefine(&[Flag::Sign]);
                result
            }
            (0xf7, prefix) => {
                let op = match prefix {
                    P66 => ShiftLeft,
                    Pf3 => SignedShiftRight,
                    _ => ShiftRight,
                };
                let count = graph.extract(extra, 0, width.ilog2() as u8);
                graph.binary(op, width, source, count)
            }
            (0xf0, _) if encoding.extra == 0 => graph.rotate_right(source, width, encoding.immediate % width),
            _ => return Err(Unsupported),
        };
        self.set_general(result)
    }

    /// `blsr`, `blsmsk` and `blsi`.
    fn on_lowest_one(&mut self, source: Value) -> Result {
        let width = self.general_width();
        let graph = &mut self.code.graph;
        let (less, is_zero) = (graph.with_constant(Subtract, width, source, 1), graph.is_zero(source, width));
        let (op, other, carry) = match self.encoding.register & 7 {
            1 => (And, less, is_zero),
            2 => (Xor, less, is_zero),
            3 => (And, graph.unary(UnaryOp::Negate, width, source), graph.not(is_zero)),
            _ => return Err(Unsupported),
        };
        let result = graph.binary(op, width, source, other);
        self.with_flags(result, carry);
        self.code.set(Slot(self.extra()), result);
        Ok(())
    }

    /// Sets the flags for a result, and gives it back.
    fn with_flags(&mut self, result: Value, carry: Value) -> Value {
        let width = self.general_width();
        let mut shared = self.shared();
        let described = shared.result_flags(result, width);
        for (flag, value) in
            described.into_iter().chain([(Flag::Carry, carry), (Flag::Overflow, Value::ZERO)])
        {
            shared.set_flag(flag, value);
        }
        shared.undefine(&[Flag::Parity, Flag::Adjust]);
        result
    }
}
