//! Whatever is built has the right values, within its ranges and known bits. The oracle asserts it.

use surely_term::{Domain, Terms, Variable, mask};

use crate::generate::{self, Generator};
use crate::oracle::{ARITHMETIC, COMPARISONS, Expr, Oracle, UNARY};

/// Each operation on each of `firsts`, with each of `seconds` on either side. One for each term.
fn one_more_operation(oracle: &mut Oracle, firsts: &[Expr], seconds: &[Expr]) -> Vec<Expr> {
    let mut results = std::collections::BTreeMap::new();
    for a in firsts {
        let mut made: Vec<_> = UNARY.iter().map(|op| oracle.unary(op, a)).collect();
        for (op, b) in
            ARITHMETIC.iter().chain(&COMPARISONS).flat_map(|op| seconds.iter().map(move |b| (op, b)))
        {
            made.extend([oracle.binary(op, a, b), oracle.binary(op, b, a)]);
        }
        results.extend(made.into_iter().map(|expr| (expr.term, expr)));
    }
    results.into_values().collect()
}

#[test]
fn every_two_operations_at_small_widths() {
    for width in 1..=3 {
        let terms = Terms::new();
        let mut oracle = Oracle::exhaustive(&terms, &[Variable::new("x", width), Variable::new("y", width)]);
        let mut leaves = oracle.variables.clone();
        leaves.extend((0..=mask(width)).map(|value| oracle.constant(width, value)));
        let once = one_more_operation(&mut oracle, &leaves, &leaves);
        let once: Vec<_> = once.iter().map(|expr| oracle.zero_extend(expr, width)).collect();
        assert!(one_more_operation(&mut oracle, &once, &leaves).len() > once.len() / 2);
    }
}

#[test]
fn every_operation_on_every_two_domains() {
    let bounds = (0..8).flat_map(|low| (low..8).map(move |high| (low, high)));
    let domains: Vec<_> = bounds
        .flat_map(|(low, high)| (0..3).map(move |alignment| Domain { low, high, alignment }))
        .filter(|domain| domain.contains(domain.low) && domain.contains(domain.high))
        .collect();
    for (&first, &second) in
        domains.iter().flat_map(|first| domains.iter().map(move |second| (first, second)))
    {
        let terms = Terms::new();
        let variables = [Variable::new("x", 3).within(first), Variable::new("y", 3).within(second)];
        let mut oracle = Oracle::exhaustive(&terms, &variables);
        let leaves = oracle.variables.clone();
        assert!(!one_more_operation(&mut oracle, &leaves[..1], &leaves[1..]).is_empty());
    }
}

#[test]
fn random_expressions_under_every_assignment() {
    for seed in 0..600 {
        let terms = Terms::new();
        let mut generator = Generator::narrow(&terms, seed);
        (0..60).for_each(|_| drop(generator.next()));
    }
}

#[test]
fn random_expressions_at_full_width() {
    for seed in 0..1200 {
        let terms = Terms::new();
        let mut generator = Generator::wide(&terms, seed);
        (0..60).for_each(|_| drop(generator.next()));
    }
}

#[test]
fn comparisons_of_sums_with_a_common_part() {
    for seed in 0..3000 {
        let (terms, rng) = (Terms::new(), &mut fastrand::Rng::with_seed(seed));
        let base = generate::variable("base", 6, rng);
        let mut oracle = Oracle::exhaustive(&terms, &[base, Variable::new("i", 2), Variable::new("j", 1)]);
        let [base, i, j] = &oracle.variables.clone()[..] else { unreachable!() };
        let [a, b] = [i, j].map(|index| {
            let index = if rng.bool() { oracle.zero_extend(index, 6) } else { oracle.sign_extend(index, 6) };
            let (scale, offset) =
                (oracle.constant(6, rng.i64(-2..5) as u64), oracle.constant(6, rng.i64(-9..9) as u64));
            let scaled = oracle.binary(&ARITHMETIC[5], &index, &scale);
            let moved = oracle.binary(&ARITHMETIC[0], &scaled, &offset);
            oracle.binary(&ARITHMETIC[0], base, &moved)
        });
        for op in &COMPARISONS {
            oracle.binary(op, &a, &b);
        }
    }
}

#[test]
fn long_sums() {
    for seed in 0..20 {
        let (terms, rng) = (Terms::new(), &mut fastrand::Rng::with_seed(seed));
        let variables: Vec<_> = (0..400).map(|i| generate::variable(&format!("v{i}"), 32, rng)).collect();
        let mut oracle = Oracle::sampled(&terms, &variables, 4, rng);
        let mut sum = oracle.constant(32, seed);
        for variable in oracle.variables.clone() {
            sum = oracle.binary(&ARITHMETIC[rng.usize(..2)], &variable, &sum);
            oracle.binary(&COMPARISONS[rng.usize(..6)], &sum, &variable);
        }
    }
}

#[test]
fn tables_and_domains() {
    for seed in 0..600 {
        let terms = Terms::new();
        let mut generator = Generator::narrow(&terms, seed);
        let index = (0..8).map(|_| generator.next()).last().unwrap();
        let entries: Vec<_> = (0..generator.rng.usize(1..40)).map(|_| generator.operand(4)).collect();
        let Generator { mut oracle, mut rng, .. } = generator;

        let table = terms.table(index.term, &entries.iter().map(|entry| entry.term).collect::<Vec<_>>());
        let is_inside =
            terms.in_domain(index.term, Domain { low: 0, high: entries.len() as u64 - 1, alignment: 0 });
        let guarded = terms.ite(is_inside, table, terms.constant(4, 0));
        let entry =
            |i: usize| entries.get(index.values[i] as usize).map_or(0, |entry| entry.values[i].into());
        oracle.checked(format!("a table at {index}"), guarded, 4, entry);

        let domain = Domain { low: rng.u64(..12), high: rng.u64(..40), alignment: rng.u8(..4) };
        let member = terms.in_domain(index.term, domain);
        oracle.checked(format!("{index} in {domain:?}"), member, 1, |i| {
            domain.contains(index.values[i]).into()
        });
    }
}

#[test]
fn substitution_agrees_with_evaluation() {
    for seed in 0..500 {
        let terms = Terms::new();
        let mut generator = Generator::wide(&terms, seed);
        let variables = generator.oracle.variables.clone();
        // Some variables get the values of the first assignment, so the result agrees under that one.
        let value =
            |var| variables.iter().find(|variable| variable.term == terms.var(var)).unwrap().values[0];
        let constant = |var| terms.constant(terms.variable(var).width, value(var));
        let mut some =
            surely_term::Substitution::new(&terms, |var| (var.index() % 2 == 0).then(|| constant(var)));
        for _ in 0..30 {
            let expr = generator.next();
            let partial = some.apply(expr.term);
            assert_eq!(terms.evaluate(partial, &value), expr.values[0], "{expr}");
            assert!(terms.vars(&[partial]).iter().all(|var| var.index() % 2 == 1), "{expr}");
            let total = terms.substitute(partial, &|var| Some(constant(var)));
            assert_eq!(terms.as_constant(total), Some(expr.values[0]), "{expr}");
        }
    }
}
