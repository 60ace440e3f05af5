//! A question about a program, and the checks that come before any search.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use surely_image::Image;

use crate::{Answer, Control, Error, Goal, Place, Source, engine};

/// Which side a [`Source`] of luck is on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stance {
    /// A robust trigger must work for all its values.
    #[default]
    Uncontrolled,
    /// The trigger chooses its value: "what if the canary leaked?"
    Controlled,
    /// It has this one value: "what if ASLR is off?"
    Pinned(u64),
}

/// What the program reads from standard input.
#[derive(Clone, Debug)]
pub(crate) enum Input {
    Search { size: usize },
    Given(Vec<u8>),
}

/// Whether a program reaches a goal whatever its luck. Where a setting is given twice, the last holds.
#[derive(Clone, Debug)]
#[must_use]
pub struct Question {
    pub(crate) program: PathBuf,
    /// The arguments after the program's own name.
    pub(crate) arguments: Vec<OsString>,
    pub(crate) goal: Goal,
    pub(crate) input: Input,
    pub(crate) avoid: Vec<Place>,
    /// A source that is absent is uncontrolled.
    pub(crate) stances: BTreeMap<Source, Stance>,
    pub(crate) env_unset: bool,
    pub(crate) sysroot: Option<PathBuf>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) memory: Option<u64>,
    pub(crate) depth: Option<u64>,
}

impl Question {
    /// The most bytes that [`Question::search`] takes.
    pub const MAX_SEARCH_SIZE: usize = 1 << 20;
    /// The most bytes that [`Question::input`] takes.
    pub const MAX_INPUT_SIZE: usize = 16 << 20;

    /// Asks whether the program at this path reaches `goal`, on an empty standard input.
    pub fn new(program: impl Into<PathBuf>, goal: Goal) -> Self {
        Self {
            program: program.into(),
            arguments: Vec::new(),
            goal,
            input: Input::Given(Vec::new()),
            avoid: Vec::new(),
            stances: BTreeMap::new(),
            env_unset: false,
            sysroot: None,
            timeout: None,
            memory: None,
            depth: None,
        }
    }

    /// Adds arguments for the program.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Searches all standard inputs of exactly `size` bytes.
    pub fn search(mut self, size: usize) -> Self {
        self.input = Input::Search { size };
        self
    }

    /// Judges this one standard input.
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Input::Given(bytes.into());
        self
    }

    /// Adds a place where a run counts as a miss.
    pub fn avoid(mut self, place: Place) -> Self {
        self.avoid.push(place);
        self
    }

    /// Moves a source of luck to the other side, or gives it one value.
    pub fn stance(mut self, source: Source, stance: Stance) -> Self {
        self.stances.insert(source, stance);
        self
    }

    /// Gives the program an empty environment.
    pub fn unset_environment(mut self) -> Self {
        self.env_unset = true;
        self
    }

    /// Looks for the program's loader and shared libraries under this folder.
    pub fn sysroot(mut self, folder: impl Into<PathBuf>) -> Self {
        self.sysroot = Some(folder.into());
        self
    }

    /// Limits the time of the search.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Limits the memory of the search, in bytes.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = Some(bytes);
        self
    }

    /// Limits the instructions on any one path.
    pub fn depth(mut self, instructions: u64) -> Self {
        self.depth = Some(instructions);
        self
    }

    /// Finds the answer. The program is not run.
    pub fn ask(&self) -> Result<Answer, Error> {
        self.ask_with(&Control::default())
    }

    /// Finds the answer, in a search that can be watched and stopped.
    pub fn ask_with(&self, control: &Control) -> Result<Answer, Error> {
        let mut answer = engine::answer(self, Arc::new(self.open()?), control)?;
        answer.input_was_given = matches!(self.input, Input::Given(_));
        Ok(answer)
    }

    /// Reads the program, if the settings make sense.
    pub(crate) fn open(&self) -> Result<Image, Error> {
        self.validate().map_err(Error::InvalidSetting)?;
        Image::open(&self.program)
            .map_err(|error| Error::Program(format!("cannot use {}: {error}", self.program.display())))
    }

    fn validate(&self) -> Result<(), String> {
        let (size, limit) = match &self.input {
            Input::Search { size } => (*size, Self::MAX_SEARCH_SIZE),
            Input::Given(bytes) => (bytes.len(), Self::MAX_INPUT_SIZE),
        };
        if size > limit {
            return Err(format!("the input is larger than the limit of {} MiB", limit >> 20));
        }
        if let Some(marker) = self.arguments.iter().find_map(input_marker) {
            return Err(format!("`{marker}` is not supported yet; the input can only be standard input"));
        }
        match &self.sysroot {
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
