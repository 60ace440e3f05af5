//! Ending a search when time or memory runs out, or when the caller says so.
//!
//! The search is asked to stop, by an interrupt. One step of it may be too long or too large to heed that in
//! time, so a caller that can end the whole process is told when to.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use surely_model::{Limits, ReasonKind, Verdict};
use surely_report::{Answer, Invocation};
use surely_solver::Interrupt;

use crate::control::Overrun;
use crate::{Control, memory};

const SHORTEST_PAUSE: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);
/// More bytes than a search can fill in a second.
const FASTEST_GROWTH: f64 = 4e9;
/// What a search that was asked to stop may still take.
const SPARE_TIME: Duration = Duration::from_millis(800);
/// It is asked to stop this far below its limit on memory, and overruns this far above.
const SPARE_PERCENT_OF_MEMORY: u64 = 5;
const STACK_SIZE: usize = 256 << 10;

/// The time that a search may take, and the resident memory that the process may hold.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    time: Option<Duration>,
    memory: u64,
}

impl Allowance {
    fn early(self) -> Self {
        Self { memory: self.memory - self.spare_memory(), ..self }
    }

    fn late(self) -> Self {
        let time = self.time.map(|limit| limit.saturating_add(SPARE_TIME));
        Self { time, memory: self.memory.saturating_add(self.spare_memory()) }
    }

    fn spare_memory(self) -> u64 {
        self.memory / 100 * SPARE_PERCENT_OF_MEMORY
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Watchdog<'a> {
    pub allowance: Allowance,
    pub control: &'a Control,
    pub on_overrun: Option<&'a Overrun<'a>>,
    pub start: Instant,
}

impl<'a> Watchdog<'a> {
    /// One whose time starts now.
    pub fn new(limits: &Limits, control: &'a Control) -> Self {
        let memory = limits.memory.unwrap_or_else(memory::default_limit);
        let allowance = Allowance { time: limits.timeout, memory };
        Self { allowance, control, on_overrun: control.on_overrun.as_deref(), start: Instant::now() }
    }

    /// The same, with no more than this much time left.
    pub fn for_at_most(mut self, time: Duration) -> Self {
        let end = self.start.elapsed() + time;
        self.allowance.time = Some(self.allowance.time.map_or(end, |limit| limit.min(end)));
        self
    }

    /// Runs `work`, and raises the interrupt once a limit is reached. Also returns which limit that was.
    ///
    /// If the work overruns, the caller gets the answer `so_far`.
    pub fn watch<T>(
        self,
        so_far: impl FnOnce() -> Answer + Send,
        work: impl FnOnce(Interrupt) -> T,
    ) -> (T, Option<ReasonKind>) {
        let interrupt = Interrupt::new();
        let (running, done) = mpsc::channel();
        let alarm = interrupt.clone();
        let watch = move || {
            let reason = self.wait_for(self.allowance.early(), || self.control.is_cancelled(), &done)?;
            alarm.raise();
            if let Some(abandon) = self.on_overrun
                && let Some(reason) = self.wait_for(self.allowance.late(), || false, &done)
            {
                let mut answer = so_far();
                answer.reasons.push(surely_report::reason(&reason, Invocation::default()));
                answer.stats.seconds = self.start.elapsed().as_secs_f64();
                abandon(&answer);
            }
            Some(reason)
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
            let watcher = thread.spawn_scoped(scope, watch).expect("a thread can be started");
            let result = work(interrupt);
            drop(running);
            (result, watcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    /// The same, for work of which nothing is known until it ends.
    pub fn watch_start_up<T>(self, work: impl FnOnce(Interrupt) -> T) -> (T, Option<ReasonKind>) {
        self.watch(|| Answer::new(Verdict::Unknown), work)
    }

    /// The first limit to be reached, unless the work is `done` before.
    fn wait_for(
        self,
        allowance: Allowance,
        is_cancelled: impl Fn() -> bool,
        done: &Receiver<()>,
    ) -> Option<ReasonKind> {
        let mut pause = SHORTEST_PAUSE;
        while done.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let room = allowance.memory.saturating_sub(memory::in_use());
            if is_cancelled() {
                return Some(ReasonKind::Interrupted);
            } else if allowance.time.is_some_and(|limit| self.start.elapsed() >= limit) {
                return Some(ReasonKind::Timeout);
            } else if room == 0 {
                return Some(ReasonKind::OutOfMemory);
            }
            pause =
                Duration::from_secs_f64(room as f64 / FASTEST_GROWTH).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
        None
    }
}
