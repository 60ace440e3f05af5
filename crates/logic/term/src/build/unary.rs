//! Numbers in unary, such as the length of a string: one condition for each value that the number may exceed.
//!
//! A comparison of such a number with a constant is just one of those conditions. So `i < strlen(s)` speaks of the
//! first bytes of `s` alone, and shares all but one node with the comparison before it.

use std::sync::Arc;

use crate::{Term, Terms, Width};

/// The order encoding of a term.
#[derive(Debug)]
pub struct Unary {
    /// Its values, in ascending order.
    values: Box<[u64]>,
    /// For each value but the last, the condition that the term is greater. Each implies those before it.
    thresholds: Box<[Term]>,
}

impl Unary {
    /// The values that the term may have, in ascending order.
    pub fn values(&self) -> &[u64] {
        &self.values
    }

    /// The condition that the term is at least `bound`.
    pub fn at_least(&self, bound: u64) -> Term {
        match self.values.partition_point(|&value| value < bound).checked_sub(1) {
            None => Term::TRUE,
            Some(below) => self.thresholds.get(below).copied().unwrap_or(Term::FALSE),
        }
    }

    /// The condition that the term is from `low` to `high`.
    pub fn between(&self, terms: &Terms, low: u64, high: u64) -> Term {
        let exceeds = high.checked_add(1).map_or(Term::FALSE, |bound| self.at_least(bound));
        terms.and(self.at_least(low), terms.not(exceeds))
    }
}

impl Terms {
    /// The value of the first case whose condition holds, or else of the last.
    ///
    /// # Panics
    /// If there is no case, or the values do not ascend. Neighbours may be equal.
    pub fn first_of(&self, width: Width, cases: &[(Term, u64)]) -> Term {
        assert!(cases.is_sorted_by_key(|&(_, value)| value), "the values of a unary number ascend");
        let (mut values, mut thresholds, mut goes_on) = (Vec::new(), Vec::new(), Term::TRUE);
        for same in cases.chunk_by(|a, b| a.1 == b.1) {
            values.push(same[0].1);
            goes_on = self.and(goes_on, self.all(same.iter().map(|&(ends, _)| self.not(ends))));
            thresholds.push(goes_on);
            if goes_on == Term::FALSE {
                break;
            }
        }
        thresholds.pop().expect("there is a case");
        let needed = (values[thresholds.len()] | 1).ilog2() as Width + 1;
        let entries: Vec<Term> = values.iter().map(|&value| self.constant(needed, value)).collect();
        let number = self.search_tree(&entries, &thresholds);
        self.note_unary(number, Arc::new(Unary { values: values.into(), thresholds: thresholds.into() }));
        self.zero_extend(number, width)
    }

    /// The entry after as many as there are thresholds that hold. Each must imply those before it.
    ///
    /// # Panics
    /// Unless there are more entries than thresholds.
    pub fn search_tree(&self, entries: &[Term], thresholds: &[Term]) -> Term {
        let Some(bit) = thresholds.len().checked_ilog2() else { return entries[0] };
        let half = 1 << bit;
        let lower = self.search_tree(&entries[..half], &thresholds[..half - 1]);
        let upper = self.search_tree(&entries[half..], &thresholds[half..]);
        self.ite(thresholds[half - 1], upper, lower)
    }
}
