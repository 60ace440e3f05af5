//! What a memory has mapped or allocated, and what that allows.

use std::borrow::Cow;
use std::ops::Range;

use surely_term::Tags;

use super::contents::{Contents, Entry};
use super::{Content, Permission, Region, Segment, Usage};
use crate::{Address, Base, File, Value, World};

/// The regions of a memory, without the bytes in them.
#[derive(Clone, Copy)]
pub struct Regions<'a>(pub(super) &'a Contents);

impl<'a> Regions<'a> {
    pub(crate) fn region(self, base: Base) -> Option<Cow<'a, Region>> {
        self.0.get(base).map(Entry::region)
    }

    pub(crate) fn all(self) -> impl Iterator<Item = (Base, Cow<'a, Region>)> {
        self.0.entries().into_iter().map(|(base, entry)| (base, entry.region()))
    }

    /// The segment that holds an address. A block of at most a page has none.
    #[inline]
    pub fn segment(self, address: Address) -> Option<&'a Segment> {
        match self.0.get(address.base)? {
            Entry::Small(_) => None,
            Entry::Paged(paged) => paged.region.segment(address.offset),
        }
    }

    /// Where the segment or the small block ends that holds an address.
    pub(super) fn end_of_segment(self, address: Address) -> Option<u64> {
        match self.0.get(address.base)? {
            Entry::Small(page) => Some(page.len() as u64).filter(|&end| address.offset < end),
            Entry::Paged(paged) => Some(paged.region.segment(address.offset)?.end),
        }
    }

    /// The file that is mapped at an address, and the offset in it.
    pub(crate) fn file_at(self, address: Address) -> Option<(&'a File, u64)> {
        let Content::File { file, shift, .. } = &self.segment(address)?.content else { return None };
        Some((file, address.offset.wrapping_add(*shift)))
    }

    /// The size of the allocated block at `base`.
    pub fn block_size(self, base: Base) -> Option<Value> {
        match self.0.get(base)? {
            Entry::Small(page) => Some(Value::Number(page.len() as u64)),
            Entry::Paged(paged) => paged.region.block_size,
        }
    }

    /// The greatest size of the block at `base`, unless there is none or it has been freed.
    #[inline]
    pub fn live_block(self, base: Base) -> Option<u64> {
        match self.0.get(base)? {
            Entry::Small(page) => Some(page.len() as u64),
            Entry::Paged(paged) => {
                let region = &paged.region;
                (region.block_size.is_some() && !region.is_freed).then(|| region.hull().end)
            }
        }
    }

    /// Whether anything is mapped from this base.
    pub fn has_segments(self, base: Base) -> bool {
        self.region(base).is_some_and(|region| !region.segments.is_empty())
    }

    /// Whether no segment has any byte of a range.
    pub fn is_free(self, base: Base, range: Range<u64>) -> bool {
        let is_apart = |segment: &Segment| segment.end <= range.start || range.end <= segment.start;
        self.region(base).is_none_or(|region| region.segments.iter().all(is_apart))
    }

    /// Whether every byte of a range is mapped, whatever it allows.
    pub fn is_mapped(self, base: Base, range: Range<u64>) -> bool {
        let mut offset = range.start;
        while offset < range.end {
            match self.segment(Address { base, offset }) {
                Some(segment) if segment.content != Content::Unmodelled => offset = segment.end,
                _ => return false,
            }
        }
        true
    }

    /// False for a block whose size varies between runs.
    pub fn has_exact_size(self, base: Base) -> bool {
        self.block_size(base).is_none_or(|size| size.as_number().is_some())
    }

    /// How many bytes from `address` on lie in segments that allow this usage.
    pub fn reach(self, address: Address, usage: Usage) -> u64 {
        let area = match self.0.get(address.base) {
            Some(Entry::Paged(paged)) => paged.region.area(address.offset, usage, u64::MAX),
            Some(Entry::Small(page)) if usage != Usage::Execute => {
                return (page.len() as u64).saturating_sub(address.offset);
            }
            _ => return 0,
        };
        if area.permission == Permission::Allowed { area.first + area.span + 1 - address.offset } else { 0 }
    }

    /// The live block that has replaced one, if any has.
    pub fn replacement(self, old: Base) -> Option<Base> {
        self.0.entries().into_iter().find(|(_, entry)| entry.replaced() == Some(old)).map(|(new, _)| new)
    }

    /// Whether the size of some block depends on a variable with one of these tags.
    pub fn has_size_with(self, world: &World, tags: Tags) -> bool {
        let mut sizes = self.0.entries().into_iter().filter_map(|(base, _)| self.block_size(base));
        sizes.any(|size| matches!(size, Value::Term(size) if world.terms.tags(size).intersects(tags)))
    }
}
