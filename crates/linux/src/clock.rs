//! Clocks, each of which reads at or after its last reading.

use surely_ir::BinaryOp;
use surely_machine::{Source, Value, World};
use surely_term::Domain;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Clock {
    Calendar,
    Monotonic,
    Processor,
    Cycles,
}

/// Whole units, as 64 bits, and nanoseconds, as 32.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub whole: Value,
    pub nanoseconds: Value,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clocks {
    reads: u64,
    last: [Reading; 4],
}

/// The seconds that a calendar clock can show: from 1970 until `time_t` or the kernel's counter ends.
pub(crate) fn calendar(world: &World) -> Domain {
    Domain { low: 1, high: if world.width == 64 { 1 << 33 } else { i32::MAX as u64 }, alignment: 0 }
}

impl Reading {
    fn select(world: &World, condition: Value, then: Self, otherwise: Self) -> Self {
        Self {
            whole: world.select(64, condition, then.whole, otherwise.whole),
            nanoseconds: world.select(32, condition, then.nanoseconds, otherwise.nanoseconds),
        }
    }

    fn is_before(self, world: &World, other: Self) -> Value {
        let is_tied = world.binary(BinaryOp::Equal, 64, self.whole, other.whole);
        let by_nanoseconds = world.binary(BinaryOp::Less, 32, self.nanoseconds, other.nanoseconds);
        world.select(1, is_tied, by_nanoseconds, world.binary(BinaryOp::Less, 64, self.whole, other.whole))
    }
}

impl Clocks {
    pub fn new() -> Self {
        Self { reads: 0, last: [Reading { whole: Value::Number(0), nanoseconds: Value::Number(0) }; 4] }
    }

    /// The later of a fresh draw and the last reading, which keeps the order without a premise.
    pub fn read(&mut self, world: &World, source: Source, clock: Clock) -> Reading {
        self.reads += 1;
        let range = |high| Domain { low: 0, high, alignment: 0 };
        let (units, nanoseconds) = match clock {
            Clock::Calendar => (calendar(world), range(999_999_999)),
            Clock::Monotonic | Clock::Processor => (range(calendar(world).high), range(999_999_999)),
            Clock::Cycles => (range(u64::MAX >> 1), range(0)),
        };
        let fraction = Source { pinned: source.pinned.map(|_| 0), ..source };
        let fresh = Reading {
            whole: world.draw(source, || format!("time.{}", self.reads), 64, units),
            nanoseconds: world.draw(fraction, || format!("time.{}.ns", self.reads), 32, nanoseconds),
        };
        let last = &mut self.last[clock as usize];
        *last = Reading::select(world, fresh.is_before(world, *last), *last, fresh);
        *last
    }

    pub fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        self.reads = self.reads.max(other.reads);
        for (ours, theirs) in self.last.iter_mut().zip(other.last) {
            *ours = Reading::select(world, selector, *ours, theirs);
        }
    }
}
