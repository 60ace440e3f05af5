//! Running the program on one input at a time, with ordinary luck, from where it first depends on the input.

use std::collections::BTreeMap;

use surely_machine::{
    Address, Base, Concolic, Decision, Engine, Machine, Outcome, Path, Precision, Step, System, Valuation,
    Value,
};
use surely_solver::{Budget, Model, Solver};

use super::literals::literals;
use super::observer::{Block, Observer, Owner};
use super::trials::{End, Target};
use crate::cfg::is_own_code;
use crate::executor::{Executor, Retries};
use crate::strategy::distance::{Distances, FAR};

/// The instructions before the first look at the trace. A run that has left `main` is cut off only then, but
/// compiled code needs room for a few hundred.
const FIRST_FUEL: u64 = 400;

pub(super) struct Runner<'w, S> {
    engine: Engine<'w>,
    /// The input is still in terms there.
    snapshot: Path<S>,
    distances: Distances,
    /// Some code of each file that has run.
    files: BTreeMap<Base, Address>,
    /// The string constants of new blocks, each with whether it is on a way to the goal.
    literals: Vec<(Vec<u8>, bool)>,
    /// What the engine does not count.
    overhead: u64,
    /// How much of the work the scheduler has heard of, and the number by which it is divided for that.
    charged: u64,
    pub discount: f64,
}

fn owner<S: Clone + Send>(system: &dyn System<State = S>, machine: &Machine, address: Address) -> Owner {
    match is_own_code(machine, address) {
        true => Owner::Program,
        false if system.is_c_library(machine, address) => Owner::CLibrary,
        false => Owner::Library,
    }
}

impl<'w, S: Clone + Send> Runner<'w, S> {
    /// Runs a path up to its first fork on the input. With ordinary luck, there may be none.
    pub fn new(executor: &mut Executor<'_, S>, engine: Engine<'w>, mut path: Path<S>) -> Option<Self> {
        path.machine.fix_luck(engine.world, Valuation::guess(0));
        while !executor.should_stop() {
            match executor.probe(&mut path, executor.tuning.fuel, Budget::conflicts(0)).0 {
                Outcome::Paused => {}
                Outcome::Assumed(condition)
                    if path.machine.fixed(engine.world, Value::Term(condition)) != false.into() => {}
                Outcome::Forked(_) | Outcome::GaveUp(_) => {
                    let (distances, files, literals) = Default::default();
                    let (overhead, charged, discount) = (0, 0, 1.0);
                    return Some(Self {
                        engine,
                        snapshot: path,
                        distances,
                        files,
                        literals,
                        overhead,
                        charged,
                        discount,
                    });
                }
                _ => break,
            }
        }
        None
    }

    /// Tells an observer where runs begin and end.
    pub fn introduce(&mut self, executor: &mut Executor<'_, S>, observer: &mut Observer) {
        let machine = &mut self.snapshot.machine;
        let returns: Vec<_> = machine.calls().iter().map(|call| call.return_to).collect();
        observer.start_within(returns.into_iter().map(|it| {
            (it, owner(executor.system, machine, it), self.distances.ahead(executor, machine, it))
        }));
        let (mut calls, owner) = (machine.calls().iter(), |address| owner(executor.system, machine, address));
        let main =
            calls.find(|it| owner(it.callee) == Owner::Program && owner(it.return_to) == Owner::CLibrary);
        observer.end = main.map(|call| call.return_to);
    }

    /// Describes the blocks that have run for the first time, and tells whether there are any.
    fn add_blocks(
        &mut self,
        executor: &mut Executor<'_, S>,
        machine: &mut Machine,
        observer: &mut Observer,
    ) -> bool {
        let new = std::mem::take(&mut self.engine.trace.as_mut().expect("the engine is traced").new_blocks);
        for traced in &new {
            let (address, index) = (traced.address, traced.index as usize);
            let owner = owner(executor.system, machine, address);
            let distance =
                if owner == Owner::Program { self.distances.ahead(executor, machine, address) } else { FAR };
            if owner == Owner::Program
                && let mode = machine.mode(&mut self.engine).instruction_set()
                && let Some(block) = machine.peek(&mut self.engine, address, mode)
            {
                let found = literals(self.engine.world, &mut machine.memory, block, address);
                self.literals.extend(found.into_iter().map(|it| (it, distance != FAR)));
            }
            self.files.entry(address.base).or_insert(address);
            observer.blocks.resize(observer.blocks.len().max(index + 1), None);
            observer.blocks[index] = Some(Block { address, returns_to: traced.returns_to, owner, distance });
        }
        !new.is_empty()
    }

