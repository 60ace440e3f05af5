//! A memory's pages, with the views that point into them.
//!
//! Only this type can move, share or drop a page, and it closes or replaces the page's view whenever it does.

use std::ops::Range;

use smallvec::SmallVec;

use super::contents::{Contents, Entry, Paged};
use super::generations::Generations;
use super::page::{Page, Room};
use super::view::{Copied, Views};
use super::{Bytes, Content, PAGE, Region, Regions, View, page_of};
use crate::{AccessLog, Address, Base, Usage, Value, World};

/// So many pages below a stack's pointer are kept when they become unwritten, since the next call will need them.
const SPARE_PAGES: u64 = 4;
/// The most returns from a library between two narrowings of the stack's view.
const NARROWING_PERIOD: u64 = 1 << 11;

/// The pages of all regions. Its own accesses are the quick ones: they build no term, and may decline.
#[derive(Default)]
pub struct PageTable {
    contents: Contents,
    views: Views,
    stacks: SmallVec<[Stack; 2]>,
    log: Option<Box<AccessLog>>,
    /// Whether there is a log, and it wants to hear of each access.
    is_shared: bool,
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

impl PageTable {
    /// A copy of a table that has no view open.
    pub(super) fn share(&self) -> Self {
        assert!(self.views.are_closed(), "a page that comes to be shared has no view");
        let (contents, stacks, log) = (self.contents.clone(), self.stacks.clone(), self.log.clone());
        Self { contents, views: Views::default(), stacks, log, is_shared: self.is_shared }
    }

    /// Has accesses told to a log from now on, and returns the last one.
    pub fn set_log(&mut self, log: Option<Box<AccessLog>>) -> Option<Box<AccessLog>> {
        self.is_shared = log.as_ref().is_some_and(|it| it.is_shared());
        std::mem::replace(&mut self.log, log)
    }

    /// The log of the step that is under way.
    #[inline(always)]
    pub fn log(&self) -> Option<&AccessLog> {
        self.log.as_deref()
    }

    /// The same, to be changed.
    #[inline(always)]
    pub fn log_mut(&mut self) -> Option<&mut AccessLog> {
        self.log.as_deref_mut()
    }

    /// Whether other threads can see this memory, and accesses are logged.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// Logs an access.
    #[inline(always)]
    pub fn note(&mut self, start: Address, length: u64, usage: Usage) {
        if self.is_shared {
            self.note_in_log(start, length, usage);
        }
    }

    #[cold]
    fn note_in_log(&mut self, start: Address, length: u64, usage: Usage) {
        self.log.iter_mut().for_each(|log| log.note(start, length, usage));
    }

    /// Those of all regions, if accesses are logged.
    pub(super) fn bases(&self) -> Vec<Base> {
        let mut all = Vec::new();
        if self.is_shared {
            self.contents.unshared_entries(&Contents::default(), |base, _| all.push(base));
        }
        all
    }

    /// Lets compiled code run for the rest of the step, whose accesses are then logged by the page.
    pub fn coarsen_log(&mut self) {
        self.flush();
        self.log.iter_mut().for_each(|log| log.coarsen());
    }

    pub(super) fn flush(&mut self) {
        self.views.flush();
    }

    /// A copy of these shares their pages, so [`flush`](Self::flush) must come first.
    #[inline(always)]
    pub(super) fn contents(&self) -> &Contents {
        &self.contents
    }

    #[inline(always)]
    pub(super) fn regions(&self) -> Regions<'_> {
        Regions(&self.contents)
    }

    /// Gives a new base a block that is all in one page.
    #[inline]
    pub(super) fn add_small(&mut self, world: &World, base: Base, mut page: Page) {
        // A new block is about to be written.
        let length = page.len();
        if !self.is_shared {
            self.views.open(
                Address { base, offset: 0 },
                page.view_mut(Room::Bytes),
                [length; 2],
                world.word(),
            );
        }
        self.contents.insert(base, Entry::Small(page));
    }

    /// Gives a new base a region.
    pub(super) fn add_region(&mut self, base: Base, region: Region) {
        self.contents.insert(base, Entry::Paged(Paged { region, ..Paged::default() }.into()));
    }

