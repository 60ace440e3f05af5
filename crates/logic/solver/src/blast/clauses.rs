//! Gates as clauses. Only the gates that a requirement depends on ever reach the SAT solver.

use super::gates::{Bit, Gate, Gates};
use super::sat::Sat;
use crate::effort::{Meter, Result};

/// The SAT solver, and which of its variables stands for each gate.
///
/// A variable is true when its gate agrees with the hints. So the solver's first guess is a consistent run
/// of the circuit, and its solutions stay close to the hints.
#[derive(Default)]
pub(super) struct Clauses {
    sat: Sat,
    /// By gate; zero if the gate is not encoded.
    variables: Vec<i32>,
    count: i32,
}

impl Clauses {
    /// Makes the bit true in every solution from now on.
    pub fn require(&mut self, gates: &Gates, bit: Bit, meter: &Meter) -> Result<()> {
        self.encode(gates, bit, meter)?;
        self.add(gates, [bit]);
        Ok(())
    }

    pub fn solve(
        &mut self,
        gates: &Gates,
        assumptions: &[Bit],
        conflicts: u64,
        meter: &mut Meter,
    ) -> Result<Option<bool>> {
        for &bit in assumptions {
            self.encode(gates, bit, meter)?;
        }
        let literals: Vec<i32> = assumptions.iter().map(|&bit| self.literal(gates, bit)).collect();
        self.sat.solve(&literals, conflicts, meter)
    }

    /// The value in the last solution of an input or an encoded gate.
    pub fn value(&self, gates: &Gates, bit: Bit) -> bool {
        let variable = self.variables.get(bit.gate()).copied().unwrap_or(0);
        gates.hint(bit) == (variable == 0 || self.sat.value(variable))
    }

    fn literal(&self, gates: &Gates, bit: Bit) -> i32 {
        let variable = self.variables[bit.gate()];
        if gates.hint(bit) { variable } else { -variable }
    }

    fn add<const N: usize>(&mut self, gates: &Gates, clause: [Bit; N]) {
        self.sat.add_clause(&clause.map(|bit| self.literal(gates, bit)));
    }

    /// Encodes the gate behind a bit, and all that it depends on.
    pub fn encode(&mut self, gates: &Gates, root: Bit, meter: &Meter) -> Result<()> {
        self.variables.resize(gates.len(), 0);
        let mut pending = vec![root];
        while let Some(&bit) = pending.last() {
            meter.poll()?;
            let gate = gates.get(bit);
            if let Some(&operand) = gate.operands().iter().find(|operand| self.variables[operand.gate()] == 0)
            {
                pending.push(operand);
                continue;
            }
            pending.pop();
            if self.variables[bit.gate()] == 0 {
                self.count += 1;
                self.variables[bit.gate()] = self.count;
                self.define(gates, bit.negated_if(bit.is_negated()), gate);
            }
        }
        Ok(())
    }

    fn define(&mut self, gates: &Gates, out: Bit, gate: Gate) {
        match gate {
            Gate::Input if out == Bit::FALSE => self.add(gates, [Bit::TRUE]),
            // The tautology makes the variable known to the solver, which then gives it its default value.
            Gate::Input => self.add(gates, [out, !out]),
            Gate::And([a, b]) => {
                self.add(gates, [!out, a]);
                self.add(gates, [!out, b]);
                self.add(gates, [out, !a, !b]);
            }
            Gate::Xor([a, b]) => {
                for clause in [[!out, a, b], [!out, !a, !b], [out, !a, b], [out, a, !b]] {
                    self.add(gates, clause);
                }
            }
            Gate::Select([condition, then, otherwise]) => {
                for (chosen, operand) in [(condition, then), (!condition, otherwise)] {
                    self.add(gates, [!chosen, !operand, out]);
                    self.add(gates, [!chosen, operand, !out]);
                }
            }
            Gate::Majority([a, b, c]) => {
                for (first, second) in [(a, b), (a, c), (b, c)] {
                    self.add(gates, [!first, !second, out]);
                    self.add(gates, [first, second, !out]);
                }
            }
        }
    }
}
