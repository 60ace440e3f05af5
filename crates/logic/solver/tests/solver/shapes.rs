//! The ∃∀ formulas that real programs give rise to. Each must be decided in a small budget, as it is and negated.

use std::sync::Arc;

use surely_solver::{Budget, Constraints, Interrupt, Premises, Quantified, Solver};
use surely_term::{Domain, Tags, Term, Terms, Var, Variable, Width};

use crate::{BASE, LUCK, bytes, little_endian, take_branch};

const BUDGET: Budget = Budget::conflicts(2000);

/// Any two bases are at least a page apart, the older one below.
struct Ordered(Arc<Terms>);

impl Premises for Ordered {
    fn tags(&self) -> Tags {
        BASE
    }

    fn between(&self, a: Var, b: Var) -> Option<Term> {
        Some(self.0.ule(self.0.add_constant(self.0.var(a.min(b)), 4096), self.0.var(a.max(b))))
    }
}

/// Checks whether the body, and then its negation, can be made to hold for all luck.
#[track_caller]
fn check(terms: &Arc<Terms>, body: Term, expected: [bool; 2]) {
    for (body, expected) in [body, terms.not(body)].into_iter().zip(expected) {
        let mut solver = Solver::new(terms.clone(), Arc::new(Ordered(terms.clone())), Interrupt::new());
        let formula = Quantified { universal: LUCK, assumption: Term::TRUE, body };
        let answer = solver.exists_forall(&formula, BUDGET);
        assert_eq!(answer.as_ref().map(Option::is_some), Ok(expected), "{:?}", solver.stats());
        if let Ok(Some(trigger)) = answer {
            assert_eq!(solver.confirm(&formula, &trigger, BUDGET), Ok(true));
        }
    }
}

/// Runs a test on a controlled and a lucky number, with each way in which they may be put together.
fn with_numbers(width: Width, test: impl Fn(&Arc<Terms>, Term, Term)) {
    let terms = Arc::new(Terms::new());
    let count = usize::from(width / 8);
    let a = little_endian(&terms, &bytes(&terms, "a", count, Tags::NONE));
    test(&terms, a, little_endian(&terms, &bytes(&terms, "x", count, LUCK)));
    let x = terms.declare(Variable::new("x", 64).tagged(LUCK));
    test(&terms, terms.declare(Variable::new("a", width)), terms.extract(x, 64 - width, width));
}

fn base(terms: &Terms, name: &str, low: u64, span: u64, alignment: u8) -> Term {
    terms.declare(
        Variable::new(name, 64).within(Domain { low, high: low + span, alignment }).tagged(LUCK | BASE),
    )
}

#[test]
fn all_but_one() {
    with_numbers(64, |terms, a, x| {
        let guess = terms.sum(64, 1, [(5, a)]);
        check(terms, terms.ne(guess, x), [false, false]);
        check(terms, terms.ne(guess, terms.sum(64, 7, [(3, x)])), [false, false]);
        let half = |low| terms.xor(terms.extract(guess, low, 32), terms.extract(x, low, 32));
        check(terms, terms.ne(terms.or(half(0), half(32)), terms.constant(32, 0)), [false, false]);
        let less = terms.ult(guess, x);
        check(terms, terms.or(less, terms.ult(x, guess)), [false, false]);
    });
}

#[test]
fn a_zero_factor_cancels_the_luck() {
    with_numbers(32, |terms, factor, x| {
        let offset = little_endian(terms, &bytes(terms, "offset", 4, Tags::NONE));
        let hit = terms.eq(terms.add(terms.mul(factor, x), offset), terms.constant(32, 12345));
        check(terms, hit, [true, true]);
    });
}

