//! The accesses that have been found to race, and so are heads from then on.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Resource, Span};
use crate::{Address, PAGE};

/// One such finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Race {
    /// Each access to these bytes is a head.
    Bytes(Span),
    /// Each access to the page of this span is logged exactly, even in compiled code.
    Page(Span),
    /// The model at the first address touches such bytes, when it is to return to the second.
    Call(Address, Option<Address>),
}

/// All that a search has found.
#[derive(Clone, Debug, Default)]
pub struct Races {
    bytes: FxHashMap<Resource, Vec<Span>>,
    pages: FxHashSet<(Resource, u64)>,
    calls: FxHashSet<(Address, Option<Address>)>,
    count: usize,
}

impl Races {
    /// Adds a finding, unless it is known.
    pub fn learn(&mut self, race: Race) {
        if self.has(race) {
            return;
        }
        self.count += 1;
        match race {
            Race::Bytes(span) => self.bytes.entry(span.resource).or_default().push(span),
            Race::Page(span) => _ = self.pages.insert((span.resource, span.start / PAGE)),
            Race::Call(model, back) => _ = self.calls.insert((model, back)),
        }
    }

    /// Whether a finding is known.
    pub fn has(&self, race: Race) -> bool {
        match race {
            Race::Bytes(span) => self.spans_of(span.resource).any(|known| known.overlap(span) == Some(span)),
            Race::Page(span) => self.pages.contains(&(span.resource, span.start / PAGE)),
            Race::Call(model, back) => self.calls.contains(&(model, back)),
        }
    }

    /// How many findings there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether any byte of a span races.
    pub fn is_racy(&self, span: Span) -> bool {
        self.spans_of(span.resource).any(|known| known.overlap(span).is_some())
    }

    /// The resources in which some do.
    pub fn resources(&self) -> impl Iterator<Item = Resource> {
        self.bytes.keys().copied()
    }

    fn spans_of(&self, resource: Resource) -> impl Iterator<Item = &Span> {
        self.bytes.get(&resource).into_iter().flatten()
    }
}
