//! The contract between whatever surrounds a machine and whatever searches its paths.

use surely_model::{ReasonKind, Search};
use surely_solver::{Constraints, GaveUp};
use surely_term::Term;

use crate::{Address, Engine, Fork, Machine, Scheduler, Stop, Value, World};

/// A machine, with the state of the system around it.
pub struct Path<S> {
    /// Registers, memory and constraints.
    pub machine: Machine,
    /// Everything else.
    pub state: S,
}

impl<S: Clone + Send> Path<S> {
    /// A copy that shares all memory until one of the two writes.
    pub fn fork(&mut self) -> Self {
        Self { machine: self.machine.fork(), state: self.state.clone() }
    }

    /// Whether one path can stand for both.
    pub fn can_merge(&self, other: &Self, system: &dyn System<State = S>, world: &World) -> bool {
        self.machine.can_merge(&other.machine, world) && system.can_merge(&self.state, &other.state)
    }

    /// Takes over the runs of a path for which [`can_merge`](Self::can_merge) holds.
    pub fn merge(&mut self, other: Self, system: &dyn System<State = S>, engine: &mut Engine<'_>) {
        let selector = self.machine.merge(other.machine, engine);
        system.merge(engine.world, &mut self.state, other.state, selector);
    }

    /// The constraints that the path's runs satisfy.
    pub fn constraints(&self) -> &Constraints {
        &self.machine.constraints
    }

    /// The condition that picks out the path's runs.
    pub fn condition(&self) -> Term {
        self.machine.constraints.conjunction()
    }
}

/// What came of advancing a path.
#[derive(Debug)]
pub enum Outcome {
    /// It used up its fuel.
    Paused,
    /// Its runs part ways. Each side goes on from where the path is.
    Forked(Box<Fork>),
    /// It has just passed an assumption. Its runs that break this condition count neither way.
    Assumed(Term),
    /// All its runs reach the goal.
    Hit,
    /// All its runs have reached the goal, and it goes on only because the system wants more.
    Passed,
    /// None of them ever does.
    Miss,
    /// What they do next is not known.
    Unexplored(ReasonKind),
    /// A query gave up. The path is unchanged, and can be advanced again.
    GaveUp(GaveUp),
    /// The step that a [`Scheduler`] has begun is over.
    Yielded,
    /// That step goes on once one of so many alternatives is [chosen](Scheduler::choose).
    Choose(u32),
}

impl Outcome {
    /// Whether more effort for a query would tell more. The path can then be advanced again from where it is.
    pub fn is_over_budget(&self) -> bool {
        matches!(self, Self::GaveUp(GaveUp::OverBudget))
            || matches!(self, Self::Forked(fork) if fork.fails.is_none())
    }
}

impl From<Stop> for Outcome {
    /// For a stop that the system has no way to deal with.
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Fork(fork) => Self::Forked(fork),
            Stop::Unexplored(reason) => Self::Unexplored(*reason),
            Stop::GaveUp(gave_up) => Self::GaveUp(gave_up),
            Stop::Yield => Self::Yielded,
            Stop::Choose(count) => Self::Choose(count),
            Stop::Fault(_) => Self::Unexplored(ReasonKind::DoubleFault),
        }
    }
}

/// An input that is a string of bytes.
pub trait SearchedInput {
    /// The inputs that the search chooses among, unless one is given.
    fn search(&self) -> Option<&Search>;

    /// Its length: a number, or a variable.
    fn size(&self, world: &World) -> Value;

    /// One of its bytes, likewise.
    fn byte(&self, world: &World, offset: usize) -> Value;
}

/// Gives meaning to what a machine cannot do by itself, and knows the goal.
pub trait System: Sync {
    /// What a path keeps besides its machine.
    type State: Clone + Send;

    /// Runs a path to the end of the block that it is in, and on until it has run `fuel` instructions.
    fn advance(&self, path: &mut Path<Self::State>, engine: &mut Engine<'_>, fuel: u64) -> Outcome;

    /// How many of the path's instructions count towards a limit on depth.
    fn depth(&self, path: &Path<Self::State>) -> u64;

    /// Whether one state can stand for both.
    fn can_merge(&self, left: &Self::State, right: &Self::State) -> bool;

    /// Makes `left` stand for itself where `selector` holds, and for `right` elsewhere.
    fn merge(&self, world: &World, left: &mut Self::State, right: Self::State, selector: Value);

    /// What lets a search choose the schedule, if there may be several threads.
    fn scheduler(&self) -> Option<&dyn Scheduler<Self::State>> {
        None
    }

    /// Whether the search should go on although its verdict is certain.
    fn wants_more(&self) -> bool {
        false
    }

    /// Whether any goal is a place in the code. If none is, no path is nearer to one than another.
    fn has_place_goal(&self) -> bool {
        true
    }

    /// Whether a goal is at the code at this address. It only guides the search.
    fn has_goal_at(&self, _: &Machine, _: Address) -> bool {
        false
    }

    /// The input, if it is a string of bytes.
    fn input(&self) -> Option<&dyn SearchedInput> {
        None
    }

    /// Whether the code at this address is the C library's or the loader's. It only guides the search.
    fn is_c_library(&self, _: &Machine, _: Address) -> bool {
        false
    }

    /// Binds the imports of the file whose code is at an address as they are on a later path, so that no run from here
    /// has to. Tells whether any was not bound. It is only for a path that proves nothing.
    fn adopt_bindings(
        &self,
        _path: &mut Path<Self::State>,
        _later: &mut Path<Self::State>,
        _code: Address,
    ) -> bool {
        false
    }

    /// What makes the path's runs ones that users seldom mean, if anything does. Such paths wait
    /// behind the others.
    fn detour(&self, _: &Path<Self::State>) -> Option<ReasonKind> {
        None
    }

    /// Where the path is, in words for the user.
    fn describe(&self, path: &Path<Self::State>) -> String;
}
