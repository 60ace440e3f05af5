//! A path's memory: one region for each base, in copy-on-write pages.
//!
//! Everything here takes exact addresses and checks no rights. The machine resolves an access first.

mod cells;
mod contents;
mod fingerprint;
mod flat;
mod generations;
mod merge;
mod overlay;
mod page;
mod region;
mod trie;
mod view;

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use surely_term::{Tags, Term};

pub use self::cells::Bytes;
pub(crate) use self::cells::{ALL_UNWRITTEN, ALL_WORD};
use self::contents::{Contents, Entry, Paged};
pub use self::fingerprint::Baseline;
pub(crate) use self::flat::{Flat, Window};
use self::generations::Generations;
use self::page::{Page, Room};
pub use self::region::{Access, Content, Segment, Usage};
pub(crate) use self::region::{Area, Permission, Region};
use self::view::{Copied, Views};
pub(crate) use self::view::{SPREAD, UNCHECKED, View};
use crate::{Abstraction, Address, Base, Engine, File, Result, Valuation, Value, World};

/// The size of a page.
pub const PAGE: u64 = 4096;
/// So many pages below a stack's pointer are kept when they become unwritten, since the next call will need them.
const SPARE_PAGES: u64 = 4;
/// The most returns from a library between two narrowings of the stack's view.
const NARROWING_PERIOD: u64 = 1 << 11;

/// Everything that is mapped.
#[derive(Default)]
pub struct Memory {
    contents: Contents,
    views: Views,
    stacks: SmallVec<[Stack; 2]>,
    /// Whether unwritten bytes are indeterminate from now on, and no longer each a variable.
    pub(crate) is_indeterminate: bool,
    /// How many have become variables.
    pub(crate) unwritten_reads: u64,
    /// If present, it takes every read and write, and the regions hold only code.
    pub(crate) flat: Option<Flat>,
    /// Equal in two memories only if their executable segments are.
    arrangement: u64,
    /// How far from an allocated block the allocator's own memory may reach.
    pub redzone: u64,
    /// The path's luck, if that is fixed.
    pub(crate) valuation: Option<Arc<Valuation>>,
}

/// A region whose lower part becomes unwritten again and again.
#[derive(Clone)]
struct Stack {
    base: Base,
    generations: Generations,
    /// All pages below this offset are unwritten, and have no view.
    floor: u64,
    /// The last segment in which the pointer was found, unless the segments have changed since.
    unwritten: Range<u64>,
}

/// The address of the page that holds a byte, and the byte's place in it.
#[inline(always)]
fn page_of(address: Address) -> (Address, usize) {
    (Address { base: address.base, offset: address.offset & !(PAGE - 1) }, (address.offset % PAGE) as usize)
}

impl Memory {
    pub(crate) fn fork(&mut self) -> Self {
        self.flush();
        Self {
            contents: self.contents.clone(),
            views: Views::default(),
            stacks: self.stacks.clone(),
            flat: self.flat.clone(),
            valuation: self.valuation.clone(),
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
        self.views.flush();
    }

    #[inline(always)]
    pub(crate) fn arrangement(&self) -> u64 {
        self.arrangement
    }

    pub(crate) fn region(&self, base: Base) -> Option<Cow<'_, Region>> {
        self.contents.get(base).map(Entry::region)
    }

    pub(crate) fn regions(&self) -> impl Iterator<Item = (Base, Cow<'_, Region>)> {
        self.contents.entries().into_iter().map(|(base, entry)| (base, entry.region()))
    }

    /// The segment that holds an address. A block of at most a page has none.
    #[inline]
    pub fn segment(&self, address: Address) -> Option<&Segment> {
        match self.contents.get(address.base)? {
            Entry::Small(_) => None,
            Entry::Paged(paged) => paged.region.segment(address.offset),
        }
    }

    /// Where the segment or the small block ends that holds an address.
    fn end_of_segment(&self, address: Address) -> Option<u64> {
        match self.contents.get(address.base)? {
            Entry::Small(page) => Some(page.len() as u64).filter(|&end| address.offset < end),
            Entry::Paged(paged) => Some(paged.region.segment(address.offset)?.end),
        }
    }

