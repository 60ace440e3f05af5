//! What each `mem*` and `str*` function does. The real ones fork on alignment, which is luck, and byte by byte.

use surely_ir::BinaryOp;
use surely_machine::{Stop, Value};

use super::NULL;
use super::compare::{Case, Compared};
use super::copy::Overlap;
use super::search::Span;
use crate::task::{Task, unsupported};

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
    Strcasestr,
    Strcat,
    Strchr,
    Strchrnul,
    Strcmp,
    Strcpy,
    Strcspn,
    Strlen,
    Strncasecmp,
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
            Stpncpy | Strncasecmp | Strncat | Strncmp | Strncpy => 3,
            Memmem => 4,
            _ => 2,
        }
    }
}

impl Task<'_, '_> {
    /// Stands in for the variant of `_FORTIFY_SOURCE`, whose fourth argument is the room for the third.
    pub fn checked_string_function(&mut self, function: StringFunction) -> Result<(), Stop> {
        let (length, room) = (self.argument(2)?, self.argument(3)?);
        if self.compare(length, BinaryOp::LessOrEqual, room)? {
            return self.string_function(function);
        }
        let Some(handler) = self.neighbour("__chk_fail") else {
            return unsupported("a failed check of a buffer's size without `__chk_fail`");
        };
        self.jump_to_function(handler);
        Ok(())
    }

    /// Stands in for the function that is about to start.
    pub fn string_function(&mut self, function: StringFunction) -> Result<(), Stop> {
        let mut arguments = [NULL; 4];
        for (index, argument) in arguments.iter_mut().enumerate().take(function.arguments()) {
            *argument = self.argument(index)?;
        }
        let result = self.string_result(function, arguments)?;
        let result = if function.searches() { self.settle_address(result)? } else { result };
        // Read only now, since the function may have overwritten it.
        let back = self.return_address()?;
        self.finish_call(back, result);
        Ok(())
    }

    fn string_result(&mut self, function: StringFunction, arguments: [Value; 4]) -> Result<Value, Stop> {
        use StringFunction::*;
        let ([first, second, third, fourth], world, logic) = (arguments, self.world, self.logic());
        let (byte, strings) = (world.extract(second, 0, 8), [first, second]);
        let add = |left, right| world.binary(BinaryOp::Add, world.width, left, right);
        let case = match function {
            Strcasecmp | Strncasecmp | Strcasestr => self.ignored_case()?,
            _ => Case::Matters,
        };
        match function {
            Strlen => self.length(first, None),
            Strnlen => self.length(first, Some(second)),
            Strchr => self.find(first, byte, None, |_| Some(NULL)),
            Strchrnul => self.find(first, byte, None, Some),
            Memchr => self.find(first, byte, Some(third), |_| None),
            Rawmemchr => self.find(first, byte, None, |_| None),
            Strrchr => self.find_last(first, byte, None),
            // The real ones work from the end, whose address then wraps.
            Memrchr | Memmem if self.is_negative_size(if function == Memmem { second } else { third })? => {
                unsupported("a search through a negative number of bytes")
            }
            Memrchr => self.find_last(first, byte, Some(third)),
            Strspn => self.span_end(first, second, Span::Members, |_, index| Value::Number(index)),
            Strcspn => self.span_end(first, second, Span::Others, |_, index| Value::Number(index)),
            Strpbrk => self.span_end(first, second, Span::Others, |last, index| {
                world.select(world.width, logic.is(last, 0), NULL, world.offset(first, index as i64))
            }),
            Strstr | Strcasestr => self.find_string(first, second, case),
            Memmem if self.compare(second, BinaryOp::Less, fourth)? => Ok(NULL),
            Memmem => self.find_bytes(first, Some(second), third, fourth, case),
            Memcmp => self.order_memory(strings, third),
            Strcmp | Strcasecmp => self.order(strings, None, Compared::Strings(case)),
            Strncmp | Strncasecmp => self.order(strings, Some(third), Compared::Strings(case)),
            Memmove => self.copy_bytes(first, second, third, Overlap::Allowed).map(|()| first),
            Memcpy => self.copy_bytes(first, second, third, self.overlap_in_memcpy()).map(|()| first),
            Mempcpy => {
                self.copy_bytes(first, second, third, self.overlap_in_memcpy()).map(|()| add(first, third))
            }
            Memset => self.fill_bytes(first, byte, third).map(|()| first),
            Strcpy => self.copy_string(first, second).map(|_| first),
            Stpcpy => self.copy_string(first, second).map(|length| add(first, length)),
            Strcat => {
                let end = add(first, self.length(first, None)?);
                self.copy_string(end, second).map(|_| first)
            }
            Strncat => {
                let (end, length) =
                    (add(first, self.length(first, None)?), self.length(second, Some(third))?);
                self.copy_and_pad(end, second, length, world.offset(length, 1)).map(|()| first)
            }
            Strncpy | Stpncpy => {
                let length = self.length(second, Some(third))?;
                self.copy_and_pad(first, second, length, third)?;
                Ok(if function == Stpncpy { add(first, length) } else { first })
            }
        }
    }
}
