//! Sums, products, quotients and roots. Only `multiply_add` is ever given a NaN.

use surely_ir::float::{Event, Rounding, Rules};

use crate::encoding::{Float, infinity, zero};
use crate::natural::Natural;
use crate::round::Scaled;
use crate::unit::{Outcome, Unit, choose};

/// The bits below a significand that let a sum round as if it were exact.
const GUARD_BITS: u8 = 3;

/// Exact and normalised.
#[inline(always)]
fn product<N: Natural>(a: &Float<N>, b: &Float<N>) -> Scaled<N> {
    let (a, b) = (a.normalized(), b.normalized());
    Scaled {
        sign: a.sign ^ b.sign,
        exponent: a.exponent + b.exponent,
        origin: a.origin + b.origin - 1,
        significand: a.significand * b.significand,
        width: a.width + b.width,
    }
    .normalized_within(1)
}

impl<N: Natural> Unit<N> {
    /// The normalised sum of values with one width and origin. The greater has no lesser exponent.
    #[inline(always)]
    fn sum(&self, a: Scaled<N>, b: Scaled<N>) -> Scaled<N> {
        let key = |value: Scaled<N>| (value.exponent, value.significand << GUARD_BITS);
        let ((a_exponent, a_bits), (b_exponent, b_bits)) = (key(a), key(b));
        let swaps = a_exponent
            .equals(b_exponent)
            .select(a.significand.less(b.significand), a_exponent.less(b_exponent));
        let sorted = |a, b| (swaps.select(b, a), swaps.select(a, b));
        let ((exponent, lesser_exponent), (greater, lesser)) =
            (sorted(a_exponent, b_exponent), sorted(a_bits, b_bits));
        let lesser = lesser.shift_right_sticky(exponent - lesser_exponent);
        let subtracts = a.sign ^ b.sign;
        let significand = subtracts.select(greater - lesser, greater + lesser);
        let sign =
            (subtracts & significand.is(0)).select(self.rounds(Rounding::Down), swaps.select(b.sign, a.sign));
        Scaled { sign, exponent, origin: a.origin - 1, significand, width: a.width + GUARD_BITS + 1 }
            .normalized()
    }

    pub fn add(&self, a: &Float<N>, b: &Float<N>) -> Outcome<N> {
        let infinite = || {
            let sum = || Outcome::exact(infinity(a.format, a.is_infinite.select(a.sign, b.sign)));
            choose(a.is_infinite & b.is_infinite & (a.sign ^ b.sign), || self.invalid(a.format), sum)
        };
        choose(a.is_infinite | b.is_infinite, infinite, || {
            self.round_result(a.format, self.sum(a.scaled(), b.scaled()))
        })
    }

    pub fn multiply(&self, a: &Float<N>, b: &Float<N>) -> Outcome<N> {
        let infinite = || {
            let product = || Outcome::exact(infinity(a.format, a.sign ^ b.sign));
            choose(a.is_zero | b.is_zero, || self.invalid(a.format), product)
        };
        choose(a.is_infinite | b.is_infinite, infinite, || self.round_result(a.format, product(a, b)))
    }

    pub fn multiply_add(&self, a: &Float<N>, b: &Float<N>, c: &Float<N>) -> Outcome<N> {
        let (format, sign, is_infinite) = (a.format, a.sign ^ b.sign, a.is_infinite | b.is_infinite);
        let has_no_product = is_infinite & (a.is_zero | b.is_zero);
        let finite = || {
            let (product, addend) = (product(a, b), c.normalized());
            let origin = product.origin.max(addend.origin);
            let [product, addend] = [product, addend.with_width(product.width)].map(|value| {
                let exponent = value.with_origin(origin).exponent.only_if(!value.significand.is(0));
                Scaled { exponent, origin, ..value }
            });
            self.round(format, self.sum(product, addend))
        };
        let infinite = || {
            let sum = || Outcome::exact(infinity(format, c.is_infinite.select(c.sign, sign)));
            choose(
                has_no_product | is_infinite & c.is_infinite & (sign ^ c.sign),
                || self.invalid(format),
                sum,
            )
        };
        let nan = || match self.rules {
            Rules::Sse | Rules::X87 => self.propagate(format, &[*a, *b, *c]),
            Rules::Arm | Rules::RiscV => choose(
                has_no_product & !c.is_signalling,
                || self.invalid(format),
                || self.propagate(format, &[*c, *a, *b]),
            ),
        };
        choose(a.is_nan | b.is_nan | c.is_nan, nan, || choose(is_infinite | c.is_infinite, infinite, finite))
    }

    pub fn divide(&self, a: &Float<N>, b: &Float<N>) -> Outcome<N> {
        let (format, sign) = (a.format, a.sign ^ b.sign);
        let special = || {
            let limit = b.is_infinite.select(zero(format, sign), infinity(format, sign));
            choose(
                a.is_infinite & b.is_infinite | a.is_zero & b.is_zero,
                || self.invalid(format),
                || Outcome::exact(limit).with(Event::DivisionByZero, b.is_zero & !a.is_infinite),
            )
        };
        choose(a.is_infinite | b.is_infinite | b.is_zero, special, || {
            let (a, b, width) = (a.normalized(), b.normalized(), format.precision());
            // In two steps, since an extended dividend would not fit in one.
            let (high, rest) = (a.significand << (width - 1)).divide(b.significand, width);
            let (low, rest) = (rest << 2).divide(b.significand, 2);
            let headroom = 2 << format.exponent_width();
            let quotient = Scaled {
                sign,
                exponent: a.exponent.plus(headroom) - b.exponent,
                origin: a.origin + headroom - b.origin,
                significand: (high << 2 | low) << 1 | !rest.is(0),
                width: width + 3,
            };
            self.round_result(format, quotient.normalized_within(1))
        })
    }

    pub fn square_root(&self, a: &Float<N>) -> Outcome<N> {
        let positive = || {
            let value = a.normalized();
            let value = value.with_origin(value.origin.next_multiple_of(2));
            // Each bit of the root takes two of the radicand, and all but the first pairs are zeros.
            let (pairs, digits) = (value.width / 2 + 1, value.width + 1);
            let halved = value.significand << (2 * pairs - value.width - 1);
            let radicand = value.exponent.bit(0).select(halved << 1, halved);
            let nothing = radicand.constant(0);
            let (root, rest) = (0..digits).fold((nothing, nothing), |(root, rest), index| {
                let pair =
                    if index < pairs { (radicand >> (2 * (pairs - 1 - index))).low(2) } else { nothing };
                let (rest, trial) = (rest << 2 | pair, root << 2 | root.constant(1));
                let fits = !rest.less(trial);
                (root << 1 | fits, fits.select(rest - trial, rest).low(index + 2))
            });
            let (exponent, origin) = (value.exponent >> 1, value.origin / 2);
            let significand = root << 1 | !rest.is(0);
            self.round_result(
                a.format,
                Scaled { sign: nothing, exponent, origin, significand, width: digits + 1 },
            )
        };
        choose(
            a.is_zero | a.is_infinite & !a.sign,
            || Outcome::exact(a.bits),
            || choose(a.sign, || self.invalid(a.format), positive),
        )
    }
}
