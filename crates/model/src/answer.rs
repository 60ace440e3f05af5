//! The parts of an answer, besides its verdict, luck and reasons.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Which triggers a verdict is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Every input of some size.
    #[default]
    Inputs,
    /// One given input.
    GivenInput,
    /// Every value of the controlled variables. There is no input.
    Variables,
}

/// The controlled values that reach a goal: the input if there is one, then each controlled variable and
/// each controlled source of luck. By default it holds nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trigger {
    values: Vec<(String, Arc<Vec<u8>>)>,
}

impl Trigger {
    const INPUT: &str = "input";

    /// A trigger that is only this input.
    pub fn new(input: impl Into<Vec<u8>>) -> Self {
        Self { values: vec![(Self::INPUT.to_owned(), Arc::new(input.into()))] }
    }

    /// Values with different names, whose bytes are not copied.
    #[doc(hidden)]
    pub fn sharing(values: Vec<(String, Arc<Vec<u8>>)>) -> Self {
        Self { values }
    }

    /// Sets the value called `name`. A new name comes last.
    pub fn insert(&mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) {
        let (name, bytes) = (name.into(), Arc::new(bytes.into()));
        match self.values.iter_mut().find(|(other, _)| *other == name) {
            Some((_, value)) => *value = bytes,
            None => self.values.push((name, bytes)),
        }
    }

    /// The program's input, which is empty if there is none.
    pub fn input(&self) -> &[u8] {
        self.get(Self::INPUT).unwrap_or_default()
    }

    /// The bytes of the value called `name`, in memory order. For a number, the least significant is first.
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.iter().find_map(|(other, bytes)| (other == name).then_some(bytes))
    }

    /// Each name with its bytes, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.values.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()))
    }
}

/// What a real run must be like for a verdict to hold for it, in sentences.
#[derive(Clone, Debug)]
pub struct Premises {
    /// Those that come with every answer on this platform, whatever the program does.
    pub standing: Vec<String>,
    /// Those that come from this question, this program, or what its runs did.
    pub particular: Vec<String>,
}

impl Premises {
    /// The sentences that apply.
    pub fn applying(table: &[(bool, &str)]) -> Vec<String> {
        table.iter().filter(|(applies, _)| *applies).map(|&(_, text)| text.to_owned()).collect()
    }
}

/// The values that an expression was found to have at a place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Watched {
    /// The place.
    pub place: String,
    /// The expression.
    pub expression: String,
    /// Different values, each of which some run gives it. There may be others.
    pub values: Vec<u64>,
}

impl Watched {
    /// These values of `expression` at `place`.
    pub fn new(place: impl Into<String>, expression: impl Into<String>, values: Vec<u64>) -> Self {
        Self { place: place.into(), expression: expression.into(), values }
    }
}

/// One way to get to a goal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arrival {
    /// The goal.
    pub goal: String,
    /// Controlled values that get there in some run, and maybe not in all.
    pub trigger: Trigger,
}

impl Arrival {
    /// `trigger` can get to `goal`.
    pub fn new(goal: impl Into<String>, trigger: Trigger) -> Self {
        Self { goal: goal.into(), trigger }
    }
}

/// What an external solver made of the queries. It disagreed on none, or there would be no answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CrossCheck {
    /// Those that it answered alike.
    pub confirmed: u64,
    /// Those that it gave up on.
    pub undecided: u64,
}

/// What a search cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// The paths that were followed.
    pub paths: u64,
    /// The paths that were dropped because no input takes them in every run.
    pub pruned: u64,
    /// The instructions that were executed, over all paths.
    pub instructions: u64,
    /// The queries that were put to the solver.
    pub queries: u64,
    /// The time that passed.
    pub seconds: f64,
}

/// How some real runs ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    /// The runs that were made.
    pub runs: u64,
    /// Those that reached the goal.
    pub hits: u64,
    /// Those that were stopped at the time limit, and count as misses.
    pub timeouts: u64,
}
