//! System calls: which there are, and how each ends.

mod identity;
mod io;
mod mapping;
mod numbers;
mod open;
pub(crate) mod signal;
mod time;

use surely_ir::mask;
use surely_machine::{Fault, Stop, Value};

pub(crate) use self::identity::PROCESS_IDS;
pub(crate) use self::io::Descriptor;
pub(crate) use self::signal::Signals;
pub(crate) use self::time::Seconds;
use crate::linux::Ending;
use crate::task::{Task, unsupported};

#[allow(dead_code)]
/// A system call, whatever its number. Those that do the same for one thread share a name.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Syscall {
    Access,
    ArchPrctl,
    Brk,
    ClockGettime(Seconds),
    Close,
    Exit,
    Fstat,
    Fstatat,
    Futex,
    Getrandom,
    Getrlimit,
    Gettimeofday,
    Ioctl,
    Kill,
    Lseek,
    Mmap { offset_unit: u64 },
    Mprotect,
    Munmap,
    Open,
    Openat,
    OwnId,
    ParentId,
    Pread,
    Prlimit,
    Read,
    Readlink,
    Rseq,
    SetRobustList,
    SetThreadArea,
    Sigaction,
    Sigprocmask,
    Stat,
    Statx,
    Tgkill,
    Time,
    Write,
    Writev,
}

#[derive(Clone, Copy)]
pub(crate) enum Dialect { X86_64, X86, Arm, AArch64, RiscV64 }
#[derive(Clone, Copy, Debug)]
enum Errno {
    NoEntry = 2,
    BadDescriptor = 9,
    BadAddress = 14,
    Invalid = 22,
    NotTerminal = 25,
    NotSeekable = 29,
    NotImplemented = 38,
}

/// Why a system call has no result.
enum Failure {
    Errno(Errno),
    Ends(Ending),
    Stop(Stop),
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Fault(Fault::Memory) => Self::Errno(Errno::BadAddress),
            stop => Self::Stop(stop),
        }
    }
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::Errno(errno)
    }
}

type Reply = Result<Value, Failure>;

const SUCCESS: Reply = Ok(Value::Number(0));

impl Task<'_, '_> {
    pub fn system_call(&mut self) -> Result<Option<Ending>, Stop> {
        let registers = &self.linux.registers;
        let number = self.int(self.machine.get(registers.syscall_number))?;
        let dialect = match self.linux.abi.elf_machine { 62 => Dialect::X86_64, 3 => Dialect::X86, 40 => Dialect::Arm, 183 => Dialect::AArch64, _ => Dialect::RiscV64 };
        let Some(name) = numbers::Names::new(dialect).get(number as u32) else {
            return unsupported(format_args!("system call {number}"));
        };
        use Syscall::*;
        let call = match name {
            "read" => Read, "write" => Write, "open" => Open, "close" => Close, "stat" | "stat64" => Stat, "fstat" | "fstat64" => Fstat,
            "lseek" | "_llseek" => Lseek, "mmap" => Mmap { offset_unit: 1 }, "mmap2" => Mmap { offset_unit: 4096 }, "mprotect" => Mprotect,
            "munmap" => Munmap, "brk" => Brk, "rt_sigaction" => Sigaction, "rt_sigprocmask" => Sigprocmask, "ioctl" => Ioctl,
            "pread64" => Pread, "writev" => Writev, "access" => Access, "getpid" | "gettid" | "set_tid_address" => OwnId,
            "exit" | "exit_group" => Exit, "kill" | "tkill" => Kill, "readlink" => Readlink, "gettimeofday" => Gettimeofday,
            "getppid" => ParentId, "arch_prctl" => ArchPrctl, "time" => Time, "futex" | "futex_time64" => Futex,
            "clock_gettime" => ClockGettime(Seconds::Word), "clock_gettime64" => ClockGettime(Seconds::Wide), "tgkill" => Tgkill,
            "openat" => Openat, "newfstatat" | "fstatat64" => Fstatat, "set_robust_list" => SetRobustList, "prlimit64" => Prlimit,
            "getrandom" => Getrandom, "statx" => Statx, "rseq" => Rseq, "ugetrlimit" => Getrlimit, "set_thread_area" => SetThreadArea,
            "faccessat" | "readlinkat" => { let [_, b, c, d, ..] = registers.syscall_arguments.map(|slot| self.machine.get(slot)); return self.finish(if name == "faccessat" { Access } else { Readlink }, [b, c, d, d, d, d]) }
            "set_tls" => { self.machine.set(registers.thread_pointer, self.machine.get(registers.syscall_arguments[0])); SetRobustList }
            _ => return unsupported(format_args!("the system call `{name}`")),
        };
        self.finish(call, registers.syscall_arguments.map(|slot| self.machine.get(slot)))
    }

