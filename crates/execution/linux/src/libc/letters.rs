//! Whether a locale is one that the models know.

use surely_machine::{Stop, Value};

use super::{Libc, inquire};
use crate::guest::Guest;

/// The word of glibc's `struct __locale_struct` that points to the classes of bytes. The tables of `tolower` and
/// of `toupper` follow it.
const CLASSES_WORD: u64 = 13;
const ACCESSORS: [&str; 3] = ["__ctype_b_loc", "__ctype_tolower_loc", "__ctype_toupper_loc"];
// From `<ctype.h>`.
const IS_ALPHA: u64 = 0x400;
const IS_SPACE: u64 = 0x2000;

/// The locale that a function works in.
#[derive(Clone, Copy)]
pub(super) enum Locale {
    Current,
    /// A `locale_t`.
    Given(Value),
}

/// Whether the bytes that are letters and spaces are those of ASCII, as in C and in most locales of UTF-8.
pub fn has_plain_letters(guest: &mut Guest, libc: &mut Libc, locale: Locale) -> Result<bool, Stop> {
    if guest.linux.is_musl {
        return Ok(true);
    }
    let Some(classes) = locale_table(guest, libc, locale, 0)? else { return Ok(false) };
    let Some(address) = classes.as_address() else { return Ok(false) };
    if address.base == guest.machine.pc().base || libc.plain_classes == Some(address) {
        return Ok(true);
    }
    let (Some(lower), Some(upper)) =
        (locale_table(guest, libc, locale, 1)?, locale_table(guest, libc, locale, 2)?)
    else {
        return Ok(false);
    };
    for byte in 0..=u8::MAX {
        let mut entry = |table, size: u8| {
            let address = guest.world.offset(table, i64::from(byte) * i64::from(size));
            guest.load(address, size).map(Value::as_number)
        };
        let class = match byte {
            b' ' | b'\t'..=b'\r' => IS_SPACE,
            _ if byte.is_ascii_alphabetic() => IS_ALPHA,
            _ => 0,
        };
        if entry(classes, 2)?.map(|all| all & (IS_ALPHA | IS_SPACE)) != Some(class)
            || entry(lower, 4)? != Some(byte.to_ascii_lowercase().into())
            || entry(upper, 4)? != Some(byte.to_ascii_uppercase().into())
        {
            return Ok(false);
        }
    }
    libc.plain_classes = Some(address);
    Ok(true)
}

/// Whether an earlier call of [`has_plain_letters`] shows that the current locale has them.
pub fn is_known_to_have_plain_letters(guest: &mut Guest, libc: &Libc) -> bool {
    let (world, variable) = (guest.world, known_classes_variable(guest, libc).and_then(Value::as_address));
    let classes =
        variable.and_then(|it| guest.machine.memory.pages.load_simple(world, it, world.word())?.as_address());
    guest.linux.is_musl
        || classes.is_some_and(|it| it.base == guest.machine.pc().base || libc.plain_classes == Some(it))
}

fn thread_pointer(guest: &Guest) -> Value {
    guest.machine.get(guest.linux.registers.thread_pointer)
}

/// Asking for it again would take a copy of the machine.
fn known_classes_variable(guest: &Guest, libc: &Libc) -> Option<Value> {
    libc.classes_variable.filter(|&(thread, _)| thread == thread_pointer(guest)).map(|(_, variable)| variable)
}

/// The table that one of [`ACCESSORS`] leads to.
fn locale_table(
    guest: &mut Guest,
    libc: &mut Libc,
    locale: Locale,
    index: usize,
) -> Result<Option<Value>, Stop> {
    match locale {
        Locale::Current if index == 0 => {
            let variable = known_classes_variable(guest, libc).or_else(|| inquire(guest, ACCESSORS[0]));
            libc.classes_variable = variable.map(|variable| (thread_pointer(guest), variable));
            variable.map(|variable| guest.load_word(variable, 0)).transpose()
        }
        Locale::Current => {
            inquire(guest, ACCESSORS[index]).map(|variable| guest.load_word(variable, 0)).transpose()
        }
        Locale::Given(pointer) => match guest.load_word(pointer, CLASSES_WORD + index as u64) {
            // The real code may have no need of it.
            Err(Stop::Fault(_)) => Ok(None),
            table => table.map(Some),
        },
    }
}
