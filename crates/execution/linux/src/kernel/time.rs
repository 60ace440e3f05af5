//! Calls that read a clock, or sleep.

use surely_ir::BinaryOp;
use surely_machine::{Effect, Fault, Stop, Usage, Value, World};

use super::clock::{BILLION, Clock, Clocks, Moment, Reading, TimeType, Work};
use super::tasks::TIME;
use super::wait::{self, Interrupted, Timeout};
use super::{Call, Errno, Failure, Kernel, Reply, SUCCESS, require};
use crate::guest::{Guest, Operations, Phase, unsupported};
use crate::host::Fact;
use crate::runtime::libtest;

/// The seconds of all the sleeps of a run. More could outlast the calendar.
const LONGEST_SLEEP: u64 = 1 << 32;
/// The last second whose nanoseconds the kernel can count.
pub(super) const LAST_SECOND: u64 = i64::MAX as u64 / BILLION - 1;
const TICKS_PER_SECOND: u64 = 100;

pub fn this_moment<'a, 'w: 'a>(guest: &Guest<'a, 'w>) -> Moment<'a> {
    let (settings, work) = (&guest.linux.settings, Work::of(guest.machine.steps(), guest.draws));
    Moment { world: guest.world, pace: &settings.pace, reliances: &settings.reliances, work }
}

/// The clocks, ready for the use of one of them.
pub(super) fn clocks_for<'k>(guest: &Guest, kernel: &'k mut Kernel, clock: Clock) -> &'k mut Clocks {
    if let Clock::Calendar | Clock::CoarseCalendar = clock {
        let program = &guest.linux.settings.subject;
        kernel.clocks.settle_time_type(|| TimeType::of(guest.world, program, guest.machine));
    }
    kernel.clocks
}

/// Reads a clock. That is a change, so it comes after all that may fork.
pub(super) fn read_now(guest: &Guest, kernel: &mut Kernel, clock: Clock) -> Reading {
    clocks_for(guest, kernel, clock).read(&this_moment(guest), clock)
}

pub fn read_cycles(guest: &mut Guest, kernel: &mut Kernel) -> Value {
    let moment = this_moment(guest);
    match guest.lifecycle.phase {
        Phase::Loading => Clocks::first_cycles(&moment),
        _ => kernel.clocks.read_cycles(&moment),
    }
}

/// A bad place is a crash where the vDSO serves the call, and an error where the kernel does.
fn check_place(guest: &mut Guest, buffer: Value, length: u8) -> Result<(), Stop> {
    match guest.buffer(buffer, u64::from(length), Usage::Write) {
        Err(Stop::Fault(Fault::Memory)) => unsupported("reading a clock into memory that cannot be written"),
        other => other.map(drop),
    }
}

fn clock_of(guest: &mut Guest, id: Value) -> Reply<Clock> {
    match guest.int(id)? {
        0 => Ok(Clock::Calendar),
        1 => Ok(Clock::Monotonic),
        // Those of the process and of its one thread, by name and by the id zero.
        2 | 3 | -6 | -2 if !guest.space.has_threads => Ok(Clock::Processor),
        2 | -6 => Ok(Clock::Processor),
        4 => Ok(Clock::Raw),
        5 => Ok(Clock::CoarseCalendar),
        6 => Ok(Clock::CoarseMonotonic),
        7 => Ok(Clock::Boot),
        10 | 12.. => Err(Errno::Invalid.into()),
        id => unsupported(format_args!("clock {id}")),
    }
}

pub(super) fn time(guest: &mut Guest, kernel: &mut Kernel, buffer: Value) -> Reply {
    let length = if guest.is_null(buffer)? { 0 } else { guest.world.word() };
    if length > 0 {
        check_place(guest, buffer, length)?;
    }
    let seconds =
        guest.world.extract(read_now(guest, kernel, Clock::CoarseCalendar).whole, 0, guest.world.width);
    if length > 0 {
        guest.write_fields(buffer, &[(seconds, length)])?;
    }
    Ok(seconds)
}

