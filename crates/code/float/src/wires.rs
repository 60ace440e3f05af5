//! Natural numbers as terms, each no wider than its range needs, so that circuits stay small.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

use surely_ir::Width;
use surely_term::{Term, Terms};

use crate::natural::Natural;

/// The widest term.
const LIMB: Width = 64;

#[derive(Clone, Copy)]
pub struct Wires<'a> {
    terms: &'a Terms,
    /// A whole limb if there is a `high`.
    low: Term,
    high: Option<Term>,
}

impl<'a> Wires<'a> {
    pub fn new(terms: &'a Terms, term: Term) -> Self {
        Self { terms, low: trimmed(terms, term), high: None }
    }

    /// The low `width` bits.
    pub fn term(self, width: Width) -> Term {
        self.window(0, width)
    }

    fn width(self) -> Width {
        self.terms.width(self.low) + self.high.map_or(0, |high| self.terms.width(high))
    }

    /// A number of `width` bits, from a function of each limb's first bit and width.
    fn of_limbs(self, width: Width, mut limb: impl FnMut(i16, Width) -> Term) -> Self {
        let terms = self.terms;
        let low = if width == 0 { Term::FALSE } else { limb(0, width.min(LIMB)) };
        let high = (width > LIMB).then(|| limb(LIMB.into(), (width - LIMB).min(LIMB)));
        match high.filter(|high| terms.as_constant(*high) != Some(0)) {
            Some(high) => Self { terms, low, high: Some(trimmed(terms, high)) },
            None => Self::new(terms, low),
        }
    }

    /// `width` bits from `start` on, with zeros on both sides of the number.
    fn window(self, start: i16, width: Width) -> Term {
        let terms = self.terms;
        let mut window = None;
        for (limb, first) in [Some(self.low), self.high].into_iter().flatten().zip([0, i16::from(LIMB)]) {
            let from = start.max(first);
            let to = (start + i16::from(width)).min(first + i16::from(terms.width(limb)));
            if from < to {
                let piece = terms.extract(limb, (from - first) as u8, (to - from) as Width);
                let below = window.or((from > start).then(|| terms.constant((from - start) as Width, 0)));
                window = Some(below.map_or(piece, |below| terms.concat(piece, below)));
            }
        }
        window.map_or(terms.constant(width, 0), |window| terms.zero_extend(window, width))
    }

    fn zip(self, other: Self, width: Width, op: impl Fn(&Terms, Term, Term) -> Term) -> Self {
        self.of_limbs(width, |start, width| {
            op(self.terms, self.window(start, width), other.window(start, width))
        })
    }

    /// Both numbers' low limbs, and their high ones if either has one.
    fn pair(self, other: Self) -> ([Term; 2], Option<[Term; 2]>) {
        let width = self.width().max(other.width());
        let limbs = |start: Width, width| [self, other].map(|number| number.window(start.into(), width));
        (limbs(0, width.min(LIMB)), (width > LIMB).then(|| limbs(LIMB, width - LIMB)))
    }

    /// A sum or a difference. `carries` sees the low limbs of `self` and of the result.
    fn ripple(
        self,
        other: Self,
        width: Width,
        op: fn(&Terms, Term, Term) -> Term,
        carries: impl Fn(Term, Term) -> Term,
    ) -> Self {
        let (terms, mut lower) = (self.terms, None);
        self.of_limbs(width, |start, width| {
            let own = self.window(start, width);
            let result = op(terms, own, other.window(start, width));
            match lower.replace((own, result)) {
                Some((own, lower)) => op(terms, result, terms.zero_extend(carries(own, lower), width)),
                None => result,
            }
        })
    }
}

fn trimmed(terms: &Terms, term: Term) -> Term {
    terms.extract(term, 0, terms.range(term).high.max(1).ilog2() as Width + 1)
}

impl Add for Wires<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.ripple(other, self.width().max(other.width()) + 1, Terms::add, |own, sum| {
            self.terms.ult(sum, own)
        })
    }
}

impl Sub for Wires<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.ripple(other, self.width(), Terms::sub, |own, _| self.terms.ult(own, other.term(LIMB)))
    }
}

