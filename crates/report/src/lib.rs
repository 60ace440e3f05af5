//! Answers, as text for a person and as JSON for a script. Internal to `surely`.
//!
//! - `surely` re-exports the answer's types, so they may grow but never change.
//! - Names from the analysed program may hold anything. No control character survives in either output.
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
mod halt;
pub mod json;
mod profile;
mod telling;
mod text;

pub use answer::Answer;
pub use halt::Halt;
pub use profile::Profile;
