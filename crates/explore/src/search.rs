//! The search loop: take a path, run it, and file what comes of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use surely_machine::{Engine, Fork, Outcome, Path, Reason, System};
use surely_solver::{Budget, Facts, GaveUp, Model, Stopwatch};
use surely_term::{Evaluator, Term};

use crate::algorithm::{Merging, Policy};
use crate::crew::Crew;
use crate::expense::Expenses;
use crate::frontier::{Effort, Frontier, Waiting, site};
use crate::judge::{Finding, Judge};
use crate::merging::Record;
use crate::order::Order;
use crate::race::Lane;
use crate::runs::needs_luck;
use crate::sampling::Sampler;
use crate::schedule::Schedule;
use crate::{Conclusion, Gap, Progress, Times, Verdict};

/// The instructions between two looks at the interrupt.
const SLICE: u64 = 1 << 13;
/// The instructions of one turn, and the forks of one that follows a lead.
const TURN: u64 = 1 << 20;
const LEAD_FORKS: u32 = 256;
/// The work that a lead may take, however little the search has done before.
const LEAST_LEAD_WORK: u64 = 256;

pub(crate) struct Search<'a, 'w, S: System> {
    pub system: &'a S,
    pub engine: &'a mut Engine<'w>,
    pub policy: Policy,
    /// The most instructions on one path.
    pub depth: Option<u64>,
    pub frontier: Frontier<S::State>,
    pub schedule: Schedule,
    pub judge: Judge,
    /// Once it is certain.
    pub verdict: Option<Verdict>,
    pruned: u64,
    /// The paths that were sampled, and filed nowhere.
    pub dropped: u64,
    sampler: Option<Sampler<S::State>>,
    pub order: Order,
    pub record: Record,
    pub expenses: Expenses,
    lane: Option<Lane<'a>>,
    /// Until the input has parted some runs, rivals would do just what this search does.
    pub has_input_forks: bool,
    /// While it shares its paths with other threads.
    pub crew: Option<Arc<Crew<S::State>>>,
    pub helpers_progress: Progress,
    pub helpers_times: Times,
    start: Instant,
    /// Runs while it waits for other threads.
    pub idling: Stopwatch,
}

/// What is left of a path after it has advanced, and after what has ended has been filed.
pub(crate) enum Next<S> {
    Same(Path<S>),
    /// The same path, with fewer runs.
    Narrowed(Path<S>),
    Fork(Path<S>, Box<Fork>),
    Nothing,
}

impl<S> Next<S> {
    pub fn into_path(self) -> Option<Path<S>> {
        match self {
            Self::Same(path) | Self::Narrowed(path) | Self::Fork(path, _) => Some(path),
            Self::Nothing => None,
        }
    }
}

impl<'a, 'w, S: System> Search<'a, 'w, S> {
    pub fn new(system: &'a S, engine: &'a mut Engine<'w>, policy: Policy, depth: Option<u64>) -> Self {
        engine.wants_exact = policy.merging == Merging::OnLuck;
        Self {
            system,
            engine,
            policy,
            depth,
            frontier: Frontier::new(),
            schedule: Schedule::default(),
            judge: Judge::new(policy),
            verdict: None,
            pruned: 0,
            dropped: 0,
            sampler: None,
            order: Order::default(),
            record: Record::default(),
            expenses: Expenses::default(),
            lane: None,
            has_input_forks: false,
            crew: None,
            helpers_progress: Progress::default(),
            helpers_times: Times::default(),
            start: Instant::now(),
            idling: Stopwatch::default(),
        }
    }

    /// The path as it is about to fork, if it does so before anything else is found out.
    pub fn run_to_first_fork(
        &mut self,
        mut path: Path<S::State>,
        observe: &dyn Fn(Progress),
    ) -> Option<Path<S::State>> {
        while !self.should_pause() && self.judge.runs.paths() == 0 {
            observe(self.progress());
            path = match self.advance(path, SLICE, Effort::default()) {
                Next::Nothing => return None,
                Next::Same(path) | Next::Narrowed(path) => path,
                Next::Fork(path, _) => return Some(path),
            };
        }
        self.wait(Waiting::new(path));
        None
    }

    pub fn enter(&mut self, lane: Lane<'a>, start: Path<S::State>) {
        self.lane = Some(lane);
        if self.policy.samples {
            self.has_input_forks = true;
            self.sampler = Some(Sampler::new(start, self.judge.runs.excluded.condition));
        } else {
            self.wait(Waiting::new(start));
        }
    }

    pub fn run(&mut self, observe: &dyn Fn(Progress)) -> Conclusion {
        let verdict = self.decide(observe).or_else(|gave_up| self.verdict.take().ok_or(gave_up));
        let mut gaps = self.judge.runs.gaps();
        if verdict.is_err() {
            gaps.extend(self.detours());
            gaps.extend(self.expenses.greatest());
        }
        Conclusion {
            was_interrupted: verdict.is_err(),
            verdict: verdict.unwrap_or_else(|_| self.judge.known(&self.engine.world.terms)),
            gaps,
            progress: self.progress(),
            times: self.times(),
        }
    }

