//! Real runs of a program, and how many of them reach a goal. Internal to `surely`.
//!
//! - Every process of a run is traced, so none outlives the run, or `surely`, even if it leaves its session.
//! - A run lasts as long as its first process. A place or a hijack counts in any process or thread;
//!   an exit or a crash counts only in the first.
//! - A program for ARM, AArch64 or RISC-V runs under qemu-user, where a place counts only in the first process.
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
mod scratch;
mod streams;
mod tracer;
mod watch;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use surely_image::{Image, Located};
use surely_model::{Goal, Tally};

use crate::emulated::Emulator;
use crate::launch::Launcher;
use crate::mappings::Libraries;
pub use crate::mappings::Mappings;
pub use crate::places::doubts;
pub use crate::problem::replay;
pub use crate::remote::Remote;
use crate::run::Outcome;
pub use crate::scratch::Scratch;
pub use crate::streams::{InputFile, Stdin};

/// A program, its input and a goal.
#[derive(Debug)]
pub struct Replay<'a> {
    /// The program's path, which is not looked up on `PATH`.
    pub program: &'a Path,
    /// The file at that path.
    pub image: &'a Image,
    /// The arguments after the program's name.
    pub arguments: &'a [OsString],
    /// The contents of standard input, or of `input_file`.
    pub input: &'a [u8],
    /// A file that the arguments name. With one, standard input is empty.
    pub input_file: Option<&'a InputFile>,
    /// What standard input is. By default the runs take turns, from a pipe.
    pub stdin: Option<Stdin>,
    /// The working folder, if that is not the current one.
    pub scratch: Option<&'a Scratch>,
    /// What counts as a hit.
    pub goal: Goal,
    /// Where that is, if it is a place. An imported one is watched from the program's entry point on.
    pub goal_at: Option<Located>,
    /// The exit status by which a fuzzer's driver reports a crash.
    pub crash_status: Option<u8>,
    /// Places at which a run ends as a miss.
    pub avoid: Vec<Located>,
    /// The folder whose loader and libraries are preferred to the host's.
    pub sysroot: Option<&'a Path>,
    /// Environment variables, as names and values.
    pub environment: &'a [(OsString, OsString)],
    /// Whether the program gets only those, and none of this process's.
    pub empty_environment: bool,
    /// How long one run may last.
    pub time_limit: Duration,
}

/// Why a program could not be run.
#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    /// Its dynamic loader is neither in the sysroot nor on the host.
    #[error("its loader {} was not found", .0.display())]
    MissingLoader(PathBuf),
    /// Its dynamic loader gave up before the program started.
    #[error("it or its libraries could not be loaded")]
    LoaderFailed,
    /// An imported place is no function of any library that it loaded.
    #[error("none of its libraries has a function `{0}`")]
    MissingImport(String),
    /// It is for another processor, and this emulator is not installed.
    #[error("it needs `{0}`, which is not on PATH; install qemu-user")]
    MissingEmulator(&'static str),
    /// It has put a file of its own in the place of the emulator's connection to its debugger.
    #[error(
        "it takes over descriptor {0}, through which it is watched under qemu; run it on its own processor"
    )]
    DescriptorTaken(u32),
    /// It is not a program for Linux.
    #[error(transparent)]
    NotAProcess(#[from] surely_image::ImageError),
    /// The host is not x86-64.
    #[error("real runs need an x86-64 host")]
    UnsupportedHost,
    /// The kernel refused to execute it or to let it be traced.
    #[error("it could not be started: {0}; check that it is executable, and that ptrace is allowed here")]
    Start(std::io::Error),
    /// A system call failed while it ran.
    #[error("it could not be traced: {0}")]
    Trace(#[from] std::io::Error),
}

impl From<nix::errno::Errno> for ReplayError {
    fn from(errno: nix::errno::Errno) -> Self {
        Self::Trace(errno.into())
    }
}

impl Replay<'_> {
    /// Runs the program `runs` times, or until `cancel` is set. A cancelled run is not counted.
    pub fn count(&self, runs: u64, cancel: &AtomicBool) -> Result<Tally, ReplayError> {
        self.image.check_process()?;
        if !cfg!(target_arch = "x86_64") {
            return Err(ReplayError::UnsupportedHost);
        }
        // A tracer takes every child of its thread for its own, and the caller's thread may have others.
        let outcome =
            std::thread::scope(|scope| scope.spawn(|| self.count_on_this_thread(runs, cancel)).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn count_on_this_thread(&self, runs: u64, cancel: &AtomicBool) -> Result<Tally, ReplayError> {
        let launcher = Launcher::new(self)?;
        let mut libraries = Libraries::default();
        let mut tally = Tally::default();
        while tally.runs < runs {
            let stdin = self.stdin.unwrap_or(if tally.runs % 2 == 0 { Stdin::Pipe } else { Stdin::File });
            let outcome = match Emulator::of(self.image.machine()) {
                Some(emulator) => emulator.run(&launcher, stdin, &mut libraries, cancel)?,
                None => native::run(&launcher, stdin, &mut libraries, cancel)?,
            };
            match outcome {
                Outcome::Hit => tally.hits += 1,
                Outcome::Miss => {}
                Outcome::TimedOut => tally.timeouts += 1,
                Outcome::Cancelled => break,
            }
            tally.runs += 1;
        }
        Ok(tally)
    }
}
