//! Problems on which clause learning alone stalls, each within a budget that only another method can meet.

use std::sync::Arc;

use surely_solver::Budget;
use surely_term::{Tags, Term, Terms, Variable};

use crate::{bytes, plain_solver};

const BUDGET: Budget = Budget::conflicts(40_000);

/// Whether some values make the condition true.
fn is_satisfiable(terms: &Arc<Terms>, condition: Term) -> bool {
    let model = plain_solver(terms).satisfy(&[condition], BUDGET).expect("the budget is enough");
    model.inspect(|model| assert_eq!(model.evaluate(terms, condition), 1)).is_some()
}

/// `word` where the bit of `selector` at `position` is set, and else zero.
fn gated(terms: &Terms, word: Term, selector: Term, position: u8) -> Term {
    terms.and(word, terms.sign_extend(terms.extract(selector, position, 1), terms.width(word)))
}

#[test]
fn a_dense_linear_map_is_inverted() {
    let (terms, mut random) = (Arc::new(Terms::new()), fastrand::Rng::with_seed(1));
    let mut image = terms.constant(64, 0);
    for byte in bytes(&terms, "byte", 9, Tags::NONE) {
        for position in 0..8 {
            image = terms.xor(image, gated(&terms, terms.constant(64, random.u64(..)), byte, position));
        }
    }
    assert!(is_satisfiable(&terms, terms.eq(image, terms.constant(64, 0x0123_4567_89ab_cdef))));
}

#[test]
fn a_carry_less_product_is_factored_unless_it_is_irreducible() {
    const WIDTH: u8 = 21;
    let terms = Arc::new(Terms::new());
    let [a, b] = ["a", "b"].map(|name| terms.zero_extend(terms.declare(Variable::new(name, WIDTH)), 64));
    let rows = (0..WIDTH).map(|row| gated(&terms, terms.shl(a, terms.constant(64, row.into())), b, row));
    let product = rows.reduce(|sum, row| terms.xor(sum, row)).unwrap();
    let composite = terms.evaluate(product, &|var| [0x1d_2c4b, 0x17_a935][var.index()]);
    assert!(is_satisfiable(&terms, terms.eq(product, terms.constant(64, composite))));
    // x^39 + x^4 + 1.
    assert!(!is_satisfiable(&terms, terms.eq(product, terms.constant(64, 1 << 39 | 0b1_0001))));
}

#[test]
fn a_hash_of_few_bits_is_inverted() {
    let terms = Arc::new(Terms::new());
    let key = terms.zero_extend(terms.declare(Variable::new("key", 22)), 32);
    let hash = [0x9e37_79b1, 0x85eb_ca6b, 0xc2b2_ae35].into_iter().fold(key, |state, factor| {
        let product = terms.mul(state, terms.constant(32, factor));
        terms.xor(product, terms.lshr(product, terms.constant(32, 15)))
    });
    let digest = terms.evaluate(hash, &|_| 0x3b_61d7);
    assert!(is_satisfiable(&terms, terms.eq(hash, terms.constant(32, digest))));
}
