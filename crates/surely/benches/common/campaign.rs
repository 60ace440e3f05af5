//! A folder of distinct crashes of `examples/triage/messages.c`, and the cost of triaging it.
//!
//! Memory is the greatest sum of the resident sets of the command and its workers, in which a page that they
//! share counts for each.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::cost::{Cost, megabytes};
use crate::support::{Program, Target, X86_64};

/// The start of a message that crashes, for each planted bug. The first goes through zlib.
const CRASHES: [&[u8]; 7] =
    [b"a\x53\x50\x50\x00\x00", b"c\x03", b"f\x03", b"g\x01", b"m\x09", b"r\x05", b"r\x07"];
const POLL: Duration = Duration::from_millis(10);

pub struct Campaign {
    program: Program,
    count: usize,
}

impl Campaign {
    pub fn new(count: usize) -> Self {
        Self::built(count, X86_64, &[])
    }

    pub fn sanitized(count: usize) -> Self {
        Self::built(
            count,
            Target { compiler: "clang", ..X86_64 },
            &["-fsanitize=address,fuzzer", "-DLIBFUZZER"],
        )
    }

    fn built(count: usize, target: Target, flags: &[&str]) -> Self {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/triage/messages.c");
        let mut program = Program::compile(&source, target, &[&["-O1", "-lz"], flags].concat());
        program.arguments.push("@@".into());
        fs::create_dir(program.scratch("found")).unwrap();
        for (number, start) in (0..count).zip(CRASHES.iter().cycle()) {
            program.write(&format!("found/{number}"), &[start, number.to_string().as_bytes()].concat());
        }
        Self { program, count }
    }

    /// The program, and the folder of its crashes.
    pub fn paths(&self) -> [PathBuf; 2] {
        [self.program.path.clone(), self.program.scratch("found").into()]
    }

    /// Gives the verdicts too. What an earlier call has stored in the folder `out` is not done again.
    pub fn triage(&self, out: &str, jobs: &str) -> (Vec<Value>, Cost) {
        let [found, out] = ["found", out].map(|name| self.program.scratch(name));
        let mut command = self.program.command(&[
            "triage",
            &found,
            "--out",
            &out,
            "--jobs",
            jobs,
            "--expect",
            "robust,fragile",
        ]);
        let (start, mut peak) = (Instant::now(), 0);
        let mut run = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while run.try_wait().unwrap().is_none() {
            peak = peak.max(resident(&run.id().to_string()));
            std::thread::sleep(POLL);
        }
        let cost = Cost { seconds: start.elapsed().as_secs_f64(), peak_mb: Some(megabytes(peak)) };
        assert!(run.wait().unwrap().success(), "some input was not found to crash");
        let report: Value = serde_json::from_slice(&fs::read(format!("{out}/report.json")).unwrap()).unwrap();
        let [crashes, groups] = ["crashes", "groups"].map(|list| report[list].as_array().unwrap());
        assert_eq!([crashes.len(), groups.len()], [self.count, 6]);
        (
            crashes
                .iter()
                .map(|crash| [&crash["file"], &crash["verdict"]].map(Value::clone).into())
                .collect(),
            cost,
        )
    }
}

/// The KiB of a process and its descendants.
fn resident(pid: &str) -> u64 {
    let read = |file: &str| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let status = read("status");
    let own =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok());
    own.unwrap_or(0) + read(&format!("task/{pid}/children")).split_whitespace().map(resident).sum::<u64>()
}
