//! A search that follows one path at a time to its end, as a fuzzer would, and keeps none of the others.
//!
//! It can find a trigger where there are far too many paths to list, and can never prove that there is none.

use std::hash::BuildHasher;

use fastrand::Rng;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use surely_machine::{Fork, LUCK, Machine, Outcome, Path, System};
use surely_solver::Budget;
use surely_term::{BinaryOp, Node, Term};

use crate::frontier::{Site, site};
use crate::novelty::callers;
use crate::search::Search;
use crate::trail::{Plan, Trail};

/// The blocks that a run may take at first. The limit grows while runs are cut off.
const FIRST_LIMIT: u64 = 1 << 13;
/// Most runs get the first budget for each query, and one in `RARELY` the second.
const BUDGETS: [Budget; 2] = [Budget::conflicts(300), Budget::conflicts(10_000)];
const RARELY: u32 = 32;
/// How many of the runs that came nearest to the goal are kept.
const MOST_NEAREST: usize = 64;
/// Up to this length, a comparison that gets further than before counts as a new edge.
const LONGEST_MATCH: u64 = 32;

struct Edge {
    distance: u32,
    /// A bit for each power of two that a run has taken it as often as.
    counts: u32,
    /// The last run to take it, and how often that did.
    last: (u64, u32),
}

/// What one run did.
struct Sample {
    trail: Trail,
    plan: Plan,
    /// Where the plan is silent, an equality holds one time in this many.
    rarity: u32,
    has_new_edge: bool,
    has_new_count: bool,
    distance: u32,
}

pub(crate) struct Sampler<S> {
    start: Path<S>,
    /// The runs that were excluded before the start.
    excluded: Term,
    rng: Rng,
    runs: u64,
    limit: u64,
    edges: FxHashMap<u64, Edge>,
    /// Each way that some run has taken at a fork.
    ways: FxHashSet<(Site, bool)>,
    /// The trails of the runs that were first to take some edge, or to take one so often.
    pioneers: Vec<Trail>,
    counters: Vec<Trail>,
    nearest: (u32, Vec<Trail>),
}

impl<S> Sampler<S> {
    pub fn new(start: Path<S>, excluded: Term) -> Self {
        let first = || vec![Trail::default()];
        Self {
            start,
            excluded,
            rng: Rng::with_seed(0),
            runs: 0,
            limit: FIRST_LIMIT,
            edges: FxHashMap::default(),
            ways: FxHashSet::default(),
            pioneers: first(),
            counters: first(),
            nearest: (u32::MAX, first()),
        }
    }

    /// A kept trail. The later ones have got further, and are preferred.
    fn pick(&mut self) -> Trail {
        let trails = [&self.pioneers, &self.pioneers, &self.counters, &self.nearest.1][self.rng.usize(..4)];
        let span = trails.len().min(1 << self.rng.u32(..=trails.len().ilog2() + 1));
        trails[trails.len() - self.rng.usize(1..=span)].clone()
    }

    fn keep(&mut self, Sample { trail, has_new_edge, has_new_count, distance, .. }: Sample) {
        let (least, nearest) = &mut self.nearest;
        if distance < *least {
            (*least, *nearest) = (distance, vec![trail.clone()]);
        } else if distance == *least && nearest.len() < MOST_NEAREST {
            nearest.push(trail.clone());
        } else if distance == *least {
            nearest[self.rng.usize(..MOST_NEAREST)] = trail.clone();
        }
        if has_new_edge {
            self.pioneers.push(trail);
        } else if has_new_count {
            self.counters.push(trail);
        }
    }
}

impl<S: System> Search<'_, '_, S> {
    /// Follows a variation on some earlier run.
    ///
    /// Two samples that merge differently may give one draw two names, so their runs must not be pooled.
    /// Only the hits and exclusions of the last one to hit are kept.
    pub fn sample(&mut self, sampler: &mut Sampler<S::State>) {
        let runs = &mut self.judge.runs;
        let earlier = (runs.hits.condition, runs.excluded.condition);
        (runs.hits.condition, runs.excluded.condition) = (Term::FALSE, sampler.excluded);
        self.follow_sample(sampler);
        let runs = &mut self.judge.runs;
        runs.misses.condition = Term::FALSE;
        if runs.hits.condition == Term::FALSE {
            (runs.hits.condition, runs.excluded.condition) = earlier;
        }
    }

