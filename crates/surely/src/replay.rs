//! From a question to real runs.

use std::time::Duration;

use surely_problem::{Channel, Event, Input, Platform, Problem};
use surely_replay::{Goal as RealGoal, InputFile, Replay, ReplayError};

use crate::goal::locate;
use crate::{Control, Error, Question, Source, Stance, Tally};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

impl Question {
    /// Runs the program for real on the given input, `runs` times or until `control` cancels, and counts
    /// the hits. Unlike [`Question::ask`], this lets the program do whatever the user can.
    ///
    /// The timeout applies to each run, and is 10 seconds by default. The other limits have no effect.
    /// A search, or a source that is controlled or pinned, is an error: a real run has its own luck.
    /// So is whatever describes a state or reads one: a start, a condition, an assumption, a set-up.
    pub fn replay(&self, runs: u64, control: &Control) -> Result<Tally, Error> {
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
        let event = plain_event(problem).ok_or_else(undescribed)?;
        if let Some((source, _)) =
            problem.stances.iter().find(|&(&source, &stance)| stance != real_stance(source))
        {
            return Err(Error::InvalidSetting(format!("`{source}` cannot be chosen in a real run")));
        }
        let image = self.open()?;
        let file = (problem.channel() == Channel::File).then(InputFile::new).transpose();
        let file =
            file.map_err(|error| Error::Replay(format!("cannot make a file for the input: {error}")))?;
        let replay = Replay {
            program: &problem.program,
            image: &image,
            arguments: &match &file {
                Some(file) => problem.arguments_with_file(&file.path()),
                None => problem.arguments_with_text(input),
            },
            input: if problem.channel() == Channel::Argument { &[] } else { input },
            input_file: file.as_ref(),
            goal: match event {
                Event::Place(place) => RealGoal::Place(locate(&image, place)?),
                Event::Exit(status) => RealGoal::Exit(*status),
                Event::ExitNonzero => RealGoal::ExitNonzero,
                Event::Print(text) => RealGoal::Print(text.clone()),
                Event::Return => return Err(undescribed()),
                Event::HeapError => {
                    let why = "a real run does not notice a heap error; run a build with -fsanitize=address";
                    return Err(Error::InvalidSetting(why.into()));
                }
                Event::Crash => RealGoal::Crash,
                Event::Hijack => RealGoal::Hijack,
            },
            avoid: problem.avoid.iter().map(|it| locate(&image, &it.place)).collect::<Result<_, _>>()?,
            sysroot: problem.sysroot.as_deref(),
            environment: &problem.env.clone().into_iter().collect::<Vec<_>>(),
            empty_environment: problem.env_unset,
            time_limit: problem.limits.timeout.unwrap_or(DEFAULT_TIME_LIMIT),
        };
        replay.count(runs, &control.cancel).map_err(|error| {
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

/// A real run has its own luck, and no faults are made for it.
fn real_stance(source: Source) -> Stance {
    if source.is_off_by_default() { Stance::Pinned(0) } else { Stance::Uncontrolled }
}

/// The goal of a problem that needs nothing but the program, run from its start.
fn plain_event(problem: &Problem) -> Option<&Event> {
    let [goal] = &problem.goals[..] else { return None };
    let is_plain = problem.platform == Platform::Linux
        && problem.from.is_none()
        && goal.condition.is_none()
        && problem.avoid.iter().all(|avoid| avoid.condition.is_none())
        && problem.variables.is_empty()
        && problem.setup.is_empty()
        && problem.assumptions.is_empty()
        && problem.replacements.is_empty();
    is_plain.then_some(&goal.event)
}
