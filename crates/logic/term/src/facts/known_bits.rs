//! Bits that are the same in every value, and how arithmetic carries them along.

use crate::{Width, mask};

/// The bits of a term that never change. Neither mask reaches beyond the term's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KnownBits {
    /// The bits that are always 0.
    pub zeros: u64,
    /// The bits that are always 1.
    pub ones: u64,
}

impl KnownBits {
    pub(super) const NONE: Self = Self { zeros: 0, ones: 0 };

    pub(super) fn exactly(width: Width, value: u64) -> Self {
        Self { zeros: !value & mask(width), ones: value }
    }

    /// The bits that are known, either way.
    pub fn known(&self) -> u64 {
        self.zeros | self.ones
    }

    /// Whether `value` agrees with every known bit.
    pub fn contains(&self, value: u64) -> bool {
        value & self.known() == self.ones
    }

    /// How many of the lowest bits are known to be 0.
    pub fn alignment(&self) -> u8 {
        self.zeros.trailing_ones() as u8
    }

    pub(super) fn flipped(self) -> Self {
        Self { zeros: self.ones, ones: self.zeros }
    }

    pub(super) fn shifted_left(self, count: u8) -> Self {
        Self { zeros: self.zeros << count | mask(count), ones: self.ones << count }
    }

    /// The bits of `self + other + carry`.
    pub(super) fn plus(self, other: Self, carry: bool) -> Self {
        // A carry is known where the smallest and the largest operands give the same one.
        let smallest = self.ones.wrapping_add(other.ones).wrapping_add(carry.into());
        let largest = (!self.zeros).wrapping_add(!other.zeros).wrapping_add(carry.into());
        let known = self.known() & other.known() & !(smallest ^ largest);
        Self { zeros: !smallest & known, ones: smallest & known }
    }

    /// The bits of a product, which depend only on the factors' bits at or below them.
    pub(super) fn times(self, other: Self) -> Self {
        let exact = |a: Self, b: Self| a.known().trailing_ones() as u8 + b.alignment();
        let known = mask(exact(self, other).min(exact(other, self)));
        let product = self.ones.wrapping_mul(other.ones);
        Self { zeros: !product & known, ones: product & known }
    }

    /// The least number from `bound` upwards that agrees with these bits.
    pub(super) fn next_member(self, width: Width, bound: u64) -> Option<u64> {
        let wrong = (bound ^ self.ones) & self.known();
        if wrong == 0 {
            return Some(bound);
        }
        // The answer first differs from `bound` by setting a bit, at or above the highest wrong one.
        let settable = !bound & !self.zeros & mask(width) & !mask(wrong.ilog2() as u8);
        let bit = settable & settable.wrapping_neg();
        (bit != 0).then(|| bound & !(bit - 1) | bit | self.ones & (bit - 1))
    }

    /// The greatest number from `bound` downwards that agrees with these bits.
    pub(super) fn previous_member(self, width: Width, bound: u64) -> Option<u64> {
        self.flipped().next_member(width, !bound & mask(width)).map(|member| !member & mask(width))
    }
}
