//! How far a process has come, and how it ends.

use std::path::PathBuf;
use std::sync::Arc;

use imbl::OrdSet;
use surely_machine::{Address, Fault, Outcome, Stop, Value};
use surely_model::crash::Kind;

use crate::HeapError;
use crate::crash::Report;
use crate::kernel::process::Spawned;
use crate::startup::replace::Command;

/// How far start-up has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    /// The loader is at work.
    #[default]
    Loading,
    /// The program's start-up code is, which will call `main` if that is known.
    Starting { main: Option<Address> },
    /// `main` has begun.
    Running,
}

/// How far the run that the problem describes has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The process is still starting up.
    #[default]
    Waiting,
    SettingUp,
    Running,
}

/// How a run ends, or why else it stops for now.
pub(crate) enum Ending {
    Exited(Value),
    /// By this signal.
    Killed(i32),
    /// By a sanitizer's report.
    Reported(Kind),
    /// Nothing is known of what comes after this.
    Misused(HeapError),
    /// The function that was called instead of `main` has returned.
    Returned,
    /// The program looks for a private file that it was not given.
    NotGiven(PathBuf),
    /// Each thread waits for ever.
    Deadlock,
    /// A call has made a thread, which the machine has yet to get.
    Started(Spawned),
    /// The process is to go on as another program.
    Replaced(Box<Command>),
    Judged(Outcome),
}

/// `None` if the machine is to run on.
pub(crate) type Handled = Result<Option<Ending>, Stop>;

/// What a process remembers of its end.
#[derive(Clone, Debug, Default)]
pub(crate) struct Death {
    pub fault: Option<Fault>,
    pub signal: Option<i32>,
    pub report: Option<Arc<Report>>,
}

/// Bytes that a model or a system call has asked for at once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Requested {
    pub start: Value,
    pub length: Value,
    /// The machine's step at that time.
    pub step: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Lifecycle {
    pub phase: Phase,
    pub stage: Stage,
    pub rehearsal: Option<Rehearsal>,
    /// The step at which depth begins to count.
    pub depth_origin: u64,
    /// If that faults, a report tells of all of it.
    pub last_range: Option<Requested>,
    pub death: Death,
}

impl Lifecycle {
    pub fn is_compatible(&self, other: &Self) -> bool {
        (self.phase, self.stage, &self.rehearsal) == (other.phase, other.stage, &other.rehearsal)
    }

    pub fn merge(&mut self, other: &Self) {
        self.depth_origin = self.depth_origin.min(other.depth_origin);
    }

    /// How many of so many instructions count towards a limit.
    pub fn depth(&self, steps: u64) -> u64 {
        let has_begun = matches!(self.phase, Phase::Running | Phase::Starting { main: None });
        if has_begun { steps.saturating_sub(self.depth_origin) } else { 0 }
    }
}

/// What marks a path that runs only to find the private files that it needs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rehearsal {
    /// What each of them is made to hold.
    pub contents: &'static [u8],
    pub met: OrdSet<PathBuf>,
}
