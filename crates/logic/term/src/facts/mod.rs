//! What is known of a term without a solver: two ranges and some bits, which refine each other.

mod interval;
mod known_bits;
mod transfer;

pub(crate) use interval::Interval;
pub use known_bits::KnownBits;

use crate::number::signed;
use crate::{Width, mask};

/// Inclusive bounds on an unsigned number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    /// No value is below it.
    pub low: u64,
    /// No value is above it.
    pub high: u64,
}

impl Range {
    /// Whether `value` is within the bounds.
    pub fn contains(&self, value: u64) -> bool {
        self.low <= value && value <= self.high
    }
}

/// Inclusive bounds on a number in two's complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SignedRange {
    /// No value is below it.
    pub low: i64,
    /// No value is above it.
    pub high: i64,
}

/// Three descriptions of a set of numbers. Each of them covers the whole set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    pub width: Width,
    pub range: Range,
    pub signed: SignedRange,
    pub bits: KnownBits,
}

impl Facts {
    fn unknown(width: Width) -> Self {
        let largest = mask(width - 1) as i64;
        Self {
            width,
            range: Range { low: 0, high: mask(width) },
            signed: SignedRange { low: !largest, high: largest },
            bits: KnownBits::NONE,
        }
    }

    fn exactly(width: Width, value: u64) -> Self {
        Self {
            width,
            range: Range { low: value, high: value },
            signed: SignedRange { low: signed(value, width), high: signed(value, width) },
            bits: KnownBits::exactly(width, value),
        }
    }

    /// The only value, if there is only one.
    pub fn value(&self) -> Option<u64> {
        (self.range.low == self.range.high).then_some(self.range.low)
    }

    /// The values as integers, in whichever reading keeps them closer together.
    pub fn interval(&self) -> Interval {
        let (unsigned, signed) = (Interval::from(self.range), Interval::from(self.signed));
        if signed.span() < unsigned.span() { signed } else { unsigned }
    }

    /// Whether no number is in both sets.
    pub fn excludes(&self, other: &Self) -> bool {
        self.range.high < other.range.low
            || other.range.high < self.range.low
            || self.signed.high < other.signed.low
            || other.signed.high < self.signed.low
            || (self.bits.ones & other.bits.zeros) | (self.bits.zeros & other.bits.ones) != 0
    }

    fn between(mut self, low: u64, high: u64) -> Self {
        self.range = Range { low: self.range.low.max(low), high: self.range.high.min(high) };
        self
    }

    fn signed_between(mut self, low: i64, high: i64) -> Self {
        self.signed = SignedRange { low: self.signed.low.max(low), high: self.signed.high.min(high) };
        self
    }

    fn with_bits(mut self, bits: KnownBits) -> Self {
        self.bits.zeros |= bits.zeros & mask(self.width);
        self.bits.ones |= bits.ones & mask(self.width);
        self
    }

    /// Adds that each value is congruent to some integer of `interval`.
    fn congruent_to(mut self, interval: impl Into<Option<Interval>>) -> Self {
        let Some(interval) = interval.into() else { return self };
        if let Some(Interval { low, high }) = interval.wrapped(self.width, false) {
            self = self.between(low as u64, high as u64);
        }
        if let Some(Interval { low, high }) = interval.wrapped(self.width, true) {
            self = self.signed_between(low as i64, high as i64);
        }
        self
    }

    /// Lets each description tighten the others.
    fn refined(self) -> Self {
        let Self { width, bits, .. } = self;
        let this = self.congruent_to(Interval::from(self.signed));
        let low = bits.next_member(width, this.range.low).unwrap_or(this.range.low);
        let high = bits.previous_member(width, this.range.high).unwrap_or(this.range.high);
        let shared = !mask(64 - (low ^ high).leading_zeros() as u8);
        let this = this.between(low, high).with_bits(KnownBits { zeros: !low & shared, ones: low & shared });

        let unknown_sign = (1 << (width - 1)) & !this.bits.known();
        let least = signed(this.bits.ones | unknown_sign, width);
        let greatest = signed(!this.bits.zeros & !unknown_sign, width);
        this.signed_between(least, greatest).congruent_to(Interval::from(this.range))
    }
}
