//! Giving an input that has hit to the exact engine, with all luck left open.

use surely_machine::{INPUT, Path};
use surely_solver::{Budget, Model};
use surely_term::Var;

use crate::executor::Executor;
use crate::strategy::Strategy;
use crate::strategy::exhaustive::Exhaustive;

/// The search of all the runs on one input. They are filed under the condition that the input is this one, so the
/// runs of two proofs are never the same.
pub(super) struct Proof {
    search: Exhaustive,
    /// The run to follow first, unless it has been.
    first_run: Option<Model>,
    /// How many paths had hit and how many had missed before it began.
    before: [u64; 2],
    pub work: u64,
}

fn outcomes<S>(executor: &Executor<'_, S>) -> [u64; 2] {
    let ledger = executor.ledger.lock();
    [ledger.hits.paths, ledger.misses.paths]
}

impl Proof {
    pub fn new<S: Clone + Send>(
        executor: &mut Executor<'_, S>,
        mut path: Path<S>,
        values: &[(Var, u64)],
    ) -> Option<Self> {
        let (world, solver) = (executor.engine.world, &mut executor.engine.solver);
        let terms = &world.terms;
        let constant = |variable, value| terms.constant(terms.variable(variable).width, value);
        let input: Model = values.iter().copied().collect();
        for &(variable, value) in values {
            let is_equal = terms.eq(terms.var(variable), constant(variable, value));
            path.machine.constraints =
                solver.assume(path.constraints(), is_equal, Budget::UNLIMITED).ok()??;
        }
        path.machine
            .substitute(world, INPUT, |it| input.mentions(it).then(|| constant(it, input.get(terms, it))));
        let (mut search, first_run) = (Exhaustive::default(), Some(path.constraints().model().clone()));
        search.enqueue(executor, [path]);
        Some(Self { search, first_run, before: outcomes(executor), work: 0 })
    }

    pub fn step<S: Clone + Send>(&mut self, executor: &mut Executor<'_, S>, run: Option<Model>) {
        let start = executor.engine.work();
        self.search.step(executor, self.first_run.take().or(run));
        self.work += executor.engine.work() - start + 1;
    }

    /// Whether it has followed all runs, or has shown that the input needs luck.
    pub fn is_over<S: Clone + Send>(&self, executor: &Executor<'_, S>) -> bool {
        let [hits, misses] = outcomes(executor);
        !self.search.has_work(executor) || hits > self.before[0] && misses > self.before[1]
    }

    /// Drops the paths that are left. A run that has hit goes to the other strategies, which keep the input open and
    /// so can look for one that needs no luck, or prove that there is none.
    pub fn end<S: Clone + Send>(self, executor: &mut Executor<'_, S>) {
        let mut worklist = executor.worklist.lock();
        std::iter::from_fn(|| worklist.take_oldest()).for_each(drop);
        let hit = executor.prover.last_hit().filter(|_| outcomes(executor)[0] > self.before[0]);
        executor.hints.lock().extend(hit.cloned());
    }
}
