//! Running candidates, and keeping those that show something new.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};
use surely_machine::Decision;
use surely_solver::{Model, Solver};

use super::candidate::{Candidate, Shape};
use super::checksums::Checksums;
use super::corpus::Corpus;
use super::coverage::Merit;
use super::observer::{Comparison, Observer};
use super::variables::Variables;

/// The hashes of the inputs that are remembered as tried, at some 16 bytes each.
const MOST_TRIED: usize = 1 << 21;
/// A file has few checksums that one edit breaks.
const MOST_REPAIRS: usize = 4;
/// The hits that may wait for a proof.
const MOST_HITS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Hit,
    Miss,
    /// It has run too long.
    Cut,
}

/// The program. `limit` is on the instructions of a run.
pub(super) trait Target {
    fn run(&mut self, input: Model, limit: u64, observer: &mut Observer) -> End;
    /// A concolic run, of which the observer learns only the blocks.
    fn trace(&mut self, input: Model, limit: u64, observer: &mut Observer) -> (Vec<Decision>, End);
    /// The string constants of the code that has newly run, each with whether it is on a way to the goal.
    fn take_literals(&mut self) -> Vec<(Vec<u8>, bool)>;
    fn solver(&mut self) -> &mut Solver;
    fn work(&self) -> u64;
    /// Counts work that was done elsewhere.
    fn spend(&mut self, work: u64);
    /// Other strategies get their turns here.
    fn should_stop(&mut self) -> bool;
}

pub(super) struct Trials {
    pub shape: Shape,
    pub variables: Variables,
    pub observer: Observer,
    pub corpus: Corpus,
    /// The inputs that have hit, and are worth a proof.
    pub hits: VecDeque<Vec<u8>>,
    pub runs: u64,
    /// The work that had been done when new code was last found.
    pub last_find: u64,
    checksums: Checksums,
    tried: FxHashSet<u64>,
    limit: u64,
    /// The work of the runs that were cut off.
    wasted: u64,
    all_hits: u64,
}

impl Trials {
    pub fn new(shape: Shape, variables: Variables, limit: u64) -> Self {
        let (corpus, hits, checksums, tried) = Default::default();
        let (observer, [runs, last_find, wasted, all_hits]) = (Observer::new(), [0; _]);
        Self {
            shape,
            variables,
            observer,
            corpus,
            hits,
            runs,
            last_find,
            checksums,
            tried,
            limit,
            wasted,
            all_hits,
        }
    }

    /// What changes when there is something better to do than to go on with the same input.
    pub fn standing(&self) -> (u32, usize) {
        (self.observer.coverage.distance, self.hits.len())
    }

    /// Attempts candidates while the [standing](Self::standing) stays the same, and tells whether it has.
    pub fn attempt_all(
        &mut self,
        target: &mut dyn Target,
        candidates: impl IntoIterator<Item = Candidate>,
    ) -> bool {
        let standing = self.standing();
        candidates.into_iter().all(|candidate| {
            self.attempt(target, candidate);
            self.standing() == standing && !target.should_stop()
        })
    }

    /// Runs a candidate unless it has run before, and again with its checksums mended.
    pub fn attempt(&mut self, target: &mut dyn Target, candidate: Candidate) {
        let mut next = Some(candidate);
        for _ in 0..=MOST_REPAIRS {
            let Some(candidate) = next.take() else { break };
            let input = self.shape.input(&candidate);
            if self.tried.len() == MOST_TRIED {
                self.tried.clear();
            }
            target.spend(input.len() as u64 >> 12);
            if self.tried.insert(FxBuildHasher.hash_one(&input)) {
                self.run(target, &candidate, &input);
                next = self.checksums.repair(&self.observer.last.wide_tests, &candidate, &input);
            }
        }
    }

    /// Runs a candidate, which stands for this input.
    pub fn run(&mut self, target: &mut dyn Target, candidate: &Candidate, input: &[u8]) {
        let start = target.work();
        let end = target.run(self.variables.model(input), self.limit, &mut self.observer);
        let news = self.observer.take_news();
        let has_new_code = news.iter().any(|&(_, merit)| merit <= Merit::Code);
        self.runs += 1;
        if end == End::Hit {
            self.note_hit(input, has_new_code);
        }
        // Runs that never end must not take all the time, and long ones must get to end.
        if end == End::Cut {
            self.wasted += target.work() - start;
            let eighths = 8 * self.wasted / target.work();
            self.limit = self.limit.saturating_add(if has_new_code || !(1..7).contains(&eighths) {
                self.limit / 2
            } else {
                0
            });
        }
        if has_new_code {
            self.last_find = target.work();
        }
        if !news.is_empty() {
            let bytes = candidate.bytes[..candidate.bytes.len().min(input.len())].to_vec();
            self.corpus.add(Candidate { bytes, ..*candidate }, &self.observer.last, news);
        }
    }

    /// Where many inputs hit, and all by luck, only ever rarer ones get a proof.
    fn note_hit(&mut self, input: &[u8], has_new_code: bool) {
        self.all_hits += 1;
        if self.hits.len() < MOST_HITS && (has_new_code || self.all_hits.is_power_of_two()) {
            self.hits.push_back(input.to_vec());
        }
    }

    /// The comparisons that fail in a candidate's run.
    pub fn comparisons(
        &mut self,
        target: &mut dyn Target,
        candidate: &Candidate,
        input: &[u8],
    ) -> Vec<Comparison> {
        self.observer.lists_comparisons = true;
        self.run(target, candidate, input);
        self.observer.lists_comparisons = false;
        self.checksums.learn(&self.observer.last.wide_tests, candidate, input);
        std::mem::take(&mut self.observer.last.comparisons)
    }

    /// The decisions of an input's concolic run.
    pub fn decisions(&mut self, target: &mut dyn Target, input: &[u8]) -> Vec<Decision> {
        let (decisions, end) = target.trace(self.variables.model(input), self.limit, &mut self.observer);
        // Unlike the others, this run goes on after `main`.
        if end == End::Hit {
            self.note_hit(input, false);
        }
        decisions
    }

    /// An input that hits as this one does, with as many bytes of a seed as `tries` runs find that it can have.
    pub fn nearest_to(
        &mut self,
        target: &mut dyn Target,
        seed: &[u8],
        mut input: Vec<u8>,
        tries: usize,
    ) -> Vec<u8> {
        let changed: Vec<_> = (0..input.len().min(seed.len())).filter(|&at| input[at] != seed[at]).collect();
        for at in changed.into_iter().take(tries) {
            let own = std::mem::replace(&mut input[at], seed[at]);
            if target.run(self.variables.model(&input), self.limit, &mut self.observer) != End::Hit {
                input[at] = own;
            }
        }
        input
    }
}
