//! The input's bytes and its length, as values.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use surely_ir::{BinaryOp, Width};
use surely_machine::{INPUT, SearchedInput, Value, World};
use surely_model::{Input, Search};
use surely_term::{Domain, Key, Variable};

enum Byte {
    Fixed(u8),
    Free(Variable),
}

/// A problem's input, and whether any run has read it.
pub struct SymbolicInput {
    input: Input,
    sizes: RangeInclusive<usize>,
    is_used: AtomicBool,
}

impl SymbolicInput {
    pub(crate) fn new(input: Input) -> Self {
        Self { sizes: input.sizes(), input, is_used: AtomicBool::new(false) }
    }

    pub(crate) fn exists(&self) -> bool {
        self.input != Input::None
    }

    fn input(&self) -> &Input {
        self.is_used.store(true, Ordering::Relaxed);
        &self.input
    }

    fn sizes(&self) -> &RangeInclusive<usize> {
        self.is_used.store(true, Ordering::Relaxed);
        &self.sizes
    }

    /// Whether any run has depended on the input or its length.
    pub fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }

    /// Replaces the input of a problem whose expressions do not mention it.
    pub fn set(&mut self, input: Input) {
        (self.sizes, self.input) = (input.sizes(), input);
    }

    /// The whole input, unless the search chooses it.
    pub fn given(&self) -> Option<&Arc<Vec<u8>>> {
        if let Input::Given(bytes) = self.input() { Some(bytes) } else { None }
    }

    /// The most bytes that the input holds.
    pub fn max_size(&self) -> usize {
        *self.sizes().end()
    }

    /// The fewest bytes that it holds.
    fn min_size(&self) -> usize {
        *self.sizes().start()
    }

    /// How many bytes it holds, as wide as a pointer. With a range of sizes, the trigger chooses.
    pub fn size(&self, world: &World) -> Value {
        let (low, high) = (self.min_size() as u64, self.max_size() as u64);
        let seeded = match self.input() {
            Input::Search(search) if low < high => search.seeds().next().map(|seed| seed.len() as u64),
            _ => return Value::Number(high),
        };
        let domain = Domain { low, high, alignment: 0 };
        let size = controlled(InputKey::Size, world.width, domain, seeded.unwrap_or(high).clamp(low, high));
        world.value(world.terms.declare(size))
    }

    /// One of the first [`Self::max_size`] bytes of the input.
    pub fn byte(&self, world: &World, index: usize) -> Value {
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
    pub fn padded_byte(&self, world: &World, index: usize) -> Value {
        let byte = self.byte(world, index);
        if index < self.min_size() {
            return byte;
        }
        let is_inside =
            world.binary(BinaryOp::Less, world.width, Value::Number(index as u64), self.size(world));
        world.select(8, is_inside, byte, Value::Number(0))
    }
}

impl SearchedInput for SymbolicInput {
    fn search(&self) -> Option<&Search> {
        if let Input::Search(search) = &self.input { Some(search) } else { None }
    }

    fn size(&self, world: &World) -> Value {
        self.size(world)
    }

    fn byte(&self, world: &World, offset: usize) -> Value {
        self.byte(world, offset)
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
