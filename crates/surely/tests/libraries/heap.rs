//! The allocator's model, its errors and its failures, and the real allocator.

use serde_json::Value;

use crate::MUSL;
use crate::support::{self, AARCH64, ARM, Program, Target, X86, X86_64};

/// The input picks a misuse, or none.
const MISUSES: &str = r#"#include "case.h"
    int main(void) {
        char which, local[32], *volatile block = calloc(24, 1), *volatile other = local;
        fill(&which, 1);
        switch (which) {
        case 'r': return block[24];
        case 'w': block[-1] = 1; break;
        case 'f': return block[1 << 30];
        case 'm': memset(block, 0, 25); break;
        case 'c': return memcmp(block, "differs at once, and is long", 25);
        case 'l': memcpy(block, local, 1 << 30); break;
        case 'u': free(block), block[0] = 1; break;
        case 'v': other = realloc(block, 25); return block[0];
        case 'd': free(block), free(block); break;
        case 'b': free(block + 1); break;
        case 's': free(other); break;
        default: block[23] = 1, puts(block), free(realloc(block, 99));
        }
    }"#;

fn check(program: &Program, goal: &str, input: &[u8], options: &[&str]) -> Value {
    program.ask(&[&["check", "--goal", goal, "--input", &program.write("input", input)], options].concat())
}

fn compile(text: &str, target: Target, flags: &[&str]) -> Program {
    Program::from_source(text, target, &[&["-O0", "-fno-builtin"], flags].concat())
}

#[test]
fn each_misuse_is_a_heap_error_and_nothing_else_is() {
    for target in [X86_64, AARCH64, MUSL] {
        let program = compile(MISUSES, target, &["-static"]);
        for &which in b"rwfmcluvdbs." {
            let verdict = if which == b'.' { "unreachable" } else { "robust" };
            let answer = check(&program, "heap-error", &[which], &[]);
            assert_eq!(answer["verdict"], verdict, "{} on {}: {answer}", char::from(which), target.name);
        }
    }
}

#[test]
fn for_another_goal_a_misuse_is_named_and_the_real_allocator_decides() {
    let program = compile(MISUSES, X86_64, &[]);
    for (which, kind, real) in [
        (b'r', "a read outside a heap block", "unreachable"),
        (b'm', "a write outside a heap block", "unreachable"),
        (b'u', "a write to a freed block", "unreachable"),
        (b'd', "a second free of a block", "robust"),
        (b'b', "a free of something that is no block", "robust"),
    ] {
        let reason = &check(&program, "crash", &[which], &[])["reasons"][0];
        assert!(reason["what"].as_str().unwrap().contains(kind), "{reason}");
        assert!(reason["remedy"].as_str().unwrap().contains("--allocator real"), "{reason}");
        let answer = check(&program, "crash", &[which], &["--allocator", "real"]);
        assert_eq!(answer["verdict"], real, "{kind}: {answer}");
        assert_eq!(program.hits("crash", &[which], 1), u64::from(real == "robust"), "{kind}");
    }
}

#[test]
fn a_freed_block_can_be_read_only_while_no_allocator_would_unmap_it() {
    let text = "#include <malloc.h>
        int main(void) {
            char *blocks[4];
            BEFORE;
            for (int at = 0; at < 4; at++) blocks[at] = malloc(SIZE);
            for (int at = 3; at >= 0; at--) free(blocks[at]);
            AFTER;
            return blocks[3][SIZE / 2];
        }";
    for (size, before, after, verdict, hits) in [
        ("10000", "", "", "unreachable", 0),
        ("100000", "", "", "unknown", 1),
        ("10000", "", "malloc_trim(0)", "unknown", 1),
        ("10000", "mallopt(M_MMAP_THRESHOLD, 0)", "", "unknown", 1),
        ("30000", "mallopt(M_TRIM_THRESHOLD, 0), mallopt(M_TOP_PAD, 0)", "", "unknown", 1),
    ] {
        let flags = [format!("-DSIZE={size}"), format!("-DBEFORE={before}"), format!("-DAFTER={after}")];
        let program = compile(text, X86_64, &flags.each_ref().map(String::as_str));
        assert_eq!(program.hits("crash", b"", 1), hits, "{flags:?}");
        assert_eq!(check(&program, "crash", b"", &[])["verdict"], verdict, "{flags:?}");
    }
}

#[test]
fn posix_memalign_leaves_its_destination_alone_when_it_fails() {
    let program = compile("int main(void) { return posix_memalign(0L, 16L, -1L); }", X86_64, &[]);
    assert_eq!(program.hits("exit:12", b"", 1), 1);
    assert_eq!(check(&program, "exit:12", b"", &[])["verdict"], "robust");
}

#[test]
fn only_the_real_allocator_is_sure_to_reuse_a_block() {
    let text = r#"#include "case.h"
        int main(void) {
            char *first = malloc(40);
            free(first);
            if (malloc(40) == first) bug();
        }"#;
    for target in [X86_64, ARM] {
        let program = compile(text, target, &[]);
        assert_eq!(support::luck(&check(&program, "bug", b"", &[])), ["heap"]);
        assert_eq!(check(&program, "bug", b"", &["--allocator", "real"])["verdict"], "robust");
    }
}