    /// Gives a page the first bytes of another. If that is all of it, they share it.
    pub(super) fn copy_page(&mut self, world: &World, target: Address, source: Address, length: u64) {
        let page = self.page(world, source).clone();
        self.views.close(source);
        match self.contents.get(target.base) {
            Some(Entry::Paged(_)) if length == PAGE => {
                self.views.close(target);
                self.contents.paged_mut(target.base).pages.insert(target.offset / PAGE, page);
            }
            _ => self.edit(world, target, |new| new.copy_start(&page, length as usize)),
        }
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

    /// Whether an address belongs to no other region in any run.
    /// That is so if it is known and writable, or is the end of a live block.
    #[inline]
    pub(crate) fn is_live(&self, address: Address) -> bool {
        self.views.can_write(address, 1)
            || match self.contents.get(address.base) {
                None => false,
                Some(Entry::Small(page)) => address.offset <= page.len() as u64,
                Some(Entry::Paged(paged)) => match paged.region.block_size {
                    Some(Value::Number(size)) => address.offset <= size && !paged.region.is_freed,
                    Some(_) => false,
                    None => paged
                        .region
                        .segment(address.offset)
                        .is_some_and(|it| it.access.write && it.content != Content::Unmodelled),
                },
            }
    }

    /// A region whose segments are about to change within a range.
    pub(super) fn region_mut(&mut self, base: Base, range: Range<u64>) -> &mut Region {
        self.views.close_all(base, range);
        self.stacks.iter_mut().filter(|stack| stack.base == base).for_each(|stack| stack.unwritten = 0..0);
        &mut self.contents.paged_mut(base).region
    }

    /// Drops the pages that start in a range, so that they hold their segments' first content again.
    pub(super) fn discard(&mut self, base: Base, range: Range<u64>) {
        for offset in self.contents.pages_in(base, range) {
            self.views.close(Address { base, offset });
            self.contents.paged_mut(base).pages.remove(offset / PAGE);
        }
    }

    /// Removes a region that holds no code.
    #[inline]
    pub fn remove(&mut self, base: Base) {
        self.note(Address { base, offset: 0 }, u64::MAX >> 1, Usage::Write);
        match self.contents.remove(base) {
            Some(Entry::Small(_)) => self.views.close(Address { base, offset: 0 }),
            Some(Entry::Paged(paged)) => self.views.close_all(base, paged.region.hull()),
            None => {}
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
        let segment =
            self.regions().segment(address).filter(|segment| segment.content == Content::Unwritten)?;
        let (base, unwritten) = (address.base, segment.start..segment.end);
        let index = self.stack_of(base);
        self.stacks[index].unwritten = unwritten;
        Some(index)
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

    fn stack_of(&mut self, base: Base) -> usize {
        self.stacks.iter().position(|stack| stack.base == base).unwrap_or_else(|| {
            self.stacks.push(Stack { base, generations: Generations::default(), floor: 0, unwritten: 0..0 });
            self.stacks.len() - 1
        })
    }

    /// Gives each byte a generation that stands for both tables' own.
    pub(super) fn merge_generations(&mut self, other: &Self) {
        for theirs in &other.stacks {
            let index = self.stack_of(theirs.base);
            self.stacks[index].generations.merge(&theirs.generations);
        }
    }

    /// How often a byte has become unwritten again.
    pub(super) fn generation(&self, address: Address) -> u64 {
        match (self.stacks.iter().find(|stack| stack.base == address.base), self.contents.get(address.base)) {
            (Some(stack), _) => stack.generations.at(address.offset),
            (_, Some(Entry::Paged(paged))) => paged.region.is_freed.into(),
            _ => 0,
        }
    }

    pub(super) fn existing_page(&self, page: Address) -> Option<&Page> {
        self.contents.get(page.base)?.page(page.offset)
    }

    /// A mapped page.
    pub(super) fn page(&mut self, world: &World, page: Address) -> &Page {
        if self.existing_page(page).is_none() {
            self.edit(world, page, |_| ());
        }
        self.existing_page(page).expect("its first use has made it")
    }

    /// Changes a mapped page, and opens its view anew.
    #[inline]
    pub(super) fn edit<T>(
        &mut self,
        world: &World,
        address: Address,
        change: impl FnOnce(&mut Page) -> T,
    ) -> T {
        let entry = self.contents.get_mut(address.base).expect("an access is resolved before it is made");
        let unchecked = entry.unchecked(address.offset);
        let page = entry.page_mut(address.offset, world.word());
        let result = change(page);
        let view = page.view_mut(Room::Bytes);
        self.show(world, address, view, unchecked);
        result
    }

    #[inline(always)]
    fn show(&mut self, world: &World, page: Address, view: View, mut unchecked: [usize; 2]) {
        if self.is_shared {
            unchecked = self.log.as_mut().map_or(unchecked, |log| log.grant(page, unchecked));
        }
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

    /// The same for a value of which some bytes are unwritten.
    #[inline(always)]
    pub(super) fn read_indeterminate(&self, address: Address, length: u8) -> Option<Value> {
        self.views.read_indeterminate(address, length.into())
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
        self.note(address, length.into(), Usage::Read);
        if self.can_read(world, address, length.into()) { self.read_cached(address, length) } else { None }
    }

    /// The bytes from each address on that lie in its page, and that all runs may read.
    #[inline(always)]
    pub fn bytes_at<const N: usize>(
        &mut self,
        world: &World,
        starts: [Address; N],
    ) -> Option<[Bytes<'_>; N]> {
        // Only the caller knows how many of them it looks at.
        if self.is_shared {
            return None;
        }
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
        self.note(to, length, Usage::Write);
        length <= PAGE
            && self.can_write(world, to, length as usize)
            && self.views.fill(to, length as usize, byte)
    }

    /// Copies numbers and whole words, if each side lies in one page that allows it in all runs.
    #[inline]
    pub(super) fn copy(
        &mut self,
        world: &World,
        ends: [Address; 2],
        length: u64,
        with_unwritten: bool,
    ) -> bool {
        self.note(ends[1], length, Usage::Read);
        self.note(ends[0], length, Usage::Write);
        match self.copy_through_views(world, ends, length, with_unwritten) {
            Copied::Lacks(room) => {
                self.open_to_write(world, ends[0], room);
                self.copy_through_views(world, ends, length, with_unwritten) == Copied::All
            }
            copied => copied == Copied::All,
        }
    }

    #[inline(always)]
    fn copy_through_views(
        &mut self,
        world: &World,
        [to, from]: [Address; 2],
        length: u64,
        with_unwritten: bool,
    ) -> Copied {
        if length <= PAGE
            && let length = length as usize
            && self.can_write(world, to, length)
            && let Some(target) = self.views.held(to)
            && self.can_read(world, from, length)
            && let Some(source) = self.views.held(from)
        {
            return self.views.copy([(&target, to), (&source, from)], length, with_unwritten);
        }
        Copied::Nothing
    }

    /// Whether the bytes lie in one page of one segment.
    pub(super) fn is_in_one_page(&self, address: Address, length: u8) -> bool {
        let fits = |end: u64| u64::from(length) <= (end - address.offset).min(PAGE - address.offset % PAGE);
        self.views.can_read(address, length.into())
            || self.regions().end_of_segment(address).is_some_and(fits)
    }
}
