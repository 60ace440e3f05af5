//! Answers as text and JSON, and triaged campaigns as those, SARIF and a web page. Internal to `surely`.
//!
//! - `surely` re-exports the answer's types, so they may grow but never change.
//! - Names from the analysed program may hold anything. No control character survives in any output.
//! - A campaign's reports take linear time, and quote only the files that [`SourceRoots`] allows.
//!
//! ```
//! use surely_model::{Luck, Source, Trigger, Verdict};
//! use surely_report::Answer;
//!
//! let mut answer = Answer::new(Verdict::Fragile);
//! answer.trigger = Some(Trigger::new(*b"AAAA"));
//! answer.luck.push(Luck::new(Source::Canary));
//! assert!(answer.to_string().starts_with("fragile"));
//! assert!(answer.to_json().contains(r#""trigger":{"input":"41414141"}"#));
//! ```

mod answer;
mod html;
pub mod json;
mod phrases;
mod profile;
mod reason;
mod remedy;
mod sarif;
mod source_roots;
mod story;
pub mod suite;
mod text;

pub use answer::Answer;
pub use html::html;
pub use profile::Profile;
pub use reason::reason;
pub use remedy::{Frontend, Invocation};
pub use sarif::sarif;
pub use source_roots::SourceRoots;
pub use text::{schedule_lines, table};