    /// The file that is mapped at an address, and the offset in it.
    pub(crate) fn file_at(&self, address: Address) -> Option<(&File, u64)> {
        let Content::File { file, shift, .. } = &self.segment(address)?.content else { return None };
        Some((file, address.offset.wrapping_add(*shift)))
    }

    /// The size of the allocated block at `base`.
    pub fn block_size(&self, base: Base) -> Option<Value> {
        match self.contents.get(base)? {
            Entry::Small(page) => Some(Value::Number(page.len() as u64)),
            Entry::Paged(paged) => paged.region.block_size,
        }
    }

    /// The greatest size of the block at `base`, unless there is none or it has been freed.
    #[inline]
    pub fn live_block(&self, base: Base) -> Option<u64> {
        match self.contents.get(base)? {
            Entry::Small(page) => Some(page.len() as u64),
            Entry::Paged(paged) => {
                let region = &paged.region;
                (region.block_size.is_some() && !region.is_freed).then(|| region.hull().end)
            }
        }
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

    /// Whether an address belongs to no other region in any run: it is writable, or it is the end of a live block.
    #[inline]
    pub(crate) fn is_live(&self, address: Address) -> bool {
        self.views.can_write(address, 1)
            || match self.contents.get(address.base) {
                None => false,
                Some(Entry::Small(page)) => address.offset <= page.len() as u64,
                Some(Entry::Paged(paged)) => match paged.region.block_size {
                    Some(Value::Number(size)) => address.offset <= size && !paged.region.is_freed,
                    Some(_) => false,
                    None => paged.region.segment(address.offset).is_some_and(|it| it.access.write),
                },
            }
    }

    /// False for a block whose size varies between runs.
    pub fn has_exact_size(&self, base: Base) -> bool {
        self.block_size(base).is_none_or(|size| size.as_number().is_some())
    }

    /// How many bytes from `address` on lie in segments that allow this usage.
    pub fn reach(&self, address: Address, usage: Usage) -> u64 {
        let area = match self.contents.get(address.base) {
            Some(Entry::Paged(paged)) => paged.region.area(address.offset, usage, u64::MAX),
            Some(Entry::Small(page)) if usage != Usage::Execute => {
                return (page.len() as u64).saturating_sub(address.offset);
            }
            _ => return 0,
        };
        if area.permission == Permission::Allowed { area.first + area.span + 1 - address.offset } else { 0 }
    }

    /// Maps a segment, in place of whatever it overlaps.
    pub fn map(&mut self, world: &World, base: Base, segment: Segment) {
        self.discard(base, segment.start..segment.end);
        self.edit_segments(world, base, segment.start..segment.end, |_| vec![segment]);
    }

    /// Unmaps whole pages.
    pub fn unmap(&mut self, world: &World, base: Base, range: Range<u64>) {
        self.discard(base, range.clone());
        self.edit_segments(world, base, range, |_| Vec::new());
    }

    /// Makes whole pages unmodelled.
    pub fn map_unmodelled(&mut self, world: &World, base: Base, range: Range<u64>) {
        self.map(world, base, Segment::new(range, Access::default(), Content::Unmodelled));
    }

    /// Lets accesses to a range succeed, in a region that began unwritten or unmodelled. It keeps what it holds.
    pub fn mark_mapped(&mut self, base: Base, range: Range<u64>) {
        self.region_mut(base, range.clone()).relabel(range, &Content::Unwritten);
    }

    /// Undoes [`mark_mapped`](Self::mark_mapped), so that the system hears of each access.
    pub fn mark_unmodelled(&mut self, base: Base, range: Range<u64>) {
        self.region_mut(base, range.clone()).relabel(range, &Content::Unmodelled);
    }

    /// Has any access to a range refute an abstraction, unless the C library makes it.
    pub fn mark_private(&mut self, base: Base, range: Range<u64>, abstraction: Abstraction) {
        let (entry, pages) = ((range.clone(), abstraction), range.start & !(PAGE - 1)..range.end);
        if self.region(base).is_some_and(|region| !region.private.contains(&entry)) {
            self.region_mut(base, pages).private.push(entry);
        }
    }

    /// Changes what whole pages allow.
    pub fn protect(&mut self, world: &World, base: Base, range: Range<u64>, access: Access) {
        let allow = |old: Segment| Segment { access, was_writable: old.was_writable || access.write, ..old };
        self.edit_segments(world, base, range, |segments| segments.into_iter().map(allow).collect());
    }

    /// A region whose segments are about to change within a range.
    fn region_mut(&mut self, base: Base, range: Range<u64>) -> &mut Region {
        self.views.close_all(base, range);
        self.stacks.iter_mut().filter(|stack| stack.base == base).for_each(|stack| stack.unwritten = 0..0);
        &mut self.contents.paged_mut(base).region
    }

    /// Drops the pages that start in a range, so that they hold their segments' first content again.
    fn discard(&mut self, base: Base, range: Range<u64>) {
        for offset in self.contents.pages_in(base, range) {
            self.views.close(Address { base, offset });
            self.contents.paged_mut(base).pages.remove(offset / PAGE);
        }
    }

    fn edit_segments(
        &mut self,
        world: &World,
        base: Base,
        range: Range<u64>,
        change: impl FnOnce(Vec<Segment>) -> Vec<Segment>,
    ) {
        let has_code = |segments: &[Segment]| segments.iter().any(|segment| segment.access.execute);
        let mut arrangement = self.arrangement;
        self.region_mut(base, range.clone()).edit_segments(range, |old| {
            let had_code = has_code(&old);
            let new = change(old);
            if had_code || has_code(&new) {
                arrangement = world.blocks.new_arrangement();
            }
            new
        });
        self.arrangement = arrangement;
    }

    /// Makes a new base a block of `size` bytes, which is at most `greatest`. It holds zeros, or is unwritten.
    #[inline]
    pub fn allocate(&mut self, world: &World, base: Base, size: Value, greatest: u64, content: Content) {
        let entry = if size == Value::Number(greatest) && greatest <= PAGE {
            let (length, word) = (greatest as usize, world.word());
            let mut page = if content == Content::Zero {
                Page::zeros(length, word)
            } else {
                Page::unwritten(length, word)
            };
            // A new block is about to be written.
            self.views.open(Address { base, offset: 0 }, page.view_mut(Room::Bytes), [length; 2], word);
            Entry::Small(page)
        } else {
            let region = Region::block(size, Segment::new(0..greatest, Access::DATA, content));
            Entry::Paged(Paged { region, ..Paged::default() }.into())
        };
        self.contents.insert(base, entry);
    }

    /// Leaves of a block only its place: `size` bytes that can be read, and hold new luck.
    pub fn retire(&mut self, base: Base, size: Value, greatest: u64) {
        self.remove(base);
        let region = Region::block(size, Segment::new(0..greatest, Access::READ, Content::Unwritten));
        let paged = Paged { region: Region { is_freed: true, ..region }, ..Paged::default() };
        self.contents.insert(base, Entry::Paged(paged.into()));
    }

    /// Removes a region that holds no code.
    #[inline]
    pub fn remove(&mut self, base: Base) {
        match self.contents.remove(base) {
            Some(Entry::Small(_)) => self.views.close(Address { base, offset: 0 }),
            Some(Entry::Paged(paged)) => self.views.close_all(base, paged.region.hull()),
            None => {}
        }
    }

    /// Gives a new block the first `length` bytes of the one that it replaces. Unwritten bytes stay unwritten.
    pub fn copy_block(&mut self, engine: &Engine<'_>, from: Base, to: Base, length: u64) -> Result<()> {
        let world = engine.world;
        self.set_replaced(world, to, Some(from));
        for offset in (0..length).step_by(PAGE as usize) {
            engine.check_interrupt()?;
            let (source, kept) = (Address { base: from, offset }, (length - offset).min(PAGE));
            if self.existing_page(source).is_none()
                && self.segment(source).is_some_and(|segment| segment.content == Content::Unwritten)
            {
                continue;
            }
            // The copy must not share a page that can be written through a view.
            let page = self.page(world, source).clone();
            self.views.close(source);
            let target = Address { base: to, offset };
            match self.contents.get(to) {
                Some(Entry::Paged(_)) if kept == PAGE => {
                    self.views.close(target);
                    self.contents.paged_mut(to).pages.insert(offset / PAGE, page);
                }
                _ => self.edit(world, target, |new| new.copy_start(&page, kept as usize)),
            }
        }
        Ok(())
    }

    /// The live block that has replaced one, if any has.
    pub fn replacement(&self, old: Base) -> Option<Base> {
        self.contents
            .entries()
            .into_iter()
            .find(|(_, entry)| entry.replaced() == Some(old))
            .map(|(new, _)| new)
    }

    /// Notes which block a live one has replaced, if any.
    pub fn set_replaced(&mut self, world: &World, new: Base, old: Option<Base>) {
        if let Some(Entry::Small(_)) = self.contents.get(new) {
            let page = Address { base: new, offset: 0 };
            self.edit(world, page, |page| page.set_replaced(old.unwrap_or(Base::ABSOLUTE)));
        } else {
            self.contents.paged_mut(new).replaced = old;
        }
    }

    /// Makes everything below an address unwritten again, in a region that began unwritten.
    ///
    /// It looks only at the pages that were touched since the last time.
    #[inline]
    pub fn forget_below(&mut self, world: &World, address: Address) {
        let is_known =
            |stack: &Stack| stack.base == address.base && stack.unwritten.contains(&address.offset);
        let Some(index) = self.stacks.iter().position(is_known).or_else(|| self.stack_at(address)) else {
            return;
        };
        let (stack, (page, at)) = (&mut self.stacks[index], page_of(address));
        let generation = stack.generations.advance_below(address.offset);
        if stack.floor < page.offset {
            let floor = stack.floor;
            self.forget_pages(world, page.base, floor..page.offset);
            self.stacks[index].floor = page.offset;
        }
        if !self.views.forget_below(address) {
            self.edit(world, page, |page| page.forget(0..at));
        }
        // Seldom, since compiled code that often misses a view is made slower.
        if generation.is_power_of_two() || generation.is_multiple_of(NARROWING_PERIOD) {
            self.views.narrow(address);
        }
    }

    /// The index of the stack that an address is in, if its segment began unwritten.
    #[cold]
    fn stack_at(&mut self, address: Address) -> Option<usize> {
        let segment = self.segment(address).filter(|segment| segment.content == Content::Unwritten)?;
        let (base, unwritten) = (address.base, segment.start..segment.end);
        let index = self.stack_of(base);
        self.stacks[index].unwritten = unwritten;
        Some(index)
    }

    fn stack_of(&mut self, base: Base) -> usize {
        self.stacks.iter().position(|stack| stack.base == base).unwrap_or_else(|| {
            self.stacks.push(Stack { base, generations: Generations::default(), floor: 0, unwritten: 0..0 });
            self.stacks.len() - 1
        })
    }

    #[inline(never)]
    fn forget_pages(&mut self, world: &World, base: Base, range: Range<u64>) {
        let spare = range.end.saturating_sub(SPARE_PAGES * PAGE).max(range.start);
        if range.start < spare {
            self.discard(base, range.start..spare);
        }
        for page in (spare..range.end).step_by(PAGE as usize).map(|offset| Address { base, offset }) {
            if self.contents.get_unshared(base).and_then(|it| it.unshared_page(page.offset)).is_some() {
                self.edit(world, page, |page| page.forget(0..page.len()));
                self.views.close(page);
            } else {
                self.discard(base, page.offset..page.offset + PAGE);
            }
        }
    }

    /// How often a byte has become unwritten again.
    fn generation(&self, address: Address) -> u64 {
        match (self.stacks.iter().find(|stack| stack.base == address.base), self.contents.get(address.base)) {
            (Some(stack), _) => stack.generations.at(address.offset),
            (_, Some(Entry::Paged(paged))) => paged.region.is_freed.into(),
            _ => 0,
        }
    }

    fn existing_page(&self, page: Address) -> Option<&Page> {
        self.contents.get(page.base)?.page(page.offset)
    }

    /// A mapped page.
    fn page(&mut self, world: &World, page: Address) -> &Page {
        if self.existing_page(page).is_none() {
            self.edit(world, page, |_| ());
        }
        self.existing_page(page).expect("its first use has made it")
    }

    /// Changes a mapped page, and opens its view anew.
    #[inline]
    fn edit<T>(&mut self, world: &World, address: Address, change: impl FnOnce(&mut Page) -> T) -> T {
        let entry = self.contents.get_mut(address.base).expect("an access is resolved before it is made");
        let unchecked = entry.unchecked(address.offset);
        let page = entry.page_mut(address.offset, world.word());
        let result = change(page);
        let view = page.view_mut(Room::Bytes);
        self.show(world, address, view, unchecked);
        result
    }

    #[inline(always)]
    fn show(&mut self, world: &World, page: Address, view: View, unchecked: [usize; 2]) {
        self.views.open(page, view, unchecked, world.word());
        if let Some(stack) = self.stacks.iter_mut().find(|stack| stack.base == page.base) {
            stack.floor = stack.floor.min(page.offset);
        }
    }

    /// Opens the view for reading an address, if some of its page can be read unchecked. It moves no page.
    #[inline(never)]
    fn open_to_read(&mut self, world: &World, address: Address) {
        let (page, _) = page_of(address);
        if let Some(entry) = self.contents.get_unshared(page.base)
            && let unchecked = entry.unchecked(page.offset)
            && let Some(own) = entry.unshared_page(page.offset)
        {
            let view = own.view_mut(Room::Bytes);
            return self.show(world, page, view, unchecked);
        }
        let Some(entry) = self.contents.get(page.base) else { return };
        match (entry.page(page.offset), entry.unchecked(page.offset)) {
            (Some(shared), unchecked) => self.show(world, page, shared.view(), unchecked),
            (None, [readable, _]) if readable > 0 => self.edit(world, page, |_| ()),
            (None, _) => {}
        }
    }

    /// The same for writing. The page may move, to have this much room or to be shared no longer.
    #[inline(never)]
    fn open_to_write(&mut self, world: &World, address: Address, room: Room) {
        let (page, at) = page_of(address);
        if let Some(entry) = self.contents.get_mut(page.base)
            && let unchecked = entry.unchecked(page.offset)
            && at < unchecked[1]
        {
            let view = entry.page_mut(page.offset, world.word()).view_mut(room);
            self.show(world, page, view, unchecked);
        }
    }

    /// The table of views, which stays in place until this is called again or the memory is flushed.
    #[inline(always)]
    pub(crate) fn views(&mut self) -> &[View] {
        self.views.lines()
    }

    /// The fastest way to read: it succeeds only if the page's view is open, allows that, and no term must be built.
    #[inline(always)]
    pub(crate) fn read_cached(&self, address: Address, length: u8) -> Option<Value> {
        self.views.read(address, length.into())
    }

    /// The fastest way to write, likewise.
    #[inline(always)]
    pub(crate) fn write_cached(&mut self, address: Address, length: u8, value: Value) -> bool {
        self.views.write(address, length.into(), value)
    }

    /// Whether all runs may read some bytes, as far as the view of their page shows once it is open.
    #[inline(always)]
    pub(crate) fn can_read(&mut self, world: &World, address: Address, length: usize) -> bool {
        self.views.can_read(address, length) || {
            self.open_to_read(world, address);
            self.views.can_read(address, length)
        }
    }

    /// The same for writing.
    #[inline(always)]
    pub(crate) fn can_write(&mut self, world: &World, address: Address, length: usize) -> bool {
        self.views.can_write(address, length) || {
            self.open_to_write(world, address, Room::Bytes);
            self.views.can_write(address, length)
        }
    }

    /// A number or a whole word, if it lies in one page that all runs may read.
    #[inline(always)]
    pub fn load_simple(&mut self, world: &World, address: Address, length: u8) -> Option<Value> {
        if self.can_read(world, address, length.into()) { self.read_cached(address, length) } else { None }
    }

    /// In a long run, stores a number that was just read out of a term, such as a field that was copied with its
    /// padding. Compiled code can then read it.
    #[inline]
    pub(crate) fn keep_plain(&mut self, world: &World, address: Address, length: u8, value: Value) {
        if self.is_indeterminate && value.as_number().is_some() && self.read_cached(address, length).is_none()
        {
            let word = Address { offset: address.offset & !(u64::from(world.word()) - 1), ..address };
            if !matches!(self.read_cached(word, world.word()), Some(Value::Pointer(..))) {
                self.write(world, address, length, value);
            }
        }
    }

    /// Stores a number or a whole word, if that goes to one page that all runs may write.
    #[inline]
    pub fn store_simple(&mut self, world: &World, address: Address, length: u8, value: Value) -> bool {
        self.write_cached(address, length, value) || {
            let is_word = length == world.word() && value.as_number().is_none();
            let room = if is_word { Room::Words } else { Room::Bytes };
            self.open_to_write(world, address, room);
            self.write_cached(address, length, value)
        }
    }

    /// The bytes from each address on that lie in its page, and that all runs may read.
    #[inline(always)]
    pub fn bytes_at<const N: usize>(
        &mut self,
        world: &World,
        starts: [Address; N],
    ) -> Option<[Bytes<'_>; N]> {
        let mut held = [View::default(); N];
        for (view, start) in held.iter_mut().zip(starts) {
            *view = self.can_read(world, start, 1).then(|| self.views.held(start))??;
        }
        let mut all = [Bytes { numbers: &[], kinds: &[] }; N];
        for index in 0..N {
            all[index] = self.views.bytes(&held[index], starts[index])?;
        }
        Some(all)
    }

    /// Whether all runs may read some bytes, and each is a number.
    pub fn are_plain(&mut self, world: &World, start: Address, length: u64) -> bool {
        let mut done = 0;
        while done < length {
            let Some([bytes]) = self.bytes_at(world, [start.plus(done)]) else { return false };
            let count = (length - done).min(bytes.numbers.len() as u64);
            if !bytes.are_plain(count as usize) {
                return false;
            }
            done += count;
        }
        true
    }

    /// Fills bytes of one page, if all runs may write them.
    #[inline]
    pub fn fill_simple(&mut self, world: &World, to: Address, length: u64, byte: u8) -> bool {
        length <= PAGE
            && self.can_write(world, to, length as usize)
            && self.views.fill(to, length as usize, byte)
    }

    /// Copies numbers and whole words, which may overlap, if each side lies in one page that allows it in all runs.
    #[inline]
    pub fn copy_simple(&mut self, world: &World, to: Address, from: Address, length: u64) -> bool {
        match self.copy_through_views(world, to, from, length) {
            Copied::Lacks(room) => {
                self.open_to_write(world, to, room);
                self.copy_through_views(world, to, from, length) == Copied::All
            }
            copied => copied == Copied::All,
        }
    }

    #[inline(always)]
    fn copy_through_views(&mut self, world: &World, to: Address, from: Address, length: u64) -> Copied {
        if length <= PAGE
            && let length = length as usize
            && self.can_write(world, to, length)
            && let Some(target) = self.views.held(to)
            && self.can_read(world, from, length)
            && let Some(source) = self.views.held(from)
        {
            return self.views.copy([(&target, to), (&source, from)], length, self.is_indeterminate);
        }
        Copied::Nothing
    }

    /// Whether the bytes lie in one page of one segment.
    fn is_in_one_page(&self, address: Address, length: u8) -> bool {
        let fits = |end: u64| u64::from(length) <= (end - address.offset).min(PAGE - address.offset % PAGE);
        self.views.can_read(address, length.into()) || self.end_of_segment(address).is_some_and(fits)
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
        if self.is_indeterminate {
            for at in [at, at + usize::from(length) - 1] {
                if self.page(world, page).has_indeterminate_word(at) {
                    self.edit(world, page, |page| page.split_word(at));
                }
            }
            return self.page(world, page).read(world, at, length.into());
        }
        let found = self.page(world, page);
        let unwritten: SmallVec<[usize; 8]> =
            (at..at + usize::from(length)).filter(|&at| found.is_unwritten(at)).collect();
        if unwritten.is_empty() {
            return found.read(world, at, length.into());
        }
        self.unwritten_reads += unwritten.len() as u64;
        let luck = |at| (at, self.draw_unwritten(world, page.plus(at as u64)));
        let drawn: SmallVec<[(usize, Value); 8]> = unwritten.into_iter().map(luck).collect();
        self.edit(world, page, |found| {
            drawn.into_iter().for_each(|(at, byte)| found.write(world, at, 1, byte));
            found.read(world, at, length.into())
        })
    }

    fn draw_unwritten(&self, world: &World, byte: Address) -> Value {
        match &self.valuation {
            Some(valuation) if valuation.zeroes_memory(world) => Value::Number(0),
            Some(valuation) => valuation.fix(world, world.unwritten_byte(byte, self.generation(byte))),
            None => world.unwritten_byte(byte, self.generation(byte)),
        }
    }

    /// Like [`read`](Self::read), through a view if it can be.
    #[inline]
    pub(crate) fn read_quickly(&mut self, world: &World, address: Address, length: u8) -> Value {
        self.load_simple(world, address, length)
            .or_else(|| {
                self.views.read_indeterminate(address, length.into()).filter(|_| self.is_indeterminate)
            })
            .unwrap_or_else(|| self.read(world, address, length))
    }

    /// Writes up to 8 mapped bytes.
    pub fn write(&mut self, world: &World, address: Address, length: u8, value: Value) {
        let value = self.valuation.as_ref().map_or(value, |valuation| valuation.simplify(world, value));
        if self.write_cached(address, length, value) {
            return;
        }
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
            let (page, at) = self.end_of_segment(next).map(|_| page_of(next))?;
            bytes.extend_from_slice(self.page(world, page).plain_bytes(at, length - bytes.len())?);
        }
        Some(bytes)
    }

