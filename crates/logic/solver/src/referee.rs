//! Putting each answer before another solver.
//!
//! The other solver gets the question as it was asked, whole: no slice, cache or witness of ours has a part.

use std::sync::Arc;

use surely_term::{SmtLib, Term, Var};

use crate::effort::{GaveUp, Interrupt};
use crate::facts::Facts;
use crate::model::Model;
use crate::quantified::{Quantified, is_universal};
use crate::solver::{Query, Solver};

/// A second opinion on every answer.
pub trait Referee: Send + Sync {
    /// Hears that an SMT-LIB script was found satisfiable, or not. An error withholds that answer, and
    /// comes with the interrupt raised.
    fn review(&self, script: &str, is_satisfiable: bool, interrupt: &Interrupt) -> Result<(), GaveUp>;
}

impl Solver {
    /// Hands out no answer that this referee has not let pass.
    pub fn refereed_by(mut self, referee: Option<Arc<dyn Referee>>) -> Self {
        self.referee = referee;
        self
    }
}

impl Query<'_> {
    /// Submits that some conditions can all hold, or cannot, with their premises and those of `context`.
    pub fn submit(&self, conditions: &[Term], context: &[Term], is_satisfiable: bool) -> Result<(), GaveUp> {
        let Some(referee) = self.referee else { return Ok(()) };
        let premises = self.premises_of(&[conditions, context].concat())?;
        referee.review(
            &SmtLib::query(self.terms, &[conditions, &premises].concat()),
            is_satisfiable,
            self.meter.interrupt,
        )
    }

    /// Submits that a condition on `subject` is possible under the facts, or is not.
    pub fn submit_under(
        &self,
        facts: &Facts,
        subject: Term,
        condition: impl FnOnce() -> Term,
        is_possible: bool,
    ) -> Result<(), GaveUp> {
        if self.referee.is_none() {
            return Ok(());
        }
        self.submit(&Vec::from_iter(facts.constraints().chain([condition()])), &[subject], is_possible)
    }

    /// Submits that, with this `a`, some `x` meets ψ and gives the body this value, or that none does.
    pub fn submit_instance(
        &self,
        formula: &Quantified,
        a: &Model,
        value: bool,
        is_possible: bool,
    ) -> Result<(), GaveUp> {
        if self.referee.is_none() {
            return Ok(());
        }
        let (terms, mut conditions) = (self.terms, self.assumptions(formula)?);
        conditions.push(if value { formula.body } else { terms.not(formula.body) });
        let fix =
            |var: Var| terms.eq(terms.var(var), terms.constant(terms.variable(var).width, a.get(terms, var)));
        let chosen =
            terms.vars(&conditions).into_iter().filter(|&var| !is_universal(terms, formula.universal, var));
        conditions.extend(chosen.map(fix));
        self.submit(&conditions, &[], is_possible)
    }

    /// Submits the answer to ∃∀. Only the lack of one takes a quantifier to check.
    pub fn submit_answer(&self, formula: &Quantified, answer: Option<&Model>) -> Result<(), GaveUp> {
        let Some(referee) = self.referee else { return Ok(()) };
        if let Some(a) = answer {
            self.submit_instance(formula, a, true, true)?;
            return self.submit_instance(formula, a, false, false);
        }
        let (terms, assumptions) = (self.terms, self.assumptions(formula)?);
        let text = SmtLib::new(terms, &[&assumptions[..], &[formula.body]].concat());
        let mut x = text.variables().to_vec();
        x.retain(|&var| is_universal(terms, formula.universal, var));
        let assumed = SmtLib::all(assumptions.iter().map(|&it| text.condition(it)));
        // The declared `x` serves for ∃x. ψ, and the quantifier hides it.
        let always = text.forall(&x, &format!("(=> {assumed} {})", text.condition(formula.body)));
        let preamble = text.preamble();
        let script =
            format!("(set-logic BV)\n{preamble}(assert {assumed})\n(assert {always})\n(check-sat)\n");
        referee.review(&script, false, self.meter.interrupt)
    }
}
