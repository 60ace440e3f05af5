//! Links the C++ library, which the SAT solver needs, into the command. Loading it takes a tenth of the time of a
//! short question.

use std::env;
use std::path::PathBuf;

const ARCHIVE: &str = "libstdc++.a";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The linker takes the archive from a folder that has no shared library. Without one, all stays as it is.
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    if archive().is_some_and(|archive| std::fs::copy(archive, folder.join(ARCHIVE)).is_ok()) {
        println!("cargo::rustc-link-arg-bins=-L{}", folder.display());
    }
}

/// The one that belongs to the compiler that builds the solver.
fn archive() -> Option<PathBuf> {
    let mut compiler = cc::Build::new().cpp(true).try_get_compiler().ok()?.to_command();
    let output = compiler.arg(format!("-print-file-name={ARCHIVE}")).output().ok()?;
    Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim_end())).filter(|path| path.is_absolute())
}
