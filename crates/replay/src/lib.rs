//! Real runs of a program, and how many of them reach a goal. Internal to `surely`.
//!
//! - Every process of a run is traced, so none outlives the run, or `surely`, even if it leaves its session.
//! - A run lasts as long as its first process. A place or a hijack counts in any process or thread;
//!   an exit or a crash counts only in the first.
//! - The program is not confined: it can do whatever the user can.
//!
//! ```
//! use std::{path::Path, sync::atomic::AtomicBool, time::Duration};
//! use surely_image::Image;
//! use surely_replay::{Goal, Replay};
//!
//! let program = Path::new("/bin/sh");
//! let replay = Replay {
//!     program,
//!     image: &Image::open(program)?,
//!     arguments: &[],
//!     input: b"exit 7",
//!     goal: Goal::Exit(7),
//!     avoid: Vec::new(),
//!     sysroot: None,
//!     empty_environment: false,
//!     time_limit: Duration::from_secs(10),
//! };
//! assert_eq!(replay.count(3, &AtomicBool::new(false))?.hits, 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod launch;
mod mappings;
mod run;
mod tracer;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use surely_image::{Image, Located};

use crate::launch::Launcher;
use crate::mappings::Libraries;
use crate::run::{Outcome, Run};

/// What a run must do to count as a hit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Get to this place. An imported one is watched from the program's entry point on.
    Place(Located),
    /// Exit with this status.
    Exit(u8),
    /// Exit with any status but zero.
    ExitNonzero,
    /// Be killed by a signal.
    Crash,
    /// Fault with the program counter at 0xdeadbeef.
    Hijack,
}

/// A program, its input and a goal.
#[derive(Debug)]
pub struct Replay<'a> {
    /// The program's path, which is not looked up on `PATH`.
    pub program: &'a Path,
    /// The file at that path.
    pub image: &'a Image,
    /// The arguments after the program's name.
    pub arguments: &'a [OsString],
    /// The contents of standard input.
    pub input: &'a [u8],
    /// What counts as a hit.
    pub goal: Goal,
    /// Places at which a run ends as a miss.
    pub avoid: Vec<Located>,
    /// The folder whose loader and libraries are preferred to the host's.
    pub sysroot: Option<&'a Path>,
    /// Whether the program gets no environment, instead of this process's.
    pub empty_environment: bool,
    /// How long one run may last.
    pub time_limit: Duration,
}

/// How some runs ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The runs that were made.
    pub runs: u64,
    /// Those that reached the goal.
    pub hits: u64,
    /// Those that were stopped at the time limit, and count as misses.
    pub timeouts: u64,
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
    /// It is not a program for Linux on x86.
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
            match Run::start(self, &launcher, &mut libraries)?.finish(cancel)? {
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
