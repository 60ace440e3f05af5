//! The mistakes in a problem that show without its program.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::Path;

use crate::{
    Allocator, Channel, Goal, Input, MaxStall, Platform, Problem, Side, Source, Stance, StatementKind,
    TextError,
};

/// Linux's `NAME_MAX`.
const LONGEST_FILE_NAME: usize = 255;

impl Problem {
    /// The most processors, which is as many as a `cpu_set_t` holds.
    pub const MAX_CPUS: u32 = 1024;

    /// Refuses parts that do not go together.
    pub fn check(&self) -> Result<(), TextError> {
        let leaves = |kind: &_| matches!(kind, StatementKind::Return(_) | StatementKind::Jump(_));
        if let Some(statement) = self.setup.iter().find(|statement| leaves(&statement.kind)) {
            return Err(statement.error("only an effect can return or jump; to start elsewhere, give `from`"));
        }
        let checked = self.check_input().and(self.check_process()).and(self.check_machine());
        checked.and(self.check_goals()).and(self.check_names()).map_err(TextError::new)
    }

    /// The one goal of a question about a whole process, with no condition and no described state.
    pub fn plain_goal(&self) -> Option<&Goal> {
        let [reach] = &self.goals[..] else { return None };
        let is_plain = self.platform == Platform::Linux
            && self.from.is_none()
            && reach.condition.is_none()
            && self.avoid.iter().all(|avoid| avoid.condition.is_none())
            && self.variables.is_empty()
            && self.setup.is_empty()
            && self.replacements.is_empty();
        is_plain.then_some(&reach.goal)
    }

    fn check_input(&self) -> Result<(), String> {
        if self.platform != Platform::Linux && (self.input != Input::None || !self.arguments.is_empty()) {
            let remedy = "describe controlled registers or memory instead";
            return Err(format!("a bare platform has no standard input and no arguments; {remedy}"));
        }
        let (size, limit) = match &self.input {
            Input::None => (0, 0),
            Input::Search(search) => search.check().map(|()| (*search.sizes().end(), Input::MAX_SEARCHED))?,
            Input::Given(bytes) => (bytes.len(), Input::MAX_GIVEN),
        };
        if size > limit {
            return Err(format!("the input is larger than the limit of {} MiB", limit >> 20));
        }
        if let Some(name) = &self.input_name {
            let is_plain = Path::new(name).file_name() == Some(name) && !name.as_encoded_bytes().contains(&0);
            if !is_plain || name.len() > LONGEST_FILE_NAME {
                return Err(format!(
                    "`{}` cannot be the input's name; give a file name of 1 to {LONGEST_FILE_NAME} bytes, with no \
                     folder",
                    name.display()
                ));
            }
        }
        let mut marked = self.arguments.iter().flat_map(|argument| Channel::marked_in(argument));
        match self.channel() {
            Channel::StandardInput => Ok(()),
            channel if marked.any(|other| other != channel) => {
                Err("the input is a file or an argument, not both; keep either `@@` or `@arg`".into())
            }
            _ if self.input == Input::None => {
                Err("an argument stands for the input, but there is none; give `size` or `input`".into())
            }
            _ => Ok(()),
        }
    }

