//! Several strategies on the same runs, of which the first to decide wins.
//!
//! No one way of merging suits all programs, and none can be told to be right in advance. So `auto` has several
//! strategies, which start from the first fork and share nothing but the tables of terms. Each runs on a worker, its
//! owner. A strategy that is due more processors than one gets helpers, which share its worklist and its ledger.

mod scheduler;
mod threads;
mod worker;

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::OnceLock;
use std::thread::{self, Builder, Scope, ScopedJoinHandle};

use parking_lot::Mutex;
use surely_machine::{Abstracting, Abstraction, Engine, Outcome, Path, System, World};
use surely_model::Algorithm;
use surely_solver::{Budget, GaveUp, Interrupt, Model};
use surely_term::Term;

use self::scheduler::Scheduler;
use self::threads::Scheduling;
pub(crate) use self::worker::Worker;
use crate::concrete::{ConcreteLuck, is_hopeless};
use crate::executor::{Executor, Next, Pending, Retries};
use crate::ledger::{Ledger, Prover};
use crate::policy::{Method, Policy, Timing, policies};
use crate::schedule::Schedules;
use crate::strategy::{self, Strategy, Worklist};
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
    report: &(dyn Fn(Statistics) + Sync),
) -> (Conclusion, Observations<M::Payload>) {
    let question = Question { system, monitor, world, settings };
    if system.scheduler().is_none() {
        return search_until_exact(&question, Scheduling::Fixed, interrupt, start, report);
    } else if system.wants_more() {
        // Two searches would report the same arrivals twice.
        return search_until_exact(&question, Scheduling::All(Model::default()), interrupt, start, report);
    }
    let run = |scheduling, interrupt: &Interrupt, report: &(dyn Fn(Statistics) + Sync)| {
        search_until_exact(&question, scheduling, interrupt, start.fork(), report)
    };
    threads::search(interrupt, run, report)
}

struct Question<'a, S, M> {
    system: &'a S,
    monitor: &'a M,
    world: &'a World,
    settings: &'a Settings,
}

/// Searches again for as long as a search refutes one of its own guesses.
fn search_until_exact<S: System, M: Monitor<S::State>>(
    &Question { system, monitor, world, settings }: &Question<'_, S, M>,
    scheduling: Scheduling,
    interrupt: &Interrupt,
    start: Path<S::State>,
    report: &(dyn Fn(Statistics) + Sync),
) -> Report<M::Payload> {
    let jobs = settings.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    // What a system wants beyond a verdict, it gathers from the paths of one worker.
    let (jobs, most_strategies) = if system.wants_more() { (1, 1) } else { (jobs, usize::MAX) };
    let searches_bytes = system.input().is_some_and(|input| input.search().is_some());
    let (mut earlier, mut earlier_verdict) = (Statistics::default(), None);
    let (concrete, mut settings) = (Mutex::new(ConcreteLuck::new(start)), settings.clone());
    let may_guess = settings.algorithm == Algorithm::Auto && !system.wants_more();
    let mut observations = Observations { hits: Vec::new(), is_flagged: false };
    world.abstractions.reset();
    loop {
        world.summaries.restart();
        world.abstractions.restart();
        if is_hopeless(world) {
            settings.tuning.first_conflicts = settings.tuning.easy_conflicts;
        }
        let scheduler = Scheduler::new(jobs, interrupt.nested(), &settings.tuning);
        let policies =
            policies(settings.algorithm, &settings.tuning, searches_bytes).into_iter().take(most_strategies);
        let policies: Vec<Policy> = match scheduling {
            Scheduling::Fixed => policies.collect(),
            Scheduling::All(_) => policies.take(1).map(Policy::for_schedules).collect(),
        };
        let shared = policies
            .into_iter()
            .map(|policy| (policy, Mutex::default(), Mutex::new(Worklist::new())))
            .collect();
        let (winner, hints) = Default::default();
        let portfolio = Portfolio {
            system,
            monitor,
            world,
            settings: &settings,
            may_guess,
            scheduling: &scheduling,
            concrete: &concrete,
            shared,
            scheduler,
            hints,
            winner,
        };
        let start = concrete.lock().start.fork();
        let (last, seen) = portfolio.run(start, &|| report(earlier + portfolio.statistics()));
        let statistics = earlier + portfolio.statistics();
        observations.add(&world.terms, seen, matches!(last.verdict, Verdict::Robust(..)));
        // The next search does without the summary of a loop, or the abstraction, that this one has refuted.
        let is_proved = matches!(last.verdict, Verdict::Robust(..) | Verdict::Unreachable);
        let is_refuted = world.abstractions.is_refuted() && !is_proved;
        if !(world.summaries.is_refuted() || is_refuted) || interrupt.is_raised() {
            let verdict = earlier_verdict.filter(|_| !last.verdict.is_decided()).unwrap_or(last.verdict);
            let verdict = concrete.lock().improve(&world.terms, verdict);
            return (Conclusion { verdict, statistics, ..last }, observations);
        }
        // It is `fragile`, and the next search is only to explain that.
        earlier_verdict = Some(last.verdict).filter(|it| is_refuted && it.is_decided()).or(earlier_verdict);
        earlier = Statistics { pending: 0, ..statistics };
    }
}