    fn finish(&mut self, call: Syscall, arguments: [Value; 6]) -> Result<Option<Ending>, Stop> {
        let registers = &self.linux.registers;
        let result = match self.perform(call, arguments)
        {
            Ok(result) => result,
            Err(Failure::Errno(errno)) => {
                Value::Number((errno as u64).wrapping_neg() & mask(self.world.width))
            }
            Err(Failure::Ends(ending)) => return Ok(Some(ending)),
            Err(Failure::Stop(stop)) => return Err(stop),
        };
        self.machine.set(registers.result, result);
        self.machine.finish_system_call(self.world);
        Ok(None)
    }

    fn perform(&mut self, call: Syscall, [a, b, c, d, e, f]: [Value; 6]) -> Reply {
        match call {
            Syscall::Access => self.access(a),
            Syscall::ArchPrctl => self.arch_prctl(a, b),
            Syscall::Brk => self.brk(a),
            Syscall::ClockGettime(seconds) => self.clock_gettime(a, b, seconds),
            Syscall::Close => self.close(a),
            Syscall::Exit => Err(Failure::Ends(Ending::Exited(a))),
            Syscall::Fstat => self.fstat(a, b),
            Syscall::Fstatat => self.fstatat(a, b, c, d),
            Syscall::Futex => self.futex(b),
            Syscall::Getrandom => self.getrandom(a, b, c),
            Syscall::Getrlimit => self.getrlimit(a, b, self.world.word()),
            Syscall::Gettimeofday => self.gettimeofday(a, b),
            Syscall::Ioctl => self.ioctl(a, b),
            Syscall::Kill => self.kill(&[a], b),
            Syscall::Lseek => self.lseek(a),
            Syscall::Mmap { offset_unit } => self.mmap([a, b, c, d, e, f], offset_unit),
            Syscall::Mprotect => self.mprotect(a, b, c),
            Syscall::Munmap => self.munmap(a, b),
            Syscall::Open => self.open(a, b),
            Syscall::Openat => self.open(b, c),
            Syscall::OwnId => Ok(self.process_id("pid")),
            Syscall::ParentId => Ok(self.parent_id()),
            Syscall::Pread => self.pread(a, b, c, d),
            Syscall::Prlimit => self.prlimit(a, b, c, d),
            Syscall::Read => self.read(a, b, c),
            Syscall::Readlink => self.readlink(a, b, c),
            // A kernel may lack restartable sequences, and the C library does without.
            Syscall::Rseq => Err(Errno::NotImplemented.into()),
            // The list matters only to other threads.
            Syscall::SetRobustList => SUCCESS,
            Syscall::SetThreadArea => self.set_thread_area(a),
            Syscall::Sigaction => self.sigaction(a, b, c, d),
            Syscall::Sigprocmask => self.sigprocmask(a, b, c, d),
            Syscall::Stat => self.fstatat(Value::Number(0), a, b, Value::Number(0)),
            Syscall::Statx => self.statx(a, b, c, e),
            Syscall::Tgkill => self.kill(&[a, b], c),
            Syscall::Time => self.time(a),
            Syscall::Write => self.write(a, b, c),
            Syscall::Writev => self.writev(a, b, c),
        }
    }
}
