//! The search loop: take a path, run it, and file what comes of it.

use surely_machine::{Engine, Fork, LUCK, Outcome, Path, Reason, System};
use surely_solver::{GaveUp, Model};
use surely_term::Evaluator;

use crate::frontier::{Effort, Frontier, Waiting};
use crate::group::{Group, Patience};
use crate::judge::{Finding, Judge};
use crate::order::Order;
use crate::{Conclusion, Progress, Verdict};

/// The instructions between two looks at the interrupt.
const SLICE: u64 = 1 << 13;
/// The instructions of one turn, and the forks of one that follows a lead.
const TURN: u64 = 1 << 20;
const LEAD_FORKS: u32 = 256;
/// Paths that luck has parted must be merged if any of them is to be robust.
const PATIENCE_WITH_LUCK: Patience = Patience { instructions: 50_000, forks: 600 };
/// Paths that the input has parted are merged only where they multiply, and only if they meet soon.
const PATIENCE_WITH_INPUT: Patience = Patience { instructions: 400, forks: 24 };
const CROWD: u64 = 32;

/// Bounds on a search. Time and memory are bounded from outside, by interrupting the engine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// The most instructions on one path.
    pub depth: Option<u64>,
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
        judge: Judge::new(),
        order: Order::default(),
    };
    search.frontier.push(Waiting::new(start));
    let verdict = search.run(observe);
    Conclusion {
        was_interrupted: verdict.is_err(),
        verdict: verdict.unwrap_or_else(|_| search.judge.undecided(&search.engine.world.terms)),
        gaps: search.judge.gaps(),
        progress: search.progress(),
    }
}

struct Search<'a, 'w, S: System> {
    system: &'a S,
    engine: &'a mut Engine<'w>,
    limits: Limits,
    frontier: Frontier<S::State>,
    judge: Judge,
    order: Order,
}

/// What is left of a path after it has advanced, and after what has ended has been filed.
enum Next<S> {
    Same(Path<S>),
    Fork(Path<S>, Box<Fork>),
    Nothing,
}

impl<S: System> Search<'_, '_, S> {
    fn run(&mut self, observe: &dyn Fn(Progress)) -> Result<Verdict, GaveUp> {
        while self.frontier.len() > 0 {
            observe(self.progress());
            if self.engine.interrupt.is_raised() {
                return Err(GaveUp::Interrupted);
            }
            let lead = match self.judge.review(self.engine) {
                Finding::Certain(verdict) => return Ok(verdict),
                Finding::Lead(run) => self.take_path_of(run),
                Finding::Nothing => None,
            };
            let forks = if lead.is_some() { LEAD_FORKS } else { 0 };
            if let Some(waiting) = lead.or_else(|| self.frontier.pop()) {
                self.take_turn(waiting, forks);
            }
        }
        self.judge.conclude(self.engine)
    }

    fn progress(&self) -> Progress {
        let (instructions, queries) = (self.engine.instructions, self.engine.solver.stats().queries);
        Progress { paths: self.judge.paths(), pending: self.frontier.len() as u64, instructions, queries }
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
        while self.engine.instructions < end && !self.engine.interrupt.is_raised() {
            path = match self.advance(path, SLICE, effort) {
                Next::Nothing => return,
                Next::Same(path) => path,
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

    fn advance(&mut self, mut path: Path<S::State>, fuel: u64, effort: Effort) -> Next<S::State> {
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
            Outcome::Hit => self.judge.hit(terms, path.facts()),
            Outcome::Miss => self.judge.miss(terms, path.condition()),
            Outcome::Unexplored(reason) => {
                self.judge.leave_unexplored(terms, path.condition(), reason, || self.system.describe(&path))
            }
            Outcome::GaveUp(_) => self.frontier.push(Waiting { path, unproven: None, effort: effort.more() }),
        }
        Next::Nothing
    }

    /// The paths that a fork leaves, after merging where that is worth a try. The witness's is the last.
    fn split(&mut self, path: Path<S::State>, fork: Fork) -> Vec<Path<S::State>> {
        let patience = if path.machine.is_wild() || fork.fails.is_none() {
            None
        } else if self.engine.world.terms.tags(fork.condition).intersects(LUCK) {
            Some(PATIENCE_WITH_LUCK)
        } else {
            (self.frontier.visits(&path.machine) >= CROWD).then_some(PATIENCE_WITH_INPUT)
        };
        let origin = path.facts().clone();
        let sides = self.sides(path, fork);
        match patience {
            Some(patience) => self.run_in_step(Group::new(origin, patience), sides),
            None => sides,
        }
    }

    /// The sides of a fork that surely have runs. One that may have none goes to wait.
    fn sides(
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

    /// Runs paths a block at a time, the one behind first, and merges those that meet.
    fn run_in_step(&mut self, mut group: Group<S::State>, paths: Vec<Path<S::State>>) -> Vec<Path<S::State>> {
        paths.into_iter().for_each(|path| group.add(self.system, self.engine, path));
        while !self.engine.interrupt.is_raised()
            && let Some(path) = group.next(self.engine, &mut self.order)
        {
            let (before, fuel) = (self.engine.instructions, path.machine.is_between_blocks().into());
            match self.advance(path, fuel, Effort::default()) {
                Next::Nothing => group.lose_runs(),
                Next::Same(path) | Next::Fork(path, _) if path.machine.is_wild() => {
                    group.lose_runs();
                    self.frontier.push(Waiting::new(path));
                }
                Next::Same(path) => group.add(self.system, self.engine, path),
                Next::Fork(path, fork) => {
                    group.spend(0, 1);
                    if fork.fails.is_none() {
                        group.lose_runs();
                    }
                    self.sides(path, *fork)
                        .into_iter()
                        .for_each(|side| group.add(self.system, self.engine, side));
                }
            }
            group.spend(self.engine.instructions - before, 0);
        }
        group.disband()
    }
}
