//! Shifts and rotations, whose flags depend on the count.

use surely_ir::BinaryOp::{self, *};
use surely_ir::Width;

use super::Instruction;
use super::deferred::build_flags;
use super::flags::{self, Flag::*};
use crate::graph::{Graph, Value};
use crate::pcode::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shift {
    Left,
    Right,
    SignedRight,
    DoubleLeft,
    DoubleRight,
    RotateLeft,
    RotateRight,
    CarryLeft,
    CarryRight,
}

/// A number and how far to move it.
#[derive(Clone, Copy)]
struct Movement {
    value: Value,
    width: Width,
    count: Value,
}

impl Instruction<'_, '_> {
    pub fn shift(&mut self, kind: Shift) -> Result {
        let is_double = matches!(kind, Shift::DoubleLeft | Shift::DoubleRight);
        let (target, count) = (self.operand(0)?, self.operand(if is_double { 2 } else { 1 })?);
        let (value, width, count) = (self.code.read(target)?, target.width(), self.code.read(count)?);
        let count = self.code.graph.extract(count, 0, 8);
        let count = self.code.graph.with_constant(And, 8, count, if width == 64 { 63 } else { 31 });
        let filler = match kind {
            Shift::DoubleLeft | Shift::DoubleRight => self.read_operand(1)?,
            Shift::CarryLeft | Shift::CarryRight => self.flag(Carry),
            _ => Value::ZERO,
        };
        let graph = &mut self.code.graph;
        let (mut result, mut carry) = Movement { value, width, count }.apply(graph, kind, filler);
        let [old_sign, new_sign] = [value, result].map(|number| graph.is_negative(number, width));
        let overflow = graph.xor(old_sign, new_sign);
        let is_one = graph.with_constant(Equal, 8, count, 1);
        let is_short = graph.with_constant(Less, 8, count, width.into());
        let overflow = self.defined_if(is_one, overflow, 1);
        if is_double {
            result = self.defined_if(is_short, result, width);
        }
        if is_double || matches!(kind, Shift::Left | Shift::Right) {
            carry = self.defined_if(is_short, carry, 1);
        }
        let mut flags = vec![(Carry, carry), (Overflow, overflow)];
        if is_double || matches!(kind, Shift::Left | Shift::Right | Shift::SignedRight) {
            for (flag, value) in self.result_flags(result, width) {
                flags.push((flag, if is_double { self.defined_if(is_short, value, 1) } else { value }));
            }
            flags.push((Adjust, self.undefined(1)));
        }
        let stays = self.code.graph.is_zero(count, 8);
        if stays == Value::ZERO && flags.len() == flags::ALL.len() {
            self.code.last_operation = None;
        }
        build_flags(self.code, self.layout);
        for (flag, new) in flags {
            let old = self.flag(flag);
            let value = self.code.graph.select(stays, old, new);
            self.set_flag(flag, value);
        }
        self.code.write(target, result)
    }

    fn defined_if(&mut self, condition: Value, value: Value, width: Width) -> Value {
        let undefined = self.undefined(width);
        self.code.graph.select(condition, value, undefined)
    }
}

impl Movement {
    /// The result and, unless the count is zero, the carry. `filler` has the bits that come in.
    fn apply(self, graph: &mut Graph, kind: Shift, filler: Value) -> (Value, Value) {
        let Self { value, width, count } = self;
        match kind {
            Shift::Left | Shift::DoubleLeft => {
                (self.funnel(graph, ShiftLeft, filler), self.last_out(graph, ShiftLeft))
            }
            Shift::Right | Shift::DoubleRight => {
                (self.funnel(graph, ShiftRight, filler), self.last_out(graph, ShiftRight))
            }
            Shift::SignedRight => {
                (graph.binary(SignedShiftRight, width, value, count), self.last_out(graph, SignedShiftRight))
            }
            Shift::RotateLeft => {
                let result = self.rotate(graph, ShiftLeft);
                (result, graph.bit(result, 0))
            }
            Shift::RotateRight => {
                let result = self.rotate(graph, ShiftRight);
                (result, graph.bit(result, width - 1))
            }
            Shift::CarryLeft => self.rotate_through(graph, ShiftLeft, filler),
            Shift::CarryRight => self.rotate_through(graph, ShiftRight, filler),
        }
    }

    /// Shifts, and fills the gap from the far end of `filler`.
    fn funnel(self, graph: &mut Graph, direction: BinaryOp, filler: Value) -> Value {
        let Self { value, width, count } = self;
        let moved = graph.binary(direction, width, value, count);
        if filler == Value::ZERO {
            return moved;
        }
        // As pieces, a rotation and its inverse visibly cancel, as in glibc's mangling of pointers.
        if let Some(count) = graph.as_constant(count).filter(|count| (1..width.into()).contains(count)) {
            let (high, low, skip) = if direction == ShiftLeft {
                (value, filler, width - count as u8)
            } else {
                (filler, value, count as u8)
            };
            let (high, low) = (graph.extract(high, 0, skip), graph.extract(low, skip, width - skip));
            return graph.concat(high, low, width - skip, width);
        }
        let whole = graph.constant(width.into());
        let rest = graph.binary(Subtract, 8, whole, count);
        let filling =
            graph.binary(if direction == ShiftLeft { ShiftRight } else { ShiftLeft }, width, filler, rest);
        graph.binary(Or, width, moved, filling)
    }

    fn last_out(self, graph: &mut Graph, direction: BinaryOp) -> Value {
        let all_but_one = graph.with_constant(Subtract, 8, self.count, 1);
        let moved = graph.binary(direction, self.width, self.value, all_but_one);
        graph.bit(moved, if direction == ShiftLeft { self.width - 1 } else { 0 })
    }

    fn rotate(self, graph: &mut Graph, direction: BinaryOp) -> Value {
        let count = graph.with_constant(And, 8, self.count, (self.width - 1).into());
        Self { count, ..self }.funnel(graph, direction, self.value)
    }

    fn rotate_through(self, graph: &mut Graph, direction: BinaryOp, carry: Value) -> (Value, Value) {
        let Self { value, width, mut count } = self;
        if width < 32 {
            count = graph.with_constant(Remainder, 8, count, (width + 1).into());
        }
        // The carry comes in first, and then the number's own far end.
        let filler = if direction == ShiftLeft {
            let rest = graph.extract(value, 1, width - 1);
            graph.concat(carry, rest, width - 1, width)
        } else {
            let rest = graph.extract(value, 0, width - 1);
            graph.concat(rest, carry, 1, width)
        };
        let movement = Self { count, ..self };
        let (stays, last_out) = (graph.is_zero(count, 8), movement.last_out(graph, direction));
        (movement.funnel(graph, direction, filler), graph.select(stays, carry, last_out))
    }
}
