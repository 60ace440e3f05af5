//! The one question that the command line, a problem file and a Binsec set-up all become.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::error::no_variant;
use crate::{Expr, Goal, Input, Place, Source, Statement};

/// Whether a program reaches a goal whatever its luck. Paths can be opened from the working folder.
///
/// When a run gets to a place, these happen in order, before its instruction: assumptions, watches, goals,
/// avoided places, limits on visits, the replacement. That includes the place where the run starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problem {
    /// The program's file.
    pub program: PathBuf,
    /// What it runs on.
    pub platform: Platform,
    /// The arguments after the program's own name. Only on Linux.
    pub arguments: Vec<OsString>,
    /// What the trigger gives the program. Only on Linux.
    pub input: Input,
    /// Files and folders of the host that the program may read. Only on Linux.
    pub files: Vec<PathBuf>,
    /// Where the run starts; by default where the program does. On Linux the process first starts up as usual,
    /// and then this place is called as a function, with uncontrolled arguments; the run ends if it returns.
    pub from: Option<Place>,
    /// Named values, each name once.
    pub variables: Vec<Variable>,
    /// What runs once before the first instruction at `from`: on Linux without `from`, on entry to `main`.
    pub setup: Vec<Statement>,
    /// A run is a hit if it meets any of these. There may be none if there is a watch.
    pub goals: Vec<Reach>,
    /// Where a run ends as a miss.
    pub avoid: Vec<Avoid>,
    /// The premises.
    pub assumptions: Vec<Assumption>,
    /// Values to report.
    pub watches: Vec<Watch>,
    /// Code that does not run, each place once.
    pub replacements: Vec<Replacement>,
    /// A source that is absent is uncontrolled, unless it is [off by default](Source::is_off_by_default).
    pub stances: BTreeMap<Source, Stance>,
    /// Environment variables, by name. Only on Linux.
    pub env: BTreeMap<OsString, OsString>,
    /// Whether every other environment variable is unset, and not left to [`Source::Env`]. Only on Linux.
    pub env_unset: bool,
    /// Whether [`Source::Env`] is only the time zone and the locale, and the rest is unset. Only on Linux.
    pub env_is_regional: bool,
    /// What serves `malloc`. Only on Linux.
    pub allocator: Allocator,
    /// Where the program's loader and shared libraries are. Only on Linux.
    pub sysroot: Option<PathBuf>,
    /// The file name that an input in a file gets. Only on Linux.
    pub input_name: Option<OsString>,
    /// The processor of an x86 program; by default this machine's. Only on Linux.
    pub cpu: Option<CpuLevel>,
    /// The number of processors; by default this machine's. Only on Linux.
    pub cpus: Option<NonZeroU32>,
    /// How long a run may be held up. Only on Linux.
    pub max_stall: MaxStall,
    /// The seconds since 1970 at which a run may start; by default any. Only on Linux.
    pub start_time: Option<RangeInclusive<u64>>,
    /// How to search.
    pub algorithm: Algorithm,
    /// When to give up.
    pub limits: Limits,
}

/// What a program runs on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Platform {
    /// A Linux process.
    #[default]
    Linux,
    /// No operating system.
    Bare(Bare),
}

/// A processor and a flat memory in which no access faults. The code is at the addresses that its file gives.
/// Each register and each byte that nothing describes is uncontrolled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bare {
    /// Whether memory starts with the file's segments. If not, as in Binsec, even reading the code gives luck.
    pub load_data: bool,
    /// Whether the start is called as a function: before the set-up, the stack pointer is aligned and clear of
    /// the file, flags are as the calling convention says, and returning ends the run. If not, as in Binsec,
    /// all of that is luck.
    pub called: bool,
    /// On ARM, whether the first instruction is Thumb; by default, what the file says of that place.
    pub thumb: Option<bool>,
}

/// What serves a program's calls of `malloc` and its family.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantArray)]
#[non_exhaustive]
#[strum(serialize_all = "kebab-case", parse_err_ty = String, parse_err_fn = no_variant::<Self>)]
pub enum Allocator {
    /// A model, in which each block may be anywhere.
    #[default]
    Model,
    /// The program's own code. Only the address of its arena is luck.
    Real,
}

/// A level of the x86-64 psABI: a processor with the features of that level, and no others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, VariantArray)]
#[non_exhaustive]
#[strum(parse_err_ty = String, parse_err_fn = no_variant::<Self>)]
pub enum CpuLevel {
    /// `x86-64`: up to SSE2.
    #[strum(to_string = "x86-64")]
    Baseline,
    /// `x86-64-v2`: up to SSE4.2.
    #[strum(to_string = "x86-64-v2")]
    V2,
    /// `x86-64-v3`: up to AVX2, with FMA and BMI.
    #[strum(to_string = "x86-64-v3")]
    V3,
}