    /// Copies mapped bytes, which may overlap. It goes by the source's words, so pointers stay pointers.
    pub fn copy(&mut self, world: &World, to: Address, from: Address, length: u64) {
        if to.base == from.base && to.offset.abs_diff(from.offset) < length {
            return self.copy_piece(world, to, from, length);
        }
        let mut done = 0;
        while done < length {
            let (to, from) = (to.plus(done), from.plus(done));
            let count = (length - done).min(PAGE - (to.offset % PAGE).max(from.offset % PAGE));
            self.copy_piece(world, to, from, count);
            done += count;
        }
    }

    /// Reads all the bytes before it writes any.
    fn copy_piece(&mut self, world: &World, to: Address, from: Address, length: u64) {
        if self.copy_simple(world, to, from, length) {
            return;
        }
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
            self.write(world, at, size, value);
            at.plus(size.into())
        });
    }

    /// Changes every stored term. Pages in which none changes stay shared.
    pub(crate) fn change_terms(&mut self, world: &World, change: impl FnMut(Term) -> Term) {
        let change = RefCell::new(change);
        let change_term = |term| change.borrow_mut()(term);
        let change_word = |value| match value {
            Value::Term(term) if change_term(term) != term => world.value(change_term(term)),
            other => other,
        };
        self.rewrite(world, change_word, change_term);
    }

    /// Whether the size of some block depends on a variable with one of these tags.
    pub fn has_size_with(&self, world: &World, tags: Tags) -> bool {
        let mut sizes = self.contents.entries().into_iter().filter_map(|(base, _)| self.block_size(base));
        sizes.any(|size| matches!(size, Value::Term(size) if world.terms.tags(size).intersects(tags)))
    }

    /// Changes every stored pointer and term.
    pub(crate) fn change_values(&mut self, world: &World, change: impl Fn(Value) -> Value) {
        let change_term = |term| world.term(change(world.value(term)), world.terms.width(term));
        let change_word =
            |value| change(if let Value::Term(term) = value { world.value(term) } else { value });
        self.rewrite(world, change_word, change_term);
    }

    fn rewrite(
        &mut self,
        world: &World,
        change: impl Fn(Value) -> Value,
        change_term: impl Fn(Term) -> Term,
    ) {
        let is_changed = |page: &Page| {
            page.words().any(|word| change(word) != word)
                || page.terms().any(|term| change_term(term) != term)
        };
        for page in self.contents.pages_where(is_changed) {
            self.edit(world, page, |page| page.rewrite(&change, &change_term));
        }
    }

    /// Moves a region to another base.
    pub(crate) fn rebase(&mut self, old: Base, new: Base) {
        if let Some(entry) = self.contents.remove(old) {
            self.flush();
            self.contents.insert(new, entry);
            self.stacks.retain(|stack| stack.base != new);
            self.stacks.iter_mut().filter(|stack| stack.base == old).for_each(|stack| stack.base = new);
        }
    }
}
