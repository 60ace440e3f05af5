//! A term as a fraction of a number, rounded down: the form in which compilers divide by a constant.

use super::linear::Linear;
use super::wiring::Bit;
use crate::facts::Interval;
use crate::number::signed;
use crate::{BinaryOp, Node, Term, Terms, Width, mask};

/// A term, read as an integer.
#[derive(Clone, Copy)]
pub(super) struct Integer {
    pub term: Term,
    pub is_signed: bool,
}

/// The integer ⌊`of` · `numerator` / `denominator`⌋. The denominator is positive.
#[derive(Clone, Copy)]
pub(super) struct Ratio {
    pub of: Integer,
    pub numerator: i128,
    pub denominator: i128,
}

impl Ratio {
    fn shifted_right(self, count: u8) -> Option<Self> {
        Some(Self { denominator: self.denominator.checked_mul(1 << count)?, ..self })
    }

    /// Adds a whole multiple of the number, which rounding does not notice.
    fn plus(self, multiple: i128) -> Option<Self> {
        Some(Self { numerator: self.numerator.checked_add(self.denominator.checked_mul(multiple)?)?, ..self })
    }
}

impl Terms {
    /// A ratio that `term` equals, modulo 2 to its width.
    pub(super) fn ratio(&self, term: Term) -> Option<Ratio> {
        self.ratio_within(term, true)
    }

    /// The recursion is short, because wiring is shallow and it passes through one sum at most.
    fn ratio_within(&self, term: Term, may_add: bool) -> Option<Ratio> {
        match *self.node(term) {
            Node::Extract { of, low } => {
                let narrow = || may_add.then(|| self.without_upper_bits(of, low + self.width(term)))?;
                self.ratio_within(of, may_add)
                    .or_else(|| self.ratio_of_sum(narrow()?, true))?
                    .shifted_right(low)
            }
            Node::Concat { high, low } if self.as_constant(high) == Some(0) => {
                self.ratio_within(low, may_add).filter(|&ratio| self.fits(ratio, self.width(low), false))
            }
            Node::SignExtend(of) => {
                self.ratio_within(of, may_add).filter(|&ratio| self.fits(ratio, self.width(of), true))
            }
            Node::Binary(BinaryOp::UDiv, dividend, divisor) => {
                let denominator = self.as_constant(divisor).filter(|&divisor| divisor != 0)?.into();
                Some(Ratio { of: self.integer(dividend, false), numerator: 1, denominator })
            }
            Node::Binary(BinaryOp::MulHigh, a, b) => {
                let (term, factor) = self.split_constant((a, b))?;
                let denominator = 1 << self.width(term);
                Some(Ratio { of: self.integer(term, false), numerator: factor.into(), denominator })
            }
            _ => self.ratio_of_sum(term, may_add),
        }
    }

    fn ratio_of_sum(&self, term: Term, may_add: bool) -> Option<Ratio> {
        let Node::Sum { constant, ref addends } = *self.node(term) else { return None };
        self.product(self.width(term), constant, addends).or_else(|| {
            // Only corrections are newer than the fraction.
            let newest = addends.iter().rev().take(if may_add { 3 } else { 0 });
            let mut fractions = newest.filter(|&&(coefficient, _)| coefficient == 1);
            fractions.find_map(|&(_, fraction)| self.fraction_and_rest(term, fraction))
        })
    }

    /// The low bits of a sum of registers that were only partly written.
    fn without_upper_bits(&self, sum: Term, width: Width) -> Option<Term> {
        let Node::Sum { addends, .. } = self.node(sum) else { return None };
        let is_patched = |&(_, term): &(u64, Term)| matches!(self.node(term), Node::Concat { .. });
        (width < self.width(sum) && addends.iter().any(is_patched))
            .then(|| self.intern_linear(self.linear(self.low_bits(sum, width))))
    }

    /// A sum whose coefficients have a common factor.
    fn product(&self, width: Width, constant: u64, addends: &[(u64, Term)]) -> Option<Ratio> {
        let numbers = addends.iter().map(|&(coefficient, _)| coefficient).chain([constant]);
        let common = numbers.fold(0, |common, number| gcd(common, signed(number, width).unsigned_abs()));
        if common == 1 {
            return None;
        }
        let numerator = i128::from(common) * i128::from(signed(addends[0].0, width).signum());
        let divided = |number| (i128::from(signed(number, width)) / numerator) as u64;
        let addends = addends.iter().map(|&(coefficient, term)| (divided(coefficient), term));
        let of = self.intern_linear(self.combination(width, divided(constant), addends));
        let of = self.integer(of, self.facts(of).interval().low < 0);
        Some(Ratio { of, numerator, denominator: 1 })
    }