#[test]
fn a_canary_under_a_copy_of_any_length() {
    let terms = Arc::new(Terms::new());
    let whole = terms.declare(Variable::new("canary", 56).tagged(LUCK));
    let input = bytes(&terms, "in", 68, Tags::NONE);
    let length = terms.declare(Variable::new("length", 8));
    for secret in [whole, little_endian(&terms, &bytes(&terms, "canary", 7, LUCK))] {
        let canary = terms.concat(secret, terms.constant(8, 0));
        let survives = |start: usize, count: usize| {
            terms.eq(
                little_endian(&terms, &input[start..][..count]),
                terms.extract(canary, 0, 8 * count as u8),
            )
        };
        let has_length = |n: usize| terms.eq(length, terms.constant(8, n as u64));
        let copies =
            |shortest| terms.any((shortest..=60).map(|n| terms.and(has_length(n), survives(0, n.min(8)))));
        check(&terms, copies(1), [true, true]);
        check(&terms, copies(2), [false, true]);
        let anywhere = terms.any(
            (0..60)
                .flat_map(|start| (2..=8).map(move |count| (start, count)))
                .map(|(start, count)| survives(start, count)),
        );
        check(&terms, anywhere, [false, true]);
    }
}

#[test]
fn guesses_cover_a_secret_only_if_there_are_enough() {
    let terms = Arc::new(Terms::new());
    let some_guess_is = |secret: Term, count| {
        let guess = |index| terms.declare(Variable::new(format!("guess{index}"), terms.width(secret)));
        terms.any((0..count).map(|index| terms.eq(guess(index), secret)))
    };
    let secret = |width, domain| terms.declare(Variable::new("secret", width).within(domain).tagged(LUCK));
    check(&terms, some_guess_is(secret(8, Domain::full(8)), 255), [false, false]);
    for domain in [
        Domain::full(2),
        Domain { low: 7, high: 10, alignment: 0 },
        Domain { low: 16, high: 28, alignment: 2 },
    ] {
        check(&terms, some_guess_is(secret(8, domain), 3), [false, true]);
        check(&terms, some_guess_is(secret(8, domain), 4), [true, true]);
    }
    // Neither kind of guess is enough alone, but they are about the same bits.
    let whole = secret(3, Domain::full(3));
    let upper = |value| {
        terms.eq(terms.extract(whole, 1, 2), terms.declare(Variable::new(format!("upper{value}"), 2)))
    };
    check(&terms, terms.or(terms.any((0..3).map(upper)), some_guess_is(whole, 2)), [true, false]);
}

#[test]
fn the_distance_between_two_mappings() {
    with_numbers(64, |terms, a, _| {
        let image = base(terms, "image", 0x5555_5555_4000, 1 << 40, 12);
        let stack = base(terms, "stack", 0x7ffc_0000_0000, (1 << 34) - 16, 4);
        let lands =
            terms.eq(terms.add(terms.add_constant(image, 0x4040), a), terms.add_constant(stack, 0x17));
        check(terms, lands, [false, true]);
        check(terms, terms.eq(a, terms.add_constant(stack, 8)), [false, true]);
    });
}

#[test]
fn bits_of_an_address() {
    let terms = Arc::new(Terms::new());
    let heap = base(&terms, "heap", 0x5555_5556_0000, 1 << 40, 4);
    let guess = terms.zero_extend(terms.declare(Variable::new("guess", 8)), 64);
    let digit = terms.and(terms.lshr(heap, terms.constant(64, 12)), terms.constant(64, 15));
    check(&terms, terms.eq(digit, guess), [false, true]);
    check(&terms, terms.or(terms.eq(digit, guess), terms.ult(terms.constant(64, 15), guess)), [true, false]);
}

