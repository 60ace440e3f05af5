//! A problem's expressions and statements, checked against its program and run on a machine. Internal to
//! `surely`.
//!
//! A [`Script`] is everything in a problem that does not depend on the platform. A platform stops the
//! machine at each [`Site`], and does what a [`Run`] of the script asks of it.
//!
//! - Names and widths are checked when the script is made, so a script that exists can run.
//! - A step decides everything before it changes anything, since a fork starts it again.
//! - A range is part of its variable, and a value is made exact only by forking: no run is lost.
//! - A script's own access to memory never crashes the program. If it faults, the runs are unexplored.

mod convention;
mod doubts;
mod evaluate;
mod expression;
mod findings;
mod formula;
mod input;
mod labels;
mod names;
mod places;
mod run;
mod script;
mod state;
mod statement;

pub use convention::Convention;
pub use findings::Values;
pub use input::SymbolicInput;
pub use places::{Site, start_address};
pub use run::{Flow, Run, RunEvent};
pub use script::Script;
pub use state::{Position, State};
use surely_model::Error;
