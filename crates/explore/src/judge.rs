//! The three sets of runs, and what they prove.

use std::collections::BTreeMap;

use surely_machine::{Engine, LUCK, Reason};
use surely_solver::{Budget, Facts, GaveUp, Model, Quantified};
use surely_term::{Term, Terms};

use crate::blame::blame;
use crate::frontier::Effort;
use crate::{Gap, Trigger, Verdict};

/// The most places at which unexplored paths are counted apart.
const MOST_GAPS: usize = 64;
/// Paths that have ended are reviewed after this many turns, however few they are.
const MOST_TURNS_UNREVIEWED: u64 = 256;

/// Runs that share a fate.
#[derive(Clone, Copy)]
struct Runs {
    condition: Term,
    paths: u64,
}

impl Runs {
    const NONE: Self = Self { condition: Term::FALSE, paths: 0 };

    fn add(&mut self, terms: &Terms, condition: Term) {
        *self = Self { condition: terms.or(self.condition, condition), paths: self.paths + 1 };
    }
}

/// What a review has found.
pub(crate) enum Finding {
    Certain(Verdict),
    /// A run that no path has followed, on an input that may yet be robust.
    Lead(Model),
    Nothing,
}

pub(crate) struct Judge {
    hits: Runs,
    misses: Runs,
    unexplored: Runs,
    gaps: BTreeMap<(Reason, Option<String>), u64>,
    /// The first path that hit or, better, the first that needed no luck.
    best_hit: Option<Facts>,
    /// The number of hits with which no trigger is known to be robust.
    hits_tested: u64,
    paths_reviewed: u64,
    turns_unreviewed: u64,
    effort: Effort,
}

fn always(body: Term) -> Quantified {
    Quantified { universal: LUCK, assumption: Term::TRUE, body }
}

impl Judge {
    pub fn new() -> Self {
        Self {
            hits: Runs::NONE,
            misses: Runs::NONE,
            unexplored: Runs::NONE,
            gaps: BTreeMap::new(),
            best_hit: None,
            hits_tested: 0,
            paths_reviewed: 0,
            turns_unreviewed: 0,
            effort: Effort::default(),
        }
    }

    pub fn paths(&self) -> u64 {
        self.hits.paths + self.misses.paths + self.unexplored.paths
    }

    pub fn hit(&mut self, terms: &Terms, facts: &Facts) {
        self.hits.add(terms, facts.conjunction());
        if self.best_hit.is_none() || !terms.tags(facts.conjunction()).intersects(LUCK) {
            self.best_hit = Some(facts.clone());
        }
    }

    pub fn miss(&mut self, terms: &Terms, condition: Term) {
        self.misses.add(terms, condition);
    }

    pub fn leave_unexplored(
        &mut self,
        terms: &Terms,
        condition: Term,
        reason: Reason,
        place: impl FnOnce() -> String,
    ) {
        self.unexplored.add(terms, condition);
        let place = (self.gaps.len() < MOST_GAPS).then(place);
        *self.gaps.entry((reason, place)).or_default() += 1;
    }

    pub fn gaps(&self) -> Vec<Gap> {
        let gap = |((reason, place), paths): (&(Reason, Option<String>), &u64)| Gap {
            reason: reason.clone(),
            place: place.clone(),
            paths: *paths,
        };
        let mut gaps: Vec<Gap> = self.gaps.iter().map(gap).collect();
        gaps.sort_by_key(|gap| std::cmp::Reverse(gap.paths));
        gaps
    }

    /// Looks for a verdict while paths remain. Reviews grow rarer as they grow dearer, so that all of
    /// them together cost a few times the last.
    pub fn review(&mut self, engine: &mut Engine<'_>) -> Finding {
        let Some(best) = &self.best_hit else { return Finding::Nothing };
        let is_sure = !engine.world.terms.tags(best.conjunction()).intersects(LUCK);
        let news = self.paths() - self.paths_reviewed;
        self.turns_unreviewed += 1;
        let is_due = news > self.paths_reviewed / 8
            || news > 0 && (is_sure || self.turns_unreviewed > MOST_TURNS_UNREVIEWED.max(self.paths()));
        if !is_due {
            return Finding::Nothing;
        }
        (self.paths_reviewed, self.turns_unreviewed) = (self.paths(), 0);
        let budget = self.effort.budget();
        let finding = self.find_robust(engine, budget).and_then(|robust| match robust {
            Some(verdict) => Ok(Finding::Certain(verdict)),
            None => self.find_lead(engine, budget),
        });
        finding.unwrap_or_else(|_| {
            self.effort = self.effort.more();
            Finding::Nothing
        })
    }

