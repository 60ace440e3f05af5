//! What it takes to run several threads on one machine, and to tell which of their steps depend on each other.
//!
//! A thread runs in *steps*. Each has a *head*, which other threads can see: an atomic access, an access that is known
//! to race, or a call of the system. Its *tail* is all that follows, up to the next head. Tails are taken to be
//! independent, and the search checks that. Where they are not, it learns a [`Race`] and tries again.

pub(crate) mod access;
mod digest;
mod footprint;
mod log;
mod ordering;
mod races;
mod scheduler;

pub use self::digest::{Digester, MemoryDigests};
pub use self::footprint::{Effect, Footprint, Resource, Span, ThreadId, Touch};
pub use self::log::AccessLog;
pub(crate) use self::ordering::Unordered;
pub use self::races::{Race, Races};
pub use self::scheduler::{Allowance, Move, Position, Ready, Scheduler, Situation, Switch};
