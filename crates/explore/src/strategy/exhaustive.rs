//! Symbolic execution of every path, the most promising first.

use std::collections::BTreeMap;

use surely_machine::{Path, Precision};
use surely_model::ReasonKind;
use surely_solver::Model;

use super::Strategy;
use super::distance::{Distances, FAR};
use super::hotspots::{Hotspots, costly_luck};
use super::novelty::{Familiarity, Novelty};
use super::worklist::Priority;
use crate::executor::{Executor, Next, Pending, Retries, site};
use crate::merge::Merger;
use crate::policy::Method;
use crate::{Gap, Statistics};

#[derive(Default)]
pub(super) struct Exhaustive {
    merger: Merger,
    novelty: Novelty,
    distances: Distances,
    hotspots: Hotspots,
    spent: Spent,
    /// The engine's work when the latest turn began, and the generation of the paths that it leaves.
    turn: (u64, usize),
    /// How many of the hints it has followed to their ends.
    hints_followed: usize,
}

/// The work on the paths that had waited longest, in costly turns, and in all; and besides that, on hints.
#[derive(Clone, Copy, Default)]
struct Spent {
    oldest: u64,
    costly: u64,
    all: u64,
    hints: u64,
}

impl<S: Clone + Send> Strategy<S> for Exhaustive {
    fn step(&mut self, executor: &mut Executor<'_, S>, run: Option<Model>) {
        match run.and_then(|run| take_path_of(executor, run)) {
            Some(pending) => self.take_guided_turn(executor, pending),
            None if self.follow_hint(executor) => {}
            None => self.take_next_turn(executor),
        }
    }

    fn has_work(&self, executor: &Executor<'_, S>) -> bool {
        executor.worklist.lock().len() > 0
    }

    /// A count of turns says nothing where a few hard ones take most of the work.
    fn is_finishing(&self, executor: &Executor<'_, S>) -> bool {
        self.spent.costly * 2 < self.spent.all
            && executor.worklist.lock().progress() * executor.tuning.finishing_boost as f64 >= 1.0
    }

    fn gaps(&self, executor: &Executor<'_, S>) -> Vec<Gap> {
        let mut detours = BTreeMap::new();
        for reason in executor.worklist.lock().paths().filter_map(|path| executor.system.detour(path)) {
            *detours.entry(reason).or_default() += 1;
        }
        let detours = detours.into_iter().map(|(reason, paths)| Gap { reason, place: None, paths });
        let hotspots = self.hotspots.greatest(executor.tuning, executor.engine.work());
        let elsewhere = hotspots.is_empty().then(|| queries_outside_turns(executor)).flatten();
        detours.chain(hotspots).chain(elsewhere).collect()
    }
}

/// The queries of the prover, or else one before the first fork, if they have taken most of the time.
fn queries_outside_turns<S: Clone + Send>(executor: &Executor<'_, S>) -> Option<Gap> {
    let (Statistics { solving, working, .. }, hits) = (executor.statistics(), executor.ledger.lock().hits);
    let percent = (100.0 * solving.div_duration_f64(working)).min(100.0) as u64;
    let (tags, place) = match hits.paths {
        0 => (
            executor.engine.asked,
            executor.worklist.lock().paths().next().map(|it| executor.system.describe(it)),
        ),
        _ => (executor.engine.world.terms.tags(hits.condition), None),
    };
    let reason = ReasonKind::HardQueries { percent, luck: costly_luck(tags) };
    (percent > 50).then_some(Gap { reason, place, paths: hits.paths.max(1) })
}

