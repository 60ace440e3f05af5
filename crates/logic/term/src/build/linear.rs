//! A term as a constant plus multiples of other terms.

use smallvec::SmallVec;

use super::wiring::{Bit, Bits, TwoWay, first_varying};
use crate::facts::Interval;
use crate::number::signed;
use crate::{BinaryOp, Node, Term, Terms, Width, mask};

/// A sum with more addends than this, besides bases, is not taken apart again, or else a long chain of
/// additions would cost quadratic time and space.
pub(super) const MOST_ADDENDS: usize = 16;

/// A sum with more bases than this is no pointer, and its bases count as ordinary addends.
const MOST_BASES: usize = 128;

/// How many layers of wiring and sums are seen through.
const MOST_LAYERS: u8 = 4;

/// A sum that has not been interned. Its addends are as in [`Node::Sum`], but there may be none.
#[derive(Clone)]
pub(super) struct Linear {
    width: Width,
    pub constant: u64,
    pub addends: SmallVec<[(u64, Term); 4]>,
}

impl Linear {
    pub fn width(&self) -> Width {
        self.width
    }

    pub fn negate(&mut self) {
        let coefficients = self.addends.iter_mut().map(|(coefficient, _)| coefficient);
        for number in coefficients.chain([&mut self.constant]) {
            *number = number.wrapping_neg() & mask(self.width);
        }
    }

    /// Moves the addends that `is_taken` picks into a sum of their own.
    pub fn take(&mut self, is_taken: impl Fn(u64, Term) -> bool) -> Self {
        let (taken, kept) =
            self.addends.iter().copied().partition(|&(coefficient, term)| is_taken(coefficient, term));
        self.addends = kept;
        Self { width: self.width, constant: 0, addends: taken }
    }

    /// Moves the addends that both sums have into a sum of their own.
    pub fn take_common(&mut self, other: &mut Self) -> Self {
        let common = self.take(|coefficient, term| other.addends.contains(&(coefficient, term)));
        other.addends.retain(|addend| !common.addends.contains(addend));
        common
    }

    fn normalise(&mut self) {
        self.addends.sort_unstable_by_key(|&(_, term)| term);
        self.addends.dedup_by(|later, earlier| {
            let is_same = later.1 == earlier.1;
            if is_same {
                earlier.0 = earlier.0.wrapping_add(later.0);
            }
            is_same
        });
        self.addends.retain(|(coefficient, _)| {
            *coefficient &= mask(self.width);
            *coefficient != 0
        });
        self.constant &= mask(self.width);
    }
}

impl Terms {
    /// `constant` plus each term times its coefficient. All terms have `width` bits.
    pub fn sum(&self, width: Width, constant: u64, addends: impl IntoIterator<Item = (u64, Term)>) -> Term {
        if width == 1 {
            let odd = addends.into_iter().filter(|(coefficient, _)| coefficient & 1 == 1);
            return odd.fold(self.constant(1, constant), |parity, (_, term)| self.xor(parity, term));
        }
        self.intern_linear(self.recover_divisions(self.combination(width, constant, addends)))
    }

    pub(super) fn linear(&self, term: Term) -> Linear {
        self.combination(self.width(term), 0, [(1, term)])
    }

    pub(super) fn combination(
        &self,
        width: Width,
        constant: u64,
        addends: impl IntoIterator<Item = (u64, Term)>,
    ) -> Linear {
        let mut sum = Linear { width, constant, addends: SmallVec::new() };
        for (coefficient, term) in addends {
            assert_eq!(width, self.width(term), "operands must have one width");
            self.gather(&mut sum, coefficient, term, MOST_LAYERS);
        }
        sum.normalise();
        sum
    }

    /// Adds `factor * term` to `sum`.
    fn gather(&self, sum: &mut Linear, factor: u64, term: Term, layers: u8) {
        match *self.node(term) {
            Node::Constant(value) => sum.constant = sum.constant.wrapping_add(value.wrapping_mul(factor)),
            Node::Sum { constant, ref addends } if !self.is_long(addends) => {
                sum.constant = sum.constant.wrapping_add(constant.wrapping_mul(factor));
                sum.addends.extend(addends.iter().map(|&(own, term)| (own.wrapping_mul(factor), term)));
            }
            Node::Concat { low, .. } if self.is_opaque(low) => sum.addends.push((factor, term)),
            Node::Not(_) | Node::Extract { .. } | Node::Concat { .. } | Node::SignExtend(_) if layers > 0 => {
                self.gather_wiring(sum, factor, term, layers - 1);
            }
            _ => sum.addends.push((factor, term)),
        }
    }

