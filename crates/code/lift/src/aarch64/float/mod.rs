//! Floating point, in double precision if `p` is set and else in single.
//!
//! Scalar and vector forms share their meanings: a form without `q` works on one lane.

pub mod scalar;
pub mod vector;

use surely_ir::BinaryOp::{And, Xor};
use surely_ir::float::{Format, Function, Integer, Rounding};
use surely_ir::{Width, mask};

use super::Instruction;
use super::registers::FPCR;
use super::vector::Shape;
use crate::arm_family::{ROUNDINGS, refuse_alternative_half};
use crate::graph::Value;
use crate::pcode::Result;

/// A rounding of the instruction's own, or else the one in `fpcr`.
type Direction = Option<Rounding>;

const AWAY: Direction = Some(Rounding::NearestAway);
const TOWARD_ZERO: Direction = Some(Rounding::TowardZero);

impl Instruction<'_, '_> {
    fn format(&self) -> Format {
        if self.is_set('p') { Format::Double } else { Format::Single }
    }

    fn float_shape(&self) -> Result<Shape> {
        let width = self.format().width();
        if self.has('q') { self.shape_of(width) } else { Ok(Shape { width, count: 1 }) }
    }

    /// The one that `r` and `s` choose.
    fn direction(&self) -> Direction {
        Some(ROUNDINGS[(2 * self.field('r') + self.field('s')) as usize])
    }

    /// The maximum, or the minimum if `o` is set.
    fn extremum(&self, prefers_numbers: bool) -> Function {
        if self.is_set('o') {
            Function::Minimum { prefers_numbers }
        } else {
            Function::Maximum { prefers_numbers }
        }
    }

    /// With a sign unless `u` is set.
    fn integer(&self, width: Width, fraction: u8) -> Integer {
        Integer { width, is_signed: self.is_signed(), fraction }
    }

    fn compute(&mut self, function: Function, data: &[Value]) -> Value {
        self.compute_rounding(function, None, data)
    }

    fn compute_rounding(&mut self, function: Function, direction: Direction, data: &[Value]) -> Value {
        let (unit, format) = (direction.map_or(self.unit, |own| self.unit.rounding(own)), self.format());
        self.code.float(unit, function, format, data)
    }

    fn convert(&mut self, value: Value, from: Format, to: Format) -> Value {
        if [from, to].contains(&Format::Half) {
            refuse_alternative_half(self.code, FPCR);
        }
        self.code.float(self.unit, Function::Convert(to), from, &[value])
    }

    fn negated_if(&mut self, negates: bool, value: Value) -> Value {
        let width = self.format().width();
        self.with_constant(Xor, width, value, u64::from(negates) << (width - 1))
    }

    fn magnitude(&mut self, value: Value) -> Value {
        let width = self.format().width();
        self.with_constant(And, width, value, mask(width - 1))
    }

    fn float_negate(&mut self) -> Result {
        self.map(self.float_shape()?, |it, _, n| it.negated_if(true, n))
    }

    fn float_absolute(&mut self) -> Result {
        self.map(self.float_shape()?, |it, _, n| it.magnitude(n))
    }

    fn float_unary(&mut self, function: Function, direction: Direction) -> Result {
        self.map(self.float_shape()?, |it, _, n| it.compute_rounding(function, direction, &[n]))
    }

    fn float_binary(&mut self, function: Function) -> Result {
        self.zip(self.float_shape()?, |it, _, n, m| it.compute(function, &[n, m]))
    }

    /// Only `frintx`, which has a clear `i`, reports that it is inexact.
    fn round(&mut self, direction: Direction) -> Result {
        let reports_inexact = self.has('i') && !self.is_set('i');
        self.float_unary(Function::RoundToIntegral { reports_inexact }, direction)
    }
}
