//! Putting two strings in order.

use surely_ir::{BinaryOp, mask};
use surely_machine::{Stop, Usage, Value};

use super::scan::{Endings, FEW_ENDINGS, Sought};
use super::{Logic, NULL};
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};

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

impl Task<'_, '_> {
    /// The case of letters can be ignored only where it is known which bytes are letters.
    pub(super) fn ignored_case(&mut self) -> Result<Case, Stop> {
        match self.has_plain_letters()? {
            true => Ok(Case::Ignored),
            false => unsupported("ignoring the case of letters in a locale other than C"),
        }
    }

    /// As `memcmp` does.
    pub(super) fn order_memory(&mut self, starts: [Value; 2], size: Value) -> Result<Value, Stop> {
        let linux = self.linux;
        let is_inexact = linux.comparisons_subtract() && !linux.is_musl && !linux.abi.memcmp_subtracts;
        let seeks_heap_error = linux.script().seeks_heap_error();
        if (is_inexact || seeks_heap_error) && !self.is_called_by_c_library()? {
            if is_inexact {
                self.rely_on(Reliance::That("The program uses only the sign of what `memcmp` returns."));
            }
            // The function may read all the bytes, wherever the first difference is.
            if seeks_heap_error && !self.is_null(size)? {
                for start in starts {
                    if self.is_in_block(start, Usage::Read)? {
                        self.stretch(start, size, Usage::Read)?;
                    }
                }
            }
        }
        self.order(starts, Some(size), Compared::Memory)
    }

    /// The `int` that tells which of two strings comes first.
    pub(super) fn order(
        &mut self,
        strings: [Value; 2],
        limit: Option<Value>,
        compared: Compared,
    ) -> Result<Value, Stop> {
        let (world, logic, subtracts) = (self.world, self.logic(), self.linux.comparisons_subtract());
        let mut matched = 0;
        let bound = limit.map(|limit| (limit, NULL));
        let endings = self.endings(Sought::Order, strings, bound, |bytes, index| {
            matched = index;
            let [left, right] = match compared {
                Compared::Strings(case) => bytes.map(|byte| case.fold(logic, byte)),
                Compared::Memory => bytes,
            };
            let differs = world.binary(BinaryOp::NotEqual, 8, left, right);
            // Where the bytes are equal, a constant one says best whether both are zero.
            let either = if left.as_number().is_some() { left } else { right };
            let is_over = if compared == Compared::Memory { NULL } else { logic.is(either, 0) };
            let result = if subtracts {
                world.binary(BinaryOp::Subtract, 32, left, right)
            } else {
                let is_less = world.binary(BinaryOp::Less, 8, left, right);
                world.select(32, is_less, Value::Number(mask(32)), differs)
            };
            (logic.either(differs, is_over), result)
        })?;
        self.engine.matched = matched;
        let order = logic.first(world.width, endings.iter().copied());
        let is_long = endings.len() > FEW_ENDINGS;
        Ok(self.as_int(if is_long { plainly_zero_or_not(logic, order, &endings) } else { order }))
    }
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
