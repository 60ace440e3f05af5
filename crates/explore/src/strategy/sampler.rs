//! A strategy that follows one path at a time to its end, as a fuzzer would, and keeps none of the others.
//!
//! It can find a trigger where there are far too many paths to list, and can never prove that there is none.

use std::hash::BuildHasher;

use fastrand::Rng;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use surely_machine::{Fork, LUCK, Machine, Outcome, Path};
use surely_solver::Model;
use surely_term::{BinaryOp, Node, Term};

use super::Strategy;
use super::distance::{Distances, FAR};
use super::novelty::callers;
use super::trace::{Plan, Trace};
use crate::Tuning;
use crate::executor::{Executor, Next, Retries, Site, site};
use crate::merge::Merger;

struct Edge {
    distance: u32,
    /// A bit for each power of two that a run has taken it as often as.
    counts: u32,
    /// The last run to take it, and how often that did.
    last: (u64, u32),
}

/// What one run has done.
#[derive(Default)]
struct Sample {
    trace: Trace,
    plan: Plan,
    /// Where the plan is silent, an equality holds one time in this many.
    rarity: u32,
    has_new_edge: bool,
    has_new_count: bool,
    distance: u32,
    /// How far the last comparison of strings since the last edge got.
    matched: Option<u64>,
}

pub(super) struct Sampler<S> {
    start: Path<S>,
    sample: Sample,
    merger: Merger,
    distances: Distances,
    /// The runs that were excluded before the start.
    excluded: Term,
    rng: Rng,
    runs: u64,
    limit: u64,
    edges: FxHashMap<u64, Edge>,
    /// Each way that some run has taken at a fork.
    ways: FxHashSet<(Site, bool)>,
    /// The traces of the runs that were first to take some edge, or to take one so often.
    with_new_edge: Vec<Trace>,
    with_new_count: Vec<Trace>,
    nearest: (u32, Vec<Trace>),
}

impl<S: Clone + Send> Strategy<S> for Sampler<S> {
    /// Follows a mutation of some earlier run.
    ///
    /// Two samples that merge differently may give one draw two names, so their runs must not be pooled.
    /// Only the hits and exclusions of the last one to hit are kept.
    fn step(&mut self, executor: &mut Executor<'_, S>, _: Option<Model>) {
        let mut runs = executor.ledger.lock();
        let earlier = (runs.hits.condition, runs.excluded.condition);
        (runs.hits.condition, runs.excluded.condition) = (Term::FALSE, self.excluded);
        drop(runs);
        self.follow_sample(executor);
        let mut runs = executor.ledger.lock();
        runs.misses.condition = Term::FALSE;
        if runs.hits.condition == Term::FALSE {
            (runs.hits.condition, runs.excluded.condition) = earlier;
        }
    }
}

impl<S: Clone + Send> Sampler<S> {
    pub fn new(executor: &Executor<'_, S>, start: Path<S>) -> Self {
        let first = || vec![Trace::default()];
        Self {
            start,
            sample: Sample::default(),
            merger: Merger::default(),
            distances: Distances::default(),
            excluded: executor.ledger.lock().excluded.condition,
            rng: Rng::with_seed(0),
            runs: 0,
            limit: executor.tuning.first_sample_blocks,
            edges: FxHashMap::default(),
            ways: FxHashSet::default(),
            with_new_edge: first(),
            with_new_count: first(),
            nearest: (FAR, first()),
        }
    }

    /// A kept trace. The later ones have got further, and are preferred.
    fn pick(&mut self) -> Trace {
        let traces = [&self.with_new_edge, &self.with_new_edge, &self.with_new_count, &self.nearest.1]
            [self.rng.usize(..4)];
        let span = traces.len().min(1 << self.rng.u32(..=traces.len().ilog2() + 1));
        traces[traces.len() - self.rng.usize(1..=span)].clone()
    }

    fn keep(&mut self, tuning: &Tuning) {
        let Sample { trace, has_new_edge, has_new_count, distance, .. } = std::mem::take(&mut self.sample);
        let (least, nearest) = &mut self.nearest;
        if distance < *least {
            (*least, *nearest) = (distance, vec![trace.clone()]);
        } else if distance == *least && nearest.len() < tuning.most_nearest {
            nearest.push(trace.clone());
        } else if distance == *least {
            nearest[self.rng.usize(..tuning.most_nearest)] = trace.clone();
        }
        if has_new_edge {
            self.with_new_edge.push(trace);
        } else if has_new_count {
            self.with_new_count.push(trace);
        }
    }

