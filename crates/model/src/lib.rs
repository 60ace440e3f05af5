//! The vocabulary of questions and answers, which every other crate shares. Internal to `surely`.
//!
//! - It depends on no other crate of the project, and runs nothing.
//! - A [`Problem`] is plain data, made without reading the program. Names and widths are checked only when it
//!   meets the program, so each node keeps the [`Location`] that such an error points at. Locations take no part
//!   in equality.
//! - The types that `surely` re-exports may grow, but never change.
//!
//! ```
//! use surely_model::{Problem, Reach};
//!
//! let mut problem = Problem { program: "./parser".into(), ..Problem::default() };
//! assert!(problem.check().is_err(), "it has no goal");
//! problem.goals.push(Reach::new("exit:3".parse()?));
//! problem.check()?;
//! # Ok::<(), surely_model::Error>(())
//! ```

mod answer;
mod check;
pub mod crash;
mod error;
mod escape;
mod expr;
mod goal;
mod input;
mod location;
mod luck;
mod place;
mod problem;
mod reason;
pub mod schedule;
mod source;
mod statement;
pub mod syntax;
pub mod units;
mod verdict;
mod words;

pub use answer::{Arrival, CrossCheck, Premises, Scope, Stats, Tally, Trigger, Watched};
pub use error::{Error, NameError};
pub use escape::{is_active, printable};
pub use expr::{BinaryOp, Expr, ExprKind, UnaryOp};
pub use goal::Goal;
pub use input::{Channel, Input, Search};
pub use location::{Location, Text, TextError};
pub use luck::{Example, Luck, Method, Odds};
pub use place::{Place, is_system_source};
pub use problem::{
    Algorithm, Allocator, Assumption, Avoid, Bare, CpuLevel, Limits, MaxStall, Platform, Problem, Reach,
    Replacement, Side, Stance, Variable, VisitLimit, Watch,
};
pub use reason::{Reason, ReasonKind};
pub use source::Source;
pub use statement::{Statement, StatementKind};
pub use syntax::{MAX_DEPTH, MAX_WIDTH};
pub use verdict::Verdict;
