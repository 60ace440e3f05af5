//! The paths that have one luck: a single run, unless the input is left free.

use surely_machine::{Outcome, Path, Valuation, Value, World};
use surely_solver::Model;

use crate::executor::{Executor, Retries};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    /// On some input.
    Hit,
    /// On every input.
    Miss,
    /// It breaks an assumption.
    Excluded,
    Unknown,
}

pub(super) struct Run<S> {
    valuation: Valuation,
    waiting: Vec<Path<S>>,
    /// The work after which it is given up.
    patience: u64,
}

impl<S: Clone + Send> Run<S> {
    pub fn new(world: &World, mut path: Path<S>, valuation: Valuation, patience: u64) -> Self {
        path.machine.fix_luck(world, valuation.clone());
        Self { valuation, waiting: vec![path], patience }
    }

    /// The values that it has used, if they make a run.
    pub fn values(&self) -> Option<Model> {
        self.valuation.run()
    }

    /// Goes a little further. Nothing is filed, since the constraints of these paths leave out their luck.
    pub fn advance(&mut self, executor: &mut Executor<'_, S>) -> Option<Fate> {
        let Some(mut path) = self.waiting.pop() else { return Some(Fate::Miss) };
        let (tuning, before) = (executor.tuning, executor.engine.work());
        match executor.step(&mut path, tuning.fuel, Retries::NONE.budget(tuning)).0 {
            Outcome::Paused => self.waiting.push(path),
            Outcome::Miss => {}
            Outcome::Hit => return Some(Fate::Hit),
            Outcome::Assumed(condition) => {
                let world = executor.engine.world;
                match path.machine.fixed(world, world.value(condition)) {
                    Value::Number(0) => return Some(Fate::Excluded),
                    Value::Number(_) => self.waiting.push(path),
                    _ => return Some(Fate::Unknown),
                }
            }
            Outcome::Forked(fork) => {
                let (Some(fails), mut other) = (fork.fails, path.fork()) else { return Some(Fate::Unknown) };
                (path.machine.constraints, other.machine.constraints) = (fork.holds, fails);
                self.waiting.extend([other, path]);
            }
            Outcome::Passed
            | Outcome::Unexplored(_)
            | Outcome::GaveUp(_)
            | Outcome::Yielded
            | Outcome::Choose(_) => return Some(Fate::Unknown),
        }
        self.patience = self.patience.saturating_sub((executor.engine.work() - before).max(1));
        match self.waiting.is_empty() {
            true => Some(Fate::Miss),
            false => (self.patience == 0).then_some(Fate::Unknown),
        }
    }
}