#[test]
fn heap_errors_cannot_be_sought_where_malloc_is_not_the_c_librarys() {
    let ran = compile(MISUSES, X86_64, &["-static", "-s"]).run(&["check", "--goal", "heap-error"]);
    assert_eq!(ran.status, Some(2));
    assert!(ran.stderr.contains("malloc"), "{ran:?}");

    let pool = "char pool[4096]; void *malloc(long size) { return pool; }
        void *calloc(long count, long size) { return malloc(count * size); }";
    let library = compile(pool, X86_64, &["-shared", "-fPIC"]);
    let answer = check(&compile(MISUSES, X86_64, &[library.path.to_str().unwrap()]), "heap-error", b"r", &[]);
    assert_eq!(answer["verdict"], "unknown", "{answer}");
}

#[test]
fn a_failed_allocation_sets_errno_and_keeps_the_old_block() {
    let text = r#"#include "case.h"
        #include <errno.h>
        #include <malloc.h>
        int main(void) {
            void *aligned = NULL;
            char *old = calloc(2, 4), *paged = pvalloc(1);
            if (!old || !paged) return errno == ENOMEM ? 1 : (bug(), 0);
            if ((uintptr_t)paged % 4096) bug();
            old[7] = 7, errno = 0;
            if (!realloc(old, 64)) return errno == ENOMEM && old[7] == 7 ? 2 : (bug(), 0);
            int error = posix_memalign(&aligned, 64, 1);
            if (error ? error != ENOMEM || aligned : (uintptr_t)aligned % 64) bug();
        }"#;
    for target in [X86_64, X86] {
        let (program, faults) = (compile(text, target, &[]), ["--uncontrolled", "faults"]);
        assert_eq!(check(&program, "exit:0", b"", &[])["verdict"], "robust");
        assert_eq!(check(&program, "bug", b"", &faults)["verdict"], "unreachable");
        assert_eq!(support::luck(&check(&program, "exit:2", b"", &faults)), ["faults"]);
    }
}

#[test]
fn only_the_real_allocator_knows_a_usable_size() {
    let text = r#"#include "case.h"
        #include <malloc.h>
        int main(void) { if (malloc_usable_size(malloc(10)) > 10) bug(); }"#;
    let program = compile(text, X86_64, &[]);
    assert_eq!(check(&program, "bug", b"", &[])["verdict"], "unknown");
    assert_eq!(check(&program, "bug", b"", &["--allocator", "real"])["verdict"], "robust");
}

#[test]
fn a_private_mapping_may_show_a_later_write_to_its_file() {
    let text = r#"#include "case.h"
        #include <sys/mman.h>
        int main(void) {
            int file = fileno(tmpfile());
            ftruncate(file, 4096);
            volatile char *page = mmap(0, 4096, PROT_READ, MAP_PRIVATE, file, 0);
            pwrite(file, "z", 1, 0);
            if (*page == 'z') bug();
        }"#;
    let answer = check(&compile(text, X86_64, &[]), "bug", b"", &[]);
    assert!(answer["reasons"][0]["what"].as_str().unwrap().contains("a file that is mapped"), "{answer}");
}

/// Runs long enough for unwritten bytes to lose their names, and then does what the input says with a copy of some.
const LONG_RUN: &str = r#"#include "case.h"
    struct padded { char tag; long value; };
    int main(void) {
        char which;
        long sum = 0;
        fill(&which, 1);
        struct padded *last = malloc(sizeof *last), copy;
        last->tag = 1, last->value = 0;
        for (int round = 0; round < 120000; round++) {
            struct padded *next = malloc(sizeof *next);
            *next = *last, next->value += next->tag, free(last), last = next;
            sum += strlen("four");
        }
        memcpy(&copy, last, sizeof copy);
        if (copy.value != 120000 || sum != 480000) return 1;
        if (which == 'u') return ((char *)&copy)[3] == 7;
        if (which == 'e') return memcmp(&copy, last, sizeof copy) != 0;
        if (which == 'f') return free(last), free(last), 0;
    }"#;

#[test]
fn a_long_run_may_copy_padding_and_is_still_exact_about_it() {
    let program = compile(LONG_RUN, X86_64, &[]);
    for (input, verdict) in [(b".", "robust"), (b"u", "fragile"), (b"e", "robust")] {
        let answer = check(&program, "exit:0", input, &["--timeout", "200"]);
        assert_eq!(answer["verdict"], verdict, "{}: {answer}", char::from(input[0]));
    }
    assert_eq!(check(&program, "heap-error", b"f", &["--timeout", "200"])["verdict"], "robust");
}

#[test]
fn a_buffer_that_is_sized_for_standard_input_costs_no_query_for_each_access() {
    let text = r#"#include "case.h"
        #include <sys/stat.h>
        int main(void) {
            struct stat status;
            fstat(0, &status);
            size_t size = S_ISREG(status.st_mode) ? 2000 + status.st_size : 3000, sum = 0;
            char *start = malloc(size);
            for (char *at = start + size; at > start + size - 1000;) *--at = 1, sum += *at;
            return sum != 1000;
        }"#;
    let answer = check(&compile(text, X86_64, &[]), "exit:0", b"abc", &[]);
    assert!(answer["verdict"] == "robust" && answer["stats"]["queries"].as_u64().unwrap() < 100, "{answer}");
}
