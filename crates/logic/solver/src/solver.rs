//! The solver, and its queries about one more condition.

use std::sync::Arc;
use std::time::Duration;

use surely_term::{Term, Terms};

use crate::effort::{Budget, GaveUp, Interrupt, Meter, Stats};
use crate::facts::Facts;
use crate::find::Cache;
use crate::knowledge::{Knowledge, Origin};
use crate::model::Model;
use crate::premises::{Bases, Premises};
use crate::quantified::Counterexamples;
use crate::referee::Referee;
use crate::restriction::Reader;
use crate::stopwatch::{Lap, Stopwatch};

/// Answers queries about terms. Each thread needs its own; [`Facts`] and models pass freely between them.
pub struct Solver {
    terms: Arc<Terms>,
    premises: Arc<dyn Premises>,
    pub(crate) referee: Option<Arc<dyn Referee>>,
    interrupt: Interrupt,
    stats: Stats,
    stopwatch: Stopwatch,
    memory: Memory,
}

/// What a solver keeps between queries in order to be faster.
#[derive(Default)]
pub(crate) struct Memory {
    pub reader: Reader,
    pub cache: Cache,
    pub counterexamples: Counterexamples,
}

/// One call of the solver.
pub(crate) struct Query<'s> {
    pub terms: &'s Terms,
    pub premises: &'s dyn Premises,
    pub referee: Option<&'s dyn Referee>,
    pub meter: Meter<'s>,
    pub memory: &'s mut Memory,
    pub random: fastrand::Rng,
    _lap: Lap<'s>,
}

/// The ways that a path can go at a branch.
#[derive(Clone, Debug)]
pub enum Split {
    /// The facts leave the condition only this value.
    Always(bool),
    /// The condition may go either way.
    Both {
        /// The value that it has under the witness.
        value: bool,
        /// The facts, and that the condition has that value. Keeps the witness unless that breaks a premise.
        same: Facts,
        /// The facts, and that it has the other. `None` if the budget ran out before that proved possible.
        other: Option<Facts>,
    },
}

impl Solver {
    /// A solver with empty caches.
    pub fn new(terms: Arc<Terms>, premises: Arc<dyn Premises>, interrupt: Interrupt) -> Self {
        let (stats, stopwatch, memory) = Default::default();
        Self { terms, premises, referee: None, interrupt, stats, stopwatch, memory }
    }

    /// What it has done so far.
    pub fn stats(&self) -> Stats {
        Stats { visits: self.stats.visits + self.memory.reader.tables.visits, ..self.stats }
    }

    /// The time that its queries have taken.
    pub fn time(&self) -> Duration {
        self.stopwatch.total()
    }

    pub(crate) fn query(&mut self, budget: Budget) -> Query<'_> {
        let random = fastrand::Rng::with_seed(self.stats.queries);
        let meter = Meter::new(budget, &self.interrupt, &mut self.stats);
        let (terms, premises, referee) = (&*self.terms, &*self.premises, self.referee.as_deref());
        Query {
            terms,
            premises,
            referee,
            meter,
            memory: &mut self.memory,
            random,
            _lap: self.stopwatch.lap(),
        }
    }

    /// Finds which values a condition can have under the facts.
    ///
    /// A condition that is among the facts, or whose negation is, is answered by a look-up.
    pub fn split(&mut self, facts: &Facts, condition: Term, budget: Budget) -> Result<Split, GaveUp> {
        let mut query = self.query(budget);
        if let Some(value) = query.look_up(facts, condition)? {
            return Ok(Split::Always(value));
        }
        let value = facts.model.evaluate(query.terms, condition) == 1;
        // This side goes first: it seldom costs anything, and must not find the budget spent.
        let Some(mut same) = query.extend(facts, condition, value)? else { return Ok(Split::Always(!value)) };
        match query.extend(facts, condition, !value) {
            Ok(None) => Ok(Split::Always(value)),
            Ok(Some(mut other)) => {
                (same.sibling, other.sibling) = (Some(other.model.clone()), Some(same.model.clone()));
                Ok(Split::Both { value, same, other: Some(other) })
            }
            Err(GaveUp::OverBudget) => Ok(Split::Both { value, same, other: None }),
            Err(GaveUp::Interrupted) => Err(GaveUp::Interrupted),
        }
    }

    /// Adds a condition to the facts, keeping the witness if it can. `None` if they exclude the condition.
    pub fn assume(
        &mut self,
        facts: &Facts,
        condition: Term,
        budget: Budget,
    ) -> Result<Option<Facts>, GaveUp> {
        let mut query = self.query(budget);
        match query.look_up(facts, condition)? {
            Some(holds) => Ok(holds.then(|| facts.clone())),
            None => query.extend(facts, condition, true),
        }
    }

    /// The same facts with another witness, which must satisfy their conjunction. It is mended if it breaks
    /// a premise.
    pub fn adopt(&mut self, facts: &Facts, witness: Model, budget: Budget) -> Result<Facts, GaveUp> {
        let mut adopted = Facts { model: witness, unchecked: true, ..facts.clone() };
        let is_mended = self.query(budget).mend_witness(&mut adopted, Vec::new())?;
        Ok(if is_mended { adopted } else { facts.clone() })
    }

    /// A model of all the conditions and their premises, if there is one.
    pub fn satisfy(&mut self, conditions: &[Term], budget: Budget) -> Result<Option<Model>, GaveUp> {
        let mut query = self.query(budget);
        let premises = query.premises_of(conditions)?;
        let model = query.satisfy(&[conditions, &premises].concat(), Model::default())?;
        query.submit(conditions, &[], model.is_some())?;
        Ok(model)
    }
}

