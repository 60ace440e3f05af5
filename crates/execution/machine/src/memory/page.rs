//! A page: plain bytes, with overlays for pointers and terms that exist only once they are needed.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::OnceLock;

use surely_term::Term;
use triomphe::{Arc, HeaderSlice};

use super::cells::{
    ALL_UNWRITTEN, ALL_WORD, Cells, ONES, PLAIN, TERM, UNWRITTEN, VALUE, WORD, number, put, union,
};
use super::fingerprint::abstraction;
use super::overlay::TermOverlay;
use super::{PAGE, View};
use crate::{Base, Digester, Value, World};

/// How many bytes are compared at once.
pub(super) const SPAN: usize = 64;
/// A page of up to so many bytes has room for pointers from the start. Most blocks that small get one at once.
const EAGER: usize = 512;

const ALL_TERM: u64 = u64::from_le_bytes([TERM; 8]) + u64::from_le_bytes([0, 1, 2, 3, 4, 5, 6, 7]);
/// As many as the arrays of a page have, with the smallest words.
static ZEROS: [u8; PAGE as usize * (2 + VALUE / 4)] = [0; PAGE as usize * (2 + VALUE / 4)];

/// Up to 4,096 bytes, whose arrays follow one another in one allocation. Copies share it until one is changed.
///
/// The last page of a block is short, so a page's bounds are the block's too.
#[derive(Clone, Debug)]
pub(super) struct Page(Arc<HeaderSlice<Header, [u8]>>);

#[derive(Debug)]
struct Header {
    length: u16,
    word: u8,
    room: Room,
    /// If the page is a small block: the one that it has replaced, or else the absolute base. Here it takes no room.
    replaced: Base,
    /// The whole term of which each byte is a part.
    terms: Option<Box<TermOverlay>>,
    /// What has been worked out of it since it was last opened for writing.
    summary: OnceLock<Box<Summary>>,
}

/// The last of the arrays that a page has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Room {
    Bytes,
    Kinds,
    Words,
}

#[derive(Debug, Default)]
struct Summary {
    changes: OnceLock<Vec<(usize, u64)>>,
    digest: OnceLock<u128>,
}

impl Header {
    /// How far apart the arrays start, so that each is aligned.
    #[inline(always)]
    fn stride(&self) -> usize {
        usize::from(self.length).next_multiple_of(8)
    }

    /// The lengths of the bytes and of the kinds.
    #[inline(always)]
    fn lengths(&self) -> [usize; 2] {
        [self.length.into(), if self.room >= Room::Kinds { self.length.into() } else { 0 }]
    }
}

impl Page {
    #[inline]
    fn new(length: usize, word: u8, room: Room) -> Self {
        let room = if length <= EAGER { Room::Words } else { room };
        let (replaced, summary) = (Base::ABSOLUTE, OnceLock::new());
        let header = Header { length: length as u16, word, room, replaced, terms: None, summary };
        let strides = match room {
            Room::Bytes => 1,
            Room::Kinds => 2,
            Room::Words => 2 + (VALUE >> word.trailing_zeros()),
        };
        let size = header.stride() * strides;
        Self(Arc::from_header_and_slice(header, &ZEROS[..size]))
    }

    #[inline]
    pub fn zeros(length: usize, word: u8) -> Self {
        Self::new(length, word, Room::Bytes)
    }

    #[inline]
    pub fn unwritten(length: usize, word: u8) -> Self {
        let mut page = Self::new(length, word, Room::Kinds);
        page.forget(0..length);
        page
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.header.length.into()
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        !self.0.is_unique()
    }

    #[inline(always)]
    fn cells(&self) -> Cells<&[u8]> {
        let HeaderSlice { header, slice } = &*self.0;
        let (bytes, rest) = slice.split_at(header.stride());
        let ((kinds, words), lengths) = (rest.split_at(header.stride().min(rest.len())), header.lengths());
        Cells { bytes: &bytes[..lengths[0]], kinds: &kinds[..lengths[1]], words, word: header.word }
    }

    /// All that can be changed, with at least this much room. It may have moved.
    #[inline(always)]
    fn parts_mut(&mut self, room: Room) -> (Cells<&mut [u8]>, &mut Option<Box<TermOverlay>>) {
        if self.0.header.room < room || self.is_shared() {
            self.reallocate(room);
        }
        let HeaderSlice { header, slice } = Arc::get_mut(&mut self.0).expect("no copy shares it now");
        header.summary.take();
        let (stride, lengths) = (header.stride(), header.lengths());
        let (bytes, rest) = slice.split_at_mut(stride);
        let (kinds, words) = rest.split_at_mut(stride.min(rest.len()));
        let (bytes, kinds) = (&mut bytes[..lengths[0]], &mut kinds[..lengths[1]]);
        (Cells { bytes, kinds, words, word: header.word }, &mut header.terms)
    }

