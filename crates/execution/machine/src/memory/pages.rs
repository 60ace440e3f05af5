//! The pages of one path: a persistent map that forks share, behind a cache of those in use.
//!
//! A page that is being written is moved out of the map into the cache, so that the next write needs
//! neither a search nor a reference count.

use std::ops::Range;

use imbl::OrdMap;
use triomphe::{Arc, UniqueArc};

use super::page::Page;
use super::{PAGE, View};
use crate::{Access, Address, Base, Value};

/// The cache starts small, since most paths soon fork. It grows while its lines are fought over.
const FEWEST_LINES: usize = 256;
const MOST_LINES: usize = 1 << 14;
/// How many lines apart the first pages of consecutive bases are.
pub(crate) const SPREAD: usize = 0x278d_de6d;

/// The address of the page that holds a byte, and the byte's place in it.
#[inline(always)]
pub(super) fn page_of(address: Address) -> (Address, usize) {
    (Address { base: address.base, offset: address.offset & !(PAGE - 1) }, (address.offset % PAGE) as usize)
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

    fn view(&mut self, all_plain: &mut [u8]) -> View {
        let view = match &mut self.page {
            Held::Shared(page) => page.view(),
            Held::Owned(page) => page.view_mut(),
        };
        View {
            base: self.address.base.0.into(),
            page: self.address.offset / PAGE,
            readable: if self.unchecked.read { view.readable } else { 0 },
            writable: if self.unchecked.write { view.writable } else { 0 },
            kinds: if view.kinds == 0 { all_plain.as_mut_ptr().expose_provenance() } else { view.kinds },
            ..view
        }
    }
}

#[derive(Default)]
pub(super) struct Pages {
    map: OrdMap<Address, Arc<Page>>,
    /// As long as a power of two or, while the path rests, empty.
    cache: Vec<Option<Line>>,
    /// One for each line, once compiled code has asked for them.
    views: Vec<View>,
    /// The kinds of the pages that have none. Only zeros are ever written to it.
    all_plain: Vec<u8>,
    evictions: usize,
    /// If present, no page of its base is below it.
    floor: Option<Address>,
}

impl Pages {
    #[inline(always)]
    fn line_of(&self, page: Address) -> usize {
        let hash = ((page.offset / PAGE) as usize).wrapping_add((page.base.0 as usize).wrapping_mul(SPREAD));
        hash & self.cache.len().wrapping_sub(1)
    }

    #[inline(always)]
    pub fn read_cached(&self, address: Address, length: usize) -> Option<Value> {
        let (page, at) = page_of(address);
        let line = self.cache.get(self.line_of(page))?.as_ref()?;
        if line.address == page && line.unchecked.read { line.page().read_simple(at, length) } else { None }
    }

    #[inline(always)]
    pub fn write_cached(&mut self, address: Address, length: usize, value: Value) -> bool {
        let (page, at) = page_of(address);
        let index = self.line_of(page);
        match self.cache.get_mut(index) {
            Some(Some(Line { address, unchecked, page: Held::Owned(owned) }))
                if *address == page && unchecked.write =>
            {
                owned.write_simple(at, length, value)
            }
            _ => false,
        }
    }

    /// The lines as compiled code sees them. There is at least one.
    #[inline(always)]
    pub fn views(&mut self) -> &[View] {
        if self.views.is_empty() {
            self.open_views();
        }
        &self.views
    }

    #[cold]
    fn open_views(&mut self) {
        self.wake();
        self.all_plain.resize(PAGE as usize, 0);
        self.views.resize(self.cache.len(), View::default());
        (0..self.cache.len()).for_each(|index| self.refresh(index));
    }

    /// Must follow every change to a line but a simple write.
    fn refresh(&mut self, index: usize) {
        if let Some(view) = self.views.get_mut(index) {
            *view = self.cache[index].as_mut().map_or(View::default(), |line| line.view(&mut self.all_plain));
        }
    }

