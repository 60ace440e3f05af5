//! Counts, rankings and phrases, against evaluating every assignment.

use fastrand::Rng;
use surely_odds::{Counter, Label, Method, Notation, Odds, Outcomes, phrase};
use surely_solver::{GaveUp, Interrupt, Model, NoPremises, Premises};
use surely_term::{BinaryOp, Domain, Key, Tags, Term, Terms, Var, Variable};

const LUCK: Tags = Tags(1);
const BASE: Tags = Tags(2);
const WIDTH: u8 = 6;

/// The first base lies below the second.
struct Ordered<'a>(&'a Terms);

impl Premises for Ordered<'_> {
    fn tags(&self) -> Tags {
        BASE
    }

    fn between(&self, a: Var, b: Var) -> Option<Term> {
        Some(self.0.ult(self.0.var(a.min(b)), self.0.var(a.max(b))))
    }
}

fn word(terms: &Terms, rng: &mut Rng, leaves: &[Term], height: u32) -> Term {
    use BinaryOp::{AShr, And, LShr, Mul, Or, Shl, UDiv, URem, Xor};
    if height == 0 {
        return if rng.u8(..4) == 0 {
            terms.constant(WIDTH, rng.u64(..))
        } else {
            *rng.choice(leaves).unwrap()
        };
    }
    let [a, b] = [height - 1, rng.u32(..height)].map(|height| word(terms, rng, leaves, height));
    match rng.u8(..8) {
        0 | 1 => terms.add(a, b),
        2 => terms.sub(a, b),
        3 => terms.concat(terms.extract(a, 0, 2), terms.extract(b, 2, 4)),
        _ => terms.binary(rng.choice([Mul, UDiv, URem, And, Or, Xor, Shl, LShr, AShr]).unwrap(), a, b),
    }
}

fn condition(terms: &Terms, rng: &mut Rng, leaves: &[Term]) -> Term {
    let [a, b] = [(); 2].map(|()| {
        let [a, b] = [rng.u32(..3), rng.u32(..2)].map(|height| word(terms, rng, leaves, height));
        terms.binary(rng.choice([BinaryOp::Eq, BinaryOp::Ult, BinaryOp::Slt]).unwrap(), a, b)
    });
    terms.binary(rng.choice([BinaryOp::And, BinaryOp::Or, BinaryOp::Xor]).unwrap(), a, b)
}

fn members(terms: &Terms, var: Var) -> impl Iterator<Item = u64> + use<> {
    let domain = terms.variable(var).domain;
    (domain.low..=domain.high).filter(move |&value| domain.contains(value))
}

/// The shares of the runs on a trigger that hit, and that do not miss. `None` if all are excluded.
fn truth(terms: &Terms, outcomes: Outcomes, [input, x, y]: [Var; 3], chosen: u64) -> Option<[f64; 2]> {
    let (mut hits, mut misses, mut runs) = (0, 0, 0);
    for values in members(terms, x).flat_map(|x| members(terms, y).map(move |y| [chosen, x, y])) {
        let model: Model = [input, x, y].into_iter().zip(values).collect();
        let mut run = model.evaluator(terms);
        if run.value(outcomes.excluded) == 0 {
            runs += 1;
            hits += run.value(outcomes.hits);
            misses += run.value(outcomes.misses) & !run.value(outcomes.hits);
        }
    }
    (runs > 0).then(|| [hits, runs - misses].map(|count| count as f64 / runs as f64))
}