    #[inline(always)]
    fn cells_mut(&mut self, room: Room) -> Cells<&mut [u8]> {
        self.parts_mut(room).0
    }

    #[inline(never)]
    fn reallocate(&mut self, room: Room) {
        let HeaderSlice { header: old, slice } = &*self.0;
        if room <= old.room {
            let header = Header { terms: old.terms.clone(), summary: OnceLock::new(), ..*old };
            self.0 = Arc::from_header_and_slice(header, slice);
        } else {
            let mut new = Self::new(self.len(), old.word, room);
            let own = Arc::get_mut(&mut new.0).expect("it is new");
            own.slice[..slice.len()].copy_from_slice(slice);
            (own.header.terms, own.header.replaced) = (old.terms.clone(), old.replaced);
            *self = new;
        }
    }

    pub fn replaced(&self) -> Base {
        self.0.header.replaced
    }

    pub fn set_replaced(&mut self, block: Base) {
        self.parts_mut(Room::Bytes);
        Arc::get_mut(&mut self.0).expect("no copy shares it now").header.replaced = block;
    }

    fn term_at(&self, at: usize) -> Term {
        self.0.header.terms.as_ref().expect("a byte of a term has an overlay")[at]
    }

    pub fn is_unwritten(&self, at: usize) -> bool {
        self.cells().kind(at) == UNWRITTEN
    }

    /// Reads bytes, of which those that are unwritten are indeterminate.
    pub fn read(&self, world: &World, at: usize, length: usize) -> Value {
        let cells = self.cells();
        if let Some(value) = cells.read(at, length) {
            return value;
        }
        let (mut value, mut done) = (Value::Number(0), 0);
        while done < length {
            let start = at + done;
            let size = self.piece_length(start).min(length - done);
            let bits = 8 * size as u8;
            let piece = match cells.kind(start) {
                PLAIN => Value::Number(cells.bytes[start].into()),
                UNWRITTEN => Value::indeterminate(1),
                WORD => world.extract(cells.word_at(start), 8 * (start as u8 % cells.word), bits),
                kind => world.extract(Value::Term(self.term_at(start)), 8 * (kind - TERM), bits),
            };
            let below = 8 * done as u8;
            value = if done == 0 { piece } else { world.concat(piece, value, below, below + bits) };
            done += size;
        }
        value
    }

    /// How many bytes from `at` on are consecutive parts of one value.
    pub fn piece_length(&self, at: usize) -> usize {
        let cells = self.cells();
        let kind = cells.kind(at);
        let continues = |&step: &usize| match kind {
            PLAIN | UNWRITTEN => false,
            WORD => {
                cells.kind(at + step) == WORD && cells.place_of_word(at + step) == cells.place_of_word(at)
            }
            _ => cells.kind(at + step) == kind + step as u8 && self.term_at(at + step) == self.term_at(at),
        };
        1 + (1..8).take_while(continues).count()
    }

    pub fn write(&mut self, world: &World, at: usize, length: usize, value: Value) {
        let room = match value {
            Value::Number(_) => Room::Bytes,
            Value::Term(_) | Value::Indeterminate { .. } => Room::Kinds,
            _ if self.cells().is_word(at, length) => Room::Words,
            _ => Room::Kinds,
        };
        let (mut cells, terms) = self.parts_mut(room);
        if let Value::Indeterminate { unknown, known } = value {
            cells.write_indeterminate(at, length, unknown, known);
        } else if !cells.write(at, length, value) {
            terms.get_or_insert_default().set(at..at + length, world.term(value, 8 * length as u8));
            put(&mut cells.kinds[at..at + length], ALL_TERM);
        }
    }

    /// Whether compiled code has stored an indeterminate value as the word that a byte is in.
    pub fn has_indeterminate_word(&self, at: usize) -> bool {
        let cells = self.cells();
        cells.kind(at) == WORD && matches!(cells.word_at(at), Value::Indeterminate { .. })
    }

    /// Gives each byte of such a word its own kind, so that the plain ones can be read as they are.
    pub fn split_word(&mut self, at: usize) {
        let mut cells = self.cells_mut(Room::Bytes);
        let (Value::Indeterminate { unknown, known }, word) = (cells.word_at(at), usize::from(cells.word))
        else {
            return;
        };
        for (index, at) in (at / word * word..).take(word).enumerate() {
            if cells.kind(at) == WORD {
                cells.write_indeterminate(at, 1, unknown >> index, known >> (8 * index));
            }
        }
    }

