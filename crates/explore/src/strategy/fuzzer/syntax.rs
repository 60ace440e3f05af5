//! Edits that keep a text well formed in most notations, and of which no half would show anything new.

use std::ops::Range;

use super::candidate::Candidate;
use super::dictionary::Dictionary;

pub(super) const BRACKETS: [[u8; 2]; 6] = [*b"{}", *b"[]", *b"\"\"", *b"()", *b"<>", *b"''"];
/// A longer text gets such edits only at random.
const MOST_WORDS: usize = 32;

/// The letters and digits that a place is among or next to.
pub(super) fn word_around(bytes: &[u8], at: usize) -> Range<usize> {
    let length =
        |side: &mut dyn Iterator<Item = &u8>| side.take_while(|it| it.is_ascii_alphanumeric()).count();
    at - length(&mut bytes[..at].iter().rev())..at + length(&mut bytes[at..].iter())
}

/// The first runs of letters and digits.
pub(super) fn words(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let runs = bytes.split(|byte| !byte.is_ascii_alphanumeric());
    let ranges = runs.scan(0, |start, run| {
        Some(std::mem::replace(start, *start + run.len() + 1)).map(|at| at..at + run.len())
    });
    ranges.filter(|range| !range.is_empty()).take(MOST_WORDS)
}

/// The words, and the pairs of brackets with all that they hold.
fn items(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut items: Vec<_> = words(bytes).collect();
    for [open, close] in BRACKETS {
        let mut starts = Vec::new();
        for (at, &byte) in bytes.iter().enumerate() {
            match starts.pop_if(|_| byte == close) {
                Some(start) => items.push(start..at + 1),
                None => starts.extend((byte == open).then_some(at)),
            }
        }
    }
    items.truncate(MOST_WORDS);
    items
}

/// A word in place of each item, and at the end.
pub(super) fn with_value(parent: &Candidate, word: &[u8]) -> Vec<Candidate> {
    let end = parent.bytes.len()..parent.bytes.len();
    let appended = ["", " ", "\n"].map(|space| parent.with(end.clone(), &[space.as_bytes(), word].concat()));
    items(&parent.bytes).into_iter().map(|range| parent.with(range, word)).chain(appended).collect()
}

/// Each item replaced by the simplest of each kind, put in brackets or in other ones, doubled, or given a name from
/// the code near the goal. Only the signs that the program looks for are used.
pub(super) fn variants(parent: &Candidate, dictionary: &Dictionary) -> Vec<Candidate> {
    let is_bracket = |letter: &u8| BRACKETS.as_flattened().contains(letter);
    let is_separator = |it: &u8| (it.is_ascii_punctuation() || b" \n".contains(it)) && !is_bracket(it);
    let separators: Vec<u8> = dictionary.letters.iter().copied().filter(is_separator).collect();
    let brackets: Vec<_> = BRACKETS.iter().filter(|[open, _]| dictionary.letters.contains(open)).collect();
    let simplest = [&b"1"[..], b"a"].into_iter().chain(brackets.iter().map(|pair| &pair[..]));
    let mut variants: Vec<_> = simplest.flat_map(|value| with_value(parent, value)).collect();
    for range in items(&parent.bytes) {
        let item = &parent.bytes[range.clone()];
        let inner = if is_bracket(&item[0]) { &item[1..item.len() - 1] } else { item };
        let mut put = |parts: &[&[u8]]| variants.push(parent.with(range.clone(), &parts.concat()));
        for &&[open, close] in &brackets {
            [item, inner].into_iter().for_each(|it| put(&[&[open], it, &[close]]));
        }
        if item != inner {
            [b"a", b"1"].into_iter().for_each(|it| put(&[&item[..1], it, &item[item.len() - 1..]]));
        }
        separators.iter().for_each(|&separator| put(&[item, &[separator], item]));
        for (name, sign) in dictionary.near_words.last().into_iter().flat_map(|it| [(it, b':'), (it, b'=')]) {
            if separators.contains(&sign) {
                put(&[name, &[sign], item]);
            }
        }
    }
    variants
}
