//! A fuzzer's crashes: found in its folders, judged, and stored as they are. Internal to `surely`.
//!
//! - Each input is judged apart from the others, in a copy of the process or on a thread.
//! - A result depends only on its input, the set-up and what it took from this machine, so a campaign that was
//!   resumed, or merged from shards, equals an unbroken one. Only a limit that is reached, and real runs, can differ.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("crash-0a1b"), "")?;
//! std::fs::write(folder.path().join("leak-2c3d"), "")?;
//! assert_eq!(surely_triage::find(folder.path())?.files, [folder.path().join("crash-0a1b")]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agreement;
mod analyzer;
mod baseline;
mod hash;
mod host;
mod input;
mod keys;
mod layout;
mod minimise;
mod names;
mod progress;
mod run;
mod store;
mod workers;

pub use agreement::compare;
pub use baseline::read_baseline;
pub use input::Shard;
pub use keys::group;
pub use layout::{Found, find};
pub use progress::{Stage, StageProgress};
pub use run::Plan;
pub use store::save;
