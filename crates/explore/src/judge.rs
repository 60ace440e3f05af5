//! What the runs so far prove, and when to ask.

use std::time::{Duration, Instant};

use surely_machine::{Engine, LUCK, Reason};
use surely_solver::{Budget, Facts, GaveUp, Model};
use surely_term::{Term, Terms};

use crate::algorithm::{Policy, Test, Timing};
use crate::frontier::Effort;
use crate::inquiry::{Inquiry, counter};
use crate::runs::{Runs, needs_luck};
use crate::{Trigger, Verdict};

/// The work of a review that the search need not match before the next. Reviews that cost more take at
/// most half of all the work.
const FREE_REVIEW: u64 = 64;

/// What a review has found.
pub(crate) enum Finding {
    Certain(Verdict),
    /// A run that no path has followed, on an input that may yet be robust or whose odds are wanted.
    Lead(Model),
    Nothing,
}

pub(crate) struct Judge {
    pub runs: Runs,
    policy: Policy,
    /// The numbers of hits and of exclusions with which the last test of the hits failed.
    tested: (u64, u64),
    paths_reviewed: u64,
    /// The work after which the next review is due.
    next_review: u64,
    effort: Effort,
    /// Once no trigger can be robust.
    inquiry: Option<Inquiry>,
    pub odds_time: Duration,
}

impl Judge {
    pub fn new(policy: Policy) -> Self {
        Self {
            runs: Runs::default(),
            policy,
            tested: (0, 0),
            paths_reviewed: 0,
            next_review: 0,
            effort: Effort::default(),
            inquiry: None,
            odds_time: Duration::ZERO,
        }
    }

    /// Whether the verdict is certain to be `fragile`, and the search goes on only to explain it.
    pub fn is_decided(&self) -> bool {
        self.inquiry.is_some()
    }

    /// Looks for a verdict just after a path has hit.
    pub fn after_hit(&mut self, engine: &mut Engine<'_>) -> Option<Verdict> {
        (self.policy.timing == Timing::AtEachHit)
            .then(|| self.test_hits(engine, Budget::UNLIMITED).ok()?)
            .flatten()
    }

    /// Looks for a verdict between turns, if there is news and the search has earned a review.
    pub fn review(&mut self, engine: &mut Engine<'_>) -> Finding {
        let Some(best) = self.runs.best_hit.as_ref().filter(|_| self.policy.timing == Timing::Adaptive)
        else {
            return Finding::Nothing;
        };
        if self.is_decided() {
            return self.inquire(engine, false);
        }
        let (start, paths) = (engine.work(), self.runs.paths());
        let is_due = paths > self.paths_reviewed && start >= self.next_review;
        if !is_due && needs_luck(&engine.world.terms, best) {
            return Finding::Nothing;
        }
        let budget = self.effort.budget();
        let finding = self.test_hits(engine, budget).and_then(|robust| match robust {
            Some(verdict) => Ok(Finding::Certain(verdict)),
            None => self.find_lead(engine, budget),
        });
        // A review also walks the condition of every path, which the solver does not count.
        let end = engine.work();
        self.next_review = end + (end - start + paths).saturating_sub(FREE_REVIEW);
        match finding {
            Ok(_) => self.paths_reviewed = paths,
            Err(_) => self.effort = self.effort.more(),
        }
        finding.unwrap_or(Finding::Nothing)
    }

    /// Holds no review until the engine has done this much work, unless a hit needs no luck.
    pub fn put_off_review(&mut self, until: u64) {
        self.next_review = self.next_review.max(until);
    }

    /// The verdict once no path remains.
    pub fn conclude(&mut self, engine: &mut Engine<'_>) -> Result<Verdict, GaveUp> {
        let terms = &engine.world.terms;
        let is_complete = self.runs.unexplored.paths == 0;
        if self.runs.hits.paths == 0 {
            return Ok(match is_complete {
                true if self.runs.misses.paths == 0 => Verdict::Contradictory,
                true => Verdict::Unreachable,
                false => Verdict::Unknown,
            });
        }
        if !self.is_decided()
            && let Some(verdict) = self.test_hits(engine, Budget::UNLIMITED)?
        {
            return Ok(verdict);
        }
        if self.policy.test == Test::EachPath {
            let reason =
                Reason::new("no single path to the goal is robust, and this algorithm does not combine them");
            self.runs.explain(reason.remedy("--algorithm auto does"), None);
        } else if is_complete
            || self.is_decided()
            || self.policy.timing == Timing::Adaptive && self.candidate(engine, Budget::UNLIMITED)?.is_none()
        {
            self.inquire(engine, true);
        }
        Ok(match (self.known(terms), &self.runs.best_hit) {
            (Verdict::Reachable(trigger, _), Some(best)) => {
                let fates = self.runs.evidence(engine.world, true).fates;
                let odds = timed(&mut self.odds_time, engine, |it| counter(it).odds(fates, best.model()));
                Verdict::Reachable(trigger, odds.ok())
            }
            (verdict, _) => verdict,
        })
    }

