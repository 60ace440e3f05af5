//! Several threads and processes on one machine: taking turns, under a search's control or by a default schedule.

mod control;
mod default;
mod digest;
mod names;
pub(crate) mod parked;
pub(crate) mod spawn;

use std::time::Duration;

use surely_machine::{Effect, Engine, Move, Outcome, Path, Ready, Stop, ThreadId};

pub(crate) use self::digest::Digests;
pub(crate) use self::names::Names;
use crate::dispatch::Dispatcher;
use crate::guest::{Ending, unsupported};
use crate::kernel::clock::Reading;
use crate::kernel::tasks::{Status, TIME, Tasks};
use crate::kernel::{process, signal, this_moment, timer};
use crate::state::split;
use crate::{Linux, Reliance, State};

/// After so many instructions of one step, compiled code may run.
const EXACT_INSTRUCTIONS: u64 = 1 << 14;
/// A step is cut off after so many, in case it waits in a loop. Each time in a row, it gets twice as many.
const LONG_STEP: u64 = 1 << 17;
const MOST_DOUBLINGS: u32 = 10;

/// Runs a path of a process that may have threads, until its machine has taken `limit` steps.
pub(crate) fn run(linux: &Linux, path: &mut Path<State>, engine: &mut Engine, limit: u64) -> Outcome {
    let outcome = if path.state.system.tasks.step.is_controlled { run_step } else { default::run }(
        linux, path, engine, limit,
    );
    outcome.unwrap_or_else(Outcome::from)
}

fn run_step(linux: &Linux, path: &mut Path<State>, engine: &mut Engine, limit: u64) -> Result<Outcome, Stop> {
    if let Some(outcome) = open(linux, path, engine)? {
        return Ok(outcome);
    }
    let step = &path.state.system.tasks.step;
    if step.is_alone {
        return Ok(Dispatcher { linux, path, engine }.run(limit));
    }
    let (exact_until, end) =
        (step.start + EXACT_INSTRUCTIONS, step.start + (LONG_STEP << step.long_steps.min(MOST_DOUBLINGS)));
    loop {
        let is_exact = path.machine.memory.pages.log().is_some_and(|log| log.is_exact());
        let pause = limit.min(if is_exact { exact_until } else { end });
        let outcome = Dispatcher { linux, path, engine }.run(pause);
        let steps = path.machine.steps();
        if !matches!(outcome, Outcome::Paused) || steps < pause || steps >= limit && steps < end {
            return Ok(outcome);
        } else if steps >= end {
            path.state.system.tasks.step.is_cut_off = true;
            return Ok(Outcome::Yielded);
        }
        path.machine.memory.pages.coarsen_log();
    }
}

/// Does what comes before a step's code, and gives an outcome if that is all of the step.
fn open(linux: &Linux, path: &mut Path<State>, engine: &mut Engine) -> Result<Option<Outcome>, Stop> {
    let tasks = &path.state.system.tasks;
    let (id, is_idle) = match tasks.step.opening {
        None => return Ok(None),
        Some(Move::Run(id)) => (id, false),
        Some(Move::Idle) => match first_deadline(tasks) {
            Some(id) => (id, true),
            None => return judge_standstill(linux, path, engine).map(Some),
        },
    };
    let (stall, left) = (if is_idle { 0 } else { stall_for(tasks, id) }, tasks.timeline.left(id));
    let is_rough =
        tasks.timeline.deadline(id).is_some_and(|it| it.is_rough) && !tasks.threads[&id].is_runnable();
    if is_rough && (stall > 0 || tasks.timeline.ahead().count() > 1) {
        return unsupported(crate::kernel::wait::NEAR_OR_FAR);
    }
    let (guest, kernel, ..) = &mut split(linux, path, engine);
    let status = kernel.tasks.threads.get(&id).map(|task| task.status.clone());
    match status {
        None => timer::expire(kernel, id)?,
        Some(Status::Waiting(_)) => kernel.tasks.task_mut().status = Status::TimedOut,
        Some(Status::Dying(end)) => process::end_process(kernel, end)?,
        // A call that has been woken ends first.
        Some(Status::Running) if signal::next_signal(kernel).is_some() => {
            let may_wait = !guest.machine.is_at_system_call(guest.world);
            kernel.tasks.step.defers_signal = may_wait && kernel.tasks.choose(2)? == 1;
        }
        Some(Status::Polling { .. }) => kernel.tasks.task_mut().status = Status::Running,
        Some(_) => {}
    }
    (kernel.tasks.step.opening, kernel.tasks.step.choice) = (None, None);
    if let Some(left) = left.filter(|_| matches!(status, None | Some(Status::Waiting(_)))) {
        kernel.tasks.touch_all(TIME, Effect::Write);
        kernel.tasks.timeline.now += left;
        kernel.tasks.timeline.stalled += stall;
        kernel.clocks.sleep(&this_moment(guest), Reading::of_nanoseconds(guest.world, left.into()));
    }
    Ok(matches!(status, None | Some(Status::Dying(_))).then_some(Outcome::Yielded))
}

