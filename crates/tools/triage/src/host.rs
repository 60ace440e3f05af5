//! Whether what a stored finding took from this machine is still the same.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use surely_linux::path_state;
use surely_model::crash::{Dependencies, Dependency};

use crate::hash::ContentHash;

/// The values that dependencies have here. Each is read once.
pub(crate) struct HostState(HashMap<Dependency, ContentHash>);

impl HostState {
    /// One with these settings, by name.
    pub fn new(settings: BTreeMap<String, String>) -> Self {
        let hashed = |(name, value)| (Dependency::Setting(name), ContentHash::of_bytes(value));
        Self(settings.into_iter().map(hashed).collect())
    }

    /// Whether they are as they were when their finding was stored.
    pub fn matches(&mut self, dependencies: &Dependencies) -> bool {
        dependencies.all.is_empty() || dependencies.state == self.state_of(dependencies)
    }

    pub fn state_of(&mut self, dependencies: &Dependencies) -> String {
        ContentHash::of(dependencies.all.iter().map(|it| self.value(it))).to_string()
    }

    fn value(&mut self, dependency: &Dependency) -> ContentHash {
        *self.0.entry(dependency.clone()).or_insert_with(|| match dependency {
            Dependency::Setting(_) => ContentHash::of([]),
            Dependency::Path(path) => ContentHash::of_bytes(path_state(path.as_ref())),
            Dependency::RawPath(path) => ContentHash::of_bytes(path_state(OsStr::from_bytes(path).as_ref())),
        })
    }
}
