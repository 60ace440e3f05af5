//! The `strtol` family, on which `atoi` and `scanf` rest. A string of unknown bytes becomes one term.

use surely_ir::{BinaryOp, Width};
use surely_machine::{Stop, Value};

use super::reading::{Notation, Reading, Standard};
use crate::guest::Guest;
use crate::libc::inquiry::errno_address;
use crate::libc::letters::{Locale, has_plain_letters};
use crate::libc::string::scan::{Sought, scan, settle_address};
use crate::libc::{EINVAL, ERANGE, Libc, NULL, Unit};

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

/// Stands in for the function that is about to start, unless its real code has to run or is as good.
pub fn parse_number(guest: &mut Guest, libc: &mut Libc, parser: Parser) -> Result<(), Stop> {
    let (world, logic, back) = (guest.world, guest.logic(), guest.return_address()?);
    let (string, end_variable) = (guest.argument(0)?, guest.argument(1)?);
    let width = if parser.size == Size::Long { world.width } else { 64 };
    let Some(reading) = read_number(guest, libc, parser, string, width)? else {
        guest.machine.pass_hook();
        return Ok(());
    };
    let (number, overflows) = reading.finish(parser.is_signed);
    let has_no_digits = world.binary(BinaryOp::Equal, world.width, reading.end, NULL);
    let is_invalid = logic.both(guest.linux.is_musl.into(), has_no_digits);
    let fails = logic.either(overflows, is_invalid);
    let errno = if fails == NULL { None } else { errno_address(guest) };
    if errno.is_none() && guest.decide(fails)? {
        guest.machine.pass_hook();
        return Ok(());
    }

    if !guest.is_null(end_variable)? {
        let end = settle_address(guest, world.binary(BinaryOp::Add, world.width, string, reading.end))?;
        guest.store(end_variable, world.word(), end)?;
    }
    if let Some(errno) = errno {
        let error = world.select(32, overflows, Value::Number(ERANGE), Value::Number(EINVAL));
        let before = guest.read(errno, 4);
        guest.write(errno, 4, world.select(32, fails, error, before));
    }
    guest.finish_call(back, world.extract(number, 0, world.width));
    if width > world.width {
        guest.machine.set(guest.linux.registers.second_result, world.extract(number, 32, 32));
    }
    Ok(())
}

/// `None` for a known string, on which the real code does not fork, and for what only it knows about.
fn read_number<'w>(
    guest: &mut Guest<'_, 'w>,
    libc: &mut Libc,
    parser: Parser,
    string: Value,
    width: Width,
) -> Result<Option<Reading<'w>>, Stop> {
    let (world, logic, radix) = (guest.world, guest.logic(), guest.argument(2)?);
    if !guest.compare(world.extract(radix, 0, 32), BinaryOp::LessOrEqual, Value::Number(GREATEST_RADIX))? {
        return Ok(None);
    }
    let radix = guest.int(radix)? as u64;
    let (groups, locale) = match parser.fourth {
        Fourth::Grouping if !guest.linux.is_musl => (guest.argument(3)?, Locale::Current),
        Fourth::Locale => (NULL, Locale::Given(guest.argument(3)?)),
        _ => (NULL, Locale::Current),
    };
    if radix == 1 || world.extract(groups, 0, 32) != NULL {
        return Ok(None);
    }
    let mut reading = Reading::new(logic, width, Notation { radix, standard: parser.standard });
    let mut is_known = true;
    reading.begin(true.into());
    scan(guest, Sought::Other, Unit::Byte, [string], None, |[byte], index| {
        is_known &= byte.as_number().is_some();
        (logic.not(reading.step(byte, index)), NULL)
    })?;
    Ok((!is_known && has_plain_letters(guest, libc, locale)?).then_some(reading))
}
