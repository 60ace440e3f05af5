//! The characters that a string is made of.

use surely_ir::{BinaryOp, Width};
use surely_machine::{Value, World};

use crate::guest::Operations;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Byte,
    /// The `wchar_t` of x86, which is signed.
    Wide,
}

/// Strings that are read in step.
#[derive(Clone, Copy)]
pub(crate) struct Strings<const N: usize> {
    pub unit: Unit,
    pub starts: [Value; N],
    /// The most characters that are read of each.
    pub limit: Option<Value>,
}

impl<const N: usize> Strings<N> {
    pub fn up_to(self, limit: Value) -> Self {
        Self { limit: Some(limit), ..self }
    }
}

impl Unit {
    pub fn string(self, start: Value) -> Strings<1> {
        Strings { unit: self, starts: [start], limit: None }
    }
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
            Self::Wide => world.multiply(world.width, count, u64::from(self.size())),
        }
    }

    /// Where the character at an index lies.
    pub fn address(self, world: &World, start: Value, index: u64) -> Value {
        world.offset(start, (index * u64::from(self.size())) as i64)
    }

    pub fn less(self, world: &World, left: Value, right: Value) -> Value {
        let op = if self == Self::Wide { BinaryOp::SignedLess } else { BinaryOp::Less };
        world.binary(op, self.width(), left, right)
    }
}
