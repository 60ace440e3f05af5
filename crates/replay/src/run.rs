//! One run, from `exec` to its outcome.

use std::collections::HashMap;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc::{SIGSEGV, SIGTRAP};
use surely_image::Located;

use crate::launch::Launcher;
use crate::mappings::{Definition, Libraries, Mappings};
use crate::tracer::{Event, Register, Registers, Thread, Tracer};
use crate::{Goal, Replay, ReplayError};

const HIJACK_MARKER: u64 = 0xdead_beef;
const INT3: u8 = 0xcc;
/// The status with which the loaders of glibc and musl give up.
const LOADER_FAILURE: i32 = 127;
const SHORTEST_PAUSE: Duration = Duration::from_micros(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);

#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Hit,
    Miss,
    TimedOut,
    Cancelled,
}

/// How far the first process has come. Each stage makes more places known.
enum Stage {
    /// It has not stopped yet.
    Spawned,
    /// The program's code is not mapped yet, so each system call is watched.
    Mapping,
    /// The loader is at work, and a breakpoint waits at the entry point.
    Linking(Entry),
    /// It is held at the entry point, and is made to call the resolvers of imported `ifunc`s.
    Resolving { entry: Entry, saved: Box<Registers>, called: Resolver },
    /// Every breakpoint is set.
    Running,
}

#[derive(Clone, Copy)]
struct Entry {
    address: u64,
    first_byte: u8,
}

/// A function that returns where an imported function is, and what to do with that address.
#[derive(Clone, Copy)]
struct Resolver {
    address: u64,
    offset: u64,
    outcome: Outcome,
}

pub(crate) struct Run<'a> {
    replay: &'a Replay<'a>,
    launcher: &'a Launcher<'a>,
    libraries: &'a mut Libraries,
    tracer: Tracer,
    stage: Stage,
    /// Each of these ends the run, so none is ever removed or stepped over.
    breakpoints: HashMap<u64, Outcome>,
    resolvers: Vec<Resolver>,
}

impl From<Errno> for ReplayError {
    fn from(errno: Errno) -> Self {
        Self::Trace(errno.into())
    }
}

impl<'a> Run<'a> {
    pub fn start(
        replay: &'a Replay<'a>,
        launcher: &'a Launcher<'a>,
        libraries: &'a mut Libraries,
    ) -> Result<Self, ReplayError> {
        let tracer = launcher.command().and_then(Tracer::spawn).map_err(ReplayError::Start)?;
        let (breakpoints, resolvers) = Default::default();
        Ok(Self { replay, launcher, libraries, tracer, stage: Stage::Spawned, breakpoints, resolvers })
    }

    pub fn finish(mut self, cancel: &AtomicBool) -> Result<Outcome, ReplayError> {
        let start = Instant::now();
        let mut pause = SHORTEST_PAUSE;
        // Polling needs neither a timer signal nor a second thread that could kill a reused process id.
        while !cancel.load(Ordering::Relaxed) {
            if let Some((thread, event)) = self.tracer.poll()? {
                pause = SHORTEST_PAUSE;
                match self.handle(thread, event) {
                    Ok(Some(outcome)) => return Ok(outcome),
                    // Another thread has ended this one since it stopped; its end is reported next.
                    Err(ReplayError::Trace(error)) if error.raw_os_error() == Some(Errno::ESRCH as i32) => {}
                    Err(error) => return Err(error),
                    Ok(None) => {}
                }
            } else {
                std::thread::sleep(pause);
                pause = (pause + pause / 4).min(LONGEST_PAUSE);
            }
            if start.elapsed() > self.replay.time_limit {
                return Ok(Outcome::TimedOut);
            }
        }
        Ok(Outcome::Cancelled)
    }

    fn handle(&mut self, thread: Thread, event: Event) -> Result<Option<Outcome>, ReplayError> {
        let is_root = thread == self.tracer.root;
        let mut deliver = 0;
        match event {
            Event::Ended(status) => return is_root.then(|| self.judge(status)).transpose(),
            Event::Signal(SIGTRAP) if matches!(self.stage, Stage::Spawned) => {
                thread.follow_descendants()?;
                self.stage = Stage::Mapping;
            }
            Event::Signal(SIGTRAP) => {
                let address = thread.get(Register::ProgramCounter)?.wrapping_sub(1);
                if let Some(&outcome) = self.breakpoints.get(&address) {
                    return Ok(Some(outcome));
                } else if !(is_root && self.advance_at_entry(address)?) {
                    deliver = SIGTRAP;
                }
            }
            Event::Signal(SIGSEGV) if self.is_hijacked(thread)? => return Ok(Some(Outcome::Hit)),
            Event::Signal(signal) => deliver = signal,
            Event::Paused => {}
        }
        if matches!(self.stage, Stage::Mapping) {
            self.watch_program_if_mapped()?;
        }
        thread.resume(deliver, matches!(self.stage, Stage::Mapping))?;
        Ok(None)
    }

