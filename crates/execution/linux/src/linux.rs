//! One program as a Linux process, in the form that the search works on.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use surely_image::Image;
use surely_machine::{
    Address, EarlierBlocks, Engine, Machine, Outcome, Path, Scheduler, SearchedInput, Stances, Stop, System,
    Value, World,
};
use surely_model::{Input, Problem, ReasonKind, Source};
use surely_script::Script;
use surely_term::Domain;

use crate::Instrumentation;
use crate::abi::{Abi, Registers};
use crate::cpu::X86;
use crate::crash::Trace;
use crate::crash::bounds::Variables;
use crate::dispatch::Dispatcher;
use crate::guest::layout::{Layout, check_pin};
use crate::guest::stack;
use crate::guest::stack::Stack;
use crate::kernel::PROCESS_IDS;
use crate::libc::environment;
use crate::libc::string::Orders;
use crate::objects::{Object, Objects, bindings, boundary};
use crate::scheduling::{self, Digests, Names};
use crate::summary::rejection;
use crate::{Error, Reliance, Settings, State};

/// One program, with one question about it.
pub struct Linux {
    world: World,
    pub(crate) settings: Settings,
    pub(crate) abi: &'static Abi,
    pub(crate) registers: Registers,
    pub(crate) is_musl: bool,
    pub(crate) x86: Option<X86>,
    pub(crate) layout: Layout,
    pub(crate) objects: Objects,
    pub(crate) stack: OnceLock<Stack>,
    pub(crate) environment: environment::Common,
    pub(crate) orders: Orders,
    pub(crate) variables: Variables,
    pub(crate) traces: Mutex<FxHashSet<Trace>>,
    /// What the loader wrote to its standard error.
    pub(crate) loader_output: Mutex<Vec<u8>>,
    pub(crate) loader_failure: OnceLock<Error>,
    needs_scheduler: AtomicBool,
    pub(crate) names: Names,
    pub(crate) digests: Digests,
}

/// The files that a search has read and the code that it has lifted.
pub struct Loaded {
    objects: Vec<Arc<Object>>,
    blocks: EarlierBlocks,
}

impl Linux {
    /// Checks a problem against its program.
    pub fn new(problem: &Problem, image: Arc<Image>) -> Result<Self, Error> {
        Self::with(problem, image, false)
    }

    /// The same, for a program that [needs a scheduler](Self::take_need_for_scheduler).
    pub fn scheduled(problem: &Problem, image: Arc<Image>) -> Result<Self, Error> {
        Self::with(problem, image, true)
    }

    fn with(problem: &Problem, image: Arc<Image>, is_scheduled: bool) -> Result<Self, Error> {
        let abi =
            Abi::of(&image).map_err(|error| Error::Program(format!("cannot use the program: {error}")))?;
        let is_musl = boundary::uses_musl(&image);
        let x86 = X86::of(problem, abi, &image)?;
        let processor = surely_lift::processor_like(abi.architecture, x86.as_ref().map(|x86| x86.cpu));
        let registers = Registers::new(abi, &*processor);
        let mut world = World::new(processor, Stances(problem.stances.clone()));
        world.has_threads = is_scheduled;
        if is_scheduled {
            world.bases.expect_threads();
        }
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
        let layout = Layout::new(&abi.windows, &settings, if is_musl { 16 } else { abi.block_alignment })?;
        world.bases.open_arena(layout.arena());
        if settings.instrumentation.has_asan() {
            world.bases.open_shadows();
        }
        Ok(Self {
            layout,
            objects: Objects::new(&settings),
            world,
            settings,
            abi,
            registers,
            is_musl,
            x86,
            stack: OnceLock::new(),
            environment: Default::default(),
            orders: Orders::default(),
            variables: Variables::default(),
            traces: Mutex::default(),
            loader_output: Mutex::default(),
            loader_failure: OnceLock::new(),
            needs_scheduler: AtomicBool::new(false),
            names: Names::default(),
            digests: Digests::default(),
        })
    }

    /// What another search of the same program, on the same processor, can [reuse](Self::reusing).
    pub fn into_loaded(self) -> Loaded {
        let objects = self.objects.all();
        let files = objects.iter().map(|known| Arc::clone(&known.file)).collect();
        Loaded { objects, blocks: self.world.into_blocks(files) }
    }

    /// The same, which reads and lifts only what an earlier search has not.
    pub fn reusing(mut self, Loaded { objects, blocks }: Loaded) -> Self {
        self.objects.earlier = objects;
        self.world.reuse_blocks(blocks);
        self
    }

    /// The same, whose paths keep what the report of a crash tells.
    pub fn keeping_history(mut self) -> Self {
        self.settings.keeps_history = true;
        self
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
        let known = self.objects.get(id);
        let is_c_library = known.is_loader || known.is_c_library && known.file.is_library;
        Some((known.path.clone(), known.image.clone()?, is_c_library))
    }

    /// Why the loader gave up before the program began, if it did.
    pub fn loader_failure(&self) -> Option<&Error> {
        self.loader_failure.get()
    }

    /// Whether some path has started a thread, a process or a timer since the last call. That has ended the search, since
    /// only a [scheduled](Self::scheduled) process can follow it.
    pub fn take_need_for_scheduler(&self) -> bool {
        self.needs_scheduler.swap(false, Ordering::Relaxed)
    }

