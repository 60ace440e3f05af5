//! Rebuilding a term with some of its subterms replaced.

use std::collections::hash_map::Entry;
use std::convert::Infallible;

use rustc_hash::FxHashMap;

use crate::{Node, Term, Terms, Var};

impl Terms {
    /// Replaces variables all at once, and simplifies.
    ///
    /// `term` was simplified on the strength of its variables' domains, so the result means what it
    /// should only where each replacement lies in its variable's domain.
    pub fn substitute(&self, term: Term, lookup: &impl Fn(Var) -> Option<Term>) -> Term {
        Substitution::new(self, lookup).apply(term)
    }

    /// Replaces the outermost subterms that `lookup` knows, all at once, and simplifies.
    ///
    /// Likewise, each replacement must keep to the ranges and known bits of what it replaces.
    pub fn replace(&self, term: Term, lookup: &impl Fn(Term) -> Option<Term>) -> Term {
        let Ok(replaced) = self.try_replace(term, lookup, go_on);
        replaced
    }

    /// The same, calling `poll` at each subterm. Its first error ends the work.
    pub fn try_replace<E>(
        &self,
        term: Term,
        lookup: &impl Fn(Term) -> Option<Term>,
        poll: impl Fn() -> Result<(), E>,
    ) -> Result<Term, E> {
        self.rebuild(term, lookup, &mut FxHashMap::default(), poll)
    }

    fn rebuild<E>(
        &self,
        root: Term,
        lookup: &impl Fn(Term) -> Option<Term>,
        done: &mut FxHashMap<Term, Term>,
        poll: impl Fn() -> Result<(), E>,
    ) -> Result<Term, E> {
        let mut stack = vec![(root, false)];
        while let Some((term, operands_done)) = stack.pop() {
            poll()?;
            if operands_done {
                let rebuilt = self.with_operands(term, |operand| done[&operand]);
                done.insert(term, rebuilt);
            } else if let Entry::Vacant(entry) = done.entry(term) {
                if let Some(replacement) = lookup(term) {
                    self.common_width(term, replacement);
                    entry.insert(replacement);
                } else {
                    stack.push((term, true));
                    stack.extend(self.node(term).operands().map(|operand| (operand, false)));
                }
            }
        }
        Ok(done[&root])
    }

    /// The outermost operation of `term`, applied to the `new` version of each operand.
    fn with_operands(&self, term: Term, new: impl Fn(Term) -> Term) -> Term {
        let (node, width) = (self.node(term), self.width(term));
        match *node {
            Node::Constant(_) | Node::Var(_) => term,
            _ if node.operands().all(|operand| new(operand) == operand) => term,
            Node::Sum { constant, ref addends } => {
                self.sum(width, constant, addends.iter().map(|&(coefficient, term)| (coefficient, new(term))))
            }
            Node::Not(of) => self.not(new(of)),
            Node::Binary(op, a, b) => self.binary(op, new(a), new(b)),
            Node::Extract { of, low } => self.extract(new(of), low, width),
            Node::Concat { high, low } => self.concat(new(high), new(low)),
            Node::SignExtend(of) => self.sign_extend(new(of), width),
            Node::Ite { condition, then, otherwise } => self.ite(new(condition), new(then), new(otherwise)),
        }
    }
}

/// Applies one [substitution](Terms::substitute) to many terms, and to each subterm at most once.
pub struct Substitution<'a, F> {
    terms: &'a Terms,
    lookup: F,
    done: FxHashMap<Term, Term>,
}

impl<'a, F: Fn(Var) -> Option<Term>> Substitution<'a, F> {
    /// Variables for which `lookup` gives `None` stay.
    pub fn new(terms: &'a Terms, lookup: F) -> Self {
        Self { terms, lookup, done: FxHashMap::default() }
    }

    /// `term` with its variables replaced.
    pub fn apply(&mut self, term: Term) -> Term {
        let Ok(substituted) = self.try_apply(term, go_on);
        substituted
    }

    /// The same, calling `poll` at each subterm. Its first error ends the work.
    pub fn try_apply<E>(&mut self, term: Term, poll: impl Fn() -> Result<(), E>) -> Result<Term, E> {
        let lookup = |term| self.terms.as_var(term).and_then(&self.lookup);
        self.terms.rebuild(term, &lookup, &mut self.done, poll)
    }
}

fn go_on() -> Result<(), Infallible> {
    Ok(())
}
