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
            // It does nothing, so in optimised code only its address is a place that can be missed.
            Self::Bug => "bug+0".to_owned(),
            Self::Exit(status) => format!("exit:{status}"),
            Self::Crash => "crash".to_owned(),
        }
    }
}

#[derive(Clone)]
pub struct Run {
    called_bug: bool,
    /// `None` for a crash.
    pub status: Option<u8>,
    /// Differs between runs that enter different blocks.
    path: u32,
    broke_premise_before_bug: bool,
    broke_premise: bool,
}

impl Run {
    fn parse(line: &str) -> Self {
        let fields: Vec<i64> = line.split(' ').map(|field| field.parse().unwrap()).collect();
        Self {
            called_bug: fields[0] == 1,
            status: fields[1].try_into().ok(),
            path: fields[2] as u32,
            broke_premise_before_bug: fields[3] == 1,
            broke_premise: fields[4] == 1,
        }
    }

    fn hits(&self, goal: Goal) -> bool {
        match goal {
            Goal::Bug => self.called_bug,
            Goal::Exit(status) => self.status == Some(status),
            Goal::Crash => self.status.is_none(),
        }
    }
}

#[derive(Clone)]
pub struct Truth {
    /// By input, then by luck.
    pub runs: Vec<Run>,
    lucks: usize,
    /// Each draw's source, and its bits of the luck.
    draws: Vec<(&'static str, usize)>,
    may_swap_draws: bool,
    assumes_premises: bool,
}

impl Truth {
    /// Runs the oracle build on the real processor. A sanitiser stops it at any undefined behaviour.
    pub fn of(generated: &Generated, is_sanitised: bool) -> Result<Self, String> {
        let flags: &[&str] =
            if is_sanitised { &["-fsanitize=undefined", "-fno-sanitize-recover"] } else { &["-g0"] };
        let oracle = Program::from_source(&generated.oracle(), X86_64, flags);
        let ran = Ran::from(Command::new(&oracle.path).env("TZ", "UTC0"));
        let lucks = 1 << generated.luck_bits();
        if ran.status != Some(0) || ran.stdout.lines().count() != Input::all().len() * lucks {
            return Err(format!("the oracle ended with {:?}: {}", ran.status, ran.stderr));
        }
        let draws = generated.draws.iter().map(|draw| (draw.reading.source, draw.mask)).collect();
        let runs = ran.stdout.lines().map(Run::parse).collect();
        Ok(Self { runs, lucks, draws, may_swap_draws: generated.may_swap_draws(), assumes_premises: false })
    }

    fn runs_on(&self, input: Input) -> &[Run] {
        &self.runs[input.0 * self.lucks..][..self.lucks]
    }

    /// The truth when a run that breaks a premise before its goal is settled counts neither way.
    pub fn under_premises(&self) -> Self {
        Self { assumes_premises: true, ..self.clone() }
    }

    /// Whether a run hits, if it counts.
    fn fate(&self, run: &Run, goal: Goal) -> Option<bool> {
        let broke = if matches!(goal, Goal::Bug) { run.broke_premise_before_bug } else { run.broke_premise };
        (!(broke && self.assumes_premises)).then(|| run.hits(goal))
    }

    /// Whether each run on an input that counts hits.
    pub fn fates(&self, goal: Goal, input: Input) -> impl Iterator<Item = bool> {
        self.runs_on(input).iter().filter_map(move |run| self.fate(run, goal))
    }

    /// The sources that the program reads.
    pub fn sources(&self) -> impl Iterator<Item = &'static str> {
        self.draws.iter().map(|&(source, _)| source)
    }

    /// The verdict when the trigger must be one of `inputs`. It is `Unknown` if no run counts.
    pub fn verdict(&self, goal: Goal, inputs: &[Input]) -> Verdict {
        let some = |input, hit| self.runs_on(input).iter().any(|run| self.fate(run, goal) == Some(hit));
        let outcomes: Vec<_> = inputs.iter().map(|&input| (some(input, true), some(input, false))).collect();
        [
            ((true, false), Verdict::Robust),
            ((true, true), Verdict::Fragile),
            ((false, true), Verdict::Unreachable),
        ]
        .into_iter()
        .find(|(outcome, _)| outcomes.contains(outcome))
        .map_or(Verdict::Unknown, |(_, verdict)| verdict)
    }

    /// Whether some trigger is robust, but none whose path is the same for every luck.
    pub fn needs_merging(&self, goal: Goal) -> bool {
        let mut robust = Input::all();
        robust.retain(|&input| self.verdict(goal, &[input]) == Verdict::Robust);
        let forks = |runs: &[Run]| runs.iter().any(|run| run.path != runs[0].path);
        !robust.is_empty() && robust.iter().all(|&input| forks(self.runs_on(input)))
    }

    /// Whether two runs on `input` that differ only in this source hit and miss.
    pub fn decides(&self, source: &str, goal: Goal, input: Input) -> bool {
        let bits: usize = self.draws.iter().filter(|(own, _)| *own == source).map(|(_, mask)| mask).sum();
        let with = |hit| {
            let runs = self.runs_on(input).iter().enumerate();
            runs.filter(move |(_, run)| self.fate(run, goal) == Some(hit)).map(move |(luck, _)| luck & !bits)
        };
        with(true).any(|others| with(false).any(|same| same == others))
    }

    /// Whether the source decides by itself or, where premises tie the sources so that none does, with others.
    /// It may also decide which random byte a draw gets, which the oracle cannot see: its draws have no order.
    pub fn matters(&self, source: &str, goal: Goal, input: Input) -> bool {
        let are_tied = || !self.draws.iter().any(|(source, _)| self.decides(source, goal, input));
        let may_swap = self.may_swap_draws && self.sources().any(|own| own == source);
        self.decides(source, goal, input)
            || self.assumes_premises && are_tied()
            || may_swap && self.decides("random", goal, input)
    }
}
