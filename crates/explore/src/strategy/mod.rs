//! The ways to choose which runs to follow. A new one implements [`Strategy`], and is listed in `policies`.

mod distance;
mod exhaustive;
mod fuzzer;
mod hotspots;
mod novelty;
mod sampler;
mod trace;
mod worklist;

use surely_machine::Path;
use surely_solver::Model;

use self::exhaustive::Exhaustive;
use self::fuzzer::Fuzzer;
use self::sampler::Sampler;
pub(crate) use self::worklist::Worklist;
use crate::Gap;
use crate::executor::Executor;
use crate::policy::Method;

/// Follows runs, and has an executor file them. Verdicts come from the ledger alone, so a strategy may guess.
/// One that keeps its paths in the executor's worklist may get helpers; one that samples needs only `step`.
pub(crate) trait Strategy<S> {
    /// Does a little work. `run` is one that no path has followed, and on which the verdict turns.
    fn step(&mut self, executor: &mut Executor<'_, S>, run: Option<Model>);

    /// Whether there is another step to take. If not, every run must be in the ledger or with another worker.
    fn has_work(&self, _: &Executor<'_, S>) -> bool {
        true
    }

    /// Whether it expects to run out of work soon enough to earn [`finishing_boost`](crate::Tuning::finishing_boost).
    fn is_finishing(&self, _: &Executor<'_, S>) -> bool {
        false
    }

    /// What has kept it from finishing.
    fn gaps(&self, _: &Executor<'_, S>) -> Vec<Gap> {
        Vec::new()
    }
}

/// The strategy that the executor's policy calls for, with the runs of `start` and of the deferred paths. There is
/// none if it could find nothing.
pub(crate) fn new<'a, S: Clone + Send + 'a>(
    executor: &mut Executor<'a, S>,
    start: Option<Path<S>>,
) -> Option<Box<dyn Strategy<S> + 'a>> {
    Some(match (executor.policy.method, start) {
        (Method::Sampling, Some(start)) => Box::new(Sampler::new(executor, start)),
        (Method::Fuzzing, Some(start)) => Box::new(Fuzzer::new(executor, start)?),
        (_, start) => {
            let mut strategy = Exhaustive::default();
            strategy.enqueue(executor, start);
            Box::new(strategy)
        }
    })
}
