//! The verdict on each core case for x86-64 at -O2, against Valgrind watching one run of it.

use std::fs::File;
use std::process::Command;
use std::time::Instant;

use crate::common::cost::{Cost, under};
use crate::row::{Row, Target, answering};
use crate::support::case::Case;
use crate::support::{self, Ran, X86_64};

const LEVEL: &str = "O2";
/// Some cases never end on some inputs.
const VALGRIND_SECONDS: &str = "20";

pub fn row(filter: &str, runs: u32) -> Result<Row, String> {
    let counts = |case: &&Case| {
        case.get("group") == Some("core") && case.holds_for(X86_64, LEVEL) && case.name.contains(filter)
    };
    let costs =
        Case::all().iter().filter(counts).map(|case| measure(case, runs)).collect::<Result<Vec<_>, _>>()?;
    let work = format!("{} core cases, geometric mean", costs.len());
    Row::mean(work, "one run under `valgrind -q`", &costs, Target::Faster(16.0))
}

fn measure(case: &Case, runs: u32) -> Result<[Cost; 2], String> {
    let program = case.compile(X86_64, LEVEL);
    let surely = || program.command(&case.question());
    let ours = answering(case.verdict(), &surely())?;

    let zeros = || vec![0; case.size().map_or(0, |size| size.parse().unwrap())];
    let trigger = || support::trigger(&Ran::from(&mut surely()).json());
    let input = program.write("input", &case.witness().or_else(trigger).unwrap_or_else(zeros));
    let valgrind = || under(&["valgrind", "-q"], &Command::new(&program.path));
    let open = || File::open(&input).unwrap();
    let (trial, theirs) =
        Cost::of(&under(&["timeout", VALGRIND_SECONDS], &valgrind()), |it| it.stdin(open()));
    if matches!(trial.status, Some(124 | 127)) {
        return Err(format!("{} does not end under `valgrind`, or there is no such tool", case.name));
    }

    // GNU `time` would add a millisecond to these.
    let timed = |command: &mut Command, like: Cost| {
        let start = Instant::now();
        let _ = Ran::from(command);
        Cost { seconds: start.elapsed().as_secs_f64(), ..like }
    };
    let pairs = (0..runs).map(|_| (timed(valgrind().stdin(open()), theirs), timed(&mut surely(), ours)));
    let (theirs, ours): (Vec<_>, Vec<_>) = pairs.unzip();
    let [theirs, ours] = [theirs, ours].map(|costs| Cost::median(&costs));
    eprintln!("{:24} valgrind {:6.3} s, surely {:6.3} s", case.name, theirs.seconds, ours.seconds);
    Ok([theirs, ours])
}
