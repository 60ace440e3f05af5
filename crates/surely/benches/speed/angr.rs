//! The x86-64 cases at -O2 that read standard input and have the goal `bug`, against angr.
//!
//! angr is asked only whether the goal can be reached, and its time counts whatever it answers.

use std::path::Path;
use std::process::Command;

use crate::common::as_typed;
use crate::common::cost::{Cost, under};
use crate::row::{Row, Target, answering, repeat};
use crate::support::X86_64;
use crate::support::case::Case;

const LEVEL: &str = "O2";
const MOST_SECONDS: &str = "20";
/// The exit status of `timeout` when time has run out.
const TIMED_OUT: i32 = 124;
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/reach_with_angr.py");
const INSTALL: &str = "pip install angr==9.2.213 'bitstring<4.4' pycparser==3.0";

pub fn row(python: Option<&Path>, filter: &str, runs: u32) -> Result<Row, String> {
    let python = python.map_or("python3".into(), as_typed);
    if !Command::new(&python).args(["-c", "import angr"]).output().is_ok_and(|ran| ran.status.success()) {
        let python = python.display();
        return Err(format!("{python} has no angr; `{INSTALL}` in a virtual environment, and give --angr"));
    }
    let mut pairs = Vec::new();
    for case in Case::all().iter().filter(|case| counts(case) && case.name.contains(filter)) {
        let program = case.compile(X86_64, LEVEL);
        let own = repeat(runs, || answering(case.verdict(), &program.command(&case.question())))?;
        let mut angr = Command::new(&python);
        angr.arg(SCRIPT).arg(&program.path).arg(case.goal()).args(case.size());
        let (ran, cost) = Cost::of(&under(&["timeout", MOST_SECONDS], &angr), |command| command);
        let said = match ran.status {
            Some(0) => ran.stdout.trim(),
            Some(TIMED_OUT) => "out of time",
            _ => "failed",
        };
        eprintln!(
            "{:24} angr {:6.2} s, {said:12} surely {:6.3} s, {}",
            case.name,
            cost.seconds,
            own.seconds,
            case.verdict()
        );
        pairs.push([cost, own]);
    }
    Row::mean(format!("{} small cases, geometric mean", pairs.len()), "angr", &pairs, Target::Faster(50.0))
}

fn counts(case: &Case) -> bool {
    case.holds_for(X86_64, LEVEL) && case.words("input")[0] == "stdin" && case.goal() == "bug"
}
