//! The search loop: take a path, run it, and file what comes of it.

use surely_machine::{Engine, Fork, Outcome, Path, Reason, System};
use surely_solver::{Budget, Facts, GaveUp, Model};
use surely_term::{Evaluator, Term};

use crate::algorithm::Policy;
use crate::frontier::{Effort, Frontier, Waiting};
use crate::judge::{Finding, Judge};
use crate::merging::Record;
use crate::order::Order;
use crate::runs::needs_luck;
use crate::{Algorithm, Conclusion, Progress, Verdict};

/// The instructions between two looks at the interrupt.
const SLICE: u64 = 1 << 13;
/// The instructions of one turn, and the forks of one that follows a lead.
const TURN: u64 = 1 << 20;
const LEAD_FORKS: u32 = 256;

/// How to search, and how deep. Time and memory are bounded from outside, by interrupting the engine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// The most instructions on one path.
    pub depth: Option<u64>,
    /// The algorithm.
    pub algorithm: Algorithm,
}

/// Searches the runs of `start` until the verdict is certain, no path is left, or the engine is interrupted.
pub fn search<S: System>(
    system: &S,
    engine: &mut Engine<'_>,
    start: Path<S::State>,
    limits: Limits,
    observe: &dyn Fn(Progress),
) -> Conclusion {
    let mut search = Search {
        system,
        engine,
        limits,
        frontier: Frontier::new(),
        policy: limits.algorithm.policy(),
        judge: Judge::new(limits.algorithm.policy()),
        verdict: None,
        pruned: 0,
        order: Order::default(),
        record: Record::default(),
    };
    search.frontier.push(Waiting::new(start));
    let verdict = search.run(observe).or_else(|gave_up| search.verdict.take().ok_or(gave_up));
    Conclusion {
        was_interrupted: verdict.is_err(),
        verdict: verdict.unwrap_or_else(|_| search.judge.known(&search.engine.world.terms)),
        gaps: search.judge.runs.gaps(),
        progress: search.progress(),
    }
}

pub(crate) struct Search<'a, 'w, S: System> {
    pub system: &'a S,
    pub engine: &'a mut Engine<'w>,
    limits: Limits,
    pub frontier: Frontier<S::State>,
    pub policy: Policy,
    judge: Judge,
    /// Once it is certain.
    verdict: Option<Verdict>,
    pruned: u64,
    pub order: Order,
    pub record: Record,
}

/// What is left of a path after it has advanced, and after what has ended has been filed.
pub(crate) enum Next<S> {
    Same(Path<S>),
    /// The same path, with fewer runs.
    Narrowed(Path<S>),
    Fork(Path<S>, Box<Fork>),
    Nothing,
}

impl<S: System> Search<'_, '_, S> {
    fn run(&mut self, observe: &dyn Fn(Progress)) -> Result<Verdict, GaveUp> {
        while self.frontier.len() > 0 && !self.is_over() {
            observe(self.progress());
            if self.engine.interrupt.is_raised() {
                return Err(GaveUp::Interrupted);
            }
            let lead = match self
                .verdict
                .as_ref()
                .map_or_else(|| self.judge.review(self.engine), |_| Finding::Nothing)
            {
                Finding::Certain(verdict) => {
                    self.verdict = Some(verdict);
                    continue;
                }
                Finding::Lead(run) => self.take_path_of(run),
                Finding::Nothing => None,
            };
            let forks = if lead.is_some() { LEAD_FORKS } else { 0 };
            if let Some(waiting) = lead.or_else(|| self.frontier.pop()) {
                self.take_turn(waiting, forks);
            }
        }
        self.verdict.take().map_or_else(|| self.judge.conclude(self.engine), Ok)
    }

    fn is_over(&self) -> bool {
        self.verdict.is_some() && !self.system.wants_more()
    }

    pub fn should_pause(&self) -> bool {
        self.is_over() || self.engine.interrupt.is_raised()
    }

    fn progress(&self) -> Progress {
        let (instructions, queries) = (self.engine.instructions, self.engine.solver.stats().queries);
        Progress {
            paths: self.judge.runs.paths(),
            pruned: self.pruned,
            pending: self.frontier.len() as u64,
            instructions,
            queries,
        }
    }

    /// The waiting path that has this run, with the run as its witness.
    fn take_path_of(&mut self, run: Model) -> Option<Waiting<S::State>> {
        let terms = &self.engine.world.terms;
        let mut evaluator = Evaluator::new(terms, |variable| run.get(terms, variable));
        let mut waiting = self.frontier.take(|waiting| evaluator.value(waiting.condition(terms)) == 1)?;
        let facts = &mut waiting.path.machine.facts;
        *facts = facts.with_model(run.clone());
        Some(waiting)
    }

