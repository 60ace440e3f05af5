//! A path's memory: one region for each base, in copy-on-write pages.
//!
//! Everything here takes exact addresses and checks no rights. The machine resolves an access first.

mod fingerprint;
mod flat;
mod generations;
mod merge;
mod overlay;
mod page;
mod pages;
mod region;
mod view;

use std::ops::Range;
use std::sync::Arc;

use imbl::OrdMap;
use surely_term::{Tags, Term};

pub use self::fingerprint::Baseline;
pub(crate) use self::flat::{Flat, Window};
use self::generations::Generations;
pub(crate) use self::page::ALL_WORD;
use self::page::Page;
pub(crate) use self::pages::SPREAD;
use self::pages::{Pages, page_of};
pub use self::region::{Access, Content, Segment, Usage};
pub(crate) use self::region::{Area, Permission, Region};
pub(crate) use self::view::View;
use crate::{Address, Base, Engine, File, Result, Valuation, Value, World};

/// The size of a page.
pub const PAGE: u64 = 4096;

/// Everything that is mapped.
#[derive(Default)]
pub struct Memory {
    regions: OrdMap<Base, Region>,
    pages: Pages,
    /// If present, it takes every read and write, and the regions hold only code.
    pub(crate) flat: Option<Flat>,
    /// Equal in two memories only if their executable segments are.
    arrangement: u64,
    /// How far from an allocated block the allocator's own memory may reach.
    pub redzone: u64,
    /// The path's luck, if that is fixed.
    pub(crate) valuation: Option<Arc<Valuation>>,
}

/// The accesses to a page that need no check but its bounds, and how to make it.
fn page_source(regions: &OrdMap<Base, Region>, page: Address, word: u8) -> (Access, impl FnOnce() -> Page) {
    let region = &regions[&page.base];
    let segment = region.segment(page.offset).expect("an access is resolved before it is made");
    let length = (region.hull().end - page.offset).min(PAGE) as usize;
    let create = move || match &segment.content {
        Content::Zero => Page::plain(vec![0; length], word),
        Content::Unwritten | Content::Unmodelled => Page::unwritten(length, word),
        Content::File { file, shift, end } => {
            let start = page.offset.wrapping_add(*shift);
            let rest = file.contents().get(start as usize..*end as usize).unwrap_or_default();
            let mut bytes = rest[..rest.len().min(length)].to_vec();
            bytes.resize(length, 0);
            Page::plain(bytes, word)
        }
    };
    let size_varies = region.block_size.is_some_and(|size| size.as_number().is_none());
    let is_modelled = segment.content != Content::Unmodelled && segment.end - page.offset >= length as u64;
    (if is_modelled && !size_varies { segment.access } else { Access::default() }, create)
}

impl Memory {
    pub(crate) fn fork(&mut self) -> Self {
        let valuation = self.valuation.clone();
        Self {
            regions: self.regions.clone(),
            pages: self.pages.fork(),
            flat: self.flat.clone(),
            valuation,
            ..*self
        }
    }

    /// A memory in which every address can be read and written, and holds luck until it is.
    ///
    /// Code is fetched from the segments that are mapped, which should allow nothing but that.
    pub fn flat() -> Self {
        Self { flat: Some(Flat::default()), ..Self::default() }
    }

    /// Gives a flat memory bytes to start with, before any access.
    pub fn preload(&mut self, address: u64, bytes: impl Into<Arc<[u8]>>) {
        self.flat.as_mut().expect("only a flat memory is preloaded").preload(address, bytes.into());
    }

    /// Frees what only a running path needs.
    pub fn flush(&mut self) {
        self.pages.flush();
    }

    #[inline(always)]
    pub(crate) fn arrangement(&self) -> u64 {
        self.arrangement
    }

    pub(crate) fn region(&self, base: Base) -> Option<&Region> {
        self.regions.get(&base)
    }

    pub(crate) fn regions(&self) -> impl ExactSizeIterator<Item = (&Base, &Region)> {
        self.regions.iter()
    }

    /// The segment that holds an address.
    pub fn segment(&self, address: Address) -> Option<&Segment> {
        self.region(address.base)?.segment(address.offset)
    }

    /// The file that is mapped at an address, and the offset in it.
    pub(crate) fn file_at(&self, address: Address) -> Option<(&File, u64)> {
        let Content::File { file, shift, .. } = &self.segment(address)?.content else { return None };
        Some((file, address.offset.wrapping_add(*shift)))
    }