impl Exhaustive {
    /// Puts the deferred paths in the worklist, and then these.
    pub fn enqueue<S: Clone + Send>(
        &mut self,
        executor: &mut Executor<'_, S>,
        paths: impl IntoIterator<Item = Path<S>>,
    ) {
        let (tuning, deferred) = (executor.tuning, std::mem::take(&mut executor.deferred));
        for mut pending in deferred.into_iter().chain(paths.into_iter().map(Pending::new)) {
            let (retries, is_detour) = (pending.retries, executor.system.detour(&pending.path).is_some());
            let machine = &mut pending.path.machine;
            let familiarity = self.novelty.meet(executor.engine.world, tuning, machine);
            let is_wild = machine.is_wild();
            let is_worth_measuring = executor.worklist.lock().len() >= tuning.few_paths && !is_wild;
            let distance = if is_worth_measuring { self.distances.of(executor, machine) } else { 0 };
            let is_lost = distance == FAR && familiarity > Familiarity::NewCaller;
            let priority = Priority { retries, is_wild, is_detour, is_lost, familiarity, distance };
            let this_turn = executor.engine.work() - self.turn.0;
            let is_costly = this_turn.max(self.hotspots.typical(site(machine))) > tuning.costly_turn;
            machine.memory.flush();
            pending.generation = self.turn.1;
            executor.worklist.lock().push(pending, priority, is_costly);
        }
    }

    /// Gives a turn to the path of the next hint, unless hints have had half of the work. Tells whether it has.
    fn follow_hint<S: Clone + Send>(&mut self, executor: &mut Executor<'_, S>) -> bool {
        let is_due = self.spent.hints <= self.spent.all && executor.policy.method == Method::Exhaustive;
        let Some(hint) = is_due.then(|| executor.hints.lock().get(self.hints_followed).cloned()).flatten()
        else {
            return false;
        };
        let start = executor.engine.work();
        match take_path_of(executor, hint) {
            Some(pending) => self.take_guided_turn(executor, pending),
            None => self.hints_followed += 1,
        }
        self.spent.hints += executor.engine.work() - start + 1;
        true
    }

    /// Gives a turn to the most promising path or, so that none starves, to the one that has waited longest.
    fn take_next_turn<S: Clone + Send>(&mut self, executor: &mut Executor<'_, S>) {
        let wild_paths_wait = wild_paths_wait(executor);
        let (mut worklist, tuning) = (executor.worklist.lock(), executor.tuning);
        if worklist.len() > tuning.most_pending
            && let Some(newest) = worklist.take_newest(|pending| pending.retries == Retries::NONE)
        {
            drop(worklist);
            return self.take_turn(executor, newest, 0);
        }
        let (start, Spent { oldest, costly, all, .. }) = (executor.engine.work(), self.spent);
        let one_in = tuning.oldest_gets_one_in[usize::from(executor.policy.precision == Precision::Exact)];
        let is_fair = !(wild_paths_wait && worklist.has_wild_paths());
        let (takes_oldest, avoids_costly) = (is_fair && oldest * one_in <= all, is_fair && costly * 2 > all);
        let next = if takes_oldest { worklist.take_oldest() } else { worklist.take_best(avoids_costly) };
        drop(worklist);
        next.into_iter().for_each(|pending| self.take_turn(executor, pending, 0));
        let work = executor.engine.work() - start + 1;
        self.spent.all += work;
        self.spent.costly += if work > tuning.costly_turn { work } else { 0 };
        self.spent.oldest += if takes_oldest { work } else { 0 };
    }

    /// A chosen run may go into code that never settles. It then gives way, and the other paths get as much work.
    fn take_guided_turn<S: Clone + Send>(&mut self, executor: &mut Executor<'_, S>, pending: Pending<S>) {
        let (start, tuning) = (executor.engine.work(), executor.tuning);
        // An explanation has an allowance of its own, which it looks at only between turns.
        let end = match executor.prover.is_explaining() {
            true => start + tuning.least_allowance_if_loose.max(start / 2),
            false => start + tuning.least_guided_work.max(start / 2),
        };
        self.take_turn(executor, pending, end);
        if executor.engine.work() >= end {
            executor.prover.postpone_check(2 * executor.engine.work() - start);
        }
    }

