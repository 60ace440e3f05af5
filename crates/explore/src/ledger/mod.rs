//! The runs whose fate is known, and what they prove.
//!
//! A set that names a stand-in may hold runs that do not exist. It can still prove `robust` or `unreachable`, which
//! are about all runs, but gives no witness, no `fragile` and no odds.

mod causes;
mod explainer;
mod overlapping;
mod prover;
mod random_runs;

use std::cmp::Reverse;

use imbl::OrdMap;
use surely_machine::{ABSTRACT, Engine, LUCK, Rejection, World};
use surely_model::ReasonKind;
use surely_odds::Outcomes;
use surely_solver::{Constraints, Model, Quantified};
use surely_term::{Term, Terms};

use self::explainer::Evidence;
pub(crate) use self::overlapping::Overlapping;
pub(crate) use self::prover::Prover;
use crate::Gap;

/// Runs that share a fate.
#[derive(Clone, Copy)]
pub(crate) struct Set {
    pub condition: Term,
    pub paths: u64,
}

impl Default for Set {
    fn default() -> Self {
        Self { condition: Term::FALSE, paths: 0 }
    }
}

impl Set {
    pub fn add(&mut self, terms: &Terms, condition: Term) {
        *self = Self { condition: terms.or(self.condition, condition), paths: self.paths + 1 };
    }
}

/// What one strategy has found: disjoint sets of runs. Its workers share it, and query the solver about a copy.
#[derive(Clone, Default)]
pub(crate) struct Ledger {
    pub hits: Set,
    pub misses: Set,
    pub unexplored: Set,
    /// The runs that met an assumption and broke it. They count neither way, so an assumption binds
    /// only the runs that get to it.
    pub excluded: Set,
    /// The first path that hit or, better, the first that is sure to have a run, or that needed no luck.
    best_hit: Option<Constraints>,
    pub gaps: OrdMap<(ReasonKind, Option<String>), u64>,
}

fn needs_luck(terms: &Terms, constraints: &Constraints) -> bool {
    terms.tags(constraints.conjunction()).intersects(LUCK)
}

/// Whether any of some conditions names a stand-in.
pub(crate) fn is_abstract(terms: &Terms, conditions: &[Term]) -> bool {
    conditions.iter().any(|&condition| terms.tags(condition).intersects(ABSTRACT))
}

/// Ends the search, so that the next has the exact values of the stand-ins in some conditions.
pub(crate) fn refute(engine: &Engine<'_>, conditions: &[Term]) {
    let world = engine.world;
    world.abstractions.refute_among(&world.terms, world.terms.vars(conditions));
    engine.interrupt.raise();
}

impl Ledger {
    /// A run of the best path to hit.
    pub fn best_run(&self) -> Option<&Model> {
        self.best_hit.as_ref().map(Constraints::model)
    }

    /// Refutes the abstractions that keep the sets from being exact, and tells whether there are any. Those that the
    /// hits alone name may not be to blame.
    fn demand_exactness(&self, engine: &Engine<'_>) -> bool {
        let sets = [&[self.misses.condition, self.unexplored.condition][..], &[self.hits.condition]];
        let blamed = sets.into_iter().find(|conditions| is_abstract(&engine.world.terms, conditions));
        blamed.inspect(|conditions| refute(engine, conditions)).is_some()
    }

    fn paths(&self) -> u64 {
        self.hits.paths + self.misses.paths + self.unexplored.paths
    }

    fn add_hit(&mut self, terms: &Terms, constraints: &Constraints) {
        self.hits.add(terms, constraints.conjunction());
        let doubt = |it: &Constraints| (is_abstract(terms, &[it.conjunction()]), needs_luck(terms, it));
        if self.best_hit.as_ref().is_none_or(|best| doubt(constraints) < doubt(best)) {
            self.best_hit = Some(constraints.clone());
        }
    }

    pub fn add_gap(&mut self, reason: ReasonKind, place: Option<String>) {
        *self.gaps.entry((reason, place)).or_default() += 1;
    }

    pub fn sorted_gaps(&self) -> Vec<Gap> {
        let gap = |((reason, place), paths)| Gap { reason, place, paths };
        let mut gaps: Vec<Gap> = self.gaps.clone().into_iter().map(gap).collect();
        gaps.sort_by_key(|gap| Reverse(gap.paths));
        gaps
    }

    /// "On some input, there are runs that are not excluded, and all of them satisfy `body`."
    fn always(&self, terms: &Terms, body: Term) -> Quantified {
        Quantified { universal: LUCK, assumption: terms.not(self.excluded.condition), body }
    }

    /// The outcomes of the runs while some may still wait or, if `is_over`, once none does.
    fn evidence(&self, world: &World, is_over: bool) -> Evidence {
        let terms = &world.terms;
        let [hits, misses, excluded] = [self.hits, self.misses, self.excluded].map(|set| set.condition);
        let others = terms.not(terms.or(hits, excluded));
        let misses = if is_over && self.unexplored.paths == 0 { others } else { misses };
        let pending = match is_over {
            true => Term::FALSE,
            false => terms.and(others, terms.not(terms.or(misses, self.unexplored.condition))),
        };
        let mut evidence = Evidence { outcomes: Outcomes { hits, misses, excluded }, pending };
        // A summary gives all the runs that a loop rejects one draw, which would weigh too much.
        for Rejection { runs, is_neutral, .. } in world.summaries.rejections_in(terms, &[hits, misses]) {
            let Evidence { outcomes: Outcomes { hits, misses, excluded }, pending } = &mut evidence;
            for set in [hits, misses, pending] {
                *set = terms.and(*set, terms.not(runs));
            }
            if is_neutral {
                *excluded = terms.or(*excluded, runs);
            }
        }
        evidence
    }
}
