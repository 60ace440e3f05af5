//! The `strtol` family, on which `atoi` and `scanf` rest. A string of unknown bytes becomes one term.

use surely_ir::Width;
use surely_machine::{Stop, Value};

use super::{Notation, Reading, Standard};
use crate::guest::{Guest, Operations, ZERO};
use crate::libc::string::{Sought, Unit, scan, settle_address};
use crate::libc::{EINVAL, ERANGE, Libc, Locale, errno_address, has_plain_letters};

const GREATEST_RADIX: u64 = 36;

/// One function of the family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Parser {
    pub size: Size,
    pub is_signed: bool,
    pub standard: Standard,
    pub extra: Extra,
}

/// What follows a function's usual arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extra {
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
    let (world, back) = (guest.world, guest.return_address()?);
    let (string, end_variable) = (guest.argument(0)?, guest.argument(1)?);
    let width = if parser.size == Size::Long { world.width } else { 64 };
    let Some(reading) = read_number(guest, libc, parser, string, width)? else {
        guest.machine.pass_hook();
        return Ok(());
    };
    let (number, overflows) = reading.finish(parser.is_signed);
    let has_no_digits = world.equal(world.width, reading.end, 0);
    let is_invalid = world.both(guest.linux.is_musl.into(), has_no_digits);
    let fails = world.either(overflows, is_invalid);
    let errno = if fails == ZERO { None } else { errno_address(guest) };
    if errno.is_none() && guest.decide(fails)? {
        guest.machine.pass_hook();
        return Ok(());
    }
    if !guest.is_null(end_variable)? {
        let end = settle_address(guest, world.add(world.width, string, reading.end))?;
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
    let (world, radix) = (guest.world, guest.argument(2)?);
    if !guest.is_at_most(world.extract(radix, 0, 32), GREATEST_RADIX)? {
        return Ok(None);
    }
    let radix = guest.int(radix)? as u64;
    let (groups, locale) = match parser.extra {
        Extra::Grouping if !guest.linux.is_musl => (guest.argument(3)?, Locale::Current),
        Extra::Locale => (ZERO, Locale::Given(guest.argument(3)?)),
        _ => (ZERO, Locale::Current),
    };
    if radix == 1 || world.extract(groups, 0, 32) != ZERO {
        return Ok(None);
    }
    let mut reading = Reading::new(world, width, Notation { radix, standard: parser.standard });
    let mut is_known = true;
    reading.begin(true.into());
    scan(guest, Sought::Other, Unit::Byte.string(string), |byte, index| {
        is_known &= byte.as_number().is_some();
        (world.not(reading.step(byte, index)), ZERO)
    })?;
    Ok((!is_known && has_plain_letters(guest, libc, locale)?).then_some(reading))
}
