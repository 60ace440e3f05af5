//! The states that a search of schedules has met.

use rustc_hash::FxHashMap;
use surely_machine::Allowance;
use surely_term::Term;

use super::summary::Summary;

/// With more accesses than this in all summaries, the closed states are forgotten, and searched again if they come again.
const MOST_ACCESSES: usize = 1 << 26;

#[derive(Clone, Copy)]
pub(super) struct Key {
    pub digest: u128,
    pub condition: Term,
    pub allowance: Allowance,
}

#[derive(Clone)]
pub(super) enum Visit {
    /// It may still turn out to lie on a cycle. This is its place among such states.
    Open(usize),
    Closed(Summary),
}

#[derive(Default)]
pub(super) struct States {
    visits: FxHashMap<(u128, Term), Vec<(Allowance, Visit)>>,
    accesses: usize,
    pub count: u64,
}

impl States {
    /// A visit of the same state by a path that could do all that this one can.
    pub fn find(&self, key: Key) -> Option<Visit> {
        let covers = |it: &Allowance| {
            it.stall <= key.allowance.stall && it.spurious_wakes <= key.allowance.spurious_wakes
        };
        let visits = self.visits.get(&(key.digest, key.condition))?;
        visits.iter().find(|(allowance, _)| covers(allowance)).map(|(_, visit)| visit.clone())
    }

    pub fn open(&mut self, key: Key, place: usize) {
        self.visits.entry((key.digest, key.condition)).or_default().push((key.allowance, Visit::Open(place)));
        self.count += 1;
    }

    pub fn close(&mut self, key: Key, summary: Summary) {
        self.accesses += summary.len();
        let mut visits = self.visits.get_mut(&(key.digest, key.condition)).into_iter().flatten();
        if let Some((_, visit)) = visits.find(|(allowance, _)| *allowance == key.allowance) {
            *visit = Visit::Closed(summary);
        }
        if self.accesses > MOST_ACCESSES {
            self.keep_open(usize::MAX);
        }
    }

    /// Forgets all but so many of the open ones.
    pub fn keep_open(&mut self, count: usize) {
        self.visits.retain(|_, visits| {
            visits.retain(|(_, visit)| matches!(visit, Visit::Open(place) if *place < count));
            !visits.is_empty()
        });
        self.accesses = 0;
    }
}
