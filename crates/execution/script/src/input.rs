//! The input's bytes and its length, as values.

use std::fmt;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use surely_ir::{BinaryOp, Width};
use surely_machine::{INPUT, Value, World};
use surely_model::Input;
use surely_term::{Domain, Key, Variable};

use crate::Script;

enum Byte {
    Fixed(u8),
    Free(Variable),
}

impl Script {
    fn input(&self) -> &Input {
        self.has_used_input.store(true, Ordering::Relaxed);
        &self.input
    }

    /// Whether any run has depended on the input or its length.
    pub fn has_used_input(&self) -> bool {
        self.has_used_input.load(Ordering::Relaxed)
    }

    /// Replaces the input of a problem whose expressions do not mention it.
    pub fn set_input(&mut self, input: Input) {
        self.input = input;
    }

    /// The whole input, unless the search chooses it.
    pub fn given_input(&self) -> Option<&Arc<Vec<u8>>> {
        match self.input() {
            Input::Given(bytes) => Some(bytes),
            Input::None | Input::Search(_) => None,
        }
    }

    /// The most bytes that the input holds.
    pub fn input_length(&self) -> usize {
        *self.input().sizes().end()
    }

    /// The fewest bytes that it holds.
    pub fn least_input_length(&self) -> usize {
        *self.input().sizes().start()
    }

    /// How many bytes it holds, as wide as a pointer. With a range of sizes, the trigger chooses.
    pub fn input_size(&self, world: &World) -> Value {
        let (low, high) = (self.least_input_length() as u64, self.input_length() as u64);
        let seeded = match self.input() {
            Input::Search(search) if low < high => search.seed.as_ref().map(|seed| seed.len() as u64),
            _ => return Value::Number(high),
        };
        let domain = Domain { low, high, alignment: 0 };
        let size = controlled(InputKey::Size, world.width, domain, seeded.unwrap_or(high).max(low));
        world.value(world.terms.declare(size))
    }

    /// One of the first [`Script::input_length`] bytes of the input.
    pub fn input_byte(&self, world: &World, index: usize) -> Value {
        match self.byte_at(index) {
            Byte::Fixed(byte) => Value::Number(byte.into()),
            Byte::Free(variable) => world.value(world.terms.declare(variable)),
        }
    }

    /// That byte in a trigger. One that no run has read gets no variable, since a long input has many such.
    pub(crate) fn trigger_byte(&self, world: &World, index: usize) -> Value {
        match self.byte_at(index) {
            Byte::Fixed(byte) => Value::Number(byte.into()),
            Byte::Free(variable) => {
                let unread = Value::Number(variable.typical);
                world.terms.declared(variable).map_or(unread, |read| world.value(world.terms.var(read)))
            }
        }
    }

    fn byte_at(&self, index: usize) -> Byte {
        let search = match self.input() {
            Input::None => return Byte::Fixed(0),
            Input::Given(bytes) => return Byte::Fixed(bytes[index]),
            Input::Search(search) => search,
        };
        let typical = search.seed_byte(index).unwrap_or(0).into();
        let free = || Byte::Free(controlled(InputKey::Byte(index), 8, Domain::full(8), typical));
        search.fixed_byte(index).map_or_else(free, Byte::Fixed)
    }

    /// The same, but zero in the runs whose input ends before it.
    pub fn padded_input_byte(&self, world: &World, index: usize) -> Value {
        let byte = self.input_byte(world, index);
        if index < self.least_input_length() {
            return byte;
        }
        let is_inside =
            world.binary(BinaryOp::Less, world.width, Value::Number(index as u64), self.input_size(world));
        world.select(8, is_inside, byte, Value::Number(0))
    }
}

/// What a variable of the input stands for.
#[derive(PartialEq, Eq, Hash)]
enum InputKey {
    Size,
    Byte(usize),
}

impl fmt::Display for InputKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size => f.write_str("input.size"),
            Self::Byte(index) => write!(f, "input[{index}]"),
        }
    }
}

fn controlled(key: InputKey, width: Width, domain: Domain, typical: u64) -> Variable {
    Variable { key: Key::new(key), width, domain, typical, tags: INPUT }
}
