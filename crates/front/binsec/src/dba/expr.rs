//! Expressions, with Binsec's precedence: a slice binds least, and `|`, `^` and `&` bind tighter than `*`.

use super::names::Name;
use surely_model::BinaryOp::{self, *};
use surely_model::{Expr, ExprKind, Location, MAX_DEPTH, MAX_WIDTH, TextError, UnaryOp};

use super::{ADDRESS_WIDTH, Parser};
use crate::Result;

/// Bounds every recursion over an expression. A wide constant counts as one level and takes two.
const MAX_HEIGHT: u32 = MAX_DEPTH as u32 - 1;

/// Of two operators that begin alike, the longer is first.
#[rustfmt::skip]
const OPERATORS: &[(&str, BinaryOp)] = &[
    ("<<", ShiftLeft), ("lshift", ShiftLeft), ("lrotate", RotateLeft), ("rrotate", RotateRight),
    (">>s", SignedShiftRight), ("rshifts", SignedShiftRight),
    (">>u", ShiftRight), (">>", ShiftRight), ("rshiftu", ShiftRight),
    ("=", Equal), ("<>", NotEqual),
    ("<=u", LessOrEqual), ("<u", Less), (">=u", GreaterOrEqual), (">u", Greater),
    ("<=s", SignedLessOrEqual), ("<s", SignedLess), (">=s", SignedGreaterOrEqual), (">s", SignedGreater),
    ("::", Concat), ("+", Add), ("-", Sub),
    ("*u", Mul), ("*s", Mul), ("*", Mul),
    ("/u?", Div), ("/u", Div), ("/s", SignedDiv), ("modu", Rem), ("mods", SignedRem),
    ("||", Or), ("|", Or), ("or", Or), ("^", Xor), ("xor", Xor), ("&&", And), ("&", And), ("and", And),
];

/// How tightly an operator binds. All associate to the left.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    /// Looser than any operator.
    Whole,
    Slice,
    Comparison,
    Concat,
    Shift,
    Sum,
    Product,
    Or,
    Xor,
    And,
}

impl Level {
    fn of(op: BinaryOp) -> Self {
        match op {
            Concat => Self::Concat,
            ShiftLeft | ShiftRight | SignedShiftRight | RotateLeft | RotateRight => Self::Shift,
            Add | Sub => Self::Sum,
            Mul | Div | SignedDiv | Rem | SignedRem => Self::Product,
            Or => Self::Or,
            Xor => Self::Xor,
            And => Self::And,
            _ => Self::Comparison,
        }
    }
}

/// An expression whose widths agree.
#[derive(Clone)]
pub(super) struct Value {
    pub expr: Expr,
    pub width: u32,
    height: u32,
}

impl Value {
    pub fn new(expr: Expr, width: u32) -> Self {
        Self { expr, width, height: 1 }
    }

    pub fn as_number(&self) -> Option<u64> {
        match self.expr.kind {
            ExprKind::Number { value, .. } => Some(value),
            _ => None,
        }
    }

    /// The expression, if it has this width.
    pub fn of_width(self, width: u32) -> Result<Expr> {
        if self.width != width {
            return Err(self.expr.error(format!("this has width {}, where {width} is needed", self.width)));
        }
        Ok(self.expr)
    }

    pub fn binary(op: BinaryOp, left: Self, right: Self, location: Location) -> Result<Self> {
        let width = match Level::of(op) {
            Level::Concat => left.width + right.width,
            Level::Shift => left.width,
            _ if left.width != right.width => {
                let (left, right) = (left.width, right.width);
                return Err(location.error(format!("the operands have widths {left} and {right}")));
            }
            Level::Comparison => 1,
            _ => left.width,
        };
        let below = left.height.max(right.height);
        Self::above(below, ExprKind::Binary(op, left.expr.into(), right.expr.into()).at(location), width)
    }

    fn wrap(self, width: u32, location: Location, kind: impl FnOnce(Box<Expr>) -> ExprKind) -> Result<Self> {
        Self::above(self.height, kind(self.expr.into()).at(location), width)
    }

    fn above(height: u32, expr: Expr, width: u32) -> Result<Self> {
        if height >= MAX_HEIGHT {
            Err(too_deep(&expr.location))
        } else if width > MAX_WIDTH {
            Err(expr.error(format!("a value can have at most {MAX_WIDTH} bits")))
        } else {
            Ok(Self { expr, width, height: height + 1 })
        }
    }
}

