//! Which method solves a circuit: enumeration if it is tiny, else the SAT solver, with help if that stalls.

use fastrand::Rng;

use super::algebra::{Linearisation, parities};
use super::clauses::Clauses;
use super::enumeration::Enumeration;
use super::gates::{Bit, Gates};
use crate::effort::{GaveUp, Meter, Result, STEPS_PER_CONFLICT};

/// Trying every value of this many inputs takes less time than handing the gates to the SAT solver.
const FEW_INPUTS: usize = 15;
/// With more inputs, this many passes still cost little beside that, and find any solution that is common.
const FEW_PASSES: usize = 4;
/// The SAT solver remembers what it learns, so it takes over a problem that is solved more often than this.
const FEW_CALLS: usize = 8;
/// With more inputs than this, enumeration has no hope.
const MOST_INPUTS: usize = 34;
/// Inputs are drawn at random only after this many conflicts, since the SAT solver's solutions stay nearer the hints.
const BEFORE_DRAWS: u64 = 200;
/// For each such pass, the logarithm of how seldom an input differs from its hint.
const RARITIES: [u32; 8] = [5, 4, 3, 3, 2, 2, 1, 1];
/// The conflicts that the SAT solver has to itself, and the length of the first turn after that.
const FIRST_TURN: u64 = 4000;

/// A search for values of the inputs that goes in small steps, so that it can take turns with another.
pub(super) trait Search {
    /// What one more step finds, and its cost, in units of building a gate.
    fn step(&mut self, gates: &Gates) -> (Step, usize);
}

pub(super) enum Step {
    Unfinished,
    /// Inputs or their negations, which may all be true in a solution.
    Candidate(Vec<Bit>),
    /// No solution exists, unless it extends some candidate.
    Exhausted,
}

/// Bits that must be true, and the last solution.
#[derive(Default)]
pub(super) struct Requirements {
    required: Vec<Bit>,
    /// How many of them the SAT solver has heard of.
    encoded: usize,
    /// Bits that will be read, until the SAT solver hears of them.
    observed: Vec<Bit>,
    calls: usize,
    /// Made on first use, since many problems are settled in less time than that takes.
    clauses: Option<Clauses>,
    /// The value of each gate in the last solution, for as long as there are no clauses.
    values: Vec<bool>,
}

impl Requirements {
    pub fn require(&mut self, bit: Bit) {
        if bit != Bit::TRUE {
            self.required.push(bit);
        }
    }

    pub fn observe(&mut self, bits: &[Bit]) {
        self.observed.extend(bits);
    }

    /// Whether constants alone show that there is no solution.
    pub fn is_absurd(&self, assumptions: &[Bit]) -> bool {
        self.required[self.encoded..].contains(&Bit::FALSE) || assumptions.contains(&Bit::FALSE)
    }

    /// The value of an input or an observed bit, straight after `solve` found a solution.
    pub fn value(&self, gates: &Gates, bit: Bit) -> bool {
        match &self.clauses {
            Some(clauses) => clauses.value(gates, bit),
            None => self.values[bit.gate()] != bit.is_negated(),
        }
    }

    /// Whether the requirements can hold together with the assumptions, which last for this call only.
    pub fn solve(&mut self, gates: &mut Gates, assumptions: &[Bit], meter: &mut Meter) -> Result<bool> {
        self.calls += 1;
        if self.clauses.is_none()
            && self.calls <= FEW_CALLS
            && let Some(mut search) =
                Enumeration::new(gates, [&self.required, assumptions].concat(), usize::MAX)
        {
            for _ in 0..if search.inputs() <= FEW_INPUTS { usize::MAX } else { FEW_PASSES } {
                meter.poll()?;
                match search.step(gates).0 {
                    Step::Unfinished => {}
                    Step::Exhausted => return Ok(false),
                    Step::Candidate(inputs) => {
                        self.values = gates.run(&inputs);
                        return Ok(true);
                    }
                }
            }
        }
        if let Some(answer) = self.ask_sat(gates, assumptions, BEFORE_DRAWS, meter)? {
            return Ok(answer);
        }
        if self.draw(gates, assumptions, meter)? {
            return Ok(true);
        }
        match self.ask_sat(gates, assumptions, FIRST_TURN - BEFORE_DRAWS, meter)? {
            Some(answer) => Ok(answer),
            None => self.solve_hard(gates, assumptions, meter),
        }
    }

