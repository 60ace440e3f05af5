//! The small C-like language of expressions and statements: reading it, and writing it so that it reads back.

mod expression;
mod lexer;
mod parser;
mod print;
mod statements;

use std::ops::Range;

use crate::{Assumption, BinaryOp, Expr, Statement, Text, TextError, UnaryOp};
use parser::Parser;
pub(crate) use print::Number;

/// The most levels in an expression's tree.
pub const MAX_DEPTH: usize = 128;
/// The most bits in a value.
pub const MAX_WIDTH: u32 = 8 << 20;

/// Each operator between two values, and how tightly it binds.
const INFIX: [(&str, BinaryOp, u8); 25] = [
    ("||", BinaryOp::LogicalOr, 1),
    ("&&", BinaryOp::LogicalAnd, 2),
    ("==", BinaryOp::Equal, COMPARISON),
    ("!=", BinaryOp::NotEqual, COMPARISON),
    ("<", BinaryOp::Less, COMPARISON),
    ("<=", BinaryOp::LessOrEqual, COMPARISON),
    (">", BinaryOp::Greater, COMPARISON),
    (">=", BinaryOp::GreaterOrEqual, COMPARISON),
    ("<s", BinaryOp::SignedLess, COMPARISON),
    ("<=s", BinaryOp::SignedLessOrEqual, COMPARISON),
    (">s", BinaryOp::SignedGreater, COMPARISON),
    (">=s", BinaryOp::SignedGreaterOrEqual, COMPARISON),
    ("|", BinaryOp::Or, 4),
    ("^", BinaryOp::Xor, 5),
    ("&", BinaryOp::And, 6),
    ("<<", BinaryOp::ShiftLeft, 7),
    (">>", BinaryOp::ShiftRight, 7),
    (">>s", BinaryOp::SignedShiftRight, 7),
    ("+", BinaryOp::Add, 8),
    ("-", BinaryOp::Sub, 8),
    ("*", BinaryOp::Mul, 9),
    ("/", BinaryOp::Div, 9),
    ("/s", BinaryOp::SignedDiv, 9),
    ("%", BinaryOp::Rem, 9),
    ("%s", BinaryOp::SignedRem, 9),
];
const CHOICE: u8 = 0;
const COMPARISON: u8 = 3;
const UNARY: u8 = 10;
const ATOM: u8 = 11;

const PREFIX: [(&str, UnaryOp); 3] =
    [("-", UnaryOp::Negate), ("~", UnaryOp::Complement), ("!", UnaryOp::Not)];

/// The operators that are written as calls.
const FUNCTIONS: [(&str, BinaryOp); 3] =
    [("concat", BinaryOp::Concat), ("rol", BinaryOp::RotateLeft), ("ror", BinaryOp::RotateRight)];

const KEYWORDS: [&str; 16] = [
    "alloc", "any", "assume", "concat", "else", "goto", "if", "jump", "let", "load", "return", "rol", "ror",
    "sext", "stop", "zext",
];

/// What follows `mem` in a word such as `mem32`.
fn memory_bits(word: &str) -> Option<&str> {
    word.strip_prefix("mem").filter(|bits| bits.bytes().all(|byte| byte.is_ascii_digit()))
}

fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(&word) || memory_bits(word).is_some()
}

fn starts_word(letter: char) -> bool {
    letter.is_ascii_alphabetic() || letter == '_'
}

fn continues_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.')
}

/// A part of a text that is in this language.
pub(crate) struct Fragment {
    pub text: Text,
    pub range: Range<usize>,
}

impl Fragment {
    pub fn whole(text: &Text) -> Self {
        Self { text: text.clone(), range: 0..text.content().len() }
    }

    pub fn expression(&self) -> Result<Expr, TextError> {
        Parser::new(self)?.whole_expression()
    }

    pub fn statements(&self) -> Result<Vec<Statement>, TextError> {
        Parser::new(self)?.whole_program()
    }

    pub fn assumption(&self) -> Result<Assumption, TextError> {
        let content = &self.text.content()[self.range.clone()];
        // A colon that is part of an expression comes after one of these.
        let head = content.split(['?', '[', '"', '\'', '`', '#']).next().unwrap_or_default();
        let Some(colon) = head.rfind(':') else {
            return Ok(Assumption { place: None, condition: self.expression()? });
        };
        let place = head[..colon].trim().parse::<crate::Place>();
        let place = place.map_err(|error| self.text.at(self.range.start).error(error.to_string()))?;
        let rest = Self { text: self.text.clone(), range: self.range.start + colon + 1..self.range.end };
        Ok(Assumption { place: Some(place), condition: rest.expression()? })
    }
}

impl Expr {
    /// Reads an expression.
    pub fn parse(text: &Text) -> Result<Self, TextError> {
        Fragment::whole(text).expression()
    }
}

impl Statement {
    /// Reads a set-up or an effect. A block under `if` or `else` becomes labels and `goto`s.
    pub fn parse_all(text: &Text) -> Result<Vec<Self>, TextError> {
        Fragment::whole(text).statements()
    }
}

impl Assumption {
    /// Reads `EXPR` or `PLACE: EXPR`.
    pub fn parse(text: &Text) -> Result<Self, TextError> {
        Fragment::whole(text).assumption()
    }
}
