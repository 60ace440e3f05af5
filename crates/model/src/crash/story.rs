//! What a bad access was for, how far the input controls it, and what it does to the process.

use serde::{Deserialize, Serialize};

use super::{Frame, Kind};
use crate::{Odds, Verdict};

/// The access that goes wrong, or the pointer that cannot be freed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// How many bytes it is for.
    pub size: Option<u64>,
    /// How far from the object's start it is. Of a library's range, this is the first byte that is outside.
    pub offset: Option<i64>,
    /// Whether luck may change its size or its offset, which are then those of one run.
    #[serde(default)]
    pub varies: bool,
    /// How many bytes the object has.
    pub object_size: Option<u64>,
    /// Its name, if it has one.
    pub object: Option<String>,
    /// The calls that allocated it, from the innermost.
    pub allocated: Vec<Frame>,
    /// Those that freed it.
    pub freed: Vec<Frame>,
}

/// The offsets and sizes that other inputs of the same length give an access, on the same path up to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ControlRange {
    /// The least offset.
    pub low: i64,
    /// The greatest. Of a library's range, it is that of the last byte.
    pub high: i64,
    /// The least size.
    pub low_size: u64,
    /// The greatest.
    pub high_size: u64,
    /// Whether no input on that path goes further. Otherwise these are the bounds that were found.
    pub proved: bool,
}

impl ControlRange {
    /// How many bytes of an object's surroundings it covers.
    pub fn reach(&self, object_size: u64) -> u64 {
        let (below, above) = (-i128::from(self.low), i128::from(self.high) + 1 - i128::from(object_size));
        u64::try_from(below.max(0) + above.max(0)).unwrap_or(u64::MAX)
    }
}

/// Whether the process dies when its own allocator runs. The surest comes first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Fatal {
    Always,
    Sometimes,
    #[default]
    Unknown,
    Never,
}

impl Fatal {
    /// From the verdict on its dying.
    pub fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Robust => Self::Always,
            Verdict::Fragile => Self::Sometimes,
            Verdict::Unreachable => Self::Never,
            Verdict::Reachable | Verdict::Unknown => Self::Unknown,
        }
    }

    /// The word for it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What an input does to the build that users run.
#[derive(Clone, Debug, PartialEq)]
pub struct Shipped {
    /// Whether that build dies.
    pub verdict: Verdict,
    /// How.
    pub kind: Option<Kind>,
    /// Where.
    pub place: Option<Frame>,
    /// The chance of that.
    pub odds: Option<Odds>,
    /// The sources of luck that decide.
    pub luck: Vec<crate::Luck>,
}

/// A sanitizer that a build may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Sanitizer {
    Address,
    Undefined,
}

/// What a build cannot show, so that an input may be a bug though it does not crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BlindSpot {
    /// It has no AddressSanitizer.
    Variables,
    /// Nor are its heap's errors looked for.
    Memory,
    /// It has that sanitizer, which leaves much to others.
    Undefined,
}
