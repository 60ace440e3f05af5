//! Floating-point operations: IEEE 754, with each architecture's choices where the standard has none.
//!
//! An operation reads a [`control`] word and its data, and has [`Event`]s besides its result. Both have
//! one layout on all architectures, so a lifter translates when code reads or writes the real registers.

use crate::Width;

/// How a number is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// IEEE binary16.
    Half,
    /// IEEE binary32.
    Single,
    /// IEEE binary64.
    Double,
    /// The 80 bits of x87, in two words: the significand, then the sign and the exponent.
    Extended,
}

impl Format {
    /// The width of its first word.
    pub const fn width(self) -> Width {
        match self {
            Self::Half => 16,
            Self::Single => 32,
            Self::Double | Self::Extended => 64,
        }
    }

    /// How many words it takes.
    pub const fn words(self) -> usize {
        if matches!(self, Self::Extended) { 2 } else { 1 }
    }

    /// The bits of the significand, with the leading one.
    pub const fn precision(self) -> Width {
        match self {
            Self::Half => 11,
            Self::Single => 24,
            Self::Double => 53,
            Self::Extended => 64,
        }
    }

    /// The bits of the exponent.
    pub const fn exponent_width(self) -> Width {
        match self {
            Self::Half => 5,
            Self::Single => 8,
            Self::Double => 11,
            Self::Extended => 15,
        }
    }
}

/// Which neighbour an inexact result becomes. The numbers are RISC-V's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Rounding {
    NearestEven = 0,
    TowardZero = 1,
    Down = 2,
    Up = 3,
    NearestAway = 4,
}

/// Whose choices hold: which NaN results, when a result is tiny, and what an unfit integer becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rules {
    /// The first NaN wins. An unfit integer becomes the most negative.
    Sse,
    /// The NaN with the greater significand wins. An unfit integer becomes the most negative.
    X87,
    /// The first signalling NaN wins, else the first NaN. Integers saturate, and NaN becomes zero.
    Arm,
    /// Every NaN result is the default one. Integers saturate, and NaN becomes the greatest.
    RiscV,
}

/// The integer side of a conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Integer {
    /// From 8 to 64.
    pub width: Width,
    /// Whether it is in two's complement.
    pub is_signed: bool,
    /// How many of its bits are after the point, at most 64.
    pub fraction: u8,
}

impl Integer {
    /// A whole number in two's complement.
    pub const fn signed(width: Width) -> Self {
        Self { width, is_signed: true, fraction: 0 }
    }

    /// A whole number without a sign.
    pub const fn unsigned(width: Width) -> Self {
        Self { width, is_signed: false, fraction: 0 }
    }
}

/// What is computed. Operands and results have the operation's format, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    SquareRoot,
    /// `a * b + c`, rounded once. Not for [`Format::Extended`].
    MultiplyAdd,
    /// Gives the bit of one [`Order`]. A signalling comparison is invalid on quiet NaNs too.
    Compare {
        is_signalling: bool,
    },
    /// Negative zero is the lesser. With `prefers_numbers` it is ARM's `fminnm` or RISC-V's `fmin`.
    Minimum {
        prefers_numbers: bool,
    },
    Maximum {
        prefers_numbers: bool,
    },
    /// To a whole number in the same format.
    RoundToIntegral {
        reports_inexact: bool,
    },
    /// To this format.
    Convert(Format),
    FromInteger(Integer),
    ToInteger(Integer),
    /// To [`Format::Extended`], as x87 reads an operand in memory, without events. A signalling NaN stays
    /// one, and a 17th bit of the high word tells the next operation whether the number was subnormal.
    Widen,
    /// `a` times two to the power of the whole part of `b`. This and the rest are for extended numbers.
    Scale,
    /// The power of two in a number.
    Exponent,
    /// The number without its power of two.
    Significand,
    /// One step of x87's partial remainder. The quotient is truncated, or else rounded to the nearest.
    Remainder {
        is_nearest: bool,
    },
    /// The [`quotient`] of that step.
    Quotient {
        is_nearest: bool,
    },
    /// One of the results that a processor may give, by [`control::CHOICE`]. Runs with operands outside
    /// the function's domain, or near the ends of the format's range, are unexplored.
    Approximate(Transcendental),
}

/// A function of x87 whose last bit differs between processors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transcendental {
    /// `2^a - 1`.
    PowerMinusOne,
    /// `b * log₂(a)`.
    Logarithm,
    /// `b * log₂(1 + a)`.
    LogarithmOfOnePlus,
    /// The angle of the point `(a, b)`.
    Angle,
}

