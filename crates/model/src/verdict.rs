//! The five things that can be proved about a goal.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{NameError, find_by_name};

/// What has been proved about a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The trigger reaches the goal in every run.
    Robust,
    /// The trigger reaches the goal with some luck, and no input does so in every run.
    Fragile,
    /// No input reaches the goal, with any luck.
    Unreachable,
    /// The trigger reaches the goal in some run; whether any input does so in every run is undecided.
    Reachable,
    /// Nothing has been proved.
    Unknown,
}

impl Verdict {
    const ALL: [Self; 5] = [Self::Robust, Self::Fragile, Self::Unreachable, Self::Reachable, Self::Unknown];

    /// The word for it, on the command line and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Robust => "robust",
            Self::Fragile => "fragile",
            Self::Unreachable => "unreachable",
            Self::Reachable => "reachable",
            Self::Unknown => "unknown",
        }
    }

    /// Whether it settles the question, so that more search could not change it.
    pub fn is_decided(self) -> bool {
        matches!(self, Self::Robust | Self::Fragile | Self::Unreachable)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Verdict {
    type Err = NameError;

    fn from_str(word: &str) -> Result<Self, NameError> {
        find_by_name(word, &Self::ALL, Self::name)
    }
}
