//! Paths with thousands of constraints. The effort is measured by the solver's counters, not by the clock.

use std::sync::Arc;

use surely_solver::{Budget, Constraints, Quantified, Split};
use surely_term::{Range, Tags, Term, Terms, Variable};

use crate::{LUCK, bytes, little_endian, plain_solver, take_branch};

#[test]
fn constraints_on_distinct_bytes_need_no_sat_solver() {
    let terms = Arc::new(Terms::new());
    let (mut solver, mut constraints) = (plain_solver(&terms), Constraints::default());
    for (byte, index) in bytes(&terms, "in", 10_000, Tags::NONE).into_iter().zip(0..) {
        let scrambled =
            terms.xor(terms.mul(byte, terms.constant(8, 37)), terms.lshr(byte, terms.constant(8, 5)));
        constraints =
            take_branch(&mut solver, &constraints, terms.ult(terms.constant(8, index % 200), scrambled));
    }
    assert_eq!(
        (constraints.len(), constraints.model().evaluate(&terms, constraints.conjunction())),
        (10_000, 1)
    );
    let formula = Quantified { universal: LUCK, assumption: Term::TRUE, body: constraints.conjunction() };
    let trigger = solver.exists_forall(&formula, Budget::UNLIMITED).unwrap().unwrap();
    assert_eq!(solver.stats().sat_calls, 0);
    assert_eq!(solver.confirm(&formula, &trigger, Budget::UNLIMITED), Ok(true));
}

#[test]
fn loops_over_one_number_need_no_sat_solver() {
    let terms = Arc::new(Terms::new());
    let n = little_endian(&terms, &bytes(&terms, "n", 4, Tags::NONE));
    let tests: [&dyn Fn(u64) -> Term; 4] = [
        &|i| terms.ult(terms.constant(32, i), n),
        &|i| terms.slt(terms.constant(64, i), terms.sign_extend(n, 64)),
        &|i| terms.ne(terms.zero_extend(n, 64), terms.constant(64, i)),
        &|i| terms.ne(terms.sub(n, terms.constant(32, i)), terms.constant(32, 0)),
    ];
    for goes_on in tests {
        let (mut solver, mut constraints) = (plain_solver(&terms), Constraints::default());
        for i in 0..5000 {
            constraints = take_branch(&mut solver, &constraints, goes_on(i));
        }
        assert_eq!(solver.bounds(&constraints, n, Budget::UNLIMITED).unwrap().low, 5000);
        let last = take_branch(&mut solver, &constraints, terms.not(goes_on(5000)));
        assert_eq!(solver.bounds(&last, n, Budget::UNLIMITED), Ok(Range { low: 5000, high: 5000 }));
        assert_eq!(solver.stats().sat_calls, 0);
    }
}

#[test]
fn a_running_sum_needs_no_sat_solver() {
    let terms = Arc::new(Terms::new());
    let (mut solver, mut constraints) = (plain_solver(&terms), Constraints::default());
    let mut sum = terms.constant(32, 0);
    for (byte, count) in bytes(&terms, "in", 60, Tags::NONE).into_iter().zip(1..) {
        sum = terms.add(sum, terms.zero_extend(byte, 32));
        constraints = take_branch(&mut solver, &constraints, terms.ult(sum, terms.constant(32, 100 * count)));
    }
    assert_eq!(solver.stats().sat_calls, 0);
}

#[test]
fn a_chain_of_comparisons_is_followed_to_its_end() {
    let terms = Arc::new(Terms::new());
    let row = bytes(&terms, "in", 100, Tags::NONE);
    let (mut solver, mut constraints) = (plain_solver(&terms), Constraints::default());
    for pair in row.windows(2) {
        constraints = take_branch(&mut solver, &constraints, terms.ult(pair[0], pair[1]));
    }
    let circle = solver.split(&constraints, terms.ult(row[99], row[0]), Budget::UNLIMITED);
    assert!(matches!(circle, Ok(Split::Always(false))));
    assert_eq!(solver.bounds(&constraints, row[40], Budget::UNLIMITED), Ok(Range { low: 40, high: 196 }));
}

#[test]
fn a_join_of_both_sides_leaves_the_facts_as_they_were() {
    let terms = Arc::new(Terms::new());
    let (mut solver, mut constraints) = (plain_solver(&terms), Constraints::default());
    let row = bytes(&terms, "in", 100, Tags::NONE);
    for (&byte, coin) in row.iter().zip(bytes(&terms, "coin", 100, LUCK)) {
        constraints = take_branch(&mut solver, &constraints, terms.ult(byte, terms.constant(8, 9)));
        let heads = terms.extract(coin, 0, 1);
        let [left, right] =
            [heads, terms.not(heads)].map(|side| take_branch(&mut solver, &constraints, side));
        let joined = solver.join(&left, &right);
        assert_eq!((joined.selector, joined.constraints.conjunction()), (heads, constraints.conjunction()));
        constraints = joined.constraints;
        take_branch(&mut solver, &constraints, terms.not(heads));
    }
    assert!(
        row.iter().all(
            |&byte| solver.bounds(&constraints, byte, Budget::UNLIMITED) == Ok(Range { low: 0, high: 8 })
        )
    );
}

#[test]
fn deep_terms_and_long_paths_do_not_overflow_the_stack() {
    let terms = Arc::new(Terms::new());
    let [a, b] = ["a", "b"].map(|name| terms.declare(Variable::new(name, 2)));
    let x = terms.declare(Variable::new("x", 2).tagged(LUCK));
    let deep = (0..30_000).fold(x, |state, _| terms.xor(terms.add(state, a), b));
    let formula = Quantified { universal: LUCK, assumption: Term::TRUE, body: terms.ne(deep, a) };
    let (mut solver, mut constraints) = (plain_solver(&terms), Constraints::default());
    assert_eq!(solver.exists_forall(&formula, Budget::UNLIMITED), Ok(None));

    let n = terms.declare(Variable::new("n", 32));
    for i in 0..50_000 {
        constraints = take_branch(&mut solver, &constraints, terms.ult(terms.constant(32, i), n));
    }
    drop(constraints);
}
