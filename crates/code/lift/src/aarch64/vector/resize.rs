//! Arithmetic that doubles or halves the width of lanes. The field `z` gives the narrow one.
//!
//! Here `o` makes a sum a difference, and `a` adds the results to `d`.

use surely_ir::BinaryOp::*;
use surely_ir::Width;

use super::Shape;
use super::saturate::Signs;
use crate::aarch64::Instruction;
use crate::aarch64::form::{Form, form};
use crate::graph::Value;
use crate::pcode::{Result, require};

pub const FORMS: &[Form] = &[
    form("0qu 01110 zz1 mmmmm 00o0 00 nnnnn ddddd", "addl or subl", |it| it.long(Instruction::sum)),
    form("0qu 01110 zz1 mmmmm 00o1 00 nnnnn ddddd", "addw or subw", |it| it.add_to_wide()),
    form("0qr 01110 zz1 mmmmm 01o0 00 nnnnn ddddd", "addhn or subhn", |it| it.add_high_narrow()),
    form("0qu 01110 zz1 mmmmm 0111 00 nnnnn ddddd", "abdl", |it| it.long(Instruction::absolute_difference)),
    form("0qu 01110 zz1 mmmmm 0101 00 nnnnn ddddd", "abal", |it| {
        it.add_long(Instruction::absolute_difference)
    }),
    form("0qu 01110 zz1 mmmmm 1100 00 nnnnn ddddd", "mull", |it| it.long(Instruction::product)),
    form("0qu 01111 zzl mmmmm 1010 h0 nnnnn ddddd", "mull", |it| it.long(Instruction::product)),
    form("0qu 01110 zz1 mmmmm 10o0 00 nnnnn ddddd", "mlal or mlsl", |it| it.add_long(Instruction::product)),
    form("0qu 01111 zzl mmmmm 0o10 h0 nnnnn ddddd", "mlal or mlsl", |it| it.add_long(Instruction::product)),
    form("0q0 k1110 zz1 mmmmm 1101 00 nnnnn ddddd", "sqdmull", |it| it.double_product()),
    form("0q0 k1111 zzl mmmmm 1011 h0 nnnnn ddddd", "sqdmull", |it| it.double_product()),
    form("0q0 k1110 zz1 mmmmm 10o1 00 nnnnn ddddd", "sqdmlal or sqdmlsl", |it| it.add_double_product()),
    form("0q0 k1111 zzl mmmmm 0o11 h0 nnnnn ddddd", "sqdmlal or sqdmlsl", |it| it.add_double_product()),
    form("0q0 01110 zz1 mmmmm 1110 00 nnnnn ddddd", "pmull", |it| it.long_carryless_product()),
    form("0qu 01110 zz 10000 00a10 10 nnnnn ddddd", "addlp or adalp", |it| it.add_neighbours()),
    form("0qu 01110 zz 11000 00011 10 nnnnn ddddd", "addlv", |it| it.add_across_long()),
    form("0q0 01110 zz 10000 10010 10 nnnnn ddddd", "xtn", |it| it.narrow(it.lane_width(), None, 0)),
    form("0qu k1110 zz 10000 10100 10 nnnnn ddddd", "qxtn", |it| {
        it.narrow(it.lane_width(), Some(it.signs()), 0)
    }),
    form("0q1 k1110 zz 10000 10010 10 nnnnn ddddd", "sqxtun", |it| {
        it.narrow(it.lane_width(), Some(Signs::OperandOnly), 0)
    }),
    form("0q1 01110 zz 10000 10011 10 nnnnn ddddd", "shll", |it| it.widen(it.lane_width(), it.lane_width())),
];

impl Instruction<'_, '_> {
    fn narrow_shape(&self) -> Result<Shape> {
        self.narrow_shape_of(self.lane_width())
    }

    fn widened(&mut self, width: Width, lanes: Vec<Value>) -> Vec<Value> {
        lanes.into_iter().map(|lane| self.extend(lane, width, 2 * width, self.is_signed())).collect()
    }

    /// Combines `left`, which is wide already, with the narrow lanes of `m`.
    fn combine_with_narrow(
        &mut self,
        left: Vec<Value>,
        compute: fn(&mut Self, Width, Value, Value) -> Value,
    ) -> Result {
        let shape = self.narrow_shape()?;
        let right = if self.has('h') { self.second_lanes(shape)? } else { self.narrow_lanes('m', shape) };
        let pairs = left.into_iter().zip(self.widened(shape.width, right));
        let lanes: Vec<_> = pairs.map(|(n, m)| compute(self, 2 * shape.width, n, m)).collect();
        self.set_lanes(2 * shape.width, &lanes)
    }

