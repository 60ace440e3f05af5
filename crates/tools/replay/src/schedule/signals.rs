//! Moving real signals to the points at which a schedule has them arrive.

use nix::libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP, siginfo_t};
use nix::sys::ptrace;
use surely_model::schedule::{Turn, TurnEnd};

use crate::tracer::Thread;
use crate::waiting::Status;

const FAULTS: [i32; 6] = [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP];

/// Each is listed with the process that it is for.
#[derive(Default)]
pub(super) struct Signals {
    /// Those that came before their points.
    early: Vec<(Thread, siginfo_t)>,
    /// Those that were made up at their points, so that the real ones must not arrive as well.
    advanced: Vec<(Thread, i32)>,
}

impl Signals {
    /// Whether a signal that a thread is about to get has been delivered already.
    pub fn absorbs(&mut self, thread: Thread, signal: i32) -> bool {
        let index = self.advanced.iter().position(|it| it.1 == signal && it.0 == process(thread));
        index.map(|index| self.advanced.remove(index)).is_some()
    }

    /// Keeps back a signal that a thread is about to get, if one of these turns is to deliver it.
    pub fn defers(&mut self, thread: Thread, signal: i32, turns: &[Turn]) -> nix::Result<bool> {
        let delivers = |turn: &&Turn| matches!(turn.end, TurnEnd::Signalled { signal: it, .. } if i32::from(it) == signal);
        let kept = self.early.iter().filter(|(_, info)| info.si_signo == signal).count();
        if turns.iter().filter(delivers).count() <= kept {
            return Ok(false);
        }
        let info = ptrace::getsiginfo(thread.0)?;
        let is_fault = FAULTS.contains(&signal) && info.si_code > 0;
        self.early.extend((!is_fault).then(|| (process(thread), info)));
        Ok(!is_fault)
    }

    /// Prepares a thread at a breakpoint to be resumed with this signal.
    pub fn inject(&mut self, thread: Thread, signal: i32) -> nix::Result<()> {
        let process = process(thread);
        match self.early.iter().position(|(to, info)| *to == process && info.si_signo == signal) {
            Some(index) => ptrace::setsiginfo(thread.0, &self.early.remove(index).1)?,
            None => self.advanced.push((process, signal)),
        }
        Ok(())
    }

    /// Sends again those that no turn has delivered.
    pub fn release(&mut self) {
        for (process, info) in self.early.drain(..) {
            // The process may be gone.
            let _ = process.send(info.si_signo);
        }
    }
}

fn process(thread: Thread) -> Thread {
    Status::of(thread).map_or(thread, |status| status.process)
}
