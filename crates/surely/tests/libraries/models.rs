//! Each model gives what the real function does, on known bytes and on unknown ones.
//!
//! `SURELY_SWEEP=1` tries more arguments, on every target.

use std::fs::File;
use std::process::Command;

use crate::support::{self, AARCH64, ARM, Program, RISCV64, Ran, Target, X86, X86_64};
use crate::{MUSL, source};

/// Debian's stable release, which `scripts/unpack-releases` makes. Its headers pick the functions of C23.
const STABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/releases/stable");
const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

pub fn real_run(program: &Program) -> Command {
    let Some(sysroot) = program.target.sysroot else { return Command::new(&program.path) };
    if program.target.name == X86_64.name {
        let mut loader = Command::new(format!("{sysroot}/{LIBRARIES}/ld-linux-x86-64.so.2"));
        loader.args(["--library-path", &format!("{sysroot}/{LIBRARIES}")]).arg(&program.path);
        return loader;
    }
    let mut qemu = Command::new(format!("qemu-{}", program.target.name.replace("x86", "i386")));
    qemu.args(["-L", sysroot]).arg(&program.path);
    qemu
}

fn agrees(target: Target, flags: &[&str], rounds: u32) {
    let rounds = format!("-DROUNDS={rounds}");
    let mut program =
        Program::compile(&source("models.c"), target, &[&["-O1", "-fno-builtin", &rounds], flags].concat());
    let zero = program.write("zero", &[0]);
    let real = Ran::from(real_run(&program).stdin(File::open(&zero).unwrap()));
    assert_eq!(real.status, Some(0), "{real:?}");

    program.arguments = vec![real.stdout];
    for question in [["check", "--input", &zero], ["reach", "--size", "1"]] {
        let answer = program.ask(&[&question[..], &["--goal", "exit:0", "--timeout", "300"]].concat());
        assert_eq!(answer["verdict"], "robust", "{question:?} on {} {flags:?}: {answer}", target.name);
    }
}

#[test]
fn models_agree_with_the_real_functions() {
    if std::env::var_os("SURELY_SWEEP").is_none() {
        return [X86_64, ARM, MUSL].into_iter().for_each(|target| agrees(target, &[], 1));
    }
    for target in [X86_64, X86, ARM, AARCH64, RISCV64, MUSL] {
        agrees(target, &[], 5);
        agrees(target, &["-static"], 2);
    }
}

#[test]
fn the_functions_of_c23_have_models_that_agree_with_them() {
    assert!(
        std::path::Path::new(STABLE).is_dir(),
        "this needs {STABLE}, which scripts/unpack-releases makes"
    );
    let (target, libraries) = (Target { sysroot: Some(STABLE), ..X86_64 }, format!("{STABLE}/{LIBRARIES}"));
    let flags = ["--sysroot", STABLE, "-B", &libraries, "-L", &libraries];
    agrees(target, &flags, 1);

    let text = r#"#define _GNU_SOURCE
        #include "case.h"
        int main(void) {
            char text[9] = "";
            int a, b;
            fill(text, 8);
            if (text[1] != 'b' || strtol(text, 0, 0) != 45) return 0;
            if (scanf("%i,%b", &a, &b) == 2 && a == 1234 && b == 5) bug();
        }"#;
    let answer = Program::from_source(text, target, &flags).ask(&["reach", "--goal", "bug", "--size", "16"]);
    assert!(support::trigger(&answer).is_some_and(|input| input.starts_with(b"0b101101")), "{answer}");
    assert!(answer["stats"]["paths"].as_u64().unwrap() < 100, "{answer}");
}

