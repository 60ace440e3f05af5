//! The numbers that the system gives to threads and processes. Each is luck, and no two are equal.

use surely_model::Source;
use surely_term::{Term, Terms, Var};

use crate::{Origin, Quantity, ThreadId};

/// The origin of a thread's number. That of the first is its process's.
pub fn origin_of_id(thread: ThreadId) -> Origin {
    let first = Origin::number(Source::Pid, WORD);
    if thread == ThreadId::default() { first } else { first.at(&[thread.0.into()]) }
}

const WORD: &str = "pid";

/// That two variables differ, if both are such numbers.
pub(crate) fn premise(terms: &Terms, variables: [Var; 2]) -> Option<Term> {
    let is_id = |&variable: &Var| {
        let origin = terms.variable(variable).key.get::<Origin>();
        origin.is_some_and(|it| matches!(&it.quantity, Quantity::Number(word) if word == WORD))
    };
    let [one, other] = variables;
    (one != other && variables.iter().all(is_id)).then(|| terms.ne(terms.var(one), terms.var(other)))
}
