//! After the verdict `fragile`: the trigger with the best odds, those odds, and the luck to blame.
//!
//! The verdict came as soon as it was certain, so most runs may still be waiting. The inquiry has the search
//! follow those that bear on its questions, for about as much work as the verdict took.

mod sample;

use fastrand::Rng;
use surely_machine::{Engine, LUCK};
use surely_odds::{Counter, Fates, Method, Odds};
use surely_solver::{Budget, GaveUp, Model};
use surely_term::{Term, Terms};

use self::sample::{challenger, draws};
use crate::Explanation;
use crate::blame::{Blame, blame, on_trigger};

/// The work that following runs may take however quick the verdict was, in the units of [`Engine::work`].
const LEAST_ALLOWANCE: u64 = 1_000;
/// The same, while the bounds on the odds say little.
const LEAST_ALLOWANCE_IF_LOOSE: u64 = 12_000;
/// The steps of counting that take as long as one unit of work.
const STEPS_PER_WORK: u64 = 100;
/// No better trigger is looked for once counting has taken this many allowances.
const COUNTING_ALLOWANCES: u64 = 12;
/// What following a lead counts as, besides the search's own work.
const WORK_PER_LEAD: u64 = 8;
/// How many more paths are followed at the end, to see which luck is to blame.
const MOST_LEADS_FOR_BLAME: u32 = 12;
/// How many runs are drawn at random, in search of a likely one that waits.
const DRAWS: usize = 8;
/// How many triggers are tried one by one, where they cannot be ranked all at once.
const MOST_CHALLENGERS: usize = 3;

/// The runs so far.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Evidence {
    pub fates: Fates,
    /// Those that can still be followed.
    pub waiting: Term,
}

impl Evidence {
    fn on_trigger(self, terms: &Terms, run: &Model) -> Self {
        let (Fates { hits, misses, excluded }, mut fixed) = (self.fates, on_trigger(terms, run));
        let [hits, misses, excluded, waiting] =
            [hits, misses, excluded, self.waiting].map(|it| fixed.apply(it));
        Self { fates: Fates { hits, misses, excluded }, waiting }
    }
}

enum Stage {
    /// Following the runs on the best trigger so far.
    Settling,
    Ranking,
    /// Following those on a trigger that may be better.
    Trying {
        trigger: Model,
        has_followed: bool,
    },
    /// Following any, since the triggers cannot be ranked.
    Widening,
    Blaming {
        leads_left: u32,
    },
}

impl Stage {
    const LAST: Self = Self::Blaming { leads_left: MOST_LEADS_FOR_BLAME };
}

pub(crate) struct Inquiry {
    /// A run that hits, on the best trigger so far.
    pub witness: Model,
    /// Of that trigger.
    pub explanation: Explanation,
    stage: Stage,
    /// What the odds were last counted on, and what the blame was last laid on.
    counted: Option<Fates>,
    blamed: Option<Evidence>,
    /// The work that the verdict took.
    start: u64,
    /// What has been done since, that the engine does not know of.
    lead_work: u64,
    counting_steps: u64,
    rng: Rng,
}

pub(crate) fn counter<'a>(engine: &'a Engine<'_>) -> Counter<'a> {
    let world = engine.world;
    Counter::new(&world.terms, &*world.bases, LUCK, &engine.interrupt)
}

impl Inquiry {
    /// Lays the blame at once, so that there is something to tell if the search is interrupted.
    pub fn new(engine: &mut Engine<'_>, witness: Model, evidence: Evidence) -> Self {
        let start = engine.work();
        let mut inquiry = Self {
            witness,
            explanation: Explanation {
                hits: Term::FALSE,
                causes: Vec::new(),
                odds: Err(GaveUp::Interrupted),
                is_best: false,
            },
            stage: Stage::Settling,
            counted: None,
            blamed: None,
            start,
            lead_work: 0,
            counting_steps: 0,
            rng: Rng::with_seed(0),
        };
        inquiry.lay_blame(engine, Evidence { waiting: Term::FALSE, ..evidence });
        inquiry
    }

