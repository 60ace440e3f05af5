//! The system around the machine: it deals with each event, and judges each ending by the goal.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use surely_ir::{BinaryOp, Draw, Transfer};
use surely_machine::{
    Address, Content, Engine, Event, Fault, Machine, Outcome, Path, Reason, Source, Stop, System, Value,
    World,
};
use surely_term::Domain;

use crate::abi::{Abi, Registers};
use crate::clock::{self, Clock};
use crate::files::{Files, Known};
use crate::layout::{Layout, check_pin};
use crate::process::Phase;
use crate::stack::Stack;
use crate::syscall::{PROCESS_IDS, signal};
use crate::task::{Task, unsupported};
use crate::trap::Trap;
use crate::{Error, Goal, INPUT, Input, Luck, Process, Settings, exec};

/// Where a transfer must land to count as a hijack.
const MARKER: u64 = 0xdead_beef;

/// One program, with one question about it.
pub struct Linux {
    world: World,
    pub(crate) settings: Settings,
    pub(crate) abi: &'static Abi,
    pub(crate) registers: Registers,
    pub(crate) layout: Layout,
    pub(crate) files: Files,
    pub(crate) stack: OnceLock<Stack>,
    /// What the loader wrote to its standard error.
    pub(crate) loader_output: Mutex<Vec<u8>>,
    loader_failure: OnceLock<Error>,
}

/// How a run ends.
pub(crate) enum Ending {
    Exited(Value),
    Killed,
    AtGoal,
    Avoided,
}

impl Linux {
    /// Checks the settings against the program.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let abi = Abi::of(&settings.image)
            .map_err(|error| Error::Program(format!("cannot use the program: {error}")))?;
        let stances = settings.stances;
        let processor = surely_lift::processor(abi.architecture);
        let registers = Registers::new(abi, &*processor);
        let world = World::new(processor, stances.source(Luck::Uninit), stances.source(Luck::Undefined));
        for (name, luck, domain) in [
            ("canary", Luck::Canary, exec::canaries(&world)),
            ("uninit", Luck::Uninit, Domain::full(8)),
            ("time", Luck::Time, clock::calendar(&world)),
            ("pid", Luck::Pid, PROCESS_IDS),
            ("random", Luck::Random, Domain::full(8)),
            ("undefined", Luck::Undefined, Domain::full(1)),
        ] {
            check_pin(name, stances.pin(luck), domain)?;
        }
        let pages = exec::span(&settings.image);
        let fixed_at = (!settings.image.is_position_independent()).then_some(pages.start);
        Ok(Self {
            layout: Layout::new(&abi.windows, stances, pages.end - pages.start, fixed_at)?,
            files: Files::new(&settings),
            world,
            settings,
            abi,
            registers,
            stack: OnceLock::new(),
            loader_output: Mutex::default(),
            loader_failure: OnceLock::new(),
        })
    }

    /// The tables that all paths of this process share.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// How many bytes standard input holds.
    pub fn input_length(&self) -> usize {
        match &self.settings.input {
            Input::Controlled(length) => *length,
            Input::Given(bytes) => bytes.len(),
        }
    }

    /// One byte of standard input.
    pub fn input_byte(&self, index: usize) -> Value {
        match &self.settings.input {
            Input::Controlled(_) => self.world.draw(
                Source { tags: INPUT, pinned: None },
                || format!("input[{index}]"),
                8,
                Domain::full(8),
            ),
            Input::Given(bytes) => Value::Number(bytes[index].into()),
        }
    }

    /// Why the loader gave up before the program began, if it did.
    pub fn loader_failure(&self) -> Option<&Error> {
        self.loader_failure.get()
    }

    /// Whether the machine is in the code of the loader, which is the first file after the program.
    pub(crate) fn is_in_loader(&self, machine: &Machine) -> bool {
        self.file_at(machine, machine.pc()).is_some_and(|(known, _)| known.file.id == 1)
    }

    /// The file whose code is at an address, and the offset in it.
    fn file_at(&self, machine: &Machine, address: Address) -> Option<(Arc<Known>, u64)> {
        match &machine.memory.segment(address)?.content {
            Content::File { file, shift, .. } => {
                Some((self.files.get(file.id), address.offset.wrapping_add(*shift)))
            }
            _ => None,
        }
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
        loop {
            let step = match task.machine.run(task.engine, limit) {
                Ok(Event::OutOfFuel) => return Outcome::Paused,
                Ok(event) => task.deal_with(event),
                Err(stop) => Err(stop),
            };
            let step = match step {
                Err(Stop::Fault(fault)) => task.fault(fault),
                other => other,
            };
            match step.and_then(|ending| ending.map(|ending| task.judge(ending)).transpose()) {
                // A system call or a model may take far longer than an instruction.
                Ok(None) if task.engine.interrupt.is_raised() => return Outcome::Paused,
                Ok(None) => {}
                Ok(Some(true)) => return Outcome::Hit,
                Ok(Some(false)) => return Outcome::Miss,
                Err(Stop::Fork(fork)) => return Outcome::Forked(fork),
                Err(Stop::Unexplored(reason)) => return Outcome::Unexplored(*reason),
                Err(Stop::GaveUp(gave_up)) => return Outcome::GaveUp(gave_up),
                Err(Stop::Fault(_)) => {
                    return Outcome::Unexplored(Reason::new("a fault arose while another was dealt with"));
                }
            }
        }
    }

    fn depth(&self, path: &Path<Process>) -> u64 {
        let has_begun = match path.state.shape.phase {
            Phase::Loading => false,
            Phase::Starting { main } => main.is_none(),
            Phase::Running => true,
        };
        if has_begun { path.machine.steps() - path.state.depth_origin } else { 0 }
    }

    fn can_merge(&self, left: &Process, right: &Process) -> bool {
        left.shape == right.shape
    }

    fn merge(&self, world: &World, left: &mut Process, right: Process, selector: Value) {
        left.merge(world, &right, selector);
    }

    fn describe(&self, path: &Path<Process>) -> String {
        let machine = &path.machine;
        let Some((file, offset)) = self.file_at(machine, machine.instruction(&self.world)) else {
            return "code that is in no file".into();
        };
        let mut callers =
            machine.calls().iter().rev().filter_map(|call| self.file_at(machine, call.return_to));
        match callers.find(|(caller, _)| file.file.is_library && !caller.file.is_library) {
            Some((caller, site)) => {
                format!("{}, called from {}", file.describe(offset), caller.describe(site))
            }
            None => file.describe(offset),
        }
    }
}

