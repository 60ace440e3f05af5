//! An answer and its parts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Luck, Odds, Profile, Verdict};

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
    /// The chance that the trigger works.
    pub odds: Option<Odds>,
    /// Why a trigger comes without odds.
    pub why_no_odds: Option<String>,
    /// What the verdict rests on.
    pub assumptions: Vec<String>,
    /// If it was asked for and the verdict is robust, an SMT-LIB query that any solver finds `unsat`.
    pub certificate: Option<String>,
    /// What an outside solver made of the queries, if one was asked.
    pub cross_check: Option<CrossCheck>,
    /// Why some runs were left unexplored.
    pub reasons: Vec<Reason>,
    /// The values that each watch found.
    pub watches: Vec<Watched>,
    /// The arrivals at each goal that asked for more than one.
    pub arrivals: Vec<Arrival>,
    /// What the search cost.
    pub stats: Stats,
    /// Where that went, if it was asked for.
    pub profile: Option<Profile>,
    /// Which triggers the verdict is about.
    pub scope: Scope,
    /// False under the algorithms that only ask whether the goal can be reached.
    pub robustness_was_asked: bool,
    /// Whether some run that was explored looks at the input, or at its length.
    pub reads_input: bool,
    /// If the luck is that of the model allocator, the answer to the same question under the program's own.
    pub real_allocator: Option<Box<Answer>>,
}

/// Which triggers a verdict is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Every input of some size.
    Inputs,
    /// One given input.
    GivenInput,
    /// Every value of the controlled variables. There is no input.
    Variables,
}

impl Answer {
    /// An answer with this verdict and nothing else.
    pub fn new(verdict: Verdict) -> Self {
        Self {
            verdict,
            trigger: None,
            luck: Vec::new(),
            odds: None,
            why_no_odds: None,
            assumptions: Vec::new(),
            certificate: None,
            cross_check: None,
            reasons: Vec::new(),
            watches: Vec::new(),
            arrivals: Vec::new(),
            stats: Stats::default(),
            profile: None,
            scope: Scope::Inputs,
            robustness_was_asked: true,
            reads_input: false,
            real_allocator: None,
        }
    }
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

/// What an outside solver made of the queries. It disagreed on none, or there would be no answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CrossCheck {
    /// Those that it answered alike.
    pub confirmed: u64,
    /// Those that it gave up on.
    pub undecided: u64,
}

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

/// What a search cost.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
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
