//! The system around the machine: it deals with each event, and judges each ending by the goal.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use surely_image::Image;
use surely_ir::{Draw, Transfer};
use surely_machine::{
    Address, Content, Engine, Event, Fault, Hook, Machine, Outcome, Path, Reason, Stop, System, Value, World,
};
use surely_problem::Problem;
use surely_script::Script;
use surely_term::Domain;

use crate::abi::{Abi, Registers};
use crate::clock::{self, Clock};
use crate::files::{Files, Known};
use crate::fuzzing::Runtime;
use crate::layout::{Layout, check_pin};
use crate::process::{Phase, Stage};
use crate::scripted::Turn;
use crate::stack::Stack;
use crate::syscall::{PROCESS_IDS, signal};
use crate::task::{Task, unsupported};
use crate::trap::Trap;
use crate::{Error, HeapError, Luck, Process, Settings, Stances, boundary, exec};

/// One program, with one question about it.
pub struct Linux {
    world: World,
    pub(crate) settings: Settings,
    pub(crate) abi: &'static Abi,
    pub(crate) registers: Registers,
    pub(crate) is_musl: bool,
    pub(crate) layout: Layout,
    pub(crate) files: Files,
    pub(crate) stack: OnceLock<Stack>,
    /// What the loader wrote to its standard error.
    pub(crate) loader_output: Mutex<Vec<u8>>,
    pub(crate) loader_failure: OnceLock<Error>,
}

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

impl Linux {
    /// Checks a problem against its program.
    pub fn new(problem: &Problem, image: Arc<Image>) -> Result<Self, Error> {
        let abi =
            Abi::of(&image).map_err(|error| Error::Program(format!("cannot use the program: {error}")))?;
        let stances = Stances::new(problem.stances.clone());
        let is_musl = boundary::uses_musl(&image);
        let processor = surely_lift::processor(abi.architecture);
        let registers = Registers::new(abi, &*processor);
        let world = World::new(processor, stances.source(Luck::Uninit), stances.source(Luck::Undefined));
        for (name, luck, domain) in [
            ("canary", Luck::Canary, exec::canaries(&world, is_musl)),
            ("uninit", Luck::Uninit, Domain::full(8)),
            ("time", Luck::Time, clock::calendar(&world)),
            ("pid", Luck::Pid, PROCESS_IDS),
            ("random", Luck::Random, Domain::full(8)),
            ("undefined", Luck::Undefined, Domain::full(1)),
        ] {
            check_pin(name, stances.pin(luck), domain)?;
        }
        let settings = Settings::new(problem, image, abi, &world)?;
        let pages = exec::span(&settings.image);
        let fixed_at = (!settings.image.is_position_independent()).then_some(pages.start);
        Ok(Self {
            layout: Layout::new(&abi.windows, stances, pages.end - pages.start, fixed_at)?,
            files: Files::new(&settings),
            world,
            settings,
            abi,
            registers,
            is_musl,
            stack: OnceLock::new(),
            loader_output: Mutex::default(),
            loader_failure: OnceLock::new(),
        })
    }

    /// The tables that all paths of this process share.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The problem, and what its runs have found to report.
    pub fn script(&self) -> &Script {
        &self.settings.script
    }

    /// The path and the image of the file that has this id, and whether it is the C library.
    pub fn file(&self, id: usize) -> Option<(PathBuf, Arc<Image>, bool)> {
        let known = self.files.get(id);
        Some((known.path.clone(), known.image.clone()?, known.is_c_library && known.file.is_library))
    }

    /// Why the loader gave up before the program began, if it did.
    pub fn loader_failure(&self) -> Option<&Error> {
        self.loader_failure.get()
    }

    /// Whether `strcmp` and its kin return the difference of two bytes. If not, only their sign is modelled.
    pub(crate) fn comparisons_subtract(&self) -> bool {
        self.is_musl || self.abi.comparisons_subtract
    }

    /// What `malloc` promises.
    pub(crate) fn block_alignment(&self) -> u64 {
        if self.is_musl { 16 } else { self.abi.block_alignment }
    }

    /// Whether the machine is in the code of the loader, which is the first file after the program.
    pub(crate) fn is_in_loader(&self, machine: &Machine) -> bool {
        self.file_at(machine, machine.pc()).is_some_and(|(known, _)| known.file.id == 1)
    }

