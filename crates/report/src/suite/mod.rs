//! What has been proved about each test of a program, as text, JSON and JUnit XML.

mod json;
mod junit;
mod text;

use std::fmt;

use serde::{Deserialize, Serialize};
use surely_model::schedule::Schedule;
use surely_model::{Luck, Odds, Reason, Scope, Verdict};

use crate::Answer;

/// The tests of one program. It displays as a report for a person; `{:#}` adds what each verdict assumes.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The program's file name.
    pub program: String,
    /// The framework whose list gave the tests. With none, the whole program is one test.
    pub framework: Option<String>,
    /// The tests that were judged, in the program's order.
    pub tests: Vec<TestResult>,
    /// The names of those that are disabled or ignored, or skip themselves. Nothing is proved about them.
    pub skipped: Vec<String>,
    /// The time that it all took.
    pub seconds: f64,
}

/// What has been proved about one test. Its fields are those of an [`Answer`] whose goal is that the test passes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TestResult {
    /// As its framework lists it.
    pub name: String,
    /// What has been proved.
    pub verdict: Verdict,
    /// The sources of luck that decide whether it passes.
    pub luck: Vec<Luck>,
    /// The chance that it passes.
    pub odds: Option<Odds>,
    /// Why a test that can pass comes without odds.
    pub why_no_odds: Option<String>,
    /// If the schedule decides, one in which it fails.
    pub miss_schedule: Option<Schedule>,
    /// Likewise, one in which it passes.
    pub hit_schedule: Option<Schedule>,
    /// Why some runs were left unexplored.
    pub reasons: Vec<Reason>,
    /// What the verdict rests on.
    pub assumptions: Vec<String>,
    /// If the luck is that of the model allocator, the result under the program's own.
    pub real_allocator: Option<Box<TestResult>>,
    /// The time that it took to judge.
    pub seconds: f64,
}

/// A verdict, in the words for a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It passes in every run.
    Sturdy,
    /// It passes in some runs, and fails in others.
    Flaky,
    /// It fails in every run.
    Failing,
    /// None of these is proved.
    Undecided,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sturdy => "sturdy",
            Self::Flaky => "flaky",
            Self::Failing => "failing",
            Self::Undecided => "undecided",
        })
    }
}

impl Report {
    /// How many of the tests have this status.
    pub fn count(&self, status: Status) -> usize {
        self.tests.iter().filter(|test| test.status() == status).count()
    }
}

impl TestResult {
    #[doc(hidden)]
    pub fn new(name: &str, answer: Answer) -> Self {
        Self {
            name: name.into(),
            verdict: answer.verdict,
            luck: answer.luck,
            odds: answer.odds,
            why_no_odds: answer.why_no_odds,
            miss_schedule: answer.miss_schedule,
            hit_schedule: answer.hit_schedule,
            reasons: answer.reasons,
            assumptions: answer.assumptions,
            real_allocator: answer.real_allocator.map(|real| Box::new(Self::new(name, *real))),
            seconds: answer.stats.seconds,
        }
    }

    #[doc(hidden)]
    pub fn undecided(name: &str, reason: Reason) -> Self {
        Self { name: name.into(), reasons: vec![reason], ..Self::default() }
    }

    /// The verdict, in the words for a test.
    pub fn status(&self) -> Status {
        match self.verdict {
            Verdict::Robust => Status::Sturdy,
            Verdict::Fragile => Status::Flaky,
            Verdict::Unreachable => Status::Failing,
            Verdict::Reachable | Verdict::Unknown => Status::Undecided,
        }
    }

    /// As an answer with no trigger and no assumptions, so that it is worded as any other.
    fn answer(&self) -> Answer {
        let Self { verdict, luck, odds, why_no_odds, miss_schedule, hit_schedule, reasons, .. } =
            self.clone();
        let real_allocator = self.real_allocator.as_ref().map(|real| Box::new(real.answer()));
        Answer {
            luck,
            odds,
            why_no_odds,
            miss_schedule,
            hit_schedule,
            reasons,
            real_allocator,
            scope: Scope::GivenInput,
            ..Answer::new(verdict)
        }
    }
}
