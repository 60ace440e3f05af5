//! Each method against brute force, on random circuits.

use fastrand::Rng;

use super::*;
use crate::effort::{Budget, Interrupt, Stats};

/// Required bits, and every way to make them true, each as inputs or their negations.
struct Problem {
    gates: Gates,
    required: Vec<Bit>,
    solutions: Vec<Vec<Bit>>,
}

impl Problem {
    /// Exclusive ors of inputs, or of gates on them if there is at least one layer of those.
    fn random(random: &mut Rng, layers: usize) -> Self {
        let mut gates = Gates::new();
        let inputs: Vec<Bit> = (0..random.usize(1..=11)).map(|_| gates.input(random.bool())).collect();
        let pick =
            |random: &mut Rng, pool: &[Bit]| pool[random.usize(..pool.len())].negated_if(random.bool());
        let mut pool = inputs.clone();
        for _ in 0..layers {
            let below = pool.clone();
            for _ in 0..inputs.len() {
                let [a, b, c] = [(); 3].map(|()| pick(random, &below));
                let sum = gates.xor(a, c);
                pool.push(
                    [gates.and(sum, b), gates.select(a, b, c), gates.majority(a, b, c)][random.usize(..3)],
                );
            }
        }
        let mut required = Vec::new();
        for _ in 0..random.usize(1..=inputs.len()) {
            let members: Vec<Bit> = (0..random.usize(1..8)).map(|_| pick(random, &pool)).collect();
            required.push(members.into_iter().fold(Bit::FALSE, |sum, member| gates.xor(sum, member)));
        }
        required.push(gates.and(required[0], required[required.len() - 1]));
        let assignment = |number: usize| -> Vec<Bit> {
            inputs.iter().zip(0..).map(|(input, place)| input.negated_if(number >> place & 1 == 0)).collect()
        };
        let solutions =
            (0..1 << inputs.len()).map(assignment).filter(|it| holds(&gates, it, &required)).collect();
        Self { gates, required, solutions }
    }
}

/// Evaluates the circuit without the code under test.
fn holds(gates: &Gates, inputs: &[Bit], wanted: &[Bit]) -> bool {
    use crate::blast::gates::Gate::*;
    let mut values = vec![false; gates.len()];
    for bit in gates.cone(wanted) {
        let is = |bit: Bit| values[bit.gate()] != bit.is_negated();
        values[bit.gate()] = match gates.get(bit) {
            Input => inputs.contains(&bit),
            And([a, b]) => is(a) && is(b),
            Xor([a, b]) => is(a) != is(b),
            Select([condition, then, otherwise]) => is(if is(condition) { then } else { otherwise }),
            Majority(votes) => votes.into_iter().filter(|&vote| is(vote)).count() >= 2,
        };
    }
    wanted.iter().all(|bit| values[bit.gate()] != bit.is_negated())
}

fn for_random_problems(mut check: impl FnMut(Problem, usize, &mut Meter)) {
    let (interrupt, mut stats, mut random) = (Interrupt::new(), Stats::default(), Rng::with_seed(3));
    let meter = &mut Meter::new(Budget::UNLIMITED, &interrupt, &mut stats);
    for layers in (0..3).cycle().take(600) {
        check(Problem::random(&mut random, layers), layers, meter);
    }
}

fn candidates(mut search: impl Search, gates: &Gates) -> Vec<Vec<Bit>> {
    let mut candidates = Vec::new();
    loop {
        match search.step(gates).0 {
            Step::Unfinished => {}
            Step::Candidate(inputs) => candidates.push(inputs),
            Step::Exhausted => return candidates,
        }
    }
}

#[test]
fn enumeration_finds_a_solution_just_if_there_is_one() {
    for_random_problems(|Problem { gates, required, solutions }, _, _| {
        let found = candidates(Enumeration::new(&gates, required.clone(), 11).unwrap(), &gates);
        assert_eq!(found.is_empty(), solutions.is_empty());
        assert!(found.iter().all(|inputs| holds(&gates, inputs, &required)));
    });
}

#[test]
fn draws_give_only_solutions_and_find_common_ones() {
    let mut rng = Rng::with_seed(5);
    for_random_problems(|Problem { gates, required, solutions }, _, _| {
        let mut search = Enumeration::new(&gates, required.clone(), 11).unwrap();
        match search.draw(&gates, 1, &mut rng).0 {
            Step::Candidate(inputs) => assert!(holds(&gates, &inputs, &required)),
            _ => assert!(solutions.iter().all(|it| 16 * solutions.len() < 1 << it.len())),
        }
    });
}

#[test]
fn parities_hold_in_every_solution_and_say_all_of_a_linear_problem() {
    for_random_problems(|Problem { gates, required, solutions }, layers, meter| {
        let parities = parities(&gates, &required, meter).unwrap();
        for (solution, members) in solutions.iter().flat_map(|it| parities.iter().map(move |row| (it, row))) {
            assert_eq!(
                members.iter().filter(|&&bit| bit == Bit::TRUE || solution.contains(&bit)).count() % 2,
                0
            );
        }
        match solutions.first() {
            _ if layers > 0 => {}
            Some(solution) => assert_eq!(solutions.len(), 1 << (solution.len() - parities.len())),
            None => assert!(parities.contains(&vec![Bit::TRUE])),
        }
    });
}

#[test]
fn linearisation_covers_every_solution_and_is_exact_on_a_quadratic_problem() {
    let mut searches = 0;
    for_random_problems(|Problem { gates, required, solutions }, layers, meter| {
        let Some(search) = Linearisation::new(&gates, &required, meter).unwrap() else { return };
        let found = candidates(search, &gates);
        for solution in &solutions {
            let covers = |inputs: &&Vec<Bit>| inputs.iter().all(|&bit| !solution.contains(&!bit));
            assert_eq!(found.iter().filter(covers).count(), 1);
        }
        assert!(layers > 1 || found.iter().all(|inputs| holds(&gates, inputs, &required)));
        searches += 1;
    });
    assert!(searches > 200);
}

#[test]
fn the_methods_for_hard_problems_agree_with_brute_force_together() {
    for_random_problems(|Problem { mut gates, mut required, solutions }, _, meter| {
        let assumption = required.remove(0);
        let mut requirements = Requirements { required, ..Requirements::default() };
        assert_eq!(requirements.solve_hard(&mut gates, &[assumption], meter), Ok(!solutions.is_empty()));
    });
}
