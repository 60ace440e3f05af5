//! What a program really does, for every input and every luck.

use std::process::Command;

use surely::Verdict;

use crate::generate::{Generated, INPUT_BITS, INPUT_BYTES};
use crate::support::{Program, Ran, X86_64};

/// The bits of an input that the program looks at.
#[derive(Clone, Copy)]
pub struct Input(usize);

impl Input {
    const MASK: usize = (1 << INPUT_BITS) - 1;

    pub fn all() -> Vec<Self> {
        (0..1 << (INPUT_BYTES * INPUT_BITS)).map(Self).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.iter().rev().fold(0, |bits, &byte| bits << INPUT_BITS | usize::from(byte) & Self::MASK))
    }

    pub fn bytes(self) -> [u8; INPUT_BYTES] {
        std::array::from_fn(|at| (self.0 >> (at * INPUT_BITS) & Self::MASK) as u8)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Goal {
    Bug,
    Exit(u8),
    Crash,
}

impl Goal {
    /// As `--goal` takes it.
    pub fn text(self) -> String {
        match self {
            Self::Bug => "bug".to_owned(),
            Self::Exit(status) => format!("exit:{status}"),
            Self::Crash => "crash".to_owned(),
        }
    }
}

pub struct Run {
    called_bug: bool,
    /// `None` for a crash.
    pub status: Option<u8>,
    /// Differs between runs that enter different blocks.
    path: u32,
}

impl Run {
    fn parse(line: &str) -> Self {
        let fields: Vec<i64> = line.split(' ').map(|field| field.parse().unwrap()).collect();
        Self { called_bug: fields[0] == 1, status: fields[1].try_into().ok(), path: fields[2] as u32 }
    }

    fn hits(&self, goal: Goal) -> bool {
        match goal {
            Goal::Bug => self.called_bug,
            Goal::Exit(status) => self.status == Some(status),
            Goal::Crash => self.status.is_none(),
        }
    }
}

pub struct Truth {
    /// By input, then by luck.
    pub runs: Vec<Run>,
    lucks: usize,
    /// Each draw's source, and its bits of the luck.
    draws: Vec<(&'static str, usize)>,
}

impl Truth {
    /// Runs the oracle build on the real processor. The sanitiser stops it at any undefined behaviour.
    pub fn of(generated: &Generated) -> Result<Self, String> {
        let flags = ["-fsanitize=undefined", "-fno-sanitize-recover"];
        let oracle = Program::from_source(&generated.oracle(), X86_64, &flags);
        let ran = Ran::from(&mut Command::new(&oracle.path));
        let lucks = 1 << generated.luck_bits();
        if ran.status != Some(0) || ran.stdout.lines().count() != Input::all().len() * lucks {
            return Err(format!("the oracle ended with {:?}: {}", ran.status, ran.stderr));
        }
        let draws = generated.draws.iter().map(|draw| (draw.reading.source, draw.mask)).collect();
        Ok(Self { runs: ran.stdout.lines().map(Run::parse).collect(), lucks, draws })
    }

    fn runs_on(&self, input: Input) -> &[Run] {
        &self.runs[input.0 * self.lucks..][..self.lucks]
    }

    /// The verdict when the trigger must be one of `inputs`.
    pub fn verdict(&self, goal: Goal, inputs: &[Input]) -> Verdict {
        let hits = || inputs.iter().map(|&input| self.runs_on(input).iter().map(|run| run.hits(goal)));
        if hits().any(|mut hits| hits.all(|hit| hit)) {
            Verdict::Robust
        } else if hits().flatten().any(|hit| hit) {
            Verdict::Fragile
        } else {
            Verdict::Unreachable
        }
    }

    /// Whether some trigger is robust, but none whose path is the same for every luck.
    pub fn needs_merging(&self, goal: Goal) -> bool {
        let mut robust = Input::all();
        robust.retain(|&input| self.verdict(goal, &[input]) == Verdict::Robust);
        let forks = |runs: &[Run]| runs.iter().any(|run| run.path != runs[0].path);
        !robust.is_empty() && robust.iter().all(|&input| forks(self.runs_on(input)))
    }

    /// Whether two runs on `input` that differ only in this source hit and miss.
    pub fn matters(&self, source: &str, goal: Goal, input: Input) -> bool {
        let bits: usize = self.draws.iter().filter(|(own, _)| *own == source).map(|(_, mask)| mask).sum();
        let runs = self.runs_on(input);
        runs.iter().enumerate().any(|(luck, run)| run.hits(goal) != runs[luck & !bits].hits(goal))
    }
}
