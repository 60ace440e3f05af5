//! What all runs so far have done, in tables by hash. A collision only makes something new look old.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::observer::{Observation, Visit};
use crate::strategy::distance::FAR;

/// A parser has some ten thousand edges in their contexts.
pub(super) const SLOTS: usize = 1 << 18;

#[inline]
pub(super) fn mix(left: u64, right: u64) -> u64 {
    const GOLDEN_RATIO: u128 = 0x9e37_79b9_7f4a_7c15;
    // A slot is the lowest bits, and only the upper half of the product brings every bit down there.
    let product = u128::from((left.rotate_left(26) ^ right).wrapping_add(1)) * GOLDEN_RATIO;
    (product ^ product >> 64) as u64
}

#[inline]
pub(super) fn slot_of(hash: u64) -> u32 {
    (hash % SLOTS as u64) as u32
}

/// The class of a count: 1, 2, 3, and then by powers of two.
pub(super) fn bucket(count: u8) -> Option<u8> {
    match count {
        0 => None,
        1..4 => Some(count - 1),
        _ => Some(count.ilog2() as u8 + 1),
    }
}

/// Something for which an input is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Feature {
    /// An edge or a match, so often.
    Visit { slot: u32, bucket: u8, stage: u32 },
    /// A comparison whose sides are so far from equal.
    Gap { slot: u32, gap: u8, stage: u32 },
}

impl Feature {
    pub fn stage(self) -> u32 {
        let (Self::Visit { stage, .. } | Self::Gap { stage, .. }) = self;
        stage
    }
}

/// How much a new feature promises, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Merit {
    /// Progress in the checks that lead to the goal.
    Near,
    /// New code anywhere else.
    Code,
    /// Known code, in a run that gets nearer to the goal than any other with that code.
    Variety,
    /// Known code in a new context, or a new number of times.
    Detail,
}

/// The stages that are near the goal are the nearest that have this many edges in all, or one in so many of all edges.
/// A parser has far more than the checks on what it has parsed.
const NEAR_EDGES: (usize, usize) = (48, 5);

pub(super) struct Coverage {
    /// For each visit and bucket, the greatest nearness of a run with it. Zero is for none, so that only the pages in
    /// use take memory.
    nearest: Box<[u32]>,
    /// How many runs have made each visit.
    runs: Box<[u32]>,
    /// The complement of each comparison's least gap.
    gaps: Box<[u8]>,
    identities: FxHashSet<u64>,
    by_stage: BTreeMap<u32, usize>,
    first_far_stage: u32,
    /// The least that a run has come to.
    pub distance: u32,
    pub least_nearness: u32,
}

impl Coverage {
    pub fn new() -> Self {
        Self {
            nearest: vec![0; SLOTS].into(),
            runs: vec![0; SLOTS].into(),
            gaps: vec![0; SLOTS].into(),
            identities: FxHashSet::default(),
            by_stage: BTreeMap::new(),
            first_far_stage: FAR,
            distance: FAR,
            least_nearness: u32::MAX,
        }
    }

    #[inline]
    pub fn is_near(&self, stage: u32) -> bool {
        stage < self.first_far_stage
    }

    pub fn edges(&self) -> usize {
        self.identities.len()
    }

    pub fn knows(&self, identity: u64) -> bool {
        self.identities.contains(&identity)
    }

    #[inline]
    pub fn gap(&self, slot: u32) -> u8 {
        !self.gaps[slot as usize]
    }

    /// How many runs have had a feature, if those are counted.
    pub fn runs_with(&self, feature: Feature) -> Option<u32> {
        if let Feature::Visit { slot, .. } = feature { Some(self.runs[slot as usize]) } else { None }
    }

    /// Adds a run, and gives what was new in it.
    pub fn add(&mut self, run: &Observation, count: impl Fn(u32) -> u8) -> Vec<(Feature, Merit)> {
        let (mut news, nearness, edges) = (Vec::new(), run.nearness(), self.edges());
        (self.distance, self.least_nearness) =
            (self.distance.min(run.distance), self.least_nearness.min(nearness));
        for &Visit { slot, identity, stage, merit } in &run.visits {
            let (bucket, runs) = (bucket(count(slot)).unwrap_or(0), &mut self.runs[slot as usize]);
            *runs = runs.saturating_add(1);
            let known = &mut self.nearest[(slot as usize + usize::from(bucket)) % SLOTS];
            // The only way on may lie behind one step near the goal, so no collision may hide such a step.
            if *known >= nearness && (merit != Merit::Near || self.identities.contains(&identity)) {
                continue;
            }
            let was_known = std::mem::replace(known, nearness.max(*known)) != 0;
            let is_accepted = nearness > self.least_nearness;
            let merit = match self.identities.insert(identity) {
                // What the first run does is no progress.
                true if edges == 0 => merit.max(Merit::Code),
                true => merit,
                false if merit < Merit::Detail && (was_known || is_accepted) && bucket < 2 => Merit::Variety,
                false => Merit::Detail,
            };
            *self.by_stage.entry(stage).or_default() += usize::from(merit <= Merit::Code);
            news.push((Feature::Visit { slot, bucket, stage }, merit));
        }
        if self.edges() > edges {
            self.find_near_stages();
        }
        let first_gap = news.len();
        for &(feature, merit) in &run.gaps {
            if let Feature::Gap { slot, gap, .. } = feature
                && gap < self.gap(slot)
            {
                self.gaps[slot as usize] = !gap;
                news.push((feature, if edges == 0 { Merit::Detail } else { merit }));
            }
        }
        let is_beaten = |(feature, _): &mut (Feature, Merit)| matches!(*feature, Feature::Gap { slot, gap, .. } if gap > self.gap(slot));
        news.extract_if(first_gap.., is_beaten).for_each(drop);
        news
    }

    fn find_near_stages(&mut self) {
        let (most, mut edges) = (NEAR_EDGES.0.max(self.edges() / NEAR_EDGES.1), 0);
        let first_far = self.by_stage.iter().find(|&(_, count)| {
            edges += count;
            edges > most
        });
        self.first_far_stage = first_far.map_or(FAR, |(&stage, _)| stage);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_in_any_twelve_bits_seldom_share_a_slot() {
        for shift in 0..=52 {
            for pair in [|key| (key, 7), |key| (7, key)] {
                let slots =
                    (0..1 << 12).map(|key| pair(key << shift)).map(|(left, right)| slot_of(mix(left, right)));
                let distinct = slots.collect::<FxHashSet<_>>().len();
                assert!(distinct > 3_900, "{distinct} slots for the bits from {shift}");
            }
        }
    }
}
