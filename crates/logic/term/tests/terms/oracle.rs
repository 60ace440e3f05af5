//! Builds each expression twice: as a term, and as its values under some assignments.
//!
//! The values come from SMT-LIB's definitions, in 128-bit integers, with no code of the crate's.

use std::rc::Rc;

use fastrand::Rng;
use surely_term::{Evaluator, Term, Terms, Var, Variable, Width};

/// An expression: its term, its text, and what it is worth under each assignment.
#[derive(Clone)]
pub struct Expr {
    pub term: Term,
    pub width: Width,
    pub values: Rc<[u64]>,
    text: Rc<str>,
}

/// A number, as the oracle's operations see it.
#[derive(Clone, Copy)]
struct Number {
    unsigned: i128,
    signed: i128,
    width: i128,
}

impl Number {
    fn bits(self) -> impl DoubleEndedIterator<Item = bool> {
        (0..self.width).map(move |position| self.unsigned >> position & 1 == 1)
    }
}

pub struct Unary(pub &'static str, fn(&Terms, Term) -> Term, fn(Number) -> i128);
pub struct Binary(pub &'static str, fn(&Terms, Term, Term) -> Term, fn(Number, Number) -> i128);

pub static UNARY: [Unary; 5] = [
    Unary("not", Terms::not, |a| !a.unsigned),
    Unary("neg", Terms::neg, |a| -a.unsigned),
    Unary("ones", Terms::count_ones, |a| a.bits().filter(|&bit| bit).count() as i128),
    Unary("clz", Terms::leading_zeros, |a| a.bits().rev().take_while(|&bit| !bit).count() as i128),
    Unary("ctz", Terms::trailing_zeros, |a| a.bits().take_while(|&bit| !bit).count() as i128),
];

pub static ARITHMETIC: [Binary; 15] = [
    Binary("add", Terms::add, |a, b| a.unsigned + b.unsigned),
    Binary("sub", Terms::sub, |a, b| a.unsigned - b.unsigned),
    Binary("and", Terms::and, |a, b| a.unsigned & b.unsigned),
    Binary("or", Terms::or, |a, b| a.unsigned | b.unsigned),
    Binary("xor", Terms::xor, |a, b| a.unsigned ^ b.unsigned),
    Binary("mul", Terms::mul, |a, b| a.signed * b.signed),
    Binary("shl", Terms::shl, |a, b| a.unsigned << b.unsigned.min(a.width)),
    Binary("lshr", Terms::lshr, |a, b| a.unsigned >> b.unsigned.min(a.width)),
    Binary("ashr", Terms::ashr, |a, b| a.signed >> b.unsigned.min(a.width)),
    Binary("mulh", Terms::mul_high, |a, b| a.unsigned.wrapping_mul(b.unsigned) >> a.width),
    Binary("smulh", Terms::signed_mul_high, |a, b| (a.signed * b.signed) >> a.width),
    Binary("udiv", Terms::udiv, |a, b| a.unsigned.checked_div(b.unsigned).unwrap_or(-1)),
    Binary("urem", Terms::urem, |a, b| a.unsigned.checked_rem(b.unsigned).unwrap_or(a.unsigned)),
    Binary("sdiv", Terms::sdiv, |a, b| {
        a.signed.checked_div(b.signed).unwrap_or(if a.signed < 0 { 1 } else { -1 })
    }),
    Binary("srem", Terms::srem, |a, b| a.signed.checked_rem(b.signed).unwrap_or(a.signed)),
];

pub static COMPARISONS: [Binary; 6] = [
    Binary("eq", Terms::eq, |a, b| (a.unsigned == b.unsigned).into()),
    Binary("ne", Terms::ne, |a, b| (a.unsigned != b.unsigned).into()),
    Binary("ult", Terms::ult, |a, b| (a.unsigned < b.unsigned).into()),
    Binary("ule", Terms::ule, |a, b| (a.unsigned <= b.unsigned).into()),
    Binary("slt", Terms::slt, |a, b| (a.signed < b.signed).into()),
    Binary("sle", Terms::sle, |a, b| (a.signed <= b.signed).into()),
];

fn wrap(value: i128, width: Width) -> u64 {
    value.rem_euclid(1 << width) as u64
}

impl Expr {
    fn at(&self, assignment: usize) -> Number {
        let (unsigned, width) = (i128::from(self.values[assignment]), i128::from(self.width));
        let signed = if unsigned >> (width - 1) == 1 { unsigned - (1 << width) } else { unsigned };
        Number { unsigned, signed, width }
    }
}

impl std::fmt::Display for Expr {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

type Lookup = Box<dyn Fn(Var) -> u64>;

/// Variables and assignments to them. Every expression is checked under all of these as it is built.
pub struct Oracle<'a> {
    pub terms: &'a Terms,
    pub variables: Vec<Expr>,
    evaluators: Vec<Evaluator<'a, Lookup>>,
}

impl<'a> Oracle<'a> {
    /// With every assignment that the domains allow.
    pub fn exhaustive(terms: &'a Terms, variables: &[Variable]) -> Self {
        let assignments =
            variables.iter().fold(vec![vec![]], |partial: Vec<Vec<u64>>, Variable { domain, .. }| {
                let members = (domain.low..=domain.high).filter(|&value| domain.contains(value));
                members
                    .flat_map(|value| partial.iter().map(move |earlier| [&earlier[..], &[value]].concat()))
                    .collect()
            });
        Self::new(terms, variables, &assignments)
    }

    /// With random assignments, which favour the ends of each domain. Bounds must be aligned.
    pub fn sampled(terms: &'a Terms, variables: &[Variable], count: usize, rng: &mut Rng) -> Self {
        let mut member = |Variable { domain, width, .. }: &Variable| {
            let value = match rng.u8(..5) {
                0 => domain.low.saturating_add(rng.u64(..3) << domain.alignment),
                1 => domain.high.saturating_sub(rng.u64(..3) << domain.alignment),
                2 => crate::generate::number(*width, rng),
                _ => rng.u64(domain.low..=domain.high),
            };
            value.clamp(domain.low, domain.high) >> domain.alignment << domain.alignment
        };
        let assignments: Vec<_> = (0..count).map(|_| variables.iter().map(&mut member).collect()).collect();
        Self::new(terms, variables, &assignments)
    }

    fn new(terms: &'a Terms, variables: &[Variable], assignments: &[Vec<u64>]) -> Self {
        let declared: Vec<_> = variables.iter().map(|variable| terms.declare(variable.clone())).collect();
        let evaluator = |values: &Vec<u64>| {
            let pairs: Vec<_> = declared.iter().map(|&term| terms.as_var(term)).zip(values.clone()).collect();
            let lookup = move |var| pairs.iter().find(|pair| pair.0 == Some(var)).unwrap().1;
            Evaluator::new(terms, Box::new(lookup) as Lookup)
        };
        let mut oracle =
            Self { terms, variables: vec![], evaluators: assignments.iter().map(evaluator).collect() };
        for (index, Variable { key, width, domain, .. }) in variables.iter().enumerate() {
            let text = format!("{key}:{width}[{}..{}/{}]", domain.low, domain.high, domain.alignment);
            let variable = oracle.checked(text, declared[index], *width, |i| assignments[i][index].into());
            oracle.variables.push(variable);
        }
        oracle
    }

    /// Checks that `term` has the `expected` value under each assignment, and that its facts cover it.
    pub fn checked(
        &mut self,
        text: String,
        term: Term,
        width: Width,
        expected: impl Fn(usize) -> i128,
    ) -> Expr {
        let terms = self.terms;
        let values = (0..self.evaluators.len()).map(|i| wrap(expected(i), width)).collect();
        let text = if text.len() > 600 { format!("{term:?}") } else { text };
        let expr = Expr { term, width, values, text: text.into() };
        let (range, signed, bits) = (terms.range(term), terms.signed_range(term), terms.known_bits(term));
        assert_eq!(terms.width(term), width, "{expr}");
        assert_eq!(terms.as_constant(term).is_some(), range.low == range.high, "{expr}");
        assert_eq!(terms.as_constant(term).is_some(), bits.known() == wrap(-1, width), "{expr}");
        for (i, evaluator) in self.evaluators.iter_mut().enumerate() {
            let value = expr.values[i];
            assert_eq!(evaluator.value(term), value, "{expr} as\n{}", terms.smtlib(term));
            assert!(range.contains(value) && bits.contains(value), "{expr} = {value}: {range:?}, {bits:?}");
            assert!(
                (signed.low..=signed.high).contains(&(expr.at(i).signed as i64)),
                "{expr} = {value}: {signed:?}"
            );
        }
        expr
    }

    pub fn constant(&mut self, width: Width, value: u64) -> Expr {
        self.checked(format!("{value}:{width}"), self.terms.constant(width, value), width, |_| value.into())
    }

    pub fn unary(&mut self, Unary(name, build, compute): &Unary, a: &Expr) -> Expr {
        self.checked(format!("({name} {a})"), build(self.terms, a.term), a.width, |i| compute(a.at(i)))
    }

    pub fn binary(&mut self, Binary(name, build, compute): &Binary, a: &Expr, b: &Expr) -> Expr {
        let width = if COMPARISONS.iter().any(|op| op.0 == *name) { 1 } else { a.width };
        let term = build(self.terms, a.term, b.term);
        self.checked(format!("({name} {a} {b})"), term, width, |i| compute(a.at(i), b.at(i)))
    }

    pub fn ite(&mut self, condition: &Expr, a: &Expr, b: &Expr) -> Expr {
        let term = self.terms.ite(condition.term, a.term, b.term);
        let chosen = |i: usize| if condition.values[i] == 1 { a.at(i).unsigned } else { b.at(i).unsigned };
        self.checked(format!("(ite {condition} {a} {b})"), term, a.width, chosen)
    }

    pub fn extract(&mut self, a: &Expr, low: u8, width: Width) -> Expr {
        let term = self.terms.extract(a.term, low, width);
        self.checked(format!("(extract {a} {low} {width})"), term, width, |i| a.at(i).unsigned >> low)
    }

    pub fn concat(&mut self, high: &Expr, low: &Expr) -> Expr {
        let term = self.terms.concat(high.term, low.term);
        let joined = |i| (high.at(i).unsigned << low.width) + low.at(i).unsigned;
        self.checked(format!("(concat {high} {low})"), term, high.width + low.width, joined)
    }

    pub fn zero_extend(&mut self, a: &Expr, width: Width) -> Expr {
        self.checked(format!("(zext {a} {width})"), self.terms.zero_extend(a.term, width), width, |i| {
            a.at(i).unsigned
        })
    }

    pub fn sign_extend(&mut self, a: &Expr, width: Width) -> Expr {
        self.checked(format!("(sext {a} {width})"), self.terms.sign_extend(a.term, width), width, |i| {
            a.at(i).signed
        })
    }
}
