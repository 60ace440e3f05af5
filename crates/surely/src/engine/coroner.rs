//! A process that is watched for how and where its paths crash.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use surely_linux::{Caller, Harm, HeapError, Linux, Process};
use surely_machine::{Address, Engine, LUCK, Machine, Outcome, Path, System, Usage, Value, World};
use surely_odds::{Counter, Fates};
use surely_solver::{Interrupt, Model};
use surely_term::Term;
use surely_triage::{Frame, Kind, cause};

/// Beyond this many ways to crash, one input's further ones are not told apart.
const MOST_WEIGHED: usize = 16;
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

/// One way to crash, and the runs that do.
pub(super) struct Site {
    pub kind: Kind,
    pub stack: Vec<Frame>,
    cause: String,
    runs: Term,
}

pub(super) struct Coroner<'a> {
    linux: &'a Linux,
    /// If there is one, a crash with any other cause is a miss.
    wanted: Option<&'a str>,
    sites: Mutex<Vec<Site>>,
    has_env_luck: AtomicBool,
    may_survive: AtomicBool,
}

impl<'a> Coroner<'a> {
    pub fn new(linux: &'a Linux, wanted: Option<&'a str>) -> Self {
        Self { linux, wanted, sites: Mutex::default(), has_env_luck: false.into(), may_survive: false.into() }
    }

    /// Whether some path has asked for an environment variable that is left to luck.
    pub fn has_env_luck(&self) -> bool {
        self.has_env_luck.load(Ordering::Relaxed)
    }

    /// Whether some run ends in an error that only the analysis is sure to notice.
    pub fn may_survive(&self) -> bool {
        self.may_survive.load(Ordering::Relaxed)
    }

    /// The way in which the most runs are known to crash.
    pub fn likeliest(self) -> Option<Site> {
        let (world, interrupt) = (self.linux.world(), Interrupt::new());
        let mut sites = self.sites.into_inner().expect("no thread has panicked");
        if sites.len() <= 1 {
            return sites.pop();
        }
        let mut counter = Counter::new(&world.terms, &*world.bases, LUCK, &interrupt);
        let mut chance = |hits| {
            let fates = Fates { hits, misses: world.terms.not(hits), excluded: Term::FALSE };
            counter.odds(fates, &Model::default()).map_or(0.0, |odds| odds.low)
        };
        let weighed = sites.into_iter().take(MOST_WEIGHED).map(|site| (chance(site.runs), site));
        weighed.min_by(|(left, _), (right, _)| right.total_cmp(left)).map(|(_, site)| site)
    }

    /// Notes a path that has crashed, and tells whether that counts.
    fn record(&self, path: &Path<Process>, engine: &mut Engine<'_>) -> bool {
        let Some(harm) = self.linux.harm(path, engine) else { return self.wanted.is_none() };
        let callers = self.linux.call_stack(&path.machine);
        let (kind, stack) = (kind(harm, &callers), stack(&callers));
        let (cause, runs) = (cause(kind, &stack), path.condition());
        if let Some(wanted) = self.wanted {
            return cause == wanted;
        }
        self.may_survive.fetch_or(path.state.heap_error().is_some(), Ordering::Relaxed);
        let mut sites = self.sites.lock().expect("no thread has panicked");
        match sites.iter_mut().find(|site| site.cause == cause) {
            Some(site) => site.runs = engine.world.terms.or(site.runs, runs),
            None => sites.push(Site { kind, stack, cause, runs }),
        }
        true
    }
}

impl System for Coroner<'_> {
    type State = Process;

    fn advance(&self, path: &mut Path<Process>, engine: &mut Engine<'_>, fuel: u64) -> Outcome {
        let outcome = self.linux.advance(path, engine, fuel);
        self.has_env_luck.fetch_or(path.state.has_env_luck(), Ordering::Relaxed);
        match outcome {
            Outcome::Hit if !self.record(path, engine) => Outcome::Miss,
            other => other,
        }
    }

    fn depth(&self, path: &Path<Process>) -> u64 {
        self.linux.depth(path)
    }

    fn can_merge(&self, left: &Process, right: &Process) -> bool {
        self.linux.can_merge(left, right)
    }

    fn merge(&self, world: &World, left: &mut Process, right: Process, selector: Value) {
        self.linux.merge(world, left, right, selector);
    }

    fn has_goal_at(&self, machine: &Machine, address: Address) -> bool {
        self.linux.has_goal_at(machine, address)
    }

    fn describe(&self, path: &Path<Process>) -> String {
        self.linux.describe(path)
    }
}

fn kind(harm: Harm, callers: &[Caller]) -> Kind {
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
fn stack(callers: &[Caller]) -> Vec<Frame> {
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
