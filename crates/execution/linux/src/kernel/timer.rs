//! Timers that run beside the threads: `setitimer`'s, `timer_create`'s and `timerfd`'s.

use nix::libc::{SIGALRM, SIGEV_NONE, SIGEV_SIGNAL, SIGEV_THREAD_ID};
use surely_machine::{Effect, Resource, Stop, ThreadId, Usage, Value};
use surely_term::Domain;

use super::clock::{BILLION, Clock, Reading};
use super::fs::{open_counter, usable_descriptor};
use super::identity::find_id;
use super::signal::{self, Info};
use super::tasks::{Deadline, TIME, Timer, TimerAction};
use super::vfs::{Counter, Id, Kind};
use super::wait::{Timeout, deadline_of};
use super::{
    Call, Errno, Kernel, Reply, SUCCESS, Sysno, dependence, draw_for_moment, load_duration, require,
};
use crate::guest::{Guest, ZERO, unsupported};

/// The names of a process's timers come after those of all that a thread can start.
const ALARM: u32 = 1 << 31;
const FIRST_DESCRIPTOR: u32 = 3 << 30;

fn resource(id: ThreadId) -> Resource {
    Resource::System("timer", id.0.into())
}

/// The timer of `alarm` and `setitimer`.
pub(super) fn alarm(kernel: &mut Kernel) -> ThreadId {
    let group = kernel.tasks.task().group;
    let (id, action) =
        (kernel.linux.names.of(group, ALARM), TimerAction::Signal(Info::from_kernel(SIGALRM), None));
    kernel.tasks.timeline.timers.entry(id).or_insert(Timer {
        group,
        is_by_calendar: false,
        interval: 0,
        action,
    });
    id
}

/// The time until a timer expires, which is never zero while it is set, and its interval.
pub(super) fn setting(guest: &Guest, kernel: &mut Kernel, id: ThreadId) -> [Reading; 2] {
    const LEAST: u64 = 1000;
    kernel.tasks.touch_all(resource(id), Effect::Read);
    let timeline = &kernel.tasks.timeline;
    let left = timeline.left(id).map_or(ZERO, |left| {
        let low = left.saturating_sub(guest.linux.settings.pace.longest_gap()).max(LEAST);
        draw_for_moment(guest, format!("timer.{left}"), Domain { low, high: left.max(LEAST), alignment: 0 })
    });
    [left, timeline.timers[&id].interval.into()].map(|it| Reading::of_nanoseconds(guest.world, it))
}

/// Sets a timer, or stops it.
pub(super) fn set(kernel: &mut Kernel, id: ThreadId, deadline: Option<Deadline>, interval: u64) {
    let tasks = &mut *kernel.tasks;
    tasks.step.displaces.extend(tasks.timeline.deadline(id).map(|_| id));
    tasks.step.wakes.extend(deadline.map(|_| id));
    tasks.touch_all(resource(id), Effect::Write);
    tasks.touch_all(TIME, Effect::Read);
    tasks.timeline.set_deadline(id, deadline);
    tasks.timeline.timers[&id].interval = interval;
}

/// Deletes those timers of the current process that send signals, and pass a test of whether they are its alarm.
pub(crate) fn delete_all(kernel: &mut Kernel, is_deleted: impl Fn(bool) -> bool) {
    let group = kernel.tasks.task().group;
    for (id, timer) in kernel.tasks.timeline.timers.clone() {
        let is_own = timer.group == group && !matches!(timer.action, TimerAction::Count(_));
        if is_own && is_deleted(id == kernel.linux.names.of(group, ALARM)) {
            delete(kernel, id);
        }
    }
}

fn delete(kernel: &mut Kernel, id: ThreadId) {
    set(kernel, id, None, 0);
    kernel.tasks.timeline.timers.remove(&id);
}

/// Deletes the timers that no descriptor leads to any more.
pub(super) fn delete_closed(kernel: &mut Kernel) {
    for (id, timer) in kernel.tasks.timeline.timers.clone() {
        if matches!(timer.action, TimerAction::Count(node) if kernel.descriptors.openings_of(node).next().is_none())
        {
            delete(kernel, id);
        }
    }
}

/// Does what a timer does when its time has come.
pub(crate) fn expire(kernel: &mut Kernel, id: ThreadId) -> Result<(), Stop> {
    let Timer { group, interval, action, .. } = kernel.tasks.timeline.timers[&id];
    match action {
        TimerAction::Signal(info, None) => signal::send_to_process(kernel, group, group, info)?,
        TimerAction::Signal(info, Some(thread)) if kernel.tasks.threads.contains_key(&thread) => {
            signal::send_to_thread(kernel, thread, info)?
        }
        TimerAction::Count(node) => {
            kernel.change_node(node, |node| {
                if let Kind::Counter(counter) = &mut node.kind {
                    counter.count += 1;
                }
            });
            kernel.tasks.touch_all(dependence::node(node), Effect::Write);
        }
        TimerAction::Signal(..) | TimerAction::Nothing => {}
    }
    kernel.tasks.touch_all(resource(id), Effect::Write);
    let timeline = &mut kernel.tasks.timeline;
    let next =
        timeline.deadline(id).filter(|_| interval > 0).map(|last| Deadline::at(last.earliest + interval));
    timeline.set_deadline(id, next);
    Ok(())
}

fn is_by_calendar(guest: &mut Guest, clock: Value) -> Reply<bool> {
    guest.linux.require_scheduler()?;
    match guest.int(clock)? {
        clock @ (0 | 1) => Ok(clock == 0),
        clock => unsupported(format_args!("a timer on clock {clock}")),
    }
}

