//! Floating point in Advanced SIMD.

use surely_ir::BinaryOp::{And, NotEqual};
use surely_ir::float::Function::{self, *};
use surely_ir::float::{Format, Integer, Order};

use super::{AWAY, TOWARD_ZERO};
use crate::aarch64::Instruction;
use crate::aarch64::form::{Form, form, unsupported};
use crate::aarch64::vector::Shape;
use crate::graph::Value;
use crate::pcode::{Result, require};

// Sets of orders.
const LESS: u64 = 1 << Order::Less as u8;
const EQUAL: u64 = 1 << Order::Equal as u8;
const GREATER: u64 = 1 << Order::Greater as u8;

pub const FORMS: &[Form] = &[
    form("0q0 01110 0p1 mmmmm 110101 nnnnn ddddd", "fadd", |it| it.float_binary(Add)),
    form("0q0 01110 1p1 mmmmm 110101 nnnnn ddddd", "fsub", |it| it.float_binary(Subtract)),
    form("0q1 01110 0p1 mmmmm 110111 nnnnn ddddd", "fmul", |it| it.float_binary(Multiply)),
    form("0q0 k1111 1pl mmmmm 1001h0 nnnnn ddddd", "fmul", |it| it.float_binary(Multiply)),
    form("0q1 01110 0p1 mmmmm 111111 nnnnn ddddd", "fdiv", |it| it.float_binary(Divide)),
    form("0q0 01110 op1 mmmmm 110001 nnnnn ddddd", "fmaxnm or fminnm", |it| {
        it.float_binary(it.extremum(true))
    }),
    form("0q0 01110 op1 mmmmm 111101 nnnnn ddddd", "fmax or fmin", |it| it.float_binary(it.extremum(false))),
    form("0q0 01110 op1 mmmmm 110011 nnnnn ddddd", "fmla or fmls", |it| it.fuse_lanes()),
    form("0q0 k1111 1pl mmmmm 0o01h0 nnnnn ddddd", "fmla or fmls", |it| it.fuse_lanes()),
    form("0q1 k1110 1p1 mmmmm 110101 nnnnn ddddd", "fabd", |it| it.float_distance()),
    form("0q1 01110 0p1 mmmmm 110101 nnnnn ddddd", "faddp", |it| it.float_pairwise(Add)),
    form("0q1 01110 op1 mmmmm 110001 nnnnn ddddd", "fmaxnmp or fminnmp", |it| {
        it.float_pairwise(it.extremum(true))
    }),
    form("0q1 01110 op1 mmmmm 111101 nnnnn ddddd", "fmaxp or fminp", |it| {
        it.float_pairwise(it.extremum(false))
    }),
    form("011 11110 0p 11000 01101 10 nnnnn ddddd", "faddp", |it| it.float_reduce(2, Add)),
    form("011 11110 op 11000 01100 10 nnnnn ddddd", "fmaxnmp or fminnmp", |it| {
        it.float_reduce(2, it.extremum(true))
    }),
    form("011 11110 op 11000 01111 10 nnnnn ddddd", "fmaxp or fminp", |it| {
        it.float_reduce(2, it.extremum(false))
    }),
    form("011 01110 o0 11000 01100 10 nnnnn ddddd", "fmaxnmv or fminnmv", |it| {
        it.float_reduce(4, it.extremum(true))
    }),
    form("011 01110 o0 11000 01111 10 nnnnn ddddd", "fmaxv or fminv", |it| {
        it.float_reduce(4, it.extremum(false))
    }),
    form("0q0 k1110 0p1 mmmmm 111001 nnnnn ddddd", "fcmeq", |it| it.test_order(EQUAL)),
    form("0q1 k1110 0p1 mmmmm 1110a1 nnnnn ddddd", "fcmge or facge", |it| it.test_order(GREATER | EQUAL)),
    form("0q1 k1110 1p1 mmmmm 1110a1 nnnnn ddddd", "fcmgt or facgt", |it| it.test_order(GREATER)),
    form("0q0 k1110 1p 10000 01100 10 nnnnn ddddd", "fcmgt", |it| it.test_sign(GREATER)),
    form("0q1 k1110 1p 10000 01100 10 nnnnn ddddd", "fcmge", |it| it.test_sign(GREATER | EQUAL)),
    form("0q0 k1110 1p 10000 01101 10 nnnnn ddddd", "fcmeq", |it| it.test_sign(EQUAL)),
    form("0q1 k1110 1p 10000 01101 10 nnnnn ddddd", "fcmle", |it| it.test_sign(LESS | EQUAL)),
    form("0q0 k1110 1p 10000 01110 10 nnnnn ddddd", "fcmlt", |it| it.test_sign(LESS)),
    form("0q0 01110 1p 10000 01111 10 nnnnn ddddd", "fabs", |it| it.float_absolute()),
    form("0q1 01110 1p 10000 01111 10 nnnnn ddddd", "fneg", |it| it.float_negate()),
    form("0q1 01110 1p 10000 11111 10 nnnnn ddddd", "fsqrt", |it| it.float_unary(SquareRoot, None)),
    form("0q0 01110 sp 10000 1100r 10 nnnnn ddddd", "frint", |it| it.round(it.direction())),
    form("0q1 01110 0p 10000 11000 10 nnnnn ddddd", "frinta", |it| it.round(AWAY)),
    form("0q1 01110 ip 10000 11001 10 nnnnn ddddd", "frintx or frinti", |it| it.round(None)),
    form("0q0 01110 0p 10000 10110 10 nnnnn ddddd", "fcvtn", |it| it.narrow_floats()),
    form("0q0 01110 0p 10000 10111 10 nnnnn ddddd", "fcvtl", |it| it.widen_floats()),
    form("0qu k1110 sp 10000 1101r 10 nnnnn ddddd", "fcvt", |it| {
        it.float_unary(ToInteger(it.lane_integer()?), it.direction())
    }),
    form("0qu k1110 0p 10000 11100 10 nnnnn ddddd", "fcvta", |it| {
        it.float_unary(ToInteger(it.lane_integer()?), AWAY)
    }),
    form("0qu k1110 0p 10000 11101 10 nnnnn ddddd", "cvtf", |it| {
        it.float_unary(FromInteger(it.lane_integer()?), None)
    }),
    form("0qu k11110 p iiiiii 11100 1 nnnnn ddddd", "cvtf", |it| {
        it.float_unary(FromInteger(it.lane_integer()?), None)
    }),
    form("0qu k11110 p iiiiii 11111 1 nnnnn ddddd", "fcvtz", |it| {
        it.float_unary(ToInteger(it.lane_integer()?), TOWARD_ZERO)
    }),
    unsupported("0.0 .1110 0.1 ..... 110111 ..... .....", "fmulx"),
    unsupported("0.1 .1111 1.. ..... 1001.0 ..... .....", "fmulx"),
    unsupported("0.0 .1110 ..1 ..... 111111 ..... .....", "frecps or frsqrts"),
    unsupported("0.. .1110 1. 10000 11101 10 ..... .....", "frecpe or frsqrte"),
    unsupported("0.. 01110 10 10000 11100 10 ..... .....", "urecpe or ursqrte"),
    unsupported("010 11110 1. 10000 11111 10 ..... .....", "frecpx"),
    unsupported("0.1 .1110 01 10000 10110 10 ..... .....", "fcvtxn"),
];

