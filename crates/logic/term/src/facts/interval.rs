//! Intervals of integers, for arithmetic that has not wrapped yet.

use crate::{Range, SignedRange, Width};

/// The integers from `low` to `high`. Operations give `None` where they would overflow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl From<Range> for Interval {
    fn from(range: Range) -> Self {
        Self { low: range.low.into(), high: range.high.into() }
    }
}

impl From<SignedRange> for Interval {
    fn from(range: SignedRange) -> Self {
        Self { low: range.low.into(), high: range.high.into() }
    }
}

impl Interval {
    pub fn point(value: impl Into<i128>) -> Self {
        let value = value.into();
        Self { low: value, high: value }
    }

    pub fn span(self) -> u128 {
        self.high.abs_diff(self.low)
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        Some(Self { low: self.low.checked_add(other.low)?, high: self.high.checked_add(other.high)? })
    }

    pub fn times(self, other: Self) -> Option<Self> {
        let (a, b) = (self.low.checked_mul(other.low)?, self.low.checked_mul(other.high)?);
        let (c, d) = (self.high.checked_mul(other.low)?, self.high.checked_mul(other.high)?);
        Some(Self { low: a.min(b).min(c).min(d), high: a.max(b).max(c).max(d) })
    }

    /// Divides by a power of two, rounding down.
    pub fn shifted_right(self, count: u8) -> Self {
        Self { low: self.low >> count, high: self.high >> count }
    }

    /// The same numbers as `width` bits hold them, unless they wrap around on the way.
    pub fn wrapped(self, width: Width, is_signed: bool) -> Option<Self> {
        let least = if is_signed { -1 << (width - 1) } else { 0 };
        let excess = self.low.checked_sub(least)? >> width << width;
        let high = self.high.checked_sub(excess)?;
        (high < least + (1 << width)).then_some(Self { low: self.low - excess, high })
    }

    /// Whether `width` bits hold all these numbers as they are.
    pub fn fits(self, width: Width, is_signed: bool) -> bool {
        self.wrapped(width, is_signed).is_some_and(|wrapped| wrapped.low == self.low)
    }
}
