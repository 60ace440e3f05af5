//! Doing several jobs at once, each apart from the others.

mod processes;
mod threads;

use std::io;
use std::num::NonZeroUsize;
use std::time::Duration;

use crate::analyzer::Analyzer;
use serde::Serialize;
use serde::de::DeserializeOwned;
use surely_analysis::{Control, GiveUp};
use surely_model::crash::Finding;
use surely_model::{Error, ReasonKind};
use surely_report::Invocation;

/// What can pass from a worker to its caller.
pub(crate) trait Reply: Serialize + DeserializeOwned + Send {}

impl<T: Serialize + DeserializeOwned + Send> Reply for T {}

/// Why a job has no result, if nothing tells more.
const FAILED: ReasonKind = ReasonKind::Internal("the analysis failed");

/// The finding for an input whose search gave no answer.
pub(crate) fn undecided(kind: ReasonKind) -> Finding {
    Finding::unknown(surely_report::reason(&kind, Invocation::default()))
}

/// Keeps one job from affecting another, so that results do not depend on their order.
pub(crate) struct Workers<'a> {
    pub analyzer: Analyzer<'a>,
    /// Whether each job has a copy of this process, or else a thread with a new analyzer.
    pub forks: bool,
    pub count: NonZeroUsize,
}

impl<'a> Workers<'a> {
    /// Does `work` for each job, and passes its result to `take` on this thread. A process is killed when the
    /// `patience` with it ends. Jobs that a cancellation has cut short or left waiting get no call of `take`.
    pub fn run<T: Reply>(
        &mut self,
        jobs: &[usize],
        patience: Duration,
        work: impl Fn(&mut Analyzer<'a>, usize, GiveUp<'_, T>) -> T + Sync,
        take: impl FnMut(usize, Result<T, ReasonKind>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let target = self.analyzer.target;
        let batch = Batch { jobs, at_once: self.count.get(), control: target.control };
        if self.forks {
            return batch.in_processes(patience, |job, give_up| work(&mut self.analyzer, job, give_up), take);
        }
        let new = || Analyzer::new(target).map_err(|error| ReasonKind::Error(error.to_string()));
        batch.on_threads(|job| Ok(work(&mut new()?, job, &|_| {})), take)
    }
}

#[derive(Clone, Copy)]
struct Batch<'a> {
    jobs: &'a [usize],
    at_once: usize,
    control: &'a Control,
}

fn cannot_start(cause: io::Error) -> Error {
    Error::Triage(format!("cannot start a worker: {cause}; lower --jobs"))
}
