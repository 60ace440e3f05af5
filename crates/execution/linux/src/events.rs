//! Running a path: what each event of the machine means for a process.

use surely_ir::{Draw, Transfer};
use surely_machine::{Event, Fault, Hook, Outcome, Stop, Usage, Value};
use surely_model::ReasonKind;

use crate::continuation::{Continuation, Stub};
use crate::environment::locale;
use crate::fuzzing::Runtime;
use crate::process::{Phase, Stage};
use crate::scripted::Turn;
use crate::syscall::signal;
use crate::task::{Task, unsupported};
use crate::trap::Trap;
use crate::{HeapError, cpu, vdso};

/// How a run ends, or why else the search must hear of it.
pub(crate) enum Ending {
    Exited(Value),
    /// By this signal.
    Killed(i32),
    /// Nothing is known of what comes after this.
    Misused(HeapError),
    /// The function that was called instead of `main` has returned.
    Returned,
    Judged(Outcome),
}

impl Task<'_, '_> {
    pub fn advance(&mut self, limit: u64) -> Result<Outcome, Stop> {
        loop {
            // A system call or a model may take far longer than an instruction, or may have been cut short.
            self.engine.check_interrupt()?;
            let step = if self.process.shape.stage == Stage::SettingUp && self.machine.steps() < limit {
                self.set_up()
            } else {
                self.machine.run(self.engine, limit).and_then(|event| self.deal_with(event))
            };
            let ending = match step {
                Err(Stop::Fault(fault)) => self.fault(fault)?,
                other => other?,
            };
            if let Some(ending) = ending {
                return self.judge(ending);
            }
        }
    }

    fn set_up(&mut self) -> Result<Option<Ending>, Stop> {
        if let Turn::Interrupted(ending) = self.obey(None)? {
            return Ok(ending);
        }
        self.process.shape.stage = Stage::Running;
        Ok(None)
    }

    pub fn deal_with(&mut self, event: Event) -> Result<Option<Ending>, Stop> {
        let world = self.world;
        let may_end = matches!(event, Event::SystemCall | Event::StrangeTarget(_) | Event::Spinning)
            || matches!(event, Event::Hook(hook) if Trap::of(hook).1);
        if may_end && !self.has_survived()? {
            return Err(Fault::Memory.into());
        }
        if may_end && let Some(ending) = self.check_alarm()? {
            return Ok(Some(ending));
        }
        match event {
            Event::OutOfFuel => return Ok(Some(Ending::Judged(Outcome::Paused))),
            Event::Spinning => return self.spin().map(Some),
            Event::SystemCall => return self.system_call(),
            Event::Hook(hook) => return self.hook(hook),
            Event::LeftLibrary(transfer) => self.leave_library(transfer)?,
            Event::Draw(Draw::Cycles, width) => {
                let now = self.read_cycles();
                self.machine.supply(world, world.extract(now, 0, width));
            }
            Event::Identify => cpu::identify(self)?,
            Event::Draw(Draw::Core, _) => {
                let core = cpu::number_and_node(self);
                self.machine.supply(world, core);
            }
            Event::Draw(Draw::InLoader, _) => {
                self.machine.supply(world, self.linux.is_in_loader(self.machine).into())
            }
            Event::Draw(Draw::Readiness, _) if cpu::waits_for_seed(self) => {
                self.machine.supply(world, true.into())
            }
            Event::Draw(Draw::Random | Draw::Readiness | Draw::Undefined, width) => {
                let bytes = (0..width.div_ceil(8)).map(|index| (self.random_byte(), 8 * index));
                let random = bytes.fold(Value::Number(0), |low, (byte, at)| {
                    if at == 0 { byte } else { world.concat(byte, low, at, at + 8) }
                });
                self.machine.supply(world, world.extract(random, 0, width));
            }
            Event::StrangeTarget(target) if target == self.stub(Stub::Return) => match self.continuation()? {
                (Continuation::Resolver { decoy }, choice) => self.finish_resolver(decoy, choice)?,
                (Continuation::Scanf(why), next) => self.resume_scanf(why, next)?,
                (Continuation::LocaleReader(waiting), _) => waiting.resume(self),
                (Continuation::Driver(step), _) => return self.resume_driver(step),
            },
            Event::StrangeTarget(target) if target == self.stub(Stub::ExitHandler) => {
                return self.handle_exit();
            }
            Event::StrangeTarget(target) => match self.judge_transfer(target)? {
                None => self.machine.follow(self.engine)?,
                ending => return Ok(ending),
            },
        }
        Ok(None)
    }

