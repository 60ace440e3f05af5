//! One thread's side of the scheduler: how much it has done, and when it must let others run.
//!
//! To check a long input takes long under any strategy. So a worker that keeps coming to new bytes is not charged
//! for much of its work. The input ends, and so does the credit.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use surely_machine::{Engine, LUCK};
use surely_solver::Stopwatch;
use surely_term::{Term, Terms};

use super::scheduler::Scheduler;
use crate::Statistics;

pub(crate) struct Worker<'a> {
    pub id: usize,
    /// Of its strategy. It is a helper unless that is itself.
    pub owner: usize,
    /// Set at the end of each time slice.
    pub has_yielded: bool,
    /// Whether the fuzzer waits for the end of its head start.
    pub holds_up_fuzzer: bool,
    /// The first is not until the input has parted some runs, since the others would do just what it does.
    is_preemptible: bool,
    has_forked_on_input: bool,
    scheduler: &'a Scheduler<'a>,
    /// Gives the other strategies their threads, which most questions end too soon to need.
    start_rivals: Option<Box<dyn FnOnce() + 'a>>,
    /// The work that had been charged when its time slice began.
    slice_start: u64,
    /// The conditions of the forks so far, and their subterms.
    seen: FxHashSet<Term>,
    /// The variables that have come with many others in one of them.
    seen_in_bulk: FxHashSet<Term>,
    forks_on_new_input: u64,
    /// The work that other engines than its executor's have done for it.
    other_work: u64,
    start: Instant,
    waiting: Stopwatch,
}

impl<'a> Worker<'a> {
    /// Returns once the worker has a processor.
    pub fn new(scheduler: &'a Scheduler<'a>, id: usize) -> Self {
        Self {
            id,
            owner: scheduler.reschedule(id, 0),
            has_yielded: false,
            holds_up_fuzzer: false,
            is_preemptible: false,
            has_forked_on_input: false,
            scheduler,
            start_rivals: None,
            slice_start: 0,
            seen: FxHashSet::default(),
            seen_in_bulk: FxHashSet::default(),
            forks_on_new_input: 0,
            other_work: 0,
            start: Instant::now(),
            waiting: Stopwatch::default(),
        }
    }

    /// Charges for the engine's work from now on.
    pub fn start_charging(&mut self, engine: &Engine<'_>, is_preemptible: bool) {
        (self.slice_start, self.is_preemptible) = (self.charged(engine), is_preemptible);
    }

    /// Has the first worker start the others' threads just before they may run.
    pub fn after_head_start(&mut self, start_rivals: Box<dyn FnOnce() + 'a>) {
        self.start_rivals = Some(start_rivals);
        self.start_rivals_if_due(0);
    }

    fn start_rivals_if_due(&mut self, charge: u64) {
        // They may run once just the head start is spent, which is when one unit is left.
        if self.scheduler.head_start_left() <= charge + 1 {
            self.start_rivals();
        }
    }

    pub fn start_rivals(&mut self) {
        self.start_rivals.take().into_iter().for_each(|start| start());
    }

    pub fn charge(&mut self, work: u64) {
        self.other_work += work;
    }

    pub fn allow_preemption(&mut self) {
        self.is_preemptible = true;
    }

    pub fn busy_time(&self) -> Duration {
        self.start.elapsed() - self.waiting.total()
    }

    pub fn note_fork(&mut self, terms: &Terms, condition: Term) {
        if !self.has_forked_on_input && !terms.tags(condition).intersects(LUCK) {
            (self.has_forked_on_input, self.is_preemptible) = (true, true);
            if self.owner == 0 {
                self.scheduler.note_fork_on_input();
            }
        }
        if self.seen.contains(&condition) {
            return;
        }
        let mut new_inputs = Vec::new();
        let Ok(_) = terms.try_post_order(&[condition], |term| {
            let is_new = self.seen.insert(term);
            if is_new && terms.as_var(term).is_some() && !terms.tags(term).intersects(LUCK) {
                new_inputs.push(term);
            }
            Ok::<_, Infallible>(is_new)
        });
        let most = self.scheduler.tuning.inputs_per_fork;
        if new_inputs.len() > most {
            // Each may yet get a fork of its own.
            new_inputs.retain(|input| self.seen.remove(input) && self.seen_in_bulk.insert(*input));
        }
        self.forks_on_new_input += new_inputs.len().div_ceil(most) as u64;
    }

    fn charged(&self, engine: &Engine<'_>) -> u64 {
        let tuning = self.scheduler.tuning;
        let credit = self.forks_on_new_input.saturating_sub(tuning.uncredited_forks) * tuning.credit_per_fork;
        engine.work().saturating_sub(credit) + self.other_work
    }

    /// Whether it has had a head start, and the other strategies would still only repeat it.
    pub fn runs_alone(&self, engine: &Engine<'_>) -> bool {
        !self.is_preemptible && self.charged(engine) >= self.slice_start + self.scheduler.tuning.head_start
    }

    pub fn has_spent_slice(&self, engine: &Engine<'_>) -> bool {
        self.is_preemptible && self.charged(engine) >= self.slice_start + self.scheduler.tuning.time_slice
    }

    pub fn yield_processor(&mut self, engine: &Engine<'_>, price: u64, statistics: Statistics) {
        self.scheduler.report(self.id, statistics);
        let charge = (self.charged(engine) - self.slice_start) * price;
        self.start_rivals_if_due(charge);
        self.waiting.time(|| self.scheduler.reschedule(self.id, charge));
        (self.slice_start, self.has_yielded) = (self.charged(engine), true);
        self.holds_up_fuzzer = self.holds_up_fuzzer && self.scheduler.head_start_left() > 0;
    }

    /// Lets the other strategies begin now.
    pub fn end_head_start(&mut self, engine: &Engine<'_>, price: u64, statistics: Statistics) {
        self.charge(self.scheduler.head_start_left().div_ceil(price));
        self.yield_processor(engine, price, statistics);
    }

    pub fn wait_for_paths(&mut self, engine: &Engine<'_>) -> bool {
        let is_recruited = self.waiting.time(|| self.scheduler.wait_for_paths(self.id));
        self.slice_start = self.charged(engine);
        is_recruited
    }
}

/// Even a panic must not leave the others waiting.
impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.scheduler.end.raise();
        }
        self.scheduler.leave(self.id);
    }
}
