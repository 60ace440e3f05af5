//! Judging one input of a program: does it crash, how, and is there a surer one near it?

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use surely_analysis::{Control, GiveUp, Prepared, Searched, memory};
use surely_image::Image;
use surely_model::crash::{BlindSpot, Fatal, Finding, RealAllocator};
use surely_model::{
    Allocator, Error, Goal, Input, Problem, Reach, ReasonKind, Search, Source, Tally, Verdict,
};
use surely_replay::Scratch;

use crate::minimise::minimise;
use crate::workers::undecided;

/// The search near a crash first frees every byte, if there are no more than this, and then a few at a time.
const MOST_FREED: usize = 1024;
const WINDOW: usize = 16;
const TIME_SHARES: u32 = 8;
/// As asked, without the environment, one run, with the program's own allocator, and with the input in terms.
pub(crate) const MOST_SEARCHES: u32 = 5;

/// The program whose inputs are judged.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    /// Its input is ignored, and its limits are for each search.
    pub problem: &'a Problem,
    pub image: &'a Arc<Image>,
    pub control: &'a Control,
}

/// One input uses it up, so each call that takes an input is made on a copy, or on a new one.
pub(crate) struct Analyzer<'a> {
    pub target: Target<'a>,
    pub as_asked: Prepared,
    /// Each of these is prepared when it is first needed.
    without_env: Option<Prepared>,
    with_own_allocator: Option<Prepared>,
}

impl<'a> Analyzer<'a> {
    /// Runs the program's start-up.
    pub fn new(target: Target<'a>) -> Result<Self, Error> {
        let mut problem = Problem { input: Input::given([]), ..target.problem.clone() };
        problem.limits.jobs = Some(NonZeroUsize::MIN);
        let seeking = |goals: &[Goal]| {
            let goals = goals.iter().cloned().chain([Goal::Deadlock]).map(Reach::new).collect();
            Prepared::new(Problem { goals, ..problem.clone() }, target.image)
        };
        // Heap errors cannot be seen in a program that brings its own allocator.
        let as_asked =
            match (problem.allocator == Allocator::Model).then(|| seeking(&[Goal::Crash, Goal::HeapError])) {
                None | Some(Err(Error::Program(_))) => seeking(&[Goal::Crash])?,
                Some(prepared) => prepared?,
            };
        Ok(Self { target, as_asked, without_env: None, with_own_allocator: None })
    }

    /// Does once what each copy of the process would otherwise do anew.
    pub fn prepare_for_copies(&mut self) -> Result<(), Error> {
        let mut images = self.as_asked.images();
        // A second start-up takes as much as the first, and every copy would have to hold it.
        let has_room = self.as_asked.problem.limits.memory.is_none_or(|limit| memory::in_use() < limit / 2);
        if has_room && !self.as_asked.was_cut_short {
            images.extend(self.without_env()?.iter().flat_map(|prepared| prepared.images()));
            images.extend(self.with_own_allocator().iter().flat_map(|prepared| prepared.images()));
        }
        images.iter().for_each(|image| drop(image.frames_at(image.entry())));
        Ok(())
    }

    /// There is none if that is how it was asked.
    fn without_env(&mut self) -> Result<Option<&mut Prepared>, Error> {
        if self.without_env.is_none() && !self.as_asked.problem.env_unset {
            let mut problem = Problem { env_unset: true, ..self.as_asked.problem.clone() };
            problem.stances.remove(&Source::Env);
            self.without_env = Some(Prepared::new(problem, self.target.image)?);
        }
        Ok(self.without_env.as_mut())
    }

    /// There is none if that allocator runs anyway, or cannot.
    fn with_own_allocator(&mut self) -> Option<&mut Prepared> {
        if self.with_own_allocator.is_none() && self.as_asked.can_run_own_allocator() {
            let goals = vec![Reach::new(Goal::Crash)];
            let problem = Problem { goals, allocator: Allocator::Real, ..self.as_asked.problem.clone() };
            self.with_own_allocator = Prepared::new(problem, self.target.image).ok();
        }
        self.with_own_allocator.as_mut()
    }

