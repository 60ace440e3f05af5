//! The paths that wait, in the orders in which they may be taken.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use surely_machine::{Address, Machine, Path};
use surely_solver::Budget;
use surely_term::{Term, Terms};

use crate::novelty::Familiarity;

/// How often a question has run out of budget. Each try gets four times as much.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Effort(u32);

impl Effort {
    const FIRST_BUDGET: u64 = 20_000;

    pub fn budget(self) -> Budget {
        Budget::conflicts(Self::FIRST_BUDGET << (2 * self.0))
    }

    pub fn more(self) -> Self {
        Self((self.0 + 1).min(20))
    }
}

pub(crate) struct Waiting<S> {
    pub path: Path<S>,
    /// A further condition on its runs, which may leave none.
    pub unproven: Option<Term>,
    pub effort: Effort,
}

impl<S: Clone> Waiting<S> {
    pub fn new(path: Path<S>) -> Self {
        Self { path, unproven: None, effort: Effort::default() }
    }

    pub fn condition(&self, terms: &Terms) -> Term {
        terms.and(self.path.condition(), self.unproven.unwrap_or(Term::TRUE))
    }
}

/// What is known of a path's prospects when it starts to wait.
#[derive(Clone, Copy)]
pub(crate) struct Outlook {
    pub familiarity: Familiarity,
    pub distance: u32,
    pub is_detour: bool,
    /// Whether its next turn is likely to take much work.
    pub is_dear: bool,
}

/// The least goes first: easy before hard, tame before wild, usual before a detour, a way to the goal before none, new before
/// old, near before far, and then the newest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    effort: Effort,
    is_wild: bool,
    is_detour: bool,
    is_lost: bool,
    familiarity: Familiarity,
    distance: u32,
    ticket: Reverse<u64>,
}

/// A place in the code, with the call that led there.
pub(crate) type Site = (Address, Option<Address>);

pub(crate) fn site(machine: &Machine) -> Site {
    (machine.pc(), machine.calls().last().map(|call| call.return_to))
}

struct Entry<S> {
    waiting: Waiting<S>,
    priority: Priority,
    is_dear: bool,
}

pub(crate) struct Frontier<S> {
    by_ticket: BTreeMap<u64, Entry<S>>,
    /// The cheap paths, and the dear ones.
    by_priority: [BTreeSet<Priority>; 2],
    tickets: u64,
}

impl<S: Clone> Frontier<S> {
    pub fn new() -> Self {
        Self { by_ticket: BTreeMap::new(), by_priority: Default::default(), tickets: 0 }
    }

    pub fn len(&self) -> usize {
        self.by_ticket.len()
    }

    pub fn push(
        &mut self,
        mut waiting: Waiting<S>,
        Outlook { familiarity, distance, is_detour, is_dear }: Outlook,
    ) {
        waiting.path.machine.memory.rest();
        self.tickets += 1;
        let priority = Priority {
            effort: waiting.effort,
            is_wild: waiting.path.machine.is_wild(),
            is_lost: distance == crate::distance::FAR && familiarity > Familiarity::NewCaller,
            is_detour,
            familiarity,
            distance,
            ticket: Reverse(self.tickets),
        };
        self.by_priority[usize::from(is_dear)].insert(priority);
        self.by_ticket.insert(self.tickets, Entry { waiting, priority, is_dear });
    }

    /// Holds a path that is only to be counted, or followed in no particular order.
    pub fn keep(&mut self, waiting: Waiting<S>) {
        self.push(
            waiting,
            Outlook { familiarity: Familiarity::NewValue, distance: 0, is_detour: false, is_dear: false },
        );
    }

    pub fn clear(&mut self) {
        *self = Self::new();
    }

    pub fn take_best(&mut self, avoids_dear: bool) -> Option<Waiting<S>> {
        let [cheap, dear] = self.by_priority.each_ref().map(BTreeSet::first);
        let best = if avoids_dear { cheap.or(dear) } else { cheap.into_iter().chain(dear).min() };
        self.remove(best?.ticket.0)
    }

    pub fn take_oldest(&mut self) -> Option<Waiting<S>> {
        self.remove(*self.by_ticket.first_key_value()?.0)
    }

    /// Takes out every other path by age, so that each half has as many of the oldest, which hold most work.
    pub fn take_half(&mut self) -> Vec<Waiting<S>> {
        let tickets: Vec<u64> = self.by_ticket.keys().copied().step_by(2).collect();
        tickets.into_iter().filter_map(|ticket| self.remove(ticket)).collect()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path<S>> {
        self.by_ticket.values().map(|entry| &entry.waiting.path)
    }

    /// Takes out the newest path that is `wanted`.
    pub fn take(&mut self, mut wanted: impl FnMut(&Waiting<S>) -> bool) -> Option<Waiting<S>> {
        self.remove(*self.by_ticket.iter().rev().find(|(_, entry)| wanted(&entry.waiting))?.0)
    }

    fn remove(&mut self, ticket: u64) -> Option<Waiting<S>> {
        let Entry { waiting, priority, is_dear } = self.by_ticket.remove(&ticket)?;
        self.by_priority[usize::from(is_dear)].remove(&priority);
        Some(waiting)
    }
}
