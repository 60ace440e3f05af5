//! Every target for speed, with the peer's figure beside ours.
//!
//! `cargo bench -p surely --bench speed -- [ARTIFACT] [--angr PYTHON] [--only ROWS]`. Each time is that of a whole
//! process. The table goes to standard output, and the measurements behind it to standard error.

mod afl;
mod angr;
#[path = "../common/mod.rs"]
mod common;
mod long_runs;
mod paper;
mod row;
mod scaling;
mod short_runs;
#[path = "../../tests/support/mod.rs"]
mod support;
mod verdicts;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use crate::row::Row;

#[derive(Parser)]
#[command(name = "speed", about = "Prints every target for speed, with the peer's figure beside ours")]
#[command(after_help = "Exit status: 1 if a target is missed, or a row could not be measured.")]
struct Arguments {
    /// A checkout of github.com/binsec/cav2021-artifacts
    artifact: Option<PathBuf>,
    /// The Python of a virtual environment that has angr
    #[arg(long, value_name = "PYTHON")]
    angr: Option<PathBuf>,
    /// Measure only these rows
    #[arg(long, value_name = "ROWS", value_delimiter = ',')]
    only: Vec<Work>,
    /// Of the problems, cases and long runs, take only those whose name holds this
    #[arg(long = "match", value_name = "TEXT", default_value = "")]
    filter: String,
    /// Take the median of this many runs; angr gets one
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Cargo passes this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Work {
    /// The paper's problems, against Binsec/RSE
    Paper,
    /// Small cases, against angr
    Angr,
    /// The core cases, against Valgrind
    Short,
    /// Triggers through Debian's parsing libraries
    Parsers,
    /// The same for libraries on which the search was not tuned
    Unseen,
    /// The header-only parsers, against AFL++
    Afl,
    /// Tests whose luck is costly to solve for
    Costly,
    /// Long runs, against Valgrind
    Long,
    /// 10,000 controlled bytes, against 1,000
    Bytes,
    /// Thousands of paths on two threads, against one
    Paths,
    /// Triage with two workers, against one
    Triage,
}

impl Work {
    /// The rows, or what is missing.
    fn measure(self, Arguments { artifact, angr, filter, runs, .. }: &Arguments) -> Result<Vec<Row>, String> {
        match self {
            Self::Paper => paper::row(artifact.as_deref(), filter, *runs).map(|row| vec![row]),
            Self::Angr => angr::row(angr.as_deref(), filter, *runs).map(|row| vec![row]),
            Self::Short => short_runs::row(filter, *runs).map(|row| vec![row]),
            Self::Parsers => verdicts::rows("benches/speed/parsers", 20.0, filter, *runs),
            Self::Unseen => verdicts::rows("benches/speed/unseen", verdicts::TIMEOUT, filter, 1),
            Self::Afl => afl::rows(filter, *runs),
            Self::Costly => verdicts::rows("tests/costly", 2.0, filter, *runs),
            Self::Long => long_runs::rows(filter, *runs),
            Self::Bytes => scaling::bytes(*runs),
            Self::Paths => scaling::paths(*runs),
            Self::Triage => scaling::triage(*runs).map(|row| vec![row]),
        }
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let chosen = if arguments.only.is_empty() { Work::value_variants() } else { &arguments.only };
    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    for work in chosen {
        match work.measure(&arguments) {
            Ok(measured) => rows.extend(measured),
            Err(why) => failures.push((work.to_possible_value().unwrap(), why)),
        }
    }
    row::print_table(&rows);
    for (work, why) in &failures {
        println!("\nNOT MEASURED, {}: {why}", work.get_name());
    }
    if failures.is_empty() && rows.iter().all(Row::meets_target) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
