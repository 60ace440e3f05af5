//! The ways to choose which runs to follow. A new one implements [`Strategy`], and gets a [`Policy`] in the portfolio.
//!
//! [`Policy`]: crate::policy::Policy

mod distance;
mod exhaustive;
mod hotspots;
mod novelty;
mod sampler;
mod trace;
mod tree_size;
mod worklist;

use surely_machine::{Path, System};
use surely_solver::Model;

use self::exhaustive::Exhaustive;
use self::sampler::Sampler;
use crate::executor::{Executor, Pending};
use crate::{Gap, Tuning};

/// Follows runs, and has an executor file them. Verdicts come from the ledger alone, so a strategy may guess.
/// One that only samples needs nothing but `step`.
pub(crate) trait Strategy<S: System> {
    /// Does a little work. `run` is one that no path has followed, and on which the verdict turns.
    fn step(&mut self, executor: &mut Executor<'_, S>, run: Option<Model>);

    /// Whether there is another step to take. If not, every run must be in the ledger, or have been given away.
    fn has_work(&self) -> bool {
        true
    }

    /// Whether it expects to run out of work soon enough to earn [`Tuning::finishing_boost`].
    fn is_finishing(&mut self, _: &Tuning) -> bool {
        false
    }

    /// How many paths it has that another worker could follow.
    fn pending(&self) -> usize {
        0
    }

    /// Gives away one in `every` of those.
    fn take_paths(&mut self, _every: usize) -> Vec<Pending<S::State>> {
        Vec::new()
    }

    /// Takes on paths that a strategy of the same kind has given away.
    fn add_paths(&mut self, _: &mut Executor<'_, S>, _: Vec<Pending<S::State>>) {}

    /// What has kept it from finishing.
    fn gaps(&self, _: &Executor<'_, S>) -> Vec<Gap> {
        Vec::new()
    }
}

/// The strategy that the executor's policy calls for, with the runs of `start` and of the deferred paths.
pub(crate) fn new<'a, S: System + 'a>(
    executor: &mut Executor<'_, S>,
    start: Option<Path<S::State>>,
) -> Box<dyn Strategy<S> + 'a> {
    match start {
        Some(start) if executor.worker.policy.samples => Box::new(Sampler::new(executor, start)),
        _ => {
            let mut strategy = Exhaustive::new();
            strategy.add_paths(executor, start.map(Pending::new).into_iter().collect());
            Box::new(strategy)
        }
    }
}
