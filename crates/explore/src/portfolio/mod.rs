//! Several strategies on the same runs, of which the first to decide wins.
//!
//! No one way of merging suits all programs, and none can be told to be right in advance. So `auto` has several
//! strategies, which start from the first fork and share nothing but the tables of terms. Each runs on a worker, its
//! owner. A strategy that is due more processors than one gets helpers, which share its paths and its ledger.

mod scheduler;
mod worker;

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::{Arc, OnceLock};
use std::thread::{self, Scope, ScopedJoinHandle};

use surely_machine::{Engine, Outcome, Path, System, World};
use surely_model::Algorithm;
use surely_solver::Interrupt;

use self::scheduler::Scheduler;
pub(crate) use self::worker::Worker;
use crate::executor::{Executor, Next, Pending, Retries};
use crate::ledger::Ledger;
use crate::policy::{Policy, Timing};
use crate::strategy::{self, Strategy};
use crate::{Conclusion, Hit, Monitor, Observations, Statistics, Tuning, Verdict};

/// How to search, and how deep. Time and memory are bounded from outside, by an interrupt.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The most instructions on one path.
    pub depth: Option<u64>,
    /// The algorithm.
    pub algorithm: Algorithm,
    /// How many threads may run at once; by default as many as there are processors.
    pub jobs: Option<NonZeroUsize>,
    /// The numbers that steer it.
    pub tuning: Tuning,
}

/// Searches the runs of `start` until the verdict is certain, no path is left, or the interrupt is raised.
pub fn search<S: System, M: Monitor<S::State>>(
    system: &S,
    monitor: &M,
    world: &World,
    interrupt: &Interrupt,
    mut start: Path<S::State>,
    settings: &Settings,
    report: &dyn Fn(Statistics),
) -> (Conclusion, Observations<M::Payload>) {
    let jobs = settings.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let mut earlier = Statistics::default();
    loop {
        world.summaries.restart();
        let scheduler = Scheduler::new(jobs, interrupt.nested(), &settings.tuning);
        let portfolio = Portfolio { system, monitor, world, settings, scheduler, winner: OnceLock::new() };
        let (last, observations) =
            portfolio.run(start.fork(), &|| report(earlier + portfolio.scheduler.statistics()));
        // The next search does without the summary of a loop that this one has refuted.
        if !world.summaries.is_refuted() || interrupt.is_raised() {
            return (Conclusion { statistics: earlier + last.statistics, ..last }, observations);
        }
        earlier = Statistics { pending: 0, ..earlier + last.statistics };
    }
}

struct Portfolio<'a, S: System, M> {
    system: &'a S,
    monitor: &'a M,
    world: &'a World,
    settings: &'a Settings,
    scheduler: Scheduler<'a, S::State>,
    /// The first worker to have a verdict that ends the search.
    winner: OnceLock<usize>,
}

/// What a worker is to do.
struct Job<S> {
    id: usize,
    owner: usize,
    policy: Policy,
    ledger: Arc<Ledger>,
    /// A helper has none.
    start: Option<Path<S>>,
}

/// What a worker has found.
struct Report<P> {
    id: usize,
    owner: usize,
    conclusion: Conclusion,
    observations: Observations<P>,
}

