//! Lengths that the input chooses stay terms, and give what each exact length gives in a real run.

use serde_json::Value;

use crate::models::real_run;
use crate::source;
use crate::support::{self, AARCH64, ARM, Program, RISCV64, Ran, X86, X86_64};

/// With the one strategy that never forks on a length, so that no other covers for it.
fn reach(program: &Program, goal: &str, size: &str) -> Value {
    program.ask(&["reach", "--goal", goal, "--size", size, "--algorithm", "rse+", "--timeout", "200"])
}

fn paths(answer: &Value) -> u64 {
    answer["stats"]["paths"].as_u64().unwrap()
}

#[test]
fn each_way_to_read_gives_what_real_runs_get() {
    let on_x86_64 =
        ["lines", "trimmed", "whole_line", "record", "raw_record", "blocks"].map(|way| (way, X86_64));
    for (way, target) in on_x86_64.into_iter().chain([("trimmed", ARM), ("raw_record", ARM)]) {
        let flags = ["-O1", "-fno-builtin", &format!("-DWAY={way}")];
        let mut program = Program::compile(&source("lengths.c"), target, &flags);
        let mut command = real_run(&program);
        let real = Ran::from(command.arg(program.scratch("sample")));
        assert_eq!(real.status, Some(0), "{real:?}");
        program.arguments = vec!["@@".into(), real.stdout];
        let answer = reach(&program, "bug", "0..100");
        assert_eq!(answer["verdict"], "unreachable", "{way} on {}: {answer}", target.name);
    }
}

#[test]
fn a_length_takes_no_fork_for_each_value() {
    const READ: &str = "char b[600]; touch(b); size_t n = read(0, b, sizeof b);";
    const LINE: &str = "char b[600]; if (!fgets(b, sizeof b, stdin)) return 1; size_t n = strlen(b);";
    for (start, rest, verdict) in [
        (READ, "if (n > 500 && b[0] + 256 * b[1] == n && b[n - 1] == '!') bug();", "robust"),
        (READ, "if (n < 400 && b[450] == 'x') bug();", "fragile"),
        (
            READ,
            "char *c = malloc(n + 1); memcpy(c, b, n); c[n] = 0; if (strlen(c) > n) bug();",
            "unreachable",
        ),
        (READ, "char *c = realloc(calloc(n + 1, 1), 700); if (n < 20 && !c[30]) bug();", "fragile"),
        (READ, "char *c = realloc(calloc(n + 1, 1), 700); if (n >= 30 && c[30]) bug();", "unreachable"),
        (
            READ,
            "char *c = realloc(realloc(calloc(600, 1), n + 1), 700); if (n < 20 && !c[30]) bug();",
            "fragile",
        ),
        (
            LINE,
            "b[strcspn(b, \"\\r\\n\")] = 0; if (n == 501 && strlen(b) == 499 && *b == '#') bug();",
            "robust",
        ),
        (LINE, "if (n > 300 && b[200] == '\\n') bug();", "unreachable"),
    ] {
        let text = format!("#include \"case.h\"\nint main(void) {{ {start} {rest} }}");
        let program = Program::from_source(&text, X86_64, &["-O1", "-fno-builtin"]);
        let answer = reach(&program, "bug", "0..600");
        assert!(answer["verdict"] == verdict && paths(&answer) < 60, "{rest}: {answer}");
        if verdict == "robust" {
            assert_eq!(program.hits("bug", &support::trigger(&answer).unwrap(), 3), 3, "{rest}");
        }
    }
}

#[test]
fn a_block_of_the_inputs_size_ends_exactly_there() {
    for (body, verdict) in [
        ("return size > 300 ? data[size - 1] : 0;", "unreachable"),
        ("return size == 777 ? data[size] : 0;", "robust"),
        ("return size > 300 && !data[size - 1] ? strlen(data) : 0;", "unreachable"),
        ("return size == 777 && data[size - 1] ? strlen(data) : 0;", "robust"),
        ("if (size > 300 && size < 500) touch(memcpy(malloc(size - 1), data, size - 1));", "unreachable"),
        ("if (size > 300) touch(memcpy(malloc(size - (size == 777)), data, size));", "robust"),
    ] {
        let text = format!(
            "#include \"case.h\"
            OPAQUE int run(char *data, size_t size) {{ {body} return 0; }}
            int LLVMFuzzerTestOneInput(char *data, size_t size) {{ volatile int kept = run(data, size); return 0; }}"
        );
        let target = support::Target { compiler: "clang", ..X86_64 };
        let mut program = Program::from_source(&text, target, &["-fsanitize=fuzzer"]);
        program.arguments = vec!["@@".into()];
        let answer = reach(&program, "heap-error", "0..800");
        assert!(answer["verdict"] == verdict && paths(&answer) < 30, "{body}: {answer}");
        assert!(support::trigger(&answer).is_none_or(|input| input.len() == 777), "{body}: {answer}");
    }
}

#[test]
fn unknown_numbers_are_read_as_the_real_code_reads_them() {
    let (double, single) = (["-DTYPE=double", "-DFUNCTION=strtod"], ["-DTYPE=float", "-DFUNCTION=strtof"]);
    let mut builds = vec![
        (X86_64, double.to_vec()),
        (X86_64, single.to_vec()),
        (X86_64, vec!["-DTYPE=double", "-DFORMAT=\"%lf\""]),
        (X86, single.to_vec()),
    ];
    if std::env::var_os("SURELY_SWEEP").is_some() {
        builds.extend([X86, ARM, AARCH64, RISCV64].map(|target| (target, double.to_vec())));
        builds.extend([ARM, AARCH64, RISCV64].map(|target| (target, single.to_vec())));
        builds.push((X86_64, vec!["-DTYPE=float", "-DFORMAT=\"%g\""]));
        builds.push((X86_64, [&double[..], &["-DROUNDING=FE_UPWARD", "-lm"]].concat()));
    }
    for (target, flags) in builds {
        let program = Program::compile(&source("reals.c"), target, &[&["-O1"], &flags[..]].concat());
        let answer = reach(&program, "bug", "1");
        assert_eq!(answer["verdict"], "unreachable", "{flags:?} on {}: {answer}", target.name);
    }
}

#[test]
fn a_number_with_a_point_is_found() {
    let text = r#"#include "case.h"
        int main(void) {
            char text[9] = "";
            fill(text, 8);
            if (atof(text) == -273.15) bug();
        }"#;
    let program = Program::from_source(text, X86_64, &["-O1"]);
    let answer = reach(&program, "bug", "8");
    assert_eq!(program.hits("bug", &support::trigger(&answer).expect("a trigger"), 1), 1, "{answer}");
}

#[test]
fn a_parsed_number_may_be_inexact() {
    for call in ["strtod(text, 0)", "sscanf(text, \"%lf\", &(double){0})"] {
        let text = format!(
            "#include \"case.h\"\n#include <fenv.h>
             int main(void) {{
                 char text[] = \"0.?\";
                 fill(text + 2, 1);
                 if (text[2] < '1' || text[2] > '4') return 0;
                 volatile double number = {call};
                 if (!fetestexcept(FE_INEXACT)) bug();
             }}"
        );
        let program = Program::from_source(&text, X86_64, &["-O1", "-lm"]);
        assert!((b'1'..=b'4').all(|digit| program.hits("bug", &[digit], 1) == 0));
        assert!(support::trigger(&reach(&program, "bug", "1")).is_none(), "{call}");
    }
}
