//! The library's examples do what they say.

mod support;

use std::path::Path;
use std::process::Command;

use support::{Program, Ran, X86_64};

const CRASHES: &str = "
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(void) {
    int letter = getchar();
    if (letter == 'a' || letter == 's' && getpid() % 2) abort();
}";

/// Runs an example on a program. `cargo test` builds them all, unless it is told which test to run.
fn example(name: &str, program: &Program, arguments: &[&str]) -> Ran {
    let path = Path::new(env!("CARGO_BIN_EXE_surely")).with_file_name("examples").join(name);
    assert!(path.exists(), "this needs `cargo build --examples` first");
    let ran =
        Ran::from(Command::new(path).arg(&program.path).args(arguments).current_dir(program.scratch("")));
    assert_eq!(ran.status, Some(0), "{ran:?}");
    ran
}

#[test]
fn search_finds_the_sure_way_and_certifies_it() {
    let program = Program::from_source(CRASHES, X86_64, &[]);
    assert_eq!(example("search", &program, &["crash", "1", "proof.smt2"]).stdout, "every time, on a\n");
    assert_eq!(Ran::from(Command::new("z3").arg(program.scratch("proof.smt2"))).stdout, "unsat\n");
}

#[test]
fn rank_puts_the_surest_crash_first() {
    let (program, inputs) = (Program::from_source(CRASHES, X86_64, &[]), ["never", "sometimes", "always"]);
    inputs.iter().for_each(|input| drop(program.write(input, input.as_bytes())));
    let printed = example("rank", &program, &inputs).stdout;
    let rows: Vec<_> = printed.lines().collect();
    assert_eq!([rows[0], rows[2]], ["robust 10/10 always", "unreachable 0/10 never"]);
    assert!(rows[1].starts_with("fragile"), "{printed}");
}

#[test]
fn watch_cancels_an_endless_search() {
    let program = Program::from_source("int main(void) { for (volatile long i = 1; i; i++); }", X86_64, &[]);
    let answer = example("watch", &program, &["exit:0", "1000000"]).json();
    assert_eq!(answer["verdict"], "unknown");
    assert_eq!(answer["reasons"][0]["what"], "the search was interrupted");
}

#[test]
fn triage_goes_on_where_it_was_cancelled() {
    let program = Program::from_source(CRASHES, X86_64, &[]);
    std::fs::create_dir(program.scratch("found")).unwrap();
    for input in ["never", "sometimes", "always"] {
        program.write(&format!("found/{input}"), input.as_bytes());
    }
    let run = || example("triage", &program, &["found", "out", "2"]);
    assert_eq!(run().stdout.matches("unknown").count(), 1);
    let ran = run();
    assert_eq!(
        ran.stdout,
        "robust abort found/always\nfragile abort found/sometimes\nunreachable - found/never\n"
    );
    assert!(ran.stderr.starts_with("judging: 0 of 1\njudging: 1 of 1\n"), "{ran:?}");
}
