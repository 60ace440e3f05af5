//! Advancing a path, and filing what comes of it. Every strategy runs its paths through an executor.

use std::sync::Arc;

use surely_machine::{Address, Engine, Feedback, Fork, Machine, Outcome, Path, Reason, Step, System};
use surely_solver::{Budget, Model};
use surely_term::{Term, Terms};

use crate::ledger::{Finding, Ledger, Prover};
use crate::portfolio::Worker;
use crate::{Settings, Statistics, Tuning, Verdict};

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

impl<S: Clone> Pending<S> {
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

pub(crate) struct Executor<'a, S: System> {
    pub system: &'a S,
    pub engine: Engine<'a>,
    pub tuning: &'a Tuning,
    pub ledger: Arc<Ledger>,
    pub prover: Prover<'a>,
    pub worker: Worker<'a, S::State>,
    /// Once it is certain.
    pub verdict: Option<Verdict>,
    /// The paths that cannot go on now, for the strategy to take back.
    pub deferred: Vec<Pending<S::State>>,
    /// Only the counts of paths: see [`Self::statistics`].
    pub counts: Statistics,
    depth: Option<u64>,
    filter: Filter<'a, S::State>,
}

impl<'a, S: System> Executor<'a, S> {
    pub fn new(
        system: &'a S,
        engine: Engine<'a>,
        Settings { depth, tuning, .. }: &'a Settings,
        worker: Worker<'a, S::State>,
        ledger: Arc<Ledger>,
        filter: Filter<'a, S::State>,
    ) -> Self {
        Self {
            system,
            engine,
            tuning,
            prover: Prover::new(Arc::clone(&ledger), worker.policy, tuning),
            ledger,
            worker,
            verdict: None,
            deferred: Vec::new(),
            counts: Statistics::default(),
            depth: *depth,
            filter,
        }
    }

    pub fn statistics(&self) -> Statistics {
        let Engine { instructions, ref solver, .. } = self.engine;
        let (queries, working, odds) =
            (solver.stats().queries, self.worker.busy_time(), self.prover.odds_time);
        Statistics { instructions, queries, working, solving: solver.time(), odds, ..self.counts }
    }

    pub fn is_over(&self) -> bool {
        self.verdict.is_some() && !self.system.wants_more()
    }

    /// Whether to stop running paths. Other threads get their turns here, so every long loop must ask.
    pub fn should_stop(&mut self) -> bool {
        if self.worker.has_spent_slice(&self.engine) {
            let statistics = self.statistics();
            self.worker.yield_processor(&self.engine, statistics);
        }
        self.is_over() || self.engine.interrupt.is_raised()
    }

    /// Looks for a verdict, if that is due. Gives a run that would help to find one, if it were followed.
    pub fn check(&mut self) -> Option<Model> {
        match self.verdict.is_none().then(|| self.prover.check(&mut self.engine))?? {
            Finding::Certain(verdict) => self.verdict = Some(verdict),
            Finding::Follow(run) => return Some(run),
        }
        None
    }

    /// Advances a path, and files nothing.
    pub fn probe(&mut self, path: &mut Path<S::State>, fuel: u64, budget: Budget) -> (Outcome, Feedback) {
        let result = Step { fuel, budget, precision: self.worker.policy.precision }.take(
            self.system,
            path,
            &mut self.engine,
        );
        if self.engine.world.summaries.is_refuted() {
            self.engine.interrupt.raise();
        }
        result
    }

    /// Advances a path within the limit on depth. The caller must [`file`](Self::file) the outcome, or drop the path.
    pub fn step(&mut self, path: &mut Path<S::State>, fuel: u64, budget: Budget) -> (Outcome, Feedback) {
        let left = self.depth.map_or(u64::MAX, |limit| limit.saturating_sub(self.system.depth(path)));
        if left == 0 {
            let reason = Reason::new("a path is longer than the limit").remedy("raise --depth");
            return (Outcome::Unexplored(reason), Feedback::default());
        }
        let (outcome, feedback) = self.probe(path, fuel.min(left), budget);
        ((self.filter)(path, &mut self.engine, outcome), feedback)
    }

    pub fn advance(
        &mut self,
        mut path: Path<S::State>,
        fuel: u64,
        retries: Retries,
    ) -> (Next<S::State>, Feedback) {
        let budget = retries.budget(self.tuning);
        let (outcome, feedback) = self.step(&mut path, fuel, budget);
        (self.file(path, outcome, budget, retries), feedback)
    }

    pub fn file(
        &mut self,
        path: Path<S::State>,
        outcome: Outcome,
        budget: Budget,
        retries: Retries,
    ) -> Next<S::State> {
        let terms = &self.engine.world.terms;
        self.counts.paths += u64::from(matches!(
            outcome,
            Outcome::Hit | Outcome::Passed | Outcome::Miss | Outcome::Unexplored(_)
        ));
        match outcome {
            Outcome::Paused => return Next::Same(path),
            Outcome::Forked(fork) => return Next::Fork(path, fork),
            Outcome::Assumed(condition) => {
                let excluded = terms.and(path.condition(), terms.not(condition));
                self.ledger.lock().excluded.add(terms, excluded);
                return self
                    .narrow(path, condition, budget, Retries::NONE)
                    .map_or(Next::Nothing, Next::Narrowed);
            }
            Outcome::Hit | Outcome::Passed => {
                self.prover.add_hit(terms, path.facts());
                self.verdict = self.verdict.take().or_else(|| self.prover.after_hit(&mut self.engine));
                if matches!(outcome, Outcome::Passed) {
                    return Next::Same(path);
                }
            }
            Outcome::Miss => self.ledger.lock().misses.add(terms, path.condition()),
            Outcome::Unexplored(reason) => {
                self.ledger.lock().unexplored.add(terms, path.condition());
                let has_room = self.ledger.gap_count() < self.tuning.most_gaps;
                self.ledger.add_gap(reason, has_room.then(|| self.system.describe(&path)));
            }
            Outcome::GaveUp(_) => {
                self.deferred.push(Pending { retries: retries.next(), ..Pending::new(path) })
            }
        }
        Next::Nothing
    }

    /// The runs of a path that meet a condition, if there surely are some. If there may be, they are deferred.
    pub fn narrow(
        &mut self,
        mut path: Path<S::State>,
        condition: Term,
        budget: Budget,
        retries: Retries,
    ) -> Option<Path<S::State>> {
        let Ok(facts) = self.engine.solver.assume(path.facts(), condition, budget) else {
            self.defer_unproven(path, condition, retries);
            return None;
        };
        path.machine.facts = facts?;
        Some(path)
    }

    fn defer_unproven(&mut self, path: Path<S::State>, condition: Term, retries: Retries) {
        self.deferred.push(Pending {
            unproven: Some(condition),
            retries: retries.next(),
            ..Pending::new(path)
        });
    }

    /// The sides of a fork that surely have runs, with the witness's last. One that may have none is deferred.
    pub fn sides(
        &mut self,
        mut path: Path<S::State>,
        Fork { condition, holds, fails }: Fork,
    ) -> Vec<Path<S::State>> {
        let terms = &self.engine.world.terms;
        self.worker.note_fork(terms, condition);
        let mut other = path.fork();
        path.machine.facts = holds;
        let Some(facts) = fails else {
            self.defer_unproven(other, terms.not(condition), Retries::NONE);
            return vec![path];
        };
        other.machine.facts = facts;
        vec![other, path]
    }
}
