//! Which workers have a processor.
//!
//! Each strategy has a virtual time, which grows with its work and not with the clock, and the one with the least
//! goes next. With one processor, workers therefore run in the same order every time.
//!
//! The first strategy may run ahead of the others when it is about to finish. That is only a loan: they catch up if its
//! estimate was wrong, or if it ends with no verdict.

use parking_lot::{Condvar, Mutex, MutexGuard};
use surely_solver::Interrupt;

use crate::{Statistics, Tuning};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    #[default]
    Ready,
    Running,
    /// It has no paths, and waits for some.
    Idle,
    Gone,
}

/// A strategy goes by the number of its first worker, its owner. The first of all is 0.
#[derive(Default)]
struct Entry {
    owner: usize,
    status: Status,
    statistics: Statistics,
    /// The virtual time of the strategy that it owns.
    time: u64,
    is_finishing: bool,
    /// Whether it would so far only repeat the first strategy.
    waits_for_input: bool,
    /// The time up to which that has run ahead.
    borrowed: u64,
}

pub(crate) struct Scheduler<'a> {
    /// Raised when all workers are to stop.
    pub end: Interrupt,
    pub tuning: &'a Tuning,
    processors: usize,
    entries: Mutex<Vec<Entry>>,
    changed: Condvar,
}

/// The workers that have something to do.
fn active(entries: &[Entry]) -> impl Iterator<Item = &Entry> {
    entries.iter().filter(|entry| matches!(entry.status, Status::Ready | Status::Running))
}

impl<'a> Scheduler<'a> {
    pub fn new(processors: usize, end: Interrupt, tuning: &'a Tuning) -> Self {
        Self { end, tuning, processors, entries: Mutex::new(vec![Entry::default()]), changed: Condvar::new() }
    }

    /// Adds the owner of a strategy other than the first.
    pub fn add_strategy(&self, owner: usize, waits_for_input: bool) {
        self.entries.lock().insert(
            owner,
            Entry { owner, time: self.tuning.head_start, waits_for_input, ..Entry::default() },
        );
    }

    /// Charges a worker's strategy, and returns when the worker has a processor. Gives its owner.
    pub fn reschedule(&self, id: usize, charge: u64) -> usize {
        let mut entries = self.entries.lock();
        let owner = entries[id].owner;
        entries[owner].time += charge;
        if entries[owner].is_finishing {
            entries[owner].borrowed = entries[owner].time;
        }
        self.acquire(&mut entries, id);
        owner
    }

    fn acquire(&self, entries: &mut MutexGuard<'_, Vec<Entry>>, id: usize) {
        self.set_status(entries, id, Status::Ready);
        self.changed.wait_while(entries, |entries| !self.is_next(entries, id));
        self.set_status(entries, id, Status::Running);
    }

    fn is_next(&self, entries: &[Entry], id: usize) -> bool {
        let with_status = |status| (0..entries.len()).filter(move |&id| entries[id].status == status);
        let rank = |&id: &usize| {
            let Entry { time, is_finishing, .. } = entries[entries[id].owner];
            if is_finishing { time / self.tuning.finishing_boost } else { time }
        };
        let may_begin = |&id: &usize| !entries[id].waits_for_input || entries[0].status == Status::Gone;
        (entries[id].owner == 0
            || entries[0].time >= self.tuning.head_start
            || entries[0].status == Status::Gone)
            && with_status(Status::Running).count() < self.processors
            && with_status(Status::Ready).filter(may_begin).min_by_key(rank) == Some(id)
    }

    /// The search ends with its first strategy, once the others have had the time that it borrowed.
    fn set_status(&self, entries: &mut [Entry], id: usize, status: Status) {
        entries[id].status = status;
        let has_caught_up = |entry: &Entry| entries[entry.owner].time >= entries[0].borrowed;
        if entries[0].status == Status::Gone && active(entries).all(has_caught_up) {
            self.end.raise();
        }
        self.changed.notify_all();
    }

    /// Lets the strategies begin that have waited for the input to part some runs.
    pub fn note_fork_on_input(&self) {
        self.entries.lock().iter_mut().for_each(|entry| entry.waits_for_input = false);
        self.changed.notify_all();
    }

    /// The virtual time until the first strategy has had more than its head start.
    pub fn head_start_left(&self) -> u64 {
        (self.tuning.head_start + 1).saturating_sub(self.entries.lock()[0].time)
    }

    pub fn leave(&self, id: usize) {
        self.set_status(&mut self.entries.lock(), id, Status::Gone);
    }

    /// Only the first strategy may run ahead: another with the same paths would double the time.
    pub fn set_finishing(&self, is_finishing: bool) {
        self.entries.lock()[0].is_finishing = is_finishing;
    }

    /// Sets one more worker to a strategy's paths, if it would get a processor. Tells its number if it needs a thread.
    /// A strategy that `runs_alone` lets no other begin, and so is not charged for its head start.
    pub fn recruit(&self, owner: usize, runs_alone: bool) -> Option<usize> {
        let mut entries = self.entries.lock();
        let Entry { time, is_finishing, .. } = entries[owner];
        let competitors =
            active(&entries).filter(|entry| entry.owner == owner || !(is_finishing || runs_alone));
        if time < self.tuning.head_start && !runs_alone || competitors.count() >= self.processors {
            return None;
        }
        if let Some(idle) = entries.iter().position(|it| it.owner == owner && it.status == Status::Idle) {
            self.set_status(&mut entries, idle, Status::Ready);
            return None;
        }
        entries.push(Entry { owner, ..Entry::default() });
        Some(entries.len() - 1)
    }

    /// Waits until the worker is recruited, and tells whether it is. An owner gives up once no other worker of its
    /// strategy is active, and a helper once its owner is gone.
    pub fn wait_for_paths(&self, id: usize) -> bool {
        let mut entries = self.entries.lock();
        let owner = entries[id].owner;
        if id == owner && active(&entries).filter(|entry| entry.owner == owner).count() == 1 {
            return false;
        }
        self.set_status(&mut entries, id, Status::Idle);
        self.changed.wait_while(&mut entries, |entries| {
            let may_get_some = id != owner || active(entries).any(|entry| entry.owner == owner);
            entries[id].status == Status::Idle && entries[owner].status != Status::Gone && may_get_some
        });
        let is_recruited = entries[id].status == Status::Ready;
        self.acquire(&mut entries, id);
        is_recruited
    }

    pub fn report(&self, id: usize, statistics: Statistics) {
        self.entries.lock()[id].statistics = statistics;
    }

    pub fn statistics(&self) -> Statistics {
        self.entries.lock().iter().fold(Statistics::default(), |sum, entry| sum + entry.statistics)
    }
}