#[test]
fn counts_and_rankings_agree_with_brute_force() {
    let (mut improved, mut proved, mut hoped) = (0, 0, 0);
    for seed in 0..150 {
        let (terms, mut rng, interrupt) = (Terms::new(), Rng::with_seed(seed), Interrupt::new());
        let leaves =
            [("input", Tags::NONE, 12), ("x", LUCK, 24), ("y", LUCK, 12)].map(|(name, tags, size)| {
                let (low, alignment) = (rng.u64(..40), rng.u8(..2));
                let domain = Domain { low, high: low + rng.u64(4..size), alignment };
                terms.declare(Variable::new(name, WIDTH).within(domain).tagged(tags))
            });
        let vars = leaves.map(|leaf| terms.as_var(leaf).unwrap());
        let [hits, unknown, excluded] = [1, 2, 3].map(|rarity| match rng.u8(..rarity) {
            0 => condition(&terms, &mut rng, &leaves),
            _ => Term::FALSE,
        });
        let outcomes = Outcomes { hits, misses: terms.not(unknown), excluded };
        let truths: Vec<_> = members(&terms, vars[0])
            .filter_map(|it| Some((it, truth(&terms, outcomes, vars, it)?)))
            .collect();
        let Some(&(chosen, bounds)) = rng.choice(&truths) else { continue };
        let trigger = Model::from_iter([(vars[0], chosen)]);
        let mut counter = Counter::new(&terms, &NoPremises, LUCK, &interrupt);
        let odds = counter.odds(outcomes, &trigger).unwrap();
        assert_eq!(([odds.low, odds.high], odds.method), (bounds, Method::Exact), "seed {seed}");

        let Ok(ranking) = counter.rank(outcomes, &trigger) else { continue };
        let truth_of = |trigger: &Model| {
            truths.iter().find(|(it, _)| *it == trigger.get(&terms, vars[0])).expect("it has runs").1
        };
        let [best, _] = truth_of(ranking.better.as_ref().unwrap_or(&trigger));
        assert!(truths.iter().all(|(_, [low, _])| *low <= best), "seed {seed}");
        assert_eq!(ranking.better.is_some(), best > bounds[0], "seed {seed}");
        assert_eq!(ranking.is_proved, truths.iter().all(|(_, [_, high])| *high <= best), "seed {seed}");
        assert!(ranking.hopeful.iter().all(|hopeful| truth_of(hopeful)[1] > best), "seed {seed}");
        improved += u32::from(ranking.better.is_some());
        proved += u32::from(ranking.is_proved);
        hoped += u32::from(ranking.hopeful.is_some());
    }
    assert!(improved.min(proved).min(hoped) >= 15, "{improved}, {proved}, {hoped}");
}

fn complete(terms: &Terms, hits: Term) -> Outcomes {
    Outcomes { hits, misses: terms.not(hits), excluded: Term::FALSE }
}

fn odds(terms: &Terms, hits: Term) -> Odds {
    let interrupt = Interrupt::new();
    Counter::new(terms, &Ordered(terms), LUCK, &interrupt)
        .odds(complete(terms, hits), &Model::default())
        .unwrap()
}

/// Too tangled for a decision diagram.
fn hash_is_below(terms: &Terms, x: Term, limit: u64) -> Term {
    let hash = terms.mul(terms.zero_extend(x, 32), terms.constant(32, 0x9e37_79b9));
    terms.ult(terms.xor(hash, terms.lshr(hash, terms.constant(32, 15))), terms.constant(32, limit))
}

#[test]
fn a_hard_circuit_with_few_inputs_is_counted_exactly() {
    let terms = Terms::new();
    let domain = Domain { low: 1_000, high: 50_000, alignment: 0 };
    let x = terms.declare(Variable::new("x", 16).within(domain).tagged(LUCK));
    let hits = hash_is_below(&terms, x, 1 << 29);
    let count: u64 = (domain.low..=domain.high).map(|value| terms.evaluate(hits, &|_| value)).sum();
    let found = odds(&terms, hits);
    assert_eq!((found.low, found.high, found.method), (count as f64 / 49_001.0, found.low, Method::Exact));
}

#[test]
fn a_hard_circuit_with_many_inputs_is_sampled_within_its_domains() {
    let terms = Terms::new();
    let x = terms.declare(Variable::new("x", 32).tagged(LUCK));
    let die =
        terms.declare(Variable::new("die", 8).within(Domain { low: 1, high: 6, alignment: 0 }).tagged(LUCK));
    // The hash is a permutation.
    let hits = terms.and(hash_is_below(&terms, x, 1 << 30), terms.ult(die, terms.constant(8, 3)));
    let found = odds(&terms, hits);
    assert!(matches!(found.method, Method::Sampled(_)) && found.high - found.low < 0.01, "{found:?}");
    assert!((found.low..found.high).contains(&(1.0 / 12.0)), "{found:?}");
    assert_eq!(found, odds(&terms, hits));
}

#[test]
fn addresses_keep_to_their_premises_unless_only_low_bits_matter() {
    let terms = Terms::new();
    let window = Domain { low: 0x30, high: 0x1230, alignment: 4 };
    let [a, b] =
        ["a", "b"].map(|name| terms.declare(Variable::new(name, 32).within(window).tagged(LUCK | BASE)));
    let places = f64::from((0x1230 - 0x30) / 16 + 1);
    let are_neighbours = terms.eq(terms.add_constant(a, 16), b);
    assert_eq!(odds(&terms, are_neighbours).low, 2.0 / places);
    let are_alike = terms.eq(terms.extract(a, 4, 2), terms.extract(b, 4, 2));
    assert_eq!(odds(&terms, are_alike).low, 0.25);
}