    /// Goes on until it needs a run to be followed, and gives that run, or until it is over.
    pub fn pursue(&mut self, engine: &mut Engine<'_>, evidence: Evidence) -> Option<Model> {
        while !engine.interrupt.is_raised() {
            let lead;
            (lead, self.stage) = match std::mem::replace(&mut self.stage, Stage::LAST) {
                Stage::Settling => match self.settle(engine, evidence) {
                    None => (None, Stage::Ranking),
                    lead => (lead, Stage::Settling),
                },
                Stage::Ranking => (None, self.rank(engine, evidence).unwrap_or(Stage::LAST)),
                Stage::Trying { trigger, has_followed } => {
                    match self.lead(engine, evidence, &trigger, self.allowance()) {
                        None => (None, if has_followed { Stage::Ranking } else { Stage::LAST }),
                        lead => (lead, Stage::Trying { trigger, has_followed: true }),
                    }
                }
                Stage::Widening => match self.any_lead(engine, evidence) {
                    None => {
                        self.hear_challengers(engine, evidence);
                        (None, Stage::LAST)
                    }
                    lead => (lead, Stage::Widening),
                },
                Stage::Blaming { leads_left } => match self.lay_blame(engine, evidence) {
                    Some(lead) if leads_left > 0 => {
                        (Some(lead), Stage::Blaming { leads_left: leads_left - 1 })
                    }
                    _ => {
                        self.count(engine, evidence);
                        break;
                    }
                },
            };
            if lead.is_some() {
                return lead;
            }
        }
        None
    }

    /// The work that following runs may take.
    fn allowance(&self) -> u64 {
        (self.start / 2).max(LEAST_ALLOWANCE)
    }

    /// What is left of an allowance, if anything is, after charging it for one more lead.
    fn charge(&mut self, engine: &Engine<'_>, waiting: Term, allowance: u64) -> Option<Budget> {
        self.lead_work +=
            WORK_PER_LEAD + engine.world.terms.post_order(&[waiting]).len() as u64 / STEPS_PER_WORK;
        allowance.checked_sub(engine.work() - self.start + self.lead_work).map(Budget::conflicts)
    }

    fn may_count(&self) -> bool {
        self.counting_steps < COUNTING_ALLOWANCES * STEPS_PER_WORK * LEAST_ALLOWANCE.max(self.start / 16)
    }

    /// A run that would narrow the bounds on the best trigger's odds, if that is worth the work.
    fn settle(&mut self, engine: &mut Engine<'_>, evidence: Evidence) -> Option<Model> {
        if self.counted.is_none() {
            self.count(engine, evidence);
        }
        let allowance = match &self.explanation.odds {
            Ok(odds) if odds.unknown == 0.0 => return None,
            Ok(odds) if !odds.is_settled() => self.start.max(LEAST_ALLOWANCE_IF_LOOSE),
            _ => self.allowance(),
        };
        self.lead(engine, evidence, &self.witness.clone(), allowance)
    }

    /// A waiting run on a trigger, unless an allowance is spent. Likely runs come first.
    fn lead(
        &mut self,
        engine: &mut Engine<'_>,
        evidence: Evidence,
        trigger: &Model,
        allowance: u64,
    ) -> Option<Model> {
        let (terms, budget) = (&engine.world.terms, self.charge(engine, evidence.waiting, allowance)?);
        let waiting = on_trigger(terms, trigger).apply(evidence.waiting);
        let drawn = draws(terms, &mut self.rng, trigger, waiting)
            .take(DRAWS)
            .find(|run| run.evaluate(terms, waiting) == 1);
        drawn.or_else(|| run_on(engine, trigger, waiting, budget))
    }

    fn any_lead(&mut self, engine: &mut Engine<'_>, evidence: Evidence) -> Option<Model> {
        let budget = self.charge(engine, evidence.waiting, self.allowance())?;
        engine.solver.satisfy(&[evidence.waiting], budget).ok()?
    }

