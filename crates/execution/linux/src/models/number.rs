//! The `strtol` family, on which `atoi` and `scanf` rest. A string of unknown bytes becomes one term.

use surely_ir::{BinaryOp, Width};
use surely_machine::{Stop, Value};

use super::locale::Locale;
use super::reading::{Notation, Reading, Standard};
use super::scan::Sought;
use super::{EINVAL, ERANGE, NULL, Unit};
use crate::task::Task;

const GREATEST_RADIX: u64 = 36;

/// One function of the family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Parser {
    pub size: Size,
    pub is_signed: bool,
    pub standard: Standard,
    pub fourth: Fourth,
}

/// What a function's fourth argument is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fourth {
    Absent,
    /// In glibc, whether digits may be grouped as the locale has it.
    Grouping,
    Locale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Size {
    Long,
    LongLong,
}

impl<'w> Task<'_, 'w> {
    /// Stands in for the function that is about to start, unless its real code has to run or is as good.
    pub fn parse_number(&mut self, parser: Parser) -> Result<(), Stop> {
        let (world, logic, back) = (self.world, self.logic(), self.return_address()?);
        let (string, end_variable) = (self.argument(0)?, self.argument(1)?);
        let width = if parser.size == Size::Long { world.width } else { 64 };
        let Some(reading) = self.read_number(parser, string, width)? else {
            self.machine.pass_hook();
            return Ok(());
        };
        let (number, overflows) = reading.finish(parser.is_signed);
        let has_no_digits = world.binary(BinaryOp::Equal, world.width, reading.end, NULL);
        let is_invalid = logic.both(self.linux.is_musl.into(), has_no_digits);
        let fails = logic.either(overflows, is_invalid);
        let errno = if fails == NULL { None } else { self.errno_address()? };
        if errno.is_none() && self.machine.decide(self.engine, fails)? {
            self.machine.pass_hook();
            return Ok(());
        }

        if !self.is_null(end_variable)? {
            let end = self.settle_address(world.binary(BinaryOp::Add, world.width, string, reading.end))?;
            self.machine.store(self.engine, end_variable, world.word(), end)?;
        }
        if let Some(errno) = errno {
            let error = world.select(32, overflows, Value::Number(ERANGE), Value::Number(EINVAL));
            let before = self.machine.memory.read(world, errno, 4);
            self.machine.memory.write(world, errno, 4, world.select(32, fails, error, before));
        }
        self.finish_call(back, world.extract(number, 0, world.width));
        if width > world.width {
            self.machine.set(self.linux.registers.second_result, world.extract(number, 32, 32));
        }
        Ok(())
    }

    /// `None` for a known string, on which the real code does not fork, and for what only it knows about.
    fn read_number(
        &mut self,
        parser: Parser,
        string: Value,
        width: Width,
    ) -> Result<Option<Reading<'w>>, Stop> {
        let (world, logic, radix) = (self.world, self.logic(), self.argument(2)?);
        if !self.compare(world.extract(radix, 0, 32), BinaryOp::LessOrEqual, Value::Number(GREATEST_RADIX))? {
            return Ok(None);
        }
        let radix = self.int(radix)? as u64;
        let (groups, locale) = match parser.fourth {
            Fourth::Grouping if !self.linux.is_musl => (self.argument(3)?, Locale::Current),
            Fourth::Locale => (NULL, Locale::Given(self.argument(3)?)),
            _ => (NULL, Locale::Current),
        };
        if radix == 1 || world.extract(groups, 0, 32) != NULL {
            return Ok(None);
        }
        let mut reading = Reading::new(logic, width, Notation { radix, standard: parser.standard });
        let mut is_known = true;
        reading.begin(true.into());
        self.scan(Sought::Other, Unit::Byte, [string], None, |[byte], index| {
            is_known &= byte.as_number().is_some();
            (logic.not(reading.step(byte, index)), NULL)
        })?;
        Ok((!is_known && self.has_plain_letters(locale)?).then_some(reading))
    }
}
