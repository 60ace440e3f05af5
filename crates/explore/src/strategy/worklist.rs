//! The paths that wait, in the orders in which they may be taken.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use surely_machine::Path;

use super::distance::FAR;
use super::novelty::Familiarity;
use crate::executor::{Pending, Retries};

/// What is known of a path's prospects when it starts to wait.
#[derive(Clone, Copy)]
pub(crate) struct Heuristics {
    pub familiarity: Familiarity,
    pub distance: u32,
    pub is_detour: bool,
    /// Whether its next turn is likely to take much work.
    pub is_costly: bool,
}

/// The least goes first: easy before hard, tame before wild, usual before a detour, a way to the goal before none, new before
/// old, near before far, and then the newest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    retries: Retries,
    is_wild: bool,
    is_detour: bool,
    is_lost: bool,
    familiarity: Familiarity,
    distance: u32,
    ticket: Reverse<u64>,
}

struct Entry<S> {
    pending: Pending<S>,
    priority: Priority,
    is_costly: bool,
}

pub(crate) struct Worklist<S> {
    by_ticket: BTreeMap<u64, Entry<S>>,
    /// The cheap paths, and the costly ones.
    by_priority: [BTreeSet<Priority>; 2],
    tickets: u64,
}

impl<S: Clone> Worklist<S> {
    pub fn new() -> Self {
        Self { by_ticket: BTreeMap::new(), by_priority: Default::default(), tickets: 0 }
    }

    pub fn len(&self) -> usize {
        self.by_ticket.len()
    }

    pub fn push(
        &mut self,
        mut pending: Pending<S>,
        Heuristics { familiarity, distance, is_detour, is_costly }: Heuristics,
    ) {
        pending.path.machine.memory.rest();
        self.tickets += 1;
        let priority = Priority {
            retries: pending.retries,
            is_wild: pending.path.machine.is_wild(),
            is_lost: distance == FAR && familiarity > Familiarity::NewCaller,
            is_detour,
            familiarity,
            distance,
            ticket: Reverse(self.tickets),
        };
        self.by_priority[usize::from(is_costly)].insert(priority);
        self.by_ticket.insert(self.tickets, Entry { pending, priority, is_costly });
    }

    pub fn take_best(&mut self, avoids_costly: bool) -> Option<Pending<S>> {
        let [cheap, costly] = self.by_priority.each_ref().map(BTreeSet::first);
        let best = if avoids_costly { cheap.or(costly) } else { cheap.into_iter().chain(costly).min() };
        self.remove(best?.ticket.0)
    }

    pub fn take_oldest(&mut self) -> Option<Pending<S>> {
        self.remove(*self.by_ticket.first_key_value()?.0)
    }

    /// Takes out one in `every` by age, so that each part has as many of the oldest, which hold most work.
    pub fn take_every(&mut self, every: usize) -> Vec<Pending<S>> {
        let tickets: Vec<u64> = self.by_ticket.keys().copied().step_by(every).collect();
        tickets.into_iter().filter_map(|ticket| self.remove(ticket)).collect()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path<S>> {
        self.by_ticket.values().map(|entry| &entry.pending.path)
    }

    /// Takes out the newest path that is `wanted`.
    pub fn take_newest(&mut self, mut wanted: impl FnMut(&Pending<S>) -> bool) -> Option<Pending<S>> {
        self.remove(*self.by_ticket.iter().rev().find(|(_, entry)| wanted(&entry.pending))?.0)
    }

    fn remove(&mut self, ticket: u64) -> Option<Pending<S>> {
        let Entry { pending, priority, is_costly } = self.by_ticket.remove(&ticket)?;
        self.by_priority[usize::from(is_costly)].remove(&priority);
        Some(pending)
    }
}
