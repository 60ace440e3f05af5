//! Where a piece of a problem was written, and errors that point there.

use std::fmt;
use std::sync::Arc;

use crate::printable;

/// Something that a user wrote: an option's value, or a whole file.
#[derive(Clone, Debug)]
pub struct Text(Arc<(String, String)>);

impl Text {
    /// `name` is what an error calls it: `--if`, or a file's path.
    pub fn new(name: impl Into<String>, content: impl Into<String>) -> Self {
        Self(Arc::new((name.into(), content.into())))
    }

    /// What an error calls it.
    pub fn name(&self) -> &str {
        &self.0.0
    }

    /// What was written.
    pub fn content(&self) -> &str {
        &self.0.1
    }

    /// The position that is `offset` bytes into the content.
    pub fn at(&self, offset: usize) -> Location {
        Location(Some((self.clone(), offset)))
    }
}

/// A position in a [`Text`], or by default none. All locations are equal.
#[derive(Clone, Default)]
pub struct Location(Option<(Text, usize)>);

impl Location {
    /// An error that points here.
    pub fn error(&self, message: impl Into<String>) -> TextError {
        TextError { message: shortened(message.into()), location: self.clone() }
    }

    /// This reads the text up to here, so it waits until an error is shown: a parser may drop many.
    fn excerpt(&self) -> Option<Excerpt<'_>> {
        let (text, offset) = self.0.as_ref()?;
        let content = text.content();
        let offset = (0..=content.len().min(*offset)).rfind(|&at| content.is_char_boundary(at))?;
        let (before, after) = content.split_at(offset);
        Some(Excerpt {
            name: text.name(),
            line: content.contains('\n').then(|| before.matches('\n').count() + 1),
            before: before.rsplit('\n').next()?,
            after: after.lines().next().unwrap_or_default(),
        })
    }
}

/// A message that quotes a very long word loses its middle.
fn shortened(mut message: String) -> String {
    const KEPT: usize = 1000;
    let start = message.char_indices().nth(KEPT);
    if let Some(((start, _), (end, _))) = start.zip(message.char_indices().nth_back(KEPT))
        && start < end
    {
        message.replace_range(start..end, "...");
    }
    message
}

impl PartialEq for Location {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Location {}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("_")
    }
}

/// A mistake in what a user wrote. It displays as the message, then the line with a caret under the mistake,
/// and holds no control character but those line breaks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextError {
    message: String,
    location: Location,
}

struct Excerpt<'a> {
    name: &'a str,
    line: Option<usize>,
    before: &'a str,
    after: &'a str,
}

impl TextError {
    /// One that points at no text.
    pub fn new(message: impl Into<String>) -> Self {
        Location::default().error(message)
    }

    /// What is wrong, without the position.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line and the column, in characters, both from 1.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.location.excerpt().map(|excerpt| (excerpt.line.unwrap_or(1), excerpt.before.chars().count() + 1))
    }
}

impl fmt::Display for TextError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// The most characters shown on each side of the caret.
        const CONTEXT: usize = 60;
        let message = printable(&self.message);
        let Some(excerpt) = self.location.excerpt() else { return write!(f, "{message}") };
        let (name, length) = (printable(excerpt.name), excerpt.before.chars().count());
        match excerpt.line {
            Some(line) => writeln!(f, "{name}:{line}:{}: {message}", length + 1)?,
            None => writeln!(f, "{name}, column {}: {message}", length + 1)?,
        }
        let shown = |text: String| printable(&text.replace('\t', " "));
        let before = shown(excerpt.before.chars().skip(length.saturating_sub(CONTEXT)).collect());
        let after = shown(excerpt.after.chars().take(CONTEXT).collect());
        write!(f, "    {before}{after}\n    {}^", " ".repeat(before.chars().count()))
    }
}

impl std::error::Error for TextError {}
