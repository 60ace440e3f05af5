//! What all paths know of the rejection loops that were replaced by one round.
//!
//! Such a summary rests on a guess: that nothing decides by what the rejected rounds leave behind. That is
//! replaced by unspecified values, and a path that depends on one refutes the summary.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_solver::Model;
use surely_term::{Tags, Term, Terms, Var};

use crate::Address;

/// How often a test may turn out to be no loop's, before it is left alone. The first round may differ from the rest.
const MOST_FAILURES: u32 = 3;

/// The runs in which a loop rejects its first draw. Its summary gives them one that it accepts.
#[derive(Clone, Debug, PartialEq)]
pub struct Rejection {
    /// The runs.
    pub runs: Term,
    /// Each variable of the draw, with the value that those runs get instead.
    pub accepted: Vec<(Var, Term)>,
    /// Whether the real outcomes of those runs are spread just as those of all the others are.
    pub is_neutral: bool,
}

impl Rejection {
    /// Makes a run draw what the summary has it draw.
    pub fn normalise(&self, terms: &Terms, run: &mut Model) {
        if run.evaluate(terms, self.runs) == 1 {
            let values: Vec<_> =
                self.accepted.iter().map(|&(byte, value)| (byte, run.evaluate(terms, value))).collect();
            run.extend(values);
        }
    }
}

#[derive(Default)]
struct Test {
    rejections: Vec<Rejection>,
    failures: u32,
    refutations: usize,
}

#[derive(Default)]
struct Tables {
    tests: FxHashMap<Address, Test>,
    /// The test whose loop has left each of these behind.
    leftovers: FxHashMap<Var, Address>,
}

/// The summaries, by the address of their loop's first test.
#[derive(Default)]
pub struct Summaries {
    tables: Mutex<Tables>,
    is_refuted: AtomicBool,
}

impl Summaries {
    /// How many summaries at a test have been refuted, unless it is known to be no loop's.
    pub fn refutations(&self, test: Address) -> Option<usize> {
        let mut tables = self.tables.lock();
        let test = tables.tests.entry(test).or_default();
        (test.failures < MOST_FAILURES || !test.rejections.is_empty()).then_some(test.refutations)
    }

    /// Notes that no loop was found at a test.
    pub fn note_failure(&self, test: Address) {
        self.tables.lock().tests.entry(test).or_default().failures += 1;
    }

    /// Notes a summary, and the variables that stand for what its loop leaves behind.
    pub fn add(&self, test: Address, rejection: Rejection, leftovers: impl Iterator<Item = Var>) {
        let mut tables = self.tables.lock();
        tables.leftovers.extend(leftovers.map(|variable| (variable, test)));
        let rejections = &mut tables.tests.entry(test).or_default().rejections;
        if !rejections.contains(&rejection) {
            rejections.push(rejection);
        }
    }

    /// Refutes the summaries that have left behind any of these, on which some run depends.
    pub(crate) fn refute(&self, variables: &[Var]) {
        let Tables { tests, leftovers } = &mut *self.tables.lock();
        for variable in variables {
            let Some(&address) = leftovers.get(variable) else { continue };
            leftovers.retain(|_, test| *test != address);
            let test = tests.entry(address).or_default();
            *test = Test { refutations: test.refutations + 1, ..Test::default() };
            self.is_refuted.store(true, Ordering::Relaxed);
        }
    }

    /// Whether a summary has been refuted since the search began, so that another search may get further.
    pub fn is_refuted(&self) -> bool {
        self.is_refuted.load(Ordering::Relaxed)
    }

    /// Whether no loop has been summarised.
    pub fn is_empty(&self) -> bool {
        self.tables.lock().tests.values().all(|test| test.rejections.is_empty())
    }

    /// Notes that a search begins.
    pub fn restart(&self) {
        self.is_refuted.store(false, Ordering::Relaxed);
    }

    /// The rejections whose draws occur in some conditions.
    pub fn rejections_in(&self, terms: &Terms, conditions: &[Term]) -> Vec<Rejection> {
        let tags = conditions.iter().fold(Tags::NONE, |tags, &condition| tags | terms.tags(condition));
        let may_occur = |(variable, _): &(Var, Term)| tags | terms.variable(*variable).tags == tags;
        let tables = self.tables.lock();
        let all = tables.tests.values().flat_map(|test| &test.rejections);
        let mut found: Vec<Rejection> = all.filter(|it| it.accepted.iter().any(may_occur)).cloned().collect();
        if !found.is_empty() {
            let variables = terms.vars(conditions);
            found.retain(|it| it.accepted.iter().any(|(variable, _)| variables.contains(variable)));
        }
        found
    }
}
