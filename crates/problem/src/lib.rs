//! Questions as data, the language of their expressions and statements, and problem files. Internal to
//! `surely`.
//!
//! - A [`Problem`] is plain data, made without reading the program. Names and widths are checked only when it
//!   meets the program, so each node keeps the [`Origin`] that such an error points at.
//! - Origins take no part in equality: printing and parsing again gives an equal value.

mod expr;
mod origin;
mod problem;
mod statement;
mod words;

pub use expr::{BinaryOp, Expr, ExprKind, UnaryOp};
pub use origin::{Origin, Text, TextError};
pub use problem::{
    Algorithm, Assumption, Avoid, Bare, Event, Goal, Input, Limits, Platform, Problem, Replacement, Side,
    Stance, Variable, VisitLimit, Watch,
};
pub use statement::{Statement, StatementKind};
pub use surely_image::Place;
pub use surely_report::Source;
