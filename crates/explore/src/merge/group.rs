//! Paths that run in step, so that they can be merged where they meet.

use surely_machine::{Engine, Path, System};
use surely_solver::Facts;

use super::order::Order;
use crate::{MergeLimit, Tuning};

pub(crate) struct Group<S> {
    paths: Vec<Path<S>>,
    /// The facts before the first fork, for as long as the group has all of their runs.
    origin: Option<Facts>,
    /// What is left.
    limit: MergeLimit,
    has_merged: bool,
    has_lost_since_merging: bool,
}

impl<S: Clone> Group<S> {
    pub fn new(origin: Facts, limit: MergeLimit) -> Self {
        let origin = Some(origin);
        Self { paths: Vec::new(), origin, limit, has_merged: false, has_lost_since_merging: false }
    }

    pub fn has_merged(&self) -> bool {
        self.has_merged
    }

    /// A merge may rename the luck that is drawn after it, and no run may be filed under two sets of names.
    pub fn can_be_undone(&self) -> bool {
        !self.has_lost_since_merging
    }

    /// Notes that some of the group's runs have ended, or gone elsewhere.
    pub fn lose_runs(&mut self) {
        self.has_lost_since_merging = self.has_merged;
        self.origin = None;
    }

    pub fn spend(&mut self, instructions: u64, work: u64) {
        self.limit.instructions = self.limit.instructions.saturating_sub(instructions);
        self.limit.work = self.limit.work.saturating_sub(work);
    }

    /// Adds a path, or merges it into one that is at the same place.
    pub fn add(&mut self, system: &impl System<State = S>, engine: &mut Engine<'_>, path: Path<S>) {
        match self.paths.iter_mut().find(|other| other.can_merge(&path, system, engine.world)) {
            Some(partner) => {
                partner.merge(path, system, engine);
                self.has_merged = true;
            }
            None => self.paths.push(path),
        }
    }

    /// Takes out the path that is furthest behind, unless the group has served its purpose or cannot.
    pub fn next(&mut self, engine: &mut Engine<'_>, tuning: &Tuning, order: &mut Order) -> Option<Path<S>> {
        if !(2..=tuning.most_in_group).contains(&self.paths.len())
            || self.limit.instructions == 0
            || self.limit.work == 0
        {
            return None;
        }
        if let Some(index) = self.paths.iter().position(|path| !path.machine.is_between_blocks()) {
            return Some(self.paths.remove(index));
        }
        let mut behind = self.paths.pop()?;
        for other in &mut self.paths {
            if order.compare(engine, tuning, &mut other.machine, &behind.machine).is_lt() {
                std::mem::swap(other, &mut behind);
            }
        }
        Some(behind)
    }

    /// The paths that are left. If one has all the runs, the forks leave no trace in its facts.
    pub fn into_paths(mut self) -> Vec<Path<S>> {
        if let ([path], Some(origin)) = (&mut self.paths[..], self.origin) {
            path.machine.facts = origin;
        }
        self.paths
    }
}
