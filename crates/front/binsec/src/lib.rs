//! Binsec/RSE set-ups, translated to a [`Problem`]. Internal to `surely`.
//!
//! - A set-up means what it means to Binsec/RSE, or is refused: a flag is ignored only if it cannot change
//!   which runs reach the goal. `docs/binsec.md` lists the differences.
//! - Each error points at the file, line and column, or at the flag, that caused it.
//! - The program is needed only for what a set-up leaves to it: the processor, sections and symbols.
//!
//! ```
//! use surely_model::{Algorithm, Goal, Place};
//!
//! let flags = "sse -isa x86 -entrypoint main -sse-robust -sse-explore 0x8049075 a.out";
//! let problem = surely_binsec::translate(&flags.split(' ').collect::<Vec<_>>(), Default::default())?;
//! assert_eq!(problem.algorithm, Algorithm::Rse);
//! assert_eq!(problem.goals[0].goal, Goal::Place(Place::Address(0x8049075)));
//! # Ok::<(), surely_model::TextError>(())
//! ```
//!
//! [`Problem`]: surely_model::Problem

mod dba;
mod options;
mod program;
mod span;
mod translate;

pub use options::takes_value;
pub use translate::translate;

type Result<T> = std::result::Result<T, surely_model::TextError>;