#[test]
fn wide_guesses_are_proved_best_and_never_round_to_certainty() {
    let (terms, interrupt) = (Terms::new(), Interrupt::new());
    let guess = terms.declare(Variable::new("guess", 64));
    let secret = terms.declare(Variable::new("secret", 64).tagged(LUCK));
    let outcomes = complete(&terms, terms.ne(terms.sum(64, 1, [(5, guess)]), secret));
    let mut counter = Counter::new(&terms, &NoPremises, LUCK, &interrupt).allowing(1 << 20);
    let found = counter.odds(outcomes, &Model::default()).unwrap();
    assert!(found.low < 1.0 && found.least_miss == 0.5_f64.powi(64));
    assert!(counter.rank(outcomes, &Model::default()).unwrap().is_proved);
    interrupt.raise();
    assert_eq!(counter.odds(outcomes, &Model::default()), Err(GaveUp::Interrupted));
}

#[test]
fn conditions_read_as_a_person_would_write_them() {
    let terms = Terms::new();
    let int = terms.declare(Variable::keyed(Key::new(Label("int".into(), Notation::Signed)), 32));
    let ids = Domain { low: 1, high: 1 << 22, alignment: 0 };
    let pid = terms.declare(Variable::new("pid", 32).within(ids));
    let window = Domain { low: 0x1_0000, high: 0x7fff_0000, alignment: 4 };
    let [block, x] =
        [Variable::new("block", 32).within(window), Variable::new("x", 32)].map(|it| terms.declare(it));
    let number = |value| terms.constant(32, value);
    let is_even = terms.not(terms.extract(pid, 0, 1));
    let halves = [0, 16].map(|low| terms.eq(terms.extract(x, low, 16), terms.constant(16, 0xf00d)));
    for (condition, text) in [
        (is_even, "pid % 2 == 0"),
        (terms.not(is_even), "pid % 2 == 1"),
        (terms.eq(terms.urem(pid, number(10)), number(3)), "pid % 10 == 3"),
        (terms.ult(terms.sub(pid, number(100)), number(11)), "pid >= 100 && pid <= 110"),
        (terms.eq(terms.extract(block, 0, 6), terms.constant(6, 0)), "block % 64 == 0"),
        (terms.eq(terms.extract(block, 12, 4), terms.constant(4, 3)), "(block & 0xf000) == 0x3000"),
        (terms.all([halves[0], is_even, halves[1]]), "pid % 2 == 0 && x == 0xf00df00d"),
        (terms.not(terms.all(halves)), "x != 0xf00df00d"),
        (terms.slt(x, pid), "(int32_t)x < pid"),
        (terms.eq(x, number(0)), "x == 0"),
        (terms.eq(terms.urem(terms.add_constant(pid, 3000), number(3)), number(0)), "pid % 3 == 0"),
        (terms.eq(terms.ite(terms.ult(x, block), block, x), block), "block >= x"),
        (terms.extract(int, 31, 1), "int < 0"),
        (terms.ult(terms.add_constant(int, 5), number(106)), "int >= -5 && int <= 100"),
    ] {
        assert_eq!(phrase(&terms, condition).as_deref(), Some(text));
    }
}

#[test]
fn a_base_that_decides_nothing_does_not_weigh_the_others() {
    let (terms, interrupt) = (Terms::new(), Interrupt::new());
    let base = |name, high| {
        let window = Domain { low: 0, high, alignment: 0 };
        terms.declare(Variable::new(name, WIDTH).within(window).tagged(LUCK | BASE))
    };
    let (program, block) = (base("program", 15), base("block", 31));
    let [four, five] = [4, 5].map(|number| terms.constant(WIDTH, number));
    let square = terms.binary(BinaryOp::Mul, block, block);
    let never = terms.and(terms.ult(square, five), terms.ult(five, square));
    let hits = terms.or(terms.ult(program, four), never);
    assert_eq!(terms.vars(&[hits]).len(), 2);
    let (outcomes, premises) =
        (Outcomes { hits, misses: terms.not(hits), excluded: Term::FALSE }, Ordered(&terms));
    let odds = Counter::new(&terms, &premises, LUCK, &interrupt).odds(outcomes, &Model::default()).unwrap();
    assert_eq!([odds.low, odds.high], [0.25; 2]);
}
