//! The exact functions that only x87 has. Only `quotient` is ever given a NaN.

use surely_ir::float::{Event, Integer, quotient};

use crate::encoding::{Float, bias, infinity, zero};
use crate::natural::{Natural, ones};
use crate::round::Scaled;
use crate::unit::{Outcome, Unit, choose};

/// A power of two with more bits than this takes any number out of range.
const SCALE_WIDTH: u8 = 16;
/// Enough for the difference of two exponents.
const EXPONENT_WIDTH: u8 = 18;

/// One step of a division of finite numbers.
struct Division<N> {
    /// Normalised.
    remainder: Scaled<N>,
    quotient: N,
    is_partial: N,
}

/// Exponents that are 64 or more apart come at least 32 closer, as on Intel's and AMD's processors.
fn divide<N: Natural>(a: &Float<N>, b: &Float<N>, is_nearest: bool) -> Division<N> {
    let (a, b) = (a.scaled().normalized(), b.scaled().normalized());
    let is_below = a.exponent.less(b.exponent) | a.significand.is(0);
    let distance = (a.exponent - b.exponent).only_if(!is_below);
    let is_partial = !distance.below(64);
    let step = is_partial.select(distance.low(5).plus(32), distance.low(6));
    let dividend = (a.significand << 63).shift_right_sticky(step ^ step.constant(63));
    let (quotient, rest) = dividend.divide(b.significand, 64);
    let (quotient, rest) = (quotient.only_if(!is_below), is_below.select(a.significand, rest));
    // The divisor in the units of the remainder, where it is near enough to matter.
    let divisor = is_below.select(b.significand << 1, b.significand);
    let is_near = !is_partial & (!is_below | a.exponent.plus(1).equals(b.exponent));
    let is_past_half = divisor.less(rest << 1 | quotient.bit(0));
    let goes_up = is_near & is_past_half & step.constant(is_nearest.into());
    let significand = goes_up.select(divisor - rest, rest).low(64);
    let remainder = Scaled { sign: a.sign ^ goes_up, exponent: a.exponent - step, significand, ..a };
    Division { remainder: remainder.normalized(), quotient: quotient.low(3) + goes_up, is_partial }
}

impl<N: Natural> Unit<N> {
    pub fn scale(&self, a: &Float<N>, b: &Float<N>) -> Outcome<N> {
        let format = a.format;
        let by_infinity = || {
            let limit = b.sign.select(zero(format, a.sign), infinity(format, a.sign));
            choose(b.sign.select(a.is_infinite, a.is_zero), || self.invalid(format), || Outcome::exact(limit))
        };
        let finite = || {
            let (quarters, is_huge) = b.scaled().quarters();
            let (power, most) = (quarters >> 2, quarters.constant(ones(SCALE_WIDTH)));
            let power = (is_huge | most.less(power)).select(most, power.low(SCALE_WIDTH));
            let value = a.normalized();
            let value = value.with_origin(value.origin + ones(SCALE_WIDTH));
            let exponent = b.sign.select(value.exponent - power, value.exponent + power);
            self.round(format, Scaled { exponent, ..value })
        };
        choose(b.is_infinite, by_infinity, || choose(a.is_infinite, || Outcome::exact(a.bits), finite))
    }

    pub fn exponent(&self, a: &Float<N>) -> Outcome<N> {
        let special = || Outcome::exact(infinity(a.format, a.is_zero)).with(Event::DivisionByZero, a.is_zero);
        choose(a.is_zero | a.is_infinite, special, || {
            let value = a.normalized();
            let power = value.exponent.plus((1 << EXPONENT_WIDTH) - value.origin).low(EXPONENT_WIDTH);
            self.integer_to_float(a.format, Integer::signed(EXPONENT_WIDTH), power)
        })
    }

    pub fn significand(&self, a: &Float<N>) -> Outcome<N> {
        let origin = bias(a.format);
        let finite =
            || self.round(a.format, Scaled { exponent: a.sign.constant(origin), origin, ..a.normalized() });
        choose(a.is_infinite, || Outcome::exact(a.bits), finite)
    }

    pub fn remainder(&self, a: &Float<N>, b: &Float<N>, is_nearest: bool) -> Outcome<N> {
        let finite = || self.round(a.format, divide(a, b, is_nearest).remainder);
        choose(
            a.is_infinite | b.is_zero,
            || self.invalid(a.format),
            || choose(b.is_infinite, || self.reformat(a, a.format), finite),
        )
    }

    pub fn quotient(&self, a: &Float<N>, b: &Float<N>, is_nearest: bool) -> Outcome<N> {
        let Division { quotient, is_partial, .. } = divide(a, b, is_nearest);
        let fails = a.is_nan | b.is_nan | a.is_infinite | b.is_zero;
        let divides = !fails & !b.is_infinite;
        let is_partial = is_partial & divides;
        Outcome::exact(
            quotient.low(3).only_if(divides)
                | is_partial << quotient::PARTIAL
                | (fails | is_partial) << quotient::MEANINGLESS,
        )
    }
}
