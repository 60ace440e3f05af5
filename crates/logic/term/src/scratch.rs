//! A table of numbers by term, for the length of one walk.

use std::cell::RefCell;

use crate::Term;

const LEAST_SLOTS: usize = 1 << 7;
/// A larger table would spread the terms of a short walk over more than a core's own cache.
const MOST_SPARE_SLOTS: usize = 1 << 14;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// It is empty unless this is its table's.
    epoch: u32,
    term: u32,
    value: u64,
}

#[derive(Default)]
struct Table {
    /// None, or a power of two, of which at most half are full.
    slots: Vec<Slot>,
    epoch: u32,
}

thread_local! {
    static SPARE: RefCell<Vec<Table>> = const { RefCell::new(Vec::new()) };
}

/// The numbers that a walk has found for some terms.
///
/// Walks are many and short, so growing and clearing a new map would take most of each. This one takes over the slots
/// of an earlier one, and empties them by counting on.
#[derive(Default)]
pub struct ScratchMap {
    table: Table,
    len: usize,
}

impl ScratchMap {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn get(&self, term: Term) -> Option<u64> {
        let slot = self.table.slots.get(self.table.find(term.index() as u32))?;
        (slot.epoch == self.table.epoch).then_some(slot.value)
    }

    /// Tells whether the term is new. If not, it keeps its value.
    #[inline]
    pub(crate) fn insert(&mut self, term: Term, value: u64) -> bool {
        if 2 * self.len >= self.table.slots.len() {
            self.grow();
        }
        let (term, epoch) = (term.index() as u32, self.table.epoch);
        let index = self.table.find(term);
        let is_new = self.table.slots[index].epoch != epoch;
        if is_new {
            self.table.slots[index] = Slot { epoch, term, value };
            self.len += 1;
        }
        is_new
    }

    #[cold]
    fn grow(&mut self) {
        if self.len == 0
            && let Some(spare) = SPARE.with_borrow_mut(Vec::pop)
        {
            self.table = Table { epoch: spare.epoch + 1, ..spare };
            return;
        }
        let slots = vec![Slot::default(); LEAST_SLOTS.max(2 * self.table.slots.len())];
        let old = std::mem::replace(&mut self.table, Table { slots, epoch: 1 });
        for slot in old.slots.into_iter().filter(|slot| slot.epoch == old.epoch) {
            let index = self.table.find(slot.term);
            self.table.slots[index] = Slot { epoch: 1, ..slot };
        }
    }
}

impl Drop for ScratchMap {
    fn drop(&mut self) {
        if (1..=MOST_SPARE_SLOTS).contains(&self.table.slots.len()) && self.table.epoch < u32::MAX {
            // A thread that is ending has no use for it.
            let _ = SPARE.try_with(|spare| spare.borrow_mut().push(std::mem::take(&mut self.table)));
        }
    }
}

impl Table {
    /// The slot that has a term, or else the empty one that would get it.
    #[inline]
    fn find(&self, term: u32) -> usize {
        let mask = self.slots.len().wrapping_sub(1);
        // Fibonacci hashing.
        let mut index = (u64::from(term).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & mask;
        while self.slots.get(index).is_some_and(|slot| slot.epoch == self.epoch && slot.term != term) {
            index = (index + 1) & mask;
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn maps_that_follow_and_overlap_each_other_hold_only_their_own_terms() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut maps: [(ScratchMap, HashMap<Term, u64>); 3] = Default::default();
        for round in 0..200_000 {
            let (pair, term) = (&mut maps[random.usize(..3)], Term::at(random.usize(..2_000)));
            assert_eq!(pair.0.get(term), pair.1.get(&term).copied());
            assert_eq!(pair.0.insert(term, round), *pair.1.entry(term).or_insert(round) == round);
            if random.usize(..500) == 0 {
                *pair = Default::default();
            }
        }
    }
}