    fn follow_sample(&mut self, sampler: &mut Sampler<S::State>) {
        let plan = sampler.pick().vary(&sampler.pick(), &mut sampler.rng);
        let rarity = [2, 5, 16][sampler.rng.usize(..3)];
        let (trail, distance) = (Trail::default(), u32::MAX);
        let mut sample = Sample { trail, plan, rarity, has_new_edge: false, has_new_count: false, distance };
        let budget = BUDGETS[usize::from(sampler.rng.u32(..RARELY) == 0)];
        let (mut running, mut blocks) = (Some(sampler.start.fork()), 0);
        sampler.runs += 1;
        while let Some(mut path) = running.take().filter(|_| !self.should_pause()) {
            blocks += 1;
            if blocks > sampler.limit || self.depth_left(&path) == Some(0) {
                sampler.limit += sampler.limit / if sample.has_new_edge { 2 } else { 256 };
                break;
            }
            let (from, fuel) = (site(&path.machine), path.machine.fuel_for_one_block());
            self.engine.budget = budget;
            running = match self.system.advance(&mut path, self.engine, fuel) {
                Outcome::Paused => Some(path),
                Outcome::Forked(fork) => self.choose(path, *fork, &mut sample, sampler),
                Outcome::Miss | Outcome::Unexplored(_) | Outcome::GaveUp(_) => None,
                outcome => self.file(path, outcome, Default::default()).into_path(),
            };
            if let Some(path) = running.as_mut().filter(|path| path.machine.is_between_blocks()) {
                self.note_edge(sampler, &mut sample, from, &mut path.machine);
            }
        }
        self.frontier.clear();
        self.dropped += 1;
        sampler.keep(sample);
    }

    fn choose(
        &mut self,
        mut path: Path<S::State>,
        fork: Fork,
        sample: &mut Sample,
        Sampler { rng, ways, .. }: &mut Sampler<S::State>,
    ) -> Option<Path<S::State>> {
        let terms = &self.engine.world.terms;
        if terms.tags(fork.condition).intersects(LUCK) {
            let mut sides = self.merged_sides(path, fork);
            rng.shuffle(&mut sides);
            return sides
                .into_iter()
                .min_by_key(|side| self.system.detour(side).is_some() && rng.u32(..RARELY) > 0);
        }
        let (positive, witness_way) = match *terms.node(fork.condition) {
            Node::Not(of) => (of, false),
            _ => (fork.condition, true),
        };
        let is_narrow =
            matches!(terms.node(positive), Node::Binary(BinaryOp::Eq | BinaryOp::And | BinaryOp::Or, ..));
        let site = (path.machine.instruction(self.engine.world), site(&path.machine).1);
        let wish = sample
            .plan
            .next(site)
            .unwrap_or_else(|| rng.u32(..if is_narrow { sample.rarity } else { 2 }) == 0);
        // A way that is seldom open must not be left to chance.
        let untried = |way: &bool| !ways.contains(&(site, *way));
        let wish = [wish, !wish].into_iter().find(untried).unwrap_or(wish);
        let other = fork.fails.filter(|_| wish != witness_way);
        let way = witness_way != other.is_some();
        ways.insert((site, way));
        sample.trail.push(site, way);
        path.machine.facts = other.unwrap_or(fork.holds);
        Some(path)
    }

    fn note_edge(
        &mut self,
        sampler: &mut Sampler<S::State>,
        sample: &mut Sample,
        from: Site,
        machine: &mut Machine,
    ) {
        let matched = std::mem::take(&mut self.engine.matched).min(LONGEST_MATCH);
        let key = FxBuildHasher.hash_one((from.0, machine.pc(), callers(machine), matched));
        let edge = sampler.edges.entry(key).or_insert_with(|| {
            sample.has_new_edge = true;
            Edge { distance: self.distance(machine), counts: 0, last: (0, 0) }
        });
        let count = if edge.last.0 == sampler.runs { edge.last.1.saturating_add(1) } else { 1 };
        let bit = 1 << if count < 8 { count } else { count.ilog2().min(26) + 5 };
        sample.has_new_count |= edge.counts & bit == 0;
        sample.distance = sample.distance.min(edge.distance);
        (edge.last, edge.counts) = ((sampler.runs, count), edge.counts | bit);
    }
}