    /// Runs a path until it ends, has had its turn, or has forked more often than `forks`. At each fork
    /// it keeps to its witness.
    fn take_turn(&mut self, Waiting { mut path, unproven, effort }: Waiting<S::State>, mut forks: u32) {
        if let Some(condition) = unproven {
            match self.engine.solver.assume(path.facts(), condition, effort.budget()) {
                Ok(Some(facts)) => path.machine.facts = facts,
                Ok(None) => return,
                Err(_) => return self.frontier.push(Waiting { path, unproven, effort: effort.more() }),
            }
        }
        let end = self.engine.instructions + TURN;
        while self.engine.instructions < end && !self.should_pause() {
            path = match self.advance(path, SLICE, effort) {
                Next::Nothing => return,
                Next::Same(path) | Next::Narrowed(path) => path,
                Next::Fork(path, fork) => {
                    let mut paths = self.split(path, *fork);
                    let Some(kept) = paths.pop() else { return };
                    paths.into_iter().for_each(|other| self.frontier.push(Waiting::new(other)));
                    if forks == 0 {
                        return self.frontier.push(Waiting::new(kept));
                    }
                    forks -= 1;
                    kept
                }
            };
        }
        self.frontier.push(Waiting::new(path));
    }

    pub fn advance(&mut self, mut path: Path<S::State>, fuel: u64, effort: Effort) -> Next<S::State> {
        let terms = &self.engine.world.terms;
        self.engine.budget = effort.budget();
        let outcome = match self.limits.depth.map(|limit| limit.saturating_sub(self.system.depth(&path))) {
            Some(0) => {
                Outcome::Unexplored(Reason::new("a path is longer than the limit").remedy("raise --depth"))
            }
            left => self.system.advance(&mut path, self.engine, left.map_or(fuel, |left| left.min(fuel))),
        };
        match outcome {
            Outcome::Paused => return Next::Same(path),
            Outcome::Forked(fork) => return Next::Fork(path, fork),
            Outcome::Assumed(condition) => return self.assume(path, condition),
            Outcome::Hit => self.hit(path.facts()),
            Outcome::Passed => {
                self.hit(path.facts());
                return Next::Same(path);
            }
            Outcome::Miss => self.judge.runs.misses.add(terms, path.condition()),
            Outcome::Unexplored(reason) => {
                self.judge
                    .runs
                    .leave_unexplored(terms, path.condition(), reason, || self.system.describe(&path))
            }
            Outcome::GaveUp(_) => self.frontier.push(Waiting { path, unproven: None, effort: effort.more() }),
        }
        Next::Nothing
    }

    fn hit(&mut self, facts: &Facts) {
        self.judge.runs.hit(&self.engine.world.terms, facts);
        self.verdict = self.verdict.take().or_else(|| self.judge.after_hit(self.engine));
    }

    /// Excludes the runs of a path that break an assumption.
    fn assume(&mut self, mut path: Path<S::State>, condition: Term) -> Next<S::State> {
        let terms = &self.engine.world.terms;
        self.judge.runs.excluded.add(terms, terms.and(path.condition(), terms.not(condition)));
        match self.engine.solver.assume(path.facts(), condition, self.engine.budget) {
            Ok(Some(facts)) => {
                path.machine.facts = facts;
                return Next::Narrowed(path);
            }
            Ok(None) => {}
            Err(_) => self.frontier.push(Waiting {
                path,
                unproven: Some(condition),
                effort: Effort::default().more(),
            }),
        }
        Next::Nothing
    }

    /// The paths that a fork leaves, after merging and pruning.
    fn split(&mut self, path: Path<S::State>, fork: Fork) -> Vec<Path<S::State>> {
        let mut paths = self.merged_sides(path, fork);
        if self.policy.prunes {
            let doomed: Vec<_> = paths.extract_if(.., |path| !self.may_be_robust(path)).collect();
            doomed.iter().for_each(|path| self.prune(path));
        }
        paths
    }

    /// Whether some input takes the path whatever the luck. If the search is interrupted, it may.
    pub fn may_be_robust(&mut self, path: &Path<S::State>) -> bool {
        let terms = &self.engine.world.terms;
        let question = self.judge.runs.always(terms, path.condition());
        !needs_luck(terms, path.facts())
            || !matches!(
                self.engine.solver.exists_forall_near(&question, path.facts().model(), Budget::UNLIMITED),
                Ok(None)
            )
    }

    fn prune(&mut self, path: &Path<S::State>) {
        let reason = Reason::new("a path that needs luck was pruned").remedy("--algorithm auto follows it");
        self.judge.runs.leave_unexplored(&self.engine.world.terms, path.condition(), reason, || {
            self.system.describe(path)
        });
        self.pruned += 1;
    }

    /// The sides of a fork that surely have runs. One that may have none goes to wait.
    pub fn sides(
        &mut self,
        mut path: Path<S::State>,
        Fork { condition, holds, fails }: Fork,
    ) -> Vec<Path<S::State>> {
        let mut other = path.fork();
        path.machine.facts = holds;
        match fails {
            Some(facts) => {
                other.machine.facts = facts;
                vec![other, path]
            }
            None => {
                let unproven = Some(self.engine.world.terms.not(condition));
                self.frontier.push(Waiting { path: other, unproven, effort: Effort::default().more() });
                vec![path]
            }
        }
    }
}