    /// Forgets what the library left behind, since the next version or processor leaves something else.
    pub fn leave_library(&mut self, transfer: Transfer) -> Result<(), Stop> {
        if self.process.shape.phase == (Phase::Starting { main: Some(self.machine.pc()) }) {
            return self.begin_main();
        }
        self.forget_dead_stack()?;
        // Part of a static program's start-up code lies before the boundary, and calls across it by no convention.
        // Other libraries and the loader have functions that keep more registers, such as those of TLS descriptors.
        let is_conventional = (self.process.shape.phase == Phase::Running
            || self.linux.settings.image.interpreter().is_some())
            && self.linux.is_in_c_library(self.machine, self.machine.last_return());
        if transfer == Transfer::Return && is_conventional {
            self.unpad_record();
            locale::after_setlocale(self);
            self.machine.forget_registers(self.world, &self.linux.registers.scratch);
        }
        self.machine.leave_library();
        Ok(())
    }

    fn begin_main(&mut self) -> Result<(), Stop> {
        self.forget_dead_stack()?;
        self.machine.forget_registers(self.world, &self.linux.registers.unset_at_main);
        self.begin_run()?;
        self.watch_array();
        self.machine.leave_library();
        self.process.shape.phase = Phase::Running;
        self.process.depth_origin = self.machine.steps();
        Ok(())
    }

    /// At the program's first instruction, when the loader is done.
    fn enter(&mut self) -> Result<(), Stop> {
        self.process.shape.phase = Phase::Starting { main: None };
        self.settle_stack();
        self.process.depth_origin = self.machine.steps();
        match self.linux.settings.library {
            Some(_) => self.begin_main(),
            None if self.linux.settings.has_main => Ok(()),
            None => self.begin_run(),
        }
    }

    /// A change of phase comes first, and leaves the machine at the hook. Then come the site and the trap.
    fn hook(&mut self, hook: Hook) -> Result<Option<Ending>, Stop> {
        let (trap, is_site) = Trap::of(hook);
        match (trap, self.process.shape.phase) {
            (Trap::Entry, Phase::Loading) => self.enter()?,
            (Trap::Main | Trap::Runtime(Runtime::Driver), Phase::Starting { .. }) => self.begin_main()?,
            _ if self.is_within_resolver() => self.machine.pass_hook(),
            _ => {
                if trap != Trap::Entry {
                    self.watch_array();
                }
                if is_site {
                    self.process.draws.note_effect();
                }
                if is_site
                    && self.is_in_run()
                    && let Some((file, offset)) = self.linux.file_at(self.machine, self.machine.pc())
                    && let Turn::Interrupted(ending) = self.obey(Some(&file.sites[&offset]))?
                {
                    return Ok(ending);
                }
                self.trap(trap)?;
                self.process.script.leave_site();
            }
        }
        Ok(None)
    }

