//! The search of a program that has threads, processes or timers.
//!
//! The schedule is luck that no formula holds, so one input with one luck may be among the hits and among the misses.
//! A hit and a miss still prove `fragile`. `robust` and `unreachable` need every schedule, which the `reduction` goes
//! through for one input at a time. That settles all inputs that take the same branches, and then the solver picks
//! another. A `sampler` has a share of the work.

mod doubts;
mod explanation;
mod reduction;
mod retrace;
mod sampler;
mod shortest;
mod states;
mod step;
mod summary;

use surely_machine::{Path, Scheduler};
use surely_model::ReasonKind;
use surely_solver::{GaveUp, Model};
use surely_term::Term;

use self::reduction::Reduction;
use self::sampler::Sampler;
use self::step::Stepper;
use crate::executor::Executor;
use crate::ledger::Overlapping;
use crate::strategy::Strategy;
use crate::{Gap, Verdict};

/// So few are not what has kept a search from its end.
const FEW_STATES: u64 = 100;

pub(crate) struct Schedules<'a, S> {
    start: Path<S>,
    stepper: Stepper<'a, S>,
    /// For the current input, until no other is left.
    reduction: Option<Reduction<S>>,
    sampler: Sampler,
    sampled_steps: u64,
    /// The inputs whose schedules have all been gone through, or left unexplored.
    settled: Term,
    /// How many fates were known at the last review.
    reviewed: u64,
    /// The count of steps at which the current input is given up, once it can prove nothing more.
    deadline: Option<u64>,
    is_fragile: bool,
}

impl<'a, S: Clone + Send> Schedules<'a, S> {
    /// `input` is tried first.
    pub fn new(scheduler: &'a dyn Scheduler<S>, start: Path<S>, input: Model) -> Self {
        let mut search = Self {
            start,
            stepper: Stepper::new(scheduler),
            reduction: None,
            sampler: Sampler::new(),
            sampled_steps: 0,
            settled: Term::FALSE,
            reviewed: 0,
            deadline: None,
            is_fragile: false,
        };
        search.try_input(input);
        search
    }

    fn try_input(&mut self, input: Model) {
        (self.stepper.guide, self.stepper.region, self.deadline) = (input, Term::TRUE, None);
        self.reduction = Some(Reduction::new(&self.stepper, self.stepper.start(self.start.fork())));
    }

    /// Sees what new fates mean for the current input.
    fn review(&mut self, executor: &mut Executor<'_, S>) -> Result<(), GaveUp> {
        let (runs, tuning) = (Overlapping::of(executor.ledger), executor.tuning);
        if std::mem::replace(&mut self.reviewed, runs.fates()) == runs.fates() {
            return Ok(());
        }
        let (engine, input, steps) = (&mut executor.engine, &self.stepper.guide, self.stepper.steps);
        if runs.has_hit() && runs.may_miss(engine, input)? {
            match runs.input_without_miss(engine, Term::TRUE)? {
                Some(_) => return self.next_input(executor),
                None if runs.demand_exactness(engine) => {}
                None if runs.contested_run(engine)?.is_some() => {
                    return self.conclude_fragile(executor, false);
                }
                // Other luck decides. The rest of the schedules would give its odds.
                None if !self.is_fragile => {
                    (self.is_fragile, self.deadline) =
                        (true, Some(steps + tuning.least_explaining_steps.max(steps)))
                }
                None => {}
            }
        } else if self.deadline.is_none()
            && runs.may_be_unexplored(engine, input)?
            && !runs.demand_exact_gaps(engine)
        {
            self.deadline = Some(2 * steps + tuning.steps_without_proof);
        }
        Ok(())
    }

