//! Division by a constant, recovered from the multiplications that compilers put in its place.
//!
//! A SAT solver can say little about a product with a 32-bit reciprocal, and much about a remainder.
//! No rule here trusts a compiler: each checks that the result is exact over the operand's range.

use super::linear::{Linear, MOST_ADDENDS};
use super::ratio::{Integer, Ratio};
use super::wiring::{Bit, first_varying};
use crate::facts::Interval;
use crate::number::{inverse, signed};
use crate::{BinaryOp, Node, Term, Terms, Width, mask};

/// `dividend / divisor`, rounded towards zero. The divisor fits the dividend, and is no power of two.
#[derive(Clone, Copy)]
struct Division {
    dividend: Integer,
    divisor: u64,
}

impl Terms {
    /// `term` as an unsigned quotient, if it is one in disguise.
    pub(super) fn as_quotient(&self, term: Term) -> Option<Term> {
        let division =
            self.ratio(term).filter(|ratio| !ratio.of.is_signed).and_then(|it| self.division(it))?;
        Some(self.resized(self.quotient(division), self.width(term)))
    }

    /// Where a row has the upper end of a product, and that is a quotient, puts the quotient in its place.
    pub(super) fn recover_quotient(&self, bits: &mut [Bit]) {
        let Some((start, Bit { source, position: low @ 1.., .. })) = first_varying(bits) else { return };
        let is_sum = matches!(self.node(source), Node::Sum { .. });
        if !is_sum && !matches!(self.node(source), Node::Binary(BinaryOp::MulHigh | BinaryOp::UDiv, ..)) {
            return;
        }
        let top = self.range(source).high.ilog2() as u8 + 1;
        let own = self.source_bits(source, low..top);
        let count = own.zip(&bits[start..]).take_while(|(own, bit)| own == *bit).count() as u8;
        // A sum may have been made in a register whose upper part is of no account.
        if count > 1
            && (low + count == top || is_sum)
            && let Some(quotient) = self.as_quotient(self.intern(count, Node::Extract { of: source, low }))
        {
            bits[start..][..count.into()].copy_from_slice(&self.bits(quotient));
        }
    }

    /// The division that a ratio equals, except that a ratio is one less where the dividend is negative.
    fn division(&self, ratio: Ratio) -> Option<Division> {
        let Ratio { of, numerator, denominator } = ratio;
        let values = self.values(of);
        // A sum does not show which of its powers of two belong to the dividend.
        (0..=numerator.trailing_zeros().min(63) as Width).find_map(|shift| {
            let values = values.times(Interval::point(1_u64 << shift))?;
            let divisor = exact_divisor(values, numerator >> shift, denominator)?;
            let width = Some(self.width(of.term) + shift).filter(|&width| width <= 64)?;
            let term =
                self.assemble(&self.shifted_bits(BinaryOp::Shl, self.resized(of, width), shift.into()));
            Some(Division { dividend: Integer { term, ..of }, divisor })
        })
    }

    fn quotient(&self, Division { dividend, divisor }: Division) -> Integer {
        let divide = if dividend.is_signed { Self::sdiv } else { Self::udiv };
        let term = divide(self, dividend.term, self.constant(self.width(dividend.term), divisor));
        Integer { term, ..dividend }
    }

    fn remainder(&self, Division { dividend, divisor }: Division) -> Integer {
        let divide = if dividend.is_signed { Self::srem } else { Self::urem };
        let term = divide(self, dividend.term, self.constant(self.width(dividend.term), divisor));
        Integer { term, ..dividend }
    }

    /// `sum`, with a signed quotient or a remainder in place of the addends that spell it.
    pub(super) fn recover_divisions(&self, mut sum: Linear) -> Linear {
        for rule in [Self::with_signed_quotient, Self::with_remainder] {
            if (2..=MOST_ADDENDS).contains(&sum.addends.len()) {
                let recovered = sum.addends.iter().find_map(|&(own, term)| rule(self, &sum, own, term));
                sum = recovered.unwrap_or(sum);
            }
        }
        sum
    }

    /// A ratio rounds down, so a compiler adds one to it where the dividend is negative.
    fn with_signed_quotient(&self, sum: &Linear, coefficient: u64, term: Term) -> Option<Linear> {
        let is_sign = |&&(_, addend): &&(u64, Term)| self.facts(addend).interval().span() == 1;
        let mut signs = sum.addends.iter().filter(is_sign).peekable();
        signs.peek()?;
        let term = self.signed_upper_half(term).map_or(term, |(half, _)| half);
        let ratio = self.ratio(term).filter(|ratio| ratio.of.is_signed)?;
        let division = self.division(ratio)?;
        let (own, sign, otherwise) = signs.find_map(|&(own, sign)| {
            let choice = self.as_two_way(sign)?;
            let step = choice.then.wrapping_sub(choice.otherwise).wrapping_mul(own) & mask(sum.width());
            let (step, otherwise) = match self.sign_of(choice.condition, ratio.of)? {
                true => (step, choice.otherwise),
                false => (step.wrapping_neg() & mask(sum.width()), choice.then),
            };
            (step == coefficient).then_some((own, sign, otherwise))
        })?;
        let quotient = self.resized(self.quotient(division), sum.width());
        let change =
            [(coefficient.wrapping_neg(), term), (own.wrapping_neg(), sign), (coefficient, quotient)];
        let constant = sum.constant.wrapping_add(own.wrapping_mul(otherwise));
        Some(self.combination(sum.width(), constant, sum.addends.iter().copied().chain(change)))
    }

