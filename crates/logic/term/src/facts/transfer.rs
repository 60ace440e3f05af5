//! The facts of a node, from those of its operands.

use super::{Facts, Interval, KnownBits};
use crate::number::signed;
use crate::{BinaryOp, Node, Term, Terms, Width, mask};

impl Facts {
    pub fn of_node(terms: &Terms, width: Width, node: &Node) -> Self {
        let any = Self::unknown(width);
        let facts = match *node {
            Node::Constant(value) => return Self::exactly(width, value),
            Node::Var(var) => {
                let domain = terms.variable(var).domain;
                any.between(domain.low, domain.high).with_bits(KnownBits::NONE.shifted_left(domain.alignment))
            }
            Node::Sum { constant, ref addends } => Self::of_sum(terms, width, constant, addends),
            Node::Not(of) => {
                let of = terms.facts(of);
                any.between(!of.range.high & mask(width), !of.range.low & mask(width))
                    .signed_between(!of.signed.high, !of.signed.low)
                    .with_bits(of.bits.flipped())
            }
            Node::Binary(op, a, b) => Self::of_binary(op, terms.facts(a), terms.facts(b)),
            Node::Extract { of, low } => {
                let of = terms.facts(of);
                any.congruent_to(Interval::from(of.range).shifted_right(low))
                    .congruent_to(Interval::from(of.signed).shifted_right(low))
                    .with_bits(KnownBits { zeros: of.bits.zeros >> low, ones: of.bits.ones >> low })
            }
            Node::Concat { high, low } => {
                let (high, low) = (terms.facts(high), terms.facts(low));
                let join = |high: u64, below: u64| high << low.width | below;
                let signed_join = |high: i64, below: u64| join(high as u64, below) as i64;
                any.between(join(high.range.low, low.range.low), join(high.range.high, low.range.high))
                    .signed_between(
                        signed_join(high.signed.low, low.range.low),
                        signed_join(high.signed.high, low.range.high),
                    )
                    .with_bits(KnownBits {
                        zeros: join(high.bits.zeros, low.bits.zeros),
                        ones: join(high.bits.ones, low.bits.ones),
                    })
            }
            Node::SignExtend(of) => {
                let of = terms.facts(of);
                let extend = |bits: u64| signed(bits, of.width) as u64 & mask(width);
                any.between(extend(of.range.low), extend(of.range.high))
                    .signed_between(of.signed.low, of.signed.high)
                    .with_bits(KnownBits { zeros: extend(of.bits.zeros), ones: extend(of.bits.ones) })
            }
            Node::Ite { then, otherwise, .. } => {
                let (a, b) = (terms.facts(then), terms.facts(otherwise));
                any.between(a.range.low.min(b.range.low), a.range.high.max(b.range.high))
                    .signed_between(a.signed.low.min(b.signed.low), a.signed.high.max(b.signed.high))
                    .with_bits(KnownBits {
                        zeros: a.bits.zeros & b.bits.zeros,
                        ones: a.bits.ones & b.bits.ones,
                    })
            }
        };
        facts.refined()
    }

    fn of_sum(terms: &Terms, width: Width, constant: u64, addends: &[(u64, Term)]) -> Self {
        let bits = addends.iter().fold(KnownBits::exactly(width, constant), |sum, &(coefficient, term)| {
            let bits = terms.known_bits(term);
            let negated = coefficient.wrapping_neg() & mask(width);
            if coefficient.is_power_of_two() {
                sum.plus(bits.shifted_left(coefficient.ilog2() as u8), false)
            } else if negated.is_power_of_two() {
                sum.plus(bits.shifted_left(negated.ilog2() as u8).flipped(), true)
            } else {
                sum.plus(bits.times(KnownBits::exactly(64, coefficient)), false)
            }
        });
        let interval = terms.interval_of(width, addends).and_then(|sum| sum.plus(Interval::point(constant)));
        Self::unknown(width).with_bits(bits).congruent_to(interval)
    }

    fn of_binary(op: BinaryOp, a: &Self, b: &Self) -> Self {
        let width = a.width;
        let any = Self::unknown(width);
        let apply = |a: u64, b: u64| op.apply(width, a, b);
        let (x, y) = (a.bits, b.bits);
        let (fewest, most) = (b.range.low.min(64) as u8, b.range.high.min(64) as u8);
        match op {
            BinaryOp::Mul => any
                .with_bits(x.times(y))
                .congruent_to(Interval::from(a.range).times(b.range.into()))
                .congruent_to(a.interval().times(b.interval())),
            BinaryOp::MulHigh => {
                any.between(apply(a.range.low, b.range.low), apply(a.range.high, b.range.high))
            }
            BinaryOp::UDiv | BinaryOp::LShr => {
                any.between(apply(a.range.low, b.range.high), apply(a.range.high, b.range.low))
            }
            BinaryOp::URem if b.range.low == 0 => any.between(0, a.range.high),
            BinaryOp::URem => {
                // Taking away multiples of the divisor leaves the bits below its alignment alone.
                let kept = mask(y.alignment());
                any.between(0, a.range.high.min(b.range.high - 1))
                    .with_bits(KnownBits { zeros: x.zeros & kept, ones: x.ones & kept })
            }
            BinaryOp::And => any
                .between(0, a.range.high.min(b.range.high))
                .with_bits(KnownBits { zeros: x.zeros | y.zeros, ones: x.ones & y.ones }),
            BinaryOp::Or => any
                .between(a.range.low.max(b.range.low), a.range.high.saturating_add(b.range.high))
                .with_bits(KnownBits { zeros: x.zeros & y.zeros, ones: x.ones | y.ones }),
            BinaryOp::Xor => any.with_bits(KnownBits {
                zeros: x.zeros & y.zeros | x.ones & y.ones,
                ones: x.zeros & y.ones | x.ones & y.zeros,
            }),
            BinaryOp::Shl => any
                .with_bits(KnownBits { zeros: mask(x.alignment() + fewest), ones: 0 })
                .congruent_to(a.interval().times(Interval { low: 1 << fewest, high: 1 << most })),
            BinaryOp::AShr => {
                let [least, greatest] = [fewest, most].map(|n| Interval::from(a.signed).shifted_right(n));
                any.signed_between(least.low.min(greatest.low) as i64, least.high.max(greatest.high) as i64)
            }
            BinaryOp::Eq if a.excludes(b) => Self::exactly(1, 0),
            BinaryOp::Eq => Self::unknown(1),
            BinaryOp::Ult => Self::of_less(a.range.into(), b.range.into()),
            BinaryOp::Slt => Self::of_less(a.signed.into(), b.signed.into()),
        }
    }

    fn of_less(a: Interval, b: Interval) -> Self {
        Self::unknown(1).between((a.high < b.low).into(), (a.low < b.high).into())
    }
}

impl Terms {
    /// Integers, one of which is congruent to the sum of `addends`.
    ///
    /// A coefficient counts as signed, so that `5 - i` stays small, and a term counts the same way in
    /// every sum, so that it can cancel between two of them.
    pub(crate) fn interval_of(&self, width: Width, addends: &[(u64, Term)]) -> Option<Interval> {
        addends.iter().try_fold(Interval::point(0), |sum, &(coefficient, term)| {
            sum.plus(self.facts(term).interval().times(Interval::point(signed(coefficient, width)))?)
        })
    }
}