impl<S: System, M: Monitor<S::State>> Portfolio<'_, S, M> {
    fn run(&self, start: Path<S::State>, on_step: &dyn Fn()) -> (Conclusion, Observations<M::Payload>) {
        let (id, policy) =
            (self.scheduler.add_strategy(), Policy::of(self.settings.algorithm, &self.settings.tuning));
        let first = Job { id, owner: id, policy, ledger: Arc::default(), start: Some(start) };
        let mut reports = thread::scope(|scope| self.work(scope, first, on_step));

        let is_flagged = reports.iter().any(|report| report.observations.is_flagged);
        let winner = reports.iter().position(|report| Some(&report.id) == self.winner.get());
        let with_hit = reports.iter().position(|report| report.conclusion.verdict != Verdict::Unknown);
        let Report { owner, conclusion, .. } = &reports[winner.or(with_hit).unwrap_or(0)];
        let (owner, verdict) = (*owner, conclusion.verdict.clone());
        let of_strategy = reports.iter_mut().filter(|report| report.owner == owner);
        let hits = of_strategy.flat_map(|report| report.observations.hits.drain(..)).collect();
        // Short of a verdict, the first strategy knows best what is left.
        let rest = reports.swap_remove(winner.unwrap_or(0)).conclusion;
        (
            Conclusion { verdict, statistics: self.scheduler.statistics(), ..rest },
            Observations { hits, is_flagged },
        )
    }

    /// Does a job on this thread. Gives its report, and then those of all the workers that it has started.
    fn work<'s>(
        &'s self,
        scope: &'s Scope<'s, '_>,
        job: Job<S::State>,
        on_step: &dyn Fn(),
    ) -> Vec<Report<M::Payload>> {
        let Job { id, owner, policy, ledger, mut start } = job;
        let (mut hits, mut is_flagged) = (Vec::new(), false);
        let filter = Box::new(|path: &Path<S::State>, engine: &mut Engine<'_>, outcome| {
            is_flagged |= self.monitor.flags(&path.state);
            let Outcome::Hit = outcome else { return outcome };
            let Some(payload) = self.monitor.payload(path, engine) else { return Outcome::Miss };
            hits.push(Hit { runs: path.condition(), payload });
            outcome
        });
        let worker = Worker::new(&self.scheduler, id, policy);
        let engine = Engine::new(self.world, self.scheduler.end.clone());
        let mut executor = Executor::new(self.system, engine, self.settings, worker, ledger, filter);
        let mut threads = Vec::new();
        let mut spawn = |job| threads.push(scope.spawn(move || self.work(scope, job, &|| {})));

        let mut others = Policy::others(self.settings.algorithm, &self.settings.tuning);
        let is_preemptible = others.is_empty() || policy.samples || id != owner;
        if id == 0 {
            start = start.and_then(|start| self.run_to_first_fork(&mut executor, start, on_step));
            others.retain(|_| !self.system.wants_more());
            for policy in others {
                let Some(start) = start.as_mut().map(Path::fork) else { break };
                let (id, ledger) = (self.scheduler.add_strategy(), Arc::new(executor.ledger.fork()));
                spawn(Job { id, owner: id, policy, ledger, start: Some(start) });
            }
        }
        executor.worker.start_charging(&executor.engine, is_preemptible);
        let mut strategy = strategy::new(&mut executor, start);
        let is_exhausted = self.drive(&mut executor, &mut *strategy, owner, &mut spawn, on_step);
        let conclusion = self.conclude(executor, &*strategy, is_exhausted, id != owner);
        let own = Report { id, owner, conclusion, observations: Observations { hits, is_flagged } };
        let join =
            |thread: ScopedJoinHandle<'s, _>| thread.join().unwrap_or_else(|panic| resume_unwind(panic));
        std::iter::once(own).chain(threads.into_iter().flat_map(join)).collect()
    }

    /// The path as it is about to fork, if it does so before anything else is found out.
    fn run_to_first_fork(
        &self,
        executor: &mut Executor<'_, S>,
        mut path: Path<S::State>,
        on_step: &dyn Fn(),
    ) -> Option<Path<S::State>> {
        while !executor.should_stop() && executor.counts.paths == 0 {
            self.scheduler.report(executor.worker.id, executor.statistics());
            on_step();
            path = match executor.advance(path, executor.tuning.fuel, Retries::NONE).0 {
                Next::Nothing => return None,
                Next::Same(path) | Next::Narrowed(path) => path,
                Next::Fork(path, _) => return Some(path),
            };
        }
        executor.deferred.push(Pending::new(path));
        None
    }

    /// Has a strategy take steps, and shares its paths. Tells whether all of them have been followed.
    fn drive(
        &self,
        executor: &mut Executor<'_, S>,
        strategy: &mut dyn Strategy<S>,
        owner: usize,
        spawn: &mut dyn FnMut(Job<S::State>),
        on_step: &dyn Fn(),
    ) -> bool {
        let (scheduler, id, policy) = (&self.scheduler, executor.worker.id, executor.worker.policy);
        let (mut has_shared, may_share) = (id != owner, !self.system.wants_more());
        while !executor.is_over() {
            // Once a path has hit, adaptive checks ask for runs, which may be on any path.
            let needs_all_paths = policy.timing == Timing::Adaptive && executor.ledger.lock().hits.paths > 0;
            if needs_all_paths && id != owner {
                scheduler.give_back(id, strategy.take_paths(1));
                break;
            }
            if has_shared && (needs_all_paths || !strategy.has_work()) {
                let paths = executor.worker.receive(&executor.engine);
                // A helper that is interrupted keeps its paths.
                if scheduler.end.is_raised() || paths.is_empty() && id != owner {
                    scheduler.give_back(id, paths);
                    break;
                }
                has_shared = !paths.is_empty();
                strategy.add_paths(executor, paths);
                continue;
            }
            if !strategy.has_work() || scheduler.end.is_raised() {
                return !strategy.has_work();
            }
            executor.counts.pending = strategy.pending() as u64;
            scheduler.report(id, executor.statistics());
            on_step();
            let run = if id == owner { executor.check() } else { None };
            if !executor.is_over() {
                strategy.step(executor, run);
            }
            if id == 0 {
                scheduler.set_finishing(strategy.is_finishing(executor.tuning));
            }
            if may_share && !needs_all_paths && strategy.pending() > 1 {
                let helper = scheduler.share(id, || strategy.take_paths(2));
                has_shared |= helper.is_some();
                let ledger = &executor.ledger;
                helper
                    .into_iter()
                    .for_each(|id| spawn(Job { id, owner, policy, ledger: Arc::clone(ledger), start: None }));
            }
        }
        false
    }

    /// What a worker has found. It ends the search if it can.
    fn conclude(
        &self,
        mut executor: Executor<'_, S>,
        strategy: &dyn Strategy<S>,
        is_exhausted: bool,
        is_helper: bool,
    ) -> Conclusion {
        let Executor { verdict, prover, engine, .. } = &mut executor;
        let found = verdict.take().or_else(|| is_exhausted.then(|| prover.conclude(engine).ok())?);
        let (was_interrupted, mut gaps) = (found.is_none(), executor.ledger.gaps());
        if was_interrupted {
            gaps.extend(strategy.gaps(&executor));
        }
        let verdict = found.unwrap_or_else(|| executor.prover.known(&self.world.terms));
        // A helper finds only what the algorithm was asked for, which may be `Reachable`.
        if !matches!(verdict, Verdict::Reachable(..) | Verdict::Unknown) || is_helper && !was_interrupted {
            self.winner.get_or_init(|| executor.worker.id);
            self.scheduler.end.raise();
        }
        let statistics = Statistics { pending: strategy.pending() as u64, ..executor.statistics() };
        self.scheduler.report(executor.worker.id, statistics);
        Conclusion { verdict, gaps, was_interrupted, statistics }
    }
}
