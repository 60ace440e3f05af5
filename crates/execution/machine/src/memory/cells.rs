//! The three arrays of a page, and the accesses that need no more than those.

use crate::Value;
use crate::indeterminate::{bits_of, bytes_of};
use crate::value::tag;

// What each byte is. A byte of a term is `TERM` plus its position in the term.
pub(super) const PLAIN: u8 = 0;
pub(super) const UNWRITTEN: u8 = 1;
pub(super) const WORD: u8 = 2;
pub(super) const TERM: u8 = 8;

pub(crate) const ALL_UNWRITTEN: u64 = u64::from_le_bytes([UNWRITTEN; 8]);
pub(crate) const ALL_WORD: u64 = u64::from_le_bytes([WORD; 8]);
pub(super) const ONES: u64 = u64::from_le_bytes([1; 8]);
/// The room that each word has for a value.
pub(super) const VALUE: usize = size_of::<Value>();

/// Borrowed arrays, in which an access that goes past the end of `bytes` fails.
pub(super) struct Cells<Array> {
    pub bytes: Array,
    /// One for each byte, or none while all are plain.
    pub kinds: Array,
    /// The value other than a number that was last stored in each aligned word, or none while there has been none.
    pub words: Array,
    /// The size of a word.
    pub word: u8,
}

#[inline(always)]
pub(super) fn number(bytes: &[u8]) -> u64 {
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
pub(super) fn put(bytes: &mut [u8], number: u64) {
    let all = number.to_le_bytes();
    match bytes.len() {
        1 => bytes[0] = all[0],
        2 => bytes.copy_from_slice(&all[..2]),
        4 => bytes.copy_from_slice(&all[..4]),
        8 => bytes.copy_from_slice(&all),
        length => bytes.copy_from_slice(&all[..length]),
    }
}

/// The bits that any of the kinds has.
#[inline(always)]
pub(super) fn union(kinds: &[u8]) -> u8 {
    let (whole, rest) = kinds.as_chunks::<8>();
    let all = whole.iter().fold(0, |all, chunk| all | u64::from_le_bytes(*chunk));
    let all = [32, 16, 8].into_iter().fold(all, |all, shift| all | all >> shift) as u8;
    rest.iter().fold(all, |all, kind| all | kind)
}

/// The two halves of a value as it lies in a frame, so that compiled code can move it as it is.
#[inline(always)]
fn encode(value: Value) -> [u64; 2] {
    let head = |tag: u64, rest: u32| tag | u64::from(rest) << 32;
    match value {
        Value::Number(number) => [head(tag::NUMBER, 0), number],
        Value::Pointer(base, offset) => [head(tag::POINTER, base.0), offset],
        Value::Term(term) => [head(tag::TERM, term.index() as u32 + 1), 0],
        Value::Indeterminate { unknown, known } => [head(tag::INDETERMINATE, unknown.into()), known],
        Value::Instance { template, serial } => [head(tag::INSTANCE, template.index() as u32 + 1), serial],
        Value::Unset { unknown, width, serial } => {
            [head(tag::UNSET, unknown as u32 | u32::from(width) << 8), serial]
        }
    }
}

#[inline(always)]
#[allow(unsafe_code)]
fn decode(halves: [u64; 2]) -> Value {
    // SAFETY: Words start as zeros, which are a number. Only `encode` and compiled code write them, and both write
    // whole values in the layout that `repr(u32)` gives.
    unsafe { std::mem::transmute(halves) }
}

impl<Array: AsRef<[u8]>> Cells<Array> {
    #[inline(always)]
    pub fn is_word(&self, at: usize, length: usize) -> bool {
        length == usize::from(self.word) && at & (length - 1) == 0
    }

    /// Where the value of the word that a byte is in starts.
    #[inline(always)]
    pub fn place_of_word(&self, at: usize) -> usize {
        (at >> self.word.trailing_zeros()) * VALUE
    }

    #[inline(always)]
    pub fn kind(&self, at: usize) -> u8 {
        self.kinds.as_ref().get(at).copied().unwrap_or(PLAIN)
    }

    /// The value of which a byte of the kind [`WORD`] is a part.
    #[inline(always)]
    pub fn word_at(&self, at: usize) -> Value {
        let halves = &self.words.as_ref()[self.place_of_word(at)..][..VALUE];
        decode([number(&halves[..8]), number(&halves[8..])])
    }

    /// The number or the whole word that is there, if one is.
    #[inline(always)]
    pub fn read(&self, at: usize, length: usize) -> Option<Value> {
        let bytes = self.bytes.as_ref().get(at..at + length)?;
        match self.kinds.as_ref().get(at..at + length).map_or(0, number) {
            0 => Some(Value::Number(number(bytes))),
            kinds if self.is_word(at, length) && kinds == ALL_WORD >> (64 - 8 * length) => {
                Some(self.word_at(at))
            }
            _ => None,
        }
    }
}

impl Cells<&[u8]> {
    /// The value of bytes that are each plain or unwritten, if the unwritten ones count as indeterminate.
    #[inline(always)]
    pub fn read_indeterminate(&self, at: usize, length: usize) -> Option<Value> {
        const { assert!(PLAIN == 0 && UNWRITTEN == 1) };
        let kinds = Some(number(self.kinds.get(at..at + length)?)).filter(|kinds| kinds & !ONES == 0)?;
        Some(Value::partly_known(number(&self.bytes[at..at + length]), bytes_of(kinds)))
    }
}

impl Cells<&mut [u8]> {
    /// Stores the low bytes of an indeterminate value, where there are kinds of the page's own.
    #[inline(always)]
    pub fn write_indeterminate(&mut self, at: usize, length: usize, unknown: u8, known: u64) {
        put(&mut self.bytes[at..at + length], known);
        put(&mut self.kinds[at..at + length], bits_of(unknown) & ONES);
    }

    /// Changes the value of a word but not the kinds of its bytes, if there is room for that.
    #[inline(always)]
    pub fn set_word(&mut self, at: usize, value: Value) -> bool {
        let (place, [head, bits]) = (self.place_of_word(at), encode(value));
        let Some(halves) = self.words.get_mut(place..place + VALUE) else { return false };
        put(&mut halves[..8], head);
        put(&mut halves[8..], bits);
        true
    }

    /// Stores a number or a whole word, unless that needs more room.
    #[inline(always)]
    pub fn write(&mut self, at: usize, length: usize, value: Value) -> bool {
        let Some(bytes) = self.bytes.get_mut(at..at + length) else { return false };
        let kinds = if let Value::Number(number) = value {
            put(bytes, number);
            0
        } else if let Value::Indeterminate { unknown, known } = value {
            // Only a page with words is sure to have kinds of its own.
            if self.words.is_empty() {
                return false;
            }
            put(bytes, known);
            bits_of(unknown) & ONES
        } else if self.is_word(at, length) && self.set_word(at, value) {
            ALL_WORD
        } else {
            return false;
        };
        if let Some(place) = self.kinds.get_mut(at..at + length) {
            put(place, kinds);
        }
        true
    }
}

/// The bytes from an address to the end of its page, or of what may be read there.
#[derive(Clone, Copy)]
pub struct Bytes<'m> {
    /// What they hold, where they are [plain](Self::are_plain). There is at least one.
    pub numbers: &'m [u8],
    pub(super) kinds: &'m [u8],
}

impl Bytes<'_> {
    /// Whether each of the first `count` is a number.
    #[inline(always)]
    pub fn are_plain(&self, count: usize) -> bool {
        union(&self.kinds[..count]) == PLAIN
    }
}
