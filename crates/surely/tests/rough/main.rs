//! Rough use: programs that run away or act on the host, and input past every limit.

mod defaults;
mod host;
mod oversized;
mod runaway;
#[path = "../support/mod.rs"]
mod support;

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Duration;

use support::{Program, Ran, X86_64};

/// Gibibytes of address space and seconds of processor time, far beyond what any case needs.
const CAPS: &str = "ulimit -v $((4 << 20)); ulimit -t 20";

/// A program that plays the scene that its first argument names.
fn scenes() -> Program {
    Program::from_source(include_str!("scenes.c"), X86_64, &["-O1", "-fno-builtin"])
}

/// Runs the command under the caps. Also returns the most bytes that it was seen to hold.
fn capped(arguments: &[&str]) -> (Ran, u64) {
    let (mut stdout, mut stderr) =
        (tempfile::NamedTempFile::new().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let mut child = Command::new("sh")
        .args(["-c", &format!("{CAPS}; exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_surely")])
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(stdout.reopen().unwrap())
        .stderr(stderr.reopen().unwrap())
        .spawn()
        .unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        peak = peak_memory(child.id()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    let mut ran = Ran { status: child.wait().unwrap().code(), stdout: String::new(), stderr: String::new() };
    stdout.read_to_string(&mut ran.stdout).unwrap();
    stderr.read_to_string(&mut ran.stderr).unwrap();
    (ran, peak)
}

fn peak_memory(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kibibytes = status.split("VmHWM:").nth(1)?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}