    /// The value that `condition` has just where `number` is negative, if it is that sign or a ratio's.
    fn sign_of(&self, condition: Term, number: Integer) -> Option<bool> {
        let (bit, sign) = (self.bits(condition)[0], self.bits(number.term).pop()?);
        if bit.unflipped() == sign.unflipped() {
            return Some(bit == sign);
        }
        let ratio = self.ratio(self.low_bits(bit.source, bit.position + 1))?;
        let has_same_sign = ratio.of.term == number.term && ratio.of.is_signed && ratio.numerator > 0;
        (has_same_sign && self.fits(ratio, bit.position + 1, true)).then_some(!bit.flipped)
    }

    /// `x - d * (x / d)` or `d * (x / d) + x % d`, as part of a sum.
    fn with_remainder(&self, sum: &Linear, coefficient: u64, term: Term) -> Option<Linear> {
        let (width, division) =
            (sum.width(), self.as_division(term, sum.width() - coefficient.trailing_zeros() as Width)?);
        let negated = coefficient.wrapping_neg() & mask(width);
        let (multiple, count) = match [(1, negated), (u64::MAX, coefficient)] {
            [(sign, own), _] | [_, (sign, own)] if own == division.divisor & mask(width) => (sign, 1),
            [(sign, own), _] | [_, (sign, own)] if own % division.divisor == 0 => {
                (sign, own / division.divisor)
            }
            _ => return None,
        };
        let without = |Division { dividend, divisor }, multiple: u64| {
            let remainder = self.remainder(Division { dividend, divisor });
            let [dividend, remainder] = [dividend, remainder].map(|number| self.resized(number, width));
            let change = [(negated, term), (multiple.wrapping_neg(), dividend), (multiple, remainder)];
            let changed = self.combination(width, sum.constant, sum.addends.iter().copied().chain(change));
            let has_remainder = |sum: &Linear| sum.addends.iter().any(|&(_, addend)| addend == remainder);
            let is_whole_again = has_remainder(sum) && !has_remainder(&changed);
            (is_whole_again || changed.addends.len() < sum.addends.len()).then_some(changed)
        };
        without(division, multiple.wrapping_mul(count)).or_else(|| {
            // An even divisor may have begun with a shift, and then the dividend is the rest of the sum.
            let rest = sum.addends.iter().filter(|&&(_, addend)| addend != term);
            let rest = rest.map(|&(own, addend)| (own.wrapping_mul(multiple), addend));
            let whole =
                self.intern_linear(self.combination(width, sum.constant.wrapping_mul(multiple), rest));
            let shifted = self.assemble(&self.shifted_bits(BinaryOp::LShr, whole, count.ilog2().into()));
            let is_shifted = count.is_power_of_two()
                && !division.dividend.is_signed
                && self.integer(shifted, false).term == division.dividend.term;
            let divisor = self.constant(width, coefficient.wrapping_mul(multiple).wrapping_neg());
            is_shifted.then(|| self.combination(width, 0, [(multiple, self.urem(whole, divisor))]))
        })
    }

    /// The division whose quotient has the same `width` low bits as `term`.
    fn as_division(&self, term: Term, width: Width) -> Option<Division> {
        let source = match *self.node(term) {
            Node::Extract { of, low: 0 } | Node::SignExtend(of) | Node::Concat { low: of, .. } => of,
            _ => term,
        };
        let source = match *self.node(source) {
            Node::Extract { of, low: 0 } => of,
            _ => source,
        };
        let unsigned = |quotient| {
            let (dividend, divisor) = self.as_binary(BinaryOp::UDiv, self.integer(quotient, false).term)?;
            let divisor = self.as_constant(divisor).filter(|&divisor| divisor != 0)?;
            Some(Division { dividend: self.integer(dividend, false), divisor })
        };
        let is_it = |division: &Division| {
            self.values(division.dividend).high >= division.divisor.into()
                && self.resized(self.quotient(*division), width) == self.low_bits(term, width)
        };
        let Node::Ite { then, otherwise, .. } = *self.node(source) else {
            return unsigned(source).filter(is_it);
        };
        // A signed quotient is made from that of the magnitude, which is a choice between `x` and `-x`.
        let Division { dividend, divisor } = unsigned(otherwise).or_else(|| unsigned(then))?;
        let Node::Ite { then, otherwise, .. } = *self.node(dividend.term) else { return None };
        let division = |term| Division { dividend: Integer { term, is_signed: true }, divisor };
        [otherwise, then].map(division).into_iter().find(is_it)
    }

