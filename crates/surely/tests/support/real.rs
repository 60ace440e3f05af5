//! Running a program for real, with no help from `surely`.

use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};

use nix::poll::{PollFd, PollFlags, poll};

const PATIENCE_MILLISECONDS: u16 = 60_000;
/// The chance that one test of a count raises a false alarm is below this.
const FALSE_ALARM: f64 = 1e-8;

/// Runs a program that prints less than a pipe holds.
pub fn run(mut command: Command) -> Output {
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("{command:?} does not start: {error}"));
    let hang_up = PollFd::new(child.stdout.as_ref().unwrap().as_fd(), PollFlags::empty());
    let hangs = poll(&mut [hang_up], PATIENCE_MILLISECONDS) == Ok(0);
    if hangs {
        child.kill().unwrap();
    }
    let end = child.wait_with_output().unwrap();
    assert!(!hangs, "{command:?} does not end");
    end
}

/// A pipe that holds the whole input, which must fit, and has no writer left.
pub fn pipe_with(input: &[u8]) -> Stdio {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(input).unwrap();
    reader.into()
}

/// Whether a run has reached the goal; `None` for a place, of which only the program can tell.
pub fn shows(end: &Output, goal: &str) -> Option<bool> {
    match goal.split_once(':').unwrap_or((goal, "")) {
        ("crash", _) => Some(end.status.signal().is_some()),
        ("exit", status) => Some(end.status.code() == Some(status.parse().unwrap())),
        ("print", text) => Some(has_printed(end, text)),
        _ => None,
    }
}

pub fn has_printed(end: &Output, text: &str) -> bool {
    String::from_utf8_lossy(&end.stdout).contains(text)
}

/// Whether so many hits in so many independent runs rule out every chance from `low` to `high`, by Chernoff's bound.
pub fn rules_out(hits: usize, runs: usize, low: f64, high: f64) -> bool {
    let share = hits as f64 / runs as f64;
    let nearest = share.max(low).min(high);
    let term = |seen: f64, claimed: f64| if seen == 0.0 { 0.0 } else { seen * (seen / claimed).ln() };
    let divergence = term(share, nearest) + term(1.0 - share, 1.0 - nearest);
    runs as f64 * divergence > -FALSE_ALARM.ln()
}

/// The bounds of an answer's odds, unless it has none or they are nominal.
pub fn claimed_odds(answer: &serde_json::Value) -> Option<(f64, f64)> {
    let odds = &answer["odds"];
    odds["low"].as_f64().zip(odds["high"].as_f64()).filter(|_| odds["nominal"] == false)
}
