//! An answer and its parts.

use crate::{Source, Verdict};

/// The answer to a question. It displays as a report for a person.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// What has been proved.
    pub verdict: Verdict,
    /// What reaches the goal, if anything is known to.
    pub trigger: Option<Trigger>,
    /// The sources of luck that the trigger's outcome depends on.
    pub luck: Vec<Luck>,
    /// What the verdict rests on.
    pub assumptions: Vec<String>,
    /// Why some runs were left unexplored.
    pub reasons: Vec<Reason>,
    /// What the search cost.
    pub stats: Stats,
    /// Whether the verdict is about one given input, and not about every input of some size.
    pub input_was_given: bool,
}

impl Answer {
    /// An answer with this verdict and nothing else.
    pub fn new(verdict: Verdict) -> Self {
        Self {
            verdict,
            trigger: None,
            luck: Vec::new(),
            assumptions: Vec::new(),
            reasons: Vec::new(),
            stats: Stats::default(),
            input_was_given: false,
        }
    }
}

/// The controlled values that reach a goal: the input, then each controlled source of luck.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trigger {
    values: Vec<(String, Vec<u8>)>,
}

impl Trigger {
    const INPUT: &str = "input";

    /// A trigger that is only this input.
    pub fn new(input: impl Into<Vec<u8>>) -> Self {
        Self { values: vec![(Self::INPUT.to_owned(), input.into())] }
    }

    /// Sets the value called `name`. A new name comes last.
    pub fn insert(&mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) {
        let (name, bytes) = (name.into(), bytes.into());
        match self.values.iter_mut().find(|(other, _)| *other == name) {
            Some((_, value)) => *value = bytes,
            None => self.values.push((name, bytes)),
        }
    }

    /// The program's input.
    pub fn input(&self) -> &[u8] {
        self.get(Self::INPUT).unwrap_or_default()
    }

    /// The bytes of the value called `name`, in memory order.
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.iter().find_map(|(other, bytes)| (other == name).then_some(bytes))
    }

    /// Each name with its bytes, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.values.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()))
    }
}

/// One source of luck that an outcome depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Luck {
    /// What varies.
    pub source: Source,
    /// Where it entered the program.
    pub place: Option<String>,
}

impl Luck {
    /// Luck from this source, which entered at no known place.
    pub fn new(source: Source) -> Self {
        Self { source, place: None }
    }
}

/// Why some paths were left unexplored.
#[derive(Clone, Debug, PartialEq, Eq)]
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
}

/// What a search cost.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The paths that were followed.
    pub paths: u64,
    /// The instructions that were executed, over all paths.
    pub instructions: u64,
    /// The queries that were put to the solver.
    pub queries: u64,
    /// The time that passed.
    pub seconds: f64,
}
