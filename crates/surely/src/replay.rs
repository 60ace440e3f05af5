//! From a question to real runs.

use std::time::Duration;

use surely_problem::{Event, Input};
use surely_replay::{Goal as RealGoal, Replay, ReplayError};

use crate::goal::locate;
use crate::{Control, Error, Question, Stance, Tally};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

impl Question {
    /// Runs the program for real on the given input, `runs` times or until `control` cancels, and counts
    /// the hits. Unlike [`Question::ask`], this lets the program do whatever the user can.
    ///
    /// The timeout applies to each run, and is 10 seconds by default. The other limits have no effect.
    /// A search, or a source that is controlled or pinned, is an error: a real run has its own luck.
    pub fn replay(&self, runs: u64, control: &Control) -> Result<Tally, Error> {
        let problem = &self.problem;
        let Input::Given(input) = &problem.input else {
            return Err(Error::InvalidSetting("a real run needs a given input".into()));
        };
        if let Some((source, _)) = problem.stances.iter().find(|&(_, &stance)| stance != Stance::Uncontrolled)
        {
            return Err(Error::InvalidSetting(format!("`{source}` cannot be chosen in a real run")));
        }
        let image = self.open()?;
        let replay = Replay {
            program: &problem.program,
            image: &image,
            arguments: &problem.arguments,
            input,
            goal: match &problem.goals[0].event {
                Event::Place(place) => RealGoal::Place(locate(&image, place)?),
                Event::Exit(status) => RealGoal::Exit(*status),
                Event::ExitNonzero => RealGoal::ExitNonzero,
                Event::Return => return Err(Error::InvalidSetting("a real run has no `return`".into())),
                Event::Crash => RealGoal::Crash,
                Event::Hijack => RealGoal::Hijack,
            },
            avoid: problem.avoid.iter().map(|it| locate(&image, &it.place)).collect::<Result<_, _>>()?,
            sysroot: problem.sysroot.as_deref(),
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
