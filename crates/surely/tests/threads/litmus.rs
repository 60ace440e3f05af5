//! What a processor may do is never proved impossible, and what its fences forbid is.

use std::path::Path;

use crate::support::{AARCH64, ARM, Program, RISCV64, Target, X86, X86_64};

/// Which architectures allow a test's outcome.
#[derive(Clone, Copy)]
enum Allowed {
    Everywhere,
    /// On ARM, AArch64 and RISC-V. On x86 only a load passes an ordinary store.
    IfWeak,
    Nowhere,
    /// Nowhere, by fences for only loads or only stores. The model does not count on those, and doubts the answer.
    NotPastPartialFences,
}

use Allowed::{Everywhere, IfWeak, NotPastPartialFences, Nowhere};

const TESTS: &[(&str, Allowed)] = &[
    ("sb_plain", Everywhere),
    ("sb_one_fence", Everywhere),
    ("sb_store_fences", Everywhere),
    ("sb_forwarded", Everywhere),
    ("sb_mixed_sizes", Everywhere),
    ("sb_far_apart", Everywhere),
    ("sb_release", Everywhere),
    ("sb_relaxed_swaps", IfWeak),
    ("sb_library", Everywhere),
    ("sb_two_locks", IfWeak),
    ("sb_fences", Nowhere),
    ("sb_seq_cst", Nowhere),
    ("mp_plain", IfWeak),
    ("mp_release", IfWeak),
    ("mp_acquire", IfWeak),
    ("mp_branch", IfWeak),
    ("mp_spin", IfWeak),
    ("mp_store_fences", IfWeak),
    ("mp_release_acquire", Nowhere),
    ("mp_non_temporal", Everywhere),
    ("mp_full_fences", Nowhere),
    ("mp_partial_fences", NotPastPartialFences),
    ("lb_plain", IfWeak),
    ("lb_fences", Nowhere),
    ("lb_acquire", Nowhere),
    ("two_stores_each", IfWeak),
    ("store_against_load", Everywhere),
    ("coherence", Nowhere),
];

fn check(target: Target, is_weak: bool) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/threads/litmus.c");
    let mut program = Program::compile(&source, target, &["-O2", "-pthread", "-static"]);
    let mut failures = String::new();
    for &(name, allowed) in TESTS {
        program.arguments = vec![name.into()];
        let answer = program.ask(&["check", "--goal", "bug", "--timeout", "60", "--jobs", "1"]);
        let is_right = match (allowed, is_weak) {
            (Everywhere, _) | (IfWeak, true) => {
                // A race with a library call is doubted as such, whatever the order of its accesses.
                let doubt = if name == "sb_library" { "schedule" } else { "weak-memory" };
                let is_doubted = answer["reasons"].as_array().unwrap().iter().any(|it| it["kind"] == doubt);
                answer["verdict"] == "fragile" || answer["verdict"] == "unknown" && is_doubted
            }
            (NotPastPartialFences, true) => {
                answer["verdict"] == "unknown" && answer["reasons"][0]["kind"] == "weak-memory"
            }
            (IfWeak | NotPastPartialFences, false) | (Nowhere, _) => answer["verdict"] == "unreachable",
        };
        if !is_right {
            failures += &format!("{name}: {}; reasons: {}\n", answer["verdict"], answer["reasons"]);
        }
    }
    assert!(failures.is_empty(), "on {}:\n{failures}", target.name);
}

#[test]
fn x86_64() {
    check(X86_64, false);
}

#[test]
fn x86() {
    check(X86, false);
}

#[test]
fn arm() {
    check(ARM, true);
}

#[test]
fn aarch64() {
    check(AARCH64, true);
}

#[test]
fn riscv64() {
    check(RISCV64, true);
}
