//! From an exact value to the encoding that stands for it.

use surely_ir::Width;
use surely_ir::float::{Event, Format, Rounding, Rules, control};

use crate::encoding::{bias, encode, top_exponent};
use crate::natural::{Natural, ones};
use crate::unit::{Outcome, Unit, choose};

/// A finite value. The lowest bit of the significand may stand for further bits that are not all zero.
#[derive(Clone, Copy)]
pub struct Scaled<N> {
    pub sign: N,
    /// Bit `width - 1` of the significand is worth two to the power of `exponent - origin`.
    pub exponent: N,
    pub origin: u128,
    pub significand: N,
    pub width: Width,
}

impl<N: Natural> Scaled<N> {
    /// A whole number of `width` bits, divided by two to the power of `fraction`.
    #[inline(always)]
    pub fn fixed_point(sign: N, magnitude: N, width: Width, fraction: u8) -> Self {
        let exponent = sign.constant((width - 1).into());
        Self { sign, exponent, origin: fraction.into(), significand: magnitude, width }
    }

    /// The same value with its top bit set, unless it is zero.
    #[inline(always)]
    pub fn normalized(self) -> Self {
        self.normalized_within(self.width.next_power_of_two() - 1)
    }

    #[inline(always)]
    pub fn normalized_within(self, most: Width) -> Self {
        let (significand, count) = self.significand.normalize(self.width, most);
        let slack = u128::from(most);
        let exponent = self.exponent + (count ^ count.constant(slack));
        Self { exponent, origin: self.origin + slack, significand, ..self }
    }

    #[inline(always)]
    pub fn with_width(self, width: Width) -> Self {
        let significand = match width.checked_sub(self.width) {
            Some(more) => self.significand << more,
            None => self.significand.drop_sticky(self.width - width),
        };
        Self { significand, width, ..self }
    }

    /// The same value, counted from an origin that is no lower.
    #[inline(always)]
    pub fn with_origin(self, origin: u128) -> Self {
        Self { exponent: self.exponent.plus(origin - self.origin), origin, ..self }
    }

    /// The absolute value in quarters, and whether it has more than `self.width` whole bits instead.
    pub fn quarters(self) -> (N, N) {
        let whole = self.exponent.constant(self.origin + u128::from(self.width - 1));
        ((self.significand << 2).shift_right_sticky(whole - self.exponent), whole.less(self.exponent))
    }
}

impl<N: Natural> Unit<N> {
    #[inline(always)]
    pub fn rounds(&self, rounding: Rounding) -> N {
        self.rounding.is(rounding as u128)
    }

    /// Whether rounding is directed, and away from zero for this sign.
    #[inline(always)]
    fn rounds_outward(&self, sign: N) -> N {
        sign.select(self.rounds(Rounding::Down), self.rounds(Rounding::Up))
    }

    /// Whether a magnitude in quarters rounds to the next whole number.
    #[inline(always)]
    pub fn rounds_up(&self, sign: N, quarters: N) -> N {
        let (is_odd, half, rest) = (quarters.bit(2), quarters.bit(1), quarters.bit(0));
        self.rounds(Rounding::NearestEven) & half & (rest | is_odd)
            | self.rounds(Rounding::NearestAway) & half
            | self.rounds_outward(sign) & (half | rest)
    }

    /// Rounds the normalised result of basic arithmetic, which x87 may be set to keep fewer bits of.
    #[inline(always)]
    pub fn round_result(&self, format: Format, value: Scaled<N>) -> Outcome<N> {
        if format != Format::Extended {
            return self.round(format, value);
        }
        let like = |other: Format| move || self.round_to(format, other.precision(), value);
        choose(self.control.bit(control::SINGLE_PRECISION), like(Format::Single), || {
            choose(self.control.bit(control::DOUBLE_PRECISION), like(Format::Double), like(format))
        })
    }

    /// `value` is normalised.
    #[inline(always)]
    pub fn round(&self, format: Format, value: Scaled<N>) -> Outcome<N> {
        self.round_to(format, format.precision(), value)
    }

    fn round_to(&self, format: Format, precision: Width, value: Scaled<N>) -> Outcome<N> {
        let Scaled { sign, exponent, origin, significand, .. } = value.with_width(precision + 2);
        let is_present = !value.significand.is(0);
        let (exponent, least) = (exponent.plus(bias(format)), sign.constant(origin + 1));
        let is_small = exponent.less(least);
        let (quarters, is_tiny) = if is_small.known() == Some(0) {
            (significand, is_small)
        } else {
            // But on ARM, a value is not tiny if it would round to a normal one with all bits kept.
            let is_just_below = exponent.is(origin) & (significand >> 2).is(ones(precision));
            let escapes = is_just_below & self.rounds_up(sign, significand) & !self.follows(Rules::Arm);
            let quarters = significand.shift_right_sticky((least - exponent).only_if(is_small));
            (quarters, is_small & is_present & !escapes)
        };
        let (is_inexact, goes_up) = (!quarters.low(2).is(0), self.rounds_up(sign, quarters));
        let rounded = (quarters >> 2) + goes_up;
        // The leading bit adds one to the exponent, and a carry out of it adds two.
        let field = (exponent - least).only_if(is_present & !is_small) + (rounded >> (precision - 1));
        let pack =
            |field, fraction: N| encode(format, sign, field, fraction << (format.precision() - precision));
        let in_range = || {
            Outcome::exact(pack(field.low(format.exponent_width()), rounded.low(precision - 1)))
                .with(Event::Inexact, is_inexact)
                .with(Event::Underflow, is_tiny & is_inexact)
                .with(Event::Tiny, is_tiny)
                .with(Event::RoundedUp, goes_up)
        };
        choose(field.below(top_exponent(format)), in_range, || {
            let is_infinite = self.rounds(Rounding::NearestEven)
                | self.rounds(Rounding::NearestAway)
                | self.rounds_outward(sign);
            let field = sign.constant(top_exponent(format) - 1) | is_infinite;
            Outcome::exact(pack(field, sign.constant(ones(precision - 1)).only_if(!is_infinite)))
                .raising(Event::Overflow)
                .raising(Event::Inexact)
                .with(Event::RoundedUp, is_infinite)
        })
    }
}
