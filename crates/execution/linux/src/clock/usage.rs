//! What a process has used of the machine. None of it ever goes down.

use surely_machine::{Value, World};

use super::pace::{Delay, Moment};
use super::reading::{add, greater, lesser, subtract};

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
    pub processor: Delay,
    /// The nanoseconds of that in the program and in the kernel, as they were last told.
    shares: [Value; 2],
    counts: [Value; COUNTERS.len()],
}

impl Usage {
    pub const NONE: Self = Self {
        processor: Delay::FROM_THE_START,
        shares: [Value::Number(0); 2],
        counts: [Value::Number(0); COUNTERS.len()],
    };

    /// Splits the processor's time between the program and the kernel.
    pub fn shares(&mut self, moment: &Moment<'_>, occurrence: u64) -> [Value; 2] {
        let (world, [user, system]) = (moment.world, self.shares);
        self.processor.advance(moment, occurrence);
        let total = self.processor.total(world);
        let most = world.terms.range(world.term(total, 64)).high;
        let drawn = moment.draw(|| format!("time.system{}.{occurrence}", most.max(1).ilog2()), most);
        let system = greater(world, system, lesser(world, drawn, subtract(world, total, user)));
        self.shares = [subtract(world, total, system), system];
        self.shares
    }

    /// Each count, with its index among the words of a `struct rusage`.
    pub fn counts(&mut self, moment: &Moment<'_>, occurrence: u64) -> Vec<(u64, Value)> {
        let counters = COUNTERS.iter().zip(&mut self.counts);
        let count = |(&(name, index), count): (&(&str, u64), &mut Value)| {
            // Every process has touched some memory.
            let least = u64::from(index <= 8);
            let drawn = moment.draw(|| format!("time.{name}.{occurrence}"), i32::MAX as u64 - least);
            *count = greater(moment.world, *count, add(moment.world, drawn, Value::Number(least)));
            (index, *count)
        };
        counters.map(count).collect()
    }

    pub fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        self.processor.merge(world, &other.processor, selector);
        let ours = self.shares.iter_mut().chain(&mut self.counts);
        for (ours, &theirs) in ours.zip(other.shares.iter().chain(&other.counts)) {
            *ours = world.select(64, selector, *ours, theirs);
        }
    }
}
