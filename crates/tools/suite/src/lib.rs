//! The tests of a test program: found, and judged one by one. Internal to `surely`.
//!
//! - The program is never run. Its list of tests comes from one run inside the analysis.
//! - The flags that are added change only what the framework selects and prints. Its random seed stays luck.
//! - A framework exits with 0 when it has run nothing, so a test is sturdy only if it is known to have been selected.
//!
//! ```no_run
//! use std::num::NonZeroUsize;
//!
//! use surely_model::{Goal, Input, Problem, Reach};
//!
//! let (goals, input) = (vec![Reach::new(Goal::Exit(0))], Input::given([]));
//! let problem = Problem { program: "./unit_tests".into(), goals, input, ..Problem::default() };
//! let plan = surely_suite::Plan { problem, jobs: NonZeroUsize::MIN, forks: false };
//! println!("{}", plan.run(&Default::default(), |_| {})?);
//! # Ok::<(), surely_model::Error>(())
//! ```

mod framework;
mod judge;
mod run;

pub use run::{Plan, Progress};
