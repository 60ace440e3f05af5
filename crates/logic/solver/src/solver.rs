//! The solver, and its queries about one more condition.

use std::sync::Arc;
use std::time::Duration;

use surely_term::{Range, Tags, Term, Terms};

use crate::constraints::Constraints;
use crate::cross_check::CrossChecker;
use crate::effort::{Budget, GaveUp, Interrupt, Meter, Result, Stats};
use crate::index::Index;
use crate::join::{self, Joined};
use crate::model::Model;
use crate::premises::Premises;
use crate::query::{Caches, Query};
use crate::simplify::{SHALLOW, ShiftedUnary, Simplifier, Supposition};
use crate::stopwatch::Stopwatch;
use crate::{bounds, cross_check};

/// Up to this many values of a length, its exact bounds are worth some queries.
const MANY_VALUES: u64 = 512;

/// Answers queries about terms. Each thread needs its own; [`Constraints`] and models pass freely between them.
pub struct Solver {
    terms: Arc<Terms>,
    premises: Arc<dyn Premises>,
    cross_checker: Option<Arc<dyn CrossChecker>>,
    interrupt: Interrupt,
    stats: Stats,
    stopwatch: Stopwatch,
    caches: Caches,
}

/// The ways that a path can go at a branch.
#[derive(Clone, Debug)]
pub enum Split {
    /// The constraints leave the condition only this value.
    Always(bool),
    /// The condition may go either way.
    Both {
        /// The value that it has under the witness.
        value: bool,
        /// The constraints, and that the condition has that value. Keeps the witness unless that breaks a premise.
        same: Constraints,
        /// The constraints, and that it has the other. `None` if the budget ran out before that proved possible.
        other: Option<Constraints>,
    },
}

impl Solver {
    /// A solver with empty caches.
    pub fn new(terms: Arc<Terms>, premises: Arc<dyn Premises>, interrupt: Interrupt) -> Self {
        let (stats, stopwatch, caches) = Default::default();
        Self { terms, premises, cross_checker: None, interrupt, stats, stopwatch, caches }
    }

    /// Hands out no answer that this check has not let pass.
    pub fn cross_checked_by(self, cross_checker: Option<Arc<dyn CrossChecker>>) -> Self {
        Self { cross_checker, ..self }
    }

    /// What it has done so far.
    pub fn stats(&self) -> Stats {
        Stats { visits: self.stats.visits + self.caches.reader.tables.visits, ..self.stats }
    }

    /// The time that its queries have taken.
    pub fn time(&self) -> Duration {
        self.stopwatch.total()
    }

