//! Why paths are left unexplored.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Source;

/// What stops a path or a search. `report` gives each its sentence, its word in JSON and its remedy.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::EnumIter)]
#[expect(missing_docs, reason = "the sentence in `report` says what each one means")]
pub enum ReasonKind {
    // Limits, and the search.
    Timeout,
    RealAllocatorTimeout,
    OutOfMemory,
    Interrupted,
    DepthLimit,
    VisitLimit,
    ManyPaths { percent: u64, luck: Option<Source> },
    HardQueries { percent: u64, luck: Option<Source> },
    LongRun { percent: u64 },
    Pruned,
    PathsNotCombined,
    TooManyValues(u64),
    TooManyAddresses,
    TooManyTargets(u64),
    TooManyRegions(u64),

    // What is not modelled. Each text names it in a few words, such as "stopping the process".
    Unsupported(String),
    UnsupportedSystemCall(String),
    UnsupportedInstruction(String),
    OptionalInstruction { mnemonic: String },
    VaryingCode,
    StraddlingAccess,
    DoubleFault,
    SetIdBit,
    Profiler,
    Sanitizer,
    MayLeak,
    UncheckedOverread,
    OverflowWithLuck,
    FuzzerExitStatus,
    FuzzerSignalAction,

    // The question.
    DoubtfulPlace { place: String, doubt: String, remedy: String },
    ScriptFault,
    EndsBeforeStart,
    LeavesCode,
    SystemCallOnBare,
    NoRoomForBuffers,

    // The environment. Each text is a variable's name.
    WholeEnvironment,
    WholeLocaleName,
    FirstFrame,
    OverflowIntoText,
    StackMayRunOut,
    VaryingVariableName,
    TooManyVariables(usize),
    VariableMatters(String),
    SetenvMayFail(String),
    SharedVariable(String),
    LongVariable { name: String, most: u64 },

    // The C library.
    AfterHeapError(String),
    UncheckedHeapError(String),
    Mallopt,
    OddAlignment,
    AllocatorRecords,
    MovedBreak,
    TunedAllocator,
    LeftOpenByC,
    LibraryVariant { call: &'static str, runs_on_known_processor: bool },
    RedrawnRandom,
    UnusualNumber,

    // The machine, and its files.
    CoresDiffer { leaf: u32 },
    AsksForFeatures { who: String },
    LibraryForV4,
    LargeAllocation { mebibytes: u64 },
    UnchartedAccess,
    MappingDistance,
    FileSizeLimit,
    InheritedDescriptor(u32),
    FilesNotGiven { verb: &'static str, paths: Vec<PathBuf> },
    LargeFolder(usize),
    FolderPosition,
    KernelFolder,

    // Threads and processes.
    NeedsScheduler,
    WeakMemory,
    RacingCall,
    ReusedBlock,
    TooManyThreads(usize),
    TooManySwitches(usize),
    ManySchedules { states: u64 },

    // Failures of the analysis.
    Error(String),
    Killed { signal: String },
    Internal(&'static str),
}

/// Why some paths were left unexplored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reason {
    /// A short, stable word for what stopped them, such as `timeout`. It is `other` in a result of version 0.1.
    #[serde(default = "other")]
    pub kind: String,
    /// What stopped them, in a sentence.
    pub what: String,
    /// Where they stopped.
    pub place: Option<String>,
    /// What would help.
    pub remedy: Option<String>,
    /// How many paths stopped.
    pub paths: u64,
}

fn other() -> String {
    "other".into()
}

impl Reason {
    /// A reason of the kind `other` that stopped one path, at no known place and with no known remedy.
    pub fn new(what: impl Into<String>) -> Self {
        Self { kind: other(), what: what.into(), place: None, remedy: None, paths: 1 }
    }

    /// The reason for an `unknown` verdict when no run meets the assumptions.
    pub fn contradictory() -> Self {
        let remedy = Some("loosen an assumption, or a variable's range".to_owned());
        let kind = "contradictory-assumptions".into();
        Self { kind, remedy, paths: 0, ..Self::new("the assumptions are contradictory") }
    }
}
