//! The bit-blaster: terms become words of gates, and gates become clauses for the SAT solver.

mod algebra;
mod circuit;
mod clauses;
mod enumeration;
mod gates;
mod light;
mod sat;
mod search;
#[cfg(test)]
mod tests;
mod words;

use rustc_hash::FxHashMap;
use surely_term::{BinaryOp, Node, Term, Terms, Var};

pub use self::circuit::Circuit;
use self::gates::Gates;
pub use self::gates::{Bit, Gate};
use self::search::Requirements;
use self::words::Word;
use crate::effort::{Meter, Result};
use crate::model::Model;
use crate::restriction::{COMPARISON_DEPTH, when_true};
use crate::values::Values;

/// One incremental problem. Every variable that it meets is held to its domain.
pub(crate) struct Blaster<'t> {
    terms: &'t Terms,
    /// The solution stays close to these values.
    hints: Model,
    gates: Gates,
    charged: usize,
    words: FxHashMap<Term, Word>,
    vars: Vec<Var>,
    /// The values that are left to some variables.
    limits: FxHashMap<Term, Values>,
    requirements: Requirements,
}

impl<'t> Blaster<'t> {
    pub fn new(terms: &'t Terms, hints: Model) -> Self {
        Self {
            terms,
            hints,
            gates: Gates::new(),
            charged: 1,
            words: FxHashMap::default(),
            vars: Vec::new(),
            limits: FxHashMap::default(),
            requirements: Requirements::default(),
        }
    }

    /// Makes a constant of a variable that no term has mentioned yet.
    pub fn pin(&mut self, var: Var, value: u64) {
        let variable = self.terms.variable(var);
        self.requirements.require(Bit::constant(variable.domain.contains(value)));
        self.words.insert(self.terms.var(var), words::constant(value, variable.width.into()));
        self.vars.push(var);
    }

    /// Holds a variable that no term has mentioned yet to some values, if one ever does. A comparison that they
    /// settle is a constant, so a condition on all of a long string shrinks to the bytes that are still open.
    pub fn limit(&mut self, var: Term, values: Values) {
        self.limits.insert(var, values);
    }

    /// Whether solutions give the variable a value.
    pub fn has_met(&self, var: Term) -> bool {
        self.words.contains_key(&var)
    }

    fn settled(&self, term: Term) -> Option<bool> {
        if self.limits.is_empty() || self.terms.width(term) > 1 || self.terms.depth(term) > COMPARISON_DEPTH {
            return None;
        }
        let (subject, values) = when_true(self.terms, term, 0);
        self.limits.get(&subject).filter(|_| subject != term)?.settles(&values)
    }

    pub fn require(&mut self, condition: Term, meter: &mut Meter) -> Result<()> {
        self.restrict(condition, &Values::only(1), meter)
    }

    pub fn restrict(&mut self, term: Term, values: &Values, meter: &mut Meter) -> Result<()> {
        let within = self.within(term, values, meter)?;
        self.requirements.require(within);
        Ok(())
    }

    /// The bit that says that a term has one of the values.
    pub fn within(&mut self, term: Term, values: &Values, meter: &mut Meter) -> Result<Bit> {
        self.blast(term, meter)?;
        Ok(self.gates.within(&self.words[&term], values.intervals()))
    }

    /// A term's bits, which later solutions give a value.
    pub fn observe(&mut self, term: Term, meter: &mut Meter) -> Result<Word> {
        self.blast(term, meter)?;
        self.requirements.observe(&self.words[&term]);
        Ok(self.words[&term].clone())
    }

    /// Whether the requirements can hold together with the assumptions, which last for this call only.
    pub fn solve(&mut self, assumptions: &[Bit], meter: &mut Meter) -> Result<bool> {
        if self.requirements.is_absurd(assumptions) {
            return Ok(false);
        }
        self.charge(meter)?;
        self.requirements.solve(&mut self.gates, assumptions, meter)
    }

    /// The value of an observed word, straight after `solve` found a solution.
    pub fn value(&self, word: &[Bit]) -> u64 {
        let is_set = |bit| self.requirements.value(&self.gates, bit);
        word.iter().rev().fold(0, |value, &bit| value << 1 | u64::from(is_set(bit)))
    }

    /// The values of the variables, straight after `solve` found a solution.
    pub fn solution(&self) -> impl Iterator<Item = (Var, u64)> {
        self.vars.iter().map(|&var| (var, self.value(&self.words[&self.terms.var(var)])))
    }

