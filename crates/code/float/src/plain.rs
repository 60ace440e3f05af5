//! Natural numbers that are simply numbers.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

use surely_ir::Width;

use crate::natural::{Natural, ones};

#[derive(Clone, Copy)]
pub struct Plain(pub u128);

macro_rules! operator {
    ($name:ident, $method:ident, $right:ty, $function:expr) => {
        impl $name<$right> for Plain {
            type Output = Self;

            #[inline(always)]
            fn $method(self, right: $right) -> Self {
                Self($function(self.0, right))
            }
        }
    };
}

operator!(Add, add, Plain, |left: u128, Plain(right)| left.wrapping_add(right));
operator!(Sub, sub, Plain, |left: u128, Plain(right)| left.wrapping_sub(right));
operator!(Mul, mul, Plain, |left: u128, Plain(right)| left.wrapping_mul(right));
operator!(BitAnd, bitand, Plain, |left: u128, Plain(right)| left & right);
operator!(BitOr, bitor, Plain, |left: u128, Plain(right)| left | right);
operator!(BitXor, bitxor, Plain, |left: u128, Plain(right)| left ^ right);
operator!(Shl, shl, Width, |left: u128, count| left << count);
operator!(Shr, shr, Width, |left: u128, count| left >> count);

impl Not for Plain {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self.is(0)
    }
}

impl Natural for Plain {
    #[inline(always)]
    fn constant(self, number: u128) -> Self {
        Self(number)
    }

    #[inline(always)]
    fn known(self) -> Option<u128> {
        Some(self.0)
    }

    #[inline(always)]
    fn low(self, width: Width) -> Self {
        Self(self.0 & ones(width))
    }

    #[inline(always)]
    fn equals(self, other: Self) -> Self {
        Self((self.0 == other.0).into())
    }

    #[inline(always)]
    fn less(self, other: Self) -> Self {
        Self((self.0 < other.0).into())
    }

    #[inline(always)]
    fn select(self, then: Self, otherwise: Self) -> Self {
        if self.0 == 0 { otherwise } else { then }
    }

    #[inline(always)]
    fn shift_right_sticky(self, count: Self) -> Self {
        self.drop_sticky(count.0.min(127) as Width)
    }

    #[inline(always)]
    fn normalize(self, width: Width, most: Width) -> (Self, Self) {
        let count = ((self.0 << (128 - width)).leading_zeros() as Width).min(most);
        (self << count, Self(count.into()))
    }

    fn divide(self, divisor: Self, _: Width) -> (Self, Self) {
        let quotient = Self(self.0.checked_div(divisor.0).unwrap_or(0));
        (quotient, self - quotient * divisor)
    }
}
