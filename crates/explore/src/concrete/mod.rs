//! Concrete luck: single runs, tried beside a search that finds luck costly.
//!
//! A hit is a witness, and a hit and a miss prove `fragile`, however hard their luck would be to solve for. The search
//! explains that verdict better when it can, so it gets some time first. All effort here is a share of the solver's
//! work, and a run that needs no solver is never made twice.

mod fragility;
mod plan;
mod run;

use surely_machine::{Abstraction, Choices, LUCK, Path, Valuation, World};
use surely_solver::{Budget, Model};
use surely_term::{Terms, Var};

use self::fragility::{Fragility, Question};
use self::run::{Fate, Run};
use crate::executor::Executor;
use crate::ledger::is_abstract;
use crate::{Trigger, Tuning, Verdict};

/// A run that has ended.
#[derive(Clone)]
struct Example {
    choices: Choices,
    /// The values that it has used.
    values: Model,
}

/// Why a run is made.
enum Purpose {
    /// To find a hit and a miss.
    Search,
    /// To see whether every input misses with the luck of the miss.
    AllInputs,
    /// To explain the verdict.
    Explanation(Question),
}

pub(crate) struct ConcreteLuck<S> {
    /// An exact path that has all the runs.
    pub start: Path<S>,
    current: Option<(Purpose, Choices, Run<S>)>,
    /// How many runs have been made to find a hit and a miss.
    turns: u64,
    /// How many have ended, whatever their purpose.
    ended: u64,
    /// The input that is tried, and whether some run has looked at it.
    input: Model,
    has_input: bool,
    hit: Option<Example>,
    miss: Option<Example>,
    /// Once it is proved that no input is robust.
    fragility: Option<Fragility>,
    /// The work that has been done here, and the solver's work in the searches before this one.
    spent: u64,
    earlier_effort: u64,
    /// The part of the solver's work in this search that was done here.
    own_effort: u64,
}

/// Whether a hash or a date was abstracted in vain. The solver seldom gets further with the exact ones.
pub(crate) fn is_hopeless(world: &World) -> bool {
    [Abstraction::Hash, Abstraction::Calendar].iter().any(|&it| world.abstractions.is_retired(it))
}

fn is_luck(terms: &Terms, variable: Var) -> bool {
    terms.variable(variable).tags.intersects(LUCK)
}

impl<S: Clone + Send> ConcreteLuck<S> {
    pub fn new(start: Path<S>) -> Self {
        Self {
            start,
            current: None,
            turns: 0,
            ended: 0,
            input: Model::default(),
            has_input: false,
            hit: None,
            miss: None,
            fragility: None,
            spent: 0,
            earlier_effort: 0,
            own_effort: 0,
        }
    }

    /// Has its share of the work between two steps of a search, and gives the verdict once that has had its chance.
    pub fn keep_up(&mut self, executor: &mut Executor<'_, S>) {
        let (tuning, effort) = (executor.tuning, executor.engine.solving_work() - self.own_effort);
        if executor.prover.is_explaining() || executor.prover.verdict.is_some() {
            executor.concrete = None;
            return;
        }
        if effort >= tuning.most_abstract_effort && executor.engine.world.abstractions.is_any_used() {
            executor.worker.allow_preemption();
        }
        let earned = (self.earlier_effort + effort).saturating_sub(tuning.effort_before_concrete);
        let has_room = |it: &Self| {
            let is_early = it.turns < tuning.eager_concrete_runs || it.fragility.is_some();
            it.spent < earned * tuning.concrete_percentages[usize::from(!is_early)] / 100
        };
        if has_room(self) && self.has_candidate(executor) {
            while has_room(self) && self.step(executor) {}
        }
        self.limit_queries(executor);
        if effort >= self.effort_before_verdict(executor) {
            executor.prover.verdict = self.verdict(executor);
        }
    }

    /// Looks for a hit and a miss now, since the search is about to take long.
    pub fn go_first(&mut self, executor: &mut Executor<'_, S>) {
        self.look(executor, executor.tuning.last_concrete_work / 2);
        self.limit_queries(executor);
    }

