//! From a problem to real runs.

use std::ffi::OsString;
use std::sync::atomic::AtomicBool;

use surely_image::Machine;
use surely_linux::Instrumentation;
use surely_model::schedule::{Forced, Schedule};
use surely_model::{Channel, Error, Goal, Input, Problem, Source, Stance, Tally};

use crate::places::coverage;
use crate::run::Outcome;
use crate::{InputFile, Replay, ReplayError, Scratch};

const DEFAULT_NAME: &str = "surely-input";
/// libFuzzer would turn these signals into an exit.
const LIBFUZZER_FLAGS: [&str; 5] =
    ["-handle_segv=0", "-handle_bus=0", "-handle_abrt=0", "-handle_ill=0", "-handle_fpe=0"];

/// Runs the program `runs` times on the given input, or until `cancel` is set, and counts the hits.
pub fn replay(
    problem: &Problem,
    scratch: Option<&Scratch>,
    runs: u64,
    cancel: &AtomicBool,
) -> Result<Tally, Error> {
    count(problem, None, scratch, runs, cancel).map(|forced| forced.tally)
}

/// As [`replay`], with the threads of each run held to a schedule.
pub fn force(
    problem: &Problem,
    schedule: &Schedule,
    runs: u64,
    cancel: &AtomicBool,
) -> Result<Forced, Error> {
    count(problem, Some(schedule), None, runs, cancel)
}

fn count(
    problem: &Problem,
    schedule: Option<&Schedule>,
    scratch: Option<&Scratch>,
    runs: u64,
    cancel: &AtomicBool,
) -> Result<Forced, Error> {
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
    if schedule.is_some() && image.machine() != Machine::X86_64 {
        return Err(Error::InvalidSetting("a schedule can be forced only on a program for x86-64".into()));
    }
    // A sanitizer, which the analysis refuses, is no obstacle to a real run.
    let fuzzer = Instrumentation::of(&image).unwrap_or_default();
    let name = problem.input_name.as_deref().unwrap_or(DEFAULT_NAME.as_ref());
    let needs_file = problem.channel() == Channel::File || fuzzer.has_harness();
    let no_file = |error| Error::Replay(format!("cannot make a file for the input: {error}"));
    let input_file = needs_file.then(|| InputFile::new(name)).transpose().map_err(no_file)?;
    match goal {
        Goal::Place(_)
        | Goal::Exit(_)
        | Goal::ExitNonzero
        | Goal::Crash
        | Goal::Hijack
        | Goal::Print(_)
        | Goal::Deadlock => {}
        Goal::HeapError => {
            let why = "a real run does not notice a heap error; run a build with -fsanitize=address";
            return Err(Error::InvalidSetting(why.into()));
        }
        _ => return Err(undescribed()),
    }
    let avoided = problem.avoid.iter().map(|avoid| (&avoid.place, Outcome::Miss));
    let places = goal.place().map(|place| (place, Outcome::Hit)).into_iter().chain(avoided);
    let places = places.map(|(place, outcome)| Ok((coverage(&image, place)?.sure_addresses(), outcome)));
    let places = places.collect::<Result<_, Error>>()?;
    let arguments = arguments(problem, &fuzzer, input_file.as_ref(), input);
    let input = if problem.channel() == Channel::Argument && input_file.is_none() { &[] } else { input };
    let replay = Replay {
        problem,
        goal,
        image: &image,
        schedule,
        places,
        arguments,
        input,
        input_file,
        scratch,
        fuzzer,
        cancel,
    };
    replay.count(runs).map_err(|error| {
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

/// A real run has its own luck, and no faults are made for it.
fn is_real(source: Source, stance: Stance) -> bool {
    match stance {
        Stance::Uncontrolled => !source.is_off_by_default(),
        Stance::Pinned(value) => source == Source::Stdin || source.is_off_by_default() && value == 0,
        _ => false,
    }
}
