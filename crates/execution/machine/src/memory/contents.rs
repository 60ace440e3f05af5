//! What each base has: its region, with the pages that have been touched. Copies share all that neither changes.

use std::borrow::Cow;
use std::ops::Range;

use triomphe::Arc;

use super::page::Page;
use super::trie::Trie;
use super::{Access, Content, PAGE, Region, Segment};
use crate::{Address, Base, Value};

#[derive(Clone)]
pub(super) enum Entry {
    /// A live block of a known size that fits in a page. The page is all that there is to it.
    Small(Page),
    Paged(Arc<Paged>),
}

#[derive(Clone, Default)]
pub(super) struct Paged {
    pub region: Region,
    /// By their offsets, in pages. One that is absent holds its segment's first content.
    pub pages: Trie<Page>,
    /// The block that it has replaced.
    pub replaced: Option<Base>,
}

impl Paged {
    pub fn first_content(&self, offset: u64, word: u8) -> Page {
        let segment = self.region.segment(offset).expect("an access is resolved before it is made");
        // A mapping may grow, but a block keeps its size.
        let end = if self.region.block_size.is_some() { segment.end } else { offset + PAGE };
        let length = (end - offset).min(PAGE) as usize;
        match &segment.content {
            Content::Zero => Page::zeros(length, word),
            Content::Unwritten | Content::Unmodelled => Page::unwritten(length, word),
            Content::File { file, shift, end } => {
                let (start, mut page) = (offset.wrapping_add(*shift), Page::zeros(length, word));
                let rest = file.contents().get(start as usize..*end as usize).unwrap_or_default();
                if !rest.is_empty() {
                    page.write_bytes(0, rest);
                }
                page
            }
        }
    }
}