fn first_deadline(tasks: &Tasks) -> Option<ThreadId> {
    tasks.timeline.ahead().min_by_key(|&(_, left)| left).map(|(id, _)| id)
}

fn stall_for(tasks: &Tasks, id: ThreadId) -> u64 {
    tasks.timeline.stall_for(id, tasks.threads.values().any(|task| task.is_runnable()))
}

/// How a run ends in which nothing more happens.
fn judge_standstill(linux: &Linux, path: &mut Path<State>, engine: &mut Engine) -> Result<Outcome, Stop> {
    let is_blocked =
        |status: &Status| matches!(status, Status::Waiting(_) | Status::Locking { is_free: false, .. });
    let is_deadlock = path.state.system.tasks.threads.values().all(|task| is_blocked(&task.status));
    let (guest, _, libc, runtime) = &mut split(linux, path, engine);
    crate::goal::judge(
        guest,
        &libc.heap,
        runtime,
        if is_deadlock { Ending::Deadlock } else { Ending::Judged(Outcome::Miss) },
    )
}

/// The threads that can take a step, and then the deadlines that can be reached next. They have no sites yet.
fn ready(linux: &Linux, path: &Path<State>) -> Vec<Ready> {
    let (tasks, pace) = (&path.state.system.tasks, &linux.settings.pace);
    let runnable =
        tasks.threads.iter().filter(|(_, task)| task.is_runnable() && task.status != Status::Ending);
    let mut threads = runnable.map(|(&thread, _)| thread).collect();
    if tasks.step.is_controlled {
        tasks.harness.restrict(&mut threads);
    }
    let mut all: Vec<_> = threads.into_iter().map(|thread| Ready { thread, site: 0, stall: None }).collect();
    let is_waiting =
        |id: &ThreadId| tasks.threads.get(id).is_none_or(|task| matches!(task.status, Status::Waiting(_)));
    for (thread, _) in tasks.timeline.ahead().filter(|(id, _)| is_waiting(id)) {
        let stall = stall_for(tasks, thread);
        if stall == 0
            || tasks.timeline.stalled.saturating_add(stall) <= pace.longest_hold_up(path.machine.steps())
        {
            all.push(Ready { thread, site: 0, stall: Some(Duration::from_nanos(stall)) });
        } else {
            linux.rely_on(Reliance::Pace);
        }
    }
    all
}

/// Looks again at the memory that threads of the machine's address space wait on.
fn refresh(linux: &Linux, path: &mut Path<State>) {
    let (Path { machine, state }, world) = (path, linux.world());
    let tasks = &mut state.system.tasks;
    let watches = |status: &Status| matches!(status, Status::Locking { .. } | Status::Polling { .. });
    let watchers =
        tasks.threads.iter().filter(|(_, task)| task.space == tasks.space && watches(&task.status));
    for (id, mut status) in watchers.map(|(&id, task)| (id, task.status.clone())).collect::<Vec<_>>() {
        match &mut status {
            Status::Locking { word, is_free } => {
                // One that is no plain lock any more is the real code's to deal with.
                let state = machine.memory.peek(world, *word, 4).and_then(|it| it.as_number());
                let is_alive = || {
                    tasks.threads.values().any(|it| it.space == tasks.space && it.clear_tid == (*word).into())
                };
                *is_free = !matches!(state, Some(1 | 16)) && (linux.is_musl || !is_alive());
            }
            Status::Polling { reads, has_changed } => {
                *has_changed = reads
                    .iter()
                    .any(|&(at, length, old)| machine.memory.peek(world, at, length) != Some(old));
            }
            _ => {}
        }
        if tasks.threads[&id].status != status {
            tasks.threads[&id].status = status;
        }
    }
}

/// Gives the machine to whoever makes a move.
fn prepare(linux: &Linux, path: &mut Path<State>, next: Move) {
    let tasks = &path.state.system.tasks;
    let id = match next {
        Move::Run(id) => Some(id),
        // A report of a deadlock shows a thread that waits for a lock, if there is one.
        Move::Idle => first_deadline(tasks).or_else(|| {
            let key = |status: &Status| !matches!(status, Status::Locking { .. });
            tasks.threads.iter().rev().min_by_key(|(_, task)| key(&task.status)).map(|(&id, _)| id)
        }),
    };
    let timer = id.filter(|id| !tasks.threads.contains_key(id));
    if let Some(id) = id.filter(|_| timer.is_none()) {
        parked::switch(linux, path, id);
    }
    let step = &mut path.state.system.tasks.step;
    (step.opening, step.timer, step.start) = (Some(next), timer, path.machine.steps());
}