struct Portfolio<'a, S, M> {
    system: &'a dyn System<State = S>,
    monitor: &'a M,
    world: &'a World,
    settings: &'a Settings,
    /// Whether it may abstract, and try concrete luck. Both would give a watch values that no path has.
    may_guess: bool,
    scheduling: &'a Scheduling,
    /// The first worker's. It lasts from one search to the next.
    concrete: &'a Mutex<ConcreteLuck<S>>,
    /// What the workers of each strategy have in common, by the number of its owner.
    shared: Vec<(Policy, Mutex<Ledger>, Mutex<Worklist<S>>)>,
    scheduler: Scheduler<'a>,
    hints: Mutex<Vec<Model>>,
    /// The first conclusion that ends the search.
    winner: OnceLock<Conclusion>,
}

type Report<P> = (Conclusion, Observations<P>);

impl<S: Clone + Send, M: Monitor<S>> Portfolio<'_, S, M> {
    fn statistics(&self) -> Statistics {
        let pending = self.shared.iter().map(|(.., worklist)| worklist.lock().len() as u64).sum();
        Statistics { pending, ..self.scheduler.statistics() }
    }

    fn run(&self, start: Path<S>, on_step: &(dyn Fn() + Sync)) -> Report<M::Payload> {
        let mut reports = thread::scope(|scope| self.work(scope, 0, Some(start), on_step)).into_iter();
        // Short of a verdict, the first strategy knows best what is left.
        let (mut first, mut seen) = reports.next().expect("the first worker has reported");
        for (other, Observations { hits, is_flagged }) in reports {
            seen.hits.extend(hits);
            seen.is_flagged |= is_flagged;
            if first.verdict == Verdict::Unknown {
                first.verdict = other.verdict;
            }
        }
        (self.winner.get().cloned().unwrap_or(first), seen)
    }

    /// Runs a worker, which has a `start` unless it is a helper. Gives its report, and then those of the workers
    /// that it has started.
    fn work<'s>(
        &'s self,
        scope: &'s Scope<'s, '_>,
        id: usize,
        mut start: Option<Path<S>>,
        on_step: &'s (dyn Fn() + Sync),
    ) -> Vec<Report<M::Payload>> {
        let (mut seen, threads) =
            (Observations { hits: Vec::new(), is_flagged: false }, RefCell::new(Vec::new()));
        let spawn = &|id, start| match Builder::new()
            .spawn_scoped(scope, move || self.work(scope, id, start, on_step))
        {
            Ok(thread) => threads.borrow_mut().push(thread),
            // The system allows no more threads, so the search does without this worker.
            Err(_) => self.scheduler.leave(id),
        };
        let mut executor = self.executor(id, &mut seen);
        let has_fuzzer = self.shared.iter().any(|(policy, ..)| policy.method == Method::Fuzzing);
        if id == 0 && executor.policy.method != Method::Scheduling {
            if self.world.abstractions.is_retired(Abstraction::Hash) {
                self.concrete.lock().go_first(&mut executor);
            }
            start = start.and_then(|start| self.run_to_first_fork(&mut executor, start, has_fuzzer, on_step));
            let mut rivals = Vec::new();
            for (id, (policy, ledger, _)) in self.shared.iter().enumerate().skip(1) {
                let Some(start) = &mut start else { break };
                *ledger.lock() = executor.ledger.lock().clone();
                self.scheduler.add_strategy(id, has_fuzzer && policy.method != Method::Fuzzing);
                let is_fit = policy.abstracts || !self.world.abstractions.is_any_used();
                rivals.push((id, if is_fit { start.fork() } else { self.concrete.lock().start.fork() }));
            }
            let start_rivals = move || rivals.into_iter().for_each(|(id, start)| spawn(id, Some(start)));
            executor.worker.after_head_start(Box::new(start_rivals));
        }
        let is_first = id == 0 || executor.worker.owner == 0 && self.scheduler.head_start_left() > 0;
        let is_preemptible = !is_first || self.shared.len() == 1 || has_fuzzer;
        executor.worker.holds_up_fuzzer = id == 0 && has_fuzzer && start.is_some();
        executor.worker.start_charging(&executor.engine, is_preemptible);
        let mut strategy = match (self.scheduling, self.system.scheduler(), start) {
            (Scheduling::All(input), Some(scheduler), Some(start)) => {
                Some(Box::new(Schedules::new(scheduler, start, input.clone())) as Box<dyn Strategy<S>>)
            }
            (.., start) => strategy::new(&mut executor, start),
        };
        let is_exhausted = strategy
            .as_deref_mut()
            .is_some_and(|strategy| self.drive(&mut executor, strategy, &mut |id| spawn(id, None), on_step));
        let conclusion = self.conclude(executor, strategy.as_deref(), is_exhausted);
        drop(strategy);
        let join = |it: ScopedJoinHandle<'s, _>| it.join().unwrap_or_else(|panic| resume_unwind(panic));
        std::iter::once((conclusion, seen)).chain(threads.take().into_iter().flat_map(join)).collect()
    }

    /// Returns once the worker has a processor.
    fn executor<'e>(&'e self, id: usize, seen: &'e mut Observations<M::Payload>) -> Executor<'e, S> {
        let worker = Worker::new(&self.scheduler, id);
        let ((policy, ledger, worklist), tuning) = (&self.shared[worker.owner], &self.settings.tuning);
        let mut engine = Engine::new(self.world, self.scheduler.end.clone());
        if policy.abstracts && self.may_guess {
            engine.abstracting = Abstracting::Freely;
        }
        Executor {
            worker,
            system: self.system,
            engine,
            tuning,
            policy: *policy,
            depth: self.settings.depth,
            filter: Box::new(|path, engine, outcome| {
                seen.is_flagged |= self.monitor.flags(&path.state);
                let Outcome::Hit = outcome else { return outcome };
                let Some(payload) = self.monitor.payload(path, engine) else { return Outcome::Miss };
                match path.machine.valuation() {
                    None => seen.hits.push(Hit { runs: path.condition(), payload }),
                    Some(luck) => seen.hits.extend(luck.run().map(|_| Hit { runs: Term::FALSE, payload })),
                }
                outcome
            }),
            ledger,
            worklist,
            rival: &self.shared[0].2,
            hints: &self.hints,
            prover: Prover::new(ledger, *policy, tuning),
            concrete: (id == 0 && self.may_guess).then_some(self.concrete),
            most_budget: Budget::UNLIMITED,
            deferred: Vec::new(),
            stepped: Vec::new(),
            counts: Statistics::default(),
        }
    }

    /// The path as it is about to fork, if it does so before anything else is found out. The fuzzer
    /// does not wait to learn whether a hard condition forks.
    fn run_to_first_fork(
        &self,
        executor: &mut Executor<'_, S>,
        mut path: Path<S>,
        has_fuzzer: bool,
        on_step: &dyn Fn(),
    ) -> Option<Path<S>> {
        let budget =
            if has_fuzzer { executor.tuning.easy_query } else { Retries::NONE.budget(executor.tuning) };
        // Single runs and later searches start from the last point at which the path is exact, and has every run.
        let mut is_saved = executor.engine.abstracting == Abstracting::Never;
        while !executor.should_stop() && executor.counts.paths == 0 {
            self.scheduler.report(executor.worker.id, executor.statistics());
            on_step();
            let usual = executor.engine.abstracting;
            executor.engine.abstracting = if is_saved { usual } else { Abstracting::Announce };
            let fuel = executor.engine.fuel_for(executor.tuning.fuel);
            let (outcome, _) = executor.step(&mut path, fuel, budget);
            let is_announced =
                std::mem::replace(&mut executor.engine.abstracting, usual) == Abstracting::Announced;
            if !is_saved && !matches!(outcome, Outcome::Paused) {
                is_saved = true;
                if matches!(outcome, Outcome::Forked(_) | Outcome::GaveUp(GaveUp::OverBudget))
                    && self.world.summaries.is_empty()
                {
                    self.concrete.lock().start = path.fork();
                }
            }
            if is_announced && matches!(outcome, Outcome::GaveUp(GaveUp::OverBudget)) {
                continue;
            }
            if has_fuzzer && outcome.is_over_budget() {
                return Some(path);
            }
            path = match executor.file(path, outcome, Retries::NONE) {
                Next::Nothing => return None,
                Next::Same(path) | Next::Narrowed(path) => path,
                Next::Fork(path, _) => return Some(path),
            };
        }
        executor.deferred.push(Pending::new(path));
        None
    }

    /// Has a strategy take steps, and recruits helpers for it. Tells its owner whether all paths have been followed.
    fn drive(
        &self,
        executor: &mut Executor<'_, S>,
        strategy: &mut dyn Strategy<S>,
        spawn: &mut dyn FnMut(usize),
        on_step: &dyn Fn(),
    ) -> bool {
        let Worker { id, owner, .. } = executor.worker;
        while !executor.is_over() {
            // A helper may leave paths as it goes, so the owner looks again.
            if !strategy.has_work(executor)
                && !executor.worker.wait_for_paths(&executor.engine)
                && (id != owner || !strategy.has_work(executor))
            {
                return id == owner;
            }
            // Once a path has hit, adaptive checks ask for runs, which must not be on a helper's path.
            let may_share =
                executor.policy.timing != Timing::Adaptive || executor.ledger.lock().hits.paths == 0;
            if self.scheduler.end.is_raised() || id != owner && !may_share {
                break;
            }
            self.scheduler.report(id, executor.statistics());
            on_step();
            if owner == 0 && executor.engine.abstracting == Abstracting::Freely {
                executor.policy.suit(&self.world.abstractions);
            }
            let run = if id == owner { executor.prover.check(&mut executor.engine) } else { None };
            if !executor.is_over() {
                strategy.step(executor, run);
            }
            if id == 0 && self.may_guess {
                self.concrete.lock().keep_up(executor);
            }
            if id == 0 && std::mem::take(&mut executor.worker.has_yielded) {
                self.scheduler.set_finishing(strategy.is_finishing(executor));
            }
            let has_spare_paths = may_share
                && executor.policy.method == Method::Exhaustive
                && executor.worklist.lock().len() > 1;
            if has_spare_paths
                && let Some(helper) =
                    self.scheduler.recruit(owner, executor.worker.runs_alone(&executor.engine))
            {
                // The helper may be the one to spend the head start.
                executor.worker.start_rivals();
                spawn(helper);
            }
        }
        false
    }

    /// What a worker has found. It ends the search if it can.
    fn conclude(
        &self,
        mut executor: Executor<'_, S>,
        strategy: Option<&dyn Strategy<S>>,
        is_exhausted: bool,
    ) -> Conclusion {
        let is_helper = executor.worker.owner != executor.worker.id;
        let Executor { prover, engine, .. } = &mut executor;
        let found = prover.verdict.take().or_else(|| is_exhausted.then(|| prover.conclude(engine).ok())?);
        if executor.worker.id == 0 && self.may_guess {
            self.concrete.lock().end_search(&mut executor, found.as_ref(), self.monitor.tells_hits_apart());
        }
        let (was_interrupted, mut gaps) = (found.is_none(), executor.ledger.lock().sorted_gaps());
        if was_interrupted && !is_helper {
            gaps.extend(strategy.into_iter().flat_map(|strategy| strategy.gaps(&executor)));
        }
        let verdict = found.unwrap_or_else(|| executor.prover.known(self.world));
        let conclusion = Conclusion { verdict, gaps, was_interrupted, statistics: executor.statistics() };
        self.scheduler.report(executor.worker.id, conclusion.statistics);
        // A helper finds only what the algorithm was asked for, which may be `Reachable`.
        if conclusion.verdict.is_decided() || is_helper && !was_interrupted {
            self.winner.get_or_init(|| conclusion.clone());
            self.scheduler.end.raise();
        }
        conclusion
    }
}
