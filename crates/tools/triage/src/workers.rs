//! Doing several jobs at once, each apart from the others.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::analyzer::Analyzer;
use surely_analysis::{Batch, GiveUp, Reply};
use surely_model::crash::Finding;
use surely_model::{Error, ReasonKind};
use surely_report::Invocation;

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
