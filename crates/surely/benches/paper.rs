//! Table 4 of "Not All Bugs Are Created Equal" (CAV 2021), for `surely`.
//!
//! `cargo bench -p surely --bench paper -- CHECKOUT`, with a checkout of github.com/binsec/cav2021-artifacts.
//! Each problem runs through its own `analyze.sh`, and each time is that of the whole script.

mod common;
#[path = "../tests/support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use surely::Algorithm;

use crate::common::cost::geometric_mean;
use crate::common::paper::{Class, Problem, Run, Runner};

/// Each class, with its heading and its mark in a problem's row.
const CLASSES: [(Class, &str, &str); 6] = [
    (Class::Correct, "correct", "ok"),
    (Class::FalsePositive, "false positives", "FP"),
    (Class::FalseNegative, "false negatives", "FN"),
    (Class::Undecided, "undecided", "?"),
    (Class::OutOfResources, "out of resources", "out"),
    (Class::Error, "errors", "ERR"),
];

#[derive(Parser)]
#[command(name = "paper", about = "Prints the CAV 2021 paper's Table 4 for surely")]
struct Arguments {
    /// A checkout of github.com/binsec/cav2021-artifacts
    checkout: Option<PathBuf>,
    /// The limit of each run
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// Run only the problems whose name holds this
    #[arg(long = "match", value_name = "TEXT", default_value = "")]
    filter: String,
    /// Cargo passes this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
}

/// One problem's runs, in the order of [`Algorithm::ALL`].
struct Row(Vec<Run>);

impl Row {
    fn of(&self, algorithm: Algorithm) -> &Run {
        &self.0[Algorithm::ALL.iter().position(|&other| other == algorithm).unwrap()]
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let Some(checkout) = arguments.checkout else {
        println!("Skipped: this benchmark needs the path of the paper's artifact. See --help.");
        return ExitCode::SUCCESS;
    };
    let runner = match Runner::new(&checkout, arguments.timeout) {
        Ok(runner) => runner,
        Err(why) => {
            eprintln!("error: {why}");
            return ExitCode::from(2);
        }
    };
    print_row(Algorithm::ALL.iter().map(ToString::to_string), "problem");
    let chosen = Problem::all().filter(|problem| problem.name.contains(&arguments.filter));
    let rows: Vec<_> = chosen.filter_map(|problem| measure(&runner, &problem)).collect();

    println!("\n{} problems, {} s each at most", rows.len(), arguments.timeout);
    print_table(&rows);
    println!();
    compare(&rows, "paths", Algorithm::RseForall, Algorithm::Rse, |run| run.paths.max(1) as f64);
    for algorithm in [Algorithm::RsePlus, Algorithm::Auto] {
        compare(&rows, "time", algorithm, Algorithm::Se, |run| run.seconds);
    }
    ExitCode::SUCCESS
}

fn measure(runner: &Runner, problem: &Problem) -> Option<Row> {
    let runs: Option<Vec<_>> =
        Algorithm::ALL.iter().map(|&algorithm| runner.run(problem, algorithm)).collect();
    let cell = |run: &Run| {
        let (.., mark) = CLASSES.iter().find(|class| class.0 == run.class).unwrap();
        format!("{mark} {:7.3}", run.seconds)
    };
    match &runs {
        Some(runs) => print_row(runs.iter().map(cell), problem.name),
        None => print_row(Algorithm::ALL.iter().map(|_| "no binary".to_owned()), problem.name),
    }
    runs.map(Row)
}

fn print_row(cells: impl Iterator<Item = String>, name: &str) {
    println!("{}  {name}", cells.map(|cell| format!("{cell:>12}")).collect::<String>());
}

fn print_table(rows: &[Row]) {
    let headings: String = CLASSES.iter().map(|(_, heading, _)| format!("  {heading}")).collect();
    println!("{:12}{headings}  seconds  seconds if finished", "algorithm");
    for &algorithm in Algorithm::ALL {
        let runs = || rows.iter().map(|row| row.of(algorithm));
        let count = |class| runs().filter(|run| run.class == class).count();
        let counts = CLASSES.map(|(class, heading, _)| format!("  {:1$}", count(class), heading.len()));
        let total = runs().fold(0.0, |sum, run| sum + run.seconds);
        let finished = runs().filter(|run| run.finished()).fold(0.0, |sum, run| sum + run.seconds);
        println!("{algorithm:12}{}  {total:7.1}  {finished:19.1}", counts.concat());
    }
}

/// Compares two algorithms on the problems that both finish.
fn compare(rows: &[Row], what: &str, subject: Algorithm, base: Algorithm, measure: fn(&Run) -> f64) {
    let pairs = rows.iter().map(|row| (row.of(subject), row.of(base)));
    let pairs: Vec<_> = pairs
        .filter(|(one, other)| one.finished() && other.finished())
        .map(|(one, other)| (measure(one), measure(other)))
        .collect();
    let mut ratios: Vec<_> = pairs.iter().map(|(one, other)| one / other).collect();
    ratios.sort_by(f64::total_cmp);
    let count = ratios.len();
    if count == 0 {
        return;
    }
    let median = ratios[(count - 1) / 2].midpoint(ratios[count / 2]);
    let mean = geometric_mean(ratios.iter().copied());
    let total = pairs.iter().map(|pair| pair.0).sum::<f64>() / pairs.iter().map(|pair| pair.1).sum::<f64>();
    let [median, mean, total] = [median, mean, total].map(|ratio| 100.0 * (ratio - 1.0));
    println!(
        "{what} of {subject} against {base}, on the {count} problems that both finish: \
         median {median:+.0}%, geometric mean {mean:+.0}%, total {total:+.0}%"
    );
}
