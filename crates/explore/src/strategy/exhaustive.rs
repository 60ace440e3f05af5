//! Symbolic execution of every path, the most promising first.

use std::collections::BTreeMap;

use surely_machine::{Fork, Outcome, Path, Reason, System};
use surely_solver::{Budget, Model};

use super::Strategy;
use super::distance::Distances;
use super::hotspots::Hotspots;
use super::novelty::Novelty;
use super::tree_size::TreeSize;
use super::worklist::{Heuristics, Worklist};
use crate::executor::{Executor, Next, Pending, Retries, site};
use crate::merge::Merger;
use crate::{Gap, Tuning};

pub(super) struct Exhaustive<S: System> {
    worklist: Worklist<S::State>,
    merger: Merger,
    novelty: Novelty,
    distances: Distances,
    hotspots: Hotspots,
    tree_size: TreeSize,
    spent: Spent,
    /// The engine's work when the latest turn began, and the generation of the paths that it leaves.
    turn: (u64, usize),
}

/// The work on the paths that had waited longest, in costly turns, and in all.
#[derive(Clone, Copy, Default)]
struct Spent {
    oldest: u64,
    costly: u64,
    all: u64,
}

impl<S: System> Strategy<S> for Exhaustive<S> {
    fn step(&mut self, executor: &mut Executor<'_, S>, run: Option<Model>) {
        match run.and_then(|run| self.take_path_of(executor, run)) {
            Some(pending) => self.take_guided_turn(executor, pending),
            None => self.take_next_turn(executor),
        }
    }

    fn has_work(&self) -> bool {
        self.worklist.len() > 0
    }

    /// A count of turns says nothing where a few hard ones take most of the work.
    fn is_finishing(&mut self, tuning: &Tuning) -> bool {
        self.spent.costly * 2 < self.spent.all
            && self.tree_size.estimate() <= (self.tree_size.turns * tuning.finishing_boost) as f64
    }

    fn pending(&self) -> usize {
        self.worklist.len()
    }

    fn take_paths(&mut self, every: usize) -> Vec<Pending<S::State>> {
        self.worklist.take_every(every)
    }

    fn add_paths(&mut self, executor: &mut Executor<'_, S>, paths: Vec<Pending<S::State>>) {
        self.enqueue_deferred(executor);
        paths.into_iter().for_each(|pending| self.push(executor, pending));
    }

    fn gaps(&self, executor: &Executor<'_, S>) -> Vec<Gap> {
        let mut detours = BTreeMap::new();
        for reason in self.worklist.paths().filter_map(|path| executor.system.detour(path)) {
            *detours.entry(reason).or_default() += 1;
        }
        let detours = detours.into_iter().map(|(reason, paths)| Gap { reason, place: None, paths });
        detours.chain(self.hotspots.greatest(executor.tuning)).collect()
    }
}

impl<S: System> Exhaustive<S> {
    pub fn new() -> Self {
        Self {
            worklist: Worklist::new(),
            merger: Merger::default(),
            novelty: Novelty::default(),
            distances: Distances::default(),
            hotspots: Hotspots::default(),
            tree_size: TreeSize::default(),
            spent: Spent::default(),
            turn: (0, 0),
        }
    }

    fn push(&mut self, executor: &mut Executor<'_, S>, mut pending: Pending<S::State>) {
        let (tuning, is_detour) = (executor.tuning, executor.system.detour(&pending.path).is_some());
        let machine = &mut pending.path.machine;
        let familiarity = self.novelty.meet(executor.engine.world, tuning, machine);
        let is_worth_measuring = self.worklist.len() >= tuning.few_paths && !machine.is_wild();
        let distance = if is_worth_measuring { self.distances.of(executor, machine) } else { 0 };
        let this_turn = executor.engine.work() - self.turn.0;
        let is_costly = this_turn.max(self.hotspots.typical(site(machine))) > tuning.costly_turn;
        self.worklist.push(pending, Heuristics { familiarity, distance, is_detour, is_costly });
    }

    fn enqueue(&mut self, executor: &mut Executor<'_, S>, path: Path<S::State>) {
        executor.deferred.push(Pending::new(path));
        self.enqueue_deferred(executor);
    }

    fn enqueue_deferred(&mut self, executor: &mut Executor<'_, S>) {
        for pending in std::mem::take(&mut executor.deferred) {
            self.push(executor, Pending { generation: self.turn.1, ..pending });
        }
    }

    /// Gives a turn to the most promising path or, so that none starves, to the one that has waited longest.
    fn take_next_turn(&mut self, executor: &mut Executor<'_, S>) {
        if self.worklist.len() > executor.tuning.most_pending
            && let Some(newest) = self.worklist.take_newest(|pending| pending.retries == Retries::NONE)
        {
            return self.take_turn(executor, newest, 0);
        }
        let (start, Spent { oldest, costly, all }) = (executor.engine.work(), self.spent);
        let takes_oldest = oldest * executor.worker.policy.oldest_gets_one_in <= all;
        let next = if takes_oldest {
            self.worklist.take_oldest()
        } else {
            self.worklist.take_best(costly * 2 > all)
        };
        if let Some(pending) = next {
            self.take_turn(executor, pending, 0);
        }
        let work = executor.engine.work() - start + 1;
        self.spent.all += work;
        self.spent.costly += if work > executor.tuning.costly_turn { work } else { 0 };
        self.spent.oldest += if takes_oldest { work } else { 0 };
    }

