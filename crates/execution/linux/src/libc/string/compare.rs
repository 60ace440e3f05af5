//! Putting two strings in order.

use surely_ir::{BinaryOp, Width, mask};
use surely_machine::{Stop, Usage, Value};
use surely_term::Domain;

use super::copy::{bytes_in, is_in_block};
use super::scan::{Endings, FEW_ENDINGS, Sought, find_endings};
use super::undefined::{Refusal, Undefined, room_short_of};
use crate::guest::{Guest, Logic};
use crate::libc::letters::{Locale, has_plain_letters};
use crate::libc::{Libc, NULL, Unit};

/// How far past the first difference glibc's `memcmp` may read: four of the widest vectors.
const READ_AHEAD: u64 = 256;

/// Whether capitals differ from small letters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    Matters,
    Ignored,
}

impl Case {
    pub fn fold(self, logic: Logic<'_>, byte: Value) -> Value {
        if self == Self::Ignored { logic.lower_case(byte) } else { byte }
    }
}

/// What is compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Compared {
    Memory,
    Strings(Case),
}

/// What the real function is known to return for strings that differ, beyond the sign.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Magnitude {
    /// The difference of the first two bytes that differ.
    Difference,
    /// Some number that fits in so many bits. It varies with the code's variant and the strings' alignment.
    Within(Width),
}

/// The case of letters can be ignored only where it is known which bytes are letters.
pub fn ignored_case(guest: &mut Guest, libc: &mut Libc, locale: Locale) -> Result<Case, Refusal> {
    if has_plain_letters(guest, libc, locale)? { Ok(Case::Ignored) } else { Err(Undefined::Letters.into()) }
}

/// As `memcmp` does. It may read all the bytes, wherever the first difference is.
pub fn order_memory(
    guest: &mut Guest,
    libc: &mut Libc,
    unit: Unit,
    starts: [Value; 2],
    count: Value,
) -> Result<Value, Refusal> {
    let (world, size) = (guest.world, bytes_in(guest, unit, count)?);
    if guest.linux.script().seeks_heap_error() && !guest.is_called_by_c_library()? && !guest.is_null(size)? {
        for start in starts {
            if is_in_block(guest, start, Usage::Read)? {
                guest.stretch(start, size, Usage::Read)?;
            }
        }
    }
    for start in starts {
        let Some(room) = room_short_of(guest, libc, start, size)? else { continue };
        // Equal bytes lead every variant to the fault, and a difference long before it leads none there.
        let mut differs_within = |bytes: u64| {
            let count = Value::Number(bytes / u64::from(unit.size()));
            let order =
                signed_order(guest, unit, starts, Some(count), Compared::Memory, Magnitude::Within(8))?;
            guest.decide(world.binary(BinaryOp::NotEqual, 32, order, NULL))
        };
        if !differs_within(room.saturating_sub(READ_AHEAD))? && differs_within(room)? {
            return Err(Undefined::Overread.into());
        }
    }
    Ok(compare_strings(guest, libc, unit, starts, Some(count), Compared::Memory)?)
}

/// The `int` that tells which of two strings comes first.
pub fn compare_strings(
    guest: &mut Guest,
    libc: &mut Libc,
    unit: Unit,
    strings: [Value; 2],
    limit: Option<Value>,
    compared: Compared,
) -> Result<Value, Stop> {
    let magnitude = known_magnitude(guest, unit, limit, compared);
    let order = signed_order(guest, unit, strings, limit, compared, magnitude)?;
    let order = match magnitude {
        // The library uses only the sign, also of what a comparator passes on to `qsort`.
        Magnitude::Within(bits) if order != NULL && !guest.is_called_by_c_library()? => {
            of_any_magnitude(guest, libc, order, bits)
        }
        _ => order,
    };
    Ok(guest.as_int(order))
}