    /// The unsigned quotient or remainder by a constant that has the value of `term`.
    fn as_part(&self, op: BinaryOp, term: Term) -> Option<Division> {
        let mut source = term;
        while let Node::Extract { of, low: 0 } | Node::Concat { low: of, .. } = *self.node(source) {
            source = of;
        }
        let (dividend, divisor) = self.as_binary(op, source)?;
        let (divisor, width) = (self.as_constant(divisor).filter(|&divisor| divisor != 0)?, self.width(term));
        let is_all = self.range(source).high <= mask(width)
            && self.resized(self.integer(source, false), width) == term;
        is_all.then(|| Division { dividend: self.integer(dividend, false), divisor })
    }

    /// `plain`, which is `a < b`, with what the dividends tell if those are two quotients or two remainders by
    /// one constant. A SAT solver cannot see through two dividers that division keeps the order.
    pub(super) fn with_order_of_dividends(&self, plain: Term, a: Term, b: Term) -> Option<Term> {
        let dividends = |op| {
            let (first, second) = (self.as_part(op, a)?, self.as_part(op, b)?);
            let width = self.width(first.dividend.term).max(self.width(second.dividend.term));
            let [x, y] = [first, second].map(|division| self.resized(division.dividend, width));
            (first.divisor == second.divisor).then(|| (x, y, self.constant(width, first.divisor)))
        };
        if let Some((x, y, _)) = dividends(BinaryOp::UDiv) {
            return Some(self.and(self.ult(x, y), plain));
        }
        let (x, y, divisor) = dividends(BinaryOp::URem)?;
        Some(self.ite(self.eq(self.udiv(x, divisor), self.udiv(y, divisor)), self.ult(x, y), plain))
    }

    /// `term < bound` as a test of divisibility.
    ///
    /// Multiplying by the inverse of an odd `d` maps the multiples of `d` to the smallest numbers. For an
    /// even divisor the product is then rotated, which moves the bits that must be zero to the top.
    pub(super) fn recover_divisibility(&self, term: Term, bound: u64) -> Option<Term> {
        let (width, greatest) = (self.width(term), bound.checked_sub(1).filter(|&greatest| greatest > 0)?);
        let (product, shift) = self.unrotated(term)?;
        let Node::Sum { constant, ref addends } = *self.node(product) else { return None };
        let (first, guess) = (addends[0].0, mask(width) / greatest);
        let is_divisor = |odd: &u64| {
            let count = mask(width) >> shift;
            odd & 1 == 1
                && signed(first.wrapping_mul(*odd), width).unsigned_abs()
                    < signed(first, width).unsigned_abs()
                && (greatest..=greatest.saturating_add(2)).contains(&(count / odd))
        };
        let odd = [inverse(first | 1) & mask(width), guess >> shift].into_iter().find(is_divisor)?;
        let addends = addends.iter().map(|&(coefficient, addend)| (coefficient.wrapping_mul(odd), addend));
        let dividend = self.intern_linear(self.combination(width, constant.wrapping_mul(odd), addends));
        let divisor = odd << shift;
        let is_multiple =
            self.eq(self.urem(dividend, self.constant(width, divisor)), self.constant(width, 0));
        Some(match (divisor * greatest).checked_add(divisor).filter(|&next| next <= mask(width)) {
            Some(next) => {
                self.and(is_multiple, self.plain(BinaryOp::Ult, dividend, self.constant(width, next)))
            }
            None => is_multiple,
        })
    }

    /// The sum that `term` is a rotation of, and by how many bits to the right.
    fn unrotated(&self, term: Term) -> Option<(Term, u8)> {
        match *self.node(term) {
            Node::Sum { .. } => Some((term, 0)),
            Node::Concat { .. } => {
                let mut bits = self.bits(term);
                let Bit { source, position, .. } = bits[0];
                (self.width(source) == self.width(term)).then(|| bits.rotate_right(position.into()))?;
                self.is_low_end(&bits, source).then_some((source, position))
            }
            _ => None,
        }
    }
}

/// The `d` for which ⌊x · numerator / denominator⌋ is `x / d` on these values, less one on negative ones.
///
/// The fraction exceeds `1 / d` by `excess / (d · denominator)`. That first tells just below a multiple of
/// `d`, and most at the last such place: see Hacker's Delight, sections 10-4 and 10-9.
fn exact_divisor(values: Interval, numerator: i128, denominator: i128) -> Option<u64> {
    let divisor = (numerator > 0).then(|| (denominator - 1) / numerator + 1)?;
    let excess = numerator.checked_mul(divisor)? - denominator;
    let error = |reach: i128| excess.checked_mul((reach + 1) / divisor * divisor - 1);
    let is_exact = divisor <= values.high
        && error(values.high)? < denominator
        && (values.low >= 0 || excess > 0 && error(values.high.max(-values.low))? <= denominator);
    u64::try_from(divisor).ok().filter(|divisor| is_exact && !divisor.is_power_of_two())
}
