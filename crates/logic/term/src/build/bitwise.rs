//! Bitwise operations, as far as they can be done one bit at a time.

use smallvec::SmallVec;

use super::both_ways;
use super::wiring::{Bit, Bits};
use crate::{BinaryOp, Node, Term, Terms, mask};

impl Terms {
    /// Flips every bit.
    pub fn not(&self, term: Term) -> Term {
        match *self.node(term) {
            Node::Not(of) => of,
            Node::Constant(value) => self.constant(self.width(term), !value),
            _ if self.width(term) == 1 => self.intern(1, Node::Not(term)),
            _ => self.assemble(&self.bits(term).iter().map(|&bit| !bit).collect::<Bits>()),
        }
    }

    /// `a & b`.
    pub fn and(&self, a: Term, b: Term) -> Term {
        self.bitwise(BinaryOp::And, a, b)
    }

    /// `a | b`.
    pub fn or(&self, a: Term, b: Term) -> Term {
        self.bitwise(BinaryOp::Or, a, b)
    }

    /// `a ^ b`.
    pub fn xor(&self, a: Term, b: Term) -> Term {
        self.bitwise(BinaryOp::Xor, a, b)
    }

    pub(super) fn bitwise(&self, op: BinaryOp, a: Term, b: Term) -> Term {
        let width = self.common_width(a, b);
        if let Some((term, constant)) = self.split_constant((a, b)) {
            let (kept, flips) = match op {
                BinaryOp::And => (constant, 0),
                BinaryOp::Or => (!constant & mask(width), constant),
                _ => (mask(width), constant),
            };
            return match (kept, flips) {
                (0, _) => self.constant(width, flips),
                (_, 0) if kept == mask(width) => term,
                _ if flips == mask(width) => self.not(term),
                (_, 0) => self.masked_sum(term, kept).unwrap_or_else(|| self.masked(term, kept, 0)),
                _ => self.masked(term, kept, flips),
            };
        }
        if width > 1
            && !(self.is_opaque(a) && self.is_opaque(b))
            && let Some(result) = self.bit_by_bit(op, a, b)
        {
            return result;
        }
        if op == BinaryOp::Xor { self.parity(a, b) } else { self.junction(op, a, b) }
    }

    /// `term & kept ^ flips`, as wiring.
    fn masked(&self, term: Term, kept: u64, flips: u64) -> Term {
        let mut bits = self.bits(term);
        for (position, bit) in bits.iter_mut().enumerate() {
            *bit = if kept >> position & 1 == 1 { *bit } else { Bit::ZERO }
                .flipped_if(flips >> position & 1 == 1);
        }
        self.settle(bits)
    }

    /// Masks that keep one end of a term, which is where sums can do better than wiring.
    fn masked_sum(&self, term: Term, kept: u64) -> Option<Term> {
        let width = self.width(term);
        let (ones, zeros) = (kept.trailing_ones() as u8, kept.trailing_zeros() as u8);
        if kept == mask(ones) && self.known_bits(term).known() | kept != mask(width) {
            return Some(self.zero_extend(self.extract(term, 0, ones), width));
        }
        if kept != mask(width) & !mask(zeros) || !matches!(self.node(term), Node::Sum { .. }) {
            return None;
        }
        // Rounding down passes over a base that is round already.
        let mut offset = self.linear(term);
        let round = offset.take(|_, term| self.is_base(term) && self.known_bits(term).alignment() >= zeros);
        if round.addends.is_empty() {
            return None;
        }
        let rounded = self.masked(self.intern_linear(offset), kept, 0);
        Some(self.sum(width, 0, round.addends.into_iter().chain([(1, rounded)])))
    }

    /// The result as wiring, or else as a narrower operation between constant bits.
    fn bit_by_bit(&self, op: BinaryOp, a: Term, b: Term) -> Option<Term> {
        let (x, y) = (self.bits(a), self.bits(b));
        let results: SmallVec<[_; 64]> = x.iter().zip(&y).map(|(&x, &y)| self.combine(op, x, y)).collect();
        if let Some(bits) = results.iter().copied().collect::<Option<Bits>>() {
            return Some(self.settle(bits));
        }
        let varies = |result: &Option<Bit>| !result.is_some_and(Bit::is_constant);
        let middle = results.iter().position(varies)?..results.iter().rposition(varies)? + 1;
        let has_concat = [a, b].iter().any(|&term| matches!(self.node(term), Node::Concat { .. }));
        if middle.len() == results.len() || !has_concat {
            return None;
        }
        let narrow = self.bitwise(op, self.assemble(&x[middle.clone()]), self.assemble(&y[middle.clone()]));
        let mut bits: Bits = results[..middle.start].iter().flatten().copied().collect();
        self.push_bits(narrow, &mut bits);
        bits.extend(results[middle.end..].iter().flatten().copied());
        Some(self.settle(bits))
    }

    /// One bit of the result, if no operation on wide terms is needed for it.
    fn combine(&self, op: BinaryOp, x: Bit, y: Bit) -> Option<Bit> {
        for (x, y) in both_ways((x, y)) {
            if y.is_constant() || y.unflipped() == x.unflipped() {
                // The result depends only on the source bit of `x`, so try both its values.
                let value = |bit: Bit, source: bool| u64::from(bit.flipped != (source && !bit.is_constant()));
                let [off, on] = [false, true].map(|source| op.apply(1, value(x, source), value(y, source)));
                return Some((if off == on { Bit::ZERO } else { x.unflipped() }).flipped_if(off == 1));
            }
        }
        (self.width(x.source) == 1 && self.width(y.source) == 1)
            .then(|| self.bits(self.bitwise(op, self.assemble(&[x]), self.assemble(&[y])))[0])
    }
}
