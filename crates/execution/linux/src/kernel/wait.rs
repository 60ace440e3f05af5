//! Calls that wait: for another thread, for a signal, or for a time.
//!
//! A call that must wait changes nothing but its thread's status. It is made again once that thread has been woken.

use surely_machine::{Effect, Value, duration_bounds, tag};

use surely_model::Source;

use super::clock::{BILLION, Clock, Reading};
use super::tasks::{Deadline, FIRST, Status, TIME, Wait};
use super::{Errno, Failure, Kernel, Reply, clocks_for, signal, this_moment, time};
use crate::guest::{Guest, Operations, unsupported};

pub(crate) const NEAR_OR_FAR: &str = "waiting among threads until a time that may be near or far";
/// A wait of more seconds is as good as one for ever, and leaves room for sums.
const LONGEST_WAIT: u64 = 1 << 32;

/// How long a call waits at most.
#[derive(Clone, Copy)]
pub(crate) enum Timeout {
    For(Reading),
    Until(Clock, Reading),
}

/// What a call does if a signal's handler interrupts it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interrupted {
    Fails,
    /// It starts again, if the handler's action says so.
    MayRestart,
}

/// Waits for a change to what the call touches.
pub(crate) fn for_change(
    guest: &mut Guest,
    kernel: &mut Kernel,
    timeout: Option<Timeout>,
    then: Interrupted,
) -> Reply<()> {
    let mut resources: Vec<_> = kernel.tasks.step.call.iter().map(|touch| touch.span.resource).collect();
    resources.retain(|&it| !matches!(it, surely_machine::Resource::System("descriptors", _)));
    block(guest, kernel, Wait::Change(resources), timeout, then)
}

/// Has the thread wait. It returns only once the time is up.
pub(crate) fn block(
    guest: &mut Guest,
    kernel: &mut Kernel,
    wait: Wait,
    timeout: Option<Timeout>,
    then: Interrupted,
) -> Reply<()> {
    if kernel.tasks.task().status == Status::TimedOut {
        return finish(guest, kernel, timeout);
    }
    if let Some(restarts) = signal::interruption(kernel) {
        return Err(if restarts && then == Interrupted::MayRestart {
            Failure::Restarts
        } else {
            Errno::Interrupted.into()
        });
    }
    suspend(guest, kernel, wait, timeout)
}

/// The same for a wait that no signal makes fail.
pub(crate) fn suspend(
    guest: &mut Guest,
    kernel: &mut Kernel,
    wait: Wait,
    timeout: Option<Timeout>,
) -> Reply<()> {
    let (id, is_only_thread) = (kernel.tasks.current, kernel.tasks.is_only_thread());
    match timeout {
        Some(timeout) if is_only_thread && kernel.tasks.timeline.deadline(id).is_none() => {
            return time::pass(guest, kernel, timeout);
        }
        None if !guest.linux.settings.is_scheduled => {
            return Err(Failure::Ends(super::alarm::wait_for_ever(kernel)?));
        }
        Some(timeout) if kernel.tasks.timeline.deadline(id).is_none() => {
            let deadline = deadline_of(guest, kernel, timeout)?;
            kernel.tasks.timeline.set_deadline(id, deadline);
            kernel.tasks.touch_all(TIME, Effect::Read);
        }
        _ => {}
    }
    kernel.tasks.task_mut().status = Status::Waiting(wait);
    Err(Failure::Blocks)
}

