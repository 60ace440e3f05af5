//! The characters that a string is made of.

use surely_ir::{BinaryOp, Width};
use surely_machine::{Value, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Byte,
    /// The `wchar_t` of x86, which is signed.
    Wide,
}

impl Unit {
    pub fn size(self) -> u8 {
        match self {
            Self::Byte => 1,
            Self::Wide => 4,
        }
    }

    pub fn width(self) -> Width {
        8 * self.size()
    }

    /// The size of so many characters.
    pub fn bytes(self, world: &World, count: Value) -> Value {
        match self {
            Self::Byte => count,
            Self::Wide => {
                world.binary(BinaryOp::Multiply, world.width, count, Value::Number(self.size().into()))
            }
        }
    }

    /// Where the character at an index lies.
    pub fn address(self, world: &World, start: Value, index: u64) -> Value {
        world.offset(start, (index * u64::from(self.size())) as i64)
    }

    pub fn equal(self, world: &World, left: Value, right: Value) -> Value {
        world.binary(BinaryOp::Equal, self.width(), left, right)
    }

    pub fn less(self, world: &World, left: Value, right: Value) -> Value {
        world.binary(
            if self == Self::Wide { BinaryOp::SignedLess } else { BinaryOp::Less },
            self.width(),
            left,
            right,
        )
    }
}
