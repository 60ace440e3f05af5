//! The time and the memory of a whole process.

use std::process::Command;
use std::time::Instant;

use crate::support::Ran;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// The most that was resident at once, if that is known.
    pub peak_mb: Option<f64>,
}

impl Cost {
    /// Runs a command under GNU `time`. `prepare` may give it an input, a folder or an environment.
    pub fn of(command: &Command, prepare: impl FnOnce(&mut Command) -> &mut Command) -> (Ran, Self) {
        let mut timed = under(&["/usr/bin/time", "--quiet", "--format", "\n%M"], command);
        prepare(&mut timed);
        let start = Instant::now();
        let ran = Ran::from(&mut timed);
        let seconds = start.elapsed().as_secs_f64();
        let kib = ran.stderr.lines().last().and_then(|line| line.parse().ok()).expect("this needs GNU time");
        (ran, Self { seconds, peak_mb: Some(megabytes(kib)) })
    }

    /// The median time, and the greatest peak.
    pub fn median(costs: &[Self]) -> Self {
        let mut times: Vec<_> = costs.iter().map(|cost| cost.seconds).collect();
        times.sort_by(f64::total_cmp);
        Self { seconds: times[times.len() / 2], peak_mb: greatest_peak(costs) }
    }

    /// The geometric mean of the times, and the greatest peak.
    pub fn mean(costs: &[Self]) -> Self {
        Self { seconds: geometric_mean(costs.iter().map(|cost| cost.seconds)), peak_mb: greatest_peak(costs) }
    }
}

fn greatest_peak(costs: &[Cost]) -> Option<f64> {
    costs.iter().filter_map(|cost| cost.peak_mb).reduce(f64::max)
}

pub fn megabytes(kib: u64) -> f64 {
    kib as f64 * 1024.0 / 1e6
}

pub fn geometric_mean(numbers: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = numbers.len() as f64;
    (numbers.map(f64::ln).sum::<f64>() / count).exp()
}

/// The command that has a tool run `command`.
pub fn under(tool: &[&str], command: &Command) -> Command {
    let mut wrapped = Command::new(tool[0]);
    wrapped.args(&tool[1..]).arg(command.get_program()).args(command.get_args());
    wrapped
}
