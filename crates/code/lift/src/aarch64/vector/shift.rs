//! Shifts of lanes. Here `r` rounds to the nearest, `s` saturates, and `a` adds the results to `d`.
//!
//! The top bit of a constant `i` gives the width of the lanes, and the bits below it the count.

use surely_ir::BinaryOp::*;
use surely_ir::{UnaryOp, Width, mask};

use super::saturate::Signs;
use crate::aarch64::Instruction;
use crate::aarch64::form::{Form, form};
use crate::graph::Value;
use crate::pcode::{Result, Unsupported};

pub const FORMS: &[Form] = &[
    form("0qu k1110 zz1 mmmmm 010rs1 nnnnn ddddd", "shl, rshl, qshl or qrshl", |it| it.shift_by_lanes()),
    form("0qu k11110 iiiiiii 00ra0 1 nnnnn ddddd", "shr, rshr, sra or rsra", |it| it.shift_right()),
    form("0q1 k11110 iiiiiii 01000 1 nnnnn ddddd", "sri", |it| it.shift_right_inserting()),
    form("0q0 k11110 iiiiiii 01010 1 nnnnn ddddd", "shl", |it| it.shift_left()),
    form("0q1 k11110 iiiiiii 01010 1 nnnnn ddddd", "sli", |it| it.shift_left_inserting()),
    form("0q1 k11110 iiiiiii 01100 1 nnnnn ddddd", "sqshlu", |it| {
        it.shift_left_saturating(Signs::OperandOnly)
    }),
    form("0qu k11110 iiiiiii 01110 1 nnnnn ddddd", "qshl", |it| it.shift_left_saturating(it.signs())),
    form("0q0 011110 iiiiiii 1000r 1 nnnnn ddddd", "shrn or rshrn", |it| it.shift_narrowing(None)),
    form("0q1 k11110 iiiiiii 1000r 1 nnnnn ddddd", "sqshrun or sqrshrun", |it| {
        it.shift_narrowing(Some(Signs::OperandOnly))
    }),
    form("0qu k11110 iiiiiii 1001r 1 nnnnn ddddd", "qshrn or qrshrn", |it| {
        it.shift_narrowing(Some(it.signs()))
    }),
    form("0qu 011110 iiiiiii 10100 1 nnnnn ddddd", "shll", |it| {
        let (width, count) = it.left_count()?;
        it.widen(width, count)
    }),
];

impl Instruction<'_, '_> {
    /// The width of the lanes, and a count that is less.
    fn left_count(&self) -> Result<(Width, u8)> {
        let number = self.field('i') as u8;
        let width = 8 << (number >> 3).checked_ilog2().ok_or(Unsupported)?;
        Ok((width, number - width))
    }

    /// The width of the lanes, and a count from one up to that.
    pub fn right_count(&self) -> Result<(Width, u8)> {
        self.left_count().map(|(width, count)| (width, width - count))
    }

    /// Shifts right, and if `r` is set adds the last bit that fell off.
    pub(super) fn shift_down(&mut self, width: Width, value: Value, count: Value, is_signed: bool) -> Value {
        let op = if is_signed { SignedShiftRight } else { ShiftRight };
        let shifted = self.binary(op, width, value, count);
        if !self.is_set('r') {
            return shifted;
        }
        let fewer = self.with_constant(Subtract, 8, count, 1);
        let almost = self.binary(op, width, value, fewer);
        let last_out = self.extract(almost, 0, 1);
        self.binary(Add, width, shifted, last_out)
    }

    /// The low byte of each lane of `m` is a count, which shifts right if it is negative.
    fn shift_by_lanes(&mut self) -> Result {
        let shape = if self.is_set('s') { self.shape()? } else { self.whole_shape()? };
        self.zip(shape, |it, width, n, m| {
            let (count, goes_right) = (it.extract(m, 0, 8), it.extract(m, 7, 1));
            let opposite = it.code.graph.unary(UnaryOp::Negate, 8, count);
            let right = it.shift_down(width, n, opposite, it.is_signed());
            let left = if it.is_set('s') {
                let count = it.select(goes_right, Value::ZERO, count);
                it.saturating_shift(width, n, count, it.signs())
            } else {
                it.binary(ShiftLeft, width, n, count)
            };
            it.select(goes_right, right, left)
        })
    }

    fn shift_right(&mut self) -> Result {
        let (width, count) = self.right_count()?;
        let (shape, count) = (self.whole_shape_of(width)?, self.constant(count.into()));
        let shift = |it: &mut Self| it.map(shape, |it, _, n| it.shift_down(width, n, count, it.is_signed()));
        if self.is_set('a') { self.accumulate(shape, shift, Self::sum) } else { shift(self) }
    }

    fn shift_left(&mut self) -> Result {
        let (width, count) = self.left_count()?;
        self.map(self.whole_shape_of(width)?, |it, _, n| it.with_constant(ShiftLeft, width, n, count.into()))
    }

    /// Runs `shift`, but keeps these bits of each lane of `d`.
    fn keeping(&mut self, width: Width, kept: u64, shift: impl FnOnce(&mut Self) -> Result) -> Result {
        self.accumulate(self.whole_shape_of(width)?, shift, |it, _, old, new| {
            let old = it.with_constant(And, width, old, kept);
            it.binary(Or, width, old, new)
        })
    }

    fn shift_right_inserting(&mut self) -> Result {
        let (width, count) = self.right_count()?;
        self.keeping(width, mask(count) << (width - count), |it| {
            it.map(it.shape_of(width)?, |it, _, n| it.with_constant(ShiftRight, width, n, count.into()))
        })
    }

    fn shift_left_inserting(&mut self) -> Result {
        let (width, count) = self.left_count()?;
        self.keeping(width, (1 << count) - 1, Self::shift_left)
    }

    fn shift_left_saturating(&mut self, signs: Signs) -> Result {
        let (width, count) = self.left_count()?;
        let count = self.constant(count.into());
        self.map(self.shape_of(width)?, |it, _, n| it.saturating_shift(width, n, count, signs))
    }

    fn shift_narrowing(&mut self, saturation: Option<Signs>) -> Result {
        let (width, count) = self.right_count()?;
        self.narrow(width, saturation, count)
    }
}