fn known_magnitude(guest: &Guest, unit: Unit, limit: Option<Value>, compared: Compared) -> Magnitude {
    let (linux, abi) = (guest.linux, guest.linux.abi);
    match compared {
        _ if unit == Unit::Wide => Magnitude::Within(8),
        _ if linux.is_musl || abi.memcmp_subtracts => Magnitude::Difference,
        _ if !abi.comparisons_subtract => Magnitude::Within(8),
        Compared::Strings(_) => Magnitude::Difference,
        // This leaves `memcmp` on x86-64, whose variants are known from glibc 2.35 on, which has this symbol.
        Compared::Memory if guest.neighbour("_dl_find_object").is_none() => Magnitude::Within(31),
        Compared::Memory if crate::cpu::selects_evex(linux) => Magnitude::Difference,
        Compared::Memory => match limit.and_then(Value::as_number) {
            Some(..=1 | 32..) => Magnitude::Difference,
            Some(4..) => Magnitude::Within(8),
            _ => Magnitude::Within(31),
        },
    }
}

/// The difference of two bytes where that is the magnitude, and otherwise -1, 0 or 1.
fn signed_order(
    guest: &mut Guest,
    unit: Unit,
    strings: [Value; 2],
    limit: Option<Value>,
    compared: Compared,
    magnitude: Magnitude,
) -> Result<Value, Stop> {
    let (world, logic, mut matched) = (guest.world, guest.logic(), 0);
    let bound = limit.map(|limit| (limit, NULL));
    let endings = find_endings(guest, Sought::Order, unit, strings, bound, |bytes, index| {
        matched = index;
        let [left, right] = match compared {
            Compared::Strings(case) => bytes.map(|byte| case.fold(logic, byte)),
            Compared::Memory => bytes,
        };
        let differs = world.binary(BinaryOp::NotEqual, unit.width(), left, right);
        // Where the bytes are equal, a constant one says best whether both are zero.
        let either = if left.as_number().is_some() { left } else { right };
        let is_over = if compared == Compared::Memory { NULL } else { unit.equal(world, either, NULL) };
        let result = match magnitude {
            Magnitude::Difference => world.binary(BinaryOp::Subtract, 32, left, right),
            Magnitude::Within(_) => {
                world.select(32, unit.less(world, left, right), Value::Number(mask(32)), differs)
            }
        };
        (logic.either(differs, is_over), result)
    })?;
    guest.engine.note_match(matched);
    let order = logic.first(world.width, endings.iter().copied());
    Ok(if endings.len() > FEW_ENDINGS { plainly_zero_or_not(logic, order, &endings) } else { order })
}

/// An `int` with the same sign, of which nothing more is known than that so many bits hold it.
fn of_any_magnitude(guest: &mut Guest, libc: &mut Libc, sign: Value, bits: Width) -> Value {
    let (world, count) = (guest.world, &mut libc.comparisons);
    let turn = *count;
    *count += 1;
    let positive = world.unspecified("comparison", &[turn], bits, Domain { low: 1, ..Domain::full(bits) });
    let negative = world.concat(Value::Number(mask(32 - bits)), positive, bits, 32);
    let not_zero = world.select(32, world.extract(sign, 31, 1), negative, positive);
    world.select(32, world.binary(BinaryOp::Equal, 32, sign, NULL), NULL, not_zero)
}

/// The same order, from -255 to 255, as a choice between zero and what is visibly not. A test for equality then
/// comes down to one on each byte.
fn plainly_zero_or_not(logic: Logic<'_>, order: Value, endings: &Endings) -> Value {
    let world = logic.0;
    let differs = |&(ends, result)| (ends, world.binary(BinaryOp::NotEqual, 32, result, NULL));
    let (is_negative, low) = (world.extract(order, 31, 1), world.extract(order, 0, 8));
    let negative = world.binary(BinaryOp::Or, 32, low, Value::Number(mask(32) - 0xff));
    let less_one = world.binary(BinaryOp::Subtract, 8, low, Value::Number(1));
    let positive = world.binary(BinaryOp::Add, 32, less_one, Value::Number(1));
    let not_zero = world.select(32, is_negative, negative, positive);
    world.select(32, logic.first(1, endings.iter().map(differs)), not_zero, NULL)
}