    fn wake(&mut self) {
        if self.cache.is_empty() {
            self.cache.resize_with(FEWEST_LINES, || None);
        }
    }

    /// Brings a page into the cache. Its first use calls `create`.
    fn line(&mut self, address: Address, unchecked: Access, create: impl FnOnce() -> Page) -> usize {
        self.wake();
        if self.evictions >= self.cache.len() && self.cache.len() < MOST_LINES {
            let lines = 4 * self.cache.len();
            self.flush();
            self.cache.resize_with(lines, || None);
        }
        let index = self.line_of(address);
        if self.cache[index].as_ref().is_none_or(|line| line.address != address) {
            self.evictions += usize::from(self.cache[index].is_some());
            self.evict(index);
            let page = match self.map.get(&address) {
                Some(page) => Held::Shared(Arc::clone(page)),
                None => Held::Owned(UniqueArc::new(create())),
            };
            self.cache[index] = Some(Line { address, unchecked, page });
            self.refresh(index);
            if let Some(floor) = self.floor.as_mut().filter(|floor| floor.base == address.base) {
                floor.offset = floor.offset.min(address.offset);
            }
        }
        index
    }

    pub fn get(&mut self, address: Address, unchecked: Access, create: impl FnOnce() -> Page) -> &Page {
        let index = self.line(address, unchecked, create);
        self.cache[index].as_ref().expect("the line was just filled").page()
    }

    pub fn edit<T>(
        &mut self,
        address: Address,
        unchecked: Access,
        create: impl FnOnce() -> Page,
        change: impl FnOnce(&mut Page) -> T,
    ) -> T {
        let index = self.line(address, unchecked, create);
        let line = self.cache[index].take().expect("the line was just filled");
        let mut page = match line.page {
            Held::Owned(page) => page,
            Held::Shared(shared) => {
                self.map.remove(&address);
                let mut page =
                    Arc::try_unique(shared).unwrap_or_else(|shared| UniqueArc::new(Page::clone(&shared)));
                page.thaw();
                page
            }
        };
        let result = change(&mut page);
        self.cache[index] = Some(Line { page: Held::Owned(page), ..line });
        self.refresh(index);
        result
    }

    fn evict(&mut self, index: usize) {
        if let Some(Line { address, page: Held::Owned(page), .. }) = self.cache[index].take() {
            self.map.insert(address, page.shareable());
        }
    }

    /// Empties the cache, and gives all the pages.
    pub fn flush(&mut self) -> &mut OrdMap<Address, Arc<Page>> {
        (0..self.cache.len()).for_each(|index| self.evict(index));
        *self = Self { map: std::mem::take(&mut self.map), ..Self::default() };
        &mut self.map
    }

    pub fn fork(&mut self) -> Self {
        Self { map: self.flush().clone(), ..Self::default() }
    }

    /// Drops the pages that start in a range, so that they hold their segments' first content again.
    pub fn discard(&mut self, base: Base, offsets: Range<u64>) {
        let range = Address { base, offset: offsets.start }..Address { base, offset: offsets.end };
        for offset in offsets.step_by(PAGE as usize).take(self.cache.len()) {
            let index = self.line_of(Address { base, offset });
            if self.cache[index].take_if(|line| range.contains(&line.address)).is_some() {
                self.refresh(index);
            }
        }
        while let Some((&address, _)) =
            self.map.get_next(&range.start).filter(|(address, _)| **address < range.end)
        {
            self.map.remove(&address);
        }
    }

    /// Drops the pages of a base that are below this one. Doing so again takes no longer than using them did.
    pub fn discard_below(&mut self, page: Address) {
        let lowest = self.floor.filter(|floor| floor.base == page.base).map_or(0, |floor| floor.offset);
        if lowest < page.offset {
            self.discard(page.base, lowest..page.offset);
            self.floor = Some(page);
        }
    }
}
