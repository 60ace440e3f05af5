//! What the ABI and the program's file promise, and what they do not.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Program, Target, X86, X86_64};

fn compile(text: &str, target: Target, flags: &[&str]) -> Program {
    Program::from_source(text, target, &[&["-O0", "-fno-builtin"], flags].concat())
}

/// Checks the verdict on the goal of exiting with 0, and that the answer has some words in it.
#[track_caller]
fn expect(program: &Program, verdict: &str, words: &str) {
    let answer = program.ask(&["check", "--goal", "exit:0"]);
    assert!(answer["verdict"] == verdict && answer.to_string().contains(words), "{answer}");
}

#[test]
fn a_program_lies_at_a_multiple_of_its_segments_alignment() {
    let text = "char block[16] __attribute__((aligned(1 << 16)));
        int main(void) { volatile long address = (long)block; return (address & MASK) != 0; }";
    let aligned = compile(text, X86_64, &["-pie", "-DMASK=0xffff"]);
    assert_eq!(aligned.hits("exit:0", b"", 8), 8);
    expect(&aligned, "robust", "");
    expect(&compile(text, X86_64, &["-pie", "-DMASK=0x1ffff"]), "fragile", "\"image\"");
}

#[test]
fn a_static_programs_own_function_is_not_taken_for_the_librarys() {
    for text in [
        "static int valloc(int x) { return x + 1; } int main(void) { return valloc(2) != 3; }",
        r#"char *getenv(const char *name) { return *name == 'Q' ? "" : 0; } int main(void) { return !getenv("Q"); }"#,
    ] {
        let program = compile(text, X86_64, &["-static"]);
        assert_eq!(program.hits("exit:0", b"", 1), 1);
        expect(&program, "robust", "");
    }
}

#[test]
fn a_modelled_function_keeps_no_register_that_the_real_one_may_change() {
    for text in [
        "#include <stdlib.h>
        int drop(char *block) { free(block); }
        int main(void) { char *block = malloc(8); return drop(block) != (int)block; }",
        r#"int main(void) {
            long kept = 77;
            __asm__ volatile("call strlen" : "+d"(kept) : "D"("text") : "rax", "rcx", "rsi", "memory");
            return kept != 77;
        }"#,
    ] {
        expect(&compile(text, X86_64, &[]), "fragile", "\"uninit\"");
    }
}

#[test]
fn a_context_is_followed_unless_its_stack_lies_in_the_main_one() {
    let text = "#include <ucontext.h>
        ucontext_t outer, inner;
        void visit(void) { getpid(); }
        int leave(void) { volatile int kept = 42; swapcontext(&outer, &inner); _exit(kept != 42); }
        int main(void) {
            STORAGE char stack[16384];
            getcontext(&inner);
            inner.uc_stack = (stack_t){ stack, 0, sizeof stack }, inner.uc_link = &outer;
            makecontext(&inner, visit, 0), leave();
        }";
    expect(&compile(text, X86_64, &["-DSTORAGE=static"]), "robust", "");
    expect(&compile(text, X86_64, &["-DSTORAGE=auto"]), "unknown", "a local variable");
}

#[test]
fn an_old_32_bit_program_may_run_its_data() {
    let text = r#"__asm__(".globl _start; _start: jmp code; .data; code: mov $1, %eax; xor %ebx, %ebx; int $0x80");"#;
    let program = compile(text, X86, &["-nostdlib", "-static", "-g0"]);
    expect(&program, "unreachable", "");

    let mut bytes = std::fs::read(&program.path).unwrap();
    let stack_header = bytes.windows(4).position(|kind| kind == 0x6474_e551_u32.to_le_bytes()).unwrap();
    bytes[stack_header..][..4].fill(0);
    std::fs::write(&program.path, bytes).unwrap();
    expect(&program, "unknown", "PT_GNU_STACK");
}

#[test]
fn calls_of_the_profiler_are_not_taken_for_ordinary_ones() {
    let text = r#"int main(void) { __asm__ volatile("call mcount"); return 0; }"#;
    expect(&compile(text, X86_64, &[]), "unknown", "without -pg");
}

#[test]
fn a_set_id_bit_that_changes_no_rights_changes_no_verdict() {
    let program = compile("void bug(void) {} int main(void) { bug(); return 0; }", X86_64, &[]);
    std::fs::set_permissions(&program.path, Permissions::from_mode(0o4755)).unwrap();
    assert_eq!(program.ask(&["check", "--goal", "bug"])["verdict"], "robust");
}
