//! Each program in `tests/cases` gets the verdict that it states, and each robust trigger works for real.

mod luck;
mod support;
mod system;

use std::path::Path;

use support::case::Case;
use support::{AARCH64, ARM, Program, RISCV64, TARGETS, Target, X86, X86_64};

const REAL_RUNS: u64 = 20;
const EMULATED_RUNS: u64 = 2;

fn judge(case: &Case, program: &Program) -> Result<(), String> {
    let ran = program.run(&case.question());
    if !matches!(ran.status, Some(0 | 3)) {
        return Err(format!("status {:?}: {}", ran.status, ran.stderr));
    }
    let answer = ran.json();
    let is_undecided =
        answer["verdict"] == "unknown" || answer["verdict"] == "reachable" && case.verdict() != "unreachable";
    if case.is_hard() && is_undecided {
        return Ok(());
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
    let runs = if TARGETS.contains(&program.target) { REAL_RUNS } else { EMULATED_RUNS };
    match program.hits(case.goal(), input, runs) {
        hits if hits == runs => Ok(()),
        hits => Err(format!("{input:02x?} hit in {hits} of {runs} real runs")),
    }
}

fn check_all(target: Target, level: &str) {
    check(Case::all(), target, level);
}

fn check(cases: Vec<Case>, target: Target, level: &str) {
    let failures = cases.into_iter().filter(|case| case.holds_for(target, level)).filter_map(|case| {
        let program = case.compile(target, level);
        // A witness that misses means that the case is wrong, and not the engine.
        let stated = case.witness().map_or(Ok(()), |witness| always_hits(&case, &program, &witness));
        let outcome =
            stated.map_err(|why| format!("the witness {why}")).and_then(|()| judge(&case, &program));
        outcome.err().map(|why| format!("{}: {why}\n", case.name))
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "on {} at -{level}:\n{failures}", target.name);
}

#[test]
fn x86_64_unoptimised() {
    check_all(X86_64, "O0");
}

#[test]
fn x86_64_optimised() {
    check_all(X86_64, "O2");
}

#[test]
fn x86_unoptimised() {
    check_all(X86, "O0");
}

#[test]
fn x86_optimised() {
    check_all(X86, "O2");
}

#[test]
fn arm_optimised() {
    check_all(ARM, "O2");
}

#[test]
fn aarch64_optimised() {
    check_all(AARCH64, "O2");
}

#[test]
fn riscv64_optimised() {
    check_all(RISCV64, "O2");
}

#[test]
fn programs_in_the_style_of_real_code() {
    check(Case::all_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs")), X86_64, "O2");
}

#[test]
fn the_algorithms_differ_as_the_paper_says() {
    let verdicts = |name: &str| {
        let case = Case::all().into_iter().find(|case| case.name == name).unwrap();
        let program = case.compile(X86_64, "O0");
        ["se", "bmc", "rse", "rse+", "rse-forall", "rse-forall+", "rbmc"].map(|algorithm| {
            let answer = program.run(&[case.question(), vec!["--algorithm", algorithm]].concat()).json();
            answer["verdict"].as_str().unwrap().to_owned()
        })
    };
    assert_eq!(
        verdicts("merge_two_paths"),
        ["reachable", "reachable", "reachable", "robust", "unknown", "robust", "robust"]
    );
    assert_eq!(
        verdicts("uninit_stack"),
        ["reachable", "reachable", "reachable", "fragile", "unknown", "reachable", "fragile"]
    );
}

#[test]
fn the_readme_example_turns_on_the_stack_protector() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/overflow.c");
    let question = ["reach", "--goal", "hijack", "--size", "48", "--timeout", "60"];

    let unprotected = Program::compile(&source, X86_64, &["-O2", "-fno-stack-protector"]);
    let answer = unprotected.ask(&question);
    assert_eq!(answer["verdict"], "robust", "{answer}");
    assert_eq!(unprotected.hits("hijack", &support::trigger(&answer).unwrap(), REAL_RUNS), REAL_RUNS);

    let protected = Program::compile(&source, X86_64, &["-O2", "-fstack-protector-all"]);
    let answer = protected.ask(&question);
    assert_eq!(answer["verdict"], "fragile", "{answer}");
    assert_eq!(support::luck(&answer), ["canary"]);
    assert_eq!(protected.hits("hijack", &support::trigger(&answer).unwrap(), REAL_RUNS), 0);
}
