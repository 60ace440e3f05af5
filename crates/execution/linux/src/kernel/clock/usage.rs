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

/// The nanoseconds that the work of a run takes even on the fastest processor.
#[derive(Clone, Copy, Debug)]
struct Floor {
    /// As of the last reading.
    total: Value,
    /// The [least](super::Work::least) of the path's work at that reading, and at its last pause.
    counted: u64,
    paused: u64,
}

impl Floor {
    fn advance(&mut self, moment: &Moment<'_>) {
        let more = moment.work.least().saturating_sub(self.counted);
        self.total = add(moment.world, self.total, Value::Number(more));
        self.counted += more;
    }

    /// A merged path counts the instructions of the longer, but is sure only of the work of the shorter.
    fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        let [ours, theirs] = [&*self, other].map(|it| it.paused.saturating_sub(it.counted));
        self.total = world.select(64, selector, self.total, other.total);
        self.paused = self.paused.max(other.paused);
        self.counted = self.paused - ours.min(theirs);
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Usage {
    /// A stall may count too, since the kernel's work for a process has no limit.
    processor: Delay,
    floor: Floor,
    /// The nanoseconds of that in the program and in the kernel, as they were last told.
    shares: [Value; 2],
    counts: [Value; COUNTERS.len()],
}

impl Usage {
    pub const NONE: Self = Self {
        processor: Delay::FROM_THE_START,
        floor: Floor { total: Value::Number(0), counted: 0, paused: 0 },
        shares: [Value::Number(0); 2],
        counts: [Value::Number(0); COUNTERS.len()],
    };

    /// The nanoseconds of the processor's time so far.
    pub fn processor_time(&mut self, moment: &Moment<'_>, occurrence: u64) -> Value {
        self.processor.advance(moment, occurrence);
        if !moment.is_pinned() {
            self.floor.advance(moment);
        }
        add(moment.world, self.processor.total(moment.world), self.floor.total)
    }

    pub fn pause(&mut self, moment: &Moment<'_>) {
        self.floor.paused = moment.work.least();
    }

    /// Splits the processor's time between the program and the kernel.
    pub fn shares(&mut self, moment: &Moment<'_>, occurrence: u64) -> [Value; 2] {
        let (world, [user, system]) = (moment.world, self.shares);
        let total = self.processor_time(moment, occurrence);
        let bits = world.terms.range(world.term(total, 64)).high.max(1).ilog2();
        let drawn = moment.draw("system", &[bits.into(), occurrence], u64::MAX >> (63 - bits));
        let system = greater(world, system, lesser(world, drawn, subtract(world, total, user)));
        self.shares = [subtract(world, total, system), system];
        self.shares
    }

    /// Each count, with its index among the words of a `struct rusage`.
    pub fn counts(&mut self, moment: &Moment<'_>, occurrence: u64) -> Vec<(u64, Value)> {
        let counters = COUNTERS.iter().zip(&mut self.counts);
        let count = |(&(name, index), count): (&(&'static str, u64), &mut Value)| {
            // Every process has touched some memory.
            let least = u64::from(index <= 8);
            let drawn = moment.draw(name, &[occurrence], i32::MAX as u64 - least);
            *count = greater(moment.world, *count, add(moment.world, drawn, Value::Number(least)));
            (index, *count)
        };
        counters.map(count).collect()
    }

    pub fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        self.processor.merge(world, &other.processor, selector);
        self.floor.merge(world, &other.floor, selector);
        let ours = self.shares.iter_mut().chain(&mut self.counts);
        for (ours, &theirs) in ours.zip(other.shares.iter().chain(&other.counts)) {
            *ours = world.select(64, selector, *ours, theirs);
        }
    }
}
