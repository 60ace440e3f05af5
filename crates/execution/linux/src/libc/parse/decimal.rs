//! Reading a floating-point number from unknown bytes, where one rounding is enough.
//!
//! If the digits and the power of ten are both exact in the format, their product or quotient is the correctly rounded
//! result (Clinger, "How to read floating point numbers accurately", 1990). All other text is left to the real code.

use surely_ir::float::{Event, Format, Function, Integer, Operation, Part, Rounding, Rules};
use surely_ir::{UnaryOp, Width, mask, sign_extend};
use surely_machine::{Stop, Value, World};
use surely_term::Domain;

use crate::guest::{Guest, Operations, ZERO};
use crate::libc::Libc;

/// Of the count of digits after the point, and of the exponent.
const POWER_WIDTH: Width = 16;
/// An exponent that is greater than this before its last digit is beyond every format.
const GREATEST_EXPONENT: u64 = 99;
/// An everyday number has no exponent and at most so many digits after its point...
const EVERYDAY_PLACES: u32 = 3;
/// ...and with just so many, it fits in this many bits. Its circuit is then small.
const EVERYDAY_BITS: Width = 32;

/// What has been read of a number. Nothing changes in the runs in which it has ended.
pub(super) struct Decimal<'w> {
    world: &'w World,
    format: Format,
    last: Last,
    has_digits: Value,
    is_negative: Value,
    /// Without the point.
    digits: Value,
    /// A bound on those, were they never to wrap.
    greatest: u64,
    /// How many of them come after the point.
    places: Value,
    exponent: Value,
    is_exponent_negative: Value,
    /// Whether the text may be hexadecimal, infinity or NaN, or has too many digits.
    pub is_unusual: Value,
    /// The index after the last byte that belongs to the number.
    pub end: Value,
}

/// What the last byte was. At most one holds in each run, apart from `first_zero`, and none once the number has ended.
#[derive(Clone, Copy)]
struct Last {
    /// Or there was none.
    space: Value,
    sign: Value,
    first_zero: Value,
    whole_digit: Value,
    /// The point, or a digit after it.
    fraction: Value,
    letter: Value,
    exponent_sign: Value,
    exponent_digit: Value,
}

impl<'w> Decimal<'w> {
    pub fn new(world: &'w World, format: Format) -> Self {
        let last = Last {
            space: ZERO,
            sign: ZERO,
            first_zero: ZERO,
            whole_digit: ZERO,
            fraction: ZERO,
            letter: ZERO,
            exponent_sign: ZERO,
            exponent_digit: ZERO,
        };
        Self {
            world,
            format,
            last,
            has_digits: ZERO,
            is_negative: ZERO,
            digits: ZERO,
            greatest: 0,
            places: ZERO,
            exponent: ZERO,
            is_exponent_negative: ZERO,
            is_unusual: ZERO,
            end: ZERO,
        }
    }

    /// Makes the next byte the first, in the runs in which a condition holds.
    pub fn begin(&mut self, condition: Value) {
        self.last.space = self.world.either(self.last.space, condition);
    }

    /// The condition that the last byte was taken, but belongs to the number only if a digit follows.
    pub fn needs_digit(&self) -> Value {
        let (world, last) = (self.world, self.last);
        let is_bare_point = world.both(last.fraction, world.not(self.has_digits));
        world.any([last.sign, is_bare_point, last.letter, last.exponent_sign].into_iter())
    }

    /// Takes the byte at an index, and returns the condition that the number may go on after it.
    pub fn step(&mut self, byte: Value, index: u64) -> Value {
        let (world, last) = (self.world, self.last);
        let any = |conditions: &[Value]| world.any(conditions.iter().copied());
        let is_letter = |letter| world.is(world.or(8, byte, 0x20), letter);
        let (is_digit, is_minus) = (world.is_between(byte, b'0', b'9'), world.is(byte, b'-'));
        let (is_sign, is_first) = (any(&[is_minus, world.is(byte, b'+')]), any(&[last.space, last.sign]));
        let is_before_point = any(&[is_first, last.whole_digit]);
        let is_in_digits = any(&[last.whole_digit, world.both(last.fraction, self.has_digits)]);
        let is_place = world.both(last.fraction, is_digit);
        let next = Last {
            space: world.both(last.space, world.is_space(byte)),
            sign: world.both(last.space, is_sign),
            first_zero: world.both(is_first, world.is(byte, b'0')),
            whole_digit: world.both(is_before_point, is_digit),
            fraction: any(&[world.both(is_before_point, world.is(byte, b'.')), is_place]),
            letter: world.both(is_in_digits, is_letter(b'e')),
            exponent_sign: world.both(last.letter, is_sign),
            exponent_digit: world
                .both(any(&[last.letter, last.exponent_sign, last.exponent_digit]), is_digit),
        };
        let is_word = world.both(is_first, any(&[is_letter(b'i'), is_letter(b'n')]));
        self.is_unusual = any(&[self.is_unusual, is_word, world.both(last.first_zero, is_letter(b'x'))]);
        self.is_negative = any(&[self.is_negative, world.both(last.space, is_minus)]);
        self.is_exponent_negative = any(&[self.is_exponent_negative, world.both(last.letter, is_minus)]);
        self.places = world.add(POWER_WIDTH, self.places, is_place);
        self.append(any(&[next.whole_digit, is_place]), next.exponent_digit, world.extract(byte, 0, 4));
        let belongs =
            any(&[next.whole_digit, world.both(next.fraction, self.has_digits), next.exponent_digit]);
        self.end = world.select(world.width, belongs, Value::Number(index + 1), self.end);
        self.last = next;
        any(&[
            next.space,
            next.sign,
            next.whole_digit,
            next.fraction,
            next.letter,
            next.exponent_sign,
            next.exponent_digit,
        ])
    }

