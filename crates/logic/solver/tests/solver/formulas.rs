//! Seeded random formulas over a few small variables, and all their assignments.

use std::collections::BTreeMap;
use std::sync::Arc;

use surely_solver::{Interrupt, Model, Premises, Solver};
use surely_term::{BinaryOp, Domain, Tags, Term, Terms, Var, Variable, Width, mask};

use crate::{BASE, LUCK};

/// A premise for some pairs of bases, each of which may also mention one variable that is no base.
struct Table(BTreeMap<(Var, Var), Term>);

impl Premises for Table {
    fn tags(&self) -> Tags {
        BASE
    }

    fn between(&self, a: Var, b: Var) -> Option<Term> {
        self.0.get(&(a.min(b), a.max(b))).copied()
    }
}

pub struct World {
    pub terms: Arc<Terms>,
    pub random: fastrand::Rng,
    pub vars: Vec<Var>,
    premises: Arc<Table>,
}

impl World {
    /// Variables of about nine bits in all, the first controlled and the second luck.
    pub fn new(seed: u64) -> Self {
        let terms = Arc::new(Terms::new());
        let mut random = fastrand::Rng::with_seed(seed);
        let widths: &[Width] = [&[4, 4][..], &[3, 3, 3], &[2, 3, 2, 2], &[1, 9], &[5, 4]][random.usize(..5)];
        let has_bases = random.u8(..3) == 0;
        let mut vars = Vec::new();
        for (index, &width) in widths.iter().enumerate() {
            let luck = if index == 1 || index > 1 && random.bool() { LUCK } else { Tags::NONE };
            let base = if has_bases && (index > 0 || widths.len() == 2) { BASE } else { Tags::NONE };
            let mut variable = Variable::new(format!("v{index}"), width).tagged(luck | base);
            if width > 2 && random.u8(..3) == 0 {
                let (low, high) = (random.u64(..=2), mask(width) - random.u64(..=3));
                variable.domain = Domain { low, high, alignment: random.u8(..2) };
            }
            variable.typical = random.u64(..=mask(width));
            vars.extend(terms.as_var(terms.declare(variable)));
        }

        let wide = |var| terms.zero_extend(terms.var(var), 12);
        let bases: Vec<Var> =
            vars.iter().copied().filter(|&var| terms.variable(var).tags.intersects(BASE)).collect();
        let mut table = BTreeMap::new();
        for (index, &a) in bases.iter().enumerate() {
            for &b in &bases[index + 1..] {
                let premise = match random.u8(..3) {
                    0 => terms.ne(wide(a), wide(b)),
                    1 => terms.ne(terms.add(wide(a), wide(vars[0])), terms.add_constant(wide(b), 1)),
                    _ => terms.ule(wide(a), terms.add_constant(wide(b), 2)),
                };
                table.insert((a, b), premise);
            }
        }
        Self { terms, random, vars, premises: Arc::new(Table(table)) }
    }

    /// Variables of full width, all luck, with no premises.
    pub fn wide(seed: u64) -> Self {
        let terms = Arc::new(Terms::new());
        let mapping = Domain { low: 0x5555_5555_4000, high: 0x5655_5555_3000, alignment: 12 };
        let variables =
            [Variable::new("a", 64), Variable::new("b", 32), Variable::new("c", 64).within(mapping)];
        let vars = variables
            .into_iter()
            .filter_map(|variable| terms.as_var(terms.declare(variable.tagged(LUCK))))
            .collect();
        Self {
            terms,
            random: fastrand::Rng::with_seed(seed),
            vars,
            premises: Arc::new(Table(BTreeMap::new())),
        }
    }

    pub fn solver(&self) -> Solver {
        Solver::new(self.terms.clone(), self.premises.clone(), Interrupt::new())
    }

