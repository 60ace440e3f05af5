//! The results and errors of system calls, against those of the real kernel.
//!
//! The program prints nothing that depends on its architecture, so one native run is the oracle for all.

use std::path::Path;

use crate::run::{Pinned, compile};

fn calls(compiler: &str, sysroot: Option<&str>, folder: &Path) -> Pinned {
    let (program, playground) = (folder.join(compiler), folder.join("playground"));
    compile(compiler, &[], "calls.c", &program);
    Pinned {
        program,
        arguments: vec![playground.clone().into()],
        input: b"standard input".to_vec(),
        env: vec![("GIVEN", "yes")],
        files: vec![playground],
        sysroot: sysroot.map(Into::into),
    }
}

fn agrees(compiler: &str, sysroot: Option<&str>) {
    let folder = tempfile::tempdir().unwrap();
    let playground = folder.path().join("playground");
    std::fs::create_dir(&playground).unwrap();
    std::fs::write(playground.join("given"), "0123456789").unwrap();
    std::os::unix::fs::symlink("given", playground.join("alias")).unwrap();

    let ours = calls(compiler, sysroot, folder.path()).analysed().unwrap_or_else(|stop| panic!("{stop}"));
    assert_eq!(std::fs::read_dir(&playground).unwrap().count(), 2, "a write has reached the host");
    assert_eq!(std::fs::read(playground.join("given")).unwrap(), b"0123456789");

    let real = calls("gcc", None, folder.path()).really();
    let pairs = ours.output.lines().zip(real.output.lines());
    let differences: Vec<String> = pairs
        .filter(|(ours, real)| ours != real)
        .map(|(ours, real)| format!("ours {ours}\nreal {real}"))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert_eq!((ours.output.len(), ours.status), (real.output.len(), real.status));
    assert!(real.output.ends_with("unblocking\n"), "{}", real.output);
}

#[test]
fn x86_64() {
    agrees("gcc", None);
}

#[test]
fn x86() {
    agrees("i686-linux-gnu-gcc", Some("/usr/i686-linux-gnu"));
}

#[test]
fn arm() {
    agrees("arm-linux-gnueabihf-gcc", Some("/usr/arm-linux-gnueabihf"));
}

#[test]
fn aarch64() {
    agrees("aarch64-linux-gnu-gcc", Some("/usr/aarch64-linux-gnu"));
}

#[test]
fn riscv64() {
    agrees("riscv64-linux-gnu-gcc", Some("/usr/riscv64-linux-gnu"));
}