    /// Whether a callee may be the function of a TLS descriptor, which keeps every register. Nothing else
    /// calls glibc's loader without going through a stub.
    fn is_descriptor(&self, machine: &Machine, callee: Address) -> bool {
        let content = machine.memory.segment(callee).map(|segment| &segment.content);
        !self.is_musl && matches!(content, Some(Content::File { file, .. }) if file.id == 1)
    }

    /// The file whose code is at an address, and the offset in it.
    pub(crate) fn file_at(&self, machine: &Machine, address: Address) -> Option<(Arc<Known>, u64)> {
        match &machine.memory.segment(address)?.content {
            Content::File { file, shift, .. } => {
                Some((self.files.get(file.id), address.offset.wrapping_add(*shift)))
            }
            _ => None,
        }
    }

    /// How many of a path's instructions count towards a limit.
    fn own_depth(&self, path: &Path<Process>) -> u64 {
        let has_begun = match path.state.shape.phase {
            Phase::Loading => false,
            Phase::Starting { main } => main.is_none(),
            Phase::Running => true,
        };
        if has_begun { path.machine.steps() - path.state.depth_origin } else { 0 }
    }
}

impl System for Linux {
    type State = Process;

    fn advance(&self, path: &mut Path<Process>, engine: &mut Engine<'_>, fuel: u64) -> Outcome {
        let limit = path.machine.steps().saturating_add(fuel);
        let mut task = Task {
            linux: self,
            world: engine.world,
            engine,
            machine: &mut path.machine,
            process: &mut path.state,
        };
        let outcome = task.advance(limit).unwrap_or_else(Outcome::from);
        self.script().outcome(&path.state.script, self.own_depth(path), outcome)
    }

    fn depth(&self, path: &Path<Process>) -> u64 {
        self.script().depth(&path.state.script, self.own_depth(path))
    }

    fn can_merge(&self, left: &Process, right: &Process) -> bool {
        left.can_merge(right)
    }

    fn merge(&self, world: &World, left: &mut Process, right: Process, selector: Value) {
        self.script().merge(world, &mut left.script, &right.script, selector);
        left.merge(world, &right, selector);
    }

    fn wants_more(&self) -> bool {
        self.script().wants_more()
    }

    fn has_goal_at(&self, machine: &Machine, address: Address) -> bool {
        let found = self.file_at(machine, address);
        found.is_some_and(|(known, offset)| {
            known.sites.get(&offset).is_some_and(|site| self.script().has_goal(site))
        })
    }

    fn detour(&self, path: &Path<Process>) -> Option<Reason> {
        path.state.shape.environment.detour(&self.world, path.facts())
    }

    fn describe(&self, path: &Path<Process>) -> String {
        let machine = &path.machine;
        let Some((file, offset)) = self.file_at(machine, machine.instruction(&self.world)) else {
            return "code that is in no file".into();
        };
        let mut callers =
            machine.calls().iter().rev().filter_map(|call| self.file_at(machine, call.return_to));
        match callers
            .find(|(caller, site)| file.file.is_library_at(offset) && !caller.file.is_library_at(*site))
        {
            Some((caller, site)) => {
                format!("{}, called from {}", file.describe(offset), caller.describe(site))
            }
            None => file.describe(offset),
        }
    }
}

