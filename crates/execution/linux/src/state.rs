//! All that one path has, apart from its registers and memory.
//!
//! Each part belongs to a thread, to a process or to the system, and has one owner, which alone knows how it merges.
//! Two paths can merge only if they are *compatible*: equal in all that no term can stand for.

use surely_machine::{Engine, Path, Value, World};

use crate::guest::{AddressSpace, Draws, Guest, Lifecycle, Suspended};
use crate::kernel::clock::Clocks;
use crate::kernel::signal::Interrupt;
use crate::kernel::tasks::{FIRST, Tasks};
use crate::kernel::vfs::{Descriptors, Tree, Written};
use crate::kernel::{Kernel, Output};
use crate::libc::Libc;
use crate::runtime::Runtime;
use crate::scheduling::parked::Parked;
use crate::{HeapError, Linux};

#[derive(Clone, Debug, Default)]
pub(crate) struct Thread {
    pub suspended: Vec<Suspended>,
    pub draws: Draws,
    /// The handlers that it is in, from the outermost.
    pub interrupts: Vec<Interrupt>,
    /// Whether its stack is a local variable of another thread, so that what lies below is in use.
    pub is_within_frame: bool,
}

/// What lives in one address space.
#[derive(Clone, Debug)]
pub(crate) struct Process {
    pub lifecycle: Lifecycle,
    pub space: AddressSpace,
    pub libc: Libc,
    pub runtime: Runtime,
}

/// What all processes share.
#[derive(Clone, Debug)]
pub(crate) struct SystemState {
    pub tasks: Tasks,
    pub descriptors: Descriptors,
    pub tree: Tree,
    pub written: Written,
    pub clocks: Clocks,
    pub output: Output,
    pub script: surely_script::State,
}

/// The state of one path.
#[derive(Clone, Debug)]
pub struct State {
    pub(crate) thread: Thread,
    pub(crate) process: Process,
    pub(crate) system: SystemState,
    pub(crate) parked: Parked,
}

/// Lends each part of a path to its owner.
pub(crate) fn split<'a, 'w>(
    linux: &'a Linux,
    path: &'a mut Path<State>,
    engine: &'a mut Engine<'w>,
) -> (Guest<'a, 'w>, Kernel<'a>, &'a mut Libc, &'a mut Runtime) {
    let Path { machine, state: State { thread, process, system, .. } } = path;
    let (
        Thread { suspended, draws, interrupts, is_within_frame },
        Process { lifecycle, space, libc, runtime },
    ) = (thread, process);
    let (SystemState { tasks, descriptors, tree, written, clocks, output, script }, world) =
        (system, engine.world);
    let is_within_frame = *is_within_frame;
    let guest = Guest {
        linux,
        world,
        engine,
        machine,
        suspended,
        draws,
        interrupts,
        is_within_frame,
        lifecycle,
        space,
        script,
    };
    (guest, Kernel { linux, world, tasks, descriptors, tree, written, clocks, output }, libc, runtime)
}

impl Process {
    fn is_compatible(&self, other: &Self) -> bool {
        self.space == other.space && self.has_compatible_models(other)
    }

    fn has_compatible_models(&self, other: &Self) -> bool {
        self.lifecycle.is_compatible(&other.lifecycle)
            && self.libc.is_compatible(&other.libc)
            && self.runtime.is_compatible(&other.runtime)
    }

    /// Whether the two go on alike, but for the names of the regions that they will place.
    pub fn is_like(&self, other: &Self) -> bool {
        self.has_compatible_models(other)
            && self.space == AddressSpace { placed: self.space.placed, ..other.space.clone() }
    }
}

impl SystemState {
    pub fn new(tasks: Tasks, descriptors: Descriptors) -> Self {
        let (tree, written, clocks, output, script) = Default::default();
        Self { tasks, descriptors, tree, written, clocks, output, script }
    }

    /// Whether the two go on alike, whichever thread is the current one and whatever the time.
    pub fn is_like(&self, other: &Self) -> bool {
        self.tasks.is_like(&other.tasks)
            && self.descriptors.is_like(&other.descriptors)
            && (&self.tree, &self.written) == (&other.tree, &other.written)
            && self.output.is_like(&other.output)
            && self.script.is_like(&other.script)
    }
}

impl State {
    /// The misuse of the heap that has ended the path, if one has and a real run may not notice it.
    pub fn heap_error(&self) -> Option<HeapError> {
        self.process.libc.heap.error
    }

    /// Whether the program has met a part of the environment that is left to luck.
    pub fn has_env_luck(&self) -> bool {
        self.process.space.has_env_luck || self.process.libc.environment.has_luck()
    }

    /// Whether the run has started a thread, a process, a program or a timer.
    pub(crate) fn has_company(&self) -> bool {
        let tasks = &self.system.tasks;
        !tasks.is_only_thread() || tasks.threads.get(&FIRST).is_none_or(|first| first.started > 0)
    }

    /// Keeps all that is written to standard output from now on, until the path merges with another.
    pub fn record_output(&mut self) {
        self.system.output.transcript = Some(Default::default());
    }

    /// The bytes that have been [recorded](Self::record_output).
    pub fn recorded_output(&self) -> impl Iterator<Item = Value> {
        self.system.output.transcript.iter().flatten().copied()
    }

    pub(crate) fn is_compatible(&self, other: &Self) -> bool {
        (&self.thread.suspended, &self.thread.interrupts)
            == (&other.thread.suspended, &other.thread.interrupts)
            && self.system.tasks.is_compatible(&other.system.tasks)
            && self.system.descriptors == other.system.descriptors
            && self.parked.is_same(&other.parked)
            && self.process.is_compatible(&other.process)
            && self.system.tree == other.system.tree
    }

    /// After different numbers of draws, the next would get an origin that it has on neither side.
    pub(crate) fn can_merge(&self, other: &Self) -> bool {
        self.thread.draws.count == other.thread.draws.count
            && self.system.clocks.can_merge(&other.system.clocks)
            && self.is_compatible(other)
            && self.system.script.can_merge(&other.system.script)
    }

    pub(crate) fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        self.thread.draws.merge(&other.thread.draws);
        self.process.lifecycle.merge(&other.process.lifecycle);
        self.process.libc.merge(&other.process.libc);
        self.process.runtime.sanitizer.merge(&other.process.runtime.sanitizer);
        self.system.written.merge(world, &other.system.written, selector);
        self.system.output.merge(world, &other.system.output, selector);
        self.system.clocks.merge(world, &other.system.clocks, selector);
    }
}
