//! The inputs that are kept, and whose turn it is.

use std::cmp::Reverse;

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use super::coverage::{Coverage, Feature, Merit};
use super::observer::Observation;
use crate::strategy::distance::FAR;

/// What a turn counts as among the runs that have had an entry's feature, so that one which no edit keeps ends too.
const RUNS_PER_TURN: u32 = 16;
/// A byte that is not printable counts as this many more. Most of a text parser's code for those is beside the way.
const ODD_BYTE: usize = 4;

pub(super) struct Entry {
    pub candidate: Candidate,
    /// What it was the first to show, less the gaps that others have since narrowed. With none left, it has no turns.
    features: Vec<(Feature, Merit)>,
    /// The best of those.
    pub merit: Merit,
    /// The least stage of those that are near the goal.
    near_stage: u32,
    pub distance: u32,
    pub nearness: u32,
    callback_blocks: u32,
    /// The test of flags that its run passes in part.
    flags: Option<u64>,
    /// How many runs had had the rarest of its best features, when that was last asked.
    commonness: u32,
    /// How many of its bytes were not printable when it was found.
    odd_bytes: usize,
    pub turns: u32,
    pub frontier_turns: u32,
    /// How many of the dictionary's near words it has been tried with, and how many of the others.
    pub words_tried: [usize; 2],
}

impl Entry {
    fn update(&mut self) {
        let near = self.features.iter().filter(|(_, merit)| *merit == Merit::Near);
        self.near_stage = near.map(|(feature, _)| feature.stage()).min().unwrap_or(FAR);
        self.features.sort_by_key(|&(_, merit)| merit);
        self.merit = self.features.first().map_or(Merit::Detail, |&(_, merit)| merit);
    }

    /// The features that a shorter form of it must have too.
    pub fn essentials(&self) -> Vec<Feature> {
        let kept = self.features.iter().take_while(|(_, merit)| *merit <= self.merit.max(Merit::Code));
        kept.map(|&(feature, _)| feature).collect()
    }
}

/// The ways to choose an entry, each of which has its share of the work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Queue {
    /// Those that come nearest to the goal.
    Frontier,
    /// Those with new code, the rarest first.
    Code,
    /// All others, the least tried first.
    Rest,
}

#[derive(Default)]
pub(super) struct Corpus {
    pub entries: Vec<Entry>,
    nearest: usize,
    /// The entry with the least gap in each slot.
    holders: FxHashMap<u32, usize>,
    /// The entries that pass each test of flags in part. Together they may pass it.
    partners: FxHashMap<u64, Vec<usize>>,
}

impl Corpus {
    pub fn add(&mut self, candidate: Candidate, run: &Observation, features: Vec<(Feature, Merit)>) {
        let index = self.entries.len();
        for &(feature, _) in &features {
            if let Feature::Gap { slot, .. } = feature
                && let Some(earlier) =
                    self.holders.insert(slot, index).and_then(|it| self.entries.get_mut(it))
            {
                earlier
                    .features
                    .retain(|(it, _)| !matches!(*it, Feature::Gap { slot: it, .. } if it == slot));
                earlier.update();
            }
        }
        let is_new = |slot| {
            features.iter().any(|(it, _)| matches!(*it, Feature::Visit { slot: it, .. } if it == slot))
        };
        let flags = run.flags.iter().find(|&&(_, slot)| is_new(slot)).map(|&(site, _)| site);
        flags.into_iter().for_each(|site| self.partners.entry(site).or_default().push(index));
        let mut entry = Entry {
            odd_bytes: candidate
                .bytes
                .iter()
                .filter(|it| !it.is_ascii_graphic() && !b" \n".contains(it))
                .count(),
            candidate,
            features,
            merit: Merit::Detail,
            near_stage: FAR,
            distance: run.distance,
            nearness: run.nearness(),
            callback_blocks: run.callback_blocks,
            flags,
            commonness: 0,
            turns: 0,
            frontier_turns: 0,
            words_tried: [0; _],
        };
        entry.update();
        if self.entries.get(self.nearest).is_some_and(|best| entry.nearness > best.nearness) {
            self.nearest = index;
        }
        self.entries.push(entry);
    }

