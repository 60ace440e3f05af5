//! A path's memory: one region for each base, in copy-on-write pages.
//!
//! Everything here takes exact addresses and checks no rights. The machine resolves an access first.

mod cells;
mod contents;
mod digest;
mod fingerprint;
mod flat;
mod generations;
mod merge;
mod overlay;
mod page;
mod region;
mod regions;
mod table;
mod trie;
mod view;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use surely_term::Term;

pub use self::cells::Bytes;
pub(crate) use self::cells::{ALL_UNWRITTEN, ALL_WORD};
pub use self::fingerprint::Baseline;
pub(crate) use self::flat::{Flat, Window};
use self::page::Page;
pub use self::region::{Access, Content, Segment, Usage};
pub(crate) use self::region::{Area, Permission, Region};
pub use self::regions::Regions;
pub use self::table::PageTable;
pub(crate) use self::view::{SPREAD, UNCHECKED, View};
use crate::{Abstraction, Address, Base, Engine, Result, Valuation, Value, World};

/// The size of a page.
pub const PAGE: u64 = 4096;

/// Everything that is mapped.
#[derive(Default)]
pub struct Memory {
    /// The bytes of its regions.
    pub pages: PageTable,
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
    fences: Vec<Address>,
}

/// The address of the page that holds a byte, and the byte's place in it.
#[inline(always)]
fn page_of(address: Address) -> (Address, usize) {
    (Address { base: address.base, offset: address.offset & !(PAGE - 1) }, (address.offset % PAGE) as usize)
}

impl Memory {
    /// A copy that shares all pages until one of the two writes.
    pub fn fork(&mut self) -> Self {
        self.flush();
        self.share()
    }

    /// A copy of a memory that has not been used since it was [flushed](Self::flush).
    pub fn share(&self) -> Self {
        Self {
            pages: self.pages.share(),
            flat: self.flat.clone(),
            valuation: self.valuation.clone(),
            fences: self.fences.clone(),
            ..*self
        }
    }

    /// Logs a read of all that can be written, as a copy for a new process makes.
    pub fn note_copy(&mut self) {
        for base in self.pages.bases() {
            self.pages.note(Address { base, offset: 0 }, u64::MAX >> 1, Usage::Read);
        }
    }

    /// An empty memory for another program of the same run.
    pub fn successor(&self) -> Self {
        Self { is_indeterminate: self.is_indeterminate, valuation: self.valuation.clone(), ..Self::default() }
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

    /// What is mapped or allocated.
    #[inline(always)]
    pub fn regions(&self) -> Regions<'_> {
        self.pages.regions()
    }

    #[inline(always)]
    pub(crate) fn arrangement(&self) -> u64 {
        self.arrangement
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
        self.pages.region_mut(base, range.clone()).relabel(range, &Content::Unwritten);
    }

    /// Undoes [`mark_mapped`](Self::mark_mapped), so that the system hears of each access.
    pub fn mark_unmodelled(&mut self, base: Base, range: Range<u64>) {
        self.pages.region_mut(base, range.clone()).relabel(range, &Content::Unmodelled);
    }

    /// Has any access to a range refute an abstraction, unless the C library makes it.
    pub fn mark_private(&mut self, base: Base, range: Range<u64>, abstraction: Abstraction) {
        let (entry, pages) = ((range.clone(), abstraction), range.start & !(PAGE - 1)..range.end);
        if self.regions().region(base).is_some_and(|region| !region.private.contains(&entry)) {
            self.pages.region_mut(base, pages).private.push(entry);
        }
    }

    pub(crate) fn add_fence(&mut self, byte: Address) {
        if self.regions().segment(byte).is_some() && !self.fences.contains(&byte) {
            self.pages.region_mut(byte.base, byte.offset..byte.offset + 1).fences.push(byte.offset);
            self.fences.push(byte);
        }
    }

    /// Removes all [fences](crate::Machine::add_fence).
    #[inline]
    pub fn remove_fences(&mut self) {
        while let Some(byte) = self.fences.pop() {
            if self.regions().segment(byte).is_some() {
                self.pages.region_mut(byte.base, byte.offset..byte.offset + 1).fences.clear();
            }
        }
    }

