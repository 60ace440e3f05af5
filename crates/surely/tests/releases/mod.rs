//! The cases, and Debian's own programs, on the C libraries of Debian's stable and unstable releases.

use std::path::Path;

use crate::judge::check;
use crate::support::{self, Ran, Target, X86_64, case, surely};

const STABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/releases/stable");
const UNSTABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/releases/unstable");

fn require(root: &str) {
    assert!(Path::new(root).is_dir(), "this needs {root}, which scripts/unpack-releases makes");
}

/// They are built against the release too, since its headers choose among the library's functions.
fn check_cases(root: &'static str) {
    require(root);
    let libraries = format!("{root}/usr/lib/x86_64-linux-gnu");
    let flags = ["--sysroot", root, "-B", &libraries, "-L", &libraries, "-D_GNU_SOURCE="];
    check(&case::folder(), Target { sysroot: Some(root), ..X86_64 }, "O2", &flags);
}

fn check_programs(root: &str) {
    require(root);
    let input = tempfile::NamedTempFile::new().unwrap();
    for (question, goal, program, verdict) in [
        ("check", "exit:0", "true", "robust"),
        ("check", "exit:nonzero", "true", "unreachable"),
        ("reach --size 8 --pin env=unset", "print:hello", "base64 -d", "robust"),
        ("reach --size 20 --pin env=unset", "exit:0", "gzip -t", "robust"),
    ] {
        let ask = |question: &[&str]| {
            let mut words = program.split(' ');
            let mut command = surely(question);
            command.args(["--goal", goal, "--sysroot", root, "--json", "--timeout", "120", "--"]);
            Ran::from(command.arg(format!("{root}/usr/bin/{}", words.next().unwrap())).args(words)).json()
        };
        let answer = ask(&Vec::from_iter(question.split(' ')));
        assert_eq!(answer["verdict"], verdict, "{question} --goal {goal} -- {program}: {answer}");
        if verdict == "robust" {
            std::fs::write(&input, support::trigger(&answer).unwrap()).unwrap();
            let tally = ask(&["replay", "--runs", "3", "--input", input.path().to_str().unwrap()]);
            assert_eq!(tally["hits"], 3, "{program}: {answer}");
        }
    }
}

#[test]
fn cases_on_stable() {
    check_cases(STABLE);
}

#[test]
fn cases_on_unstable() {
    check_cases(UNSTABLE);
}

#[test]
fn programs_of_stable() {
    check_programs(STABLE);
}

#[test]
fn programs_of_unstable() {
    check_programs(UNSTABLE);
}
