//! Random schedules. They find what lies too deep for the reduction, and prove nothing about the others.

use fastrand::Rng;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use surely_machine::{Effect, Move, ThreadId};

use super::step::{Choosing, Run, Stepper};
use crate::executor::Executor;

/// How one run picks its threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// PCT (Burckhardt and others, 2010): by random priorities, of which a few drop at random steps.
    Pct,
    /// The same, but a thread that comes to one chosen place waits there for all others. That finds a race that needs
    /// many threads to have done the same.
    Holding,
    /// Any thread at each step.
    Walk,
}

pub(super) struct Sampler {
    rng: Rng,
    /// Those at which a thread has taken a lock, or made an access that races.
    sites: IndexSet<u64, FxBuildHasher>,
    /// The steps of the last run.
    length: usize,
}

impl Sampler {
    pub fn new() -> Self {
        Self { rng: Rng::with_seed(0), sites: IndexSet::default(), length: 1 }
    }

    pub fn any_style(&mut self) -> Style {
        [Style::Pct, Style::Holding, Style::Holding, Style::Walk][self.rng.usize(..4)]
    }

    /// Follows a run to its first fate, and tells whether that is a hit. One that `is_plain` has no stall and no odd choice.
    pub fn sample<S: Clone + Send>(
        &mut self,
        stepper: &mut Stepper<'_, S>,
        executor: &mut Executor<'_, S>,
        mut run: Run<S>,
        style: Style,
        is_plain: bool,
    ) -> Option<bool> {
        let (rng, mut priorities) = (&mut self.rng, FxHashMap::<ThreadId, i64>::default());
        let drops: Vec<usize> = (0..rng.usize(..3)).map(|_| rng.usize(..self.length)).collect();
        let held = rng.choice(&self.sites).copied().filter(|_| style == Style::Holding);
        let may_stall = !is_plain && rng.bool();
        for step in 0..executor.tuning.most_switches {
            self.length = step + 1;
            if style == Style::Walk {
                priorities.clear();
            } else if drops.contains(&step) || run.trail.is_hogged() {
                priorities.extend(run.trail.last_thread().map(|thread| (thread, -(step as i64))));
            }
            for it in &run.situation.ready {
                priorities.entry(it.thread).or_insert_with(|| rng.i64(1..));
            }
            let allowed = run
                .situation
                .ready
                .iter()
                .filter(|it| may_stall || it.stall.is_none_or(|stall| stall.is_zero()));
            let first = allowed.max_by_key(|it| {
                (Some(it.site) != held && priorities[&it.thread] > 0, priorities[&it.thread])
            });
            let next = first.map_or_else(|| run.ordinary_move(), |it| Move::Run(it.thread));
            let site = first.map(|it| it.site);
            let choosing = if is_plain { Choosing::Listed(Vec::new()) } else { Choosing::Random(rng.fork()) };
            run = stepper.take(executor, run, next, choosing)?;
            let taken = &run.trail.steps.last()?.footprint;
            self.sites.extend(
                site.filter(|_| taken.is_racy || taken.head.iter().any(|it| it.effect == Effect::Lock)),
            );
            if run.situation.is_ending {
                return run.is_hit;
            }
        }
        None
    }
}
