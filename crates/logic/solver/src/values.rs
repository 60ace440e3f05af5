//! Sets of bit-vector values, as sorted intervals.

use smallvec::{SmallVec, smallvec};
use surely_term::{Width, mask};

/// A set of values. Its intervals are inclusive, ascending, and neither overlap nor touch, so equal sets
/// are equal values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Values(SmallVec<[(u64, u64); 2]>);

impl Values {
    /// The values from `low` to `high`; none if `low` is the greater.
    pub fn between(low: u64, high: u64) -> Self {
        if low <= high { Self(smallvec![(low, high)]) } else { Self::default() }
    }

    pub fn only(value: u64) -> Self {
        Self::between(value, value)
    }

    /// The union of intervals that come in any order.
    pub fn from_intervals(intervals: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let mut intervals: SmallVec<[(u64, u64); 2]> = intervals.into_iter().collect();
        intervals.sort_unstable();
        intervals.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        intervals.shrink_to_fit();
        Self(intervals)
    }

    /// The set of values that come in ascending order.
    pub fn from_ascending(values: impl IntoIterator<Item = u64>) -> Self {
        let mut intervals = SmallVec::<[(u64, u64); 2]>::new();
        for value in values {
            match intervals.last_mut() {
                Some((_, high)) if *high + 1 == value => *high = value,
                _ => intervals.push((value, value)),
            }
        }
        Self(intervals)
    }

    pub fn intervals(&self) -> &[(u64, u64)] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The least and the greatest member.
    pub fn ends(&self) -> Option<(u64, u64)> {
        Some((self.0.first()?.0, self.0.last()?.1))
    }

    /// The member of a set of one.
    pub fn single(&self) -> Option<u64> {
        self.ends().filter(|(low, high)| low == high).map(|(low, _)| low)
    }

    /// The intervals that end at or after `value`.
    fn reaching(&self, value: u64) -> &[(u64, u64)] {
        &self.0[self.0.partition_point(|&(_, high)| high < value)..]
    }

    pub fn contains(&self, value: u64) -> bool {
        self.reaching(value).first().is_some_and(|&(low, _)| low <= value)
    }

    /// The least member that is not below `value`, or else the greatest.
    pub fn nearest(&self, value: u64) -> Option<u64> {
        match self.reaching(value).first() {
            Some(&(low, _)) => Some(low.max(value)),
            None => self.ends().map(|(_, high)| high),
        }
    }

    /// The one with fewer intervals first.
    fn by_length<'v>(&'v self, other: &'v Self) -> (&'v Self, &'v Self) {
        if self.0.len() <= other.0.len() { (self, other) } else { (other, self) }
    }

    /// The intervals that have a member from `from` to `to`.
    fn overlapping(&self, from: u64, to: u64) -> &[(u64, u64)] {
        let reaching = self.reaching(from);
        &reaching[..reaching.partition_point(|&(low, _)| low <= to)]
    }

    pub fn intersects(&self, other: &Self) -> bool {
        let (few, many) = self.by_length(other);
        few.0.iter().any(|&(from, to)| !many.overlapping(from, to).is_empty())
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        if other.0.len() < self.0.len() {
            return !self.intersects(&other.complement(64));
        }
        let is_covered = |&(from, to): &(u64, u64)| {
            other.reaching(from).first().is_some_and(|it| it.0 <= from && to <= it.1)
        };
        self.0.iter().all(is_covered)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let ((few, many), mut common) = (self.by_length(other), SmallVec::<[(u64, u64); 2]>::new());
        for &(from, to) in &few.0 {
            let first = common.len();
            common.extend_from_slice(many.overlapping(from, to));
            common.get_mut(first).into_iter().for_each(|(low, _)| *low = from.max(*low));
            common[first..].last_mut().into_iter().for_each(|(_, high)| *high = to.min(*high));
        }
        Self(common)
    }

    /// Whether a member is among the others, if the answer is the same for all.
    pub fn settles(&self, others: &Self) -> Option<bool> {
        let among = self.intersection(others);
        (among.is_empty() || among == *self).then(|| !among.is_empty())
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::from_intervals(self.0.iter().chain(&other.0).copied())
    }

    /// The other values of this width.
    pub fn complement(&self, width: Width) -> Self {
        let mut gaps = SmallVec::new();
        let mut next = Some(0);
        for &(low, high) in &self.0 {
            gaps.extend(next.filter(|&from| from < low).map(|from| (from, low - 1)));
            next = high.checked_add(1);
        }
        gaps.extend(next.filter(|&from| from <= mask(width)).map(|from| (from, mask(width))));
        Self(gaps)
    }

    /// Every member plus `offset`, wrapping at this width.
    pub fn shifted(&self, offset: u64, width: Width) -> Self {
        let top = mask(width);
        Self::from_intervals(self.0.iter().flat_map(|&(low, high)| {
            let (low, high) = (low.wrapping_add(offset) & top, high.wrapping_add(offset) & top);
            if low <= high { [(low, high); 2] } else { [(low, top), (0, high)] }
        }))
    }

    /// Every member with its `width` bits flipped.
    pub fn flipped(&self, width: Width) -> Self {
        let top = mask(width);
        Self(self.0.iter().rev().map(|&(low, high)| (high ^ top, low ^ top)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDTH: Width = 3;

    fn from_bits(bits: u8) -> Values {
        Values::from_ascending((0..8).filter(|value| bits >> value & 1 == 1))
    }

    #[test]
    fn operations_agree_with_bit_sets() {
        for a in 0..=u8::MAX {
            let set = from_bits(a);
            assert_eq!(set.complement(WIDTH), from_bits(!a));
            assert_eq!(set.flipped(WIDTH), from_bits(a.reverse_bits()));
            for value in 0..8 {
                assert_eq!(set.contains(value), a >> value & 1 == 1);
                assert_eq!(set.shifted(value, WIDTH), from_bits(a.rotate_left(value as u32)));
                assert_eq!(set.nearest(value).is_some_and(|near| set.contains(near)), a != 0);
            }
            for b in 0..=u8::MAX {
                assert_eq!(set.intersection(&from_bits(b)), from_bits(a & b));
                assert_eq!(set.intersects(&from_bits(b)), a & b != 0);
                assert_eq!(set.is_subset(&from_bits(b)), a & !b == 0);
                assert_eq!(set.union(&from_bits(b)), from_bits(a | b));
            }
        }
    }

    #[test]
    fn the_ends_of_64_bits_do_not_overflow() {
        let all = Values::between(0, u64::MAX);
        assert!(all.complement(64).is_empty());
        assert_eq!(all.shifted(5, 64), all);
        assert_eq!(Values::only(u64::MAX).complement(64), Values::between(0, u64::MAX - 1));
    }
}
