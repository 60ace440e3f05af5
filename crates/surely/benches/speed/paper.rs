//! The problems of the CAV 2021 paper on which Binsec/RSE takes over a second, against its published times.

use std::path::Path;

use surely::Algorithm;

use crate::common::cost::Cost;
use crate::common::paper::{Class, Problem, Runner};
use crate::row::{Row, Target};

/// A problem that is left undecided counts as this many seconds.
const TIMEOUT: u64 = 60;
/// The target leaves this one out. `--bench paper` runs it.
const LEFT_OUT: &str = "nintendo/coding_game/32";

pub fn row(artifact: Option<&Path>, filter: &str, runs: u32) -> Result<Row, String> {
    let artifact = artifact.ok_or("name a checkout of github.com/binsec/cav2021-artifacts")?;
    let runner = Runner::new(artifact, TIMEOUT)?;
    let mut pairs = Vec::new();
    let counts = |it: &Problem| it.published_seconds > 1.0 && it.name != LEFT_OUT && it.name.contains(filter);
    for problem in Problem::all().filter(counts) {
        let Problem { name, published_seconds, .. } = problem;
        let Some(all) = (0..runs).map(|_| runner.run(&problem, Algorithm::Auto)).collect::<Option<Vec<_>>>()
        else {
            eprintln!("{name:76} the checkout has no binary");
            continue;
        };
        let costs = all.iter().map(|run| match run.class {
            Class::Correct => Ok(Cost { seconds: run.seconds, peak_mb: run.peak_mb }),
            Class::Undecided | Class::OutOfResources => {
                Ok(Cost { seconds: TIMEOUT as f64, peak_mb: run.peak_mb })
            }
            Class::FalsePositive | Class::FalseNegative | Class::Error => {
                Err(format!("{name} has a wrong answer"))
            }
        });
        let cost = Cost::median(&costs.collect::<Result<Vec<_>, _>>()?);
        eprintln!("{name:76} {published_seconds:8.2} s {:8.3} s", cost.seconds);
        pairs.push([Cost { seconds: published_seconds, peak_mb: None }, cost]);
    }
    let work = format!("{} of the paper's problems, geometric mean", pairs.len());
    Row::mean(work, "Binsec/RSE, as published", &pairs, Target::Faster(400.0))
}
