//! Verdicts on generated programs, against the truth from running every input with every luck.
//!
//! `SURELY_SEEDS` is how many programs to try, and `SURELY_FIRST_SEED` the seed of the first.
//!
//! | to add | extend |
//! | --- | --- |
//! | a kind of statement or expression, a source of luck | the lists in `grammar` |
//! | an architecture, an optimisation level | `support::TARGETS`, `LEVELS` |
//! | a goal | `truth::Goal` and `goals` |
//! | a question, such as one with more options | `checks::CHECKS` |

mod checks;
mod generate;
mod grammar;
mod odds;
#[path = "../support/mod.rs"]
mod support;
mod truth;

use std::collections::BTreeMap;
use std::sync::Mutex;

use fastrand::Rng;

use checks::{ALGORITHMS, CHECKS, Trial};
use generate::Generated;
use support::{Program, TARGETS};
use truth::{Goal, Input, Truth};

const LEVELS: &[&str] = &["-O0", "-O2"];
const DEFAULT_SEEDS: u64 = 16;

/// From `DEFAULT_SEEDS` programs on, the first of each pair is at least this percentage of the second.
const HEALTHY_MIX: &[(&str, u64, &str)] = &[
    ("robust", 20, "goals"),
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

/// Everything that is wrong with the answers about one program.
fn faults(generated: &Generated, rng: &mut Rng, census: &Census) -> Vec<String> {
    let truth = match Truth::of(generated) {
        Ok(truth) => truth,
        Err(why) => return vec![why],
    };
    let goals = goals(&truth, rng);
    for &goal in &goals {
        census.count("goals");
        census.count(truth.verdict(goal, &Input::all()).name());
        if truth.needs_merging(goal) {
            census.count("robust only by merging");
        }
    }
    let mut faults = Vec::new();
    for (target, level) in TARGETS.iter().flat_map(|&target| LEVELS.iter().map(move |level| (target, level)))
    {
        let program = Program::from_source(&generated.subject(), target, &[level]);
        let mut trial = Trial { program, truth: &truth, goals: &goals, rng: rng.fork(), census };
        let mut checks = CHECKS.iter().filter(|(percent, _)| rng.u32(..100) < *percent);
        let fault = checks.find_map(|(_, check)| check(&mut trial).err());
        faults.extend(fault.map(|why| format!("{} {level}: {why}", target.compiler)));
    }
    faults
}

fn passes(seed: u64, census: &Census) -> bool {
    let mut rng = Rng::with_seed(seed);
    let generated = Generated::new(&mut rng);
    let faults = faults(&generated, &mut rng, census);
    if !faults.is_empty() {
        eprintln!(
            "==== seed {seed} ====\n{}\n{}\nTo repeat it: \
             SURELY_FIRST_SEED={seed} SURELY_SEEDS=1 cargo test -p surely --test brute_force\n",
            generated.subject(),
            faults.join("\n")
        );
    }
    faults.is_empty()
}

#[test]
fn verdicts_agree_with_brute_force() {
    let (first, count) = (setting("SURELY_FIRST_SEED", 0), setting("SURELY_SEEDS", DEFAULT_SEEDS));
    let (seeds, failed, census) =
        (Mutex::new(first..first + count), Mutex::new(Vec::new()), Census::default());
    let next_seed = || seeds.lock().unwrap().next();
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
