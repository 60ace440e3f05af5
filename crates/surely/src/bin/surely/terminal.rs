//! Output, progress and Ctrl-C.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar};
use signal_hook::consts::SIGINT;
use signal_hook::flag;
use surely::{Control, Error, Progress};
use surely_model::printable;

use crate::Failure;

/// A search that ends sooner than this shows no progress.
const QUIET_START: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);

/// Prints the result. A reader that has gone away is no failure.
pub fn print(text: impl Display) -> Result<(), Failure> {
    print_by(|output| write!(output, "{text}"))
}

/// The same, for a result that is too long to hold.
pub fn print_by(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut output = io::BufWriter::new(io::stdout().lock());
    match write(&mut output).and_then(|()| writeln!(output)).and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {error}").into())
        }
        _ => Ok(()),
    }
}

/// Prints a line on standard error. If that fails there is nowhere left to say so.
pub fn diagnostic(label: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{label}: {}", printable(&message.to_string()));
}

/// Prints an error, which keeps its lines only if it is one that quotes a mistake.
pub fn report_failure(failure: &Failure) {
    match failure.downcast_ref() {
        Some(quoting @ Error::Text(_)) => {
            let _ = writeln!(io::stderr(), "error: {quoting}");
        }
        _ => diagnostic("error", failure),
    }
}

/// A control that the first Ctrl-C cancels. The second kills the process.
pub fn interruptible() -> io::Result<Control> {
    // Once there is a handler, nothing shows whether the signal was ignored.
    surely_linux::Host::note_inheritance();
    let interrupted = Arc::new(AtomicBool::new(false));
    // Handlers run in the order of their registration, so this one sees only earlier signals.
    flag::register_conditional_default(SIGINT, Arc::clone(&interrupted))?;
    flag::register(SIGINT, Arc::clone(&interrupted))?;
    Ok(Control::default().cancel_on(interrupted).skip_cleanup())
}

/// Runs a search, and shows its progress if someone is watching.
pub fn with_progress<T>(control: Control, search: impl FnOnce(&Control) -> T) -> T {
    if !io::stderr().is_terminal() {
        return search(&control);
    }
    let latest = Arc::new(Mutex::new(Progress::default()));
    let shared = Arc::clone(&latest);
    let control = control.on_progress(move |progress| {
        if let Ok(mut latest) = shared.try_lock() {
            *latest = progress;
        }
    });
    // A thread of its own keeps the line moving during a long query.
    std::thread::scope(|scope| {
        let (_searching, finished) = mpsc::channel();
        scope.spawn(move || draw_until(&finished, &latest));
        search(&control)
    })
}

/// Erases the progress of a search that will not return to do so.
pub fn clear_progress() {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r\x1b[2K");
    }
}

/// Once inputs are being tried, their counts say more than those of instructions and queries, and a line has no room
/// for both.
fn describe(progress: Progress) -> String {
    let Progress { paths, pending, instructions, queries, inputs, edges, distance, .. } = progress;
    let rest = match (inputs, distance) {
        (0, _) => format!("{} instructions, {} queries", HumanCount(instructions), HumanCount(queries)),
        (_, None) => format!("{} inputs, {} edges", HumanCount(inputs), HumanCount(edges)),
        (_, Some(distance)) => {
            format!("{} inputs, {} edges, distance {distance}", HumanCount(inputs), HumanCount(edges))
        }
    };
    format!("{} paths, {} pending, {rest}", HumanCount(paths), HumanCount(pending))
}

fn draw_until(finished: &mpsc::Receiver<()>, latest: &Mutex<Progress>) {
    let start = Instant::now();
    let goes_on_for = |time| finished.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    if !goes_on_for(QUIET_START) {
        return;
    }
    let spinner = ProgressBar::new_spinner();
    while goes_on_for(REDRAW) {
        let progress = latest.lock().map(|latest| *latest).unwrap_or_default();
        spinner.set_message(format!("{} s: {}", start.elapsed().as_secs(), describe(progress)));
        spinner.tick();
    }
    spinner.finish_and_clear();
}
