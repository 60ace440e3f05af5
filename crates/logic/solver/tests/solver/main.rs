//! The solver through its public interface.

mod brute_force;
mod formulas;
mod hard;
mod limits;
mod long_paths;
mod shapes;

use std::sync::Arc;

use surely_solver::{Budget, Constraints, Interrupt, NoPremises, Solver, Split};
use surely_term::{Tags, Term, Terms, Variable};

const LUCK: Tags = Tags(1);
const BASE: Tags = Tags(2);

#[test]
fn facts_and_solvers_can_change_threads() {
    let terms = Arc::new(Terms::new());
    let flag = terms.declare(Variable::new("flag", 1));
    let mut solver = plain_solver(&terms);
    let constraints = take_branch(&mut solver, &Constraints::default(), flag);
    let split = std::thread::scope(|scope| {
        scope.spawn(|| solver.split(&constraints, flag, Budget::UNLIMITED)).join()
    });
    assert!(matches!(split, Ok(Ok(Split::Always(true)))));
}

fn plain_solver(terms: &Arc<Terms>) -> Solver {
    Solver::new(terms.clone(), Arc::new(NoPremises), Interrupt::new())
}

fn bytes(terms: &Terms, name: &str, count: usize, tags: Tags) -> Vec<Term> {
    (0..count).map(|index| terms.declare(Variable::new(format!("{name}{index}"), 8).tagged(tags))).collect()
}

fn little_endian(terms: &Terms, bytes: &[Term]) -> Term {
    bytes[1..].iter().fold(bytes[0], |low, &high| terms.concat(high, low))
}

/// The side of a real fork on which the condition is true.
fn take_branch(solver: &mut Solver, constraints: &Constraints, condition: Term) -> Constraints {
    match solver.split(constraints, condition, Budget::UNLIMITED) {
        Ok(Split::Both { value, same, other: Some(other) }) => {
            if value {
                same
            } else {
                other
            }
        }
        split => panic!("expected a fork, not {split:?}"),
    }
}
