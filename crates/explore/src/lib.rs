//! The search, from a question to a verdict. Internal to `surely`.
//!
//! The `portfolio` gives processors to one or more of `strategy`, which choose the paths to follow and may `merge`
//! them. Each has an `executor`, which advances a path and files what comes of it in a `ledger`.
//!
//! Every run is at all times in exactly one place: among the hits, the misses, the unexplored runs, those
//! that an assumption excludes, or on a pending path. `robust` rests on the hits alone and "not robust" on the
//! misses alone, so neither needs the search to end, and no path that is lost can make either wrong.
//!
//! ```
//! use surely_explore::{Settings, Verdict, search};
//! use surely_machine::{Path, System, World};
//! use surely_solver::Interrupt;
//!
//! fn is_robust<S: System>(system: &S, world: &World, start: Path<S::State>) -> bool {
//!     let (conclusion, _) = search(system, &(), world, &Interrupt::new(), start, &Settings::default(), &|_| {});
//!     matches!(conclusion.verdict, Verdict::Robust(..))
//! }
//! ```

mod cfg;
mod conclusion;
mod concrete;
mod executor;
mod ledger;
mod merge;
mod policy;
mod portfolio;
mod schedule;
mod strategy;
mod tuning;

pub use conclusion::{
    Cause, Conclusion, Explanation, Gap, Hit, Interleaving, Monitor, Observations, RacingAccess, Statistics,
    Trigger, Turn, Verdict,
};
pub use portfolio::{Settings, search};
pub use tuning::{MergeLimit, Tuning};
