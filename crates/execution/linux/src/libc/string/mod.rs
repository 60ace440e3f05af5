//! What each `mem*` and `str*` function does. The real ones fork on alignment, which is luck, and byte by byte.

mod compare;
mod copy;
mod identification;
mod nameless;
mod overlap;
mod plain;
mod position;
mod scan;
mod search;
mod traced;
mod undefined;
mod unit;

use surely_machine::{Stop, Value};

use self::compare::*;
pub(crate) use self::compare::{MemcmpVariants, Orders};
use self::copy::*;
use self::identification::*;
pub(crate) use self::nameless::*;
use self::overlap::*;
pub(crate) use self::plain::on_plain_bytes;
pub(crate) use self::scan::*;
use self::search::{AtEnd, Span, find, find_bytes, find_last, span_end};
use self::undefined::*;
pub(crate) use self::unit::*;
use super::{Libc, Locale};
use crate::guest::{Guest, Operations, ZERO, unsupported};

/// An entry point of the C library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StringCall {
    /// What it does, by the name of its form for bytes.
    pub function: StringFunction,
    pub unit: Unit,
    /// Whether it is the form of `_FORTIFY_SOURCE`, whose fourth argument is the room for the third.
    pub is_checked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StringFunction {
    Memchr,
    Memcmp,
    Memcpy,
    Memmem,
    Memmove,
    Mempcpy,
    Memrchr,
    Memset,
    Rawmemchr,
    Stpcpy,
    Stpncpy,
    Strcasecmp,
    StrcasecmpL,
    Strcasestr,
    Strcat,
    Strchr,
    Strchrnul,
    Strcmp,
    Strcpy,
    Strcspn,
    Strlen,
    Strncasecmp,
    StrncasecmpL,
    Strncat,
    Strncmp,
    Strncpy,
    Strnlen,
    Strpbrk,
    Strrchr,
    Strspn,
    Strstr,
}

impl StringCall {
    pub fn is_wide(self) -> bool {
        self.unit == Unit::Wide
    }
}

impl StringFunction {
    /// Whether it changes nothing, and returns an address or null.
    fn searches(self) -> bool {
        use StringFunction::*;
        matches!(
            self,
            Memchr | Memmem | Memrchr | Strcasestr | Strchr | Strchrnul | Strpbrk | Strrchr | Strstr
        )
    }

    fn arguments(self) -> usize {
        use StringFunction::*;
        match self {
            Strlen => 1,
            Memchr | Memcmp | Memcpy | Memmove | Mempcpy | Memrchr | Memset => 3,
            Stpncpy | StrcasecmpL | Strncasecmp | Strncat | Strncmp | Strncpy => 3,
            Memmem | StrncasecmpL => 4,
            _ => 2,
        }
    }

    /// How many of its first arguments point to characters.
    fn strings(self) -> usize {
        use StringFunction::*;
        match self {
            Memchr | Memmem | Memrchr | Memset | Rawmemchr | Strchr | Strchrnul | Strlen | Strnlen
            | Strrchr => 1,
            _ => 2,
        }
    }
}

/// Stands in for the function that is about to start, if C defines the call.
pub fn string_function(guest: &mut Guest, libc: &mut Libc, call: StringCall) -> Result<(), Stop> {
    let StringCall { function, is_checked, .. } = call;
    let mut arguments = [ZERO; 4];
    let count = if is_checked { 4 } else { function.arguments() };
    for (index, argument) in arguments.iter_mut().enumerate().take(count) {
        let value = guest.argument(index)?;
        *argument = guest.machine.simplify(guest.engine, value)?;
    }
    if guest.engine.trace.is_some() {
        traced::trace_operands(guest, call, arguments);
    }
    if is_checked && !guest.is_at_most(arguments[2], arguments[3])? {
        let Some(handler) = guest.neighbour("__chk_fail") else {
            return unsupported("a failed check of a buffer's size without `__chk_fail`");
        };
        guest.jump_to_function(handler);
        return Ok(());
    }
    let result = match string_result(guest, libc, call, arguments) {
        Ok(result) if function.searches() => settle_address(guest, result)?,
        Ok(result) => result,
        Err(Refusal::Stop(stop)) => return Err(stop),
        Err(Refusal::Undefined(why)) => return run_real_code(guest, why, &arguments),
    };
    // The way back is read only now, since the function may have overwritten it.
    guest.return_value(result)
}