    /// Whether random inputs give a solution. A test of a hash is hard to solve for, however often it holds.
    fn draw(&mut self, gates: &Gates, assumptions: &[Bit], meter: &mut Meter) -> Result<bool> {
        let (wanted, mut rng) = ([&self.required, assumptions].concat(), Rng::with_seed(0));
        let Some(mut search) = Enumeration::new(gates, wanted, usize::MAX) else { return Ok(false) };
        for rarity in RARITIES {
            let (step, cost) = search.draw(gates, rarity, &mut rng);
            meter.charge(cost as u64)?;
            if let Step::Candidate(inputs) = step {
                let answer = self.ask_sat(gates, &[&inputs[..], assumptions].concat(), FIRST_TURN, meter)?;
                return Ok(answer == Some(true));
            }
        }
        Ok(false)
    }

    /// Gives the SAT solver what elimination finds, and lets it take turns with a search if one applies.
    fn solve_hard(&mut self, gates: &mut Gates, assumptions: &[Bit], meter: &mut Meter) -> Result<bool> {
        let wanted = [&self.required, assumptions].concat();
        let mut assumptions = assumptions.to_vec();
        for members in parities(gates, &wanted, meter)? {
            assumptions.push(!members.into_iter().rfold(Bit::FALSE, |sum, member| gates.xor(sum, member)));
        }
        let mut search: Option<Box<dyn Search>> = match Linearisation::new(gates, &wanted, meter)? {
            Some(search) => Some(Box::new(search)),
            None => Enumeration::new(gates, wanted, MOST_INPUTS).map(|search| Box::new(search) as _),
        };
        let mut turn = FIRST_TURN;
        loop {
            if let Some(answer) = self.ask_sat(gates, &assumptions, turn, meter)? {
                return Ok(answer);
            }
            let mut steps = turn.saturating_mul(STEPS_PER_CONFLICT);
            while let Some(running) = search.as_mut().filter(|_| steps > 0) {
                let (step, cost) = running.step(gates);
                meter.charge(cost as u64)?;
                steps = steps.saturating_sub(cost as u64);
                let inputs = match step {
                    Step::Unfinished => continue,
                    Step::Exhausted => return Ok(false),
                    Step::Candidate(inputs) => inputs,
                };
                match self.ask_sat(gates, &[&inputs[..], &assumptions].concat(), FIRST_TURN, meter)? {
                    Some(true) => return Ok(true),
                    Some(false) => {}
                    // What the search leaves open is the hard part.
                    None => search = None,
                }
            }
            turn = turn.saturating_add(turn / 2);
        }
    }

    /// The SAT solver's answer, if it has one within so many conflicts.
    fn ask_sat(
        &mut self,
        gates: &Gates,
        assumptions: &[Bit],
        conflicts: u64,
        meter: &mut Meter,
    ) -> Result<Option<bool>> {
        let clauses = self.clauses.get_or_insert_default();
        for &bit in &self.required[self.encoded..] {
            clauses.require(gates, bit, meter)?;
        }
        self.encoded = self.required.len();
        for bit in self.observed.drain(..) {
            clauses.encode(gates, bit, meter)?;
        }
        let left = meter.conflicts_left();
        match clauses.solve(gates, assumptions, conflicts.min(left), meter)? {
            None if left <= conflicts => Err(GaveUp::OverBudget),
            answer => Ok(answer),
        }
    }
}

#[cfg(test)]
mod tests;
