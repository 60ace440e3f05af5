//! The time to decide each x86-64 case at -O2, beside the time that Valgrind takes to watch one run of it.
//!
//! Both are whole processes. It needs `valgrind`, and GNU `time` for the peak memory.

mod common;
#[path = "../tests/support/mod.rs"]
mod support;

use std::fs::File;
use std::process::Command;
use std::time::Instant;

use common::cost::{Cost, geometric_mean, under};
use support::case::Case;
use support::{Ran, X86_64};

const LEVEL: &str = "O2";
const REPETITIONS: usize = 5;
/// Some cases never end on some inputs.
const VALGRIND_SECONDS: &str = "20";

struct Measurement {
    surely_ms: f64,
    valgrind_ms: f64,
    peak_mb: f64,
}

fn main() {
    println!("{:24} {:>10} {:>12} {:>7} {:>8}", "case", "surely ms", "valgrind ms", "ratio", "peak MB");
    let cases = Case::all().into_iter().filter(|case| case.holds_for(X86_64, LEVEL));
    let all: Vec<_> = cases.map(|case| measure(&case).printed_as(&case.name)).collect();
    let mean = |of: fn(&Measurement) -> f64| geometric_mean(all.iter().map(of));
    Measurement {
        surely_ms: mean(|it| it.surely_ms),
        valgrind_ms: mean(|it| it.valgrind_ms),
        peak_mb: mean(|it| it.peak_mb),
    }
    .printed_as("geometric mean");
    println!("largest peak: {:.1} MB", all.iter().map(|it| it.peak_mb).fold(0.0, f64::max));
    println!("Each time is the median of {REPETITIONS} runs. A ratio below 1 means that surely is faster.");
}

impl Measurement {
    fn printed_as(self, name: &str) -> Self {
        let Self { surely_ms, valgrind_ms, peak_mb } = self;
        println!(
            "{name:24} {surely_ms:10.1} {valgrind_ms:12.1} {:7.2} {peak_mb:8.1}",
            surely_ms / valgrind_ms
        );
        self
    }
}

fn measure(case: &Case) -> Measurement {
    let program = case.compile(X86_64, LEVEL);
    let surely = || program.command(&case.question());
    let (metered, cost) = Cost::of(&surely(), |command| command);
    let answer = metered.json();
    assert_eq!(
        answer["verdict"],
        case.verdict(),
        "the time of a wrong answer to {} means nothing",
        case.name
    );

    let zeros = || vec![0; case.size().map_or(0, |size| size.parse().unwrap())];
    let input =
        program.write("input", &case.witness().or_else(|| support::trigger(&answer)).unwrap_or_else(zeros));
    let with_input = |mut command: Command| {
        command.stdin(File::open(&input).unwrap()).current_dir(program.scratch(""));
        command
    };
    let valgrind = || under(&["valgrind", "-q"], &Command::new(&program.path));
    let trial = Ran::from(&mut with_input(under(&["timeout", VALGRIND_SECONDS], &valgrind())));
    assert_ne!(trial.status, Some(124), "{} does not end on its input; give it a witness", case.name);

    Measurement {
        surely_ms: median_ms(surely),
        valgrind_ms: median_ms(|| with_input(valgrind())),
        peak_mb: cost.peak_mb.unwrap(),
    }
}

fn median_ms(command: impl Fn() -> Command) -> f64 {
    let mut times = [(); REPETITIONS].map(|()| {
        let (mut command, start) = (command(), Instant::now());
        let _ = Ran::from(&mut command);
        start.elapsed()
    });
    times.sort_unstable();
    times[REPETITIONS / 2].as_secs_f64() * 1e3
}
