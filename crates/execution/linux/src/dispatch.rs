//! Running a path: each event of the machine goes to the part of the system that owns it.

use std::ops::Range;

use surely_ir::Draw;
use surely_machine::{
    Address, Base, Effect, Engine, Event, Fault, Hook, Outcome, Path, Race, Resource, Stop,
};

use crate::goal::Turn;
use crate::guest::stack::{has_survived, is_watched, watch_array};
use crate::guest::{Continuation, Ending, Guest, Handled, Phase, Stage, Stub, unsupported};
use crate::kernel::tasks::{End, FIRST, Status, TIME, end_head};
use crate::kernel::{Kernel, alarm, process, signal, this_moment};
use crate::libc::{Libc, MODELS, Model, indirect};
use crate::objects::RecentCode;
use crate::runtime::{Runtime, sanitizer};
use crate::scheduling::spawn;
use crate::startup::{phase, replace, vdso};
use crate::trap::Trap;
use crate::{Linux, State, cpu, fault, goal, kernel, libc, rehearsal, shortcut, state};

pub(crate) struct Dispatcher<'a, 'w> {
    pub linux: &'a Linux,
    pub path: &'a mut Path<State>,
    pub engine: &'a mut Engine<'w>,
}

impl<'w> Dispatcher<'_, 'w> {
    fn split(&mut self) -> (Guest<'_, 'w>, Kernel<'_>, &mut Libc, &mut Runtime) {
        state::split(self.linux, self.path, self.engine)
    }

    /// Runs until the machine has taken `limit` steps, or the search must hear of something.
    pub fn run(&mut self, limit: u64) -> Outcome {
        let outcome = self.advance(limit).unwrap_or_else(Outcome::from);
        let (guest, kernel, ..) = self.split();
        kernel.clocks.pause(&this_moment(&guest));
        outcome
    }

    fn advance(&mut self, limit: u64) -> Result<Outcome, Stop> {
        loop {
            // A system call or a model may take far longer than an instruction, or may have been cut short.
            self.engine.check_interrupt()?;
            let (guest, kernel, libc, _) = &mut self.split();
            let step = if guest.lifecycle.stage == Stage::SettingUp && guest.machine.steps() < limit {
                goal::set_up(guest, &mut libc.heap)
            } else if kernel.tasks.may_have_signal && can_take_signal(kernel) {
                let is_at_start = guest.machine.memory.pages.log().is_some_and(|log| !log.is_in_tail());
                signal::take_signal(guest, kernel, is_at_start && !kernel.tasks.step.is_alone)
            } else {
                run_with_shortcuts(guest, kernel, libc, limit).and_then(|event| self.handle(event))
            };
            let ending = match step {
                Err(Stop::Fault(fault)) => self.fault(fault)?,
                other => other?,
            };
            if let Some(outcome) = ending.map(|ending| self.end(ending)).transpose()?.flatten() {
                return Ok(outcome);
            }
            let tasks = &self.path.state.system.tasks;
            if tasks.step.is_alone && !tasks.is_alone() {
                return Ok(Outcome::Yielded);
            }
        }
    }

    /// What the search must hear of an ending, if anything.
    fn end(&mut self, ending: Ending) -> Result<Option<Outcome>, Stop> {
        let Self { linux, path, engine } = self;
        let tasks = &mut path.state.system.tasks;
        let is_child = tasks.task().group != FIRST;
        let end = match ending {
            Ending::NotGiven(file) => return Err(rehearsal::reason(linux, path, engine, file)),
            Ending::Replaced(command) => {
                return replace::replace(linux, path, engine, &command).map(|()| Some(Outcome::Yielded));
            }
            Ending::Started(spawned) => {
                spawn::start(linux, path, engine, spawned);
                let (_, kernel, ..) = &mut self.split();
                process::lend_memory(kernel, spawned.thread);
                return Ok(Some(Outcome::Yielded));
            }
            Ending::Exited(_) | Ending::Killed(_) | Ending::Reported(_)
                if is_child && linux.instrumentation().has_sanitizer() =>
            {
                return unsupported("the end of a child under a sanitizer");
            }
            Ending::Exited(status) if is_child => End::Exited(status),
            Ending::Killed(signal) if is_child => End::Killed(signal),
            _ => {
                let is_outlived = matches!(ending, Ending::Exited(_) | Ending::Killed(_))
                    && tasks.threads.values().any(|task| task.group != FIRST)
                    && linux.script().has_goal_for_children();
                let (guest, _, libc, runtime) = &mut self.split();
                return match goal::judge(guest, &libc.heap, runtime, ending)? {
                    Outcome::Miss if is_outlived => unsupported("a child that outlives the first process"),
                    outcome => Ok(Some(outcome)),
                };
            }
        };
        tasks.task_mut().status = Status::Dying(end);
        Ok(Some(Outcome::Yielded))
    }

    fn handle(&mut self, event: Event) -> Handled {
        let (guest, kernel, libc, runtime) = &mut self.split();
        let may_end = matches!(event, Event::SystemCall | Event::StrangeTarget(_) | Event::Spinning)
            || matches!(event, Event::Hook(hook) if Trap::of(hook).1);
        if may_end && !has_survived(guest)? {
            return Err(Fault::Memory.into());
        }
        if may_end && let Some(ending) = alarm::check(guest, kernel)? {
            return Ok(Some(ending));
        }
        match event {
            Event::OutOfFuel => {
                return alarm::check_long_run(guest, kernel).map(|()| Some(Ending::Judged(Outcome::Paused)));
            }
            Event::Spinning => return alarm::spin(kernel).map(Some),
            Event::SystemCall => return kernel::system_call(guest, kernel),
            Event::Hook(hook) if kernel.tasks.step.is_controlled => return self.hook_in_step(hook),
            Event::Hook(hook) => return self.hook(hook),
            Event::LeftLibrary(transfer) => phase::leave_library(
                guest,
                kernel,
                &mut libc.environment,
                &mut RecentCode::default(),
                transfer,
            )?,
            Event::Identify => cpu::identify(guest)?,
            Event::Draw(Draw::Cycles, width) => {
                kernel.tasks.begin_head(guest.machine, true)?;
                kernel.tasks.touch_all(TIME, Effect::Write);
                cpu::supply(guest, kernel, Draw::Cycles, width);
                end_head(guest.machine, false);
            }
            Event::StrangeTarget(target) if target == guest.stub(Stub::SignalReturn) => {
                return signal::return_from_handler(guest, kernel);
            }
            Event::Draw(draw, width) => cpu::supply(guest, kernel, draw, width),
            Event::StrangeTarget(target) if target == guest.stub(Stub::Return) => return self.resume(),
            Event::StrangeTarget(target) if target == guest.stub(Stub::ExitHandler) => {
                return runtime.driver.handle_exit(guest);
            }
            Event::StrangeTarget(target) => match goal::judge_transfer(guest, target)? {
                None => guest.machine.follow(guest.engine)?,
                ending => return Ok(ending),
            },
        }
        Ok(None)
    }

    /// Goes on with the model whose function has returned.
    fn resume(&mut self) -> Handled {
        let (guest, kernel, libc, runtime) = &mut self.split();
        match guest.continuation()? {
            (Continuation::Resolver(decoy), choice) => indirect::swap_choice(guest, libc, decoy, choice)?,
            (Continuation::Scanf(why), next) => libc::resume_scanf(guest, why, next)?,
            (Continuation::LocaleReader(waiting), _) => waiting.resume(guest),
            (Continuation::Calendar(conversion), fields) => conversion.resume(guest, fields)?,
            (Continuation::Interceptor, choice) => sanitizer::resume(guest, choice)?,
            (Continuation::Print(result), put) => libc::resume_print(guest, result, put)?,
            (Continuation::Driver(step), _) => {
                return runtime.driver.resume(guest, kernel, &mut libc.heap, step);
            }
        }
        Ok(None)
    }

    /// A site, and a model that makes a file or has been found to race, are the head of a step.
    fn hook_in_step(&mut self, hook: Hook) -> Handled {
        let ((trap, is_site), (guest, kernel, ..)) = (Trap::of(hook), &mut self.split());
        let (model, back) = (guest.machine.pc(), guest.machine.calls().last().map(|call| call.return_to));
        let Some(log) = guest.machine.memory.pages.log_mut() else { return self.hook(hook) };
        let makes_file = matches!(trap, Trap::Model(row) if matches!(MODELS[row].1, Model::Temporary(_)));
        if !is_site && !makes_file && !log.races().has(Race::Call(model, back)) {
            if !matches!(trap, Trap::Model(row) if matches!(MODELS[row].1, Model::Sync(_))) {
                log.begin_model(model, back);
            }
            return self.hook(hook);
        }
        kernel.tasks.begin_head(guest.machine, false)?;
        kernel.tasks.step.is_model = !is_site;
        if is_site {
            kernel.tasks.touch_all(Resource::System("script", 0), Effect::Write);
        }
        if makes_file {
            kernel::dependence::change_files(kernel);
        }
        let ending = self.hook(hook)?;
        end_head(&mut self.path.machine, false);
        Ok(ending)
    }

    /// A change of phase comes first, and leaves the machine at the hook. Then come the site and the trap.
    fn hook(&mut self, hook: Hook) -> Handled {
        let ((trap, is_site), (guest, _, libc, _)) = (Trap::of(hook), &mut self.split());
        match (trap, guest.lifecycle.phase) {
            (Trap::Entry, Phase::Loading) => phase::enter(self.linux, self.path, self.engine)?,
            (Trap::Main | Trap::Driver, Phase::Starting { .. }) => phase::begin_main(guest)?,
            _ if indirect::is_within_resolver(guest) => guest.machine.pass_hook(),
            _ => {
                if !matches!(trap, Trap::Entry | Trap::Rendezvous) {
                    watch_array(guest);
                }
                if is_site && let Turn::Interrupted(ending) = goal::visit_site(guest, &mut libc.heap)? {
                    return Ok(ending);
                }
                let ending = self.trap(trap)?;
                self.path.state.system.script.leave_site();
                return Ok(ending);
            }
        }
        Ok(None)
    }

    fn trap(&mut self, trap: Trap) -> Handled {
        let (guest, kernel, libc, runtime) = &mut self.split();
        match trap {
            Trap::Site | Trap::Entry | Trap::Main => guest.machine.pass_hook(),
            Trap::Rendezvous => phase::meet_loader(guest)?,
            Trap::StartMain => phase::expect_main(guest)?,
            Trap::Model(index) => return libc::stand_in(guest, kernel, libc, index),
            Trap::Driver => runtime.driver.start(guest, kernel, &mut libc.heap)?,
            Trap::Idle => guest.return_address().map(|back| guest.skip_call(back))?,
            Trap::Sanitizer => return runtime.sanitizer.stand_in(guest, &mut libc.heap),
            Trap::ModelledResolver => indirect::skip_resolver(guest)?,
            Trap::Resolver => indirect::start_resolver(guest)?,
            Trap::Decoy => indirect::follow_decoy(guest, libc)?,

            Trap::LongDivision => libc::long_division(guest)?,
            Trap::Realignment => cpu::skip_realignment(guest),
            Trap::VdsoRandom => vdso::decline_random(guest)?,
            Trap::Unplaceable => {
                return unsupported("an offset into a function that the C library picks as it loads");
            }
            Trap::ForeignAllocator => {
                return unsupported("seeking heap errors with another library's `malloc`");
            }
        }
        Ok(None)
    }

    fn fault(&mut self, mut fault: Fault) -> Handled {
        while let Fault::Unmodelled(address) = fault {
            match self.mark_mapped(address) {
                Err(Stop::Fault(next)) => fault = next,
                other => return other,
            }
        }
        let (guest, kernel, libc, runtime) = &mut self.split();
        if let Some(report) = runtime.sanitizer.report_of(guest, &libc.heap, fault)? {
            libc.heap.error = None;
            return Ok(Some(report.end(guest)));
        }
        fault::deliver(guest, kernel, &mut libc.heap, fault)
    }

    /// Deals with an access to an unmodelled address. Unless that fails, the access starts again.
    fn mark_mapped(&mut self, address: Option<Address>) -> Handled {
        let (guest, _, libc, _) = &mut self.split();
        match fault::chart_access(guest, &mut libc.environment, address)? {
            Some((base, offsets)) => self.step_through(base, offsets),
            None => Ok(None),
        }
    }

    /// Runs to the end of the block or the hook that the machine is in, with some unmodelled bytes accessible.
    fn step_through(&mut self, base: Base, offsets: Range<u64>) -> Handled {
        let (start, (guest, ..)) = (Address { base, offset: offsets.start }, &mut self.split());
        let was_watched = is_watched(guest, start);
        guest.machine.memory.mark_mapped(base, offsets.clone());
        let limit = guest.machine.steps() + guest.machine.fuel_for_one_block();
        let result = match guest.machine.run(guest.engine, limit) {
            Ok(Event::OutOfFuel) => Ok(None),
            event => event.and_then(|event| self.handle(event)),
        };
        // One access may run from these bytes on into others.
        let result = match result {
            Err(Stop::Fault(Fault::Unmodelled(address))) => self.mark_mapped(address),
            other => other,
        };
        let (guest, ..) = &mut self.split();
        if was_watched == is_watched(guest, start) {
            let reached = if guest.stack().has(base) && !was_watched { guest.space.reach.end() } else { 0 };
            let first = offsets.start.max(reached).min(offsets.end);
            guest.machine.memory.mark_unmodelled(base, first..offsets.end);
        }
        result
    }
}

/// A call that has been woken ends before its thread takes a signal.
fn can_take_signal(kernel: &Kernel) -> bool {
    !kernel.tasks.step.defers_signal && kernel.tasks.task().status == Status::Running
}

/// Runs the machine up to an event that no shortcut deals with.
fn run_with_shortcuts(
    guest: &mut Guest,
    kernel: &mut Kernel,
    libc: &mut Libc,
    limit: u64,
) -> Result<Event, Stop> {
    guest.machine.abstract_unwritten(guest.engine)?;
    let mut code = RecentCode::default();
    loop {
        let event = guest.machine.run(guest.engine, limit)?;
        // A path that is out of fuel pauses before it leaves the library, where others may be waiting for it.
        let has_fuel = guest.machine.steps() + 1 < limit && !guest.engine.interrupt.is_raised();
        match event {
            Event::Hook(hook) if has_fuel && shortcut::take(guest, libc, &mut code, hook).is_some() => {}
            Event::LeftLibrary(transfer) if has_fuel && guest.lifecycle.phase == Phase::Running => {
                phase::leave_library(guest, kernel, &mut libc.environment, &mut code, transfer)?
            }
            _ => return Ok(event),
        }
    }
}
