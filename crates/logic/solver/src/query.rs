//! One call of the solver: what it works with, and how it adds a condition to those of a path.

use surely_term::{Term, Terms};

use crate::constraints::Constraints;
use crate::cross_check::{self, CrossChecker};
use crate::effort::{Meter, Result};
use crate::find::Cache;
use crate::index::{Index, Origin};
use crate::premises::{Bases, Premises};
use crate::quantified::Counterexamples;
use crate::restriction::Reader;
use crate::stopwatch::Lap;

/// What a solver keeps between queries in order to be faster.
#[derive(Default)]
pub(crate) struct Caches {
    pub reader: Reader,
    pub slices: Cache,
    pub counterexamples: Counterexamples,
}

/// One call of the solver.
pub(crate) struct Query<'s> {
    pub terms: &'s Terms,
    pub premises: &'s dyn Premises,
    pub cross_checker: Option<&'s dyn CrossChecker>,
    pub meter: Meter<'s>,
    pub caches: &'s mut Caches,
    pub random: fastrand::Rng,
    pub _lap: Lap<'s>,
}

impl Query<'_> {
    pub fn premises_of(&self, roots: &[Term]) -> Result<Vec<Term>> {
        Bases::default().admit(self.terms, self.premises, roots, &self.meter)
    }

    /// The condition's value, if what is known of the terms that it compares is enough to tell.
    pub fn look_up(&mut self, constraints: &Constraints, condition: Term) -> Result<Option<bool>> {
        self.meter.poll()?;
        for value in [true, false] {
            let restrictions = self.caches.reader.read(self.terms, condition, value, &self.meter)?;
            if let Some(holds) = constraints.index.decides(self.terms, &restrictions) {
                self.meter.stats.look_ups += 1;
                let contrary = || if holds == value { self.terms.not(condition) } else { condition };
                cross_check::submit_under(self, constraints, condition, contrary, false)?;
                return Ok(Some(holds == value));
            }
        }
        Ok(None)
    }

    /// The constraints, and that the condition has the given value, if that is possible.
    pub fn extend(
        &mut self,
        constraints: &Constraints,
        condition: Term,
        value: bool,
    ) -> Result<Option<Constraints>> {
        let mut constraints = constraints.clone();
        let mut subjects = self.learn_premises(constraints.index_mut(), condition)?;
        subjects.extend(self.learn(constraints.index_mut(), condition, value, Origin::Constraint)?);
        let is_possible = self.mend_witness(&mut constraints, subjects)?;
        let constraint = || if value { condition } else { self.terms.not(condition) };
        cross_check::submit_under(self, &constraints, condition, constraint, is_possible)?;
        if !is_possible {
            return Ok(None);
        }
        constraints.record(self.terms, constraint());
        Ok(Some(constraints))
    }

    /// Makes the witness meet the index again after news of some subjects. False if nothing can.
    pub fn mend_witness(&mut self, constraints: &mut Constraints, mut subjects: Vec<Term>) -> Result<bool> {
        if constraints.unchecked {
            subjects.extend(constraints.index.premises.iter());
        }
        let Some(model) = self.find(&constraints.index, &subjects, constraints.model.clone())? else {
            return Ok(false);
        };
        (constraints.model, constraints.unchecked) = (model, false);
        Ok(true)
    }

    /// Adds that a condition has a value, and returns the subjects that this restricts.
    pub fn learn(
        &mut self,
        index: &mut Index,
        condition: Term,
        value: bool,
        origin: Origin,
    ) -> Result<Vec<Term>> {
        let restrictions = self.caches.reader.read(self.terms, condition, value, &self.meter)?;
        for restriction in restrictions.iter() {
            self.meter.poll()?;
            index.add(self.terms, restriction, origin);
        }
        Ok(restrictions.iter().map(|restriction| restriction.subject).collect())
    }

    /// Adds the premises of the new bases in a term, and returns the subjects that they restrict.
    pub fn learn_premises(&mut self, index: &mut Index, term: Term) -> Result<Vec<Term>> {
        let mut subjects = Vec::new();
        for premise in index.bases.admit(self.terms, self.premises, &[term], &self.meter)? {
            subjects.extend(self.learn(index, premise, true, Origin::Premise)?);
        }
        Ok(subjects)
    }
}
