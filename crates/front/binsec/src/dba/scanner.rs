//! The tokens of DBA, taken one at a time as the parser asks for them.

use surely_model::{Location, TextError};

use crate::Result;
use crate::span::Span;

/// A position in a text, always at the start of a token or at the end. A copy looks ahead.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    text: &'a Span,
    rest: &'a str,
}

fn is_word_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a Span) -> Self {
        let mut scanner = Self { text, rest: text.as_str() };
        scanner.take(0);
        scanner
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn location(&self) -> Location {
        self.text.location_at(self.offset())
    }

    pub fn error(&self, message: impl Into<String>) -> TextError {
        self.location().error(message)
    }

    pub fn expected(&self, what: &str) -> TextError {
        self.error(format!("expected {what}"))
    }

    /// Whether `token` is next. A keyword does not match the start of a longer word.
    #[inline]
    pub fn sees(&self, token: &str) -> bool {
        // The parser tries dozens of tokens for each one that is there.
        self.rest.as_bytes().first() == token.as_bytes().first() && self.sees_all_of(token)
    }

    fn sees_all_of(&self, token: &str) -> bool {
        let is_keyword = token.starts_with(is_word_letter);
        self.rest.strip_prefix(token).is_some_and(|after| !(is_keyword && after.starts_with(is_word_letter)))
    }

    pub fn sees_number(&self) -> bool {
        self.rest.starts_with(|first: char| first.is_ascii_digit())
    }

    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        let seen = self.sees(token);
        if seen {
            self.take(token.len());
        }
        seen
    }

    /// Takes the first of these tokens that is next, and gives what it stands for.
    pub fn eat_any<T: Copy>(&mut self, tokens: &[(&str, T)]) -> Option<T> {
        tokens.iter().find(|(token, _)| self.eat(token)).map(|&(_, meaning)| meaning)
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn name(&mut self) -> Option<&'a str> {
        (self.rest.starts_with(is_word_letter) && !self.sees_number()).then(|| self.word())
    }

    /// A number as it is written.
    pub fn numeral(&mut self) -> Option<&'a str> {
        self.sees_number().then(|| self.word())
    }

    /// A number with no width, which an error calls `what`.
    pub fn integer<T: TryFrom<u64>>(&mut self, what: &str) -> Result<T> {
        let start = self.offset();
        let numeral = self.numeral().ok_or_else(|| self.expected(what))?;
        let span = || self.text.slice(start..start + numeral.len());
        let number: u64 = numeral.parse().or_else(|_| span().integer())?;
        T::try_from(number).map_err(|_| span().error("this number is too large"))
    }

    fn offset(&self) -> usize {
        self.text.as_str().len() - self.rest.len()
    }

    fn word(&mut self) -> &'a str {
        self.take(self.rest.find(|letter| !is_word_letter(letter)).unwrap_or(self.rest.len()))
    }

    /// Takes a token and what follows it: spaces, comments, and backslashes that continue a line.
    fn take(&mut self, length: usize) -> &'a str {
        let (token, mut rest) = self.rest.split_at(length);
        loop {
            rest = rest.trim_start();
            let after_backslash = rest.strip_prefix('\\').map(|it| it.trim_start_matches([' ', '\t', '\r']));
            rest = match after_backslash {
                Some(after) if after.is_empty() || after.starts_with('\n') => after,
                _ if rest.starts_with('#') => rest.split_once('\n').map_or("", |(_, next)| next),
                _ => break,
            };
        }
        self.rest = rest;
        token
    }
}
