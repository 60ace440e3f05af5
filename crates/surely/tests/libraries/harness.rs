//! A harness ends as its fuzzer's driver ends it.

use std::process::Command;

use crate::support::{Program, Ran, Target, X86_64};

/// The first byte picks what it does. One that has changed a byte far from both ends goes unnoticed.
const HARNESS: &str = r#"#include "case.h"
    static void last_words(void) { puts("goodbye"); }
    int LLVMFuzzerInitialize(int *count, char ***words) { return atexit(last_words); }
    int LLVMFuzzerTestOneInput(char *data, size_t size) {
        if (!size) abort();
        switch (data[0]) {
        case 'e': exit(0);
        case '_': _exit(0);
        case 'h': data[31]++; break;
        case 'm': data[32]++; break;
        case 't': data[size - 32]++; break;
        case 'u': data[1]++, touch(data), data[1]--; break;
        case 'r': return -1;
        }
        return 0;
    }"#;

fn input(which: u8) -> Vec<u8> {
    if which == 0 { Vec::new() } else { vec![which; 70] }
}

fn compile(compiler: &'static str) -> Program {
    let mut program = Program::from_source(HARNESS, Target { compiler, ..X86_64 }, &["-fsanitize=fuzzer"]);
    program.arguments = vec!["@@".into()];
    program
}

#[test]
fn crashes_and_output_are_those_of_a_real_run() {
    for (compiler, choices) in [("clang", &b"\0e_hmtur"[..]), ("afl-clang-fast", b"\0eh")] {
        let program = compile(compiler);
        for &which in choices {
            let file = program.write("input", &input(which));
            let real = Ran::from(Command::new(&program.path).arg(&file).current_dir(program.scratch("")));
            let has_crashed = real.stderr.contains("ERROR: libFuzzer");
            for (goal, is_hit) in [("crash", has_crashed), ("print:goodbye", real.stdout.contains("goodbye"))]
            {
                let answer = program.ask(&["check", "--goal", goal, "--input", &file]);
                let verdict = if is_hit { "robust" } else { "unreachable" };
                assert_eq!(
                    answer["verdict"],
                    verdict,
                    "{goal} of {:?} by {compiler}: {answer}",
                    char::from(which)
                );
            }
        }
    }
}

#[test]
fn triage_names_and_replays_libfuzzers_own_crashes() {
    let program = compile("clang");
    std::fs::create_dir(program.scratch("found")).unwrap();
    program.write("found/exit", &input(b'e'));
    program.write("found/write", &input(b'h'));
    let (found, out) = (program.scratch("found"), program.scratch("out"));
    let report = program.ask(&["triage", &found, "--out", &out, "--replay", "--runs", "1"]);
    let mut kinds = Vec::new();
    for crash in report["crashes"].as_array().unwrap() {
        assert!(crash["verdict"] == "robust" && crash["replay"]["hits"] == 1, "{crash}");
        assert!(crash["place"].as_str().unwrap().starts_with("LLVMFuzzerTestOneInput"), "{crash}");
        kinds.push(crash["kind"].as_str().unwrap());
    }
    assert_eq!(kinds, ["input-overwritten", "harness-exit"]);
}
