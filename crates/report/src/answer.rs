//! The answer that a user gets. It is defined here because it prints itself; its parts are in `surely_model`.

use surely_model::schedule::Schedule;
use surely_model::{Arrival, CrossCheck, Luck, Odds, Reason, Scope, Stats, Trigger, Verdict, Watched};

use crate::Profile;

/// The answer to a question. It displays as a report for a person; `{:#}` has every assumption in full.
#[derive(Clone, Debug, Default, PartialEq)]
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
    /// If the schedule decides, one in which the trigger misses the goal, with the fewest preemptions found.
    pub miss_schedule: Option<Schedule>,
    /// Likewise, one in which it hits.
    pub hit_schedule: Option<Schedule>,
    /// What the verdict rests on.
    pub assumptions: Vec<String>,
    /// Those of them that come with every answer on this platform, whatever the program does.
    pub standing_assumptions: Vec<String>,
    /// If it was asked for and the verdict is robust, an SMT-LIB query that any solver finds `unsat`.
    pub certificate: Option<String>,
    /// What an external solver made of the queries, if one was asked.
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

impl Answer {
    /// An answer with this verdict and nothing else.
    pub fn new(verdict: Verdict) -> Self {
        Self { verdict, robustness_was_asked: true, ..Self::default() }
    }
}
