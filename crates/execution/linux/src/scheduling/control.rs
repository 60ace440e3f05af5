//! The steps of a path whose schedule a search chooses.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxBuildHasher;
use surely_machine::{
    AccessLog, Address, Allowance, Effect, Engine, Footprint, Machine, Move, Outcome, Path, Position, Race,
    Races, Resource, Scheduler, Situation, Span, Switch, Touch,
};

use super::{parked, prepare, ready, refresh};
use crate::guest::stack::forget_below_frame;
use crate::kernel::tasks::{FIRST, Fate, Status, Step, Tasks};
use crate::kernel::{signal, tasks::TIME};
use crate::runtime::libtest;
use crate::state::split;
use crate::{Linux, State};

/// Equal for machines that are at the same instruction of the same call.
pub(super) fn site(linux: &Linux, machine: &Machine) -> u64 {
    FxBuildHasher
        .hash_one((machine.instruction(linux.world()), machine.calls().last().map(|call| call.return_to)))
}

impl Scheduler<State> for Linux {
    fn situation(&self, path: &Path<State>) -> Situation {
        let State { system, parked, .. } = &path.state;
        let (tasks, mut ready, mut blocked) = (&system.tasks, ready(self, path), Vec::new());
        for it in &mut ready {
            let current =
                || if it.thread == tasks.current { site(self, &path.machine) } else { it.thread.0.into() };
            it.site = parked.threads.get(&it.thread).map_or_else(current, |thread| thread.site);
        }
        for (&id, task) in tasks.threads.iter().filter(|(_, task)| !task.is_runnable()) {
            let touch = |at, length: u8, effect| {
                (id, Touch::ordered(Span::bytes(task.space, at, length.into()), effect))
            };
            match &task.status {
                Status::Locking { word, .. } => blocked.push(touch(*word, 4, Effect::Lock)),
                Status::Polling { reads, .. } => {
                    blocked.extend(reads.iter().map(|it| touch(it.0, it.1, Effect::Read)))
                }
                _ => {}
            }
        }
        let is_ending = tasks.threads.values().any(|task| task.status == Status::Ending);
        Situation { ready, blocked, is_alone: is_alone(&path.state), is_ending }
    }

    fn begin(&self, path: &mut Path<State>, _: &mut Engine<'_>, next: Move, races: &Arc<Races>) {
        let (is_alone, had_hit) = (is_alone(&path.state), path.state.system.script.has_hit());
        let tasks = &mut path.state.system.tasks;
        let is_cut_off = tasks.step.is_cut_off && next == Move::Run(tasks.current);
        let long_steps = if is_cut_off { tasks.step.long_steps + 1 } else { 0 };
        tasks.step = Step { is_controlled: true, is_alone, had_hit, long_steps, ..Step::default() };
        prepare(self, path, next);
        let Path { machine, state } = path;
        let (space, process) = (state.system.tasks.space, &mut state.process);
        // Another thread may have been about to end the run.
        (process.lifecycle.death, process.libc.heap.error) = Default::default();
        let is_own = |resource| matches!(resource, Resource::Memory(own, _) if own == space);
        let may_be_interrupted =
            has_signal(&state.system.tasks) || is_interrupted(state) || races.resources().any(is_own);
        let is_shared = !is_alone && (state.process.space.has_threads || may_be_interrupted);
        let log = AccessLog::new(Arc::clone(races), space, is_shared, state.process.space.loader);
        machine.memory.pages.set_log(Some(Box::new(log)));
    }

    fn choose(&self, path: &mut Path<State>, alternative: u32) {
        let step = &mut path.state.system.tasks.step;
        step.choice = Some(alternative);
        step.choices.push(alternative);
    }

