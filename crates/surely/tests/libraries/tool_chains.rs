//! C++, Rust, musl, clang, static linking and `longjmp`, from start-up to a verdict that real runs bear out.

use std::process::Command;

use crate::support::{self, AARCH64, ARM, Program, RISCV64, Ran, Target, X86, X86_64, case};
use crate::{MUSL, source};

const GXX: Target = Target { name: "g++", compiler: "g++", ..X86_64 };
const CLANG: Target = Target { name: "clang", compiler: "clang", ..X86_64 };

fn assert_robust(program: &Program, goal: &str, size: &str) {
    let answer = program.ask(&["reach", "--goal", goal, "--size", size, "--timeout", "120"]);
    assert_eq!(answer["verdict"], "robust", "on {}: {answer}", program.target.name);
    assert_eq!(program.hits(goal, &support::trigger(&answer).unwrap(), 4), 4, "{answer}");
}

fn compile_case(name: &str, target: Target, flags: &[&str]) -> Program {
    // Only gcc knows `noipa`. A weak function is just as opaque.
    Program::compile(&case::folder().join(name), target, &[&["-O2", "-Dnoipa=weak"], flags].concat())
}

#[test]
fn exceptions_unwind() {
    assert_robust(&Program::compile(&source("exceptions.cpp"), GXX, &["-O1"]), "exit:42", "3");
}

#[test]
fn iostreams_parse() {
    assert_robust(&Program::compile(&source("streams.cpp"), GXX, &["-O1"]), "exit:42", "6");
}

#[test]
fn rust_starts_up_and_parses() {
    let program = Program::from_source("int main(void) {}", X86_64, &[]);
    let mut rustc = Command::new("rustc");
    let compiled = Ran::from(
        rustc.args(["--edition=2021", "-O"]).arg(source("settings.rs")).arg("-o").arg(&program.path),
    );
    assert_eq!(compiled.status, Some(0), "{}", compiled.stderr);
    assert_robust(&program, "exit:42", "4");
}

#[test]
fn paths_meet_again_after_a_longjmp() {
    for target in [X86_64, X86, ARM, AARCH64, RISCV64, MUSL] {
        assert_robust(&Program::compile(&source("jumps.c"), target, &["-O2"]), "exit:42", "1");
    }
}

#[test]
fn each_way_to_link_has_the_same_boundary() {
    let ways = [(X86_64, "-static"), (X86_64, "-static-pie"), (X86, "-static"), (ARM, "-static")];
    let more =
        [(AARCH64, "-no-pie"), (RISCV64, "-static"), (MUSL, "-static"), (MUSL, "-pie"), (CLANG, "-O0")];
    for (target, flag) in ways.into_iter().chain(more) {
        let program = compile_case("residue_after_printf.c", target, &[flag]);
        let answer = program.ask(&["reach", "--goal", "bug", "--size", "4", "--timeout", "60"]);
        assert_eq!(support::luck(&answer), ["uninit"], "{} {flag}: {answer}", target.name);
        // Start-up must depend on nothing that was forgotten.
        assert!(answer["stats"]["paths"].as_u64().unwrap() < 5, "{} {flag}: {answer}", target.name);
    }
}

#[test]
fn a_stripped_static_program_says_what_it_assumes() {
    let says_so = |flags| {
        let answer =
            compile_case("magic.c", X86_64, flags).ask(&["reach", "--goal", "exit:42", "--size", "8"]);
        assert_eq!(answer["verdict"], "robust", "{answer}");
        answer["assumptions"].to_string().contains("no symbols show where its C library lies")
    };
    assert!(says_so(&["-static", "-s"]));
    assert!(!says_so(&["-static"]));
}

#[test]
fn a_function_of_a_library_can_be_called_on_each_architecture() {
    // On AArch64, values stay in scratch registers across the call of a TLS descriptor.
    let text = "__thread int calls; volatile int source = 5, hit;
        __attribute__((noipa)) void bug(void) { hit = 1; }
        void entry(void) {
            int a = source, b = source, c = source;
            __asm__ volatile(\"\" ::: \"memory\");
            if (++calls + a * b * c == 126) bug();
        }";
    for target in [ARM, AARCH64, RISCV64] {
        let program = Program::from_source(text, target, &["-O2", "-shared", "-fPIC"]);
        let answer = program.ask(&["check", "--from", "entry", "--goal", "bug"]);
        assert_eq!(answer["verdict"], "robust", "on {}: {answer}", target.name);
    }
}

#[test]
fn aarch64_ignores_the_top_byte_of_an_address() {
    let text = r#"#include "case.h"
        int seven = 7;
        OPAQUE int three(void) { return 3; }
        int main(void) {
            volatile uintptr_t tag = 0x41ull << 56;
            return *(int *)((uintptr_t)&seven | tag) + ((int (*)(void))((uintptr_t)three | tag))();
        }"#;
    let program = Program::from_source(text, AARCH64, &["-O1"]);
    assert_eq!(program.ask(&["check", "--goal", "exit:10"])["verdict"], "robust");
    assert_eq!(program.hits("exit:10", b"", 1), 1);
}
