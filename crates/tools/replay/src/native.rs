//! A run on the host's own processor.

use std::collections::HashMap;
use std::io;

use nix::libc::{SIGSEGV, SIGTRAP};
use surely_model::Goal;

use crate::launch::Launcher;
use crate::mappings::{Libraries, Mappings};
use crate::run::{HIJACK_MARKER, Notice, Outcome, Run, StartUp};
use crate::schedule::{Departure, Scheduler, Stop};
use crate::tracer::{Event, Register, Registers, Thread};
use crate::watch::{Debuggee, Watcher};
use crate::{ReplayError, Stdin};

pub(crate) const INT3: u8 = 0xcc;
/// Linux ignores a limit of zero when dumps go to a pipe, but takes one byte as a refusal.
const CORE_LIMIT: u64 = 1;

pub(crate) fn run<'a>(
    launcher: &'a Launcher<'a>,
    stdin: Stdin,
    libraries: &mut Libraries,
) -> Result<(Outcome, Option<Departure<'a>>), ReplayError> {
    let run = Run::start(launcher.replay, launcher.native_command()?, stdin, CORE_LIMIT)?;
    let scheduler = launcher.replay.schedule.map(|schedule| Scheduler::new(launcher, schedule, run.root()));
    let mut native = Native { launcher, watchers: Vec::new(), after_exec: HashMap::new(), scheduler };
    let ending = run.finish(|notice| native.handle(notice, libraries))?;
    let outcome = ending
        .judge(launcher.replay, native.watchers.first().map_or(StartUp::Unmapped, Watcher::start_up))?;
    Ok((outcome, native.scheduler.and_then(|scheduler| scheduler.departure(outcome))))
}

struct Native<'a> {
    launcher: &'a Launcher<'a>,
    /// One for each time that the program is loaded. Until there is one, each system call is looked at.
    watchers: Vec<Watcher<'a, Traced>>,
    /// The watcher of each thread that an `exec` has taken from the first. In another program it has none.
    after_exec: HashMap<Thread, Option<usize>>,
    scheduler: Option<Scheduler<'a>>,
}

impl Native<'_> {
    fn handle(&mut self, notice: Notice, libraries: &mut Libraries) -> Result<Option<Outcome>, ReplayError> {
        match (notice, &mut self.scheduler) {
            (Notice::Stopped(thread, event), _) => return self.handle_stop(thread, &event, libraries),
            (Notice::Ended(thread), scheduler) => {
                self.after_exec.remove(&thread);
                scheduler.iter_mut().for_each(|scheduler| scheduler.note_end(thread));
            }
            (Notice::Idle(Some(rest)), Some(scheduler)) => scheduler.at_rest(rest, libraries)?,
            (Notice::Idle(_), _) => {}
        }
        Ok(None)
    }

    fn handle_stop(
        &mut self,
        thread: Thread,
        event: &Event,
        libraries: &mut Libraries,
    ) -> Result<Option<Outcome>, ReplayError> {
        let mut stop = self.scheduler.as_mut().map_or(Ok(Stop::Other), |it| it.note(thread, event))?;
        self.follow_program(thread, event)?;
        let mut deliver = if matches!(stop, Stop::Own | Stop::Split) { 0 } else { event.signal() };
        let index = self.after_exec.get(&thread).copied().unwrap_or(Some(0));
        match (deliver, index.and_then(|index| self.watchers.get_mut(index))) {
            (SIGTRAP, Some(watcher)) => {
                let address = thread.get(Register::ProgramCounter)?.wrapping_sub(1);
                if let Some(outcome) = watcher.outcome_at(address) {
                    return Ok(Some(outcome));
                } else if thread == watcher.debuggee.thread && watcher.holds_at(address) {
                    thread.set(Register::ProgramCounter, address)?;
                    watcher.advance(libraries)?;
                    (deliver, stop) = (0, Stop::Other);
                }
            }
            (SIGSEGV, _)
                if *self.launcher.replay.goal == Goal::Hijack
                    && thread.get(Register::ProgramCounter)? == HIJACK_MARKER =>
            {
                return Ok(Some(Outcome::Hit));
            }
            _ => {}
        }
        let steer = |scheduler: &mut Scheduler| scheduler.steer(thread, stop, deliver, libraries);
        if let Some(signal) = self.scheduler.as_mut().map_or(Ok(Some(deliver)), steer)? {
            thread.resume(signal, self.watchers.is_empty())?;
        }
        Ok(None)
    }

    /// Watches each copy of the program once it is mapped, as when a test runs itself again in a child.
    fn follow_program(&mut self, thread: Thread, event: &Event) -> io::Result<()> {
        match *event {
            _ if self.watchers.is_empty() => _ = self.watch(thread)?,
            Event::Executed { former } => {
                self.after_exec.remove(&former);
                let index = if self.launcher.replay.places.is_empty() { None } else { self.watch(thread)? };
                self.after_exec.insert(thread, index);
            }
            Event::Spawned { child, .. } => {
                if let Some(&index) = self.after_exec.get(&thread) {
                    self.after_exec.entry(child).or_insert(index);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn watch(&mut self, thread: Thread) -> io::Result<Option<usize>> {
        let Launcher { replay, canonical_path, .. } = self.launcher;
        let Some(bias) = Mappings::of(thread.0)?.bias(canonical_path, replay.image) else { return Ok(None) };
        self.watchers.push(Watcher::new(replay, Traced { thread, replaced: HashMap::new() }, bias)?);
        Ok(Some(self.watchers.len() - 1))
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
