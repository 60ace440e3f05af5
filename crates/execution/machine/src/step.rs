//! What a search asks of one step of a path, and what it hears back.

use surely_solver::Budget;

use crate::{Engine, Outcome, Path, System};

/// What to do with a position that varies, such as a string's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Keep it as a term.
    Symbolic,
    /// Fork on its values. That makes more paths, and far easier queries.
    Exact,
}

/// How to advance a path.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// As for [`System::advance`].
    pub fuel: u64,
    /// The effort allowed for each query.
    pub budget: Budget,
    /// It changes which runs share a path, and never what a run does.
    pub precision: Precision,
}

/// What a step has come across. It only guides a search.
#[derive(Clone, Copy, Debug, Default)]
pub struct Feedback {
    /// Whether some access may fall on more than one address.
    pub has_symbolic_address: bool,
    /// How many leading bytes could be equal in its last comparison of two strings, if it made one.
    pub matched_bytes: Option<u64>,
}

impl Step {
    /// Advances a path.
    pub fn take<S: Clone + Send>(
        self,
        system: &dyn System<State = S>,
        path: &mut Path<S>,
        engine: &mut Engine<'_>,
    ) -> (Outcome, Feedback) {
        (engine.budget, engine.precision, engine.feedback) =
            (self.budget, self.precision, Feedback::default());
        (system.advance(path, engine, self.fuel), engine.feedback)
    }
}
