//! Cutting, joining, extending and shifting.

use super::wiring::{Bit, Bits, first_varying, flips};
use crate::number::signed;
use crate::{BinaryOp, Node, Term, Terms, Width, mask};

impl Terms {
    /// `width` bits of `term`, from position `low` upwards.
    pub fn extract(&self, term: Term, low: u8, width: Width) -> Term {
        let (start, end) = (usize::from(low), usize::from(low) + usize::from(width));
        assert!(width > 0 && end <= self.width(term).into(), "an extract lies within its term");
        if width == self.width(term) {
            return term;
        }
        if let Some(value) = self.as_constant(term) {
            return self.constant(width, value >> low);
        }
        // A 32-bit processor leaves this half of a product in a register. Other pieces must fit together again.
        let is_upper_half = (low, width) == (32, 32) && matches!(self.node(term), Node::Sum { .. });
        if low > 0 && !is_upper_half && self.is_opaque(term) {
            return self.intern(width, Node::Extract { of: term, low });
        }
        let mut bits = self.bits(term);
        if is_upper_half {
            self.recover_quotient(&mut bits[start..end]);
        }
        // The next bit up must name the source, or `widen` could not put the pieces back together.
        if let Some(&Bit { source, .. }) = bits.get(end).filter(|next| !next.is_constant())
            && self.is_low_end(&bits[start..=end], source)
            && let Some(narrow) = self.narrowed(source, width)
        {
            return narrow;
        }
        self.assemble(&bits[start..end])
    }

    /// `high` and `low` side by side. Together they have at most 64 bits.
    pub fn concat(&self, high: Term, low: Term) -> Term {
        let width = self.width(high) + self.width(low);
        assert!(width <= 64, "a term has at most 64 bits");
        let mut bits = self.bits(low);
        // The common load of unrelated bytes adds a piece and leaves the others as they are.
        if self.is_opaque(high)
            && bits[bits.len() - 1].source != high
            && !matches!(self.node(low), Node::Ite { .. })
        {
            return self.intern(width, Node::Concat { high, low });
        }
        self.push_bits(high, &mut bits);
        self.widen(&mut bits);
        self.assemble(&bits)
    }

    /// `term` with zeros above it, up to `width` bits in all.
    pub fn zero_extend(&self, term: Term, width: Width) -> Term {
        match width.checked_sub(self.width(term)) {
            Some(zeros @ 1..) if self.is_opaque(term) => {
                self.intern(width, Node::Concat { high: self.constant(zeros, 0), low: term })
            }
            Some(1..) if matches!(self.node(self.integer(term, false).term), Node::Extract { .. }) => {
                let mut bits = self.bits(term);
                bits.resize(width.into(), Bit::ZERO);
                self.recover_quotient(&mut bits);
                self.assemble(&bits)
            }
            _ => self.extend(term, width, |_| Bit::ZERO),
        }
    }

    /// `term` with copies of its sign above it, up to `width` bits in all.
    pub fn sign_extend(&self, term: Term, width: Width) -> Term {
        self.extend(term, width, |sign| sign)
    }

    pub(super) fn extend(&self, term: Term, width: Width, filler: impl Fn(Bit) -> Bit) -> Term {
        assert!((self.width(term)..=64).contains(&width), "an extension widens, to at most 64 bits");
        if width == self.width(term) {
            return term;
        }
        let mut bits = self.bits(term);
        bits.resize(width.into(), filler(bits[bits.len() - 1]));
        self.assemble(&bits)
    }

    /// `term << count`.
    pub fn shl(&self, term: Term, count: Term) -> Term {
        self.shift(BinaryOp::Shl, term, count)
    }

    /// `term >> count`, unsigned.
    pub fn lshr(&self, term: Term, count: Term) -> Term {
        self.shift(BinaryOp::LShr, term, count)
    }

    /// `term >> count`, signed.
    pub fn ashr(&self, term: Term, count: Term) -> Term {
        self.shift(BinaryOp::AShr, term, count)
    }

    pub(super) fn shift(&self, op: BinaryOp, term: Term, count: Term) -> Term {
        if let Some(result) = self.folded(op, term, count) {
            return result;
        }
        let op = if op == BinaryOp::AShr && self.signed_range(term).low >= 0 { BinaryOp::LShr } else { op };
        match self.as_constant(count) {
            Some(0) => term,
            Some(count) => self.settle(self.shifted_bits(op, term, count)),
            None => self.plain(op, term, count),
        }
    }

