//! Why a question could not be asked.

use crate::{TextError, printable};

/// Why a question could not be asked. It displays with a remedy and no control characters, on one line
/// unless it is an [`Error::Text`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program is missing, damaged, or of a kind that is not supported.
    #[error("{}", printable(.0))]
    Program(String),
    /// The program has no such place.
    #[error("{}", printable(.0))]
    Place(String),
    /// A goal or a setting is malformed, out of range or not supported.
    #[error("{}", printable(.0))]
    InvalidSetting(String),
    /// The program's dynamic loader, or one of its libraries, was not found. The text says which; the
    /// remedy is added to it.
    #[error("{}; give --sysroot DIR, the folder that holds the program's loader and libraries", printable(.0))]
    MissingLibrary(String),
    /// The program could not be run for real.
    #[error("{}", printable(.0))]
    Replay(String),
    /// The external solver disagreed on a query, or gave no answer. The text names a file that holds the query.
    #[error("{}", printable(.0))]
    CrossCheck(String),
    /// A mistake in a problem file or an expression. Two more lines quote it, and put a caret under it.
    #[error("{}", .0.lines().map(printable).collect::<Vec<_>>().join("\n"))]
    Text(String),
    /// Triage cannot read its inputs, use or store its results, or start a worker.
    #[error("{}", printable(.0))]
    Triage(String),
}

#[doc(hidden)]
impl From<TextError> for Error {
    fn from(error: TextError) -> Self {
        match error.position() {
            Some(_) => Self::Text(error.to_string()),
            None => Self::InvalidSetting(error.message().to_owned()),
        }
    }
}

/// Why a word names no [`Verdict`](crate::Verdict) or no [`Source`](crate::Source).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NameError(String);

impl NameError {
    /// The one of `all` that is called `word`.
    pub(crate) fn find<T: Copy + ToString>(word: &str, all: &[T]) -> Result<T, Self> {
        all.iter().copied().find(|item| item.to_string() == word).ok_or_else(|| Self::new(word, all))
    }

    fn new(word: &str, all: &[impl ToString]) -> Self {
        let names: Vec<_> = all.iter().map(ToString::to_string).collect();
        Self(format!("`{}` is not one of {}", printable(word), names.join(", ")))
    }
}

/// Why `word` is no variant of `T`.
pub(crate) fn no_variant<T: strum::VariantArray + ToString>(word: &str) -> String {
    NameError::new(word, T::VARIANTS).0
}
