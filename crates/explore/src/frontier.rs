//! The paths that wait, and whose turn it is.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use surely_machine::{Address, Machine, Path};
use surely_solver::Budget;
use surely_term::{Term, Terms};

/// One turn in this many goes to the path that has waited longest, so that none starves.
const FAIR_TURN: u64 = 4;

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

/// The least goes first: easy before hard, tame before wild, new code before old, and then the newest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    effort: Effort,
    is_wild: bool,
    familiarity: u32,
    ticket: Reverse<u64>,
}

/// A place in the code, with the call that led there.
pub(crate) type Site = (Address, Option<Address>);

pub(crate) fn site(machine: &Machine) -> Site {
    (machine.pc(), machine.calls().last().map(|call| call.return_to))
}

pub(crate) struct Frontier<S> {
    by_ticket: BTreeMap<u64, (Priority, Waiting<S>)>,
    by_priority: BTreeSet<Priority>,
    visits: FxHashMap<Site, u64>,
    tickets: u64,
    turns: u64,
}

impl<S: Clone> Frontier<S> {
    pub fn new() -> Self {
        Self {
            by_ticket: BTreeMap::new(),
            by_priority: BTreeSet::new(),
            visits: FxHashMap::default(),
            tickets: 0,
            turns: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.by_ticket.len()
    }

    /// How many paths have waited at the machine's site.
    pub fn visits(&self, machine: &Machine) -> u64 {
        self.visits.get(&site(machine)).copied().unwrap_or(0)
    }

    pub fn push(&mut self, mut waiting: Waiting<S>) {
        let machine = &mut waiting.path.machine;
        machine.memory.rest();
        let visits = self.visits.entry(site(machine)).or_default();
        *visits += 1;
        self.tickets += 1;
        let familiarity = (*visits).div_ceil(2).ilog2();
        let priority = Priority {
            effort: waiting.effort,
            is_wild: machine.is_wild(),
            familiarity,
            ticket: Reverse(self.tickets),
        };
        self.by_priority.insert(priority);
        self.by_ticket.insert(self.tickets, (priority, waiting));
    }

    pub fn pop(&mut self) -> Option<Waiting<S>> {
        self.turns += 1;
        let is_fair_turn = self.turns.is_multiple_of(FAIR_TURN);
        self.remove(if is_fair_turn {
            *self.by_ticket.keys().next()?
        } else {
            self.by_priority.first()?.ticket.0
        })
    }

    /// Takes out the newest path that is `wanted`.
    pub fn take(&mut self, mut wanted: impl FnMut(&Waiting<S>) -> bool) -> Option<Waiting<S>> {
        self.remove(*self.by_ticket.iter().rev().find(|(_, (_, waiting))| wanted(waiting))?.0)
    }

    fn remove(&mut self, ticket: u64) -> Option<Waiting<S>> {
        let (priority, waiting) = self.by_ticket.remove(&ticket)?;
        self.by_priority.remove(&priority);
        Some(waiting)
    }
}
