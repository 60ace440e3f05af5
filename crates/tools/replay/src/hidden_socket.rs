//! Keeping qemu's connection to its debugger out of the program's way.
//!
//! qemu-user shares its descriptors with the program. Left alone, its two sockets would take the first numbers
//! that the program expects to get, and a program that closes its descriptors would no longer be watched. So
//! the listening socket is closed, the connection moves to a high number, and no call may close it there.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use nix::libc::F_DUPFD_CLOEXEC;
use nix::sys::resource::{Resource, getrlimit};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};

use crate::ReplayError;
use crate::tracer::{Event, Register, Thread};

// The system calls of x86-64, on which the emulator runs.
const CLOSE: u64 = 3;
const DUP2: u64 = 33;
const ACCEPT: u64 = 43;
const FCNTL: u64 = 72;
const ACCEPT4: u64 = 288;
const DUP3: u64 = 292;
const CLOSE_RANGE: u64 = 436;

/// The first descriptor that `select` cannot take, so programs stay below it.
const PREFERRED: u64 = 1024;

pub(crate) struct HiddenSocket {
    descriptor: u32,
    state: State,
}

enum State {
    Awaited,
    /// This thread of the emulator is in `accept`, on this socket. Others may stop meanwhile.
    Accepting(Thread, u64),
    /// With its name under `/proc`.
    Hidden(PathBuf),
}

impl HiddenSocket {
    /// Has the emulator that `command` starts stop at the calls that concern the socket.
    #[expect(unsafe_code)]
    pub fn of(command: &mut Command) -> io::Result<Self> {
        let descriptor = PREFERRED.min(getrlimit(Resource::RLIMIT_NOFILE)?.0.saturating_sub(1));
        let filter = filter(descriptor).map_err(io::Error::other)?;
        let install = move || seccompiler::apply_filter(&filter).map_err(|_| io::Error::last_os_error());
        // SAFETY: `install` only makes system calls, which is sound between `fork` and `exec`.
        unsafe { command.pre_exec(install) };
        Ok(Self { descriptor: descriptor as u32, state: State::Awaited })
    }

    /// Resumes a thread that has stopped.
    pub fn handle(&mut self, thread: Thread, event: Event) -> Result<(), ReplayError> {
        match (&event, &self.state) {
            (Event::Filtered, State::Awaited) if matches!(thread.get(Register::Call)?, ACCEPT | ACCEPT4) => {
                self.state = State::Accepting(thread, thread.get(Register::FirstArgument)?);
                return Ok(thread.resume(0, true)?);
            }
            (Event::SystemCall, &State::Accepting(accepting, listener)) if accepting == thread => {
                self.state = self.hide(thread, listener)?
            }
            // A program that was started by `exec` may have a file of its own there.
            (Event::Filtered, State::Hidden(name)) if self.name_in(thread).is_ok_and(|it| it == *name) => {
                self.defend(thread)?;
            }
            _ => {}
        }
        Ok(thread.resume(event.signal(), false)?)
    }

    /// Moves the connection that `accept` is about to return.
    fn hide(&self, thread: Thread, listener: u64) -> io::Result<State> {
        let connection = thread.get(Register::Result)?;
        if connection.cast_signed() < 0 {
            return Ok(State::Awaited);
        }
        let descriptor = u64::from(self.descriptor);
        if thread.call(FCNTL, [connection, F_DUPFD_CLOEXEC as u64, descriptor])? != descriptor {
            return Err(io::Error::other(format!("qemu needs descriptor {descriptor}; close it")));
        }
        thread.call(CLOSE, [connection, 0, 0])?;
        thread.call(CLOSE, [listener, 0, 0])?;
        thread.set(Register::Result, descriptor)?;
        self.name_in(thread).map(State::Hidden)
    }

    /// Changes the call that a thread is about to make, so that it acts as if the descriptor were not open.
    fn defend(&self, thread: Thread) -> Result<(), ReplayError> {
        const NEVER_OPEN: u64 = u32::MAX as u64;
        let [first, last] = [Register::FirstArgument, Register::SecondArgument];
        let (range, descriptor) = (thread.get(first)? as u32..=thread.get(last)? as u32, self.descriptor);
        match thread.get(Register::Call)? {
            CLOSE => thread.set(first, NEVER_OPEN)?,
            CLOSE_RANGE if !range.contains(&descriptor) => {}
            CLOSE_RANGE if *range.start() < descriptor => thread.set(last, (descriptor - 1).into())?,
            CLOSE_RANGE if *range.end() > descriptor => thread.set(first, (descriptor + 1).into())?,
            CLOSE_RANGE => [first, last].into_iter().try_for_each(|end| thread.set(end, NEVER_OPEN))?,
            DUP2 | DUP3 => return Err(ReplayError::DescriptorTaken(descriptor)),
            _ => {}
        }
        Ok(())
    }

    fn name_in(&self, thread: Thread) -> io::Result<PathBuf> {
        std::fs::read_link(format!("/proc/{}/fd/{}", thread.0, self.descriptor))
    }
}

fn filter(descriptor: u64) -> Result<BpfProgram, BackendError> {
    let named_by = |argument| {
        let is_named =
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, descriptor)?;
        Ok(vec![SeccompRule::new(vec![is_named])?])
    };
    let always = [ACCEPT, ACCEPT4, CLOSE_RANGE].map(|call| (call, Vec::new()));
    let rules = always.into_iter().chain([(CLOSE, named_by(0)?), (DUP2, named_by(1)?), (DUP3, named_by(1)?)]);
    let rules = BTreeMap::from_iter(rules.map(|(call, rules)| (call.cast_signed(), rules)));
    SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Trace(0), TargetArch::x86_64)?.try_into()
}
