//! The words for settings, which the command line and problem files share.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::{Algorithm, Allocator, CpuLevel, MaxStall, Source, Stance, printable, units};

impl fmt::Display for Allocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Model => "model",
            Self::Real => "real",
        })
    }
}

impl FromStr for Allocator {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word {
            "model" => Ok(Self::Model),
            "real" => Ok(Self::Real),
            _ => Err(format!("`{}` is not one of model, real", printable(word))),
        }
    }
}

impl fmt::Display for CpuLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Baseline => "x86-64",
            Self::V2 => "x86-64-v2",
            Self::V3 => "x86-64-v3",
        })
    }
}

impl FromStr for CpuLevel {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let level = [Self::Baseline, Self::V2, Self::V3].into_iter().find(|level| level.to_string() == word);
        level.ok_or_else(|| format!("`{}` is not one of x86-64, x86-64-v2, x86-64-v3", printable(word)))
    }
}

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
    pub const ALL: &[Self] = &[
        Self::Auto,
        Self::Se,
        Self::Bmc,
        Self::Rse,
        Self::RsePlus,
        Self::RseForall,
        Self::RseForallPlus,
        Self::Rbmc,
    ];

    /// The word for it, on the command line and in a problem file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Se => "se",
            Self::Bmc => "bmc",
            Self::Rse => "rse",
            Self::RsePlus => "rse+",
            Self::RseForall => "rse-forall",
            Self::RseForallPlus => "rse-forall+",
            Self::Rbmc => "rbmc",
        }
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Algorithm {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|algorithm| algorithm.name() == word).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|algorithm| algorithm.name()).collect();
            format!("`{}` is not one of {}", printable(word), names.join(", "))
        })
    }
}
