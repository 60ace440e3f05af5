//! Running a script's steps on one path.

use surely_ir::{BinaryOp, Transfer, Width};
use surely_machine::{Address, Engine, Machine, Outcome, Stop, Value};
use surely_model::{Goal, ReasonKind};

use crate::evaluate::{Known, not_the_programs};
use crate::formula::Id;
use crate::names::{Location, draw};
use crate::script::{Step, Write};
use crate::state::Store;
use crate::{Script, Site, State};

/// Where a transfer must land to count as a hijack.
const MARKER: u64 = 0xdead_beef;

/// One path while a script works on it.
pub struct Run<'a, 'w> {
    /// What is run.
    pub script: &'a Script,
    /// The thread's means.
    pub engine: &'a mut Engine<'w>,
    /// The path's machine.
    pub machine: &'a mut Machine,
    /// The script's part of the path.
    pub state: &'a mut State,
    /// What is added to a link-time address to give the address in this run.
    pub image_base: Value,
}

/// What a script asks of the platform. Unless it is done or has left, it goes on when it is run again.
#[derive(Debug)]
pub enum Flow {
    /// It is through. At a site it stays so until [`State::leave_site`].
    Done,
    /// It has gone round a loop, which counts as an instruction: look at the fuel.
    Looped,
    /// The search must hear of this.
    Outcome(Outcome),
    /// Pass the address of a new buffer of this size to [`Run::supply`].
    Allocate(u64),
    /// Find out where this value leads, and pass that to [`Run::leave`].
    Leave(Transfer, Value),
}

/// Something that may be a goal, and is not a place.
#[derive(Clone, Copy, Debug)]
pub enum RunEvent<'a> {
    /// The function in which the run started has returned.
    Return,
    /// The program exits with this status.
    Exit(Value),
    /// The program is killed.
    Crash,
    /// A return, a call or a jump goes to this value, which is not plainly code.
    Transfer(Value),
    /// In the runs where this bit is set, this one of [`Script::texts_to_print`] has just been completed.
    Print(&'a [u8], Value),
    /// The program misuses the heap.
    HeapError,
    /// Each of its threads waits for ever.
    Deadlock,
}

impl Run<'_, '_> {
    /// Goes on with the set-up, and the assumptions that follow it.
    pub fn set_up(&mut self) -> Result<Flow, Stop> {
        let flow = self.steps(&self.script.setup)?;
        if matches!(flow, Flow::Done) {
            self.state.leave_site();
        }
        Ok(flow)
    }

    /// Goes on with what is to be done at the site that the machine is at.
    pub fn visit(&mut self, site: &Site) -> Result<Flow, Stop> {
        while let Some(&routine) = site.routines.get(self.state.position.routine) {
            match self.steps(&self.script.routines[routine].steps)? {
                Flow::Done => self.state.position.routine += 1,
                other => return Ok(other),
            }
            self.state.position.step = 0;
        }
        Ok(Flow::Done)
    }

    /// After [`Flow::Allocate`], in the set-up or else at this site.
    pub fn supply(&mut self, site: Option<&Site>, buffer: Value) {
        let (script, position) = (self.script, &mut self.state.position);
        let steps =
            site.map_or(&script.setup, |site| &script.routines[site.routines[position.routine]].steps);
        if let Step::Allocate { to, .. } = steps[position.step] {
            self.state.cells.insert(to, buffer);
            position.step += 1;
        }
    }

    /// After [`Flow::Leave`].
    pub fn leave(&mut self, transfer: Transfer, target: Address) {
        self.state.leave_site();
        self.engine.instructions += 1;
        if transfer == Transfer::Return { self.machine.return_to(target) } else { self.machine.jump(target) }
    }