    /// Has the mapped pages of a range hold luck until they are written, but for those that have been touched.
    pub fn mark_unwritten(&mut self, world: &World, base: Base, range: Range<u64>, touched: Range<u64>) {
        for offset in touched.clone().step_by(PAGE as usize) {
            self.pages.page(world, page_of(Address { base, offset }).0);
        }
        self.pages.discard(base, range.start..touched.start);
        self.mark_mapped(base, range);
    }

    /// What some bytes hold, if they can be read. It leaves no trace in the log.
    pub fn peek(&mut self, world: &World, address: Address, length: u8) -> Option<Value> {
        let log = self.pages.set_log(None);
        let is_readable = self.regions().reach(address, Usage::Read) >= length.into();
        let value = is_readable.then(|| self.read(world, address, length));
        // The view that it has opened is not in the log.
        if log.as_ref().is_some_and(|it| it.is_shared() && !it.is_exact()) {
            self.flush();
        }
        self.pages.set_log(log);
        value
    }

    /// The bases of the pointers that a region holds.
    pub fn pointees(&self, base: Base) -> Vec<Base> {
        let mut found = Vec::new();
        let visit = |page: &Page| found.extend(page.pointers().filter_map(|it| Some(it.as_address()?.base)));
        self.pages.contents().visit_pages(base, visit);
        found
    }

