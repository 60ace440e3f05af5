//! From a problem to real runs.

use std::ffi::OsString;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use surely_linux::Instrumentation;
use surely_model::{Channel, Error, Goal, Input, Problem, Source, Stance, Tally};

use crate::places::coverage;
use crate::{InputFile, Replay, ReplayError, Scratch, Stdin};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);
const DEFAULT_NAME: &str = "surely-input";
/// libFuzzer, and the sanitizer's runtime that comes with it, would turn these signals into an exit.
const LIBFUZZER_FLAGS: [&str; 5] =
    ["-handle_segv=0", "-handle_bus=0", "-handle_abrt=0", "-handle_ill=0", "-handle_fpe=0"];
const SANITIZER_OPTIONS: (&str, &str) = ("UBSAN_OPTIONS", "handle_segv=0:handle_sigbus=0:handle_sigfpe=0");

/// Runs the program `runs` times on the given input, or until `cancel` is set, and counts the hits.
pub fn replay(
    problem: &Problem,
    scratch: Option<&Scratch>,
    runs: u64,
    cancel: &AtomicBool,
) -> Result<Tally, Error> {
    let input = match &problem.input {
        Input::None => &[][..],
        Input::Given(bytes) => bytes,
        Input::Search(_) => return Err(Error::InvalidSetting("a real run needs a given input".into())),
    };
    let undescribed = || {
        let needs =
            "a Linux process, one goal other than `return`, and no start, condition or described state";
        Error::InvalidSetting(format!("a real run needs {needs}"))
    };
    let goal = problem.plain_goal().filter(|_| problem.assumptions.is_empty()).ok_or_else(undescribed)?;
    let mut chosen = problem.stances.iter().filter(|&(&source, &stance)| !is_real(source, stance));
    if let Some(source) = chosen.next().map(|it| *it.0).or(problem.start_time.as_ref().map(|_| Source::Time))
    {
        return Err(Error::InvalidSetting(format!("`{source}` cannot be chosen in a real run")));
    }
    let image = surely_analysis::open(problem)?;
    // A sanitizer, which the analysis refuses, is no obstacle to a real run.
    let fuzzer = Instrumentation::of(&image).unwrap_or_default();
    let (environment, empty_environment) = environment(problem, &fuzzer);
    let name = problem.input_name.as_deref().unwrap_or(DEFAULT_NAME.as_ref());
    let needs_file = problem.channel() == Channel::File || fuzzer.has_harness();
    let file = needs_file.then(|| InputFile::new(name)).transpose();
    let file = file.map_err(|error| Error::Replay(format!("cannot make a file for the input: {error}")))?;
    match goal {
        Goal::Place(_) | Goal::Exit(_) | Goal::ExitNonzero | Goal::Crash | Goal::Hijack | Goal::Print(_) => {}
        Goal::HeapError => {
            let why = "a real run does not notice a heap error; run a build with -fsanitize=address";
            return Err(Error::InvalidSetting(why.into()));
        }
        _ => return Err(undescribed()),
    }
    let locate = |place| coverage(&image, place).map(|coverage| coverage.sure_addresses());
    let replay = Replay {
        program: &problem.program,
        image: &image,
        arguments: &arguments(problem, &fuzzer, file.as_ref(), input),
        input: if problem.channel() == Channel::Argument && file.is_none() { &[] } else { input },
        input_file: file.as_ref(),
        stdin: match problem.stances.get(&Source::Stdin) {
            Some(&Stance::PIPE) => Some(Stdin::Pipe),
            Some(&Stance::FILE) => Some(Stdin::File),
            _ => None,
        },
        scratch,
        goal: goal.clone(),
        goal_at: goal.place().map(locate).transpose()?,
        avoid: problem.avoid.iter().map(|it| locate(&it.place)).collect::<Result<_, _>>()?,
        crash_status: fuzzer.has_libfuzzer().then_some(Instrumentation::CRASH_STATUS),
        sysroot: problem.sysroot.as_deref(),
        environment: &environment,
        empty_environment,
        time_limit: problem.limits.timeout.unwrap_or(DEFAULT_TIME_LIMIT),
    };
    replay.count(runs, cancel).map_err(|error| {
        let message = format!("cannot run {}: {error}", problem.program.display());
        match error {
            ReplayError::MissingLoader(_) | ReplayError::LoaderFailed => Error::MissingLibrary(message),
            ReplayError::MissingImport(_) => Error::Place(message),
            ReplayError::NotAProcess(_) => Error::Program(message),
            _ => Error::Replay(message),
        }
    })
}

/// A fuzzer's driver calls its harness once on each file that it is given.
fn arguments(
    problem: &Problem,
    fuzzer: &Instrumentation,
    file: Option<&InputFile>,
    input: &[u8],
) -> Vec<OsString> {
    let Some(path) = file.map(InputFile::path) else { return problem.arguments_with_text(input) };
    let mut arguments = problem.arguments_with_file(&path);
    if fuzzer.has_libfuzzer() {
        arguments.extend(LIBFUZZER_FLAGS.map(OsString::from));
    }
    if problem.channel() != Channel::File {
        arguments.push(path.into());
    }
    arguments
}

/// The variables to set, and whether they are the only ones.
fn environment(problem: &Problem, fuzzer: &Instrumentation) -> (Vec<(OsString, OsString)>, bool) {
    let is_runtimes = |(name, _): &(OsString, OsString)| fuzzer.unsets(name.as_encoded_bytes());
    let filters = !problem.env_unset && std::env::vars_os().any(|pair| is_runtimes(&pair));
    let inherited = std::env::vars_os().filter(|pair| filters && !is_runtimes(pair));
    let options = fuzzer.has_libfuzzer().then(|| (SANITIZER_OPTIONS.0.into(), SANITIZER_OPTIONS.1.into()));
    (inherited.chain(options).chain(problem.env.clone()).collect(), problem.env_unset || filters)
}

/// A real run has its own luck, and no faults are made for it.
fn is_real(source: Source, stance: Stance) -> bool {
    match stance {
        Stance::Uncontrolled => !source.is_off_by_default(),
        Stance::Pinned(value) => source == Source::Stdin || source.is_off_by_default() && value == 0,
        _ => false,
    }
}
