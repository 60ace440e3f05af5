//! Folders of cases that must each get their verdict within a limit.

use std::path::{Path, PathBuf};

use crate::common::cost::Cost;
use crate::row::{Row, Target, repeat};
use crate::support::case::Case;
use crate::support::{self, Program, X86_64};

/// A case that is left undecided counts as this long.
pub const TIMEOUT: f64 = 60.0;
const REAL_RUNS: u64 = 5;

pub fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// One row for each case, and each level that it holds for.
pub fn rows(name: &str, limit: f64, filter: &str, runs: u32) -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    for case in Case::all_in(&folder(name)).iter().filter(|case| case.name.contains(filter)) {
        for level in ["O0", "O2"].into_iter().filter(|level| case.holds_for(X86_64, level)) {
            let program = case.compile(X86_64, level);
            rows.push(Row {
                work: format!("{} at -{level}", case.name),
                peer: "a limit",
                theirs: Cost { seconds: limit, peak_mb: None },
                ours: repeat(runs, || cost(case, &program, &[]))?,
                target: Target::Faster(1.0),
            });
        }
    }
    Ok(rows)
}

/// What the right verdict costs. A robust trigger must work for real.
pub fn cost(case: &Case, program: &Program, options: &[&str]) -> Result<Cost, String> {
    let seconds = TIMEOUT.to_string();
    let command = program.command(&[&case.question_within(&seconds), options].concat());
    let (ran, cost) = Cost::of(&command, |command| command.current_dir(program.scratch("")));
    let answer = ran.json();
    let verdict = answer["verdict"].as_str().unwrap();
    eprintln!("{:24} surely {:7.3} s, {verdict}", case.name, cost.seconds);
    let works = |trigger: Vec<u8>| program.hits(case.goal(), &trigger, REAL_RUNS) == REAL_RUNS;
    match verdict {
        "unknown" | "reachable" => Ok(Cost { seconds: cost.seconds.max(TIMEOUT), ..cost }),
        _ if verdict != case.verdict() => Err(format!("{} is {verdict}, not {}", case.name, case.verdict())),
        "robust" if case.size().is_some() && !support::trigger(&answer).is_some_and(works) => {
            Err(format!("the trigger of {} misses", case.name))
        }
        _ => Ok(cost),
    }
}
