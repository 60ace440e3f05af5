//! Crashes, what is known of each, and how a campaign of them is grouped and ranked.

mod baseline;
mod campaign;
mod cause;
mod finding;
mod kind;
mod story;

pub use self::baseline::{Baseline, Comparison, EarlierGroup, Status};
pub use self::campaign::{Campaign, Crash, Group};
pub use self::cause::{cause, innermost_own};
pub use self::finding::{
    Dependencies, Dependency, Finding, Frame, Rank, RealAllocator, Replayed, SavedInput,
};
pub use self::kind::Kind;
pub use self::story::{Access, BlindSpot, ControlRange, Fatal, Sanitizer, Shipped};
