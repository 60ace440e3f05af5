//! From options to a [`Question`].

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use surely::{Question, Source, Stance};
use surely_problem::Input;

use crate::Failure;
use crate::arguments::{Analysis, Inputs, Luck, Program, Subject};
use crate::values::Pin;

impl Subject {
    pub fn question(&self) -> Result<Question, Failure> {
        let goal = self.goal.clone().ok_or("give --goal")?;
        self.apply(Question::new(PathBuf::new(), goal))
    }

    /// Overrides what a question has with what was given.
    pub fn apply(&self, question: Question) -> Result<Question, Failure> {
        let question = self.goal.iter().cloned().fold(self.program.apply(question)?, Question::goal);
        Ok(self.avoid.iter().cloned().fold(question, Question::avoid))
    }
}

impl Program {
    pub fn apply(&self, mut question: Question) -> Result<Question, Failure> {
        if let Some((program, arguments)) = self.command.split_first() {
            question = question.program(find_program(program)?).arguments(arguments);
        }
        let question = self.env.iter().fold(question, |question, (name, value)| question.env(name, value));
        let question = self.file.iter().fold(question, Question::file);
        Ok(self.sysroot.iter().fold(question, Question::sysroot))
    }
}

impl Inputs {
    pub fn apply(self, mut question: Question) -> Result<Question, Failure> {
        if let Some(path) = &self.seed {
            question = question.seed(read("seed", path, Input::MAX_SEARCHED)?);
        }
        if !self.free.is_empty() {
            question = question.free(self.free);
        }
        Ok(self.size.into_iter().fold(question, Question::search_sizes))
    }
}

impl Analysis {
    pub fn apply(&self, mut question: Question) -> Result<Question, Failure> {
        question = self.luck.apply(question)?;
        question = self.algorithm.into_iter().fold(question, Question::algorithm);
        question = self.from.iter().cloned().fold(question, Question::start_at);
        question = self.condition.as_deref().into_iter().try_fold(question, Question::only_if)?;
        question = self.assume.iter().map(String::as_str).try_fold(question, Question::assume)?;
        question = self.timeout.into_iter().fold(question, Question::timeout);
        question = self.memory.into_iter().fold(question, Question::memory);
        question = self.jobs.into_iter().fold(question, Question::jobs);
        Ok(self.depth.into_iter().fold(question, Question::depth))
    }
}

impl Luck {
    pub fn apply(&self, mut question: Question) -> Result<Question, Failure> {
        self.refuse_conflicts()?;
        question =
            self.stances().fold(question, |question, (source, stance)| question.stance(source, stance));
        if self.pin.contains(&Pin::UnsetEnvironment) {
            question = question.unset_environment();
        }
        Ok(self.allocator.into_iter().fold(question, Question::allocator))
    }

    fn stances(&self) -> impl Iterator<Item = (Source, Stance)> {
        let controlled = self.control.iter().map(|&source| (source, Stance::Controlled));
        let uncontrolled = self.uncontrolled.iter().map(|&source| (source, Stance::Uncontrolled));
        let pinned = self.pin.iter().filter_map(|pin| match *pin {
            Pin::Value(source, value) => Some((source, Stance::Pinned(value))),
            Pin::UnsetEnvironment => None,
        });
        controlled.chain(uncontrolled).chain(pinned)
    }

    fn refuse_conflicts(&self) -> Result<(), Failure> {
        let mut seen = BTreeMap::new();
        let is_unset = |source| source == Source::Env && self.pin.contains(&Pin::UnsetEnvironment);
        match self.stances().find(|&(source, stance)| is_unset(source) || *seen.entry(source).or_insert(stance) != stance) {
            Some((source, _)) => Err(format!(
                "the options for `{source}` conflict; give it one of --control, --uncontrolled and --pin, once"
            )
            .into()),
            None => Ok(()),
        }
    }
}

/// Applies one `--pin` of `replay`. The library refuses those that a real run cannot have.
pub fn apply_pin(question: Question, pin: Pin) -> Question {
    match pin {
        Pin::Value(source, value) => question.stance(source, Stance::Pinned(value)),
        Pin::UnsetEnvironment => question.unset_environment(),
    }
}

/// The bytes of `--input`.
pub fn read_input(path: Option<&Path>) -> Result<Vec<u8>, Failure> {
    path.map_or(Ok(Vec::new()), |path| read("input", path, Input::MAX_GIVEN))
}

fn read(what: &str, path: &Path, limit: usize) -> Result<Vec<u8>, Failure> {
    Input::read(path, limit)
        .map_err(|error| format!("cannot read the {what} {}: {error}", path.display()).into())
}

/// Finds a program as a shell would: on `PATH`, unless its name has a slash.
fn find_program(name: &OsStr) -> Result<PathBuf, Failure> {
    if name.as_encoded_bytes().contains(&b'/') {
        return Ok(name.into());
    }
    let is_executable =
        |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(is_executable).ok_or_else(|| {
        format!("there is no `{0}` on PATH; for a file in this folder, write ./{0}", name.display()).into()
    })
}
