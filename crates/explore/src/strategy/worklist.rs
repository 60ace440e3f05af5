//! The paths that wait, in the orders in which they may be taken.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use surely_machine::Path;

use super::novelty::Familiarity;
use crate::executor::{Pending, Retries};

/// The least goes first: easy before hard, tame before wild, usual before a detour, a way to the goal before none, new before
/// old, near before far, and then the newest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Priority {
    pub retries: Retries,
    pub is_wild: bool,
    pub is_detour: bool,
    pub is_lost: bool,
    pub familiarity: Familiarity,
    pub distance: u32,
}

pub(crate) struct Worklist<S> {
    by_ticket: BTreeMap<u64, (Pending<S>, Priority)>,
    /// The paths whose next turn is likely to be cheap, and the others.
    by_priority: [BTreeSet<(Priority, Reverse<u64>)>; 2],
    tickets: u64,
    /// How many of the paths are wild.
    wild: usize,
    /// How many paths of each generation have been pushed, and how many taken.
    generations: Vec<[u64; 2]>,
}

impl<S> Worklist<S> {
    pub fn new() -> Self {
        Self {
            by_ticket: BTreeMap::new(),
            by_priority: Default::default(),
            tickets: 0,
            wild: 0,
            generations: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.by_ticket.len()
    }

    pub fn has_wild_paths(&self) -> bool {
        self.wild > 0
    }

    pub fn has_tame_paths(&self) -> bool {
        self.wild < self.len()
    }

    pub(super) fn push(&mut self, pending: Pending<S>, priority: Priority, is_costly: bool) {
        self.generations.resize(self.generations.len().max(pending.generation + 1), [0; 2]);
        self.generations[pending.generation][0] += 1;
        self.tickets += 1;
        self.wild += usize::from(priority.is_wild);
        self.by_priority[usize::from(is_costly)].insert((priority, Reverse(self.tickets)));
        self.by_ticket.insert(self.tickets, (pending, priority));
    }

    /// The share of all turns, past and future, that have been taken. It is Knuth's estimate of a tree's size,
    /// stratified by depth: the paths that wait are taken to leave as many as the others of their generation have.
    /// It is zero until some path of the last generation has had a turn, and left none.
    pub fn progress(&self) -> f64 {
        let (mut total, mut done, mut weight) = (0.0, 0, 1.0);
        for &[pushed, taken] in &self.generations {
            let width = weight * pushed as f64;
            (total, done, weight) = (total + width, done + taken, width / taken as f64);
        }
        if weight.is_finite() { done as f64 / total } else { 0.0 }
    }

    pub fn take_best(&mut self, avoids_costly: bool) -> Option<Pending<S>> {
        let [cheap, costly] = self.by_priority.each_ref().map(BTreeSet::first);
        let best = if avoids_costly { cheap.or(costly) } else { cheap.into_iter().chain(costly).min() };
        self.remove(best?.1.0)
    }

    pub fn take_oldest(&mut self) -> Option<Pending<S>> {
        self.remove(*self.by_ticket.first_key_value()?.0)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path<S>> {
        self.by_ticket.values().map(|(pending, _)| &pending.path)
    }

    /// Takes out the newest path that is `wanted`.
    pub fn take_newest(&mut self, mut wanted: impl FnMut(&Pending<S>) -> bool) -> Option<Pending<S>> {
        self.remove(*self.by_ticket.iter().rev().find(|(_, (pending, _))| wanted(pending))?.0)
    }

    fn remove(&mut self, ticket: u64) -> Option<Pending<S>> {
        let (pending, priority) = self.by_ticket.remove(&ticket)?;
        self.by_priority.iter_mut().any(|set| set.remove(&(priority, Reverse(ticket))));
        self.generations[pending.generation][1] += 1;
        self.wild -= usize::from(priority.is_wild);
        Some(pending)
    }
}
