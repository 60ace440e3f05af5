//! What the runs so far prove, and when to ask.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use surely_machine::{Engine, LUCK, World, tag};
use surely_model::{ReasonKind, Source};
use surely_solver::{Budget, Constraints, GaveUp, Model};
use surely_term::{Term, Terms};

use super::explainer::{Explainer, counter};
use super::{Ledger, is_abstract, needs_luck};
use crate::executor::Retries;
use crate::policy::{Policy, Test, Timing};
use crate::{Trigger, Tuning, Verdict};

pub(crate) struct Prover<'a> {
    ledger: &'a Mutex<Ledger>,
    policy: Policy,
    tuning: &'a Tuning,
    /// Once it is certain.
    pub verdict: Option<Verdict>,
    /// The last of this worker's paths to hit.
    last_hit: Option<Constraints>,
    /// The numbers of hits and of exclusions with which the last test of the hits failed.
    tested: (u64, u64),
    paths_checked: u64,
    /// The work after which the next check is due.
    next_check: u64,
    retries: Retries,
    /// Once no trigger can be robust.
    explainer: Option<Explainer<'a>>,
    pub odds_time: Duration,
}

impl<'a> Prover<'a> {
    pub fn new(ledger: &'a Mutex<Ledger>, policy: Policy, tuning: &'a Tuning) -> Self {
        Self {
            ledger,
            policy,
            tuning,
            verdict: None,
            last_hit: None,
            tested: (0, 0),
            paths_checked: 0,
            next_check: 0,
            retries: Retries::NONE,
            explainer: None,
            odds_time: Duration::ZERO,
        }
    }

    /// Whether the verdict is certain to be `fragile`, and the search goes on only to explain it.
    pub fn is_explaining(&self) -> bool {
        self.explainer.is_some()
    }

    /// A run of the last path to hit.
    pub fn last_hit(&self) -> Option<&Model> {
        self.last_hit.as_ref().map(Constraints::model)
    }

    /// Files a hit, and looks for a verdict if the algorithm does so now.
    pub fn add_hit(&mut self, engine: &mut Engine<'_>, constraints: &Constraints) {
        self.ledger.lock().add_hit(&engine.world.terms, constraints);
        self.last_hit = Some(constraints.clone());
        if self.verdict.is_none() && self.policy.timing == Timing::AtEachHit {
            let runs = self.ledger.lock().clone();
            self.verdict = self.test_hits(engine, &runs, Budget::UNLIMITED).unwrap_or(None);
        }
    }

    /// Looks for a verdict between steps, if there is news and the search has earned a check. Short of one, it may
    /// give a run that no path has followed, on an input that may yet be robust or whose odds are wanted.
    pub fn check(&mut self, engine: &mut Engine<'_>) -> Option<Model> {
        let is_asked = self.verdict.is_none() && self.policy.timing == Timing::Adaptive;
        let runs = &is_asked.then(|| self.ledger.lock().clone())?;
        let best = runs.best_hit.as_ref()?;
        if self.is_explaining() {
            return self.explain(engine, runs, false);
        }
        let (start, paths) = (engine.work(), runs.paths());
        let is_due = paths > self.paths_checked && start >= self.next_check;
        if !is_due && needs_luck(&engine.world.terms, best) {
            return None;
        }
        let finding = self.prove_or_refute(engine, runs);
        // A check also walks the condition of every path, which the solver does not count.
        let end = engine.work();
        self.next_check = end + (end - start + paths).saturating_sub(self.tuning.free_check);
        match finding {
            Ok(_) => self.paths_checked = paths,
            Err(_) => self.retries = self.retries.next(),
        }
        finding.ok()?
    }

    /// Makes no check until the engine has done this much work, unless a hit needs no luck.
    pub fn postpone_check(&mut self, until: u64) {
        self.next_check = self.next_check.max(until);
    }

