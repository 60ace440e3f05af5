//! The numbers that the system gives to threads and processes. Each is luck, and no two are equal.

use surely_model::Source;
use surely_solver::Model;
use surely_term::{Term, Terms, Var};

use crate::{Origin, Quantity, ThreadId};

/// The origin of a thread's number. That of the first is its process's.
pub fn origin_of_id(thread: ThreadId) -> Origin {
    let first = Origin::number(Source::Pid, WORD);
    if thread == ThreadId::default() { first } else { first.at(&[thread.0.into()]) }
}

const WORD: &str = "pid";

fn is_id(terms: &Terms, variable: Var) -> bool {
    let origin = terms.variable(variable).key.get::<Origin>();
    origin.is_some_and(|it| matches!(&it.quantity, Quantity::Number(word) if word == WORD))
}

/// A value for a variable. If that is such a number, it is the next from `wanted` on that no other in a run has.
pub(crate) fn untaken(terms: &Terms, run: &Model, variable: Var, mut wanted: u64) -> u64 {
    while is_id(terms, variable) && run.iter().any(|(other, value)| value == wanted && is_id(terms, other)) {
        wanted = wanted % terms.variable(variable).domain.high + 1;
    }
    wanted
}

/// That two variables differ, if both are such numbers.
pub(crate) fn premise(terms: &Terms, variables: [Var; 2]) -> Option<Term> {
    let [one, other] = variables;
    (one != other && variables.iter().all(|&it| is_id(terms, it)))
        .then(|| terms.ne(terms.var(one), terms.var(other)))
}
