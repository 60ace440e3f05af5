//! What a clock shows, and arithmetic on it.

use surely_ir::BinaryOp;
use surely_machine::{Origin, Value, World};
use surely_model::Source;
use surely_term::Domain;

pub(crate) const BILLION: u64 = 1_000_000_000;
const NANOSECONDS: Domain = Domain { low: 0, high: BILLION - 1, alignment: 0 };

/// Seconds, as 64 bits, and nanoseconds, as 32.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reading {
    pub whole: Value,
    pub nanoseconds: Value,
}

pub(super) fn add(world: &World, left: Value, right: Value) -> Value {
    world.binary(BinaryOp::Add, 64, left, right)
}

pub(super) fn subtract(world: &World, left: Value, right: Value) -> Value {
    world.binary(BinaryOp::Subtract, 64, left, right)
}

pub(super) fn greater(world: &World, left: Value, right: Value) -> Value {
    world.select(64, world.binary(BinaryOp::Less, 64, left, right), right, left)
}

pub(super) fn lesser(world: &World, left: Value, right: Value) -> Value {
    world.select(64, world.binary(BinaryOp::Less, 64, left, right), left, right)
}

impl Reading {
    pub const ZERO: Self = Self { whole: Value::Number(0), nanoseconds: Value::Number(0) };

    /// Any time within some seconds, whose two parts have these words. A pinned one is the start of its second.
    pub fn draw(world: &World, words: [&'static str; 2], counts: &[u64], seconds: Domain) -> Self {
        let [whole, fraction] = words.map(|word| Origin::number(Source::Time, word).at(counts));
        Self {
            whole: world.draw(whole, 64, seconds),
            nanoseconds: world.draw_or(fraction, 32, NANOSECONDS, |_| 0),
        }
    }

    /// A file's date, which is in no order with any other.
    pub fn any_date(world: &World, counts: &[u64]) -> Self {
        Self::draw(world, ["file", "file.ns"], counts, super::calendar(world))
    }

    pub fn in_nanoseconds(self, world: &World) -> Value {
        add(world, world.binary(BinaryOp::Multiply, 64, self.whole, Value::Number(BILLION)), self.nanoseconds)
    }

    pub fn in_microseconds(self, world: &World) -> [Value; 2] {
        [self.whole, world.binary(BinaryOp::Divide, 32, self.nanoseconds, Value::Number(1000))]
    }

    /// Later by some seconds and any number of nanoseconds.
    pub fn after(self, world: &World, seconds: Value, nanoseconds: Value) -> Self {
        let sum = add(world, self.nanoseconds, nanoseconds);
        let [carried, rest] = [BinaryOp::Divide, BinaryOp::Remainder]
            .map(|op| world.binary(op, 64, sum, Value::Number(BILLION)));
        Self {
            whole: add(world, add(world, self.whole, seconds), carried),
            nanoseconds: world.extract(rest, 0, 32),
        }
    }

    pub fn of_nanoseconds(world: &World, nanoseconds: Value) -> Self {
        Self::ZERO.after(world, Value::Number(0), nanoseconds)
    }

    pub fn later(self, world: &World, other: Self) -> Self {
        let is_tied = world.binary(BinaryOp::Equal, 64, self.whole, other.whole);
        let by_nanoseconds = world.binary(BinaryOp::Less, 32, self.nanoseconds, other.nanoseconds);
        let by_seconds = world.binary(BinaryOp::Less, 64, self.whole, other.whole);
        let is_before = world.select(1, is_tied, by_nanoseconds, by_seconds);
        Self {
            whole: world.select(64, is_before, other.whole, self.whole),
            nanoseconds: world.select(32, is_before, other.nanoseconds, self.nanoseconds),
        }
    }
}
