//! How and where a path has crashed.

use std::path::PathBuf;
use std::sync::Arc;

use nix::libc::{SIGABRT, SIGFPE, SIGILL, SIGTRAP};
use surely_image::Image;
use surely_machine::{Engine, Fault, Machine, Path, Usage};
use surely_model::ReasonKind;
use surely_solver::Budget;

use crate::guest::layout::LOWEST_MAPPING;
use crate::guest::{Death, Operations};
use crate::objects::call_sites;
use crate::{Linux, State};

const MOST_FRAMES: usize = 64;

/// The effort of telling a null pointer from a wild one. No verdict rests on it.
const MOST_CONFLICTS: u64 = 1000;

/// What has ended a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Harm {
    /// An access where Linux never maps anything.
    Null(Usage),
    /// Any other access that is refused.
    Wild(Usage),
    StackOverflow,
    Heap(HeapError),
    Division,
    IllegalInstruction,
    Abort,
    OtherSignal,
    /// libFuzzer has ended the run, since the harness called `exit`.
    HarnessExit,
    /// Likewise, since the harness changed its input.
    InputOverwritten,
}

/// An instruction that a path is at, or has called from.
pub struct Caller {
    /// The file that holds it.
    pub path: PathBuf,
    /// That file's contents.
    pub image: Arc<Image>,
    /// A link-time address within it.
    pub address: u64,
    /// Whether it is the C library's or the loader's.
    pub is_c_library: bool,
}

/// What has ended a path, if that was a signal, a heap error or libFuzzer.
pub fn harm(linux: &Linux, path: &Path<State>, engine: &mut Engine) -> Option<Harm> {
    let (machine, Death { fault, signal, report }) = (&path.machine, path.state.process.lifecycle.death);
    if report.is_some() {
        return report;
    }
    let usage = machine.last_access().map_or(Usage::Read, |(_, usage)| usage);
    Some(match (path.state.heap_error(), fault) {
        (Some(HeapError::StrayAccess), _) => Harm::Wild(usage),
        (Some(error), _) => Harm::Heap(error),
        (_, Some(Fault::Memory | Fault::Unmodelled(_))) if is_out_of_stack(linux, machine) => {
            Harm::StackOverflow
        }
        (_, Some(Fault::Memory)) if is_null_access(machine, engine) => Harm::Null(usage),
        (_, Some(Fault::Memory | Fault::Unmodelled(_))) => Harm::Wild(usage),
        _ => match signal? {
            SIGFPE => Harm::Division,
            SIGILL | SIGTRAP => Harm::IllegalInstruction,
            SIGABRT => Harm::Abort,
            _ => Harm::OtherSignal,
        },
    })
}

/// Where a path is and the calls that led there, from the innermost.
pub fn call_stack(linux: &Linux, machine: &Machine) -> Vec<Caller> {
    let caller = |code| {
        let (known, offset) = linux.objects.at(machine, code)?;
        let (image, address) = (known.image.clone()?, known.address_of(offset)?);
        let is_c_library = known.is_c_library_at(offset);
        Some(Caller { path: known.path.clone(), image, address, is_c_library })
    };
    let all = std::iter::once(machine.instruction(linux.world())).chain(call_sites(machine));
    all.filter_map(caller).take(MOST_FRAMES).collect()
}

fn is_out_of_stack(linux: &Linux, machine: &Machine) -> bool {
    let pointer = machine.get(linux.registers.stack_pointer);
    linux.stack.get().is_some_and(|stack| stack.is_exhausted(linux.world(), pointer))
}

/// Whether the last access is near address zero in all the machine's runs.
fn is_null_access(machine: &Machine, engine: &mut Engine) -> bool {
    let (world, Some((address, _))) = (engine.world, machine.last_access()) else { return false };
    let is_high = world.less_or_equal(world.width, LOWEST_MAPPING, address);
    let budget = Budget::conflicts(MOST_CONFLICTS);
    matches!(engine.solver.assume(&machine.constraints, world.term(is_high, 1), budget), Ok(None))
}

/// A misuse of the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeapError {
    /// An access that missed the live block that its pointer came from.
    OutOfBounds(Usage),
    /// An access to a block that was freed.
    UseAfterFree(Usage),
    /// An access through a forged pointer, between the blocks.
    StrayAccess,
    /// A block was freed again.
    DoubleFree,
    /// Something was freed that never was a block.
    BadFree,
}

impl std::fmt::Display for HeapError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::OutOfBounds(Usage::Write) => "a write outside a heap block",
            Self::OutOfBounds(_) => "a read outside a heap block",
            Self::UseAfterFree(Usage::Write) => "a write to a freed block",
            Self::UseAfterFree(_) => "a read of a freed block",
            Self::StrayAccess => "an access between heap blocks",
            Self::DoubleFree => "a second free of a block",
            Self::BadFree => "a free of something that is no block",
        })
    }
}

impl From<HeapError> for ReasonKind {
    fn from(error: HeapError) -> Self {
        Self::AfterHeapError(error.to_string())
    }
}
