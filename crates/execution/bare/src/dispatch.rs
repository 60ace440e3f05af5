//! Running one path, and dealing with each of its events.

use surely_ir::{BinaryOp, Draw, Width, mask};
use surely_lift::{CPUID_SLOTS, Cpu, Level};
use surely_machine::{Engine, Event, Fault, Machine, Origin, Outcome, Path, Stop, Usage, Value};
use surely_model::{ReasonKind, Source};
use surely_script::{Flow, Run, RunEvent, Site};
use surely_term::Domain;

use crate::{Bare, State};

/// What ends or interrupts the path, if anything does.
type Next = Result<Option<Outcome>, Stop>;

struct Dispatcher<'a, 'w> {
    bare: &'a Bare,
    engine: &'a mut Engine<'w>,
    machine: &'a mut Machine,
    state: &'a mut State,
}

pub(crate) fn advance(
    bare: &Bare,
    path: &mut Path<State>,
    engine: &mut Engine<'_>,
    fuel: u64,
) -> Result<Outcome, Stop> {
    let limit = path.machine.steps().saturating_add(fuel);
    let mut dispatcher = Dispatcher { bare, engine, machine: &mut path.machine, state: &mut path.state };
    loop {
        match dispatcher.step(limit) {
            Ok(None) => {}
            Ok(Some(outcome)) => return Ok(outcome),
            Err(Stop::Fault(Fault::Processor(_))) => return dispatcher.end(RunEvent::Crash),
            Err(Stop::Fault(_)) => return Err(ReasonKind::LeavesCode.into()),
            Err(stop) => return Err(stop),
        }
    }
}

impl<'w> Dispatcher<'_, 'w> {
    fn run(&mut self) -> Run<'_, 'w> {
        Run {
            script: &self.bare.script,
            engine: self.engine,
            machine: self.machine,
            state: &mut self.state.script,
            image_base: Value::Number(0),
        }
    }

    fn step(&mut self, limit: u64) -> Next {
        if self.state.is_setting_up && self.machine.steps() < limit {
            return self.obey(None);
        }
        match self.machine.run(self.engine, limit)? {
            Event::OutOfFuel => return Ok(Some(Outcome::Paused)),
            Event::Hook(hook) => return self.obey(Some(&self.bare.sites[hook.0 as usize].1)),
            Event::Spinning => return Ok(Some(Outcome::Miss)),
            Event::LeftLibrary(_) => self.machine.leave_library(),
            Event::SystemCall => return Err(ReasonKind::SystemCallOnBare.into()),
            Event::Identify => self.identify()?,
            Event::Draw(Draw::InLoader, _) => self.machine.supply(self.engine.world, false.into()),
            Event::Draw(kind, width) => {
                let value = self.draw(kind, width);
                self.machine.supply(self.engine.world, value);
            }
            Event::StrangeTarget(target) => match self.judge_transfer(target)? {
                None => self.machine.follow(self.engine)?,
                ending => return Ok(ending),
            },
        }
        Ok(None)
    }

    /// Answers `cpuid` as the plainest x86-64 would.
    fn identify(&mut self) -> Result<(), Stop> {
        let world = self.engine.world;
        let leaf =
            self.machine.number(self.engine, world.extract(self.machine.get(CPUID_SLOTS[0]), 0, 32), 32)?;
        for (slot, word) in CPUID_SLOTS.into_iter().zip(Cpu::Typical(Level::Baseline).cpuid(leaf as u32, 0)) {
            self.machine.set(slot, Value::Number(word.into()));
        }
        self.machine.finish_system_call(world);
        Ok(())
    }

    /// Goes on with the script at a site, or else with the set-up.
    fn obey(&mut self, site: Option<&Site>) -> Next {
        let flow = match site {
            Some(site) => self.run().visit(site)?,
            None => self.run().set_up()?,
        };
        match flow {
            Flow::Done if site.is_none() => self.state.is_setting_up = false,
            Flow::Done => {
                self.state.script.leave_site();
                self.machine.pass_hook();
            }
            Flow::Looped => {}
            Flow::Outcome(outcome) => return Ok(Some(outcome)),
            Flow::Allocate(size) => {
                let buffer = self.allocate(size)?;
                self.run().supply(site, buffer);
            }
            Flow::Leave(transfer, target) => match self.judge_transfer(target)? {
                None => {
                    let target = self.machine.address(self.engine, target, Usage::Execute)?;
                    self.run().leave(transfer, target);
                }
                ending => return Ok(ending),
            },
        }
        Ok(None)
    }

    /// How going to a target ends the runs, if it does.
    fn judge_transfer(&mut self, target: Value) -> Next {
        if self.run().is_hit(RunEvent::Transfer(target))? {
            return Ok(Some(Outcome::Hit));
        }
        let caller = Value::Number(self.bare.layout.caller());
        let has_returned = self.bare.settings.called
            && self.machine.compare(self.engine, target, BinaryOp::Equal, caller)?;
        has_returned.then(|| self.end(RunEvent::Return)).transpose()
    }

    fn end(&mut self, event: RunEvent) -> Result<Outcome, Stop> {
        Ok(if self.run().is_hit(event)? { Outcome::Hit } else { Outcome::Miss })
    }

    fn allocate(&mut self, size: u64) -> Result<Value, Stop> {
        let (world, used) = (self.engine.world, self.state.allocated);
        let window = self.bare.layout.buffer(&mut self.state.allocated, size);
        let window = window.ok_or(ReasonKind::NoRoomForBuffers)?;
        let origin = Origin::number(Source::Heap, "buffer").at(&[used]);
        Ok(world.draw_or(origin, world.width, window, |first| first.wrapping_add(used)))
    }

    fn draw(&mut self, kind: Draw, width: Width) -> Value {
        let world = self.engine.world;
        self.state.draws += 1;
        let serial = self.state.draws;
        if kind != Draw::Cycles {
            let origin = Origin::number(Source::Random, "random").at(&[serial]);
            return world.draw(origin, width, Domain::full(width));
        }
        // The later of a fresh draw and the last reading, which keeps the order without a premise.
        let cycles = Domain { low: 0, high: mask(63), alignment: 0 };
        let (fresh, last) =
            (world.draw(Origin::number(Source::Time, "time").at(&[serial]), 64, cycles), self.state.cycles);
        self.state.cycles = world.select(64, world.binary(BinaryOp::Less, 64, fresh, last), last, fresh);
        world.extract(self.state.cycles, 0, width)
    }
}
