//! The assumptions that are listed only if some path relied on them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use parking_lot::Mutex;

use crate::host::Fact;

/// The most absent paths that are listed. A run that needs one more is unexplored.
const MOST_ABSENT: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reliance {
    User,
    WorkingFolder,
    FileSystem,
    Host(Fact),
    /// How much time can go by.
    Pace,
    TemporaryNames,
    /// The system does without a feature, as programs must allow for.
    Lacks(&'static str),
    /// Anything else, as a whole sentence.
    That(&'static str),
}

#[derive(Default)]
pub(crate) struct Reliances {
    others: Mutex<BTreeSet<Reliance>>,
    absent: Mutex<BTreeSet<PathBuf>>,
}

impl Reliances {
    pub fn note(&self, reliance: Reliance) {
        self.others.lock().insert(reliance);
    }

    /// Notes that nothing is at a path, if there is room on the list.
    pub fn note_absent(&self, path: PathBuf) -> bool {
        let mut absent = self.absent.lock();
        absent.contains(&path) || absent.len() < MOST_ABSENT && absent.insert(path)
    }

    pub fn noted(&self) -> Vec<Reliance> {
        self.others.lock().iter().copied().collect()
    }

    pub fn absent(&self) -> Vec<PathBuf> {
        self.absent.lock().iter().cloned().collect()
    }
}
