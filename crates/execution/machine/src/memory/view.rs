//! The pages in use, by the addresses of their arrays: for compiled code, and for the interpreter's simple accesses.
//!
//! A view borrows nothing, so [`PageTable`](super::PageTable) upholds what the borrow checker would: it closes or replaces
//! the view of a page whenever the page moves, is dropped or comes to be shared. The gain is that an access needs no
//! search and no reference count.

#![allow(unsafe_code)]

use std::ops::Range;
use std::{ptr, slice};

use super::PAGE;
use super::cells::{Bytes, Cells, PLAIN, TERM, UNWRITTEN, VALUE, WORD, union};
use super::page::Room;
use crate::{Address, Base, Value};

/// The table starts small, since most paths soon fork. It grows while its lines are fought over.
const FEWEST_LINES: usize = 256;
const MOST_LINES: usize = 1 << 14;
/// How many lines apart the first pages of consecutive bases are.
pub(crate) const SPREAD: usize = 0x278d_de6d;

/// Compiled code checks only the last of up to so many bytes against the start of a view.
pub(crate) const UNCHECKED: usize = 256;

/// The addresses in it are good until the page leaves its line or changes by more than a simple write.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct View {
    /// The [head](Base::head) of the page's base, and the offset from there of the first byte that it shows. That is
    /// the page's first, unless the view has been [narrowed](Views::narrow).
    pub head: u64,
    pub start: u64,
    /// How many of its first bytes can be read without a further check, and how many written.
    pub readable: usize,
    pub writable: usize,
    pub bytes: usize,
    /// Zero if the page has no room for kinds, until that is replaced by the address of a page of zeros.
    pub kinds: usize,
    /// Zero if it has no room for words.
    pub words: usize,
}

/// What has come of a copy.
#[derive(PartialEq, Eq)]
pub(super) enum Copied {
    All,
    /// Nothing, since the destination has less room than this.
    Lacks(Room),
    Nothing,
}

#[derive(Default)]
pub(super) struct Views {
    /// As many as a power of two or, while the path rests, none.
    lines: Vec<View>,
    /// The kinds of the pages that have none. Only zeros are ever written to it.
    all_plain: Vec<u8>,
    /// The size of a word, once a view has been opened.
    word: u8,
    evictions: usize,
    /// How many lines to start with, when the path next runs.
    wanted: usize,
}

#[inline(always)]
fn element(array: usize, index: usize) -> *mut u8 {
    ptr::with_exposed_provenance_mut(array + index)
}

impl View {
    #[inline(always)]
    fn base(&self) -> Base {
        Base((self.head >> 32) as u32)
    }

    #[inline(always)]
    fn is_of(&self, address: Address) -> bool {
        self.base() == address.base && self.start ^ address.offset < PAGE
    }

    #[inline(always)]
    fn shows(&self, address: Address) -> bool {
        self.is_of(address) && self.start <= address.offset
    }

    /// The place in its arrays of a byte that it shows.
    #[inline(always)]
    fn at(&self, address: Address) -> usize {
        (address.offset - self.start) as usize
    }

    /// The lengths of the arrays, for so many bytes.
    #[inline(always)]
    fn arrays(&self, length: usize, word: u8) -> [(*mut u8, usize); 3] {
        let words = if self.words == 0 { 0 } else { (length >> word.trailing_zeros()) * VALUE };
        let words = (element(self.words.max(1), 0), words);
        [(element(self.bytes, 0), length), (element(self.kinds, 0), length), words]
    }
}

impl Views {
    #[inline(always)]
    fn line_of(&self, address: Address) -> usize {
        let spread = (address.base.0 as usize).wrapping_mul(SPREAD);
        ((address.offset / PAGE) as usize).wrapping_add(spread) & self.lines.len().wrapping_sub(1)
    }

    #[inline(always)]
    fn find(&self, address: Address) -> Option<&View> {
        self.lines.get(self.line_of(address)).filter(|view| view.shows(address))
    }

    #[inline(always)]
    pub fn can_read(&self, address: Address, length: usize) -> bool {
        self.find(address).is_some_and(|view| view.at(address) + length <= view.readable)
    }

    #[inline(always)]
    pub fn can_write(&self, address: Address, length: usize) -> bool {
        self.find(address).is_some_and(|view| view.at(address) + length <= view.writable)
    }

    /// The lines, of which there is at least one. Only this moves them, once they exist.
    #[inline(always)]
    pub fn lines(&mut self) -> &[View] {
        if self.evictions >= self.lines.len() {
            self.grow();
        }
        &self.lines
    }