    fn follow_sample(&mut self, executor: &mut Executor<'_, S>) {
        let tuning = executor.tuning;
        self.sample.plan = self.pick().mutate(&self.pick(), tuning, &mut self.rng);
        self.sample.rarity = tuning.equality_odds[self.rng.usize(..tuning.equality_odds.len())];
        self.sample.distance = FAR;
        let budget = tuning.sample_budgets[usize::from(self.rng.u32(..tuning.rarely) == 0)];
        let (mut running, mut blocks) = (Some(self.start.fork()), 0);
        self.runs += 1;
        while let Some(mut path) = running.take().filter(|_| !executor.should_stop()) {
            blocks += 1;
            if blocks > self.limit {
                self.limit += self.limit / if self.sample.has_new_edge { 2 } else { 256 };
                break;
            }
            let (from, fuel) = (site(&path.machine), path.machine.fuel_for_one_block());
            let (outcome, feedback) = executor.step(&mut path, fuel, budget);
            self.sample.matched = feedback.matched_bytes.or(self.sample.matched);
            if matches!(outcome, Outcome::Miss | Outcome::Unexplored(_) | Outcome::GaveUp(_)) {
                break;
            }
            running = match executor.file(path, outcome, Retries::NONE) {
                Next::Same(path) | Next::Narrowed(path) => Some(path),
                Next::Fork(path, fork) => self.choose(executor, path, *fork),
                Next::Nothing => None,
            };
            if let Some(path) = running.as_mut().filter(|path| path.machine.is_between_blocks()) {
                self.note_edge(executor, from, &mut path.machine);
            }
        }
        executor.deferred.clear();
        executor.counts.paths += 1;
        self.keep(tuning);
    }

    fn choose(&mut self, executor: &mut Executor<'_, S>, mut path: Path<S>, fork: Fork) -> Option<Path<S>> {
        let Self { rng, ways, merger, sample, .. } = self;
        let terms = &executor.engine.world.terms;
        if terms.tags(fork.condition).intersects(LUCK) {
            let mut sides = merger.split(executor, path, fork);
            rng.shuffle(&mut sides);
            return sides.into_iter().min_by_key(|side| {
                executor.system.detour(side).is_some() && rng.u32(..executor.tuning.rarely) > 0
            });
        }
        let (positive, witness_way) = match *terms.node(fork.condition) {
            Node::Not(of) => (of, false),
            _ => (fork.condition, true),
        };
        let is_narrow =
            matches!(terms.node(positive), Node::Binary(BinaryOp::Eq | BinaryOp::And | BinaryOp::Or, ..));
        let site = (path.machine.instruction(executor.engine.world), site(&path.machine).1);
        let one_in = if is_narrow { sample.rarity } else { 2 };
        let wish = sample.plan.next(site).unwrap_or_else(|| rng.u32(..one_in) == 0);
        // A way that is seldom open must not be left to chance.
        let untried = |way: &bool| !ways.contains(&(site, *way));
        let wish = [wish, !wish].into_iter().find(untried).unwrap_or(wish);
        let other = fork.fails.filter(|_| wish != witness_way);
        let way = witness_way != other.is_some();
        ways.insert((site, way));
        sample.trace.push(site, way);
        path.machine.constraints = other.unwrap_or(fork.holds);
        Some(path)
    }

    fn note_edge(&mut self, executor: &mut Executor<'_, S>, from: Site, machine: &mut Machine) {
        let sample = &mut self.sample;
        let matched = sample.matched.take().unwrap_or(0).min(executor.tuning.longest_match);
        let key = FxBuildHasher.hash_one((from.0, machine.pc(), callers(executor.tuning, machine), matched));
        let edge = self.edges.entry(key).or_insert_with(|| {
            sample.has_new_edge = true;
            Edge { distance: self.distances.of(executor, machine), counts: 0, last: (0, 0) }
        });
        let count = if edge.last.0 == self.runs { edge.last.1.saturating_add(1) } else { 1 };
        let bit = 1 << if count < 8 { count } else { count.ilog2().min(26) + 5 };
        sample.has_new_count |= edge.counts & bit == 0;
        sample.distance = sample.distance.min(edge.distance);
        (edge.last, edge.counts) = ((self.runs, count), edge.counts | bit);
    }
}
