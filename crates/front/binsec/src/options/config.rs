//! A configuration file, as the flags that it stands for.

use std::ops::Range;

use crate::Result;
use crate::span::Span;

/// One `key = value` of a section.
pub(super) struct Entry {
    /// The same on the command line, such as `-sse-depth`.
    pub flag: String,
    pub key: Span,
    pub value: Option<Span>,
}

pub(super) fn entries(file: &Span) -> Result<Vec<Entry>> {
    let (mut entries, mut prefix) = (Vec::new(), String::new());
    for line in logical_lines(file.as_str()).into_iter().map(|range| file.slice(range).trim()) {
        if let Some(title) = line.as_str().strip_prefix('[') {
            let (title, _) = title.split_once(']').ok_or_else(|| line.error("this `[` has no `]`"))?;
            prefix = if matches!(title, "" | "kernel") { String::new() } else { format!("-{title}") };
        } else if !line.as_str().starts_with('#') {
            entries.push(entry(&prefix, line)?);
        }
    }
    Ok(entries)
}

fn entry(prefix: &str, line: Span) -> Result<Entry> {
    let (key, value) = line.split_once('=').map_or((line, None), |(key, value)| (key, Some(value)));
    let name = key.joined();
    let word = value.as_ref().map(|value| value.joined().to_ascii_lowercase());
    let (flag, value) = match (&*name, word.as_deref()) {
        ("enabled", Some("true")) => (prefix.to_owned(), None),
        ("enabled", _) => return Err(key.error("`enabled` can only be `true`")),
        (_, None | Some("true")) => (format!("{prefix}-{name}"), None),
        (_, Some("false")) => (format!("{prefix}-no-{name}"), None),
        _ => (format!("{prefix}-{name}"), value),
    };
    Ok(Entry { flag, key, value })
}

/// The lines that are not blank, each with those that a final backslash joins to it.
fn logical_lines(text: &str) -> Vec<Range<usize>> {
    let mut lines: Vec<Range<usize>> = Vec::new();
    let (mut start, mut continued) = (0, false);
    for line in text.split_inclusive('\n') {
        let range = start..start + line.len();
        start = range.end;
        let line = line.trim();
        if line.is_empty() {
            continue;
        }
        match lines.last_mut() {
            // Binsec ends a value at a blank line. If what follows can begin nothing, the line was a stray.
            Some(last) if continued && (last.end == range.start || !begins_something(line)) => {
                last.end = range.end;
            }
            _ => lines.push(range),
        }
        continued = line.ends_with('\\');
    }
    lines
}

fn begins_something(line: &str) -> bool {
    let key = line.split('=').next().unwrap_or(line).trim_end();
    let is_key = key.starts_with(|first: char| first.is_ascii_alphabetic())
        && key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
    is_key || line.starts_with(['[', '#'])
}
