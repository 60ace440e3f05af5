//! The paths that wait, in the orders in which they may be taken.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use surely_machine::{Address, Machine, Path};
use surely_solver::Budget;
use surely_term::{Term, Terms};

use crate::novelty::{Familiarity, Likeness};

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
    pub likeness: Likeness,
    pub distance: u32,
}

/// The least goes first: easy before hard, tame before wild, a way to the goal before none, new before
/// old, near before far, and then the newest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    effort: Effort,
    is_wild: bool,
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
    likeness: Likeness,
}

pub(crate) struct Frontier<S> {
    by_ticket: BTreeMap<u64, Entry<S>>,
    by_priority: BTreeSet<Priority>,
    by_likeness: FxHashMap<Likeness, BTreeSet<u64>>,
    tickets: u64,
}

impl<S: Clone> Frontier<S> {
    pub fn new() -> Self {
        Self {
            by_ticket: BTreeMap::new(),
            by_priority: BTreeSet::new(),
            by_likeness: FxHashMap::default(),
            tickets: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.by_ticket.len()
    }

    pub fn push(&mut self, mut waiting: Waiting<S>, Outlook { familiarity, likeness, distance }: Outlook) {
        waiting.path.machine.memory.rest();
        self.tickets += 1;
        let priority = Priority {
            effort: waiting.effort,
            is_wild: waiting.path.machine.is_wild(),
            is_lost: distance == crate::distance::FAR && familiarity > Familiarity::NewCaller,
            familiarity,
            distance,
            ticket: Reverse(self.tickets),
        };
        self.by_priority.insert(priority);
        self.by_likeness.entry(likeness).or_default().insert(self.tickets);
        self.by_ticket.insert(self.tickets, Entry { waiting, priority, likeness });
    }

    pub fn clear(&mut self) {
        *self = Self::new();
    }

    pub fn take_best(&mut self) -> Option<Waiting<S>> {
        self.remove(self.by_priority.first()?.ticket.0)
    }

    pub fn take_oldest(&mut self) -> Option<(Waiting<S>, Likeness)> {
        let (&ticket, &Entry { likeness, .. }) = self.by_ticket.first_key_value()?;
        Some((self.remove(ticket)?, likeness))
    }

    /// Takes out the newest path that is `wanted`.
    pub fn take(&mut self, mut wanted: impl FnMut(&Waiting<S>) -> bool) -> Option<Waiting<S>> {
        self.remove(*self.by_ticket.iter().rev().find(|(_, entry)| wanted(&entry.waiting))?.0)
    }

    /// Takes out those of the paths with a likeness that are `wanted`.
    pub fn take_alike(
        &mut self,
        likeness: Likeness,
        wanted: impl Fn(&Waiting<S>) -> bool,
    ) -> Vec<Waiting<S>> {
        const MOST_TRIED: usize = 256;
        let tickets = self.by_likeness.get(&likeness).into_iter().flatten().copied().take(MOST_TRIED);
        let tickets: Vec<u64> = tickets.filter(|ticket| wanted(&self.by_ticket[ticket].waiting)).collect();
        tickets.into_iter().filter_map(|ticket| self.remove(ticket)).collect()
    }

    fn remove(&mut self, ticket: u64) -> Option<Waiting<S>> {
        let Entry { waiting, priority, likeness } = self.by_ticket.remove(&ticket)?;
        self.by_priority.remove(&priority);
        let alike = self.by_likeness.get_mut(&likeness)?;
        alike.remove(&ticket);
        if alike.is_empty() {
            self.by_likeness.remove(&likeness);
        }
        Some(waiting)
    }
}
