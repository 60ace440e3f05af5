//! Threads that share a number of processors by the work that they have done, and not by the clock.
//!
//! With one processor, they therefore run in the same order every time.

use std::num::NonZeroUsize;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::Progress;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Running,
    Gone,
}

struct Seat {
    state: State,
    /// The least goes first.
    debt: u64,
    progress: Progress,
}

pub(crate) struct Turns {
    seats: Mutex<Vec<Seat>>,
    changed: Condvar,
    processors: usize,
    /// Until the first thread's debt is this high, it runs alone.
    head_start: u64,
}

impl Turns {
    pub fn new(threads: usize, processors: NonZeroUsize, head_start: u64) -> Self {
        let seat = |index| Seat {
            state: if index == 0 { State::Running } else { State::Waiting },
            debt: if index == 0 { 0 } else { head_start },
            progress: Progress::default(),
        };
        let seats = Mutex::new((0..threads).map(seat).collect());
        Self { seats, changed: Condvar::new(), processors: processors.get(), head_start }
    }

    /// Charges a thread for its work, and returns when it may go on.
    pub fn pass(&self, thread: usize, charge: u64, progress: Progress) {
        let mut seats = self.seats.lock();
        seats[thread] = Seat { state: State::Waiting, debt: seats[thread].debt + charge, progress };
        self.changed.notify_all();
        while !self.is_next(&seats, thread) {
            self.changed.wait(&mut seats);
        }
        seats[thread].state = State::Running;
        self.changed.notify_all();
    }

    fn is_next(&self, seats: &MutexGuard<'_, Vec<Seat>>, thread: usize) -> bool {
        let in_state = |state| (0..seats.len()).filter(move |&index| seats[index].state == state);
        let has_started = thread == 0 || seats[0].debt >= self.head_start || seats[0].state == State::Gone;
        has_started
            && in_state(State::Running).count() < self.processors
            && in_state(State::Waiting).min_by_key(|&index| seats[index].debt) == Some(thread)
    }

    pub fn leave(&self, thread: usize) {
        self.seats.lock()[thread].state = State::Gone;
        self.changed.notify_all();
    }

    /// The progress of all threads, given that of one.
    pub fn progress(&self, thread: usize, own: Progress) -> Progress {
        let mut seats = self.seats.lock();
        seats[thread].progress = own;
        seats.iter().fold(Progress::default(), |sum, seat| sum + seat.progress)
    }
}
