//! Advancing a path, and filing what comes of it. Every strategy runs its paths through an executor.

use parking_lot::Mutex;
use surely_machine::{Abstracting, Address, Engine, Feedback, Fork, Machine, Outcome, Path, Step, System};
use surely_model::ReasonKind;
use surely_solver::{Budget, Model};
use surely_term::{Term, Terms};

use crate::concrete::ConcreteLuck;
use crate::ledger::{Ledger, Prover, is_abstract, refute};
use crate::policy::Policy;
use crate::portfolio::Worker;
use crate::strategy::Worklist;
use crate::{Statistics, Tuning};

/// A place in the code, with the call that led there.
pub(crate) type Site = (Address, Option<Address>);

pub(crate) fn site(machine: &Machine) -> Site {
    (machine.pc(), machine.calls().last().map(|call| call.return_to))
}

/// How often a query has run out of budget. Each try gets four times as much.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Retries(u32);

impl Retries {
    pub const NONE: Self = Self(0);

    pub fn budget(self, tuning: &Tuning) -> Budget {
        Budget::conflicts(tuning.first_conflicts << (2 * self.0))
    }

    pub fn next(self) -> Self {
        Self((self.0 + 1).min(20))
    }
}

/// A path that is not running.
pub(crate) struct Pending<S> {
    pub path: Path<S>,
    /// A further condition on its runs, which may leave none.
    pub unproven: Option<Term>,
    pub retries: Retries,
    /// How many turns it and its ancestors have had.
    pub generation: usize,
}

impl<S: Clone + Send> Pending<S> {
    pub fn new(path: Path<S>) -> Self {
        Self { path, unproven: None, retries: Retries::NONE, generation: 0 }
    }

    pub fn condition(&self, terms: &Terms) -> Term {
        terms.and(self.path.condition(), self.unproven.unwrap_or(Term::TRUE))
    }
}

/// What is left of a path after it has advanced, and after what has ended has been filed.
pub(crate) enum Next<S> {
    Same(Path<S>),
    /// The same path, with fewer runs.
    Narrowed(Path<S>),
    Fork(Path<S>, Box<Fork>),
    Nothing,
}

/// Sees each outcome before it is filed, and may change it.
pub(crate) type Filter<'a, S> = Box<dyn FnMut(&Path<S>, &mut Engine<'_>, Outcome) -> Outcome + 'a>;

pub(crate) struct Executor<'a, S> {
    pub system: &'a dyn System<State = S>,
    pub engine: Engine<'a>,
    pub tuning: &'a Tuning,
    pub policy: Policy,
    pub depth: Option<u64>,
    pub filter: Filter<'a, S>,
    pub ledger: &'a Mutex<Ledger>,
    pub worklist: &'a Mutex<Worklist<S>>,
    /// The worklist of the first strategy.
    pub rival: &'a Mutex<Worklist<S>>,
    /// Runs that hit by luck, for every exhaustive strategy to follow.
    pub hints: &'a Mutex<Vec<Model>>,
    pub prover: Prover<'a>,
    pub worker: Worker<'a>,
    /// Until the first hard query, the single runs that are to be tried before that.
    pub concrete: Option<&'a Mutex<ConcreteLuck<S>>>,
    /// The most that a query may take.
    pub most_budget: Budget,
    /// The paths that cannot go on now, for the strategy to take back.
    pub deferred: Vec<Pending<S>>,
    /// Those whose step has ended or waits for a choice, where a search is in control of the schedule.
    pub stepped: Vec<(Path<S>, Outcome)>,
    /// Only what the strategy counts itself: see [`Self::statistics`].
    pub counts: Statistics,
}

