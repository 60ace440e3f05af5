//! From the way in which a path has ended to the kind of its crash, and the stack that a report shows.

use surely_linux::{Caller, Harm, Misuse};
use surely_machine::Usage;
use surely_model::crash::{Access, Frame, Kind, innermost_own};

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

/// The functions from which a handler is called that then aborts.
const RAISERS: [(&str, Kind); 2] = [("panic_with_hook", Kind::Panic), ("__cxa_throw", Kind::Exception)];

/// The index of the innermost caller whose function has this in its name.
fn position_of(part: &str, callers: &[Caller]) -> Option<usize> {
    callers
        .iter()
        .position(|it| it.image.function_at(it.address).is_some_and(|(name, _)| name.contains(part)))
}

pub(crate) fn kind(harm: &Harm, callers: &[Caller]) -> Kind {
    // musl's check of the canary ends in a fault, and glibc's in an abort.
    if let Some(kind) = failed_check(callers) {
        return kind;
    }
    match *harm {
        Harm::Null(Usage::Read) => Kind::NullRead,
        Harm::Null(Usage::Write) => Kind::NullWrite,
        Harm::Null(Usage::Execute) => Kind::NullJump,
        Harm::Wild(Usage::Read) => Kind::WildRead,
        Harm::Wild(Usage::Write) => Kind::WildWrite,
        Harm::Wild(Usage::Execute) => Kind::WildJump,
        Harm::StackOverflow => Kind::StackOverflow,
        Harm::Division => Kind::Division,
        Harm::IllegalInstruction => Kind::IllegalInstruction,
        Harm::OtherSignal => Kind::Signal,
        Harm::Abort => RAISERS
            .iter()
            .find(|(name, _)| position_of(name, callers).is_some())
            .map_or(Kind::Abort, |it| it.1),
        Harm::Reported(kind, _) => kind,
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

pub(crate) fn access(misuse: Misuse) -> Access {
    let Misuse { size, offset, varies, object_size, object, allocated, freed, .. } = misuse;
    Access {
        size,
        offset,
        varies,
        object_size,
        object,
        allocated: own_frames(&allocated),
        freed: own_frames(&freed),
    }
}

/// The frames of the program and its libraries or, if there are none, the innermost of the C library.
pub(crate) fn stack(kind: Kind, callers: &[Caller]) -> Vec<Frame> {
    // A handler may be the program's own, and is not what went wrong.
    let raiser = RAISERS.iter().filter(|it| it.1 == kind).find_map(|(name, _)| position_of(name, callers));
    let mut own = own_frames(&callers[raiser.unwrap_or(0)..]);
    if let Some(index) = innermost_own(&own).filter(|_| kind.is_bad_access()) {
        let (address, is_innermost) =
            (own[index].address, index == 0 || own[index - 1].address != own[index].address);
        let caller = callers.iter().find(|it| it.address == address && !it.is_c_library);
        own[index].is_accessor = is_innermost && caller.is_some_and(|it| it.image.is_accessor(address));
    }
    if own.is_empty() { callers.iter().take(1).flat_map(frames).collect() } else { own }
}

fn own_frames(callers: &[Caller]) -> Vec<Frame> {
    let is_start = |caller: &Caller| {
        caller.address.wrapping_sub(caller.image.entry()) < START_CODE
            && caller.image.function_at(caller.address).is_none_or(|(name, _)| name == "_start")
    };
    let called = match callers {
        [called @ .., outermost] if is_start(outermost) => called,
        all => all,
    };
    called.iter().filter(|caller| !caller.is_c_library).flat_map(frames).collect()
}

pub(crate) fn frames(caller: &Caller) -> impl Iterator<Item = Frame> {
    caller.image.frames_at(caller.address).into_iter().map(|source| Frame {
        function: source.function,
        file: source.file.map(|file| file.display().to_string()),
        line: source.line,
        module: caller.path.file_name().unwrap_or_default().display().to_string(),
        address: caller.address,
        is_accessor: false,
    })
}
