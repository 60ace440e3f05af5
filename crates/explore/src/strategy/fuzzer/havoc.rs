//! Random edits of an input.

use fastrand::Rng;

use super::candidate::{Candidate, PADDINGS};
use super::corpus::Corpus;
use super::dictionary::Dictionary;
use super::syntax::{BRACKETS, word_around};

/// How many edits are made at once. A strict format survives few.
const STACKS: [u8; 10] = [1, 1, 1, 1, 1, 2, 2, 2, 4, 8];
/// Numbers at which checks tend to turn.
const BOUNDARIES: [u64; 10] = [0, 1, 2, 0x7f, 0x80, 0xff, 0x100, 0x7fff, 0x7fff_ffff, u64::MAX];

pub(super) struct Havoc<'a> {
    pub rng: &'a mut Rng,
    pub corpus: &'a Corpus,
    pub dictionary: &'a Dictionary,
    /// An index in the corpus.
    pub parent: usize,
    /// The most bytes of an input.
    pub most: usize,
}

impl Havoc<'_> {
    pub fn mutate(&mut self) -> Candidate {
        let mut child = self.corpus.entries[self.parent].candidate.clone();
        for _ in 0..STACKS[self.rng.usize(..STACKS.len())] {
            self.edit(&mut child);
            child.bytes.truncate(self.most);
        }
        child
    }

    /// A length from 1 to `most`, of which each power of two is half as likely as the one before.
    fn length(&mut self, most: usize) -> usize {
        let bound = 2 << self.rng.u32(..).trailing_zeros().min(16);
        self.rng.usize(1..=bound).min(most)
    }

    fn edit(&mut self, child: &mut Candidate) {
        let size = child.bytes.len();
        let at = self.rng.usize(..=size);
        let old = child.bytes.get(at).copied().unwrap_or(child.padding);
        match self.rng.u32(..32) {
            0..8 => self.splice(child, at),
            8..11 => self.cross(child),
            11..14 => child.replace(at..at + 1, &[self.dictionary.letter(self.rng)]),
            14..17 => child.replace(at..at, &[self.dictionary.letter(self.rng)]),
            17 => {
                let any = [(); 2].map(|()| self.dictionary.letter(self.rng));
                let letters = if self.rng.bool() { any } else { BRACKETS[self.rng.usize(..BRACKETS.len())] };
                child.replace(at..at + self.rng.usize(..=2), &letters);
            }
            18..20 => child.replace(at..at + self.length(size - at), &[]),
            20..22 => {
                let copy = child.bytes[at..at + self.length(size - at)].to_vec();
                let to = if self.rng.bool() { at } else { self.rng.usize(..=size) };
                let times = if self.rng.u32(..4) == 0 { self.length(self.most) } else { 1 };
                child.replace(to..to, &copy.repeat(times.min(self.most / copy.len().max(1))));
            }
            22..25 => {
                let Some(word) = self.dictionary.word(self.rng) else { return };
                let range = [at..at, at..at + word.len(), word_around(&child.bytes, at)];
                child.replace(range[self.rng.usize(..range.len())].clone(), word);
            }
            25 => child.replace(at..at + 1, &[old ^ 1 << self.rng.u32(..8)]),
            26 => child.replace(at..at + 1, &[self.rng.u8(..)]),
            27 => child.replace(at..at + 1, &[old.wrapping_add_signed(self.rng.i8(-8..=8))]),
            28 => {
                let (number, width) =
                    (BOUNDARIES[self.rng.usize(..BOUNDARIES.len())], 1 << self.rng.u32(..3));
                let mut bytes = number.to_le_bytes()[..width].to_vec();
                if self.rng.bool() {
                    bytes.reverse();
                }
                child.replace(at..at + width, &bytes);
            }
            // A byte may be the length or the count of what follows it.
            29 => {
                let more: Vec<u8> = (0..self.length(4)).map(|_| self.dictionary.letter(self.rng)).collect();
                child.replace(at..at + 1, &[&[old.wrapping_add(more.len() as u8)], &more[..]].concat());
            }
            30 => {
                let noise: Vec<u8> = (0..self.length(self.most)).map(|_| self.rng.u8(..)).collect();
                child.replace(at..at + noise.len(), &noise);
            }
            _ if self.rng.bool() => child.padding = PADDINGS[self.rng.usize(..PADDINGS.len())],
            _ => child.bytes.resize(self.rng.usize(..=self.most), old),
        }
    }

    /// Puts in a piece of another input. A parser is likely to be in the same state after the same byte, so the piece
    /// as a rule has the same neighbours in both.
    fn splice(&mut self, child: &mut Candidate, at: usize) {
        let (donor, bytes) = (&self.corpus.donor(self.parent, self.rng).bytes, &child.bytes);
        let before = at.checked_sub(1).map(|at| bytes[at]);
        let start = match self.rng.u32(..8) {
            0 => 0,
            1 => self.rng.usize(..=donor.len()),
            _ => self.place_of(donor, before).map_or(0, |anchor| anchor + 1),
        };
        let (rest, left) = (&donor[start..], bytes.len() - at);
        let removed = match self.rng.u32(..4) {
            0 => left,
            1 => 0,
            _ => self.length(left),
        };
        let taken = match (self.rng.u32(..4), bytes.get(at + removed)) {
            (0, _) => self.length(rest.len()),
            (1, _) | (_, None) => rest.len(),
            (_, Some(&after)) => self.place_of(rest, Some(after)).unwrap_or(rest.len()),
        };
        child.replace(at..at + removed, &rest[..taken]);
    }

    /// Swaps all before some sign, or all after it, for what another input has there.
    fn cross(&mut self, child: &mut Candidate) {
        let signs = (0..child.bytes.len()).filter(|&at| !child.bytes[at].is_ascii_alphanumeric());
        let Some(at) = self.rng.choice(signs.collect::<Vec<_>>()) else { return };
        let donor = &self.corpus.donor(self.parent, self.rng).bytes;
        match self.place_of(donor, Some(child.bytes[at])) {
            Some(other) if self.rng.bool() => child.replace(0..at, &donor[..other]),
            Some(other) => child.replace(at..child.bytes.len(), &donor[other..]),
            None => {}
        }
    }

    fn place_of(&mut self, bytes: &[u8], wanted: Option<u8>) -> Option<usize> {
        let mut places = (0..bytes.len()).filter(|&at| Some(bytes[at]) == wanted);
        let count = places.clone().count();
        places.nth(self.rng.usize(..count.max(1)))
    }
}
