//! Running a circuit on every input, hundreds at a time.

use std::array::from_fn;

use fastrand::Rng;

use super::gates::{Bit, Gate, Gates};
use super::search::{Search, Step};

/// A gate's value in each run of a pass.
type Lanes = [u64; 8];

/// A pass covers every value of this many inputs.
const INPUTS_PER_PASS: usize = 9;

/// How many gates can be run in the time that it takes to build one.
const GATES_PER_STEP: usize = 128;

/// Looks for inputs that make some bits true, counting away from the hints.
pub(super) struct Enumeration {
    wanted: Vec<Bit>,
    inputs: Vec<Bit>,
    /// The other gates that matter, each after its operands.
    cone: Vec<Bit>,
    /// By gate, from the first pass on.
    values: Vec<Lanes>,
    pass: u64,
}

impl Enumeration {
    /// A search, if the `wanted` bits depend on at most `most_inputs` inputs.
    pub fn new(gates: &Gates, wanted: Vec<Bit>, most_inputs: usize) -> Option<Self> {
        let (inputs, cone): (Vec<Bit>, _) =
            gates.cone(&wanted).partition(|&bit| gates.get(bit) == Gate::Input);
        (inputs.len() <= most_inputs).then(|| Self { wanted, inputs, cone, values: Vec::new(), pass: 0 })
    }

    pub fn inputs(&self) -> usize {
        self.inputs.len()
    }

    /// Tries inputs at random, each of which differs from its hint in one run of 2^`rarity`.
    pub fn draw(&mut self, gates: &Gates, rarity: u32, rng: &mut Rng) -> (Step, usize) {
        self.run(gates, |_, _| (0..rarity).fold(!0, |flips, _| flips & rng.u64(..)))
    }

    /// One pass. `flips` gives the runs in which an input differs from its hint, by its position and their word.
    fn run(&mut self, gates: &Gates, mut flips: impl FnMut(usize, usize) -> u64) -> (Step, usize) {
        let values = &mut self.values;
        values.resize(gates.len(), Lanes::default());
        for (position, &input) in self.inputs.iter().enumerate() {
            values[input.gate()] = from_fn(|word| flips(position, word) ^ everywhere(gates.hint(input)));
        }
        for &bit in &self.cone {
            values[bit.gate()] = gates.get(bit).apply(|operand| operand.read(values));
        }
        let wanted = self.wanted.iter().map(|bit| bit.read(values));
        let hits: Lanes = wanted.fold([!0; 8], |all, one| from_fn(|at| all[at] & one[at]));
        let step = hits.iter().position(|&lanes| lanes != 0).map_or(Step::Unfinished, |word| {
            let is_clear = |input: Bit| values[input.gate()][word] >> hits[word].trailing_zeros() & 1 == 0;
            Step::Candidate(self.inputs.iter().map(|&input| input.negated_if(is_clear(input))).collect())
        });
        (step, 1 + self.cone.len() / GATES_PER_STEP)
    }
}

impl Search for Enumeration {
    fn step(&mut self, gates: &Gates) -> (Step, usize) {
        let pass = self.pass;
        if pass >> self.inputs.len().saturating_sub(INPUTS_PER_PASS).min(63) != 0 {
            return (Step::Exhausted, 0);
        }
        self.pass += 1;
        self.run(gates, |position, word| match position.checked_sub(6) {
            None => !(u64::MAX / ((1 << (1 << position)) + 1)),
            Some(position) => everywhere((pass * 8 + word as u64) >> position.min(63) & 1 == 1),
        })
    }
}

fn everywhere(value: bool) -> u64 {
    u64::from(value).wrapping_neg()
}
