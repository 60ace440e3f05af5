//! Described states in a Linux process, and in a library that is loaded on its own.

use surely::Verdict::{Fragile, Robust, Unknown, Unreachable};

use crate::support::{Program, TARGETS, X86_64};
use crate::{chosen, expect, has_reason, luck, refusal};

const SOURCE: &str = "
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    static int offset, *volatile where = &offset;
    static __thread int own = 2;
    __attribute__((constructor)) static void prepare(void) { *where = 40; }
    int parse(const char *text) { free(strdup(text)); return strlen(text) + offset + own; }
    long same(long value) { return value; }
    #ifndef LIBRARY
    int main(void) {
        unsigned char input[2], text[64] = \"aab\", copy[64];
        read(0, input, 2);
        memcpy(copy, text, input[0] % 64);
        return same(strspn(text, \"a\") + input[1]);
    }
    #endif";

#[test]
fn a_function_is_called_after_the_start_up_code() {
    let builds: [&[&str]; 4] = [&[], &["-no-pie"], &["-static"], &["-shared", "-fPIC", "-DLIBRARY"]];
    for (target, flags) in TARGETS.into_iter().flat_map(|target| builds.map(|flags| (target, flags))) {
        let program = Program::from_source(SOURCE, target, &[flags, &["-fstack-protector-all"]].concat());
        let problem = "from = 'parse'\ngoal = 'return'\nif = 'result[31:0] == 44 && mem32[offset] == 40'
            setup = 'mem8[arg0 + 3] = 0'
            registers.arg0 = { buffer = 4, value = 'controlled', name = 'text' }";
        let answer = expect(Robust, &program, problem);
        assert_eq!(chosen(&answer, "text").to_le_bytes().iter().position(|&byte| byte == 0), Some(2));
        assert!(answer.assumptions.iter().any(|it| it.contains("constructors have run")), "{answer}");

        let unset = expect(Fragile, &program, "from = 'same'\ngoal = 'return'\nif = 'result == 1'");
        assert_eq!(luck(&unset), ["uninit"]);
        expect(Unreachable, &program, "from = 'same'\ngoal = ['prepare', 'crash', 'hijack']");
    }
}

#[test]
fn a_condition_sees_the_arguments_of_library_functions() {
    for target in TARGETS {
        let program = Program::from_source(SOURCE, target, &["-fno-builtin"]);
        let copy = expect(Robust, &program, "size = 2\ngoal = 'memcpy'\nif = 'arg2 == 33'");
        assert_eq!(chosen(&copy, "input") % 64, 33);
        let past_both = "size = 2\ngoal = 'exit:9'\nassume = ['input[7:0] == 3', 'memcpy: arg2 < 9', 'strspn: arg0 != 0']";
        assert_eq!(chosen(&expect(Robust, &program, past_both), "input"), 0x0703);
        let replaced = "size = 2\ngoal = 'exit:9'\nreplace = [{ at = 'strspn', returns = 5 }]";
        assert_eq!(chosen(&expect(Robust, &program, replaced), "input") >> 8, 4);
    }
}

#[test]
fn a_scripts_own_fault_is_neither_a_crash_nor_a_miss() {
    let program = Program::from_source(SOURCE, X86_64, &[]);
    let from = |rest: &str| format!("from = 'same'\nregisters.arg0 = 0\n{rest}");
    for faulty in [
        "goal = ['crash', { at = 'same', if = 'mem8[arg0] == 1' }]",
        "goal = 'crash'\nassume = 'mem8[arg0] == 1'",
        "goal = 'crash'\nreplace = [{ at = 'same', effect = 'mem8[arg0] = 1' }]",
    ] {
        assert!(has_reason(&expect(Unknown, &program, &from(faulty)), "memory that the program could not"));
    }
    expect(Robust, &program, &from("goal = 'return'\nwatch = [{ at = 'same', value = 'mem8[arg0]' }]"));
    let guarded = "from = 'same'\ngoal = 'same'\nif = 'arg0 == 0 || mem32[arg0] == 40'
        variables.x = { bits = 1 }\nregisters.arg0 = 'x ? &offset : 0'";
    expect(Robust, &program, guarded);
}

#[test]
fn what_could_not_be_answered_rightly_is_refused() {
    let inlined =
        "static int half(int n) { return n / 2; } int main(int count) { return puts(\"\") + half(count); }";
    let program = Program::from_source(inlined, X86_64, &["-O2"]);
    for (problem, words) in [
        ("goal = 'half'\nif = 'arg0 == 1'", "its arguments cannot be found"),
        ("goal = 'crash'\nreplace = [{ at = 'half', returns = 1 }]", "cannot be replaced"),
        ("goal = 'crash'\nfrom = 'half'", "only as inlined"),
        ("goal = 'crash'\nfrom = 'puts'", "give that library as the program"),
        ("goal = 'crash'\nif = 'rax == 1'", "no register"),
    ] {
        let message = refusal(&program, problem);
        assert!(message.contains(words), "{message}");
    }
    let threaded = Program::from_source(SOURCE, X86_64, &[]);
    assert!(refusal(&threaded, "goal = 'same'\nif = 'mem32[own] == 2'").contains("each thread"));
    let alone = Program::from_source("void _start(void) {}", X86_64, &["-nostdlib", "-static"]);
    assert!(refusal(&alone, "goal = 'return'\nfrom = '_start'").contains("bare platform"));
}
