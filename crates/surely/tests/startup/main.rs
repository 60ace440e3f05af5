//! What a process starts with, and what its start-up does: the stack, the environment and rejection loops.

mod environment;
mod inheritance;
mod loader;
mod rejection;
mod stack;
#[path = "../support/mod.rs"]
mod support;

use std::process::{Command, Stdio};

use serde_json::Value;
use support::{Program, Target, X86_64};

const UNSET: [&str; 2] = ["--pin", "env=unset"];

fn build_for(target: Target, source: &str, flags: &[&str]) -> Program {
    let headers = ["alloca", "fcntl", "getopt", "locale", "sys/auxv", "sys/random", "time"];
    let includes: String = headers.iter().map(|name| format!("#include <{name}.h>\n")).collect();
    Program::from_source(
        &format!("#define _GNU_SOURCE\n#include \"case.h\"\n{includes}{source}"),
        target,
        flags,
    )
}

fn build(source: &str) -> Program {
    build_for(X86_64, source, &["-fno-stack-protector"])
}

/// The answer of `check`, which must have this verdict.
#[track_caller]
fn expect(program: &Program, goal: &str, options: &[&str], verdict: &str) -> Value {
    let answer = program.ask(&[&["check", "--timeout", "60", "--goal", goal], options].concat());
    assert_eq!(answer["verdict"], verdict, "{answer}");
    answer
}

/// The exit status of a real run with just these variables, or `None` if a signal kills it.
fn run(program: &Program, variables: &[(&str, &str)]) -> Option<i32> {
    let mut command = Command::new(&program.path);
    command.args(&program.arguments).env_clear().envs(variables.iter().copied());
    command.stdin(Stdio::null()).stdout(Stdio::null()).status().unwrap().code()
}

/// Checks that the odds of an answer are about the share of real runs that end in some way.
#[track_caller]
fn assert_odds(answer: &Value, program: &Program, status: Option<i32>) {
    const RUNS: usize = 500;
    // Over five standard deviations.
    const MARGIN: f64 = 0.12;
    let share = (0..RUNS).filter(|_| run(program, &[]) == status).count() as f64 / RUNS as f64;
    let [low, high] = ["low", "high"].map(|bound| answer["odds"][bound].as_f64().unwrap());
    assert!(
        high - low < 0.3 && (low - MARGIN..=high + MARGIN).contains(&share),
        "{share} for real: {answer}"
    );
}