fn too_deep(location: &Location) -> TextError {
    location.error("this expression is nested too deeply; give a part of it a name")
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Result<Value> {
        self.tighter_than(Level::Whole)
    }

    /// An expression of one bit.
    pub(super) fn condition(&mut self) -> Result<Expr> {
        self.expr()?.of_width(1)
    }

    /// What follows the `{` of `value{low, high}` or `value{bit}`.
    pub(super) fn slice(&mut self, value: Value) -> Result<Value> {
        let location = self.start_operand()?;
        let low = self.input.integer("the number of a bit")?;
        let high = if self.input.eat(",") { self.input.integer("the number of a bit")? } else { low };
        self.input.expect("}")?;
        if low > high || high >= value.width {
            let (width, advice) = (value.width, "a slice applies to the whole expression before it");
            return Err(
                location.error(format!("a value of width {width} has no bits {low} to {high}; {advice}"))
            );
        }
        value.wrap(high - low + 1, location, |value| ExprKind::Slice { value, high, low })
    }

    /// `@[address, size]`, as the address and the size in bytes.
    pub(super) fn access(&mut self) -> Result<(Value, u32)> {
        self.input.expect("@")?;
        self.input.expect("[")?;
        let address = self.expr()?;
        if address.width != ADDRESS_WIDTH {
            let advice = "in hexadecimal, that is 8 digits";
            return Err(address.expr.error(format!("an address has {ADDRESS_WIDTH} bits; {advice}")));
        }
        self.input.expect(",")?;
        if self.input.sees("->") {
            return Err(self.input.error("big-endian memory is not supported"));
        } else if self.input.eat("<-") {
            self.input.expect(",")?;
        }
        let size = self.input.size("a size in bytes", MAX_WIDTH / 8)?;
        self.input.expect("]")?;
        Ok((address, size))
    }

    pub(super) fn memory_value(&mut self) -> Result<Value> {
        let location = self.input.location();
        let (address, size) = self.access()?;
        address.wrap(8 * size, location, |address| ExprKind::Memory { address, size: Some(size) })
    }

    fn tighter_than(&mut self, floor: Level) -> Result<Value> {
        if self.nesting >= MAX_HEIGHT {
            return Err(too_deep(&self.input.location()));
        }
        self.nesting += 1;
        let mut left = self.operand()?;
        loop {
            let (location, mut ahead) = (self.input.location(), self.input);
            if let Some(op) = ahead.eat_any(OPERATORS).filter(|&op| Level::of(op) > floor) {
                self.input = ahead;
                left = Value::binary(op, left, self.tighter_than(Level::of(op))?, location)?;
            } else if Level::Slice > floor && self.input.eat("{") {
                left = self.slice(left)?;
            } else {
                self.nesting -= 1;
                return Ok(left);
            }
        }
    }

    fn operand(&mut self) -> Result<Value> {
        let location = self.start_operand()?;
        let complement = (UnaryOp::Complement, Level::And);
        let prefixes = [("!", complement), ("not", complement), ("-", (UnaryOp::Negate, Level::Sum))];
        if let Some((op, level)) = self.input.eat_any(&prefixes) {
            let value = self.tighter_than(level)?;
            let width = value.width;
            value.wrap(width, location, |value| ExprKind::Unary(op, value))
        } else if let Some(signed) = self.input.eat_any(&[("extu", false), ("exts", true)]) {
            self.extension(signed, location)
        } else if let Some(value) = self.input.eat_any(&[("false", 0), ("true", 1)]) {
            Ok(Value::new(ExprKind::Number { value, width: Some(1) }.at(location), 1))
        } else if self.input.eat("if") {
            self.choice(location)
        } else if self.input.eat("(") {
            self.parenthesised()
        } else if self.input.sees("@") {
            self.memory_value()
        } else if self.input.sees_number() {
            self.input.constant()
        } else {
            let name = Name::read(&mut self.input)?;
            self.names.read(&name)
        }
    }

    fn parenthesised(&mut self) -> Result<Value> {
        // Symbolic execution ignores the region of a constant.
        let value = if self.input.eat("cst") || self.input.eat("stack") {
            self.input.expect(",")?;
            self.input.constant()?
        } else {
            self.expr()?
        };
        self.input.expect(")")?;
        Ok(value)
    }

    fn extension(&mut self, signed: bool, location: Location) -> Result<Value> {
        let value = self.expr()?;
        let width = self.input.size("the new width", MAX_WIDTH)?;
        if width < value.width {
            return Err(
                location.error(format!("a value of width {} cannot be extended to {width}", value.width))
            );
        }
        value.wrap(width, location, |value| ExprKind::Extend { value, width, signed })
    }

    fn choice(&mut self, location: Location) -> Result<Value> {
        let condition = self.expr()?;
        self.input.expect("then")?;
        let then = self.expr()?;
        self.input.expect("else")?;
        let otherwise = self.tighter_than(Level::Slice)?;
        let (height, width) = (condition.height.max(then.height).max(otherwise.height), then.width);
        let (condition, otherwise) = (condition.of_width(1)?, otherwise.of_width(width)?);
        let kind = ExprKind::Choice(condition.into(), then.expr.into(), otherwise.into());
        Value::above(height, kind.at(location), width)
    }
}
