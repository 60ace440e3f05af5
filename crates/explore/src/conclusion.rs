//! What a search finds.

use std::ops::Add;
use std::time::Duration;

use surely_machine::{Engine, Path, Position};
use surely_model::ReasonKind;
use surely_odds::Odds;
use surely_solver::{GaveUp, Model, Quantified};
use surely_term::{Tags, Term, Terms, Var};

use crate::ledger::is_abstract;

/// The values of the controlled variables that matter, in the order in which they were declared.
pub type Trigger = Vec<(Var, u64)>;

/// What has been proved.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// Every run on this trigger is a hit: it is an answer to this formula.
    Robust(Trigger, Quantified),
    /// No trigger is robust. This one hits with some luck.
    Fragile(Trigger, Box<Explanation>),
    /// No run is a hit.
    Unreachable,
    /// Some run on this trigger is a hit, and nothing more is known but maybe bounds on its odds.
    Reachable(Trigger, Option<Odds>),
    /// The assumptions exclude every run.
    Contradictory,
    /// Nothing.
    Unknown,
}

impl Verdict {
    /// Whether no further search could change it.
    pub(crate) fn is_decided(&self) -> bool {
        !matches!(self, Self::Reachable(..) | Self::Unknown)
    }
}

/// What luck a trigger needs, and how likely that is.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The luck with which it is known to hit. It is false if that is only some single runs.
    pub hits: Term,
    /// The sources that decide whether it does.
    pub causes: Vec<Cause>,
    /// Bounds on its chance.
    pub odds: Result<Odds, GaveUp>,
    /// Whether it is proved that no trigger has a better one.
    pub is_best: bool,
    /// If the schedule decides, one that misses and one that hits.
    pub schedules: [Option<Interleaving>; 2],
}

/// The order in which the threads of one run take turns. They are numbered in the order of their birth.
#[derive(Clone, Debug, PartialEq)]
pub struct Interleaving {
    /// In order.
    pub turns: Vec<Turn>,
    /// Two accesses whose order matters, the earlier first.
    pub race: Option<[RacingAccess; 2]>,
    /// How long threads are held up while time passes.
    pub stall: Duration,
    /// How many random schedules have had its fate, and of how many.
    pub sampled: Option<[u64; 2]>,
}

/// A stretch in which one thread runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    /// Its number.
    pub thread: usize,
    /// Where it stops.
    pub end: Position,
    /// How often it has come there by then.
    pub visit: u64,
    /// The signal that interrupts it there, if that is why it stops.
    pub signal: Option<i32>,
}

/// One side of a race.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct RacingAccess {
    pub thread: usize,
    pub is_write: bool,
    pub place: Position,
}

/// A source of luck that decides whether a trigger works.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    /// The tag of its variables.
    pub source: Tags,
    /// A hit and a miss that differ only in those, if the solver found such.
    pub runs: Option<[Model; 2]>,
}

/// Paths that were left unexplored for one reason at one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// What stopped them.
    pub reason: ReasonKind,
    /// Where, if they stopped at a place.
    pub place: Option<String>,
    /// How many there were.
    pub paths: u64,
}

/// How much has been done, on all threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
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
    /// The inputs that the fuzzer has run.
    pub inputs: u64,
    /// The edges between blocks that those have taken.
    pub edges: u64,
    /// The fewest blocks that have lain between one of them and the goal.
    pub distance: Option<u32>,
    /// All the time but that of waiting for other threads.
    pub working: Duration,
    /// The part of that in queries.
    pub solving: Duration,
    /// The part in counting luck and finding causes, apart from the queries.
    pub odds: Duration,
}

impl Add for Statistics {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            paths: self.paths + other.paths,
            pruned: self.pruned + other.pruned,
            pending: self.pending + other.pending,
            instructions: self.instructions + other.instructions,
            queries: self.queries + other.queries,
            inputs: self.inputs + other.inputs,
            edges: self.edges + other.edges,
            distance: self.distance.into_iter().chain(other.distance).min(),
            working: self.working + other.working,
            solving: self.solving + other.solving,
            odds: self.odds + other.odds,
        }
    }
}

/// What a caller wants to know of paths, besides the verdict. `()` wants nothing.
pub trait Monitor<State>: Sync {
    /// What a hit carries.
    type Payload: Send;

    /// That of a path which has reached the goal. With none, the path counts as a miss.
    fn payload(&self, path: &Path<State>, engine: &mut Engine<'_>) -> Option<Self::Payload>;

    /// Whether payloads differ, so that one should come from a run that is sure to exist.
    fn tells_hits_apart(&self) -> bool {
        false
    }

    /// Whether a path in this state, whatever comes of it, sets [`Observations::is_flagged`].
    fn flags(&self, _: &State) -> bool {
        false
    }
}

impl<State> Monitor<State> for () {
    type Payload = ();

    fn payload(&self, _: &Path<State>, _: &mut Engine<'_>) -> Option<()> {
        Some(())
    }
}

/// A path that has reached the goal.
#[derive(Clone, Debug)]
pub struct Hit<P> {
    /// The condition that picks out its runs. It is false for a single one, and where there may be none.
    pub runs: Term,
    /// What the monitor has made of it.
    pub payload: P,
}

/// What a monitor has seen.
#[derive(Clone, Debug)]
pub struct Observations<P> {
    /// Those of all strategies, so a run may be in several.
    pub hits: Vec<Hit<P>>,
    /// Whether it has flagged some path.
    pub is_flagged: bool,
}

impl<P> Observations<P> {
    /// Adds those of one search. A hit that may have no run is kept only if every run hits, and then comes last.
    pub(crate) fn add(&mut self, terms: &Terms, other: Self, is_robust: bool) {
        let (unsure, sure): (Vec<_>, _) =
            other.hits.into_iter().partition(|hit| is_abstract(terms, &[hit.runs]));
        let unsure = unsure.into_iter().filter(|_| is_robust).map(|hit| Hit { runs: Term::FALSE, ..hit });
        self.hits.extend(sure.into_iter().chain(unsure));
        self.is_flagged |= other.is_flagged;
    }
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
    pub statistics: Statistics,
}
