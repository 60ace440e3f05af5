//! Which workers have a processor.
//!
//! Each strategy has a virtual time, which grows with its work and not with the clock, and the one with the least
//! goes next. With one processor, workers therefore run in the same order every time.
//!
//! The first strategy may run ahead of the others when it is about to finish. That is only a loan: they catch up if its
//! estimate was wrong, or if it ends with no verdict.

use parking_lot::{Condvar, Mutex, MutexGuard};
use surely_solver::Interrupt;

use crate::executor::Pending;
use crate::{Statistics, Tuning};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Ready,
    Running,
    /// It has no paths, and waits for some.
    Idle,
    Gone,
}

/// A strategy goes by the number of its first worker, its owner. The first of all is 0.
struct Entry<S> {
    owner: usize,
    status: Status,
    inbox: Vec<Pending<S>>,
    statistics: Statistics,
    /// Of the strategy, in its owner's entry.
    clock: Clock,
}

#[derive(Clone, Copy, Default)]
struct Clock {
    time: u64,
    is_finishing: bool,
    /// The time up to which it has run ahead.
    borrowed: u64,
}

type Entries<'a, S> = MutexGuard<'a, Vec<Entry<S>>>;

pub(crate) struct Scheduler<'a, S> {
    /// Raised when all workers are to stop.
    pub end: Interrupt,
    pub tuning: &'a Tuning,
    processors: usize,
    entries: Mutex<Vec<Entry<S>>>,
    changed: Condvar,
}

fn add<S>(entries: &mut Vec<Entry<S>>, owner: usize, inbox: Vec<Pending<S>>, time: u64) -> usize {
    let clock = Clock { time, ..Clock::default() };
    entries.push(Entry { owner, status: Status::Ready, inbox, statistics: Statistics::default(), clock });
    entries.len() - 1
}

/// The workers that have something to do.
fn active<S>(entries: &[Entry<S>]) -> impl Iterator<Item = &Entry<S>> {
    entries.iter().filter(|entry| matches!(entry.status, Status::Ready | Status::Running))
}

impl<'a, S> Scheduler<'a, S> {
    pub fn new(processors: usize, end: Interrupt, tuning: &'a Tuning) -> Self {
        Self { end, tuning, processors, entries: Mutex::default(), changed: Condvar::new() }
    }

    /// Adds the owner of a new strategy.
    pub fn add_strategy(&self) -> usize {
        let mut entries = self.entries.lock();
        let id = entries.len();
        add(&mut entries, id, Vec::new(), if id == 0 { 0 } else { self.tuning.head_start })
    }

    /// Charges a worker's strategy, and returns when the worker has a processor.
    pub fn reschedule(&self, id: usize, charge: u64) {
        let mut entries = self.entries.lock();
        let owner = entries[id].owner;
        let clock = &mut entries[owner].clock;
        clock.time += charge;
        if clock.is_finishing {
            clock.borrowed = clock.time;
        }
        self.acquire(&mut entries, id);
    }

    fn acquire(&self, entries: &mut Entries<'_, S>, id: usize) {
        self.set_status(entries, id, Status::Ready);
        self.changed.wait_while(entries, |entries| !self.is_next(entries, id));
        self.set_status(entries, id, Status::Running);
    }

    fn is_next(&self, entries: &[Entry<S>], id: usize) -> bool {
        let with_status = |status| (0..entries.len()).filter(move |&id| entries[id].status == status);
        let rank = |&id: &usize| {
            let Clock { time, is_finishing, .. } = entries[entries[id].owner].clock;
            if is_finishing { time / self.tuning.finishing_boost } else { time }
        };
        (id == 0 || entries[0].clock.time >= self.tuning.head_start || entries[0].status == Status::Gone)
            && with_status(Status::Running).count() < self.processors
            && with_status(Status::Ready).min_by_key(rank) == Some(id)
    }

    /// The search ends with its first strategy, once the others have had the time that it borrowed.
    fn set_status(&self, entries: &mut [Entry<S>], id: usize, status: Status) {
        entries[id].status = status;
        let has_caught_up = |entry: &Entry<S>| entries[entry.owner].clock.time >= entries[0].clock.borrowed;
        if entries[0].status == Status::Gone && active(entries).all(has_caught_up) {
            self.end.raise();
        }
        self.changed.notify_all();
    }

    pub fn leave(&self, id: usize) {
        self.set_status(&mut self.entries.lock(), id, Status::Gone);
    }

    /// Only the first strategy may run ahead: another with the same paths would double the time.
    pub fn set_finishing(&self, is_finishing: bool) {
        self.entries.lock()[0].clock.is_finishing = is_finishing;
    }

    /// Gives the paths that `split` takes from a worker to another of its strategy, if that would get a processor.
    /// Tells the other's number if it is new, and so needs a thread.
    pub fn share(&self, id: usize, split: impl FnOnce() -> Vec<Pending<S>>) -> Option<usize> {
        let mut entries = self.entries.lock();
        let owner = entries[id].owner;
        let Clock { time, is_finishing, .. } = entries[owner].clock;
        let competitors = active(&entries).filter(|entry| entry.owner == owner || !is_finishing);
        if time < self.tuning.head_start || competitors.count() >= self.processors {
            return None;
        }
        let Some(idle) = entries.iter().position(|it| it.owner == owner && it.status == Status::Idle) else {
            return Some(add(&mut entries, owner, split(), 0));
        };
        entries[idle].inbox.extend(split());
        self.set_status(&mut entries, idle, Status::Ready);
        None
    }

    /// Leaves a worker's paths and its inbox for its strategy's owner, which looks for them before it concludes.
    pub fn give_back(&self, id: usize, mut paths: Vec<Pending<S>>) {
        let mut entries = self.entries.lock();
        paths.append(&mut entries[id].inbox);
        let owner = entries[id].owner;
        entries[owner].inbox.extend(paths);
    }

    /// Waits for paths. An owner gets none once no other worker has any, and a helper once its owner is gone.
    pub fn receive(&self, id: usize) -> Vec<Pending<S>> {
        let mut entries = self.entries.lock();
        let owner = entries[id].owner;
        let may_get_some = |entries: &[Entry<S>]| match id == owner {
            true => active(entries).any(|entry| entry.owner == owner),
            false => entries[owner].status != Status::Gone,
        };
        if entries[id].inbox.is_empty() {
            self.set_status(&mut entries, id, Status::Idle);
            self.changed.wait_while(&mut entries, |it| it[id].status == Status::Idle && may_get_some(it));
            self.acquire(&mut entries, id);
        }
        std::mem::take(&mut entries[id].inbox)
    }

    /// Notes the statistics of a worker.
    pub fn report(&self, id: usize, statistics: Statistics) {
        self.entries.lock()[id].statistics = statistics;
    }

    /// Of all workers.
    pub fn statistics(&self) -> Statistics {
        let with_inbox = |Entry { statistics, inbox, .. }: &Entry<S>| Statistics {
            pending: statistics.pending + inbox.len() as u64,
            ..*statistics
        };
        self.entries.lock().iter().map(with_inbox).fold(Statistics::default(), |sum, it| sum + it)
    }
}
