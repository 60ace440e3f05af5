//! Which words are hashes: those that luck has been mixed into many times, one after the other.
//!
//! Only a step that mixes is ever replaced. What a program then does with a hash, such as masking it or taking a
//! remainder, stays exact, so that a table agrees with itself on where each key belongs.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_ir::{BinaryOp, mask};
use surely_term::{self as term, Node, Term, Terms};

use super::{Abstraction, StandIn};
use crate::Value;

/// A solver inverts a few steps at once, such as those that seed a small generator. A keyed hash has dozens.
const DEEP: u8 = 8;
/// An index or a tag that is taken from a hash has fewer unknown bits than this.
const WIDE: u32 = 24;
/// A smaller factor scales an index, or shifts a digit.
const LEAST_MIXING_FACTOR: u64 = 1 << 16;

/// For each wide term, the most steps of mixing that lead to it, up to [`DEEP`]. The first answer for a term stays, so
/// a hash that is computed again is replaced at the same steps, and by the same variables.
#[derive(Default)]
pub(super) struct Depths(Mutex<FxHashMap<Term, u8>>);

fn is_wide(terms: &Terms, term: Term) -> bool {
    let (known, range) = (terms.known_bits(term), terms.range(term));
    (!(known.zeros | known.ones) & mask(terms.width(term))).count_ones() >= WIDE
        && (range.high - range.low) >> (WIDE - 1) > 0
}

impl Depths {
    /// Notes an operation, and tells whether it is a step of mixing that comes after many.
    pub fn is_hash(&self, terms: &Terms, op: BinaryOp, operands: [Value; 2], result: Term) -> bool {
        if matches!(op, BinaryOp::MultiplyHigh | BinaryOp::SignedMultiplyHigh) || !is_wide(terms, result) {
            return false;
        }
        let (mixes, mut depths) = (mixes(terms, op, operands, result), self.0.lock());
        let [left, right] = operands.map(|operand| match operand {
            Value::Term(term) if mixes || !depths.is_empty() => depth(terms, &mut depths, term),
            _ => 0,
        });
        // Rewriting may dissolve an operand, so that the term alone no longer shows what went into it.
        let own = match op {
            _ if mixes => (left.max(right) + 1).min(DEEP),
            BinaryOp::ShiftRight if matches!(operands[0], Value::Term(it) if is_scaled(terms, it)) => 0,
            BinaryOp::Divide | BinaryOp::SignedDivide => 0,
            _ if left.max(right) == 0 => return false,
            _ => left.max(right),
        };
        let own = *depths.entry(result).or_insert(own);
        // Sums alone stay linear, but that of two hashes is as opaque as they are.
        mixes && own >= DEEP || op == BinaryOp::Add && left.min(right) >= DEEP
    }
}

fn mixes(terms: &Terms, op: BinaryOp, operands: [Value; 2], result: Term) -> bool {
    match (op, operands) {
        (BinaryOp::Xor | BinaryOp::Multiply, [Value::Term(_), Value::Term(_)]) => true,
        (
            BinaryOp::Multiply,
            [Value::Term(term), Value::Number(factor)] | [Value::Number(factor), Value::Term(term)],
        ) => {
            let highest = mask(terms.width(result));
            factor.min(highest - factor) >= LEAST_MIXING_FACTOR
                && terms.range(term).high.checked_mul(factor).is_none_or(|product| product > highest)
        }
        _ => false,
    }
}

/// Whether a term is a large multiple that does not wrap, whose upper part may be a quotient.
fn is_scaled(terms: &Terms, term: Term) -> bool {
    let Node::Sum { constant: 0, addends } = terms.node(term) else { return false };
    matches!(**addends, [(LEAST_MIXING_FACTOR.., _)])
        && terms.range(term).high < mask(terms.width(term)) - u64::from(u16::MAX)
}

/// Whatever is not noted as a step is as deep as its deepest operand. A quotient starts anew.
fn depth(terms: &Terms, depths: &mut FxHashMap<Term, u8>, root: Term) -> u8 {
    let passes_on = |term| {
        is_wide(terms, term)
            && !matches!(terms.node(term), Node::Binary(term::BinaryOp::MulHigh | term::BinaryOp::UDiv, ..))
    };
    let descends = |term| Ok::<_, std::convert::Infallible>(!depths.contains_key(&term) && passes_on(term));
    let Ok(order) = terms.try_post_order(&[root], descends);
    for term in order.into_iter().filter(|&term| passes_on(term)) {
        let key = terms.as_var(term).and_then(|it| terms.variable(it).key.get::<StandIn>());
        let own = match key {
            Some(StandIn(Abstraction::Hash, _)) => Some(DEEP),
            _ => terms.node(term).operands().filter_map(|operand| depths.get(&operand).copied()).max(),
        };
        depths.entry(term).or_insert(own.unwrap_or(0));
    }
    depths.get(&root).copied().unwrap_or(0)
}
