//! The threads and address spaces that the machine does not have at the moment.

use std::sync::{Arc, OnceLock};

use imbl::OrdMap;
use surely_machine::{Checkpoint, Memory, Path, ThreadId};

use crate::guest::layout::Placements;
use crate::state::{Process, Thread};
use crate::{Linux, State};

pub(crate) struct ParkedThread {
    pub registers: Checkpoint,
    pub thread: Thread,
    /// Each thread names the regions that it places by itself.
    pub placed: Placements,
    pub script: surely_script::Position,
    /// Equal for threads at the same place in the same call.
    pub site: u64,
    pub digest: OnceLock<u128>,
}

pub(crate) struct ParkedSpace {
    pub memory: Memory,
    pub process: Process,
    pub digest: OnceLock<u128>,
}

#[derive(Clone, Default)]
pub(crate) struct Parked {
    pub threads: OrdMap<ThreadId, Arc<ParkedThread>>,
    pub spaces: OrdMap<ThreadId, Arc<ParkedSpace>>,
}

impl std::fmt::Debug for Parked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.threads.keys()).finish()
    }
}

impl Parked {
    /// Whether nothing has been parked or resumed since the two were one.
    pub fn is_same(&self, other: &Self) -> bool {
        fn is_same<T>(ours: &OrdMap<ThreadId, Arc<T>>, theirs: &OrdMap<ThreadId, Arc<T>>) -> bool {
            ours.len() == theirs.len() && ours.values().zip(theirs.values()).all(|(a, b)| Arc::ptr_eq(a, b))
        }
        is_same(&self.threads, &other.threads) && is_same(&self.spaces, &other.spaces)
    }
}

/// The machine's thread as it is now.
pub(super) fn current_thread(linux: &Linux, path: &Path<State>) -> ParkedThread {
    let Path { machine, state } = path;
    ParkedThread {
        registers: machine.checkpoint(),
        thread: state.thread.clone(),
        placed: state.process.space.placed,
        script: state.system.script.position(),
        site: super::control::site(linux, machine),
        digest: OnceLock::new(),
    }
}

/// Gives the machine another address space. The old one is kept if some thread has it.
pub(crate) fn replace_space(path: &mut Path<State>, space: ThreadId, memory: Memory, process: Process) {
    let Path { machine, state } = path;
    let mut memory = std::mem::replace(&mut machine.memory, memory);
    let process = std::mem::replace(&mut state.process, process);
    machine.memory.pages.set_log(memory.pages.set_log(None));
    let old = std::mem::replace(&mut state.system.tasks.space, space);
    if state.system.tasks.threads.values().any(|task| task.space == old) {
        memory.flush();
        state.parked.spaces.insert(old, Arc::new(ParkedSpace { memory, process, digest: OnceLock::new() }));
    }
}

/// Has the machine go on as another thread.
pub(super) fn switch(linux: &Linux, path: &mut Path<State>, id: ThreadId) {
    let Some(next) = path.state.parked.threads.remove(&id) else { return };
    let tasks = &path.state.system.tasks;
    let (current, group, space) = (tasks.current, tasks.threads[&id].group, tasks.threads[&id].space);
    if tasks.threads.contains_key(&current) {
        let own = current_thread(linux, path);
        path.state.parked.threads.insert(current, Arc::new(own));
    }
    if let Some(parked) = path.state.parked.spaces.remove(&space) {
        replace_space(path, space, parked.memory.share(), parked.process.clone());
    }
    let Path { machine, state } = path;
    machine.switch_to(&next.registers);
    let draws = next.thread.draws.after(&state.thread.draws);
    state.thread = Thread { draws, ..next.thread.clone() };
    state.process.space.placed = next.placed;
    state.system.script.set_position(next.script);
    state.system.descriptors.select(group);
    (state.system.tasks.current, state.system.tasks.may_have_signal) = (id, true);
}

/// Drops what belongs to threads that are gone.
pub(super) fn sweep(state: &mut State) {
    let (tasks, parked) = (&state.system.tasks, &mut state.parked);
    let threads: Vec<_> =
        parked.threads.keys().filter(|id| !tasks.threads.contains_key(id)).copied().collect();
    threads.iter().for_each(|id| _ = parked.threads.remove(id));
    let is_unused = |space: &&ThreadId| tasks.threads.values().all(|task| task.space != **space);
    let spaces: Vec<_> = parked.spaces.keys().filter(is_unused).copied().collect();
    spaces.iter().for_each(|id| _ = parked.spaces.remove(id));
}
