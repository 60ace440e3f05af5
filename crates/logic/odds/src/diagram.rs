//! A circuit as binary decision diagrams, built within an allowance.

use biodivine_lib_bdd::op_function::{and, or, xor};
use biodivine_lib_bdd::{Bdd, BddVariable, BddVariableSet};
use rustc_hash::FxHashMap;
use surely_solver::{Bit, Circuit, Gate, GaveUp};
use surely_term::Var;

use crate::bounds::Tally;
use crate::order::{Direction, order};
use crate::space::Space;
use crate::{Counter, Result};

/// The library numbers its variables with 16 bits.
const MOST_LEVELS: usize = 1 << 14;
/// What an operation costs besides its nodes.
const STEPS_PER_OPERATION: u64 = 4;

type Operation = fn(Option<bool>, Option<bool>) -> Option<bool>;

pub(crate) struct Diagrams {
    /// The bit that each level decides on. One more level, which is free, lies below them.
    pub levels: Vec<(Var, u8)>,
    pub variables: BddVariableSet,
    /// The runs that count.
    pub runs: Bdd,
    /// Those of them that hit.
    pub hits: Bdd,
    /// Those that miss.
    pub misses: Bdd,
    /// The levels that the outcomes depend on.
    deciding: Vec<BddVariable>,
}

impl Diagrams {
    pub fn tally(&self) -> Tally {
        let [hits, misses, runs] = [&self.hits, &self.misses, &self.runs].map(Bdd::exact_cardinality);
        Tally { hits, misses, runs }
    }

    pub fn deciding_variables(&self) -> Vec<Var> {
        self.deciding.iter().map(|level| self.levels[level.to_index()].0).collect()
    }
}

pub(crate) fn diagrams(counter: &mut Counter, space: &Space, direction: Direction) -> Result<Diagrams> {
    let Circuit { gates, inputs, .. } = &space.circuit;
    counter.renew_allowance();
    if gates.len() as u64 * STEPS_PER_OPERATION > counter.allowance || inputs.len() > MOST_LEVELS {
        return Err(GaveUp::OverBudget);
    }
    let levels = order(counter, space, direction);
    let level_of: FxHashMap<(Var, u8), usize> = levels.iter().copied().zip(0..).collect();
    let variables = BddVariableSet::new_anonymous(levels.len() as u16 + 1);
    let mut built = vec![variables.mk_false()];
    for (index, gate) in gates.iter().enumerate().skip(1) {
        let mut apply = |operation, a: &Bdd, b: &Bdd| apply(counter, operation, a, b);
        let read = |bit| read(&built, bit);
        built.push(match *gate {
            Gate::Input => variables.mk_var(BddVariable::from_index(level_of[&inputs[&index]])),
            Gate::And([a, b]) => apply(and, &read(a), &read(b))?,
            Gate::Xor([a, b]) => apply(xor, &read(a), &read(b))?,
            Gate::Select(operands) => {
                let [condition, then, otherwise] = operands.map(read);
                let sides = [apply(and, &condition, &then)?, apply(and, &condition.not(), &otherwise)?];
                apply(or, &sides[0], &sides[1])?
            }
            Gate::Majority(operands) => {
                let mut operands = operands.map(read);
                operands.sort_by_key(Bdd::size);
                let [a, b, largest] = operands;
                let (both, either) = (apply(and, &a, &b)?, apply(or, &a, &b)?);
                let helped = apply(and, &either, &largest)?;
                apply(or, &both, &helped)?
            }
        });
    }
    let mut runs = variables.mk_true();
    for &requirement in space.requirements() {
        runs = apply(counter, and, &runs, &read(&built, requirement))?;
    }
    let [hits, misses] = space.outcomes().map(|bit| read(&built, bit));
    let deciding = hits.support_set().into_iter().chain(misses.support_set()).collect();
    let (hits, misses) = (apply(counter, and, &hits, &runs)?, apply(counter, and, &misses, &runs)?);
    Ok(Diagrams { levels, variables, runs, hits, misses, deciding })
}

pub(crate) fn apply(counter: &mut Counter, operation: Operation, a: &Bdd, b: &Bdd) -> Result<Bdd> {
    let left = counter.steps_left();
    // A small result can take as many steps as there are pairs of nodes, so a dry run bounds them.
    let steps = match (a.size() * b.size()) as u64 > left {
        true => Bdd::check_binary_op(left as usize, a, b, operation).map_or(left, |(_, tasks)| tasks as u64),
        false => 0,
    };
    counter.spend(steps + STEPS_PER_OPERATION)?;
    let result = Bdd::binary_op(a, b, operation);
    counter.spend(a.size().max(b.size()).max(result.size()) as u64)?;
    Ok(result)
}

fn read(built: &[Bdd], bit: Bit) -> Bdd {
    if bit.is_negated() { built[bit.gate()].not() } else { built[bit.gate()].clone() }
}