    fn check_process(&self) -> Result<(), String> {
        let needs_process =
            !self.env.is_empty() || !self.files.is_empty() || self.allocator != Allocator::Model;
        if self.platform != Platform::Linux && needs_process {
            return Err("a bare platform has no environment, no files and no allocator".into());
        }
        for (name, value) in &self.env {
            let (bytes, value) = (name.as_encoded_bytes(), value.as_encoded_bytes());
            if bytes.is_empty() || bytes.contains(&b'=') || bytes.contains(&0) || value.contains(&0) {
                return Err(format!(
                    "`{}` cannot be in the environment: a name is not empty and has no `=`, and neither it nor \
                     its value has a zero byte",
                    name.display()
                ));
            }
        }
        self.stances.iter().try_for_each(|(&source, &stance)| match (source, stance) {
            (Source::Env, Stance::Pinned(_)) => {
                Err("`env` has no number; pin it to `unset`, and give the variables that are set".into())
            }
            (Source::Env, _) if self.env_unset => Err("`env` is pinned to `unset`, so it has no side".into()),
            (Source::Stdin, Stance::Pinned(_)) if stance.word(source).is_none() => {
                Err("`stdin` has no number; pin it to `file` or `pipe`".into())
            }
            (Source::Schedule, Stance::Controlled) => {
                Err("no trigger can choose `schedule`; to follow one fixed schedule, pin it to 0".into())
            }
            (Source::Schedule, Stance::Pinned(1..)) => Err("`schedule` can only be pinned to 0".into()),
            (Source::Time, _) if self.start_time.is_some() => {
                Err("`time` is pinned to a range, so it has no side and no one value".into())
            }
            (_, Stance::Pinned(1..)) if source.is_off_by_default() => {
                Err(format!("`{source}` can only be pinned to 0, which turns it off"))
            }
            _ => Ok(()),
        })
    }

    fn check_machine(&self) -> Result<(), String> {
        let has_clock = self.max_stall != MaxStall::default() || self.start_time.is_some();
        if self.platform != Platform::Linux && (has_clock || self.cpu.is_some() || self.cpus.is_some()) {
            return Err("a bare platform has no clock and no choice of processors".into());
        }
        if self.cpus.is_some_and(|cpus| cpus.get() > Self::MAX_CPUS) {
            return Err(format!("there can be at most {} processors", Self::MAX_CPUS));
        }
        if self.start_time.as_ref().is_some_and(RangeInclusive::is_empty) {
            return Err("the range of `time` ends before it starts; write the lower number first".into());
        }
        Ok(())
    }

    fn check_goals(&self) -> Result<(), String> {
        if self.goals.is_empty() && self.watches.is_empty() {
            return Err("there is nothing to look for; give a goal".into());
        }
        let has = |wanted: fn(&Goal) -> bool| self.goals.iter().any(|it| wanted(&it.goal));
        if has(|goal| matches!(goal, Goal::Print(text) if text.is_empty())) {
            return Err("the goal `print:` needs a text to look for".into());
        }
        if has(|goal| *goal == Goal::HeapError) && self.allocator == Allocator::Real {
            return Err("the goal `heap-error` needs the model allocator, which knows each block".into());
        }
        match self.platform {
            Platform::Bare(_) if has(|goal| matches!(goal, Goal::Print(_) | Goal::HeapError)) => {
                Err("a bare platform has no output and no heap; give a place as the goal".into())
            }
            Platform::Bare(_) if has(|goal| *goal == Goal::Deadlock) => {
                Err("a bare platform has no threads; give a place as the goal".into())
            }
            Platform::Linux if has(|goal| *goal == Goal::Return) && self.from.is_none() => {
                Err("the goal `return` needs `from`, the function to start in".into())
            }
            Platform::Bare(bare) if has(|goal| *goal == Goal::Return) && !bare.called => {
                Err("the goal `return` needs a start that is called as a function".into())
            }
            _ => Ok(()),
        }
    }

    fn check_names(&self) -> Result<(), String> {
        let (mut names, mut places) = (HashSet::new(), HashSet::new());
        if let Some(variable) = self.variables.iter().find(|variable| !names.insert(&variable.name)) {
            return Err(format!("there are two variables called `{}`", variable.name));
        }
        if let Some(replacement) = self.replacements.iter().find(|it| !places.insert(&it.place)) {
            return Err(format!("{} is replaced twice", replacement.place));
        }
        if self.input != Input::None
            && self.variables.iter().any(|it| it.name == "input" && it.side == Side::Controlled)
        {
            return Err("`input` names the input in the trigger; give the variable another name".into());
        }
        if self.stances.contains_key(&Source::Variable) {
            return Err("a variable is controlled, or not, where it is declared".into());
        }
        Ok(())
    }
}