    /// Adds whether a signal kills the program on this input when its own allocator runs.
    fn add_real_allocator(
        &mut self,
        first: &Finding,
        input: &[u8],
        time: Duration,
        give_up: GiveUp<'_, Finding>,
    ) -> Option<Finding> {
        let (control, limit) = (self.target.control, self.as_asked.problem.limits.timeout);
        let timeout = Some(limit.map_or(time, |limit| limit.min(time)));
        let joined = |Searched { finding: real, .. }| {
            let real_allocator = Some(RealAllocator { verdict: real.verdict, odds: real.odds });
            let mut found = Finding { real_allocator, fatal: Fatal::of(real.verdict), ..first.clone() };
            found.dependencies.all.extend(real.dependencies.all);
            found
        };
        let give_up = |so_far| give_up(joined(so_far));
        self.with_own_allocator()?
            .search(Input::given(input), timeout, None, control, &give_up)
            .ok()
            .map(joined)
    }

    /// Judges an input, in at most [`MOST_SEARCHES`].
    pub fn judge(&mut self, input: &[u8], give_up: GiveUp<'_, Finding>) -> Finding {
        let (control, timeout) = (self.target.control, self.as_asked.problem.limits.timeout);
        let search = |prepared: &mut Prepared, give_up: GiveUp<'_, Searched>| {
            prepared.search(Input::given(input), timeout, None, control, give_up)
        };
        let Searched { finding: mut found, has_env_luck, time_for_real_allocator, .. } =
            match search(&mut self.as_asked, &|so_far| give_up(so_far.finding)) {
                Ok(searched) => searched,
                Err(error) => return undecided(ReasonKind::Error(error.to_string())),
            };
        let may_need_env = match found.verdict {
            Verdict::Fragile => found.luck.iter().any(|luck| luck.source == Source::Env),
            Verdict::Reachable | Verdict::Unknown => has_env_luck,
            Verdict::Robust | Verdict::Unreachable => false,
        };
        if may_need_env
            && let Ok(Some(prepared)) = self.without_env()
            && let Ok(unset) = search(prepared, &|_| give_up(found.clone()))
        {
            found = with_unset_environment(found, unset.finding);
        }
        let so_far = found.clone();
        if found.kind.is_none() && !found.verdict.is_decided() {
            self.as_asked.add_one_run(input, &mut found, control, &|()| give_up(so_far.clone()));
        }
        let is_models_luck = found.luck.iter().any(surely_analysis::is_allocator_luck);
        found.fatal =
            if found.may_survive || is_models_luck { Fatal::Unknown } else { Fatal::of(found.verdict) };
        found.blind_spot = (found.verdict == Verdict::Unreachable).then(|| self.blind_spot());
        if let Some(time) = time_for_real_allocator.filter(|_| !found.is_robust_without_env) {
            found = self.add_real_allocator(&found, input, time, give_up).unwrap_or(found);
        }
        let so_far = found.clone();
        self.as_asked.add_influence(input, &mut found, control, &|()| give_up(so_far.clone()));
        found
    }

    fn blind_spot(&self) -> BlindSpot {
        match self.as_asked.problem.goals.iter().any(|reach| reach.goal == Goal::HeapError) {
            _ if self.as_asked.has_asan() => BlindSpot::Undefined,
            true => BlindSpot::Variables,
            false => BlindSpot::Memory,
        }
    }

    /// The shortest input that one search's time finds with the verdict, the kind and the place of a finding.
    pub fn minimise(&mut self, input: &[u8], finding: &Finding, give_up: GiveUp<'_, Vec<u8>>) -> Vec<u8> {
        let (start, limit, control) =
            (Instant::now(), self.as_asked.problem.limits.timeout, self.target.control);
        if finding.is_robust_without_env && self.without_env().is_err() {
            return input.to_vec();
        }
        minimise(input.to_vec(), |shorter, so_far| {
            let left = limit.map(|limit| limit.saturating_sub(start.elapsed()).min(limit / TIME_SHARES));
            let goes_on = left != Some(Duration::ZERO) && !control.is_cancelled();
            goes_on.then(|| self.is_alike(shorter, finding, left, &|()| give_up(so_far.to_vec())))
        })
    }

    /// Whether an input has them, as far as some time shows.
    fn is_alike(
        &mut self,
        input: &[u8],
        finding: &Finding,
        time: Option<Duration>,
        give_up: GiveUp<'_, ()>,
    ) -> bool {
        let control = self.target.control;
        let (prepared, verdict) = match self.without_env.as_mut().filter(|_| finding.is_robust_without_env) {
            Some(without_env) => (without_env, Verdict::Robust),
            None => (&mut self.as_asked, finding.verdict),
        };
        let place =
            |finding: &Finding| (finding.kind, finding.place().map(ToString::to_string), finding.cause());
        let searched = prepared.search(Input::given(input), time, None, control, &|_| give_up(()));
        searched.is_ok_and(|it| it.finding.verdict == verdict && place(&it.finding) == place(finding))
    }

    /// An input that crashes in every run, with the cause of this finding. It takes as long as one search.
    pub fn improve(&mut self, input: &[u8], finding: &Finding, give_up: GiveUp<'_, ()>) -> Option<Vec<u8>> {
        let (start, limit, cause) = (Instant::now(), self.as_asked.problem.limits.timeout, finding.cause()?);
        let control = self.target.control;
        let whole = (1..=MOST_FREED).contains(&input.len()).then(|| (0..=input.len() - 1, 2));
        let windows = windows(input.len()).map(|window| (window, TIME_SHARES));
        for (free, shares) in whole.into_iter().chain(windows) {
            let left = limit.map(|limit| limit.saturating_sub(start.elapsed()).min(limit / shares));
            if left == Some(Duration::ZERO) || control.is_cancelled() {
                break;
            }
            let is_whole = free == (0..=input.len() - 1);
            let near = Search { seed: Some(input.to_vec()), free: vec![free], ..Search::default() };
            let searched =
                self.as_asked.search(Input::Search(near), left, Some(&cause), control, &|_| give_up(()));
            let Searched { finding, trigger, .. } = searched.ok()?;
            match finding.verdict {
                Verdict::Robust => return Some(trigger?.input().to_vec()),
                verdict if verdict.is_decided() && is_whole => break,
                _ => {}
            }
        }
        None
    }

    /// Runs the program for real.
    pub fn replay(&self, input: &[u8], runs: u64, is_env_unset: bool) -> Result<Tally, String> {
        let Target { problem, control, .. } = self.target;
        let scratch = Scratch::new(problem.readable_files());
        let scratch =
            scratch.map_err(|error| format!("cannot make a scratch folder: {error}; set TMPDIR"))?;
        let env_unset = problem.env_unset || is_env_unset;
        let problem = Problem { input: Input::given(input), env_unset, ..problem.clone() };
        let mut tally = Tally::default();
        // The batches double, so that an input that hangs does not wait out the limit in every run.
        while tally.runs < runs && tally.timeouts == 0 && !control.is_cancelled() {
            let count = tally.runs.clamp(1, runs - tally.runs);
            let batch = surely_replay::replay(&problem, Some(&scratch), count, control.cancel_flag());
            let Tally { runs, hits, timeouts, .. } = batch.map_err(|error| error.to_string())?;
            (tally.runs, tally.hits, tally.timeouts) = (tally.runs + runs, tally.hits + hits, timeouts);
        }
        Ok(tally)
    }
}

/// Overlapping ranges of an input, from its end, since a crash tends to follow the last bytes that were read.
fn windows(length: usize) -> impl Iterator<Item = RangeInclusive<usize>> {
    let width = if length > WINDOW { WINDOW } else { 2 };
    (0..length).rev().step_by(width / 2).map(move |last| last.saturating_sub(width - 1)..=last)
}

/// Adds what a search with the environment unset has found.
fn with_unset_environment(mut found: Finding, unset: Finding) -> Finding {
    found.dependencies.all.extend(unset.dependencies.all);
    if unset.verdict == Verdict::Robust {
        (found.is_robust_without_env, found.kind, found.stack) = (true, unset.kind, unset.stack);
        (found.message, found.access) = (unset.message, unset.access);
        found.may_survive |= unset.may_survive;
        if found.verdict == Verdict::Unknown {
            found.verdict = Verdict::Reachable;
        }
    }
    found
}
