//! All that one path has, apart from its registers and memory.
//!
//! Each part belongs to a thread, to a process or to the system, and has one owner, which alone knows how it merges.
//! Two paths can merge only if they are *compatible*: equal in all that no term can stand for.

use std::sync::Arc;

use surely_machine::{Engine, Path, Value, World};

use crate::guest::{AddressSpace, Draws, Guest, Lifecycle, Suspended};
use crate::host::Limits;
use crate::kernel::clock::Clocks;
use crate::kernel::vfs::{Descriptors, FsContext, Tree, Written};
use crate::kernel::{Actions, Kernel, Output, SignalState};
use crate::libc::Libc;
use crate::runtime::Runtime;
use crate::{HeapError, Linux};

#[derive(Clone, Debug)]
pub(crate) struct Thread {
    pub suspended: Vec<Suspended>,
    pub draws: Draws,
    pub signals: SignalState,
}

#[derive(Clone, Debug)]
pub(crate) struct Process {
    pub lifecycle: Lifecycle,
    pub space: AddressSpace,
    pub descriptors: Descriptors,
    pub context: FsContext,
    pub actions: Actions,
    pub limits: Arc<Limits>,
    pub libc: Libc,
    pub runtime: Runtime,
}

/// What all processes share.
#[derive(Clone, Debug, Default)]
pub(crate) struct SystemState {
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
}

/// Lends each part of a path to its owner.
pub(crate) fn split<'a, 'w>(
    linux: &'a Linux,
    path: &'a mut Path<State>,
    engine: &'a mut Engine<'w>,
) -> (Guest<'a, 'w>, Kernel<'a>, &'a mut Libc, &'a mut Runtime) {
    let Path { machine, state: State { thread: Thread { suspended, draws, signals }, process, system } } =
        path;
    let Process { lifecycle, space, descriptors, context, actions, limits, libc, runtime } = process;
    let (SystemState { tree, written, clocks, output, script }, world) = (system, engine.world);
    let guest = Guest { linux, world, engine, machine, suspended, draws, lifecycle, space, script };
    let kernel = Kernel {
        linux,
        world,
        signals,
        descriptors,
        context,
        actions,
        limits,
        tree,
        written,
        clocks,
        output,
    };
    (guest, kernel, libc, runtime)
}

impl Process {
    fn is_compatible(&self, other: &Self) -> bool {
        let Self { lifecycle, space, descriptors, context, actions, limits, libc, runtime } = other;
        self.lifecycle.is_compatible(lifecycle)
            && self.libc.is_compatible(libc)
            && (&self.space, &self.descriptors, &self.context) == (space, descriptors, context)
            && (&self.actions, &self.limits) == (actions, limits)
            && self.runtime.is_compatible(runtime)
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

    /// Keeps all that is written to standard output from now on, until the path merges with another.
    pub fn record_output(&mut self) {
        self.system.output.transcript = Some(Default::default());
    }

    /// The bytes that have been [recorded](Self::record_output).
    pub fn recorded_output(&self) -> impl Iterator<Item = Value> {
        self.system.output.transcript.iter().flatten().copied()
    }

    pub(crate) fn is_compatible(&self, other: &Self) -> bool {
        (&self.thread.suspended, &self.thread.signals) == (&other.thread.suspended, &other.thread.signals)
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
