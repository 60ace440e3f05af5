//! The parsers that are all in headers, against AFL++ with CmpLog. Each side has one core and the same seed.

use std::path::Path;
use std::process::Command;

use crate::common::cost::Cost;
use crate::row::{Row, Target, repeat};
use crate::support::case::Case;
use crate::support::{Program, Ran, X86_64};
use crate::verdicts::{self, TIMEOUT, folder};

/// The packages whose code the fuzzer's compiler can instrument.
const HEADER_ONLY: [&str; 3] = ["libjsmn-dev", "rapidjson-dev", "libstb-dev"];
/// The exit status of `bug`.
const GOAL_STATUS: &str = "42";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    ForkServer,
    Persistent,
}

pub fn rows(filter: &str, runs: u32) -> Result<Vec<Row>, String> {
    let (mut forking, mut persistent) = (Vec::new(), Vec::new());
    for case in Case::all_in(&folder("benches/speed/parsers")) {
        if case.get("packages").is_some_and(|it| HEADER_ONLY.contains(&it)) && case.name.contains(filter) {
            let program = case.compile(X86_64, "O2");
            let ours = repeat(runs, || verdicts::cost(&case, &program, &["--jobs", "1"]))?;
            forking.push([fuzz(&case, &program, Mode::ForkServer, runs)?, ours]);
            persistent.push([fuzz(&case, &program, Mode::Persistent, runs)?, ours]);
        }
    }
    let work = || format!("{} header-only parsers, geometric mean", forking.len());
    Ok(vec![
        Row::mean(work(), "AFL++ with CmpLog", &forking, Target::Faster(5.0))?,
        Row::mean(work(), "the same in persistent mode", &persistent, Target::None)?,
    ])
}

/// The median time to the goal. A trial that never gets there counts as the limit.
fn fuzz(case: &Case, program: &Program, mode: Mode, trials: u32) -> Result<Cost, String> {
    let [plain, logging] = ["plain", "cmplog"].map(|name| program.scratch(name));
    build(case, mode, &plain, None)?;
    build(case, mode, &logging, Some("AFL_LLVM_CMPLOG"))?;
    let (size, seeds) = (case.size().unwrap(), tempfile::tempdir().unwrap());
    let seed = case.seed().unwrap_or_else(|| vec![0; size.parse().unwrap()]);
    std::fs::write(seeds.path().join("seed"), seed).unwrap();
    repeat(trials, || {
        let (findings, mut fuzzer) = (tempfile::tempdir().unwrap(), Command::new("afl-fuzz"));
        fuzzer.arg("-i").arg(seeds.path()).arg("-o").arg(findings.path());
        fuzzer.args([
            "-V",
            &TIMEOUT.to_string(),
            "-g",
            size,
            "-G",
            size,
            "-l",
            "2AT",
            "-c",
            &logging,
            "--",
            &plain,
        ]);
        let switches = [
            "BENCH_UNTIL_CRASH",
            "NO_UI",
            "SKIP_CPUFREQ",
            "NO_AFFINITY",
            "I_DONT_CARE_ABOUT_MISSING_CRASHES",
        ];
        let (ran, cost) = Cost::of(&fuzzer, |command| {
            command.envs(switches.map(|it| (format!("AFL_{it}"), "1"))).env("AFL_CRASH_EXITCODE", GOAL_STATUS)
        });
        if ran.status != Some(0) {
            return Err(format!("afl-fuzz failed: {}", ran.stdout.lines().rev().take(4).collect::<String>()));
        }
        let has_hit = findings.path().join("default/crashes").read_dir().unwrap().next().is_some();
        eprintln!(
            "{:24} AFL++  {:7.3} s, {mode:?}, {}",
            case.name,
            cost.seconds,
            if has_hit { "hit" } else { "no hit" }
        );
        Ok(cost)
    })
}

fn build(case: &Case, mode: Mode, output: &str, switch: Option<&str>) -> Result<(), String> {
    let is_c = case.source.extension() == Some("c".as_ref());
    let mut compiler = Command::new(if is_c { "afl-clang-fast" } else { "afl-clang-fast++" });
    compiler.envs(switch.map(|it| (it, "1"))).args(["-O2", "-w", "-o", output, "-I"]);
    compiler.arg(crate::support::case::folder()).arg(&case.source).args(case.words("cflags"));
    if mode == Mode::Persistent {
        let driver = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/speed/programs/persistent.c");
        compiler.args(["-Wl,--wrap=main,--wrap=read", "-x", "c"]).arg(driver);
    }
    let built = Ran::from(&mut compiler);
    if built.status == Some(0) { Ok(()) } else { Err(built.stderr) }
}
