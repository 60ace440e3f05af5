//! What a process has used of the machine. None of it ever goes down.

use surely_machine::{Value, World};

use super::pace::{Delay, Floor, Moment};
use crate::guest::{Operations, ZERO};

/// What Linux counts in a `struct rusage`, with the index of each among its words.
const COUNTERS: [(&str, u64); 7] = [
    ("peak_memory", 4),
    ("minor_faults", 8),
    ("major_faults", 9),
    ("blocks_read", 11),
    ("blocks_written", 12),
    ("waits", 16),
    ("preemptions", 17),
];

#[derive(Clone, Copy, Debug)]
pub(super) struct Usage {
    /// A stall may count too, since the kernel's work for a process has no limit.
    processor: Delay,
    floor: Floor,
    /// What the floor has come to.
    least: Value,
    /// The nanoseconds of that in the program and in the kernel, as they were last told.
    shares: [Value; 2],
    counts: [Value; COUNTERS.len()],
}

impl Usage {
    pub fn none() -> Self {
        let zero = ZERO;
        Self {
            processor: Delay::FROM_THE_START,
            floor: Floor::default(),
            least: zero,
            shares: [zero; 2],
            counts: [zero; COUNTERS.len()],
        }
    }

    /// The nanoseconds of the processor's time so far.
    pub fn processor_time(&mut self, moment: &Moment<'_>, occurrence: u64) -> Value {
        self.processor.advance(moment, occurrence);
        self.least = moment.world.add(64, self.least, Value::Number(self.floor.advance(moment)));
        moment.world.add(64, self.processor.total(moment.world), self.least)
    }

    pub fn pause(&mut self, moment: &Moment<'_>) {
        self.floor.pause(moment);
    }

    /// Splits the processor's time between the program and the kernel.
    pub fn shares(&mut self, moment: &Moment<'_>, occurrence: u64) -> [Value; 2] {
        let (world, [user, system]) = (moment.world, self.shares);
        let total = self.processor_time(moment, occurrence);
        let bits = world.terms.range(world.term(total, 64)).high.max(1).ilog2();
        let drawn = moment.draw("system", &[bits.into(), occurrence], u64::MAX >> (63 - bits));
        let system = world.greater(64, system, world.lesser(64, drawn, world.subtract(64, total, user)));
        self.shares = [world.subtract(64, total, system), system];
        self.shares
    }

    /// Each count, with its index among the words of a `struct rusage`.
    pub fn counts(&mut self, moment: &Moment<'_>, occurrence: u64) -> Vec<(u64, Value)> {
        let counters = COUNTERS.iter().zip(&mut self.counts);
        let count = |(&(name, index), count): (&(&'static str, u64), &mut Value)| {
            // Every process has touched some memory.
            let least = u64::from(index <= 8);
            let drawn = moment.draw(name, &[occurrence], i32::MAX as u64 - least);
            *count = moment.world.greater(64, *count, moment.world.add(64, drawn, Value::Number(least)));
            (index, *count)
        };
        counters.map(count).collect()
    }

    pub fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        self.processor.merge(world, &other.processor, selector);
        self.floor.merge(&other.floor);
        self.least = world.select(64, selector, self.least, other.least);
        let ours = self.shares.iter_mut().chain(&mut self.counts);
        for (ours, &theirs) in ours.zip(other.shares.iter().chain(&other.counts)) {
            *ours = world.select(64, selector, *ours, theirs);
        }
    }
}
