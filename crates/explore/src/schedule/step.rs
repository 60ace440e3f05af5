//! Taking one step of one thread, with all the ways in which it can end.

use std::sync::Arc;

use fastrand::Rng;
use imbl::Vector;
use rustc_hash::FxHashSet;
use surely_machine::{Footprint, Fork, LUCK, Move, Outcome, Path, Races, Scheduler, Situation, ThreadId};
use surely_model::ReasonKind;
use surely_solver::Model;
use surely_term::Term;

use crate::executor::{Executor, Next, Pending, Retries};
use crate::merge::Merger;

/// A step that has been taken, with all that it takes to take it again.
pub(super) struct Taken {
    pub next: Move,
    pub races: Arc<Races>,
    pub footprint: Footprint,
}

/// The steps of a run so far.
#[derive(Clone, Default)]
pub(super) struct Trail {
    pub steps: Vector<Arc<Taken>>,
    pub preemptions: usize,
    /// How many of the last steps are one thread's. A long one counts as many.
    streak: u32,
}

/// A path between two steps.
pub(super) struct Run<S> {
    pub path: Path<S>,
    pub trail: Trail,
    pub situation: Situation,
    /// Whether the last step has hit or missed, if it has done either.
    pub is_hit: Option<bool>,
}

/// A run that has hit or missed.
#[derive(Clone)]
pub(super) struct Witness {
    pub is_hit: bool,
    pub condition: Term,
    pub trail: Trail,
}

/// Which of the alternatives within a step are followed.
pub(super) enum Choosing {
    All,
    /// These, from the last, and then the ordinary ones.
    Listed(Vec<u32>),
    Random(Rng),
}

/// A step that is under way.
pub(super) struct Step<S> {
    running: Vec<Pending<S>>,
    stopped: Vec<(Path<S>, Outcome)>,
    trail: Trail,
    next: Move,
    races: Arc<Races>,
    pub choosing: Choosing,
}

pub(super) enum Progress<S> {
    Going,
    Ended(Box<Run<S>>),
    /// Every way has been followed.
    Over,
}

/// Takes steps on one input, and files the fates that they come to.
pub(super) struct Stepper<'a, S> {
    pub scheduler: &'a dyn Scheduler<S>,
    pub races: Arc<Races>,
    /// Forks on the input alone go its way.
    pub guide: Model,
    /// Whether forks on luck do so too.
    pub guides_luck: bool,
    /// The inputs that go the same way at all those.
    pub region: Term,
    /// One for each fate and condition, with the fewest preemptions.
    pub witnesses: Vec<Witness>,
    pub steps: u64,
    /// The first step at its first fork, from which other inputs can go on.
    first_fork: Option<Path<S>>,
    gaps: FxHashSet<(ReasonKind, Term)>,
    merger: Merger,
}

impl Trail {
    pub fn last_thread(&self) -> Option<ThreadId> {
        self.steps.last().map(|it| it.footprint.thread)
    }

    /// Whether its last thread may be waiting in a loop, and should let the others run.
    pub fn is_hogged(&self) -> bool {
        self.streak >= LONGEST_STREAK
    }
}

const LONGEST_STREAK: u32 = 256;

impl<S: Clone + Send> Run<S> {
    pub fn fork(&mut self) -> Self {
        Self {
            path: self.path.fork(),
            trail: self.trail.clone(),
            situation: self.situation.clone(),
            is_hit: self.is_hit,
        }
    }

    /// Whether nothing more can happen.
    pub fn is_over(&self) -> bool {
        self.situation.ready.is_empty() && self.situation.is_ending
    }

    /// Whether a move holds up a thread that could go on.
    pub fn is_preemption(&self, next: ThreadId) -> bool {
        let (last, ready) = (self.trail.last_thread(), &self.situation.ready);
        let can_go_on = ready.iter().any(|it| Some(it.thread) == last && it.stall.is_none());
        Some(next) != last && (can_go_on || self.is_hit.is_some())
    }

    /// The move that holds nobody up, as far as that is fair.
    pub fn ordinary_move(&self) -> Move {
        let last = self.trail.last_thread().unwrap_or_default();
        let is_passed = |thread| thread < last || thread == last && self.trail.is_hogged();
        let first = self.situation.ready.iter().min_by_key(|it| (it.stall, is_passed(it.thread), it.thread));
        first.map_or(Move::Idle, |it| Move::Run(it.thread))
    }
}

impl<'a, S: Clone + Send> Stepper<'a, S> {
    pub fn new(scheduler: &'a dyn Scheduler<S>) -> Self {
        Self {
            scheduler,
            races: Arc::default(),
            guide: Model::default(),
            guides_luck: false,
            region: Term::TRUE,
            witnesses: Vec::new(),
            steps: 0,
            first_fork: None,
            gaps: FxHashSet::default(),
            merger: Merger::default(),
        }
    }

    pub fn start(&self, path: Path<S>) -> Run<S> {
        Run { situation: self.scheduler.situation(&path), path, trail: Trail::default(), is_hit: None }
    }

    pub fn begin(&mut self, executor: &mut Executor<'_, S>, run: Run<S>, next: Move) -> Step<S> {
        let is_preemption = matches!(next, Move::Run(thread) if run.is_preemption(thread));
        let Run { mut path, mut trail, .. } = run;
        match self.first_fork.as_mut().filter(|_| trail.steps.is_empty()) {
            Some(later) => path = later.fork(),
            None => self.scheduler.begin(&mut path, &mut executor.engine, next, &self.races),
        }
        trail.preemptions += usize::from(is_preemption);
        self.steps += 1;
        let (running, races) = (vec![Pending::new(path)], Arc::clone(&self.races));
        Step { running, stopped: Vec::new(), trail, next, races, choosing: Choosing::All }
    }

