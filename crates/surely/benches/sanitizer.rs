//! What a fuzzer's crashes cost to judge, against one real run of the AddressSanitizer build with its report.
//!
//! Arguments come in pairs: a build that takes an input's path, and its folder of crashes. Without any, this builds
//! `examples/triage/messages.c`.

mod common;
#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::campaign::Campaign;
use common::cost::Cost;
use support::surely;

const LIMITS: [&str; 4] = ["--jobs", "1", "--timeout", "10"];
const EXAMPLE_CRASHES: usize = 21;

/// The seconds of the real run, of `check`, and of a `triage` of this input alone, which adds its control range.
fn times(program: &Path, input: &Path) -> Option<[f64; 3]> {
    let (real, real_cost) = Cost::of(Command::new(program).arg(input), |command| command);
    if real.status == Some(0) {
        return None;
    }
    assert!(!real.stderr.contains("#0 ") || real.stderr.contains(" in "), "this needs llvm-symbolizer");
    let scratch = tempfile::tempdir().unwrap();
    let [found, out] = ["found", "out"].map(|name| scratch.path().join(name));
    fs::create_dir(&found).and_then(|()| fs::copy(input, found.join("input"))).unwrap();
    let judge = |command: &mut Command| {
        let (ran, cost) = Cost::of(command.args(LIMITS).arg("--").arg(program).arg("@@"), |command| command);
        assert!(matches!(ran.status, Some(0 | 3)), "{ran:?}");
        cost.seconds
    };
    let verdict = judge(surely(&["check", "--goal", "crash", "--input"]).arg(input));
    Some([real_cost.seconds, verdict, judge(surely(&["triage"]).arg(found).arg("--out").arg(out))])
}

fn print_row(name: &str, all: &[[f64; 3]]) {
    let median = |of: &dyn Fn(&[f64; 3]) -> f64| {
        let mut numbers: Vec<f64> = all.iter().map(of).collect();
        numbers.sort_by(f64::total_cmp);
        numbers[numbers.len() / 2]
    };
    let (real, [verdict, control]) = (median(&|it| it[0]), [1, 2].map(|ours| median(&|it| it[ours] / it[0])));
    println!("{:7} {real:9.3} {verdict:8.2} {control:13.2}  {name}", all.len());
}

fn main() {
    let arguments = std::env::args().skip(1).filter(|it| it != "--bench");
    let mut paths: Vec<PathBuf> = arguments.map(|it| common::as_typed(it.as_ref())).collect();
    assert!(paths.len().is_multiple_of(2), "give each program with its folder of crashes");
    let example = paths.is_empty().then(|| Campaign::sanitized(EXAMPLE_CRASHES));
    paths.extend(example.iter().flat_map(Campaign::paths));
    println!("Medians. The last two are ratios to the real run.\ncrashes  real run  verdict  with control");
    let mut all = Vec::new();
    for pair in paths.chunks(2) {
        let inputs = fs::read_dir(&pair[1]).unwrap().map(|entry| entry.unwrap().path());
        let own: Vec<[f64; 3]> = inputs.filter_map(|input| times(&pair[0], &input)).collect();
        print_row(&pair[0].to_string_lossy(), &own);
        all.extend(own);
    }
    print_row("all", &all);
}
