//! The pages of one path: a persistent map that forks share, behind a cache of those in use.
//!
//! A page that is being written is moved out of the map into the cache, so that the next write needs
//! neither a search nor a reference count.

use std::ops::Range;

use imbl::OrdMap;
use triomphe::{Arc, UniqueArc};

use super::PAGE;
use super::page::Page;
use crate::{Access, Address, Base, Value};

const LINES: usize = 256;

/// The address of the page that holds a byte, and the byte's place in it.
#[inline(always)]
pub(super) fn page_of(address: Address) -> (Address, usize) {
    (Address { base: address.base, offset: address.offset & !(PAGE - 1) }, (address.offset % PAGE) as usize)
}

#[inline(always)]
fn line_of(page: Address) -> usize {
    ((page.offset / PAGE) as usize).wrapping_add(page.base.0 as usize * 37) % LINES
}

enum Held {
    Shared(Arc<Page>),
    Owned(UniqueArc<Page>),
}

struct Line {
    address: Address,
    /// The accesses that need no further check.
    unchecked: Access,
    page: Held,
}

impl Line {
    #[inline(always)]
    fn page(&self) -> &Page {
        match &self.page {
            Held::Shared(page) => page,
            Held::Owned(page) => page,
        }
    }
}

#[derive(Default)]
pub(super) struct Pages {
    map: OrdMap<Address, Arc<Page>>,
    /// Either `LINES` long or, while the path rests, empty.
    cache: Vec<Option<Line>>,
}

impl Pages {
    #[inline(always)]
    pub fn read_cached(&self, address: Address, length: usize) -> Option<Value> {
        let (page, at) = page_of(address);
        let line = self.cache.get(line_of(page))?.as_ref()?;
        if line.address == page && line.unchecked.read { line.page().read_simple(at, length) } else { None }
    }

    #[inline(always)]
    pub fn write_cached(&mut self, address: Address, length: usize, value: Value) -> bool {
        let (page, at) = page_of(address);
        match self.cache.get_mut(line_of(page)) {
            Some(Some(Line { address, unchecked, page: Held::Owned(owned) }))
                if *address == page && unchecked.write =>
            {
                owned.write_simple(at, length, value)
            }
            _ => false,
        }
    }

    /// Brings a page into the cache. Its first use calls `create`.
    fn line(&mut self, address: Address, unchecked: Access, create: impl FnOnce() -> Page) -> usize {
        if self.cache.is_empty() {
            self.cache.resize_with(LINES, || None);
        }
        let index = line_of(address);
        if self.cache[index].as_ref().is_none_or(|line| line.address != address) {
            self.evict(index);
            let page = match self.map.get(&address) {
                Some(page) => Held::Shared(Arc::clone(page)),
                None => Held::Owned(UniqueArc::new(create())),
            };
            self.cache[index] = Some(Line { address, unchecked, page });
        }
        index
    }

    pub fn get(&mut self, address: Address, unchecked: Access, create: impl FnOnce() -> Page) -> &Page {
        let index = self.line(address, unchecked, create);
        self.cache[index].as_ref().expect("the line was just filled").page()
    }

    pub fn get_mut(
        &mut self,
        address: Address,
        unchecked: Access,
        create: impl FnOnce() -> Page,
    ) -> &mut Page {
        let index = self.line(address, unchecked, create);
        let mut line = self.cache[index].take().expect("the line was just filled");
        if let Held::Shared(shared) = line.page {
            self.map.remove(&address);
            let mut page =
                Arc::try_unique(shared).unwrap_or_else(|shared| UniqueArc::new(Page::clone(&shared)));
            page.thaw();
            line.page = Held::Owned(page);
        }
        match &mut self.cache[index].insert(line).page {
            Held::Owned(page) => page,
            Held::Shared(_) => unreachable!("the page was just made unique"),
        }
    }

    fn evict(&mut self, index: usize) {
        if let Some(Line { address, page: Held::Owned(page), .. }) = self.cache[index].take() {
            self.map.insert(address, page.shareable());
        }
    }

    /// Empties the cache, and gives all the pages.
    pub fn rest(&mut self) -> &mut OrdMap<Address, Arc<Page>> {
        (0..self.cache.len()).for_each(|index| self.evict(index));
        self.cache = Vec::new();
        &mut self.map
    }

    pub fn fork(&mut self) -> Self {
        Self { map: self.rest().clone(), cache: Vec::new() }
    }

    /// Drops the pages that start in a range, so that they hold their segments' first content again.
    pub fn discard(&mut self, base: Base, offsets: Range<u64>) {
        let range = Address { base, offset: offsets.start }..Address { base, offset: offsets.end };
        for offset in offsets.step_by(PAGE as usize).take(LINES) {
            if let Some(line) = self.cache.get_mut(line_of(Address { base, offset })) {
                line.take_if(|line| range.contains(&line.address));
            }
        }
        while let Some((&address, _)) =
            self.map.get_next(&range.start).filter(|(address, _)| **address < range.end)
        {
            self.map.remove(&address);
        }
    }
}
