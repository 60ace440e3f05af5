//! What the benchmarks share.
#![allow(dead_code, reason = "each benchmark uses only a part")]

pub mod campaign;
pub mod cost;
pub mod paper;

use std::path::{Path, PathBuf};

/// A path from the command line. Cargo runs a benchmark in its package's folder, and leaves the shell's in `PWD`.
pub fn as_typed(path: &Path) -> PathBuf {
    Path::new(&std::env::var_os("PWD").unwrap_or_default()).join(path)
}
