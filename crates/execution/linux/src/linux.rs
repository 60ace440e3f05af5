//! One program as a Linux process, in the form that the search works on.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use surely_image::Image;
use surely_machine::{Address, Content, Engine, Machine, Outcome, Path, Stances, System, Value, World};
use surely_model::{Problem, ReasonKind, Source};
use surely_script::Script;
use surely_term::Domain;

use crate::abi::{Abi, Registers};
use crate::cpu::X86;
use crate::files::{Files, Known};
use crate::layout::{Layout, check_pin};
use crate::process::Phase;
use crate::stack::Stack;
use crate::syscall::PROCESS_IDS;
use crate::task::Task;
use crate::{Error, Process, Settings, boundary, environment, rejection, stack};

/// One program, with one question about it.
pub struct Linux {
    world: World,
    pub(crate) settings: Settings,
    pub(crate) abi: &'static Abi,
    pub(crate) registers: Registers,
    pub(crate) is_musl: bool,
    pub(crate) x86: Option<X86>,
    pub(crate) layout: Layout,
    pub(crate) files: Files,
    pub(crate) stack: OnceLock<Stack>,
    pub(crate) environment: environment::Common,
    /// What the loader wrote to its standard error.
    pub(crate) loader_output: Mutex<Vec<u8>>,
    pub(crate) loader_failure: OnceLock<Error>,
}

impl Linux {
    /// Checks a problem against its program.
    pub fn new(problem: &Problem, image: Arc<Image>) -> Result<Self, Error> {
        let abi =
            Abi::of(&image).map_err(|error| Error::Program(format!("cannot use the program: {error}")))?;
        let is_musl = boundary::uses_musl(&image);
        let x86 = X86::of(problem, abi, &image)?;
        let processor = surely_lift::processor_like(abi.architecture, x86.as_ref().map(|x86| x86.cpu));
        let registers = Registers::new(abi, &*processor);
        let world = World::new(processor, Stances(problem.stances.clone()));
        for (source, domain) in [
            (Source::Canary, stack::canaries(&world, is_musl)),
            (Source::Uninit, Domain::full(8)),
            (Source::Pid, PROCESS_IDS),
            (Source::Random, Domain::full(8)),
            (Source::Undefined, Domain::full(1)),
        ] {
            check_pin(source.name(), world.stances.pin(source), domain)?;
        }
        let settings = Settings::new(problem, image, abi, &world)?;
        Ok(Self {
            layout: Layout::new(&abi.windows, &settings)?,
            files: Files::new(&settings),
            world,
            settings,
            abi,
            registers,
            is_musl,
            x86,
            stack: OnceLock::new(),
            environment: Default::default(),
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

    /// The path and the image of the file that has this id, and whether it is the C library or the loader.
    pub fn file(&self, id: usize) -> Option<(PathBuf, Arc<Image>, bool)> {
        let known = self.files.get(id);
        let is_c_library = self.is_loader(id) || known.is_c_library && known.file.is_library;
        Some((known.path.clone(), known.image.clone()?, is_c_library))
    }

    /// The loader is the first file to be opened after the program.
    pub(crate) fn is_loader(&self, id: usize) -> bool {
        id == 1 && self.settings.image.interpreter().is_some()
    }

    /// Why the loader gave up before the program began, if it did.
    pub fn loader_failure(&self) -> Option<&Error> {
        self.loader_failure.get()
    }

    /// What `malloc` promises.
    pub(crate) fn block_alignment(&self) -> u64 {
        if self.is_musl { 16 } else { self.abi.block_alignment }
    }

    /// Whether the machine is in the code of the loader, which is the first file after the program.
    pub(crate) fn is_in_loader(&self, machine: &Machine) -> bool {
        self.file_at(machine, machine.pc()).is_some_and(|(known, _)| self.is_loader(known.file.id))
    }

    pub(crate) fn is_in_c_library(&self, machine: &Machine, code: Address) -> bool {
        self.file_at(machine, code).is_some_and(|(known, _)| known.is_c_library)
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

    /// Whether all the code that the machine is in is the C library's or the loader's, but for the first.
    pub(crate) fn is_starting_library(&self, machine: &Machine) -> bool {
        let mut code = machine.calls().iter().skip(1).map(|call| call.return_to).chain([machine.pc()]);
        code.all(|address| self.is_c_library_at(machine, address))
    }

    pub(crate) fn is_c_library_at(&self, machine: &Machine, address: Address) -> bool {
        self.file_at(machine, address).is_some_and(|(known, offset)| {
            self.is_loader(known.file.id) || known.is_c_library && known.file.is_library_at(offset)
        })
    }

    /// Whether the script has something to do where the machine is.
    pub(crate) fn is_at_site(&self, machine: &Machine) -> bool {
        self.file_at(machine, machine.pc()).is_some_and(|(known, offset)| known.sites.contains_key(&offset))
    }

    pub(crate) fn task<'a, 'w>(
        &'a self,
        path: &'a mut Path<Process>,
        engine: &'a mut Engine<'w>,
    ) -> Task<'a, 'w> {
        Task {
            linux: self,
            world: engine.world,
            engine,
            machine: &mut path.machine,
            process: &mut path.state,
        }
    }

    /// Advances a path, without a look at what comes of it.
    pub(crate) fn run(&self, path: &mut Path<Process>, engine: &mut Engine<'_>, fuel: u64) -> Outcome {
        let limit = path.machine.steps().saturating_add(fuel);
        let mut task = self.task(path, engine);
        let outcome = task.advance(limit).unwrap_or_else(Outcome::from);
        task.process.clocks.pause(&task.moment());
        outcome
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
        let outcome = match path.state.shape.tree.folder_loop.clone() {
            Some(folder_loop) => folder_loop.advance(self, path, engine),
            None => self.run(path, engine, fuel),
        };
        let outcome = rejection::review(self, path, engine, outcome);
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

    fn detour(&self, path: &Path<Process>) -> Option<ReasonKind> {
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