    pub(super) fn shifted_bits(&self, op: BinaryOp, term: Term, count: u64) -> Bits {
        let mut bits = self.bits(term);
        let count = count.min(bits.len() as u64) as usize;
        let kept = bits.len() - count;
        if op == BinaryOp::Shl {
            bits.copy_within(..kept, count);
            bits[..count].fill(Bit::ZERO);
        } else {
            let filler = if op == BinaryOp::AShr { bits[bits.len() - 1] } else { Bit::ZERO };
            bits.copy_within(count.., 0);
            bits[kept..].fill(filler);
        }
        bits
    }

    /// The term for the result of a shift or a bitwise operation.
    pub(super) fn settle(&self, mut bits: Bits) -> Term {
        self.widen(&mut bits);
        self.recover_quotient(&mut bits);
        self.displaced(&bits).unwrap_or_else(|| self.assemble(&bits))
    }

    /// Changing only known bits adds a constant, so that a pointer stays a sum when it is aligned.
    fn displaced(&self, bits: &[Bit]) -> Option<Term> {
        let source = first_varying(bits)?.1.source;
        let width = self.width(source);
        let is_kept = |(own, &bit): (Bit, &Bit)| own == bit || (own.is_constant() && bit.is_constant());
        (usize::from(width) == bits.len()
            && matches!(self.node(source), Node::Sum { .. } | Node::Var(_))
            && self.source_bits(source, 0..width).zip(bits).all(is_kept))
        .then(|| self.add_constant(source, flips(bits).wrapping_sub(self.known_bits(source).ones)))
    }

    /// The low bits of a sum or product, computed in `width` bits, if that gets rid of something.
    fn narrowed(&self, source: Term, width: Width) -> Option<Term> {
        let is_wide_form = |term| matches!(self.node(term), Node::Concat { .. } | Node::SignExtend(_));
        let vanishes = |coefficient: u64, term| {
            coefficient.trailing_zeros() as u8 + self.known_bits(term).alignment() >= width
        };
        match *self.node(source) {
            Node::Sum { constant, ref addends }
                if addends
                    .iter()
                    .any(|&(coefficient, term)| is_wide_form(term) || vanishes(coefficient, term)) =>
            {
                let addends =
                    addends.iter().map(|&(coefficient, term)| (coefficient, self.low_bits(term, width)));
                Some(self.sum(width, constant, addends))
            }
            Node::Binary(BinaryOp::Mul, a, b) if is_wide_form(a) || is_wide_form(b) => {
                Some(self.mul(self.low_bits(a, width), self.low_bits(b, width)))
            }
            _ => None,
        }
    }

    /// Undoes [`Self::narrowed`] wherever its result lies just below the rest of its source.
    fn widen(&self, bits: &mut [Bit]) {
        for seam in 1..bits.len() {
            let Bit { source, position, flipped } = bits[seam];
            if position > 0
                && !flipped
                && bits[seam - 1].source != source
                && let Some(start) = seam.checked_sub(position.into())
                && let Some(narrow) = self.narrowed(source, position)
                && self.bits(narrow)[..] == bits[start..seam]
            {
                bits[start..seam]
                    .iter_mut()
                    .zip(self.source_bits(source, 0..position))
                    .for_each(|(bit, own)| *bit = own);
            }
        }
    }

    /// The low bits of `term`, as mere wiring.
    pub(super) fn low_bits(&self, term: Term, width: Width) -> Term {
        self.assemble(&self.bits(term)[..width.into()])
    }

    /// The width of the term or number that `term` is a zero extension of.
    pub(super) fn unsigned_width(&self, term: Term) -> Width {
        match *self.node(term) {
            Node::Constant(value) => (value | 1).ilog2() as Width + 1,
            Node::Concat { high, low } if self.as_constant(high) == Some(0) => self.width(low),
            _ => self.width(term),
        }
    }

    /// The width of the term or number that `term` is a sign extension of.
    pub(super) fn signed_width(&self, term: Term) -> Width {
        let width = self.width(term);
        match *self.node(term) {
            Node::Constant(value) => {
                let magnitude = if signed(value, width) < 0 { !value & mask(width) } else { value };
                65 - magnitude.leading_zeros() as Width
            }
            Node::SignExtend(of) => self.width(of),
            _ => width,
        }
    }

    /// Both terms cut down to the larger of their `needed` widths, if that is narrower than they are.
    pub(super) fn unextended(
        &self,
        (a, b): (Term, Term),
        needed: fn(&Self, Term) -> Width,
    ) -> Option<(Term, Term)> {
        let width = needed(self, a).max(needed(self, b));
        (width < self.width(a)).then(|| (self.extract(a, 0, width), self.extract(b, 0, width)))
    }
}
