//! The `surely` command: a thin layer over the library.

mod allocator;
mod answer;
mod arguments;
mod binsec;
mod input;
mod manual;
mod replay;
mod seeds;
mod suite;
mod terminal;
mod translate;
mod triage;
mod values;

use std::io::Write;
use std::path::PathBuf;

use clap::Parser;
use clap::error::{ContextKind, ContextValue};
use surely::{Error, Question, Verdict};
use surely_model::printable;
use surely_problem_file::Deadline;
use surely_report::Frontend;

use crate::answer::Output;
use crate::arguments::Command;

/// Bad usage or bad input, with a message for the user.
type Failure = Box<dyn std::error::Error>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Status {
    Success = 0,
    Unexpected = 1,
    Failure = 2,
    Undecided = 3,
}

impl Status {
    fn of(verdict: Verdict, expected: &[Verdict]) -> Self {
        match expected {
            [] if verdict.is_decided() => Self::Success,
            [] => Self::Undecided,
            _ if expected.contains(&verdict) => Self::Success,
            _ => Self::Unexpected,
        }
    }
}

fn main() {
    allocator::prefer_huge_pages_at_first();
    let arguments = binsec::set_flags_apart(std::env::args_os().collect());
    let command = Command::try_parse_from(arguments).unwrap_or_else(|error| escape_arguments(error).exit());
    let status = exit_status(run(command));
    let _ = std::io::stdout().flush();
    // An ordinary exit has the allocator give its pages back one run at a time, which the kernel does at once.
    signal_hook::low_level::exit(status.into())
}

/// Reports a failure, too.
fn exit_status(outcome: Result<Status, Failure>) -> u8 {
    outcome.inspect_err(terminal::report_failure).unwrap_or(Status::Failure) as u8
}

/// Escapes the arguments that a usage error quotes.
fn escape_arguments(mut error: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand] {
        if let Some(ContextValue::String(text)) = error.get(kind) {
            let escaped = printable(text);
            if escaped != *text {
                error.remove(ContextKind::Suggested);
            }
            error.insert(kind, ContextValue::String(escaped));
        }
    }
    error
}

fn run(command: Command) -> Result<Status, Failure> {
    match command {
        Command::Reach { problem, inputs, subject, analysis } => {
            let read =
                |path: PathBuf| surely_problem_file::read(&path, Deadline::after(analysis.limits.timeout));
            let question = match problem.map(read).transpose().map_err(Error::from)? {
                Some(problem) => subject.apply(Question::of(problem, Frontend::Options))?,
                None => subject.question()?,
            };
            let question = inputs.apply(analysis.apply(question)?, &subject.program)?;
            Output { analysis, json: subject.program.json, lacks_input: false }.answer(&question)
        }
        Command::Check { input, subject, analysis } => {
            let question =
                analysis.apply(subject.question_about(input.as_deref(), analysis.limits.timeout)?)?;
            Output { analysis, json: subject.program.json, lacks_input: input.is_none() }.answer(&question)
        }
        Command::Triage(triage) => triage.run(),
        Command::Test(test) => test.run(),
        Command::Binsec(binsec) => binsec.run(),
        Command::Completions { shell } => manual::print_completions(shell),
        Command::Manual => manual::print_page(),
        Command::Replay(replay) => replay.run(),
    }
}
