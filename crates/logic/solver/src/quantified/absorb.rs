//! Answers that absorb `x`: a zero factor, or a mask that lets none of it through.
//!
//! Instances of a product are hard for SAT, and it takes many to force a factor to zero. Asking for that
//! outright is a stronger question, so its answer is one to the original too.

use surely_term::{BinaryOp, Node, Term, mask};

use super::{Quantified, exists_forall};
use crate::cross_check;
use crate::effort::{Budget, GaveUp, Result};
use crate::model::Model;
use crate::query::Query;

/// The most effort for the stronger question, which is a guess.
pub(super) const BUDGET: Budget = Budget::conflicts(2_000);

/// An answer in which every operand that can absorb `x` does, if one is easy to find.
pub(super) fn absorbing_answer(
    query: &mut Query,
    formula: &Quantified,
    hint: &Model,
) -> Result<Option<Model>> {
    let terms = query.terms;
    let is_universal = |term: Term| terms.tags(term).intersects(formula.universal);
    let absorber = |term: Term| {
        let Node::Binary(op, left, right) = *terms.node(term) else { return None };
        let (free, other) = if is_universal(left) { (right, left) } else { (left, right) };
        let width = terms.width(free);
        let value = match op {
            BinaryOp::Mul | BinaryOp::MulHigh | BinaryOp::And => 0,
            BinaryOp::Or => mask(width),
            _ => return None,
        };
        let applies =
            width > 1 && is_universal(other) && !is_universal(free) && terms.as_constant(free).is_none();
        applies.then(|| (free, terms.constant(width, value)))
    };
    let nodes = query.meter.post_order(terms, &[formula.body])?;
    let absorbers: rustc_hash::FxHashMap<Term, Term> = nodes.into_iter().filter_map(absorber).collect();
    if absorbers.is_empty() {
        return Ok(None);
    }
    let absorbed = terms.replace(formula.body, &|term| {
        absorbers.get(&term).copied().filter(|&value| terms.eq(term, value) != Term::FALSE)
    });
    let required = terms.all(absorbers.iter().map(|(&operand, &value)| terms.eq(operand, value)));
    match exists_forall(query, &Quantified { body: terms.and(required, absorbed), ..*formula }, hint) {
        Ok(Some(answer)) => cross_check::submit_answer(query, formula, Some(&answer)).map(|()| Some(answer)),
        Err(GaveUp::OverBudget) => Ok(None),
        other => other,
    }
}
