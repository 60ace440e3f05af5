//! The words for settings, which the command line and problem files share.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use strum::VariantArray;

use crate::{Algorithm, MaxStall, Source, Stance, units};

impl fmt::Display for MaxStall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Limited(time) => time.as_secs_f64().fmt(f),
            Self::Unlimited => f.pad("none"),
        }
    }
}

impl FromStr for MaxStall {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "none" => Ok(Self::Unlimited),
            _ if text.parse() == Ok(0.0) => Ok(Self::Limited(Duration::ZERO)),
            _ => units::seconds(text)
                .map(Self::Limited)
                .map_err(|_| "write a number of seconds, such as 3 or 0.5, or none".into()),
        }
    }
}

impl Stance {
    const STDIN_KINDS: [(Self, &str); 2] = [(Self::FILE, "file"), (Self::PIPE, "pipe")];

    /// The pin of [`Source::Stdin`] that this word stands for.
    #[doc(hidden)]
    pub fn of_stdin(word: &str) -> Option<Self> {
        Self::STDIN_KINDS.into_iter().find(|&(_, name)| name == word).map(|(stance, _)| stance)
    }

    /// The word for it, if it is a pin that is not written as a number.
    #[doc(hidden)]
    pub fn word(self, source: Source) -> Option<&'static str> {
        let kind = Self::STDIN_KINDS.into_iter().find(|&(stance, _)| stance == self);
        kind.filter(|_| source == Source::Stdin).map(|(_, name)| name)
    }
}

impl Algorithm {
    /// Every algorithm.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The word for it, on the command line and in a problem file.
    pub fn name(self) -> &'static str {
        self.into()
    }
}