    /// The premises of the bases in the roots, and of those that these bring in.
    pub fn premises(&self, roots: &[Term]) -> Term {
        let mut premises = Vec::new();
        for _ in &self.vars {
            let vars = self.terms.vars(&[roots, &premises].concat());
            let applies = |(a, b): &(Var, Var)| vars.contains(a) && vars.contains(b);
            premises = self
                .premises
                .0
                .iter()
                .filter(|(pair, _)| applies(pair))
                .map(|(_, &premise)| premise)
                .collect();
        }
        self.terms.all(premises)
    }

    /// Every assignment to some variables.
    pub fn assignments(&self, vars: &[Var], start: &Model) -> Vec<Model> {
        vars.iter().fold(vec![start.clone()], |models, &var| {
            let domain = self.terms.variable(var).domain;
            let values = (domain.low..=domain.high).filter(|&value| domain.contains(value));
            let extended = values.flat_map(|value| {
                models.iter().cloned().map(move |mut model| {
                    model.set(var, value);
                    model
                })
            });
            extended.collect()
        })
    }

    pub fn holds(&self, model: &Model, condition: Term) -> bool {
        model.evaluate(&self.terms, condition) == 1
    }

    pub fn respects_domains(&self, model: &Model) -> bool {
        model.iter().all(|(var, value)| self.terms.variable(var).domain.contains(value))
    }

    pub fn condition(&mut self, depth: u32) -> Term {
        let terms = self.terms.clone();
        match self.random.u8(..if depth == 0 { 5 } else { 11 }) {
            kind @ 0..5 => {
                let op = [BinaryOp::Eq, BinaryOp::Eq, BinaryOp::Eq, BinaryOp::Ult, BinaryOp::Slt]
                    [usize::from(kind)];
                let width = self.random.u8(2..7);
                let comparison = terms.binary(op, self.word(width, depth), self.word(width, depth / 2));
                if self.random.bool() { comparison } else { terms.not(comparison) }
            }
            5 | 6 => terms.and(self.condition(depth - 1), self.condition(depth - 1)),
            7 | 8 => terms.or(self.condition(depth - 1), self.condition(depth - 1)),
            9 => terms.ite(self.condition(depth - 1), self.condition(depth - 1), self.condition(depth - 1)),
            _ => self.word(1, depth),
        }
    }

    pub fn word(&mut self, width: Width, depth: u32) -> Term {
        use BinaryOp::*;
        let terms = self.terms.clone();
        let number = self.random.u64(..=mask(width));
        let below = depth.saturating_sub(1);
        match self.random.u8(..if depth == 0 { 4 } else { 13 }) {
            0 => terms.constant(width, number),
            1..4 => {
                let var = terms.var(self.vars[self.random.usize(..self.vars.len())]);
                self.resized(var, width)
            }
            4 | 5 => {
                let addends = [
                    (1, self.word(width, below)),
                    (self.random.u64(..=mask(width)), self.word(width, below)),
                ];
                terms.sum(width, number, addends)
            }
            6 => terms.not(self.word(width, below)),
            7 => terms.ite(self.condition(below), self.word(width, below), self.word(width, below)),
            8 if width > 1 => {
                let low = self.random.u8(1..width);
                terms.concat(self.word(width - low, below), self.word(low, below))
            }
            8 | 9 => {
                let other = self.random.u8(1..8);
                let word = self.word(other, below);
                self.resized(word, width)
            }
            _ => {
                let op =
                    [Mul, MulHigh, UDiv, URem, And, Or, Xor, Xor, Shl, LShr, AShr][self.random.usize(..11)];
                terms.binary(op, self.word(width, below), self.word(width, below))
            }
        }
    }

    fn resized(&mut self, term: Term, width: Width) -> Term {
        match self.terms.width(term).checked_sub(width) {
            Some(spare) => self.terms.extract(term, self.random.u8(..=spare), width),
            None if self.random.u8(..3) == 0 => self.terms.sign_extend(term, width),
            None => self.terms.zero_extend(term, width),
        }
    }
}