impl Mul for Wires<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        // The zeros at the end of a widened number or a round constant need not be multiplied.
        let [(left, left_zeros), (right, right_zeros)] = [self, other].map(|factor| {
            let zeros = (self.terms.known_bits(factor.low).zeros.trailing_ones() as Width).min(LIMB - 1);
            (factor >> zeros, zeros)
        });
        let product = self.of_limbs(left.width() + right.width(), |start, width| match start {
            0 => self.terms.mul(left.term(width), right.term(width)),
            _ => self.terms.extract(self.terms.mul_high(left.term(LIMB), right.term(LIMB)), 0, width),
        });
        product << left_zeros << right_zeros
    }
}

impl BitAnd for Wires<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.zip(other, self.width().min(other.width()), Terms::and)
    }
}

impl BitOr for Wires<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.zip(other, self.width().max(other.width()), Terms::or)
    }
}

impl BitXor for Wires<'_> {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        self.zip(other, self.width().max(other.width()), Terms::xor)
    }
}

impl Not for Wires<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Self::new(self.terms, self.terms.not(self.term(1)))
    }
}

impl Shl<Width> for Wires<'_> {
    type Output = Self;

    fn shl(self, count: Width) -> Self {
        let width = self.width().saturating_add(count);
        self.of_limbs(width, |start, width| self.window(start - i16::from(count), width))
    }
}

impl Shr<Width> for Wires<'_> {
    type Output = Self;

    fn shr(self, count: Width) -> Self {
        let width = self.width().saturating_sub(count);
        self.of_limbs(width, |start, width| self.window(i16::from(count).saturating_add(start), width))
    }
}

impl Natural for Wires<'_> {
    fn constant(self, number: u128) -> Self {
        let width = (u128::BITS - number.leading_zeros()) as Width;
        self.of_limbs(width, |start, width| self.terms.constant(width, (number >> start) as u64))
    }

    fn known(self) -> Option<u128> {
        let high = self.high.map_or(Some(0), |high| self.terms.as_constant(high))?;
        Some(u128::from(high) << LIMB | u128::from(self.terms.as_constant(self.low)?))
    }

    fn low(self, width: Width) -> Self {
        self.of_limbs(width.min(self.width()), |start, width| self.window(start, width))
    }

    fn equals(self, other: Self) -> Self {
        let (terms, (low, high)) = (self.terms, self.pair(other));
        Self::new(terms, terms.all(high.into_iter().chain([low]).map(|[left, right]| terms.eq(left, right))))
    }

    fn less(self, other: Self) -> Self {
        let (terms, ([left, right], high)) = (self.terms, self.pair(other));
        let by_low = terms.ult(left, right);
        let by_both =
            |[left, right]: [Term; 2]| terms.ite(terms.eq(left, right), by_low, terms.ult(left, right));
        Self::new(terms, high.map_or(by_low, by_both))
    }

    fn select(self, then: Self, otherwise: Self) -> Self {
        match self.known() {
            Some(0) => otherwise,
            Some(_) => then,
            None => then.zip(otherwise, then.width().max(otherwise.width()), |terms, then, otherwise| {
                terms.ite(self.term(1), then, otherwise)
            }),
        }
    }

    fn shift_right_sticky(self, count: Self) -> Self {
        let stages = self.width().ilog2() as Width + 1;
        let shifted = (0..stages.min(7))
            .rev()
            .fold(self, |number, stage| count.bit(stage).select(number.drop_sticky(1 << stage), number));
        (count >> stages.min(7)).is(0).select(shifted, !self.is(0))
    }

    fn normalize(self, width: Width, most: Width) -> (Self, Self) {
        let stages = (0..most.count_ones() as Width).rev();
        stages.fold((self, self.constant(0)), |(number, count), stage| {
            let kept = width.saturating_sub(1 << stage);
            let has_room = (number >> kept).is(0);
            (has_room.select(number.low(kept) << (1 << stage), number), count | has_room << stage)
        })
    }

    fn divide(self, divisor: Self, width: Width) -> (Self, Self) {
        (0..width).rev().fold((self.constant(0), self >> width), |(quotient, rest), index| {
            let rest = rest << 1 | self.bit(index);
            let fits = !rest.less(divisor);
            (quotient << 1 | fits, fits.select(rest - divisor, rest).low(divisor.width()))
        })
    }
}
