//! The contract between a system that has threads and a search of their schedules.

use std::sync::Arc;
use std::time::Duration;

use super::{Footprint, Races, ThreadId, Touch};
use crate::{Address, Engine, Frames, Outcome, Path};

/// What a path is to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// One step of a thread.
    Run(ThreadId),
    /// No thread will ever get further by itself. Time passes up to the next timer; if there is none, the run ends.
    Idle,
}

/// A thread that can take a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ready {
    /// Which it is.
    pub thread: ThreadId,
    /// Equal for threads that are at the same place in the same call.
    pub site: u64,
    /// If it waits for a time: how long the other threads must be held up for that to come first.
    pub stall: Option<Duration>,
}

/// What can happen next on a path that is between two steps.
#[derive(Clone, Debug, Default)]
pub struct Situation {
    /// The threads that can take a step, in the order of their starts.
    pub ready: Vec<Ready>,
    /// What each of the others would touch if it could.
    pub blocked: Vec<(ThreadId, Touch)>,
    /// Whether there is one thread, and all that any other has done is behind it.
    pub is_alone: bool,
    /// Whether some thread is about to end the run, so that the others run only while it is held up.
    pub is_ending: bool,
}

/// How much a path has used of what a run is allowed. One that has used less can do all that it can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Allowance {
    pub stall: Duration,
    pub spurious_wakes: u32,
}

/// Why a thread has stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    /// It could go on.
    Preempted,
    /// It is in a loop that waits.
    Spins,
    /// It waits in a call, or for a lock.
    Waits,
    /// It is gone.
    Exited,
}

/// Where a thread is.
#[derive(Clone, Debug, PartialEq)]
pub struct Position {
    /// Why it would stop there.
    pub switch: Switch,
    /// Its functions, from the innermost. A timer has none.
    pub frames: Frames,
    /// The instruction that it is at.
    pub instruction: Option<Address>,
    /// Whether it has made that instruction's load, and not its store.
    pub is_within_instruction: bool,
    /// The signal whose handler it is in, if that has interrupted it.
    pub signal: Option<i32>,
}

/// Lets a search choose which thread runs. A path that it has not [begun](Self::begin) a step on runs by itself, under
/// one fixed schedule.
pub trait Scheduler<S>: Sync {
    /// What can happen next.
    fn situation(&self, path: &Path<S>) -> Situation;

    /// Starts a step. Advancing the path then gives [`Outcome::Yielded`] at its end, and never a run's fate.
    fn begin(&self, path: &mut Path<S>, engine: &mut Engine<'_>, next: Move, races: &Arc<Races>);

    /// After [`Outcome::Choose`]: takes one of the alternatives. The first is the ordinary one.
    fn choose(&self, path: &mut Path<S>, alternative: u32);

    /// Ends a step. If its thread has come to the end of the run, that thread stays there, and this gives the fate.
    fn finish(&self, path: &mut Path<S>, engine: &mut Engine<'_>) -> (Footprint, Option<Outcome>);

    /// The fate of the runs of a path on which threads only spin.
    fn fate_of_spinning(&self, path: &Path<S>) -> Option<Outcome>;

    /// A hash of all that decides what a path can do next, apart from its constraints and its allowance.
    fn digest(&self, path: &mut Path<S>, engine: &mut Engine<'_>) -> (u128, Allowance);

    /// Where the thread is that has taken the last step, or has begun one.
    fn position(&self, path: &Path<S>, engine: &Engine<'_>) -> Position;
}
