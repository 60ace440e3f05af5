//! The bytes of `--input` and `--seed`, and what is done when the input was forgotten.

use std::path::Path;
use std::time::Duration;

use surely::{Answer, Question};
use surely_problem_file::{Deadline, Stream};

use crate::{Failure, terminal};

/// The path that stands for standard input.
const STDIN: &str = "-";
/// How long an open pipe may stay empty before it is taken to be idle, and not to have a slow writer.
const SLOW_WRITER: Duration = Duration::from_secs(1);
/// How long an analysis may take that only tells whether a program reads its input.
const PROBE_TIME: Duration = Duration::from_secs(5);
const UNCLAIMED: &str = "none was given, and data waits on standard input; give `--input -` to use that data, \
    or `--input /dev/null` for the empty input";

pub fn read(what: &str, path: &Path, limit: usize, timeout: Option<Duration>) -> Result<Vec<u8>, Failure> {
    let deadline = Deadline::after(timeout);
    let stream = if is_stdin(path) { Stream::stdin(deadline) } else { Stream::open(path, deadline) };
    let bytes = stream.and_then(|stream| stream.read_all(limit));
    bytes.map_err(|error| format!("cannot read the {what} {}: {error}", path.display()).into())
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == STDIN
}

/// Refuses an answer about the empty input, which nobody chose, if another seems to have been meant.
pub fn confirm_empty(answer: &Answer, deadline: Deadline) -> Result<(), Failure> {
    if answer.reads_input {
        if has_waiting_data(deadline.left().unwrap_or(SLOW_WRITER).min(SLOW_WRITER)) {
            return Err(format!("the program reads its input, {UNCLAIMED}").into());
        }
        terminal::diagnostic("note", "the program reads its input, which is empty; --input FILE gives one");
    }
    Ok(())
}

/// The same, before real runs. They do not show whether the input is read, so a short analysis is asked.
pub fn confirm_empty_for_replay(question: &Question) -> Result<(), Failure> {
    if !has_waiting_data(SLOW_WRITER) {
        return Ok(());
    }
    let doubt = format!("the program may read its input, {UNCLAIMED}");
    match question.clone().timeout(PROBE_TIME).ask() {
        Ok(answer) if answer.reads_input || answer.verdict.is_decided() => {
            confirm_empty(&answer, Deadline::default())
        }
        Ok(_) => Err(doubt.into()),
        // A refusal would hide the replay's own error, if the question is at fault.
        Err(_) => {
            terminal::diagnostic("note", &doubt);
            Ok(())
        }
    }
}

fn has_waiting_data(patience: Duration) -> bool {
    Stream::stdin(Deadline::after(Some(patience))).and_then(Stream::has_data).unwrap_or(false)
}
