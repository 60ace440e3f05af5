//! Input-to-state replacement: where one side of a comparison shows in the input, put the other there.

use std::ops::Range;

use surely_ir::{Width, sign_extend};

use super::candidate::Candidate;
use super::observer::{Comparison, Operands};
use super::syntax::word_around;

/// A value that shows more often than this is too common to tell where it came from.
const MOST_PLACES: usize = 12;
/// The most bytes by which a field is made longer or shorter to give it the length that is wanted.
const MOST_GROWTH: u64 = 64;
/// How far before a field its length may be written.
const PREFIX_REACH: usize = 2;
/// The most places at which an edit is tried where nothing shows the right one.
const MOST_GUESSES: usize = 128;

fn to_float(bits: u64, width: Width) -> f64 {
    if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Makes the variants of one input.
pub(super) struct Replacer<'a> {
    candidate: &'a Candidate,
    /// With the first of the padding, which may have been read as a field.
    input: &'a [u8],
    pub variants: Vec<Candidate>,
}

impl<'a> Replacer<'a> {
    pub fn new(candidate: &'a Candidate, input: &'a [u8]) -> Self {
        let input = &input[..input.len().min(candidate.bytes.len() + size_of::<u64>())];
        Self { candidate, input, variants: Vec::new() }
    }

    /// Single bytes and small numerals show everywhere, so they are tried only if the comparison `is_urgent`.
    pub fn satisfy(&mut self, comparison: &Comparison, is_urgent: bool) {
        match comparison.operands {
            Operands::Numbers([left, right], width, is_constant) => {
                self.number(left, right, width, is_urgent);
                if !is_constant {
                    self.number(right, left, width, is_urgent);
                }
            }
            Operands::Ordered([left, right], width) => {
                for step in [0, 1, u64::MAX] {
                    self.number(left, right.wrapping_add(step), width, is_urgent);
                    self.number(right, left.wrapping_add(step), width, is_urgent);
                }
            }
            Operands::Floats(bits, width) => {
                let [left, right] = bits.map(|bits| to_float(bits, width));
                self.float(left, right, width);
                self.float(right, left, width);
            }
            Operands::Strings([ref left, ref right]) => {
                self.string(left, right);
                self.string(right, left);
            }
        }
    }

    fn put(&mut self, range: Range<usize>, new: &[u8]) {
        self.variants.push(self.candidate.with(range, new));
    }

    /// Where some bytes show, the last first, since a parser stops soon after what it refuses.
    fn places(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let last_start = self.candidate.bytes.len().min(self.input.len());
        let ranges = (0..=last_start).rev().map(|start| start..start + bytes.len());
        let shows = |range: &Range<usize>| {
            self.input.get(range.clone()).is_some_and(|it| it.eq_ignore_ascii_case(bytes))
        };
        ranges.filter(shows).take(MOST_PLACES).collect()
    }

    /// The places at which an edit is tried blindly.
    fn everywhere(&self) -> impl Iterator<Item = usize> + use<> {
        let size = self.candidate.bytes.len().min(self.input.len());
        (0..=size).step_by(size / MOST_GUESSES + 1)
    }

    /// Tries edits that may satisfy a comparison of something which does not show in the input.
    pub fn guess(&mut self, comparison: &Comparison) {
        let (pair, width, steps) = match comparison.operands {
            Operands::Numbers(pair, width, _) => (pair, width, &[0][..]),
            Operands::Ordered(pair, width) => (pair, width, &[1, -1][..]),
            Operands::Floats(bits, width) => {
                let numerals = bits.map(|bits| to_float(bits, width)).into_iter().filter(|it| *it != 0.0);
                return numerals.for_each(|number| self.word(number.to_string().as_bytes()));
            }
            Operands::Strings(_) => return,
        };
        let [left, right] = pair.map(|number| sign_extend(number, width));
        let has_constant = matches!(comparison.operands, Operands::Numbers(.., true));
        for (have, want) in [(left, right), (right, left)].into_iter().take(if has_constant { 1 } else { 2 })
        {
            for want in steps.iter().map(|&step| want.wrapping_add(step)) {
                self.add_to_numerals(want.wrapping_sub(have));
                self.resize_fields(have, want.wrapping_sub(have));
                // That is what a missing number tends to be read as.
                if matches!(have, -1..=0) && want.unsigned_abs() > 9 {
                    self.word(want.to_string().as_bytes());
                }
            }
        }
    }

    fn number(&mut self, have: u64, want: u64, width: Width, is_urgent: bool) {
        if is_urgent || have.max(want) > 0xff {
            self.binary(have, want, width);
        }
        let [have, want] = [have, want].map(|it| sign_extend(it, width));
        if is_urgent || want.unsigned_abs() > 0xff {
            self.text(have, want);
        }
    }

    /// Writes one number for another, in each size that holds both and in either order of bytes.
    fn binary(&mut self, have: u64, want: u64, width: Width) {
        for size in [8, 4, 3, 2, 1].into_iter().filter(|&size| 8 * size <= usize::from(width)) {
            let (bits, mask) = (8 * size as Width, surely_ir::mask(width));
            let fits = |number: u64| {
                let low = number & surely_ir::mask(bits);
                number & mask == low || number & mask == sign_extend(low, bits) as u64 & mask
            };
            if !fits(have) || !fits(want) {
                continue;
            }
            let [mut have, mut want] = [have, want].map(|number| number.to_le_bytes()[..size].to_vec());
            for _ in 0..size.min(2) {
                let places = self.places(&have);
                let exact = places.into_iter().filter(|range| self.input[range.clone()] == have);
                self.variants.extend(exact.map(|range| self.candidate.with(range, &want)));
                have.reverse();
                want.reverse();
            }
        }
    }