    /// Takes a step, and tells how the run has ended if it has.
    fn advance(
        &mut self,
        executor: &Executor<'_, S>,
        path: &mut Path<S>,
        fuel: u64,
        input: &Model,
    ) -> Option<End> {
        let step = Step { fuel, budget: Retries::NONE.budget(executor.tuning), precision: Precision::Exact };
        let world = self.engine.world;
        let holds = |machine: &Machine, condition| {
            input.evaluate(&world.terms, world.term(machine.fixed(world, Value::Term(condition)), 1)) == 1
        };
        match step.take(executor.system, path, &mut self.engine).0 {
            _ if executor.depth.is_some_and(|limit| executor.system.depth(path) > limit) => Some(End::Miss),
            Outcome::Paused => None,
            Outcome::Assumed(condition) if holds(&path.machine, condition) => None,
            Outcome::Hit | Outcome::Passed => Some(End::Hit),
            _ => Some(End::Miss),
        }
    }

    fn clear_trace(&mut self) {
        self.engine.trace.as_mut().expect("the engine is traced").clear();
    }
}

/// A runner, with the executor whose turn it is.
pub(super) struct Session<'a, 'w, 'e, S> {
    pub runner: &'a mut Runner<'w, S>,
    pub executor: &'a mut Executor<'e, S>,
}

impl<S: Clone + Send> Target for Session<'_, '_, '_, S> {
    fn run(&mut self, input: Model, limit: u64, observer: &mut Observer) -> End {
        let Self { runner, executor } = self;
        let (mut path, start) = (runner.snapshot.fork(), runner.engine.instructions);
        path.machine.fix_luck(runner.engine.world, Valuation::guess(0).with_input(input.clone()));
        runner.overhead += executor.tuning.work_per_input;
        observer.begin();
        let mut has_new_blocks = false;
        let end = loop {
            let done = runner.engine.instructions - start;
            let end = runner.advance(
                executor,
                &mut path,
                (done / 3).clamp(FIRST_FUEL, executor.tuning.fuel),
                &input,
            );
            has_new_blocks |= runner.add_blocks(executor, &mut path.machine, observer);
            let is_over = observer.observe(runner.engine.trace.as_ref().expect("the engine is traced"));
            runner.clear_trace();
            match end {
                Some(end) => break end,
                None if is_over => break End::Miss,
                None if done > limit => break End::Cut,
                None => {}
            }
        };
        let mut has_bound = false;
        for &code in runner.files.values().filter(|_| has_new_blocks) {
            has_bound |= executor.system.adopt_bindings(&mut runner.snapshot, &mut path, code);
        }
        // No later run will go through the loader, so this one's features would mislead.
        if has_bound { self.run(input, limit, observer) } else { end }
    }

    fn trace(&mut self, input: Model, limit: u64, observer: &mut Observer) -> (Vec<Decision>, End) {
        let Self { runner, executor } = self;
        let (terms, tuning) = (&runner.engine.world.terms, executor.tuning);
        let (mut path, start, first_term) = (runner.snapshot.fork(), runner.engine.instructions, terms.len());
        runner.engine.concolic = Some(Concolic::new(terms, input.clone()));
        let end = loop {
            let end = runner.advance(executor, &mut path, 2 * FIRST_FUEL, &input);
            runner.add_blocks(executor, &mut path.machine, observer);
            runner.clear_trace();
            let decisions = runner.engine.concolic.as_ref().map_or(0, |it| it.decisions.len());
            let is_long = terms.len() - first_term > tuning.most_traced || decisions > tuning.most_traced;
            match end {
                Some(end) => break end,
                None if is_long || runner.engine.instructions - start > limit => break End::Cut,
                None => {}
            }
        };
        let decisions = runner.engine.concolic.take().map(|it| it.decisions).unwrap_or_default();
        runner.overhead +=
            tuning.work_per_input + (decisions.len() + (terms.len() - first_term) / 8) as u64 / 4;
        (decisions, end)
    }

    fn take_literals(&mut self) -> Vec<(Vec<u8>, bool)> {
        std::mem::take(&mut self.runner.literals)
    }

    fn solver(&mut self) -> &mut Solver {
        &mut self.runner.engine.solver
    }

    /// Its queries have large circuits for their few conflicts, and so count double.
    fn work(&self) -> u64 {
        let Runner { engine, overhead, .. } = &*self.runner;
        overhead
            + 2 * engine.solving_work()
            + engine.instructions / self.executor.tuning.traced_instructions_per_work
    }

    fn spend(&mut self, work: u64) {
        self.runner.overhead += work;
    }

    fn should_stop(&mut self) -> bool {
        let due = ((self.work() - self.runner.charged) as f64 / self.runner.discount) as u64;
        self.runner.charged += (due as f64 * self.runner.discount) as u64;
        self.executor.worker.charge(due);
        self.executor.counts.instructions = self.runner.engine.instructions;
        self.executor.should_stop()
    }
}
