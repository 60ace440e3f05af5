//! Which slots matter at each operation.

use std::ops::{BitAnd, BitOr, Sub};

use surely_ir::{Op, Slot};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct SlotSet([u64; Slot::COUNT / 64]);

impl SlotSet {
    pub fn contains(self, Slot(slot): Slot) -> bool {
        self.0[usize::from(slot / 64)] >> (slot % 64) & 1 == 1
    }

    pub fn insert(&mut self, Slot(slot): Slot) {
        self.0[usize::from(slot / 64)] |= 1 << (slot % 64);
    }

    pub fn remove(&mut self, Slot(slot): Slot) {
        self.0[usize::from(slot / 64)] &= !(1 << (slot % 64));
    }

    pub fn read_by(ops: &[Op]) -> Self {
        ops.iter().flat_map(Op::read).collect()
    }

    pub fn written_by(ops: &[Op]) -> Self {
        ops.iter().filter_map(Op::written).collect()
    }

    fn combine(self, other: Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|at| operation(self.0[at], other.0[at])))
    }
}

impl Iterator for SlotSet {
    type Item = Slot;

    #[inline]
    fn next(&mut self) -> Option<Slot> {
        let (at, word) = self.0.iter_mut().enumerate().find(|(_, word)| **word != 0)?;
        let slot = 64 * at as u8 + word.trailing_zeros() as u8;
        *word &= *word - 1;
        Some(Slot(slot))
    }
}

impl FromIterator<Slot> for SlotSet {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> Self {
        let mut set = Self::default();
        slots.into_iter().for_each(|slot| set.insert(slot));
        set
    }
}

impl BitOr for SlotSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.combine(other, |ours, theirs| ours | theirs)
    }
}

impl BitAnd for SlotSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.combine(other, |ours, theirs| ours & theirs)
    }
}

impl Sub for SlotSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, |ours, theirs| ours & !theirs)
    }
}

/// The slots that are read from each operation on, and `at_end` after the last.
pub(super) fn liveness<'a>(ops: impl DoubleEndedIterator<Item = &'a Op>, at_end: SlotSet) -> Vec<SlotSet> {
    let mut all = vec![at_end];
    all.extend(ops.rev().scan(at_end, |live, op| {
        op.written().into_iter().for_each(|slot| live.remove(slot));
        op.read().for_each(|slot| live.insert(slot));
        Some(*live)
    }));
    all.reverse();
    all
}

/// The indices of the operations that the `wanted` slots are computed by, in order.
pub(super) fn slice(ops: &[Op], mut wanted: SlotSet) -> Vec<usize> {
    let mut indices = Vec::new();
    for (index, op) in ops.iter().enumerate().rev() {
        if let Some(slot) = op.written().filter(|&slot| wanted.contains(slot)) {
            wanted.remove(slot);
            op.read().for_each(|slot| wanted.insert(slot));
            indices.push(index);
        }
    }
    indices.reverse();
    indices
}
