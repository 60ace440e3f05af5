//! What one thread has drawn, which gives the next draw its origin.

use std::ops::Range;

use surely_machine::{Origin, Quantity, ThreadId, Value, World};
use surely_model::Source;

use super::Operations;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Draws {
    /// How many system calls have ended.
    pub system_calls: u64,
    /// How many random bytes there have been.
    pub count: u64,
    /// How many of them may have left a trace outside registers and memory: in the constraints, or in the kernel.
    settled: u64,
    /// How many things the path has done that a round must not.
    pub effects: u64,
    /// The instructions that may have run beside those of the thread that reads the clocks.
    pub parallel_steps: u64,
}

impl Draws {
    /// Each thread numbers its bytes by itself, so that they are the same in every schedule.
    pub fn for_thread(id: ThreadId) -> Self {
        let count = u64::from(id.0) << 32;
        Self { count, settled: count, ..Self::default() }
    }

    /// The same, with what all threads have counted by the end of another's turn.
    pub fn after(&self, last: &Self) -> Self {
        Self { system_calls: last.system_calls, parallel_steps: last.parallel_steps, ..*self }
    }

    /// The byte with this number.
    pub fn byte(world: &World, index: u64) -> Value {
        world.draw_any(Origin::new(Source::Random, Quantity::Byte("random".into(), index)), 8)
    }

    pub fn next(&mut self, world: &World) -> Value {
        self.count += 1;
        Self::byte(world, self.count - 1)
    }

    /// The numbers of the bytes that are only in registers and memory.
    pub fn fresh(&self) -> Range<u64> {
        self.settled..self.count
    }

    pub fn settle(&mut self) {
        self.settled = self.count;
    }

    pub fn note_effect(&mut self) {
        self.effects += 1;
        self.settle();
    }

    pub fn merge(&mut self, other: &Self) {
        self.system_calls = self.system_calls.max(other.system_calls);
        self.parallel_steps = self.parallel_steps.max(other.parallel_steps);
        self.settled = self.settled.max(other.settled);
    }
}