impl Task<'_, '_> {
    fn advance(&mut self, limit: u64) -> Result<Outcome, Stop> {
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

    fn deal_with(&mut self, event: Event) -> Result<Option<Ending>, Stop> {
        let world = self.world;
        match event {
            Event::OutOfFuel => return Ok(Some(Ending::Judged(Outcome::Paused))),
            Event::Spinning => return Ok(Some(Ending::Judged(Outcome::Miss))),
            Event::SystemCall => return self.system_call(),
            Event::Hook(hook) => return self.hook(hook),
            Event::LeftLibrary(transfer) => self.leave_library(transfer)?,
            Event::Draw(Draw::Cycles, width) => {
                let now = self.process.clocks.read(
                    world,
                    self.linux.settings.stances.source(Luck::Time),
                    Clock::Cycles,
                );
                self.machine.supply(world, world.extract(now.whole, 0, width));
            }
            Event::Draw(Draw::Random | Draw::Undefined, width) => {
                let bytes = (0..width.div_ceil(8)).map(|index| (self.random_byte(), 8 * index));
                let random = bytes.fold(Value::Number(0), |low, (byte, at)| {
                    if at == 0 { byte } else { world.concat(byte, low, at, at + 8) }
                });
                self.machine.supply(world, world.extract(random, 0, width));
            }
            Event::StrangeTarget(target) if self.finish_resolver(target) => {}
            Event::StrangeTarget(target) if self.is_drivers(target) => return self.resume_driver(target),
            Event::StrangeTarget(target) => match self.errand_ending_at(target) {
                Some(errand) => self.resume_scanf(errand)?,
                None => match self.judge_transfer(target)? {
                    None => self.machine.follow(self.engine)?,
                    ending => return Ok(ending),
                },
            },
        }
        Ok(None)
    }

    /// Forgets what the library left behind, since the next version or processor leaves something else.
    fn leave_library(&mut self, transfer: Transfer) -> Result<(), Stop> {
        if self.process.shape.phase == (Phase::Starting { main: Some(self.machine.pc()) }) {
            return self.begin_main();
        }
        self.forget_dead_stack()?;
        // Part of a static program's start-up code lies before the boundary, and calls across it by no convention.
        let is_conventional = (self.process.shape.phase == Phase::Running
            || self.linux.settings.image.interpreter().is_some())
            && !self.linux.is_descriptor(self.machine, self.machine.last_callee());
        if transfer == Transfer::Return && is_conventional {
            self.machine.forget_registers(self.world, &self.linux.registers.scratch);
        }
        self.machine.leave_library();
        Ok(())
    }

    fn begin_main(&mut self) -> Result<(), Stop> {
        self.forget_dead_stack()?;
        self.machine.forget_registers(self.world, &self.linux.registers.unset_at_main);
        self.begin_run()?;
        self.machine.leave_library();
        self.process.shape.phase = Phase::Running;
        self.process.depth_origin = self.machine.steps();
        Ok(())
    }

    /// At the program's first instruction, when the loader is done.
    fn enter(&mut self) -> Result<(), Stop> {
        if let Some(stack) = self.linux.stack.get().filter(|stack| stack.early != stack.base) {
            self.machine.rebase(self.world, stack.early, stack.base);
        }
        self.process.shape.phase = Phase::Starting { main: None };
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
            Trap::Allocator(function) => return self.allocator(function),
            Trap::String(function) => return self.string_function(function),
            Trap::CheckedString(function) => return self.checked_string_function(function),
            Trap::Scanf(text) => return self.scanf(text),
            Trap::Number(parser) => return self.parse_number(parser),
            Trap::LongDivision => return self.long_division(),
            Trap::ModelledResolver => return self.skip_resolver(),
            Trap::Runtime(function) => return self.fuzzer_function(function),
            Trap::Decoy => return self.follow_decoy(),
            Trap::Resolver => self.start_resolver()?,
            Trap::StartMain if self.process.shape.phase == (Phase::Starting { main: None }) => {
                self.expect_main()?
            }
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

    fn fault(&mut self, fault: Fault) -> Result<Option<Ending>, Stop> {
        let signal = match fault {
            Fault::Processor(surely_ir::Fault::Division) => signal::FPE,
            Fault::Processor(surely_ir::Fault::Illegal) => signal::ILL,
            Fault::Processor(surely_ir::Fault::Breakpoint) => signal::TRAP,
            // Where there is a link register, this is a misaligned access.
            Fault::Processor(surely_ir::Fault::Protection) if self.linux.registers.link.is_some() => {
                signal::BUS
            }
            Fault::Processor(surely_ir::Fault::Protection) | Fault::Memory => signal::SEGV,
            Fault::Block => {
                let error = self.heap_error();
                self.process.heap.error = Some(error);
                return Ok(Some(Ending::Misused(error)));
            }
            Fault::Uncharted(address) => {
                self.check_variable_length(address)?;
                let Some((stack, address)) =
                    self.linux.stack.get().zip(address).filter(|(stack, at)| stack.base == at.base)
                else {
                    return Err(
                        Reason::new("an access falls where only some systems have something mapped").into()
                    );
                };
                if self.extend_stack(stack, address)? {
                    return Ok(None);
                }
                signal::SEGV
            }
        };
        self.process.death.fault = Some(fault);
        self.force_signal(signal).map(Some)
    }
}