    /// Where runs are long, a sample of them says little, so the search gets the effort that a useful one would take.
    fn effort_before_verdict(&self, executor: &Executor<'_, S>) -> u64 {
        let (tuning, class) = (executor.tuning, usize::from(is_hopeless(executor.engine.world)));
        let sample = self.spent / self.ended.max(1) * tuning.runs_before_concrete_verdict[class];
        tuning.effort_before_concrete_verdict[class].max(sample)
    }

    /// Once the verdict is known, no query is worth more than all the effort that the search has left.
    fn limit_queries(&self, executor: &mut Executor<'_, S>) {
        if self.fragility.is_some() {
            executor.most_budget = Budget::conflicts(self.effort_before_verdict(executor) / 4);
        }
    }

    fn look(&mut self, executor: &mut Executor<'_, S>, work: u64) {
        let (end, last) = (self.spent + work, self.turns + executor.tuning.eager_concrete_runs);
        if self.has_candidate(executor) {
            while self.spent < end && self.turns < last && self.fragility.is_none() && self.step(executor) {}
        }
    }

    /// Has a last try if luck has kept a search from its verdict. If it `wants_hit`, a robust trigger gets one that is
    /// sure to exist.
    pub fn end_search(&mut self, executor: &mut Executor<'_, S>, found: Option<&Verdict>, wants_hit: bool) {
        let (world, tuning, runs) = (executor.engine.world, executor.tuning, executor.ledger.lock().clone());
        let effort = executor.engine.solving_work() - std::mem::take(&mut self.own_effort);
        self.earlier_effort += effort;
        match found {
            Some(Verdict::Robust(trigger, _))
                if wants_hit && is_abstract(&world.terms, &[runs.hits.condition]) =>
            {
                self.try_input(world, trigger.iter().copied().collect());
                while self.hit.is_none() && self.turns < tuning.eager_concrete_runs && self.step(executor) {}
            }
            Some(Verdict::Reachable(..) | Verdict::Unknown)
                if world.terms.tags(runs.unexplored.condition).intersects(LUCK) =>
            {
                self.look(executor, tuning.last_concrete_work.max(effort));
                self.verdict(executor);
            }
            _ => {}
        }
        self.own_effort = 0;
    }

    /// The verdict of a search, or a better one that the single runs show.
    pub fn improve(&self, terms: &Terms, verdict: Verdict) -> Verdict {
        match (verdict, self.known(terms), self.witness(terms)) {
            (verdict, Some(fragile), _) if !verdict.is_decided() => fragile,
            (Verdict::Unknown, _, Some(trigger)) => Verdict::Reachable(trigger, None),
            (verdict, ..) => verdict,
        }
    }

    /// The input of a run that has hit.
    fn witness(&self, terms: &Terms) -> Option<Trigger> {
        let mut trigger: Trigger =
            self.hit.as_ref()?.values.iter().filter(|it| !is_luck(terms, it.0)).collect();
        trigger.sort_unstable();
        Some(trigger)
    }

    /// Whether there is an input worth trying. If runs depend on one, that comes from the search.
    fn has_candidate(&mut self, executor: &Executor<'_, S>) -> bool {
        if self.hit.is_some() || !self.has_input {
            return true;
        }
        let run = executor.ledger.lock().best_run().cloned();
        run.map(|run| self.try_input(executor.engine.world, run)).is_some()
    }

    fn try_input(&mut self, world: &World, run: Model) {
        let input = run.iter().filter(|it| !is_luck(&world.terms, it.0)).collect();
        if input != self.input {
            (self.input, self.current, self.hit, self.miss, self.turns) = (input, None, None, None, 0);
        }
    }

