//! Asking a question, and giving its answer to the user.

use std::path::Path;

use surely::{Answer, Control, CrossCheck, Question, Scope, Tally};

use crate::arguments::Analysis;
use crate::{Failure, Status, exit_status, terminal};

pub fn replay(question: &Question, wanted: u64, json: bool) -> Result<Status, Failure> {
    let Tally { runs, hits, timeouts, .. } = question.replay(wanted, &terminal::interruptible()?)?;
    let summary = format!("{hits} of {runs} runs reached the goal");
    terminal::print(match (json, timeouts) {
        (true, _) => format!(r#"{{"format":1,"runs":{runs},"hits":{hits},"timeouts":{timeouts}}}"#),
        (false, 0) => format!("{summary}."),
        (false, _) => format!("{summary}; {timeouts} ran out of time, which --timeout can extend."),
    })?;
    Ok(if runs == wanted { Status::Success } else { Status::Undecided })
}

pub fn analyse(question: Question, analysis: &Analysis, json: bool) -> Result<Status, Failure> {
    let question = analysis.apply(question)?;
    let options = analysis.clone();
    let control = extras(analysis, terminal::interruptible()?).on_overrun(move |answer| {
        terminal::clear_progress();
        std::process::exit(exit_status(deliver(answer, &options, json)).into());
    });
    deliver(&terminal::with_progress(control, |control| question.ask_with(control))?, analysis, json)
}

/// Adds what was asked for besides the verdict.
fn extras(analysis: &Analysis, control: Control) -> Control {
    let solver = analysis.cross_check.iter().map(|command| command.split_whitespace());
    let control = solver.fold(control, Control::cross_check);
    let control = if analysis.certificate.is_some() { control.with_certificate() } else { control };
    if analysis.stats { control.with_profile() } else { control }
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

    let status = Status::of(answer.verdict, &analysis.expect);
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
    save("trigger", path, bytes)
}

fn save_certificate(answer: &Answer, path: &Path) -> Result<(), Failure> {
    let Some(certificate) = &answer.certificate else {
        terminal::complain(
            "note",
            format!("the verdict is not robust, so {} was not written", path.display()),
        );
        return Ok(());
    };
    save("certificate", path, certificate)
}

pub fn save(what: &str, path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Failure> {
    std::fs::write(path, contents)
        .map_err(|error| format!("cannot write the {what} to {}: {error}", path.display()).into())
}