impl Task<'_, '_> {
    fn deal_with(&mut self, event: Event) -> Result<Option<Ending>, Stop> {
        let world = self.world;
        match event {
            Event::OutOfFuel => {}
            Event::Spinning => return Ok(Some(Ending::Avoided)),
            Event::SystemCall => return self.system_call(),
            Event::Hook(hook) => return self.trap(Trap::of(hook)),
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
            Event::StrangeTarget(target) => {
                if matches!(self.linux.settings.goal, Goal::Hijack)
                    && self.compare(target, BinaryOp::Equal, Value::Number(MARKER))?
                {
                    return Ok(Some(Ending::AtGoal));
                }
                self.machine.follow(self.engine)?;
            }
        }
        Ok(None)
    }

    /// Forgets what the library left behind, since the next version or processor leaves something else.
    fn leave_library(&mut self, transfer: Transfer) -> Result<(), Stop> {
        if self.process.shape.phase == (Phase::Starting { main: Some(self.machine.pc()) }) {
            return self.begin_main();
        }
        self.forget_dead_stack()?;
        if transfer == Transfer::Return {
            self.machine.forget_registers(self.world, &self.linux.registers.scratch);
        }
        self.machine.leave_library();
        Ok(())
    }

    fn begin_main(&mut self) -> Result<(), Stop> {
        self.forget_dead_stack()?;
        self.machine.forget_registers(self.world, &self.linux.registers.unset_at_main);
        self.machine.leave_library();
        self.process.shape.phase = Phase::Running;
        self.process.depth_origin = self.machine.steps();
        Ok(())
    }

