//! From a question to real runs.

use std::time::Duration;

use surely_replay::{Goal as RealGoal, Replay, ReplayError};

use crate::question::Input;
use crate::{Control, Error, Goal, Question, Stance, Tally};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

impl Question {
    /// Runs the program for real on the given input, `runs` times or until `control` cancels, and counts
    /// the hits. Unlike [`Question::ask`], this lets the program do whatever the user can.
    ///
    /// The timeout applies to each run, and is 10 seconds by default. The other limits have no effect.
    /// A search, or a source that is controlled or pinned, is an error: a real run has its own luck.
    pub fn replay(&self, runs: u64, control: &Control) -> Result<Tally, Error> {
        let Input::Given(input) = &self.input else {
            return Err(Error::InvalidSetting("a real run needs a given input".into()));
        };
        if let Some((source, _)) = self.stances.iter().find(|&(_, &stance)| stance != Stance::Uncontrolled) {
            return Err(Error::InvalidSetting(format!("`{source}` cannot be chosen in a real run")));
        }
        let image = self.open()?;
        let replay = Replay {
            program: &self.program,
            image: &image,
            arguments: &self.arguments,
            input,
            goal: match &self.goal {
                Goal::Place(place) => RealGoal::Place(place.locate(&image)?),
                Goal::Exit(status) => RealGoal::Exit(*status),
                Goal::ExitNonzero => RealGoal::ExitNonzero,
                Goal::Crash => RealGoal::Crash,
                Goal::Hijack => RealGoal::Hijack,
            },
            avoid: self.avoid.iter().map(|place| place.locate(&image)).collect::<Result<_, _>>()?,
            sysroot: self.sysroot.as_deref(),
            empty_environment: self.env_unset,
            time_limit: self.timeout.unwrap_or(DEFAULT_TIME_LIMIT),
        };
        replay.count(runs, &control.cancel).map_err(|error| {
            let message = format!("cannot run {}: {error}", self.program.display());
            match error {
                ReplayError::MissingLoader(_) | ReplayError::LoaderFailed => Error::MissingLibrary(message),
                ReplayError::MissingImport(_) => Error::Place(message),
                ReplayError::NotAProcess(_) => Error::Program(message),
                _ => Error::Replay(message),
            }
        })
    }
}
