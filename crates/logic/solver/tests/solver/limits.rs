//! Interrupts and budgets.

use std::sync::Arc;

use surely_solver::{Budget, Constraints, GaveUp, Interrupt, Model, NoPremises, Quantified, Solver, Split};
use surely_term::{Term, Terms, Variable};

use crate::{LUCK, plain_solver};

/// That a hash of two variables has a given value: far beyond any SAT solver.
fn preimage(terms: &Terms) -> Term {
    let [first, second] = ["first", "second"].map(|name| terms.declare(Variable::new(name, 64).tagged(LUCK)));
    let round = |state, index| {
        let square = terms.mul(state, terms.add_constant(terms.xor(state, second), index));
        terms.xor(terms.add(square, first), terms.lshr(square, terms.constant(64, 29)))
    };
    terms.eq((1..5).fold(first, round), terms.constant(64, 0x1234_5678_9abc_def1))
}

#[test]
fn a_budget_ends_every_hard_query() {
    let terms = Arc::new(Terms::new());
    let hard = preimage(&terms);
    let formula = Quantified { universal: LUCK, assumption: Term::TRUE, body: terms.not(hard) };
    let (mut solver, constraints) = (plain_solver(&terms), Constraints::default());
    for budget in [0, 10, 800].map(Budget::conflicts) {
        let split = solver.split(&constraints, hard, budget);
        assert!(matches!(split, Ok(Split::Both { value: false, other: None, .. })));
        assert_eq!(solver.assume(&constraints, hard, budget).err(), Some(GaveUp::OverBudget));
        assert_eq!(solver.satisfy(&[hard], budget), Err(GaveUp::OverBudget));
        assert_eq!(solver.bounds(&constraints, hard, budget), Err(GaveUp::OverBudget));
        assert_eq!(solver.exists_forall(&formula, budget), Err(GaveUp::OverBudget));
        assert_eq!(solver.counterexample(&formula, &Model::default(), budget), Err(GaveUp::OverBudget));
        assert_eq!(solver.confirm(&formula, &Model::default(), budget), Err(GaveUp::OverBudget));
    }
    assert!((1..7 * 800).contains(&solver.stats().conflicts));
}

#[test]
fn the_guess_at_a_zero_factor_keeps_to_the_budget() {
    let terms = Arc::new(Terms::new());
    let factor = terms.declare(Variable::new("factor", 8));
    let random = terms.declare(Variable::new("random", 8).tagged(LUCK));
    let is_silent = terms.eq(terms.mul(factor, random), terms.constant(8, 0));
    let body = terms.and(is_silent, terms.not(preimage(&terms)));
    let formula = Quantified { universal: LUCK, assumption: Term::TRUE, body };
    let mut solver = plain_solver(&terms);
    assert_eq!(solver.exists_forall(&formula, Budget::conflicts(0)), Err(GaveUp::OverBudget));
    assert_eq!(solver.stats().sat_calls, 0);
}

#[test]
fn an_interrupt_ends_a_running_query_and_all_later_ones() {
    let terms = Arc::new(Terms::new());
    let hard = preimage(&terms);
    let interrupt = Interrupt::new();
    let mut solver = Solver::new(terms.clone(), Arc::new(NoPremises), interrupt.clone());
    let easy = terms.declare(Variable::new("easy", 1));
    let sides = [easy, terms.not(easy)]
        .map(|side| solver.assume(&Constraints::default(), side, Budget::UNLIMITED).unwrap().unwrap());
    std::thread::scope(|scope| {
        let running = scope.spawn(|| solver.split(&Constraints::default(), hard, Budget::UNLIMITED));
        std::thread::sleep(std::time::Duration::from_millis(200));
        interrupt.raise();
        assert_eq!(running.join().unwrap().err(), Some(GaveUp::Interrupted));
    });
    assert_eq!(solver.satisfy(&[easy], Budget::UNLIMITED), Err(GaveUp::Interrupted));
    assert_eq!(solver.join(&sides[0], &sides[1]).selector, easy);
}
