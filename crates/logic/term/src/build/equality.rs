//! Equality.

use super::{both_ways, partner};
use crate::number::inverse;
use crate::{BinaryOp, Node, Term, Terms};

/// How many smaller equalities one equality may turn into: enough to go down a count of zeros.
const MOST_STEPS: u32 = 128;

impl Terms {
    /// `a = b`.
    pub fn eq(&self, a: Term, b: Term) -> Term {
        self.equal(a, b, &mut { MOST_STEPS })
    }

    fn equal(&self, a: Term, b: Term, steps: &mut u32) -> Term {
        if self.common_width(a, b) == 1 {
            return self.not(self.xor(a, b));
        }
        if let Some(answer) = self.evidently_equal(a, b) {
            return answer;
        }
        // A value and its partly overwritten copy are better cut than subtracted.
        let (a, b) =
            if self.is_patched(a, b) || self.is_patched(b, a) { (a, b) } else { self.balanced(a, b) };
        if let Some(answer) = self.evidently_equal(a, b) {
            return answer;
        }
        let Some(fewer) = steps.checked_sub(1) else { return self.plain(BinaryOp::Eq, a, b) };
        *steps = fewer;
        let mut orders = both_ways((a, b)).into_iter();
        orders
            .find_map(|(a, b)| self.equal_parts(a, b, steps))
            .unwrap_or_else(|| self.plain(BinaryOp::Eq, a, b))
    }

    fn evidently_equal(&self, a: Term, b: Term) -> Option<Term> {
        (a == b || self.facts(a).excludes(self.facts(b))).then(|| self.boolean(a == b))
    }

    /// The two sides of `a - b = 0`, each with positive coefficients, and the oldest addend on the left.
    fn balanced(&self, a: Term, b: Term) -> (Term, Term) {
        let width = self.width(a);
        let is_negative = |coefficient: u64| coefficient > 1 << (width - 1);
        let mut left = self.recover_divisions(self.combination(width, 0, [(1, a), (u64::MAX, b)]));
        if left.addends.first().is_some_and(|&(coefficient, _)| is_negative(coefficient)) {
            left.negate();
        }
        let mut right = left.take(|coefficient, _| is_negative(coefficient));
        if right.addends.is_empty() {
            right.constant = std::mem::take(&mut left.constant);
            if let [(coefficient, _)] = &mut left.addends[..]
                && *coefficient & 1 == 1
            {
                right.constant = right.constant.wrapping_mul(inverse(std::mem::replace(coefficient, 1)));
            }
        }
        right.negate();
        (self.intern_linear(left), self.intern_linear(right))
    }

    /// `a = b` in terms of the operands of `a`.
    fn equal_parts(&self, a: Term, b: Term, steps: &mut u32) -> Option<Term> {
        let constant = |value| self.constant(self.width(a), value);
        let is_in_pieces = |term| matches!(self.node(term), Node::Constant(_) | Node::Concat { .. });
        let (left, right) = match (self.node(a), self.as_constant(b)) {
            (&Node::Binary(BinaryOp::Xor, x, y), Some(value)) => match self.split_constant((x, y)) {
                Some((x, flips)) => (x, constant(value ^ flips)),
                None if value == 0 => (x, y),
                None => return None,
            },
            (&Node::Binary(BinaryOp::Xor, x, y), None) => (partner((x, y), b)?, constant(0)),
            (&Node::Binary(BinaryOp::Or, x, y), Some(0)) => {
                return Some(self.and(self.equal(x, b, steps), self.equal(y, b, steps)));
            }
            (&Node::Ite { condition, then, otherwise }, Some(value)) => {
                if let Some(unary) = self.unary(a) {
                    return Some(unary.between(self, value, value));
                }
                // As in the result of `strcmp`, which is a difference just where that is not zero.
                let mut restates = |arm| {
                    matches!(self.node(arm), Node::Sum { .. })
                        && [condition, self.not(condition)].contains(&self.equal(arm, b, steps))
                };
                if [then, otherwise]
                    .iter()
                    .all(|&arm| self.evidently_equal(arm, b).is_none() && !restates(arm))
                {
                    return None;
                }
                return Some(self.ite(
                    condition,
                    self.equal(then, b, steps),
                    self.equal(otherwise, b, steps),
                ));
            }
            (&Node::Concat { high, low }, _) if is_in_pieces(b) || self.is_patched(a, b) => {
                let seam = self.width(low);
                let lows = self.equal(low, self.extract(b, 0, seam), steps);
                return Some(
                    self.and(lows, self.equal(high, self.extract(b, seam, self.width(high)), steps)),
                );
            }
            (Node::SignExtend(_), _) => self.unextended((a, b), Self::signed_width)?,
            _ => return None,
        };
        Some(self.equal(left, right, steps))
    }

    /// Whether `copy` is a concatenation that has some varying bits of `original`, in their places.
    fn is_patched(&self, copy: Term, original: Term) -> bool {
        matches!(self.node(copy), Node::Concat { .. })
            && self.bits(copy).iter().zip(&self.bits(original)).any(|(a, b)| a == b && !a.is_constant())
    }
}
