//! After the verdict `fragile`: the trigger with the best odds, those odds, and the luck that decides.
//!
//! The verdict came as soon as it was certain, so most runs may still be pending. The explainer has the search
//! follow those that bear on its questions, for about as much work as the verdict took.

use fastrand::Rng;
use surely_machine::{Engine, LUCK};
use surely_odds::{Counter, Method, Odds, Outcomes};
use surely_solver::{Budget, GaveUp, Model};
use surely_term::{Term, Terms};

use super::causes::{find_causes, on_trigger};
use super::random_runs::{better_trigger, draws};
use crate::{Explanation, Tuning};

/// The runs so far.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Evidence {
    pub outcomes: Outcomes,
    /// Those that can still be followed.
    pub pending: Term,
}

impl Evidence {
    fn on_trigger(self, terms: &Terms, run: &Model) -> Self {
        let (Outcomes { hits, misses, excluded }, mut fixed) = (self.outcomes, on_trigger(terms, run));
        let [hits, misses, excluded, pending] =
            [hits, misses, excluded, self.pending].map(|it| fixed.apply(it));
        Self { outcomes: Outcomes { hits, misses, excluded }, pending }
    }
}

enum Stage {
    /// Following the runs on the best trigger so far.
    Settling,
    Ranking,
    /// Following those on a trigger that may be better; and whether one has been followed.
    Trying(Model, bool),
    /// Following any, since the triggers cannot be ranked.
    Widening,
    /// Following up to so many that may show another cause.
    Causes(u32),
}

pub(crate) struct Explainer<'a> {
    /// A run that hits, on the best trigger so far.
    pub witness: Model,
    /// Of that trigger.
    pub explanation: Explanation,
    tuning: &'a Tuning,
    evidence: Evidence,
    stage: Stage,
    /// What the odds were last counted on, and what the causes were last sought in.
    counted: Option<Outcomes>,
    attributed: Option<Evidence>,
    /// The work that the verdict took.
    start: u64,
    /// What has been done since, that the engine does not know of.
    choosing_work: u64,
    counting_steps: u64,
    rng: Rng,
}

pub(crate) fn counter<'a>(engine: &'a Engine<'_>) -> Counter<'a> {
    let world = engine.world;
    Counter::new(&world.terms, &*world.bases, LUCK, &engine.interrupt)
}

impl<'a> Explainer<'a> {
    /// Finds causes at once, so that there is something to tell if the search is interrupted.
    pub fn new(engine: &mut Engine<'_>, tuning: &'a Tuning, witness: Model, evidence: Evidence) -> Self {
        let odds = Err(GaveUp::Interrupted);
        let mut explainer = Self {
            witness,
            explanation: Explanation {
                hits: Term::FALSE,
                causes: Vec::new(),
                odds,
                is_best: false,
                schedules: [None, None],
            },
            tuning,
            evidence,
            stage: Stage::Settling,
            counted: None,
            attributed: None,
            start: engine.work(),
            choosing_work: 0,
            counting_steps: 0,
            rng: Rng::with_seed(0),
        };
        explainer.update_causes(engine, Term::FALSE);
        explainer
    }

    /// Goes on until it needs a run to be followed, and gives that run, or until it is over.
    pub fn next_run(&mut self, engine: &mut Engine<'_>, evidence: Evidence) -> Option<Model> {
        self.evidence = evidence;
        let tuning = self.tuning;
        let last = || Stage::Causes(tuning.most_runs_for_causes);
        while !engine.interrupt.is_raised() {
            let run;
            (run, self.stage) = match std::mem::replace(&mut self.stage, last()) {
                Stage::Settling => match self.settle(engine) {
                    None => (None, Stage::Ranking),
                    run => (run, Stage::Settling),
                },
                Stage::Ranking => (None, self.rank(engine).unwrap_or_else(last)),
                Stage::Trying(trigger, has_followed) => {
                    match self.pending_run(engine, &trigger, self.allowance()) {
                        None => (None, if has_followed { Stage::Ranking } else { last() }),
                        run => (run, Stage::Trying(trigger, true)),
                    }
                }
                Stage::Widening => match self.any_pending_run(engine) {
                    None => {
                        self.try_candidates(engine);
                        (None, last())
                    }
                    run => (run, Stage::Widening),
                },
                Stage::Causes(runs_left) => match self.update_causes(engine, self.evidence.pending) {
                    Some(run) if runs_left > 0 => (Some(run), Stage::Causes(runs_left - 1)),
                    _ => {
                        self.count(engine);
                        break;
                    }
                },
            };
            if run.is_some() {
                return run;
            }
        }
        None
    }

