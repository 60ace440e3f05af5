//! The five things that can be proved about a goal.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use crate::NameError;

/// What has been proved about a goal.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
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
    #[default]
    Unknown,
}

impl Verdict {
    /// The word for it, on the command line and in JSON.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it settles the question, so that more search could not change it.
    pub fn is_decided(self) -> bool {
        matches!(self, Self::Robust | Self::Fragile | Self::Unreachable)
    }
}

impl FromStr for Verdict {
    type Err = NameError;

    fn from_str(word: &str) -> Result<Self, NameError> {
        NameError::find(word, Self::VARIANTS)
    }
}