    /// Does a little work, and tells whether there may be more.
    fn step(&mut self, executor: &mut Executor<'_, S>) -> bool {
        let (world, before, effort) =
            (executor.engine.world, executor.engine.work(), executor.engine.solving_work());
        if executor.engine.interrupt.is_raised() {
            return false;
        }
        let next = self.current.take().or_else(|| self.next_run(executor));
        let Some((purpose, choices, mut run)) = next else { return false };
        let fate = run.advance(executor);
        self.spent += (executor.engine.work() - before).max(1);
        self.own_effort += executor.engine.solving_work() - effort;
        let Some(fate) = fate else {
            self.current = Some((purpose, choices, run));
            return true;
        };
        self.spent += executor.tuning.work_per_run;
        self.ended += 1;
        let had_input = self.has_input;
        let (fate, values) = run.values().map_or((Fate::Unknown, Model::default()), |values| (fate, values));
        self.learn(world, executor.tuning, purpose, fate, Example { choices, values });
        // The input to try comes from the search.
        had_input == self.has_input || self.hit.is_some()
    }

    fn next_run(&mut self, executor: &Executor<'_, S>) -> Option<(Purpose, Choices, Run<S>)> {
        let (world, terms) = (executor.engine.world, &executor.engine.world.terms);
        let (purpose, choices, given) = match (&mut self.fragility, &self.hit, &self.miss) {
            (Some(fragility), ..) => {
                let (question, choices, given) = fragility.next_run(terms, executor.tuning)?;
                (Purpose::Explanation(question), choices, given)
            }
            (_, Some(_), Some(miss)) => {
                let luck = miss.values.iter().filter(|it| is_luck(terms, it.0)).collect();
                (Purpose::AllInputs, miss.choices, luck)
            }
            _ => {
                self.turns += 1;
                (Purpose::Search, plan::choices(self.turns - 1), self.input.clone())
            }
        };
        let valuation = match purpose {
            Purpose::AllInputs => Valuation::recorded(choices, given).on_all_inputs(),
            _ => Valuation::recorded(choices, given),
        };
        // A run may loop for ever, or just be long. So every other one gets more time than all those before.
        let patience = executor.tuning.least_concrete_patience.max(self.spent << (self.turns % 2) >> 1);
        Some((purpose, choices, Run::new(world, self.start.fork(), valuation, patience)))
    }

    fn learn(&mut self, world: &World, tuning: &Tuning, purpose: Purpose, fate: Fate, example: Example) {
        let terms = &world.terms;
        match (purpose, &mut self.fragility) {
            (Purpose::Search, _) => {
                let has_input = example.values.iter().any(|it| !is_luck(terms, it.0));
                self.has_input |= has_input;
                match fate {
                    Fate::Hit => _ = self.hit.get_or_insert(example),
                    Fate::Miss => _ = self.miss.get_or_insert(example),
                    Fate::Excluded | Fate::Unknown => {}
                }
                if !self.has_input {
                    self.begin_explaining(terms);
                }
            }
            (Purpose::AllInputs, _) if fate == Fate::Miss => self.begin_explaining(terms),
            (Purpose::AllInputs, _) => self.miss = None,
            (Purpose::Explanation(question), fragility) => {
                fragility.iter_mut().for_each(|it| it.learn(world, tuning, &question, fate, &example));
            }
        }
    }

    fn begin_explaining(&mut self, terms: &Terms) {
        let both = self.hit.clone().zip(self.miss.clone());
        self.fragility = both.map(|(hit, miss)| Fragility::new(terms, hit, miss, self.input.clone()));
    }

    /// `fragile`, if that is proved, after the runs that it takes to explain it.
    fn verdict(&mut self, executor: &mut Executor<'_, S>) -> Option<Verdict> {
        let (tuning, start) = (executor.tuning, self.spent);
        let wants_more = |it: &Fragility, spent: u64| match it.samples() {
            0 => true,
            few if few < tuning.concrete_samples[0] => spent < tuning.last_concrete_work,
            _ => spent < tuning.tightening_work && !it.has_tight_odds(),
        };
        while wants_more(self.fragility.as_ref()?, self.spent - start) && self.step(executor) {}
        self.known(&executor.engine.world.terms)
    }

    /// The same, with what is known of it so far.
    fn known(&self, terms: &Terms) -> Option<Verdict> {
        Some(Verdict::Fragile(self.witness(terms)?, Box::new(self.fragility.as_ref()?.explanation(terms))))
    }
}
