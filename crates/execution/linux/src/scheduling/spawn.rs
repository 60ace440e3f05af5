//! Giving a new thread its registers, and a new process its memory.

use std::sync::{Arc, OnceLock};

use surely_machine::{Address, Content, Engine, PAGE, Path, RegionKind, Span, Value};

use super::parked::{ParkedSpace, current_thread};
use crate::guest::{Draws, Guest, ZERO};
use crate::kernel::id_of;
use crate::kernel::process::Spawned;
use crate::kernel::tasks::end_head;
use crate::libc::sync::THREAD_COUNT;
use crate::state::{Thread, split};
use crate::{Linux, State};

/// Parks the thread that the current one has just started.
pub(crate) fn start(linux: &Linux, path: &mut Path<State>, engine: &mut Engine, spawned: Spawned) {
    let (Spawned { thread: id, stack, thread_pointer, id_place }, world) = (spawned, linux.world());
    let tasks = &path.state.system.tasks;
    let (space, is_thread) = (tasks.threads[&id].space, tasks.threads[&id].group != id);
    let top = stack.and_then(Value::as_address);
    let is_within_frame = top.is_some_and(|top| is_in_use(&split(linux, path, engine).0, top));
    if is_thread {
        let (guest, _, libc, _) = &mut split(linux, path, engine);
        libc.heap.allow_unmapping(guest);
        (guest.space.has_threads, guest.space.placed.is_shared) = (true, true);
        guest.space.thread_count = guest.neighbour(THREAD_COUNT).map(|count| Span::bytes(space, count, 4));
        if let Some(top) = top {
            mark_stack(guest, top);
        }
    }
    let (registers, parent, machine) = (&linux.registers, path.machine.checkpoint(), &mut path.machine);
    machine.set(registers.result, ZERO);
    thread_pointer.into_iter().for_each(|pointer| machine.set(registers.thread_pointer, pointer));
    if let Some(top) = stack {
        machine.set(registers.stack_pointer, top);
        machine.forget_calls();
    }
    let mut child = current_thread(linux, path);
    path.machine.switch_to(&parent);
    let draws = Draws::for_thread(id);
    child.thread = if stack.is_some() {
        Thread { draws, is_within_frame, ..Thread::default() }
    } else {
        Thread { draws, ..child.thread }
    };
    child.placed.history = world.bases.branch(child.placed.history, id);
    path.state.parked.threads.insert(id, Arc::new(child));

    let number = id_of(world, id);
    if space == path.state.system.tasks.space {
        return id_place.into_iter().for_each(|place| path.machine.memory.write(world, place, 4, number));
    }
    // The copy reads all that other threads may be writing.
    path.machine.memory.pages.log_mut().into_iter().for_each(|log| log.begin_head(false));
    path.machine.memory.note_copy();
    end_head(&mut path.machine, true);
    let (mut memory, mut process) = (path.machine.memory.fork(), path.state.process.clone());
    memory.pages.set_log(None);
    id_place.into_iter().for_each(|place| memory.write(world, place, 4, number));
    memory.flush();
    (process.space.has_threads, process.space.thread_count) = (false, None);
    path.state
        .parked
        .spaces
        .insert(space, Arc::new(ParkedSpace { memory, process, digest: OnceLock::new() }));
}

/// Whether a new stack lies in the one that the current thread is on.
fn is_in_use(guest: &Guest, top: Address) -> bool {
    guest.stack_pointer().as_address().is_some_and(|own| own.base == top.base)
}

/// A stack that the C library has mapped may have been another thread's, so what lies below its pointer is luck.
fn mark_stack(guest: &mut Guest, top: Address) {
    let regions = guest.machine.memory.regions();
    let Some(segment) = regions.segment(top.plus(u64::MAX)) else { return };
    let is_guard = |offset| {
        regions
            .segment(Address { offset, ..top })
            .is_some_and(|it| !it.access.read && it.end == segment.start)
    };
    let is_own = guest.world.bases.outline(top.base).kind == RegionKind::Mapping && is_guard(0);
    if is_own && matches!(segment.content, Content::Zero | Content::Unwritten) {
        let last = (top.offset - 1) / PAGE * PAGE;
        let (whole, touched) = (segment.start..last + PAGE, last..last + PAGE);
        guest.machine.memory.mark_unwritten(guest.world, top.base, whole, touched);
        guest.machine.memory.pages.forget_below(guest.world, top.plus(u64::MAX));
    }
}
