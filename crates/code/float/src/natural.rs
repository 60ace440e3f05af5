//! The numbers that operations are written in.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

use surely_ir::Width;

/// A natural number below 2¹²⁸. A condition is one that is 0 or 1, and `!` is its opposite.
///
/// Nothing wraps around. A difference that would be negative is some number, as is anything else whose
/// premises fail, so an operation may compute it as long as it does not choose it. Factors are below 2⁶⁴.
pub trait Natural:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + Shl<Width, Output = Self>
    + Shr<Width, Output = Self>
{
    /// A constant of the same kind.
    fn constant(self, number: u128) -> Self;

    /// Its value, if it has only one.
    fn known(self) -> Option<u128>;

    /// The low `width` bits.
    fn low(self, width: Width) -> Self;

    fn equals(self, other: Self) -> Self;

    fn less(self, other: Self) -> Self;

    /// Chooses by this condition.
    fn select(self, then: Self, otherwise: Self) -> Self;

    /// Shifts right, and sets the lowest bit if a set one is lost.
    fn shift_right_sticky(self, count: Self) -> Self;

    /// Shifts left until bit `width - 1` is set, and says how far. Zero goes any distance up to `most`.
    ///
    /// `most` is one less than a power of two, and must be enough.
    fn normalize(self, width: Width, most: Width) -> (Self, Self);

    /// The quotient, which must fit in `width` bits, and the remainder.
    fn divide(self, divisor: Self, width: Width) -> (Self, Self);

    #[inline(always)]
    fn bit(self, index: Width) -> Self {
        (self >> index).low(1)
    }

    #[inline(always)]
    fn is(self, number: u128) -> Self {
        self.equals(self.constant(number))
    }

    #[inline(always)]
    fn below(self, number: u128) -> Self {
        self.less(self.constant(number))
    }

    #[inline(always)]
    fn plus(self, number: u128) -> Self {
        self + self.constant(number)
    }

    /// Itself if the condition holds, and else zero.
    #[inline(always)]
    fn only_if(self, condition: Self) -> Self {
        condition.select(self, self.constant(0))
    }

    /// Without its `count` lowest bits, but with the lowest that is left set if one of them was.
    #[inline(always)]
    fn drop_sticky(self, count: Width) -> Self {
        self >> count | !self.low(count).is(0)
    }
}

/// The greatest number of `width` bits.
#[inline(always)]
pub const fn ones(width: Width) -> u128 {
    !u128::MAX.unbounded_shl(width as u32)
}
