//! From the way in which a path has ended to the kind of its crash, and the stack that a report shows.

use surely_linux::{Caller, Harm, HeapError};
use surely_machine::Usage;
use surely_model::crash::{Frame, Kind};

/// No start-up code is longer.
const START_CODE: u64 = 64;
/// The C library's functions that report a failed check. The first calls [`REPORTER`].
const CHECKS: [(&str, Kind); 4] = [
    ("__stack_chk_fail", Kind::SmashedCanary),
    (REPORTER, Kind::FortifyFailure),
    ("__chk_fail", Kind::FortifyFailure),
    ("__assert", Kind::Assertion),
];
const REPORTER: &str = "__fortify_fail";

pub(crate) fn kind(harm: Harm, callers: &[Caller]) -> Kind {
    // musl's check of the canary ends in a fault, and glibc's in an abort.
    if let Some(kind) = failed_check(callers) {
        return kind;
    }
    match harm {
        Harm::Null(Usage::Read) => Kind::NullRead,
        Harm::Null(Usage::Write) => Kind::NullWrite,
        Harm::Null(Usage::Execute) => Kind::NullJump,
        Harm::Wild(Usage::Read) | Harm::Heap(HeapError::StrayAccess) => Kind::WildRead,
        Harm::Wild(Usage::Write) => Kind::WildWrite,
        Harm::Wild(Usage::Execute)
        | Harm::Heap(HeapError::OutOfBounds(Usage::Execute) | HeapError::UseAfterFree(Usage::Execute)) => {
            Kind::WildJump
        }
        Harm::Heap(HeapError::OutOfBounds(Usage::Read)) => Kind::HeapOverflowRead,
        Harm::Heap(HeapError::OutOfBounds(Usage::Write)) => Kind::HeapOverflowWrite,
        Harm::Heap(HeapError::UseAfterFree(Usage::Read)) => Kind::UseAfterFreeRead,
        Harm::Heap(HeapError::UseAfterFree(Usage::Write)) => Kind::UseAfterFreeWrite,
        Harm::Heap(HeapError::DoubleFree) => Kind::DoubleFree,
        Harm::Heap(HeapError::BadFree) => Kind::BadFree,
        Harm::StackOverflow => Kind::StackOverflow,
        Harm::Division => Kind::Division,
        Harm::IllegalInstruction => Kind::IllegalInstruction,
        Harm::OtherSignal => Kind::Signal,
        Harm::Abort => Kind::Abort,
        Harm::HarnessExit => Kind::HarnessExit,
        Harm::InputOverwritten => Kind::InputOverwritten,
    }
}

fn failed_check(callers: &[Caller]) -> Option<Kind> {
    let in_library = callers.iter().take_while(|caller| caller.is_c_library);
    let names: Vec<&str> = in_library.filter_map(|it| Some(it.image.function_at(it.address)?.0)).collect();
    // Where the canary's check ends in a call to the very next instruction, it leaves no frame of its own.
    if names.last() == Some(&REPORTER) {
        return Some(Kind::SmashedCanary);
    }
    CHECKS.iter().find(|(check, _)| names.iter().any(|name| name.contains(check))).map(|&(_, kind)| kind)
}

/// The frames of the program and its libraries or, if there are none, the innermost of the C library.
pub(crate) fn stack(callers: &[Caller]) -> Vec<Frame> {
    let is_start = |caller: &Caller| {
        caller.address.wrapping_sub(caller.image.entry()) < START_CODE
            && caller.image.function_at(caller.address).is_none_or(|(name, _)| name == "_start")
    };
    let called = match callers {
        [called @ .., outermost] if is_start(outermost) => called,
        all => all,
    };
    let own: Vec<Frame> = called.iter().filter(|caller| !caller.is_c_library).flat_map(frames).collect();
    if own.is_empty() { callers.iter().take(1).flat_map(frames).collect() } else { own }
}

fn frames(caller: &Caller) -> impl Iterator<Item = Frame> {
    caller.image.frames_at(caller.address).into_iter().map(|source| Frame {
        function: source.function,
        file: source.file.map(|file| file.display().to_string()),
        line: source.line,
        module: caller.path.file_name().unwrap_or_default().display().to_string(),
        address: caller.address,
    })
}
