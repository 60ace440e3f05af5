//! Operations that have no node of their own.

use crate::{Domain, Term, Terms, mask};

impl Terms {
    /// `a ≠ b`.
    pub fn ne(&self, a: Term, b: Term) -> Term {
        self.not(self.eq(a, b))
    }

    /// `a ≤ b`, unsigned.
    pub fn ule(&self, a: Term, b: Term) -> Term {
        self.not(self.ult(b, a))
    }

    /// `a ≤ b`, signed.
    pub fn sle(&self, a: Term, b: Term) -> Term {
        self.not(self.slt(b, a))
    }

    /// `premise ⇒ conclusion`.
    pub fn implies(&self, premise: Term, conclusion: Term) -> Term {
        self.or(self.not(premise), conclusion)
    }

    /// Whether every condition holds.
    pub fn all(&self, conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(Term::TRUE, |all, condition| self.and(all, condition))
    }

    /// Whether some condition holds.
    pub fn any(&self, conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(Term::FALSE, |any, condition| self.or(any, condition))
    }

    /// Whether `term` lies in `domain`. For a variable and its own domain this is simply true.
    pub fn in_domain(&self, term: Term, domain: Domain) -> Term {
        let width = self.width(term);
        let Some(domain) = domain.tightened(width) else { return Term::FALSE };
        let constant = |value| self.constant(width, value);
        if domain.low == domain.high {
            return self.eq(term, constant(domain.low));
        }
        self.all([
            self.ule(constant(domain.low), term),
            self.ule(term, constant(domain.high)),
            self.eq(self.and(term, constant(mask(domain.alignment))), constant(0)),
        ])
    }

    /// `entries[index]`, as a decision tree on the bits of `index`. Any entry if it is past the end.
    ///
    /// # Panics
    /// If there are no entries.
    pub fn table(&self, index: Term, entries: &[Term]) -> Term {
        let range = self.range(index);
        let reachable = (entries.len() as u64).min(range.high.saturating_add(1));
        self.subtable(index, &entries[..reachable as usize], 0).unwrap_or(entries[0])
    }

    /// The tree for the indices from `first` on, or `None` if `index` is never among them.
    fn subtable(&self, index: Term, entries: &[Term], first: u64) -> Option<Term> {
        let known = self.known_bits(index);
        if first + entries.len() as u64 <= self.range(index).low || first & known.zeros != 0 {
            return None;
        }
        let Some(bit) = (entries.len() - 1).checked_ilog2() else {
            return known.contains(first).then_some(entries[0]);
        };
        let (lower, upper) = entries.split_at(1 << bit);
        match (self.subtable(index, upper, first + (1 << bit)), self.subtable(index, lower, first)) {
            (Some(upper), Some(lower)) => Some(self.ite(self.extract(index, bit as u8, 1), upper, lower)),
            (upper, lower) => upper.or(lower),
        }
    }

    /// The upper half of the signed product.
    pub fn signed_mul_high(&self, a: Term, b: Term) -> Term {
        let width = self.common_width(a, b);
        if width <= 32 {
            let product = self.mul(self.sign_extend(a, 2 * width), self.sign_extend(b, 2 * width));
            return self.extract(product, width, width);
        }
        let correction = |sign, other| self.ite(self.sign(sign), other, self.constant(width, 0));
        self.sub(self.mul_high(a, b), self.add(correction(a, b), correction(b, a)))
    }

    /// The signed quotient, rounded towards zero.
    pub fn sdiv(&self, a: Term, b: Term) -> Term {
        let (width, (a, b)) = (self.width(a), self.narrow_division(a, b));
        let quotient = self.udiv(self.magnitude(a), self.magnitude(b));
        self.sign_extend(self.negate_if(self.xor(self.sign(a), self.sign(b)), quotient), width)
    }

    /// The signed remainder, which has the sign of `a`.
    pub fn srem(&self, a: Term, b: Term) -> Term {
        let (width, (a, b)) = (self.width(a), self.narrow_division(a, b));
        self.sign_extend(self.negate_if(self.sign(a), self.urem(self.magnitude(a), self.magnitude(b))), width)
    }

    /// The operands of a signed division without their extension, if the result cannot overflow that way.
    fn narrow_division(&self, a: Term, b: Term) -> (Term, Term) {
        let is_positive = self.signed_range(b).low > 0;
        is_positive.then(|| self.unextended((a, b), Self::signed_width)).flatten().unwrap_or((a, b))
    }

    /// The top bit.
    pub fn sign(&self, term: Term) -> Term {
        self.extract(term, self.width(term) - 1, 1)
    }

    /// The absolute value, unsigned, computed in no more bits than it needs.
    fn magnitude(&self, term: Term) -> Term {
        let narrow = self.extract(term, 0, self.signed_width(term));
        self.zero_extend(self.negate_if(self.sign(narrow), narrow), self.width(term))
    }

    fn negate_if(&self, condition: Term, term: Term) -> Term {
        self.ite(condition, self.neg(term), term)
    }

    /// How many bits are set.
    pub fn count_ones(&self, term: Term) -> Term {
        let width = self.width(term);
        let count_width = width.ilog2() as u8 + 1;
        let bits = (0..width).map(|bit| (1, self.zero_extend(self.extract(term, bit, 1), count_width)));
        self.zero_extend(self.sum(count_width, 0, bits), width)
    }

    /// How many zeros are above the highest set bit. The width for 0.
    pub fn leading_zeros(&self, term: Term) -> Term {
        self.zeros_before_a_one(term, |count| self.width(term) - 1 - count)
    }

    /// How many zeros are below the lowest set bit. The width for 0.
    pub fn trailing_zeros(&self, term: Term) -> Term {
        self.zeros_before_a_one(term, |count| count)
    }

    /// `position` says which bit comes after a given number of zeros.
    fn zeros_before_a_one(&self, term: Term, position: impl Fn(u8) -> u8) -> Term {
        let width = self.width(term);
        (0..width).rev().fold(self.constant(width, width.into()), |more, count| {
            self.ite(self.extract(term, position(count), 1), self.constant(width, count.into()), more)
        })
    }
}
