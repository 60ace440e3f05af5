//! The source lines that the page holds. Each file is read once, and only the wanted lines are kept.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde_json::{Value, json};
use surely_model::printable;

use crate::SourceRoots;
use crate::phrases::shortened;

const MOST_LINES: usize = 20_000;
const MOST_BYTES_READ: usize = 256 << 20;
const LONGEST_LINE: usize = 240;
const TAB: usize = 4;

/// The lines that are wanted of each file, with the files of the best crashes first.
#[derive(Default)]
pub(super) struct Quotes<'a> {
    files: IndexMap<&'a str, BTreeSet<u32>>,
}

impl<'a> Quotes<'a> {
    /// Asks for a line, with `context` lines on each side, and gives the file's number.
    pub fn want(&mut self, file: &'a str, line: u32, context: u32) -> usize {
        let entry = self.files.entry(file);
        let number = entry.index();
        entry.or_default().extend(line.saturating_sub(context)..=line.saturating_add(context));
        number
    }

    /// Each file's path, and those of its wanted lines that may be quoted.
    pub fn read(&self, sources: &SourceRoots) -> Value {
        let (mut lines_left, mut bytes_read) = (MOST_LINES, 0);
        let quote = |(path, wanted): (&&str, &BTreeSet<u32>)| {
            let may_read = lines_left > 0 && bytes_read < MOST_BYTES_READ;
            let bytes = may_read.then(|| sources.read(path)).flatten().unwrap_or_default();
            let lines: BTreeMap<_, _> = (1..)
                .zip(bytes.split_inclusive(|&byte| byte == b'\n'))
                .filter(|(number, _)| wanted.contains(number))
                .map(|(number, line)| (number, legible(line)))
                .take(lines_left)
                .collect();
            lines_left -= lines.len();
            bytes_read += bytes.len();
            json!({ "path": super::data::text(&sources.short_name(path)), "lines": lines })
        };
        self.files.iter().map(quote).collect()
    }
}

fn legible(line: &[u8]) -> String {
    let line = shortened(String::from_utf8_lossy(line).trim_end(), LONGEST_LINE);
    printable(&line.replace('\t', &" ".repeat(TAB)))
}
