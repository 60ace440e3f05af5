//! The builders, and the normal forms that they keep.
//!
//! Two views do most of the work, so that few rules are needed. [`wiring`] sees a term as a row of
//! bits, which settles every way to cut, join, shift, mask or flip. [`linear`] sees it as a sum, which
//! settles every way to add, scale and cancel.
//!
//! Builders call each other, but each cycle among them narrows its operands, counts down or stops at
//! a builder that only interns. So the depth of a term has no bearing on the depth of the calls.

mod arithmetic;
mod bitwise;
mod choice;
mod derived;
mod division;
mod equality;
mod linear;
mod logic;
mod order;
mod ratio;
mod slice;
mod unary;
mod wiring;

use crate::{BinaryOp, Node, Term, Terms};

pub use self::unary::Unary;

impl Terms {
    /// The builder for `op`.
    pub fn binary(&self, op: BinaryOp, a: Term, b: Term) -> Term {
        match op {
            BinaryOp::Mul => self.mul(a, b),
            BinaryOp::MulHigh => self.mul_high(a, b),
            BinaryOp::UDiv => self.udiv(a, b),
            BinaryOp::URem => self.urem(a, b),
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => self.bitwise(op, a, b),
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => self.shift(op, a, b),
            BinaryOp::Eq => self.eq(a, b),
            BinaryOp::Ult | BinaryOp::Slt => self.less(op, a, b),
        }
    }

    /// The node for `op` with no rewriting, except that commutative operands are ordered.
    fn plain(&self, op: BinaryOp, a: Term, b: Term) -> Term {
        let (a, b) = if op.is_commutative() && a > b { (b, a) } else { (a, b) };
        self.intern(if op.is_comparison() { 1 } else { self.width(a) }, Node::Binary(op, a, b))
    }

    /// Computes `op` where one operand is a constant, and the other a constant or a choice of two.
    fn folded(&self, op: BinaryOp, a: Term, b: Term) -> Option<Term> {
        let width = self.common_width(a, b);
        let result = |a, b| self.constant(if op.is_comparison() { 1 } else { width }, op.apply(width, a, b));
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => Some(result(a, b)),
            (Some(a), None) => {
                self.as_two_way(b).map(|b| self.ite(b.condition, result(a, b.then), result(a, b.otherwise)))
            }
            (None, Some(b)) => {
                self.as_two_way(a).map(|a| self.ite(a.condition, result(a.then, b), result(a.otherwise, b)))
            }
            (None, None) => None,
        }
    }

    /// The operands of `term`, if it is an `op`.
    fn as_binary(&self, op: BinaryOp, term: Term) -> Option<(Term, Term)> {
        match *self.node(term) {
            Node::Binary(found, a, b) if found == op => Some((a, b)),
            _ => None,
        }
    }

    /// If one of the pair is a constant: the other, and the constant's value.
    fn split_constant(&self, (a, b): (Term, Term)) -> Option<(Term, u64)> {
        self.as_constant(b).map(|value| (a, value)).or_else(|| self.as_constant(a).map(|value| (b, value)))
    }
}

/// A pair in both its orders.
fn both_ways<T: Copy>((a, b): (T, T)) -> [(T, T); 2] {
    [(a, b), (b, a)]
}

/// If `one` is in the pair: the other.
fn partner<T: Copy + PartialEq>(pair: (T, T), one: T) -> Option<T> {
    both_ways(pair).into_iter().find_map(|(a, b)| (a == one).then_some(b))
}