    fn trap(&mut self, trap: Trap) -> Result<Option<Ending>, Stop> {
        let phase = self.process.shape.phase;
        match trap {
            Trap::Goal => return Ok(Some(Ending::AtGoal)),
            Trap::Avoid => return Ok(Some(Ending::Avoided)),
            Trap::Unplaceable => {
                return unsupported("an offset into a function that the C library picks as it loads");
            }
            Trap::Allocator(function) => return self.allocator(function).map(|()| None),
            Trap::String(function) => return self.string_function(function).map(|()| None),
            Trap::Resolver => {
                let back = self.return_address()?;
                self.finish_call(back, self.machine.pc().plus(1).into());
                return Ok(None);
            }
            Trap::Entry if phase == Phase::Loading => {
                if let Some(stack) = self.linux.stack.get().filter(|stack| stack.early != stack.base) {
                    self.machine.rebase(self.world, stack.early, stack.base);
                }
                self.process.shape.phase = Phase::Starting { main: None };
                self.process.depth_origin = self.machine.steps();
            }
            Trap::StartMain if phase == (Phase::Starting { main: None }) => {
                self.process.shape.phase = Phase::Starting { main: self.argument(0)?.as_address() };
            }
            Trap::Main if matches!(phase, Phase::Starting { .. }) => self.begin_main()?,
            Trap::Getenv => self.check_getenv()?,
            Trap::Entry | Trap::StartMain | Trap::Main => {}
        }
        self.machine.pass_hook();
        Ok(None)
    }

    /// Lets the C library see an empty environment, but nobody else unless the user says that it is.
    fn check_getenv(&mut self) -> Result<(), Stop> {
        let back = self.return_address()?;
        let is_own_call = match self.linux.file_at(self.machine, back) {
            Some((caller, _)) if caller.file.is_library => caller.is_c_library,
            Some((caller, _)) => caller.is_c_library && self.process.shape.phase != Phase::Running,
            None => false,
        };
        if is_own_call || self.linux.settings.env_unset {
            return Ok(());
        }
        let name = self.argument(0)?;
        let name =
            self.string(name)?.map_or(String::new(), |name| format!(" {}", String::from_utf8_lossy(&name)));
        let reason = Reason::new(format!("the program asks for the environment variable{name}"));
        Err(reason.remedy("--pin env=unset gives it an empty environment").into())
    }

    fn fault(&mut self, fault: Fault) -> Result<Option<Ending>, Stop> {
        let signal = match fault {
            Fault::Processor(surely_ir::Fault::Division) => signal::FPE,
            Fault::Processor(surely_ir::Fault::Illegal) => signal::ILL,
            Fault::Processor(surely_ir::Fault::Breakpoint) => signal::TRAP,
            Fault::Processor(surely_ir::Fault::Protection) | Fault::Memory => signal::SEGV,
            Fault::Block => {
                return Err(Reason::new(
                    "what follows an access outside a live heap block depends on the allocator",
                )
                .into());
            }
            Fault::Uncharted(address) => {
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
        self.force_signal(signal).map(Some)
    }

    /// Whether an ending is a hit.
    fn judge(&mut self, ending: Ending) -> Result<bool, Stop> {
        let status_is = |status: Value, op, wanted: u8| {
            self.world.binary(op, 8, self.world.extract(status, 0, 8), Value::Number(wanted.into()))
        };
        if self.is_loader() && matches!(ending, Ending::Exited(_)) {
            let output = String::from_utf8_lossy(&self.linux.loader_output.lock()).trim().to_owned();
            if !output.is_empty() {
                self.linux
                    .loader_failure
                    .get_or_init(|| Error::Loader(format!("the program's loader gave up: {output}")));
            }
        }
        match (ending, &self.linux.settings.goal) {
            (Ending::AtGoal, _) | (Ending::Killed, Goal::Crash) => Ok(true),
            (Ending::Exited(status), Goal::Exit(wanted)) => {
                self.machine.decide(self.engine, status_is(status, BinaryOp::Equal, *wanted))
            }
            (Ending::Exited(status), Goal::ExitNonzero) => {
                self.machine.decide(self.engine, status_is(status, BinaryOp::NotEqual, 0))
            }
            _ => Ok(false),
        }
    }
}
