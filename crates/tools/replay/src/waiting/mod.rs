//! Whether the threads of a run have come to rest, and whether that is for ever.
//!
//! `/proc` shows one thread at a time, while others may run. So the threads are at rest only if two looks at all of
//! them, with no event in between, find that none has run.

pub(crate) mod calls;
mod descriptors;
mod status;
mod timers;

use std::time::Instant;

use self::calls::Call;
pub(crate) use self::status::{State, Status};
pub(crate) use self::timers::Timers;
use crate::tracer::{Event, Thread};

#[derive(Default)]
pub(crate) struct Waits {
    timers: Timers,
    last_look: Option<Look>,
}

struct Look {
    began: Instant,
    threads: Vec<Sighting>,
}

#[derive(PartialEq, Eq)]
struct Sighting {
    thread: Thread,
    status: Status,
    /// Whether it sleeps in a call that only the program can end.
    needs_waking: bool,
}

/// The threads of a run, none of which is running.
pub(crate) struct Rest {
    threads: Vec<Sighting>,
    has_timer: bool,
}

impl Waits {
    /// Must be told of every event, before its thread is resumed.
    pub fn note(&mut self, thread: Thread, event: &Event) {
        self.last_look = None;
        if matches!(event, Event::Filtered) {
            self.timers.note(thread);
        }
    }

    /// Looks at all the threads of a run, for which no event is waiting.
    pub fn rest(&mut self, threads: impl Iterator<Item = Thread>) -> Option<Rest> {
        let (earlier, began) = (self.last_look.take(), Instant::now());
        let threads = sightings(threads)?;
        // No look serves twice, since whoever learns of a rest may end it.
        let Some(Look { began, .. }) = earlier.filter(|earlier| earlier.threads == threads) else {
            self.last_look = Some(Look { began, threads });
            return None;
        };
        let is_alive = |process| threads.iter().any(|it| it.status.process == process);
        let has_timer = self.timers.any_after(began, is_alive);
        Some(Rest { threads, has_timer })
    }
}

fn sightings(threads: impl Iterator<Item = Thread>) -> Option<Vec<Sighting>> {
    let idle = |thread| Some((thread, Status::of(thread).filter(|it| it.state != State::Running)?));
    let sighting = |(thread, status): (Thread, Status)| Sighting {
        thread,
        status,
        needs_waking: status.state == State::Asleep && needs_waking(thread),
    };
    Some(threads.map(idle).collect::<Option<Vec<_>>>()?.into_iter().map(sighting).collect())
}

fn needs_waking(thread: Thread) -> bool {
    let is_internal = |descriptor| descriptors::is_internal(thread, descriptor);
    match status::current_call(thread).filter(|(call, arguments)| call.is_untimed(arguments)) {
        Some((Call::Transfer, [descriptor, ..])) => is_internal(descriptor as u32),
        Some((Call::Multiplex(interface, _), arguments)) => {
            descriptors::watched(thread, interface, &arguments)
                .is_some_and(|all| all.into_iter().all(is_internal))
        }
        untimed => untimed.is_some(),
    }
}

impl Rest {
    pub fn states(&self) -> impl Iterator<Item = (Thread, State)> {
        self.threads.iter().map(|it| (it.thread, it.status.state))
    }

    pub fn state(&self, thread: Thread) -> Option<State> {
        self.states().find(|it| it.0 == thread).map(|it| it.1)
    }

    /// Whether only another thread can end the wait of this one.
    pub fn is_stuck(&self, thread: Thread) -> bool {
        !self.has_timer && self.threads.iter().any(|it| it.thread == thread && it.needs_waking)
    }

    pub fn is_deadlock(&self) -> bool {
        let mut living = self.threads.iter().filter(|it| it.status.state != State::Zombie).peekable();
        !self.has_timer && living.peek().is_some() && living.all(|it| it.needs_waking)
    }
}
