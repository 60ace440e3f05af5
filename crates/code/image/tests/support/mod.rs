//! Programs to read, and the binutils that read them too.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const SOURCE: &str = r#"
#include <stdio.h>
int counter;
int (*volatile indirect)(int) = putchar;
__attribute__((noipa)) void target(int n) { counter += n; }
static inline __attribute__((always_inline)) void folded(int n) { target(n); target(n + 1); }
static __attribute__((noinline)) void cloned(int n, int step) { while (n--) target(step); }
int main(int argc, char **argv) {
    if (argc == 2) folded(7);
    puts(argv[0]);
    cloned(argc, 3);
    if (argc == 5) folded(argc * counter);
    return putchar(argc);
}
"#;

pub struct Built {
    pub path: PathBuf,
    _folder: TempDir,
}

pub fn compile(compiler: &str, flags: &[&str]) -> Built {
    let folder = tempfile::tempdir().unwrap();
    // MinGW adds an extension to a name that has none.
    let (source, path) = (folder.path().join("program.c"), folder.path().join("program.out"));
    std::fs::write(&source, SOURCE).unwrap();
    tool(compiler, &[flags, &["-O2", "-o", path.to_str().unwrap()]].concat(), &source);
    Built { path, _folder: folder }
}

pub fn tool(name: &str, arguments: &[&str], file: &Path) -> String {
    let output = Command::new(name).args(arguments).arg(file).env("LC_ALL", "C").output();
    let output = output.unwrap_or_else(|error| panic!("this test needs {name}: {error}"));
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