    pub fn times(&self) -> Times {
        let working = self.start.elapsed() - self.idling.total();
        Times { working, solving: self.engine.solver.time(), odds: self.judge.odds_time } + self.helpers_times
    }

    /// The detours that waiting paths are on.
    fn detours(&self) -> Vec<Gap> {
        let mut counts = BTreeMap::new();
        for reason in self.frontier.paths().filter_map(|path| self.system.detour(path)) {
            *counts.entry(reason).or_default() += 1;
        }
        counts.into_iter().map(|(reason, paths)| Gap { reason, place: None, paths }).collect()
    }

    fn decide(&mut self, observe: &dyn Fn(Progress)) -> Result<Verdict, GaveUp> {
        let mut sampler = self.sampler.take();
        while (self.frontier.len() > 0 || sampler.is_some()) && !self.is_over() {
            observe(self.progress());
            if self.engine.interrupt.is_raised() {
                return Err(GaveUp::Interrupted);
            }
            let lead = match self
                .verdict
                .as_ref()
                .map_or_else(|| self.judge.review(self.engine), |_| Finding::Nothing)
            {
                Finding::Certain(verdict) => {
                    self.verdict = Some(verdict);
                    continue;
                }
                Finding::Lead(run) => self.take_path_of(run),
                Finding::Nothing => None,
            };
            match (lead, &mut sampler) {
                (Some(waiting), _) => self.take_lead(waiting),
                (None, Some(sampler)) => self.sample(sampler),
                (None, None) => self.take_next_turn(),
            }
        }
        self.verdict.take().map_or_else(|| self.judge.conclude(self.engine), Ok)
    }

    fn is_over(&self) -> bool {
        self.verdict.is_some() && !self.system.wants_more()
    }

    /// Whether to put the running paths to wait. Rivals take their turns here.
    pub fn should_pause(&mut self) -> bool {
        if self.has_input_forks {
            let progress = self.progress();
            self.lane.iter_mut().for_each(|lane| lane.give_way(self.engine, progress, &self.idling));
        }
        self.is_over() || self.engine.interrupt.is_raised()
    }

    pub fn progress(&self) -> Progress {
        let (instructions, queries) = (self.engine.instructions, self.engine.solver.stats().queries);
        let (paths, pending) = (self.judge.runs.paths() + self.dropped, self.frontier.len() as u64);
        Progress { paths, pruned: self.pruned, pending, instructions, queries } + self.helpers_progress
    }

    /// The waiting path that has this run, with the run as its witness.
    fn take_path_of(&mut self, run: Model) -> Option<Waiting<S::State>> {
        let terms = &self.engine.world.terms;
        let mut evaluator = Evaluator::new(terms, |variable| run.get(terms, variable));
        let mut waiting = self.frontier.take(|waiting| evaluator.value(waiting.condition(terms)) == 1)?;
        let facts = &mut waiting.path.machine.facts;
        if let Ok(adopted) = self.engine.solver.adopt(facts, run.clone(), waiting.effort.budget()) {
            *facts = adopted;
        }
        Some(waiting)
    }

    /// A lead may run into code that never settles. It then gives way, and the other paths get as much work.
    fn take_lead(&mut self, waiting: Waiting<S::State>) {
        let start = self.engine.work();
        // An inquiry has an allowance of its own.
        let end = if self.judge.is_decided() { u64::MAX } else { start + LEAST_LEAD_WORK.max(start / 2) };
        self.take_turn(waiting, end);
        if self.engine.work() >= end {
            self.judge.put_off_review(2 * self.engine.work() - start);
        }
    }

    /// Runs a path until it ends, has had its turn, or forks once the engine's work has reached `until`. At
    /// earlier forks it keeps to its witness.
    pub fn take_turn(&mut self, waiting: Waiting<S::State>, until: u64) {
        let (site, start) = (site(&waiting.path.machine), self.engine.work());
        self.schedule.turn_start = start;
        self.expenses.open(site, || self.system.describe(&waiting.path));
        self.follow(waiting, until);
        self.expenses.charge(site, self.engine.work() - start);
    }

    fn follow(&mut self, Waiting { mut path, unproven, effort }: Waiting<S::State>, until: u64) {
        if let Some(condition) = unproven {
            match self.engine.solver.assume(path.facts(), condition, effort.budget()) {
                Ok(Some(facts)) => path.machine.facts = facts,
                Ok(None) => return,
                Err(_) => return self.wait(Waiting { path, unproven, effort: effort.more() }),
            }
        }
        let (end, mut forks) = (self.engine.instructions + TURN, LEAD_FORKS);
        while self.engine.instructions < end && !self.should_pause() {
            path = match self.advance(path, SLICE, effort) {
                Next::Nothing => return,
                Next::Same(path) | Next::Narrowed(path) => path,
                Next::Fork(path, fork) => {
                    let mut paths = self.split(path, *fork);
                    if forks == 0 || self.engine.work() >= until {
                        return self.land(paths);
                    }
                    let Some(kept) = paths.pop() else { return };
                    paths.into_iter().for_each(|other| self.wait(Waiting::new(other)));
                    forks -= 1;
                    kept
                }
            };
        }
        self.wait(Waiting::new(path));
    }

