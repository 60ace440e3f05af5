//! Edits that keep a text well formed in most notations, and of which no half would show anything new.

use std::ops::Range;

use super::candidate::Candidate;
use super::dictionary::Dictionary;

pub(super) const BRACKETS: [[u8; 2]; 6] = [*b"{}", *b"[]", *b"\"\"", *b"()", *b"<>", *b"''"];
/// A longer text gets such edits only at random.
const MOST_WORDS: usize = 32;
const MOST_JOINTS: usize = 6;
/// The last words from the code near the goal are those that it has most lately come to look for.
const LAST_NAMES: usize = 2;
/// How notations write a named value: what comes before the name, and what after it.
const MEMBERS: [(&str, &str); 4] = [("\"", "\":1"), (" ", "=\"\""), ("", "=1"), ("", ": 1")];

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

/// A word in place of each item, between two signs, at the end, and on a line before all.
pub(super) fn with_value(parent: &Candidate, word: &[u8]) -> Vec<Candidate> {
    let end = parent.bytes.len()..parent.bytes.len();
    let appended = ["", " ", "\n"].map(|space| parent.with(end.clone(), &[space.as_bytes(), word].concat()));
    let is_joint = |&at: &usize| parent.bytes[at - 1..=at].iter().all(u8::is_ascii_punctuation);
    let joints = (1..parent.bytes.len()).filter(is_joint).take(MOST_JOINTS).map(|at| at..at);
    let replaced = items(&parent.bytes).into_iter().chain(joints).map(|range| parent.with(range, word));
    replaced.chain(appended).chain([parent.with(0..0, &[word, b"\n"].concat())]).collect()
}

/// Two inputs one after the other, since what a line declares may bear on the next.
pub(super) fn sequences(one: &Candidate, other: &Candidate) -> [Candidate; 3] {
    [(one, "\n", other), (one, "", other), (other, "\n", one)]
        .map(|(first, between, second)| second.with(0..0, &[&first.bytes, between.as_bytes()].concat()))
}

/// The head of each of two inputs with the tail of the other, for every sign that both have.
pub(super) fn crossings(one: &Candidate, other: &Candidate) -> Vec<Candidate> {
    let signs = |it: &Candidate| {
        let bytes = it.bytes.iter().copied().chain([it.padding]).enumerate();
        Vec::from_iter(bytes.filter(|(_, byte)| !byte.is_ascii_alphanumeric()).take(MOST_WORDS))
    };
    let mut crossings = Vec::new();
    for (head, tail) in [(one, other), (other, one)] {
        let starts = signs(tail);
        for (end, sign) in signs(head) {
            // The head may end in the middle of its last line.
            let joints = starts.iter().filter(|it| it.1 == sign || end == head.bytes.len());
            crossings.extend(joints.map(|&(start, _)| tail.with(0..start, &head.bytes[..end])));
        }
    }
    crossings
}

/// A text that is not finished, with the least that may finish it. A parser that has a lexer of its own shows nothing
/// new until a whole token has come.
pub(super) fn completions(parent: &Candidate, dictionary: &Dictionary) -> Vec<Candidate> {
    let mut closers = Vec::new();
    for &byte in &parent.bytes {
        if closers.pop_if(|it| *it == byte).is_none() && !matches!(closers.last(), Some(b'"' | b'\'')) {
            closers.extend(dictionary.brackets().find(|[open, _]| *open == byte).map(|[_, close]| close));
        }
    }
    closers.reverse();
    let end = parent.bytes.len()..parent.bytes.len();
    let values = ["", "1", "\"\""].into_iter().filter(|_| !closers.is_empty() && parent.bytes.is_ascii());
    // An empty line ends a block of lines.
    let endings = values.map(|value| [value.as_bytes(), &closers].concat()).chain([b"\n\n".to_vec()]);
    endings.map(|ending| parent.with(end.clone(), &ending)).collect()
}

/// Each item replaced by the simplest of each kind, put in brackets or in other ones, doubled, or given a name or a member
/// from the code near the goal. Only the signs that the program looks for are used.
pub(super) fn variants(parent: &Candidate, dictionary: &Dictionary) -> Vec<Candidate> {
    let is_bracket = |letter: &u8| BRACKETS.as_flattened().contains(letter);
    let is_separator = |it: &u8| (it.is_ascii_punctuation() || b" \n".contains(it)) && !is_bracket(it);
    let separators: Vec<u8> = dictionary.letters.iter().copied().filter(is_separator).collect();
    let brackets: Vec<_> = dictionary.brackets().collect();
    let names: Vec<&[u8]> = dictionary.near_words.iter().rev().take(LAST_NAMES).map(Vec::as_slice).collect();
    let simplest = [&b"1"[..], b"a"].into_iter().chain(brackets.iter().map(|pair| &pair[..]));
    let mut variants: Vec<_> = simplest.flat_map(|value| with_value(parent, value)).collect();
    for range in items(&parent.bytes) {
        let item = &parent.bytes[range.clone()];
        let inner = if is_bracket(&item[0]) { &item[1..item.len() - 1] } else { item };
        let mut put = |parts: &[&[u8]]| variants.push(parent.with(range.clone(), &parts.concat()));
        for &[open, close] in &brackets {
            [item, inner].into_iter().for_each(|it| put(&[&[open], it, &[close]]));
        }
        if item != inner {
            [b"a", b"1"].into_iter().for_each(|it| put(&[&item[..1], it, &item[item.len() - 1..]]));
        }
        separators.iter().for_each(|&separator| put(&[item, &[separator], item]));
        for sign in [b':', b'='].into_iter().filter(|sign| separators.contains(sign)) {
            names.iter().for_each(|name| put(&[name, &[sign], item]));
        }
        let (head, tail) = item.split_at(item.len() - usize::from(item != inner));
        for (before, after) in
            MEMBERS.into_iter().filter(|it| it.1.bytes().any(|it| it != b' ' && separators.contains(&it)))
        {
            for name in names.iter().copied().chain([&b"a"[..]]) {
                put(&[head, before.as_bytes(), name, after.as_bytes(), tail]);
            }
        }
    }
    for (name, [open, close]) in names.iter().flat_map(|name| brackets.iter().map(move |pair| (name, pair))) {
        variants.extend(with_value(parent, &[&[*open], *name, &[*close]].concat()));
    }
    variants
}
