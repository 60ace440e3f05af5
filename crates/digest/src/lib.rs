//! A finished campaign as a table for the terminal, as JSON, as SARIF and as a web page. Internal to
//! `surely`.
//!
//! - Each output is a function of the campaign and of its source files, and takes linear time.
//! - Names and bytes from the analysed program stay text in all four.
//! - The program's debug information cannot bring a file into a report unless [`Sources`] allows it.
//!
//! ```
//! use surely_model::Verdict;
//! use surely_triage::{Campaign, Crash, Finding, Group};
//!
//! let finding = Finding::new(Verdict::Unreachable);
//! let crash = Crash { file: "found/a".into(), size: 1, input: vec![7], group: "unreachable".into(), finding };
//! let groups = vec![Group { id: crash.group.clone(), crashes: vec![0] }];
//! let campaign = Campaign { command: vec!["./target".into()], folder: "found".into(), crashes: vec![crash], groups };
//! assert!(surely_digest::table(&campaign).starts_with("1 input in 1 group: 1 cannot crash."));
//! ```

mod json;
mod page;
mod sarif;
mod sources;
mod table;
mod words;

pub use json::json;
pub use page::html;
pub use sarif::sarif;
pub use sources::Sources;
pub use table::table;
