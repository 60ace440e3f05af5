//! Finding the few entries of a long list that may have a name.

use std::hash::BuildHasher;
use std::iter::successors;

use rustc_hash::FxBuildHasher;

/// Chains of entries by hash. Most files are asked for few names, so it is above all cheap to make.
#[derive(Debug)]
pub(crate) struct NameIndex {
    /// By hash: the last entry that has it.
    last: Vec<u32>,
    /// By entry: the one before it with the same hash.
    previous: Vec<u32>,
}

/// No file that we read has room for this many symbols.
const NONE: u32 = u32::MAX;

impl NameIndex {
    pub fn new<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let mut last = vec![NONE; names.len().next_power_of_two()];
        let mask = last.len() - 1;
        let link = |(name, entry)| std::mem::replace(&mut last[hash(name) & mask], entry);
        let previous = names.zip(0..).map(link).collect();
        Self { last, previous }
    }

    /// The entries with this name, and perhaps some others.
    pub fn candidates(&self, name: &str) -> impl Iterator<Item = usize> {
        let entry = |link: u32| (link != NONE).then_some(link as usize);
        let last = self.last[hash(name) & (self.last.len() - 1)];
        successors(entry(last), move |index| entry(self.previous[*index]))
    }
}

fn hash(name: &str) -> usize {
    FxBuildHasher.hash_one(name) as usize
}