    fn is_hijacked(&self, thread: Thread) -> nix::Result<bool> {
        Ok(self.replay.goal == Goal::Hijack && thread.get(Register::ProgramCounter)? == HIJACK_MARKER)
    }

    fn judge(&self, status: ExitStatus) -> Result<Outcome, ReplayError> {
        match (&self.stage, status.code()) {
            (Stage::Spawned | Stage::Mapping, _) | (Stage::Linking(_), Some(LOADER_FAILURE)) => {
                return Err(ReplayError::LoaderFailed);
            }
            _ => {}
        }
        let hit = match (&self.replay.goal, status.code()) {
            (&Goal::Exit(wanted), Some(code)) => code == i32::from(wanted),
            (Goal::ExitNonzero, Some(code)) => code != 0,
            (Goal::Crash, None) => true,
            _ => false,
        };
        Ok(if hit { Outcome::Hit } else { Outcome::Miss })
    }

    /// The places that end a run, the goal first.
    fn places(&self) -> impl Iterator<Item = (&'a Located, Outcome)> + use<'a> {
        let goal = match &self.replay.goal {
            Goal::Place(place) => Some((place, Outcome::Hit)),
            _ => None,
        };
        goal.into_iter().chain(self.replay.avoid.iter().map(|place| (place, Outcome::Miss)))
    }

    fn set_breakpoint(&mut self, address: u64, outcome: Outcome) -> nix::Result<()> {
        self.breakpoints.entry(address).or_insert(outcome);
        self.tracer.root.replace_byte(address, INT3).map(drop)
    }

    fn watch_program_if_mapped(&mut self) -> Result<(), ReplayError> {
        let (root, image) = (self.tracer.root, self.replay.image);
        let Some(bias) = Mappings::of(root.0)?.bias(&self.launcher.canonical_path, image) else {
            return Ok(());
        };
        for (place, outcome) in self.places() {
            for address in image.own_addresses(place) {
                self.set_breakpoint(address.wrapping_add(bias), outcome)?;
            }
        }
        let address = image.entry().wrapping_add(bias);
        self.stage = Stage::Linking(Entry { address, first_byte: root.replace_byte(address, INT3)? });
        Ok(())
    }

    /// Takes the next step of start-up, if `trap` is the breakpoint at the entry point.
    fn advance_at_entry(&mut self, trap: u64) -> Result<bool, ReplayError> {
        let root = self.tracer.root;
        let (entry, saved) = match self.stage {
            Stage::Linking(entry) if trap == entry.address => {
                self.watch_imports()?;
                root.set(Register::ProgramCounter, entry.address)?;
                (entry, Box::new(root.save_registers()?))
            }
            Stage::Resolving { entry, ref saved, called } if trap == entry.address => {
                let (saved, function) = (saved.clone(), root.get(Register::Result)?);
                root.restore_registers(&saved)?;
                self.set_breakpoint(function.wrapping_add(called.offset), called.outcome)?;
                (entry, saved)
            }
            _ => return Ok(false),
        };
        self.stage = if let Some(called) = self.resolvers.pop() {
            call(root, called.address, entry.address)?;
            Stage::Resolving { entry, saved, called }
        } else {
            root.replace_byte(entry.address, entry.first_byte)?;
            Stage::Running
        };
        Ok(true)
    }

    fn watch_imports(&mut self) -> Result<(), ReplayError> {
        for (place, outcome) in self.places() {
            let &Located::Imported { ref name, offset } = place else { continue };
            let definitions = self.libraries.definitions(name, &Mappings::of(self.tracer.root.0)?);
            if definitions.is_empty() {
                return Err(ReplayError::MissingImport(name.clone()));
            }
            for definition in definitions {
                match definition {
                    Definition::At(address) => self.set_breakpoint(address.wrapping_add(offset), outcome)?,
                    Definition::ResolvedBy(address) => {
                        self.resolvers.push(Resolver { address, offset, outcome })
                    }
                }
            }
        }
        Ok(())
    }
}

/// Makes a thread call a function with no arguments when it resumes.
fn call(thread: Thread, function: u64, return_address: u64) -> nix::Result<()> {
    let stack = thread.get(Register::StackPointer)?.wrapping_sub(8);
    thread.write_word(stack, return_address)?;
    thread.set(Register::StackPointer, stack)?;
    thread.set(Register::ProgramCounter, function)
}