/// The result of [`Function::Quotient`]: its three lowest bits, and then these.
pub mod quotient {
    /// The remainder needs further steps.
    pub const PARTIAL: u8 = 3;
    /// The step was partial or invalid, so the three bits say nothing.
    pub const MEANINGLESS: u8 = 4;
}

/// How one number relates to another: the index of a bit in the result of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Order {
    Less,
    Equal,
    Greater,
    Unordered,
}

/// What can happen in an operation: the index of a bit in a status word.
///
/// The first five are IEEE's exceptions, in the order of ARM's status register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Event {
    Invalid,
    DivisionByZero,
    Overflow,
    /// The result is tiny and inexact.
    Underflow,
    Inexact,
    /// An operand is subnormal. Under the rules of x86, just when the processor would say so.
    Subnormal,
    /// The result is tiny, exact or not. It matters only to a guard, and never shows in a status.
    Tiny,
    /// The result's magnitude was rounded up. Only under [`Rules::X87`], and it does not stick.
    RoundedUp,
}

impl Event {
    /// The bits of the events that stay in a status word.
    pub const STICKY: u64 = 0x3f;

    /// The word with only this event.
    pub const fn bit(self) -> u64 {
        1 << self as u8
    }
}

/// The fields of a control word. Zero is the default of IEEE 754.
pub mod control {
    use crate::Width;

    /// The width of the word.
    pub const WIDTH: Width = 16;
    /// The first of three bits that hold a [`Rounding`](super::Rounding).
    pub const ROUNDING: u8 = 0;
    /// Every NaN result is the default one.
    pub const DEFAULT_NAN: u8 = 3;
    /// Extended sums, products, quotients and roots are rounded to 53 bits.
    pub const DOUBLE_PRECISION: u8 = 4;
    /// They are rounded to 24 bits.
    pub const SINGLE_PRECISION: u8 = 5;
    /// The first of two bits that choose among the results of an approximation.
    pub const CHOICE: u8 = 6;
    /// The first of seven bits, one for each [`Event`](super::Event) that the processor is set to treat
    /// in some other way. Runs in which a guarded event happens are unexplored.
    ///
    /// A trap guards its exception, and one on underflow guards `Tiny`. Flushing operands to zero guards
    /// `Subnormal`, and flushing results guards `Tiny`.
    pub const GUARDS: u8 = 8;
}

/// One operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    /// What it computes.
    pub function: Function,
    /// Of its operands, or of its result if the operand is an integer.
    pub format: Format,
    /// Whose choices hold.
    pub rules: Rules,
    /// Overrides the control word's.
    pub rounding: Option<Rounding>,
}

impl Operation {
    /// The most words that any part of an operation reads.
    pub const MOST_INPUTS: usize = 6;

    /// How many words of data it reads.
    pub fn data_words(self) -> usize {
        use Function::*;
        match self.function {
            FromInteger(_) => 1,
            SquareRoot
            | RoundToIntegral { .. }
            | Convert(_)
            | ToInteger(_)
            | Widen
            | Exponent
            | Significand => self.format.words(),
            Approximate(Transcendental::PowerMinusOne) => self.format.words(),
            MultiplyAdd => 3,
            _ => 2 * self.format.words(),
        }
    }

    /// How many words a part reads: the control word, the data and, for the status, the old status.
    pub fn inputs(self, part: Part) -> usize {
        1 + self.data_words() + usize::from(part == Part::Status)
    }

    /// The width of a part, which is zero if the operation lacks it.
    pub fn width(self, part: Part) -> Width {
        let (width, format) = match self.function {
            Function::Compare { .. } => (4, None),
            Function::Quotient { .. } => (5, None),
            Function::Widen if part == Part::High => return 17,
            Function::Widen => (64, None),
            Function::ToInteger(integer) => (integer.width, None),
            Function::Convert(format) => (format.width(), Some(format)),
            _ => (self.format.width(), Some(self.format)),
        };
        match part {
            Part::Low => width,
            Part::High if format == Some(Format::Extended) => 16,
            Part::High => 0,
            Part::Status => 8,
        }
    }
}

/// Which word of an operation's outcome a slot gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// The result, or the significand of an extended one.
    Low,
    /// The sign and the exponent of an extended result.
    High,
    /// The old status with the operation's events. This is the part that checks the guards.
    Status,
}
