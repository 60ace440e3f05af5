//! What each `mem*` and `str*` function does. The real ones fork on alignment, which is luck, and byte by byte.

use surely_ir::BinaryOp;
use surely_machine::{Stop, Value};

use super::compare::{Case, Compared};
use super::locale::Locale;
use super::overlap::Copier;
use super::search::Span;
use super::undefined::{Refusal, Undefined};
use super::{NULL, Unit};
use crate::task::{Task, unsupported};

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

impl Task<'_, '_> {
    /// Stands in for the function that is about to start, if C defines the call.
    pub fn string_function(
        &mut self,
        StringCall { function, unit, is_checked }: StringCall,
    ) -> Result<(), Stop> {
        let mut arguments = [NULL; 4];
        let count = if is_checked { 4 } else { function.arguments() };
        for (index, argument) in arguments.iter_mut().enumerate().take(count) {
            *argument = self.argument(index)?;
        }
        if is_checked && !self.compare(arguments[2], BinaryOp::LessOrEqual, arguments[3])? {
            let Some(handler) = self.neighbour("__chk_fail") else {
                return unsupported("a failed check of a buffer's size without `__chk_fail`");
            };
            self.jump_to_function(handler);
            return Ok(());
        }
        let result = match self.string_result(function, unit, arguments) {
            Ok(result) if function.searches() => self.settle_address(result)?,
            Ok(result) => result,
            Err(Refusal::Stop(stop)) => return Err(stop),
            Err(Refusal::Undefined(why)) => return self.run_real_code(why, &arguments),
        };
        // Read only now, since the function may have overwritten it.
        let back = self.return_address()?;
        self.finish_call(back, result);
        Ok(())
    }

    pub(super) fn string_result(
        &mut self,
        function: StringFunction,
        unit: Unit,
        arguments: [Value; 4],
    ) -> Result<Value, Refusal> {
        use StringFunction::*;
        let ([first, second, third, fourth], world, logic) = (arguments, self.world, self.logic());
        let (character, strings) = (world.extract(second, 0, unit.width()), [first, second]);
        let add = |left, right| world.binary(BinaryOp::Add, world.width, left, right);
        for &string in arguments[..function.strings()].iter().filter(|_| unit == Unit::Wide) {
            if !self.is_null(world.extract(string, 0, 2))? {
                return Err(Undefined::Misaligned.into());
            }
        }
        let case = match function {
            Strcasecmp | Strncasecmp | Strcasestr => self.ignored_case(Locale::Current)?,
            StrcasecmpL => self.ignored_case(Locale::Given(third))?,
            StrncasecmpL => self.ignored_case(Locale::Given(fourth))?,
            _ => Case::Matters,
        };
        Ok(match function {
            Strlen => self.length(unit, first, None)?,
            Strnlen => self.length(unit, first, Some(second))?,
            Strchr => self.find(unit, first, character, None, |_| Some(NULL))?,
            Strchrnul => self.find(unit, first, character, None, Some)?,
            Memchr => self.find(unit, first, character, Some(third), |_| None)?,
            Rawmemchr => self.find(unit, first, character, None, |_| None)?,
            Strrchr => self.find_last(unit, first, character, None)?,
            // The real ones work from the end, whose address then wraps.
            Memrchr | Memmem if self.is_negative_size(if function == Memmem { second } else { third })? => {
                return Err(Undefined::NegativeSize.into());
            }
            Memrchr => {
                self.check_all_readable(first, third)?;
                self.find_last(unit, first, character, Some(third))
                    .map_err(|stop| self.unless_read_less(stop, world.offset(add(first, third), -1)))?
            }
            Strspn => self.span_end(first, second, Span::Members, |_, index| Value::Number(index))?,
            Strcspn => self.span_end(first, second, Span::Others, |_, index| Value::Number(index))?,
            Strpbrk => self.span_end(first, second, Span::Others, |last, index| {
                world.select(world.width, logic.is(last, 0), NULL, world.offset(first, index as i64))
            })?,
            Strstr | Strcasestr => self.find_string(first, second, case)?,
            Memmem if self.compare(second, BinaryOp::Less, fourth)? => NULL,
            Memmem => self.find_bytes(first, Some(second), third, fourth, case)?,
            Memcmp => self.order_memory(unit, strings, third)?,
            Strcmp | Strcasecmp | StrcasecmpL => self.order(unit, strings, None, Compared::Strings(case))?,
            Strncmp | Strncasecmp | StrncasecmpL => {
                self.order(unit, strings, Some(third), Compared::Strings(case))?
            }
            Memmove | Memcpy | Mempcpy => {
                let copier = if function == Memmove { Copier::Memmove } else { Copier::Memcpy };
                self.copy_bytes(first, second, third, copier)?;
                if function == Mempcpy { add(first, third) } else { first }
            }
            Memset => {
                let size = self.bytes_in(unit, third)?;
                self.fill(unit, first, character, size).map(|()| first)?
            }
            Strcpy => self.copy_string(unit, first, second).map(|_| first)?,
            Stpcpy => add(first, self.copy_string(unit, first, second)?),
            Strcat | Strncat => {
                let end = add(first, unit.bytes(world, self.length(unit, first, None)?));
                match function {
                    Strcat => self.copy_string(unit, end, second)?,
                    _ => self.copy_and_pad(unit, [end, second], third, |length| world.offset(length, 1))?,
                };
                first
            }
            Strncpy => self.copy_and_pad(unit, strings, third, |_| third).map(|_| first)?,
            Stpncpy => add(first, self.copy_and_pad(unit, strings, third, |_| third)?),
        })
    }
}