    /// The work that following runs may take.
    fn allowance(&self) -> u64 {
        (self.start / 2).max(self.tuning.least_allowance)
    }

    /// What is left of an allowance, if anything is, after charging it for one more run.
    fn charge(&mut self, engine: &Engine<'_>, pending: Term, allowance: u64) -> Option<Budget> {
        self.choosing_work += self.tuning.work_per_run
            + engine.world.terms.post_order(&[pending]).len() as u64 / self.tuning.steps_per_work;
        allowance.checked_sub(engine.work() - self.start + self.choosing_work).map(Budget::conflicts)
    }

    fn may_count(&self) -> bool {
        let Tuning { counting_allowances, steps_per_work, least_allowance, .. } = *self.tuning;
        self.counting_steps < counting_allowances * steps_per_work * least_allowance.max(self.start / 16)
    }

    /// A run that would narrow the bounds on the best trigger's odds, if that is worth the work.
    fn settle(&mut self, engine: &mut Engine<'_>) -> Option<Model> {
        if self.counted.is_none() {
            self.count(engine);
        }
        let allowance = match &self.explanation.odds {
            Ok(odds) if odds.unknown == 0.0 => return None,
            Ok(odds) if !odds.is_settled() => self.start.max(self.tuning.least_allowance_if_loose),
            _ => self.allowance(),
        };
        self.pending_run(engine, &self.witness.clone(), allowance)
    }

    /// A pending run on a trigger, unless an allowance is spent. Likely runs come first.
    fn pending_run(&mut self, engine: &mut Engine<'_>, trigger: &Model, allowance: u64) -> Option<Model> {
        let (terms, budget) = (&engine.world.terms, self.charge(engine, self.evidence.pending, allowance)?);
        let pending = on_trigger(terms, trigger).apply(self.evidence.pending);
        let drawn = draws(terms, &mut self.rng, trigger, pending)
            .take(self.tuning.random_draws)
            .find(|run| run.evaluate(terms, pending) == 1);
        drawn.or_else(|| run_on(engine, trigger, pending, budget))
    }

    fn any_pending_run(&mut self, engine: &mut Engine<'_>) -> Option<Model> {
        let budget = self.charge(engine, self.evidence.pending, self.allowance())?;
        engine.solver.satisfy(&[self.evidence.pending], budget).ok()?
    }

