//! Conditions as a plain list of gates, for those who count their solutions.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use surely_term::{Term, Terms, Var};

use super::Blaster;
use super::gates::{Bit, Gate, cone};
use crate::effort::{Budget, Interrupt, Meter, Result, Stats};
use crate::model::Model;

/// The gates that some conditions depend on. The bits that a variable's domain fixes are no inputs.
#[derive(Clone, Debug)]
pub struct Circuit {
    /// Each after its operands.
    pub gates: Vec<Gate>,
    /// For each input, by its gate: a variable, and a bit of it. The circuit does not keep to the domain.
    pub inputs: BTreeMap<usize, (Var, u8)>,
    /// One for each condition.
    pub outputs: Vec<Bit>,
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
    ) -> Result<Self> {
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
            outputs.push(blaster.gates.in_domain(&blaster.words[&term], domain));
        }
        Ok(blaster.circuit_of(&outputs))
    }

    /// The variables that some bits depend on, once for each input.
    pub fn variables_of(&self, roots: &[Bit]) -> Vec<Var> {
        cone(&self.gates, roots).filter_map(|bit| Some(self.inputs.get(&bit.gate())?.0)).collect()
    }
}

impl Blaster<'_> {
    fn circuit_of(&self, outputs: &[Bit]) -> Circuit {
        let mut meanings = FxHashMap::default();
        for &var in &self.vars {
            let word = self.words[&self.terms.var(var)].iter().zip(0..);
            meanings.extend(word.map(|(bit, position)| (bit.gate(), (var, position))));
        }
        let (mut gates, mut inputs) = (vec![Gate::Input], BTreeMap::new());
        let mut places = vec![Bit::FALSE; self.gates.len()];
        let moved = |places: &[Bit], bit: Bit| places[bit.gate()].negated_if(bit.is_negated());
        for bit in self.gates.cone(outputs) {
            places[bit.gate()] = Bit::of_gate(gates.len());
            let mut gate = self.gates.get(bit);
            match &mut gate {
                Gate::Input => _ = inputs.insert(gates.len(), meanings[&bit.gate()]),
                Gate::And(pair) | Gate::Xor(pair) => *pair = pair.map(|it| moved(&places, it)),
                Gate::Select(three) | Gate::Majority(three) => *three = three.map(|it| moved(&places, it)),
            }
            gates.push(gate);
        }
        let outputs = outputs.iter().map(|&bit| moved(&places, bit)).collect();
        Circuit { gates, inputs, outputs, cost: self.gates.len() as u64 }
    }
}
