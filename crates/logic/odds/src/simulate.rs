//! Running a circuit on many assignments at once: on all of them, or on a sample.

use std::array::from_fn;

use fastrand::Rng;
use rustc_hash::FxHashMap;
use surely_solver::{Bit, Gate, draw};
use surely_term::Var;

use crate::bounds::Tally;
use crate::space::Space;
use crate::{Counter, Odds, Result};

/// One wire in the runs of a batch, a bit for each.
type Lanes = [u64; WORDS];

const WORDS: usize = 8;
const BATCH: u64 = 64 * WORDS as u64;
/// How many gates can be run on a batch for the cost of one step.
const GATES_PER_STEP: u64 = 16;
/// An exact answer is worth this many allowances.
const ENUMERATION_ALLOWANCES: u64 = 8;
const LEAST_SAMPLES: u64 = 1 << 12;
const MOST_SAMPLES: u64 = 1 << 18;

pub(crate) fn simulate(counter: &mut Counter, space: &Space) -> Result<Odds> {
    let batches = counter.allowance.saturating_mul(GATES_PER_STEP) / space.circuit.gates.len() as u64;
    let all = 1_u64.checked_shl(space.inputs().count() as u32).map(|runs| runs.div_ceil(BATCH));
    match all.filter(|&all| all <= batches.saturating_mul(ENUMERATION_ALLOWANCES).max(LEAST_SAMPLES / BATCH))
    {
        Some(all) => enumerate(counter, space, all),
        None => sample(counter, space, batches.clamp(LEAST_SAMPLES / BATCH, MOST_SAMPLES / BATCH)),
    }
}

/// A circuit with few inputs sees each assignment several times, which changes no share.
fn enumerate(counter: &mut Counter, space: &Space, batches: u64) -> Result<Odds> {
    let bit_of_lane = |bit: u32| -> Lanes {
        from_fn(|word| (0..64).fold(0, |bits, lane| bits | ((64 * word as u64 + lane) >> bit & 1) << lane))
    };
    let within_batch: Vec<Lanes> = (0..BATCH.ilog2()).map(bit_of_lane).collect();
    let Tally { hits, misses, runs } = run(counter, space, batches, |batch, inputs| {
        let across = (0..).map(|bit| [(batch >> bit & 1).wrapping_neg(); WORDS]);
        let values = within_batch.iter().copied().chain(across);
        inputs.iter_mut().zip(values).for_each(|(input, value)| *input = value);
    })?;
    let tally = Tally { hits: hits.into(), misses: misses.into(), runs: runs.into() };
    Ok(Odds::exact(&tally, space.deciding_variables()))
}

/// The seed changes with the work done, so that a sample which chose a trigger does not also judge it.
fn sample(counter: &mut Counter, space: &Space, batches: u64) -> Result<Odds> {
    let (terms, mut rng) = (counter.terms, Rng::with_seed(counter.steps()));
    let mut drawn: FxHashMap<Var, Vec<u64>> = FxHashMap::default();
    let bits: Vec<_> = space.inputs().collect();
    let draws = space.bounded.len() as u64 * BATCH / GATES_PER_STEP;
    let batches = batches.min((counter.allowance / draws.max(1)).max(1));
    counter.charge(draws * batches)?;
    let tally = run(counter, space, batches, |_, inputs| {
        for &var in &space.bounded {
            drawn.insert(var, (0..BATCH).map(|_| draw(&mut rng, terms.variable(var).domain)).collect());
        }
        for (input, (var, position)) in inputs.iter_mut().zip(&bits) {
            let column = |values: &[u64]| values.iter().fold(0, |bits, it| bits << 1 | it >> position & 1);
            *input = match drawn.get(var) {
                Some(values) => from_fn(|word| column(&values[64 * word..][..64])),
                None => from_fn(|_| rng.u64(..)),
            };
        }
    })?;
    Ok(Odds::sampled(tally, space.deciding_variables()))
}

/// `fill` gives the inputs of each batch, in the circuit's order.
fn run(
    counter: &mut Counter,
    space: &Space,
    batches: u64,
    mut fill: impl FnMut(u64, &mut [Lanes]),
) -> Result<Tally<u64>> {
    let gates = &space.circuit.gates;
    let mut inputs = vec![[0; WORDS]; space.inputs().count()];
    let (mut values, mut tally) = (vec![[0; WORDS]; gates.len()], Tally::default());
    for batch in 0..batches {
        counter.charge((gates.len() as u64).div_ceil(GATES_PER_STEP))?;
        fill(batch, &mut inputs);
        let mut inputs = inputs.iter();
        for (index, gate) in gates.iter().enumerate().skip(1) {
            values[index] = match gate {
                Gate::Input => inputs.next().copied().unwrap_or_default(),
                _ => gate.apply(|operand| operand.read(&values)),
            };
        }
        let within = |runs: Lanes, bit: &Bit| {
            let holds = bit.read(&values);
            from_fn(|word| runs[word] & holds[word])
        };
        let count = |runs: Lanes| runs.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
        let runs = space.requirements().iter().fold([u64::MAX; WORDS], within);
        let [hits, misses] = space.outcomes().map(|bit| count(within(runs, &bit)));
        tally.hits += hits;
        tally.misses += misses;
        tally.runs += count(runs);
    }
    Ok(tally)
}
