//! What the system notes during one step of a thread.

use surely_machine::{Move, Outcome, ThreadId, Touch};
use surely_model::ReasonKind;

/// How a run ends.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fate {
    Hit,
    Miss,
    Unexplored(ReasonKind),
}

impl From<Fate> for Outcome {
    fn from(fate: Fate) -> Self {
        match fate {
            Fate::Hit => Self::Hit,
            Fate::Miss => Self::Miss,
            Fate::Unexplored(reason) => Self::Unexplored(reason),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Step {
    /// Whether a search has begun it. If not, the path runs under the default schedule, and little is noted.
    pub is_controlled: bool,
    /// Whether it has begun with nothing to interleave it with, and so goes on until there is something.
    pub is_alone: bool,
    /// Whose it is, if that is a timer's.
    pub timer: Option<ThreadId>,
    /// What is yet to be done before any code runs.
    pub opening: Option<Move>,
    /// Whether a signal that the thread could take is left for later.
    pub defers_signal: bool,
    /// The alternative that the search has chosen for the operation that is under way.
    pub choice: Option<u32>,
    /// The machine's count of instructions at its start.
    pub start: u64,
    /// How many steps in a row the thread has been cut off in.
    pub long_steps: u32,
    pub is_cut_off: bool,
    /// Whether the run had met a goal before it, and goes on only to find more to report.
    pub had_hit: bool,
    /// Whether its head is the work of a model that stands in for many accesses.
    pub is_model: bool,
    /// All the alternatives that have been chosen in it.
    pub choices: Vec<u32>,
    /// What the call that is under way will have touched once it has ended.
    pub call: Vec<Touch>,
    pub touches: Vec<Touch>,
    pub wakes: Vec<ThreadId>,
    pub displaces: Vec<ThreadId>,
    pub fate: Option<Fate>,
}

impl Step {
    /// A search that is in control hears of the end of a run only once it has ended the step.
    pub fn keep_fate(&mut self, outcome: Outcome) -> Outcome {
        self.fate = Some(match outcome {
            _ if !self.is_controlled => return outcome,
            Outcome::Hit => Fate::Hit,
            Outcome::Miss => Fate::Miss,
            Outcome::Unexplored(reason) => Fate::Unexplored(reason),
            other => return other,
        });
        Outcome::Yielded
    }

    /// Whether one can stand for both.
    pub fn can_merge(&self, other: &Self) -> bool {
        let own = |it: &Self| Self { start: 0, ..it.clone() };
        !self.is_controlled || self.is_alone && other.is_alone || own(self) == own(other)
    }
}
