//! Pieces of what the user wrote.

use std::ops::Range;

use surely_model::{Location, Text, TextError};
use surely_problem_file::{Deadline, Stream};

use crate::Result;

const MAX_FILE_SIZE: usize = 16 << 20;

/// A part of a file or of an argument.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    text: Text,
    range: Range<usize>,
}

impl Span {
    /// The whole of `content`, which errors call `name`.
    pub fn new(name: &str, content: &str) -> Self {
        Self { text: Text::new(name, content), range: 0..content.len() }
    }

    /// The whole of the file that this names, without a byte-order mark and with plain line ends.
    pub fn read_file(&self, deadline: Deadline) -> Result<Self> {
        let path = self.joined();
        let bytes = Stream::open(path.as_ref(), deadline)
            .and_then(|file| file.read_part(0, MAX_FILE_SIZE + 1))
            .map_err(|error| self.error(format!("cannot read {path}: {error}")))?;
        if bytes.len() > MAX_FILE_SIZE {
            return Err(self.error(format!("{path} is larger than the limit of {} MiB", MAX_FILE_SIZE >> 20)));
        }
        let content = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self::new(&path, content.trim_start_matches('\u{feff}')))
    }

    pub fn as_str(&self) -> &str {
        &self.text.content()[self.range.clone()]
    }

    /// The text on one line, without the backslashes that continued it.
    pub fn joined(&self) -> String {
        let lines = self.as_str().lines().map(|line| line.trim().trim_end_matches('\\').trim_end());
        lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        Self { text: self.text.clone(), range: self.range.start + range.start..self.range.start + range.end }
    }

    pub fn trim(&self) -> Self {
        let text = self.as_str();
        let start = text.len() - text.trim_start().len();
        self.slice(start..start + text.trim().len())
    }

    pub fn split_once(&self, separator: char) -> Option<(Self, Self)> {
        let (before, _) = self.as_str().split_once(separator)?;
        let after = before.len() + separator.len_utf8()..self.range.len();
        Some((self.slice(0..before.len()).trim(), self.slice(after).trim()))
    }

    /// Reads each item of a list that commas separate.
    pub fn each<T, C: FromIterator<T>>(&self, parse: impl Fn(&Self) -> Result<T>) -> Result<C> {
        let (mut items, mut rest) = (Vec::new(), self.trim());
        while let Some((item, after)) = rest.split_once(',') {
            items.push(item);
            rest = after;
        }
        items.push(rest);
        items.iter().filter(|item| !item.joined().is_empty()).map(parse).collect()
    }

    /// The text as an integer, in any base that OCaml reads.
    pub fn integer(&self) -> Result<u64> {
        let text = self.joined().to_ascii_lowercase().replace('_', "");
        let (digits, radix) = [("0x", 16), ("0o", 8), ("0b", 2)]
            .into_iter()
            .find_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, radix)))
            .unwrap_or((&text, 10));
        u64::from_str_radix(digits, radix)
            .map_err(|_| self.error("expected a number, such as 12 or 0x8049000"))
    }

    /// What the text stands for among `choices`, in any letter case.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let word = self.joined();
        choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word)).map(|it| it.1).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|it| it.0).collect();
            self.error(format!("`{word}` is not supported; use one of {}", names.join(", ")))
        })
    }

    pub fn location_at(&self, offset: usize) -> Location {
        self.text.at(self.range.start + offset)
    }

    pub fn error(&self, message: impl Into<String>) -> TextError {
        self.location_at(0).error(message)
    }
}
