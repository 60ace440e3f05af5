//! Every circuit against the arithmetic that it stands for.

use surely_term::{BinaryOp, Width, mask};

use super::binary;
use super::clauses::Clauses;
use super::gates::{Bit, Gates};
use super::words::{Word, constant};
use crate::effort::{Budget, Interrupt, Meter, Stats};
use crate::values::Values;

const OPS: [BinaryOp; 13] = {
    use BinaryOp::*;
    [Mul, MulHigh, UDiv, URem, And, Or, Xor, Shl, LShr, AShr, Eq, Ult, Slt]
};

/// A word whose hints spell `value`, and whose bits under `constants` are constant.
fn word(gates: &mut Gates, value: u64, width: Width, constants: u64) -> Word {
    let bit = |position| {
        let set = value >> position & 1 == 1;
        if constants >> position & 1 == 1 { Bit::constant(set) } else { gates.input(set) }
    };
    (0..width).map(bit).collect()
}

fn number(word: &[Bit], is_set: impl Fn(Bit) -> bool) -> u64 {
    word.iter().rev().fold(0, |value, &bit| value << 1 | u64::from(is_set(bit)))
}

fn check(a: u64, b: u64, width: Width, constants: [u64; 2]) {
    let mut gates = Gates::new();
    let (x, y) = (word(&mut gates, a, width, constants[0]), word(&mut gates, b, width, constants[1]));
    for op in OPS {
        let result = binary(&mut gates, op, &x, &y);
        assert_eq!(
            number(&result, |bit| gates.hint(bit)),
            op.apply(width, a, b),
            "{op:?} {a} {b} at {width}"
        );
        let result = binary(&mut gates, op, &x, &x);
        assert_eq!(
            number(&result, |bit| gates.hint(bit)),
            op.apply(width, a, a),
            "{op:?} {a} {a} at {width}"
        );
    }
    let mut total = x.clone();
    gates.add_multiple(&mut total, b, &x);
    assert_eq!(number(&total, |bit| gates.hint(bit)), a.wrapping_add(a.wrapping_mul(b)) & mask(width));
}

#[test]
fn small_circuits_are_right_on_every_input() {
    let mut random = fastrand::Rng::with_seed(1);
    for width in 1..=5 {
        for a in 0..=mask(width) {
            for b in 0..=mask(width) {
                for constants in [[0, 0], [0, !0], [!0, 0], [random.u64(..), random.u64(..)]] {
                    check(a, b, width, constants);
                }
            }
        }
    }
}

#[test]
fn wide_circuits_are_right_on_random_inputs() {
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..200 {
        let width = [64, 32, random.u8(6..64)][round % 3];
        let [a, b] = [(); 2].map(|()| {
            let small = random.u64(..) >> random.u8(..64);
            (if random.u8(..4) == 0 { !small } else { small }) & mask(width)
        });
        let constants = [(); 2].map(|()| [0, !0, random.u64(..)][random.usize(..3)]);
        check(a, b, width, constants);
    }
}

#[test]
fn membership_is_right_for_every_set() {
    for members in 0..=u8::MAX {
        let set = Values::from_intervals(
            (0..8).filter(|value| members >> value & 1 == 1).map(|value| (value, value)),
        );
        for value in 0..8 {
            let mut gates = Gates::new();
            let word = word(&mut gates, value, 3, 0);
            let within = gates.within(&word, set.intervals());
            assert_eq!(gates.hint(within), members >> value & 1 == 1);
        }
    }
}

#[test]
fn the_clauses_allow_the_right_result_and_no_other() {
    const WIDTH: Width = 3;
    let (interrupt, mut stats) = (Interrupt::new(), Stats::default());
    let meter = &mut Meter::new(Budget::UNLIMITED, &interrupt, &mut stats);
    for op in OPS {
        let mut gates = Gates::new();
        let (x, y) = (word(&mut gates, 5, WIDTH, 0), word(&mut gates, 3, WIDTH, 0));
        let result = binary(&mut gates, op, &x, &y);
        let mut clauses = Clauses::default();
        for (a, b) in (0..64).map(|pair| (pair / 8, pair % 8)) {
            for claim in 0..1 << result.len() {
                let assumptions = [(&x, a), (&y, b), (&result, claim)]
                    .map(|(word, value)| gates.equal(word, &constant(value, word.len())));
                let possible = clauses.solve(&gates, &assumptions, u64::MAX, meter).map(Option::unwrap);
                assert_eq!(possible, Ok(claim == op.apply(WIDTH, a, b)), "{op:?} {a} {b} {claim}");
                if possible == Ok(true) {
                    assert_eq!(number(&x, |bit| clauses.value(&gates, bit)), a);
                }
            }
        }
    }
}
