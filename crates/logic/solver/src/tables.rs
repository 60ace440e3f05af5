//! Terms of one small variable, as a value for each value of that variable.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use surely_term::{BinaryOp, Node, Term, Terms, Var, mask, signed};

use crate::effort::{Meter, Result};
use crate::number::members;

/// A variable with at most this many values has them all tried...
const MOST_ROWS: u64 = 256;
/// ...in a term with at most this many subterms that have no table yet.
const MOST_NEW_TERMS: usize = 4096;
/// All tables are dropped when there are this many.
const MOST_TABLES: usize = 4 * MOST_NEW_TERMS;

/// The tables of recent terms and their subterms. A loop's next condition is built on its last, and then
/// costs only what is new in it.
#[derive(Default)]
pub(crate) struct Tables {
    known: FxHashMap<Term, (Var, Box<[u64]>)>,
    /// The subterms that all surveys have come to.
    pub visits: u64,
}

impl Tables {
    /// The variables of a term. If there is just one, the term has a table afterwards, unless either is large.
    pub fn survey(&mut self, terms: &Terms, root: Term, meter: &Meter) -> Result<Arc<[Var]>> {
        if self.known.len() > MOST_TABLES {
            self.known.clear();
        }
        let order =
            terms.try_post_order(&[root], |term| meter.poll().map(|()| !self.known.contains_key(&term)))?;
        self.visits += order.len() as u64;
        let mut vars = Vec::new();
        for term in &order {
            vars.extend(terms.as_var(*term).or_else(|| Some(self.known.get(term)?.0)));
        }
        vars.sort_unstable();
        vars.dedup();
        if let [var] = vars[..]
            && order.len() <= MOST_NEW_TERMS
            && let Some(inputs) = members(terms.variable(var).domain, MOST_ROWS)
        {
            let inputs: Vec<u64> = inputs.collect();
            for term in order {
                if terms.as_constant(term).is_none() && !self.known.contains_key(&term) {
                    self.known.insert(term, (var, self.compute(terms, term, &inputs)));
                }
            }
        }
        Ok(vars.into())
    }

    /// Each value of the term's variable with the term's, if the last survey left a table.
    pub fn rows(&self, terms: &Terms, term: Term) -> Option<impl Iterator<Item = (u64, u64)>> {
        let (var, outputs) = self.known.get(&term)?;
        Some(members(terms.variable(*var).domain, MOST_ROWS)?.zip(outputs.iter().copied()))
    }

    /// The table of a term whose operands have theirs, or are constants.
    fn compute(&self, terms: &Terms, term: Term, inputs: &[u64]) -> Box<[u64]> {
        let table = |operand| match terms.as_constant(operand) {
            Some(value) => vec![value; inputs.len()].into_boxed_slice(),
            None => self.known[&operand].1.clone(),
        };
        let mut values = match *terms.node(term) {
            Node::Constant(_) => table(term),
            Node::Var(_) => inputs.into(),
            Node::Sum { constant, ref addends } => {
                addends.iter().fold(vec![constant; inputs.len()].into(), |sums, &(factor, addend)| {
                    zip(sums, &table(addend), |sum, value| sum.wrapping_add(value.wrapping_mul(factor)))
                })
            }
            Node::Not(of) => map(table(of), |value| !value),
            // Conditions are mostly made of these, and a loop of their own is several times as fast.
            Node::Binary(BinaryOp::And, a, b) => zip(table(a), &table(b), |a, b| a & b),
            Node::Binary(BinaryOp::Or, a, b) => zip(table(a), &table(b), |a, b| a | b),
            Node::Binary(op, a, b) => {
                let width = terms.width(a);
                zip(table(a), &table(b), |a, b| op.apply(width, a, b))
            }
            Node::Extract { of, low } => map(table(of), |value| value >> low),
            Node::Concat { high, low } => {
                let width = terms.width(low);
                zip(table(high), &table(low), |high, low| high << width | low)
            }
            Node::SignExtend(of) => {
                let width = terms.width(of);
                map(table(of), |value| signed(value, width) as u64)
            }
            Node::Ite { condition, then, otherwise } => {
                let otherwise = table(otherwise);
                let differences = zip(table(then), &otherwise, |then, otherwise| then ^ otherwise);
                let taken = zip(differences, &table(condition), |bits, holds| bits & holds.wrapping_neg());
                zip(taken, &otherwise, |bits, otherwise| bits ^ otherwise)
            }
        };
        let kept = mask(terms.width(term));
        values.iter_mut().for_each(|value| *value &= kept);
        values
    }
}

fn map(mut values: Box<[u64]>, operation: impl Fn(u64) -> u64) -> Box<[u64]> {
    values.iter_mut().for_each(|value| *value = operation(*value));
    values
}

fn zip(mut values: Box<[u64]>, others: &[u64], operation: impl Fn(u64, u64) -> u64) -> Box<[u64]> {
    values.iter_mut().zip(others).for_each(|(value, &other)| *value = operation(*value, other));
    values
}