    /// Whether some input takes a path whatever the luck. If the search is interrupted, it may.
    pub fn may_be_robust(&self, engine: &mut Engine<'_>, constraints: &Constraints) -> bool {
        let terms = &engine.world.terms;
        let question = self.ledger.lock().always(terms, constraints.conjunction());
        !needs_luck(terms, constraints)
            || !matches!(
                engine.solver.exists_forall_near(&question, constraints.model(), Budget::UNLIMITED),
                Ok(None)
            )
    }

    /// The verdict once no path remains.
    pub fn conclude(&mut self, engine: &mut Engine<'_>) -> Result<Verdict, GaveUp> {
        let (terms, runs) = (&engine.world.terms, &self.ledger.lock().clone());
        let is_complete = runs.unexplored.paths == 0;
        let Some(best) = &runs.best_hit else {
            return Ok(match is_complete {
                true if runs.misses.paths == 0 => Verdict::Contradictory,
                true => Verdict::Unreachable,
                false => {
                    if is_abstract(terms, &[runs.unexplored.condition]) {
                        runs.demand_exactness(engine);
                    }
                    Verdict::Unknown
                }
            });
        };
        if !self.is_explaining()
            && let Some(verdict) = self.test_hits(engine, runs, Budget::UNLIMITED)?
        {
            return Ok(verdict);
        }
        if !self.is_explaining() && runs.demand_exactness(engine) {
            return Ok(self.known(engine.world));
        }
        if self.policy.test == Test::EachPath {
            self.ledger.lock().add_gap(ReasonKind::PathsNotCombined, None);
        } else if is_complete
            || self.is_explaining()
            || self.policy.timing == Timing::Adaptive && candidate(engine, runs, Budget::UNLIMITED)?.is_none()
        {
            self.explain(engine, runs, true);
        }
        Ok(match self.known(engine.world) {
            Verdict::Reachable(trigger, _) => {
                let outcomes = runs.evidence(engine.world, true).outcomes;
                let odds = timed(&mut self.odds_time, engine, |it| counter(it).odds(outcomes, best.model()));
                Verdict::Reachable(trigger, odds.ok())
            }
            verdict => verdict,
        })
    }

    /// The verdict where no input is robust, and no run is known both to hit and to miss. Odds need every schedule.
    pub fn explain_other_luck(&mut self, engine: &mut Engine<'_>, has_all_schedules: bool) -> Verdict {
        let mut runs = self.ledger.lock().clone();
        runs.unexplored.paths += u64::from(!has_all_schedules);
        self.explain(engine, &runs, true);
        let mut verdict = self.known(engine.world);
        if let (Verdict::Fragile(_, explanation), true) = (&mut verdict, runs.unexplored.paths > 0) {
            (explanation.odds, explanation.is_best) = (Err(GaveUp::Interrupted), false);
        }
        verdict
    }

    /// What is known without another query.
    pub fn known(&self, world: &World) -> Verdict {
        let (terms, mut ledger) = (&world.terms, self.ledger.lock());
        let best = ledger.best_hit.as_ref().filter(|it| !is_abstract(terms, &[it.conjunction()]));
        let Some(best) = best else { return Verdict::Unknown };
        let (verdict, evidence) = match &self.explainer {
            Some(Explainer { witness, explanation, .. }) => {
                let is_image_luck = explanation.causes.iter().any(|it| it.source == tag(Source::Image));
                let evidence = Vec::from_iter(
                    is_image_luck
                        .then_some([ledger.hits, ledger.misses])
                        .into_iter()
                        .flatten()
                        .map(|it| it.condition),
                );
                let trigger = trigger(terms, best.conjunction(), witness);
                (Verdict::Fragile(trigger, Box::new(explanation.clone())), evidence)
            }
            None => (
                Verdict::Reachable(trigger(terms, best.conjunction(), best.model()), None),
                vec![best.conjunction()],
            ),
        };
        if !world.spacing.matters_to(world, &evidence) {
            return verdict;
        }
        ledger.gaps.insert((ReasonKind::MappingDistance, None), 1);
        Verdict::Unknown
    }