    pub fn are_closed(&self) -> bool {
        self.lines.is_empty()
    }

    /// Closes all views and frees the table. It starts again at half its size, in case it was needed.
    pub fn flush(&mut self) {
        if !self.lines.is_empty() {
            *self = Self { wanted: self.lines.len() / 2, ..Self::default() };
        }
    }

    #[cold]
    fn grow(&mut self) {
        let count = (4 * self.lines.len()).max(self.wanted).clamp(FEWEST_LINES, MOST_LINES);
        self.evictions = 0;
        self.all_plain.resize(PAGE as usize, PLAIN);
        if count > self.lines.len() {
            for view in std::mem::replace(&mut self.lines, vec![View::default(); count]) {
                let line = self.line_of(Address { base: view.base(), offset: view.start });
                if view.bytes != 0 {
                    self.lines[line] = view;
                }
            }
        }
    }

    /// Puts the view of a page in its line, for so many bytes that may be read and written.
    #[inline(always)]
    pub fn open(&mut self, page: Address, view: View, [readable, writable]: [usize; 2], word: u8) {
        if self.lines.is_empty() {
            self.grow();
        }
        let (line, all_plain) = (self.line_of(page), self.all_plain.as_mut_ptr().expose_provenance());
        let line = &mut self.lines[line];
        self.evictions += usize::from(line.bytes != 0 && !line.is_of(page));
        self.word = word;
        *line = View {
            head: page.base.head(),
            start: page.offset & !(PAGE - 1),
            readable: view.readable.min(readable),
            writable: view.writable.min(writable),
            kinds: if view.kinds == 0 { all_plain } else { view.kinds },
            ..view
        };
    }

    #[inline(always)]
    pub fn close(&mut self, page: Address) {
        let line = self.line_of(page);
        if let Some(view) = self.lines.get_mut(line).filter(|view| view.is_of(page)) {
            *view = View::default();
        }
    }

    /// Closes the views of the pages that have any of these offsets.
    pub fn close_all(&mut self, base: Base, offsets: Range<u64>) {
        let pages = offsets.start / PAGE..offsets.end.div_ceil(PAGE);
        if pages.end.saturating_sub(pages.start) < self.lines.len() as u64 {
            pages.for_each(|page| self.close(Address { base, offset: page * PAGE }));
        } else {
            let is_within = |view: &&mut View| view.base() == base && pages.contains(&(view.start / PAGE));
            self.lines.iter_mut().filter(is_within).for_each(|view| *view = View::default());
        }
    }

    /// The part of a page that may be read, unless that is nothing.
    #[inline(always)]
    fn cells(&self, view: &View) -> Option<Cells<&[u8]>> {
        (view.readable > 0).then(|| {
            // SAFETY: The page of an open view is in place, and no `&mut` to it lives while `self` is borrowed.
            let read = |(start, length): (*mut u8, _)| unsafe { slice::from_raw_parts(start, length) };
            let [bytes, kinds, words] = view.arrays(view.readable, self.word);
            Cells { bytes: read(bytes), kinds: read(kinds), words: read(words), word: self.word }
        })
    }

    /// The part that may be written, and an address's place in it.
    #[inline(always)]
    fn cells_mut(&mut self, address: Address) -> Option<(Cells<&mut [u8]>, usize)> {
        let view = self.find(address).filter(|view| view.writable > 0)?;
        // SAFETY: As above, and a page is writable only while nothing shares it. The arrays do not overlap.
        let write = |(start, length)| unsafe { slice::from_raw_parts_mut(start, length) };
        let [bytes, kinds, words] = view.arrays(view.writable, self.word);
        let cells = Cells { bytes: write(bytes), kinds: write(kinds), words: write(words), word: self.word };
        Some((cells, view.at(address)))
    }

    #[inline(always)]
    pub fn read(&self, address: Address, length: usize) -> Option<Value> {
        let view = self.find(address)?;
        self.cells(view)?.read(view.at(address), length)
    }

    #[inline(always)]
    pub fn read_indeterminate(&self, address: Address, length: usize) -> Option<Value> {
        let view = self.find(address)?;
        self.cells(view)?.read_indeterminate(view.at(address), length)
    }

    #[inline(always)]
    pub fn write(&mut self, address: Address, length: usize, value: Value) -> bool {
        self.cells_mut(address).is_some_and(|(mut cells, at)| cells.write(at, length, value))
    }

    /// A copy of an open view. It stays good while other views are opened for reading, even in its line.
    #[inline(always)]
    pub fn held(&self, address: Address) -> Option<View> {
        self.find(address).copied()
    }

