//! The verdict on an input that hits and misses with the same luck, in two schedules.

use surely_machine::{Path, tag};
use surely_model::Source;
use surely_odds::Odds;
use surely_solver::{GaveUp, Model};
use surely_term::Term;

use super::retrace::retrace;
use super::sampler::{Sampler, Style};
use super::shortest::Shortener;
use super::step::{Choosing, Stepper};
use crate::executor::Executor;
use crate::{Cause, Explanation};

/// `run` has that input and that luck.
pub(super) fn explain<S: Clone + Send>(
    stepper: &mut Stepper<'_, S>,
    executor: &mut Executor<'_, S>,
    start: &mut Path<S>,
    run: &Model,
) -> Explanation {
    let (terms, tuning) = (&executor.engine.world.terms, executor.tuning);
    (stepper.guide, stepper.guides_luck) = (run.clone(), true);
    let first = stepper.start(start.fork());
    let next = first.ordinary_move();
    let mut shared = stepper.take(executor, first, next, Choosing::Listed(Vec::new()));

    // An explanation takes about as long as the verdict did, or no longer than a user notices.
    let (allowance, mut tally) = ((stepper.steps / 2).max(tuning.least_explaining_steps), [0; 3]);
    let (end, work, mut sampler) = (stepper.steps + allowance, executor.engine.work(), Sampler::new());
    let has_time = |stepper: &Stepper<'_, S>, executor: &Executor<'_, S>| {
        stepper.steps < end
            && executor.engine.work() < 2 * work + tuning.least_allowance_if_loose
            && !executor.engine.interrupt.is_raised()
    };
    while let Some(shared) =
        shared.as_mut().filter(|_| tally[2] < tuning.schedule_samples && has_time(stepper, executor))
    {
        let is_hit = sampler.sample(stepper, executor, shared.fork(), Style::Pct, true);
        is_hit.into_iter().for_each(|is_hit| tally[usize::from(!is_hit)] += 1);
        tally[2] += 1;
    }

    let schedules = [false, true].map(|is_hit| {
        let witnesses = stepper
            .witnesses
            .iter()
            .filter(|it| it.is_hit == is_hit && run.evaluate(terms, it.condition) == 1);
        let witness = witnesses.min_by_key(|it| it.trail.preemptions)?.clone();
        let end = stepper.steps + allowance;
        let witness = Shortener { stepper, executor, end }.shorten(shared.as_mut()?, witness);
        let mut schedule = retrace(stepper.scheduler, executor, start.fork(), &witness.trail, run)?;
        schedule.sampled = (tally[2] > 0).then_some([tally[usize::from(!is_hit)], tally[2]]);
        Some(schedule)
    });
    Explanation {
        hits: Term::FALSE,
        causes: vec![Cause { source: tag(Source::Schedule), runs: None }],
        odds: if tally[2] > 0 { Ok(Odds::of_sample(tally, Vec::new())) } else { Err(GaveUp::Interrupted) },
        is_best: false,
        schedules,
    }
}
