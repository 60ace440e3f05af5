//! What would let unexplored paths go on, in the terms of the command that is running.

use surely_model::{Input, Platform, Problem, ReasonKind, Source};

use crate::reason::{ENVIRONMENT, word};

/// Where a question came from, which decides what its options are called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Frontend {
    /// `reach`, `check`, or the library. An option overrides a problem file, so a remedy names a key of one only
    /// if it has no option.
    #[default]
    Options,
    /// `binsec`.
    Binsec,
    /// `triage`.
    Triage,
}

/// Which options a question can be given. The default will do for the limits, which every command takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Invocation {
    frontend: Frontend,
    searches_input: bool,
    is_process: bool,
}

impl Invocation {
    /// That of a problem which came from this front end.
    pub fn new(frontend: Frontend, problem: &Problem) -> Self {
        let searches_input = matches!(problem.input, Input::Search(_)) && frontend != Frontend::Triage;
        Self { frontend, searches_input, is_process: problem.platform == Platform::Linux }
    }
}

pub(crate) enum Remedy<'a> {
    /// Needs no option, or only one that every command takes.
    Always(&'a str),
    /// Needs an option about the process, which a bare platform lacks.
    OnLinux(&'a str),
    /// The source is costly, and can be pinned to this.
    Pin(Source, &'static str),
    FewerPaths,
    EasierQueries,
    StartLater,
    MoreVisits,
    AvoidOrReplace,
    Replace,
}

impl<'a> Remedy<'a> {
    pub fn of(kind: &'a ReasonKind) -> Option<Self> {
        use ReasonKind::*;
        use Remedy::*;
        Some(match kind {
            Timeout => Always("raise --timeout"),
            RealAllocatorTimeout => OnLinux("give --allocator real, to search for longer"),
            OutOfMemory => Always("raise --memory"),
            DepthLimit => Always("raise --depth"),
            VisitLimit => MoreVisits,
            ManyPaths { luck, .. } => luck.and_then(Self::pin).unwrap_or(FewerPaths),
            HardQueries { luck, .. } => luck.and_then(Self::pin).unwrap_or(EasierQueries),
            UnusualNumber => FewerPaths,
            Pruned => Always("--algorithm auto follows it"),
            PathsNotCombined => Always("--algorithm auto does"),
            OptionalInstruction { .. } => OnLinux("ask about a processor without it, with `--cpu x86-64-v3`"),
            SetIdBit => Always("a copy without the bit runs with yours"),
            Profiler => Always("build it without -pg"),
            Sanitizer => Always("build it without the sanitizer"),
            OverflowWithLuck => Always("a build with -fsanitize=address checks them on all"),
            MayLeak => OnLinux("--env ASAN_OPTIONS=detect_leaks=0 turns that check off"),
            FuzzerExitStatus => Always("ask for the goal `crash`"),
            FuzzerSignalAction => Always("build the harness with a `main` of its own"),
            DoubtfulPlace { remedy, .. } => Always(remedy),
            ScriptFault => Always("guard the access with `&&`, or give the pointer a buffer"),
            LeavesCode => AvoidOrReplace,
            SystemCallOnBare => Replace,
            WholeLocaleName => OnLinux("--env LC_ALL=C gives them all one locale"),
            _ if word(kind) == ENVIRONMENT => {
                OnLinux("--env gives a variable one value, and --pin env=unset leaves all others unset")
            }
            AfterHeapError(_) | Mallopt | OddAlignment | AllocatorRecords | MovedBreak => {
                OnLinux("--allocator real runs the program's own")
            }
            UncheckedHeapError(_) => Always("ask for the goal `heap-error`"),
            TunedAllocator => Always("give no MALLOC_* variable or glibc.malloc tunable"),
            LeftOpenByC => Always("test a comparison only against 0, and copy with `memmove`"),
            LibraryVariant { runs_on_known_processor: true, .. } => {
                OnLinux("--cpu x86-64-v3 runs the C library's code for that processor")
            }
            RedrawnRandom => Always("--pin random=BYTE gives every draw one value"),
            CoresDiffer { .. } | AsksForFeatures { .. } | LibraryForV4 => {
                OnLinux("ask about another processor, with `--cpu x86-64-v3`")
            }
            FileSizeLimit => Always("raise it with `ulimit -f`"),
            InheritedDescriptor(_) => Always("close it first, as `3<&-` does in a shell"),
            FilesNotGiven { .. } => {
                OnLinux("--file lets the program read a file or a folder of this machine")
            }
            LargeFolder(_) => OnLinux("--pin files=0 fixes the order"),
            FolderPosition => Always("give what `telldir` returns only to `seekdir`"),
            KernelFolder | LongRun { .. } => StartLater,
            NeedsScheduler => Always("--algorithm auto does"),
            WeakMemory => Always("order them with a lock, a fence or sequentially consistent atomics"),
            RacingCall => Always("guard the memory that they share with a lock"),
            ReusedBlock => OnLinux("--allocator real runs the program's own"),
            TooManyThreads(_) => OnLinux("if it starts one for each processor, give a lower --cpus"),
            TooManySwitches(_) | ManySchedules { .. } => {
                Always("give the program fewer threads, or fewer rounds")
            }
            Killed { .. } => Always("if memory ran short, lower --jobs or --memory"),
            Internal(_) => Always("please report it"),
            _ => return None,
        })
    }

    fn pin(source: Source) -> Option<Self> {
        let value = match source {
            Source::Time => "1700000000",
            Source::Pid => "1000",
            Source::Random => "1",
            Source::Env => "unset",
            Source::Stdin => "file",
            Source::Stack | Source::Heap | Source::Image => "ADDRESS",
            Source::Variable => return None,
            _ => "0",
        };
        Some(Self::Pin(source, value))
    }

    pub fn words(self, Invocation { frontend, searches_input, is_process }: Invocation) -> Option<String> {
        use Frontend::{Binsec, Triage};
        let words = match (self, frontend) {
            (Self::Always(words), _) => words,
            (Self::OnLinux(words), _) => is_process.then_some(words)?,
            (Self::Pin(..), Binsec) => return None,
            (Self::Pin(source, value), _) => &format!(
                "--pin {source}={value} takes that luck away, but the verdict then leaves out {}",
                source.hidden_by_pin()
            ),
            (Self::FewerPaths, _) if searches_input => {
                "a smaller --size, --seed with --free, or --avoid leaves fewer paths"
            }
            (Self::FewerPaths, Binsec) => "-sse-no-explore leaves fewer paths",
            (Self::FewerPaths, _) => "--avoid leaves fewer paths, and --pin leaves less to luck",
            (Self::EasierQueries, _) if searches_input => {
                "--seed with --free makes queries easier, and --from skips the code before a function"
            }
            (Self::EasierQueries, Triage) => "--pin leaves less to luck, which makes queries easier",
            (Self::EasierQueries, _) => {
                "--assume or --pin makes queries easier, and --from skips the code before a function"
            }
            (Self::StartLater, Triage) => return None,
            (Self::StartLater, _) => "start after that with --from",
            (Self::MoreVisits, Binsec) => "raise it in -sse-visit-until",
            (Self::MoreVisits, _) => "raise its `count` in `visits`, under [limits]",
            (Self::AvoidOrReplace, Binsec) => {
                "avoid that place with -sse-no-explore, or replace the function"
            }
            (Self::AvoidOrReplace, _) => "avoid that place, or replace the function that is called",
            (Self::Replace, Binsec) => "replace the function that makes it, with -disasm-decode-replacement",
            (Self::Replace, _) => "replace the function that makes it, with [[replace]]",
        };
        Some(words.into())
    }
}
