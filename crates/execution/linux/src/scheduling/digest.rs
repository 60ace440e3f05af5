//! Knowing a state again, whichever thread has run last.

use std::hash::Hash;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_machine::{Digester, Memory, MemoryDigests, Path, ThreadId, World};

use crate::state::{Process, SystemState, Thread};
use crate::{Linux, State};

/// The parts of a state that can be compared, but not hashed.
struct Surroundings {
    system: SystemState,
    processes: Vec<(ThreadId, Process)>,
}

/// What all paths share to make their hashes.
#[derive(Default)]
pub(crate) struct Digests {
    memories: Mutex<FxHashMap<ThreadId, MemoryDigests>>,
    /// By the part that can be hashed. The place in its list tells each from the others.
    surroundings: Mutex<FxHashMap<u128, Vec<Surroundings>>>,
}

impl Digests {
    pub(super) fn of(&self, linux: &Linux, path: &mut Path<State>) -> u128 {
        let (Path { machine, state }, world, mut digester) = (path, linux.world(), Digester::default());
        let (tasks, parked) = (&state.system.tasks, &state.parked);
        for id in tasks.threads.keys() {
            let digest = match parked.threads.get(id) {
                Some(it) => {
                    *it.digest.get_or_init(|| of_thread(world, it.registers.digest(world), &it.thread))
                }
                None => of_thread(world, machine.digest(world), &state.thread),
            };
            digest.hash(&mut digester);
        }
        let is_used = tasks.threads.values().any(|task| task.space == tasks.space);
        let mut spaces = Vec::new();
        if is_used {
            spaces.push((
                tasks.space,
                self.of_memory(world, tasks.space, &mut machine.memory),
                &state.process,
            ));
        }
        for (&id, space) in &parked.spaces {
            spaces.push((
                id,
                *space.digest.get_or_init(|| self.of_memory(world, id, &mut space.memory.share())),
                &space.process,
            ));
        }
        spaces.sort_unstable_by_key(|(id, ..)| *id);
        spaces.iter().for_each(|(id, digest, _)| (id, digest).hash(&mut digester));
        tasks.timeline.ahead().for_each(|deadline| deadline.hash(&mut digester));
        (&tasks.threads, &tasks.unjoined, &tasks.timeline.timers).hash(&mut digester);
        state.system.clocks.likeness(world).hash(&mut digester);
        let processes: Vec<_> = spaces.into_iter().map(|(id, _, process)| (id, process)).collect();
        self.number_of(&state.system, &processes).hash(&mut digester);
        digester.digest()
    }

    fn of_memory(&self, world: &World, space: ThreadId, memory: &mut Memory) -> u128 {
        self.memories.lock().entry(space).or_default().of(memory, world.word())
    }

    fn number_of(&self, system: &SystemState, processes: &[(ThreadId, &Process)]) -> (u128, usize) {
        let groups: Vec<_> = system.tasks.groups.iter().map(|(id, it)| (id, it.end, &it.pending)).collect();
        let key = Digester::of((groups, system.descriptors.outline(), system.written.outline()));
        let is_like = |known: &Surroundings| {
            let mut pairs = known.processes.iter().zip(processes);
            known.system.is_like(system)
                && known.processes.len() == processes.len()
                && pairs.all(|((id, ours), (other, theirs))| id == other && ours.is_like(theirs))
        };
        let mut all = self.surroundings.lock();
        let alike = all.entry(key).or_default();
        let index = alike.iter().rposition(is_like).unwrap_or_else(|| {
            let processes = processes.iter().map(|&(id, process)| (id, process.clone())).collect();
            alike.push(Surroundings { system: system.clone(), processes });
            alike.len() - 1
        });
        (key, index)
    }
}

fn of_thread(world: &World, registers: u128, thread: &Thread) -> u128 {
    let mut digester = Digester::default();
    (registers, thread.draws.count, thread.suspended.len()).hash(&mut digester);
    for it in &thread.interrupts {
        (it.is_asynchronous, it.frame, it.blocked, it.relock, it.registers.digest(world)).hash(&mut digester);
    }
    thread.suspended.iter().for_each(|call| call.saved_values().for_each(|value| value.hash(&mut digester)));
    digester.digest()
}
