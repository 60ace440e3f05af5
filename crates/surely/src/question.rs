//! A question about a program, and the checks that come before any search.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use surely_image::Image;
use surely_problem::{Avoid, Input, Problem};

use crate::{Algorithm, Answer, Control, Error, Goal, Place, Scope, Source, Stance, engine};

/// Whether a program reaches a goal whatever its luck. Where a setting is given twice, the last holds.
#[derive(Clone, Debug)]
#[must_use]
pub struct Question {
    pub(crate) problem: Problem,
}

impl Question {
    /// The most bytes that [`Question::search`] takes.
    pub const MAX_SEARCH_SIZE: usize = 1 << 20;
    /// The most bytes that [`Question::input`] takes.
    pub const MAX_INPUT_SIZE: usize = 16 << 20;

    /// Asks whether the program at this path reaches `goal`, on an empty standard input.
    pub fn new(program: impl Into<PathBuf>, goal: Goal) -> Self {
        let (goals, input) = (vec![surely_problem::Goal::new(goal.event())], Input::Given(Vec::new()));
        Self { problem: Problem { program: program.into(), goals, input, ..Problem::default() } }
    }

    /// Adds arguments for the program.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.problem.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Searches all standard inputs of exactly `size` bytes.
    pub fn search(mut self, size: usize) -> Self {
        self.problem.input = Input::Search { size };
        self
    }

    /// Judges this one standard input.
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.problem.input = Input::Given(bytes.into());
        self
    }

    /// Adds a place where a run counts as a miss.
    pub fn avoid(mut self, place: Place) -> Self {
        self.problem.avoid.push(Avoid { place: place.0, condition: None });
        self
    }

    /// Moves a source of luck to the other side, or gives it one value.
    pub fn stance(mut self, source: Source, stance: Stance) -> Self {
        self.problem.stances.insert(source, stance);
        self
    }

    /// Gives the program an empty environment.
    pub fn unset_environment(mut self) -> Self {
        self.problem.env_unset = true;
        self
    }

    /// Looks for the program's loader and shared libraries under this folder.
    pub fn sysroot(mut self, folder: impl Into<PathBuf>) -> Self {
        self.problem.sysroot = Some(folder.into());
        self
    }

    /// Limits the time of the search.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.problem.limits.timeout = Some(limit);
        self
    }

    /// Limits the memory of the search, in bytes.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.problem.limits.memory = Some(bytes);
        self
    }

    /// Limits the instructions on any one path.
    pub fn depth(mut self, instructions: u64) -> Self {
        self.problem.limits.depth = Some(instructions);
        self
    }

    /// Finds the answer. The program is not run.
    pub fn ask(&self) -> Result<Answer, Error> {
        self.ask_with(&Control::default())
    }

    /// Finds the answer, in a search that can be watched and stopped.
    pub fn ask_with(&self, control: &Control) -> Result<Answer, Error> {
        let mut answer = engine::answer(&self.problem, Arc::new(self.open()?), control)?;
        answer.scope = match self.problem.input {
            Input::None => Scope::Variables,
            Input::Search { .. } => Scope::Inputs,
            Input::Given(_) => Scope::GivenInput,
        };
        answer.robustness_was_asked = !matches!(self.problem.algorithm, Algorithm::Se | Algorithm::Bmc);
        Ok(answer)
    }

    /// Reads the program, if the settings make sense.
    pub(crate) fn open(&self) -> Result<Image, Error> {
        self.validate().map_err(Error::InvalidSetting)?;
        Image::open(&self.problem.program).map_err(|error| {
            Error::Program(format!("cannot use {}: {error}", self.problem.program.display()))
        })
    }

    fn validate(&self) -> Result<(), String> {
        let (size, limit) = match &self.problem.input {
            Input::None => (0, 0),
            Input::Search { size } => (*size, Self::MAX_SEARCH_SIZE),
            Input::Given(bytes) => (bytes.len(), Self::MAX_INPUT_SIZE),
        };
        if size > limit {
            return Err(format!("the input is larger than the limit of {} MiB", limit >> 20));
        }
        if let Some(marker) = self.problem.arguments.iter().find_map(input_marker) {
            return Err(format!("`{marker}` is not supported yet; the input can only be standard input"));
        }
        match &self.problem.sysroot {
            Some(folder) if !folder.is_dir() => {
                Err(format!("the sysroot {} is not a folder", folder.display()))
            }
            _ => Ok(()),
        }
    }
}

/// The mark in `argument` that stands for the input, as fuzzers write it.
fn input_marker(argument: &OsString) -> Option<&'static str> {
    let argument = argument.to_string_lossy();
    let file = ["@@", "___FILE___"].into_iter().find(|marker| argument.contains(marker));
    file.or((argument == "@arg" || argument.ends_with("=@arg")).then_some("@arg"))
}
