//! How new a path's situation is.
//!
//! New code is best. Next comes known code with a value in some register or word of memory that it has
//! never had there: a longer word, a deeper nesting, a higher count. There are only so many of those, so a
//! search that prefers them gets through a state machine without listing its paths.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use surely_machine::{Address, Baseline, Machine, World};

use crate::Tuning;

/// From the newest to the oldest. A number is the logarithm of how often the thing has been seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Familiarity {
    NewCode,
    NewCaller,
    NewValue,
    /// Of the rarest value.
    NewCombination(u32),
    Repeated(u32),
}

#[derive(Default)]
pub(crate) struct Novelty {
    /// The memory of the first path to be ranked.
    baseline: Option<Baseline>,
    code: FxHashSet<Address>,
    contexts: FxHashSet<u64>,
    counters: Counters,
    /// By a hash that is equal for paths which are at one place and agree on all that is not a term.
    states: FxHashMap<u64, u32>,
    features: Vec<u64>,
}

/// They are in a map while they are few, since each would otherwise cost a page fault.
#[derive(Default)]
struct Counters {
    few: FxHashMap<u32, u8>,
    all: Vec<u8>,
}

impl Counters {
    fn get(&mut self, hash: u64, tuning: &Tuning) -> &mut u8 {
        let index = hash as usize % tuning.novelty_counters;
        if self.all.is_empty() {
            if self.few.len() < tuning.sparse_novelty_counters {
                return self.few.entry(index as u32).or_default();
            }
            self.all = vec![0; tuning.novelty_counters];
            std::mem::take(&mut self.few)
                .into_iter()
                .for_each(|(index, count)| self.all[index as usize] = count);
        }
        &mut self.all[index]
    }
}

/// The innermost callers, as a set and not a list, so that recursion is not new for ever.
pub(crate) fn callers(tuning: &Tuning, machine: &Machine) -> u64 {
    let calls = machine.calls().iter().rev().take(tuning.context_callers);
    calls.fold(0, |set, call| set | 1 << (FxBuildHasher.hash_one(call.return_to) % 64))
}

impl Novelty {
    /// Ranks a machine, and remembers it.
    pub fn meet(&mut self, world: &World, tuning: &Tuning, machine: &mut Machine) -> Familiarity {
        let baseline = self.baseline.get_or_insert_with(|| Baseline::of(&mut machine.memory));
        let context = FxBuildHasher.hash_one((machine.pc(), callers(tuning, machine)));
        if self.contexts.insert(context) {
            let is_new = self.code.insert(machine.pc());
            return if is_new { Familiarity::NewCode } else { Familiarity::NewCaller };
        }

        self.features.clear();
        baseline.fingerprint(machine, world, &mut self.features);
        let state = self.features.iter().fold(context, |sum, feature| sum.wrapping_add(*feature));
        // Going further than any path before is new too, even if nothing counts the rounds.
        self.features.push(machine.constraints.len() as u64);
        let mut rarest = u8::MAX;
        for feature in &self.features {
            let counter = self.counters.get(FxBuildHasher.hash_one((context, feature)), tuning);
            rarest = rarest.min(*counter);
            *counter = counter.saturating_add(1);
        }
        let repeats =
            self.states.entry(state).and_modify(|count| *count = count.saturating_add(1)).or_default();
        match (rarest, *repeats) {
            (0, _) => Familiarity::NewValue,
            (_, 0) => Familiarity::NewCombination(rarest.ilog2()),
            (_, repeats) => Familiarity::Repeated(repeats.ilog2()),
        }
    }
}