    /// Whether the runs meet a goal by this.
    pub fn is_hit(&mut self, event: RunEvent) -> Result<bool, Stop> {
        let world = self.engine.world;
        let status_is = |status, op, wanted: u8| {
            world.binary(op, 8, world.extract(status, 0, 8), Value::Number(wanted.into()))
        };
        for event_goal in &self.script.event_goals {
            let happens = match (event, &event_goal.goal) {
                (RunEvent::Return, Goal::Return) | (RunEvent::Crash, Goal::Crash) => true.into(),
                (RunEvent::HeapError, Goal::HeapError) | (RunEvent::Deadlock, Goal::Deadlock) => true.into(),
                (RunEvent::Print(text, is_complete), Goal::Print(wanted)) if text == wanted => is_complete,
                (RunEvent::Exit(status), Goal::Exit(wanted)) => status_is(status, BinaryOp::Equal, *wanted),
                (RunEvent::Exit(status), Goal::ExitNonzero) => status_is(status, BinaryOp::NotEqual, 0),
                (RunEvent::Transfer(target), Goal::Hijack) => {
                    let marker = self.script.convention.landing(MARKER);
                    world.binary(BinaryOp::Equal, world.width, target, Value::Number(marker))
                }
                _ => continue,
            };
            if self.machine.decide(self.engine, happens)? && self.holds(event_goal.condition)? {
                self.arrive(event_goal.index)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn steps(&mut self, steps: &[Step]) -> Result<Flow, Stop> {
        loop {
            while let Some(&Store { address, length, value }) = self.state.stores.front() {
                self.engine.check_interrupt()?;
                self.machine.store(self.engine, address, length, value).map_err(not_the_programs)?;
                self.state.stores.pop_front();
            }
            let Some(step) = steps.get(self.state.position.step) else { return Ok(Flow::Done) };
            self.engine.check_interrupt()?;
            if let Some(flow) = self.step(step)? {
                return Ok(flow);
            }
        }
    }

    fn step(&mut self, step: &Step) -> Result<Option<Flow>, Stop> {
        let (world, mut outcome) = (self.engine.world, None);
        match *step {
            Step::Assign(ref writes) => self.assign(writes)?,
            Step::Copy { address, ref bytes } => self.copy(address, bytes)?,
            Step::Draw(ref fresh) => {
                self.state.draws += 1;
                let counts = [fresh.statement, self.state.draws];
                let values = draw(world, fresh.belonging, &fresh.name, &counts, fresh.width, fresh.domain);
                self.state.cells.extend(fresh.cells.iter().copied().zip(values.iter().map(|it| it.0)));
            }
            Step::Allocate { size, .. } => return Ok(Some(Flow::Allocate(size))),
            Step::Goto { condition, to } => {
                if self.holds(condition)? {
                    return Ok(self.go_to(to));
                }
            }
            Step::Leave { transfer, target } => {
                return Ok(Some(Flow::Leave(transfer, self.evaluate(target)?)));
            }
            Step::Stop => outcome = Some(Outcome::Miss),
            Step::Assume(condition) => {
                let condition = world.term(self.evaluate(condition)?, 1);
                let condition = self.machine.specified(self.engine, condition)?;
                outcome = (world.value(condition) != true.into()).then_some(Outcome::Assumed(condition));
            }
            Step::Watch { index, value, width } => self.watch(index, value, width)?,
            Step::Goal { index, condition } => {
                if self.holds(condition)? {
                    self.arrive(index)?;
                    self.state.has_hit = true;
                    outcome = Some(if self.script.wants_more() { Outcome::Passed } else { Outcome::Hit });
                }
            }
            Step::Avoid(condition) => outcome = self.holds(condition)?.then_some(Outcome::Miss),
            Step::Doubt { claim, reason } => self.state.doubted.add(claim, reason),
            Step::Visit { counter, most } => {
                let visits = self.state.visits.entry(counter).or_default();
                if *visits >= most {
                    return Err(ReasonKind::VisitLimit.into());
                }
                *visits += 1;
            }
        }
        self.state.position.step += 1;
        Ok(outcome.map(Flow::Outcome))
    }

    fn go_to(&mut self, step: usize) -> Option<Flow> {
        let is_loop = step <= std::mem::replace(&mut self.state.position.step, step);
        is_loop.then(|| {
            self.machine.spend_step(self.engine);
            Flow::Looped
        })
    }

    fn assign(&mut self, writes: &[Write]) -> Result<(), Stop> {
        let (mut known, mut values, mut stores) = (Known::default(), Vec::new(), Vec::new());
        for write in writes {
            let value = self.evaluate_with(write.value, &mut known)?;
            if let Location::Memory(address) = write.location {
                let address = self.evaluate_with(address, &mut known)?;
                stores.push(Store { address, length: write.width / 8, value });
            }
            values.push(value);
        }
        for (write, value) in writes.iter().zip(values) {
            match write.location {
                Location::Register(slot) => self.machine.set_register(self.engine, slot, value),
                Location::Cell(cell) => drop(self.state.cells.insert(cell, value)),
                Location::Memory(_) => {}
            }
        }
        self.state.stores = stores.into();
        Ok(())
    }

    fn copy(&mut self, address: Id, bytes: &[u8]) -> Result<(), Stop> {
        let (world, start) = (self.engine.world, self.evaluate(address)?);
        let store = |(index, chunk): (i64, &[u8])| Store {
            address: world.offset(start, 8 * index),
            length: chunk.len() as u8,
            value: Value::Number(chunk.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte))),
        };
        self.state.stores = (0..).zip(bytes.chunks(8)).map(store).collect();
        Ok(())
    }

    /// Adds the values that the path's runs give a watch. One that cannot be read adds none.
    fn watch(&mut self, index: usize, value: Id, width: Width) -> Result<(), Stop> {
        let (world, findings) = (self.engine.world, &self.script.findings);
        if !findings.lock().values[index].wants_more() {
            return Ok(());
        }
        let value = match self.evaluate(value) {
            Err(Stop::Unexplored(_)) => return Ok(()),
            other => world.term(other?, width),
        };
        let (terms, mut findings) = (&world.terms, findings.lock());
        let (values, mut constraints) = (&mut findings.values[index], self.machine.constraints.clone());
        let differs = |number: &u64| terms.ne(value, terms.constant(width, *number));
        let mut is_new = terms.all(values.found.iter().map(differs));
        while values.wants_more()
            && let Some(narrower) = self.engine.solver.assume(&constraints, is_new, self.engine.budget)?
        {
            self.engine.check_interrupt()?;
            let number = narrower.model().evaluate(terms, value);
            values.found.push(number);
            (constraints, is_new) = (narrower, differs(&number));
        }
        Ok(())
    }

    fn arrive(&self, goal: usize) -> Result<(), Stop> {
        if let Some(reason) = self.script.doubts.against_hit(self.state.doubted) {
            return Err(reason.into());
        }
        let Some(run) = self.machine.sure_run(self.engine.world) else { return Ok(()) };
        let mut findings = self.script.findings.lock();
        findings.first_hit.get_or_insert_with(|| run.clone());
        let arrivals = &mut findings.arrivals[goal];
        if arrivals.wants_more() {
            arrivals.found.push(run);
        }
        Ok(())
    }
}
