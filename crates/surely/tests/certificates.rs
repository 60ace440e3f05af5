//! Z3 and cvc5 confirm certificates, and agree with every query of a search.

mod support;

use std::fs;
use std::process::Command;

use support::case::Case;
use support::{Program, Ran, X86_64};

const SOLVERS: [&str; 2] = ["z3", "cvc5"];

const MAGIC: &str = r#"
#include "case.h"
#include <unistd.h>
int main(void) {
    unsigned char byte;
    read(0, &byte, 1);
    if (byte == 0x5a || getpid() % 2) bug();
}"#;

fn case(name: &str) -> (Case, Program) {
    let case = Case::all().into_iter().find(|case| case.name == name).unwrap();
    let program = case.compile(X86_64, "O0");
    (case, program)
}

fn certificate(program: &Program, question: &[&str]) -> String {
    let path = program.scratch("certificate.smt2");
    let ran = program.run(&[question, &["--certificate", &path, "--expect", "robust"]].concat());
    assert_eq!(ran.status, Some(0), "{ran:?}");
    fs::read_to_string(path).unwrap()
}

#[track_caller]
fn assert_solvers_say(expected: &str, script: &str) {
    let file = tempfile::Builder::new().suffix(".smt2").tempfile().unwrap();
    fs::write(&file, script).unwrap();
    for solver in SOLVERS {
        let ran = Ran::from(Command::new(solver).arg(file.path()));
        assert_eq!(ran.stdout.trim(), expected, "{solver} on\n{script}\n{}", ran.stderr);
    }
}

/// The script without the one assertion of this name.
fn without(name: &str, script: &str) -> String {
    let (named, others): (Vec<_>, Vec<_>) =
        script.lines().partition(|it| it.contains(&format!(":named {name}")));
    assert_eq!(named.len(), 1, "{script}");
    others.join("\n")
}

#[test]
fn certificates_hold_and_are_not_vacuous() {
    for name in [
        "cancel_the_luck",
        "float_input",
        "lucky_call",
        "merge_many_paths",
        "overflow_known_canary",
        "prefer_the_sure_way",
        "scanf_number",
    ] {
        let (case, program) = case(name);
        let certificate = certificate(&program, &case.question());
        assert_solvers_say("unsat", &certificate);
        assert_solvers_say("sat", &without("miss", &certificate));
        assert_solvers_say("sat", &without("trigger", &certificate));
    }
}

#[test]
fn a_trigger_that_needs_luck_is_refuted() {
    let (case, program) = case("cancel_the_luck");
    // With a factor of one, the goal is still reached when the random number is zero.
    let wrong =
        certificate(&program, &case.question()).replace("(= |$input[0]| #x00)", "(= |$input[0]| #x01)");
    assert_solvers_say("sat", &wrong);
    assert_solvers_say("sat", &wrong.replace("(assert (! (not ", "(assert (! (and true "));
}

#[test]
fn a_certificate_states_the_assumptions_that_it_needs() {
    let source = "#include \"case.h\"\nvoid f(unsigned x) { if (x < 10) bug(); }\nint main(void) {}";
    let program = Program::from_source(source, X86_64, &[]);
    let certificate =
        certificate(&program, &["check", "--goal", "bug", "--from", "f", "--assume", "arg0 < 5"]);
    assert!(certificate.contains("`arg0 < 5` holds at the start."), "{certificate}");
    assert_solvers_say("unsat", &certificate);
    assert_solvers_say("sat", &without("miss", &certificate));
}

#[test]
fn only_a_robust_verdict_has_a_certificate() {
    let program = Program::from_source(MAGIC, X86_64, &[]);
    let (input, path) = (program.write("input", b"A"), program.scratch("certificate.smt2"));
    let ran = program.run(&["check", "--goal", "bug", "--input", &input, "--certificate", &path]);
    assert!(ran.stdout.starts_with("fragile") && ran.stderr.contains("was not written"), "{ran:?}");
    assert!(!fs::exists(path).unwrap());
}

#[test]
fn outside_solvers_agree_with_every_query() {
    for (name, solver) in [("lucky_call", "z3 -in"), ("uninit_stack", "z3 -in"), ("heap_alignment", "cvc5")] {
        let (case, program) = case(name);
        let answer = program.run(&[case.question(), vec!["--cross-check", solver]].concat()).json();
        assert_eq!(answer["verdict"], case.verdict(), "{name}");
        let tally = &answer["cross_check"];
        assert!(tally["confirmed"].as_u64() > Some(0) && tally["undecided"] == 0, "{name}: {tally}");
    }
}

#[test]
fn a_solver_that_disagrees_or_fails_stops_the_search() {
    let program = Program::from_source(MAGIC, X86_64, &[]);
    for (solver, complaint) in [
        ("echo sat", "it says sat, and surely says unsat"),
        ("echo unsat", "it says unsat, and surely says sat"),
        ("echo maybe", "printed `maybe`"),
        ("./no-such-solver", "cannot be run"),
    ] {
        let mut command =
            program.command(&["reach", "--goal", "bug", "--size", "1", "--cross-check", solver]);
        let ran = Ran::from(command.env("TMPDIR", program.scratch("")));
        assert!(ran.status == Some(2) && ran.stdout.is_empty() && ran.stderr.contains(complaint), "{ran:?}");
        let (_, kept) = ran.stderr.trim().split_once("the query is in ").unwrap();
        assert!(fs::read_to_string(kept).unwrap().ends_with("(check-sat)\n"));
    }
}

#[test]
fn a_solver_that_gives_up_or_hangs_confirms_nothing() {
    let program = Program::from_source(MAGIC, X86_64, &[]);
    let question = ["reach", "--goal", "bug", "--size", "1", "--cross-check"];
    let answer = program.ask(&[&question[..], &["echo unknown"]].concat());
    assert!(answer["verdict"] == "robust" && answer["cross_check"]["confirmed"] == 0, "{answer}");
    assert!(answer["cross_check"]["undecided"].as_u64() > Some(0), "{answer}");

    let answer = program.ask(&[&question[..], &["sleep infinity", "--timeout", "0.5"]].concat());
    assert!(answer["verdict"] == "unknown" && answer["reasons"][0]["what"] == "time ran out", "{answer}");
}
