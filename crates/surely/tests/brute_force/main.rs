//! Verdicts on generated programs, against the truth from running every input with every luck.
//!
//! `SURELY_SEEDS` is how many programs to try, `SURELY_FIRST_SEED` the seed of the first, and
//! `SURELY_FAILURES` after how many failures to stop. Programs that fail or run out of time are saved in the
//! folder `SURELY_KEEP`, if that is set.
//!
//! | to add | extend |
//! | --- | --- |
//! | a kind of statement or expression, a source of luck | the lists in `grammar` |
//! | an architecture, an optimisation level | `builds` |
//! | a goal | `truth::Goal` and `goals` |
//! | a question, such as one with more options | `checks::CHECKS` |

mod builds;
mod checks;
mod generate;
mod grammar;
mod odds;
#[path = "../support/mod.rs"]
mod support;
mod truth;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use fastrand::Rng;

use builds::Build;
use checks::{ALGORITHMS, CHECKS, Setback, Trial};
use generate::Generated;
use truth::{Goal, Input, Truth};

const DEFAULT_SEEDS: u64 = 50;
/// A sanitiser doubles the oracle's cost, and a share of the programs is enough to check the grammar.
const SANITISED_PERCENT: u32 = 10;
const SEEDS_PER_REPORT: u64 = 500;

/// From `DEFAULT_SEEDS` programs on, the first of each pair is at least this percentage of the second.
const HEALTHY_MIX: &[(&str, u64, &str)] = &[
    ("programs that were judged in full", 85, "programs"),
    ("robust", 15, "goals"),
    ("robust only by merging", 4, "goals"),
    ("fragile", 10, "goals"),
    ("unreachable", 10, "goals"),
    ("decided within a depth", 2, "answers"),
    ("cut by a depth", 2, "answers"),
    ("changed by an assumption", 1, "answers"),
];

/// How often each thing of interest has come up.
#[derive(Debug, Default)]
struct Census(Mutex<BTreeMap<&'static str, u64>>);

impl Census {
    fn count(&self, what: &'static str) {
        *self.0.lock().unwrap().entry(what).or_default() += 1;
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

/// The exit status is that of some run or, now and then, next to it.
fn goals(truth: &Truth, rng: &mut Rng) -> Vec<Goal> {
    let status = rng.choice(&truth.runs).and_then(|run| run.status).unwrap_or(0);
    vec![Goal::Bug, Goal::Crash, Goal::Exit(status ^ u8::from(rng.u32(..4) == 0))]
}

/// The first thing that is wrong with the answers about one program.
fn judge(generated: &Generated, build: &Build, rng: &mut Rng, census: &Census) -> Result<(), Setback> {
    let truth = Truth::of(generated, rng.u32(..100) < SANITISED_PERCENT).map_err(Setback::Wrong)?;
    let goals = goals(&truth, rng);
    for &goal in &goals {
        census.count("goals");
        census.count(truth.verdict(goal, &Input::all()).name());
        if truth.needs_merging(goal) {
            census.count("robust only by merging");
        }
    }
    census.count("programs");
    census.count(build.target.name);
    let program = build.compile(&generated.subject());
    let mut trial = Trial { program, truth: &truth, goals: &goals, rng: rng.fork(), census };
    CHECKS
        .iter()
        .filter(|(percent, _)| rng.u32(..100) < *percent)
        .try_for_each(|(_, check)| check(&mut trial))
}

fn passes(seed: u64, census: &Census) -> bool {
    if seed.is_multiple_of(SEEDS_PER_REPORT) {
        println!("at seed {seed}");
    }
    let mut rng = Rng::with_seed(seed);
    let generated = Generated::new(&mut rng);
    let must_move = generated.draws.iter().any(|draw| draw.reading.source == "image");
    let build = Build::new(seed, must_move, &mut rng);
    let (outcome, program) = (judge(&generated, &build, &mut rng, census), generated.subject());
    if let Some(folder) = std::env::var_os("SURELY_KEEP").filter(|_| outcome.is_err()) {
        std::fs::write(Path::new(&folder).join(format!("{seed}.c")), &program).unwrap();
    }
    match &outcome {
        Ok(()) => census.count("programs that were judged in full"),
        Err(Setback::OutOfTime(asked)) => println!("seed {seed} ran out of time: {build}: {asked}"),
        Err(Setback::Wrong(why)) => eprintln!(
            "==== seed {seed} ====\n{program}\n{build}: {why}\nTo repeat it: \
             SURELY_FIRST_SEED={seed} SURELY_SEEDS=1 cargo test -p surely --test brute_force\n"
        ),
    }
    !matches!(outcome, Err(Setback::Wrong(_)))
}

#[test]
fn verdicts_agree_with_brute_force() {
    let (first, count) = (setting("SURELY_FIRST_SEED", 0), setting("SURELY_SEEDS", DEFAULT_SEEDS));
    let (seeds, failed, census) =
        (Mutex::new(first..first + count), Mutex::new(Vec::new()), Census::default());
    let may_go_on = || (failed.lock().unwrap().len() as u64) < setting("SURELY_FAILURES", count);
    let next_seed = || seeds.lock().unwrap().next().filter(|_| may_go_on());
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                for seed in std::iter::from_fn(next_seed).filter(|&seed| !passes(seed, &census)) {
                    failed.lock().unwrap().push(seed);
                }
            });
        }
    });
    let (failed, census) = (failed.into_inner().unwrap(), census.0.into_inner().unwrap());
    println!("{census:#?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    if count >= DEFAULT_SEEDS {
        for &(part, percent, whole) in HEALTHY_MIX {
            let found = census.get(part).copied().unwrap_or(0);
            assert!(100 * found >= percent * census[whole], "too few {whole} are {part}");
        }
        assert!(ALGORITHMS.iter().all(|(name, _)| census.contains_key(name)), "an algorithm was never tried");
    }
}