    fn charge(&mut self, meter: &mut Meter) -> Result<()> {
        let charged = std::mem::replace(&mut self.charged, self.gates.len());
        meter.charge_gates((self.charged - charged) as u64)
    }

    fn blast(&mut self, root: Term, meter: &mut Meter) -> Result<()> {
        let mut pending = vec![(root, false)];
        while let Some((term, operands_done)) = pending.pop() {
            if operands_done {
                let mut word = self.circuit(term);
                self.use_known_bits(term, &mut word);
                self.words.insert(term, word);
            } else if !self.words.contains_key(&term) {
                if let Some(value) = self.settled(term) {
                    self.words.insert(term, vec![Bit::constant(value)]);
                    continue;
                }
                pending.push((term, true));
                pending.extend(self.terms.node(term).operands().rev().map(|operand| (operand, false)));
            }
            self.charge(meter)?;
        }
        Ok(())
    }

    fn use_known_bits(&self, term: Term, word: &mut [Bit]) {
        let known = self.terms.known_bits(term);
        for (position, bit) in word.iter_mut().enumerate() {
            if known.known() >> position & 1 == 1 {
                *bit = Bit::constant(known.ones >> position & 1 == 1);
            }
        }
    }

    fn variable(&mut self, var: Var) -> Word {
        let variable = self.terms.variable(var);
        let (domain, hint) = (variable.domain, self.hints.get(self.terms, var));
        let mut word = vec![Bit::FALSE; domain.alignment.into()];
        word.extend((domain.alignment..variable.width).map(|at| self.gates.input(hint >> at & 1 == 1)));
        self.use_known_bits(self.terms.var(var), &mut word);
        self.requirements.require(self.gates.in_domain(&word, domain));
        if let Some(values) = self.limits.get(&self.terms.var(var)) {
            self.requirements.require(self.gates.within(&word, values.intervals()));
        }
        self.vars.push(var);
        word
    }

    /// The circuit of a term whose operands have theirs.
    fn circuit(&mut self, term: Term) -> Word {
        let width = usize::from(self.terms.width(term));
        let (gates, words) = (&mut self.gates, &self.words);
        match *self.terms.node(term) {
            Node::Constant(value) => words::constant(value, width),
            Node::Var(var) => self.variable(var),
            Node::Sum { constant, ref addends } => {
                // The constant goes last, so that sums which differ only in it share the rest.
                let mut total = words::constant(0, width);
                for (factor, addend) in addends {
                    gates.add_multiple(&mut total, *factor, &words[addend]);
                }
                gates.add_multiple(&mut total, 1, &words::constant(constant, width));
                total
            }
            Node::Not(of) => words::flipped(&words[&of]),
            Node::Binary(op, a, b) => binary(gates, op, &words[&a], &words[&b]),
            Node::Extract { of, low } => words[&of][low.into()..][..width].to_vec(),
            Node::Concat { high, low } => [&words[&low][..], &words[&high]].concat(),
            Node::SignExtend(of) => {
                let mut word = words[&of].clone();
                word.resize(width, word[word.len() - 1]);
                word
            }
            Node::Ite { condition, then, otherwise } => {
                gates.select_word(words[&condition][0], &words[&then], &words[&otherwise])
            }
        }
    }
}

fn binary(gates: &mut Gates, op: BinaryOp, a: &[Bit], b: &[Bit]) -> Word {
    let width = a.len();
    match op {
        BinaryOp::Mul => gates.multiply(a, b, width),
        BinaryOp::MulHigh => gates.multiply(a, b, 2 * width).split_off(width),
        BinaryOp::UDiv => gates.divide(a, b).0,
        BinaryOp::URem => gates.divide(a, b).1,
        BinaryOp::And => gates.bitwise(a, b, Gates::and),
        BinaryOp::Or => gates.bitwise(a, b, Gates::or),
        BinaryOp::Xor => gates.bitwise(a, b, Gates::xor),
        BinaryOp::Shl => gates.shift_left(a, b),
        BinaryOp::LShr => gates.shift_right(a, b, Bit::FALSE),
        BinaryOp::AShr => gates.shift_right(a, b, a[width - 1]),
        BinaryOp::Eq => vec![gates.equal(a, b)],
        BinaryOp::Ult => vec![gates.below(a, b)],
        BinaryOp::Slt => vec![gates.less(a, b)],
    }
}