    fn finish(&self, path: &mut Path<State>, engine: &mut Engine<'_>) -> (Footprint, Option<Outcome>) {
        let tasks = &mut path.state.system.tasks;
        let (Step { touches, wakes, choices, displaces, fate, timer, opening, start, is_alone, .. }, space) =
            (tasks.step.clone(), tasks.space);
        let mut footprint = AccessLog::finish(&mut path.machine, timer.unwrap_or(tasks.current));
        let is_own = |touch: &Touch| matches!(touch.span.resource, Resource::Memory(own, _) if own == space);
        footprint.is_divisible &= tasks.step.is_model && footprint.head.iter().any(is_own);
        footprint.head.retain(|own| touches.iter().all(|declared| declared.span != own.span));
        footprint.head.extend(touches);
        (footprint.wakes, footprint.displaces, footprint.choices) = (wakes, displaces, choices);
        let acquired =
            footprint.head.iter().filter(|touch| touch.acquires && footprint.thread == tasks.current);
        if tasks.threads.contains_key(&tasks.current) {
            acquired.for_each(|touch| _ = tasks.unjoined.remove(&touch.span));
        }
        if footprint.head.iter().any(|touch| touch.span.resource == TIME && touch.effect == Effect::Write) {
            tasks.clock_reader = tasks.current;
        } else if !is_alone && tasks.clock_reader != tasks.current {
            path.state.thread.draws.parallel_steps += path.machine.steps() - start;
        }
        let has_thread = timer.is_none() && tasks.threads.contains_key(&tasks.current);
        if fate.is_some() {
            // The end of a run in which nothing moves belongs to no thread.
            let ending = if has_thread && opening != Some(Move::Idle) {
                vec![tasks.current]
            } else {
                tasks.threads.keys().copied().collect()
            };
            for id in ending {
                tasks.threads[&id].status = Status::Ending;
                tasks.timeline.set_deadline(id, None);
            }
            timer.into_iter().for_each(|id| tasks.timeline.set_deadline(id, None));
        } else if has_thread {
            note_polled(self, path, &footprint);
            forget_below_frame(&mut split(self, path, engine).0);
        }
        if fate.is_some() && !path.state.system.tasks.step.had_hit {
            path.state.system.script.take_back_hit();
        }
        count_threads_in_any_order(&path.state, &mut footprint);
        learn_from_handler(&path.state, &mut footprint);
        footprint.is_unraced = path.state.system.tasks.harness.owns(footprint.thread);
        refresh(self, path);
        footprint.wakes.extend(libtest::pass_turn(&mut path.state.system.tasks).then_some(FIRST));
        parked::sweep(&mut path.state);
        (footprint, fate.filter(|fate| counts(self, &path.state, fate)).map(Outcome::from))
    }

    fn fate_of_spinning(&self, path: &Path<State>) -> Option<Outcome> {
        let outcome = || self.script().outcome(&path.state.system.script, 0, Outcome::Miss);
        counts(self, &path.state, &Fate::Miss).then(outcome)
    }

    fn digest(&self, path: &mut Path<State>, _: &mut Engine<'_>) -> (u128, Allowance) {
        let tasks = &path.state.system.tasks;
        let allowance = Allowance {
            stall: Duration::from_nanos(tasks.timeline.stalled),
            spurious_wakes: tasks.spurious_wakes,
        };
        (self.digests.of(self, path), allowance)
    }

    fn position(&self, path: &Path<State>, engine: &Engine<'_>) -> Position {
        let (Path { machine, state }, world) = (path, engine.world);
        let task = state
            .system
            .tasks
            .threads
            .get(&state.system.tasks.current)
            .filter(|_| state.system.tasks.step.timer.is_none());
        let switch = match task.map(|task| (task.is_runnable(), &task.status)) {
            None => Switch::Exited,
            Some((_, Status::Locking { .. })) if task.is_some_and(|task| task.relock.is_some()) => {
                Switch::Waits
            }
            Some((true, _)) => Switch::Preempted,
            Some((false, Status::Spinning | Status::Polling { .. })) => Switch::Spins,
            Some((false, _)) => Switch::Waits,
        };
        let is_timer = state.system.tasks.step.timer.is_some();
        Position {
            switch,
            frames: if is_timer { Arc::new([]) } else { machine.frames(world) },
            instruction: (!is_timer).then(|| machine.instruction(world)),
            is_within_instruction: machine.is_within_instruction(world),
            signal: state.thread.interrupts.last().filter(|it| it.is_asynchronous).map(|it| it.signal),
        }
    }
}

