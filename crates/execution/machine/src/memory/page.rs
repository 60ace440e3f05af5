//! A page: plain bytes, with overlays for pointers and terms that exist only once they are needed.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use surely_term::Term;

use super::View;
use super::fingerprint::abstraction;
use super::overlay::TermOverlay;
use crate::{Value, World};

// What each byte is. A byte of a term is `TERM` plus its position in the term.
const PLAIN: u8 = 0;
const UNWRITTEN: u8 = 1;
const WORD: u8 = 2;
const TERM: u8 = 8;

/// How many bytes are compared at once.
pub(super) const SPAN: usize = 64;

/// Up to 4,096 bytes. The last page of a block is short, so a page's bounds are the block's too.
#[derive(Clone, Debug, Default)]
pub(super) struct Page {
    bytes: Vec<u8>,
    /// One for each byte, or none while all are plain.
    kinds: Vec<u8>,
    /// The pointer or unset value that was last stored in each aligned word.
    words: Vec<Value>,
    /// The whole term of which each byte is a part.
    terms: TermOverlay,
    word: u8,
    changes: OnceLock<Arc<[(usize, u64)]>>,
}

#[inline(always)]
fn number(bytes: &[u8]) -> u64 {
    match *bytes {
        [a] => a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}

/// Stores the low bytes of `number`. The cases let the compiler use one move for each usual size.
#[inline(always)]
fn put(bytes: &mut [u8], number: u64) {
    let all = number.to_le_bytes();
    match bytes.len() {
        1 => bytes[0] = all[0],
        4 => bytes.copy_from_slice(&all[..4]),
        8 => bytes.copy_from_slice(&all),
        length => bytes.copy_from_slice(&all[..length]),
    }
}

pub(crate) const ALL_WORD: u64 = u64::from_le_bytes([WORD; 8]);
const ALL_TERM: u64 = u64::from_le_bytes([TERM; 8]) + u64::from_le_bytes([0, 1, 2, 3, 4, 5, 6, 7]);
const ONES: u64 = u64::from_le_bytes([1; 8]);

impl Page {
    pub fn plain(bytes: Vec<u8>, word: u8) -> Self {
        Self { bytes, word, ..Self::default() }
    }

    pub fn unwritten(length: usize, word: u8) -> Self {
        Self { kinds: vec![UNWRITTEN; length], ..Self::plain(vec![0; length], word) }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    #[inline(always)]
    fn is_word(&self, at: usize, length: usize) -> bool {
        length == usize::from(self.word) && at & (length - 1) == 0
    }

    #[inline(always)]
    fn word_index(&self, at: usize) -> usize {
        at >> self.word.trailing_zeros()
    }

    fn kind(&self, at: usize) -> u8 {
        self.kinds.get(at).copied().unwrap_or(PLAIN)
    }

    pub fn is_unwritten(&self, at: usize) -> bool {
        self.kind(at) == UNWRITTEN
    }

    /// The number or the whole word that is there, if one is.
    #[inline(always)]
    pub fn read_simple(&self, at: usize, length: usize) -> Option<Value> {
        let bytes = self.bytes.get(at..at + length)?;
        match self.kinds.get(at..at + length).map_or(0, number) {
            0 => Some(Value::Number(number(bytes))),
            kinds if self.is_word(at, length) && kinds == ALL_WORD >> (64 - 8 * length) => {
                Some(self.words[self.word_index(at)])
            }
            _ => None,
        }
    }

    /// Reads bytes that have all been written.
    pub fn read(&self, world: &World, at: usize, length: usize) -> Value {
        if let Some(value) = self.read_simple(at, length) {
            return value;
        }
        let (mut value, mut done) = (Value::Number(0), 0);
        while done < length {
            let start = at + done;
            let size = self.piece_length(start).min(length - done);
            let bits = 8 * size as u8;
            let piece = match self.kind(start) {
                PLAIN | UNWRITTEN => Value::Number(self.bytes[start].into()),
                WORD => {
                    world.extract(self.words[self.word_index(start)], 8 * (start as u8 % self.word), bits)
                }
                kind => world.extract(Value::Term(self.terms[start]), 8 * (kind - TERM), bits),
            };
            let below = 8 * done as u8;
            value = if done == 0 { piece } else { world.concat(piece, value, below, below + bits) };
            done += size;
        }
        value
    }

    /// How many bytes from `at` on are consecutive parts of one value.
    pub fn piece_length(&self, at: usize) -> usize {
        let kind = self.kind(at);
        let continues = |&step: &usize| match kind {
            PLAIN | UNWRITTEN => false,
            WORD => self.kind(at + step) == WORD && self.word_index(at + step) == self.word_index(at),
            _ => self.kind(at + step) == kind + step as u8 && self.terms[at + step] == self.terms[at],
        };
        1 + (1..8).take_while(continues).count()
    }

    /// Stores a number or a whole word, unless that needs more room or a term.
    #[inline(always)]
    pub fn write_simple(&mut self, at: usize, length: usize, value: Value) -> bool {
        let (is_word, index) = (self.is_word(at, length), self.word_index(at));
        let Some(bytes) = self.bytes.get_mut(at..at + length) else { return false };
        let kinds = match (value, self.words.get_mut(index)) {
            (Value::Number(number), _) => {
                put(bytes, number);
                0
            }
            (Value::Pointer(..) | Value::Unset { .. }, Some(word)) if is_word => {
                *word = value;
                ALL_WORD
            }
            _ => return false,
        };
        if let Some(place) = self.kinds.get_mut(at..at + length) {
            put(place, kinds);
        }
        true
    }

    pub fn write(&mut self, world: &World, at: usize, length: usize, value: Value) {
        if self.write_simple(at, length, value) {
            return;
        }
        self.kinds.resize(self.len(), PLAIN);
        if self.is_word(at, length) && !matches!(value, Value::Term(_)) {
            self.words.resize(self.word_index(self.len()), Value::Number(0));
            self.write_simple(at, length, value);
            return;
        }
        self.terms.set(at..at + length, world.term(value, 8 * length as u8));
        put(&mut self.kinds[at..at + length], ALL_TERM);
    }

    /// Up to `most` bytes from `at` on, if they are all plain.
    pub fn plain_bytes(&self, at: usize, most: usize) -> Option<&[u8]> {
        let span = at..self.len().min(at + most);
        let kinds = self.kinds.get(span.clone()).unwrap_or_default();
        kinds.iter().all(|&kind| kind == PLAIN).then(|| &self.bytes[span])
    }

    /// Stores as many of the bytes as there is room for, and tells how many.
    pub fn write_bytes(&mut self, at: usize, bytes: &[u8]) -> usize {
        let span = at..self.len().min(at + bytes.len());
        assert!(!span.is_empty(), "an access is resolved before it is made");
        self.bytes[span.clone()].copy_from_slice(&bytes[..span.len()]);
        self.kinds.get_mut(span.clone()).unwrap_or_default().fill(PLAIN);
        span.len()
    }

    /// The page's arrays, for reading.
    pub fn view(&self) -> View {
        self.view_of([self.bytes.as_ptr(), self.kinds.as_ptr(), self.words.as_ptr().cast()])
    }

    /// The same, for writing too.
    pub fn view_mut(&mut self) -> View {
        let arrays = [self.bytes.as_mut_ptr(), self.kinds.as_mut_ptr(), self.words.as_mut_ptr().cast()];
        View { writable: self.len(), ..self.view_of(arrays.map(<*mut u8>::cast_const)) }
    }

    fn view_of(&self, arrays: [*const u8; 3]) -> View {
        let [bytes, kinds, words] = arrays.map(<*const u8>::expose_provenance);
        let has_kinds = self.kinds.len() == self.len();
        let has_words = has_kinds && self.words.len() >= self.word_index(self.len());
        let (kinds, words) = (if has_kinds { kinds } else { 0 }, if has_words { words } else { 0 });
        View { readable: self.len(), bytes, kinds, words, ..View::default() }
    }

    /// Makes the first `length` bytes unwritten.
    pub fn forget(&mut self, length: usize) {
        self.kinds.resize(self.len(), PLAIN);
        self.kinds[..length].fill(UNWRITTEN);
    }

    /// Keeps the first `kept` bytes, and adds unwritten ones up to `length`.
    pub fn resized(&self, kept: usize, length: usize) -> Self {
        let mut page = self.clone();
        page.thaw();
        page.bytes.resize(length, 0);
        page.kinds.resize(kept, PLAIN);
        page.kinds.resize(length, UNWRITTEN);
        page
    }

    /// Whether the byte at `at` is plainly the same in both pages.
    pub fn agrees(&self, other: &Self, at: usize) -> bool {
        self.kind(at) == other.kind(at)
            && match self.kind(at) {
                PLAIN => self.bytes[at] == other.bytes[at],
                UNWRITTEN => true,
                WORD => self.words[self.word_index(at)] == other.words[self.word_index(at)],
                _ => self.terms[at] == other.terms[at],
            }
    }

    /// Whether the [`SPAN`] bytes from `at` on hold the same numbers in both pages, and nothing else.
    pub fn agrees_plainly(&self, other: &Self, at: usize) -> bool {
        let span = at..at + SPAN;
        let kinds = self.kinds.get(span.clone());
        span.end <= self.len()
            && kinds == other.kinds.get(span.clone())
            && kinds.is_none_or(|kinds| kinds.iter().fold(PLAIN, |all, kind| all | kind) <= UNWRITTEN)
            && self.bytes.get(span.clone()) == other.bytes.get(span)
    }

    /// A number for the 8 bytes at `at` that does not tell terms apart. It is zero for zeros and for
    /// unwritten bytes.
    fn abstraction(&self, at: usize) -> u64 {
        let bytes = at..self.len().min(at + 8);
        let kinds = self.kinds.get(bytes.clone()).map_or(0, number);
        let is_term = kinds >> TERM.ilog2() & ONES;
        let is_word = kinds >> WORD.ilog2() & !is_term & ONES;
        let is_plain = !(is_term | is_word | kinds) & ONES;
        let words =
            bytes.clone().step_by(self.word.into()).filter(|start| is_word >> (8 * (start - at)) & 1 == 1);
        let plain = (number(&self.bytes[bytes]) & (is_plain * 0xff)) ^ (is_term * 0xab);
        words.fold(plain, |sum, start| sum.rotate_left(32) ^ abstraction(self.words[self.word_index(start)]))
    }

    /// The place and the abstraction of each 8 bytes whose abstraction was another `before`. The answer is kept
    /// until the page is [thawed](Self::thaw).
    pub fn changes(&self, before: Option<&Self>) -> &[(usize, u64)] {
        const STRIDE: usize = 128;
        let before = before.filter(|before| before.len() == self.len());
        let may_differ = |span: &Range<usize>| {
            let is_all = |page: &Self, kind| {
                page.kinds.get(span.clone()).map_or(kind == PLAIN, |it| *it == [kind; STRIDE])
            };
            let earlier = before
                .map_or(Some(&[0; STRIDE][..]), |it| is_all(it, PLAIN).then(|| &it.bytes[span.clone()]));
            !(is_all(self, UNWRITTEN) || is_all(self, PLAIN) && earlier == Some(&self.bytes[span.clone()]))
        };
        self.changes.get_or_init(|| {
            let spans = (0..self.len()).step_by(STRIDE).map(|start| start..self.len().min(start + STRIDE));
            let places = spans.filter(may_differ).flat_map(|span| span.step_by(8));
            let was = |at| before.map_or(0, |before| before.abstraction(at));
            places.map(|at| (at, self.abstraction(at))).filter(|&(at, now)| now != was(at)).collect()
        })
    }

    /// To be called before a page that was shared is written.
    pub fn thaw(&mut self) {
        self.changes.take();
    }

    /// Applies `change` to every pointer, and `change_term` to every term.
    pub fn rewrite(&mut self, mut change: impl FnMut(Value) -> Value, change_term: impl FnMut(Term) -> Term) {
        self.words.iter_mut().for_each(|word| *word = change(*word));
        self.terms.rewrite(change_term);
    }

    /// The terms that its bytes hold or have held, some of them more than once.
    pub fn terms(&self) -> impl Iterator<Item = Term> {
        self.terms.iter()
    }

    /// Whether any byte may be something other than a number.
    pub fn has_overlay(&self) -> bool {
        !self.words.is_empty() || !self.terms.is_empty()
    }
}