    /// Up to `most` bytes from `at` on, if they are all plain.
    pub fn plain_bytes(&self, at: usize, most: usize) -> Option<&[u8]> {
        let (cells, span) = (self.cells(), at..self.len().min(at + most));
        (union(cells.kinds.get(span.clone()).unwrap_or_default()) == PLAIN).then(|| &cells.bytes[span])
    }

    /// Stores as many of the bytes as there is room for, and tells how many.
    pub fn write_bytes(&mut self, at: usize, bytes: &[u8]) -> usize {
        let span = at..self.len().min(at + bytes.len());
        assert!(!span.is_empty(), "an access is resolved before it is made");
        let cells = self.cells_mut(Room::Bytes);
        cells.bytes[span.clone()].copy_from_slice(&bytes[..span.len()]);
        cells.kinds.get_mut(span.clone()).unwrap_or_default().fill(PLAIN);
        span.len()
    }

    /// The page's arrays, for reading.
    #[inline(always)]
    pub fn view(&self) -> View {
        let Cells { bytes, kinds, words, .. } = self.cells();
        let [bytes, kinds, words] =
            [bytes, kinds, words].map(|it| if it.is_empty() { 0 } else { it.as_ptr().expose_provenance() });
        View { readable: self.len(), bytes, kinds, words, ..View::default() }
    }

    /// The same, for writing too.
    #[inline(always)]
    pub fn view_mut(&mut self, room: Room) -> View {
        let length = self.len();
        let Cells { bytes, kinds, words, .. } = self.cells_mut(room);
        let address = |it: &mut [u8]| if it.is_empty() { 0 } else { it.as_mut_ptr().expose_provenance() };
        let (bytes, kinds, words) = (address(bytes), address(kinds), address(words));
        View { readable: length, writable: length, bytes, kinds, words, ..View::default() }
    }

    /// Makes some bytes unwritten.
    #[inline(always)]
    pub fn forget(&mut self, bytes: Range<usize>) {
        self.cells_mut(Room::Kinds).kinds[bytes].fill(UNWRITTEN);
    }

    /// Gives the first `length` bytes of a new page what those of another hold.
    pub fn copy_start(&mut self, other: &Self, length: usize) {
        let theirs = other.cells();
        let (ours, terms) = self.parts_mut(other.0.header.room);
        ours.bytes[..length].copy_from_slice(&theirs.bytes[..length]);
        match theirs.kinds.get(..length) {
            Some(kinds) => ours.kinds[..length].copy_from_slice(kinds),
            None => ours.kinds.get_mut(..length).unwrap_or_default().fill(PLAIN),
        }
        let words = theirs.place_of_word(length.next_multiple_of(8)).min(theirs.words.len());
        ours.words[..words].copy_from_slice(&theirs.words[..words]);
        terms.clone_from(&other.0.header.terms);
    }

    /// Whether the byte at `at` is plainly the same in both pages.
    pub fn agrees(&self, other: &Self, at: usize) -> bool {
        let (ours, theirs) = (self.cells(), other.cells());
        ours.kind(at) == theirs.kind(at)
            && match ours.kind(at) {
                PLAIN => ours.bytes[at] == theirs.bytes[at],
                UNWRITTEN => true,
                WORD => ours.word_at(at) == theirs.word_at(at),
                _ => self.term_at(at) == other.term_at(at),
            }
    }

    /// Whether the [`SPAN`] bytes from `at` on hold the same numbers and words in both pages, and no term.
    pub fn agrees_plainly(&self, other: &Self, at: usize) -> bool {
        let (ours, theirs, span) = (self.cells(), other.cells(), at..at + SPAN);
        let [kinds, their_kinds] =
            [&ours, &theirs].map(|it| it.kinds.get(span.clone()).unwrap_or(&[PLAIN; SPAN]));
        let words = ours.place_of_word(span.start)..ours.place_of_word(span.end);
        span.end <= self.len()
            && kinds == their_kinds
            && union(kinds) < TERM
            && (union(kinds) < WORD || ours.words[words.clone()] == theirs.words[words])
            && ours.bytes[span.clone()] == theirs.bytes[span]
    }

    /// A number for the 8 bytes at `at` that does not tell terms apart. It is zero for zeros and for
    /// unwritten bytes.
    fn abstraction(cells: &Cells<&[u8]>, at: usize) -> u64 {
        let bytes = at..cells.bytes.len().min(at + 8);
        let kinds = cells.kinds.get(bytes.clone()).map_or(0, number);
        let is_term = kinds >> TERM.ilog2() & ONES;
        let is_word = kinds >> WORD.ilog2() & !is_term & ONES;
        let is_plain = !(is_term | is_word | kinds) & ONES;
        let words =
            bytes.clone().step_by(cells.word.into()).filter(|start| is_word >> (8 * (start - at)) & 1 == 1);
        let plain = (number(&cells.bytes[bytes]) & (is_plain * 0xff)) ^ (is_term * 0xab);
        words.fold(plain, |sum, start| sum.rotate_left(32) ^ abstraction(cells.word_at(start)))
    }

