//! Terms laid out flat, to be evaluated under many assignments.

use rustc_hash::FxHashMap;
use surely_term::{BinaryOp, Node, Term, Terms, Var, Width, mask, signed};

use crate::effort::{Meter, Result};

/// An operation on earlier slots of the tape.
enum Step {
    Constant(u64),
    Input(usize),
    Sum(u64, Box<[(u64, usize)]>),
    Not(usize),
    Binary(BinaryOp, Width, usize, usize),
    Extract(usize, u8),
    Concat(usize, Width, usize),
    SignExtend(usize, Width),
    Ite(usize, usize, usize),
}

/// Some terms and all their subterms, each with the value that it had in the last run.
pub(crate) struct Tape {
    /// Each with the mask of its result.
    steps: Vec<(Step, u64)>,
    slots: FxHashMap<Term, usize>,
    vars: Vec<Var>,
    values: Vec<u64>,
}

impl Tape {
    pub fn new(terms: &Terms, roots: &[Term], meter: &Meter) -> Result<Self> {
        let order = meter.post_order(terms, roots)?;
        let slots: FxHashMap<Term, usize> = order.iter().copied().zip(0..).collect();
        let mut vars = Vec::new();
        let step = |&term: &Term| {
            meter.poll()?;
            let step = match *terms.node(term) {
                Node::Constant(value) => Step::Constant(value),
                Node::Var(var) => {
                    vars.push(var);
                    Step::Input(vars.len() - 1)
                }
                Node::Sum { constant, ref addends } => {
                    Step::Sum(constant, addends.iter().map(|(factor, it)| (*factor, slots[it])).collect())
                }
                Node::Not(of) => Step::Not(slots[&of]),
                Node::Binary(op, a, b) => Step::Binary(op, terms.width(a), slots[&a], slots[&b]),
                Node::Extract { of, low } => Step::Extract(slots[&of], low),
                Node::Concat { high, low } => Step::Concat(slots[&high], terms.width(low), slots[&low]),
                Node::SignExtend(of) => Step::SignExtend(slots[&of], terms.width(of)),
                Node::Ite { condition, then, otherwise } => {
                    Step::Ite(slots[&condition], slots[&then], slots[&otherwise])
                }
            };
            Ok((step, mask(terms.width(term))))
        };
        let steps = order.iter().map(step).collect::<Result<_, _>>()?;
        Ok(Self { steps, slots, vars, values: vec![0; order.len()] })
    }

    /// The variables, in the order in which `run` takes their values.
    pub fn vars(&self) -> &[Var] {
        &self.vars
    }

    pub fn run(&mut self, inputs: &[u64]) {
        let values = &mut self.values;
        for (slot, (step, mask)) in self.steps.iter().enumerate() {
            let value = match *step {
                Step::Constant(value) => value,
                Step::Input(input) => inputs[input],
                Step::Sum(constant, ref addends) => {
                    addends.iter().fold(constant, |sum, &(factor, addend)| {
                        sum.wrapping_add(factor.wrapping_mul(values[addend]))
                    })
                }
                Step::Not(of) => !values[of],
                Step::Binary(op, width, a, b) => op.apply(width, values[a], values[b]),
                Step::Extract(of, low) => values[of] >> low,
                Step::Concat(high, shift, low) => values[high] << shift | values[low],
                Step::SignExtend(of, width) => signed(values[of], width) as u64,
                Step::Ite(condition, then, otherwise) => {
                    values[if values[condition] == 1 { then } else { otherwise }]
                }
            };
            values[slot] = value & mask;
        }
    }

    /// The value of one of the subterms in the last run.
    pub fn value(&self, term: Term) -> u64 {
        self.values[self.slots[&term]]
    }

    pub fn holds(&self, condition: Term) -> bool {
        self.value(condition) == 1
    }
}
