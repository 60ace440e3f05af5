//! Conditions on bytes, in few words.

use surely_ir::{BinaryOp, Width};
use surely_machine::{Value, World};

const NULL: Value = Value::Number(0);

#[derive(Clone, Copy)]
pub(crate) struct Logic<'w>(pub &'w World);

impl Logic<'_> {
    pub fn both(self, left: Value, right: Value) -> Value {
        match (left, right) {
            (NULL, _) | (_, NULL) => NULL,
            _ => self.0.binary(BinaryOp::And, 1, left, right),
        }
    }

    pub fn either(self, left: Value, right: Value) -> Value {
        self.0.binary(BinaryOp::Or, 1, left, right)
    }

    pub fn not(self, condition: Value) -> Value {
        self.0.binary(BinaryOp::Equal, 1, condition, NULL)
    }

    pub fn equal(self, left: Value, right: Value) -> Value {
        self.0.binary(BinaryOp::Equal, 8, left, right)
    }

    pub fn is(self, byte: Value, wanted: u8) -> Value {
        self.equal(byte, Value::Number(wanted.into()))
    }

    pub fn is_between(self, byte: Value, first: u8, last: u8) -> Value {
        let position = self.0.binary(BinaryOp::Subtract, 8, byte, Value::Number(first.into()));
        self.0.binary(BinaryOp::LessOrEqual, 8, position, Value::Number((last - first).into()))
    }

    /// The result of the first ending whose condition holds.
    pub fn first(self, width: Width, mut endings: impl DoubleEndedIterator<Item = (Value, Value)>) -> Value {
        let last = endings.next_back().map_or(NULL, |(_, result)| result);
        endings.rfold(last, |later, (ends, result)| self.0.select(width, ends, result, later))
    }

    /// As `isspace` has it in the C locale.
    pub fn is_space(self, byte: Value) -> Value {
        self.either(self.is(byte, b' '), self.is_between(byte, b'\t', b'\r'))
    }

    /// As `tolower` has it in the C locale.
    pub fn lower_case(self, byte: Value) -> Value {
        let lowered = self.0.binary(BinaryOp::Or, 8, byte, Value::Number(0x20));
        self.0.select(8, self.is_between(byte, b'A', b'Z'), lowered, byte)
    }
}
