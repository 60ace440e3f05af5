//! Gathers cases, and compares how they end.

use std::collections::BTreeMap;

use fastrand::Rng;
use surely_ir::Mode;
use surely_lift::processor;

use crate::interpret::Stop;
use crate::machine::{Machine, Prediction};
use crate::target::{CODE_SIZE, Case, End, START, Target};
use crate::{generate, listing};

/// How many states some code gets, to find one in which it stays within the memory that we know.
const ATTEMPTS: usize = 12;

pub fn is_sweep() -> bool {
    std::env::var_os("SURELY_SWEEP").is_some()
}

/// What a count of cases is multiplied by.
pub fn effort() -> usize {
    if is_sweep() { 10 } else { 1 }
}

/// Cases that the lifted code ran to the end.
pub struct Trial<'a> {
    pub rng: Rng,
    target: &'a Target,
    machine: Machine<'a>,
    runs: Vec<Run>,
}

pub struct Run {
    pub label: String,
    pub code: Vec<u8>,
    pub case: Case,
    pub ours: Prediction,
}

impl Trial<'_> {
    /// Whether the code is supported, and some state suits it.
    pub fn add(&mut self, label: &str, code: &[u8], mode: Mode) -> bool {
        for _ in 0..ATTEMPTS {
            let case = self.case(code, mode);
            let splits = self.rng.u64(..) & self.rng.u64(..) & [0, u64::MAX][self.rng.usize(..2)];
            match self.machine.run(&case, |address| splits >> (address / 2 % 64) & 1 == 1) {
                Ok(ours) => {
                    self.runs.push(Run { label: label.into(), code: code.into(), case, ours });
                    return true;
                }
                Err(Stop::Unsupported) => break,
                Err(_) => {}
            }
        }
        false
    }

    /// Adds `per_form` cases for each form in the C library. Counts, by form, the instructions that do not lift.
    pub fn add_library(&mut self, per_form: usize) -> BTreeMap<String, usize> {
        let (triple, is_sweep) = (self.target.triple, is_sweep());
        let mut refused = BTreeMap::new();
        for (form, encodings) in listing::list(triple, &listing::libraries(triple)) {
            let (mut lifted, others): (Vec<_>, _) =
                encodings.into_iter().partition(|(encoding, _)| encoding.lifts(self.machine.processor));
            self.rng.shuffle(&mut lifted);
            for (encoding, _) in
                lifted.iter().cycle().take(per_form.max(if is_sweep { lifted.len() } else { 0 }))
            {
                self.add(&form, &encoding.0, Mode(encoding.1));
            }
            if !others.is_empty() {
                refused.insert(form, others.iter().map(|(_, count)| count).sum());
            }
        }
        refused
    }

    fn case(&mut self, code: &[u8], mode: Mode) -> Case {
        let Target { state, filler, pc, .. } = self.target;
        let state = state(&mut self.rng, mode);
        let trap = &filler[..self.machine.processor.code_alignment(mode) as usize];
        let mut bytes: [u8; CODE_SIZE] = std::array::from_fn(|index| filler[index % 4]);
        bytes[(state[*pc] - START) as usize..][..code.len() + trap.len()]
            .copy_from_slice(&[code, trap].concat());
        Case { state, code: bytes }
    }
}

impl Run {
    /// What differs from qemu's end.
    fn differences(&self, theirs: &End) -> Vec<String> {
        let Prediction { end: ours, compared, is_exact, .. } = &self.ours;
        let differs = |word: &usize| (ours.state[*word] ^ theirs.state[*word]) & compared[*word] != 0;
        let describe = |word: usize| {
            let [before, ours, theirs] =
                [&self.case.state, &ours.state, &theirs.state].map(|state| state[word]);
            format!("word {word}: {before:x} became {ours:x}, not {theirs:x}")
        };
        let [left, right] = [ours, theirs].map(|end| (end.signal, is_exact.then_some(&end.changed_words)));
        let words = (0..compared.len()).filter(differs).map(describe);
        words.chain((left != right).then(|| format!("{left:x?}, not {right:x?}"))).collect()
    }
}

/// Compares the cases that `fill` adds, of which there must be at least `least`.
pub fn check(target: &Target, seed: u64, least: usize, fill: impl FnOnce(&mut Trial)) {
    let (mut rng, processor) = (Rng::with_seed(seed), processor(target.architecture));
    let memory = generate::memory(&mut rng, target.filler, processor.address_width());
    let mut trial =
        Trial { rng, target, machine: Machine::new(target, &*processor, &memory), runs: Vec::new() };
    fill(&mut trial);
    let cases: Vec<_> = trial.runs.iter().map(|run| &run.case).collect();
    let mut failures = BTreeMap::<_, Vec<String>>::new();
    for (run, theirs) in trial.runs.iter().zip(target.run(&memory, &cases)) {
        let differences = run.differences(&theirs);
        if !differences.is_empty() && !(target.excuses)(run, &theirs) {
            let (code, state) = (&run.code, &run.case.state);
            failures
                .entry(&run.label)
                .or_default()
                .push(format!("{code:02x?}: {differences:?} on {state:x?}"));
        }
    }
    for (label, cases) in &failures {
        println!("{label}: {} failed, such as\n  {}", cases.len(), cases[..cases.len().min(3)].join("\n  "));
    }
    println!("{} cases", trial.runs.len());
    assert!(failures.is_empty() && trial.runs.len() >= least);
}
