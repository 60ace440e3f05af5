//! Adding, multiplying and dividing.

use crate::{BinaryOp, Node, Term, Terms};

impl Terms {
    /// `a + b`.
    pub fn add(&self, a: Term, b: Term) -> Term {
        let width = self.common_width(a, b);
        let is_concat = |term| matches!(self.node(term), Node::Concat { .. });
        let never_carries =
            (self.known_bits(a).zeros | self.known_bits(b).zeros).count_ones() == width.into();
        if never_carries && is_concat(a) && is_concat(b) {
            return self.or(a, b);
        }
        match self.split_constant((a, b)) {
            Some((term, constant)) => self.add_constant(term, constant),
            None => self.sum(width, 0, [(1, a), (1, b)]),
        }
    }

    /// `term + constant`, wrapping at the width of `term`.
    pub fn add_constant(&self, term: Term, constant: u64) -> Term {
        if constant == 0 { term } else { self.sum(self.width(term), constant, [(1, term)]) }
    }

    /// `a - b`.
    pub fn sub(&self, a: Term, b: Term) -> Term {
        let width = self.common_width(a, b);
        match self.as_constant(b) {
            Some(constant) => self.add_constant(a, constant.wrapping_neg()),
            None => self.sum(width, 0, [(1, a), (u64::MAX, b)]),
        }
    }

    /// `-term`.
    pub fn neg(&self, term: Term) -> Term {
        // Not `sum`, whose search for divisions negates their dividends in turn.
        match self.width(term) {
            1 => term,
            width => self.intern_linear(self.combination(width, 0, [(u64::MAX, term)])),
        }
    }

    /// The lower half of the product.
    pub fn mul(&self, a: Term, b: Term) -> Term {
        let width = self.common_width(a, b);
        match self.split_constant((a, b)) {
            Some((term, 1)) => term,
            Some((term, factor)) => self.sum(width, 0, [(factor, term)]),
            None if width == 1 => self.and(a, b),
            None => self.plain(BinaryOp::Mul, a, b),
        }
    }

    /// The upper half of the unsigned product.
    pub fn mul_high(&self, a: Term, b: Term) -> Term {
        if let Some(result) = self.folded(BinaryOp::MulHigh, a, b) {
            return result;
        }
        let width = self.width(a);
        match self.split_constant((a, b)) {
            Some((term, factor)) if factor.is_power_of_two() => {
                self.lshr(term, self.constant(width, u64::from(width) - u64::from(factor.ilog2())))
            }
            _ => {
                let product = self.plain(BinaryOp::MulHigh, a, b);
                self.as_quotient(product).unwrap_or(product)
            }
        }
    }

    /// The unsigned quotient. Division by zero sets every bit.
    pub fn udiv(&self, a: Term, b: Term) -> Term {
        let width = self.width(a);
        if let Some(result) = self.folded(BinaryOp::UDiv, a, b) {
            result
        } else if let Some(divisor) = self.as_constant(b).filter(|divisor| divisor.is_power_of_two()) {
            self.lshr(a, self.constant(width, divisor.ilog2().into()))
        } else if let Some((a, b)) = self.unextended((a, b), Self::unsigned_width) {
            let by_zero = self.eq(b, self.constant(self.width(b), 0));
            self.ite(by_zero, self.constant(width, u64::MAX), self.zero_extend(self.udiv(a, b), width))
        } else {
            self.plain(BinaryOp::UDiv, a, b)
        }
    }

    /// The unsigned remainder. Division by zero leaves `a`.
    pub fn urem(&self, a: Term, b: Term) -> Term {
        let width = self.width(a);
        if let Some(result) = self.folded(BinaryOp::URem, a, b) {
            result
        } else if self.range(a).high < self.range(b).low || self.range(b).high == 0 {
            a
        } else if let Some(divisor) = self.as_constant(b).filter(|divisor| divisor.is_power_of_two()) {
            self.and(a, self.constant(width, divisor - 1))
        } else if let Some((a, b)) = self.unextended((a, b), Self::unsigned_width) {
            self.zero_extend(self.urem(a, b), width)
        } else {
            self.plain(BinaryOp::URem, a, b)
        }
    }
}
