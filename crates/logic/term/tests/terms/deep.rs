//! Terms far deeper than a stack could follow.

use surely_term::{Domain, Node, Term, Terms, Variable};

/// Applies `step` again and again to a term and `compute` to a number, and then does all that can be
/// done with the term.
fn check_chain(
    length: u64,
    step: impl Fn(&Terms, Term, Term, u64) -> Term,
    compute: impl Fn(u64, u64, u64) -> u64,
) {
    const VALUE: u64 = 0x1234_5678_9abc_def1;
    let terms = Terms::new();
    let x = terms.declare(Variable::new("x", 64));
    let term = (0..length).fold(x, |term, index| step(&terms, term, x, index));
    let expected = (0..length).fold(VALUE, |value, index| compute(value, VALUE, index));

    let constant = |value| terms.constant(64, value);
    assert_eq!(terms.evaluate(terms.eq(term, constant(expected)), &|_| VALUE), 1);
    assert_eq!(terms.evaluate(terms.extract(term, 0, 8), &|_| VALUE), expected & 0xff);
    assert_eq!(terms.substitute(term, &|_| Some(constant(VALUE))), constant(expected));
    assert!(terms.post_order(&[term]).len() as u64 >= length);
}

#[test]
fn a_million_products() {
    check_chain(1_000_000, |terms, term, x, _| terms.mul(term, x), |value, x, _| value.wrapping_mul(x));
}

#[test]
fn a_chain_of_choices() {
    let step = |terms: &Terms, term, x, index| {
        let index = terms.constant(64, index);
        terms.ite(terms.eq(terms.extract(x, 0, 16), terms.extract(index, 0, 16)), index, term)
    };
    check_chain(60_000, step, |value, x, index| if x as u16 == index as u16 { index } else { value });
}

#[test]
fn a_hash_in_the_low_half_of_a_register() {
    let step = |terms: &Terms, term, x, _| {
        let mixed = terms.add(terms.mul(term, terms.constant(64, 31)), terms.xor(term, x));
        terms.zero_extend(terms.extract(mixed, 0, 32), 64)
    };
    check_chain(20_000, step, |value, x, _| value.wrapping_mul(31).wrapping_add(value ^ x) & 0xffff_ffff);
}

#[test]
fn a_long_sum_stays_linear_and_shows_its_base() {
    let terms = Terms::new();
    let base =
        terms.declare(Variable::new("base", 64).within(Domain { low: 1 << 40, high: 1 << 41, alignment: 4 }));
    let count = 20_000;
    let mut pointer = base;
    for index in 0..count {
        pointer = terms.add(pointer, terms.declare(Variable::new(format!("x{index}"), 64)));
        assert!(matches!(terms.node(pointer), Node::Sum { addends, .. } if addends.contains(&(1, base))));
    }
    let operands: usize =
        terms.post_order(&[pointer]).iter().map(|&term| terms.node(term).operands().count()).sum();
    assert!(operands < 2 * count && terms.len() < 3 * count);
    assert_eq!(terms.vars(&[terms.sub(pointer, base)]).len(), count);
}

#[test]
fn a_long_constraint_shares_its_prefix() {
    let terms = Terms::new();
    let count = 100_000;
    let conditions: Vec<_> =
        (0..count).map(|index| terms.declare(Variable::new(format!("c{index}"), 1))).collect();
    let constraint = terms.all(conditions.iter().copied());
    assert_eq!(terms.len(), 2 + count + count - 1);
    assert_eq!(terms.smtlib(constraint).matches("(and ").count(), count - 1);
}
