//! The shapes that a term can have, and what they mean on numbers.

use std::fmt;
use std::num::NonZeroU32;

use crate::number::signed;
use crate::{Var, Width, mask};

/// A bit-vector expression in some [`Terms`](crate::Terms). Ordered by age.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(NonZeroU32);

impl Term {
    /// The constant 0 of width 1.
    pub const FALSE: Self = Self::at(0);
    /// The constant 1 of width 1.
    pub const TRUE: Self = Self::at(1);

    pub(crate) const fn at(index: usize) -> Self {
        assert!(index < u32::MAX as usize, "the table of terms is full");
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    /// Its place in the table, from 0. Its operands have lower ones.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl fmt::Debug for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{}", self.index())
    }
}

/// The outermost operation of a term. The term's width is kept beside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A number that fits the width.
    Constant(u64),
    /// A variable with at least two values.
    Var(Var),
    /// A constant plus multiples of terms, modulo 2 to the width.
    Sum {
        /// Fits the width.
        constant: u64,
        /// Non-zero coefficients, each with its term, in the order of the terms. Never empty.
        addends: Box<[(u64, Term)]>,
    },
    /// Flips every bit.
    Not(Term),
    /// An operation on two terms of one width.
    Binary(BinaryOp, Term, Term),
    /// Adjacent bits of a wider term.
    Extract {
        /// The wider term.
        of: Term,
        /// The position of the lowest bit that is taken.
        low: u8,
    },
    /// Two terms side by side. Zero extension has a constant `high`.
    Concat {
        /// The more significant bits.
        high: Term,
        /// The less significant bits.
        low: Term,
    },
    /// A narrower term, with its top bit repeated.
    SignExtend(Term),
    /// One of two terms.
    Ite {
        /// Has width 1.
        condition: Term,
        /// The value when the condition is 1.
        then: Term,
        /// The value when the condition is 0.
        otherwise: Term,
    },
}

impl Node {
    /// The terms directly below this one.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = Term> + '_ {
        let (fixed, addends): ([Option<Term>; 3], &[(u64, Term)]) = match *self {
            Self::Constant(_) | Self::Var(_) => ([None; 3], &[]),
            Self::Sum { ref addends, .. } => ([None; 3], addends),
            Self::Not(of) | Self::Extract { of, .. } | Self::SignExtend(of) => ([Some(of), None, None], &[]),
            Self::Binary(_, a, b) | Self::Concat { high: a, low: b } => ([Some(a), Some(b), None], &[]),
            Self::Ite { condition, then, otherwise } => ([condition, then, otherwise].map(Some), &[]),
        };
        fixed.into_iter().flatten().chain(addends.iter().map(|&(_, term)| term))
    }
}

/// An operation on two terms of one width, with SMT-LIB's semantics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    /// The lower half of the product.
    Mul,
    /// The upper half of the unsigned product.
    MulHigh,
    /// Division by zero sets every bit.
    UDiv,
    /// Division by zero leaves the dividend.
    URem,
    /// Bit by bit.
    And,
    /// Bit by bit.
    Or,
    /// Bit by bit.
    Xor,
    /// A shift by the width or more gives zero.
    Shl,
    /// A shift by the width or more gives zero.
    LShr,
    /// A shift by the width or more gives copies of the sign.
    AShr,
    /// Equality, of width 1.
    Eq,
    /// Unsigned less-than, of width 1.
    Ult,
    /// Signed less-than, of width 1.
    Slt,
}

impl BinaryOp {
    /// Whether the result has width 1, whatever the operands' width.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ult | Self::Slt)
    }

    /// Whether the operands may be swapped.
    pub(crate) fn is_commutative(self) -> bool {
        matches!(self, Self::Mul | Self::MulHigh | Self::And | Self::Or | Self::Xor | Self::Eq)
    }

    /// The result on two numbers that fit in `width` bits.
    #[inline]
    pub fn apply(self, width: Width, a: u64, b: u64) -> u64 {
        let result = match self {
            Self::Mul => a.wrapping_mul(b),
            Self::MulHigh => ((u128::from(a) * u128::from(b)) >> width) as u64,
            Self::UDiv => a.checked_div(b).unwrap_or(u64::MAX),
            Self::URem => a.checked_rem(b).unwrap_or(a),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl | Self::LShr if b >= 64 => 0,
            Self::Shl => a << b,
            Self::LShr => a >> b,
            Self::AShr => (signed(a, width) >> b.min(63)) as u64,
            Self::Eq => (a == b).into(),
            Self::Ult => (a < b).into(),
            Self::Slt => (signed(a, width) < signed(b, width)).into(),
        };
        result & mask(width)
    }
}
