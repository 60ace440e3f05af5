//! Every query against the enumeration of all assignments.

use std::cell::RefCell;
use std::collections::HashMap;

use surely_solver::{Budget, Constraints, Model, Quantified, Solver, Split};
use surely_term::{Range, Term, Var, Variable, mask};

use crate::LUCK;
use crate::formulas::World;

const FREE: Budget = Budget::UNLIMITED;

/// A world with all of its assignments.
struct Oracle {
    world: World,
    all: Vec<Model>,
    /// For each condition, the places in `all` where it holds.
    tables: RefCell<HashMap<Term, Vec<usize>>>,
    seed: u64,
}

impl Oracle {
    fn new(seed: u64) -> Self {
        let world = World::new(seed);
        Self {
            all: world.assignments(&world.vars, &Model::default()),
            world,
            tables: RefCell::default(),
            seed,
        }
    }

    fn satisfying(&self, condition: Term) -> impl Iterator<Item = &Model> {
        let table =
            || (0..self.all.len()).filter(|&place| self.world.holds(&self.all[place], condition)).collect();
        let places = self.tables.borrow_mut().entry(condition).or_insert_with(table).clone();
        places.into_iter().map(|place| &self.all[place])
    }

    /// The constraints, and the premises of their bases and those of one more term.
    fn context(&self, constraints: &Constraints, term: Term) -> Term {
        let roots: Vec<Term> = constraints.iter().chain([term]).collect();
        self.world.terms.and(constraints.conjunction(), self.world.premises(&roots))
    }

    fn check_witness(&self, constraints: &Constraints) {
        assert!(self.world.respects_domains(constraints.model()), "seed {}", self.seed);
        assert!(
            self.world.holds(constraints.model(), self.context(constraints, Term::TRUE)),
            "seed {}",
            self.seed
        );
    }

    /// Checks that `constraints` are `before` and `condition`, as far as the premises allow any run.
    fn check_extension(&self, before: &Constraints, condition: Term, constraints: &Constraints) {
        self.check_witness(constraints);
        for model in self.satisfying(self.context(before, condition)).step_by(7) {
            assert_eq!(
                self.world.holds(model, constraints.conjunction()),
                self.world.holds(model, condition),
                "seed {}",
                self.seed
            );
        }
    }

    /// Branches on a random condition, and returns the sides if there are two.
    fn branch(&mut self, solver: &mut Solver, constraints: &Constraints) -> Option<[Constraints; 2]> {
        let depth = self.world.random.u32(..4);
        let condition = self.world.condition(depth);
        let (terms, seed) = (&self.world.terms, self.seed);
        let context = self.context(constraints, condition);
        let side = |value| if value { condition } else { terms.not(condition) };
        let can_be = |value| self.satisfying(context).any(|model| self.world.holds(model, side(value)));
        let split = solver.split(constraints, condition, FREE).unwrap();
        if can_be(true) || can_be(false) {
            assert_eq!(
                solver.assume(constraints, condition, FREE).unwrap().is_some(),
                can_be(true),
                "seed {seed}"
            );
        }
        match split {
            Split::Always(value) => {
                assert!(!can_be(!value), "seed {seed}");
                None
            }
            Split::Both { value, same, other } => {
                assert_eq!(value, self.world.holds(constraints.model(), condition), "seed {seed}");
                if self.world.holds(constraints.model(), context) {
                    assert_eq!(same.model(), constraints.model(), "seed {seed}");
                }
                let sides = [same, other.unwrap()];
                for (taken, value) in sides.iter().zip([value, !value]) {
                    self.check_extension(constraints, side(value), taken);
                    for (asked, expected) in [(side(value), true), (side(!value), false)] {
                        let again = solver.split(taken, asked, Budget::conflicts(0));
                        assert!(
                            matches!(again, Ok(Split::Always(found)) if found == expected),
                            "seed {seed}"
                        );
                    }
                }
                Some(sides)
            }
        }
    }