    pub(crate) fn query(&mut self, budget: Budget) -> Query<'_> {
        let random = fastrand::Rng::with_seed(self.stats.queries);
        let meter = Meter::new(budget, &self.interrupt, &mut self.stats);
        let (terms, premises, cross_checker) = (&*self.terms, &*self.premises, self.cross_checker.as_deref());
        let (caches, _lap) = (&mut self.caches, self.stopwatch.lap());
        Query { terms, premises, cross_checker, meter, caches, random, _lap }
    }

    /// Finds which values a condition can have under the constraints.
    ///
    /// A condition that is among the constraints, or whose negation is, is answered by a look-up.
    pub fn split(&mut self, constraints: &Constraints, condition: Term, budget: Budget) -> Result<Split> {
        let mut query = self.query(budget);
        if let Some(value) = query.look_up(constraints, condition)? {
            return Ok(Split::Always(value));
        }
        let value = constraints.model.evaluate(query.terms, condition) == 1;
        // This side goes first: it seldom costs anything, and must not find the budget spent.
        let Some(mut same) = query.extend(constraints, condition, value)? else {
            return Ok(Split::Always(!value));
        };
        match query.extend(constraints, condition, !value) {
            Ok(None) => Ok(Split::Always(value)),
            Ok(Some(mut other)) => {
                (same.sibling, other.sibling) = (Some(other.model.clone()), Some(same.model.clone()));
                Ok(Split::Both { value, same, other: Some(other) })
            }
            Err(GaveUp::OverBudget) => Ok(Split::Both { value, same, other: None }),
            Err(GaveUp::Interrupted) => Err(GaveUp::Interrupted),
        }
    }

    /// Like [`split`](Self::split), with a deep condition simplified first. The constraints remember the answer.
    pub fn decide(
        &mut self,
        constraints: &mut Constraints,
        condition: Term,
        opaque: Tags,
        budget: Budget,
    ) -> Result<(Term, Split)> {
        if self.terms.depth(condition) <= SHALLOW || self.terms.tags(condition).intersects(opaque) {
            return Ok((condition, self.split(constraints, condition, budget)?));
        }
        let simpler = self.simplify(constraints, condition, opaque)?;
        if let Some(value) = self.terms.as_constant(simpler) {
            return Ok((simpler, Split::Always(value == 1)));
        }
        let mut split = self.split(constraints, simpler, budget)?;
        let note = |side: &mut Constraints, value| side.index_mut().note(&self.terms, condition, value);
        match &mut split {
            Split::Always(value) => note(constraints, *value),
            Split::Both { .. } if simpler == condition => {}
            Split::Both { value, same, other } => {
                note(same, *value);
                other.iter_mut().for_each(|other| note(other, !*value));
            }
        }
        Ok((simpler, split))
    }

    /// An equal term under the constraints, without the choices that they plainly settle. Conditions with an `opaque`
    /// tag stay as they are.
    pub fn simplify(&mut self, constraints: &mut Constraints, term: Term, opaque: Tags) -> Result<Term> {
        let simpler = self.simplify_by(&mut constraints.index, term, opaque);
        if simpler != term && self.cross_checker.is_some() {
            let query = self.query(Budget::UNLIMITED);
            let differs = query.terms.ne(term, simpler);
            cross_check::submit_under(&query, constraints, differs, || differs, false)?;
        }
        Ok(simpler)
    }

    /// The same under a supposition.
    pub fn simplify_supposing(&mut self, supposition: &mut Supposition, term: Term, opaque: Tags) -> Term {
        self.simplify_by(&mut supposition.0, term, opaque)
    }

    fn simplify_by(&mut self, index: &mut Arc<Index>, term: Term, opaque: Tags) -> Term {
        let mut simplifier = Simplifier::new(&self.terms, index, opaque);
        let simpler = simplifier.term(term);
        self.stats.visits += simplifier.visits;
        simpler
    }

    /// Adds a condition to the constraints, keeping the witness if it can. `None` if they exclude the condition.
    pub fn assume(
        &mut self,
        constraints: &Constraints,
        condition: Term,
        budget: Budget,
    ) -> Result<Option<Constraints>> {
        let mut query = self.query(budget);
        match query.look_up(constraints, condition)? {
            Some(holds) => Ok(holds.then(|| constraints.clone())),
            None => query.extend(constraints, condition, true),
        }
    }

    /// The same constraints with another witness, which must satisfy their conjunction. It is mended if it breaks
    /// a premise.
    pub fn adopt(
        &mut self,
        constraints: &Constraints,
        witness: Model,
        budget: Budget,
    ) -> Result<Constraints> {
        let mut adopted = Constraints { model: witness, unchecked: true, ..constraints.clone() };
        let is_mended = self.query(budget).mend_witness(&mut adopted, Vec::new())?;
        Ok(if is_mended { adopted } else { constraints.clone() })
    }

    /// Merges the constraints of two paths that have no run in common.
    pub fn join(&mut self, left: &Constraints, right: &Constraints) -> Joined {
        // A join has no way to fail, and its budget keeps it short.
        let uninterrupted = Interrupt::new();
        let mut query = self.query(join::BUDGET);
        query.meter.interrupt = &uninterrupted;
        join::join(&mut query, left, right).expect("only an interrupt ends a join")
    }

    /// The exact unsigned bounds of a term under the constraints.
    pub fn bounds(&mut self, constraints: &Constraints, term: Term, budget: Budget) -> Result<Range> {
        let mut query = self.query(budget);
        let (terms, range) = (query.terms, bounds::bounds(&mut query, constraints, term)?);
        let end = |value| terms.constant(terms.width(term), value);
        let is_outside = || terms.or(terms.ult(term, end(range.low)), terms.ult(end(range.high), term));
        cross_check::submit_under(&query, constraints, term, is_outside, false)?;
        Ok(range)
    }

    /// Bounds that may be loose, for a term with so many values that a few more cost less than ruling them out.
    pub fn loose_bounds(&mut self, constraints: &Constraints, term: Term, budget: Budget) -> Result<Range> {
        let plain = ShiftedUnary::of(&self.terms, term).and_then(|number| {
            let mut index = constraints.index.clone();
            let range = Simplifier::new(&self.terms, &mut index, Tags::NONE).range(&number.unary, usize::MAX);
            number.shift(&self.terms, range)
        });
        match plain {
            Some(range) if range.high - range.low > MANY_VALUES => Ok(range),
            _ => self.bounds(constraints, term, budget),
        }
    }

    /// A model of all the conditions and their premises, if there is one.
    pub fn satisfy(&mut self, conditions: &[Term], budget: Budget) -> Result<Option<Model>> {
        let mut query = self.query(budget);
        let premises = query.premises_of(conditions)?;
        let model = query.satisfy(&[conditions, &premises].concat(), Model::default())?;
        cross_check::submit(&query, conditions, &[], model.is_some())?;
        Ok(model)
    }
}
