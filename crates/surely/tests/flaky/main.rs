//! `surely test`.

mod environment;
mod frameworks;
mod neighbours;
mod recipes;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use support::{Program, Ran, X86_64};

fn compile(name: &str, flags: &[&str]) -> Program {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/flaky/programs");
    Program::compile(&folder.join(name), X86_64, flags)
}

/// Runs `surely test --json OPTIONS -- PROGRAM ARGUMENTS`.
fn judge(program: &Program, options: &[&str], arguments: &[&str]) -> Ran {
    Ran::from(program.command(&[&["test", "--json", "--timeout", "120"], options].concat()).args(arguments))
}

/// For each test its verdict, its sources of luck and its name, and then the skipped ones.
fn outline(judged: &Ran) -> Vec<String> {
    let report = judged.json();
    let tests = report["tests"].as_array().unwrap().iter().map(|test| {
        let words = [vec![test["verdict"].as_str().unwrap()], support::luck(test)].concat();
        format!("{}: {}", words.join(" "), test["name"].as_str().unwrap())
    });
    let skipped = report["skipped"].as_array().unwrap().iter();
    tests.chain(skipped.map(|name| format!("skipped: {}", name.as_str().unwrap()))).collect()
}

#[track_caller]
fn expect(judged: &Ran, status: i32, tests: &[&str]) {
    assert_eq!(outline(judged), tests, "{judged:?}");
    assert_eq!(judged.status, Some(status));
}

#[track_caller]
fn expect_error(judged: &Ran, words: &str) {
    assert!(judged.status == Some(2) && judged.stderr.contains(words), "{judged:?}");
}
