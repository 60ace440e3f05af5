//! What each operation means on plain numbers.

/// A number of bits, from 1 to 64.
pub type Width = u8;

/// The largest number that fits in `width` bits.
#[inline(always)]
pub const fn mask(width: Width) -> u64 {
    u64::MAX >> (64 - width)
}

/// Reads the low `width` bits of `value` as two's complement.
#[inline(always)]
pub const fn sign_extend(value: u64, width: Width) -> i64 {
    ((value << (64 - width)) as i64) >> (64 - width)
}

/// The quotient of the 128-bit number `high:low`. Meaningful only when `high < divisor`.
pub fn divide_wide(high: u64, low: u64, divisor: u64) -> u64 {
    (u128::from(high) << 64 | u128::from(low)).checked_div(divisor.into()).map_or(u64::MAX, |q| q as u64)
}

/// An operation on one number, with a result of the same width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// Flips every bit.
    Not,
    /// Two's complement.
    Negate,
    /// How many bits are set.
    CountOnes,
    /// The width itself for zero.
    LeadingZeros,
    /// The width itself for zero.
    TrailingZeros,
}

impl UnaryOp {
    /// The result on a number that fits in `width` bits.
    #[inline(always)]
    pub fn apply(self, width: Width, value: u64) -> u64 {
        match self {
            Self::Not => !value & mask(width),
            Self::Negate => value.wrapping_neg() & mask(width),
            Self::CountOnes => value.count_ones().into(),
            Self::LeadingZeros => u64::from(value.leading_zeros()) - u64::from(64 - width),
            Self::TrailingZeros => value.trailing_zeros().min(width.into()).into(),
        }
    }
}

/// An operation on two numbers of one width. Comparisons give one bit.
///
/// All are total, with SMT-LIB's results for long shifts and for division by zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    /// The upper half of the unsigned product.
    MultiplyHigh,
    /// The upper half of the signed product.
    SignedMultiplyHigh,
    Divide,
    SignedDivide,
    Remainder,
    /// Has the sign of the dividend.
    SignedRemainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    SignedShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    SignedLess,
    SignedLessOrEqual,
}

impl BinaryOp {
    /// Whether the result is one bit, whatever the operands' width.
    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | SignedLess | SignedLessOrEqual)
    }

    /// The result on numbers that fit in `width` bits.
    #[inline(always)]
    pub fn apply(self, width: Width, left: u64, right: u64) -> u64 {
        let signed = |value: u64| sign_extend(value, width);
        let result = match self {
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::MultiplyHigh => ((u128::from(left) * u128::from(right)) >> width) as u64,
            Self::SignedMultiplyHigh => {
                ((i128::from(signed(left)) * i128::from(signed(right))) >> width) as u64
            }
            Self::Divide => left.checked_div(right).unwrap_or(u64::MAX),
            Self::SignedDivide if right == 0 => (if signed(left) < 0 { 1 } else { -1_i64 }) as u64,
            Self::SignedDivide => signed(left).wrapping_div(signed(right)) as u64,
            Self::Remainder => left.checked_rem(right).unwrap_or(left),
            Self::SignedRemainder if right == 0 => left,
            Self::SignedRemainder => signed(left).wrapping_rem(signed(right)) as u64,
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::ShiftLeft | Self::ShiftRight if right >= 64 => 0,
            Self::ShiftLeft => left << right,
            Self::ShiftRight => left >> right,
            Self::SignedShiftRight => (signed(left) >> right.min(63)) as u64,
            Self::Equal => (left == right).into(),
            Self::NotEqual => (left != right).into(),
            Self::Less => (left < right).into(),
            Self::LessOrEqual => (left <= right).into(),
            Self::SignedLess => (signed(left) < signed(right)).into(),
            Self::SignedLessOrEqual => (signed(left) <= signed(right)).into(),
        };
        result & mask(width)
    }
}