    /// The first way in which a step ends, unless the search is over before that.
    pub fn take(
        &mut self,
        executor: &mut Executor<'_, S>,
        run: Run<S>,
        next: Move,
        choosing: Choosing,
    ) -> Option<Run<S>> {
        let mut step = Step { choosing, ..self.begin(executor, run, next) };
        while !executor.should_stop() {
            match self.advance(executor, &mut step) {
                Progress::Going => {}
                Progress::Ended(run) => return Some(*run),
                Progress::Over => break,
            }
        }
        None
    }

    /// Does a little of a step's work.
    pub fn advance(&mut self, executor: &mut Executor<'_, S>, step: &mut Step<S>) -> Progress<S> {
        match step.stopped.pop() {
            Some((path, Outcome::Choose(count))) => self.choose(step, path, count),
            Some((path, _)) => return Progress::Ended(Box::new(self.finish(executor, step, path))),
            None => {
                let Some(pending) = step.running.pop() else { return Progress::Over };
                let (retries, fuel) = (pending.retries, executor.engine.fuel_for(executor.tuning.fuel));
                match executor.resume(pending).map(|path| executor.advance(path, fuel, retries).0) {
                    None | Some(Next::Nothing) => {}
                    Some(Next::Same(path)) => step.running.push(Pending { retries, ..Pending::new(path) }),
                    Some(Next::Narrowed(path)) => step.running.push(Pending::new(path)),
                    Some(Next::Fork(path, fork)) => self.split(executor, step, path, *fork),
                }
                step.running.splice(..0, executor.deferred.drain(..));
                step.stopped.append(&mut executor.stepped);
            }
        }
        Progress::Going
    }

    fn choose(&self, step: &mut Step<S>, mut path: Path<S>, count: u32) {
        let alternatives = match &mut step.choosing {
            Choosing::All => (0..count).rev().collect(),
            Choosing::Listed(list) => vec![list.pop().filter(|&it| it < count).unwrap_or(0)],
            Choosing::Random(rng) => vec![if rng.bool() { 0 } else { rng.u32(..count) }],
        };
        for alternative in alternatives {
            let mut path = path.fork();
            self.scheduler.choose(&mut path, alternative);
            step.running.push(Pending::new(path));
        }
    }

    fn split(&mut self, executor: &mut Executor<'_, S>, step: &mut Step<S>, mut path: Path<S>, fork: Fork) {
        let terms = &executor.engine.world.terms;
        if step.trail.steps.is_empty() && self.first_fork.is_none() {
            self.first_fork = Some(path.fork());
        }
        let is_on_luck = terms.tags(fork.condition).intersects(LUCK);
        if is_on_luck && !self.guides_luck {
            return step
                .running
                .extend(self.merger.split(executor, path, fork).into_iter().map(Pending::new));
        }
        let holds = self.guide.evaluate(terms, fork.condition) == 1;
        let decision = if holds { fork.condition } else { terms.not(fork.condition) };
        if !is_on_luck {
            self.region = terms.and(self.region, decision);
        }
        step.running.push(match if holds { Some(fork.holds) } else { fork.fails } {
            Some(constraints) => {
                path.machine.constraints = constraints;
                Pending::new(path)
            }
            None => Pending { unproven: Some(decision), retries: Retries::NONE.next(), ..Pending::new(path) },
        });
    }

    fn finish(&mut self, executor: &mut Executor<'_, S>, step: &Step<S>, mut path: Path<S>) -> Run<S> {
        let (footprint, fate) = self.scheduler.finish(&mut path, &mut executor.engine);
        let mut trail = step.trail.clone();
        let weight = if footprint.tail.iter().any(|it| it.is_coarse) { LONGEST_STREAK / 2 } else { 1 };
        trail.streak = weight + if trail.last_thread() == Some(footprint.thread) { trail.streak } else { 0 };
        trail.steps.push_back(Arc::new(Taken { next: step.next, races: Arc::clone(&step.races), footprint }));
        let is_hit = fate.and_then(|fate| self.file(executor, &mut path, &trail, fate));
        Run { situation: self.scheduler.situation(&path), path, trail, is_hit }
    }

    /// Files a fate, unless it is known of these runs. Tells whether it is a hit, if it is that or a miss.
    pub fn file(
        &mut self,
        executor: &mut Executor<'_, S>,
        path: &mut Path<S>,
        trail: &Trail,
        fate: Outcome,
    ) -> Option<bool> {
        let (fate, condition) = ((executor.filter)(path, &mut executor.engine, fate), path.condition());
        let is_hit = match &fate {
            Outcome::Unexplored(reason) if !self.gaps.insert((reason.clone(), condition)) => return None,
            Outcome::Unexplored(_) => None,
            other => Some(matches!(other, Outcome::Hit)),
        };
        if let Some(is_hit) = is_hit {
            let witness = Witness { is_hit, condition, trail: trail.clone() };
            match self.witnesses.iter_mut().rfind(|it| (it.is_hit, it.condition) == (is_hit, condition)) {
                Some(known) => {
                    if trail.preemptions < known.trail.preemptions {
                        *known = witness;
                    }
                    executor.counts.paths += 1;
                    return Some(is_hit);
                }
                None => self.witnesses.push(witness),
            }
        }
        executor.file(path.fork(), fate, Retries::NONE);
        is_hit
    }
}
