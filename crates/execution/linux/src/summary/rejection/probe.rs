//! Following the sides of a test a little way, to see which come back to it.

use std::collections::VecDeque;

use surely_machine::{Abstraction, Engine, Fork, Location, Outcome, Path, Value};
use surely_solver::Budget;
use surely_term::{Term, Terms, Var};

use super::BUDGET;
use super::round::{Return, Round};
use crate::objects::RecentCode;
use crate::startup::phase::leave_library;
use crate::state::split;
use crate::{Linux, State};

/// The most instructions of one round, and the most sides of its tests.
const MOST_STEPS: u64 = 4_000;
const MOST_SIDES: usize = 48;
/// The solver's work for all sides together.
const MOST_WORK: u64 = 20_000;
/// The effort for each query, and that work, once hashes are exact. Each test of a keyed hash looks like a loop's.
const AMONG_HASHES: (Budget, u64) = (Budget::conflicts(1_000), 1_000);

/// One side of a test.
struct Side {
    parent: Option<usize>,
    /// Of the tests from the first to this one.
    condition: Term,
    /// The path as soon as it has left the test's block.
    past_test: Option<Path<State>>,
    end: End,
}

enum End {
    /// In another test.
    Tested,
    /// At the first test again.
    Returned(Return),
    /// Anywhere else, or it was not followed. It is stuck if what it does next is not known.
    Left { is_stuck: bool },
}

const LEFT: End = End::Left { is_stuck: false };

/// The tree of the tests on one round's bytes. A side comes after its parent.
pub(super) struct Probe {
    sides: Vec<Side>,
}

struct Prober<'a, 'w> {
    linux: &'a Linux,
    engine: &'a mut Engine<'w>,
    round: &'a Round,
    start: &'a mut Path<State>,
    /// The engine's solving work at which it gives up.
    most_work: u64,
    sides: Vec<Side>,
    waiting: VecDeque<(usize, Path<State>)>,
}

impl Probe {
    /// Fails if that is too hard.
    pub fn run(
        linux: &Linux,
        engine: &mut Engine,
        round: &Round,
        start: &mut Path<State>,
        fork: &Fork,
    ) -> Option<Self> {
        let has_hashes = engine.world.abstractions.is_retired(Abstraction::Hash);
        let (budget, work) = if has_hashes { AMONG_HASHES } else { (BUDGET, MOST_WORK) };
        let (path, budget) = (start.fork(), std::mem::replace(&mut engine.budget, budget));
        let (most_work, sides, waiting) = (engine.solving_work() + work, Vec::new(), VecDeque::new());
        let mut prober = Prober { linux, engine, round, start, most_work, sides, waiting };
        prober.follow_all(path, fork);
        prober.engine.budget = budget;
        prober.has_work_left().then_some(Self { sides: prober.sides })
    }

    pub fn is_stuck(&self) -> bool {
        self.sides.iter().any(|side| matches!(side.end, End::Left { is_stuck: true }))
    }

    fn returns(&self) -> impl Iterator<Item = (&Side, &Return)> {
        self.sides.iter().filter_map(|side| match &side.end {
            End::Returned(back) => Some((side, back)),
            End::Tested | End::Left { .. } => None,
        })
    }

    /// Keeps all the sides that come back, or only those that change the fewest numbers that are not known to be
    /// leftovers. Fails if there is none.
    pub fn keep_returns(&mut self, is_known: impl Fn(&Location) -> bool, only_nearest: bool) -> Option<()> {
        let distance = |back: &Return| {
            let is_plain = |value: &Value| value.as_address().is_some();
            let changed = back.differences.iter().filter(|(_, values)| values.iter().all(is_plain));
            changed.filter(|(location, _)| !location.parts().iter().all(&is_known)).count()
        };
        let least = self.returns().map(|(_, back)| distance(back)).min()?;
        for side in &mut self.sides {
            if matches!(&side.end, End::Returned(back) if only_nearest && distance(back) > least) {
                side.end = LEFT;
            }
        }
        self.sides.iter().any(|side| matches!(side.end, End::Left { .. })).then_some(())
    }

    /// Where the sides that come back differ from the start.
    pub fn leftovers(&self) -> impl Iterator<Item = Location> {
        self.returns().flat_map(|(_, back)| &back.differences).flat_map(|(location, _)| location.parts())
    }

