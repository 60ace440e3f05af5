//! Whether the answer about a case is right.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::case::Case;
use crate::support::{self, Program, Ran, TARGETS, Target, real};

pub const REAL_RUNS: u64 = 20;
const EMULATED_RUNS: u64 = 2;
/// For a case whose verdict only real runs can tell.
const TELLING_RUNS: usize = 1000;

/// Judges each case of the folder that holds for the target and the level, compiled with these flags too.
pub fn check(folder: &Path, target: Target, level: &str, flags: &[&str]) {
    let cases = Case::all_in(folder).into_iter().filter(|case| case.holds_for(target, level));
    let failures = cases.filter_map(|case| {
        let program = case.compile_with(target, &[&[format!("-{level}").as_str()], flags].concat());
        // A witness that misses means that the case is wrong, and not the engine.
        let witness = case.witness().filter(|_| case.verdict() == "robust");
        let stated = witness.map_or(Ok(()), |witness| always_hits(&case, &program, &witness));
        let outcome =
            stated.map_err(|why| format!("the witness {why}")).and_then(|()| judge(&case, &program));
        outcome.err().map(|why| format!("{}: {why}\n", case.name))
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "on {} at -{level}:\n{failures}", target.name);
}

fn judge(case: &Case, program: &Program) -> Result<(), String> {
    let ran = Ran::from(program.command(&case.question()).current_dir(program.scratch("")));
    if !matches!(ran.status, Some(0 | 3)) {
        return Err(format!("status {:?}: {}", ran.status, ran.stderr));
    }
    let answer = ran.json();
    let is_undecided =
        answer["verdict"] == "unknown" || answer["verdict"] == "reachable" && case.verdict() != "unreachable";
    if case.may_be_undecided() && is_undecided {
        return Ok(());
    }
    if case.verdict() == "real" && !is_undecided {
        return agrees_with_real_runs(case, program, &answer);
    }
    if answer["verdict"] != case.verdict() {
        return Err(format!("{}, not {}; reasons: {}", answer["verdict"], case.verdict(), answer["reasons"]));
    }
    let (named, stated) = (support::luck(&answer), case.words("luck"));
    match (case.verdict(), support::trigger(&answer)) {
        ("unreachable", None) => Ok(()),
        ("robust", Some(_)) if case.get("replay") == Some("no") => Ok(()),
        ("robust", Some(trigger)) => always_hits(case, program, &trigger),
        ("fragile", Some(_)) if named.iter().any(|it| stated.is_empty() || stated.contains(it)) => Ok(()),
        ("fragile", Some(_)) => Err(format!("names the luck {named:?}, not {stated:?}")),
        (verdict, trigger) => Err(format!("{verdict} with the trigger {trigger:?}")),
    }
}

fn always_hits(case: &Case, program: &Program, input: &[u8]) -> Result<(), String> {
    let is_native = TARGETS.iter().any(|target| target.name == program.target.name);
    let runs = if is_native { REAL_RUNS } else { EMULATED_RUNS };
    match program.hits(case.goal(), input, runs) {
        hits if hits == runs => Ok(()),
        hits => Err(format!("{input:02x?} hit in {hits} of {runs} real runs")),
    }
}

/// These runs do without `replay`, which would look for a place at the same addresses as the analysis.
fn agrees_with_real_runs(case: &Case, program: &Program, answer: &Value) -> Result<(), String> {
    let input = support::trigger(answer).or_else(|| case.witness()).unwrap_or_default();
    let hits = |_: &usize| {
        let mut command = Command::new(&program.path);
        if case.words("options").contains(&"env=unset") {
            command.env_clear();
        }
        command.current_dir(program.scratch("")).stdin(real::pipe_with(&input));
        let end = real::run(command);
        real::shows(&end, case.goal()).unwrap_or(end.status.code() == Some(42))
    };
    let hits = (0..TELLING_RUNS).filter(hits).count();
    let (low, high) = match answer["verdict"].as_str().unwrap() {
        "robust" => (1.0, 1.0),
        "unreachable" => (0.0, 0.0),
        _ => real::claimed_odds(answer).unwrap_or((0.0, 1.0)),
    };
    match real::rules_out(hits, TELLING_RUNS, low, high) {
        true => Err(format!("{hits} of {TELLING_RUNS} real runs hit, against {answer}")),
        false => Ok(()),
    }
}
