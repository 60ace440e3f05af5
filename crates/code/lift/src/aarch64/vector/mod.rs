//! Advanced SIMD on integers, lane by lane.
//!
//! Where a form has the bit `k`, setting it and `q` makes the instruction work on one scalar. Where it has
//! `h`, the second operand is one element of `m`, which `h`, `l` and at times the top of `m` choose.

pub mod arithmetic;
pub mod moves;
pub mod resize;
mod saturate;
pub mod shift;
pub mod structure;

use surely_ir::Width;

use super::Instruction;
use super::registers::half;
use crate::graph::Value;
use crate::pcode::{Result, Unsupported, require};

/// The lanes that an instruction works on.
#[derive(Clone, Copy)]
pub struct Shape {
    pub width: Width,
    pub count: u8,
}

impl Shape {
    /// As many lanes, each twice as wide.
    pub fn doubled(self) -> Self {
        Self { width: 2 * self.width, ..self }
    }
}

impl Instruction<'_, '_> {
    pub fn is_scalar(&self) -> bool {
        self.is_set('k')
    }

    /// The width that `z` gives.
    fn lane_width(&self) -> Width {
        8 << self.field('z')
    }

    /// How many halves of a register the instruction works on.
    fn halves(&self) -> u8 {
        1 + self.field('q') as u8
    }

    /// A scalar, or a vector of at least two lanes.
    pub fn shape_of(&self, width: Width) -> Result<Shape> {
        let count = if self.is_scalar() { 1 } else { 64 / width * self.halves() };
        require(if self.is_scalar() { self.is_set('q') } else { count > 1 })?;
        Ok(Shape { width, count })
    }

    fn shape(&self) -> Result<Shape> {
        self.shape_of(self.lane_width())
    }

    /// For the instructions whose scalars must have 64 bits.
    fn whole_shape_of(&self, width: Width) -> Result<Shape> {
        require(!self.is_scalar() || width == 64)?;
        self.shape_of(width)
    }

    fn whole_shape(&self) -> Result<Shape> {
        self.whole_shape_of(self.lane_width())
    }

    /// For the instructions that have no lanes of 64 bits.
    fn small_shape(&self) -> Result<Shape> {
        require(self.lane_width() < 64)?;
        self.shape()
    }

    /// The narrow side of an instruction that changes the width of lanes: a scalar, or half a register.
    pub fn narrow_shape_of(&self, width: Width) -> Result<Shape> {
        require(width < 64)?;
        Ok(Shape { width, count: self.shape_of(width)?.count.min(64 / width) })
    }

    /// Whether that half is the upper one.
    fn is_upper(&self) -> bool {
        self.is_set('q') && !self.is_scalar()
    }

    pub fn lane(&mut self, register: u32, width: Width, index: u8) -> Value {
        let whole = self.code.get(half(register, index * width / 64));
        self.extract(whole, index * width % 64, width)
    }

    /// Leaves the other lanes as they are.
    pub fn set_lane(&mut self, register: u32, width: Width, index: u8, value: Value) {
        let slot = half(register, index * width / 64);
        let whole = self.code.get(slot);
        let whole = self.code.graph.insert(whole, 64, value, index * width % 64, width);
        self.code.set(slot, whole);
    }

    /// Of the register that a field names.
    pub fn lanes(&mut self, letter: char, shape: Shape) -> Vec<Value> {
        (0..shape.count).map(|index| self.lane(self.field(letter), shape.width, index)).collect()
    }

    /// Those in the half of the register that `q` chooses.
    pub fn narrow_lanes(&mut self, letter: char, shape: Shape) -> Vec<Value> {
        let first = if self.is_upper() { shape.count } else { 0 };
        (first..first + shape.count).map(|index| self.lane(self.field(letter), shape.width, index)).collect()
    }