/// A wake-up that has no reason prevents no deadlock.
fn counts(linux: &Linux, state: &State, fate: &Fate) -> bool {
    !(*fate == Fate::Miss && state.system.tasks.spurious_wakes > 0 && linux.script().seeks_only_deadlock())
}

fn has_signal(tasks: &Tasks) -> bool {
    tasks.threads.get(&tasks.current).is_some_and(|task| signal::has_open_signal(tasks, task))
}

/// Whether the thread is in a handler that could have come at any instruction, or has jumped out of one.
fn is_interrupted(state: &State) -> bool {
    state.thread.interrupts.iter().any(|it| it.is_asynchronous)
}

fn is_alone(state: &State) -> bool {
    let tasks = &state.system.tasks;
    let is_plain = |(id, task): (&_, &_)| {
        let thread = state.parked.threads.get(id).map_or(&state.thread, |parked| &parked.thread);
        !signal::has_open_signal(tasks, task) && thread.interrupts.iter().all(|it| !it.is_asynchronous)
    };
    tasks.is_alone() && tasks.unjoined.is_empty() && tasks.threads.iter().all(is_plain)
}

/// glibc's count of threads matters only once it can get to zero, which the exit of the first thread tells.
fn count_threads_in_any_order(state: &State, footprint: &mut Footprint) {
    // The loop that adds to it looks first, and tries again if it has changed.
    footprint
        .tail
        .retain(|it| it.effect != Effect::Read || Some(it.span) != state.process.space.thread_count);
    if let [touch] = &mut footprint.head[..]
        && Some(touch.span) == state.process.space.thread_count
        && !footprint.is_racy
    {
        *touch = Touch::plain(touch.span, Effect::Commute);
    }
}

/// A handler races with the code that it interrupts, on all that it touches beyond its own frames.
fn learn_from_handler(state: &State, footprint: &mut Footprint) {
    let step = &state.system.tasks.step;
    let mut open = state.thread.interrupts.iter().filter(|it| it.is_asynchronous).map(|it| it.frame);
    let Some(frame) = open.next().filter(|_| step.timer.is_none()) else { return };
    let own = Span::bytes(
        state.system.tasks.space,
        Address { offset: 0, ..frame },
        frame.offset + signal::FRAME_SIZE,
    );
    let shared = footprint.tail.iter().filter(|touch| own.overlap(touch.span) != Some(touch.span));
    footprint
        .races
        .extend(shared.map(|it| if it.is_coarse { Race::Page(it.span) } else { Race::Bytes(it.span) }));
}

/// Keeps up the list of what a thread has read, while it may be polling.
fn note_polled(linux: &Linux, path: &mut Path<State>, footprint: &Footprint) {
    let (Path { machine, state }, world) = (path, linux.world());
    let tasks = &mut state.system.tasks;
    let Some(mut reads) = tasks.task().polled.clone() else { return };
    let only_reads = footprint.head.iter().all(|touch| match touch.span {
        Span { resource: Resource::Memory(_, base), start, end }
            if touch.effect == Effect::Read && end - start <= 8 =>
        {
            let (address, length) = (Address { base, offset: start }, (end - start) as u8);
            machine
                .memory
                .peek(world, address, length)
                .map(|value| reads.push((address, length, value)))
                .is_some()
        }
        _ => false,
    });
    reads.dedup();
    tasks.task_mut().polled = Some(reads).filter(|reads| only_reads && reads.len() <= MOST_POLLED);
}

/// A loop that waits reads no more places than this.
const MOST_POLLED: usize = 8;