    /// Whether it was made to follow those.
    pub fn is_scheduled(&self) -> bool {
        self.settings.is_scheduled
    }

    pub(crate) fn require_scheduler(&self) -> Result<(), Stop> {
        if self.settings.is_scheduled { Ok(()) } else { Err(ReasonKind::NeedsScheduler.into()) }
    }

    /// Replaces the input, for paths that go on from the [head start](crate::head_start).
    pub fn set_input(&mut self, input: Input) {
        self.settings.script.input.set(input);
    }

    /// Whether the `malloc` family is a model, though the program's own code could run.
    pub fn can_run_own_allocator(&self) -> bool {
        self.settings.models_allocator && !self.has_asan()
    }

    /// Whether the program was built with AddressSanitizer.
    pub fn has_asan(&self) -> bool {
        self.settings.instrumentation.has_asan()
    }

    /// What a fuzzer or a sanitizer has added to the program.
    pub fn instrumentation(&self) -> Instrumentation {
        self.settings.instrumentation
    }

    /// The program and the libraries that have been loaded.
    pub fn images(&self) -> Vec<Arc<Image>> {
        self.objects.all().iter().filter_map(|known| known.image.clone()).collect()
    }

    /// Has the answer list an assumption.
    pub(crate) fn rely_on(&self, reliance: impl Into<Reliance>) {
        self.settings.reliances.note(reliance.into());
    }

    pub(crate) fn machine(&self) -> surely_image::Machine {
        self.settings.image.machine()
    }

    /// Advances a path, without a look at what comes of it.
    pub(crate) fn run(&self, path: &mut Path<State>, engine: &mut Engine, fuel: u64) -> Outcome {
        let limit = path.machine.steps().saturating_add(fuel);
        match self.settings.is_scheduled {
            true => scheduling::run(self, path, engine, limit),
            false => Dispatcher { linux: self, path, engine }.run(limit),
        }
    }

    /// How many of a path's instructions count towards a limit.
    fn own_depth(&self, path: &Path<State>) -> u64 {
        path.state.process.lifecycle.depth(path.machine.steps())
    }
}

impl System for Linux {
    type State = State;

    fn advance(&self, path: &mut Path<State>, engine: &mut Engine, fuel: u64) -> Outcome {
        let outcome = match path.state.system.tree.folder_loop.clone() {
            Some(folder_loop) => {
                engine.aside(|engine| engine.exactly(|engine| folder_loop.advance(self, path, engine)))
            }
            None => self.run(path, engine, fuel),
        };
        let outcome = match outcome {
            Outcome::Unexplored(ReasonKind::NeedsScheduler) => {
                self.needs_scheduler.store(true, Ordering::Relaxed);
                engine.interrupt.raise();
                outcome
            }
            Outcome::Assumed(_) if path.state.has_company() => Outcome::Unexplored(ReasonKind::Unsupported(
                "an assumption after a thread or a process has started".into(),
            )),
            // The other threads must still be tried before this one.
            Outcome::Passed if path.state.has_company() && path.state.system.tasks.step.is_controlled => {
                Outcome::Hit
            }
            _ if !path.state.system.tasks.is_alone() => outcome,
            _ => {
                engine.aside(|engine| engine.exactly(|engine| rejection::review(self, path, engine, outcome)))
            }
        };
        let outcome = self.script().outcome(&path.state.system.script, self.own_depth(path), outcome);
        path.state.system.tasks.step.keep_fate(outcome)
    }

    fn scheduler(&self) -> Option<&dyn Scheduler<State>> {
        (self.settings.is_scheduled && self.world.stances.pin(Source::Schedule).is_none()).then_some(self)
    }

    fn depth(&self, path: &Path<State>) -> u64 {
        self.script().depth(&path.state.system.script, self.own_depth(path))
    }

    fn can_merge(&self, left: &State, right: &State) -> bool {
        left.can_merge(right)
    }

    fn merge(&self, world: &World, left: &mut State, right: State, selector: Value) {
        self.script().merge(world, &mut left.system.script, &right.system.script, selector);
        left.merge(world, &right, selector);
    }

    fn wants_more(&self) -> bool {
        self.script().wants_more()
    }

    fn has_place_goal(&self) -> bool {
        self.script().has_place_goal()
    }

    fn has_goal_at(&self, machine: &Machine, address: Address) -> bool {
        let found = self.objects.at(machine, address);
        found.is_some_and(|(known, offset)| {
            known.sites.get(&offset).is_some_and(|site| self.script().has_goal(site))
        })
    }

    fn input(&self) -> Option<&dyn SearchedInput> {
        Some(&self.script().input)
    }

    fn is_c_library(&self, machine: &Machine, address: Address) -> bool {
        self.objects.at(machine, address).is_some_and(|(known, offset)| known.is_c_library_at(offset))
    }

    fn adopt_bindings(&self, path: &mut Path<State>, later: &mut Path<State>, code: Address) -> bool {
        bindings::adopt(self, path, later, code)
    }

    fn detour(&self, path: &Path<State>) -> Option<ReasonKind> {
        path.state.process.libc.detour(&self.world, path.constraints())
    }

    fn describe(&self, path: &Path<State>) -> String {
        self.objects.describe(&path.machine, path.machine.instruction(&self.world))
    }
}
