//! Signed and unsigned less-than.

use super::linear::Linear;
use super::wiring::{first_varying, flips};
use crate::facts::{Facts, Interval};
use crate::{BinaryOp, Node, Term, Terms, mask};

impl Terms {
    /// `a < b`, unsigned.
    pub fn ult(&self, a: Term, b: Term) -> Term {
        self.less(BinaryOp::Ult, a, b)
    }

    /// `a < b`, signed.
    pub fn slt(&self, a: Term, b: Term) -> Term {
        self.less(BinaryOp::Slt, a, b)
    }

    pub(super) fn less(&self, op: BinaryOp, a: Term, b: Term) -> Term {
        self.evidently_less(op, a, b).unwrap_or_else(|| match self.cancelled(op, a, b) {
            Some((op, a, b)) => {
                self.evidently_less(op, a, b).unwrap_or_else(|| self.undecided_less(op, a, b))
            }
            None => self.undecided_less(op, a, b),
        })
    }

    fn evidently_less(&self, op: BinaryOp, a: Term, b: Term) -> Option<Term> {
        let width = self.common_width(a, b);
        if a == b {
            Some(Term::FALSE)
        } else if let Some(answer) = Facts::of_node(self, 1, &Node::Binary(op, a, b)).value() {
            Some(self.constant(1, answer))
        } else if width == 1 {
            Some(if op == BinaryOp::Ult { self.and(self.not(a), b) } else { self.and(a, self.not(b)) })
        } else {
            self.folded(op, a, b)
        }
    }

    /// The comparison without what both sides add, if neither side wraps, before or after.
    fn cancelled(&self, op: BinaryOp, a: Term, b: Term) -> Option<(BinaryOp, Term, Term)> {
        if ![a, b].iter().any(|&side| matches!(self.node(side), Node::Sum { .. })) {
            return None;
        }
        let width = self.width(a);
        let mut sides = [self.linear(a), self.linear(b)];
        let [left, right] = &mut sides;
        let is_signed = op == BinaryOp::Slt;
        let constants = [self.exact_constant(left, is_signed)?, self.exact_constant(right, is_signed)?];
        if left.take_common(right).addends.is_empty() && !left.addends.is_empty() && !right.addends.is_empty()
        {
            return None;
        }
        let values =
            |side: &Linear, constant| self.interval_of(width, &side.addends)?.plus(Interval::point(constant));
        let values = [values(left, constants[0])?, values(right, constants[1])?];

        // Any number may come off both sides. The best leaves no constant beside addends.
        let bare = usize::from(left.addends.is_empty());
        let offsets = [constants[bare], constants[1 - bare], values[0].low.min(values[1].low)];
        let mut candidates =
            offsets.into_iter().flat_map(|offset| [(offset, BinaryOp::Ult), (offset, BinaryOp::Slt)]);
        let (offset, op) = candidates.find(|&(offset, op)| {
            let moved = |side: &Interval| side.plus(Interval::point(offset.checked_neg()?));
            values.iter().all(|side| moved(side).is_some_and(|side| side.fits(width, op == BinaryOp::Slt)))
        })?;
        left.constant = constants[0].wrapping_sub(offset) as u64;
        right.constant = constants[1].wrapping_sub(offset) as u64;
        let [a, b] = sides.map(|side| self.intern_linear(side));
        Some((op, a, b))
    }

    /// `a < b` where ranges allow both answers.
    fn undecided_less(&self, op: BinaryOp, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let (x, y) = (self.known_bits(a), self.known_bits(b));
        let same_sign = (x.zeros & y.zeros | x.ones & y.ones) >> (width - 1) == 1;
        let op = if same_sign { BinaryOp::Ult } else { op };
        if let Some(bound) = self.as_constant(a) {
            self.not(self.less_than_constant(op, b, bound.wrapping_add(1) & mask(width)))
        } else if let Some(bound) = self.as_constant(b) {
            self.less_than_constant(op, a, bound)
        } else {
            self.narrower_less(op, a, b).unwrap_or_else(|| {
                let plain = self.plain(op, a, b);
                (op == BinaryOp::Ult)
                    .then(|| self.with_order_of_dividends(plain, a, b))
                    .flatten()
                    .unwrap_or(plain)
            })
        }
    }

    fn narrower_less(&self, op: BinaryOp, a: Term, b: Term) -> Option<Term> {
        match self.unextended((a, b), Self::unsigned_width) {
            Some((a, b)) => Some(self.ult(a, b)),
            None => self.unextended((a, b), Self::signed_width).map(|(a, b)| self.less(op, a, b)),
        }
    }

    /// `term < bound` where ranges allow both answers.
    fn less_than_constant(&self, op: BinaryOp, term: Term, bound: u64) -> Term {
        let width = self.width(term);
        let constant = |value| self.constant(width, value);
        let (range, signed) = (self.range(term), self.signed_range(term));
        let (least, greatest) = (signed.low as u64 & mask(width), signed.high as u64 & mask(width));
        let (low, high) = if op == BinaryOp::Ult { (range.low, range.high) } else { (least, greatest) };

        if let Some(unary) = self.unary(term).filter(|_| op == BinaryOp::Ult) {
            self.not(unary.at_least(bound))
        } else if op == BinaryOp::Slt && bound == 0 {
            self.sign(term)
        } else if op == BinaryOp::Ult && greatest < bound && bound <= least {
            // The bound lies between the positive values and the negative ones.
            self.not(self.sign(term))
        } else if op == BinaryOp::Ult
            && let Some(divisible) = self.recover_divisibility(term, bound)
        {
            divisible
        } else if let Some(narrower) = self.narrower_less(op, term, constant(bound)) {
            narrower
        } else if op == BinaryOp::Ult
            && let Some(unscaled) = self.unscaled_less(term, bound)
        {
            unscaled
        } else if bound == low.wrapping_add(1) & mask(width) {
            self.eq(term, constant(low))
        } else if bound == high {
            self.ne(term, constant(high))
        } else {
            self.plain(op, term, constant(bound))
        }
    }

    /// `term < bound` without the constant bits at the low end of a concatenation.
    fn unscaled_less(&self, term: Term, bound: u64) -> Option<Term> {
        let Node::Concat { .. } = self.node(term) else { return None };
        let bits = self.bits(term);
        let (start, first) = first_varying(&bits)?;
        let shift = start.checked_sub(first.position.into()).filter(|&shift| shift > 0)?;
        let upper = self.assemble(&bits[shift..]);
        let bound = bound.checked_sub(flips(&bits[..shift]))?.div_ceil(1 << shift);
        Some(self.ult(upper, self.constant(self.width(upper), bound)))
    }

    /// `a < b` with no rewriting, except that a constant goes on the right.
    pub(super) fn plain_less(&self, op: BinaryOp, a: Term, b: Term) -> Term {
        let plain = self.plain(op, a, b);
        match (self.as_constant(a), self.as_constant(plain)) {
            (Some(bound), None) => {
                self.not(self.plain(op, b, self.constant(self.width(a), bound.wrapping_add(1))))
            }
            _ => plain,
        }
    }
}