    fn append(&mut self, is_digit: Value, is_in_exponent: Value, digit: Value) {
        let (world, most) = (self.world, mask(self.format.precision()));
        let appended = |width, is_taken, number| match is_taken {
            ZERO => number,
            _ => world.select(
                width,
                is_taken,
                world.add(width, world.multiply(width, number, 10), digit),
                number,
            ),
        };
        let is_huge = world.both(is_in_exponent, world.less(POWER_WIDTH, GREATEST_EXPONENT, self.exponent));
        self.exponent = appended(POWER_WIDTH, is_in_exponent, self.exponent);
        self.digits = appended(self.format.width(), is_digit, self.digits);
        self.has_digits = world.either(self.has_digits, is_digit);
        self.is_unusual = world.either(self.is_unusual, is_huge);
        if is_digit != ZERO {
            self.greatest = self.greatest.saturating_mul(10).saturating_add(9);
        }
        if self.greatest > most {
            self.is_unusual =
                world.either(self.is_unusual, world.less(self.format.width(), most, self.digits));
        }
    }

    /// The bits of the number, if the runs are ones that this can tell.
    pub fn finish(&self, guest: &mut Guest, libc: &mut Libc) -> Result<Option<Value>, Stop> {
        let (world, format, width) = (self.world, self.format, self.format.width());
        let Some((digits, power)) = self.scaled(guest, libc)? else { return Ok(None) };
        let bits =
            format.precision().min(64 - world.terms.range(world.term(digits, 64)).high.leading_zeros() as u8);
        let from_integer = Function::FromInteger(Integer::unsigned(bits.max(8)));
        let whole = compute(world, from_integer, format, Part::Low, &[digits]);
        let scale = (0..power.abs()).fold(1_f64, |scale, _| scale * 10.0);
        let scale = if format == Format::Single { (scale as f32).to_bits().into() } else { scale.to_bits() };
        let magnitude = match power {
            0 => whole,
            ..0 => compute(world, Function::Divide, format, Part::Low, &[whole, scale.into()]),
            _ => compute(world, Function::Multiply, format, Part::Low, &[whole, scale.into()]),
        };
        if power != 0 {
            may_be_inexact(guest);
        }
        let sign = world.both(self.is_negative, self.has_digits);
        Ok(Some(world.concat(sign, world.extract(magnitude, 0, width - 1), width - 1, width)))
    }

    /// The magnitude as a whole number and a power of ten, both exact in the format. Everyday numbers share one power,
    /// and the rest fork on theirs.
    fn scaled(&self, guest: &mut Guest, libc: &mut Libc) -> Result<Option<(Value, i64)>, Stop> {
        let (world, format, width) = (self.world, self.format, self.format.width());
        let (places, bits) = (EVERYDAY_PLACES, format.precision().min(EVERYDAY_BITS));
        let (mut padded, mut fits) = (ZERO, ZERO);
        for own in 0..=places {
            let (has_own, factor) =
                (world.equal(POWER_WIDTH, self.places, u64::from(own)), 10_u64.pow(places - own));
            padded = world.select(
                bits,
                has_own,
                world.multiply(bits, world.extract(self.digits, 0, bits), factor),
                padded,
            );
            fits = world.either(
                fits,
                world.both(has_own, world.less_or_equal(width, self.digits, mask(bits) / factor)),
            );
        }
        let is_plain = world.both(world.not(self.is_unusual), world.equal(POWER_WIDTH, self.exponent, 0));
        if guest.decide(world.both(is_plain, fits))? {
            return Ok(Some((padded, -i64::from(places))));
        }
        // This only ranks the path, so it may change before the last decision.
        libc.has_unusual_number |= !guest.decide(is_plain)?;
        let negated = world.unary(UnaryOp::Negate, POWER_WIDTH, self.exponent);
        let exponent = world.select(POWER_WIDTH, self.is_exponent_negative, negated, self.exponent);
        let (power, most) =
            (world.subtract(POWER_WIDTH, exponent, self.places), greatest_exact_power(format));
        let is_inexact = world.less(POWER_WIDTH, 2 * most, world.add(POWER_WIDTH, power, most));
        if guest.decide(world.either(self.is_unusual, is_inexact))? {
            return Ok(None);
        }
        let power = sign_extend(guest.concretize(power, POWER_WIDTH)?, POWER_WIDTH);
        Ok(Some((world.extract(self.digits, 0, format.precision()), power)))
    }
}

/// Leaves open whether the flag for an inexact result is raised. Which numbers raise it depends on the library.
fn may_be_inexact(guest: &mut Guest) {
    let (world, bit) = (guest.world, Event::Inexact.bit());
    let raised = world.unspecified("inexact", &[guest.machine.steps()], 8, Domain::full(8));
    for unit in
        ["x87_events", "sse_events", "float_events"].into_iter().filter_map(|it| world.processor.register(it))
    {
        guest.machine.set(unit, world.or(8, guest.machine.get(unit), world.and(8, raised, bit)));
    }
}

/// The greatest power of ten that a format holds exactly.
fn greatest_exact_power(format: Format) -> u64 {
    mask(format.precision()).ilog(5).into()
}

/// An operation on finite numbers that rounds to the nearest, on which all processors agree.
pub(super) fn compute(
    world: &World,
    function: Function,
    format: Format,
    part: Part,
    operands: &[Value],
) -> Value {
    let operation = Operation { function, format, rules: Rules::Sse, rounding: Some(Rounding::NearestEven) };
    let inputs: Vec<_> =
        [ZERO].iter().chain(operands).map(|&value| world.term(value, format.width())).collect();
    world.value(surely_float::build(&world.terms, operation, part, &inputs).word)
}
