//! Conditions as a plain list of gates, for those who count their solutions.

use rustc_hash::FxHashMap;
use surely_term::{Term, Terms, Var};

use super::Blaster;
use super::gates::{Bit, Gate};
use crate::effort::{Budget, GaveUp, Interrupt, Meter, Stats};
use crate::model::Model;

/// The output of a gate, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wire {
    /// The gate's place in its circuit.
    pub gate: usize,
    /// Whether the output is flipped.
    pub is_negated: bool,
}

/// One gate of a [`Circuit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    /// A constant.
    False,
    /// The bit of a variable at a position. It is free: the circuit does not keep to the domain.
    Input(Var, u8),
    /// Whether both are true.
    And([Wire; 2]),
    /// Whether they differ.
    Xor([Wire; 2]),
    /// The second if the first, otherwise the third.
    Select([Wire; 3]),
    /// Whether at least two are true.
    Majority([Wire; 3]),
}

impl Logic {
    /// What the gate reads.
    pub fn operands(&self) -> &[Wire] {
        match self {
            Self::False | Self::Input(..) => &[],
            Self::And(operands) | Self::Xor(operands) => operands,
            Self::Select(operands) | Self::Majority(operands) => operands,
        }
    }
}

/// The gates that some conditions depend on. The bits that a variable's domain fixes are no inputs.
#[derive(Clone, Debug)]
pub struct Circuit {
    /// Each after its operands.
    pub gates: Vec<Logic>,
    /// One for each condition.
    pub outputs: Vec<Wire>,
    /// How many gates were built, needed or not.
    pub cost: u64,
}

impl Circuit {
    /// The circuit of `conditions`, and after them of whether each of `bounded` lies in its domain.
    pub fn new(
        terms: &Terms,
        conditions: &[Term],
        bounded: &[Var],
        budget: Budget,
        interrupt: &Interrupt,
    ) -> Result<Self, GaveUp> {
        let mut stats = Stats::default();
        let (mut meter, mut blaster) =
            (Meter::new(budget, interrupt, &mut stats), Blaster::new(terms, Model::default()));
        let mut outputs = Vec::new();
        for &condition in conditions {
            blaster.blast(condition, &mut meter)?;
            outputs.push(blaster.words[&condition][0]);
        }
        for &var in bounded {
            let (term, domain) = (terms.var(var), terms.variable(var).domain);
            blaster.blast(term, &mut meter)?;
            let steps = (domain.low >> domain.alignment, domain.high >> domain.alignment);
            outputs.push(blaster.gates.within(&blaster.words[&term][domain.alignment.into()..], &[steps]));
        }
        Ok(blaster.circuit_of(&outputs))
    }
}

impl Blaster<'_> {
    fn circuit_of(&self, outputs: &[Bit]) -> Circuit {
        let mut inputs = FxHashMap::default();
        for &var in &self.vars {
            let word = self.words[&self.terms.var(var)].iter().zip(0..);
            inputs.extend(word.map(|(bit, position)| (bit.gate(), Logic::Input(var, position))));
        }
        let (mut places, mut gates) = (vec![0; self.gates.len()], vec![Logic::False]);
        let wire =
            |places: &[usize], bit: Bit| Wire { gate: places[bit.gate()], is_negated: bit.is_negated() };
        for bit in self.gates.cone(outputs) {
            let wire = |operand| wire(&places, operand);
            gates.push(match self.gates.get(bit) {
                Gate::Input => inputs[&bit.gate()],
                Gate::And(operands) => Logic::And(operands.map(wire)),
                Gate::Xor(operands) => Logic::Xor(operands.map(wire)),
                Gate::Select(operands) => Logic::Select(operands.map(wire)),
                Gate::Majority(operands) => Logic::Majority(operands.map(wire)),
            });
            places[bit.gate()] = gates.len() - 1;
        }
        let outputs = outputs.iter().map(|&bit| wire(&places, bit)).collect();
        Circuit { gates, outputs, cost: self.gates.len() as u64 }
    }
}
