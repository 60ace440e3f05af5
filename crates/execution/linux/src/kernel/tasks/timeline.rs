//! The time that has surely gone by, and the deadlines that threads and timers wait for.
//!
//! Time passes when a deadline is reached. If another thread could run meanwhile, or had an earlier deadline, that one
//! has been held up, and a run is held up only for so long in all. Times are in nanoseconds.

use imbl::OrdMap;
use surely_machine::{Resource, ThreadId};

use crate::kernel::signal::Info;
use crate::kernel::vfs::Id;

/// What reading a clock and reaching a deadline change.
pub(crate) const TIME: Resource = Resource::System("time", 0);

/// Bounds on when a wait ends by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Deadline {
    pub earliest: u64,
    pub latest: u64,
    /// Whether they are so far apart that they cannot tell what it comes before.
    pub is_rough: bool,
}

/// What a timer does when it expires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TimerAction {
    Nothing,
    /// To its process, or else to this thread.
    Signal(Info, Option<ThreadId>),
    /// It adds one to a descriptor's count.
    Count(Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Timer {
    pub group: ThreadId,
    pub is_by_calendar: bool,
    /// Zero if it expires once.
    pub interval: u64,
    pub action: TimerAction,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Timeline {
    pub now: u64,
    /// The part of that in which some thread was held up.
    pub stalled: u64,
    pub timers: OrdMap<ThreadId, Timer>,
    /// Of threads, and of the timers that are set.
    deadlines: OrdMap<ThreadId, Deadline>,
}

impl Deadline {
    pub fn at(time: u64) -> Self {
        Self { earliest: time, latest: time, is_rough: false }
    }
}

impl Timeline {
    pub fn deadline(&self, id: ThreadId) -> Option<Deadline> {
        self.deadlines.get(&id).copied()
    }

    pub fn set_deadline(&mut self, id: ThreadId, deadline: Option<Deadline>) {
        match deadline {
            Some(deadline) => _ = self.deadlines.insert(id, deadline),
            None if self.deadlines.is_empty() => {}
            None => _ = self.deadlines.remove(&id),
        }
    }

    /// Whether some timer is set.
    pub fn has_timer(&self) -> bool {
        self.timers.keys().any(|id| self.deadlines.contains_key(id))
    }

    /// The least time that is left until a deadline.
    pub fn left(&self, id: ThreadId) -> Option<u64> {
        Some(self.deadline(id)?.earliest.saturating_sub(self.now))
    }

    /// Each deadline, as seen from now.
    pub fn ahead(&self) -> impl Iterator<Item = (ThreadId, [u64; 2])> {
        let left = |it: &Deadline| [it.earliest, it.latest].map(|time| time.saturating_sub(self.now));
        self.deadlines.iter().map(move |(&id, deadline)| (id, left(deadline)))
    }

    /// For how long others are held up if a deadline is reached next. `is_busy` tells whether some thread can run.
    pub fn stall_for(&self, id: ThreadId, is_busy: bool) -> u64 {
        let others = self.ahead().filter(|&(other, _)| other != id).map(|(_, [_, latest])| latest);
        let free = if is_busy { Some(0) } else { others.min() };
        self.left(id).zip(free).map_or(0, |(left, free)| left.saturating_sub(free))
    }
}
