//! A cursor over tokens, for the grammars of expressions and of statements.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use surely_model::syntax::is_keyword;
use surely_model::{Location, MAX_DEPTH, Text, TextError};

use super::Fragment;
use super::lexer::{self, Token};

pub(super) type Parsed<T> = Result<T, TextError>;

pub(super) struct Parser<'a> {
    text: &'a Text,
    /// The next token is last. `End` is first, and is never taken.
    tokens: Vec<(Token<'a>, usize)>,
    nesting: usize,
    /// The names in the text, which a new label must not repeat.
    names: HashSet<String>,
    labels_made: usize,
}

impl<'a> Parser<'a> {
    /// A level of a tree takes up to two levels of text, as in `-(`, and so does the `if` around it.
    const MAX_NESTING: usize = 2 * MAX_DEPTH + 2;

    pub fn new(fragment: &'a Fragment) -> Parsed<Self> {
        let mut tokens = lexer::tokens(fragment)?;
        tokens.reverse();
        let name =
            |(token, _): &(Token, _)| if let Token::Name(name) = token { Some(name.clone()) } else { None };
        let names = tokens.iter().filter_map(name).collect();
        Ok(Self { text: &fragment.text, tokens, nesting: 0, names, labels_made: 0 })
    }

    pub fn peek(&self) -> &Token<'a> {
        self.tokens.last().map_or(&Token::End, |(token, _)| token)
    }

    /// Whether `mark` comes after the next token.
    pub fn sees_second(&self, mark: &str) -> bool {
        self.tokens.iter().nth_back(1).is_some_and(|(token, _)| *token == Token::Mark(mark))
    }

    /// Where the next token is.
    pub fn location(&self) -> Location {
        self.tokens.last().map(|&(_, offset)| self.text.at(offset)).unwrap_or_default()
    }

    pub fn error(&self, message: impl Into<String>) -> TextError {
        self.location().error(message)
    }

    pub fn advance(&mut self) {
        if self.tokens.len() > 1 {
            self.tokens.pop();
        }
    }

    pub fn eat(&mut self, mark: &str) -> bool {
        let is_next = *self.peek() == Token::Mark(mark);
        if is_next {
            self.advance();
        }
        is_next
    }

    pub fn expect(&mut self, mark: &str) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    pub fn skip_line_breaks(&mut self) {
        while self.eat("\n") {}
    }

    pub fn ignore_line_breaks(&mut self) {
        self.tokens.retain(|(token, _)| *token != Token::Mark("\n"));
    }

    pub fn expected(&self, what: &str) -> TextError {
        let found = match self.peek() {
            Token::End => "the end".to_owned(),
            Token::Mark("\n") => "the end of the line".to_owned(),
            Token::Mark("=") => "`=`; to compare, write `==`".to_owned(),
            Token::Mark(word) if is_keyword(word) => {
                format!("the keyword `{word}`; to use it as a name, put it in backquotes")
            }
            Token::Mark(mark) => format!("`{mark}`"),
            Token::Name(name) => format!("`{name}`"),
            Token::Number { .. } => "a number".to_owned(),
            Token::Bytes(_) => "a string".to_owned(),
        };
        self.error(format!("expected {what}, but found {found}"))
    }

    pub fn name(&mut self) -> Parsed<String> {
        let Token::Name(name) = self.peek().clone() else { return Err(self.expected("a name")) };
        self.advance();
        Ok(name)
    }

    /// A number with no width.
    pub fn constant(&mut self, what: &str, range: RangeInclusive<u64>) -> Parsed<u64> {
        let &Token::Number { value, width: None } = self.peek() else {
            return Err(self.expected(&format!("{what}, as a plain number")));
        };
        if !range.contains(&value) {
            return Err(self.error(format!("{what} must be from {} to {}", range.start(), range.end())));
        }
        self.advance();
        Ok(value)
    }

    /// Runs a rule that may call itself, within a bound on the stack that it takes.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == Self::MAX_NESTING {
            return Err(too_deep(&self.location()));
        }
        self.nesting += 1;
        let parsed = rule(self);
        self.nesting -= 1;
        parsed
    }

    pub fn new_label(&mut self) -> String {
        loop {
            self.labels_made += 1;
            let label = format!("if.{}", self.labels_made);
            if !self.names.contains(&label) {
                return label;
            }
        }
    }
}

pub(super) fn too_deep(location: &Location) -> TextError {
    location.error(format!("this is nested more than {MAX_DEPTH} levels deep; name a part of it with `let`"))
}
