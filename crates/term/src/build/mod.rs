//! The builders.

mod derived;

use crate::{BinaryOp, Node, Term, Terms, Width, mask};

macro_rules! binary {
    ($($name:ident $op:ident),*) => {$(
        #[doc = concat!("[`BinaryOp::", stringify!($op), "`].")]
        pub fn $name(&self, a: Term, b: Term) -> Term {
            self.binary(BinaryOp::$op, a, b)
        }
    )*};
}

impl Terms {
    binary!(mul Mul, mul_high MulHigh, udiv UDiv, urem URem, and And, or Or, xor Xor, shl Shl, lshr LShr,
        ashr AShr, eq Eq, ult Ult, slt Slt);

    /// The builder for `op`.
    pub fn binary(&self, op: BinaryOp, a: Term, b: Term) -> Term {
        let width = self.common_width(a, b);
        let result = if op.is_comparison() { 1 } else { width };
        let (a, b) = if op.is_commutative() && a > b { (b, a) } else { (a, b) };
        match (op, self.as_constant(a), self.as_constant(b)) {
            (_, Some(a), Some(b)) => self.constant(result, op.apply(width, a, b)),
            (BinaryOp::And, ..) if a == Term::TRUE || a == b => b,
            (BinaryOp::Or, ..) if a == Term::FALSE || a == b => b,
            (BinaryOp::Eq, ..) if a == b => Term::TRUE,
            _ => self.intern(result, Node::Binary(op, a, b)),
        }
    }

    /// A constant plus multiples of terms.
    pub fn sum(
        &self,
        width: Width,
        mut constant: u64,
        addends: impl IntoIterator<Item = (u64, Term)>,
    ) -> Term {
        let mut all = std::collections::BTreeMap::<Term, u64>::new();
        let mut add =
            |term, k: u64| *all.entry(term).or_default() = all.get(&term).unwrap_or(&0).wrapping_add(k);
        for (k, term) in addends {
            match self.node(term) {
                Node::Constant(c) => constant = constant.wrapping_add(c.wrapping_mul(k)),
                Node::Sum { constant: c, addends } => {
                    constant = constant.wrapping_add(c.wrapping_mul(k));
                    addends.iter().for_each(|&(j, term)| add(term, j.wrapping_mul(k)));
                }
                _ => add(term, k),
            }
        }
        let addends: Box<[_]> =
            all.into_iter().map(|(t, k)| (k & mask(width), t)).filter(|a| a.0 != 0).collect();
        match (constant & mask(width), &*addends) {
            (constant, []) => self.constant(width, constant),
            (0, &[(1, term)]) => term,
            (constant, _) => self.intern(width, Node::Sum { constant, addends }),
        }
    }

    /// `a + b`.
    pub fn add(&self, a: Term, b: Term) -> Term {
        self.sum(self.common_width(a, b), 0, [(1, a), (1, b)])
    }

    /// `a - b`.
    pub fn sub(&self, a: Term, b: Term) -> Term {
        self.sum(self.common_width(a, b), 0, [(1, a), (u64::MAX, b)])
    }

    /// `-term`.
    pub fn neg(&self, term: Term) -> Term {
        self.sum(self.width(term), 0, [(u64::MAX, term)])
    }

    /// `term + constant`.
    pub fn add_constant(&self, term: Term, constant: u64) -> Term {
        self.sum(self.width(term), constant, [(1, term)])
    }

    /// Flips every bit.
    pub fn not(&self, term: Term) -> Term {
        match *self.node(term) {
            Node::Not(of) => of,
            _ => self.intern(self.width(term), Node::Not(term)),
        }
    }

    /// One of two terms.
    pub fn ite(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        match condition {
            Term::FALSE => otherwise,
            _ if condition == Term::TRUE || then == otherwise => then,
            _ => self.intern(self.common_width(then, otherwise), Node::Ite { condition, then, otherwise }),
        }
    }

    /// `width` bits from `low` upwards.
    pub fn extract(&self, of: Term, low: u8, width: Width) -> Term {
        if width == self.width(of) { of } else { self.intern(width, Node::Extract { of, low }) }
    }

    /// Two terms side by side.
    pub fn concat(&self, high: Term, low: Term) -> Term {
        self.intern(self.width(high) + self.width(low), Node::Concat { high, low })
    }

    /// Widens with zeros.
    pub fn zero_extend(&self, term: Term, width: Width) -> Term {
        if width == self.width(term) {
            term
        } else {
            self.concat(self.constant(width - self.width(term), 0), term)
        }
    }

    /// Widens with the sign.
    pub fn sign_extend(&self, term: Term, width: Width) -> Term {
        if width == self.width(term) { term } else { self.intern(width, Node::SignExtend(term)) }
    }

    fn without_sign_extension(&self, term: Term) -> Term {
        match *self.node(term) {
            Node::SignExtend(of) => of,
            _ => term,
        }
    }
}
