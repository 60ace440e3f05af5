//! Reading a whole number from unknown bytes, as one term.

use surely_ir::{UnaryOp, Width, mask};
use surely_machine::{Value, World};

use crate::guest::{Operations, ZERO};

/// How a number is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Notation {
    /// Zero if the prefix decides.
    pub radix: u64,
    pub standard: Standard,
}

/// The edition of C that an entry point of glibc follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standard {
    C99,
    /// It adds the prefix `0b`.
    C23,
}

/// What has been read of a number. Nothing changes in the runs in which it has ended.
pub(super) struct Reading<'w> {
    world: &'w World,
    width: Width,
    notation: Notation,
    /// Whether there have been only spaces.
    is_before: Value,
    is_after_sign: Value,
    is_after_first_zero: Value,
    pub is_after_prefix: Value,
    /// Whether the last byte was a digit or a prefix.
    is_within: Value,
    is_negative: Value,
    is_binary: Value,
    is_octal: Value,
    is_hexadecimal: Value,
    magnitude: Value,
    /// A bound on the magnitude, were it never to wrap.
    greatest: u128,
    has_wrapped: Value,
    /// The index after the last digit.
    pub end: Value,
}

impl<'w> Reading<'w> {
    pub fn new(world: &'w World, width: Width, notation: Notation) -> Self {
        Self {
            world,
            width,
            notation,
            is_before: ZERO,
            is_after_sign: ZERO,
            is_after_first_zero: ZERO,
            is_after_prefix: ZERO,
            is_within: ZERO,
            is_negative: ZERO,
            is_binary: ZERO,
            is_octal: ZERO,
            is_hexadecimal: ZERO,
            magnitude: ZERO,
            greatest: 0,
            has_wrapped: ZERO,
            end: ZERO,
        }
    }

    /// Makes the next byte the first, in the runs in which a condition holds.
    pub fn begin(&mut self, condition: Value) {
        self.is_before = self.world.either(self.is_before, condition);
    }

    /// What a function of the radix comes to in each run.
    fn by_radix(&self, width: Width, function: impl Fn(u64) -> Value) -> Value {
        let world = self.world;
        if self.notation.radix != 0 {
            return function(self.notation.radix);
        }
        let without_prefix = world.select(width, self.is_octal, function(8), function(10));
        let unless_binary = world.select(width, self.is_hexadecimal, function(16), without_prefix);
        match self.is_binary {
            ZERO => unless_binary,
            is_binary => world.select(width, is_binary, function(2), unless_binary),
        }
    }

    /// Takes the byte at an index, and returns the condition that the number may go on after it.
    pub fn step(&mut self, byte: Value, index: u64) -> Value {
        let world = self.world;
        let small = world.or(8, byte, 0x20);
        let is_first = world.either(self.is_before, self.is_after_sign);
        let is_digit = self.by_radix(1, |radix| {
            let is_decimal = world.is_between(byte, b'0', b'0' + radix.min(10) as u8 - 1);
            match radix as u8 {
                ..=10 => is_decimal,
                radix => world.either(is_decimal, world.is_between(small, b'a', b'a' + radix - 11)),
            }
        });
        let is_taken = world.both(world.either(is_first, self.is_within), is_digit);
        if is_taken != ZERO {
            self.append(is_taken, self.digit(byte, small));
            self.end = world.select(world.width, is_taken, Value::Number(index + 1), self.end);
        }
        let Notation { radix, standard } = self.notation;
        let is_prefix_with = |is_known: bool, letter| match is_known {
            true => world.both(self.is_after_first_zero, world.is(small, letter)),
            false => ZERO,
        };
        let is_x = is_prefix_with(matches!(radix, 0 | 16), b'x');
        let is_b = is_prefix_with(matches!(radix, 0 | 2) && standard == Standard::C23, b'b');
        let is_prefix = world.either(is_x, is_b);
        let is_minus = world.both(self.is_before, world.is(byte, b'-'));
        self.is_after_first_zero = world.both(is_first, world.is(byte, b'0'));
        self.is_octal = world.either(self.is_octal, self.is_after_first_zero);
        self.is_hexadecimal = world.either(self.is_hexadecimal, is_x);
        self.is_binary = world.either(self.is_binary, is_b);
        self.is_negative = world.either(self.is_negative, is_minus);
        self.is_after_sign = world.either(is_minus, world.both(self.is_before, world.is(byte, b'+')));
        self.is_before = world.both(self.is_before, world.is_space(byte));
        self.is_after_prefix = is_prefix;
        self.is_within = world.either(is_taken, is_prefix);
        world.either(world.either(self.is_before, self.is_after_sign), self.is_within)
    }

    /// The value of a byte that is a digit. `small` is the byte with the bit of small letters set.
    fn digit(&self, byte: Value, small: Value) -> Value {
        let world = self.world;
        let decimal = world.extract(byte, 0, 4);
        if (1..=10).contains(&self.notation.radix) {
            return decimal;
        }
        let letter = world.subtract(6, world.extract(small, 0, 6), 0x17);
        world.select(6, world.extract(byte, 6, 1), letter, decimal)
    }

    fn append(&mut self, is_taken: Value, digit: Value) {
        let (world, width, magnitude) = (self.world, self.width, self.magnitude);
        let widest = if self.notation.radix == 0 { 16 } else { u128::from(self.notation.radix) };
        self.greatest = (self.greatest * widest + widest - 1).min(1 << 64);
        if self.greatest > mask(width).into() {
            let wraps = self.by_radix(1, |radix| {
                let [most, last] = [mask(width) / radix, mask(width) % radix].map(Value::Number);
                let is_most = world.equal(width, magnitude, most);
                world.either(
                    world.less(width, most, magnitude),
                    world.both(is_most, world.less(8, last, digit)),
                )
            });
            self.has_wrapped = world.either(self.has_wrapped, world.both(is_taken, wraps));
        }
        let shifted = self.by_radix(width, |radix| world.multiply(width, magnitude, radix));
        self.magnitude = world.select(width, is_taken, world.add(width, shifted, digit), magnitude);
    }

    /// The result, and the condition that it was out of range.
    pub fn finish(&self, is_signed: bool) -> (Value, Value) {
        let (world, width) = (self.world, self.width);
        let limit = match is_signed {
            true => world.add(width, mask(width - 1), self.is_negative),
            false => Value::Number(mask(width)),
        };
        let may_exceed = is_signed && self.greatest > mask(width - 1).into();
        let exceeds = world.both(may_exceed.into(), world.less(width, limit, self.magnitude));
        let overflows = world.either(self.has_wrapped, exceeds);
        let negated = world.unary(UnaryOp::Negate, width, self.magnitude);
        let number = world.select(width, self.is_negative, negated, self.magnitude);
        (world.select(width, overflows, limit, number), overflows)
    }
}