    pub fn choose(&mut self, queue: Queue, coverage: &Coverage, rng: &mut Rng) -> Option<usize> {
        if queue == Queue::Frontier {
            return self.choose_near(rng);
        }
        // Of the untried ones, the newest leads deepest, the shortest is the cheapest to go on from, and the plainest
        // is the likeliest to be on the way to a text that someone would write.
        let (taste, goes_by_nearness) = (rng.usize(..4), rng.bool());
        let order = |(index, entry): (usize, &mut Entry)| {
            let usage = if queue == Queue::Code && entry.turns > 0 {
                let runs =
                    entry.features.iter().take(4).filter_map(|&(feature, _)| coverage.runs_with(feature));
                entry.commonness = runs.min().unwrap_or(0);
                (entry.commonness.saturating_add(RUNS_PER_TURN * entry.turns), None)
            } else {
                (
                    entry.turns,
                    (queue == Queue::Rest)
                        .then_some((entry.merit, goes_by_nearness.then_some(Reverse(entry.nearness)))),
                )
            };
            let intricacy = entry.candidate.bytes.len() + ODD_BYTE * entry.odd_bytes;
            (usage, [0, entry.odd_bytes, intricacy, intricacy][taste], Reverse(index))
        };
        let is_member =
            |it: &Entry| !it.features.is_empty() && (it.merit <= Merit::Code) == (queue == Queue::Code);
        let members = self.entries.iter_mut().enumerate().filter(|(_, entry)| is_member(entry));
        members.map(order).min().map(|(.., Reverse(index))| index)
    }

    fn choose_near(&self, rng: &mut Rng) -> Option<usize> {
        // What a callback finds may show in the distance only much later, so half of the turns go by callbacks first.
        // A few go to the least tried of the nearest, in case the best is a dead end.
        let (goes_by_callbacks, goes_by_turns) = (rng.bool(), rng.u32(..4) == 0);
        let order = |(index, entry): (usize, &Entry)| {
            let callbacks = Reverse(entry.callback_blocks);
            (
                goes_by_callbacks.then_some(callbacks),
                entry.distance,
                callbacks,
                (goes_by_turns.then_some(entry.frontier_turns), entry.near_stage),
                Reverse(index),
            )
        };
        let live = self.entries.iter().enumerate().filter(|(_, entry)| !entry.features.is_empty());
        let mut ranked: Vec<_> = live.map(order).collect();
        let best = ranked.iter().min()?.4.0;
        // The chance of a rank falls with its square, but the best has its first turns at once.
        let rank = ((1.0 / (1.0 - rng.f64())) as usize - 1).min(ranked.len() - 1);
        Some(if self.entries[best].frontier_turns > 1 {
            ranked.select_nth_unstable(rank).1.4.0
        } else {
            best
        })
    }

    /// The first input to have come as near to the goal as any has.
    pub fn nearest(&self) -> &Candidate {
        &self.entries[self.nearest].candidate
    }

    /// The other entries that pass the same test of flags as this one, in part. The newest come first.
    pub fn partners_of(&self, index: usize) -> impl Iterator<Item = &Candidate> {
        let partners = self.entries[index].flags.into_iter().flat_map(|site| &self.partners[&site]);
        partners.rev().filter(move |&&it| it != index).map(|&it| &self.entries[it].candidate)
    }

    /// An entry to take bytes from for another. Those that get further are likelier to be well formed.
    pub fn donor(&self, parent: usize, rng: &mut Rng) -> &Candidate {
        let partners = self.entries[parent].flags.map(|site| &self.partners[&site]);
        if let Some(partners) = partners.filter(|it| it.len() > 1 && rng.bool()) {
            return &self.entries[partners[rng.usize(..partners.len())]].candidate;
        }
        let (rounds, mut draw) = (1 << rng.u32(..4), || &self.entries[rng.usize(..self.entries.len())]);
        let rank = |entry: &&Entry| (Reverse(entry.nearness), entry.merit > Merit::Code, entry.commonness);
        let first = draw();
        &(1..rounds).fold(first, |best, _| std::cmp::min_by_key(best, draw(), rank)).candidate
    }
}
