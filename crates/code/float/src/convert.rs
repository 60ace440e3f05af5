//! Conversions between formats, and to and from whole numbers.

use surely_ir::float::{Event, Format, Integer, Rules};

use crate::encoding::Float;
use crate::natural::{Natural, ones};
use crate::round::Scaled;
use crate::unit::{Outcome, Unit, WAS_SUBNORMAL, choose};

/// The two's complement of a magnitude if `sign` is set, and the other way round.
#[inline(always)]
fn signed<N: Natural>(sign: N, number: N, width: u8) -> N {
    sign.select((number ^ number.constant(ones(width))).plus(1), number).low(width)
}

impl<N: Natural> Unit<N> {
    pub fn convert(&self, a: &Float<N>, format: Format) -> Outcome<N> {
        choose(a.is_nan, || self.propagate(format, &[*a]), || self.reformat(a, format))
    }

    pub fn widen(&self, a: &Float<N>) -> Outcome<N> {
        Outcome::exact(self.reformat(a, Format::Extended).result | a.is_subnormal << WAS_SUBNORMAL)
    }

    /// Leaves a signalling NaN as it is.
    pub fn reformat(&self, a: &Float<N>, format: Format) -> Outcome<N> {
        // A number that is subnormal in a wider format is far below the least of a narrower one.
        let value = || if format.precision() < a.format.precision() { a.scaled() } else { a.normalized() };
        choose(
            a.is_nan | a.is_infinite,
            || Outcome::exact(a.special_in(format)),
            || self.round(format, value()),
        )
    }

    pub fn integer_to_float(&self, format: Format, integer: Integer, number: N) -> Outcome<N> {
        let sign = if integer.is_signed { number.bit(integer.width - 1) } else { number.constant(0) };
        let magnitude = signed(sign, number, integer.width);
        self.round(format, Scaled::fixed_point(sign, magnitude, integer.width, integer.fraction).normalized())
    }

    /// The magnitude of the nearest whole number, and whether it needs more than the value's width instead.
    fn whole(&self, value: Scaled<N>) -> (Outcome<N>, N) {
        let (quarters, is_huge) = value.quarters();
        let goes_up = self.rounds_up(value.sign, quarters);
        let outcome = Outcome::exact((quarters >> 2) + goes_up);
        (outcome.with(Event::Inexact, !quarters.low(2).is(0)).with(Event::RoundedUp, goes_up), is_huge)
    }

    pub fn float_to_integer(&self, a: &Float<N>, integer: Integer) -> Outcome<N> {
        let Integer { width, is_signed, fraction } = integer;
        let value = a.scaled().with_width(a.format.precision().max(width));
        let (whole, is_huge) = self.whole(Scaled { exponent: value.exponent.plus(fraction.into()), ..value });
        // These are also the magnitudes of the extremes.
        let (least, greatest) =
            if is_signed { (1 << (width - 1), ones(width - 1)) } else { (0, ones(width)) };
        let (least, greatest) = (a.sign.constant(least), a.sign.constant(greatest));
        let limit = a.sign.select(least, greatest);
        let unfit = || {
            let result = match self.rules {
                Rules::Sse | Rules::X87 => least,
                Rules::Arm => limit.only_if(!a.is_nan),
                Rules::RiscV => a.is_nan.select(greatest, limit),
            };
            Outcome::exact(result).raising(Event::Invalid)
        };
        choose(a.is_nan | a.is_infinite | is_huge | limit.less(whole.result), unfit, || Outcome {
            result: signed(a.sign, whole.result.low(width), width),
            ..whole
        })
    }

    pub fn round_to_integral(&self, a: &Float<N>, reports_inexact: bool) -> Outcome<N> {
        let (whole, is_huge) = self.whole(a.scaled());
        let rounded = || {
            let width = a.format.precision();
            let value = Scaled::fixed_point(a.sign, whole.result.low(width), width, 0).normalized();
            let events = if reports_inexact { whole.events } else { a.sign.constant(0) };
            Outcome { events, ..self.round(a.format, value) }
        };
        choose(is_huge, || Outcome::exact(a.bits), rounded)
    }
}
