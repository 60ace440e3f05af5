//! What a memory holds for certain, word by word, where it differs from an earlier one.

use triomphe::Arc;

use super::Memory;
use super::page::Page;
use crate::Address;

/// A memory with more pages than this takes too long to walk at each fork.
const MOST_PAGES: usize = 2048;

/// The pages that a memory once had, in order.
#[derive(Default)]
pub struct Backdrop(Vec<(Address, Arc<Page>)>);

impl Memory {
    /// What later states are to be sketched against.
    pub fn backdrop(&mut self) -> Backdrop {
        Backdrop(self.pages.rest().iter().map(|(address, page)| (*address, Arc::clone(page))).collect())
    }

    /// Visits the address and the outline of each word that has changed.
    pub(crate) fn sketch(&mut self, backdrop: &Backdrop, mut visit: impl FnMut(Address, u64)) {
        let (pages, mut earlier) = (&*self.pages.rest(), backdrop.0.iter().peekable());
        if pages.len() > MOST_PAGES {
            return;
        }
        for (address, page) in pages {
            while earlier.next_if(|(other, _)| other < address).is_some() {}
            let before = earlier.next_if(|(other, _)| other == address).map(|(_, page)| page);
            if before.is_some_and(|before| Arc::ptr_eq(before, page))
                || self.regions[&address.base].segment(address.offset).is_none_or(|it| !it.was_writable)
            {
                continue;
            }
            for &(at, outline) in page.changes(before.map(|page| &**page)) {
                visit(address.plus(at as u64), outline);
            }
        }
    }
}