impl Query<'_> {
    pub fn premises_of(&self, roots: &[Term]) -> Result<Vec<Term>, GaveUp> {
        Bases::default().admit(self.terms, self.premises, roots, &self.meter)
    }

    /// The condition's value, if what is known of the terms that it compares is enough to tell.
    fn look_up(&mut self, facts: &Facts, condition: Term) -> Result<Option<bool>, GaveUp> {
        self.meter.poll()?;
        for value in [true, false] {
            let restrictions = self.memory.reader.read(self.terms, condition, value, &self.meter)?;
            if let Some(holds) = facts.knowledge.decides(self.terms, &restrictions) {
                self.meter.stats.look_ups += 1;
                let contrary = || if holds == value { self.terms.not(condition) } else { condition };
                self.submit_under(facts, condition, contrary, false)?;
                return Ok(Some(holds == value));
            }
        }
        Ok(None)
    }

    /// The facts, and that the condition has the given value, if that is possible.
    pub fn extend(&mut self, facts: &Facts, condition: Term, value: bool) -> Result<Option<Facts>, GaveUp> {
        let mut facts = facts.clone();
        let mut subjects = self.learn_premises(facts.knowledge_mut(), condition)?;
        subjects.extend(self.learn(facts.knowledge_mut(), condition, value, Origin::Constraint)?);
        let is_possible = self.mend_witness(&mut facts, subjects)?;
        let constraint = || if value { condition } else { self.terms.not(condition) };
        self.submit_under(&facts, condition, constraint, is_possible)?;
        if !is_possible {
            return Ok(None);
        }
        facts.record(self.terms, constraint());
        Ok(Some(facts))
    }

    /// Makes the witness meet the knowledge again after news of some subjects. False if nothing can.
    pub fn mend_witness(&mut self, facts: &mut Facts, mut subjects: Vec<Term>) -> Result<bool, GaveUp> {
        if facts.unchecked {
            subjects.extend(facts.knowledge.premises.iter());
        }
        let Some(model) = self.find(&facts.knowledge, &subjects, facts.model.clone())? else {
            return Ok(false);
        };
        (facts.model, facts.unchecked) = (model, false);
        Ok(true)
    }

    /// Adds that a condition has a value, and returns the subjects that this restricts.
    pub fn learn(
        &mut self,
        knowledge: &mut Knowledge,
        condition: Term,
        value: bool,
        origin: Origin,
    ) -> Result<Vec<Term>, GaveUp> {
        let restrictions = self.memory.reader.read(self.terms, condition, value, &self.meter)?;
        for restriction in restrictions.iter() {
            self.meter.poll()?;
            knowledge.add(self.terms, restriction, origin);
        }
        Ok(restrictions.iter().map(|restriction| restriction.subject).collect())
    }

    /// Adds the premises of the new bases in a term, and returns the subjects that they restrict.
    pub fn learn_premises(&mut self, knowledge: &mut Knowledge, term: Term) -> Result<Vec<Term>, GaveUp> {
        let mut subjects = Vec::new();
        for premise in knowledge.bases.admit(self.terms, self.premises, &[term], &self.meter)? {
            subjects.extend(self.learn(knowledge, premise, true, Origin::Premise)?);
        }
        Ok(subjects)
    }
}