    /// Writes one numeral for another. A longer one takes the place of leading zeros, or else pushes the rest on.
    pub fn text(&mut self, have: i64, want: i64) {
        let writers: [fn(i64) -> String; 3] =
            [|it| format!("{it}"), |it| format!("{it:x}"), |it| format!("{it:o}")];
        for (radix, write) in writers.into_iter().enumerate() {
            let (old, new) = (write(have), write(want));
            if radix > 0 && (have < 0 || want < 0) {
                break;
            }
            for Range { start, end } in self.places(old.as_bytes()) {
                let zeros = self.input[..start].iter().rev().take_while(|&&it| it == b'0').count();
                let is_digit = |at: usize| self.input.get(at).is_some_and(u8::is_ascii_digit);
                if is_digit(end) || is_digit((start - zeros).wrapping_sub(1)) {
                    continue;
                }
                self.put(start..end, new.as_bytes());
                if zeros > 0 {
                    self.put(start - zeros..end, format!("{new:0>0$}", zeros + old.len()).as_bytes());
                }
            }
        }
    }

    /// The decimal numerals, with their signs and fractions.
    fn numerals(&self) -> Vec<(Range<usize>, f64)> {
        let (mut found, mut start) = (Vec::new(), 0);
        for run in self.input.split(|byte| !byte.is_ascii_digit() && !b"-.".contains(byte)) {
            let number = str::from_utf8(run).ok().and_then(|text| text.parse().ok());
            found.extend(number.map(|number| (start..start + run.len(), number)));
            start += run.len() + 1;
        }
        found.truncate(MOST_PLACES);
        found
    }

    /// What was compared may be a sum or a difference of numbers in the input.
    fn add_to_numerals(&mut self, lack: i64) {
        for (range, number) in self.numerals() {
            for sum in [number + lack as f64, number - lack as f64] {
                self.put(range.clone(), sum.to_string().as_bytes());
            }
        }
    }

    /// What was compared may be the length of a field, which a byte before the field may give.
    fn resize_fields(&mut self, length: i64, lack: i64) {
        if lack.unsigned_abs() > MOST_GROWTH || !(0..=self.input.len() as i64).contains(&length) {
            return;
        }
        for at in self.everywhere() {
            let before = at.checked_sub(1).map(|at| self.input[at]);
            let letter =
                [self.input.get(at).copied(), before].into_iter().flatten().find(u8::is_ascii_alphanumeric);
            let added = vec![letter.unwrap_or(b'a'); lack.max(0) as usize];
            let removed = at..at + lack.min(0).unsigned_abs() as usize;
            self.put(removed.clone(), &added);
            if let Some(prefix) = before.filter(|it| !it.is_ascii_alphabetic() || !self.input.is_ascii()) {
                self.put(at - 1..removed.end, &[&[prefix.wrapping_add(lack as u8)], &added[..]].concat());
            }
        }
    }

    fn float(&mut self, have: f64, want: f64, width: Width) {
        let round = |number: f64| if width == 32 { f64::from(number as f32) } else { number };
        let write = |number: f64| if width == 32 { (number as f32).to_string() } else { number.to_string() };
        for want in [want, want + 1.0, want - 1.0].into_iter().filter(|want| want.is_finite()) {
            for (range, number) in self.numerals() {
                let new = if round(number) == have { want } else { number + want - have };
                self.put(range.clone(), write(new).as_bytes());
                if new.abs() > 1e6 {
                    self.put(range, format!("{new:e}").as_bytes());
                }
            }
            self.binary(have.to_bits(), want.to_bits(), 64);
            self.binary((have as f32).to_bits().into(), (want as f32).to_bits().into(), 32);
        }
    }

    fn string(&mut self, have: &[u8], want: &[u8]) {
        let places: Vec<_> =
            if have.is_empty() { self.everywhere().map(|at| at..at).collect() } else { self.places(have) };
        // A name may have to stay the same as another, as in an end tag.
        if let [_, _, ..] = places[..]
            && !have.is_empty()
            && places.is_sorted_by(|later, earlier| earlier.end <= later.start)
        {
            let mut variant = self.candidate.clone();
            places.iter().for_each(|range| variant.replace(range.clone(), want));
            self.variants.push(variant);
        }
        for range in places {
            self.field(range, want);
        }
    }

    /// Puts a word in place of each other, and between any two bytes.
    pub fn word(&mut self, word: &[u8]) {
        let bytes = &self.input[..self.input.len().min(self.candidate.bytes.len())];
        let mut ranges: Vec<_> = self.everywhere().map(|at| word_around(bytes, at)).collect();
        ranges.dedup();
        ranges.into_iter().for_each(|range| self.field(range, word));
    }

    /// Replaces a field, also with a change to each of the bytes that may give its length.
    fn field(&mut self, range: Range<usize>, new: &[u8]) {
        self.put(range.clone(), new);
        let growth = new.len().wrapping_sub(range.len()) as u8;
        for prefix in (range.start.saturating_sub(PREFIX_REACH)..range.start).filter(|_| growth != 0) {
            let mut variant = self.candidate.with(range.clone(), new);
            variant.bytes[prefix] = variant.bytes[prefix].wrapping_add(growth);
            self.variants.push(variant);
        }
    }
}