fn string_result(guest: &mut Guest, libc: &mut Libc, call: StringCall, arguments: [Value; 4]) -> Defined {
    use StringFunction::*;
    let StringCall { function, unit, .. } = call;
    let ([first, second, third, fourth], world) = (arguments, guest.world);
    let (character, string, needle) =
        (world.extract(second, 0, unit.width()), unit.string(first), unit.string(second));
    let (pair, operands) = (Strings { unit, starts: [first, second], limit: None }, [first, second, third]);
    let add = |left, right| world.add(world.width, left, right);
    for &string in arguments[..function.strings()].iter().filter(|_| unit == Unit::Wide) {
        if !guest.is_null(world.extract(string, 0, 2))? {
            return Err(Undefined::Misaligned.into());
        }
    }
    let case = match function {
        Strcasecmp | Strncasecmp | Strcasestr => ignored_case(guest, libc, Locale::Current)?,
        StrcasecmpL => ignored_case(guest, libc, Locale::Given(third))?,
        StrncasecmpL => ignored_case(guest, libc, Locale::Given(fourth))?,
        _ => Case::Matters,
    };
    Ok(match function {
        Strlen => string_length(guest, string)?,
        Strnlen => string_length(guest, string.up_to(second))?,
        Strchr => find(guest, string, character, AtEnd::Null)?,
        Strchrnul => find(guest, string, character, AtEnd::Address)?,
        Memchr => find(guest, string.up_to(third), character, AtEnd::GoOn)?,
        Rawmemchr => find(guest, string, character, AtEnd::GoOn)?,
        Strrchr => find_last(guest, string, character)?,
        // The real ones work from the end, whose address then wraps.
        Memrchr | Memmem if is_negative_size(guest, if function == Memmem { second } else { third })? => {
            return Err(Undefined::NegativeSize.into());
        }
        Memrchr => {
            check_all_readable(guest, libc, first, third)?;
            find_last(guest, string.up_to(third), character)
                .map_err(|stop| unless_read_less(guest, stop, world.offset(add(first, third), -1)))?
        }
        Strspn => span_end(guest, pair.starts, Span::Members, |_, index| Value::Number(index))?,
        Strcspn => span_end(guest, pair.starts, Span::Others, |_, index| Value::Number(index))?,
        Strpbrk => span_end(guest, pair.starts, Span::Others, |last, index| {
            world.select(world.width, world.is(last, 0), ZERO, world.offset(first, index as i64))
        })?,
        Strstr | Strcasestr => find_bytes(guest, libc, string, needle, case)?,
        Memmem if guest.is_less(second, fourth)? => ZERO,
        Memmem => find_bytes(guest, libc, string.up_to(second), unit.string(third).up_to(fourth), case)?,
        Memcmp => order_memory(guest, libc, pair, third)?,
        Strcmp | Strcasecmp | StrcasecmpL => compare(guest, libc, pair, Compared::Strings(case))?,
        Strncmp | Strncasecmp | StrncasecmpL => {
            compare(guest, libc, pair.up_to(third), Compared::Strings(case))?
        }
        Memmove | Memcpy | Mempcpy => {
            let copier = if function == Memmove { Copier::Memmove } else { Copier::Memcpy };
            copy_bytes(guest, first, second, third, copier)?;
            if function == Mempcpy { add(first, third) } else { first }
        }
        Memset => {
            let size = bytes_in(guest, unit, third)?;
            fill(guest, unit, first, character, size).map(|()| first)?
        }
        Strcpy => copy_string(guest, unit, first, second).map(|_| first)?,
        Stpcpy => add(first, copy_string(guest, unit, first, second)?),
        Strcat | Strncat => {
            let end = add(first, unit.bytes(world, string_length(guest, string)?));
            match function {
                Strcat => copy_string(guest, unit, end, second)?,
                _ => copy_and_pad(guest, unit, [end, second, third], Padding::Terminator)?,
            };
            first
        }
        Strncpy => copy_and_pad(guest, unit, operands, Padding::ToLimit).map(|_| first)?,
        Stpncpy => add(first, copy_and_pad(guest, unit, operands, Padding::ToLimit)?),
    })
}