    /// Changes what whole pages allow.
    pub fn protect(&mut self, world: &World, base: Base, range: Range<u64>, access: Access) {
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
        self.pages.note(Address { base, offset: range.start }, range.end - range.start, Usage::Write);
        let has_code = |segments: &[Segment]| segments.iter().any(|segment| segment.access.execute);
        let mut arrangement = self.arrangement;
        self.pages.region_mut(base, range.clone()).edit_segments(range, |old| {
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
        if size == Value::Number(greatest) && greatest <= PAGE {
            let new_page = if content == Content::Zero { Page::zeros } else { Page::unwritten };
            self.pages.add_small(world, base, new_page(greatest as usize, world.word()));
        } else {
            self.pages
                .add_region(base, Region::block(size, Segment::new(0..greatest, Access::DATA, content)));
        }
    }

    /// Leaves of a block only its place: `size` bytes that can be read, and hold new luck.
    pub fn retire(&mut self, base: Base, size: Value, greatest: u64) {
        self.pages.remove(base);
        let region = Region::block(size, Segment::new(0..greatest, Access::READ, Content::Unwritten));
        self.pages.add_region(base, Region { is_freed: true, ..region });
    }

    /// Gives a new block the first `length` bytes of the one that it replaces. Unwritten bytes stay unwritten.
    pub fn copy_block(&mut self, engine: &Engine<'_>, from: Base, to: Base, length: u64) -> Result<()> {
        let world = engine.world;
        self.pages.set_replaced(world, to, Some(from));
        self.pages.note(Address { base: from, offset: 0 }, length, Usage::Read);
        for offset in (0..length).step_by(PAGE as usize) {
            engine.check_interrupt()?;
            let (source, kept) = (Address { base: from, offset }, (length - offset).min(PAGE));
            let is_unwritten = self.pages.existing_page(source).is_none()
                && self
                    .regions()
                    .segment(source)
                    .is_some_and(|segment| segment.content == Content::Unwritten);
            if !is_unwritten {
                self.pages.copy_page(world, Address { base: to, offset }, source, kept);
            }
        }
        Ok(())
    }

    /// In a long run, stores a number that was just read out of a term, such as a field that was copied with its
    /// padding. Compiled code can then read it.
    #[inline]
    pub(crate) fn keep_plain(&mut self, world: &World, address: Address, length: u8, value: Value) {
        if self.is_indeterminate
            && !self.pages.is_shared()
            && value.as_number().is_some()
            && self.pages.read_cached(address, length).is_none()
        {
            let word = Address { offset: address.offset & !(u64::from(world.word()) - 1), ..address };
            if !matches!(self.pages.read_cached(word, world.word()), Some(Value::Pointer(..))) {
                self.write(world, address, length, value);
            }
        }
    }

    /// Reads up to 8 bytes. Those that are unwritten, or outside every segment, are luck.
    pub fn read(&mut self, world: &World, address: Address, length: u8) -> Value {
        self.pages.note(address, length.into(), Usage::Read);
        let stored = self.read_stored(world, address, length);
        let (Some(valuation), Value::Term(_)) = (&self.valuation, stored) else { return stored };
        let value = valuation.simplify(world, stored);
        // So that compiled code can read it next time.
        if value.as_number().is_some() && self.pages.is_in_one_page(address, length) {
            self.write(world, address, length, value);
        }
        value
    }

    fn read_stored(&mut self, world: &World, address: Address, length: u8) -> Value {
        if !self.pages.is_in_one_page(address, length) {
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
                if self.pages.page(world, page).has_indeterminate_word(at) {
                    self.pages.edit(world, page, |page| page.split_word(at));
                }
            }
            return self.pages.page(world, page).read(world, at, length.into());
        }
        let found = self.pages.page(world, page);
        let unwritten: SmallVec<[usize; 8]> =
            (at..at + usize::from(length)).filter(|&at| found.is_unwritten(at)).collect();
        if unwritten.is_empty() {
            return found.read(world, at, length.into());
        }
        self.unwritten_reads += unwritten.len() as u64;
        let luck = |at| (at, self.draw_unwritten(world, page.plus(at as u64)));
        let drawn: SmallVec<[(usize, Value); 8]> = unwritten.into_iter().map(luck).collect();
        self.pages.edit(world, page, |found| {
            drawn.into_iter().for_each(|(at, byte)| found.write(world, at, 1, byte));
            found.read(world, at, length.into())
        })
    }

    fn draw_unwritten(&self, world: &World, byte: Address) -> Value {
        match &self.valuation {
            Some(valuation) if valuation.zeroes_memory(world) => Value::Number(0),
            Some(valuation) => valuation.fix(world, world.unwritten_byte(byte, self.pages.generation(byte))),
            None => world.unwritten_byte(byte, self.pages.generation(byte)),
        }
    }

    /// Like [`read`](Self::read), through a view if it can be.
    #[inline]
    pub(crate) fn read_quickly(&mut self, world: &World, address: Address, length: u8) -> Value {
        self.pages
            .load_simple(world, address, length)
            .or_else(|| self.pages.read_indeterminate(address, length).filter(|_| self.is_indeterminate))
            .unwrap_or_else(|| self.read(world, address, length))
    }

    /// Writes up to 8 mapped bytes.
    pub fn write(&mut self, world: &World, address: Address, length: u8, value: Value) {
        let value = self.valuation.as_ref().map_or(value, |valuation| valuation.simplify(world, value));
        self.pages.note(address, length.into(), Usage::Write);
        if self.pages.write_cached(address, length, value) {
            return;
        }
        if length == 1 || self.pages.is_in_one_page(address, length) {
            let (page, at) = page_of(address);
            self.pages.edit(world, page, |page| page.write(world, at, length.into(), value));
        } else {
            for index in 0..length {
                self.write(world, address.plus(index.into()), 1, world.extract(value, 8 * index, 8));
            }
        }
    }

    /// Writes plain bytes to mapped memory.
    pub fn write_bytes(&mut self, world: &World, mut address: Address, mut bytes: &[u8]) {
        self.pages.note(address, bytes.len() as u64, Usage::Write);
        while !bytes.is_empty() {
            let (page, at) = page_of(address);
            let count = self.pages.edit(world, page, |page| page.write_bytes(at, bytes));
            (address, bytes) = (address.plus(count as u64), &bytes[count..]);
        }
    }

    /// Mapped bytes, if all are plain.
    fn plain_bytes(&mut self, world: &World, from: Address, length: usize) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let next = from.plus(bytes.len() as u64);
            let (page, at) = self.regions().end_of_segment(next).map(|_| page_of(next))?;
            bytes.extend_from_slice(self.pages.page(world, page).plain_bytes(at, length - bytes.len())?);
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

    /// Like [`copy`](Self::copy), if each side lies in one page that allows it in all runs, and holds no term.
    #[inline]
    pub fn copy_simple(&mut self, world: &World, to: Address, from: Address, length: u64) -> bool {
        self.pages.copy(world, [to, from], length, self.is_indeterminate)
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
        for page in self.pages.contents().pages_where(is_changed) {
            self.pages.edit(world, page, |page| page.rewrite(&change, &change_term));
        }
    }
}
