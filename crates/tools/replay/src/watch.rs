//! Breakpoints at the places that end a run, each set as soon as its address is known.

use std::collections::HashMap;
use std::io;

use surely_image::Located;

use crate::mappings::{Definition, Libraries, Mappings};
use crate::run::{Outcome, StartUp};
use crate::{Replay, ReplayError};

/// The first thread of a stopped program, on the host's processor or on an emulated one.
pub(crate) trait Debuggee {
    type Registers;

    fn set_breakpoint(&mut self, address: u64) -> io::Result<()>;
    fn clear_breakpoint(&mut self, address: u64) -> io::Result<()>;
    fn save_registers(&mut self) -> io::Result<Self::Registers>;
    fn restore_registers(&mut self, saved: &Self::Registers) -> io::Result<()>;
    /// Makes it call the resolver of an `ifunc` when it resumes, and then return to where it is.
    fn call_resolver(&mut self, pointer: u64) -> io::Result<()>;
    /// What a function has just returned.
    fn result(&mut self) -> io::Result<u64>;
    fn mappings(&mut self) -> io::Result<Mappings>;
}

enum Stage<Registers> {
    /// The loader is at work, and a breakpoint waits at the entry point.
    Linking,
    /// The program is held at the entry point, and is made to call the resolvers of imported `ifunc`s.
    Resolving { saved: Registers, called: Resolver },
    /// Every breakpoint is set.
    Running,
}

/// A function that returns where an imported function is, and what to do with that address.
#[derive(Clone, Copy)]
struct Resolver {
    pointer: u64,
    offset: u64,
    outcome: Outcome,
}

pub(crate) struct Watcher<'a, D: Debuggee> {
    pub debuggee: D,
    replay: &'a Replay<'a>,
    entry: u64,
    stage: Stage<D::Registers>,
    /// Each of these ends the run, so none is ever removed or stepped over.
    breakpoints: HashMap<u64, Outcome>,
    resolvers: Vec<Resolver>,
}

impl<'a, D: Debuggee> Watcher<'a, D> {
    /// Watches a program that is mapped `bias` past its link-time addresses, and has not started.
    pub fn new(replay: &'a Replay<'a>, debuggee: D, bias: u64) -> io::Result<Self> {
        let (entry, (breakpoints, resolvers)) = (replay.image.entry().wrapping_add(bias), Default::default());
        let mut watcher = Self { debuggee, replay, entry, stage: Stage::Linking, breakpoints, resolvers };
        for &(ref place, outcome) in &replay.places {
            for address in replay.image.own_addresses(place) {
                watcher.watch(address.wrapping_add(bias), outcome)?;
            }
        }
        watcher.debuggee.set_breakpoint(entry)?;
        Ok(watcher)
    }

    pub fn start_up(&self) -> StartUp {
        if matches!(self.stage, Stage::Linking) { StartUp::Linking } else { StartUp::Started }
    }

    /// How a trap at this address ends the run, if it does.
    pub fn outcome_at(&self, address: u64) -> Option<Outcome> {
        self.breakpoints.get(&address).copied()
    }

    /// Whether a trap at this address calls for [`Self::advance`].
    pub fn holds_at(&self, address: u64) -> bool {
        address == self.entry && !matches!(self.stage, Stage::Running)
    }

    /// Takes the next step of start-up, with the program counter at the entry point.
    pub fn advance(&mut self, libraries: &mut Libraries) -> Result<(), ReplayError> {
        if let Stage::Resolving { ref saved, called } = self.stage {
            let function = self.replay.image.machine().code_address(self.debuggee.result()?);
            self.debuggee.restore_registers(saved)?;
            self.watch(function.wrapping_add(called.offset), called.outcome)?;
        } else {
            self.watch_imports(libraries)?;
        }
        self.stage = if let Some(called) = self.resolvers.pop() {
            let saved = self.debuggee.save_registers()?;
            self.debuggee.call_resolver(called.pointer)?;
            Stage::Resolving { saved, called }
        } else {
            self.debuggee.clear_breakpoint(self.entry)?;
            Stage::Running
        };
        Ok(())
    }

    fn watch(&mut self, address: u64, outcome: Outcome) -> io::Result<()> {
        self.breakpoints.entry(address).or_insert(outcome);
        self.debuggee.set_breakpoint(address)
    }

    fn watch_imports(&mut self, libraries: &mut Libraries) -> Result<(), ReplayError> {
        for &(ref place, outcome) in &self.replay.places {
            let &Located::Imported { ref name, offset, .. } = place else { continue };
            let definitions =
                libraries.definitions(name, self.replay.image.machine(), &self.debuggee.mappings()?);
            if definitions.is_empty() {
                return Err(ReplayError::MissingImport(name.clone()));
            }
            for definition in definitions {
                match definition {
                    Definition::At(address) => self.watch(address.wrapping_add(offset), outcome)?,
                    Definition::ResolvedBy(pointer) => {
                        self.resolvers.push(Resolver { pointer, offset, outcome })
                    }
                }
            }
        }
        Ok(())
    }
}
