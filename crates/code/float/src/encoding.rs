//! Taking encodings apart and putting them together. An extended number is one natural of 80 bits.

use surely_ir::Width;
use surely_ir::float::Format;

use crate::natural::{Natural, ones};
use crate::round::Scaled;

/// An operand.
#[derive(Clone, Copy)]
pub struct Float<N> {
    pub format: Format,
    pub bits: N,
    pub sign: N,
    /// Biased, and 1 where the encoding has 0.
    pub exponent: N,
    /// With its leading bit.
    pub significand: N,
    pub is_zero: N,
    pub is_subnormal: N,
    pub is_infinite: N,
    /// Malformed numbers count as signalling NaNs.
    pub is_nan: N,
    pub is_signalling: N,
    /// An extended number that lacks the leading bit that its exponent calls for.
    pub is_malformed: N,
}

/// The bits below the exponent.
#[inline(always)]
pub const fn significand_width(format: Format) -> Width {
    if matches!(format, Format::Extended) { 64 } else { format.precision() - 1 }
}

#[inline(always)]
pub const fn sign_position(format: Format) -> Width {
    significand_width(format) + format.exponent_width()
}

#[inline(always)]
pub const fn bias(format: Format) -> u128 {
    ones(format.exponent_width() - 1)
}

/// The exponent of infinities and NaNs.
#[inline(always)]
pub const fn top_exponent(format: Format) -> u128 {
    ones(format.exponent_width())
}

#[inline(always)]
pub const fn quiet_bit(format: Format) -> u128 {
    1 << (format.precision() - 2)
}

/// `fraction` lacks the leading bit.
#[inline(always)]
pub fn encode<N: Natural>(format: Format, sign: N, exponent: N, fraction: N) -> N {
    let bits = (sign << format.exponent_width() | exponent) << significand_width(format) | fraction;
    if format == Format::Extended { bits | !exponent.is(0) << 63 } else { bits }
}

pub fn zero<N: Natural>(format: Format, sign: N) -> N {
    sign << sign_position(format)
}

pub fn infinity<N: Natural>(format: Format, sign: N) -> N {
    encode(format, sign, sign.constant(top_exponent(format)), sign.constant(0))
}

impl<N: Natural> Float<N> {
    #[inline(always)]
    pub fn new(format: Format, bits: N) -> Self {
        let point = format.precision() - 1;
        let field = (bits >> significand_width(format)).low(format.exponent_width());
        let (fraction, is_least, is_top) = (bits.low(point), field.is(0), field.is(top_exponent(format)));
        let leading = if format == Format::Extended { bits.bit(point) } else { !is_least };
        let (is_round, is_malformed) = (fraction.is(0), !is_least & !leading);
        let (is_zero, is_nan) = (is_least & is_round & !leading, is_top & !is_round);
        Self {
            format,
            bits,
            sign: bits.bit(sign_position(format)),
            exponent: field | is_least,
            significand: leading << point | fraction,
            is_zero,
            is_subnormal: is_least & !is_zero,
            is_infinite: is_top & is_round & !is_malformed,
            is_nan: is_nan | is_malformed,
            is_signalling: is_nan & !bits.bit(point - 1) | is_malformed,
            is_malformed,
        }
    }

    /// A number that grows with the absolute value.
    #[inline(always)]
    pub fn magnitude(&self) -> N {
        match self.format {
            Format::Extended => self.exponent << 64 | self.significand,
            format => self.bits.low(sign_position(format)),
        }
    }

    /// Its value, if finite.
    #[inline(always)]
    pub fn scaled(&self) -> Scaled<N> {
        let Self { sign, exponent, significand, format, .. } = *self;
        Scaled { sign, exponent, origin: bias(format), significand, width: format.precision() }
    }

    #[inline(always)]
    pub fn normalized(&self) -> Scaled<N> {
        if self.is_subnormal.known() == Some(0) { self.scaled() } else { self.scaled().normalized() }
    }

    /// The same infinity or NaN in another format, with as much of the payload as fits.
    pub fn special_in(&self, format: Format) -> N {
        let (fraction, from, to) =
            (self.bits.low(self.format.precision() - 1), self.format.precision(), format.precision());
        infinity(format, self.sign)
            | if from < to { fraction << (to - from) } else { fraction >> (from - to) }
    }
}