    /// The size of the allocated block at `base`.
    pub fn block_size(&self, base: Base) -> Option<Value> {
        self.region(base)?.block_size
    }

    /// Whether anything is mapped from this base.
    pub fn has_segments(&self, base: Base) -> bool {
        self.region(base).is_some_and(|region| !region.segments.is_empty())
    }

    /// Whether every byte of a range is mapped, whatever it allows.
    pub fn is_mapped(&self, base: Base, range: Range<u64>) -> bool {
        let mut offset = range.start;
        while offset < range.end {
            match self.segment(Address { base, offset }) {
                Some(segment) if segment.content != Content::Unmodelled => offset = segment.end,
                _ => return false,
            }
        }
        true
    }

    /// Whether an address is writable in all runs, and so belongs to no other region.
    pub(crate) fn is_live(&self, address: Address) -> bool {
        self.has_exact_size(address.base) && self.segment(address).is_some_and(|segment| segment.access.write)
    }

    /// False for a block whose size varies between runs.
    pub(crate) fn has_exact_size(&self, base: Base) -> bool {
        self.block_size(base).is_none_or(|size| size.as_number().is_some())
    }

    /// How many bytes from `address` on lie in segments that allow this usage.
    pub fn reach(&self, address: Address, usage: Usage) -> u64 {
        match self.region(address.base).map(|region| region.area(address.offset, usage, u64::MAX)) {
            Some(Area { first, span, permission: Permission::Allowed }) => first + span + 1 - address.offset,
            _ => 0,
        }
    }

    /// Maps a segment, in place of whatever it overlaps.
    pub fn map(&mut self, world: &World, base: Base, segment: Segment) {
        self.pages.discard(base, segment.start..segment.end);
        self.edit_segments(world, base, segment.start..segment.end, |_| vec![segment]);
    }

    /// Unmaps whole pages.
    pub fn unmap(&mut self, world: &World, base: Base, range: Range<u64>) {
        self.pages.discard(base, range.clone());
        self.edit_segments(world, base, range, |_| Vec::new());
    }

    /// Makes whole pages unmodelled.
    pub fn map_unmodelled(&mut self, world: &World, base: Base, range: Range<u64>) {
        self.map(world, base, Segment::new(range, Access::default(), Content::Unmodelled));
    }

    /// Lets accesses to a range succeed, in a region that began unwritten or unmodelled. It keeps what it holds.
    pub fn mark_mapped(&mut self, base: Base, range: Range<u64>) {
        self.regions[&base].relabel(range, &Content::Unwritten);
    }

    /// Undoes [`mark_mapped`](Self::mark_mapped), so that the system hears of each access.
    pub fn mark_unmodelled(&mut self, base: Base, range: Range<u64>) {
        self.flush();
        self.regions[&base].relabel(range, &Content::Unmodelled);
    }

    /// Changes what whole pages allow.
    pub fn protect(&mut self, world: &World, base: Base, range: Range<u64>, access: Access) {
        self.flush();
        let allow = |old: Segment| Segment { access, was_writable: old.was_writable || access.write, ..old };
        self.edit_segments(world, base, range, |segments| segments.into_iter().map(allow).collect());
    }

    fn edit_segments(
        &mut self,
        world: &World,
        base: Base,
        range: Range<u64>,
        change: impl FnOnce(Vec<Segment>) -> Vec<Segment>,
    ) {
        let has_code = |segments: &[Segment]| segments.iter().any(|segment| segment.access.execute);
        self.regions.entry(base).or_default().edit_segments(range, |old| {
            let had_code = has_code(&old);
            let new = change(old);
            if had_code || has_code(&new) {
                self.arrangement = world.blocks.new_arrangement();
            }
            new
        });
    }

    /// Makes `base` an allocated block of `size` bytes, all within `segment`. What it held is gone.
    pub fn allocate(&mut self, base: Base, size: Value, segment: Segment) {
        let mut generations = Generations::default();
        if let Some(old) = self.take(base) {
            generations = old.generations;
            generations.advance_below(u64::MAX);
        }
        let segments = Arc::new(if segment.end > 0 { vec![segment] } else { Vec::new() });
        self.regions.insert(base, Region { segments, block_size: Some(size), generations });
    }

    /// Removes a region that holds no code.
    pub fn remove(&mut self, base: Base) {
        self.take(base);
    }