    fn trap(&mut self, trap: Trap) -> Result<(), Stop> {
        match trap {
            Trap::Unplaceable => {
                return unsupported("an offset into a function that the C library picks as it loads");
            }
            Trap::ForeignAllocator => {
                return unsupported("seeking heap errors with another library's `malloc`");
            }
            Trap::Profiler => {
                return Err(ReasonKind::Profiler.into());
            }
            Trap::SetLocale => locale::before_setlocale(self)?,
            Trap::LocaleReader(reader) => return locale::before_reader(self, reader),
            Trap::VdsoRandom => return vdso::decline_random(self),
            Trap::UniformNumber => return self.uniform_number(),
            Trap::CurrentProcessor => return self.sched_getcpu(),
            Trap::Realignment => {
                cpu::skip_realignment(self);
                return Ok(());
            }
            Trap::Auxiliary => cpu::check_auxiliary(self)?,
            Trap::MakeContext => self.check_context_stack()?,
            Trap::Allocator(function) => return self.allocator(function),
            Trap::String(call) => return self.string_function(call),
            Trap::Scanf(scanner) => return self.scanf(scanner),
            Trap::Number(parser) => return self.parse_number(parser),
            Trap::LongDivision => return self.long_division(),
            Trap::ModelledResolver => return self.skip_resolver(),
            Trap::Runtime(function) => return self.fuzzer_function(function),
            Trap::Decoy => return self.follow_decoy(),
            Trap::Resolver => self.start_resolver()?,
            Trap::StartMain if self.process.shape.phase == (Phase::Starting { main: None }) => {
                self.expect_main()?
            }
            Trap::Lister(lister) => self.note_lister(lister)?,
            Trap::Temporary(function) => return self.make_temporary(function),
            Trap::Environment(function) => return self.environment_function(function),
            Trap::Site | Trap::Entry | Trap::StartMain | Trap::Main => {}
        }
        self.machine.pass_hook();
        Ok(())
    }

    /// Notes the function that the C library is told to call.
    fn expect_main(&mut self) -> Result<(), Stop> {
        let main = self.argument(0)?.as_address().map(|pointer| self.code_at(pointer));
        let settings = &self.linux.settings;
        let file = main.and_then(|main| self.linux.file_at(self.machine, main));
        if file.is_none_or(|(file, _)| !file.is_subject)
            && (settings.from.is_some() || settings.script.has_setup())
        {
            return unsupported("describing the state at a `main` that is in a library");
        }
        self.process.shape.phase = Phase::Starting { main };
        Ok(())
    }

    fn may_have_jumped_to_data(&self) -> bool {
        self.linux.settings.image.can_execute_all_it_reads()
            && self.machine.last_access().is_none_or(|(_, usage)| usage == Usage::Execute)
    }

    fn fault(&mut self, mut fault: Fault) -> Result<Option<Ending>, Stop> {
        while let Fault::Uncharted(address) = fault {
            match self.chart_access(address) {
                Err(Stop::Fault(next)) => fault = next,
                other => return other,
            }
        }
        if !self.has_survived_until(fault)? {
            fault = Fault::Memory;
        }
        if let Some(ending) = self.check_alarm()? {
            return Ok(Some(ending));
        }
        let signal = match fault {
            Fault::Processor(surely_ir::Fault::Division) => signal::FPE,
            Fault::Processor(surely_ir::Fault::Illegal) => signal::ILL,
            Fault::Processor(surely_ir::Fault::Breakpoint) => signal::TRAP,
            // Where there is a link register, this is a misaligned access.
            Fault::Processor(surely_ir::Fault::Protection) if self.linux.registers.link.is_some() => {
                signal::BUS
            }
            Fault::Memory if self.may_have_jumped_to_data() => {
                return unsupported(
                    "running data, which Linux allows a 32-bit program without `PT_GNU_STACK`,",
                );
            }
            Fault::Processor(surely_ir::Fault::Protection) | Fault::Memory => signal::SEGV,
            Fault::Block => {
                if let Some((block, _)) = self.machine.block_fault()
                    && self.follow_realloc(block)?.is_some()
                {
                    return Ok(None);
                }
                let error = self.heap_error();
                self.process.heap.error = Some(error);
                return Ok(Some(Ending::Misused(error)));
            }
            Fault::Uncharted(_) => signal::SEGV,
        };
        self.process.death.fault = Some(fault);
        self.force_signal(signal).map(Some)
    }
}