#[test]
fn an_order_of_many_mappings_is_a_premise() {
    let terms = Arc::new(Terms::new());
    let bases: Vec<Term> =
        (0..5).map(|index| base(&terms, &format!("map{index}"), 0x7f00_0000_0000, 1 << 40, 12)).collect();
    let a = terms.declare(Variable::new("a", 64));
    let spread = terms.all(bases.windows(2).map(|pair| terms.ult(a, terms.sub(pair[1], pair[0]))));
    let mut solver = Solver::new(terms.clone(), Arc::new(Ordered(terms.clone())), Interrupt::new());
    for (least, expected) in [(4095, true), (4096, false)] {
        let body = terms.and(spread, terms.ule(terms.constant(64, least), a));
        let answer = solver.exists_forall(
            &Quantified { universal: LUCK, assumption: Term::TRUE, body },
            Budget::conflicts(20_000),
        );
        assert_eq!(answer.map(|trigger| trigger.is_some()), Ok(expected));
    }
}

#[test]
fn a_new_base_makes_room_for_those_that_the_witness_has_placed() {
    let terms = Arc::new(Terms::new());
    let [old, new] = ["old", "new"].map(|name| base(&terms, name, 0, 1 << 40, 12));
    let mut solver = Solver::new(terms.clone(), Arc::new(Ordered(terms.clone())), Interrupt::new());
    let constraints = take_branch(&mut solver, &Constraints::default(), terms.extract(old, 30, 1));
    let placed = constraints.model().evaluate(&terms, old);
    let constraints = take_branch(&mut solver, &constraints, terms.not(terms.extract(new, 12, 1)));
    assert_eq!(constraints.model().evaluate(&terms, old), placed);
    assert!(constraints.model().evaluate(&terms, new) > placed);
}

#[test]
fn reads_of_an_unwritten_table() {
    let terms = Arc::new(Terms::new());
    let table = bytes(&terms, "table", 256, LUCK);
    let at = bytes(&terms, "at", 2, Tags::NONE);
    let scan = |index| {
        (1..256).fold(table[0], |rest, n| {
            terms.ite(terms.eq(index, terms.constant(8, n)), table[n as usize], rest)
        })
    };
    let tree = |index| terms.table(index, &table);
    for read in [&scan as &dyn Fn(Term) -> Term, &tree] {
        let agree = terms.eq(read(at[0]), read(at[1]));
        check(&terms, terms.and(agree, terms.ult(terms.constant(8, 2), at[0])), [true, true]);
        check(&terms, agree, [true, false]);
        check(&terms, terms.eq(read(at[0]), at[1]), [false, false]);
    }
}

#[test]
fn guesses() {
    with_numbers(32, |terms, a, x| {
        let is = |value| terms.eq(a, terms.constant(32, value));
        check(terms, terms.eq(a, x), [false, false]);
        check(terms, terms.ite(terms.extract(x, 0, 1), is(1), is(2)), [false, true]);
        let lucky = terms.eq(terms.extract(a, 0, 8), terms.extract(x, 0, 8));
        check(terms, terms.or(lucky, terms.and(terms.not(lucky), is(0xdead_beef))), [true, false]);
    });
}

#[test]
fn inequalities() {
    for width in [32, 64] {
        with_numbers(width, |terms, a, x| {
            let constant = |value| terms.constant(width, value);
            check(terms, terms.ult(a, x), [false, true]);
            check(terms, terms.slt(a, x), [false, true]);
            check(terms, terms.ult(constant(1000), terms.add(a, x)), [false, false]);
            check(
                terms,
                terms.ne(terms.and(terms.xor(a, x), constant(0x0ff0_f0f7)), constant(0)),
                [false, false],
            );
            let small = terms.zero_extend(terms.extract(x, 0, 16), width);
            check(terms, terms.ult(constant(100_000), terms.add(a, small)), [true, true]);
        });
    }
}

#[test]
fn a_throw_of_dice() {
    with_numbers(32, |terms, a, x| {
        let throw = terms.urem(x, terms.constant(32, 6));
        check(terms, terms.eq(throw, a), [false, true]);
        let ticket = terms.urem(x, terms.constant(32, 1_000_000));
        check(
            terms,
            terms.or(terms.eq(ticket, a), terms.ule(terms.constant(32, 1_000_000), a)),
            [true, false],
        );
    });
}
