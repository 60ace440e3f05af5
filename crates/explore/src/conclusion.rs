//! What a search finds.

use surely_machine::Reason;
use surely_term::{Tags, Var};

/// The values of the controlled variables that matter, in the order in which they were declared.
pub type Trigger = Vec<(Var, u64)>;

/// What has been proved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every run on this trigger is a hit.
    Robust(Trigger),
    /// No trigger is robust. This one hits with some luck from the sources that have these tags.
    Fragile(Trigger, Tags),
    /// No run is a hit.
    Unreachable,
    /// Some run on this trigger is a hit, and nothing more is known.
    Reachable(Trigger),
    /// The assumptions exclude every run.
    Contradictory,
    /// Nothing.
    Unknown,
}

/// Paths that were left unexplored for one reason at one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// What stopped them.
    pub reason: Reason,
    /// Where, if they stopped at a place.
    pub place: Option<String>,
    /// How many there were.
    pub paths: u64,
}

/// How much has been done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The paths that have ended or been left unexplored.
    pub paths: u64,
    /// Those of them that were dropped because they are not robust.
    pub pruned: u64,
    /// The paths that wait their turn.
    pub pending: u64,
    /// The instructions that were run, on all paths.
    pub instructions: u64,
    /// The questions that were put to the solver.
    pub queries: u64,
}

/// The result of a search.
#[derive(Clone, Debug)]
pub struct Conclusion {
    /// What has been proved.
    pub verdict: Verdict,
    /// What was left unexplored, most paths first.
    pub gaps: Vec<Gap>,
    /// Whether the search was interrupted before the verdict was certain.
    pub was_interrupted: bool,
    /// How much was done.
    pub progress: Progress,
}
