//! A fuzzer's crashes: found in its folders, stored as they are judged, grouped and ranked. Internal to
//! `surely`.
//!
//! - It knows nothing of programs. An [`Analyst`] judges each input, in a copy of the process or on a thread.
//! - A result depends only on its input, the set-up and its [`Basis`], so a campaign that was resumed, or merged from shards,
//!   equals an unbroken one. Only a time or memory limit that is reached, and real runs, can differ.
//!
//! ```
//! use surely_model::Verdict;
//! use surely_triage::{Campaign, Crash, Finding};
//!
//! let crash = |file: &str, verdict| {
//!     let finding = Finding::new(verdict);
//!     Crash { file: file.into(), size: 0, input: Vec::new(), group: finding.group(), finding }
//! };
//! let crashes = vec![crash("a", Verdict::Unreachable), crash("b", Verdict::Unknown)];
//! let campaign = Campaign::new(vec!["./target".into()], ".".into(), crashes);
//! assert_eq!(campaign.crashes[0].file.to_str(), Some("b"));
//! ```

mod agreement;
mod analyst;
mod basis;
mod campaign;
mod digest;
mod error;
mod finding;
mod input;
mod kind;
mod layout;
mod ranking;
mod run;
mod store;
mod workers;

pub use agreement::Tally;
pub use analyst::{Analyst, GiveUp, Isolation};
pub use basis::{Basis, Machine};
pub use campaign::{Campaign, Crash, Group};
pub use digest::Digest;
pub use error::Error;
pub use finding::{Better, Finding, Frame, Rank, RealAllocator, Replayed};
pub use input::Shard;
pub use kind::Kind;
pub use layout::{Found, find};
pub use ranking::cause;
pub use run::{Plan, Progress, Stage};
pub use store::save;