/// How long, in all, a run may be held up beyond its own sleeps and its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MaxStall {
    /// At most this long.
    Limited(Duration),
    /// For any time.
    Unlimited,
}

impl Default for MaxStall {
    fn default() -> Self {
        Self::Limited(Duration::from_secs(3))
    }
}

/// A named value that is chosen before the run starts. Statements may assign it like a temporary; a trigger
/// and the luck speak of the value that it had at first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name in expressions and in the answer.
    pub name: String,
    /// In bits; by default that of the register with the same name, or if there is none, of a pointer.
    pub width: Option<u32>,
    /// Who chooses it.
    pub side: Side,
    /// Unsigned bounds, as a premise. Only up to 64 bits.
    pub range: Option<RangeInclusive<u64>>,
    /// A power of two that divides it, as a premise. Only up to 64 bits.
    pub align: Option<u64>,
}

/// Who chooses a [`Variable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The trigger.
    Controlled,
    /// Luck.
    Uncontrolled,
}

/// A goal, with the condition under which it counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reach {
    /// What must happen.
    pub goal: Goal,
    /// What must be true then. A run that gets to a place while this is false goes on. For the other events,
    /// it sees the state in which the run ended.
    pub condition: Option<Expr>,
    /// How many arrivals to report, each with values that lead to it; at least 1. It has no bearing on the
    /// verdict.
    pub arrivals: u32,
}

impl Reach {
    /// As many `arrivals` as there are.
    pub const EVERY_ARRIVAL: u32 = u32::MAX;

    /// One arrival at `goal`, with no condition.
    pub fn new(goal: Goal) -> Self {
        Self { goal, condition: None, arrivals: 1 }
    }
}

/// A place where a run ends as a miss.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Avoid {
    /// The place.
    pub place: Place,
    /// A run for which this is false goes on.
    pub condition: Option<Expr>,
}

/// A premise: the runs that get to it and make it false do not count, either as hits or as misses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumption {
    /// It holds each time a run gets here; by default once, just after the set-up.
    pub place: Option<Place>,
    /// What is assumed.
    pub condition: Expr,
}

/// A request for the values that an expression can have at a place. It has no bearing on the verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watch {
    /// Where to look.
    pub place: Place,
    /// What to look at; at most 64 bits.
    pub value: Expr,
    /// How many different values to find, over all runs; at least 1.
    pub count: u32,
}

/// An effect that runs instead of the code at a place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    /// A function, or any instruction.
    pub place: Place,
    /// It ends at a `return`, a `jump` or a `stop`. To run past the last statement is to `return`.
    pub effect: Vec<Statement>,
}

/// Which side a [`Source`] of luck is on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stance {
    /// A robust trigger must work for all its values.
    #[default]
    Uncontrolled,
    /// The trigger chooses its value: "what if the canary leaked?"
    Controlled,
    /// It has this one value: "what if ASLR is off?"
    Pinned(u64),
}

impl Stance {
    /// Pins [`Source::Stdin`] to a pipe.
    pub const PIPE: Self = Self::Pinned(0);
    /// Pins [`Source::Stdin`] to a regular file.
    pub const FILE: Self = Self::Pinned(1);
}

/// How to search. All but `Auto` are those of "Not All Bugs Are Created Equal" (CAV 2021).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case", parse_err_ty = String, parse_err_fn = no_variant::<Self>)]
pub enum Algorithm {
    /// The one that decides most.
    #[default]
    Auto,
    /// Symbolic execution, which does not ask about robustness.
    Se,
    /// Bounded model checking, which does not ask about robustness.
    Bmc,
    /// Robust symbolic execution, path by path.
    Rse,
    /// Robust symbolic execution, of all the paths that have reached the goal.
    #[strum(to_string = "rse+")]
    RsePlus,
    /// `Rse`, dropping each path that no input takes robustly.
    RseForall,
    /// `RseForall`, trying to merge before it drops a path.
    #[strum(to_string = "rse-forall+")]
    RseForallPlus,
    /// Robust bounded model checking.
    Rbmc,
}

/// When to give up. What lies beyond a limit is unexplored, never a miss.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// The time of the search.
    pub timeout: Option<Duration>,
    /// Its memory, in bytes.
    pub memory: Option<u64>,
    /// The instructions on any one path.
    pub depth: Option<u64>,
    /// The threads that search; by default one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// The visits of any one path to these places.
    pub visits: Vec<VisitLimit>,
}

/// A bound on a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VisitLimit {
    /// A place in the loop.
    pub place: Place,
    /// A path may go on from there this many times.
    pub count: u64,
}
