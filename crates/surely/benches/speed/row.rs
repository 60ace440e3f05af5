//! One comparison with a peer, and the table of them all.

use std::process::Command;

use crate::common::cost::Cost;

const HEADINGS: [&str; 9] =
    ["work", "peer", "its time", "ours", "ratio", "target", "met", "its peak", "ours"];

pub struct Row {
    pub work: String,
    pub peer: &'static str,
    pub theirs: Cost,
    pub ours: Cost,
    pub target: Target,
}

#[derive(Clone, Copy)]
pub enum Target {
    /// At least this many times as fast as the peer.
    Faster(f64),
    /// At most these multiples of what the peer takes.
    Within { time: f64, memory: f64 },
    /// The row only informs.
    None,
}

impl Row {
    /// That of several programs, each with the peer's cost and ours.
    pub fn mean(
        work: String,
        peer: &'static str,
        costs: &[[Cost; 2]],
        target: Target,
    ) -> Result<Self, String> {
        let [theirs, ours] = [0, 1].map(|side| Cost::mean(&Vec::from_iter(costs.iter().map(|it| it[side]))));
        if costs.is_empty() {
            Err("nothing was run".into())
        } else {
            Ok(Self { work, peer, theirs, ours, target })
        }
    }

    fn time_ratio(&self) -> f64 {
        self.ours.seconds / self.theirs.seconds
    }

    fn memory_ratio(&self) -> f64 {
        self.ours.peak_mb.zip(self.theirs.peak_mb).map_or(f64::NAN, |(ours, theirs)| ours / theirs)
    }

    pub fn meets_target(&self) -> bool {
        match self.target {
            Target::Faster(times) => self.time_ratio().recip() > times,
            Target::Within { time, memory } => self.time_ratio() <= time && self.memory_ratio() <= memory,
            Target::None => true,
        }
    }

    fn cells(&self) -> [String; HEADINGS.len()] {
        let speed = format!("{:.2}x as fast", self.time_ratio().recip());
        let (ratio, target) = match self.target {
            Target::Faster(times) => (speed, format!("at least {times}x")),
            Target::None => (speed, "none".into()),
            Target::Within { time, memory } => (
                format!("{:.2}x time, {:.2}x memory", self.time_ratio(), self.memory_ratio()),
                format!("at most {time}x, {memory}x"),
            ),
        };
        let time = |cost: Cost| format!("{:.3} s", cost.seconds);
        let peak = |cost: Cost| cost.peak_mb.map_or("unknown".into(), |peak| format!("{peak:.0} MB"));
        let met = if self.meets_target() { "yes" } else { "NO" };
        let Self { ref work, peer, theirs, ours, .. } = *self;
        [
            work.clone(),
            peer.into(),
            time(theirs),
            time(ours),
            ratio,
            target,
            met.into(),
            peak(theirs),
            peak(ours),
        ]
    }
}

/// In Markdown, with its columns lined up.
pub fn print_table(rows: &[Row]) {
    let head = [HEADINGS, ["---"; HEADINGS.len()]].map(|line| line.map(String::from));
    let lines: Vec<_> = head.into_iter().chain(rows.iter().map(Row::cells)).collect();
    let width = |column: usize| lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
    for line in &lines {
        let cells = line.iter().enumerate().map(|(column, cell)| format!(" {cell:0$} |", width(column)));
        println!("|{}", cells.collect::<String>());
    }
}

/// The median of some runs.
pub fn repeat(runs: u32, mut run: impl FnMut() -> Result<Cost, String>) -> Result<Cost, String> {
    Ok(Cost::median(&(0..runs).map(|_| run()).collect::<Result<Vec<_>, _>>()?))
}

/// Runs side 0 and side 1 by turns, so that a change in the machine's load falls on both.
pub fn by_turns(runs: u32, mut run: impl FnMut(usize) -> Result<Cost, String>) -> Result<[Cost; 2], String> {
    let mut costs = [Vec::new(), Vec::new()];
    for side in (0..runs).flat_map(|_| [0, 1]) {
        costs[side].push(run(side)?);
    }
    Ok(costs.map(|costs| Cost::median(&costs)))
}

/// The cost of a `surely` command that prints JSON. The time of any other verdict would mean nothing.
pub fn answering(verdict: &str, command: &Command) -> Result<Cost, String> {
    let (ran, cost) = Cost::of(command, |command| command);
    match serde_json::from_str::<serde_json::Value>(&ran.stdout) {
        Ok(answer) if answer["verdict"] == verdict => Ok(cost),
        Ok(answer) => {
            Err(format!("{command:?} says {}, not {verdict}: {}", answer["verdict"], answer["reasons"]))
        }
        Err(_) => Err(format!("{command:?} failed: {}", ran.stderr.lines().next().unwrap_or_default())),
    }
}
