//! One thread of a run whose schedule is forced.

use nix::libc::{SIGSTOP, SIGTRAP};

use super::breakpoints::Breakpoints;
use super::store::Store;
use super::system_call::{SystemCall, will_restart};
use crate::tracer::{Event, Register, Thread};

const SYSCALL: u64 = 0x050f;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hold {
    /// It runs, or is in the kernel and will stop when it comes out.
    Free,
    /// It is stopped, and gets this signal when it goes on, unless that is zero.
    Held(i32),
    Gone,
}

pub(super) struct Task<'a> {
    pub thread: Thread,
    pub hold: Hold,
    pub call: Option<SystemCall>,
    pub breakpoints: Breakpoints<'a>,
    /// What undoes the instruction that it is executing, if it is to be preempted within that.
    pub undo: Option<Store>,
    /// The rest of the instruction that it was preempted within.
    pending_store: Option<Store>,
    /// Where its last call returned to, if a signal that comes there belongs to that call.
    signal_site: Option<u64>,
    /// The instruction that it is executing without its breakpoints.
    stepping: Option<u64>,
    /// Whether it has been sent `SIGSTOP`, only to restart its call.
    is_nudged: bool,
    /// Where it has left a wait of an earlier turn, which goes on unless a handler runs. Under a tracer, even a signal
    /// that is ignored causes this.
    restart_site: Option<u64>,
}

/// What a stop means for a schedule.
#[derive(Clone, Copy)]
pub(crate) enum Stop {
    /// It is about to execute the instruction at this address, which has a breakpoint.
    Arrived(u64),
    /// It has left a call that began in this turn, and has waited in it.
    Waited,
    /// It has made the load of an instruction, and its store is pending.
    Split,
    /// The schedule has caused it, and the program must not notice.
    Own,
    Other,
}

impl<'a> Task<'a> {
    pub fn new(thread: Thread, breakpoints: Breakpoints<'a>) -> Self {
        let (hold, call, stepping) = (Hold::Free, None, None);
        Self {
            thread,
            hold,
            call,
            breakpoints,
            undo: None,
            pending_store: None,
            signal_site: None,
            stepping,
            is_nudged: false,
            restart_site: None,
        }
    }

    /// Lifts its breakpoints, and keeps up its counts.
    pub fn note(&mut self, event: &Event) -> nix::Result<Stop> {
        let (lifted, stepped) = (self.breakpoints.lift(self.thread)?, self.stepping.take());
        let undo = self.undo.take();
        match (event, stepped) {
            (Event::Signal(SIGTRAP), Some(address)) => {
                // An instruction with `rep` stops after each round.
                if self.thread.get(Register::ProgramCounter)? != address {
                    self.breakpoints.count_execution(address);
                }
                self.pending_store = undo.map(|undo| undo.apply(self.thread)).transpose()?;
                Ok(if self.pending_store.is_some() { Stop::Split } else { Stop::Own })
            }
            (Event::Signal(SIGTRAP), None) => {
                let address = self.thread.get(Register::ProgramCounter)?.wrapping_sub(1);
                Ok(if lifted.contains(&address) { Stop::Arrived(address) } else { Stop::Other })
            }
            (Event::Signal(SIGSTOP), _) if std::mem::take(&mut self.is_nudged) => Ok(Stop::Own),
            (Event::SystemCall, _) => {
                stepped.into_iter().for_each(|address| self.breakpoints.count_execution(address));
                self.cross_kernel_boundary()
            }
            (&Event::Spawned { is_vfork, .. }, _) => {
                self.call.iter_mut().for_each(|call| call.is_vfork = is_vfork);
                Ok(Stop::Other)
            }
            _ => Ok(Stop::Other),
        }
    }

    fn cross_kernel_boundary(&mut self) -> nix::Result<Stop> {
        let here = Some(self.thread.get(Register::ProgramCounter)?);
        let Some(call) = self.call.take() else {
            let mut call = SystemCall::of(self.thread)?;
            let is_restart = self.restart_site.take() == here;
            (call.has_blocked, call.was_retried) = (is_restart, is_restart);
            self.call = Some(call);
            return Ok(Stop::Other);
        };
        let result = self.thread.get(Register::Result)?;
        self.restart_site = here.filter(|_| call.has_blocked && will_restart(result));
        self.signal_site = here.filter(|_| call.invites_signal(result));
        if call.changes_mappings() {
            self.breakpoints.forget_addresses();
        }
        Ok(if !call.has_blocked && call.has_waited(result) { Stop::Waited } else { Stop::Other })
    }

    /// Lets it execute the instruction that it has arrived at.
    pub fn step_over(&mut self, address: u64) -> nix::Result<()> {
        (self.stepping, self.hold) = (Some(address), Hold::Free);
        // A single step would hide the call from the tracer.
        let is_call = self.thread.read_number(address, 2)? == SYSCALL;
        if is_call { self.thread.resume(0, true) } else { self.thread.step() }
    }

    /// Completes the instruction that it was preempted within, if there is one.
    pub fn finish_instruction(&mut self) -> nix::Result<()> {
        self.pending_store.take().map_or(Ok(()), |store| store.apply(self.thread).map(drop))
    }

    /// Whether the signal that it is about to get belongs to the call that it has just left.
    pub fn expects_signal(&mut self) -> nix::Result<bool> {
        Ok(self.signal_site.take() == Some(self.thread.get(Register::ProgramCounter)?))
    }

    /// Restarts the call that it sleeps in.
    pub fn nudge(&mut self) -> nix::Result<()> {
        self.is_nudged = true;
        self.thread.send_to_thread(SIGSTOP)
    }

    /// Whether this is the signal of [`Self::nudge`], after the last turn.
    pub fn absorbs(&mut self, signal: i32) -> bool {
        signal == SIGSTOP && std::mem::take(&mut self.is_nudged)
    }
}
