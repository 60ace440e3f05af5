//! Verdicts on generated programs, against every interleaving on every input.
//!
//! `SURELY_SEEDS`, `SURELY_FIRST_SEED`, `SURELY_FAILURES` and `SURELY_KEEP` are as in the brute-force test.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fastrand::Rng;

use crate::generate;
use crate::interleave::{self, End, Ends};
use crate::language::{KEY, Threads};
use crate::support::{self, AARCH64, ARM, Program, RISCV64, Target, X86, X86_64};

const DEFAULT_SEEDS: u64 = 20;
const MOST_UNDECIDED_PERCENT: u64 = 10;
const LEAST_PERCENT_OF_A_VERDICT: u64 = 5;
const TARGETS: [Target; 7] = [X86_64, AARCH64, X86_64, X86, ARM, X86_64, RISCV64];

type Census = BTreeMap<&'static str, u64>;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

/// How a program ends on one input.
#[derive(Debug)]
struct Truth {
    ends: Ends,
    /// Without a spurious wake-up, which nobody can count on to prevent a deadlock.
    plain_ends: Ends,
}

impl Truth {
    fn of(threads: &Threads, is_key: bool) -> Self {
        let [ends, plain_ends] = [true, false].map(|wakes| interleave::ends(threads, is_key, wakes));
        Self { ends, plain_ends }
    }

    fn verdict(&self, goal: End) -> &'static str {
        let counted = if goal == End::Deadlock { &self.plain_ends } else { &self.ends };
        match (self.ends.contains_key(&goal), counted.keys().any(|&end| end != goal)) {
            (false, _) => "unreachable",
            (true, false) => "robust",
            (true, true) => "fragile",
        }
    }
}

/// The rarest end is the one that a wrong reduction loses, and the commonest the one that it makes robust.
fn goals(truth: &[Truth; 2], rng: &mut Rng) -> BTreeSet<End> {
    let mut ends: Vec<_> =
        truth.iter().flat_map(|it| &it.ends).filter(|(end, _)| **end != End::Spins).collect();
    ends.sort_by(|left, right| left.1.total_cmp(right.1));
    let any = [End::Bug, End::Deadlock, End::Exit(0)][rng.usize(..3)];
    [ends.first(), ends.last()].into_iter().flatten().map(|it| *it.0).chain([any]).collect()
}

fn judge(program: &Program, truth: &[Truth; 2], goal: End, census: &mut Census) -> Result<(), String> {
    let name = match goal {
        End::Bug => "bug".into(),
        End::Exit(status) => format!("exit:{status}"),
        End::Deadlock => "deadlock".into(),
        End::Spins => unreachable!("spinning is no goal"),
    };
    let by_input = truth.each_ref().map(|it| it.verdict(goal));
    let right = ["robust", "fragile"].into_iter().find(|it| by_input.contains(it)).unwrap_or("unreachable");
    let ran =
        program.run(&["reach", "--size", "1", "--goal", &name, "--timeout", "20", "--jobs", "1", "--json"]);
    if !matches!(ran.status, Some(0 | 3)) {
        return Err(format!("{name}: status {:?}: {}", ran.status, ran.stderr));
    }
    let answer = ran.json();
    let of_trigger = support::trigger(&answer).map(|input| by_input[usize::from(input == [KEY])]);
    let (kind, is_right) = match answer["verdict"].as_str().unwrap() {
        "unknown" => ("undecided", true),
        "reachable" => ("undecided", matches!(of_trigger, Some("robust" | "fragile"))),
        given => (right, given == right && of_trigger.unwrap_or("unreachable") == right),
    };
    if kind == "undecided" {
        println!("{name} is undecided: {}", answer["reasons"]);
    }
    *census.entry(kind).or_default() += 1;
    is_right
        .then_some(())
        .ok_or_else(|| format!("{name} is {right}, as the ends are {truth:?}, but: {answer}"))
}

fn passes(seed: u64, census: &mut Census) -> bool {
    let mut rng = Rng::with_seed(seed);
    let threads = generate::threads(&mut rng);
    let truth = [false, true].map(|is_key| Truth::of(&threads, is_key));
    let (target, level) = (TARGETS[seed as usize % TARGETS.len()], if rng.bool() { "-O0" } else { "-O2" });
    println!("seed {seed}: {} at {level}", target.name);
    let source = threads.to_string();
    let program = Program::from_source(&source, target, &[level, "-pthread"]);
    let outcome =
        goals(&truth, &mut rng).into_iter().try_for_each(|goal| judge(&program, &truth, goal, census));
    if let Err(why) = &outcome {
        eprintln!(
            "{source}\n{why}\nTo repeat it: \
             SURELY_FIRST_SEED={seed} SURELY_SEEDS=1 cargo test -p surely --test threads generated\n"
        );
        if let Some(folder) = std::env::var_os("SURELY_KEEP") {
            std::fs::write(Path::new(&folder).join(format!("{seed}.c")), &source).unwrap();
        }
    }
    outcome.is_ok()
}

#[test]
fn verdicts_agree_with_every_interleaving() {
    let (first, count) = (setting("SURELY_FIRST_SEED", 0), setting("SURELY_SEEDS", DEFAULT_SEEDS));
    let mut census = Census::new();
    let failed = (first..first + count).filter(|&seed| !passes(seed, &mut census));
    let failed: Vec<_> = failed.take(setting("SURELY_FAILURES", count) as usize).collect();
    println!("{census:?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    if count >= DEFAULT_SEEDS {
        let percent = |kind| 100 * census.get(kind).unwrap_or(&0) / census.values().sum::<u64>();
        assert!(percent("undecided") <= MOST_UNDECIDED_PERCENT, "too many answers are undecided");
        for kind in ["robust", "fragile", "unreachable"] {
            assert!(percent(kind) >= LEAST_PERCENT_OF_A_VERDICT, "too few goals are {kind}");
        }
    }
}
