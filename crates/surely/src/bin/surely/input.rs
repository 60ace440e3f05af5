//! The bytes of `--input` and `--seed`, and what is done when the input was forgotten.

use std::path::Path;
use std::time::Duration;

use surely::{Answer, Question};
use surely_problem::{Deadline, Stream};

use crate::{Failure, terminal};

/// The path that stands for standard input.
const STDIN: &str = "-";
/// How long an open pipe may stay empty before it is taken to be idle, and not to have a slow writer.
const SLOW_WRITER: Duration = Duration::from_secs(1);
/// How long an analysis may take that only tells whether a program reads its input.
const PROBE_TIME: Duration = Duration::from_secs(5);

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
            return Err(
                "the program reads its input, none was given, and data waits on standard input; give \
                        `--input -` to use that data, or `--input /dev/null` for the empty input"
                    .into(),
            );
        }
        terminal::complain("note", "the program reads its input, which is empty; --input FILE gives one");
    }
    Ok(())
}

/// The same, before real runs. They do not show whether the input is read, so a short analysis is asked.
pub fn confirm_empty_for_replay(question: &Question) -> Result<(), Failure> {
    if !has_waiting_data(SLOW_WRITER) {
        return Ok(());
    }
    let answer = question.clone().timeout(PROBE_TIME).ask();
    answer.map_or(Ok(()), |answer| confirm_empty(&answer, Deadline::default()))
}

fn has_waiting_data(patience: Duration) -> bool {
    Stream::stdin(Deadline::after(Some(patience))).and_then(Stream::has_data).unwrap_or(false)
}
