//! The word and the sentence for each reason.

use surely_model::{Reason, ReasonKind, Source};

use crate::Invocation;
use crate::phrases::count;
use crate::remedy::Remedy;

/// The reason as the user gets it, for one path at no known place.
pub fn reason(kind: &ReasonKind, invocation: Invocation) -> Reason {
    let mut reason = Reason::new(sentence(kind));
    (reason.kind, reason.remedy) = (word(kind).into(), Remedy::of(kind).and_then(|it| it.words(invocation)));
    reason
}

/// The word of the reasons that fixing the environment removes.
pub(crate) const ENVIRONMENT: &str = "environment";

/// The `kind` in JSON. Scripts match it, so it never changes.
pub(crate) fn word(kind: &ReasonKind) -> &'static str {
    use ReasonKind::*;
    match kind {
        Timeout | RealAllocatorTimeout => "timeout",
        OutOfMemory => "memory",
        Interrupted => "interrupted",
        DepthLimit => "depth",
        VisitLimit => "visits",
        ManyPaths { .. } | HardQueries { .. } | LongRun { .. } | ManySchedules { .. } | UnusualNumber => {
            "expensive-place"
        }
        Pruned | PathsNotCombined => "algorithm",
        TooManyValues(_) | TooManyAddresses | TooManyTargets(_) | TooManyRegions(_) => "too-many-values",
        UnsupportedInstruction(_) | OptionalInstruction { .. } | VaryingCode => "unsupported-instruction",
        UnsupportedSystemCall(_) | SystemCallOnBare => "unsupported-system-call",
        Unsupported(_) | StraddlingAccess | DoubleFault | SetIdBit => "unsupported",
        Profiler | Sanitizer | MayLeak | UncheckedOverread | OverflowWithLuck | FuzzerExitStatus
        | FuzzerSignalAction => "instrumentation",
        DoubtfulPlace { .. } => "doubtful-place",
        ScriptFault | EndsBeforeStart | LeavesCode | NoRoomForBuffers => "problem",
        WholeEnvironment
        | FirstFrame
        | OverflowIntoText
        | StackMayRunOut
        | VaryingVariableName
        | TooManyVariables(_)
        | VariableMatters(_)
        | SetenvMayFail(_)
        | SharedVariable(_)
        | LongVariable { .. }
        | WholeLocaleName => ENVIRONMENT,
        AfterHeapError(_)
        | UncheckedHeapError(_)
        | Mallopt
        | OddAlignment
        | AllocatorRecords
        | MovedBreak
        | TunedAllocator => "allocator",
        LeftOpenByC | LibraryVariant { .. } => "unspecified",
        RedrawnRandom => "random",
        CoresDiffer { .. } | AsksForFeatures { .. } | LibraryForV4 => "processor",
        LargeAllocation { .. }
        | UnchartedAccess
        | MappingDistance
        | FileSizeLimit
        | InheritedDescriptor(_) => "machine",
        FilesNotGiven { .. } => "file-not-given",
        LargeFolder(_) | FolderPosition | KernelFolder => "file-system",
        NeedsScheduler | RacingCall | ReusedBlock | TooManyThreads(_) | TooManySwitches(_) => "schedule",
        WeakMemory => "weak-memory",
        Error(_) | Killed { .. } => "error",
        Internal(_) => "internal-error",
    }
}

fn naming(preposition: &str, luck: Option<Source>) -> String {
    luck.map(|source| format!(" {preposition} `{source}` ({})", source.meaning())).unwrap_or_default()
}