    /// The place and the abstraction of each 8 bytes whose abstraction was another `before`. The answer is kept
    /// until the page is next opened for writing.
    pub fn changes(&self, before: Option<&Self>) -> &[(usize, u64)] {
        const STRIDE: usize = 128;
        let (now, before) = (self.cells(), before.filter(|it| it.len() == self.len()).map(Self::cells));
        let may_differ = |span: &Range<usize>| {
            let is_all = |page: &Cells<&[u8]>, kind| {
                page.kinds.get(span.clone()).map_or(kind == PLAIN, |it| *it == [kind; STRIDE])
            };
            let earlier = (before.as_ref())
                .map_or(Some(&[0; STRIDE][..]), |it| is_all(it, PLAIN).then(|| &it.bytes[span.clone()]));
            !(is_all(&now, UNWRITTEN) || is_all(&now, PLAIN) && earlier == Some(&now.bytes[span.clone()]))
        };
        self.summary().changes.get_or_init(|| {
            let spans = (0..self.len()).step_by(STRIDE).map(|start| start..self.len().min(start + STRIDE));
            let places = spans.filter(may_differ).flat_map(|span| span.step_by(8));
            let was = |at| before.as_ref().map_or(0, |before| Self::abstraction(before, at));
            let all = places.map(|at| (at, Self::abstraction(&now, at)));
            all.filter(|&(at, now)| now != was(at)).collect()
        })
    }

    fn summary(&self) -> &Summary {
        self.0.header.summary.get_or_init(Box::default)
    }

    /// A hash of what it holds, which is kept likewise.
    pub fn digest(&self) -> u128 {
        *self.summary().digest.get_or_init(|| {
            let (cells, mut digester, mut blanks) = (self.cells(), Digester::default(), [[0_u64; 2]; 8]);
            let kinds = cells.kinds.chunks(8).map(number).chain(std::iter::repeat(0));
            for ((at, bytes), kinds) in (0..).step_by(8).zip(cells.bytes.chunks(8)).zip(kinds) {
                // Most of a page is the same as its first content, which is zero or unwritten.
                if kinds == ALL_UNWRITTEN || kinds == 0 && bytes == [0; 8] {
                    let bits = &mut blanks[at / 512 % 8];
                    bits[usize::from(kinds == 0)] |= 1 << (at / 8 % 64);
                    continue;
                }
                digester.write_u64(kinds);
                match kinds {
                    0 => digester.write(bytes),
                    ALL_WORD if cells.word == 8 => digester.add_value(cells.word_at(at)),
                    _ => (at..at + bytes.len()).for_each(|at| match cells.kind(at) {
                        PLAIN => digester.write_u8(cells.bytes[at]),
                        UNWRITTEN => {}
                        WORD => digester.add_value(cells.word_at(at)),
                        _ => digester.add_value(Value::Term(self.term_at(at))),
                    }),
                }
            }
            std::hash::Hash::hash(&blanks, &mut digester);
            digester.digest()
        })
    }

    /// Applies `change` to every word, and `change_term` to every term.
    pub fn rewrite(&mut self, mut change: impl FnMut(Value) -> Value, change_term: impl FnMut(Term) -> Term) {
        let (mut cells, terms) = self.parts_mut(Room::Bytes);
        for index in 0..cells.words.len() / VALUE {
            let at = index * usize::from(cells.word);
            cells.set_word(at, change(cells.word_at(at)));
        }
        if let Some(terms) = terms {
            terms.rewrite(change_term);
        }
    }

    /// The terms in its overlay, which its bytes hold or have held, some of them more than once.
    pub fn terms(&self) -> impl Iterator<Item = Term> {
        self.0.header.terms.iter().flat_map(|terms| terms.iter())
    }

    /// The pointers that it holds now, each in a whole word.
    pub fn pointers(&self) -> impl Iterator<Item = Value> {
        let (cells, word) = (self.cells(), usize::from(self.0.header.word));
        let words = (0..self.len() / word).filter_map(move |index| cells.read(index * word, word));
        words.filter(|it| matches!(it, Value::Pointer(..)))
    }

    /// The values that its words hold or have held.
    pub fn words(&self) -> impl Iterator<Item = Value> {
        let cells = self.cells();
        (0..cells.words.len() / VALUE).map(move |index| cells.word_at(index * usize::from(cells.word)))
    }
}
