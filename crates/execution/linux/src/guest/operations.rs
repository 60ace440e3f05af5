//! The operations on values that the kernel and the models use most, in few words.

use std::borrow::Borrow;

use surely_ir::{BinaryOp, Width};
use surely_machine::{Origin, Value, World};
use surely_term::Domain;

/// Of any width. It is also the null pointer, and false.
pub(crate) const ZERO: Value = Value::Number(0);

/// Comparisons are unsigned.
pub(crate) trait Operations: Borrow<World> {
    fn add(&self, width: Width, left: impl Into<Value>, right: impl Into<Value>) -> Value {
        self.borrow().binary(BinaryOp::Add, width, left.into(), right.into())
    }

    fn subtract(&self, width: Width, left: impl Into<Value>, right: impl Into<Value>) -> Value {
        self.borrow().binary(BinaryOp::Subtract, width, left.into(), right.into())
    }

    fn multiply(&self, width: Width, left: impl Into<Value>, right: impl Into<Value>) -> Value {
        self.borrow().binary(BinaryOp::Multiply, width, left.into(), right.into())
    }

    fn and(&self, width: Width, left: impl Into<Value>, right: impl Into<Value>) -> Value {
        self.borrow().binary(BinaryOp::And, width, left.into(), right.into())
    }

    fn or(&self, width: Width, left: impl Into<Value>, right: impl Into<Value>) -> Value {
        self.borrow().binary(BinaryOp::Or, width, left.into(), right.into())
    }

    fn equal(&self, width: Width, left: impl Into<Value>, right: impl Into<Value>) -> Value {
        self.borrow().binary(BinaryOp::Equal, width, left.into(), right.into())
    }

    fn not_equal(&self, width: Width, left: impl Into<Value>, right: impl Into<Value>) -> Value {
        self.borrow().binary(BinaryOp::NotEqual, width, left.into(), right.into())
    }

    fn less(&self, width: Width, left: impl Into<Value>, right: impl Into<Value>) -> Value {
        self.borrow().binary(BinaryOp::Less, width, left.into(), right.into())
    }

    fn less_or_equal(&self, width: Width, left: impl Into<Value>, right: impl Into<Value>) -> Value {
        self.borrow().binary(BinaryOp::LessOrEqual, width, left.into(), right.into())
    }

    fn lesser(&self, width: Width, left: Value, right: Value) -> Value {
        self.borrow().select(width, self.less(width, left, right), left, right)
    }

    fn greater(&self, width: Width, left: Value, right: Value) -> Value {
        self.borrow().select(width, self.less(width, left, right), right, left)
    }

    fn both(&self, left: Value, right: Value) -> Value {
        if left == ZERO || right == ZERO { ZERO } else { self.and(1, left, right) }
    }

    fn either(&self, left: Value, right: Value) -> Value {
        self.or(1, left, right)
    }

    fn any(&self, conditions: impl Iterator<Item = Value>) -> Value {
        conditions.fold(ZERO, |any, condition| self.either(any, condition))
    }

    fn not(&self, condition: Value) -> Value {
        self.equal(1, condition, 0)
    }

    /// The result of the first ending whose condition holds.
    fn first(&self, width: Width, mut endings: impl DoubleEndedIterator<Item = (Value, Value)>) -> Value {
        let last = endings.next_back().map_or(ZERO, |(_, result)| result);
        endings.rfold(last, |later, (ends, result)| self.borrow().select(width, ends, result, later))
    }

    /// A draw that may be any value of its width.
    fn draw_any(&self, origin: Origin, width: Width) -> Value {
        self.borrow().draw(origin, width, Domain::full(width))
    }

    fn is(&self, byte: Value, wanted: u8) -> Value {
        self.equal(8, byte, u64::from(wanted))
    }

    fn is_between(&self, byte: Value, first: u8, last: u8) -> Value {
        self.less_or_equal(8, self.subtract(8, byte, u64::from(first)), u64::from(last - first))
    }

    /// As `isspace` has it in the C locale.
    fn is_space(&self, byte: Value) -> Value {
        self.either(self.is(byte, b' '), self.is_between(byte, b'\t', b'\r'))
    }

    /// As `tolower` has it in the C locale.
    fn lower_case(&self, byte: Value) -> Value {
        let lowered = self.or(8, byte, 0x20);
        self.borrow().select(8, self.is_between(byte, b'A', b'Z'), lowered, byte)
    }
}

impl Operations for World {}
