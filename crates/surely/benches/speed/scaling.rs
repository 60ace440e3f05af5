//! `surely` against itself: with ten times the input, and with twice the processors.

use std::path::Path;

use crate::common::campaign::Campaign;
use crate::common::cost::Cost;
use crate::row::{Row, Target, answering, by_turns};
use crate::support::{Program, X86_64};

const TIMEOUT: &str = "120";
const SIZES: [&str; 2] = ["1000", "10000"];
const WITH_TEN_TIMES_THE_BYTES: Target = Target::Within { time: 15.0, memory: 15.0 };
const JOBS: [&str; 2] = ["1", "2"];
const WITH_TWO_JOBS: Target = Target::Faster(1.7);
const CRASHES: usize = 1_000;

pub fn bytes(runs: u32) -> Result<Vec<Row>, String> {
    let row = |name: &str| {
        let programs = SIZES.map(|size| compile(name, &[&format!("-DSIZE={size}")]));
        let [theirs, ours] = by_turns(runs, |side| reach(&programs[side], SIZES[side], &[], "robust"))?;
        let work = format!("10,000 controlled bytes, {name}.c");
        Ok(Row { work, peer: "1,000 bytes", theirs, ours, target: WITH_TEN_TIMES_THE_BYTES })
    };
    ["table", "stream", "checksum", "line"].into_iter().map(row).collect()
}

pub fn paths(runs: u32) -> Result<Vec<Row>, String> {
    has_two_processors()?;
    let program = compile("commands", &[]);
    let row = |algorithm: &str| {
        let options = |side: usize| ["--algorithm", algorithm, "--jobs", JOBS[side]];
        let [theirs, ours] = by_turns(runs, |side| reach(&program, "8", &options(side), "unreachable"))?;
        let work = format!("6,561 paths, `{algorithm}`, `--jobs 2`");
        Ok(Row { work, peer: "`--jobs 1`", theirs, ours, target: WITH_TWO_JOBS })
    };
    ["auto", "rse+"].into_iter().map(row).collect()
}

pub fn triage(runs: u32) -> Result<Row, String> {
    has_two_processors()?;
    let (campaign, mut reports) = (Campaign::new(CRASHES), Vec::new());
    let [theirs, ours] = by_turns(runs, |side| {
        let (verdicts, cost) = campaign.triage(&format!("report-{}", reports.len()), JOBS[side]);
        reports.push(verdicts);
        if reports.first() == reports.last() {
            Ok(cost)
        } else {
            Err("the verdicts differ between runs".into())
        }
    })?;
    let work = format!("`triage` of {CRASHES} crashes, `--jobs 2`");
    Ok(Row { work, peer: "`--jobs 1`", theirs, ours, target: WITH_TWO_JOBS })
}

fn has_two_processors() -> Result<(), String> {
    let count = std::thread::available_parallelism().map_or(1, usize::from);
    if count >= 2 { Ok(()) } else { Err("this machine has one processor".into()) }
}

fn compile(name: &str, flags: &[&str]) -> Program {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/speed/programs/{name}.c"));
    Program::compile(&source, X86_64, &[&["-O2"], flags].concat())
}

fn reach(program: &Program, size: &str, options: &[&str], verdict: &str) -> Result<Cost, String> {
    let question = ["reach", "--goal", "bug", "--size", size, "--timeout", TIMEOUT, "--json"];
    answering(verdict, &program.command(&[&question, options].concat()))
}
