//! From the decisions of a concolic run to inputs that decide otherwise.
//!
//! A decision on one byte is evaluated for all its values. Only one on several goes to the solver.

use std::convert::Infallible;
use std::hash::BuildHasher;

use fastrand::Rng;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use surely_machine::Decision;
use surely_solver::{Budget, Constraints, Model, Solver};
use surely_term::{Term, Terms, Var};

use super::backoff::Backoff;
use super::byte_terms::ByteTerms;
use super::coverage::mix;
use super::dictionary::Dictionary;

/// If no more bytes than this take some way, the code has singled each of them out.
const FEW: usize = 4;
/// The last decisions of a run are the likeliest to have kept it from the goal.
const LAST: usize = 3;
/// The most queries for one run.
const MOST_QUERIES: usize = 24;

#[derive(Default)]
pub(super) struct Flips {
    byte_terms: ByteTerms,
    backoff: Backoff,
    /// For each site at which a byte is first looked at, the values that any run has singled out from there on. One
    /// run shows only the checks that its own value meets.
    letters: FxHashMap<u64, Vec<u8>>,
}

/// What makes a flip worth trying although others like it have been.
pub(super) struct Urgency {
    /// That of the run. Those with another have their own tries.
    pub distance: u32,
    /// Whether its last decisions are.
    pub is_frontier: bool,
    /// The byte after those that have led to new code.
    pub next_byte: Option<Var>,
}

/// What is to be tried for one run.
#[derive(Default)]
pub(super) struct Plan {
    /// Other values for single bytes.
    pub bytes: Vec<(Var, u8)>,
    /// In the order of the run.
    pub queries: Vec<Query>,
}

/// A flip that needs the solver.
pub(super) struct Query {
    /// An index among the run's.
    pub decision: usize,
    pub is_urgent: bool,
    /// Whether it has yet to be tried without regard to the earlier decisions.
    pub is_optimistic: bool,
}

impl Flips {
    pub fn plan(
        &mut self,
        terms: &Terms,
        decisions: &[Decision],
        Urgency { distance, is_frontier, next_byte }: Urgency,
        dictionary: &mut Dictionary,
        rng: &mut Rng,
    ) -> Plan {
        // For each byte, the values with which the run would have come this far, and where it was first looked at.
        let mut open: FxHashMap<Var, (Vec<u8>, u64)> = FxHashMap::default();
        let (mut plan, mut seen) = (Plan::default(), FxHashSet::default());
        // The decisions on several bytes, and their parts.
        let mut tied = FxHashSet::default();
        let distinct: Vec<_> = decisions.iter().enumerate().filter(|(_, it)| seen.insert(it.term)).collect();
        for (rank, &(index, &Decision { term, value, site })) in distinct.iter().enumerate() {
            let is_urgent = is_frontier && rank + LAST >= distinct.len();
            let place = FxBuildHasher.hash_one(site);
            let site = mix(place, distance.into());
            let Some(byte) = self.byte_terms.byte_of(terms, term) else {
                let way = if terms.width(term) == 1 { value } else { 0 };
                if self.backoff.admits(mix(!site, way), rng) || is_urgent {
                    plan.queries.push(Query { decision: index, is_urgent, is_optimistic: true });
                }
                let Ok(_) = terms.try_post_order(&[term], |part| Ok::<_, Infallible>(tied.insert(part)));
                continue;
            };
            let (table, (open, first_place)) = (
                self.byte_terms.table(terms, term),
                open.entry(byte).or_insert_with(|| ((0..=255).collect(), place)),
            );
            let mut others: Vec<u8> = open.extract_if(.., |it| table[usize::from(*it)] != value).collect();
            others.sort_by_key(|&it| table[usize::from(it)]);
            let ways: Vec<_> =
                others.chunk_by(|&a, &b| table[usize::from(a)] == table[usize::from(b)]).collect();
            // Where nearly every value has a way of its own, none is special.
            let singles_out = ways.len() < 128;
            // Another value for this byte alone may spoil an earlier decision on several.
            if !ways.is_empty()
                && tied.contains(&terms.var(byte))
                && (self.backoff.admits(mix(!site, value), rng) || is_urgent)
            {
                plan.queries.push(Query { decision: index, is_urgent, is_optimistic: false });
            }
            let letters = self.letters.entry(*first_place).or_default();
            for way in ways {
                if way.len() <= FEW && singles_out && !letters.contains(&way[0]) {
                    letters.push(way[0]);
                }
                let key = way.iter().fold(site, |key, &it| mix(key, it.into()));
                if self.backoff.admits(key, rng) || (is_urgent || next_byte == Some(byte)) && singles_out {
                    let chosen = representatives(way, rng);
                    chosen.iter().filter(|_| singles_out).for_each(|&it| dictionary.add_letter(it));
                    plan.bytes.extend(chosen.into_iter().map(|it| (byte, it)));
                }
            }
        }
        if let Some((byte, (_, place))) = next_byte.and_then(|byte| Some((byte, open.get(&byte)?))) {
            plan.bytes.extend(self.letters[place].iter().map(|&letter| (byte, letter)));
        }
        plan.queries.drain(..plan.queries.len().saturating_sub(MOST_QUERIES));
        plan
    }
}

/// A few of the bytes that all take one way. Of many, the plainest is the likeliest to pass later checks too.
fn representatives(way: &[u8], rng: &mut Rng) -> Vec<u8> {
    if way.len() <= FEW {
        return way.to_vec();
    }
    let plain = b"1a ".iter().copied().filter(|it| way.contains(it)).take(2);
    plain.chain([way[rng.usize(..way.len())]]).collect()
}

/// The path condition of a concolic run, which is built only as far as it is needed.
pub(super) struct PathCondition<'a> {
    terms: &'a Terms,
    decisions: &'a [Decision],
    /// No constraint, with the run's input as the witness, from which the solver strays as little as it can.
    empty: Constraints,
    prefix: Constraints,
    done: usize,
}

impl<'a> PathCondition<'a> {
    pub fn new(terms: &'a Terms, decisions: &'a [Decision], solver: &mut Solver, input: Model) -> Self {
        let empty = solver.adopt(&Constraints::default(), input, Budget::UNLIMITED).unwrap_or_default();
        Self { terms, decisions, prefix: empty.clone(), empty, done: 0 }
    }

    fn condition(&self, index: usize) -> Term {
        let Decision { term, value, .. } = self.decisions[index];
        self.terms.eq(term, self.terms.constant(self.terms.width(term), value))
    }

    /// An input that makes a decision otherwise, if it gets there.
    pub fn flip_optimistically(&self, solver: &mut Solver, index: usize, budget: Budget) -> Option<Model> {
        let flipped = solver.assume(&self.empty, self.terms.not(self.condition(index)), budget).ok()??;
        Some(flipped.model().clone())
    }

    /// One that makes all earlier decisions alike too. The indices must not go down.
    pub fn flip(&mut self, solver: &mut Solver, index: usize, budget: Budget) -> Option<Model> {
        for earlier in std::mem::replace(&mut self.done, index)..index {
            if let Ok(Some(longer)) = solver.assume(&self.prefix, self.condition(earlier), budget) {
                self.prefix = longer;
            }
        }
        let flipped = solver.assume(&self.prefix, self.terms.not(self.condition(index)), budget).ok()??;
        Some(flipped.model().clone())
    }
}
