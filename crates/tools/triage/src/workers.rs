//! Doing several jobs at once, each apart from the others.

mod processes;
mod threads;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::sys::signal::Signal;
use serde::Serialize;
use serde::de::DeserializeOwned;
use surely_model::Reason;
use surely_report::Halt;

use crate::{Error, GiveUp, Isolation};

/// What can pass from a worker to its caller.
pub(crate) trait Reply: Serialize + DeserializeOwned + Send {}

impl<T: Serialize + DeserializeOwned + Send> Reply for T {}

/// Why a job has no result.
#[derive(Clone, Debug)]
pub(crate) enum Loss {
    Overdue,
    Killed(Signal),
    Unprepared(String),
    Failed,
}

impl Loss {
    pub fn reason(self) -> Reason {
        let (what, remedy) = match self {
            Self::Overdue => return Halt::Time.reason(),
            Self::Unprepared(why) => return Reason::new(why),
            Self::Killed(signal) => (
                format!("the analysis was ended by {signal}"),
                "if memory ran short, lower --jobs or --memory",
            ),
            Self::Failed => ("the analysis failed".into(), "please report this as a bug in surely"),
        };
        let mut reason = Reason::new(what);
        reason.remedy = Some(remedy.into());
        reason
    }
}

pub(crate) struct Workers<'a, A> {
    pub analyst: &'a mut A,
    pub isolation: Isolation<'a, A>,
    pub count: NonZeroUsize,
    pub cancel: &'a AtomicBool,
}

impl<A> Workers<'_, A> {
    /// Does `work` for each job, and passes its result to `take` on this thread. A process is killed when the
    /// `patience` with it ends. Jobs that a cancellation has cut short or left waiting get no call of `take`.
    pub fn run<T: Reply>(
        &mut self,
        jobs: &[usize],
        patience: Duration,
        work: impl Fn(&mut A, usize, GiveUp<'_, T>) -> T + Sync,
        take: impl FnMut(usize, Result<T, Loss>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let batch = Batch { jobs, at_once: self.count.get(), cancel: self.cancel };
        match self.isolation {
            Isolation::Processes => {
                batch.in_processes(patience, |job, give_up| work(self.analyst, job, give_up), take)
            }
            Isolation::Threads(new) => {
                let work = |job| Ok(work(&mut new().map_err(Loss::Unprepared)?, job, &|_| {}));
                batch.on_threads(work, take)
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Batch<'a> {
    jobs: &'a [usize],
    at_once: usize,
    cancel: &'a AtomicBool,
}

impl Batch<'_> {
    fn is_cancelled(self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }
}
