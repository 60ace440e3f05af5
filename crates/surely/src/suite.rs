//! Whether each test of a test program passes in every run.
//!
//! It knows GoogleTest, Catch2, doctest and Rust's own harness. Any other program is one test, which passes if it exits
//! with 0. The program is not run.
//!
//! ```no_run
//! use surely::suite::{Status, Suite};
//! use surely::{Goal, Question};
//!
//! let question = Question::new("./unit_tests", Goal::Exit(0)).arguments(["--gtest_filter=Retry.*"]);
//! for test in Suite::new(question)?.run()?.tests {
//!     if test.status() == Status::Flaky {
//!         println!("{} depends on {:?}", test.name, test.luck);
//!     }
//! }
//! # Ok::<(), surely::Error>(())
//! ```

use std::num::NonZeroUsize;
use std::time::Duration;

use surely_analysis::memory;
use surely_model::Input;
pub use surely_report::suite::{Report, Status, TestResult};
use surely_suite::Plan;
pub use surely_suite::Progress;

use crate::{Control, Error, Goal, Question, Source, Stance};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// What a test gets by default however many jobs there are, since few need it at the same time.
const LEAST_MEMORY: u64 = 512 << 20;

/// The tests of one program, and how to judge them.
#[derive(Clone, Debug)]
#[must_use]
pub struct Suite {
    plan: Plan,
    allows_no_tests: bool,
}

impl Suite {
    /// The tests that the question's program would run with its arguments.
    ///
    /// The goal must be `Goal::Exit(0)`, with no search and no described state. The limits are for each test, with a
    /// timeout of 30 seconds by default, and the jobs are shared among the tests. Unless the question gives these sources
    /// a side, [`Source::Neighbours`] is luck, and the environment is unset but for the time zone and the locale.
    pub fn new(question: Question) -> Result<Self, Error> {
        let mut problem = question.problem;
        if problem.plain_goal() != Some(&Goal::Exit(0)) || matches!(problem.input, Input::Search(_)) {
            let needs =
                "a Linux process, the goal `exit:0`, and no search, start, condition or described state";
            return Err(Error::InvalidSetting(format!("judging tests needs {needs}")));
        }
        problem.stances.entry(Source::Neighbours).or_insert(Stance::Uncontrolled);
        problem.env_is_regional = !problem.stances.contains_key(&Source::Env);
        problem.limits.timeout.get_or_insert(DEFAULT_TIMEOUT);
        let jobs = problem.limits.jobs.or_else(|| std::thread::available_parallelism().ok());
        let plan = Plan { problem, jobs: jobs.unwrap_or(NonZeroUsize::MIN), forks: false };
        Ok(Self { plan, allows_no_tests: false })
    }

    /// Gives an empty report, and no error, if there is no test to judge.
    pub fn allow_no_tests(mut self) -> Self {
        self.allows_no_tests = true;
        self
    }

    /// Judges each test in a copy of this process, which must then have no other thread. The libraries are read and lifted
    /// once for all tests, and GoogleTest starts up only once. Each test has the limit on memory to itself, and a search
    /// that overruns a limit is ended. By default the jobs share what one search may take.
    pub fn fork_for_each_test(mut self) -> Self {
        let share = memory::default_limit().saturating_sub(memory::in_use()) / self.plan.jobs.get() as u64;
        self.plan.problem.limits.memory.get_or_insert(memory::in_use() + share.max(LEAST_MEMORY));
        self.plan.forks = true;
        self
    }

    /// Judges the tests.
    pub fn run(&self) -> Result<Report, Error> {
        self.run_with(&Control::default(), |_| {})
    }

    /// The same, but it can be cancelled, which leaves the rest undecided. `observer` is called on this thread once the
    /// tests are listed, and after each.
    pub fn run_with(&self, control: &Control, observer: impl FnMut(Progress)) -> Result<Report, Error> {
        let report = self.plan.run(control, observer)?;
        let why = match (report.skipped.is_empty(), self.plan.problem.arguments.is_empty()) {
            _ if self.allows_no_tests || !report.tests.is_empty() => return Ok(report),
            (false, _) => "has only tests that are disabled or skipped among those that were selected",
            (true, false) => "has no test that its arguments select",
            (true, true) => "has no test",
        };
        Err(Error::InvalidSetting(format!("{} {why}; --allow-no-tests accepts that", report.program)))
    }
}
