//! The Debian package holds a command that works alone, its manual page and its completions.

mod support;

use std::path::Path;
use std::process::Command;

use support::{Program, Ran, X86_64};

#[track_caller]
fn output(command: &mut Command) -> String {
    let ran = Ran::from(command);
    assert_eq!(ran.status, Some(0), "{ran:?}");
    ran.stdout
}

#[test]
fn the_debian_package_is_complete() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let program =
        Program::compile(&root.join("examples/overflow.c"), X86_64, &["-O2", "-fno-stack-protector"]);
    let mut script = Command::new(root.join("scripts/deb"));
    script
        .args([&program.scratch("out"), env!("CARGO_BIN_EXE_surely")])
        .env("DPKG_DEB_COMPRESSOR_TYPE", "none");
    let package = output(&mut script);
    output(Command::new("dpkg-deb").args(["--extract", package.trim(), &program.scratch("tree")]));
    assert!(output(Command::new("dpkg-deb").args(["--field", package.trim(), "Depends"])).contains("libc6"));
    let installed = |path| program.scratch(&format!("tree/usr/{path}"));

    let mut surely = Command::new(installed("bin/surely"));
    surely.env_clear().current_dir("/").args(["reach", "--goal", "hijack", "--size", "48", "--"]);
    assert!(output(surely.arg(&program.path)).starts_with("robust"));

    for path in ["docs/tutorial.md", "examples/vault.c", "NOTICE"] {
        assert!(Path::new(&installed("share/doc/surely")).join(path).is_file(), "no {path}");
    }

    let page =
        Ran::from(Command::new("man").args(["--warnings", "-l", &installed("share/man/man1/surely.1.gz")]));
    assert_eq!(page.stderr, "");
    for words in ["fragile", "SURELY TRIAGE", "--certificate", "--shard"] {
        assert!(page.stdout.contains(words), "no `{words}` in {}", page.stdout);
    }

    let complete = r#". "$0"; COMP_WORDS=(surely reach --cert) COMP_CWORD=2; _surely surely --cert reach; echo "${COMPREPLY[@]}""#;
    let completions = installed("share/bash-completion/completions/surely");
    assert_eq!(output(Command::new("bash").args(["-c", complete, &completions])), "--certificate\n");
    for path in ["share/zsh/vendor-completions/_surely", "share/fish/vendor_completions.d/surely.fish"] {
        assert!(std::fs::read_to_string(installed(path)).unwrap().contains("certificate"), "{path}");
    }
}
