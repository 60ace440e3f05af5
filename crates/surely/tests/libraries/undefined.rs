//! Calls that C leaves undefined, and results that it leaves open: a verdict is that of a real run, or there is none.

use std::fs::File;

use serde_json::Value;

use crate::MUSL;
use crate::models::real_run;
use crate::support::{AARCH64, ARM, Program, RISCV64, Ran, Target, X86, X86_64};

/// The input picks a call. The last readable bytes of a mapping are "short...".
const CALLS: &str = r#"#define _GNU_SOURCE
    #include "case.h"
    #include <sys/mman.h>
    #include <wchar.h>
    char text[4096] = "some words", long_text[] = "-----BEGIN OPENSSH PRIVATE KEY----------";
    int order(const void *a, const void *b) { return memcmp(a, b, 3); }
    void *strcpy_of(void *to, const void *from, size_t length) { return strcpy(to, from); }
    // Whether a copy down onto its own source goes wrong at some alignment.
    int slides(void *(*copy)(void *, const void *, size_t), int distance, int length) {
        char wanted[512] = "";
        for (int i = 0; i < length; i++) wanted[i] = 1 + i % 251;
        for (char *to = text; to < text + 128; to += 3)
            if (memcmp(copy(to, strcpy(to + distance, wanted), length), wanted, length)) return 1;
        return 0;
    }
    int main(void) {
        char *page = mmap(0, 3 << 12, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 4096;
        char which, *last = page + 4088;
        mprotect(page, 4096, 3), memcpy(last, "short...", 8), fill(&which, 1);
        volatile size_t minus_one = -1;
        switch (which) {
        case 'a': memcmp(last, long_text, 40); break;
        case 'b': strcasestr(last, "SHORT"); break;
        case 'c': strstr(last, "short"); break;
        case 'd': strstr(text, last); break;
        case 'e': memmem(last, 9, "xyz", 3); break;
        case 'f': memrchr(page - 8, '.', 4104); break;
        case 'g': memset(text + 2048, 0, minus_one); break;
        case 'h': strcpy(text + 2, text); return strcmp(text, "sosome words") != 0;
        case 'i': strncat(text, text, 12); return strlen(text) != 20;
        case 'j': strcpy(text, text + 1); return strcmp(text, "ome words") != 0;
        case 'k': memcpy(text + 2, text, 8); return strcmp(text, "sosome wor") != 0;
        case 'l': return strcmp(text, "soap") == 'm' - 'a';
        case 'm': return memcmp(text, "soa", 3) == 'm' - 'a';
        case 'n': return wcscmp(L"az", L"ab") == 1;
        case 'o': return strcmp(text, "soap") == -strcmp("soap", text);
        case 'p': strncpy(text, text + 6, 20); return strcmp(text, "ords") != 0;
        case 'q': return slides(strcpy_of, 33, 300);

        case 'A': return memcmp(last, "short...and more", 16);
        case 'B': return !memcmp(page + 2048, long_text, 3000);
        case 'C': return !memcmp(strdup("a"), long_text, 40);
        case 'D': return strlen(last);
        case 'E': return !strchr(last, '.') + !memchr(last, '.', 99) + !strncmp(last, long_text, 40);
        case 'F': return strspn(0, "");
        case 'G': strcpy(text, text + 1); return strlen(text) != 9;
        case 'H': strcpy(text, text + 6); return strcmp(text, "ords");
        case 'I': return strcmp(text, "soap") <= 0 || -wcscmp(L"az", L"ab") >= 0;
        case 'J': qsort(long_text, 13, 3, order); return long_text[1] != 'P';
        case 'K': return strcmp(text, "soap");
        case 'L': return slides(memcpy, 1, 300) || slides(memcpy, 33, 40);
        case 'M': return slides(strcpy_of, 32, sizeof(long) == 8 ? 112 : 64) || slides(strcpy_of, 128, 500);
        case 'N': return slides(strncpy, 32, sizeof(long) == 8 ? 112 : 64) || slides(strncpy, 128, 500);
        }
    }"#;
const OPEN: &[u8] = b"abcdefghijklmnopq";
const CERTAIN: &[u8] = b"ABCDEFGHIJKLMN";

/// The answer for the goal `exit:0`, once it is known that a real run does not contradict it.
fn checked(program: &Program, which: u8, options: &[&str]) -> Value {
    let input = program.write("input", &[which]);
    let answer = program.ask(&[&["check", "--goal", "exit:0", "--input", &input], options].concat());
    let real = Ran::from(real_run(program).stdin(File::open(&input).unwrap()));
    let verdict = if real.status == Some(0) { "robust" } else { "unreachable" };
    assert!(
        answer["verdict"] == verdict || answer["verdict"] == "unknown" && !answer["reasons"][0].is_null(),
        "{} on {} really is {verdict}: {answer}",
        char::from(which),
        program.target.name
    );
    answer
}

fn compile(target: Target) -> Program {
    Program::from_source(CALLS, target, &["-fno-builtin"])
}

#[test]
fn no_real_run_contradicts_a_verdict_and_what_is_certain_is_decided() {
    let all = [X86_64, AARCH64, MUSL, X86, ARM, RISCV64];
    for &target in &all[..if std::env::var_os("SURELY_SWEEP").is_some() { all.len() } else { 3 }] {
        let program = compile(target);
        for &which in OPEN.iter().chain(CERTAIN) {
            let answer = checked(&program, which, &[]);
            let is_decided = answer["verdict"] != "unknown";
            assert!(
                is_decided || OPEN.contains(&which),
                "{} on {}: {answer}",
                char::from(which),
                target.name
            );
        }
    }
}

#[test]
fn inputs_that_make_strings_equal_are_decided_whatever_the_others_give() {
    let text = r#"#include "case.h"
        int main(void) {
            char text[4] = "";
            fill(text, 3);
            int order = strcmp(text, "key");
            if (order == -1) return 1;
            touch(&order);
            if (order == 0) bug();
        }"#;
    let answer = Program::from_source(text, AARCH64, &["-fno-builtin"])
        .ask(&["reach", "--goal", "bug", "--size", "3"]);
    assert_eq!([&answer["verdict"], &answer["trigger"]["input"]], ["robust", "6b6579"]);
}

#[test]
fn the_break_is_decided_unless_the_allocator_may_have_moved_it() {
    let text = r#"#include "case.h"
        int main(void) {
            char which;
            fill(&which, 1);
            if (which == 'b') touch(malloc(1));
            char *first = sbrk(64);
            if (which != 'n') touch(malloc(1));
            return sbrk(64) != first + 64;
        }"#;
    let program = Program::from_source(text, X86_64, &[]);
    for which in *b"nb" {
        assert_eq!(checked(&program, which, &[])["verdict"], "robust");
    }
    assert!(checked(&program, b'.', &[])["reasons"][0]["remedy"].to_string().contains("--allocator real"));
    assert_eq!(checked(&program, b'.', &["--allocator", "real"])["verdict"], "unreachable");
}

#[test]
fn the_first_allocation_leaves_the_break_at_the_end_of_a_page() {
    let text = "#include \"case.h\"\nint main(void) { touch(malloc(1)); return (long)sbrk(0) % 4096 != 0; }";
    assert_eq!(checked(&Program::from_source(text, X86_64, &["-static"]), 0, &[])["verdict"], "robust");
}

#[test]
fn the_allocators_settings_in_the_environment_are_obeyed() {
    let program = Program::from_source(
        "int main(void) { return *(char *)malloc(99) != ~1; }",
        X86_64,
        &["-include", "stdlib.h"],
    );
    for setting in ["MALLOC_PERTURB_=1", "GLIBC_TUNABLES=glibc.malloc.perturb=1"] {
        let (name, value) = setting.split_once('=').unwrap();
        assert_eq!(Ran::from(real_run(&program).env(name, value)).status, Some(0));
        assert_eq!(program.ask(&["check", "--goal", "exit:0", "--env", setting])["verdict"], "robust");
    }
}

#[test]
fn a_library_may_keep_more_registers_than_the_convention_asks() {
    let shared = ["-O2", "-shared", "-fPIC", "-fno-builtin"];
    let library = Program::from_source(
        "#include <string.h>\n__attribute__((ms_abi)) int measure(const char *text) { return strlen(text); }",
        X86_64,
        &shared,
    );
    let text = r#"__attribute__((ms_abi)) int measure(const char *text);
        int main(void) {
            register long kept __asm__("rsi") = 4;
            __asm__ volatile("" : "+r"(kept));
            int length = measure("four");
            __asm__ volatile("" : "+r"(kept));
            return kept != length;
        }"#;
    let program = Program::from_source(text, X86_64, &["-O2", "-Wl,-z,now", library.path.to_str().unwrap()]);
    assert_eq!(checked(&program, 0, &[])["verdict"], "robust");
}

#[test]
fn for_a_given_processor_its_own_variant_runs() {
    let program = compile(X86_64);
    // The tunable makes a real run pick the code for a plain x86-64-v3 too.
    for which in *b"acdghi" {
        let input = program.write("input", &[which]);
        let mut real = real_run(&program);
        real.env("GLIBC_TUNABLES", "glibc.cpu.hwcaps=-AVX512VL,-RTM,-ERMS")
            .stdin(File::open(&input).unwrap());
        let verdict = if Ran::from(&mut real).status == Some(0) { "robust" } else { "unreachable" };
        let answer = program.ask(&["check", "--goal", "exit:0", "--input", &input, "--cpu", "x86-64-v3"]);
        assert_eq!(answer["verdict"], verdict, "{}: {answer}", char::from(which));
    }
}

#[test]
fn pointers_stay_good_once_realloc_is_seen_not_to_have_moved_the_block() {
    let text = r#"#include "case.h"
        int main(void) {
            char *block = strdup("ab"), *inner = block + 1, *grown = realloc(block, 8), which;
            if (grown != block) inner += grown - block, block = grown;
            fill(&which, 1);
            if (which == 'r' && *inner != 'b') return 1;
            free(block);
        }"#;
    let program = Program::from_source(text, X86_64, &["-fno-builtin"]);
    for which in *b"rf" {
        assert_eq!(checked(&program, which, &[])["verdict"], "robust");
    }
}

#[test]
fn two_comparisons_are_not_taken_to_be_equal_however_many_lie_between_them() {
    let source = r#"#include <wchar.h>
        int main(void) {
            static wchar_t *volatile low = L"a", *volatile high = L"b", *volatile highest = L"z";
            int first = wcscmp(high, low);
            for (int i = 1; i < 4096; i++) if (wcscmp(high, low) <= 0) return 2;
            return first != wcscmp(highest, low);
        }"#;
    let answer = Program::from_source(source, X86_64, &["-O2"]).ask(&["check", "--goal", "exit:0"]);
    assert!(
        answer["verdict"] == "unknown" && answer.to_string().contains("sign of a comparison"),
        "{answer}"
    );
}