    /// Goes down a random path.
    fn wander(&mut self, solver: &mut Solver, mut constraints: Constraints, branches: usize) -> Constraints {
        for _ in 0..branches {
            if let Some(sides) = self.branch(solver, &constraints) {
                constraints = sides[self.world.random.usize(..2)].clone();
            }
        }
        constraints
    }

    fn check_bounds(&mut self, solver: &mut Solver, constraints: &Constraints) {
        let (width, depth) = (self.world.random.u8(1..10), self.world.random.u32(..3));
        let term = self.world.word(width, depth);
        let values: Vec<u64> = self
            .satisfying(self.context(constraints, term))
            .map(|model| model.evaluate(&self.world.terms, term))
            .collect();
        let bounds = solver.bounds(constraints, term, FREE).unwrap();
        if let (Some(&low), Some(&high)) = (values.iter().min(), values.iter().max()) {
            assert_eq!(bounds, Range { low, high }, "seed {}", self.seed);
        }
    }
}

#[test]
fn branches_and_bounds() {
    for seed in 0..150 {
        let mut oracle = Oracle::new(seed);
        let mut solver = oracle.world.solver();
        let mut constraints = Constraints::default();
        for _ in 0..4 {
            constraints = oracle.wander(&mut solver, constraints, 2);
            oracle.check_bounds(&mut solver, &constraints);
        }
    }
}

#[test]
fn a_new_witness_is_mended_if_it_breaks_premises() {
    for seed in 0..100 {
        let mut oracle = Oracle::new(seed);
        let mut solver = oracle.world.solver();
        let constraints = oracle.wander(&mut solver, Constraints::default(), 3);
        let premises = oracle.context(&constraints, Term::TRUE);
        let worst = oracle
            .satisfying(constraints.conjunction())
            .min_by_key(|model| oracle.world.holds(model, premises));
        let constraints = solver.adopt(&constraints, worst.unwrap().clone(), Budget::UNLIMITED).unwrap();
        assert!(oracle.world.holds(constraints.model(), premises), "seed {seed}");
        oracle.check_bounds(&mut solver, &constraints);
        oracle.wander(&mut solver, constraints, 3);
    }
}

#[test]
fn joins() {
    for seed in 0..60 {
        let mut oracle = Oracle::new(seed);
        let mut solver = oracle.world.solver();
        let mut constraints = Constraints::default();
        for _ in 0..4 {
            let Some(sides) = oracle.branch(&mut solver, &constraints) else { continue };
            let [left, right] = sides.map(|side| {
                let branches = oracle.world.random.usize(..3);
                oracle.wander(&mut solver, side, branches)
            });
            let joined = solver.join(&left, &right);
            let roots: Vec<Term> = left.iter().chain(right.iter()).collect();
            let premises = oracle.world.premises(&roots);
            for model in oracle.satisfying(premises) {
                let [left, right, both] = [&left, &right, &joined.constraints]
                    .map(|constraints| oracle.world.holds(model, constraints.conjunction()));
                assert_eq!(both, left || right, "seed {seed}");
                assert!(!both || oracle.world.holds(model, joined.selector) == left, "seed {seed}");
            }
            if oracle.world.holds(left.model(), premises) {
                assert_eq!(joined.constraints.model(), left.model(), "seed {seed}");
            }
            constraints = joined.constraints;
            oracle.check_witness(&constraints);
        }
    }
}

#[test]
fn satisfiability() {
    for seed in 0..500 {
        let mut oracle = Oracle::new(seed);
        let conditions = [1, 2, 3].map(|depth| oracle.world.condition(depth));
        let terms = &oracle.world.terms;
        let formula = terms.and(terms.all(conditions), oracle.world.premises(&conditions));
        let model = oracle.world.solver().satisfy(&conditions, FREE).unwrap();
        assert_eq!(model.is_some(), oracle.satisfying(formula).next().is_some(), "seed {seed}");
        assert!(
            model.is_none_or(
                |model| oracle.world.holds(&model, formula) && oracle.world.respects_domains(&model)
            )
        );
    }
}

