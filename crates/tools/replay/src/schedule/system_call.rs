//! What a schedule needs to know of the system call that a thread is in.

use nix::libc::{EAGAIN, EINTR, ETIMEDOUT};

use crate::tracer::{Register, Thread};
use crate::waiting::calls::{Abi, Call, Timeout};

/// `mmap`, `mprotect`, `munmap`, `execve` and `execveat`.
const MAPPING: [u64; 5] = [9, 10, 11, 59, 322];
/// Those that send or unblock a signal: `rt_sigprocmask`, `rt_sigreturn`, `kill`, and its four variants.
const SIGNALLING: [u64; 7] = [14, 15, 62, 129, 200, 234, 297];
/// The errors with which the kernel tells itself to restart a call after a signal.
const RESTART: std::ops::RangeInclusive<i64> = 512..=516;

#[derive(Clone, Copy)]
pub(super) struct SystemCall {
    number: u64,
    kind: Option<Call>,
    /// Whether it is a wait with a time limit other than zero.
    has_time_limit: bool,
    /// Whether it has started a child that borrows the thread's memory.
    pub is_vfork: bool,
    /// Whether an earlier turn ended in it.
    pub has_blocked: bool,
    /// Whether it was restarted in this turn.
    pub was_retried: bool,
}

impl SystemCall {
    /// The one that a thread is entering.
    pub fn of(thread: Thread) -> nix::Result<Self> {
        let number = thread.get(Register::Call)?;
        let kind = Abi::X86_64.call(number);
        let is_nonzero = |time: u64| {
            [0, 8].iter().any(|&at| thread.read_number(time.wrapping_add(at), 8).is_ok_and(|it| it != 0))
        };
        let has_time_limit = match kind {
            Some(Call::Multiplex(_, Timeout::Milliseconds(timeout))) => {
                thread.arguments(Abi::X86_64)?[timeout] as i32 > 0
            }
            Some(Call::Multiplex(_, Timeout::Pointer(timeout))) => {
                is_nonzero(thread.arguments(Abi::X86_64)?[timeout])
            }
            Some(Call::SignalWait) => is_nonzero(thread.get(Register::ThirdArgument)?),
            _ => false,
        };
        Ok(Self { number, kind, has_time_limit, is_vfork: false, has_blocked: false, was_retried: false })
    }

    pub fn is_futex(self) -> bool {
        self.kind == Some(Call::Futex)
    }

    pub fn changes_mappings(self) -> bool {
        MAPPING.contains(&self.number)
    }

    /// Whether its result shows that it has waited, if perhaps too briefly to be seen asleep.
    pub fn has_waited(self, result: u64) -> bool {
        is_interrupted(result)
            || match self.kind {
                Some(Call::Sleep) => result == 0,
                Some(Call::Futex) => error(result) == i64::from(ETIMEDOUT),
                Some(Call::SignalWait) => self.has_time_limit && error(result) == i64::from(EAGAIN),
                _ => self.has_time_limit && result == 0,
            }
    }

    /// Whether a signal that comes straight after it belongs there, and not at a point of the schedule.
    pub fn invites_signal(self, result: u64) -> bool {
        is_interrupted(result) || SIGNALLING.contains(&self.number)
    }
}

pub(super) fn will_restart(result: u64) -> bool {
    RESTART.contains(&error(result))
}

fn is_interrupted(result: u64) -> bool {
    will_restart(result) || error(result) == i64::from(EINTR)
}

fn error(result: u64) -> i64 {
    result.cast_signed().wrapping_neg()
}
