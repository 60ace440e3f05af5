//! Functions and lines as goals, in code that a compiler has folded, merged, moved or dropped.

mod support;

use std::process::Command;

use serde_json::Value;
use support::{Program, Ran, Target, X86_64};

const CLANG: Target = Target { compiler: "clang", ..X86_64 };

/// A program whose `main` has this body, after it has read the letters `c` and `d`.
fn program(target: Target, flags: &str, functions: &str, body: &str) -> Program {
    let text = format!(
        "#include \"case.h\"\n#define APART __attribute__((noinline))\nint status; {functions}\n\
         int main(void) {{ char in[2]; fill(in, 2); char c = in[0], d = in[1];\n#line 100 \"p.c\"\n{body}\n\
         return status; }}"
    );
    Program::from_source(&text, target, &Vec::from_iter(flags.split(' ')))
}

fn check(program: &Program, input: &str, options: &[&str]) -> Value {
    let input = program.write("given", input.as_bytes());
    program.ask(&[&["check", "--pin", "env=unset", "--input", &input], options].concat())
}

fn verdict(program: &Program, input: &str, goal: &str) -> String {
    check(program, input, &["--goal", goal])["verdict"].as_str().unwrap().to_owned()
}

fn prints(program: &Program, input: &str, marker: &str) -> bool {
    let input = std::fs::File::open(program.write("given", input.as_bytes())).unwrap();
    Ran::from(Command::new(&program.path).stdin(input)).stdout.contains(marker)
}

const GRANT: &str = "void grant(void) { puts(\"granted\"); status = 42; }";
const TWINS: &str = "static APART void guest(int n) { printf(\"%d\\n\", n); }
    static APART void grant(int n) { printf(\"%d\\n\", n); }";
const CALLS_TWINS: &str = "if (c == 'X') { grant(d); puts(\"granted\"); } else guest(c);";

#[test]
fn no_verdict_contradicts_what_the_program_prints() {
    let twice = "if (c == 'X') { puts(\"a\"); grant(); } else if (d == 'Y') { puts(\"b\"); grant(); }";
    let pure = "int grant(void) { return 42; }";
    let empty = "static inline void grant(int n) {} volatile int sink;";
    let equal_lines =
        "if (c == 'X') {\nputs(\"a\");\nstatus = 1; } if (c == 'Y') {\nputs(\"a\");\nstatus = 1; }
        touch(in); if (in[0] == 'X') puts(\"granted\");";
    for (target, flags, functions, body, goal) in [
        (X86_64, "-O2", TWINS, CALLS_TWINS, "grant"),
        (X86_64, "-O0 -ffunction-sections -fuse-ld=gold -Wl,--icf=all", TWINS, CALLS_TWINS, "grant"),
        (CLANG, "-O2", GRANT, twice, "grant"),
        (X86_64, "-O2 -g0", GRANT, "if (c == 'X') grant();", "grant"),
        (
            X86_64,
            "-O2",
            pure,
            "if (c == 'X') status = grant(); touch(0); if (status) puts(\"granted\");",
            "grant",
        ),
        (
            X86_64,
            "-O2",
            empty,
            "if (c == 'X') { sink = 1; grant(c); } touch(0); if (sink) puts(\"granted\");",
            "grant",
        ),
        (X86_64, "-O2", "", equal_lines, "p.c:101"),
    ] {
        let program = program(target, flags, functions, body);
        for input in ["X.", "Y."] {
            let wrong = if prints(&program, input, "granted") { "unreachable" } else { "robust" };
            assert_ne!(verdict(&program, input, goal), wrong, "{flags} {functions} {body} on {input}");
        }
    }
}

#[test]
fn what_the_code_shows_stays_decided() {
    let apart = format!("APART {GRANT}");
    let inline = format!("static {GRANT}");
    for (target, flags, functions, goal) in [
        (X86_64, "-O0 -g0", GRANT, "grant"),
        (X86_64, "-O2", &inline, "grant"),
        (X86_64, "-O2 -gsplit-dwarf", &inline, "grant"),
        (X86_64, "-O2", GRANT, "p.c:101"),
        (X86_64, "-O2 -g0", &apart, "grant"),
        (CLANG, "-O2", &apart, "grant"),
        (CLANG, "-O2", &inline, "grant"),
        (X86_64, "-O2 -static", "void grant(void) { abort(); }", "abort"),
        (X86_64, "-O2 -g0", "void grant(void) { abort(); }", "abort"),
    ] {
        let program = program(target, flags, functions, "if (c == 'X')\ngrant();\nputs(\"done\");");
        let verdicts = ["X.", "Y."].map(|input| verdict(&program, input, goal));
        assert_eq!(verdicts, ["robust", "unreachable"], "{} {flags} {functions} {goal}", target.compiler);
    }
}

#[test]
fn the_remedy_names_machine_code_and_decides() {
    let program = program(X86_64, "-O2", TWINS, CALLS_TWINS);
    let answer = check(&program, "Y.", &["--goal", "grant"]);
    assert!(answer["reasons"][0]["what"].as_str().unwrap().contains("`guest`"), "{answer}");
    assert!(answer["reasons"][0]["remedy"].as_str().unwrap().contains("`grant+0`"), "{answer}");
    assert_eq!(verdict(&program, "Y.", "grant+0"), "robust");
}

#[test]
fn a_place_to_avoid_is_held_to_the_same_rule() {
    let avoiding = |program: &Program, input, place| {
        check(program, input, &["--goal", "exit:0", "--avoid", place])["verdict"].clone()
    };
    let folded = program(X86_64, "-O2", TWINS, CALLS_TWINS);
    assert_eq!(
        [avoiding(&folded, "Y.", "grant"), avoiding(&folded, "Y.", "grant+0")],
        ["unknown", "unreachable"]
    );
    let inlined = program(X86_64, "-O2 -g0", GRANT, "if (c == 'X') grant(); status = 0;");
    assert_eq!(
        [avoiding(&inlined, "X.", "grant"), avoiding(&inlined, "X.", "grant+0")],
        ["unknown", "robust"]
    );
}

#[test]
fn replay_says_when_it_cannot_watch_a_place_exactly() {
    let program = program(X86_64, "-O2", TWINS, CALLS_TWINS);
    let input = program.write("given", b"Y.");
    let replay = |goal| program.run(&["replay", "--json", "--runs", "2", "--input", &input, "--goal", goal]);
    let (folded, exact) = (replay("grant"), replay("grant+0"));
    assert_eq!((folded.status, &folded.json()["hits"]), (Some(3), &0.into()));
    assert!(folded.json()["reasons"][0]["remedy"].as_str().unwrap().contains("`grant+0`"));
    assert_eq!((exact.status, &exact.json()["hits"]), (Some(0), &2.into()));
    assert_eq!(exact.json()["reasons"], Value::Null);
}
