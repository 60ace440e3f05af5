//! The luck that an outcome depends on, and the odds that it gives.

use serde::{Deserialize, Serialize};

use crate::Source;

/// One source of luck that an outcome depends on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Luck {
    /// What varies.
    pub source: Source,
    /// Which variable, for [`Source::Variable`].
    pub name: Option<String>,
    /// Where it entered the program, in words. For luck that is there from the start, where it first decides.
    pub place: Option<String>,
    /// The function of that place.
    pub function: Option<String>,
    /// Its source file, with the path that it had when it was compiled.
    pub file: Option<String>,
    /// Its line.
    pub line: Option<u32>,
    /// The local variable that was not written, or the environment variable.
    pub variable: Option<String>,
    /// Where the block that was not written was allocated.
    pub allocation: Option<String>,
    /// The branch at which the run that hits and the run that misses part.
    pub decided_at: Option<String>,
    /// What it must be like for a hit, in the manner of C if that is short.
    pub condition: Option<String>,
    /// Its values in two runs that are alike in all other luck. The first differs between them. Without
    /// any, the source is only a suspect: it is not proved to decide.
    pub examples: Vec<Example>,
}

impl Luck {
    /// Luck from this source, of which nothing more is known.
    pub fn new(source: Source) -> Self {
        Self {
            source,
            name: None,
            place: None,
            function: None,
            file: None,
            line: None,
            variable: None,
            allocation: None,
            decided_at: None,
            condition: None,
            examples: Vec::new(),
        }
    }

    /// Luck from the uncontrolled variable with this name.
    pub fn variable(name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..Self::new(Source::Variable) }
    }
}

/// One value of luck in a run that hits, and in one that misses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Example {
    /// As the condition calls it.
    pub name: String,
    /// A number, in decimal or after `0x`, and maybe negative. For an environment variable, `unset` or a text in quotes.
    pub hit: String,
    /// Likewise.
    pub miss: String,
}

impl Example {
    /// `name` is `hit` in one run, and `miss` in the other.
    pub fn new(name: impl Into<String>, hit: impl Into<String>, miss: impl Into<String>) -> Self {
        Self { name: name.into(), hit: hit.into(), miss: miss.into() }
    }
}

/// How odds were found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// Every run was counted.
    Exact,
    /// Some runs were drawn at random.
    Sampled {
        /// How many.
        runs: u64,
        /// The least chance that such a sample gives true bounds.
        confidence: f64,
    },
}

/// Bounds on the chance that a trigger works, when each source is uniform over its range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Odds {
    /// Counts the unexplored runs as misses. Is 1 only for a robust trigger.
    pub low: f64,
    /// Counts them as hits.
    pub high: f64,
    /// `1 - high`, without the loss of precision.
    pub least_miss: f64,
    /// How they were found.
    pub method: Method,
    /// The sources that they rest on and that are far from uniform in real runs.
    pub nominal: Vec<Source>,
    /// Whether it is proved that no trigger has better odds. `None` if no other was looked for.
    pub is_best: Option<bool>,
}

impl Odds {
    /// These bounds, which are not nominal, and say nothing of other triggers.
    pub fn new(low: f64, high: f64, method: Method) -> Self {
        Self { low, high, least_miss: 1.0 - high, method, nominal: Vec::new(), is_best: None }
    }

    /// Whether real runs may hit far more often, or far less.
    pub fn is_nominal(&self) -> bool {
        !self.nominal.is_empty()
    }

    /// Whether only rounding keeps the bounds apart.
    #[doc(hidden)]
    pub fn is_one_number(&self) -> bool {
        self.high - self.low <= f64::EPSILON * self.high
    }
}
