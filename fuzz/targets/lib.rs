//! What the fuzz targets share. They run in `fuzz/work`, which `fuzz/run` fills.

use std::num::NonZeroUsize;
use std::time::Duration;

use surely::{Error, Question};

const FIRST_INSTRUCTIONS: u64 = 24;
/// A set-up may loop for ever.
const TIMEOUT: Duration = Duration::from_millis(250);
const MEMORY: u64 = 1 << 30;

/// Moves to the folder with the files that the seeds name.
pub fn enter_work_folder() {
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/work")).expect("start with fuzz/run");
}

/// The input as text, unless it may name a file elsewhere, such as a device that blocks.
pub fn harmless_text(bytes: &[u8]) -> Option<&str> {
    // What is left of `/` is division, signed or not.
    let starts_path = |rest: &str| !rest.trim_start_matches(['s', 'u']).starts_with(' ');
    str::from_utf8(bytes).ok().filter(|text| !text.split('/').skip(1).any(starts_path))
}

/// Follows a question through its first instructions, and words the answer or the refusal.
pub fn start(question: Result<Question, Error>) {
    follow(question, FIRST_INSTRUCTIONS);
}

/// Likewise, for so many instructions.
pub fn follow(question: Result<Question, Error>, instructions: u64) {
    let answer = question.and_then(|question| {
        question.depth(instructions).timeout(TIMEOUT).memory(MEMORY).jobs(NonZeroUsize::MIN).ask()
    });
    assert_printable(&answer.map_or_else(|error| error.to_string(), |answer| answer.to_string()));
}

/// No input may send commands to a terminal.
pub fn assert_printable(text: &str) {
    assert!(!text.contains(|letter: char| letter.is_control() && letter != '\n'), "{text:?}");
}
