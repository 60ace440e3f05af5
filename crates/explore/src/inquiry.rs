//! After the verdict `fragile`: the trigger with the best odds, those odds, and the luck to blame.
//!
//! The verdict came as soon as it was certain, so most runs may still be waiting. The inquiry has the search
//! follow those that bear on its questions, for about as much work as the verdict took.

use fastrand::Rng;
use surely_machine::{BASE, Engine, LUCK};
use surely_odds::{Counter, Fates, Odds, draw};
use surely_solver::{Budget, GaveUp, Model};
use surely_term::{Term, Terms};

use crate::Explanation;
use crate::blame::{Blame, blame, on_trigger};

/// The work that an inquiry may take however quick the verdict was, in the units of [`Engine::work`].
const LEAST_ALLOWANCE: u64 = 1_500;
/// Bounds that say little are worth this many allowances.
const ALLOWANCES_FOR_LOOSE_ODDS: u64 = 8;
/// The steps of counting that take as long as one unit of work.
const STEPS_PER_WORK: u64 = 100;
/// What following a lead counts as, besides the search's own work.
const WORK_PER_LEAD: u64 = 8;
/// How many more paths are followed at the end, to see which luck is to blame.
const MOST_LEADS_FOR_BLAME: u32 = 12;
/// How many runs are drawn at random, in search of a likely one of some kind.
const DRAWS: usize = 8;
/// How many triggers are tried one by one, where they cannot be ranked all at once.
const MOST_CLIMBS: usize = 3;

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
    start: u64,
    allowance: u64,
    /// The work that the engine does not know of.
    own_work: u64,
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
            allowance: start.max(LEAST_ALLOWANCE),
            own_work: 0,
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
                Stage::Trying { trigger, has_followed } => match self.lead(engine, evidence, &trigger, 1) {
                    None => (None, if has_followed { Stage::Ranking } else { Stage::LAST }),
                    lead => (lead, Stage::Trying { trigger, has_followed: true }),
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

    /// What is left of so many allowances.
    fn work_left(&self, engine: &Engine<'_>, allowances: u64) -> u64 {
        (allowances * self.allowance).saturating_sub(engine.work() - self.start + self.own_work)
    }

    /// A run that would narrow the bounds on the best trigger's odds, if that is worth the work.
    fn settle(&mut self, engine: &mut Engine<'_>, evidence: Evidence) -> Option<Model> {
        let witness = self.witness.clone();
        if self.work_left(engine, 1) > 0 {
            return self.lead(engine, evidence, &witness, 1);
        }
        if self.counted.is_none() {
            self.count(engine, evidence);
        }
        self.explanation.odds.as_ref().ok().filter(|odds| !odds.is_tight())?;
        self.lead(engine, evidence, &witness, ALLOWANCES_FOR_LOOSE_ODDS)
    }

    /// A waiting run on a trigger, unless the allowances are spent. Likely runs come first.
    fn lead(
        &mut self,
        engine: &mut Engine<'_>,
        evidence: Evidence,
        trigger: &Model,
        allowances: u64,
    ) -> Option<Model> {
        let (terms, left) = (&engine.world.terms, self.work_left(engine, allowances));
        if left == 0 {
            return None;
        }
        let waiting = on_trigger(terms, trigger).apply(evidence.waiting);
        self.own_work += WORK_PER_LEAD + terms.post_order(&[evidence.waiting]).len() as u64 / STEPS_PER_WORK;
        let drawn =
            self.draws(terms, trigger, waiting).into_iter().find(|run| run.evaluate(terms, waiting) == 1);
        drawn.or_else(|| run_on(engine, trigger, waiting, Budget::conflicts(left)))
    }

    /// Runs with random luck for a condition. They have the addresses of `run`, which meet the premises.
    fn draws(&mut self, terms: &Terms, run: &Model, condition: Term) -> [Model; DRAWS] {
        let mut variables = terms.vars(&[condition]);
        variables.retain(|&it| {
            terms.variable(it).tags.intersects(LUCK) && !terms.variable(it).tags.intersects(BASE)
        });
        std::array::from_fn(|_| {
            let mut run = run.clone();
            run.extend(variables.iter().map(|&it| (it, draw(&mut self.rng, terms.variable(it).domain))));
            run
        })
    }

    /// Has a counter do something, and accounts for its work.
    fn counting<T>(&mut self, engine: &Engine<'_>, task: impl FnOnce(&mut Counter<'_>) -> T) -> T {
        // A count may try several methods, and is one of several.
        let mut counter = counter(engine).allowing(self.start.saturating_mul(STEPS_PER_WORK) / 8);
        let result = task(&mut counter);
        self.own_work += counter.steps() / STEPS_PER_WORK;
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
            let found = engine.solver.satisfy(&[unknown], Budget::conflicts(self.allowance));
            self.explanation.is_best = matches!(found, Ok(None));
            return None;
        }
        let Ok(ranking) = self.counting(engine, |counter| counter.rank(evidence.fates, &witness)) else {
            self.climb(engine, evidence);
            return None;
        };
        if let Some(better) = &ranking.better {
            self.adopt(engine, evidence, better)?;
        }
        self.explanation.is_best = ranking.is_proved;
        match ranking.better {
            Some(_) if !ranking.is_proved && self.work_left(engine, ALLOWANCES_FOR_LOOSE_ODDS) > 0 => {
                Some(Stage::Settling)
            }
            _ => ranking.hopeful.map(|trigger| Stage::Trying { trigger, has_followed: false }),
        }
    }

    /// Tries triggers that hit with a random luck with which the best so far does not.
    fn climb(&mut self, engine: &mut Engine<'_>, evidence: Evidence) -> Option<()> {
        let (terms, hits) = (&engine.world.terms, evidence.fates.hits);
        let budget = Budget::conflicts(self.allowance / MOST_CLIMBS as u64);
        let with_luck_of = |run: &Model| {
            terms.substitute(hits, &|it| {
                let variable = terms.variable(it);
                variable.tags.intersects(LUCK).then(|| terms.constant(variable.width, run.get(terms, it)))
            })
        };
        for _ in 0..MOST_CLIMBS {
            self.count(engine, evidence);
            let draws = self.draws(terms, &self.witness.clone(), hits);
            let (won, lost): (Vec<_>, Vec<_>) = draws.iter().partition(|run| run.evaluate(terms, hits) == 1);
            let gain = with_luck_of(lost.first()?);
            let kept = terms.all(won.into_iter().chain([&self.witness]).map(with_luck_of));
            let mut solve = |conditions: &[Term]| engine.solver.satisfy(conditions, budget).ok().flatten();
            let mut trigger = self.witness.clone();
            let found = solve(&[gain, kept]).or_else(|| solve(&[gain]))?;
            trigger.extend(terms.vars(&[gain, kept]).into_iter().map(|it| (it, found.get(terms, it))));
            let (theirs, ours) =
                (self.odds_of(engine, evidence.fates, &trigger).ok()?, self.explanation.odds.as_ref().ok()?);
            // Two samples of the same odds differ, so only a clear lead counts.
            if theirs.low > f64::midpoint(ours.low, ours.high) {
                self.adopt(engine, evidence, &trigger)?;
            }
            if self.work_left(engine, 2) == 0 {
                break;
            }
        }
        Some(())
    }

    /// Makes a trigger the best so far, if a run on it that hits can be found.
    fn adopt(&mut self, engine: &mut Engine<'_>, evidence: Evidence, trigger: &Model) -> Option<()> {
        let hits = on_trigger(&engine.world.terms, trigger).apply(evidence.fates.hits);
        let witness = run_on(engine, trigger, hits, Budget::conflicts(self.allowance))?;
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
