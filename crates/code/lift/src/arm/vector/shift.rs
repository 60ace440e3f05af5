//! NEON's shifts by a constant, and the changes of width that are special cases of them.
//!
//! The highest one in `l:i` gives the width of an element, and the bits below it the count. `r` rounds.

use surely_ir::BinaryOp::{Add, ShiftLeft};
use surely_ir::Width;

use super::lanes::Lane;
use super::{RIGHT, TARGET};
use crate::arm::Instruction;
use crate::graph::{Graph, Value};
use crate::pcode::{Result, require};

impl Instruction<'_, '_> {
    /// The width, and the count of a shift to the left. One to the right goes by the rest of the width.
    fn width_and_count(&self) -> Result<(Width, u8)> {
        let both = (self.field('l') << 6 | self.field('i')) as u8;
        require(both >= 8)?;
        Ok((1 << both.ilog2(), both - (1 << both.ilog2())))
    }

    pub fn shift_right(&mut self) -> Result {
        let (width, rest) = self.width_and_count()?;
        let (elements, lane, rounds) =
            (self.elements(RIGHT, self.size(), width)?, self.lane(width), self.is_set('r'));
        self.finish_with(elements, width, |graph, element| {
            shifted_right(graph, lane, element, width - rest, rounds)
        })
    }

    /// Each element of the target, with the operand's.
    fn with_targets(&mut self, width: Width) -> Result<Vec<(Value, Value)>> {
        let targets = self.elements(TARGET, self.size(), width)?;
        Ok(targets.into_iter().zip(self.elements(RIGHT, self.size(), width)?).collect())
    }

    pub fn shift_right_and_insert(&mut self) -> Result {
        let (width, rest) = self.width_and_count()?;
        let pairs = self.with_targets(width)?;
        self.finish_with(pairs, width, |graph, (old, element)| {
            if rest == 0 {
                return old;
            }
            let kept = graph.extract(element, width - rest, rest);
            graph.insert(old, width, kept, 0, rest)
        })
    }

    /// With `x`, the target keeps the bits that are shifted in.
    pub fn shift_left(&mut self) -> Result {
        let ((width, count), inserts) = (self.width_and_count()?, self.is_set('x'));
        let pairs = self.with_targets(width)?;
        self.finish_with(pairs, width, |graph, (old, element)| {
            let kept = graph.extract(element, 0, width - count);
            graph.insert(if inserts { old } else { Value::ZERO }, width, kept, count, width - count)
        })
    }

    pub fn shift_and_widen(&mut self) -> Result {
        let (width, count) = self.width_and_count()?;
        self.widen(width, count)
    }

    pub fn widen_by_element(&mut self) -> Result {
        let width = self.narrow_width()?;
        self.widen(width, width)
    }

    fn widen(&mut self, width: Width, count: u8) -> Result {
        let (elements, lane) = (self.elements(RIGHT, 1, width)?, self.lane(width));
        self.finish_with(elements, 2 * width, |graph, element| {
            let wide = lane.widen(graph, element);
            graph.with_constant(ShiftLeft, 2 * width, wide, count.into())
        })
    }

    pub fn shift_and_narrow(&mut self) -> Result {
        let (width, rest) = self.width_and_count()?;
        self.narrow(width, width - rest)
    }

    pub fn move_narrow(&mut self) -> Result {
        self.narrow(self.narrow_width()?, 0)
    }

    /// Saturates to the sign that the operands have.
    pub fn keeping_sign(&mut self) -> &mut Self {
        self.with('s', 1 - self.field('u'))
    }

    /// With `s` the results saturate, and have a sign if it is set.
    fn narrow(&mut self, width: Width, count: u8) -> Result {
        let (lane, rounds) = (self.lane(2 * width), self.is_set('r'));
        let mut wide = self.elements(RIGHT, 2, 2 * width)?;
        wide.iter_mut().for_each(|element| {
            *element = shifted_right(&mut self.code.graph, lane, *element, count, rounds)
        });
        match self.optional('s') {
            Some(sign) => self.finish_saturated(wide, width, |graph, element| {
                Lane { width, is_signed: sign != 0 }.saturate(graph, element, lane.is_signed)
            }),
            None => self.finish_with(wide, width, |graph, element| graph.extract(element, 0, width)),
        }
    }
}

fn shifted_right(graph: &mut Graph, lane: Lane, element: Value, count: u8, rounds: bool) -> Value {
    let shifted = graph.with_constant(lane.right_shift(), lane.width, element, count.into());
    let carry = if rounds { graph.bit(element, count - 1) } else { Value::ZERO };
    graph.binary(Add, lane.width, shifted, carry)
}
