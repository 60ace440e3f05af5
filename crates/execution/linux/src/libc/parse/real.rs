//! glibc's `strtod` family, on which `atof` rests. The real ones fork on each digit, and on each limb of their sums.

use surely_image::Machine;
use surely_ir::float::{Format, Function, Part, control};
use surely_ir::mask;
use surely_machine::{Address, Stop, Value};

use super::Extra;
use super::decimal::{Decimal, compute};
use crate::guest::{Guest, Operations, ZERO};
use crate::libc::string::{Sought, Unit, scan, settle_address};
use crate::libc::{Libc, Locale, has_plain_letters, result_with};

/// The most bytes that the model reads, with the spaces before the number.
const MOST_READ: u64 = 40;
/// From `<langinfo.h>`.
const RADIXCHAR: u64 = 0x1_0000;

/// One function of the family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RealParser {
    pub format: Format,
    pub extra: Extra,
}

/// Stands in for the function that is about to start, unless its real code has to run or is as good.
pub fn parse_real(guest: &mut Guest, libc: &mut Libc, parser: RealParser) -> Result<(), Stop> {
    let (world, back) = (guest.world, guest.return_address()?);
    let (string, end_variable) = (guest.argument(0)?, guest.argument(1)?);
    let Some((number, length)) = read_real(guest, libc, parser, string)? else {
        guest.machine.pass_hook();
        return Ok(());
    };
    if !guest.is_null(end_variable)? {
        let end = settle_address(guest, world.add(world.width, string, length))?;
        guest.store(end_variable, world.word(), end)?;
    }
    return_real(guest, back, parser.format, number);
    Ok(())
}

/// The number and its length. `None` for a known string, and for what only the real code knows about.
fn read_real(
    guest: &mut Guest,
    libc: &mut Libc,
    parser: RealParser,
    string: Value,
) -> Result<Option<(Value, Value)>, Stop> {
    let world = guest.world;
    let (groups, locale) = match parser.extra {
        Extra::Absent => (ZERO, Locale::Current),
        Extra::Grouping => (guest.argument(2)?, Locale::Current),
        Extra::Locale => (ZERO, Locale::Given(guest.argument(2)?)),
    };
    if guest.linux.is_musl || world.extract(groups, 0, 32) != ZERO {
        return Ok(None);
    }
    let (mut decimal, mut is_known) = (Decimal::new(world, parser.format), true);
    decimal.begin(true.into());
    let read = scan(guest, Sought::Other, Unit::Byte.string(string), |byte, index| {
        is_known &= byte.as_number().is_some();
        let goes_on = decimal.step(byte, index);
        if index + 1 < MOST_READ {
            return (world.not(goes_on), ZERO);
        }
        decimal.is_unusual = world.either(decimal.is_unusual, goes_on);
        (true.into(), ZERO)
    });
    match read {
        // The real code may stop short of the byte that faults.
        Err(Stop::Fault(_)) => return Ok(None),
        read => read?,
    };
    if is_known || !has_plain_letters(guest, libc, locale)? || !has_plain_numbers(guest, locale)? {
        return Ok(None);
    }
    Ok(decimal.finish(guest, libc)?.map(|number| (number, decimal.end)))
}

/// Whether the decimal point is a full stop, and results are rounded to the nearest.
pub(super) fn has_plain_numbers(guest: &mut Guest, locale: Locale) -> Result<bool, Stop> {
    let (world, units) = (guest.world, ["x87_mode", "sse_mode", "float_mode"]);
    let mut modes = units.into_iter().filter_map(|name| world.processor.register(name));
    if modes.any(|mode| world.extract(guest.machine.get(mode), control::ROUNDING, 3) != ZERO) {
        return Ok(false);
    }
    let (accessor, arguments) = match locale {
        Locale::Current => ("nl_langinfo", &[RADIXCHAR.into()][..]),
        Locale::Given(locale) => ("nl_langinfo_l", &[RADIXCHAR.into(), locale][..]),
    };
    let point = guest.neighbour(accessor).and_then(|accessor| result_with(guest, accessor, arguments));
    let Some(point) = point.filter(|point| point.as_address().is_some()) else { return Ok(false) };
    Ok(guest.load(point, 1)? == Value::Number(b'.'.into()) && guest.load_field(point, 1, 1)? == ZERO)
}

fn return_real(guest: &mut Guest, back: Address, format: Format, number: Value) {
    let (world, registers) = (guest.world, &guest.linux.registers);
    let slot = |name| world.processor.register(name).expect("a processor has its ABI's registers");
    guest.finish_void_call(back);
    // Programs for a processor with no floating-point unit take it from the general registers.
    let results = match guest.linux.machine() {
        Machine::X86_64 => vec![(slot("xmm0.0"), number)],
        Machine::AArch64 => vec![(slot("v0.0"), number)],
        Machine::Arm => {
            let [low, high] = [0, 32].map(|low| world.extract(number, low, 32));
            vec![(slot("d0"), number), (registers.result, low), (registers.second_result, high)]
        }
        Machine::RiscV64 => {
            vec![(slot("f10"), world.or(64, number, !mask(format.width()))), (registers.result, number)]
        }
        // It is pushed on x87's stack, which is empty at a call.
        Machine::X86 => {
            let part = |part| compute(world, Function::Convert(Format::Extended), format, part, &[number]);
            let top = world.subtract(3, guest.machine.get(slot("x87_top")), 1);
            let stack = [(slot("x87_top"), top), (slot("x87_occupied"), Value::Number(1))];
            [stack, [(slot("st0.0"), part(Part::Low)), (slot("st0.1"), part(Part::High))]].concat()
        }
    };
    results.into_iter().for_each(|(slot, value)| guest.machine.set(slot, value));
}
