//! How and where a path has crashed.

pub(crate) mod bounds;
mod last_words;
mod report;
mod story;

use std::path::PathBuf;
use std::sync::Arc;

use nix::libc::{SIGABRT, SIGFPE, SIGILL, SIGTRAP};
use surely_image::Image;
use surely_machine::{Address, Engine, Fault, Machine, Path, Usage};
use surely_model::crash::Kind;
use surely_solver::Budget;

pub(crate) use self::report::{Attempt, Object, Report, Trace, trace};
pub use self::story::{Misuse, Span, misuse};
use crate::guest::layout::LOWEST_MAPPING;
use crate::guest::{Death, Operations};
use crate::objects::call_sites;
use crate::runtime::sanitizer;
use crate::{Linux, State};

const MOST_FRAMES: usize = 64;

/// The effort of telling a null pointer from a wild one. No verdict rests on it.
const MOST_CONFLICTS: u64 = 1000;

/// What has ended a path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Harm {
    /// An access where Linux never maps anything.
    Null(Usage),
    /// Any other access that is refused.
    Wild(Usage),
    StackOverflow,
    Division,
    IllegalInstruction,
    Abort,
    OtherSignal,
    /// Something that the program, a sanitizer, a fuzzer or the heap's model has told, with its words if it has any.
    Reported(Kind, Option<String>),
}

/// An instruction that a path is at, or has called from.
pub struct Caller {
    /// The file that holds it.
    pub path: PathBuf,
    /// That file's contents.
    pub image: Arc<Image>,
    /// A link-time address within it.
    pub address: u64,
    /// Whether it is the C library's, the loader's or a sanitizer's.
    pub is_c_library: bool,
}

/// What has ended a path, if that was a signal or a report.
pub fn harm(linux: &Linux, path: &Path<State>, engine: &mut Engine) -> Option<Harm> {
    let (machine, Death { fault, signal, report }) = (&path.machine, &path.state.process.lifecycle.death);
    let told = match signal {
        Some(SIGABRT) => last_words::report(&path.state.system.output.last_words)
            .filter(|it| it.kind != Kind::Panic || may_be_panicking(linux, machine)),
        Some(SIGILL) => caller(linux, machine, machine.instruction(linux.world()))
            .and_then(|it| sanitizer::trapped(it.image.bytes_at(it.address))),
        _ => None,
    };
    if let Some(Report { kind, message, .. }) = report.as_deref().or(told.as_ref()) {
        return Some(Harm::Reported(*kind, message.clone()));
    }
    let usage = machine.last_access().map_or(Usage::Read, |(_, usage)| usage);
    Some(match *fault {
        Some(Fault::Memory | Fault::Unmodelled(_)) if is_out_of_stack(linux, machine) => Harm::StackOverflow,
        Some(Fault::Memory) if is_null_access(machine, engine) => Harm::Null(usage),
        Some(Fault::Memory | Fault::Unmodelled(_)) => Harm::Wild(usage),
        _ => match (*signal)? {
            SIGFPE => Harm::Division,
            SIGILL | SIGTRAP => Harm::IllegalInstruction,
            SIGABRT => Harm::Abort,
            _ => Harm::OtherSignal,
        },
    })
}

/// A panic may have been caught long before an abort. Without symbols, there is no telling.
fn may_be_panicking(linux: &Linux, machine: &Machine) -> bool {
    let mut own = call_stack(linux, machine).into_iter().filter(|it| !it.is_c_library);
    own.any(|it| it.image.function_at(it.address).is_none_or(|(name, _)| name.contains("panic_with_hook")))
}

fn caller(linux: &Linux, machine: &Machine, code: Address) -> Option<Caller> {
    let (known, offset) = linux.objects.at(machine, code)?;
    let (image, address) = (known.image.clone()?, known.address_of(offset)?);
    let is_c_library = known.is_c_library_at(offset) || known.entries.contains_key(&address);
    Some(Caller { path: known.path.clone(), image, address, is_c_library })
}

/// Where a path is and the calls that led there, from the innermost.
pub fn call_stack(linux: &Linux, machine: &Machine) -> Vec<Caller> {
    let has_line =
        |it: &Caller| it.image.frames_at(it.address).first().is_some_and(|frame| frame.line.is_some());
    let own = caller(linux, machine, machine.instruction(linux.world()));
    // A trap that several checks share has no line, but the branch to it has.
    let is_shared = own.as_ref().is_some_and(|it| !it.is_c_library && !has_line(it));
    let branch = machine
        .jumped_from()
        .filter(|_| is_shared)
        .and_then(|end| caller(linux, machine, end.plus(u64::MAX)));
    let calls = call_sites(machine).filter_map(|code| caller(linux, machine, code));
    branch.filter(has_line).or(own).into_iter().chain(calls).take(MOST_FRAMES).collect()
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

impl HeapError {
    /// `usage` is that of the last access.
    pub(crate) fn kind(self, usage: Usage) -> Kind {
        match (self, usage) {
            (Self::DoubleFree, _) => Kind::DoubleFree,
            (Self::BadFree, _) => Kind::BadFree,
            (_, Usage::Execute) => Kind::WildJump,
            (Self::StrayAccess, Usage::Read) => Kind::WildRead,
            (Self::StrayAccess, Usage::Write) => Kind::WildWrite,
            (Self::OutOfBounds(_), Usage::Read) => Kind::HeapOverflowRead,
            (Self::OutOfBounds(_), Usage::Write) => Kind::HeapOverflowWrite,
            (Self::UseAfterFree(_), Usage::Read) => Kind::UseAfterFreeRead,
            (Self::UseAfterFree(_), Usage::Write) => Kind::UseAfterFreeWrite,
        }
    }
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
