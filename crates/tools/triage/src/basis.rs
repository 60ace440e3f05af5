//! The facts of this machine that a stored finding rests on, and whether they still hold.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Digest;

/// Something that may differ on another machine, or later on this one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Fact {
    Setting(String),
    Path(String),
    /// One that is not UTF-8.
    RawPath(Vec<u8>),
}

/// The facts that some run has looked at. A finding of an earlier edition has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    facts: BTreeSet<Fact>,
    /// The hash of their values, once it is stored.
    state: String,
}

impl Basis {
    /// These settings of a [`Machine`], and whatever is at these paths.
    pub fn new(settings: impl IntoIterator<Item = String>, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let paths = paths.into_iter().map(|path| {
            path.into_os_string().into_string().map_or_else(|raw| Fact::RawPath(raw.into_vec()), Fact::Path)
        });
        Self { facts: settings.into_iter().map(Fact::Setting).chain(paths).collect(), state: String::new() }
    }

    /// Adds the facts of a further search.
    pub fn extend(&mut self, other: Self) {
        self.facts.extend(other.facts);
    }

    pub(crate) fn state(&self) -> &str {
        &self.state
    }
}

/// The values that facts have here. Each is read once.
pub struct Machine {
    known: HashMap<Fact, Digest>,
    path_state: fn(&Path) -> Vec<u8>,
}

impl Machine {
    /// One with these settings, by name. `path_state` gives all that a program could learn of a path.
    pub fn new(settings: BTreeMap<String, String>, path_state: fn(&Path) -> Vec<u8>) -> Self {
        let known = settings.into_iter().map(|(name, value)| (Fact::Setting(name), Digest::of_bytes(value)));
        Self { known: known.collect(), path_state }
    }

    /// Notes in a basis what its facts are now.
    pub(crate) fn stamp(&mut self, basis: &mut Basis) {
        basis.state = self.state_of(&basis.facts);
    }

    /// Whether the facts are as they were when they were stamped.
    pub(crate) fn bears_out(&mut self, basis: &Basis) -> bool {
        basis.facts.is_empty() || basis.state == self.state_of(&basis.facts)
    }

    fn state_of(&mut self, facts: &BTreeSet<Fact>) -> String {
        Digest::of(facts.iter().map(|fact| self.value(fact))).to_string()
    }

    fn value(&mut self, fact: &Fact) -> Digest {
        *self.known.entry(fact.clone()).or_insert_with(|| match fact {
            Fact::Setting(_) => Digest::of([]),
            Fact::Path(path) => Digest::of_bytes((self.path_state)(path.as_ref())),
            Fact::RawPath(path) => Digest::of_bytes((self.path_state)(OsStr::from_bytes(path).as_ref())),
        })
    }
}