impl Instruction<'_, '_> {
    /// As wide as a lane. If there is an `i`, it says how many bits are after the point.
    fn lane_integer(&self) -> Result<Integer> {
        let (width, before) = (self.format().width(), self.field('i') as u8);
        if !self.has('i') {
            return Ok(self.integer(width, 0));
        }
        require(64 - before <= width).map(|()| self.integer(width, 64 - before))
    }

    fn fuse_lanes(&mut self) -> Result {
        let shape = self.float_shape()?;
        let factors = self.lanes('n', shape).into_iter().zip(self.second_lanes(shape)?);
        let terms = factors.zip(self.lanes('d', shape));
        let fuse = |((n, m), d)| {
            let n = self.negated_if(self.is_set('o'), n);
            self.compute(MultiplyAdd, &[n, m, d])
        };
        let lanes: Vec<_> = terms.map(fuse).collect();
        self.set_lanes(shape.width, &lanes)
    }

    fn float_distance(&mut self) -> Result {
        self.zip(self.float_shape()?, |it, _, n, m| {
            let difference = it.compute(Subtract, &[n, m]);
            it.magnitude(difference)
        })
    }

    fn float_pairwise(&mut self, function: Function) -> Result {
        self.pairwise(self.float_shape()?, |it, _, left, right| it.compute(function, &[left, right]))
    }

    fn float_reduce(&mut self, count: u8, function: Function) -> Result {
        let width = self.format().width();
        let lanes = self.lanes('n', Shape { width, count });
        self.reduce(width, lanes, |it, _, left, right| it.compute(function, &[left, right]))
    }

    /// A lane of ones if two numbers stand in one of these orders. Only equality is quiet about NaNs.
    fn order_mask(&mut self, orders: u64, operands: [Value; 2]) -> Value {
        let order = self.compute(Compare { is_signalling: orders != EQUAL }, &operands);
        let wanted = self.with_constant(And, 8, order, orders);
        let holds = self.binary(NotEqual, 8, wanted, Value::ZERO);
        self.lane_mask(self.format().width(), holds)
    }

    /// Of the magnitudes if `a` is set.
    fn test_order(&mut self, orders: u64) -> Result {
        self.zip(self.float_shape()?, |it, _, n, m| {
            let operands = [n, m].map(|lane| if it.is_set('a') { it.magnitude(lane) } else { lane });
            it.order_mask(orders, operands)
        })
    }

    fn test_sign(&mut self, orders: u64) -> Result {
        self.map(self.float_shape()?, |it, _, n| it.order_mask(orders, [n, Value::ZERO]))
    }

    /// The format of half the width.
    fn narrow_format(&self) -> Format {
        if self.is_set('p') { Format::Single } else { Format::Half }
    }

    fn narrow_floats(&mut self) -> Result {
        let (from, to) = (self.format(), self.narrow_format());
        let lanes = self.lanes('n', self.narrow_shape_of(to.width())?.doubled());
        let lanes: Vec<_> = lanes.into_iter().map(|lane| self.convert(lane, from, to)).collect();
        self.set_narrow_lanes(to.width(), &lanes)
    }

    fn widen_floats(&mut self) -> Result {
        let (from, to) = (self.narrow_format(), self.format());
        let lanes = self.narrow_lanes('n', self.narrow_shape_of(from.width())?);
        let lanes: Vec<_> = lanes.into_iter().map(|lane| self.convert(lane, from, to)).collect();
        self.set_lanes(to.width(), &lanes)
    }
}
