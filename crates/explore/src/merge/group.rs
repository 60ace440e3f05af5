//! Paths that run in step, so that they can be merged where they meet.

use surely_machine::{LUCK, Path, is_of_hashes};
use surely_solver::Constraints;

use super::order::Order;
use crate::MergeLimit;
use crate::executor::{Executor, Next, Pending, Retries};

pub(super) struct Group<S> {
    pub paths: Vec<Path<S>>,
    /// The constraints before the first fork, for as long as the group has all of their runs.
    origin: Option<Constraints>,
    /// What is left.
    limit: MergeLimit,
    pub has_merged: bool,
    /// A merge may rename the luck that is drawn after it, and no run may be filed under two sets of names.
    pub can_be_undone: bool,
    pub address_varies: bool,
}

impl<S: Clone + Send> Group<S> {
    pub fn new(origin: Constraints, limit: MergeLimit) -> Self {
        let (paths, origin) = (Vec::new(), Some(origin));
        Self { paths, origin, limit, has_merged: false, can_be_undone: true, address_varies: false }
    }

    /// Runs paths a block at a time, the one behind first, and merges those that meet. If one is left with all the
    /// runs, the forks leave no trace in its constraints.
    pub fn run(mut self, executor: &mut Executor<'_, S>, order: &mut Order, paths: Vec<Path<S>>) -> Self {
        paths.into_iter().for_each(|path| self.add(executor, path));
        while !executor.should_stop()
            && let Some(path) = self.take_hindmost(executor, order)
        {
            let (instructions, work) = (executor.engine.instructions, executor.engine.work());
            let fuel = path.machine.fuel_for_one_block();
            let (next, feedback) = executor.advance(path, fuel, Retries::NONE);
            self.address_varies |= feedback.has_symbolic_address;
            match next {
                Next::Nothing => self.lose_runs(),
                Next::Same(path) | Next::Narrowed(path) | Next::Fork(path, _) if path.machine.is_wild() => {
                    self.lose_runs();
                    executor.deferred.push(Pending::new(path));
                }
                Next::Same(path) => self.add(executor, path),
                Next::Narrowed(path) => {
                    self.lose_runs();
                    self.add(executor, path);
                }
                Next::Fork(path, fork) => {
                    let is_on_luck = executor.engine.world.terms.tags(fork.condition).intersects(LUCK);
                    self.spend(0, if is_on_luck { 0 } else { executor.tuning.input_fork_work });
                    if fork.fails.is_none() {
                        self.lose_runs();
                    }
                    if is_of_hashes(&executor.engine.world.terms, fork.condition) {
                        self.paths.extend(executor.sides(path, *fork));
                        break;
                    }
                    executor.sides(path, *fork).into_iter().for_each(|side| self.add(executor, side));
                }
            }
            // A hook or an effect takes time without running an instruction.
            self.spend((executor.engine.instructions - instructions).max(1), executor.engine.work() - work);
        }
        if let ([path], Some(origin)) = (&mut self.paths[..], self.origin.take()) {
            path.machine.constraints = origin;
        }
        self
    }

    /// Notes that some of the group's runs have ended, or gone elsewhere.
    fn lose_runs(&mut self) {
        self.can_be_undone = !self.has_merged;
        self.origin = None;
    }

    fn spend(&mut self, instructions: u64, work: u64) {
        self.limit.instructions = self.limit.instructions.saturating_sub(instructions);
        self.limit.work = self.limit.work.saturating_sub(work);
    }

    /// Adds a path, or merges it into one that is at the same place.
    fn add(&mut self, Executor { system, engine, .. }: &mut Executor<'_, S>, path: Path<S>) {
        match self.paths.iter_mut().find(|other| other.can_merge(&path, *system, engine.world)) {
            Some(partner) => {
                partner.merge(path, *system, engine);
                self.has_merged = true;
            }
            None => self.paths.push(path),
        }
    }

    /// Takes out the path that is furthest behind, unless the group has served its purpose or cannot.
    fn take_hindmost(&mut self, executor: &mut Executor<'_, S>, order: &mut Order) -> Option<Path<S>> {
        let is_spent = self.limit.instructions == 0 || self.limit.work == 0;
        if is_spent || !(2..=executor.tuning.most_in_group).contains(&self.paths.len()) {
            return None;
        }
        if let Some(index) = self.paths.iter().position(|path| !path.machine.is_between_blocks()) {
            return Some(self.paths.remove(index));
        }
        let (mut behind, Executor { engine, tuning, .. }) = (self.paths.pop()?, executor);
        for other in &mut self.paths {
            if order.compare(engine, tuning, &mut other.machine, &behind.machine).is_lt() {
                std::mem::swap(other, &mut behind);
            }
        }
        Some(behind)
    }
}
