//! Fixed luck against the solver, which knows the domains and the premises by itself.

use fastrand::Rng;
use surely_machine::{Choice, Engine, Origin, RegionKind, Valuation, Value};
use surely_model::Source;
use surely_solver::{Budget, Interrupt, Model};
use surely_term::Domain;

use crate::runs::{bases, bases_of, world};

#[test]
fn a_recorded_run_keeps_to_the_domains_and_the_premises() {
    let mut told = 0;
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let world = &world(rng);
        let terms = &world.terms;
        let dates =
            Domain { low: rng.u64(1..1 << 20), high: rng.u64(1 << 21..1 << 33), alignment: rng.u8(..3) };
        let mut values = bases_of(RegionKind::Program, world, rng)
            .map(|base| Value::Term(world.bases.term(base)))
            .to_vec();
        values.push(world.draw(Origin::number(Source::Time, "time"), 64, dates));
        rng.shuffle(&mut values);

        let ways = [
            Choice::Typical,
            Choice::Greatest,
            Choice::Uniform(seed),
            Choice::Edges(seed),
            Choice::Midnight(seed),
        ];
        let valuation = Valuation::recorded([ways[seed as usize % ways.len()]; _], Model::default());
        let equations = values.iter().map(|&value| {
            let number = valuation.fix(world, value);
            assert_eq!(number, valuation.fix(world, value), "seed {seed}");
            terms.eq(world.term(value, 64), terms.constant(64, number.as_number().unwrap()))
        });
        let equations: Vec<_> = equations.collect();
        let Some(run) = valuation.run() else { continue };
        told += 1;
        assert_eq!(run.evaluate(terms, terms.all(equations.clone())), 1, "seed {seed}");
        let found = Engine::new(world, Interrupt::new()).solver.satisfy(&equations, Budget::UNLIMITED);
        assert!(found.unwrap().is_some(), "seed {seed}");
    }
    assert!(told > 200, "only {told} layouts were found");
}

#[test]
fn no_run_is_recorded_that_has_fixed_the_distance_between_mappings() {
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let world = &world(rng);
        let valuation = Valuation::recorded([Choice::Uniform(seed); _], Model::default());
        let free = bases(world, rng).map(|base| world.bases.term(base)).map(|it| world.value(it));
        let fixed = free.into_iter().filter(|&it| valuation.fix(world, it) != it).count();
        assert!(fixed < 2 || valuation.run().is_none(), "seed {seed}");
    }
}
