//! Each program in `cases` gets the verdict that it states, and each robust trigger works for real.

use std::path::{Path, PathBuf};

use crate::judge::check;
use crate::support::{AARCH64, Target, X86_64};

const MUSL: Target = Target { name: "musl", compiler: "musl-gcc", ..X86_64 };

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/threads/cases")
}

#[test]
fn with_glibc() {
    check(&folder(), X86_64, "O0", &[]);
}

#[test]
fn with_musl() {
    check(&folder(), MUSL, "O2", &["-static"]);
}

#[test]
fn on_a_weakly_ordered_processor() {
    check(&folder(), AARCH64, "O2", &[]);
}
