//! Putting two strings in order.

use std::sync::OnceLock;

use surely_ir::{Width, mask};
use surely_machine::{Stop, Usage, Value, World};
use surely_term::Domain;

use super::{
    Defined, Endings, FEW_ENDINGS, Sought, Strings, Undefined, Unit, bytes_in, find_endings, is_in_block,
    short_room,
};
use crate::guest::{Guest, Operations, ZERO};
use crate::libc::{Libc, Locale, has_plain_letters};
use crate::shortcut::CallSite;

/// How far past the first difference glibc's `memcmp` may read: four of the widest vectors.
const READ_AHEAD: u64 = 256;

/// Whether capitals differ from small letters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    Matters,
    Ignored,
}

impl Case {
    pub fn fold(self, world: &World, byte: Value) -> Value {
        if self == Self::Ignored { world.lower_case(byte) } else { byte }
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
pub fn ignored_case(guest: &mut Guest, libc: &mut Libc, locale: Locale) -> Defined<Case> {
    if has_plain_letters(guest, libc, locale)? { Ok(Case::Ignored) } else { Err(Undefined::Letters.into()) }
}

/// As `memcmp` does. It may read all the bytes, wherever the first difference is.
pub fn order_memory(guest: &mut Guest, libc: &mut Libc, strings: Strings<2>, count: Value) -> Defined {
    let Strings { unit, starts, .. } = strings;
    let (world, size) = (guest.world, bytes_in(guest, unit, count)?);
    if guest.linux.script().seeks_heap_error() && !guest.is_called_by_c_library()? && !guest.is_null(size)? {
        for start in starts {
            if is_in_block(guest, start, Usage::Read)? {
                guest.stretch(start, size, Usage::Read)?;
            }
        }
    }
    for start in starts {
        let Some(room) = short_room(guest, libc, start, size)? else { continue };
        // Equal bytes lead every variant to the fault, and a difference long before it leads none there.
        let mut differs_within = |bytes: u64| {
            let count = Value::Number(bytes / u64::from(unit.size()));
            let order = signed_order(guest, strings.up_to(count), Compared::Memory, Magnitude::Within(8))?;
            guest.decide(world.not_equal(32, order, 0))
        };
        if !differs_within(room.saturating_sub(READ_AHEAD))? && differs_within(room)? {
            return Err(Undefined::Overread.into());
        }
    }
    Ok(compare(guest, libc, strings.up_to(count), Compared::Memory)?)
}

/// The `int` that tells which of two strings comes first.
pub fn compare(
    guest: &mut Guest,
    libc: &mut Libc,
    strings: Strings<2>,
    compared: Compared,
) -> Result<Value, Stop> {
    let magnitude = known_magnitude(guest, libc, (strings.unit, strings.limit), compared);
    let order = signed_order(guest, strings, compared, magnitude)?;
    let order = match magnitude {
        // The library uses only the sign, also of what a comparator passes on to `qsort`.
        Magnitude::Within(bits) if order != ZERO && !guest.is_called_by_c_library()? => {
            of_any_magnitude(guest, libc, order, bits)
        }
        _ => order,
    };
    Ok(guest.as_int(order))
}

/// The same for a comparison that has ended at these two bytes.
#[inline]
pub fn compare_bytes(
    guest: &mut Guest,
    libc: &mut Libc,
    site: CallSite,
    [left, right]: [u8; 2],
    (compared, limit): (Compared, Option<Value>),
) -> Value {
    let number = |order: i32| Value::Number((order as u32).into());
    let order = match known_magnitude(guest, libc, (Unit::Byte, limit), compared) {
        // The runs of a traced engine are only guesses.
        Magnitude::Within(bits) if left != right && guest.engine.trace.is_none() => {
            let sign = number(left.cmp(&right) as i32);
            if site.is_in_c_library { sign } else { of_any_magnitude(guest, libc, sign, bits) }
        }
        _ => number(i32::from(left) - i32::from(right)),
    };
    guest.as_int(order)
}

/// Which variants of `memcmp` on x86-64 a run may have.
#[derive(Clone, Copy, Debug)]
pub(crate) enum MemcmpVariants {
    Unknown,
    Evex,
    Others,
}

impl MemcmpVariants {
    /// They are known from glibc 2.35 on, which has this symbol.
    #[cold]
    fn of(guest: &Guest) -> Self {
        match guest.neighbour("_dl_find_object") {
            None => Self::Unknown,
            Some(_) if crate::cpu::selects_evex(guest.linux) => Self::Evex,
            Some(_) => Self::Others,
        }
    }
}

#[inline]
fn known_magnitude(
    guest: &Guest,
    libc: &mut Libc,
    (unit, limit): (Unit, Option<Value>),
    compared: Compared,
) -> Magnitude {
    let (linux, abi) = (guest.linux, guest.linux.abi);
    match compared {
        _ if unit == Unit::Wide => Magnitude::Within(8),
        _ if linux.is_musl || abi.memcmp_subtracts => Magnitude::Difference,
        _ if !abi.comparisons_subtract => Magnitude::Within(8),
        Compared::Strings(_) => Magnitude::Difference,
        // This leaves `memcmp` on x86-64.
        Compared::Memory => {
            let variants = *libc.memcmp.get_or_insert_with(|| MemcmpVariants::of(guest));
            match (variants, limit.and_then(Value::as_number)) {
                (MemcmpVariants::Evex, _) | (MemcmpVariants::Others, Some(..=1 | 32..)) => {
                    Magnitude::Difference
                }
                (MemcmpVariants::Others, Some(4..)) => Magnitude::Within(8),
                _ => Magnitude::Within(31),
            }
        }
    }
}

/// The difference of two bytes where that is the magnitude, and otherwise -1, 0 or 1.
fn signed_order(
    guest: &mut Guest,
    strings: Strings<2>,
    compared: Compared,
    magnitude: Magnitude,
) -> Result<Value, Stop> {
    let (world, unit, mut matched) = (guest.world, strings.unit, 0);
    let endings = find_endings(guest, Sought::Order, strings, ZERO, |bytes, index| {
        matched = index;
        let [left, right] = match compared {
            Compared::Strings(case) => bytes.map(|byte| case.fold(world, byte)),
            Compared::Memory => bytes,
        };
        let differs = world.not_equal(unit.width(), left, right);
        // Where the bytes are equal, a constant one says best whether both are zero.
        let either = if left.as_number().is_some() { left } else { right };
        let is_over =
            if compared == Compared::Memory { ZERO } else { world.equal(unit.width(), either, ZERO) };
        let result = match magnitude {
            Magnitude::Difference => world.subtract(32, left, right),
            Magnitude::Within(_) => {
                world.select(32, unit.less(world, left, right), Value::Number(mask(32)), differs)
            }
        };
        (world.either(differs, is_over), result)
    })?;
    guest.engine.note_match(matched);
    let order = world.first(world.width, endings.iter().copied());
    Ok(if endings.len() > FEW_ENDINGS { plainly_zero_or_not(world, order, &endings) } else { order })
}

/// An `int` with the same sign, of which nothing more is known than that so many bits hold it.
fn of_any_magnitude(guest: &mut Guest, libc: &mut Libc, sign: Value, bits: Width) -> Value {
    let (world, turn) = (guest.world, libc.comparisons);
    libc.comparisons += 1;
    let [positive, negative] = guest.linux.orders.templates(world, bits).map(|it| world.instance(it, turn));
    let not_zero = world.select(32, world.extract(sign, 31, 1), negative, positive);
    world.select(32, world.equal(32, sign, 0), ZERO, not_zero)
}

/// The templates for the results of comparisons, by the bits of their magnitude.
#[derive(Default)]
pub(crate) struct Orders([OnceLock<[Value; 2]>; 32]);

impl Orders {
    /// A positive one and a negative one.
    fn templates(&self, world: &World, bits: Width) -> [Value; 2] {
        *self.0[usize::from(bits)].get_or_init(|| {
            let positive = world.unspecified(
                "comparison",
                &[bits.into()],
                bits,
                Domain { low: 1, ..Domain::full(bits) },
            );
            [positive, world.concat(Value::Number(mask(32 - bits)), positive, bits, 32)]
        })
    }
}

/// The same order, from -255 to 255, as a choice between zero and what is visibly not. A test for equality then
/// comes down to one on each byte.
fn plainly_zero_or_not(world: &World, order: Value, endings: &Endings) -> Value {
    let differs = |&(ends, result)| (ends, world.not_equal(32, result, 0));
    let (is_negative, low) = (world.extract(order, 31, 1), world.extract(order, 0, 8));
    let negative = world.or(32, low, mask(32) - 0xff);
    let less_one = world.subtract(8, low, 1);
    let positive = world.add(32, less_one, 1);
    let not_zero = world.select(32, is_negative, negative, positive);
    world.select(32, world.first(1, endings.iter().map(differs)), not_zero, ZERO)
}