pub(super) fn timer_create(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let ([clock, event, result, ..], word) = (call.arguments, guest.world.word());
    let (is_by_calendar, group, number) =
        (is_by_calendar(guest, clock)?, kernel.tasks.task().group, kernel.tasks.group().timers);
    let action = if guest.is_null(event)? {
        TimerAction::Signal(Info::of_timer(SIGALRM, number, u64::from(number).into()), None)
    } else {
        let value = guest.load_word(event, 0)?;
        let mut field = |index: u64| guest.load_field(event, u64::from(word) + 4 * index, 4);
        let [signal, way, thread] = [field(0)?, field(1)?, field(2)?];
        match guest.int(way)? {
            SIGEV_NONE => TimerAction::Nothing,
            way @ (SIGEV_SIGNAL | SIGEV_THREAD_ID) => {
                let signal @ 1..=64 = guest.int(signal)? else { return Err(Errno::Invalid.into()) };
                let members = kernel.tasks.members(group);
                let thread = (way == SIGEV_THREAD_ID)
                    .then(|| find_id(guest, thread, &members)?.ok_or(Errno::Invalid.into()));
                TimerAction::Signal(
                    Info::of_timer(signal, number, value),
                    thread.transpose().map_err(|it: super::Failure| it)?,
                )
            }
            way => return unsupported(format_args!("a timer that notifies by {way}")),
        }
    };
    guest.write_fields(result, &[(u64::from(number).into(), 4)])?;
    kernel.tasks.group_mut().timers += 1;
    kernel.tasks.touch_all(dependence::signals(group), Effect::Write);
    let id = kernel.linux.names.of(group, ALARM + 1 + number);
    kernel.tasks.timeline.timers.insert(id, Timer { group, is_by_calendar, interval: 0, action });
    SUCCESS
}

pub(super) fn timerfd_create(guest: &mut Guest, kernel: &mut Kernel, clock: Value, flags: Value) -> Reply {
    let (is_by_calendar, flags) = (is_by_calendar(guest, clock)?, guest.int(flags)? as u32);
    let (number, node) =
        open_counter(guest, kernel, Counter { count: 0, is_semaphore: false, is_timer: true }, flags)?;
    let (group, action) = (kernel.tasks.task().group, TimerAction::Count(node));
    kernel
        .tasks
        .timeline
        .timers
        .insert(of_node(kernel, node), Timer { group, is_by_calendar, interval: 0, action });
    Ok(number)
}

fn of_node(kernel: &Kernel, node: Id) -> ThreadId {
    kernel.linux.names.of(ThreadId::default(), FIRST_DESCRIPTOR + node.serial() as u32)
}

/// The calls that set, read and delete a timer, by its number or by its descriptor.
pub(super) fn use_timer(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    use Sysno::*;
    const ABSOLUTE: i32 = 1;
    let ([which, b, new, old, ..], size) = (call.arguments, call.time_size());
    let id = match call.name {
        TimerfdSettime | TimerfdSettime64 | TimerfdGettime | TimerfdGettime64 => {
            let node = usable_descriptor(guest, kernel, which)?.1.node;
            of_node(kernel, node)
        }
        _ => kernel
            .linux
            .names
            .of(kernel.tasks.task().group, (ALARM + 1).saturating_add(guest.int(which)? as u32)),
    };
    let timer = *kernel.tasks.timeline.timers.get(&id).ok_or(Errno::Invalid)?;
    let old = match call.name {
        TimerDelete => {
            delete(kernel, id);
            return SUCCESS;
        }
        TimerGettime | TimerGettime64 | TimerfdGettime | TimerfdGettime64 => {
            return write_setting(guest, kernel, id, b, size);
        }
        _ => old,
    };
    let interval = load_duration(guest, new, size)?;
    let time = load_duration(guest, guest.world.offset(new, 2 * i64::from(size)), size)?;
    let interval = guest.concretize(interval.whole, 64)?.min(u32::MAX.into()) * BILLION
        + guest.concretize(interval.nanoseconds, 32)?;
    let flags = guest.int(b)?;
    require(flags & !3 == 0, Errno::Invalid)?;
    let clock = if timer.is_by_calendar { Clock::Calendar } else { Clock::Monotonic };
    let deadline = match flags & ABSOLUTE {
        _ if guest.is_zero_wide(time.whole)? && guest.is_null(time.nanoseconds)? => None,
        0 => deadline_of(guest, kernel, Timeout::For(time))?,
        _ => deadline_of(guest, kernel, Timeout::Until(clock, time))?,
    };
    if deadline.is_some_and(|it| it.earliest < it.latest) {
        return unsupported("a timer for a time whose distance from now varies");
    }
    if !guest.is_null(old)? {
        write_setting(guest, kernel, id, old, size)?;
    }
    if let TimerAction::Count(node) = timer.action {
        kernel.change_node(node, |node| {
            node.kind = Kind::Counter(Counter { count: 0, is_semaphore: false, is_timer: true })
        });
    }
    set(kernel, id, deadline, interval);
    SUCCESS
}

/// Fills a `struct itimerspec`.
fn write_setting(guest: &mut Guest, kernel: &mut Kernel, id: ThreadId, pointer: Value, size: u8) -> Reply {
    guest.buffer(pointer, 4 * u64::from(size), Usage::Write)?;
    let [left, interval] = setting(guest, kernel, id);
    let values = [interval.whole, interval.nanoseconds, left.whole, left.nanoseconds];
    let fields: Vec<_> =
        (0..).zip(values).map(|(index, value)| (index * u64::from(size), size, value)).collect();
    guest.write_structure(pointer, 4 * u64::from(size), &fields)?;
    SUCCESS
}
