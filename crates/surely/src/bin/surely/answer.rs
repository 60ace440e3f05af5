//! Asking a question, and giving its answer to the user.

use std::borrow::Cow;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use surely::{Answer, Control, CrossCheck, Question, Scope};
use surely_problem_file::{Deadline, Stream};

use crate::arguments::AnalysisOptions;
use crate::{Failure, Status, exit_status, input, terminal};

/// What the reader of a pipe gets, even if the search has used all its time.
const LEAST_TIME_TO_SAVE: Duration = Duration::from_millis(500);

/// What is to be done with an answer.
#[derive(Clone)]
pub struct Output {
    pub analysis: AnalysisOptions,
    pub json: bool,
    /// Whether the input is empty only because none was given.
    pub lacks_input: bool,
}

impl Output {
    pub fn answer(self, question: &Question) -> Result<Status, Failure> {
        let (late, deadline) = (self.clone(), Deadline::after(question.time_limit()));
        let control = self.extras(terminal::interruptible()?).on_overrun(move |answer| {
            terminal::clear_progress();
            std::process::exit(exit_status(late.write(answer, deadline)).into());
        });
        self.write(&terminal::with_progress(control, |control| question.ask_with(control))?, deadline)
    }

    /// Adds what was asked for besides the verdict.
    fn extras(&self, control: Control) -> Control {
        let AnalysisOptions { cross_check, certificate, stats, .. } = &self.analysis;
        let solver = cross_check.iter().map(|command| command.split_whitespace());
        let control = solver.fold(control, Control::cross_check);
        let control = if certificate.is_some() { control.with_certificate() } else { control };
        if *stats { control.with_profile() } else { control }
    }

    fn write(&self, answer: &Answer, deadline: Deadline) -> Result<Status, Failure> {
        let Self { analysis, json, lacks_input } = self;
        if *lacks_input {
            input::confirm_empty(answer, deadline)?;
        }
        let deadline = Deadline::after(deadline.left().map(|left| left.max(LEAST_TIME_TO_SAVE)));
        // Each is tried even if the other fails, so that a long search is never lost.
        let printed = if *json {
            terminal::print_by(|output| answer.write_json(output))
        } else if analysis.assumptions {
            terminal::print(format_args!("{answer:#}"))
        } else {
            terminal::print(answer)
        };
        let keep = |what, path: &Option<PathBuf>, contents: Option<&[u8]>, why_not| match (path, contents) {
            (None, _) => Ok(()),
            (Some(path), Some(contents)) => save(what, path, contents, deadline),
            (Some(path), None) => {
                terminal::diagnostic("note", format!("{why_not}, so {} was not written", path.display()));
                Ok(())
            }
        };
        let trigger = answer.trigger.as_ref().map(|trigger| match answer.scope {
            Scope::Variables => trigger.iter().flat_map(|(_, bytes)| bytes).copied().collect(),
            _ => Cow::from(trigger.input()),
        });
        let saved = keep("trigger", &analysis.trigger, trigger.as_deref(), "there is no trigger");
        let certificate = answer.certificate.as_deref().map(str::as_bytes);
        let certified = keep("certificate", &analysis.certificate, certificate, "the verdict is not robust");
        printed.and(saved).and(certified)?;
        if let Some(CrossCheck { confirmed, undecided, .. }) = answer.cross_check.filter(|_| !json) {
            let counts = format!("{confirmed} queries confirmed, {undecided} undecided");
            terminal::diagnostic("cross-check", counts);
        }

        let status = Status::of(answer.verdict, &analysis.expect);
        if status == Status::Unexpected {
            let expected: Vec<_> = analysis.expect.iter().map(|verdict| verdict.name()).collect();
            terminal::diagnostic("unexpected", format!("{}, not {}", answer.verdict, expected.join(" or ")));
        }
        Ok(status)
    }
}

pub fn save(what: &str, path: &Path, contents: impl AsRef<[u8]>, deadline: Deadline) -> Result<(), Failure> {
    Stream::create(path, deadline)
        .and_then(|mut file| file.write_all(contents.as_ref()))
        .map_err(|error| format!("cannot write the {what} to {}: {error}", path.display()).into())
}