#[test]
fn wide_terms_are_blasted_to_their_value() {
    for seed in 0..100 {
        let mut world = World::wide(seed);
        let terms = world.terms.clone();
        let term = world.word(64, 3);
        let draw = |&var: &Var| {
            let domain = terms.variable(var).domain;
            (var, world.random.u64(domain.low..=domain.high) & !mask(domain.alignment))
        };
        let run: Model = world.vars.iter().map(draw).collect();
        let has_value =
            |(var, value)| terms.eq(terms.var(var), terms.constant(terms.variable(var).width, value));
        let result = terms.declare(Variable::new("result", 64));
        let formula = Quantified {
            universal: LUCK,
            assumption: terms.all(run.iter().map(has_value)),
            body: terms.eq(term, result),
        };
        let claim = Model::from_iter([(terms.as_var(result).unwrap(), run.evaluate(&terms, term))]);
        assert_eq!(world.solver().confirm(&formula, &claim, FREE), Ok(true), "seed {seed}");
    }
}

#[test]
fn exists_forall() {
    let mut answered = [0; 2];
    for seed in 0..600 {
        let mut world = World::new(seed);
        let mut solver = world.solver();
        let terms = world.terms.clone();
        let (luck, inputs): (Vec<Var>, Vec<Var>) =
            world.vars.iter().partition(|&&var| terms.variable(var).tags.intersects(LUCK));
        let assumption = if seed % 3 == 0 { world.condition(1) } else { Term::TRUE };
        let mut body = Term::FALSE;
        // As in a search, one solver sees a body that grows.
        for depth in [2, 0, 3] {
            let more = world.condition(depth);
            body = if seed % 2 == 0 {
                terms.or(body, more)
            } else {
                terms.not(terms.or(terms.not(more), terms.and(body, world.condition(0))))
            };
            let formula = Quantified { universal: LUCK, assumption, body };
            let premise = terms.and(assumption, world.premises(&[assumption, body]));
            // Whether some run meets the premise, and whether one of those breaks the body.
            let judge = |a: &Model| {
                let mut runs = world.assignments(&luck, a);
                runs.retain(|run| world.holds(run, premise));
                (!runs.is_empty(), runs.iter().any(|run| !world.holds(run, body)))
            };
            let candidates = world.assignments(&inputs, &Model::default());
            let hint = world.assignments(&world.vars[..2], &Model::default()).swap_remove(seed as usize % 4);
            let answer = solver.exists_forall_near(&formula, &hint, FREE).unwrap();
            assert_eq!(answer.is_some(), candidates.iter().any(|a| judge(a) == (true, false)), "seed {seed}");
            assert!(
                answer.iter().all(|a| judge(a) == (true, false) && world.respects_domains(a)),
                "seed {seed}"
            );
            answered[usize::from(answer.is_some())] += 1;

            for a in answer.iter().chain([&candidates[seed as usize % candidates.len()]]) {
                let (possible, defeated) = judge(a);
                assert_eq!(solver.confirm(&formula, a, FREE), Ok(possible && !defeated), "seed {seed}");
                let run = solver.counterexample(&formula, a, FREE).unwrap();
                assert_eq!(run.is_some(), defeated, "seed {seed}");
                if let Some(run) = run {
                    assert!(
                        world.holds(&run, premise)
                            && !world.holds(&run, body)
                            && world.respects_domains(&run)
                    );
                    assert!(
                        inputs.iter().all(|&var| run.get(&terms, var) == a.get(&terms, var)),
                        "seed {seed}"
                    );
                }
            }
        }
    }
    assert!(answered.iter().all(|&count| count > 300), "the formulas are one-sided: {answered:?}");
}
