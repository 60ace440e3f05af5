//! What a ledger proves where the schedule is luck, so that one run may be in several of its sets.

use parking_lot::Mutex;
use surely_machine::Engine;
use surely_solver::{Budget, GaveUp, Model};
use surely_term::{Term, Terms};

use super::prover::trigger;
use super::{Ledger, is_abstract};
use crate::{Trigger, Verdict};

/// A copy of such a ledger.
pub(crate) struct Overlapping(Ledger);

impl Overlapping {
    pub fn of(ledger: &Mutex<Ledger>) -> Self {
        Self(ledger.lock().clone())
    }

    pub fn fates(&self) -> u64 {
        self.0.paths()
    }

    pub fn has_hit(&self) -> bool {
        self.0.hits.paths > 0
    }

    pub fn demand_exactness(&self, engine: &Engine<'_>) -> bool {
        self.0.demand_exactness(engine)
    }

    /// The same, if a stand-in is what has left runs unexplored.
    pub fn demand_exact_gaps(&self, engine: &Engine<'_>) -> bool {
        is_abstract(&engine.world.terms, &[self.0.unexplored.condition]) && self.demand_exactness(engine)
    }

    fn has_run_among(&self, engine: &mut Engine<'_>, input: &Model, runs: Term) -> Result<bool, GaveUp> {
        let terms = &engine.world.terms;
        let never = self.0.always(terms, terms.not(runs));
        Ok(runs != Term::FALSE && engine.solver.counterexample(&never, input, Budget::UNLIMITED)?.is_some())
    }

    pub fn may_miss(&self, engine: &mut Engine<'_>, input: &Model) -> Result<bool, GaveUp> {
        self.has_run_among(engine, input, self.0.misses.condition)
    }

    pub fn may_be_unexplored(&self, engine: &mut Engine<'_>, input: &Model) -> Result<bool, GaveUp> {
        self.has_run_among(engine, input, self.0.unexplored.condition)
    }

    /// One of some inputs that has a run.
    pub fn any_input(&self, engine: &mut Engine<'_>, inputs: Term) -> Result<Option<Model>, GaveUp> {
        engine.solver.exists_forall(&self.0.always(&engine.world.terms, inputs), Budget::UNLIMITED)
    }

    /// One on which no run is known to miss.
    pub fn input_without_miss(&self, engine: &mut Engine<'_>, inputs: Term) -> Result<Option<Model>, GaveUp> {
        let terms = &engine.world.terms;
        self.any_input(engine, terms.and(inputs, terms.not(self.0.misses.condition)))
    }

    /// An input and a luck with which one schedule hits and another misses.
    pub fn contested_run(&self, engine: &mut Engine<'_>) -> Result<Option<Model>, GaveUp> {
        engine.solver.satisfy(&[self.0.hits.condition, self.0.misses.condition], Budget::UNLIMITED)
    }

    pub fn trigger(&self, terms: &Terms, run: &Model) -> Trigger {
        trigger(terms, self.0.hits.condition, run)
    }

    /// The verdict, if one is robust of some inputs whose schedules are all in the ledger.
    pub fn robust_among(
        &self,
        engine: &mut Engine<'_>,
        inputs: Term,
        hint: &Model,
    ) -> Result<Option<Verdict>, GaveUp> {
        let (terms, Ledger { hits, misses, unexplored, .. }) = (&engine.world.terms, &self.0);
        let body =
            terms.all([inputs, hits.condition, terms.not(misses.condition), terms.not(unexplored.condition)]);
        let question = self.0.always(terms, body);
        let Some(model) = engine.solver.exists_forall_near(&question, hint, Budget::UNLIMITED)? else {
            return Ok(None);
        };
        let is_confirmed = engine.solver.confirm(&question, &model, Budget::UNLIMITED)?;
        Ok(is_confirmed.then(|| Verdict::Robust(trigger(terms, body, &model), question)))
    }
}
