//! The runs whose fate is known.

use std::collections::BTreeMap;

use surely_machine::{LUCK, Reason, Rejection, World};
use surely_odds::Fates;
use surely_solver::{Facts, Quantified};
use surely_term::{Term, Terms};

use crate::Gap;
use crate::inquiry::Evidence;

/// The most places at which unexplored paths are counted apart.
const MOST_GAPS: usize = 64;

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

    fn absorb(&mut self, terms: &Terms, other: Self) {
        *self =
            Self { condition: terms.or(self.condition, other.condition), paths: self.paths + other.paths };
    }
}

/// Disjoint sets of runs.
#[derive(Default)]
pub(crate) struct Runs {
    pub hits: Set,
    pub misses: Set,
    pub unexplored: Set,
    /// The runs that met an assumption and broke it. They count neither way, so an assumption binds
    /// only the runs that get to it.
    pub excluded: Set,
    /// The first path that hit or, better, the first that needed no luck.
    pub best_hit: Option<Facts>,
    /// The last path that hit.
    pub last_hit: Option<Facts>,
    gaps: BTreeMap<(Reason, Option<String>), u64>,
}

pub(crate) fn needs_luck(terms: &Terms, facts: &Facts) -> bool {
    terms.tags(facts.conjunction()).intersects(LUCK)
}

impl Runs {
    pub fn paths(&self) -> u64 {
        self.hits.paths + self.misses.paths + self.unexplored.paths
    }

    pub fn hit(&mut self, terms: &Terms, facts: &Facts) {
        self.hits.add(terms, facts.conjunction());
        self.note_hit(terms, facts);
    }

    /// Adds the runs that another thread has followed.
    pub fn absorb(&mut self, terms: &Terms, other: Self) {
        self.hits.absorb(terms, other.hits);
        self.misses.absorb(terms, other.misses);
        self.unexplored.absorb(terms, other.unexplored);
        self.excluded.absorb(terms, other.excluded);
        other.best_hit.iter().chain(&other.last_hit).for_each(|facts| self.note_hit(terms, facts));
        other.gaps.into_iter().for_each(|(gap, paths)| *self.gaps.entry(gap).or_default() += paths);
    }

    fn note_hit(&mut self, terms: &Terms, facts: &Facts) {
        if self.best_hit.as_ref().is_none_or(|best| needs_luck(terms, best) && !needs_luck(terms, facts)) {
            self.best_hit = Some(facts.clone());
        }
        self.last_hit = Some(facts.clone());
    }

    pub fn leave_unexplored(
        &mut self,
        terms: &Terms,
        condition: Term,
        reason: Reason,
        place: impl FnOnce() -> String,
    ) {
        self.unexplored.add(terms, condition);
        self.explain(reason, (self.gaps.len() < MOST_GAPS).then(place));
    }

    pub fn explain(&mut self, reason: Reason, place: Option<String>) {
        *self.gaps.entry((reason, place)).or_default() += 1;
    }

    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps: Vec<Gap> = self
            .gaps
            .clone()
            .into_iter()
            .map(|((reason, place), paths)| Gap { reason, place, paths })
            .collect();
        gaps.sort_by_key(|gap| std::cmp::Reverse(gap.paths));
        gaps
    }

    /// "On some input, there are runs that are not excluded, and all of them satisfy `body`."
    pub fn always(&self, terms: &Terms, body: Term) -> Quantified {
        Quantified { universal: LUCK, assumption: terms.not(self.excluded.condition), body }
    }

    /// The fates of the runs while some may still wait or, if `is_over`, once none does.
    pub fn evidence(&self, world: &World, is_over: bool) -> Evidence {
        let terms = &world.terms;
        let [hits, misses, excluded] = [self.hits, self.misses, self.excluded].map(|set| set.condition);
        let others = terms.not(terms.or(hits, excluded));
        let misses = if is_over && self.unexplored.paths == 0 { others } else { misses };
        let waiting = match is_over {
            true => Term::FALSE,
            false => terms.and(others, terms.not(terms.or(misses, self.unexplored.condition))),
        };
        let mut evidence = Evidence { fates: Fates { hits, misses, excluded }, waiting };
        // A summary gives all the runs that a loop rejects one draw, which would weigh too much.
        for Rejection { runs, is_neutral, .. } in world.summaries.rejections_in(terms, &[hits, misses]) {
            let Evidence { fates: Fates { hits, misses, excluded }, waiting } = &mut evidence;
            for set in [hits, misses, waiting] {
                *set = terms.and(*set, terms.not(runs));
            }
            if is_neutral {
                *excluded = terms.or(*excluded, runs);
            }
        }
        evidence
    }
}