    /// The verdict once no path remains.
    pub fn conclude(&mut self, engine: &mut Engine<'_>) -> Result<Verdict, GaveUp> {
        let is_complete = self.unexplored.paths == 0;
        if self.hits.paths == 0 {
            return Ok(if is_complete { Verdict::Unreachable } else { Verdict::Unknown });
        }
        if let Some(verdict) = self.find_robust(engine, Budget::UNLIMITED)? {
            return Ok(verdict);
        }
        if is_complete {
            self.misses.condition = engine.world.terms.not(self.hits.condition);
            return Ok(self.fragile(engine));
        }
        Ok(match self.candidate(engine, Budget::UNLIMITED)? {
            Some(_) => self.undecided(&engine.world.terms),
            None => self.fragile(engine),
        })
    }

    /// What is known without another query.
    pub fn undecided(&self, terms: &Terms) -> Verdict {
        self.best_hit.as_ref().map_or(Verdict::Unknown, |best| {
            Verdict::Reachable(trigger(terms, best.conjunction(), best.model()))
        })
    }

    fn find_robust(&mut self, engine: &mut Engine<'_>, budget: Budget) -> Result<Option<Verdict>, GaveUp> {
        let terms = &engine.world.terms;
        let Some(best) = self.best_hit.as_ref().filter(|_| self.hits_tested < self.hits.paths) else {
            return Ok(None);
        };
        let (hits, found) = if terms.tags(best.conjunction()).intersects(LUCK) {
            (self.hits.condition, engine.solver.exists_forall(&always(self.hits.condition), budget)?)
        } else {
            (best.conjunction(), Some(best.model().clone()))
        };
        let Some(model) = found else {
            self.hits_tested = self.hits.paths;
            return Ok(None);
        };
        if engine.solver.confirm(&always(hits), &model, Budget::UNLIMITED)? {
            return Ok(Some(Verdict::Robust(trigger(terms, hits, &model))));
        }
        self.gaps.insert(
            (Reason::new("a robust trigger failed its second check: this is a fault in surely"), None),
            1,
        );
        Ok(Some(self.undecided(terms)))
    }

    /// An input on which no run is known to miss.
    fn candidate(&self, engine: &mut Engine<'_>, budget: Budget) -> Result<Option<Model>, GaveUp> {
        engine.solver.exists_forall(&always(engine.world.terms.not(self.misses.condition)), budget)
    }

    fn find_lead(&self, engine: &mut Engine<'_>, budget: Budget) -> Result<Finding, GaveUp> {
        let Some(candidate) = self.candidate(engine, budget)? else {
            return Ok(Finding::Certain(self.fragile(engine)));
        };
        let followed = engine.world.terms.or(self.hits.condition, self.unexplored.condition);
        Ok(engine
            .solver
            .counterexample(&always(followed), &candidate, budget)?
            .map_or(Finding::Nothing, Finding::Lead))
    }

    fn fragile(&self, engine: &mut Engine<'_>) -> Verdict {
        let Some(best) = &self.best_hit else { return Verdict::Unknown };
        let luck = blame(engine, best.model(), self.hits.condition, self.misses.condition);
        Verdict::Fragile(trigger(&engine.world.terms, best.conjunction(), best.model()), luck)
    }
}

fn trigger(terms: &Terms, condition: Term, model: &Model) -> Trigger {
    let controlled = terms
        .vars(&[condition])
        .into_iter()
        .filter(|&variable| !terms.variable(variable).tags.intersects(LUCK));
    controlled.map(|variable| (variable, model.get(terms, variable))).collect()
}
