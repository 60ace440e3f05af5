//! What memory and the C library do to a value, and then undo, leaves the very same term.

use surely_term::{Domain, Term, Terms, Variable, Width};

use crate::generate::Generator;

fn cut_and_joined(terms: &Terms, term: Term, mut piece_width: impl FnMut() -> Width) -> Term {
    let width = terms.width(term);
    let mut joined = terms.extract(term, 0, piece_width().min(width));
    while terms.width(joined) < width {
        let done = terms.width(joined);
        joined = terms.concat(terms.extract(term, done, piece_width().min(width - done)), joined);
    }
    joined
}

fn rotated_left(terms: &Terms, term: Term, count: u64) -> Term {
    terms.or(terms.shl(term, terms.constant(64, count)), terms.lshr(term, terms.constant(64, 64 - count)))
}

#[test]
fn any_term_survives_being_cut_into_pieces() {
    for seed in 0..600 {
        let terms = Terms::new();
        let mut generator =
            if seed % 4 == 0 { Generator::narrow(&terms, seed) } else { Generator::wide(&terms, seed) };
        for _ in 0..40 {
            let expr = generator.next();
            let longest = expr.width.div_ceil(2);
            for joined in [
                cut_and_joined(&terms, expr.term, || 8),
                cut_and_joined(&terms, expr.term, || 32),
                cut_and_joined(&terms, expr.term, || generator.rng.u8(1..=longest)),
            ] {
                assert_eq!(joined, expr.term, "{expr}\n{}", terms.smtlib(joined));
            }
        }
    }
}

#[test]
fn pointers_survive_mangling() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let terms = Terms::new();
        let window = Domain { low: 0x7f00_0000_0000, high: 0x7fff_0000_0000, alignment: rng.u8(..13) };
        let base = terms.declare(Variable::new("base", 64).within(window));
        let pointer = terms.add_constant(base, rng.i64(-9999..9999) as u64);
        let guard = terms.constant(64, crate::generate::number(64, &mut rng));

        let mangled = rotated_left(&terms, terms.xor(pointer, guard), 17);
        let loaded = cut_and_joined(&terms, mangled, || 8);
        assert_eq!(terms.xor(rotated_left(&terms, loaded, 47), guard), pointer);
    }
}
