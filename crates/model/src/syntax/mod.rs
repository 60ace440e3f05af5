//! How expressions and statements are spelled. The parser of problem files reads the same tables.

mod print;

pub use print::Number;

use crate::{BinaryOp, UnaryOp};

/// The most levels in an expression's tree.
pub const MAX_DEPTH: usize = 128;
/// The most bits in a value.
pub const MAX_WIDTH: u32 = 8 << 20;

/// Each operator between two values, and how tightly it binds.
pub const INFIX: [(&str, BinaryOp, u8); 25] = [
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
/// How tightly `?:` binds.
pub const CHOICE: u8 = 0;
/// How tightly a comparison binds.
pub const COMPARISON: u8 = 3;
const UNARY: u8 = 10;
const ATOM: u8 = 11;

/// The operators on one value.
pub const PREFIX: [(&str, UnaryOp); 3] =
    [("-", UnaryOp::Negate), ("~", UnaryOp::Complement), ("!", UnaryOp::Not)];

/// The operators that are written as calls.
pub const FUNCTIONS: [(&str, BinaryOp); 3] =
    [("concat", BinaryOp::Concat), ("rol", BinaryOp::RotateLeft), ("ror", BinaryOp::RotateRight)];

const KEYWORDS: [&str; 16] = [
    "alloc", "any", "assume", "concat", "else", "goto", "if", "jump", "let", "load", "return", "rol", "ror",
    "sext", "stop", "zext",
];

/// What follows `mem` in a word such as `mem32`.
pub fn memory_bits(word: &str) -> Option<&str> {
    word.strip_prefix("mem").filter(|bits| bits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether a name needs backquotes to be this word.
pub fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(&word) || memory_bits(word).is_some()
}

fn starts_word(letter: char) -> bool {
    letter.is_ascii_alphabetic() || letter == '_'
}

/// Whether a plain name may hold it.
pub fn continues_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.')
}