    /// Has a counter do something, and accounts for its work.
    fn counting<T>(&mut self, engine: &Engine<'_>, task: impl FnOnce(&mut Counter<'_>) -> T) -> T {
        // A count may try several methods, and is one of several.
        let mut counter = counter(engine).allowing(self.start.saturating_mul(STEPS_PER_WORK) / 8);
        let result = task(&mut counter);
        self.counting_steps += counter.steps();
        result
    }

    fn odds_of(&mut self, engine: &Engine<'_>, fates: Fates, trigger: &Model) -> Result<Odds, GaveUp> {
        self.counting(engine, |counter| counter.odds(fates, trigger))
    }

    /// Brings the odds up to date. If that fails, the earlier ones still hold.
    fn count(&mut self, engine: &Engine<'_>, evidence: Evidence) {
        let fates = evidence.on_trigger(&engine.world.terms, &self.witness).fates;
        if self.counted.replace(fates) != Some(fates) {
            let odds = self.odds_of(engine, evidence.fates, &self.witness.clone());
            if odds.is_ok() || self.explanation.odds.is_err() {
                self.explanation.odds = odds;
            }
        }
    }

    /// Takes a better trigger if there is one, and tells what to follow next.
    fn rank(&mut self, engine: &mut Engine<'_>, evidence: Evidence) -> Option<Stage> {
        let (terms, witness) = (&engine.world.terms, self.witness.clone());
        if evidence.on_trigger(terms, &witness).fates == evidence.fates {
            // No known fate depends on the trigger, but that of a run which was not followed may.
            let Fates { hits, misses, excluded } = evidence.fates;
            let unknown = terms.not(terms.any([hits, misses, excluded]));
            let found = engine.solver.satisfy(&[unknown], Budget::conflicts(self.allowance()));
            self.explanation.is_best = matches!(found, Ok(None));
            return None;
        }
        // If one trigger's runs are too tangled for a diagram, so are those of all.
        let is_tangled = !matches!(self.explanation.odds, Ok(Odds { method: Method::Exact, .. }));
        let ranking = (!is_tangled && self.may_count())
            .then(|| self.counting(engine, |counter| counter.rank(evidence.fates, &witness)));
        let Some(Ok(ranking)) = ranking else { return Some(Stage::Widening) };
        if let Some(better) = &ranking.better {
            self.adopt(engine, evidence, better)?;
        }
        self.explanation.is_best = ranking.is_proved;
        match (ranking.better, ranking.hopeful) {
            _ if ranking.is_proved => None,
            (Some(_), _) => Some(Stage::Settling),
            (None, Some(trigger)) => Some(Stage::Trying { trigger, has_followed: false }),
            (None, None) => Some(Stage::Widening),
        }
    }

    /// Takes triggers that do better on a sample, for as long as a count agrees.
    fn hear_challengers(&mut self, engine: &mut Engine<'_>, evidence: Evidence) -> Option<()> {
        for _ in 0..MOST_CHALLENGERS {
            let effort = self.allowance();
            let trigger = challenger(engine, &mut self.rng, &self.witness, evidence.fates.hits, effort)?;
            self.count(engine, evidence);
            let theirs = self.odds_of(engine, evidence.fates, &trigger).ok()?;
            (theirs.low > self.explanation.odds.as_ref().ok()?.low).then_some(())?;
            self.adopt(engine, evidence, &trigger)?;
            self.counted = Some(evidence.on_trigger(&engine.world.terms, &trigger).fates);
            self.explanation.odds = Ok(theirs);
        }
        Some(())
    }

    /// Makes a trigger the best so far, if a run on it that hits can be found.
    fn adopt(&mut self, engine: &mut Engine<'_>, evidence: Evidence, trigger: &Model) -> Option<()> {
        let hits = on_trigger(&engine.world.terms, trigger).apply(evidence.fates.hits);
        let witness = run_on(engine, trigger, hits, Budget::conflicts(self.allowance()))?;
        let earlier = (std::mem::replace(&mut self.witness, witness), self.explanation.clone());
        (self.blamed, self.counted, self.explanation.odds) = (None, None, Err(GaveUp::Interrupted));
        self.lay_blame(engine, Evidence { waiting: Term::FALSE, ..evidence });
        if engine.interrupt.is_raised() {
            (self.witness, self.explanation) = earlier;
            return None;
        }
        Some(())
    }

    /// Brings the blame up to date, and gives a run that may add to it.
    fn lay_blame(&mut self, engine: &mut Engine<'_>, evidence: Evidence) -> Option<Model> {
        let evidence = evidence.on_trigger(&engine.world.terms, &self.witness);
        let earlier = self.blamed.replace(evidence);
        if earlier == Some(evidence) {
            return None;
        }
        let Blame { causes, lead } = blame(engine, &self.witness, evidence.fates, evidence.waiting);
        // An interrupted query blames every source.
        if earlier.is_none() || !engine.interrupt.is_raised() {
            (self.explanation.causes, self.explanation.hits) = (causes, evidence.fates.hits);
        }
        lead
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
