//! Why a problem does not fit its program.

use surely_image::PlaceError;
use surely_model::TextError;

/// Why a problem does not fit its program.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// An expression or a statement is wrong.
    #[error(transparent)]
    Text(#[from] TextError),
    /// A place is missing, or cannot be used in this way.
    #[error("{0}")]
    Place(String),
    /// Something else in the problem is wrong, or does not suit its platform.
    #[error("{0}")]
    Setting(String),
}

impl From<PlaceError> for Error {
    fn from(error: PlaceError) -> Self {
        Self::Place(error.to_string())
    }
}
