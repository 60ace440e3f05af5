//! Is there an input that reaches a bug every time, and if not, what luck does it need?
//!
//! A run of a program depends on its input, which someone controls, and on luck, which nobody does: the
//! stack canary, addresses, unwritten memory, the clock. Ask a [`Question`] about a compiled program and a
//! [`Goal`], and the [`Answer`] is proved over all of that luck, without running the program.
//! [`triage`] asks it of each crash that a fuzzer has left, and [`suite`] whether each test of a program always passes.
//!
//! An [`Error`] means that the question could not be asked. A limit that is reached, or an instruction that
//! is not supported, gives an undecided [`Verdict`] with its [`Reason`]s.
//!
//! ```no_run
//! use surely::{Goal, Question, Verdict};
//!
//! let answer = Question::new("./parser", Goal::Crash).search(16).ask()?;
//! match answer.verdict {
//!     Verdict::Robust => println!("crashes every time on {:?}", answer.trigger),
//!     Verdict::Fragile => println!("crashes only with luck: {:?}", answer.luck),
//!     _ => println!("{answer}"),
//! }
//! # Ok::<(), surely::Error>(())
//! ```

mod question;
pub mod suite;
pub mod triage;

pub use question::Question;
pub use surely_analysis::{Control, SearchProgress as Progress};
pub use surely_model::schedule;
pub use surely_model::{
    Algorithm, Allocator, Arrival, CpuLevel, CrossCheck, Error, Example, Goal, Luck, MaxStall, Method,
    NameError, Odds, Place, Reason, Scope, Source, Stance, Stats, Tally, Trigger, Verdict, Watched,
};
pub use surely_report::{Answer, Profile};
