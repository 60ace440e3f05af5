//! Expressions and statements as text, in printable ASCII and with no more brackets than they need.

use std::fmt::{self, Display, Formatter, Write};

use super::{
    ATOM, CHOICE, COMPARISON, FUNCTIONS, INFIX, PREFIX, UNARY, continues_word, is_keyword, starts_word,
};
use crate::{Assumption, BinaryOp, Expr, ExprKind, Statement, StatementKind};

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ExprKind::Number { value, width: None } => Number(*value).fmt(f),
            ExprKind::Number { value, width: Some(width) } => write!(f, "{}u{width}", Number(*value)),
            ExprKind::Bytes(bytes) => Quoted('"', bytes).fmt(f),
            ExprKind::Name(name) => Name(name).fmt(f),
            ExprKind::Variable(name) => write!(f, "${}", Name(name)),
            ExprKind::Symbol(name) => write!(f, "&{}", Name(name)),
            ExprKind::Memory { address, size: None } => write!(f, "mem[{address}]"),
            ExprKind::Memory { address, size: Some(size) } => {
                write!(f, "mem{}[{address}]", 8 * u64::from(*size))
            }
            ExprKind::Unary(op, value) => write!(f, "{}{}", spelling(&PREFIX, op), Operand(value, UNARY)),
            ExprKind::Binary(op, left, right) => match infix(*op) {
                Some((mark, strength)) => {
                    let left = Operand(left, strength + u8::from(strength == COMPARISON));
                    write!(f, "{left} {mark} {}", Operand(right, strength + 1))
                }
                None => write!(f, "{}({left}, {right})", spelling(&FUNCTIONS, op)),
            },
            ExprKind::Choice(condition, then, otherwise) => {
                write!(f, "{} ? {then} : {otherwise}", Operand(condition, CHOICE + 1))
            }
            ExprKind::Slice { value, high, low } => write!(f, "{}[{high}:{low}]", Operand(value, ATOM)),
            ExprKind::Extend { value, width, signed } => {
                write!(f, "{}({value}, {width})", if *signed { "sext" } else { "zext" })
            }
        }
    }
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.kind {
            StatementKind::Assign { target, value } => write!(f, "{target} = {value}"),
            StatementKind::Let { name, value } => write!(f, "let {} = {value}", Name(name)),
            StatementKind::Any { target, range: None } => write!(f, "{target} = any"),
            StatementKind::Any { target, range: Some(range) } => {
                write!(f, "{target} = any({}, {})", Number(*range.start()), Number(*range.end()))
            }
            StatementKind::Allocate { target, size } => write!(f, "{target} = alloc({size})"),
            StatementKind::LoadProgram { address, size } => write!(f, "load({address}, {size})"),
            StatementKind::LoadFile { address, path, offset, size } => {
                write!(f, "load({address}, {}", Quoted('"', path.as_os_str().as_encoded_bytes()))?;
                match (offset, size) {
                    (0, None) => f.write_str(")"),
                    (_, None) => write!(f, ", {offset})"),
                    (_, Some(size)) => write!(f, ", {offset}, {size})"),
                }
            }
            StatementKind::Assume(condition) => write!(f, "assume {condition}"),
            StatementKind::Label(label) => write!(f, "{}:", Name(label)),
            StatementKind::Goto { condition: None, label } => write!(f, "goto {}", Name(label)),
            StatementKind::Goto { condition: Some(condition), label } => {
                write!(f, "if ({condition}) goto {}", Name(label))
            }
            StatementKind::Return(None) => f.write_str("return"),
            StatementKind::Return(Some(value)) => write!(f, "return {value}"),
            StatementKind::Jump(address) => write!(f, "jump {address}"),
            StatementKind::Stop => f.write_str("stop"),
        }
    }
}

impl Display for Assumption {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(f, "{place}: "))?;
        self.condition.fmt(f)
    }
}

fn infix(op: BinaryOp) -> Option<(&'static str, u8)> {
    INFIX.iter().find(|entry| entry.1 == op).map(|&(mark, _, strength)| (mark, strength))
}

fn spelling<T: PartialEq>(table: &[(&'static str, T)], op: &T) -> &'static str {
    table.iter().find(|entry| entry.1 == *op).expect("every operator is in a table").0
}

/// An expression where only what binds at least this tightly can stand without brackets.
struct Operand<'a>(&'a Expr, u8);

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(expr, wanted) = *self;
        let strength = match expr.kind {
            ExprKind::Choice(..) => CHOICE,
            ExprKind::Binary(op, ..) => infix(op).map_or(ATOM, |(_, strength)| strength),
            ExprKind::Unary(..) => UNARY,
            _ => ATOM,
        };
        if strength < wanted { write!(f, "({expr})") } else { expr.fmt(f) }
    }
}

/// Small numbers are counts, and large ones addresses or masks.
pub struct Number(pub u64);

impl Display for Number {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0 < 255 { write!(f, "{}", self.0) } else { write!(f, "{:#x}", self.0) }
    }
}

struct Name<'a>(&'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_plain =
            self.0.starts_with(starts_word) && self.0.chars().all(continues_word) && !is_keyword(self.0);
        if is_plain { f.write_str(self.0) } else { Quoted('`', self.0.as_bytes()).fmt(f) }
    }
}

struct Quoted<'a>(char, &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(quote, bytes) = *self;
        f.write_char(quote)?;
        for &byte in bytes {
            match char::from(byte) {
                letter if letter == quote || letter == '\\' => write!(f, "\\{letter}")?,
                letter @ ' '..='~' => f.write_char(letter)?,
                _ => write!(f, "\\x{byte:02x}")?,
            }
        }
        f.write_char(quote)
    }
}
