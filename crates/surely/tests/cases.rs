//! Each program in `tests/cases` gets the verdict that it states, and each robust trigger works for real.

mod judge;
mod luck;
mod releases;
mod support;
mod system;

use std::path::Path;

use judge::{REAL_RUNS, check};
use support::case::Case;
use support::{AARCH64, ARM, Program, RISCV64, Target, X86, X86_64};

fn check_folder(name: &str, target: Target, level: &str) {
    check(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name), target, level, &[]);
}

fn check_all(target: Target, level: &str) {
    check_folder("cases", target, level);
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
    check_folder("programs", X86_64, "O2");
}

#[test]
fn programs_that_read_the_world() {
    check_folder("world", X86_64, "O0");
}

#[test]
fn optimised_programs_that_read_the_world() {
    for target in [X86_64, X86, ARM] {
        check_folder("world", target, "O2");
    }
}

#[test]
fn programs_that_read_clocks_and_addresses() {
    for target in [X86_64, X86] {
        check_folder("machine", target, "O2");
    }
}

#[test]
fn programs_whose_luck_is_costly() {
    check_folder("costly", X86_64, "O0");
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
