//! Real runs of a program, and how many of them reach a goal. Internal to `surely`.
//!
//! - Every process of a run is traced, so none outlives the run, or `surely`, even if it leaves its session.
//! - A run lasts as long as its first process. A place or a hijack counts in any process or thread;
//!   an exit or a crash counts only in the first.
//! - A program for ARM, AArch64 or RISC-V runs under qemu-user, where a place counts only in the first process.
//! - A deadlock is a hit only once it is certain. A wait that something outside could end runs out of time.
//! - The program is not confined: it can do whatever the user can.
//!
//! ```
//! use std::sync::atomic::AtomicBool;
//! use surely_model::{Goal, Input, Problem, Reach};
//!
//! let (input, goals) = (Input::given(*b"exit 7"), vec![Reach::new(Goal::Exit(7))]);
//! let problem = Problem { program: "/bin/sh".into(), input, goals, ..Problem::default() };
//! assert_eq!(surely_replay::replay(&problem, None, 3, &AtomicBool::new(false))?.hits, 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod emulated;
mod hidden_socket;
mod launch;
mod mappings;
mod native;
mod places;
mod problem;
mod remote;
mod run;
mod schedule;
mod scratch;
mod streams;
mod tracer;
mod waiting;
mod watch;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use surely_image::{Image, Located};
use surely_linux::Instrumentation;
use surely_model::schedule::{Forced, Schedule};
use surely_model::{Goal, Problem, Source, Stance};

use crate::emulated::Emulator;
use crate::launch::Launcher;
use crate::mappings::Libraries;
pub use crate::mappings::Mappings;
pub use crate::places::doubts;
pub use crate::problem::{force, replay};
pub use crate::remote::Remote;
use crate::run::Outcome;
pub use crate::scratch::Scratch;
use crate::streams::{InputFile, Stdin};

/// A problem that is ready to run.
struct Replay<'a> {
    problem: &'a Problem,
    goal: &'a Goal,
    image: &'a Image,
    /// The order that its threads are held to.
    schedule: Option<&'a Schedule>,
    /// The places that end a run, the goal first. An imported one is watched from the program's entry point on.
    places: Vec<(Located, Outcome)>,
    /// The arguments after the program's name.
    arguments: Vec<OsString>,
    /// The contents of standard input, or of `input_file`.
    input: &'a [u8],
    /// A file that the arguments name. With one, standard input is empty.
    input_file: Option<InputFile>,
    /// The working folder, if that is not the current one.
    scratch: Option<&'a Scratch>,
    fuzzer: Instrumentation,
    /// Once it is set, the run under way is ended and not counted.
    cancel: &'a AtomicBool,
}

/// Why a program could not be run.
#[derive(Debug, thiserror::Error)]
enum ReplayError {
    #[error("its loader {} was not found", .0.display())]
    MissingLoader(PathBuf),
    #[error("it or its libraries could not be loaded")]
    LoaderFailed,
    #[error("none of its libraries has a function `{0}`")]
    MissingImport(String),
    #[error("it needs `{0}`, which is not on PATH; install qemu-user")]
    MissingEmulator(&'static str),
    /// It has put a file of its own in the place of the emulator's connection to its debugger.
    #[error(
        "it takes over descriptor {0}, through which it is watched under qemu; run it on its own processor"
    )]
    DescriptorTaken(u32),
    #[error(transparent)]
    NotAProcess(#[from] surely_image::ImageError),
    #[error("real runs need an x86-64 host")]
    UnsupportedHost,
    #[error("it could not be started: {0}; check that it is executable, and that ptrace is allowed here")]
    Start(std::io::Error),
    #[error("it could not be traced: {0}")]
    Trace(#[from] std::io::Error),
}

impl From<nix::errno::Errno> for ReplayError {
    fn from(errno: nix::errno::Errno) -> Self {
        Self::Trace(errno.into())
    }
}

impl Replay<'_> {
    fn count(&self, runs: u64) -> Result<Forced, ReplayError> {
        self.image.check_process()?;
        if !cfg!(target_arch = "x86_64") {
            return Err(ReplayError::UnsupportedHost);
        }
        // A tracer takes every child of its thread for its own, and the caller's thread may have others.
        let outcome = std::thread::scope(|scope| scope.spawn(|| self.count_on_this_thread(runs)).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn count_on_this_thread(&self, runs: u64) -> Result<Forced, ReplayError> {
        let launcher = Launcher::new(self)?;
        let mut libraries = Libraries::default();
        let mut forced = Forced::default();
        let Forced { tally, departures, first_departure, .. } = &mut forced;
        while tally.runs < runs {
            let stdin = match self.problem.stances.get(&Source::Stdin) {
                Some(&Stance::PIPE) => Stdin::Pipe,
                Some(&Stance::FILE) => Stdin::File,
                _ => [Stdin::Pipe, Stdin::File][tally.runs as usize % 2],
            };
            let (outcome, departure) = match Emulator::of(self.image.machine()) {
                Some(emulator) => (emulator.run(&launcher, stdin, &mut libraries)?, None),
                None => native::run(&launcher, stdin, &mut libraries)?,
            };
            match outcome {
                Outcome::Hit => tally.hits += 1,
                Outcome::Miss => {}
                Outcome::TimedOut => tally.timeouts += 1,
                Outcome::Cancelled => break,
            }
            tally.runs += 1;
            if let Some(departure) = departure {
                *departures += 1;
                first_departure.get_or_insert_with(|| departure.to_string());
            }
        }
        Ok(forced)
    }
}
