//! The assumptions that are listed only if some path relied on them.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use crate::host::Fact;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reliance {
    User,
    WorkingFolder,
    FileSystem,
    Host(Fact),
    /// How much time can go by.
    Pace,
    /// Anything else, as a whole sentence.
    That(&'static str),
}

impl From<Fact> for Reliance {
    fn from(fact: Fact) -> Self {
        Self::Host(fact)
    }
}

impl From<&'static str> for Reliance {
    fn from(sentence: &'static str) -> Self {
        Self::That(sentence)
    }
}

#[derive(Default)]
pub(crate) struct Reliances {
    noted: Mutex<BTreeSet<Reliance>>,
}

impl Reliances {
    pub fn note(&self, reliance: Reliance) {
        self.noted.lock().insert(reliance);
    }

    pub fn noted(&self) -> Vec<Reliance> {
        self.noted.lock().iter().copied().collect()
    }
}