    /// The lanes of `m`, or copies of one.
    pub fn second_lanes(&mut self, shape: Shape) -> Result<Vec<Value>> {
        if !self.has('h') {
            return Ok(self.lanes('m', shape));
        }
        let (register, index) = (self.field('m'), self.field('h') << 1 | self.field('l'));
        let (register, index) = match shape.width {
            16 => (register % 16, index << 1 | register >> 4),
            32 => (register, index),
            64 if !self.is_set('l') => (register, index >> 1),
            _ => return Err(Unsupported),
        };
        Ok(vec![self.lane(register, shape.width, index as u8); shape.count.into()])
    }

    /// Fills a register from its low end, and clears the rest.
    fn fill(&mut self, register: u32, width: Width, lanes: &[Value]) {
        let (low, high) = lanes.split_at(lanes.len().min((64 / width).into()));
        let halves = [low, high].map(|lanes| self.code.graph.join(lanes, width));
        self.set_vector(register, halves);
    }

    /// Fills `d`.
    pub fn set_lanes(&mut self, width: Width, lanes: &[Value]) -> Result {
        self.fill(self.field('d'), width, lanes);
        Ok(())
    }

    /// Fills the half of `d` that `q` chooses. Only the upper one leaves the other as it is.
    pub fn set_narrow_lanes(&mut self, width: Width, lanes: &[Value]) -> Result {
        if !self.is_upper() {
            return self.set_lanes(width, lanes);
        }
        let upper = self.code.graph.join(lanes, width);
        self.set_lane(self.field('d'), 64, 1, upper);
        Ok(())
    }

    /// Computes each lane of `d` from that of `n`.
    pub fn map(&mut self, shape: Shape, compute: impl Fn(&mut Self, Width, Value) -> Value) -> Result {
        let lanes: Vec<_> =
            self.lanes('n', shape).into_iter().map(|n| compute(self, shape.width, n)).collect();
        self.set_lanes(shape.width, &lanes)
    }

    /// Computes each lane of `d` from those of `n` and `m`.
    pub fn zip(&mut self, shape: Shape, compute: impl Fn(&mut Self, Width, Value, Value) -> Value) -> Result {
        let pairs = self.lanes('n', shape).into_iter().zip(self.second_lanes(shape)?);
        let lanes: Vec<_> = pairs.map(|(n, m)| compute(self, shape.width, n, m)).collect();
        self.set_lanes(shape.width, &lanes)
    }

    /// Runs `action`, and then combines each lane that `d` had with the one that it got.
    pub fn accumulate(
        &mut self,
        shape: Shape,
        action: impl FnOnce(&mut Self) -> Result,
        combine: impl Fn(&mut Self, Width, Value, Value) -> Value,
    ) -> Result {
        let before = self.lanes('d', shape);
        action(self)?;
        let pairs = before.into_iter().zip(self.lanes('d', shape));
        let lanes: Vec<_> = pairs.map(|(old, new)| combine(self, shape.width, old, new)).collect();
        self.set_lanes(shape.width, &lanes)
    }

    /// Computes each lane of `d` from two neighbours in `m:n`.
    pub fn pairwise(
        &mut self,
        shape: Shape,
        compute: impl Fn(&mut Self, Width, Value, Value) -> Value,
    ) -> Result {
        let both = [self.lanes('n', shape), self.lanes('m', shape)].concat();
        let lanes: Vec<_> = both.chunks(2).map(|pair| compute(self, shape.width, pair[0], pair[1])).collect();
        self.set_lanes(shape.width, &lanes)
    }

    /// Combines neighbours until one is left, which goes to `d`.
    pub fn reduce(
        &mut self,
        width: Width,
        mut lanes: Vec<Value>,
        compute: impl Fn(&mut Self, Width, Value, Value) -> Value,
    ) -> Result {
        while lanes.len() > 1 {
            lanes = lanes.chunks(2).map(|pair| compute(self, width, pair[0], pair[1])).collect();
        }
        self.set_lanes(width, &lanes)
    }

    /// A lane of ones if the condition holds, and else of zeros.
    pub fn lane_mask(&mut self, width: Width, condition: Value) -> Value {
        self.code.graph.sign_extend(condition, 1, width)
    }
}