pub(super) fn gettimeofday(guest: &mut Guest, kernel: &mut Kernel, buffer: Value, zone: Value) -> Reply {
    let (word, wants_time) = (guest.world.word(), !guest.is_null(buffer)?);
    if wants_time {
        check_place(guest, buffer, 2 * word)?;
    }
    if !guest.is_null(zone)? {
        let fields = kernel.told_host(Fact::TimeZone).kernel.time_zone;
        guest.write_bytes(zone, fields.map(i32::to_le_bytes).as_flattened())?;
    }
    if wants_time {
        let now = read_now(guest, kernel, Clock::Calendar);
        write_pair(guest, buffer, word, now.in_microseconds(guest.world))?;
    }
    SUCCESS
}

pub(super) fn write_pair(guest: &mut Guest, buffer: Value, size: u8, [whole, fraction]: [Value; 2]) -> Reply {
    guest.write_structure(buffer, 2 * u64::from(size), &[(0, size, whole), (size.into(), size, fraction)])?;
    SUCCESS
}

pub(super) fn clock_gettime(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let ([id, buffer, ..], size) = (call.arguments, call.time_size());
    let clock = clock_of(guest, id)?;
    check_place(guest, buffer, 2 * size)?;
    let is_still = matches!(clock, Clock::Monotonic) && libtest::needs_no_time(guest, kernel.tasks);
    let now = if is_still { Reading::ZERO } else { read_now(guest, kernel, clock) };
    write_pair(guest, buffer, size, [now.whole, now.nanoseconds])
}

pub(super) fn clock_getres(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let ([id, buffer, ..], size) = (call.arguments, call.time_size());
    let clock = clock_of(guest, id)?;
    if guest.is_null(buffer)? {
        return SUCCESS;
    }
    let kernel = &kernel.told_host(Fact::Resolution).kernel;
    let nanoseconds = match clock {
        Clock::Processor => 1,
        _ if clock.is_coarse() => kernel.tick,
        _ => kernel.resolution,
    };
    write_pair(guest, buffer, size, [0, nanoseconds].map(Value::Number))
}

/// A `struct timespec` whose fields have this size. Above a word, the nanoseconds are padding.
pub(crate) fn load_timespec(guest: &mut Guest, pointer: Value, size: u8) -> Reply<Reading> {
    let whole = guest.load_field(pointer, 0, size)?;
    let nanoseconds = guest.load_field(pointer, size.into(), guest.world.word())?;
    require(guest.is_less(nanoseconds, BILLION)?, Errno::Invalid)?;
    Ok(Reading {
        whole: guest.world.sign_extend(whole, 8 * size, 64),
        nanoseconds: guest.world.extract(nanoseconds, 0, 32),
    })
}

pub(super) fn load_duration(guest: &mut Guest, pointer: Value, size: u8) -> Reply<Reading> {
    let duration = load_timespec(guest, pointer, size)?;
    require(!guest.is_negative(duration.whole)?, Errno::Invalid)?;
    Ok(duration)
}

/// Refuses a wait for more than so many seconds.
fn check_sleep(guest: &mut Guest, seconds: Value, most: u64) -> Reply<()> {
    match guest.is_at_most_wide(seconds, most)? {
        true => Ok(()),
        false => unsupported("sleeping for more than a century"),
    }
}

/// Lets time pass for a thread that is alone. An alarm that goes off meanwhile is noticed before it can do anything else.
pub(super) fn pass(guest: &mut Guest, kernel: &mut Kernel, timeout: Timeout) -> Reply<()> {
    match timeout {
        Timeout::For(duration) => {
            check_sleep(guest, kernel.clocks.seconds_after(guest.world, duration), LONGEST_SLEEP)?;
            kernel.clocks.sleep(&this_moment(guest), duration);
        }
        Timeout::Until(clock, time) => {
            check_sleep(guest, time.whole, LAST_SECOND)?;
            clocks_for(guest, kernel, clock).sleep_until(&this_moment(guest), clock, time);
        }
    }
    kernel.tasks.touch_all(TIME, Effect::Write);
    Ok(())
}

