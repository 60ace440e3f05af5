//! `localtime` and `gmtime` of a time that is luck. The real ones divide by days, years and leap years in loops.
//!
//! The real code runs on one fixed time, for all else that it does, and the fields then become stand-ins.

use surely_machine::{Abstraction, LUCK, Stop, Usage, Value, begin_abstraction, lost_value, stand_in};

use crate::guest::{Continuation, Guest, ZERO};

const DAY: u64 = 86_400;
/// Every year up to this second has four digits, and fits its field.
const LAST_SECOND: u64 = 1 << 37;
/// No zone is further from UTC.
const MOST_OFFSET: i128 = 26 * 3600;

/// One function of the family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Converter {
    pub is_local: bool,
    /// Whether its `time_t` has 64 bits whatever a word has.
    pub is_wide: bool,
}

/// A call whose real code is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conversion {
    is_local: bool,
    /// The least and the greatest time.
    seconds: [u64; 2],
}

/// Has the function that is about to start run on a fixed time, or lets it run as it is.
pub fn convert(guest: &mut Guest, Converter { is_local, is_wide }: Converter) -> Result<(), Stop> {
    let (world, pointer) = (guest.world, guest.argument(0)?);
    let size = if is_wide { 8 } else { world.word() };
    // The hook is met again, and another time may take other code. A script must miss neither.
    let is_wanted = guest.machine.may_abstract(guest.engine, Abstraction::Calendar)
        && guest.machine.is_plainly_readable(pointer)
        && guest.linux.objects.library_sites(guest.machine).next().is_none();
    let time = if is_wanted { guest.load(pointer, size)? } else { ZERO };
    let range = match time {
        Value::Term(time) if world.terms.tags(time).intersects(LUCK) => Some(world.terms.range(time)),
        _ => None,
    };
    let Some(range) = range.filter(|range| range.high < LAST_SECOND.min(1 << (8 * size - 1))) else {
        guest.machine.pass_hook();
        return Ok(());
    };
    let (fixed, buffer) = (world.offset(guest.stack_pointer(), -16), guest.argument(1)?);
    let place = guest.stretch(fixed, u64::from(size), Usage::Write)?;
    begin_abstraction(guest.engine, Abstraction::Calendar)?;
    guest.write(place, size, Value::Number(range.low));
    let then = Continuation::Calendar(Conversion { is_local, seconds: [range.low, range.high] });
    guest.call(guest.pointer_ahead(0), &[fixed, buffer], then)
}

impl Conversion {
    /// Ends the call, whose real code has filled a `struct tm`.
    pub fn resume(self, guest: &mut Guest, result: Value) -> Result<(), Stop> {
        let (world, word, call) = (guest.world, guest.world.word(), guest.machine.steps());
        if !guest.is_null(result)? {
            let years =
                [self.seconds[0] / (366 * DAY) + 69, self.seconds[1] / (365 * DAY) + 71].map(i128::from);
            // A minute may have leap seconds.
            let mut ranges = vec![[0, 61], [0, 59], [0, 23], [1, 31], [0, 11], years, [0, 6], [0, 365]];
            ranges.extend(self.is_local.then_some([0, 1]));
            let field = |index, width, range| {
                world.value(stand_in(world, Abstraction::Calendar, &[call, index], width, range))
            };
            let fields: Vec<_> =
                (0..).zip(ranges).map(|(index, range)| (field(index, 32, range), 4)).collect();
            let zone_at = 36_u64.next_multiple_of(word.into());
            let start = guest.stretch(result, zone_at + 2 * u64::from(word), Usage::Write)?;
            if self.is_local {
                // These say which names and rules were in force at the time that was last converted.
                let variables = [("tzname", word, 2), ("timezone", word, 1), ("daylight", 4, 1)];
                let mut lost = vec![(start.plus(zone_at + u64::from(word)), word)];
                for (name, size, count) in variables {
                    let variable = guest.library_variable(name).and_then(Value::as_address);
                    let has_room = |&at: &_| {
                        guest.machine.memory.regions().reach(at, Usage::Write) >= count * u64::from(size)
                    };
                    // The program may have a function or a constant of that name.
                    let Some(variable) = variable.filter(has_room) else { continue };
                    lost.extend((0..count).map(|index| (variable.plus(index * u64::from(size)), size)));
                }
                for (index, (address, size)) in (10..).zip(lost) {
                    guest.write(
                        address,
                        size,
                        lost_value(world, Abstraction::Calendar, &[call, index], 8 * size),
                    );
                }
                guest.write(start.plus(zone_at), word, field(9, world.width, [-MOST_OFFSET, MOST_OFFSET]));
            }
            guest.write_all(start, &fields);
        }
        guest.resume();
        guest.return_value(result)
    }
}
