//! An input as the fuzzer edits it, and the inputs that the question allows.

use std::ops::{Range, RangeInclusive};

use surely_model::Search;

/// Bytes of any length. Where the input must be longer, padding follows, which an insertion can push out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Candidate {
    pub bytes: Vec<u8>,
    pub padding: u8,
}

/// What formats let follow their end: a terminator, or white space.
pub(super) const PADDINGS: [u8; 3] = [0, b' ', b'\n'];

impl Candidate {
    /// A copy with other bytes in place of a range, which may lie in the padding.
    pub fn with(&self, range: Range<usize>, new: &[u8]) -> Self {
        let mut copy = self.clone();
        copy.replace(range, new);
        copy
    }

    pub fn replace(&mut self, range: Range<usize>, new: &[u8]) {
        self.bytes.resize(self.bytes.len().max(range.end), self.padding);
        self.bytes.splice(range, new.iter().copied());
    }

    /// The candidate for an input, with this one's padding.
    pub fn like(&self, input: &[u8], shape: &Shape) -> Self {
        let is_padded = input.len() == *shape.sizes.start();
        let padded =
            input.iter().skip(self.bytes.len()).rev().take_while(|&&it| is_padded && it == self.padding);
        Self { bytes: input[..input.len() - padded.count()].to_vec(), padding: self.padding }
    }
}

/// The lengths that an input may have, and the bytes that it must.
pub(super) struct Shape {
    pub sizes: RangeInclusive<usize>,
    fixed: Vec<(usize, u8)>,
}

impl Shape {
    pub fn of(search: &Search) -> Self {
        let seeded = search.seed.as_ref().map_or(0, Vec::len);
        let fixed = (0..seeded).filter_map(|offset| Some((offset, search.fixed_byte(offset)?)));
        Self { sizes: search.sizes(), fixed: fixed.collect() }
    }

    pub fn most(&self) -> usize {
        *self.sizes.end()
    }

    /// The input that a candidate stands for.
    pub fn input(&self, candidate: &Candidate) -> Vec<u8> {
        let size = candidate.bytes.len().clamp(*self.sizes.start(), self.most());
        let mut input = Vec::with_capacity(size);
        input.extend_from_slice(&candidate.bytes[..size.min(candidate.bytes.len())]);
        input.resize(size, candidate.padding);
        self.fixed.iter().take_while(|(offset, _)| *offset < size).for_each(|&(at, byte)| input[at] = byte);
        input
    }
}
