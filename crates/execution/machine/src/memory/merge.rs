//! Making one memory stand for two.

use super::Memory;
use super::page::SPAN;
use crate::{Address, Value, World};

impl Memory {
    /// Whether one memory can stand for both.
    pub(crate) fn can_merge(&self, world: &World, other: &Self) -> bool {
        self.pages.contents().has_layout_of(other.pages.contents())
            && self
                .pages
                .log()
                .into_iter()
                .zip(other.pages.log())
                .all(|(ours, theirs)| ours.can_merge(theirs))
            && self.flat.iter().zip(&other.flat).all(|(ours, theirs)| ours.can_merge(world, theirs))
    }

    /// Keeps what this memory holds where `selector` is true, and takes what `other` holds elsewhere.
    pub(crate) fn merge(&mut self, world: &World, mut other: Self, selector: Value) {
        if let (Some(ours), Some(theirs)) = (&mut self.flat, &other.flat) {
            ours.merge(world, theirs, selector);
        }
        let (mut log, their_log) = (self.pages.set_log(None), other.pages.set_log(None));
        for (address, length) in self.differences(world, &mut other) {
            let [ours, theirs] = [&mut *self, &mut other].map(|memory| memory.read(world, address, length));
            self.write(world, address, length, world.select(8 * length, selector, ours, theirs));
        }
        if let Some((ours, theirs)) = log.as_mut().zip(their_log) {
            ours.merge(&theirs);
            self.flush();
        }
        self.pages.set_log(log);
        self.pages.merge_generations(&other.pages);
        self.is_indeterminate |= other.is_indeterminate;
        self.redzone = self.redzone.max(other.redzone);
    }

    /// Where two memories of one layout differ, in pieces that keep each stored pointer and term whole.
    pub(crate) fn differences(&mut self, world: &World, other: &mut Self) -> Vec<(Address, u8)> {
        let mut pages = Vec::new();
        self.pages.contents().all_unshared(other.pages.contents(), |page, _| {
            pages.push(page);
            true
        });
        pages.into_iter().flat_map(|page| self.differences_in(world, other, page)).collect()
    }

    fn differences_in(&mut self, world: &World, other: &mut Self, page: Address) -> Vec<(Address, u8)> {
        let (ours, theirs) = (self.pages.page(world, page), other.pages.page(world, page));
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