    fn take(&mut self, base: Base) -> Option<Region> {
        self.regions.remove(&base).inspect(|region| self.pages.discard(base, region.hull()))
    }

    /// Copies the first `length` bytes of one block to a new one. Unwritten bytes stay unwritten.
    pub fn copy_block(&mut self, engine: &Engine<'_>, from: Base, to: Base, length: u64) -> Result<()> {
        let world = engine.world;
        for offset in (0..length).step_by(PAGE as usize) {
            engine.check_interrupt()?;
            let room = self.page(world, Address { base: to, offset }).len();
            let kept = (length - offset).min(PAGE) as usize;
            let copy = self.page(world, Address { base: from, offset }).resized(kept, room);
            self.edit(world, Address { base: to, offset }, |page| *page = copy);
        }
        Ok(())
    }

    /// Makes everything below an address unwritten again, in a region that began unwritten.
    ///
    /// Only pages that were touched since the last time exist down there, so this takes no longer than
    /// touching them did.
    pub fn forget_below(&mut self, world: &World, address: Address) {
        let Some(region) = self.regions.get_mut(&address.base) else { return };
        if region.segment(address.offset).is_some_and(|segment| segment.content == Content::Unwritten) {
            region.generations.advance_below(address.offset);
            let (page, at) = page_of(address);
            self.pages.discard_below(page);
            self.edit(world, page, |page| page.forget(at));
        }
    }

    fn page(&mut self, world: &World, page: Address) -> &Page {
        let (unchecked, create) = page_source(&self.regions, page, world.word());
        self.pages.get(page, unchecked, create)
    }

    fn edit<T>(&mut self, world: &World, page: Address, change: impl FnOnce(&mut Page) -> T) -> T {
        let (unchecked, create) = page_source(&self.regions, page, world.word());
        self.pages.edit(page, unchecked, create, change)
    }

    #[inline(always)]
    pub(crate) fn views(&mut self) -> &[View] {
        self.pages.views()
    }

    /// The fast way to read: it succeeds only if the access is allowed and needs no term.
    #[inline(always)]
    pub(crate) fn read_cached(&self, address: Address, length: u8) -> Option<Value> {
        self.pages.read_cached(address, length.into())
    }

    /// The fast way to write, likewise.
    #[inline(always)]
    pub(crate) fn write_cached(&mut self, address: Address, length: u8, value: Value) -> bool {
        self.pages.write_cached(address, length.into(), value)
    }

    /// Whether the bytes lie in one page of one segment.
    fn is_in_one_page(&self, address: Address, length: u8) -> bool {
        let fits = |segment: &Segment| {
            u64::from(length) <= (segment.end - address.offset).min(PAGE - address.offset % PAGE)
        };
        self.segment(address).is_some_and(fits)
    }

    /// Reads up to 8 bytes. Those that are unwritten, or outside every segment, are luck.
    pub fn read(&mut self, world: &World, address: Address, length: u8) -> Value {
        let stored = self.read_stored(world, address, length);
        let (Some(valuation), Value::Term(_)) = (&self.valuation, stored) else { return stored };
        let value = valuation.simplify(world, stored);
        // So that compiled code can read it next time.
        if value.as_number().is_some() && self.is_in_one_page(address, length) {
            self.write(world, address, length, value);
        }
        value
    }

    fn read_stored(&mut self, world: &World, address: Address, length: u8) -> Value {
        if !self.is_in_one_page(address, length) {
            if length == 1 {
                return world.unwritten_byte(address, 0);
            }
            let low = self.read(world, address, length - 1);
            let mut last = address.plus(u64::from(length) - 1);
            last.offset &= surely_ir::mask(world.width);
            return world.concat(self.read(world, last, 1), low, 8 * (length - 1), 8 * length);
        }
        let (page, at) = page_of(address);
        let bytes = at..at + usize::from(length);
        let found = self.page(world, page);
        if !bytes.clone().any(|at| found.is_unwritten(at)) {
            return found.read(world, at, length.into());
        }
        let generations = self.regions[&page.base].generations.clone();
        let valuation = self.valuation.clone();
        let draw = |byte: Address| match &valuation {
            Some(valuation) if valuation.zeroes_memory(world) => Value::Number(0),
            Some(valuation) => valuation.fix(world, world.unwritten_byte(byte, generations.at(byte.offset))),
            None => world.unwritten_byte(byte, generations.at(byte.offset)),
        };
        self.edit(world, page, |found| {
            for at in bytes {
                if found.is_unwritten(at) {
                    found.write(world, at, 1, draw(page.plus(at as u64)));
                }
            }
            found.read(world, at, length.into())
        })
    }

