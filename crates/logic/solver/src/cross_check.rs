//! Putting each answer before another solver.
//!
//! The other solver gets the question as it was asked, whole: no slice, cache or witness of ours has a part.

use surely_term::{SmtLib, Term, Var};

use crate::constraints::Constraints;
use crate::effort::{Interrupt, Result};
use crate::model::Model;
use crate::quantified::{Quantified, assumptions, is_universal};
use crate::query::Query;

/// A second opinion on every answer.
pub trait CrossChecker: Send + Sync {
    /// Hears that an SMT-LIB script was found satisfiable, or not. An error withholds that answer, and
    /// comes with the interrupt raised.
    fn review(&self, script: &str, is_satisfiable: bool, interrupt: &Interrupt) -> Result<()>;
}

/// Submits that some conditions can all hold, or cannot, with their premises and those of `context`.
pub(crate) fn submit(
    query: &Query,
    conditions: &[Term],
    context: &[Term],
    is_satisfiable: bool,
) -> Result<()> {
    let Some(cross_checker) = query.cross_checker else { return Ok(()) };
    let premises = query.premises_of(&[conditions, context].concat())?;
    let script = SmtLib::query(query.terms, &[conditions, &premises].concat());
    cross_checker.review(&script, is_satisfiable, query.meter.interrupt)
}

/// Submits that a condition on `subject` is possible under the constraints, or is not.
pub(crate) fn submit_under(
    query: &Query,
    constraints: &Constraints,
    subject: Term,
    condition: impl FnOnce() -> Term,
    is_possible: bool,
) -> Result<()> {
    if query.cross_checker.is_none() {
        return Ok(());
    }
    submit(query, &Vec::from_iter(constraints.iter().chain([condition()])), &[subject], is_possible)
}

/// Submits that, with this `a`, some `x` meets ψ and gives the body this value, or that none does.
pub(crate) fn submit_instance(
    query: &Query,
    formula: &Quantified,
    a: &Model,
    value: bool,
    is_possible: bool,
) -> Result<()> {
    if query.cross_checker.is_none() {
        return Ok(());
    }
    let (terms, mut conditions) = (query.terms, assumptions(query, formula)?);
    conditions.push(if value { formula.body } else { terms.not(formula.body) });
    let fix =
        |var: Var| terms.eq(terms.var(var), terms.constant(terms.variable(var).width, a.get(terms, var)));
    let chosen =
        terms.vars(&conditions).into_iter().filter(|&var| !is_universal(terms, formula.universal, var));
    conditions.extend(chosen.map(fix));
    submit(query, &conditions, &[], is_possible)
}

/// Submits the answer to ∃∀. Only the lack of one takes a quantifier to check.
pub(crate) fn submit_answer(query: &Query, formula: &Quantified, answer: Option<&Model>) -> Result<()> {
    let Some(cross_checker) = query.cross_checker else { return Ok(()) };
    if let Some(a) = answer {
        submit_instance(query, formula, a, true, true)?;
        return submit_instance(query, formula, a, false, false);
    }
    let (terms, assumptions) = (query.terms, assumptions(query, formula)?);
    let text = SmtLib::new(terms, &[&assumptions[..], &[formula.body]].concat());
    let mut x = text.variables().to_vec();
    x.retain(|&var| is_universal(terms, formula.universal, var));
    let assumed = SmtLib::all(assumptions.iter().map(|&it| text.condition(it)));
    // The declared `x` serves for ∃x. ψ, and the quantifier hides it.
    let always = text.forall(&x, &format!("(=> {assumed} {})", text.condition(formula.body)));
    let preamble = text.preamble();
    let script = format!("(set-logic BV)\n{preamble}(assert {assumed})\n(assert {always})\n(check-sat)\n");
    cross_checker.review(&script, false, query.meter.interrupt)
}