    /// Has a counter do something, and accounts for its work.
    fn counting<T>(&mut self, engine: &Engine<'_>, task: impl FnOnce(&mut Counter<'_>) -> T) -> T {
        // A count may try several methods, and is one of several.
        let mut counter = counter(engine).allowing(self.start.saturating_mul(self.tuning.steps_per_work) / 8);
        let result = task(&mut counter);
        self.counting_steps += counter.steps();
        result
    }

    fn odds_of(&mut self, engine: &Engine<'_>, trigger: &Model) -> Result<Odds, GaveUp> {
        let outcomes = self.evidence.outcomes;
        self.counting(engine, |counter| counter.odds(outcomes, trigger))
    }

    /// Brings the odds up to date. If that fails, the earlier ones still hold.
    fn count(&mut self, engine: &Engine<'_>) {
        let outcomes = self.evidence.on_trigger(&engine.world.terms, &self.witness).outcomes;
        if self.counted.replace(outcomes) != Some(outcomes) {
            let odds = self.odds_of(engine, &self.witness.clone());
            if odds.is_ok() || self.explanation.odds.is_err() {
                self.explanation.odds = odds;
            }
        }
    }

    /// Takes a better trigger if there is one, and tells what to follow next.
    fn rank(&mut self, engine: &mut Engine<'_>) -> Option<Stage> {
        let (terms, witness, outcomes) = (&engine.world.terms, self.witness.clone(), self.evidence.outcomes);
        if self.evidence.on_trigger(terms, &witness).outcomes == outcomes {
            // No known fate depends on the trigger, but that of a run which was not followed may.
            let unknown = terms.not(terms.any([outcomes.hits, outcomes.misses, outcomes.excluded]));
            let found = engine.solver.satisfy(&[unknown], Budget::conflicts(self.allowance()));
            self.explanation.is_best = matches!(found, Ok(None));
            return None;
        }
        // If one trigger's runs are too tangled for a diagram, so are those of all.
        let is_tangled = !matches!(self.explanation.odds, Ok(Odds { method: Method::Exact, .. }));
        let ranking = (!is_tangled && self.may_count())
            .then(|| self.counting(engine, |counter| counter.rank(outcomes, &witness)));
        let Some(Ok(ranking)) = ranking else { return Some(Stage::Widening) };
        if let Some(better) = &ranking.better {
            self.adopt(engine, better)?;
        }
        self.explanation.is_best = ranking.is_proved;
        match (ranking.better, ranking.hopeful) {
            _ if ranking.is_proved => None,
            (Some(_), _) => Some(Stage::Settling),
            (None, Some(trigger)) => Some(Stage::Trying(trigger, false)),
            (None, None) => Some(Stage::Widening),
        }
    }

    /// Takes triggers that do better on a sample, for as long as a count agrees.
    fn try_candidates(&mut self, engine: &mut Engine<'_>) -> Option<()> {
        for _ in 0..self.tuning.most_candidates {
            let (hits, effort) = (self.evidence.outcomes.hits, self.allowance());
            let trigger = better_trigger(engine, self.tuning, &mut self.rng, &self.witness, hits, effort)?;
            self.count(engine);
            let theirs = self.odds_of(engine, &trigger).ok()?;
            (theirs.low > self.explanation.odds.as_ref().ok()?.low).then_some(())?;
            self.adopt(engine, &trigger)?;
            self.counted = Some(self.evidence.on_trigger(&engine.world.terms, &trigger).outcomes);
            self.explanation.odds = Ok(theirs);
        }
        Some(())
    }

    /// Makes a trigger the best so far, if a run on it that hits can be found.
    fn adopt(&mut self, engine: &mut Engine<'_>, trigger: &Model) -> Option<()> {
        let hits = on_trigger(&engine.world.terms, trigger).apply(self.evidence.outcomes.hits);
        let witness = run_on(engine, trigger, hits, Budget::conflicts(self.allowance()))?;
        let earlier = (std::mem::replace(&mut self.witness, witness), self.explanation.clone());
        (self.attributed, self.counted, self.explanation.odds) = (None, None, Err(GaveUp::Interrupted));
        self.update_causes(engine, Term::FALSE);
        if engine.interrupt.is_raised() {
            (self.witness, self.explanation) = earlier;
            return None;
        }
        Some(())
    }

    /// Brings the causes up to date, and gives a `pending` run that may add to them.
    fn update_causes(&mut self, engine: &mut Engine<'_>, pending: Term) -> Option<Model> {
        let evidence = Evidence { pending, ..self.evidence }.on_trigger(&engine.world.terms, &self.witness);
        let earlier = self.attributed.replace(evidence);
        if earlier == Some(evidence) {
            return None;
        }
        let (causes, run) = find_causes(engine, self.tuning, &self.witness, evidence);
        // An interrupted query names every source.
        if earlier.is_none() || !engine.interrupt.is_raised() {
            (self.explanation.causes, self.explanation.hits) = (causes, evidence.outcomes.hits);
        }
        run
    }
}

/// A run on a trigger that meets a condition on luck alone.
fn run_on(engine: &mut Engine<'_>, trigger: &Model, condition: Term, budget: Budget) -> Option<Model> {
    let (terms, mut run) = (&engine.world.terms, trigger.clone());
    let found = engine.solver.satisfy(&[condition], budget).ok()??;
    let variables = terms.vars(&[condition]).into_iter().chain(found.iter().map(|(variable, _)| variable));
    let luck = variables.filter(|&variable| terms.variable(variable).tags.intersects(LUCK));
    run.extend(luck.map(|variable| (variable, found.get(terms, variable))));
    Some(run)
}
