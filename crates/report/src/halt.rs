//! Why a whole search is stopped.

use surely_model::Reason;

/// What stops a search from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The limit on time.
    Time,
    /// The limit on memory.
    Memory,
    /// The caller.
    Cancelled,
}

impl Halt {
    /// The same, for the user.
    pub fn reason(self) -> Reason {
        let (what, remedy) = match self {
            Self::Time => ("time ran out", Some("raise --timeout")),
            Self::Memory => ("memory ran out", Some("raise --memory")),
            Self::Cancelled => ("the search was interrupted", None),
        };
        let mut reason = Reason::new(what);
        reason.remedy = remedy.map(str::to_owned);
        reason
    }
}
