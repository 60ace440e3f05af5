//! What a clock shows, and arithmetic on it.

use surely_ir::BinaryOp;
use surely_machine::{Origin, Value, World};
use surely_model::Source;
use surely_term::Domain;

use crate::guest::{Operations, ZERO};

pub(crate) const BILLION: u64 = 1_000_000_000;
const NANOSECONDS: Domain = Domain { low: 0, high: BILLION - 1, alignment: 0 };

/// Seconds, as 64 bits, and nanoseconds, as 32.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reading {
    pub whole: Value,
    pub nanoseconds: Value,
}

impl Reading {
    pub const ZERO: Self = Self { whole: ZERO, nanoseconds: ZERO };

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
        world.add(64, world.multiply(64, self.whole, BILLION), self.nanoseconds)
    }

    pub fn in_microseconds(self, world: &World) -> [Value; 2] {
        [self.whole, world.binary(BinaryOp::Divide, 32, self.nanoseconds, Value::Number(1000))]
    }

    /// Later by some seconds and any number of nanoseconds.
    pub fn after(self, world: &World, seconds: Value, nanoseconds: Value) -> Self {
        let sum = world.add(64, self.nanoseconds, nanoseconds);
        let [carried, rest] = [BinaryOp::Divide, BinaryOp::Remainder]
            .map(|op| world.binary(op, 64, sum, Value::Number(BILLION)));
        Self {
            whole: world.add(64, world.add(64, self.whole, seconds), carried),
            nanoseconds: world.extract(rest, 0, 32),
        }
    }

    pub fn of_nanoseconds(world: &World, nanoseconds: Value) -> Self {
        Self::ZERO.after(world, ZERO, nanoseconds)
    }

    pub fn later(self, world: &World, other: Self) -> Self {
        let is_tied = world.equal(64, self.whole, other.whole);
        let by_nanoseconds = world.less(32, self.nanoseconds, other.nanoseconds);
        let by_seconds = world.less(64, self.whole, other.whole);
        let is_before = world.select(1, is_tied, by_nanoseconds, by_seconds);
        Self {
            whole: world.select(64, is_before, other.whole, self.whole),
            nanoseconds: world.select(32, is_before, other.nanoseconds, self.nanoseconds),
        }
    }
}