    /// The condition on which a run comes back.
    pub fn rejected(&self, terms: &Terms) -> Term {
        terms.any(self.returns().map(|(side, _)| side.condition))
    }

    /// Whether every side that comes back has a new byte for this one.
    pub fn redraws(&self, byte: Var) -> bool {
        self.returns().all(|(_, back)| back.redrawn.contains(&byte))
    }

    pub fn is_uniform(&self) -> bool {
        self.returns().all(|(_, back)| back.is_uniform)
    }

    /// The furthest point that all runs get to which do not come back, if that is past the first test.
    pub fn past_tests(mut self) -> Option<Path<State>> {
        let lineage = |side: usize| std::iter::successors(Some(side), |&side| self.sides[side].parent);
        let left: Vec<usize> =
            (0..self.sides.len()).filter(|&side| matches!(self.sides[side].end, End::Left { .. })).collect();
        let is_common = |&ancestor: &usize| left.iter().all(|&side| lineage(side).any(|it| it == ancestor));
        let furthest =
            lineage(*left.first()?).filter(is_common).find(|&side| self.sides[side].past_test.is_some())?;
        self.sides[furthest].past_test.take()
    }
}

impl Prober<'_, '_> {
    fn has_work_left(&self) -> bool {
        self.engine.solving_work() <= self.most_work
    }

    fn follow_all(&mut self, path: Path<State>, fork: &Fork) {
        self.split(None, path, fork);
        while let Some((side, path)) = self.waiting.pop_front() {
            self.sides[side].end = self.follow(side, path);
        }
    }

    fn split(&mut self, parent: Option<usize>, mut path: Path<State>, fork: &Fork) {
        let terms = &self.engine.world.terms;
        let before = parent.map_or(Term::TRUE, |parent| self.sides[parent].condition);
        for (condition, constraints) in
            [(fork.condition, Some(&fork.holds)), (terms.not(fork.condition), fork.fails.as_ref())]
        {
            if let Some(constraints) = constraints {
                let mut side = path.fork();
                side.machine.constraints = constraints.clone();
                self.waiting.push_back((self.sides.len(), side));
            }
            let condition = terms.and(before, condition);
            self.sides.push(Side { parent, condition, past_test: None, end: LEFT });
        }
    }

    fn follow(&mut self, side: usize, mut path: Path<State>) -> End {
        let terms = &self.engine.world.terms;
        let (end, draws) = (self.start.machine.steps() + MOST_STEPS, self.start.state.thread.draws);
        let (reads, mut is_first) = (self.start.state.system.clocks.uses, true);
        while path.machine.steps() < end
            && self.has_work_left()
            && (is_first || !self.linux.objects.is_at_site(&path.machine))
        {
            let fuel = path.machine.fuel_for_one_block();
            let outcome = self.linux.run(&mut path, self.engine, fuel);
            let has_drawn =
                (path.state.thread.draws.count, path.state.system.clocks.uses) != (draws.count, reads);
            match outcome {
                _ if path.state.thread.draws.effects != draws.effects => break,
                Outcome::Unexplored(_) => return End::Left { is_stuck: true },
                Outcome::Forked(fork)
                    if !has_drawn
                        && self.sides.len() < MOST_SIDES
                        && self.round.is_tested_by(terms, fork.condition) =>
                {
                    self.split(Some(side), path, &fork);
                    return End::Tested;
                }
                Outcome::Paused
                    if has_drawn && path.machine.nears_branch_of(self.engine, &self.start.machine) =>
                {
                    return self.arrive(side, path).map_or(LEFT, End::Returned);
                }
                Outcome::Paused if std::mem::take(&mut is_first) && !has_drawn => {
                    self.sides[side].past_test = Some(path.fork());
                }
                Outcome::Paused => {}
                _ => break,
            }
        }
        LEFT
    }

    /// At a block that ends in the first test.
    fn arrive(&mut self, side: usize, mut path: Path<State>) -> Option<Return> {
        if let Some(transfer) = path.machine.exit_from_library(&self.start.machine) {
            let (guest, kernel, libc, _) = &mut split(self.linux, &mut path, self.engine);
            leave_library(guest, kernel, &mut libc.environment, &mut RecentCode::default(), transfer).ok()?;
        }
        let is_level = path.state.is_compatible(&self.start.state) && path.machine.run_to_exit(self.engine);
        is_level
            .then(|| self.round.compare(self.engine, self.start, &mut path, self.sides[side].condition))?
    }
}
