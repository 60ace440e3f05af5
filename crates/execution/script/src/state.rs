//! What a script remembers about one path.

use std::collections::{BTreeSet, VecDeque};

use imbl::OrdMap;
use surely_machine::{Outcome, Value, World};

use crate::Script;
use crate::doubts::Doubted;
use crate::formula::Cell;

/// How far a path is into the set-up, or into the site that it is at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub(crate) routine: usize,
    pub(crate) step: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Store {
    pub address: Value,
    pub length: u8,
    pub value: Value,
}

/// What a script remembers about one path.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub(crate) position: Position,
    /// What the last step has yet to store. Each store may fork.
    pub(crate) stores: VecDeque<Store>,
    /// Those that have been assigned.
    pub(crate) cells: OrdMap<Cell, Value>,
    pub(crate) draws: u64,
    pub(crate) visits: OrdMap<usize, u64>,
    /// Whether the path has hit, and goes on only to find more to report.
    pub(crate) has_hit: bool,
    pub(crate) doubted: Doubted,
}

impl State {
    /// Notes that the machine has gone on from a site.
    pub fn leave_site(&mut self) {
        self.position = Position::default();
    }

    /// Whether the path has met a goal.
    pub fn has_hit(&self) -> bool {
        self.has_hit
    }

    /// Goes on with the runs in which the thread that has met the goal is held just before it.
    pub fn take_back_hit(&mut self) {
        self.has_hit = false;
    }

    /// How far the current thread is.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Goes on with another thread.
    pub fn set_position(&mut self, position: Position) {
        self.position = position;
    }

    /// Whether two states go on alike, whichever thread is the current one.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.cells, &self.visits, self.draws, self.has_hit)
            == (&other.cells, &other.visits, other.draws, other.has_hit)
            && self.doubted.can_merge(other.doubted)
    }

    /// Whether one state can stand for both.
    pub fn can_merge(&self, other: &Self) -> bool {
        (self.position, self.has_hit) == (other.position, other.has_hit)
            && self.doubted.can_merge(other.doubted)
            && self.stores.is_empty()
            && other.stores.is_empty()
    }

    pub(crate) fn cell(&self, script: &Script, cell: Cell) -> Value {
        self.cells.get(&cell).copied().unwrap_or(script.cells[cell.0].0)
    }
}

impl Script {
    /// Makes `left` stand for itself where `selector` holds, and for `right` elsewhere.
    pub fn merge(&self, world: &World, left: &mut State, right: &State, selector: Value) {
        if !left.cells.ptr_eq(&right.cells) {
            for cell in left.cells.keys().chain(right.cells.keys()).copied().collect::<BTreeSet<Cell>>() {
                let (ours, theirs) = (left.cell(self, cell), right.cell(self, cell));
                left.cells.insert(cell, world.select(self.cells[cell.0].1, selector, ours, theirs));
            }
        }
        left.draws = left.draws.max(right.draws);
        for (&counter, &theirs) in &right.visits {
            let ours = left.visits.entry(counter).or_default();
            *ours = theirs.max(*ours);
        }
    }

    /// The depth that the search should see, for a path that has run this far. One that has hit has none,
    /// since the limit must not make it unexplored.
    pub fn depth(&self, state: &State, depth: u64) -> u64 {
        if state.has_hit { 0 } else { depth }
    }

    /// What came of advancing a path to this depth. Nothing can undo a hit.
    pub fn outcome(&self, state: &State, depth: u64, outcome: Outcome) -> Outcome {
        let is_spent = || self.depth.is_some_and(|limit| depth >= limit) || !self.wants_more();
        match outcome {
            Outcome::Passed | Outcome::Yielded | Outcome::Choose(_) => outcome,
            Outcome::Miss | Outcome::Unexplored(_) if state.has_hit => Outcome::Hit,
            _ if state.has_hit && is_spent() => Outcome::Hit,
            Outcome::Assumed(_) if state.has_hit => Outcome::Paused,
            _ if self.findings.lock().is_all_that_was_asked() => Outcome::Miss,
            Outcome::Miss => self.doubts.against_miss(state.doubted).map_or(outcome, Outcome::Unexplored),
            Outcome::Assumed(_) => {
                self.doubts.against_exclusion(state.doubted).map_or(outcome, Outcome::Unexplored)
            }
            _ => outcome,
        }
    }
}
