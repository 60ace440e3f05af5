//! Programs as their tool chains make them: the models of the C library, other libraries and other languages.

mod harness;
mod heap;
mod lengths;
mod models;
#[path = "../support/mod.rs"]
mod support;
mod tool_chains;
mod undefined;

use std::path::{Path, PathBuf};

use support::{Target, X86_64};

const MUSL: Target = Target { name: "musl", compiler: "musl-gcc", ..X86_64 };

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/libraries").join(name)
}
