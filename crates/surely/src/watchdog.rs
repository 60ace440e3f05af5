//! Ending a search when time or memory runs out, or when the caller says so.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use surely_problem::Limits;
use surely_solver::Interrupt;

use crate::{Control, Reason};

const POLL: Duration = Duration::from_millis(10);
const STACK_SIZE: usize = 64 << 10;

/// Runs `work`, and raises the interrupt once a limit is reached. Also returns which limit that was.
pub(crate) fn watch<T>(
    limits: &Limits,
    control: &Control,
    start: Instant,
    work: impl FnOnce(Interrupt) -> T,
) -> (T, Option<Reason>) {
    let interrupt = Interrupt::new();
    let (running, done) = mpsc::channel::<()>();
    let alarm = interrupt.clone();
    let watch = move || {
        while done.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
            if let Some(reason) = limit_reached(limits, control, start) {
                alarm.raise();
                return Some(reason);
            }
        }
        None
    };
    std::thread::scope(|scope| {
        let watcher = std::thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn_scoped(scope, watch)
            .expect("a thread can be started");
        let result = work(interrupt);
        drop(running);
        (result, watcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn limit_reached(limits: &Limits, control: &Control, start: Instant) -> Option<Reason> {
    let is_over =
        |limit: u64| memory_stats::memory_stats().is_some_and(|used| used.physical_mem as u64 > limit);
    let (what, remedy) = if control.is_cancelled() {
        ("the search was interrupted", None)
    } else if limits.timeout.is_some_and(|limit| start.elapsed() >= limit) {
        ("time ran out", Some("raise --timeout"))
    } else if limits.memory.is_some_and(is_over) {
        ("memory ran out", Some("raise --memory"))
    } else {
        return None;
    };
    let mut reason = Reason::new(what);
    reason.remedy = remedy.map(str::to_owned);
    Some(reason)
}