    /// Runs a path until it ends, has had its turn, or forks once the engine's work has reached `until`. At
    /// earlier forks it keeps to its witness.
    fn take_turn<S: Clone + Send>(
        &mut self,
        executor: &mut Executor<'_, S>,
        pending: Pending<S>,
        until: u64,
    ) {
        let (start, tuning, system) = (site(&pending.path.machine), executor.tuning, executor.system);
        self.turn = (executor.engine.work(), pending.generation + 1);
        self.hotspots.describe(start, tuning, || system.describe(&pending.path));
        let solved = executor.engine.solving_work();
        let left = self.follow(executor, pending, until);
        let spent = [executor.engine.work() - self.turn.0, executor.engine.solving_work() - solved];
        // A query that gave up is to blame, wherever the turn began.
        let stuck = executor.deferred.last().map(|pending| &pending.path);
        let blamed = stuck.map_or(start, |path| site(&path.machine));
        self.hotspots.charge(blamed, spent, executor.engine.asked);
        if let Some(path) = stuck {
            self.hotspots.describe(blamed, tuning, || system.describe(path));
        }
        self.enqueue(executor, left);
    }

    /// Gives the path back if its turn ends between forks.
    fn follow<S: Clone + Send>(
        &mut self,
        executor: &mut Executor<'_, S>,
        pending: Pending<S>,
        until: u64,
    ) -> Option<Path<S>> {
        let (retries, tuning, mut path) = (pending.retries, executor.tuning, executor.resume(pending)?);
        let (end, mut forks) = (executor.engine.cost() + tuning.turn_instructions, tuning.guided_forks);
        let was_wild = path.machine.is_wild();
        while executor.engine.cost() < end && !executor.should_stop() {
            if !was_wild && path.machine.is_wild() && wild_paths_wait(executor) {
                break;
            }
            let fuel = executor.engine.fuel_for(tuning.fuel);
            path = match executor.advance(path, fuel, retries).0 {
                Next::Nothing => return None,
                Next::Same(path) | Next::Narrowed(path) => path,
                Next::Fork(path, fork) => {
                    let mut paths = self.merger.split(executor, path, *fork);
                    if forks == 0 || executor.engine.work() >= until {
                        self.finish_blocks(executor, paths);
                        return None;
                    }
                    let kept = paths.pop()?;
                    self.enqueue(executor, paths);
                    forks -= 1;
                    kept
                }
            };
        }
        Some(path)
    }

    /// Takes the sides of a fork to their next blocks, where it shows which way each went, to wait there.
    fn finish_blocks<S: Clone + Send>(&mut self, executor: &mut Executor<'_, S>, mut paths: Vec<Path<S>>) {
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
                self.enqueue(executor, [path]);
                continue;
            }
            let fuel = machine.fuel_for_one_block();
            match executor.advance(path, fuel, Retries::NONE).0 {
                Next::Nothing => {}
                Next::Same(path) | Next::Narrowed(path) => self.enqueue(executor, [path]),
                Next::Fork(path, fork) => {
                    forks += 1;
                    paths.extend(self.merger.split(executor, path, *fork));
                }
            }
        }
    }
}

/// Whether paths that have followed a forged address get no turn for now. They run whatever bytes they find there,
/// which makes for hard queries, and most short questions are settled without them.
fn wild_paths_wait<S>(executor: &Executor<'_, S>) -> bool {
    executor.engine.work() < executor.tuning.tame_work && executor.worklist.lock().has_tame_paths()
}

/// The pending path that has this run, with the run as its witness.
fn take_path_of<S: Clone + Send>(executor: &mut Executor<'_, S>, run: Model) -> Option<Pending<S>> {
    let terms = &executor.engine.world.terms;
    let mut evaluator = run.evaluator(terms);
    let wild_paths_wait = wild_paths_wait(executor);
    let mut pending = executor.worklist.lock().take_newest(|it| {
        !(wild_paths_wait && it.path.machine.is_wild()) && evaluator.value(it.condition(terms)) == 1
    })?;
    let (constraints, budget) =
        (&mut pending.path.machine.constraints, pending.retries.budget(executor.tuning));
    if let Ok(adopted) = executor.engine.solver.adopt(constraints, run.clone(), budget) {
        *constraints = adopted;
    }
    Some(pending)
}