    /// The pending path that has this run, with the run as its witness.
    fn take_path_of(&mut self, executor: &mut Executor<'_, S>, run: Model) -> Option<Pending<S::State>> {
        let terms = &executor.engine.world.terms;
        let mut evaluator = run.evaluator(terms);
        let mut pending =
            self.worklist.take_newest(|pending| evaluator.value(pending.condition(terms)) == 1)?;
        let (facts, budget) = (&mut pending.path.machine.facts, pending.retries.budget(executor.tuning));
        if let Ok(adopted) = executor.engine.solver.adopt(facts, run.clone(), budget) {
            *facts = adopted;
        }
        Some(pending)
    }

    /// A chosen run may go into code that never settles. It then gives way, and the other paths get as much work.
    fn take_guided_turn(&mut self, executor: &mut Executor<'_, S>, pending: Pending<S::State>) {
        let start = executor.engine.work();
        // An explanation has an allowance of its own.
        let end = match executor.prover.is_explaining() {
            true => u64::MAX,
            false => start + executor.tuning.least_guided_work.max(start / 2),
        };
        self.take_turn(executor, pending, end);
        if executor.engine.work() >= end {
            executor.prover.postpone_check(2 * executor.engine.work() - start);
        }
    }

    /// Runs a path until it ends, has had its turn, or forks once the engine's work has reached `until`. At
    /// earlier forks it keeps to its witness.
    fn take_turn(&mut self, executor: &mut Executor<'_, S>, pending: Pending<S::State>, until: u64) {
        let (site, generation, others) =
            (site(&pending.path.machine), pending.generation, self.worklist.len());
        self.turn = (executor.engine.work(), generation + 1);
        self.hotspots.open(site, executor.tuning, || executor.system.describe(&pending.path));
        self.follow(executor, pending, until);
        self.enqueue_deferred(executor);
        self.hotspots.charge(site, executor.engine.work() - self.turn.0);
        self.tree_size.note_turn(generation, self.worklist.len() - others);
    }

    fn follow(&mut self, executor: &mut Executor<'_, S>, pending: Pending<S::State>, until: u64) {
        let (Pending { mut path, unproven, retries, .. }, tuning) = (pending, executor.tuning);
        if let Some(condition) = unproven {
            let Some(narrowed) = executor.narrow(path, condition, retries.budget(tuning), retries) else {
                return;
            };
            path = narrowed;
        }
        let (end, mut forks) = (executor.engine.instructions + tuning.turn_instructions, tuning.guided_forks);
        while executor.engine.instructions < end && !executor.should_stop() {
            path = match executor.advance(path, tuning.fuel, retries).0 {
                Next::Nothing => return,
                Next::Same(path) | Next::Narrowed(path) => path,
                Next::Fork(path, fork) => {
                    let mut paths = self.split(executor, path, *fork);
                    if forks == 0 || executor.engine.work() >= until {
                        return self.finish_blocks(executor, paths);
                    }
                    let Some(kept) = paths.pop() else { return };
                    paths.into_iter().for_each(|other| self.enqueue(executor, other));
                    forks -= 1;
                    kept
                }
            };
        }
        self.enqueue(executor, path);
    }

    /// Takes the sides of a fork to their next blocks, where it shows which way each went, to wait there.
    fn finish_blocks(&mut self, executor: &mut Executor<'_, S>, mut paths: Vec<Path<S::State>>) {
        let (mut forks, end) = (0, executor.engine.work() + executor.tuning.most_listing_work);
        paths.reverse();
        while let Some(path) = paths.pop() {
            let machine = &path.machine;
            if machine.is_between_blocks()
                || machine.is_wild()
                || forks >= executor.tuning.most_outcomes
                || executor.engine.work() >= end
                || executor.should_stop()
            {
                self.enqueue(executor, path);
                continue;
            }
            let fuel = machine.fuel_for_one_block();
            match executor.advance(path, fuel, Retries::NONE).0 {
                Next::Nothing => {}
                Next::Same(path) | Next::Narrowed(path) => self.enqueue(executor, path),
                Next::Fork(path, fork) => {
                    forks += 1;
                    paths.extend(self.split(executor, path, *fork));
                }
            }
        }
    }

    /// The paths that a fork leaves, after merging and pruning.
    fn split(
        &mut self,
        executor: &mut Executor<'_, S>,
        path: Path<S::State>,
        fork: Fork,
    ) -> Vec<Path<S::State>> {
        let mut paths = self.merger.split(executor, path, fork);
        if executor.worker.policy.prunes {
            let Executor { prover, engine, .. } = executor;
            let doomed: Vec<_> =
                paths.extract_if(.., |path| !prover.may_be_robust(engine, path.facts())).collect();
            for path in doomed {
                let reason =
                    Reason::new("a path that needs luck was pruned").remedy("--algorithm auto follows it");
                executor.file(path, Outcome::Unexplored(reason), Budget::UNLIMITED, Retries::NONE);
                executor.counts.pruned += 1;
            }
        }
        paths
    }
}