#[test]
fn a_long_number_does_not_multiply_paths() {
    let text = r#"#include "case.h"
        int main(void) {
            char text[17] = "", *end;
            int a, b;
            fill(text, 8);
            if (strtol(text, &end, 0) != -0xbeef || *end != ';') return 0;
            if (scanf("%d,%x", &a, &b) == 2 && a == 1234 && b == 0xfed) bug();
        }"#;
    for flags in [&["-O1"][..], &["-O1", "-static"]] {
        let program = Program::from_source(text, X86_64, flags);
        let answer = program.ask(&["reach", "--goal", "bug", "--size", "16", "--timeout", "60"]);
        assert_eq!(program.hits("bug", &support::trigger(&answer).unwrap(), 1), 1, "{answer}");
        assert!(answer["stats"]["paths"].as_u64().unwrap() < 100, "{answer}");
    }
}

#[test]
fn a_checked_copy_aborts_just_when_it_is_too_long() {
    let text = r#"#include "case.h"
        char from[64];
        int main(void) {
            unsigned char size;
            char to[16];
            fill(&size, 1);
            touch(from), memcpy(to, from, size & 63), touch(to);
            return size & 63;
        }"#;
    let program = Program::from_source(text, X86_64, &["-O2", "-D_FORTIFY_SOURCE=2"]);
    for (goal, verdict) in [("exit:16", "robust"), ("exit:17", "unreachable"), ("crash", "robust")] {
        assert_eq!(program.ask(&["reach", "--goal", goal, "--size", "1"])["verdict"], verdict, "{goal}");
    }
}

#[test]
fn a_field_that_is_stored_into_the_text_changes_what_follows() {
    let text = r#"#include "case.h"
        int main(void) {
            char text[] = "a ?";
            int number;
            fill(text + 2, 1);
            if (text[2] >= '0' && text[2] <= '9' && sscanf(text, "%s %d", text + 1, &number) == 2) bug();
        }"#;
    let program = Program::from_source(text, X86_64, &[]);
    assert_eq!(program.hits("bug", b"7", 1), 0);
    assert_eq!(program.ask(&["reach", "--goal", "bug", "--size", "1"])["verdict"], "unreachable");
}

#[test]
fn a_loaded_locale_with_plain_letters_keeps_the_models() {
    let text = r#"#include "case.h"
        #include <locale.h>
        int main(void) {
            char text[13] = "";
            fill(text, 12);
            if (setlocale(LC_CTYPE, "C.UTF-8") && !strncasecmp(text, "Key=", 4) && atoi(text + 4) == 7654321) bug();
        }"#;
    let program = Program::from_source(text, X86_64, &[]);
    let answer = program.ask(&["reach", "--goal", "bug", "--size", "12", "--pin", "env=unset"]);
    assert_eq!(program.hits("bug", &support::trigger(&answer).expect("a trigger"), 1), 1, "{answer}");
    assert!(answer["verdict"] == "robust" && answer["stats"]["paths"].as_u64().unwrap() < 20, "{answer}");
}

#[test]
fn no_model_hides_a_goal_in_the_code_that_it_stands_in_for() {
    let cases = [
        ("time_t later = time(0) + 40 * 365 * 86400L; return !localtime(&later);", "__tz_compute"),
        ("char text[3] = \"1\"; read(0, text + 1, 1); return strtod(text, 0);", "____strtod_l_internal"),
        (
            "char text[3] = \"1\"; read(0, text + 1, 1); return sscanf(text, \"%d\", &(int){0});",
            "__strtol_internal",
        ),
    ];
    for (body, goal) in cases {
        let source = format!("#include \"case.h\"\n#include <time.h>\nint main(void) {{ {body} }}");
        let program = Program::from_source(&source, X86_64, &["-static"]);
        let question = ["--goal", goal, "--env", "TZ=EST5EDT", "--timeout", "5"];
        let real = program.ask(&[&["replay", "--runs", "1"], &question[..]].concat());
        assert_eq!(real["hits"], 1, "{goal}");
        let answer = program.ask(&[&["reach", "--size", "1"], &question[..]].concat());
        assert_ne!(answer["verdict"], "unreachable", "{goal}");
    }
}
