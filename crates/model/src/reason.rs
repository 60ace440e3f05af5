//! Why paths are left unexplored.

use serde::{Deserialize, Serialize};

/// Why some paths were left unexplored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reason {
    /// What stopped them.
    pub what: String,
    /// Where they stopped.
    pub place: Option<String>,
    /// What would help.
    pub remedy: Option<String>,
    /// How many paths stopped.
    pub paths: u64,
}

impl Reason {
    /// A reason that stopped one path, at no known place and with no known remedy.
    pub fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), place: None, remedy: None, paths: 1 }
    }

    /// The reason for an `unknown` verdict when no run meets the assumptions.
    pub fn contradictory() -> Self {
        let remedy = Some("loosen an assumption, or a variable's range".to_owned());
        Self { remedy, paths: 0, ..Self::new("the assumptions are contradictory") }
    }
}
