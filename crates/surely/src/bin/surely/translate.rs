//! From options to a [`Question`].

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use surely::{Question, Stance};
use surely_model::Input;
use surely_problem_file::Deadline;

use crate::arguments::{
    AnalysisOptions, Inputs, LimitOptions, LuckOptions, MachineOptions, Program, Subject,
};
use crate::values::Choice;
use crate::{Failure, input, seeds};

impl Subject {
    pub fn question(&self) -> Result<Question, Failure> {
        let goal = self.goal.clone().ok_or("give --goal")?;
        self.apply(Question::new(PathBuf::new(), goal))
    }

    /// The question about the input of `--input`.
    pub fn question_about(
        &self,
        path: Option<&Path>,
        timeout: Option<Duration>,
    ) -> Result<Question, Failure> {
        let question = self.question()?;
        let Some(path) = path else { return Ok(question) };
        let bytes = input::read("input", path, Input::MAX_GIVEN, timeout)?;
        Ok(name_after(question.input(bytes), path, &self.program))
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
        let question = self.input_name.iter().fold(question, Question::input_name);
        Ok(self.sysroot.iter().fold(question, Question::sysroot))
    }
}

impl Inputs {
    pub fn apply(self, mut question: Question, program: &Program) -> Result<Question, Failure> {
        match &self.seed[..] {
            [] => {}
            [path] if !seeds::is_folder(path) => {
                let bytes = input::read("seed", path, Input::MAX_SEARCHED, question.time_limit())?;
                question = name_after(question.seed(bytes), path, program);
            }
            paths => {
                let corpus = seeds::Corpus::read(paths, Deadline::after(question.time_limit()))?;
                question =
                    corpus.first.iter().fold(question, |question, path| name_after(question, path, program));
                question = question.corpus(corpus.finish());
            }
        }
        if !self.free.is_empty() {
            question = question.free(self.free);
        }
        Ok(self.size.into_iter().fold(question, Question::search_sizes))
    }
}

impl AnalysisOptions {
    pub fn apply(&self, mut question: Question) -> Result<Question, Failure> {
        question = self.machine.apply(self.luck.apply(question)?);
        question = self.algorithm.into_iter().fold(question, Question::algorithm);
        question = self.from.iter().cloned().fold(question, Question::start_at);
        question = self.condition.as_deref().into_iter().try_fold(question, Question::only_if)?;
        question = self.assume.iter().map(String::as_str).try_fold(question, Question::assume)?;
        Ok(self.limits.apply(question))
    }
}

impl LimitOptions {
    pub fn apply(&self, mut question: Question) -> Question {
        question = self.timeout.into_iter().fold(question, Question::timeout);
        question = self.memory.into_iter().fold(question, Question::memory);
        question = self.jobs.into_iter().fold(question, Question::jobs);
        self.depth.into_iter().fold(question, Question::depth)
    }
}

impl LuckOptions {
    pub fn apply(&self, question: Question) -> Result<Question, Failure> {
        let sides = [(&self.control, Stance::Controlled), (&self.uncontrolled, Stance::Uncontrolled)];
        let sides = sides
            .into_iter()
            .flat_map(|(sources, side)| sources.iter().map(move |&it| Choice::Stance(it, side)));
        let question = choose(question, sides.chain(self.pin.iter().cloned()))?;
        Ok(self.allocator.into_iter().fold(question, Question::allocator))
    }
}

impl MachineOptions {
    pub fn apply(&self, question: Question) -> Question {
        let question = self.cpu.into_iter().fold(question, Question::cpu);
        let question = self.cpus.into_iter().fold(question, Question::cpus);
        self.max_stall.into_iter().fold(question, Question::max_stall)
    }
}

/// Applies the choices, unless two of them differ about one source.
pub fn choose(question: Question, choices: impl IntoIterator<Item = Choice>) -> Result<Question, Failure> {
    let mut seen = BTreeMap::new();
    choices.into_iter().try_fold(question, |question, choice| {
        let source = choice.source();
        if *seen.entry(source).or_insert_with(|| choice.clone()) != choice {
            let remedy = "give it one of --control, --uncontrolled and --pin, once";
            return Err(format!("the options for `{source}` conflict; {remedy}").into());
        }
        Ok(choice.apply(question))
    })
}

/// Calls the input's file what the file at `path` is called, unless `--input-name` says otherwise.
fn name_after(question: Question, path: &Path, program: &Program) -> Question {
    let own = Input::name_of(path).filter(|_| !input::is_stdin(path));
    program.input_name.as_deref().or(own).into_iter().fold(question, Question::input_name)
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