/// If a handler cuts a sleep short, `rest` gets what is left of it, in fields of this size.
fn sleep(guest: &mut Guest, kernel: &mut Kernel, timeout: Timeout, rest: Value, size: u8) -> Reply {
    let reply = wait::for_change(guest, kernel, Some(timeout), Interrupted::Fails);
    if let (Err(Failure::Errno(Errno::Interrupted)), Timeout::For(duration)) = (&reply, timeout)
        && !guest.is_null(rest)?
    {
        guest.buffer(rest, 2 * u64::from(size), Usage::Write)?;
        let left = wait::time_left(guest, kernel, duration);
        write_pair(guest, rest, size, [left.whole, left.nanoseconds])?;
    }
    reply.and(SUCCESS)
}

pub(super) fn nanosleep(guest: &mut Guest, kernel: &mut Kernel, duration: Value, rest: Value) -> Reply {
    let duration = load_duration(guest, duration, guest.world.word())?;
    sleep(guest, kernel, Timeout::For(duration), rest, guest.world.word())
}

pub(super) fn clock_nanosleep(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    const ABSOLUTE: i32 = 1;
    let ([id, flags, time, rest, ..], size) = (call.arguments, call.time_size());
    let clock = match clock_of(guest, id)? {
        clock @ (Clock::Calendar | Clock::Monotonic | Clock::Boot) => clock,
        Clock::Processor if guest.int(id)? != 3 => return unsupported("sleeping on the processor's clock"),
        _ => return Err(Errno::NotSupported.into()),
    };
    let time = load_duration(guest, time, size)?;
    let timeout =
        if guest.int(flags)? & ABSOLUTE == 0 { Timeout::For(time) } else { Timeout::Until(clock, time) };
    sleep(guest, kernel, timeout, rest, size)
}

fn in_ticks(world: &World, reading: Reading) -> Value {
    let whole = world.multiply(64, reading.whole, TICKS_PER_SECOND);
    let rest =
        world.binary(BinaryOp::Divide, 32, reading.nanoseconds, Value::Number(BILLION / TICKS_PER_SECOND));
    world.extract(world.add(64, whole, rest), 0, world.width)
}

pub(super) fn times(guest: &mut Guest, kernel: &mut Kernel, buffer: Value) -> Reply {
    let (word, moment) = (guest.world.word(), this_moment(guest));
    if !guest.is_null(buffer)? {
        check_childless(kernel)?;
        guest.buffer(buffer, 4 * u64::from(word), Usage::Write)?;
        let [user, system] = kernel.clocks.read_shares(&moment).map(|share| in_ticks(guest.world, share));
        let fields = [(0, word, user), (word.into(), word, system)];
        guest.write_structure(buffer, 4 * u64::from(word), &fields)?;
    }
    Ok(in_ticks(guest.world, read_now(guest, kernel, Clock::Ticks)))
}

pub(super) fn getrusage(guest: &mut Guest, kernel: &mut Kernel, who: Value, buffer: Value) -> Reply {
    const CHILDREN: i32 = -1;
    const WORDS: u64 = 18;
    let (size, word, moment) = (guest.world.word(), u64::from(guest.world.word()), this_moment(guest));
    let who @ CHILDREN..=1 = guest.int(who)? else { return Err(Errno::Invalid.into()) };
    guest.buffer(buffer, WORDS * word, Usage::Write)?;
    let mut fields = Vec::new();
    if who == CHILDREN {
        check_childless(kernel)?;
    } else {
        let clocks = &mut kernel.clocks;
        let shares = clocks.read_shares(&moment).map(|share| share.in_microseconds(guest.world));
        let words = (0..).zip(shares.concat()).chain(clocks.read_counts(&moment));
        fields.extend(words.map(|(index, value)| (index * word, size, value)));
    }
    guest.write_structure(buffer, WORDS * word, &fields)?;
    SUCCESS
}

fn check_childless(kernel: &Kernel) -> Reply<()> {
    match kernel.tasks.threads.values().all(|task| task.started == 0) {
        true => Ok(()),
        false => unsupported("reading how much a process's children have used"),
    }
}
