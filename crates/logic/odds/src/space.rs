//! The runs that count, and their outcomes, as a circuit.

use rustc_hash::FxHashMap;
use surely_solver::{Bit, Budget, Circuit, GaveUp, Model};
use surely_term::{Term, Var};

use crate::{Counter, Outcomes, Result};

/// A circuit is the least that any method needs, so it may take this many allowances.
const CIRCUIT_ALLOWANCES: u64 = 12;
/// The low bits of an address count as uniform if they repeat this often within its window.
const LEAST_PERIODS: u64 = 16;
/// Premises tie each base to every other.
const MOST_BASES: usize = 64;

pub(crate) struct Space {
    /// Its outputs are the hits, the misses, and then conditions that a run must all meet to count.
    pub circuit: Circuit,
    /// The terms that it was made of.
    pub roots: [Term; 3],
    /// The variables that the circuit holds to their domains.
    pub bounded: Vec<Var>,
}

impl Space {
    pub fn outcomes(&self) -> [Bit; 2] {
        [self.circuit.outputs[0], self.circuit.outputs[1]]
    }

    pub fn requirements(&self) -> &[Bit] {
        &self.circuit.outputs[2..]
    }

    pub fn inputs(&self) -> impl Iterator<Item = (Var, u8)> {
        self.circuit.inputs.values().copied()
    }

    /// The variables that the outcomes read.
    pub fn deciding_variables(&self) -> Vec<Var> {
        self.circuit.variables_of(&self.outcomes())
    }
}

/// The runs on one trigger, or on all.
pub(crate) fn space(counter: &mut Counter, outcomes: Outcomes, trigger: Option<&Model>) -> Result<Space> {
    let (terms, base_tags) = (counter.terms, counter.premises.tags());
    let mut fixing = trigger.map(|trigger| counter.fixing(trigger));
    let mut fix = |term| fixing.as_mut().map_or(term, |fixing| fixing.apply(term));
    let open =
        [outcomes.hits, terms.and(outcomes.misses, terms.not(outcomes.hits)), terms.not(outcomes.excluded)];
    let mut roots = open.map(&mut fix);

    let mut cyclic = Vec::new();
    if open.iter().any(|&root| terms.tags(root).intersects(base_tags)) {
        let mut bases = terms.vars(&open);
        bases.retain(|&var| terms.variable(var).tags.intersects(base_tags));
        let highest = highest_bits(counter, &roots)?;
        (cyclic, bases) = bases.into_iter().partition(|&base| is_cyclic(counter, base, highest.get(&base)));
        if bases.len() > MOST_BASES {
            return Err(GaveUp::OverBudget);
        }
        for (index, &first) in bases.iter().enumerate() {
            let premises =
                bases[..index].iter().filter_map(|&second| counter.premises.between(first, second));
            roots[2] = terms.and(roots[2], fix(terms.all(premises)));
        }
    }
    let mut bounded = terms.vars(&roots);
    bounded.retain(|var| terms.variable(*var).is_restricted() && cyclic.binary_search(var).is_err());
    Ok(Space { circuit: circuit(counter, &roots, &bounded)?, roots, bounded })
}

/// The runs that meet a condition or do not, with every variable in its domain and no premise.
pub(crate) fn plain_space(counter: &mut Counter, condition: Term) -> Result<Space> {
    let roots = [condition, counter.terms.not(condition), Term::TRUE];
    let bounded = counter.terms.vars(&roots);
    Ok(Space { circuit: circuit(counter, &roots, &bounded)?, roots, bounded })
}

/// For each variable, the highest bit that the conditions read.
fn highest_bits(counter: &mut Counter, conditions: &[Term]) -> Result<FxHashMap<Var, u8>> {
    let mut highest = FxHashMap::default();
    for (var, position) in circuit(counter, conditions, &[])?.inputs.into_values() {
        highest.entry(var).and_modify(|other| *other = position.max(*other)).or_insert(position);
    }
    Ok(highest)
}

/// Whether a base is luck of which only low bits are read, so that it does not matter where it lies.
fn is_cyclic(counter: &Counter, base: Var, highest: Option<&u8>) -> bool {
    let window = counter.terms.variable(base).domain;
    let size = (window.high - window.low).saturating_add(1 << window.alignment);
    counter.is_luck(base) && highest.is_none_or(|&highest| size >> highest >= 2 * LEAST_PERIODS)
}

fn circuit(counter: &mut Counter, conditions: &[Term], bounded: &[Var]) -> Result<Circuit> {
    let most = counter.allowance.saturating_mul(CIRCUIT_ALLOWANCES);
    let circuit = Circuit::new(counter.terms, conditions, bounded, Budget::gates(most), counter.interrupt);
    counter.charge(circuit.as_ref().map_or(most, |circuit| circuit.cost))?;
    circuit
}
