//! `alarm` and `setitimer`.
//!
//! With no scheduler, the alarm is a time on the clocks, and all that it can do is end the run. With one, it is a timer.

use nix::libc::SIGALRM;
use surely_machine::{Outcome, Stop, Usage, Value};

use super::clock::{BILLION, Reading};
use super::tasks::Deadline;
use super::{Call, Errno, Kernel, Reply, SUCCESS, after_effect, signal, this_moment, timer};
use crate::guest::{Ending, Guest, Handled, Operations, ZERO, unsupported};
use crate::host::Resource;

/// A run that has taken so many instructions may be in a loop that waits for the alarm's handler.
const LONG_RUN: u64 = 1 << 24;

/// Lets the alarm go off in the runs in which it has. This comes before whatever could end a run or tell it
/// of signals, which is as good as interrupting it anywhere.
pub fn check(guest: &mut Guest, kernel: &mut Kernel) -> Handled {
    let Some((clocks, is_due)) = kernel.clocks.with_alarm_checked(&this_moment(guest)) else {
        return Ok(None);
    };
    let is_due = guest.decide(is_due)?;
    *kernel.clocks = clocks;
    if is_due { sound(kernel) } else { Ok(None) }
}

/// At a pause of a run that may never come to a [`check`].
pub fn check_long_run(guest: &Guest, kernel: &Kernel) -> Result<(), Stop> {
    let may_wait =
        guest.machine.steps() > LONG_RUN && kernel.clocks.has_alarm() && signal::has_handler(kernel, SIGALRM);
    match may_wait && kernel.clocks.with_alarm_checked(&this_moment(guest)).is_some() {
        true => guest.linux.require_scheduler(),
        false => Ok(()),
    }
}

fn sound(kernel: &mut Kernel) -> Handled {
    if kernel.clocks.take_alarm() { signal::sound_alarm(kernel, SIGALRM) } else { Ok(None) }
}

/// How a run with no scheduler ends that waits for a signal: by its alarm, or never.
pub(super) fn wait_for_ever(kernel: &mut Kernel) -> Result<Ending, Stop> {
    Ok(sound(kernel)?.unwrap_or(Ending::Deadlock))
}

/// The same for one that uses the processor meanwhile. With a scheduler, only its thread stops.
pub fn spin(kernel: &mut Kernel) -> Result<Ending, Stop> {
    if kernel.linux.settings.host.limits.of(Resource::PROCESSOR_TIME).soft != u64::MAX {
        return unsupported("an endless loop under a limit on the processor's time");
    } else if kernel.linux.settings.is_scheduled {
        kernel.tasks.task_mut().status = super::tasks::Status::Spinning;
        return Err(Stop::Yield);
    }
    Ok(sound(kernel)?.unwrap_or(Ending::Judged(Outcome::Miss)))
}

/// The time until the alarm goes off, which is zero if none is set, and its interval.
fn setting(guest: &Guest, kernel: &mut Kernel) -> [Reading; 2] {
    if guest.linux.settings.is_scheduled {
        let id = timer::alarm(kernel);
        return timer::setting(guest, kernel, id);
    }
    [kernel.clocks.alarm_left(&this_moment(guest)).unwrap_or(Reading::ZERO), Reading::ZERO]
}

/// Times are in nanoseconds. Only a scheduler can have an interval.
fn set(guest: &Guest, kernel: &mut Kernel, time: u64, interval: u64) {
    if guest.linux.settings.is_scheduled {
        let (id, now) = (timer::alarm(kernel), kernel.tasks.timeline.now);
        timer::set(
            kernel,
            id,
            (time > 0).then(|| Deadline::at(now + time)),
            if time > 0 { interval } else { 0 },
        );
    } else {
        kernel.clocks.set_alarm(&this_moment(guest), time);
    }
}

pub(super) fn alarm(guest: &mut Guest, kernel: &mut Kernel, seconds: Value) -> Reply {
    let (world, seconds) = (guest.world, guest.int(seconds)? as u32);
    let [left, _] = setting(guest, kernel);
    let nearest = left.after(world, ZERO, Value::Number(BILLION / 2)).whole;
    let at_least_one =
        world.select(32, world.equal(64, nearest, 0), Value::Number(1), world.extract(nearest, 0, 32));
    set(guest, kernel, u64::from(seconds) * BILLION, 0);
    Ok(if left == Reading::ZERO { ZERO } else { at_least_one })
}

pub(super) fn getitimer(guest: &mut Guest, kernel: &mut Kernel, which: Value, buffer: Value) -> Reply {
    let (size, word) = (guest.world.word(), u64::from(guest.world.word()));
    let which @ 0..=2 = guest.int(which)? else { return Err(Errno::Invalid.into()) };
    guest.buffer(buffer, 4 * word, Usage::Write)?;
    let [left, interval] = if which == 0 { setting(guest, kernel) } else { [Reading::ZERO; 2] };
    let values = [interval, left].map(|it| it.in_microseconds(guest.world)).concat();
    let fields: Vec<_> = (0..).zip(values).map(|(index, value)| (index * word, size, value)).collect();
    guest.write_structure(buffer, 4 * word, &fields)?;
    SUCCESS
}

pub(super) fn setitimer(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let [which, new, old, ..] = call.arguments;
    let mut times = [0; 2];
    if !guest.is_null(new)? {
        for (index, time) in (0..).step_by(2).zip(&mut times) {
            let mut field = |index| guest.load_word(new, index).and_then(|value| guest.number(value));
            let (seconds @ ..=0x7fff_ffff, microseconds @ ..1_000_000) = (field(index)?, field(index + 1)?)
            else {
                return unsupported("a timer whose time is out of range");
            };
            *time = seconds * BILLION + microseconds * 1000;
        }
    }
    let [interval, time] = times;
    if guest.int(which)? != 0 {
        return unsupported("a timer that counts the processor's time");
    } else if interval > 0 {
        guest.linux.require_scheduler()?;
    }
    if !guest.is_null(old)? {
        after_effect(guest.buffer(old, 4 * u64::from(guest.world.word()), Usage::Write))?;
        getitimer(guest, kernel, which, old)?;
    }
    set(guest, kernel, time, interval);
    SUCCESS
}
