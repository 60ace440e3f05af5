//! Adding up the time that one kind of work takes. It is only ever reported, and decides nothing.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// The sum of its laps, on all threads.
#[derive(Debug, Default)]
pub struct Stopwatch {
    nanoseconds: AtomicU64,
}

/// It lasts until it is dropped.
#[must_use]
pub struct Lap<'s> {
    stopwatch: &'s Stopwatch,
    start: Instant,
}

impl Stopwatch {
    /// Starts a lap.
    pub fn lap(&self) -> Lap<'_> {
        Lap { stopwatch: self, start: Instant::now() }
    }

    /// Does some work as one lap.
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let _lap = self.lap();
        work()
    }

    /// The time of the laps that have ended.
    pub fn total(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Ordering::Relaxed))
    }
}

impl Drop for Lap<'_> {
    fn drop(&mut self) {
        self.stopwatch.nanoseconds.fetch_add(self.start.elapsed().as_nanos() as u64, Ordering::Relaxed);
    }
}