impl Entry {
    pub fn region(&self) -> Cow<'_, Region> {
        match self {
            Self::Small(page) => {
                let size = page.len() as u64;
                let segment = Segment::new(0..size, Access::DATA, Content::Unwritten);
                Cow::Owned(Region::block(Value::Number(size), segment))
            }
            Self::Paged(paged) => Cow::Borrowed(&paged.region),
        }
    }

    #[inline(always)]
    pub fn page(&self, offset: u64) -> Option<&Page> {
        match self {
            Self::Small(page) => (offset == 0).then_some(page),
            Self::Paged(paged) => paged.pages.get(offset / PAGE),
        }
    }

    /// How many of the first bytes of a page can be read, and how many written, with no further check.
    #[inline(always)]
    pub fn unchecked(&self, offset: u64) -> [usize; 2] {
        match self {
            Self::Small(page) => [if offset == 0 { page.len() } else { 0 }; 2],
            Self::Paged(paged) => paged.region.unchecked(offset),
        }
    }

    /// A page that can be written without a copy.
    #[inline(always)]
    pub fn unshared_page(&mut self, offset: u64) -> Option<&mut Page> {
        let page = match self {
            Self::Small(page) => (offset == 0).then_some(page),
            Self::Paged(paged) => Arc::get_mut(paged)?.pages.get_unshared(offset / PAGE),
        };
        page.filter(|page| !page.is_shared())
    }

    /// A mapped page, which its first use makes.
    #[inline(always)]
    pub fn page_mut(&mut self, offset: u64, word: u8) -> &mut Page {
        let paged = match self {
            Self::Small(page) => return page,
            Self::Paged(paged) => Arc::make_mut(paged),
        };
        if paged.pages.get(offset / PAGE).is_none() {
            let page = paged.first_content(offset, word);
            return paged.pages.insert(offset / PAGE, page);
        }
        paged.pages.get_mut(offset / PAGE).expect("it is there")
    }

    /// The block that it has replaced.
    pub fn replaced(&self) -> Option<Base> {
        match self {
            Self::Small(page) => Some(page.replaced()).filter(|&base| base != Base::ABSOLUTE),
            Self::Paged(paged) => paged.replaced,
        }
    }

    fn has_layout_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Small(ours), Self::Small(theirs)) => ours.len() == theirs.len(),
            (Self::Paged(ours), Self::Paged(theirs)) => ours.region.has_layout_of(&theirs.region),
            _ => false,
        }
    }

    fn pages(&self) -> Cow<'_, Trie<Page>> {
        match self {
            Self::Small(page) => {
                let mut pages = Trie::default();
                pages.insert(0, page.clone());
                Cow::Owned(pages)
            }
            Self::Paged(paged) => Cow::Borrowed(&paged.pages),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Contents(Trie<Entry>);

impl Contents {
    #[inline(always)]
    pub fn get(&self, base: Base) -> Option<&Entry> {
        self.0.get(base.0.into())
    }

    #[inline(always)]
    pub fn get_mut(&mut self, base: Base) -> Option<&mut Entry> {
        self.0.get_mut(base.0.into())
    }

    #[inline(always)]
    pub fn get_unshared(&mut self, base: Base) -> Option<&mut Entry> {
        self.0.get_unshared(base.0.into())
    }

    #[inline(always)]
    pub fn insert(&mut self, base: Base, entry: Entry) {
        self.0.insert(base.0.into(), entry);
    }

    #[inline(always)]
    pub fn remove(&mut self, base: Base) -> Option<Entry> {
        self.0.remove(base.0.into())
    }

    /// The region of anything but a small block. If there is none, it gets an empty one.
    pub fn paged_mut(&mut self, base: Base) -> &mut Paged {
        if self.get(base).is_none() {
            self.insert(base, Entry::Paged(Arc::default()));
        }
        match self.get_mut(base) {
            Some(Entry::Paged(paged)) => Arc::make_mut(paged),
            _ => unreachable!("a block's segments never change"),
        }
    }

    pub fn entries(&self) -> Vec<(Base, &Entry)> {
        let mut all = Vec::new();
        self.0.for_each(0..u64::MAX, |key, entry| all.push((Base(key as u32), entry)));
        all
    }

    /// The offsets of the pages of a base that exist and start in a range.
    pub fn pages_in(&self, base: Base, offsets: Range<u64>) -> Vec<u64> {
        let (mut found, keys) = (Vec::new(), offsets.start.div_ceil(PAGE)..offsets.end.div_ceil(PAGE));
        if let Some(Entry::Paged(paged)) = self.get(base) {
            paged.pages.for_each(keys, |key, _| found.push(key * PAGE));
        }
        found
    }

    /// Visits the pages of a base that exist.
    pub fn visit_pages(&self, base: Base, mut visit: impl FnMut(&Page)) {
        match self.get(base) {
            Some(Entry::Small(page)) => visit(page),
            Some(Entry::Paged(paged)) => paged.pages.for_each(0..u64::MAX, |_, page| visit(page)),
            None => {}
        }
    }

    /// The addresses of the pages that pass a test.
    pub fn pages_where(&self, mut test: impl FnMut(&Page) -> bool) -> Vec<Address> {
        let mut found = Vec::new();
        for (base, entry) in self.entries() {
            let mut visit =
                |key, page| found.extend(test(page).then_some(Address { base, offset: key * PAGE }));
            match entry {
                Entry::Small(page) => visit(0, page),
                Entry::Paged(paged) => paged.pages.for_each(0..u64::MAX, visit),
            }
        }
        found
    }

    /// Visits what either has at each base, unless they share that.
    pub fn unshared_entries(&self, other: &Self, mut visit: impl FnMut(Base, [Option<&Entry>; 2])) {
        self.0.all_unshared(&other.0, |base, entries| {
            match entries {
                [Some(Entry::Small(ours)), Some(Entry::Small(theirs))] if ours.is_shared_with(theirs) => {}
                [Some(Entry::Paged(ours)), Some(Entry::Paged(theirs))] if Arc::ptr_eq(ours, theirs) => {}
                _ => visit(Base(base as u32), entries),
            }
            true
        });
    }

    pub fn has_layout_of(&self, other: &Self) -> bool {
        self.0.all_unshared(&other.0, |_, pair| matches!(pair, [Some(a), Some(b)] if a.has_layout_of(b)))
    }

    /// Whether `holds` is true of each page that either has and they do not share, taken in order.
    pub fn all_unshared(
        &self,
        other: &Self,
        mut holds: impl FnMut(Address, [Option<&Page>; 2]) -> bool,
    ) -> bool {
        self.0.all_unshared(&other.0, |base, entries| {
            let mut visit = |key, pair: [Option<&Page>; 2]| match pair {
                [Some(ours), Some(theirs)] if ours.is_shared_with(theirs) => true,
                _ => holds(Address { base: Base(base as u32), offset: key * PAGE }, pair),
            };
            match entries {
                [None | Some(Entry::Small(_)), None | Some(Entry::Small(_))] => {
                    visit(0, entries.map(|entry| entry?.page(0)))
                }
                _ => {
                    let [ours, theirs] = entries.map(|entry| entry.map(Entry::pages).unwrap_or_default());
                    ours.all_unshared(&theirs, visit)
                }
            }
        })
    }
}
