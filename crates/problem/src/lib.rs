//! Questions as data, the language of their expressions and statements, and problem files. Internal to
//! `surely`.
//!
//! - A [`Problem`] is plain data, made without reading the program. Names and widths are checked only when it
//!   meets the program, so each node keeps the [`Origin`] that such an error points at.
//! - Origins take no part in equality: printing and parsing again gives an equal value.
//! - Whatever was read from text is within [`MAX_DEPTH`] and [`MAX_WIDTH`], so it is safe to walk by recursion.
//!
//! ```
//! use std::path::Path;
//! use surely_problem::Problem;
//!
//! let text = r#"
//!     format = 1
//!     program = "libparse.so"
//!     from = "parse"
//!     goal = "crash"
//!     registers.arg0 = { buffer = 4, value = "controlled", name = "packet" }
//! "#;
//! let path = Path::new("checks/parse.toml");
//! let problem = Problem::from_toml(text, path)?;
//! assert_eq!(problem.program, Path::new("checks/libparse.so"));
//! assert_eq!(problem.setup[1].to_string(), "mem32[arg0] = $packet");
//! assert_eq!(Problem::from_toml(&problem.to_toml(path)?, path)?, problem);
//! # Ok::<(), surely_problem::TextError>(())
//! ```

mod check;
mod expr;
mod file;
mod input;
mod language;
mod origin;
mod problem;
mod statement;
mod stream;
pub mod units;
mod words;

pub use expr::{BinaryOp, Expr, ExprKind, UnaryOp};
pub use input::{Channel, Input, Search};
pub use language::{MAX_DEPTH, MAX_WIDTH};
pub use origin::{Origin, Text, TextError};
pub use problem::{
    Algorithm, Allocator, Assumption, Avoid, Bare, CpuLevel, Event, Goal, Limits, MaxStall, Platform,
    Problem, Replacement, Side, Stance, Variable, VisitLimit, Watch,
};
pub use statement::{Statement, StatementKind};
pub use stream::{Deadline, Stream};
pub use surely_image::Place;
pub use surely_report::Source;