    /// What is known without another query.
    pub fn known(&self, terms: &Terms) -> Verdict {
        let Some(best) = &self.runs.best_hit else { return Verdict::Unknown };
        match &self.inquiry {
            Some(Inquiry { witness, explanation, .. }) => {
                Verdict::Fragile(trigger(terms, best.conjunction(), witness), Box::new(explanation.clone()))
            }
            None => Verdict::Reachable(trigger(terms, best.conjunction(), best.model()), None),
        }
    }

    /// The verdict, if the hits pass the algorithm's test.
    fn test_hits(&mut self, engine: &mut Engine<'_>, budget: Budget) -> Result<Option<Verdict>, GaveUp> {
        let (terms, runs) = (&engine.world.terms, &self.runs);
        let state = (runs.hits.paths, runs.excluded.paths);
        let (Some(best), Some(last), true) = (&runs.best_hit, &runs.last_hit, state != self.tested) else {
            return Ok(None);
        };
        let (hits, hint) = match self.policy.test {
            Test::Exists => return Ok(Some(self.known(terms))),
            _ if !needs_luck(terms, best) => (best.conjunction(), best.model()),
            Test::EachPath => (last.conjunction(), last.model()),
            Test::AllPaths => (runs.hits.condition, last.model()),
        };
        let question = runs.always(terms, hits);
        let found = match terms.tags(hits).intersects(LUCK) {
            true => engine.solver.exists_forall_near(&question, hint, budget)?,
            false if needs_luck(terms, best) => engine.solver.satisfy(&[hits], budget)?,
            false => Some(hint.clone()),
        };
        let Some(model) = found else {
            self.tested = state;
            return Ok(None);
        };
        if engine.solver.confirm(&question, &model, Budget::UNLIMITED)? {
            return Ok(Some(Verdict::Robust(trigger(terms, hits, &model), question)));
        }
        self.runs.explain(
            Reason::new("a robust trigger failed its second check: this is a fault in surely"),
            None,
        );
        Ok(Some(self.known(terms)))
    }

    /// An input on which no run is known to miss.
    fn candidate(&self, engine: &mut Engine<'_>, budget: Budget) -> Result<Option<Model>, GaveUp> {
        let terms = &engine.world.terms;
        engine.solver.exists_forall(&self.runs.always(terms, terms.not(self.runs.misses.condition)), budget)
    }

    fn find_lead(&mut self, engine: &mut Engine<'_>, budget: Budget) -> Result<Finding, GaveUp> {
        let (terms, runs) = (&engine.world.terms, &self.runs);
        let followed = runs.always(terms, terms.or(runs.hits.condition, runs.unexplored.condition));
        // An input that has hit is the likeliest to hit with other luck too, until it is known to miss.
        if let Some(hit) = runs.last_hit.as_ref().map(Facts::model)
            && let never_misses = runs.always(terms, terms.not(runs.misses.condition))
            && engine.solver.counterexample(&never_misses, hit, budget)?.is_none()
            && let Some(lead) = engine.solver.counterexample(&followed, hit, budget)?
        {
            return Ok(Finding::Lead(lead));
        }
        let Some(candidate) = self.candidate(engine, budget)? else {
            return Ok(self.inquire(engine, false));
        };
        Ok(engine
            .solver
            .counterexample(&followed, &candidate, budget)?
            .map_or(Finding::Nothing, Finding::Lead))
    }

    /// Notes that no trigger is robust. Gives the verdict, unless following one more run may help to explain it.
    fn inquire(&mut self, engine: &mut Engine<'_>, is_over: bool) -> Finding {
        let terms = &engine.world.terms;
        let Some(best) = &self.runs.best_hit else { return Finding::Nothing };
        let evidence = self.runs.evidence(engine.world, is_over);
        let lead = timed(&mut self.odds_time, engine, |engine| {
            let begin = || {
                let mut witness = best.model().clone();
                for rejection in engine.world.summaries.rejections_in(terms, &[best.conjunction()]) {
                    rejection.normalise(terms, &mut witness);
                }
                Inquiry::new(engine, witness, evidence)
            };
            self.inquiry.get_or_insert_with(begin).pursue(engine, evidence)
        });
        lead.map_or_else(|| Finding::Certain(self.known(terms)), Finding::Lead)
    }
}

/// Does a task, and adds its time to `total`. The solver keeps that of the queries.
fn timed<T>(total: &mut Duration, engine: &mut Engine<'_>, task: impl FnOnce(&mut Engine<'_>) -> T) -> T {
    let (start, solving) = (Instant::now(), engine.solver.time());
    let result = task(engine);
    *total += start.elapsed().saturating_sub(engine.solver.time() - solving);
    result
}

/// The controlled variables that the model mentions or the condition does.
fn trigger(terms: &Terms, condition: Term, model: &Model) -> Trigger {
    let mut variables = terms.vars(&[condition]);
    variables.extend(model.iter().map(|(variable, _)| variable));
    variables.retain(|&variable| !terms.variable(variable).tags.intersects(LUCK));
    variables.sort_unstable();
    variables.dedup();
    variables.into_iter().map(|variable| (variable, model.get(terms, variable))).collect()
}
