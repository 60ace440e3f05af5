//! From a question to real runs.

mod places;

use std::ffi::OsString;
use std::time::Duration;

use surely_linux::Instrumentation;
use surely_model::{Channel, Goal, Input, Problem};
use surely_replay::{Goal as RealGoal, InputFile, Replay, ReplayError, Scratch, Stdin};

use self::places::locate;
use crate::{Control, Error, Question, Source, Stance, Tally};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);
const DEFAULT_NAME: &str = "surely-input";
/// libFuzzer, and the sanitizer's runtime that comes with it, would turn these signals into an exit.
const LIBFUZZER_FLAGS: [&str; 5] =
    ["-handle_segv=0", "-handle_bus=0", "-handle_abrt=0", "-handle_ill=0", "-handle_fpe=0"];
const SANITIZER_OPTIONS: (&str, &str) = ("UBSAN_OPTIONS", "handle_segv=0:handle_sigbus=0:handle_sigfpe=0");

impl Question {
    /// Runs the program for real on the given input, `runs` times or until `control` cancels, and counts
    /// the hits. Unlike [`Question::ask`], this lets the program do whatever the user can.
    ///
    /// The timeout applies to each run, and is 10 seconds by default. The other limits have no effect.
    /// A search, or a source that is controlled or pinned, is an error: a real run has its own luck. Only
    /// standard input can be pinned; otherwise it is a pipe and a file by turns. The machine is this one.
    /// So is whatever describes a state or reads one: a start, a condition, an assumption, a set-up.
    pub fn replay(&self, runs: u64, control: &Control) -> Result<Tally, Error> {
        self.replay_in(None, runs, control)
    }

    pub(crate) fn replay_in(
        &self,
        scratch: Option<&Scratch>,
        runs: u64,
        control: &Control,
    ) -> Result<Tally, Error> {
        let problem = &self.problem;
        let input = match &problem.input {
            Input::None => &[][..],
            Input::Given(bytes) => bytes,
            Input::Search(_) => {
                return Err(Error::InvalidSetting("a real run needs a given input".into()));
            }
        };
        let undescribed = || {
            let needs =
                "a Linux process, one goal other than `return`, and no start, condition or described state";
            Error::InvalidSetting(format!("a real run needs {needs}"))
        };
        let goal = self.plain_goal().filter(|_| problem.assumptions.is_empty()).ok_or_else(undescribed)?;
        let mut chosen = problem.stances.iter().filter(|&(&source, &stance)| !is_real(source, stance));
        if let Some(source) =
            chosen.next().map(|it| *it.0).or(problem.start_time.as_ref().map(|_| Source::Time))
        {
            return Err(Error::InvalidSetting(format!("`{source}` cannot be chosen in a real run")));
        }
        let image = surely_analysis::open(&self.problem)?;
        // A sanitizer, which the analysis refuses, is no obstacle to a real run.
        let fuzzer = Instrumentation::of(&image).unwrap_or_default();
        let (environment, empty_environment) = environment(problem, &fuzzer);
        let name = problem.input_name.as_deref().unwrap_or(DEFAULT_NAME.as_ref());
        let file = (problem.channel() == Channel::File || fuzzer.has_harness())
            .then(|| InputFile::new(name))
            .transpose();
        let file =
            file.map_err(|error| Error::Replay(format!("cannot make a file for the input: {error}")))?;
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
            goal: match goal {
                Goal::Place(place) => RealGoal::Place(locate(&image, place)?),
                Goal::Exit(status) => RealGoal::Exit(*status),
                Goal::ExitNonzero => RealGoal::ExitNonzero,
                Goal::Print(text) => RealGoal::Print(text.clone()),
                Goal::HeapError => {
                    let why = "a real run does not notice a heap error; run a build with -fsanitize=address";
                    return Err(Error::InvalidSetting(why.into()));
                }
                Goal::Crash if fuzzer.has_libfuzzer() => RealGoal::CrashOrExit(Instrumentation::CRASH_STATUS),
                Goal::Crash => RealGoal::Crash,
                Goal::Hijack => RealGoal::Hijack,
                _ => return Err(undescribed()),
            },
            avoid: problem.avoid.iter().map(|it| locate(&image, &it.place)).collect::<Result<_, _>>()?,
            sysroot: problem.sysroot.as_deref(),
            environment: &environment,
            empty_environment,
            time_limit: problem.limits.timeout.unwrap_or(DEFAULT_TIME_LIMIT),
        };
        replay.count(runs, control.cancel_flag()).map_err(|error| {
            let message = format!("cannot run {}: {error}", problem.program.display());
            match error {
                ReplayError::MissingLoader(_) | ReplayError::LoaderFailed => Error::MissingLibrary(message),
                ReplayError::MissingImport(_) => Error::Place(message),
                ReplayError::NotAProcess(_) => Error::Program(message),
                _ => Error::Replay(message),
            }
        })
    }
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
