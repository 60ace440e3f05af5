//! The search, from a question to a verdict. Internal to `surely`.
//!
//! Every run is at all times in exactly one place: among the hits, the misses, the unexplored runs, those
//! that an assumption excludes, or on a path that waits its turn.
//! `robust` rests on the hits alone and "not robust" on the misses alone, so
//! neither needs the search to end, and no path that is lost can make either wrong.
//!
//! ```
//! use surely_explore::{Conclusion, Limits, Verdict, search};
//! use surely_machine::{Path, System, World};
//! use surely_solver::Interrupt;
//!
//! fn is_robust<S: System>(system: &S, world: &World, start: Path<S::State>) -> bool {
//!     let Conclusion { verdict, .. } = search(system, world, &Interrupt::new(), start, Limits::default(), &|_| {});
//!     matches!(verdict, Verdict::Robust(..))
//! }
//! ```

mod algorithm;
mod blame;
mod conclusion;
mod crew;
mod distance;
mod expense;
mod flow;
mod frontier;
mod group;
mod headway;
mod inquiry;
mod judge;
mod merging;
mod novelty;
mod order;
mod race;
mod runs;
mod sampling;
mod schedule;
mod search;
mod trail;
mod turns;

pub use conclusion::{Cause, Conclusion, Explanation, Gap, Progress, Times, Trigger, Verdict};
pub use race::{Limits, search};
