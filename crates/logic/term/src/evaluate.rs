//! The value of a term when its variables have values.

use smallvec::SmallVec;

use crate::number::signed;
use crate::scratch::ScratchMap;
use crate::{BinaryOp, Node, Term, Terms, Var, mask};

/// Most terms are no deeper.
const USUAL_DEPTH: usize = 32;

impl Terms {
    /// The value of `term`. `lookup` must keep each variable in its domain.
    pub fn evaluate(&self, term: Term, lookup: &impl Fn(Var) -> u64) -> u64 {
        Evaluator::new(self, lookup).value(term)
    }
}

/// Evaluates many terms under one assignment, and each subterm at most once.
pub struct Evaluator<'a, F> {
    terms: &'a Terms,
    lookup: F,
    values: ScratchMap,
}

impl<'a, F: Fn(Var) -> u64> Evaluator<'a, F> {
    /// `lookup` must keep each variable in its domain.
    pub fn new(terms: &'a Terms, lookup: F) -> Self {
        Self { terms, lookup, values: ScratchMap::default() }
    }

    /// Evaluates a term with the values of subterms that earlier calls have kept, which must have had the same lookup.
    pub fn resume(terms: &'a Terms, lookup: F, kept: &mut ScratchMap, term: Term) -> u64 {
        let mut evaluator = Self { terms, lookup, values: std::mem::take(kept) };
        let value = evaluator.value(term);
        *kept = evaluator.values;
        value
    }

    /// The value of `term`. An operand that cannot matter, such as an arm that is not taken, may not be visited.
    pub fn value(&mut self, term: Term) -> u64 {
        if let Ok(value) = self.known(term) {
            return value;
        }
        let mut waiting = SmallVec::<[Term; USUAL_DEPTH]>::new();
        let mut current = term;
        loop {
            match self.compute(current) {
                Ok(value) => {
                    let Some(parent) = waiting.pop() else { return value };
                    current = parent;
                }
                Err(operand) => waiting.push(std::mem::replace(&mut current, operand)),
            }
        }
    }

    /// How many subterms it has computed.
    pub fn computed(&self) -> usize {
        self.values.len()
    }

    /// The value of `term`, or the term itself if it has yet to be computed.
    #[inline]
    fn known(&self, term: Term) -> Result<u64, Term> {
        if let Some(value) = self.values.get(term) {
            return Ok(value);
        }
        match *self.terms.node(term) {
            Node::Constant(value) => Ok(value),
            Node::Var(var) => Ok((self.lookup)(var) & mask(self.terms.width(term))),
            _ => Err(term),
        }
    }

    /// Computes and records the value of `term`, or names an operand that is needed first.
    fn compute(&mut self, term: Term) -> Result<u64, Term> {
        let terms = self.terms;
        let value = match *terms.node(term) {
            Node::Constant(value) => value,
            Node::Var(var) => (self.lookup)(var),
            Node::Sum { constant, ref addends } => {
                addends.iter().try_fold(constant, |sum, &(coefficient, addend)| {
                    self.known(addend).map(|value| sum.wrapping_add(value.wrapping_mul(coefficient)))
                })?
            }
            Node::Not(of) => !self.known(of)?,
            Node::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if terms.width(term) == 1 => {
                let (shallow, deep) = terms.by_depth(a, b);
                match self.known(shallow)? {
                    settles if settles == u64::from(op == BinaryOp::Or) => settles,
                    _ => self.known(deep)?,
                }
            }
            Node::Binary(op, a, b) => op.apply(terms.width(a), self.known(a)?, self.known(b)?),
            Node::Extract { of, low } => self.known(of)? >> low,
            Node::Concat { high, low } => self.known(high)? << terms.width(low) | self.known(low)?,
            Node::SignExtend(of) => signed(self.known(of)?, terms.width(of)) as u64,
            Node::Ite { condition, then, otherwise } => {
                self.known(if self.known(condition)? == 1 { then } else { otherwise })?
            }
        } & mask(terms.width(term));
        self.values.insert(term, value);
        Ok(value)
    }
}
