//! What each `mem*` and `str*` function does. The real ones fork on alignment, which is luck, and byte by byte.

mod compare;
mod copy;
pub(crate) mod identification;
pub(crate) mod nameless;
mod overlap;
pub(crate) mod scan;
mod search;
mod undefined;
pub(crate) mod unit;

use surely_ir::BinaryOp;
use surely_machine::{Stop, Value};

use self::compare::{Case, Compared, compare_strings, ignored_case, order_memory};
use self::copy::{bytes_in, copy_and_pad, copy_bytes, copy_string, fill, is_negative_size};
use self::overlap::Copier;
use self::scan::{settle_address, string_length};
use self::search::{Span, find, find_bytes, find_last, find_string, span_end};
use self::undefined::{Refusal, Undefined, check_all_readable, run_real_code, unless_read_less};
use super::letters::Locale;
use super::{Libc, NULL, Unit};
use crate::guest::{Guest, unsupported};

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
pub fn string_function(
    guest: &mut Guest,
    libc: &mut Libc,
    StringCall { function, unit, is_checked }: StringCall,
) -> Result<(), Stop> {
    let mut arguments = [NULL; 4];
    let count = if is_checked { 4 } else { function.arguments() };
    for (index, argument) in arguments.iter_mut().enumerate().take(count) {
        *argument = guest.argument(index)?;
    }
    if is_checked && !guest.compare(arguments[2], BinaryOp::LessOrEqual, arguments[3])? {
        let Some(handler) = guest.neighbour("__chk_fail") else {
            return unsupported("a failed check of a buffer's size without `__chk_fail`");
        };
        guest.jump_to_function(handler);
        return Ok(());
    }
    let result = match string_result(guest, libc, function, unit, arguments) {
        Ok(result) if function.searches() => settle_address(guest, result)?,
        Ok(result) => result,
        Err(Refusal::Stop(stop)) => return Err(stop),
        Err(Refusal::Undefined(why)) => return run_real_code(guest, why, &arguments),
    };
    // Read only now, since the function may have overwritten it.
    let back = guest.return_address()?;
    guest.finish_call(back, result);
    Ok(())
}

fn string_result(
    guest: &mut Guest,
    libc: &mut Libc,
    function: StringFunction,
    unit: Unit,
    arguments: [Value; 4],
) -> Result<Value, Refusal> {
    use StringFunction::*;
    let ([first, second, third, fourth], world, logic) = (arguments, guest.world, guest.logic());
    let (character, strings) = (world.extract(second, 0, unit.width()), [first, second]);
    let add = |left, right| world.binary(BinaryOp::Add, world.width, left, right);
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
        Strlen => string_length(guest, unit, first, None)?,
        Strnlen => string_length(guest, unit, first, Some(second))?,
        Strchr => find(guest, unit, first, character, None, |_| Some(NULL))?,
        Strchrnul => find(guest, unit, first, character, None, Some)?,
        Memchr => find(guest, unit, first, character, Some(third), |_| None)?,
        Rawmemchr => find(guest, unit, first, character, None, |_| None)?,
        Strrchr => find_last(guest, unit, first, character, None)?,
        // The real ones work from the end, whose address then wraps.
        Memrchr | Memmem if is_negative_size(guest, if function == Memmem { second } else { third })? => {
            return Err(Undefined::NegativeSize.into());
        }
        Memrchr => {
            check_all_readable(guest, libc, first, third)?;
            find_last(guest, unit, first, character, Some(third))
                .map_err(|stop| unless_read_less(guest, stop, world.offset(add(first, third), -1)))?
        }
        Strspn => span_end(guest, first, second, Span::Members, |_, index| Value::Number(index))?,
        Strcspn => span_end(guest, first, second, Span::Others, |_, index| Value::Number(index))?,
        Strpbrk => span_end(guest, first, second, Span::Others, |last, index| {
            world.select(world.width, logic.is(last, 0), NULL, world.offset(first, index as i64))
        })?,
        Strstr | Strcasestr => find_string(guest, libc, first, second, case)?,
        Memmem if guest.compare(second, BinaryOp::Less, fourth)? => NULL,
        Memmem => find_bytes(guest, libc, first, Some(second), third, fourth, case)?,
        Memcmp => order_memory(guest, libc, unit, strings, third)?,
        Strcmp | Strcasecmp | StrcasecmpL => {
            compare_strings(guest, libc, unit, strings, None, Compared::Strings(case))?
        }
        Strncmp | Strncasecmp | StrncasecmpL => {
            compare_strings(guest, libc, unit, strings, Some(third), Compared::Strings(case))?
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
            let end = add(first, unit.bytes(world, string_length(guest, unit, first, None)?));
            match function {
                Strcat => copy_string(guest, unit, end, second)?,
                _ => copy_and_pad(guest, unit, [end, second], third, |length| world.offset(length, 1))?,
            };
            first
        }
        Strncpy => copy_and_pad(guest, unit, strings, third, |_| third).map(|_| first)?,
        Stpncpy => add(first, copy_and_pad(guest, unit, strings, third, |_| third)?),
    })
}