    fn long(&mut self, compute: fn(&mut Self, Width, Value, Value) -> Value) -> Result {
        let left = self.narrow_lanes('n', self.narrow_shape()?);
        let left = self.widened(self.lane_width(), left);
        self.combine_with_narrow(left, compute)
    }

    fn add_long(&mut self, compute: fn(&mut Self, Width, Value, Value) -> Value) -> Result {
        self.accumulate(self.narrow_shape()?.doubled(), |it| it.long(compute), Self::sum)
    }

    fn add_to_wide(&mut self) -> Result {
        let left = self.lanes('n', self.narrow_shape()?.doubled());
        self.combine_with_narrow(left, Self::sum)
    }

    fn double_product(&mut self) -> Result {
        require(self.lane_width() > 8)?;
        self.long(|it, width, n, m| {
            let product = it.product(width, n, m);
            it.saturating(Add, width, [product; 2], Signs::Both)
        })
    }

    fn add_double_product(&mut self) -> Result {
        self.accumulate(self.narrow_shape()?.doubled(), Self::double_product, |it, width, d, product| {
            it.saturating(it.add_or_subtract(), width, [d, product], Signs::Both)
        })
    }

    fn long_carryless_product(&mut self) -> Result {
        require(self.lane_width() == 8)?;
        self.long(|it, width, n, m| {
            let unsigned = it.extract(n, 0, 8);
            it.carryless_product(width, unsigned, m)
        })
    }

    /// The upper half of a sum, which is rounded to the nearest if `r` is set.
    fn add_high_narrow(&mut self) -> Result {
        let shape = self.narrow_shape()?;
        let (wide, rounding) = (shape.doubled(), u64::from(self.field('r')) << (shape.width - 1));
        let pairs = self.lanes('n', wide).into_iter().zip(self.lanes('m', wide));
        let high = |(n, m)| {
            let sum = self.sum(wide.width, n, m);
            let sum = self.with_constant(Add, wide.width, sum, rounding);
            self.extract(sum, shape.width, shape.width)
        };
        let lanes: Vec<_> = pairs.map(high).collect();
        self.set_narrow_lanes(shape.width, &lanes)
    }

    fn add_neighbours(&mut self) -> Result {
        let shape = self.small_shape()?;
        let (lanes, width) = (self.lanes('n', shape), 2 * shape.width);
        let lanes = self.widened(shape.width, lanes);
        let mut sums: Vec<_> = lanes.chunks(2).map(|pair| self.sum(width, pair[0], pair[1])).collect();
        if self.is_set('a') {
            let before = self.lanes('d', Shape { width, count: shape.count / 2 });
            sums = before.into_iter().zip(sums).map(|(old, sum)| self.sum(width, old, sum)).collect();
        }
        self.set_lanes(width, &sums)
    }

    fn add_across_long(&mut self) -> Result {
        let (lanes, width) = (self.lanes_to_reduce()?, self.lane_width());
        let lanes = self.widened(width, lanes);
        self.reduce(2 * width, lanes, Self::sum)
    }

    /// Shifts the lanes of `n` right, and makes them `width` bits wide by saturating or by truncating.
    pub(super) fn narrow(&mut self, width: Width, saturation: Option<Signs>, count: u8) -> Result {
        let (shape, amount) = (self.narrow_shape_of(width)?, self.constant(count.into()));
        let lanes = self.lanes('n', shape.doubled());
        let narrow = |lane| {
            let is_signed = saturation.is_some_and(|signs| signs != Signs::Neither);
            let shifted = self.shift_down(2 * width, lane, amount, is_signed);
            match saturation {
                Some(signs) => self.saturating_narrow(width, shifted, signs),
                None => self.extract(shifted, 0, width),
            }
        };
        let lanes: Vec<_> = lanes.into_iter().map(narrow).collect();
        self.set_narrow_lanes(width, &lanes)
    }

    /// Doubles the `width` of the lanes of `n`, and shifts them left.
    pub(super) fn widen(&mut self, width: Width, count: u8) -> Result {
        let lanes = self.narrow_lanes('n', self.narrow_shape_of(width)?);
        let lanes = self.widened(width, lanes).into_iter();
        let lanes: Vec<_> =
            lanes.map(|lane| self.with_constant(ShiftLeft, 2 * width, lane, count.into())).collect();
        self.set_lanes(2 * width, &lanes)
    }
}
