//! Making one memory stand for two.

use triomphe::Arc;

use super::Memory;
use super::page::SPAN;
use crate::{Address, Value, World};

impl Memory {
    /// Whether one memory can stand for both.
    pub(crate) fn can_merge(&self, world: &World, other: &Self) -> bool {
        self.has_layout_of(other)
            && self.flat.iter().zip(&other.flat).all(|(ours, theirs)| ours.can_merge(world, theirs))
    }

    fn has_layout_of(&self, other: &Self) -> bool {
        let pairs = || self.regions().zip(other.regions());
        self.regions.ptr_eq(&other.regions)
            || self.regions.len() == other.regions.len()
                && pairs().all(|(ours, theirs)| ours.0 == theirs.0 && ours.1.has_layout_of(theirs.1))
    }

    /// Keeps what this memory holds where `selector` is true, and takes what `other` holds elsewhere.
    pub(crate) fn merge(&mut self, world: &World, mut other: Self, selector: Value) {
        if let (Some(ours), Some(theirs)) = (&mut self.flat, &other.flat) {
            ours.merge(world, theirs, selector);
        }
        for (address, length) in self.differences(world, &mut other) {
            let [ours, theirs] = [&mut *self, &mut other].map(|memory| memory.read(world, address, length));
            self.write(world, address, length, world.select(8 * length, selector, ours, theirs));
        }
        for (base, theirs) in other.regions() {
            if !self.regions[base].generations.is_shared_with(&theirs.generations) {
                self.regions[base].generations.merge(&theirs.generations);
            }
        }
        self.redzone = self.redzone.max(other.redzone);
    }

    /// Where two memories of one layout differ, in pieces that keep each stored pointer and term whole.
    pub(crate) fn differences(&mut self, world: &World, other: &mut Self) -> Vec<(Address, u8)> {
        let (ours, theirs) = (&*self.pages.flush(), &*other.pages.flush());
        let changed = ours.iter().filter(|(at, page)| theirs.get(at).is_none_or(|it| !Arc::ptr_eq(page, it)));
        let added = theirs.keys().filter(|address| !ours.contains_key(address));
        let pages: Vec<Address> = changed.map(|(address, _)| address).chain(added).copied().collect();
        pages.into_iter().flat_map(|page| self.differences_in(world, other, page)).collect()
    }

    fn differences_in(&mut self, world: &World, other: &mut Self, page: Address) -> Vec<(Address, u8)> {
        let (ours, theirs) = (self.page(world, page), other.page(world, page));
        let (mut pieces, mut at) = (Vec::new(), 0);
        while at < ours.len() {
            if at.is_multiple_of(SPAN) && ours.agrees_plainly(theirs, at) {
                at += SPAN;
            } else if ours.agrees(theirs, at) {
                at += 1;
            } else {
                let length = ours.piece_length(at).max(theirs.piece_length(at));
                pieces.push((page.plus(at as u64), length as u8));
                at += length;
            }
        }
        pieces
    }
}
