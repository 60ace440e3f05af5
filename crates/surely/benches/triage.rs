//! The time and the memory to triage 1,000 and 10,000 distinct crashes of `examples/triage/messages.c`.
//!
//! Memory is the greatest sum of the resident sets of the command and its workers, in which a page that they
//! share counts for each.

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use support::{Program, X86_64};

const JOBS: &str = "2";
/// The start of a message that crashes, for each planted bug. The first goes through zlib.
const CRASHES: [&[u8]; 7] =
    [b"a\x53\x50\x50\x00\x00", b"c\x03", b"f\x03", b"g\x01", b"m\x08", b"r\x05", b"r\x07"];

fn main() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/triage/messages.c");
    let mut program = Program::compile(&source, X86_64, &["-O1", "-lz"]);
    program.arguments.push("@@".into());
    println!("{:>7} {:>9} {:>8} {:>9}", "crashes", "seconds", "peak MB", "rerun, s");
    let [few, many] = [1_000, 10_000].map(|count| {
        let folder = program.scratch(&format!("found-{count}"));
        fs::create_dir(&folder).unwrap();
        for (number, start) in (0..count).zip(CRASHES.iter().cycle()) {
            fs::write(format!("{folder}/{number}"), [start, number.to_string().as_bytes()].concat()).unwrap();
        }
        let ((seconds, peak), (again, _)) =
            (measure(&program, &folder, count), measure(&program, &folder, count));
        println!("{count:7} {seconds:9.1} {:8} {again:9.1}", peak >> 10);
        seconds
    });
    println!("Ten times as many take {:.1} times as long, with --jobs {JOBS}.", many / few);
}

/// The seconds and the KiB of one run.
fn measure(program: &Program, folder: &str, count: usize) -> (f64, u64) {
    let out = format!("{folder}-report");
    let mut command =
        program.command(&["triage", folder, "--out", &out, "--jobs", JOBS, "--expect", "robust,fragile"]);
    let (start, mut peak) = (Instant::now(), 0);
    let mut run = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while run.try_wait().unwrap().is_none() {
        peak = peak.max(resident(&run.id().to_string()));
        std::thread::sleep(Duration::from_millis(10));
    }
    let seconds = start.elapsed().as_secs_f64();
    assert!(run.wait().unwrap().success(), "some input was not found to crash");
    let report: serde_json::Value =
        serde_json::from_slice(&fs::read(format!("{out}/report.json")).unwrap()).unwrap();
    assert_eq!(["crashes", "groups"].map(|list| report[list].as_array().unwrap().len()), [count, 6]);
    (seconds, peak)
}

/// The KiB of a process and its descendants.
fn resident(pid: &str) -> u64 {
    let read = |file: &str| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let status = read("status");
    let own =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok());
    own.unwrap_or(0) + read(&format!("task/{pid}/children")).split_whitespace().map(resident).sum::<u64>()
}
