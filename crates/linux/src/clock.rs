//! Clocks, each of which reads at or after its last reading.

use surely_ir::BinaryOp;
use surely_machine::{Source, Value, World};
use surely_term::Domain;

pub(crate) const BILLION: u64 = 1_000_000_000;
/// The nanoseconds between two ticks, in the slowest kernel.
const TICK: u64 = 10_000_000;
const NANOSECONDS: Domain = Domain { low: 0, high: BILLION - 1, alignment: 0 };

#[derive(Clone, Copy, Debug)]
pub(crate) enum Clock {
    Calendar,
    /// The calendar as of the kernel's last tick, which is what `time` reads.
    CoarseCalendar,
    Monotonic,
    Processor,
    Cycles,
}

/// Whole units, as 64 bits, and nanoseconds, as 32.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reading {
    pub whole: Value,
    pub nanoseconds: Value,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clocks {
    pub reads: u64,
    last: [Reading; 5],
}

/// The seconds that a calendar clock can show: from 1970 until `time_t` or the kernel's counter ends.
pub(crate) fn calendar(world: &World) -> Domain {
    Domain { low: 1, high: if world.width == 64 { 1 << 33 } else { i32::MAX as u64 }, alignment: 0 }
}

impl Reading {
    fn draw(world: &World, source: Source, name: &str, [whole, nanoseconds]: [Domain; 2]) -> Self {
        let fraction = Source { pinned: source.pinned.map(|_| 0), ..source };
        Self {
            whole: world.draw(source, || name.into(), 64, whole),
            nanoseconds: world.draw(fraction, || format!("{name}.ns"), 32, nanoseconds),
        }
    }

    /// A time of the calendar that is in no order with any other.
    pub fn any_date(world: &World, source: Source, name: &str) -> Self {
        Self::draw(world, source, name, [calendar(world), NANOSECONDS])
    }

    fn plus(self, world: &World, other: Self) -> Self {
        let sum = world.binary(BinaryOp::Add, 32, self.nanoseconds, other.nanoseconds);
        let carries = world.binary(BinaryOp::LessOrEqual, 32, Value::Number(BILLION), sum);
        let wrapped = world.binary(BinaryOp::Subtract, 32, sum, Value::Number(BILLION));
        let whole = world.binary(BinaryOp::Add, 64, self.whole, other.whole);
        Self {
            whole: world.binary(BinaryOp::Add, 64, whole, carries),
            nanoseconds: world.select(32, carries, wrapped, sum),
        }
    }

    /// A tick earlier, but not before the clock began.
    fn lagged(self, world: &World) -> Self {
        let back = Self { whole: Value::Number(u64::MAX), nanoseconds: Value::Number(BILLION - TICK) };
        let is_first = world.binary(BinaryOp::Equal, 64, self.whole, Value::Number(0));
        Self::select(world, is_first, Self { nanoseconds: Value::Number(0), ..self }, self.plus(world, back))
    }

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
        Self { reads: 0, last: [Reading { whole: Value::Number(0), nanoseconds: Value::Number(0) }; 5] }
    }

    /// The later of a fresh draw and the last reading, which keeps the order without a premise.
    pub fn read(&mut self, world: &World, source: Source, clock: Clock) -> Reading {
        self.reads += 1;
        let range = |high| Domain { low: 0, high, alignment: 0 };
        let domains = match clock {
            Clock::Calendar | Clock::CoarseCalendar => [calendar(world), NANOSECONDS],
            Clock::Monotonic | Clock::Processor => [range(calendar(world).high), NANOSECONDS],
            Clock::Cycles => [range(u64::MAX >> 1), range(0)],
        };
        let [fine, coarse] = [Clock::Calendar, Clock::CoarseCalendar].map(|it| self.last[it as usize]);
        match clock {
            Clock::Calendar => self.wait_until(world, clock, coarse),
            Clock::CoarseCalendar if source.pinned.is_some() => self.wait_until(world, clock, fine),
            Clock::CoarseCalendar => self.wait_until(world, clock, fine.lagged(world)),
            Clock::Monotonic | Clock::Processor | Clock::Cycles => {}
        }
        self.wait_until(world, clock, Reading::draw(world, source, &format!("time.{}", self.reads), domains));
        self.last[clock as usize]
    }

    /// Makes every later reading of a clock at least this.
    pub fn wait_until(&mut self, world: &World, clock: Clock, time: Reading) {
        let last = &mut self.last[clock as usize];
        *last = Reading::select(world, time.is_before(world, *last), *last, time);
    }

    /// Lets at least this much time go by.
    pub fn pass(&mut self, world: &World, duration: Reading) {
        let coarse = self.last[Clock::CoarseCalendar as usize];
        self.wait_until(world, Clock::Calendar, coarse);
        for clock in [Clock::Calendar, Clock::Monotonic] {
            self.last[clock as usize] = self.last[clock as usize].plus(world, duration);
        }
        // Only a whole second is a whole number of ticks in every kernel.
        let seconds = Reading { nanoseconds: Value::Number(0), ..duration };
        self.last[Clock::CoarseCalendar as usize] = coarse.plus(world, seconds);
    }

    pub fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        for (ours, theirs) in self.last.iter_mut().zip(other.last) {
            *ours = Reading::select(world, selector, *ours, theirs);
        }
    }
}
