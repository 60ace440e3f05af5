//! `check` on runs of about a billion instructions, against Valgrind watching the same run.

use std::fs::File;
use std::process::{Command, Stdio};

use crate::common::cost::Cost;
use crate::row::{Row, Target, answering, repeat};
use crate::support::surely;

/// Each program, with the megabytes of random data on its standard input.
const RUNS: [(&[&str], usize); 2] = [(&["sha256sum"], 27), (&["bzip2", "-c"], 3)];
const TIMEOUT: &str = "300";

pub fn rows(runs: u32) -> Result<Vec<Row>, String> {
    for tool in ["valgrind", "sha256sum", "bzip2"] {
        let mut probe = Command::new(tool);
        probe.arg("--help").output().map_err(|_| format!("there is no `{tool}` on PATH"))?;
    }
    RUNS.into_iter().map(|(program, megabytes)| row(program, megabytes, runs)).collect()
}

fn row(program: &[&str], megabytes: usize, runs: u32) -> Result<Row, String> {
    let (file, mut data) = (tempfile::NamedTempFile::new().unwrap(), vec![0; megabytes * 1_000_000]);
    fastrand::Rng::with_seed(0).fill(&mut data);
    std::fs::write(&file, data).unwrap();

    let mut check =
        surely(&["check", "--goal", "exit:0", "--pin", "env=unset", "--timeout", TIMEOUT, "--json"]);
    check.arg("--input").arg(file.path()).arg("--").args(program);
    let ours = repeat(runs, || answering("robust", &check))?;

    let mut valgrind = Command::new("valgrind");
    valgrind.arg("-q").args(program);
    let theirs = repeat(runs, || {
        let input = File::open(&file).unwrap();
        let (ran, cost) = Cost::of(&valgrind, |command| command.stdin(input).stdout(Stdio::null()));
        if ran.status == Some(0) { Ok(cost) } else { Err(format!("{valgrind:?} failed: {}", ran.stderr)) }
    })?;
    Ok(Row {
        work: format!("`{}` of {megabytes} MB", program.join(" ")),
        peer: "`valgrind -q`",
        theirs,
        ours,
        target: Target::Within { time: 5.0, memory: 2.0 },
    })
}
