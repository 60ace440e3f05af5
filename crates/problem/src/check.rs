//! The mistakes in a problem that show without its program.

use std::collections::HashSet;
use std::ffi::OsString;

use crate::{Event, Input, Origin, Platform, Problem, Side, Source, StatementKind, TextError};

impl Input {
    /// The most bytes in a search.
    pub const MAX_SEARCHED: usize = 1 << 20;
    /// The most bytes that can be given.
    pub const MAX_GIVEN: usize = 16 << 20;
}

impl Problem {
    /// Refuses parts that do not go together.
    pub fn check(&self) -> Result<(), TextError> {
        let leaves = |kind: &_| matches!(kind, StatementKind::Return(_) | StatementKind::Jump(_));
        if let Some(statement) = self.setup.iter().find(|statement| leaves(&statement.kind)) {
            return Err(statement.error("only an effect can return or jump; to start elsewhere, give `from`"));
        }
        let checked = self.check_input().and(self.check_goals()).and(self.check_names());
        checked.map_err(|message| Origin::default().error(message))
    }

    fn check_input(&self) -> Result<(), String> {
        if self.platform != Platform::Linux && (self.input != Input::None || !self.arguments.is_empty()) {
            return Err(
                "a bare platform has no standard input and no arguments; describe controlled registers \
                        or memory instead"
                    .into(),
            );
        }
        let (size, limit) = match &self.input {
            Input::None => (0, 0),
            Input::Search { size } => (*size, Input::MAX_SEARCHED),
            Input::Given(bytes) => (bytes.len(), Input::MAX_GIVEN),
        };
        if size > limit {
            return Err(format!("the input is larger than the limit of {} MiB", limit >> 20));
        }
        self.arguments.iter().find_map(input_marker).map_or(Ok(()), |marker| {
            Err(format!("`{marker}` is not supported yet; the input can only be standard input"))
        })
    }

    fn check_goals(&self) -> Result<(), String> {
        if self.goals.is_empty() && self.watches.is_empty() {
            return Err("there is nothing to look for; give a goal".into());
        }
        let returns = self.goals.iter().any(|goal| goal.event == Event::Return);
        match self.platform {
            Platform::Linux if returns && self.from.is_none() => {
                Err("the goal `return` needs `from`, the function to start in".into())
            }
            Platform::Bare(bare) if returns && !bare.called => {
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
            return Err("`input` names standard input in the trigger; give the variable another name".into());
        }
        if self.stances.contains_key(&Source::Variable) {
            return Err("a variable is controlled, or not, where it is declared".into());
        }
        Ok(())
    }
}

/// The mark in `argument` that stands for the input, as fuzzers write it.
fn input_marker(argument: &OsString) -> Option<&'static str> {
    let argument = argument.to_string_lossy();
    let file = ["@@", "___FILE___"].into_iter().find(|marker| argument.contains(marker));
    file.or((argument == "@arg" || argument.ends_with("=@arg")).then_some("@arg"))
}