    pub fn advance(&mut self, mut path: Path<S::State>, fuel: u64, effort: Effort) -> Next<S::State> {
        self.engine.budget = effort.budget();
        let outcome = match self.depth_left(&path) {
            Some(0) => {
                Outcome::Unexplored(Reason::new("a path is longer than the limit").remedy("raise --depth"))
            }
            left => self.system.advance(&mut path, self.engine, left.map_or(fuel, |left| left.min(fuel))),
        };
        if self.engine.world.summaries.is_refuted() {
            self.engine.interrupt.raise();
        }
        self.file(path, outcome, effort)
    }

    pub fn depth_left(&self, path: &Path<S::State>) -> Option<u64> {
        self.depth.map(|limit| limit.saturating_sub(self.system.depth(path)))
    }

    pub fn file(&mut self, path: Path<S::State>, outcome: Outcome, effort: Effort) -> Next<S::State> {
        let terms = &self.engine.world.terms;
        match outcome {
            Outcome::Paused => return Next::Same(path),
            Outcome::Forked(fork) => return Next::Fork(path, fork),
            Outcome::Assumed(condition) => return self.assume(path, condition),
            Outcome::Hit => self.hit(path.facts()),
            Outcome::Passed => {
                self.hit(path.facts());
                return Next::Same(path);
            }
            Outcome::Miss => self.judge.runs.misses.add(terms, path.condition()),
            Outcome::Unexplored(reason) => {
                self.judge
                    .runs
                    .leave_unexplored(terms, path.condition(), reason, || self.system.describe(&path))
            }
            Outcome::GaveUp(_) => self.wait(Waiting { path, unproven: None, effort: effort.more() }),
        }
        Next::Nothing
    }

    fn hit(&mut self, facts: &Facts) {
        let terms = &self.engine.world.terms;
        self.judge.runs.hit(terms, facts);
        if let Some(crew) = &self.crew {
            crew.pool(terms, &mut self.judge.runs, facts.conjunction(), Term::FALSE);
        }
        self.verdict = self.verdict.take().or_else(|| self.judge.after_hit(self.engine));
    }

    /// Excludes the runs of a path that break an assumption.
    fn assume(&mut self, mut path: Path<S::State>, condition: Term) -> Next<S::State> {
        let terms = &self.engine.world.terms;
        let excluded = terms.and(path.condition(), terms.not(condition));
        self.judge.runs.excluded.add(terms, excluded);
        if let Some(crew) = &self.crew {
            crew.pool(terms, &mut self.judge.runs, Term::FALSE, excluded);
        }
        match self.engine.solver.assume(path.facts(), condition, self.engine.budget) {
            Ok(Some(facts)) => {
                path.machine.facts = facts;
                return Next::Narrowed(path);
            }
            Ok(None) => {}
            Err(_) => {
                self.wait(Waiting { path, unproven: Some(condition), effort: Effort::default().more() })
            }
        }
        Next::Nothing
    }

    /// The paths that a fork leaves, after merging and pruning.
    pub fn split(&mut self, path: Path<S::State>, fork: Fork) -> Vec<Path<S::State>> {
        let mut paths = self.merged_sides(path, fork);
        if self.policy.prunes {
            let doomed: Vec<_> = paths.extract_if(.., |path| !self.may_be_robust(path)).collect();
            doomed.iter().for_each(|path| self.prune(path));
        }
        paths
    }

    /// Whether some input takes the path whatever the luck. If the search is interrupted, it may.
    pub fn may_be_robust(&mut self, path: &Path<S::State>) -> bool {
        let terms = &self.engine.world.terms;
        let question = self.judge.runs.always(terms, path.condition());
        !needs_luck(terms, path.facts())
            || !matches!(
                self.engine.solver.exists_forall_near(&question, path.facts().model(), Budget::UNLIMITED),
                Ok(None)
            )
    }

    fn prune(&mut self, path: &Path<S::State>) {
        let reason = Reason::new("a path that needs luck was pruned").remedy("--algorithm auto follows it");
        self.judge.runs.leave_unexplored(&self.engine.world.terms, path.condition(), reason, || {
            self.system.describe(path)
        });
        self.pruned += 1;
    }

    /// The sides of a fork that surely have runs. One that may have none goes to wait.
    pub fn sides(
        &mut self,
        mut path: Path<S::State>,
        Fork { condition, holds, fails }: Fork,
    ) -> Vec<Path<S::State>> {
        self.lane.iter_mut().for_each(|lane| lane.headway.note_fork(&self.engine.world.terms, condition));
        let mut other = path.fork();
        path.machine.facts = holds;
        match fails {
            Some(facts) => {
                other.machine.facts = facts;
                vec![other, path]
            }
            None => {
                let unproven = Some(self.engine.world.terms.not(condition));
                self.wait(Waiting { path: other, unproven, effort: Effort::default().more() });
                vec![path]
            }
        }
    }
}
