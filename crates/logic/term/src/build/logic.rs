//! Boolean algebra on two operands that are not constants.
//!
//! Rules look one level down and nothing is flattened: a path's constraint is a long chain, and its
//! prefix must stay shared with the constraints of other paths.

use std::ops::Not;

use super::{both_ways, partner};
use crate::{BinaryOp, Node, Term, Terms};

/// A term or its complement. Rules can compare these without interning anything.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Literal {
    term: Term,
    negated: bool,
}

impl Literal {
    fn negated_if(self, negate: bool) -> Self {
        Self { negated: self.negated != negate, ..self }
    }
}

impl Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        self.negated_if(true)
    }
}

/// What a conjunction comes down to.
enum Conjunction {
    False,
    One(Literal),
    Both(Literal, Literal),
}

impl Terms {
    /// `a & b` or `a | b`. The rules are written for `&`, and serve `|` by De Morgan's law.
    pub(super) fn junction(&self, op: BinaryOp, a: Term, b: Term) -> Term {
        let is_or = op == BinaryOp::Or;
        let term = |literal: Literal| {
            if literal.negated == is_or { literal.term } else { self.not(literal.term) }
        };
        let (x, y) = (self.literal(a).negated_if(is_or), self.literal(b).negated_if(is_or));
        match self.conjunction(x, y).or_else(|| self.conjunction(y, x)) {
            Some(Conjunction::False) => self.constant(self.width(a), if is_or { u64::MAX } else { 0 }),
            Some(Conjunction::One(x)) => term(x),
            Some(Conjunction::Both(x, y)) => self.plain(op, term(x), term(y)),
            None => self.plain(op, a, b),
        }
    }

    fn conjunction(&self, a: Literal, b: Literal) -> Option<Conjunction> {
        if a.term == b.term {
            return Some(if a == b { Conjunction::One(a) } else { Conjunction::False });
        }
        if let Some(conjuncts) = self.conjuncts(b) {
            if partner(conjuncts, a).is_some() {
                return Some(Conjunction::One(b));
            } else if partner(conjuncts, !a).is_some() {
                return Some(Conjunction::False);
            }
        }
        if let Some(excluded) = self.conjuncts(!b) {
            if partner(excluded, !a).is_some() {
                return Some(Conjunction::One(a));
            } else if let Some(other) = partner(excluded, a) {
                return Some(Conjunction::Both(a, !other));
            }
            // The two arms of a branch meet again: ¬(p & c) & ¬(p & ¬c).
            for (prefix, condition) in self.conjuncts(!a).into_iter().flat_map(both_ways) {
                if partner(excluded, prefix) == Some(!condition) {
                    return Some(Conjunction::One(!prefix));
                }
            }
        }
        self.conjunction_of_comparisons(a, b)
    }

    fn conjunction_of_comparisons(&self, a: Literal, b: Literal) -> Option<Conjunction> {
        let equal = self.as_binary(BinaryOp::Eq, a.term)?;
        let Node::Binary(op, x, y) = *self.node(b.term) else { return None };
        if !op.is_comparison() {
            return None;
        }
        if !a.negated {
            // Knowing the value of a term decides its comparison with a constant.
            let (term, value) = self.split_constant(equal)?;
            let [x, y] = [x, y].map(|side| if side == term { Some(value) } else { self.as_constant(side) });
            let holds = (op.apply(self.width(term), x?, y?) == 1) != b.negated;
            return Some(if holds { Conjunction::One(a) } else { Conjunction::False });
        }
        // Neither equal nor less, as x86 tests for "above" and "greater".
        (op != BinaryOp::Eq && b.negated && partner(equal, x) == Some(y))
            .then(|| Conjunction::One(self.literal(self.plain_less(op, y, x))))
    }

    fn literal(&self, term: Term) -> Literal {
        match *self.node(term) {
            Node::Not(term) => Literal { term, negated: true },
            _ => Literal { term, negated: false },
        }
    }

    /// The two literals that `literal` is the conjunction of.
    fn conjuncts(&self, literal: Literal) -> Option<(Literal, Literal)> {
        let op = if literal.negated { BinaryOp::Or } else { BinaryOp::And };
        let (a, b) = self.as_binary(op, literal.term)?;
        Some((self.literal(a).negated_if(literal.negated), self.literal(b).negated_if(literal.negated)))
    }

    /// `a ^ b`, with flips by constants moved to the outside, where they meet and cancel.
    pub(super) fn parity(&self, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let ((a, a_flips), (b, b_flips)) = (self.without_flips(a), self.without_flips(b));
        let simplified = both_ways((a, b)).into_iter().find_map(|(a, b)| {
            let cancelled = self.as_binary(BinaryOp::Xor, a).and_then(|operands| partner(operands, b));
            cancelled.or_else(|| self.less_from_flags(a, b))
        });
        let unflipped = match simplified {
            Some(term) => term,
            None if a == b => self.constant(width, 0),
            None => self.plain(BinaryOp::Xor, a, b),
        };
        self.xor(unflipped, self.constant(width, a_flips ^ b_flips))
    }

    /// `x < y`, given the sign of `x - y` and its overflow, the sign of `(x ^ y) & (x ^ (x - y))`.
    fn less_from_flags(&self, sign: Term, overflow: Term) -> Option<Term> {
        let signed_term = |bit| match *self.node(bit) {
            Node::Extract { of, low } if low + 1 == self.width(of) => Some(of),
            _ => None,
        };
        let difference = signed_term(sign)?;
        both_ways(self.as_binary(BinaryOp::And, signed_term(overflow)?)?).into_iter().find_map(
            |(first, second)| {
                let x = partner(self.as_binary(BinaryOp::Xor, second)?, difference)?;
                let y = partner(self.as_binary(BinaryOp::Xor, first)?, x)?;
                (self.sub(x, y) == difference).then(|| self.plain_less(BinaryOp::Slt, x, y))
            },
        )
    }
}