    /// Finds the arithmetic in wiring: a complement, a left shift, or the low end of a wider sum.
    fn gather_wiring(&self, sum: &mut Linear, factor: u64, term: Term, layers: u8) {
        let bits = self.bits(term);
        let (start, first) = first_varying(&bits).expect("wiring of constants is a constant");
        let is_complement = self.width(first.source) > 1
            && bits[bits.len() - 1] != Bit::ZERO
            && bits.iter().all(|bit| bit.is_constant() || (bit.source == first.source && bit.flipped));
        let zeros = bits.iter().take_while(|&&bit| bit == Bit::ZERO).count();
        // Zeros that are the source's own were not shifted in.
        let shift = zeros.min(start.checked_sub(first.position.into()).unwrap_or(zeros));

        if is_complement {
            let plain: Bits = bits.iter().map(|&bit| !bit).collect();
            sum.constant = sum.constant.wrapping_sub(factor);
            self.gather(sum, factor.wrapping_neg(), self.assemble(&plain), layers);
        } else if shift > 0 {
            self.gather(
                sum,
                factor << shift,
                self.unshifted(&bits[shift..], first.source, sum.width),
                layers,
            );
        } else if let Node::Sum { constant, ref addends } = *self.node(first.source)
            && !self.is_long(addends)
            && self.is_low_end(&bits, first.source)
        {
            sum.constant = sum.constant.wrapping_add(constant.wrapping_mul(factor));
            for &(own, addend) in addends {
                self.gather(sum, own.wrapping_mul(factor), self.low_bits(addend, sum.width), layers);
            }
        } else {
            sum.addends.push((factor, term));
        }
    }

    /// The simplest term of `width` bits whose low bits are `kept`: a guess at what a shift pushed out.
    fn unshifted(&self, kept: &[Bit], source: Term, width: Width) -> Term {
        let mut bits = Bits::from_slice(kept);
        if self.is_low_end(kept, source) {
            bits.extend(self.source_bits(source, kept.len() as u8..width.min(self.width(source))));
        }
        let filler = match *kept {
            [.., below, top] if below == top => top,
            _ => Bit::ZERO,
        };
        bits.resize(width.into(), filler);
        self.assemble(&bits)
    }

    /// Whether `term` could be where some region of memory starts.
    pub(super) fn is_base(&self, term: Term) -> bool {
        self.as_var(term).is_some_and(|var| self.variable(var).is_restricted())
    }

    fn is_long(&self, addends: &[(u64, Term)]) -> bool {
        addends.len() > MOST_ADDENDS && {
            let bases = addends.iter().filter(|&&(_, term)| self.is_base(term)).count();
            addends.len() - bases > MOST_ADDENDS || bases > MOST_BASES
        }
    }

    pub(super) fn intern_linear(&self, mut sum: Linear) -> Term {
        let width = sum.width;
        sum.constant &= mask(width);
        if self.is_long(&sum.addends) {
            self.bundle(&mut sum);
        }
        match (sum.constant, &sum.addends[..]) {
            (constant, []) => self.constant(width, constant),
            (0, &[(1, term)]) => term,
            (0, &[(factor, term)]) if factor.is_power_of_two() => {
                self.assemble(&self.shifted_bits(BinaryOp::Shl, term, factor.ilog2().into()))
            }
            (constant, addends) => match self.sum_of_two_ways(constant, addends) {
                Some(choice) => self.assemble(&self.two_way_bits(width, choice).collect::<Bits>()),
                None => self.intern(width, Node::Sum { constant, addends: addends.into() }),
            },
        }
    }

    /// Makes one addend of all but the bases.
    fn bundle(&self, sum: &mut Linear) {
        let bases = sum.addends.iter().filter(|&&(_, term)| self.is_base(term)).count();
        let bundle = sum.take(|_, term| bases > MOST_BASES || !self.is_base(term));
        let addends = bundle.addends.into_boxed_slice();
        self.gather(sum, 1, self.intern(sum.width, Node::Sum { constant: 0, addends }), 0);
        sum.normalise();
    }

    /// The sum as one choice between numbers, if that is what all addends are, on one condition.
    fn sum_of_two_ways(&self, constant: u64, addends: &[(u64, Term)]) -> Option<TwoWay> {
        let condition = self.as_two_way(addends.first()?.1)?.condition;
        let start = TwoWay { condition, then: constant, otherwise: constant };
        addends.iter().try_fold(start, |sum, &(coefficient, term)| {
            let addend = self.as_two_way(term).filter(|addend| addend.condition == condition)?;
            Some(TwoWay {
                condition,
                then: sum.then.wrapping_add(addend.then.wrapping_mul(coefficient)),
                otherwise: sum.otherwise.wrapping_add(addend.otherwise.wrapping_mul(coefficient)),
            })
        })
    }

    /// The integer that stands for the constant of `sum` if the sum never wraps: its value is then
    /// that integer plus its addends, as [`Self::interval_of`] counts them.
    pub(super) fn exact_constant(&self, sum: &Linear, is_signed: bool) -> Option<i128> {
        let addends = self.interval_of(sum.width, &sum.addends)?;
        let values = addends.plus(Interval::point(signed(sum.constant, sum.width)))?;
        values.wrapped(sum.width, is_signed)?.low.checked_sub(addends.low)
    }
}