#[rustfmt::skip]
fn sentence(kind: &ReasonKind) -> String {
    use ReasonKind::*;
    let sentence = match kind {
        Timeout | RealAllocatorTimeout => "time ran out",
        OutOfMemory => "memory ran out",
        Interrupted => "the search was interrupted",
        DepthLimit => "a path is longer than the limit",
        VisitLimit => "a path visits a place more often than the limit",
        ManyPaths { percent, luck } =>
            &format!("{percent}% of the work went into paths that fork{}", naming("on", *luck)),
        HardQueries { percent, luck } =>
            &format!("{percent}% of the work went into hard queries{}", naming("about", *luck)),
        LongRun { percent } => &format!("{percent}% of the work went into running code that does not fork"),
        Pruned => "a path that needs luck was pruned",
        PathsNotCombined => "no single path to the goal is robust, and this algorithm does not combine them",
        TooManyValues(most) => &format!("a size or an argument that must be exact can take more than {most} values"),
        TooManyAddresses => "an access can fall on more addresses than are followed",
        TooManyTargets(most) => &format!("a jump has more than {most} targets"),
        TooManyRegions(most) => &format!("a forged pointer may fall in more than {most} regions"),

        Unsupported(what) | UnsupportedSystemCall(what) | UnsupportedInstruction(what) =>
            &format!("{what} is not supported"),
        OptionalInstruction { mnemonic } => &format!("the instruction `{mnemonic}` is not supported"),
        VaryingCode => "an instruction's bytes vary, or run past their segment",
        StraddlingAccess => "an access straddles two mappings",
        DoubleFault => "a fault arose while another was dealt with",
        SetIdBit => "the program's set-ID bit gives it other rights, which is not supported",
        Profiler => "the program calls the profiler",
        Sanitizer => "the program calls a function of its sanitizer that has no model",
        OverflowWithLuck => "the bounds of variables are checked on only one path, and luck leads to others",
        MayLeak => "the sanitizer may report a leak at exit",
        UncheckedOverread => "a library function reads past a variable, which the sanitizer may not check",
        FuzzerExitStatus => "the program crashes, and the options of its fuzzer or sanitizer decide with which status it then exits",
        FuzzerSignalAction => "the run depends on how libFuzzer has set up a signal",

        DoubtfulPlace { place, doubt, .. } => &format!("`{place}` {doubt}"),
        ScriptFault => "an expression or an effect uses memory that the program could not",
        EndsBeforeStart => "the process ends before its start is called",
        LeavesCode => "a jump or a return leaves the file's code",
        SystemCallOnBare => "a system call has no meaning without an operating system",
        NoRoomForBuffers => "the buffers take up more room than there is",

        WholeEnvironment => "the program reads its whole environment, which may have any size",
        WholeLocaleName => "the program uses its whole locale as one thing, though each category may have another",
        FirstFrame =>
            "the run depends on the part of the first stack frame that moves with the size of the environment",
        OverflowIntoText =>
            "an overflow may have run into the text of the arguments and the environment, whose place varies",
        StackMayRunOut => "the stack may just have run out, with this environment",
        VaryingVariableName => "the name of an environment variable varies from run to run",
        TooManyVariables(most) => &format!("the program asks for more than {most} environment variables"),
        VariableMatters(name) => &format!("the outcome may hang on the environment variable {name}"),
        SetenvMayFail(name) => &format!("setting {name} may fail, and leave its old value"),
        SharedVariable(name) => &format!("the program and the C library both read {name}"),
        LongVariable { name, most } => &format!("the environment variable {name} may be longer than {most} bytes"),

        UncheckedHeapError(error) => &format!("the sanitizer may miss {error}, depending on where it puts each block"),
        AfterHeapError(error) => &format!("what follows {error} depends on the allocator"),
        UnusualNumber => "the input may spell a floating-point number with an exponent, or one that is not decimal",
        Mallopt => "`mallopt` changes where blocks lie or what they hold",
        OddAlignment => "an alignment that is not a power of two is up to the allocator",
        AllocatorRecords => "the program looks into the allocator's records",
        MovedBreak => "the program uses the break, which the allocator may have moved",
        TunedAllocator => "heap errors are sought without the allocator's settings that the environment has",
        LeftOpenByC =>
            "the run depends on what C leaves open, such as more than the sign of a comparison, or the result of an \
             overlapping copy",
        LibraryVariant { call, .. } =>
            &format!("what comes of {call} depends on the C library's code for the processor"),
        RedrawnRandom => "the outcome may hang on how often a loop has drawn random bytes",

        CoresDiffer { leaf } => &format!("leaf {leaf:#x} of `cpuid` differs between this machine's cores"),
        AsksForFeatures { who } => &format!("{who} asks glibc for the processor's features"),
        LibraryForV4 => "the loader may pick a library that is built for x86-64-v4",
        LargeAllocation { mebibytes } =>
            &format!("allocating more than {mebibytes} MiB may fail, depending on the machine"),
        MappingDistance => "the outcome depends on how far apart two mappings lie, which the kernel decides",
        UnchartedAccess => "an access falls where only some systems have something mapped",
        FileSizeLimit => "the program writes a file that is larger than this machine's limit",
        InheritedDescriptor(number) => &format!("the program uses descriptor {number}, which it inherits from outside"),
        FilesNotGiven { verb, paths } => {
            let paths: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
            &format!("the program {verb} {}, which it was not given", paths.join(", "))
        }
        LargeFolder(most) => &format!("the program lists a folder of more than {most} entries, in any order"),
        FolderPosition =>
            "the run depends on the value of a position in a folder, which each file system picks in its own way",
        KernelFolder => "the run depends on the size or the link count of a folder of the kernel's",

        NeedsScheduler => "the run depends on its schedule, and this search does not try others",
        WeakMemory => "the processor may reorder two accesses to memory that other threads use",
        RacingCall => "a library call, or an instruction of several parts, races with another thread",
        ReusedBlock => "a block that was freed may have been handed to another thread",
        TooManyThreads(most) => &format!("the program starts more than {most} threads and processes"),
        TooManySwitches(most) => &format!("a run has more than {most} points at which threads may switch"),
        ManySchedules { states } => &format!("the search of schedules went through {}", count(*states, "state")),

        Error(message) => message,
        Killed { signal } => &format!("the analysis was ended by {signal}"),
        Internal(what) => &format!("{what}: this is a fault in surely"),
    };
    sentence.into()
}