impl<S: Clone + Send> Executor<'_, S> {
    pub fn statistics(&self) -> Statistics {
        let (instructions, solver) =
            (self.counts.instructions + self.engine.instructions, &self.engine.solver);
        let (working, solving, odds) = (self.worker.busy_time(), solver.time(), self.prover.odds_time);
        Statistics { instructions, queries: solver.stats().queries, working, solving, odds, ..self.counts }
    }

    pub fn is_over(&self) -> bool {
        self.prover.verdict.is_some() && !self.system.wants_more()
    }

    /// Whether to stop running paths. Other threads get their turns here, so every long loop must ask.
    pub fn should_stop(&mut self) -> bool {
        // Once the verdict is certain, no other strategy can be first with it.
        if self.worker.has_spent_slice(&self.engine) && !self.prover.is_explaining() {
            let statistics = self.statistics();
            self.worker.yield_processor(&self.engine, self.policy.price, statistics);
        }
        self.is_over() || self.engine.interrupt.is_raised()
    }

    /// Advances a path, and files nothing.
    pub fn probe(&mut self, path: &mut Path<S>, fuel: u64, budget: Budget) -> (Outcome, Feedback) {
        let (is_brief, start) =
            (self.worker.holds_up_fuzzer && budget > self.tuning.easy_query, path.machine.steps());
        let step = Step {
            fuel,
            budget: if is_brief { self.tuning.easy_query } else { budget },
            precision: self.policy.precision,
        };
        let result = step.take(self.system, path, &mut self.engine);
        // No query can be interrupted for another strategy's turn, and a hard one may take longer than the fuzzer needs.
        if is_brief && result.0.is_over_budget() {
            let statistics = self.statistics();
            self.worker.end_head_start(&self.engine, self.policy.price, statistics);
            return self.probe(path, fuel.saturating_sub(path.machine.steps() - start), budget);
        }
        if self.engine.world.summaries.is_refuted() || self.engine.world.abstractions.is_refuted() {
            self.engine.interrupt.raise();
        }
        result
    }

    /// Advances a path within the limit on depth. The caller must [`file`](Self::file) the outcome, or drop the path.
    pub fn step(&mut self, path: &mut Path<S>, fuel: u64, budget: Budget) -> (Outcome, Feedback) {
        let left = self.depth.map_or(u64::MAX, |limit| limit.saturating_sub(self.system.depth(path)));
        if left == 0 {
            let reason = ReasonKind::DepthLimit;
            return (Outcome::Unexplored(reason), Feedback::default());
        }
        let concrete = self.concrete.filter(|_| path.machine.valuation().is_none());
        // No hard query is worth holding up a verdict that is certain.
        let wants_ease = concrete.is_some() || self.prover.is_explaining();
        let most = if wants_ease { Budget::conflicts(self.tuning.easy_conflicts) } else { self.most_budget };
        let (mut outcome, mut feedback) = self.probe(path, fuel.min(left), budget.min(most));
        let is_hard = outcome.is_over_budget() && self.engine.abstracting != Abstracting::Announced;
        if let Some(concrete) = concrete.filter(|_| is_hard && budget > most) {
            self.concrete = None;
            concrete.lock().go_first(self);
            (outcome, feedback) =
                self.probe(path, path.machine.fuel_for_one_block(), budget.min(self.most_budget));
        }
        ((self.filter)(path, &mut self.engine, outcome), feedback)
    }

    pub fn advance(&mut self, mut path: Path<S>, fuel: u64, retries: Retries) -> (Next<S>, Feedback) {
        let (outcome, feedback) = self.step(&mut path, fuel, retries.budget(self.tuning));
        (self.file(path, outcome, retries), feedback)
    }

    pub fn file(&mut self, path: Path<S>, outcome: Outcome, retries: Retries) -> Next<S> {
        let (terms, has_passed) = (&self.engine.world.terms, matches!(outcome, Outcome::Passed));
        match outcome {
            Outcome::Paused => return Next::Same(path),
            Outcome::Forked(fork) => return Next::Fork(path, fork),
            // A run that meets an assumption must be a real one, or the verdict could be about no run at all.
            Outcome::Assumed(condition) if is_abstract(terms, &[path.condition(), condition]) => {
                refute(&self.engine, &[path.condition(), condition]);
                self.deferred.push(Pending::new(path));
                return Next::Nothing;
            }
            Outcome::Assumed(condition) => {
                let excluded = terms.and(path.condition(), terms.not(condition));
                self.ledger.lock().excluded.add(terms, excluded);
                let pending = Pending { unproven: Some(condition), retries, ..Pending::new(path) };
                return self.resume(pending).map_or(Next::Nothing, Next::Narrowed);
            }
            Outcome::GaveUp(_) => {
                self.retry(Pending { retries, ..Pending::new(path) });
                return Next::Nothing;
            }
            Outcome::Yielded | Outcome::Choose(_) => {
                self.stepped.push((path, outcome));
                return Next::Nothing;
            }
            Outcome::Hit | Outcome::Passed => self.prover.add_hit(&mut self.engine, path.constraints()),
            Outcome::Miss => self.ledger.lock().misses.add(terms, path.condition()),
            Outcome::Unexplored(reason) => {
                let mut ledger = self.ledger.lock();
                let place = (ledger.gaps.len() < self.tuning.most_gaps).then(|| self.system.describe(&path));
                ledger.unexplored.add(terms, path.condition());
                ledger.add_gap(reason, place);
            }
        }
        self.counts.paths += 1;
        if has_passed { Next::Same(path) } else { Next::Nothing }
    }

    /// The path of a pending one's runs, if there surely are some. If there may be, it is deferred.
    pub fn resume(&mut self, mut pending: Pending<S>) -> Option<Path<S>> {
        let Some(condition) = pending.unproven else { return Some(pending.path) };
        let budget = pending.retries.budget(self.tuning);
        let Ok(constraints) = self.engine.solver.assume(pending.path.constraints(), condition, budget) else {
            self.retry(pending);
            return None;
        };
        pending.path.machine.constraints = constraints?;
        Some(pending.path)
    }

    fn retry(&mut self, pending: Pending<S>) {
        self.deferred.push(Pending { retries: pending.retries.next(), ..pending });
    }

    /// The sides of a fork that surely have runs, with the witness's last. One that may have none is deferred.
    pub fn sides(&mut self, mut path: Path<S>, Fork { condition, holds, fails }: Fork) -> Vec<Path<S>> {
        let terms = &self.engine.world.terms;
        self.worker.note_fork(terms, condition);
        let mut other = path.fork();
        path.machine.constraints = holds;
        let Some(constraints) = fails else {
            self.retry(Pending { unproven: Some(terms.not(condition)), ..Pending::new(other) });
            return vec![path];
        };
        other.machine.constraints = constraints;
        vec![other, path]
    }
}
