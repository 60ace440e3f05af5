//! Several searches of the same runs, of which the first to decide wins.
//!
//! No one way of merging suits all programs, and none can be told to be right in advance. So `auto` has
//! rivals, which start from its first fork if it takes long. They share nothing but the tables of terms.
//! The other algorithms have none, and share their paths among a [crew](crate::crew) instead.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::thread;

use crate::algorithm::Policy;
use surely_machine::{Engine, Path, System, World};
use surely_model::Algorithm;
use surely_solver::{Interrupt, Stopwatch};

use crate::frontier::Waiting;
use crate::headway::Headway;
use crate::search::Search;
use crate::turns::Turns;
use crate::{Conclusion, Progress, Times, Verdict};

/// The work that the first search does alone, and that each does in one turn.
const HEAD_START: u64 = 3_000;
const TURN: u64 = 1_000;

/// How to search, and how deep. Time and memory are bounded from outside, by an interrupt.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// The most instructions on one path.
    pub depth: Option<u64>,
    /// The algorithm.
    pub algorithm: Algorithm,
    /// How many threads may run at once; by default as many as there are processors.
    pub jobs: Option<NonZeroUsize>,
}

/// One search's place in a race.
pub(crate) struct Lane<'a> {
    turns: &'a Turns,
    index: usize,
    /// How much a unit of its work counts.
    price: u64,
    /// The work at which its turn began, less its credit.
    since: u64,
    pub headway: Headway,
}

impl<'a> Lane<'a> {
    fn new(turns: &'a Turns, index: usize, price: u64, engine: &Engine<'_>) -> Self {
        Self { turns, index, price, since: engine.work(), headway: Headway::default() }
    }

    /// Lets the others run, if it is their turn.
    pub fn give_way(&mut self, engine: &Engine<'_>, progress: Progress, idling: &Stopwatch) {
        let charged = || engine.work().saturating_sub(self.headway.credit());
        let work = charged().saturating_sub(self.since);
        if work >= TURN {
            idling.time(|| self.turns.pass(self.index, work * self.price, progress));
            self.since = charged();
        }
    }
}

/// Even a panic must not leave the others waiting.
impl Drop for Lane<'_> {
    fn drop(&mut self) {
        self.turns.leave(self.index);
    }
}

/// Searches the runs of `start` until the verdict is certain, no path is left, or the interrupt is raised.
pub fn search<S: System>(
    system: &S,
    world: &World,
    interrupt: &Interrupt,
    mut start: Path<S::State>,
    limits: Limits,
    observe: &dyn Fn(Progress),
) -> Conclusion {
    let (mut progress, mut times) = (Progress::default(), Times::default());
    loop {
        world.summaries.restart();
        let last = race(system, world, interrupt, start.fork(), limits, &|now| observe(progress + now));
        (progress, times) = (progress + last.progress, times + last.times);
        // The next search does without the summary of a loop that this one has refuted.
        if !world.summaries.is_refuted() || interrupt.is_raised() {
            return Conclusion { progress, times, ..last };
        }
        progress.pending = 0;
    }
}

fn race<S: System>(
    system: &S,
    world: &World,
    interrupt: &Interrupt,
    start: Path<S::State>,
    limits: Limits,
    observe: &dyn Fn(Progress),
) -> Conclusion {
    let rivals = if system.wants_more() { &[] } else { Policy::rivals(limits.algorithm) };
    let jobs = limits.jobs.or_else(|| thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    let (turns, end) = (Turns::new(1 + rivals.len(), jobs, HEAD_START), interrupt.nested());
    let mut engine = Engine::new(world, end.clone());
    let mut first = Search::new(system, &mut engine, Policy::of(limits.algorithm), limits.depth);
    if Policy::rivals(limits.algorithm).is_empty() && !system.wants_more() {
        if let Some(start) = first.run_to_first_fork(start, observe) {
            first.wait(Waiting::new(start));
        }
        return first.run_with_crew(jobs, observe);
    }
    let Some(mut start) = first.run_to_first_fork(start, observe) else { return first.run(observe) };

    let winner = OnceLock::new();
    let finish = |index, conclusion: Conclusion| {
        turns.progress(index, conclusion.progress);
        let is_decided = !matches!(conclusion.verdict, Verdict::Reachable(..) | Verdict::Unknown);
        if is_decided {
            winner.get_or_init(|| index);
        }
        if is_decided || index == 0 {
            end.raise();
        }
        conclusion
    };
    let mut conclusions = thread::scope(|scope| {
        let threads: Vec<_> = (1..)
            .zip(rivals)
            .map(|(index, &policy)| {
                let (start, excluded) = (start.fork(), first.judge.runs.excluded);
                let (turns, end, finish) = (&turns, &end, &finish);
                scope.spawn(move || {
                    turns.pass(index, 0, Progress::default());
                    let mut engine = Engine::new(world, end.clone());
                    let lane = Lane::new(turns, index, policy.price, &engine);
                    let mut rival = Search::new(system, &mut engine, policy, limits.depth);
                    rival.judge.runs.excluded = excluded;
                    rival.enter(lane, start);
                    finish(index, rival.run(&|_| {}))
                })
            })
            .collect();
        let lane = Lane::new(&turns, 0, first.policy.price, first.engine);
        first.enter(lane, start);
        let own = finish(0, first.run(&|progress| observe(turns.progress(0, progress))));
        drop(first);
        let others =
            threads.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        std::iter::once(own).chain(others).collect::<Vec<_>>()
    });
    let progress = turns.progress(0, conclusions[0].progress);
    let times = conclusions.iter().fold(Times::default(), |sum, it| sum + it.times);
    if let Some(&index) = winner.get() {
        return Conclusion { progress, times, ..conclusions.swap_remove(index) };
    }
    let hit = conclusions.iter().map(|it| it.verdict.clone()).find(|verdict| *verdict != Verdict::Unknown);
    Conclusion { verdict: hit.unwrap_or(Verdict::Unknown), progress, times, ..conclusions.swap_remove(0) }
}
