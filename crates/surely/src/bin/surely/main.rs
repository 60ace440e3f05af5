//! The `surely` command: a thin layer over the library.

mod arguments;
mod binsec;
mod manual;
mod terminal;
mod translate;
mod triage;
mod values;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use clap::error::{ContextKind, ContextValue};
use surely::{Answer, CrossCheck, Question, Scope, Tally, Verdict};
use surely_report::printable;

use crate::arguments::{Analysis, Command};

/// Bad usage or bad input, with a message for the user.
type Failure = Box<dyn std::error::Error>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Status {
    Success = 0,
    Unexpected = 1,
    Failure = 2,
    Undecided = 3,
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let arguments = binsec::set_flags_apart(std::env::args_os().collect());
    let command = Command::try_parse_from(arguments).unwrap_or_else(|error| defuse(error).exit());
    ExitCode::from(exit_status(run(command)))
}

/// Reports a failure, too.
fn exit_status(outcome: Result<Status, Failure>) -> u8 {
    outcome.inspect_err(terminal::report_failure).unwrap_or(Status::Failure) as u8
}

/// Escapes the arguments that a usage error quotes.
fn defuse(mut error: clap::Error) -> clap::Error {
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
            let question = match problem {
                Some(path) => subject.apply(Question::from_file(path)?)?,
                None => subject.question()?,
            };
            analyse(inputs.apply(question)?, &analysis, subject.program.json)
        }
        Command::Check { input, subject, analysis } => analyse(
            subject.question()?.input(translate::read_input(input.as_deref())?),
            &analysis,
            subject.program.json,
        ),
        Command::Triage(triage) => triage.run(),
        Command::Binsec(binsec) => binsec.run(),
        Command::Completions { shell } => manual::print_completions(shell),
        Command::Manual => manual::print_page(),
        Command::Replay { input, runs, subject, timeout, pin } => {
            let question = subject.question()?.input(translate::read_input(input.as_deref())?);
            let question = pin.into_iter().fold(question, translate::apply_pin);
            replay(&timeout.into_iter().fold(question, Question::timeout), runs, subject.program.json)
        }
    }
}

fn replay(question: &Question, wanted: u64, json: bool) -> Result<Status, Failure> {
    let Tally { runs, hits, timeouts, .. } = question.replay(wanted, &terminal::interruptible()?)?;
    let summary = format!("{hits} of {runs} runs reached the goal");
    terminal::print(match (json, timeouts) {
        (true, _) => format!(r#"{{"format":1,"runs":{runs},"hits":{hits},"timeouts":{timeouts}}}"#),
        (false, 0) => format!("{summary}."),
        (false, _) => format!("{summary}; {timeouts} ran out of time, which --timeout can extend."),
    })?;
    Ok(if runs == wanted { Status::Success } else { Status::Undecided })
}

fn analyse(question: Question, analysis: &Analysis, json: bool) -> Result<Status, Failure> {
    let question = analysis.apply(question)?;
    let options = analysis.clone();
    let control = analysis.checks(terminal::interruptible()?).on_overrun(move |answer| {
        terminal::clear_progress();
        std::process::exit(exit_status(deliver(answer, &options, json)).into());
    });
    let control = if analysis.stats { control.with_profile() } else { control };
    deliver(&terminal::with_progress(control, |control| question.ask_with(control))?, analysis, json)
}

fn deliver(answer: &Answer, analysis: &Analysis, json: bool) -> Result<Status, Failure> {
    // Each is tried even if the other fails, so that a long search is never lost.
    let printed =
        if json { terminal::print_by(|output| answer.write_json(output)) } else { terminal::print(answer) };
    let saved = analysis.trigger.as_deref().map_or(Ok(()), |path| save_trigger(answer, path));
    let certified = analysis.certificate.as_deref().map_or(Ok(()), |path| save_certificate(answer, path));
    printed.and(saved).and(certified)?;
    if let Some(CrossCheck { confirmed, undecided, .. }) = answer.cross_check.filter(|_| !json) {
        terminal::complain("cross-check", format!("{confirmed} queries confirmed, {undecided} undecided"));
    }

    let status = status(answer.verdict, &analysis.expect);
    if status == Status::Unexpected {
        let expected: Vec<_> = analysis.expect.iter().map(|verdict| verdict.name()).collect();
        terminal::complain("unexpected", format!("{}, not {}", answer.verdict, expected.join(" or ")));
    }
    Ok(status)
}

fn save_trigger(answer: &Answer, path: &Path) -> Result<(), Failure> {
    let Some(trigger) = &answer.trigger else {
        terminal::complain("note", format!("there is no trigger, so {} was not written", path.display()));
        return Ok(());
    };
    let bytes = match answer.scope {
        Scope::Variables => trigger.iter().flat_map(|(_, bytes)| bytes).copied().collect(),
        _ => trigger.input().to_vec(),
    };
    std::fs::write(path, bytes)
        .map_err(|error| format!("cannot write the trigger to {}: {error}", path.display()).into())
}

fn save_certificate(answer: &Answer, path: &Path) -> Result<(), Failure> {
    let Some(certificate) = &answer.certificate else {
        terminal::complain(
            "note",
            format!("the verdict is not robust, so {} was not written", path.display()),
        );
        return Ok(());
    };
    std::fs::write(path, certificate)
        .map_err(|error| format!("cannot write the certificate to {}: {error}", path.display()).into())
}

fn status(verdict: Verdict, expected: &[Verdict]) -> Status {
    match expected {
        [] if verdict.is_decided() => Status::Success,
        [] => Status::Undecided,
        _ if expected.contains(&verdict) => Status::Success,
        _ => Status::Unexpected,
    }
}