    /// The bytes from an address on, through the view that was just [held](Self::held) for it.
    #[inline(always)]
    pub fn bytes(&self, view: &View, address: Address) -> Option<Bytes<'_>> {
        let at = view.at(address);
        let Cells { bytes, kinds, .. } = self.cells(view).filter(|_| at < view.readable)?;
        Some(Bytes { numbers: &bytes[at..], kinds: &kinds[at..] })
    }

    #[inline(always)]
    pub fn fill(&mut self, address: Address, length: usize, byte: u8) -> bool {
        let Some((cells, at)) =
            self.cells_mut(address).filter(|(cells, at)| at + length <= cells.bytes.len())
        else {
            return false;
        };
        cells.bytes[at..at + length].fill(byte);
        cells.kinds[at..at + length].fill(PLAIN);
        true
    }

    /// The view of an address, if it can be written and has kinds of its own.
    #[inline(always)]
    fn with_kinds(&mut self, address: Address) -> Option<&mut View> {
        let (line, all_plain) = (self.line_of(address), self.all_plain.as_ptr().addr());
        let is_fit =
            |it: &&mut View| it.shows(address) && it.at(address) < it.writable && it.kinds != all_plain;
        self.lines.get_mut(line).filter(is_fit)
    }

    /// Makes the bytes of a page that are below an address unwritten, if its view allows that.
    #[inline(always)]
    pub fn forget_below(&mut self, address: Address) -> bool {
        let Some(view) = self.with_kinds(address) else { return false };
        let before = ((view.start % PAGE) as usize).min(UNCHECKED);
        // SAFETY: The page is in place and nothing shares it. It has `before` bytes before those that the view shows.
        unsafe { element(view.kinds - before, 0).write_bytes(UNWRITTEN, before + view.at(address)) };
        true
    }

    /// Lets the view of a page whose bytes below an address are unwritten start near there. While it does, nothing can
    /// write further down, and so there is less to forget.
    pub fn narrow(&mut self, address: Address) {
        let word = self.word;
        if let Some(view) = self.with_kinds(address).filter(|view| view.readable == view.writable) {
            let cut = view.at(address).saturating_sub(UNCHECKED) / 64 * 64;
            (view.start, view.bytes, view.kinds) =
                (view.start + cut as u64, view.bytes + cut, view.kinds + cut);
            (view.readable, view.writable) = (view.readable - cut, view.writable - cut);
            view.words += if view.words == 0 { 0 } else { cut / usize::from(word) * VALUE };
        }
    }

    /// Copies numbers and whole words between [held](Self::held) views, which may be of one page. Unwritten bytes
    /// are copied as such if they count as indeterminate.
    #[inline(always)]
    pub fn copy(
        &mut self,
        [to, from]: [(&View, Address); 2],
        length: usize,
        is_indeterminate: bool,
    ) -> Copied {
        let ((to, to_at), (from, from_at)) = ((to.0, to.0.at(to.1)), (from.0, from.0.at(from.1)));
        let fits = to_at + length <= to.writable && from_at + length <= from.readable;
        let Some(source) = self.cells(from).filter(|_| fits) else { return Copied::Nothing };
        let (kinds, word) = (&source.kinds[from_at..from_at + length], usize::from(self.word));
        let mut words = None;
        match union(kinds) {
            PLAIN => {}
            all if all >= TERM || all & UNWRITTEN != 0 && !is_indeterminate => return Copied::Nothing,
            UNWRITTEN if to.kinds == self.all_plain.as_ptr().addr() => return Copied::Lacks(Room::Kinds),
            UNWRITTEN => {}
            _ if to_at.wrapping_sub(from_at) & (word - 1) == 0 => {
                let head = (from_at.next_multiple_of(word) - from_at).min(length);
                let end = length - ((length - head) & (word - 1));
                if union(&kinds[..head]) | union(&kinds[end..]) >= WORD {
                    return Copied::Nothing;
                } else if to.words == 0 {
                    return Copied::Lacks(Room::Words);
                }
                words = Some([to_at + head, from_at + head, end - head].map(|it| source.place_of_word(it)));
            }
            _ => return Copied::Nothing,
        }
        // SAFETY: Both pages are in place, the ranges lie within them, and nothing shares the destination. Kinds that
        // are not plain go only to a page that has kinds of its own.
        unsafe {
            ptr::copy(element(from.bytes, from_at), element(to.bytes, to_at), length);
            ptr::copy(element(from.kinds, from_at), element(to.kinds, to_at), length);
            if let Some([to_at, from_at, length]) = words {
                ptr::copy(element(from.words, from_at), element(to.words, to_at), length);
            }
        }
        Copied::All
    }
}
