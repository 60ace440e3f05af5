//! Verdicts and odds on generated programs that read the world, against real runs under varied set-ups.
//!
//! | variable | sets |
//! | --- | --- |
//! | `SURELY_SEEDS`, `SURELY_FIRST_SEED` | how many seeds to try, and the first of them |
//! | `SURELY_FAMILIES` | the families to try, with commas between; the seeds of the others are skipped |
//! | `SURELY_BINARY` | the absolute path of the `surely` to judge, if not the one just built |
//! | `SURELY_TIMEOUT` | the seconds for each question |
//! | `SURELY_KEEP` | the folder that keeps the programs that fail; by default, one under `target/tmp` |
//!
//! | to add | extend |
//! | --- | --- |
//! | a fact that programs read | a file in `probes`; `template` gives their form |
//! | a goal | `goals.c`, or `places.c` if the compiler may move it |
//! | a compiler's option | `builds` |
//! | an option of `surely` | `question` |
//! | something that differs between set-ups | `world` |

mod builds;
mod checks;
mod generate;
mod question;
#[path = "../support/mod.rs"]
mod support;
mod tally;
mod template;
mod world;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use fastrand::Rng;
use nix::sys::resource::{Resource, setrlimit};

use builds::Build;
use generate::{FAMILIES, Family, Generated};
use question::Question;
use support::{Ran, real};
use tally::{Outcome, Tally};
use world::World;

const DEFAULT_SEEDS: u64 = 72;
const DEFAULT_TIMEOUT: u64 = 3;
const RUNS: usize = 200;
/// Enough to tell odds of 50% from 40%.
const RUNS_FOR_ODDS: usize = 1000;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

/// Asks the question and runs the program. With an outcome that is not a right verdict comes the cause.
fn judge(
    generated: &Generated,
    question: &Question,
    program: &Path,
    rng: &mut Rng,
) -> (Outcome, Option<String>) {
    let world = World::new(question, &generated.input, program.parent().unwrap(), rng);
    let timeout = setting("SURELY_TIMEOUT", DEFAULT_TIMEOUT);
    let ran = Ran::from(&mut question.command(program, world.working_folder(), timeout));
    let complaint = || Some(format!("status {:?}: {:?}", ran.status, ran.stderr.trim()));
    let answer = match ran.status {
        Some(0 | 3) => ran.json(),
        // A place that has left no trace in the program is refused by name.
        Some(2)
            if generated.has_elusive_goal && generated.goal.split(':').all(|it| ran.stderr.contains(it)) =>
        {
            return (Outcome::Undecided, complaint());
        }
        _ => return (Outcome::Failed, complaint()),
    };

    let input = support::trigger(&answer).unwrap_or_else(|| generated.input.clone());
    let count = match (answer["verdict"].as_str().unwrap(), real::claimed_odds(&answer)) {
        ("fragile", Some(_)) => RUNS_FOR_ODDS,
        ("unknown", _) | ("reachable", None) => 0,
        _ => RUNS,
    };
    let run = |_| {
        let mut command = Command::new(program);
        command.args(&question.arguments);
        world.run(command, &generated.goal, &input, rng)
    };
    let runs: Vec<_> = (0..count).map(run).collect();
    if let Some(why) = checks::refute(&answer, generated, &runs, world.choices()) {
        return (Outcome::Wrong, Some(why));
    }
    match answer["verdict"].as_str().unwrap() {
        "robust" => (Outcome::Robust, None),
        "unreachable" => (Outcome::Unreachable, None),
        "fragile" if checks::differ(&runs) => (Outcome::Fragile, None),
        "fragile" if !generated.luck.is_empty() => (Outcome::Unconfirmed, None),
        "fragile" => (Outcome::Undecided, Some(format!("it blames {:?}", support::luck(&answer)))),
        _ => (Outcome::Undecided, Some(answer["reasons"][0]["what"].to_string())),
    }
}

fn try_seed(seed: u64) -> Outcome {
    let mut rng = Rng::with_seed(seed);
    let generated = Generated::new(Family::of(seed), &mut rng);
    let (build, question) = (Build::new(&generated, &mut rng), Question::new(&generated, &mut rng));
    let default = || Path::new(env!("CARGO_TARGET_TMPDIR")).join("real_runs");
    let keep = std::env::var_os("SURELY_KEEP").map_or_else(default, PathBuf::from);
    std::fs::create_dir_all(&keep).unwrap();
    let home = tempfile::Builder::new().prefix(&format!("{seed}-")).tempdir_in(keep).unwrap();

    let program = build.compile(&generated.source, home.path());
    let (outcome, why) = judge(&generated, &question, &program, &mut rng);
    let Some(why) = why else { return outcome };
    println!("seed {seed} ({}): {}: {why}", generated.family.name, outcome.name());
    if outcome != Outcome::Undecided {
        let (source, home, question) = (&generated.source, home.keep(), question.in_words());
        eprintln!(
            "==== seed {seed} ====\n{source}\ncd {} && {build} && cd work\n{question}\n{why}\nTo repeat it: \
             SURELY_FIRST_SEED={seed} SURELY_SEEDS=1 cargo test -p surely --test real_runs\n",
            home.display()
        );
    }
    outcome
}

#[test]
fn verdicts_agree_with_real_runs() {
    // Many of the runs crash, and a core file for each would take long.
    setrlimit(Resource::RLIMIT_CORE, 0, 0).unwrap();
    let (first, count) = (setting("SURELY_FIRST_SEED", 0), setting("SURELY_SEEDS", DEFAULT_SEEDS));
    let wanted = std::env::var("SURELY_FAMILIES").ok();
    let is_wanted = |name| wanted.as_ref().is_none_or(|names| names.split(',').any(|it| it == name));
    assert!(FAMILIES.iter().any(|family| is_wanted(family.name)), "SURELY_FAMILIES names no family");
    let seeds = Mutex::new((first..first + count).filter(|&seed| is_wanted(Family::of(seed).name)));
    let outcomes = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                for seed in std::iter::from_fn(|| seeds.lock().unwrap().next()) {
                    let outcome = try_seed(seed);
                    outcomes.lock().unwrap().push((seed, outcome));
                }
            });
        }
    });

    let (mut tally, mut failed) = (Tally::default(), Vec::new());
    for (seed, outcome) in outcomes.into_inner().unwrap() {
        tally.add(Family::of(seed).name, outcome);
        failed.extend(matches!(outcome, Outcome::Wrong | Outcome::Failed).then_some(seed));
    }
    println!("{tally}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    assert!(tally.above_ceiling().is_empty(), "too many are undecided in {:?}", tally.above_ceiling());
}

/// A short campaign meets few of the choices in the probes, and a mistake in one would stop a long one.
#[test]
fn every_probe_compiles() {
    let mut rng = Rng::with_seed(0);
    let probes: Vec<_> = FAMILIES.iter().flat_map(Family::probes).collect();
    let mut source = format!("#define SALT 1ul\n{}", include_str!("common.h"));
    for (index, probe) in probes.iter().cycle().take(40 * probes.len()).enumerate() {
        source += &generate::define(*probe, index, &mut rng);
    }
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    for compiler in ["gcc", "clang", support::X86.compiler] {
        let checked = Ran::from(Command::new(compiler).args(["-w", "-fsyntax-only"]).arg(file.path()));
        assert_eq!(checked.status, Some(0), "{}", checked.stderr);
    }
}
