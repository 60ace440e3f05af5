//! A strategy that looks for an input as a fuzzer does, by running many with one draw of luck.
//!
//! Its runs only guess. Each input that hits gets a [`Proof`], whose runs alone are filed. So it can find a trigger
//! behind far too many paths to list, and can never show that there is none.

mod backoff;
mod byte_terms;
mod campaign;
mod candidate;
mod checksums;
mod corpus;
mod coverage;
mod dictionary;
mod flips;
mod havoc;
mod literals;
mod observer;
mod proof;
mod replacement;
mod runner;
mod shrinking;
mod syntax;
mod trials;
mod variables;

use rustc_hash::FxHashSet;
use surely_machine::{Engine, Path};
use surely_solver::Model;
use surely_term::Var;

use self::campaign::Campaign;
use self::observer::Observer;
use self::proof::Proof;
use self::runner::{Runner, Session};
use self::trials::{Target, Trials};
use self::variables::Variables;
use super::Strategy;
use super::distance::FAR;
use crate::executor::Executor;

pub(super) struct Fuzzer<'w, S> {
    /// With its luck and its input open.
    start: Path<S>,
    runner: Runner<'w, S>,
    campaign: Campaign<'w>,
    proof: Option<Proof>,
    /// The inputs that have had one.
    proved: FxHashSet<Vec<(Var, u64)>>,
    /// The work of all proofs.
    proving: u64,
}

impl<'w, S: Clone + Send> Fuzzer<'w, S> {
    /// There is none if the input makes no difference to a run with ordinary luck.
    pub fn new(executor: &mut Executor<'w, S>, mut start: Path<S>) -> Option<Self> {
        let (world, tuning, input) = (executor.engine.world, executor.tuning, executor.system.input()?);
        let engine = Engine::new(world, executor.engine.interrupt.clone()).traced();
        let (search, mut runner) = (input.search()?, Runner::new(executor, engine, start.fork())?);
        let variables = Variables::new(world, input, *search.sizes().end(), tuning.most_fuzzed_bytes);
        let mut campaign = Campaign::new(&world.terms, tuning, search, variables);
        runner.introduce(executor, &mut campaign.trials.observer);
        Some(Self { start, runner, campaign, proof: None, proved: FxHashSet::default(), proving: 0 })
    }

    /// Begins the proof of the next hit, if there is one.
    fn prove_next(&mut self, executor: &mut Executor<'_, S>) {
        let Some(mut input) = self.campaign.trials.hits.pop_front() else { return };
        if let Some(seed) = executor.system.input().and_then(|input| input.search()?.seed.as_deref()) {
            let (tries, runner) = (executor.tuning.shrinking_tries[1], &mut self.runner);
            input = self.campaign.trials.nearest_to(&mut Session { runner, executor }, seed, input, tries);
        }
        let values = self.campaign.trials.variables.values(&input);
        if self.proved.insert(values.clone()) {
            self.proof.take().into_iter().for_each(|proof| proof.end(executor));
            self.proof = Proof::new(executor, self.start.fork(), &values);
        }
    }

    /// Sets what its work costs. That is nothing at first while it finds new code, since one query of another strategy
    /// may take longer than all that it needs. It is little while the search of all paths is swamped, and much once it
    /// has long found nothing.
    fn set_price(&mut self, executor: &mut Executor<'_, S>, work: u64) {
        let (tuning, last_find) = (executor.tuning, self.campaign.trials.last_find);
        let is_opening = work + self.proving < tuning.opening.min(2 * last_find + tuning.least_opening);
        executor.policy.price = if is_opening { 0 } else { tuning.prices[0] };
        let swamping = executor.rival.lock().len() as f64 / tuning.swamped_paths as f64;
        let swamping = swamping.max(work as f64 / tuning.patience as f64);
        let barrenness = work as f64 / (4 * last_find + tuning.least_opening) as f64;
        let [least, most] = tuning.discounts;
        self.runner.discount = (swamping.clamp(1.0, most) / barrenness.powi(2).max(1.0)).max(least);
    }
}

impl<S: Clone + Send> Strategy<S> for Fuzzer<'_, S> {
    fn step(&mut self, executor: &mut Executor<'_, S>, run: Option<Model>) {
        let (work, patience) =
            (Session { runner: &mut self.runner, executor }.work(), executor.tuning.patience);
        self.set_price(executor, work);
        if let Some(proof) = self.proof.take_if(|proof| proof.is_over(executor)) {
            proof.end(executor);
        }
        // A proof that drags on gives way to that of another input, which then may take twice as long.
        let may_prove = self.proving <= work + patience;
        if may_prove && self.proof.as_ref().is_none_or(|proof| proof.work * 2 > self.proving + patience) {
            self.prove_next(executor);
        }
        if let Some(proof) = self.proof.as_mut().filter(|_| may_prove) {
            let before = proof.work;
            proof.step(executor, run);
            self.proving += proof.work - before;
            return;
        }
        let mut session = Session { runner: &mut self.runner, executor };
        self.campaign.step(&mut session);
        session.should_stop();
        let Trials { runs, observer: Observer { coverage, .. }, .. } = &self.campaign.trials;
        (executor.counts.inputs, executor.counts.edges) = (*runs, coverage.edges() as u64);
        executor.counts.distance = Some(coverage.distance).filter(|&it| it != FAR);
    }
}
