//! Threads that share the paths of one search.
//!
//! Each has a frontier of its own, and gives half of it away when another has run out. They pool the hits and the
//! exclusions as they come, since a verdict may need those of several. All else is gathered when they stop, so
//! that the first can conclude as if it had worked alone.

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use parking_lot::{Condvar, Mutex};
use surely_machine::{Engine, System};
use surely_solver::Interrupt;
use surely_term::{Term, Terms};

use crate::frontier::Waiting;
use crate::runs::Runs;
use crate::search::Search;
use crate::{Conclusion, Progress, Times, Verdict};

/// A search that takes less work than this is not worth a thread.
const WORK_ALONE: u64 = 500;

pub(crate) struct Crew<S> {
    board: Mutex<Board<S>>,
    changed: Condvar,
    /// Whether a member waits for paths. It spares the others the lock.
    is_hungry: AtomicBool,
    /// That of each member.
    progress: Vec<Mutex<Progress>>,
    /// Raised once a member has the verdict.
    end: Interrupt,
}

struct Board<S> {
    offers: Vec<Vec<Waiting<S>>>,
    idle: usize,
    is_over: bool,
    hits: Term,
    excluded: Term,
}

/// What a helper has when it stops.
struct Leavings<S> {
    runs: Runs,
    waiting: Vec<Waiting<S>>,
    verdict: Option<Verdict>,
    progress: Progress,
    times: Times,
}

/// Ends the crew's work when a member stops, even by a panic.
struct Shift<'c, S>(&'c Crew<S>);

impl<S> Drop for Shift<'_, S> {
    fn drop(&mut self) {
        self.0.board.lock().is_over = true;
        self.0.changed.notify_all();
        if thread::panicking() {
            self.0.end.raise();
        }
    }
}

impl<S> Crew<S> {
    fn new(size: NonZeroUsize, runs: &Runs, end: Interrupt) -> Self {
        let (hits, excluded) = (runs.hits.condition, runs.excluded.condition);
        Self {
            board: Mutex::new(Board { offers: Vec::new(), idle: 0, is_over: false, hits, excluded }),
            changed: Condvar::new(),
            is_hungry: AtomicBool::new(false),
            progress: (0..size.get()).map(|_| Mutex::default()).collect(),
            end,
        }
    }

    /// Adds to the hits and the exclusions of all, and brings a member's up to date.
    pub fn pool(&self, terms: &Terms, runs: &mut Runs, hit: Term, excluded: Term) {
        let mut board = self.board.lock();
        (board.hits, board.excluded) = (terms.or(board.hits, hit), terms.or(board.excluded, excluded));
        (runs.hits.condition, runs.excluded.condition) = (board.hits, board.excluded);
    }

    fn offer(&self, paths: Vec<Waiting<S>>) {
        let mut board = self.board.lock();
        board.offers.push(paths);
        self.is_hungry.store(board.idle > board.offers.len(), Ordering::Relaxed);
        self.changed.notify_one();
    }

    /// Waits for paths. There are none once all members wait, or one has stopped.
    fn ask(&self) -> Option<Vec<Waiting<S>>> {
        let mut board = self.board.lock();
        board.idle += 1;
        while !board.is_over && board.offers.is_empty() && board.idle < self.progress.len() {
            self.is_hungry.store(true, Ordering::Relaxed);
            self.changed.wait(&mut board);
        }
        board.idle -= 1;
        board.is_over |= board.offers.is_empty();
        if board.is_over { None } else { board.offers.pop() }
    }

    fn progress(&self) -> Progress {
        self.progress.iter().fold(Progress::default(), |sum, member| sum + *member.lock())
    }
}

impl<S: System> Search<'_, '_, S> {
    /// Like [`run`](Self::run), on up to `jobs` threads. The policy must not ask for reviews, which need all the
    /// paths in one frontier, and the engine's interrupt must be this search's alone.
    pub fn run_with_crew(&mut self, jobs: NonZeroUsize, observe: &dyn Fn(Progress)) -> Conclusion {
        let end = self.engine.work() + WORK_ALONE;
        while self.frontier.len() > 0 && !self.should_pause() {
            if jobs.get() > 1 && self.frontier.len() > 1 && self.engine.work() >= end {
                self.share(jobs, observe);
            } else {
                observe(self.progress());
                self.take_next_turn();
            }
        }
        self.run(observe)
    }

    /// Follows paths on all threads, until none is left, one has the verdict, or the interrupt is raised.
    fn share(&mut self, jobs: NonZeroUsize, observe: &dyn Fn(Progress)) {
        let (system, world, policy, depth) = (self.system, self.engine.world, self.policy, self.depth);
        let crew = &Arc::new(Crew::new(jobs, &self.judge.runs, self.engine.interrupt.clone()));
        let help = |member| {
            let mut engine = Engine::new(world, crew.end.clone());
            let mut helper = Search::new(system, &mut engine, policy, depth);
            helper.serve(crew, member, &|| {});
            helper.leave()
        };
        let helpers: Vec<_> = thread::scope(|scope| {
            let _shift = Shift(crew);
            let threads: Vec<_> = (1..jobs.get()).map(|member| scope.spawn(move || help(member))).collect();
            self.serve(crew, 0, &|| observe(crew.progress()));
            let join =
                |thread: thread::ScopedJoinHandle<_>| thread.join().unwrap_or_else(|it| resume_unwind(it));
            self.idling.time(|| threads.into_iter().map(join).collect())
        });
        helpers.into_iter().for_each(|leavings| self.inherit(leavings));
        crew.pool(&world.terms, &mut self.judge.runs, Term::FALSE, Term::FALSE);
        let offers = std::mem::take(&mut crew.board.lock().offers);
        offers.into_iter().flatten().for_each(|waiting| self.frontier.keep(waiting));
    }

    fn serve(&mut self, crew: &Arc<Crew<S::State>>, member: usize, observe: &dyn Fn()) {
        let _shift = Shift(crew);
        self.crew = Some(Arc::clone(crew));
        while !self.should_pause() {
            if self.frontier.len() == 0 {
                let Some(paths) = self.idling.time(|| crew.ask()) else { break };
                // They may have passed assumptions that this member has yet to hear of.
                crew.pool(&self.engine.world.terms, &mut self.judge.runs, Term::FALSE, Term::FALSE);
                paths.into_iter().for_each(|waiting| self.wait(waiting));
            }
            self.take_next_turn();
            if self.frontier.len() > 1 && crew.is_hungry.load(Ordering::Relaxed) {
                crew.offer(self.frontier.take_half());
            }
            *crew.progress[member].lock() = self.progress();
            observe();
        }
        self.crew = None;
        if self.verdict.is_some() {
            crew.end.raise();
        }
    }

    fn leave(mut self) -> Leavings<S::State> {
        let waiting = std::iter::from_fn(|| self.frontier.take_oldest()).collect();
        let (progress, times) = (self.progress(), self.times());
        Leavings { runs: self.judge.runs, waiting, verdict: self.verdict, progress, times }
    }

    fn inherit(&mut self, Leavings { runs, waiting, verdict, progress, times }: Leavings<S::State>) {
        self.judge.runs.absorb(&self.engine.world.terms, runs);
        waiting.into_iter().for_each(|waiting| self.frontier.keep(waiting));
        self.verdict = self.verdict.take().or(verdict);
        // The runs count the paths.
        self.helpers_progress = self.helpers_progress + Progress { paths: 0, ..progress };
        self.helpers_times = self.helpers_times + times;
    }
}
