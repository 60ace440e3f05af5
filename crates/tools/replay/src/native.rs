//! A run on the host's own processor.

use std::collections::HashMap;
use std::io;

use nix::libc::{SIGSEGV, SIGTRAP};
use surely_model::Goal;

use crate::launch::Launcher;
use crate::mappings::{Libraries, Mappings};
use crate::run::{HIJACK_MARKER, Outcome, Run, StartUp};
use crate::tracer::{Event, Register, Registers, Thread};
use crate::watch::{Debuggee, Watcher};
use crate::{ReplayError, Stdin};

const INT3: u8 = 0xcc;
/// Linux ignores a limit of zero when dumps go to a pipe, but takes one byte as a refusal.
const CORE_LIMIT: u64 = 1;

pub(crate) fn run(
    launcher: &Launcher,
    stdin: Stdin,
    libraries: &mut Libraries,
) -> Result<Outcome, ReplayError> {
    let run = Run::start(launcher.replay, launcher.native_command()?, stdin, CORE_LIMIT)?;
    let mut native = Native { launcher, libraries, root: run.root(), watcher: None };
    let ending =
        run.finish(|event| event.map_or(Ok(None), |(thread, event)| native.handle(thread, event)))?;
    ending.judge(launcher.replay, native.watcher.map_or(StartUp::Unmapped, |watcher| watcher.start_up()))
}

struct Native<'a> {
    launcher: &'a Launcher<'a>,
    libraries: &'a mut Libraries,
    root: Thread,
    /// There is none until the program's code is mapped, and until then each system call is looked at.
    watcher: Option<Watcher<'a, Traced>>,
}

impl Native<'_> {
    fn handle(&mut self, thread: Thread, event: Event) -> Result<Option<Outcome>, ReplayError> {
        let replay = self.launcher.replay;
        let mut deliver = event.signal();
        match (deliver, &mut self.watcher) {
            (SIGTRAP, Some(watcher)) => {
                let address = thread.get(Register::ProgramCounter)?.wrapping_sub(1);
                if let Some(outcome) = watcher.outcome_at(address) {
                    return Ok(Some(outcome));
                } else if thread == self.root && watcher.holds_at(address) {
                    thread.set(Register::ProgramCounter, address)?;
                    watcher.advance(self.libraries)?;
                    deliver = 0;
                }
            }
            (SIGSEGV, _)
                if *replay.goal == Goal::Hijack && thread.get(Register::ProgramCounter)? == HIJACK_MARKER =>
            {
                return Ok(Some(Outcome::Hit));
            }
            (_, None) => {
                let bias = Mappings::of(self.root.0)?.bias(&self.launcher.canonical_path, replay.image);
                let traced = Traced { thread: self.root, replaced: HashMap::new() };
                self.watcher = bias.map(|bias| Watcher::new(replay, traced, bias)).transpose()?;
            }
            _ => {}
        }
        thread.resume(deliver, self.watcher.is_none())?;
        Ok(None)
    }
}

struct Traced {
    thread: Thread,
    /// The byte that was under each breakpoint.
    replaced: HashMap<u64, u8>,
}

impl Debuggee for Traced {
    type Registers = Registers;

    fn set_breakpoint(&mut self, address: u64) -> io::Result<()> {
        self.replaced.entry(address).or_insert(self.thread.replace_byte(address, INT3)?);
        Ok(())
    }

    fn clear_breakpoint(&mut self, address: u64) -> io::Result<()> {
        self.replaced.remove(&address).map(|byte| self.thread.replace_byte(address, byte)).transpose()?;
        Ok(())
    }

    fn save_registers(&mut self) -> io::Result<Registers> {
        Ok(self.thread.save_registers()?)
    }

    fn restore_registers(&mut self, saved: &Registers) -> io::Result<()> {
        Ok(self.thread.restore_registers(saved)?)
    }

    fn call_resolver(&mut self, pointer: u64) -> io::Result<()> {
        let stack = self.thread.get(Register::StackPointer)?.wrapping_sub(8);
        self.thread.write_word(stack, self.thread.get(Register::ProgramCounter)?)?;
        self.thread.set(Register::StackPointer, stack)?;
        Ok(self.thread.set(Register::ProgramCounter, pointer)?)
    }

    fn result(&mut self) -> io::Result<u64> {
        Ok(self.thread.get(Register::Result)?)
    }

    fn mappings(&mut self) -> io::Result<Mappings> {
        Mappings::of(self.thread.0)
    }
}