    /// The sums that make up for a multiplier that is too wide for its register.
    fn fraction_and_rest(&self, sum: Term, fraction: Term) -> Option<Ratio> {
        let (width, ratio) = (self.width(sum), self.ratio_within(fraction, false)?);
        let rest = self.combination(width, 0, [(1, sum), (u64::MAX, fraction)]);
        if let Some(multiple) = self.multiple_of(&rest, ratio.of) {
            return ratio.plus(multiple);
        }
        if let (0, &[(1, half)]) = (rest.constant, &rest.addends[..])
            && self.is_half_the_difference(half, ratio, fraction)
        {
            return ratio.plus(1)?.shifted_right(1);
        }
        let (half, of) = self.signed_upper_half(fraction)?;
        let rest = self.combination(width, 0, [(1, sum), (u64::MAX, half)]);
        Ratio { of, ..ratio }.plus(self.multiple_of(&rest, of)?)
    }

    /// For the upper half of an unsigned number times a constant: the same for the signed number, and that.
    pub(super) fn signed_upper_half(&self, unsigned: Term) -> Option<(Term, Integer)> {
        let (number, factor) = self.split_constant(self.as_binary(BinaryOp::MulHigh, unsigned)?)?;
        let width = self.width(number);
        let excess = self.ite(self.sign(number), self.constant(width, factor), self.constant(width, 0));
        let half = self.intern_linear(self.combination(width, 0, [(1, unsigned), (u64::MAX, excess)]));
        Some((half, self.integer(number, true)))
    }

    /// Whether `half` is `(x - fraction) >> 1`, with no borrow. With the fraction it makes their mean.
    fn is_half_the_difference(&self, half: Term, ratio: Ratio, fraction: Term) -> bool {
        let Node::Extract { of: difference, low: 1 } = *self.node(self.integer(half, false).term) else {
            return false;
        };
        let width = self.unsigned_width(half) + 1;
        width <= self.width(fraction)
            && (0..=ratio.denominator).contains(&ratio.numerator)
            && self.values(ratio.of).fits(width, false)
            && self.multiple_of(
                &self.combination(
                    width,
                    0,
                    [difference, fraction].map(|term| (1, self.low_bits(term, width))),
                ),
                ratio.of,
            ) == Some(1)
    }

    /// `term` read as an integer, without its extension.
    pub(super) fn integer(&self, term: Term, is_signed: bool) -> Integer {
        match *self.node(term) {
            Node::Concat { high, low } if self.as_constant(high) == Some(0) => {
                Integer { term: low, is_signed: false }
            }
            Node::SignExtend(of) if is_signed => Integer { term: of, is_signed },
            _ => Integer { term, is_signed: is_signed && self.signed_range(term).low < 0 },
        }
    }

    /// The term of `width` bits that is congruent to `number`.
    pub(super) fn resized(&self, number: Integer, width: Width) -> Term {
        match number {
            Integer { term, .. } if width < self.width(term) => self.low_bits(term, width),
            Integer { term, is_signed: true } => self.sign_extend(term, width),
            Integer { term, is_signed: false } => self.extend(term, width, |_| Bit::ZERO),
        }
    }

    pub(super) fn values(&self, number: Integer) -> Interval {
        if number.is_signed { self.signed_range(number.term).into() } else { self.range(number.term).into() }
    }

    /// Whether `width` bits hold every value of the ratio.
    pub(super) fn fits(&self, ratio: Ratio, width: Width, is_signed: bool) -> bool {
        let Ratio { of, numerator, denominator } = ratio;
        let (values, denominator) = match self.values(of).times(Interval::point(numerator)) {
            Some(products) => (products, denominator),
            // Rounding the reciprocal down moves each value away from zero.
            None if (1..=denominator).contains(&numerator) => {
                let values = self.values(of);
                (Interval { low: values.low.min(0), high: values.high.max(0) }, denominator / numerator)
            }
            None => return false,
        };
        let [low, high] = [values.low, values.high].map(|value| value.div_euclid(denominator));
        Interval { low, high }.fits(width, is_signed)
    }

    /// The small number that `number` must be multiplied by to give `sum`.
    fn multiple_of(&self, sum: &Linear, number: Integer) -> Option<i128> {
        let width = sum.width();
        let unit = self.linear(self.resized(number, width));
        let first = |addends: &[(u64, Term)]| addends.first().map_or(0, |&(own, _)| signed(own, width));
        let multiple = first(&sum.addends).checked_div(first(&unit.addends))?;
        let scaled = |number: u64| number.wrapping_mul(multiple as u64) & mask(width);
        let addends = unit.addends.iter().map(|&(coefficient, term)| (scaled(coefficient), term));
        (sum.constant == scaled(unit.constant)
            && addends.filter(|&(coefficient, _)| coefficient != 0).eq(sum.addends.iter().copied()))
        .then_some(multiple.into())
    }
}

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
