//! What the kernel and the library models remember about one path.

use std::ops::Range;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use surely_machine::{Address, Base, Value, World};

use crate::autopsy::Death;
use crate::clock::Clocks;
use crate::continuation::Suspended;
use crate::environment::Environment;
use crate::fuzzing::Driver;
use crate::host::Limits;
use crate::layout::Space;
use crate::models::{Heap, HeapError, Models};
use crate::output::Output;
use crate::rejection::Draws;
use crate::stack::Reach;
use crate::syscall::Signals;
use crate::vfs::{Descriptors, Tree, Written};

/// How far the process has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// The loader is at work.
    Loading,
    /// The program's start-up code is, which will call `main` if that is known.
    Starting { main: Option<Address> },
    /// `main` has begun.
    Running,
}

/// How far the run that the problem describes has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The process is still starting up.
    Waiting,
    SettingUp,
    Running,
}

/// The part of the state that two paths must share if they are to merge.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Shape {
    pub phase: Phase,
    pub stage: Stage,
    /// What is added to a link-time address of the problem's file, once that is mapped.
    pub subject_base: Value,
    /// Where the stubs start.
    pub nowhere: Address,
    /// The hooked calls whose models wait for a function of the program, from the outermost.
    pub suspended: Vec<Suspended>,
    /// What each resolver has chosen, by its decoy.
    pub choices: OrdMap<Address, Address>,
    /// What stands in for a fuzzer's `main`, once that has begun.
    pub driver: Option<Driver>,
    pub space: Space,
    pub descriptors: Descriptors,
    pub tree: Tree,
    pub environment: Environment,
    pub reach: Reach,
    /// The base of the break, and how far it has grown.
    pub program_break: (Base, u64),
    /// Parts of mappings that were unmapped, and that the next mapping may fill.
    pub holes: Vec<(Base, Range<u64>)>,
    /// The regions with a mapping that is shared, or of a file.
    pub backed: OrdSet<Base>,
    pub signals: Arc<Signals>,
    pub limits: Arc<Limits>,
}

/// The state of a process, apart from its registers and memory.
#[derive(Clone, Debug)]
pub struct Process {
    pub(crate) shape: Shape,
    /// Determined by the history in `shape`.
    pub(crate) heap: Heap,
    pub(crate) models: Models,
    /// The step at which depth begins to count.
    pub(crate) depth_origin: u64,
    pub(crate) draws: Draws,
    /// How many have ended, which names the luck of the next.
    pub(crate) system_calls: u64,
    pub(crate) clocks: Clocks,
    pub(crate) written: Written,
    pub(crate) output: Output,
    pub(crate) death: Death,
    pub(crate) script: surely_script::State,
}

impl Process {
    /// The misuse of the heap that has ended the path, if one has.
    pub fn heap_error(&self) -> Option<HeapError> {
        self.heap.error
    }

    /// Whether the program has met a part of the environment that is left to luck.
    pub fn has_env_luck(&self) -> bool {
        self.shape.environment.has_luck()
    }

    /// Keeps all that is written to standard output from now on, until the path merges with another.
    pub fn record_output(&mut self) {
        self.output.transcript = Some(Default::default());
    }

    /// The bytes that have been [recorded](Self::record_output).
    pub fn recorded_output(&self) -> impl Iterator<Item = Value> {
        self.output.transcript.iter().flatten().copied()
    }

    /// After different numbers of draws, the next would get a name that it has on neither side.
    pub(crate) fn can_merge(&self, other: &Self) -> bool {
        self.draws.count == other.draws.count
            && self.clocks.can_merge(&other.clocks)
            && self.shape == other.shape
            && self.script.can_merge(&other.script)
    }

    pub(crate) fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        self.depth_origin = self.depth_origin.min(other.depth_origin);
        self.draws.merge(&other.draws);
        self.heap.merge(&other.heap);
        self.models.merge(&other.models);
        self.system_calls = self.system_calls.max(other.system_calls);
        self.written.merge(world, &other.written, selector);
        self.output.merge(world, &other.output, selector);
        self.clocks.merge(world, &other.clocks, selector);
    }
}