    /// Once the current input's schedules have all been gone through, or are given up.
    fn settle(&mut self, executor: &mut Executor<'_, S>, is_complete: bool) -> Result<(), GaveUp> {
        let (terms, region) = (&executor.engine.world.terms, self.stepper.region);
        if self.is_fragile {
            return self.conclude_fragile(executor, is_complete);
        } else if !is_complete {
            executor.ledger.lock().unexplored.add(terms, region);
        }
        self.settled = terms.or(self.settled, region);
        executor.prover.verdict = Overlapping::of(executor.ledger).robust_among(
            &mut executor.engine,
            region,
            &self.stepper.guide,
        )?;
        if executor.is_over() { Ok(()) } else { self.next_input(executor) }
    }

    fn next_input(&mut self, executor: &mut Executor<'_, S>) -> Result<(), GaveUp> {
        let (runs, engine) = (Overlapping::of(executor.ledger), &mut executor.engine);
        let untried = engine.world.terms.not(self.settled);
        let is_any_wanted = !runs.has_hit() || executor.prover.verdict.is_some();
        match if is_any_wanted {
            runs.any_input(engine, untried)?
        } else {
            runs.input_without_miss(engine, untried)?
        } {
            Some(input) => self.try_input(input),
            None if is_any_wanted
                || runs.demand_exactness(engine)
                || runs.input_without_miss(engine, Term::TRUE)?.is_some() =>
            {
                self.reduction = None
            }
            None => return self.conclude_fragile(executor, false),
        }
        Ok(())
    }

    /// `is_complete` tells whether the schedules of the current input have all been gone through.
    fn conclude_fragile(&mut self, executor: &mut Executor<'_, S>, is_complete: bool) -> Result<(), GaveUp> {
        let runs = Overlapping::of(executor.ledger);
        self.reduction = None;
        executor.prover.verdict = Some(match runs.contested_run(&mut executor.engine)? {
            _ if executor.prover.known(executor.engine.world) == Verdict::Unknown => Verdict::Unknown,
            Some(run) => {
                let explanation = explanation::explain(&mut self.stepper, executor, &mut self.start, &run);
                Verdict::Fragile(runs.trigger(&executor.engine.world.terms, &run), Box::new(explanation))
            }
            None => executor
                .prover
                .explain_other_luck(&mut executor.engine, is_complete && self.stepper.region == Term::TRUE),
        });
        Ok(())
    }

    fn advance(&mut self, executor: &mut Executor<'_, S>) -> Result<(), GaveUp> {
        let (Some(reduction), stepper) = (&mut self.reduction, &mut self.stepper) else { return Ok(()) };
        if reduction.is_over() || self.deadline.is_some_and(|deadline| stepper.steps >= deadline) {
            let is_complete = reduction.is_over();
            return self.settle(executor, is_complete);
        }
        let (steps, [head_start, one_in]) = (stepper.steps, executor.tuning.schedule_sampling);
        match (head_start + one_in * self.sampled_steps < steps).then(|| reduction.first_choice()).flatten() {
            Some(run) => {
                let style = self.sampler.any_style();
                self.sampler.sample(stepper, executor, run, style, false);
                self.sampled_steps += (stepper.steps - steps).max(1);
            }
            None => reduction.advance(stepper, executor),
        }
        self.review(executor)
    }
}

impl<S: Clone + Send> Strategy<S> for Schedules<'_, S> {
    fn step(&mut self, executor: &mut Executor<'_, S>, _: Option<Model>) {
        // No query has a budget, so only an interrupt ends one. The runs that are left must not pass for none.
        if self.advance(executor).is_err() {
            executor.ledger.lock().unexplored.add(&executor.engine.world.terms, Term::TRUE);
        }
    }

    fn has_work(&self, _: &Executor<'_, S>) -> bool {
        self.reduction.is_some()
    }

    fn gaps(&self, _: &Executor<'_, S>) -> Vec<Gap> {
        let gap = |states| Gap { reason: ReasonKind::ManySchedules { states }, place: None, paths: 1 };
        self.reduction.iter().map(Reduction::states).filter(|&states| states > FEW_STATES).map(gap).collect()
    }
}
