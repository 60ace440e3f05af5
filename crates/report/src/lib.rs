//! Answers, as values, as text for a person and as JSON for a script. Internal to `surely`.
//!
//! - `surely` re-exports the answer's types, so they may grow but never change.
//! - Names from the analysed program may hold anything. No control character survives in either output.
//!
//! ```
//! use surely_report::{Answer, Luck, Source, Trigger, Verdict};
//!
//! let mut answer = Answer::new(Verdict::Fragile);
//! answer.trigger = Some(Trigger::new(*b"AAAA"));
//! answer.luck.push(Luck::new(Source::Canary));
//! assert!(answer.to_string().starts_with("fragile"));
//! assert!(answer.to_json().contains(r#""trigger":{"input":"41414141"}"#));
//! ```

mod answer;
mod escape;
mod halt;
pub mod json;
mod luck;
mod place;
mod profile;
mod source;
mod telling;
mod text;
mod verdict;

pub use answer::{Answer, Arrival, CrossCheck, Reason, Scope, Stats, Trigger, Watched};
pub use escape::printable;
pub use halt::Halt;
pub use luck::{Example, Luck, Method, Odds};
pub use place::is_system_source;
pub use profile::Profile;
pub use source::Source;
pub use verdict::Verdict;

/// Why a word names no [`Verdict`] or no [`Source`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NameError(String);

/// The one of `all` that is called `word`.
fn find_by_name<T: Copy>(word: &str, all: &[T], name: fn(T) -> &'static str) -> Result<T, NameError> {
    all.iter().copied().find(|&item| name(item) == word).ok_or_else(|| {
        let names: Vec<_> = all.iter().copied().map(name).collect();
        NameError(format!("`{}` is not one of {}", printable(word), names.join(", ")))
    })
}