/// Makes the clocks agree that a wait has timed out.
pub(crate) fn finish(guest: &mut Guest, kernel: &mut Kernel, timeout: Option<Timeout>) -> Reply<()> {
    let deadline = kernel.tasks.timeline.deadline(kernel.tasks.current);
    match timeout {
        Some(timeout @ Timeout::Until(..)) if deadline.is_some_and(|it| it.earliest < it.latest) => {
            time::pass(guest, kernel, timeout)
        }
        Some(Timeout::For(duration)) => {
            let Some([least, _]) = varying(guest, duration)? else { return Ok(()) };
            let rest = guest.world.subtract(64, duration.in_nanoseconds(guest.world), least);
            kernel.clocks.sleep(&this_moment(guest), Reading::of_nanoseconds(guest.world, rest));
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Bounds on a duration that the clock's luck makes vary a little, as musl reckons one from a deadline.
fn varying(guest: &Guest, duration: Reading) -> Reply<Option<[u64; 2]>> {
    let (world, whole) = (guest.world, duration.in_nanoseconds(guest.world));
    if !matches!(whole, Value::Term(term) if world.terms.tags(term).intersects(tag(Source::Time))) {
        return Ok(None);
    }
    let [least, most] = duration_bounds(world, whole).map(|it| it.max(0) as u64);
    match is_narrow(guest, least, most) && most < LONGEST_WAIT * BILLION {
        true => Ok(Some([least, most])),
        false => unsupported(NEAR_OR_FAR),
    }
}

/// Whether only stalls can keep the bounds on a time apart.
fn is_narrow(guest: &Guest, least: u64, most: u64) -> bool {
    most - least <= 2 * guest.linux.settings.pace.longest_gap() + 2 * BILLION
}

/// When a wait that starts now ends, unless that is never.
pub(super) fn deadline_of(
    guest: &mut Guest,
    kernel: &mut Kernel,
    timeout: Timeout,
) -> Reply<Option<Deadline>> {
    let (world, now) = (guest.world, kernel.tasks.timeline.now);
    let (clock, time) = match timeout {
        Timeout::For(duration @ Reading { whole, nanoseconds }) => {
            if let Some([least, most]) = varying(guest, duration)? {
                return Ok(Some(Deadline { earliest: now + least, latest: now + most, is_rough: false }));
            }
            let (seconds, rest) = (guest.concretize(whole, 64)?, guest.concretize(nanoseconds, 32)?);
            return Ok((seconds < LONGEST_WAIT).then(|| Deadline::at(now + seconds * BILLION + rest)));
        }
        Timeout::Until(clock, time) => (clock, time),
    };
    if !guest.is_at_most_wide(time.whole, time::LAST_SECOND)? {
        return Ok(None);
    }
    let moment = this_moment(guest);
    let [sure, shown] = clocks_for(guest, kernel, clock).last_times(&moment, clock);
    let left =
        |present: Value| duration_bounds(world, world.subtract(64, time.in_nanoseconds(world), present));
    // The stall that the time was reckoned with may have come at any moment.
    let latest = left(shown)[1].max(0) as u64;
    let earliest = (left(sure)[0].max(0) as u64).min(latest);
    if is_narrow(guest, earliest, latest) {
        return Ok(Some(Deadline { earliest: now + earliest, latest: now + latest, is_rough: false }));
    }
    let Some([least, most]) = kernel.clocks.seconds_until(&moment, clock, time.whole) else {
        return unsupported(NEAR_OR_FAR);
    };
    let [earliest, latest] =
        [least, most].map(|seconds| now + seconds.clamp(0, LONGEST_WAIT.into()) as u64 * BILLION);
    Ok(Some(Deadline { earliest, latest, is_rough: true }))
}

/// What is left of a duration that the thread has been waiting for.
pub(crate) fn time_left(guest: &Guest, kernel: &mut Kernel, duration: Reading) -> Reading {
    let left = kernel.tasks.timeline.left(kernel.tasks.current);
    let left = left.map_or(duration, |left| Reading::of_nanoseconds(guest.world, left.into()));
    kernel.clocks.time_left(&this_moment(guest), left)
}

/// Whether a wait that is about to begin ends at once, for no reason. A run has at most one such, and none
/// before it has started a thread.
pub(crate) fn is_woken_spuriously(kernel: &mut Kernel) -> Reply<bool> {
    let tasks = &mut *kernel.tasks;
    let has_had_company = tasks.task().started > 0
        || !tasks.is_alone()
        || tasks.current != FIRST && !tasks.harness.is_waiting();
    if tasks.spurious_wakes > 0 || !has_had_company || tasks.task().status == Status::Woken {
        return Ok(false);
    }
    kernel.linux.rely_on("At most one wait in a run ends for no reason.");
    Ok(tasks.choose(2)? == 1)
}