    /// The verdict, if the hits pass the algorithm's test.
    fn test_hits(
        &mut self,
        engine: &mut Engine<'_>,
        runs: &Ledger,
        budget: Budget,
    ) -> Result<Option<Verdict>, GaveUp> {
        let (terms, state) = (&engine.world.terms, (runs.hits.paths, runs.excluded.paths));
        let Some(best) = runs.best_hit.as_ref().filter(|_| state != self.tested) else { return Ok(None) };
        let last = self.last_hit.as_ref().unwrap_or(best);
        let (hits, hint) = match self.policy.test {
            Test::Exists => return Ok(Some(self.known(engine.world))),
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
        self.ledger.lock().add_gap(ReasonKind::Internal("a robust trigger failed its second check"), None);
        Ok(Some(self.known(engine.world)))
    }

    /// Finds the verdict, or else a run that no path has followed on an input that may be robust.
    fn prove_or_refute(&mut self, engine: &mut Engine<'_>, runs: &Ledger) -> Result<Option<Model>, GaveUp> {
        let (terms, budget) = (&engine.world.terms, self.retries.budget(self.tuning));
        self.verdict = self.test_hits(engine, runs, budget)?;
        if self.verdict.is_some() {
            return Ok(None);
        }
        let followed = runs.always(terms, terms.or(runs.hits.condition, runs.unexplored.condition));
        // An input that has hit is the likeliest to hit with other luck too, until it is known to miss.
        if let Some(hit) = self.last_hit.as_ref().map(Constraints::model)
            && let never_misses = runs.always(terms, terms.not(runs.misses.condition))
            && engine.solver.counterexample(&never_misses, hit, budget)?.is_none()
            && let Some(run) = engine.solver.counterexample(&followed, hit, budget)?
        {
            return Ok(Some(run));
        }
        let Some(candidate) = candidate(engine, runs, budget)? else {
            return Ok(self.explain(engine, runs, false));
        };
        engine.solver.counterexample(&followed, &candidate, budget)
    }

    /// Notes that no trigger is robust. The verdict waits while there is a run that may help to explain it.
    fn explain(&mut self, engine: &mut Engine<'_>, runs: &Ledger, is_over: bool) -> Option<Model> {
        let (terms, best) = (&engine.world.terms, runs.best_hit.as_ref()?);
        if runs.demand_exactness(engine) {
            return None;
        }
        let evidence = runs.evidence(engine.world, is_over);
        let run = timed(&mut self.odds_time, engine, |engine| {
            let begin = || {
                let mut witness = best.model().clone();
                for rejection in engine.world.summaries.rejections_in(terms, &[best.conjunction()]) {
                    rejection.normalise(terms, &mut witness);
                }
                Explainer::new(engine, self.tuning, witness, evidence)
            };
            self.explainer.get_or_insert_with(begin).next_run(engine, evidence)
        });
        self.verdict = run.is_none().then(|| self.known(engine.world));
        run
    }
}

/// An input on which no run is known to miss.
fn candidate(engine: &mut Engine<'_>, runs: &Ledger, budget: Budget) -> Result<Option<Model>, GaveUp> {
    let terms = &engine.world.terms;
    engine.solver.exists_forall(&runs.always(terms, terms.not(runs.misses.condition)), budget)
}

/// Does a task, and adds its time to `total`. The solver keeps that of the queries.
fn timed<T>(total: &mut Duration, engine: &mut Engine<'_>, task: impl FnOnce(&mut Engine<'_>) -> T) -> T {
    let (start, solving) = (Instant::now(), engine.solver.time());
    let result = task(engine);
    *total += start.elapsed().saturating_sub(engine.solver.time() - solving);
    result
}

/// The controlled variables that the model mentions or the condition does.
pub(super) fn trigger(terms: &Terms, condition: Term, model: &Model) -> Trigger {
    let mut variables = terms.vars(&[condition]);
    variables.extend(model.iter().map(|(variable, _)| variable));
    variables.retain(|&variable| !terms.variable(variable).tags.intersects(LUCK));
    variables.sort_unstable();
    variables.dedup();
    variables.into_iter().map(|variable| (variable, model.get(terms, variable))).collect()
}
