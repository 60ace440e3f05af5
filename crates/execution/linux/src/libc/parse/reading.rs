//! Reading a whole number from unknown bytes, as one term.

use surely_ir::{BinaryOp, UnaryOp, Width, mask};
use surely_machine::Value;

use crate::guest::Logic;
use crate::libc::NULL;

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
    logic: Logic<'w>,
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
    pub fn new(logic: Logic<'w>, width: Width, notation: Notation) -> Self {
        Self {
            logic,
            width,
            notation,
            is_before: NULL,
            is_after_sign: NULL,
            is_after_first_zero: NULL,
            is_after_prefix: NULL,
            is_within: NULL,
            is_negative: NULL,
            is_binary: NULL,
            is_octal: NULL,
            is_hexadecimal: NULL,
            magnitude: NULL,
            greatest: 0,
            has_wrapped: NULL,
            end: NULL,
        }
    }

    /// Makes the next byte the first, in the runs in which a condition holds.
    pub fn begin(&mut self, condition: Value) {
        self.is_before = self.logic.either(self.is_before, condition);
    }

    /// What a function of the radix comes to in each run.
    fn by_radix(&self, width: Width, function: impl Fn(u64) -> Value) -> Value {
        let world = self.logic.0;
        if self.notation.radix != 0 {
            return function(self.notation.radix);
        }
        let without_prefix = world.select(width, self.is_octal, function(8), function(10));
        let unless_binary = world.select(width, self.is_hexadecimal, function(16), without_prefix);
        match self.is_binary {
            NULL => unless_binary,
            is_binary => world.select(width, is_binary, function(2), unless_binary),
        }
    }

    /// Takes the byte at an index, and returns the condition that the number may go on after it.
    pub fn step(&mut self, byte: Value, index: u64) -> Value {
        let (logic, world) = (self.logic, self.logic.0);
        let small = world.binary(BinaryOp::Or, 8, byte, Value::Number(0x20));
        let is_first = logic.either(self.is_before, self.is_after_sign);
        let is_digit = self.by_radix(1, |radix| {
            let is_decimal = logic.is_between(byte, b'0', b'0' + radix.min(10) as u8 - 1);
            match radix as u8 {
                ..=10 => is_decimal,
                radix => logic.either(is_decimal, logic.is_between(small, b'a', b'a' + radix - 11)),
            }
        });
        let is_taken = logic.both(logic.either(is_first, self.is_within), is_digit);
        if is_taken != NULL {
            self.append(is_taken, self.digit(byte, small));
            self.end = world.select(world.width, is_taken, Value::Number(index + 1), self.end);
        }

        let Notation { radix, standard } = self.notation;
        let is_prefix_with = |is_known: bool, letter| match is_known {
            true => logic.both(self.is_after_first_zero, logic.is(small, letter)),
            false => NULL,
        };
        let is_x = is_prefix_with(matches!(radix, 0 | 16), b'x');
        let is_b = is_prefix_with(matches!(radix, 0 | 2) && standard == Standard::C23, b'b');
        let is_prefix = logic.either(is_x, is_b);
        let is_minus = logic.both(self.is_before, logic.is(byte, b'-'));
        self.is_after_first_zero = logic.both(is_first, logic.is(byte, b'0'));
        self.is_octal = logic.either(self.is_octal, self.is_after_first_zero);
        self.is_hexadecimal = logic.either(self.is_hexadecimal, is_x);
        self.is_binary = logic.either(self.is_binary, is_b);
        self.is_negative = logic.either(self.is_negative, is_minus);
        self.is_after_sign = logic.either(is_minus, logic.both(self.is_before, logic.is(byte, b'+')));
        self.is_before = logic.both(self.is_before, logic.is_space(byte));
        self.is_after_prefix = is_prefix;
        self.is_within = logic.either(is_taken, is_prefix);
        logic.either(logic.either(self.is_before, self.is_after_sign), self.is_within)
    }

    /// The value of a byte that is a digit. `small` is the byte with the bit of small letters set.
    fn digit(&self, byte: Value, small: Value) -> Value {
        let world = self.logic.0;
        let decimal = world.extract(byte, 0, 4);
        if (1..=10).contains(&self.notation.radix) {
            return decimal;
        }
        let letter = world.binary(BinaryOp::Subtract, 6, world.extract(small, 0, 6), Value::Number(0x17));
        world.select(6, world.extract(byte, 6, 1), letter, decimal)
    }

    fn append(&mut self, is_taken: Value, digit: Value) {
        let (logic, world, width, magnitude) = (self.logic, self.logic.0, self.width, self.magnitude);
        let widest = if self.notation.radix == 0 { 16 } else { u128::from(self.notation.radix) };
        self.greatest = (self.greatest * widest + widest - 1).min(1 << 64);
        if self.greatest > mask(width).into() {
            let wraps = self.by_radix(1, |radix| {
                let [most, last] = [mask(width) / radix, mask(width) % radix].map(Value::Number);
                let is_most = world.binary(BinaryOp::Equal, width, magnitude, most);
                logic.either(
                    world.binary(BinaryOp::Less, width, most, magnitude),
                    logic.both(is_most, world.binary(BinaryOp::Less, 8, last, digit)),
                )
            });
            self.has_wrapped = logic.either(self.has_wrapped, logic.both(is_taken, wraps));
        }
        let shifted = self.by_radix(width, |radix| {
            world.binary(BinaryOp::Multiply, width, magnitude, Value::Number(radix))
        });
        self.magnitude =
            world.select(width, is_taken, world.binary(BinaryOp::Add, width, shifted, digit), magnitude);
    }

    /// The result, and the condition that it was out of range.
    pub fn finish(&self, is_signed: bool) -> (Value, Value) {
        let (logic, world, width) = (self.logic, self.logic.0, self.width);
        let limit = match is_signed {
            true => world.binary(BinaryOp::Add, width, Value::Number(mask(width - 1)), self.is_negative),
            false => Value::Number(mask(width)),
        };
        let may_exceed = is_signed && self.greatest > mask(width - 1).into();
        let exceeds =
            logic.both(may_exceed.into(), world.binary(BinaryOp::Less, width, limit, self.magnitude));
        let overflows = logic.either(self.has_wrapped, exceeds);
        let negated = world.unary(UnaryOp::Negate, width, self.magnitude);
        let number = world.select(width, self.is_negative, negated, self.magnitude);
        (world.select(width, overflows, limit, number), overflows)
    }
}
