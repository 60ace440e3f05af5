//! A tree of processes under `ptrace` on an x86-64 host.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use nix::errno::Errno;
use nix::libc;
use nix::sys::ptrace::{self, AddressType, Options};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigHandler, signal};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::waiting::calls::Abi;

const STOP_SIGNALS: [i32; 4] = [libc::SIGSTOP, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

/// What happened to a thread.
pub(crate) enum Event {
    /// It is gone.
    Ended(ExitStatus),
    /// It is about to receive this signal. A number, since `nix` has no name for real-time ones.
    Signal(i32),
    /// It has stopped only for the tracer: at its start, or after `SIGCONT`.
    Paused,
    /// It is entering or leaving a system call.
    SystemCall,
    /// It has started a thread or a process. This comes before the child's first event, unless a thread ends meanwhile.
    Spawned { child: Thread, is_vfork: bool },
    /// It has become another program. Until then its id was `former`.
    Executed { former: Thread },
    /// It is about to make a system call that its seccomp filter shows to the tracer.
    Filtered,
}

impl Event {
    /// The signal to pass on, or zero.
    pub fn signal(&self) -> i32 {
        if let Self::Signal(signal) = *self { signal } else { 0 }
    }
}

/// The traced threads of one run. Dropping it kills them all, and waits until they are gone.
pub(crate) struct Tracer {
    pub root: Thread,
    live: BTreeSet<Pid>,
    /// Those that their parents have told of, and that have yet to stop.
    awaited: BTreeSet<Pid>,
    /// Those that have stopped before their parents told of them.
    early: HashSet<Pid>,
    /// Those that a signal has stopped. To resume one would be to ignore that signal.
    suspended: HashSet<Pid>,
    /// Those that may run again.
    woken: Vec<Pid>,
    has_started: bool,
}

impl Tracer {
    /// Starts a process in a group of its own. It stops before its first instruction.
    #[expect(unsafe_code)]
    pub fn spawn(mut command: Command, core_limit: u64) -> io::Result<Self> {
        let prepare = move || {
            setrlimit(Resource::RLIMIT_CORE, core_limit, core_limit)
                .or_else(|_| setrlimit(Resource::RLIMIT_CORE, 0, 0))?;
            if surely_linux::Host::ignores_broken_pipes() {
                // SAFETY: no handler is installed.
                unsafe { signal(Signal::SIGPIPE, SigHandler::SigIgn) }?;
            }
            nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
            Ok(ptrace::traceme()?)
        };
        // SAFETY: `prepare` only makes system calls, which is sound between `fork` and `exec`.
        let child = unsafe { command.process_group(0).pre_exec(prepare) }.spawn()?;
        let root = Pid::from_raw(child.id().cast_signed());
        Ok(Self {
            root: Thread(root),
            live: BTreeSet::from([root]),
            awaited: BTreeSet::new(),
            early: HashSet::new(),
            suspended: HashSet::new(),
            woken: Vec::new(),
            has_started: false,
        })
    }

    pub fn threads(&self) -> impl Iterator<Item = Thread> {
        self.live.union(&self.awaited).copied().map(Thread)
    }

    /// The next event of any thread, if there is one yet.
    pub fn poll(&mut self) -> io::Result<Option<(Thread, Event)>> {
        while let Some((pid, status)) = wait(libc::WNOHANG)? {
            if let Some(event) = self.event(pid, status)? {
                return Ok(Some((Thread(pid), event)));
            }
        }
        Ok(self.wake())
    }

    /// There is none if the thread is to stay stopped for now.
    fn event(&mut self, pid: Pid, status: ExitStatus) -> io::Result<Option<Event>> {
        self.suspended.remove(&pid);
        let was_awaited = self.awaited.remove(&pid);
        let Some(signal) = status.stopped_signal() else {
            self.live.remove(&pid);
            // A parent that is killed never tells of its child.
            self.woken.extend(self.early.drain());
            self.woken.retain(|&other| other != pid);
            return Ok(Some(Event::Ended(status)));
        };
        let is_new = self.live.insert(pid) && signal == libc::SIGSTOP;
        let other = || ptrace::getevent(pid).ok().map(|other| Pid::from_raw(other as libc::pid_t));
        Ok(Some(match status.into_raw() >> 16 {
            libc::PTRACE_EVENT_SECCOMP => Event::Filtered,
            libc::PTRACE_EVENT_EXEC => {
                // A thread that calls `exec` takes its leader's id, and its own is never reported as ended.
                let former = other().unwrap_or(pid);
                self.live.retain(|&it| it != former || it == pid);
                Event::Executed { former: Thread(former) }
            }
            kind @ (libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE) => {
                let Some(child) = other() else { return Ok(Some(Event::Paused)) };
                if self.early.remove(&child) {
                    self.woken.push(child);
                } else if !self.live.contains(&child) {
                    self.awaited.insert(child);
                }
                Event::Spawned { child: Thread(child), is_vfork: kind == libc::PTRACE_EVENT_VFORK }
            }
            _ if is_new && was_awaited => Event::Paused,
            _ if is_new => {
                self.early.insert(pid);
                return Ok(None);
            }
            _ if signal == libc::SIGTRAP | 0x80 => Event::SystemCall,
            _ if signal == libc::SIGTRAP && !std::mem::replace(&mut self.has_started, true) => {
                Thread(pid).follow_descendants()?;
                Event::Paused
            }
            // ptrace(2) calls this a group-stop, which differs from a signal's delivery only in this way.
            _ if STOP_SIGNALS.contains(&signal) && ptrace::getsiginfo(pid).err() == Some(Errno::EINVAL) => {
                self.suspended.insert(pid);
                return Ok(None);
            }
            _ => Event::Signal(signal),
        }))
    }

    /// A thread that was kept back, or a suspended one whose process has been sent `SIGCONT`, which Linux does not tell a tracer of.
    fn wake(&mut self) -> Option<(Thread, Event)> {
        if self.woken.is_empty() {
            // All are found before any runs, since the first takes the signal.
            self.woken.extend(self.suspended.extract_if(|&pid| is_continued(pid)));
        }
        self.woken.pop().map(|pid| (Thread(pid), Event::Paused))
    }
}

/// Whether `SIGCONT` is pending for a thread's process.
fn is_continued(thread: Pid) -> bool {
    let status = std::fs::read(format!("/proc/{thread}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let pending =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("ShdPnd:\t")?, 16).ok());
    pending.is_some_and(|signals| signals & (1 << (libc::SIGCONT - 1)) != 0)
}

impl Drop for Tracer {
    fn drop(&mut self) {
        for &pid in &self.live {
            let _ = kill(pid, Signal::SIGKILL);
        }
        // A child that was forked a moment ago is not known yet, but it stops before it runs.
        loop {
            match wait(0) {
                Ok(Some((pid, status))) if status.stopped_signal().is_some() => {
                    let _ = kill(pid, Signal::SIGKILL);
                }
                Ok(_) => {}
                Err(_) => break,
            }
        }
    }
}

/// Waits for any child or tracee of this thread. Having none is an error.
#[expect(unsafe_code)]
fn wait(flags: i32) -> nix::Result<Option<(Pid, ExitStatus)>> {
    let mut status = 0;
    // SAFETY: `status` is valid for writing.
    let pid = unsafe { libc::waitpid(-1, &raw mut status, flags | libc::__WALL | libc::__WNOTHREAD) };
    match Errno::result(pid) {
        Ok(0) | Err(Errno::EINTR) => Ok(None),
        pid => Ok(Some((Pid::from_raw(pid?), ExitStatus::from_raw(status)))),
    }
}

/// A register, as its index in the kernel's `user_regs_struct`. A 32-bit thread uses the low halves.
#[derive(Clone, Copy)]
pub(crate) enum Register {
    Result = 10,
    ThirdArgument = 12,
    SecondArgument = 13,
    FirstArgument = 14,
    /// The number of the system call that is under way.
    Call = 15,
    ProgramCounter = 16,
    StackPointer = 19,
}

/// The words of `user_regs_struct` up to the stack pointer: all that a function can change.
pub(crate) type Registers = [u64; Register::StackPointer as usize + 1];

/// A traced thread. Its methods need it to be stopped.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Thread(pub Pid);

impl Thread {
    /// Traces all its descendants too, and has them killed if the tracer dies.
    fn follow_descendants(self) -> nix::Result<()> {
        let children =
            Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
        let distinct_stops =
            Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_TRACESYSGOOD | Options::PTRACE_O_TRACESECCOMP;
        ptrace::setoptions(self.0, children | distinct_stops | Options::PTRACE_O_EXITKILL)
    }

    /// Lets it go on, with `signal` unless that is zero, and only to its next system call if asked.
    #[expect(unsafe_code)]
    pub fn resume(self, signal: i32, until_system_call: bool) -> nix::Result<()> {
        let request = if until_system_call { libc::PTRACE_SYSCALL } else { libc::PTRACE_CONT };
        // SAFETY: these two requests take their arguments as numbers, and touch none of our memory.
        Errno::result(unsafe { libc::ptrace(request, self.0.as_raw(), 0_usize, signal as usize) }).map(drop)
    }

    /// Lets it execute one instruction.
    pub fn step(self) -> nix::Result<()> {
        ptrace::step(self.0, None)
    }

    /// Sends a signal to its process. It need not be stopped.
    #[expect(unsafe_code)]
    pub fn send(self, signal: i32) -> nix::Result<()> {
        // SAFETY: the call takes only numbers.
        Errno::result(unsafe { libc::kill(self.0.as_raw(), signal) }).map(drop)
    }

    /// Sends a signal to it alone. It need not be stopped.
    #[expect(unsafe_code)]
    pub fn send_to_thread(self, signal: i32) -> nix::Result<()> {
        // SAFETY: the call takes only numbers.
        Errno::result(unsafe { libc::syscall(libc::SYS_tkill, self.0.as_raw(), signal) }).map(drop)
    }

    /// Those of the system call that it is entering.
    pub fn arguments(self, abi: Abi) -> nix::Result<[u64; 6]> {
        let (indices, mask) = match abi {
            Abi::X86_64 => ([14, 13, 12, 7, 9, 8], u64::MAX),
            Abi::X86 => ([5, 11, 12, 13, 14, 4], u32::MAX.into()),
        };
        let registers = self.save_registers()?;
        Ok(indices.map(|index: usize| registers[index] & mask))
    }

    /// Reads a number of at most 8 bytes.
    pub fn read_number(self, address: u64, size: u64) -> nix::Result<u64> {
        (0..size).rev().try_fold(0, |number, offset| {
            let at = address.wrapping_add(offset);
            let word = ptrace::read(self.0, (at & !7) as AddressType)? as u64;
            Ok(number << 8 | u64::from(word.to_le_bytes()[(at & 7) as usize]))
        })
    }

    /// Has a 64-bit thread that is leaving a system call make one more, and gives its result.
    pub fn call(self, number: u64, arguments: [u64; 3]) -> nix::Result<u64> {
        const INSTRUCTION_SIZE: u64 = 2;
        let saved = self.save_registers()?;
        let registers = [Register::FirstArgument, Register::SecondArgument, Register::ThirdArgument];
        registers.into_iter().zip(arguments).try_for_each(|(register, value)| self.set(register, value))?;
        self.set(Register::Result, number)?;
        self.set(Register::ProgramCounter, self.get(Register::ProgramCounter)? - INSTRUCTION_SIZE)?;
        for _entry_or_exit in 0..2 {
            self.resume(0, true)?;
            if waitpid(self.0, Some(WaitPidFlag::__WALL))? != WaitStatus::PtraceSyscall(self.0) {
                return Err(Errno::EINTR);
            }
        }
        let result = self.get(Register::Result)?;
        self.restore_registers(&saved).map(|()| result)
    }

    pub fn get(self, register: Register) -> nix::Result<u64> {
        self.user_word(register as usize)
    }

    pub fn set(self, register: Register, value: u64) -> nix::Result<()> {
        self.set_user_word(register as usize, value)
    }

    pub fn save_registers(self) -> nix::Result<Registers> {
        let mut registers = Registers::default();
        for (index, register) in registers.iter_mut().enumerate() {
            *register = self.user_word(index)?;
        }
        Ok(registers)
    }

    pub fn restore_registers(self, registers: &Registers) -> nix::Result<()> {
        registers.iter().enumerate().try_for_each(|(index, &value)| self.set_user_word(index, value))
    }

    pub fn write_word(self, address: u64, word: u64) -> nix::Result<()> {
        ptrace::write(self.0, address as AddressType, word as libc::c_long)
    }

    /// Changes one byte, even of code, and returns what it was.
    pub fn replace_byte(self, address: u64, byte: u8) -> nix::Result<u8> {
        // An aligned word never reaches into a page that may be unmapped.
        let (aligned, index) = (address & !7, (address & 7) as usize);
        let mut word = (ptrace::read(self.0, aligned as AddressType)? as u64).to_le_bytes();
        let old = std::mem::replace(&mut word[index], byte);
        self.write_word(aligned, u64::from_le_bytes(word))?;
        Ok(old)
    }

    /// A word of `user_regs_struct`.
    pub fn user_word(self, index: usize) -> nix::Result<u64> {
        Ok(ptrace::read_user(self.0, (index * 8) as AddressType)? as u64)
    }

    fn set_user_word(self, index: usize, value: u64) -> nix::Result<()> {
        ptrace::write_user(self.0, (index * 8) as AddressType, value as libc::c_long)
    }
}
