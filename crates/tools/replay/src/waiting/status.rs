//! What `/proc` tells of a thread, without stopping it.

use nix::unistd::Pid;

use super::calls::{Abi, Call};
use crate::tracer::Thread;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Running,
    Asleep,
    /// It waits for a device, or for its child after `vfork`.
    Uninterruptible,
    Stopped,
    /// It has exited, and is kept because it leads other threads.
    Zombie,
}

/// If two of these are equal and not `Running`, the thread has not run in between.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Status {
    pub state: State,
    /// The leader of its process.
    pub process: Thread,
    switches: u64,
}

impl Status {
    pub fn of(thread: Thread) -> Option<Self> {
        let text = std::fs::read(format!("/proc/{0}/task/{0}/status", thread.0)).ok()?;
        let text = String::from_utf8_lossy(&text);
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let state = match field("State:")?.chars().next()? {
            'S' => State::Asleep,
            'D' => State::Uninterruptible,
            't' | 'T' => State::Stopped,
            'Z' => State::Zombie,
            _ => State::Running,
        };
        let process = Thread(Pid::from_raw(field("Tgid:")?.parse().ok()?));
        Some(Self { state, process, switches: field("voluntary_ctxt_switches:")?.parse().ok()? })
    }
}

/// The call that a thread sleeps in, and its arguments.
pub(super) fn current_call(thread: Thread) -> Option<(Call, [u64; 6])> {
    let text = std::fs::read_to_string(format!("/proc/{0}/task/{0}/syscall", thread.0)).ok()?;
    let mut fields = text.split_whitespace();
    let call = Abi::of(thread)?.call(fields.next()?.parse().ok()?)?;
    let mut arguments = [0; 6];
    for argument in &mut arguments {
        *argument = u64::from_str_radix(fields.next()?.strip_prefix("0x")?, 16).ok()?;
    }
    Some((call, arguments))
}
