//! Expressions over the state of a run.

use crate::{Location, TextError};

/// A bit-vector computed from the state of a run, with no effect on it.
///
/// - Widths are in bits, and are never converted silently. An expression made only of numbers without a
///   width takes the width that its context wants: the other operand's, the assigned target's, or failing
///   those a pointer's. It is an error if a number does not fit.
/// - A comparison or a logical operator gives one bit. Where a truth value is wanted, any width will do,
///   and all but zero is true.
/// - A value wider than 64 bits can only be stored, sliced, concatenated, zero-extended, chosen and compared
///   for equality.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr {
    /// What it computes.
    pub kind: ExprKind,
    /// Where its operator, or its only token, was written.
    pub location: Location,
}

/// The forms of an [`Expr`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExprKind {
    /// `42`, or with a width `42u8`.
    Number {
        /// The value.
        value: u64,
        /// The width, if it does not come from the context.
        width: Option<u32>,
    },
    /// `"text"`: one or more bytes, the first least significant, so that storing them keeps their order.
    Bytes(Vec<u8>),
    /// A bare name. It is the first of these that exists:
    /// 1. a register or a flag, in any letter case. Everywhere, `sp` is the stack pointer and `result` the
    ///    register in which a function returns an integer;
    /// 2. `arg0`, `arg1` and so on: a pointer-sized argument, where the calling convention has it at a
    ///    function's first instruction;
    /// 3. a [`Variable`](crate::Variable), or a temporary;
    /// 4. a symbol, which gives its address.
    Name(String),
    /// `$name`: a variable or a temporary, even if a register has that name.
    Variable(String),
    /// `&name`: the address of a symbol in this run, as wide as a pointer.
    Symbol(String),
    /// `mem32[address]`: little-endian memory. The address is as wide as a pointer.
    Memory {
        /// The address of the first byte.
        address: Box<Expr>,
        /// The number of bytes; with `mem[address]`, which gives none, those of a pointer.
        size: Option<u32>,
    },
    /// An operator on one value.
    Unary(UnaryOp, Box<Expr>),
    /// An operator on two values.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `condition ? then : otherwise`. The last two have one width.
    Choice(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `value[high:low]`: the bits from `low` to `high`, both included. Bit 0 is the least significant.
    Slice {
        /// The whole.
        value: Box<Expr>,
        /// The highest bit.
        high: u32,
        /// The lowest bit.
        low: u32,
    },
    /// `zext(value, width)` or `sext(value, width)`.
    Extend {
        /// The narrow value.
        value: Box<Expr>,
        /// The width of the result, which is at least the value's.
        width: u32,
        /// Whether the new bits copy the sign, or are zero.
        signed: bool,
    },
}

/// An operator on one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    /// `-`
    Negate,
    /// `~`
    Complement,
    /// `!`: one bit, set if the value is zero.
    Not,
}

/// An operator on two values, which have one width unless it says otherwise. Arithmetic wraps, and division
/// by zero is as in SMT-LIB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    /// `+`
    Add,
    /// `-`
    Sub,
    /// `*`
    Mul,
    /// `/`
    Div,
    /// `/s`, which rounds towards zero.
    SignedDiv,
    /// `%`
    Rem,
    /// `%s`, which has the sign of the dividend.
    SignedRem,
    /// `&`
    And,
    /// `|`
    Or,
    /// `^`
    Xor,
    /// `<<`. The count of a shift is unsigned, may have any width, and is not reduced.
    ShiftLeft,
    /// `>>`, which brings in zeros.
    ShiftRight,
    /// `>>s`, which brings in the sign.
    SignedShiftRight,
    /// `rol(value, count)`. The count of a rotation may have any width.
    RotateLeft,
    /// `ror(value, count)`
    RotateRight,
    /// `concat(high, low)`, of any two widths.
    Concat,
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// `<s`
    SignedLess,
    /// `<=s`
    SignedLessOrEqual,
    /// `>s`
    SignedGreater,
    /// `>=s`
    SignedGreaterOrEqual,
    /// `&&`, of any two truth values.
    LogicalAnd,
    /// `||`, of any two truth values.
    LogicalOr,
}

impl Expr {
    /// A number that takes its width from the context.
    pub fn number(value: u64) -> Self {
        ExprKind::Number { value, width: None }.into()
    }

    /// A bare name.
    pub fn name(name: impl Into<String>) -> Self {
        ExprKind::Name(name.into()).into()
    }

    /// A variable or a temporary.
    pub fn variable(name: impl Into<String>) -> Self {
        ExprKind::Variable(name.into()).into()
    }

    /// An error that points at this node.
    pub fn error(&self, message: impl Into<String>) -> TextError {
        self.location.error(message)
    }
}

impl ExprKind {
    /// The expression of this form that was written at `location`.
    pub fn at(self, location: Location) -> Expr {
        Expr { kind: self, location }
    }
}

impl From<ExprKind> for Expr {
    fn from(kind: ExprKind) -> Self {
        kind.at(Location::default())
    }
}