    /// The same, through the cache if it can be.
    #[inline]
    pub(crate) fn read_quickly(&mut self, world: &World, address: Address, length: u8) -> Value {
        self.read_cached(address, length).unwrap_or_else(|| self.read(world, address, length))
    }

    /// Writes up to 8 mapped bytes.
    pub fn write(&mut self, world: &World, address: Address, length: u8, value: Value) {
        let value = self.valuation.as_ref().map_or(value, |valuation| valuation.simplify(world, value));
        if length == 1 || self.is_in_one_page(address, length) {
            let (page, at) = page_of(address);
            self.edit(world, page, |page| page.write(world, at, length.into(), value));
        } else {
            for index in 0..length {
                self.write(world, address.plus(index.into()), 1, world.extract(value, 8 * index, 8));
            }
        }
    }

    /// Writes plain bytes to mapped memory.
    pub fn write_bytes(&mut self, world: &World, mut address: Address, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (page, at) = page_of(address);
            let count = self.edit(world, page, |page| page.write_bytes(at, bytes));
            (address, bytes) = (address.plus(count as u64), &bytes[count..]);
        }
    }

    /// Mapped bytes, if all are plain.
    fn plain_bytes(&mut self, world: &World, from: Address, length: usize) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let next = from.plus(bytes.len() as u64);
            let (page, at) = self.segment(next).map(|_| page_of(next))?;
            bytes.extend_from_slice(self.page(world, page).plain_bytes(at, length - bytes.len())?);
        }
        Some(bytes)
    }

    /// Copies mapped bytes, which may overlap. It goes by the source's words, so pointers stay pointers.
    pub fn copy(&mut self, world: &World, to: Address, from: Address, length: u64) {
        if let Some(bytes) = self.plain_bytes(world, from, length as usize) {
            return self.write_bytes(world, to, &bytes);
        }
        let (word, mut done, mut pieces) = (u64::from(world.word()), 0, Vec::new());
        while done < length {
            let source = from.plus(done);
            let size = if source.offset.is_multiple_of(word) && length - done >= word { word } else { 1 };
            pieces.push((self.read_quickly(world, source, size as u8), size as u8));
            done += size;
        }
        pieces.into_iter().fold(to, |at, (value, size)| {
            if !self.write_cached(at, size, value) {
                self.write(world, at, size, value);
            }
            at.plus(size.into())
        });
    }

    /// Changes every stored term. Pages in which none changes stay shared.
    pub(crate) fn change_terms(&mut self, mut change: impl FnMut(Term) -> Term) {
        let pages = self.pages.flush();
        let mut is_changed = |page: &Page| page.terms().any(|term| change(term) != term);
        let changed: Vec<Address> =
            pages.iter().filter(|(_, page)| is_changed(page)).map(|(at, _)| *at).collect();
        for address in changed {
            let page = triomphe::Arc::make_mut(&mut pages[&address]);
            page.thaw();
            page.rewrite(|value| value, &mut change);
        }
    }

    /// Whether the size of some block depends on a variable with one of these tags.
    pub fn has_size_with(&self, world: &World, tags: Tags) -> bool {
        let mut sizes = self.regions.values().filter_map(|region| region.block_size);
        sizes.any(|size| matches!(size, Value::Term(size) if world.terms.tags(size).intersects(tags)))
    }

    /// Changes every stored pointer and term.
    pub(crate) fn change_values(&mut self, world: &World, change: impl Fn(Value) -> Value) {
        let change_term = |term| world.term(change(world.value(term)), world.terms.width(term));
        let pages = self.pages.flush();
        for (address, mut page) in std::mem::take(pages) {
            if page.has_overlay() {
                let page = triomphe::Arc::make_mut(&mut page);
                page.thaw();
                page.rewrite(&change, change_term);
            }
            pages.insert(address, page);
        }
    }

    /// Moves a region to another base.
    pub(crate) fn rebase(&mut self, old: Base, new: Base) {
        let pages = self.pages.flush();
        for (address, page) in std::mem::take(pages) {
            pages.insert(if address.base == old { Address { base: new, ..address } } else { address }, page);
        }
        if let Some(region) = self.regions.remove(&old) {
            self.regions.insert(new, region);
        }
    }
}
