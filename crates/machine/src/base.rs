//! The addresses at which regions start, and what is known about how they lie.
//!
//! A base is named by the whole history of placements and releases before it. So two paths share a base
//! exactly when the same things are true of it, and those things can be premises for every run.

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_ir::Width;
use surely_solver::Premises;
use surely_term::{Domain, Tags, Term, Terms, Var, Variable};

use crate::BASE;

/// The address at which a region starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Base(pub(crate) u32);

impl Base {
    /// Address zero: the base of whatever has a fixed address.
    pub const ABSOLUTE: Self = Self(0);
}

/// The placements and releases of one path so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct History(u32);

/// Where a region may lie.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placement {
    /// What the region is for, as part of its variable's name.
    pub label: &'static str,
    /// The addresses that the base may have.
    pub window: Domain,
    /// An address in the window that collides with no other base's typical address.
    pub typical: u64,
    /// The most bytes that the region takes up.
    pub extent: u64,
    /// How many it takes up, where that varies between runs. Never more than `extent`, on any path.
    pub exact_extent: Option<Term>,
    /// A region lies below those whose ranks are all higher. Otherwise it only avoids the live ones.
    pub ranks: RangeInclusive<u32>,
    /// The tags of the base's variable.
    pub tags: Tags,
}

impl Placement {
    pub(crate) fn is_below(&self, other: &Self) -> bool {
        self.ranks.end() < other.ranks.start()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Change {
    Place(Placement),
    Release(Base),
}

struct Entry {
    before: History,
    change: Change,
    term: OnceLock<Term>,
}

/// Every base of every path.
pub struct Bases {
    terms: Arc<Terms>,
    width: Width,
    entries: boxcar::Vec<Entry>,
    known: Mutex<FxHashMap<(History, Change), History>>,
    by_variable: Mutex<FxHashMap<Var, Base>>,
}

impl Bases {
    pub(crate) fn new(terms: Arc<Terms>, width: Width) -> Self {
        let absolute = Placement {
            label: "absolute",
            window: Domain::exactly(0),
            typical: 0,
            extent: 0,
            exact_extent: None,
            ranks: 0..=u32::MAX,
            tags: Tags::NONE,
        };
        let entries = boxcar::Vec::new();
        entries.push(Entry { before: History(0), change: Change::Place(absolute), term: OnceLock::new() });
        Self { terms, width, entries, known: Mutex::default(), by_variable: Mutex::default() }
    }

    /// The base of a new region.
    pub fn place(&self, history: &mut History, placement: Placement) -> Base {
        self.record(history, Change::Place(placement));
        Base(history.0)
    }

    /// Lets later regions lie where this one does.
    pub fn release(&self, history: &mut History, base: Base) {
        self.record(history, Change::Release(base));
    }

    fn record(&self, history: &mut History, change: Change) {
        let before = *history;
        *history = *self.known.lock().entry((before, change.clone())).or_insert_with(|| {
            History(self.entries.push(Entry { before, change, term: OnceLock::new() }) as u32)
        });
    }

    /// Where the base may lie.
    #[inline]
    pub fn placement(&self, base: Base) -> &Placement {
        match &self.entries[base.0 as usize].change {
            Change::Place(placement) => placement,
            Change::Release(_) => unreachable!("only a placement makes a base"),
        }
    }

    /// The base's variable, or a constant if its window leaves no choice.
    pub fn term(&self, base: Base) -> Term {
        *self.entries[base.0 as usize].term.get_or_init(|| {
            let placement = self.placement(base);
            let term = self.terms.declare(Variable {
                name: format!("{}{}", placement.label, base.0),
                width: self.width,
                domain: placement.window,
                typical: placement.typical,
                tags: placement.tags | BASE,
            });
            if let Some(variable) = self.terms.as_var(term) {
                self.by_variable.lock().insert(variable, base);
            }
            term
        })
    }

    /// The base that this term is, if it is one.
    pub(crate) fn of_term(&self, term: Term) -> Option<Base> {
        let variable = self.terms.as_var(term).filter(|_| self.terms.tags(term).intersects(BASE))?;
        self.by_variable.lock().get(&variable).copied()
    }

    /// Whether `older` was still live when `newer` was placed, or `None` if no path has both.
    fn was_live(&self, older: Base, newer: Base) -> Option<bool> {
        let (mut at, mut live) = (newer.0, true);
        while at > older.0 {
            let entry = &self.entries[at as usize];
            live &= entry.change != Change::Release(older);
            at = entry.before.0;
        }
        (at == older.0).then_some(live)
    }

    fn ends_before(&self, low: Base, high: Base) -> Term {
        let placement = self.placement(low);
        let extent =
            placement.exact_extent.unwrap_or_else(|| self.terms.constant(self.width, placement.extent));
        self.terms.ule(self.terms.add(self.term(low), extent), self.term(high))
    }
}

impl Premises for Bases {
    fn tags(&self) -> Tags {
        BASE
    }

    fn between(&self, a: Var, b: Var) -> Option<Term> {
        let (a, b) = (self.of_term(self.terms.var(a))?, self.of_term(self.terms.var(b))?);
        let (older, newer) = (a.min(b), a.max(b));
        let live = self.was_live(older, newer).filter(|_| older != newer)?;
        let premise = if self.placement(older).is_below(self.placement(newer)) {
            self.ends_before(older, newer)
        } else if self.placement(newer).is_below(self.placement(older)) {
            self.ends_before(newer, older)
        } else if live {
            self.terms.or(self.ends_before(older, newer), self.ends_before(newer, older))
        } else {
            Term::TRUE
        };
        (premise != Term::TRUE).then_some(premise)
    }
}
