//! System calls: which are served, and by what.
//!
//! A call goes by the name that the kernel's headers give it. Where one name means two things, the older is on
//! 32 bits, has narrow structures that no C library still uses, and is not served.

mod attributes;
mod contents;
mod copy;
mod descriptor;
mod dialect;
mod folder;
mod identity;
mod listing;
mod lookup;
mod mapping;
mod maps;
mod metadata;
mod mishap;
mod numbers;
mod open;
mod operands;
mod poll;
mod private;
mod read;
mod reply;
mod seek;
pub(crate) mod signal;
mod spelling;
mod stamps;
mod status;
mod stdin;
mod temporary;
mod thread;
mod time;
mod transfer;
mod volume;
mod write;

use surely_ir::mask;
use surely_machine::{Fault, Outcome, Stop, Value};
use surely_model::ReasonKind;

pub(crate) use self::dialect::Dialect;
pub(crate) use self::identity::PROCESS_IDS;
pub(crate) use self::listing::Lister;
use self::lookup::{HERE, NO_FOLLOW, REMOVE_FOLDER};
pub(crate) use self::numbers::Sysno;
use self::reply::{Errno, Failure, Reply, SUCCESS, after_effect, require};
pub(crate) use self::signal::Signals;
pub(crate) use self::temporary::Temporary;
use self::transfer::Buffers;
use crate::events::Ending;
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};
use crate::vfs::flag;

const NONE: Value = Value::Number(0);

/// One call, as the program made it.
#[derive(Clone, Copy)]
struct Call {
    name: Sysno,
    arguments: [Value; 6],
    /// Whether the architecture has 64 bits.
    is_wide: bool,
}

impl Task<'_, '_> {
    pub fn system_call(&mut self) -> Result<Option<Ending>, Stop> {
        let registers = &self.linux.registers;
        let number = self.int(self.machine.get(registers.syscall_number))?;
        let Some(name) = Sysno::numbered(self.dialect(), number as u32) else {
            return Err(ReasonKind::UnsupportedSystemCall(format!("system call {number}")).into());
        };
        let arguments = registers.syscall_arguments.map(|slot| self.machine.get(slot));
        let call = Call { name, arguments, is_wide: self.world.width == 64 };
        let result = match self.fail_by_luck(call).transpose().unwrap_or_else(|| self.perform(call)) {
            Ok(result) => result,
            Err(Failure::Errno(errno)) => self.error_result(errno),
            Err(Failure::Ends(ending)) => return Ok(Some(ending)),
            Err(Failure::Stop(Stop::Unexplored(reason))) => {
                return Err(match *reason {
                    ReasonKind::Unsupported(what) => ReasonKind::UnsupportedSystemCall(what).into(),
                    other => other.into(),
                });
            }
            // The call would fail, or do part of its work. Unlike an instruction, it would not crash.
            Err(Failure::Stop(Stop::Fault(Fault::Uncharted(Some(address))))) if self.is_near_end(address) => {
                return unsupported("a system call on a buffer that runs off the stack");
            }
            Err(Failure::Stop(stop)) => return Err(stop),
        };
        self.process.system_calls += 1;
        self.process.draws.note_system_call(name);
        self.machine.set(registers.result, result);
        self.machine.finish_system_call(self.world);
        let starts_loop = name == Sysno::Getdents64 && self.process.shape.tree.folder_loop.is_some();
        Ok(starts_loop.then_some(Ending::Judged(Outcome::Paused)))
    }

    fn error_result(&self, errno: Errno) -> Value {
        Value::Number((errno as u64).wrapping_neg() & mask(self.world.width))
    }

    fn perform(&mut self, call: Call) -> Reply {
        self.check_own_rights()?;
        let families =
            [Self::descriptor_call, Self::path_call, Self::memory_call, Self::time_call, Self::process_call];
        families.into_iter().find_map(|family| family(self, call)).unwrap_or_else(|| {
            let purpose = match call.name {
                Sysno::Clone | Sysno::Clone3 => ", which starts a thread or a process,",
                Sysno::Fork | Sysno::Vfork => ", which starts a process,",
                Sysno::Execve | Sysno::Execveat => ", which runs another program,",
                _ => "",
            };
            unsupported(format_args!("the system call `{}`{purpose}", call.name.name()))
        })
    }

    /// Has the answer list an assumption.
    pub fn rely_on(&self, reliance: Reliance) {
        self.linux.settings.reliances.note(reliance);
    }

    fn descriptor_call(&mut self, call: Call) -> Option<Reply> {
        let Call { name, arguments: [a, b, c, d, e, f], is_wide } = call;
        Some(match name {
            Sysno::Read => self.read(a, Buffers::One(b, c), None),
            Sysno::Pread64 => self.read(a, Buffers::One(b, c), Some(self.wide_argument(call, 3))),
            Sysno::Readv => self.read(a, Buffers::Vector(b, c), None),
            Sysno::Write => self.write(a, Buffers::One(b, c), None),
            Sysno::Pwrite64 => self.write(a, Buffers::One(b, c), Some(self.wide_argument(call, 3))),
            Sysno::Writev => self.write(a, Buffers::Vector(b, c), None),
            Sysno::Getrandom => self.getrandom(a, b, c),
            Sysno::Close => self.close(a),
            Sysno::Dup => self.dup(a),
            Sysno::Dup2 => self.dup_onto(a, b, None),
            Sysno::Dup3 => self.dup_onto(a, b, Some(c)),
            Sysno::Fcntl | Sysno::Fcntl64 => self.fcntl(a, b, c),
            Sysno::Pipe => self.pipe(a, NONE),
            Sysno::Pipe2 => self.pipe(a, b),
            Sysno::Ioctl => self.ioctl(a, b, c),
            Sysno::Lseek => self.lseek(a, self.long(b), c, None),
            Sysno::Llseek => self.lseek(a, self.world.concat(b, c, 32, 64), e, Some(d)),
            Sysno::Fadvise64 if is_wide => self.fadvise(a, c, d),
            Sysno::Fadvise64 => self.fadvise(a, d, e),
            Sysno::Fadvise6464 => self.fadvise(a, self.wide_argument(call, 3), f),
            Sysno::ArmFadvise6464 => self.fadvise(a, self.wide_argument(call, 4), b),
            Sysno::Fsync | Sysno::Fdatasync => self.fsync(a),
            Sysno::Sync => SUCCESS,
            Sysno::Flock => self.flock(a, b),
            Sysno::Ftruncate => self.ftruncate(a, self.long(b)),
            Sysno::Ftruncate64 => self.ftruncate(a, self.wide_argument(call, 1)),
            Sysno::Getdents64 => self.getdents(a, b, c),
            Sysno::Fstat if is_wide => self.fstat(a, b),
            Sysno::Fstat64 => self.fstat(a, b),
            Sysno::Poll => self.poll(a, b, c),
            Sysno::Ppoll | Sysno::PpollTime64 => self.ppoll([a, b, c, d, e], self.time_size(name)),
            Sysno::Pselect6 | Sysno::Pselect6Time64 => self.pselect(call.arguments, self.time_size(name)),
            Sysno::CopyFileRange => self.copy_file_range(call.arguments),
            Sysno::Fstatfs => self.descriptor(a).and_then(|(_, opening)| self.statfs(opening.node, None, b)),
            Sysno::Fstatfs64 => {
                self.descriptor(a).and_then(|(_, opening)| self.statfs(opening.node, Some(b), c))
            }
            Sysno::Fgetxattr | Sysno::Flistxattr | Sysno::Fsetxattr | Sysno::Fremovexattr => {
                self.usable(a).and_then(|(_, opening)| self.attribute_call(name, opening.node, [b, c, d, e]))
            }
            _ => return None,
        })
    }

    fn path_call(&mut self, call: Call) -> Option<Reply> {
        const CREATES: Value = Value::Number((flag::CREATE | flag::WRITE_ONLY | flag::TRUNCATE) as u64);
        let Call { name, arguments: [a, b, c, d, e, _], is_wide } = call;
        Some(match name {
            Sysno::Open => self.open(HERE, a, b, c),
            Sysno::Openat => self.open(a, b, c, d),
            Sysno::Creat => self.open(HERE, a, CREATES, b),
            Sysno::Access => self.access(HERE, a, b, NONE),
            Sysno::Faccessat => self.access(a, b, c, NONE),
            Sysno::Faccessat2 => self.access(a, b, c, d),
            Sysno::Readlink => self.readlink(HERE, a, b, c),
            Sysno::Readlinkat => self.readlink(a, b, c, d),
            Sysno::Stat | Sysno::Lstat if !is_wide => return None,
            Sysno::Stat | Sysno::Stat64 => self.stat(HERE, a, b, NONE),
            Sysno::Lstat | Sysno::Lstat64 => self.stat(HERE, a, b, Value::Number(NO_FOLLOW as u64)),
            Sysno::Newfstatat | Sysno::Fstatat64 => self.stat(a, b, c, d),
            Sysno::Statx => self.statx([a, b, c, d, e]),
            Sysno::Statfs => self.resolve(HERE, a, 0).and_then(|id| self.statfs(id, None, b)),
            Sysno::Statfs64 => self.resolve(HERE, a, 0).and_then(|id| self.statfs(id, Some(b), c)),
            Sysno::Getxattr | Sysno::Listxattr | Sysno::Setxattr | Sysno::Removexattr => {
                self.resolve(HERE, a, 0).and_then(|id| self.attribute_call(name, id, [b, c, d, e]))
            }
            Sysno::Lgetxattr | Sysno::Llistxattr | Sysno::Lsetxattr | Sysno::Lremovexattr => {
                self.resolve(HERE, a, NO_FOLLOW).and_then(|id| self.attribute_call(name, id, [b, c, d, e]))
            }
            Sysno::Getcwd => self.getcwd(a, b),
            Sysno::Chdir => self.resolve(HERE, a, 0).and_then(|id| self.change_folder(id)),
            Sysno::Fchdir => self.descriptor(a).and_then(|(_, opening)| self.change_folder(opening.node)),
            Sysno::Mkdir => self.mkdir(HERE, a, b),
            Sysno::Mkdirat => self.mkdir(a, b, c),
            Sysno::Unlink => self.unlink(HERE, a, NONE),
            Sysno::Rmdir => self.unlink(HERE, a, Value::Number(REMOVE_FOLDER as u64)),
            Sysno::Unlinkat => self.unlink(a, b, c),
            Sysno::Rename => self.rename([HERE, a], [HERE, b], NONE),
            Sysno::Renameat => self.rename([a, b], [c, d], NONE),
            Sysno::Renameat2 => self.rename([a, b], [c, d], e),
            Sysno::Link => self.link([HERE, a], [HERE, b], NONE),
            Sysno::Linkat => self.link([a, b], [c, d], e),
            Sysno::Symlink => self.symlink(a, HERE, b),
            Sysno::Symlinkat => self.symlink(a, b, c),
            Sysno::Truncate => self.truncate(a, self.long(b)),
            Sysno::Truncate64 => self.truncate(a, self.wide_argument(call, 1)),
            Sysno::Umask => self.umask(a),
            Sysno::Chmod => self.resolve(HERE, a, 0).and_then(|id| self.chmod(id, b)),
            Sysno::Fchmodat => self.resolve(a, b, 0).and_then(|id| self.chmod(id, c)),
            Sysno::Fchmod => self.usable(a).and_then(|(_, opening)| self.chmod(opening.node, b)),
            Sysno::Chown | Sysno::Lchown | Sysno::Fchown if !is_wide => return None,
            Sysno::Chown | Sysno::Chown32 => self.resolve(HERE, a, 0).and_then(|id| self.chown(id, b, c)),
            Sysno::Lchown | Sysno::Lchown32 => {
                self.resolve(HERE, a, NO_FOLLOW).and_then(|id| self.chown(id, b, c))
            }
            Sysno::Fchown | Sysno::Fchown32 => {
                self.usable(a).and_then(|(_, opening)| self.chown(opening.node, b, c))
            }
            Sysno::Fchownat => self.resolve_with(a, b, e, 0).and_then(|id| self.chown(id, c, d)),
            Sysno::Utimensat | Sysno::UtimensatTime64 => self.utimensat([a, b, c, d], self.time_size(name)),
            _ => return None,
        })
    }

    fn memory_call(&mut self, call: Call) -> Option<Reply> {
        let Call { name, arguments: [a, b, c, d, ..], is_wide } = call;
        Some(match name {
            Sysno::Brk => self.brk(a),
            Sysno::Mmap if is_wide => self.mmap(call.arguments, 1),
            Sysno::Mmap2 => self.mmap(call.arguments, surely_machine::PAGE),
            Sysno::Munmap => self.munmap(a, b),
            Sysno::Mprotect => self.mprotect(a, b, c),
            Sysno::Mremap => self.mremap(a, b, c, d),
            Sysno::Madvise => self.madvise(a, b, c),
            Sysno::Mincore => self.mincore(a, b, c),
            // Code is always fetched from what memory holds now.
            Sysno::Cacheflush | Sysno::RiscvFlushIcache => SUCCESS,
            _ => return None,
        })
    }

    fn time_call(&mut self, call: Call) -> Option<Reply> {
        let (name, [a, b, c, ..]) = (call.name, call.arguments);
        Some(match name {
            Sysno::Time => self.time(a),
            Sysno::Gettimeofday => self.gettimeofday(a, b),
            Sysno::ClockGettime | Sysno::ClockGettime64 => self.clock_gettime(a, b, self.time_size(name)),
            Sysno::ClockGetres | Sysno::ClockGetresTime64 => self.clock_getres(a, b, self.time_size(name)),
            Sysno::Nanosleep => self.nanosleep(a),
            Sysno::ClockNanosleep | Sysno::ClockNanosleepTime64 => {
                self.clock_nanosleep(a, b, c, self.time_size(name))
            }
            Sysno::Times => self.times(a),
            Sysno::Getrusage => self.getrusage(a, b),
            Sysno::Alarm => self.alarm(a),
            Sysno::Pause => self.pause(),
            Sysno::Getitimer => self.getitimer(a, b),
            Sysno::Setitimer => self.setitimer(a, b, c),
            _ => return None,
        })
    }

    fn process_call(&mut self, call: Call) -> Option<Reply> {
        let Call { name, arguments: [a, b, c, d, ..], is_wide } = call;
        Some(match name {
            Sysno::Exit | Sysno::ExitGroup => Err(Failure::Ends(Ending::Exited(a))),
            Sysno::Getpid | Sysno::Gettid | Sysno::SetTidAddress => Ok(self.process_id("pid")),
            Sysno::Getppid => Ok(self.parent_id()),
            Sysno::Getpgrp => Ok(self.process_id("pid.group")),
            Sysno::Getpgid => self.check_own(a).map(|()| self.process_id("pid.group")),
            Sysno::Getuid | Sysno::Geteuid | Sysno::Getgid | Sysno::Getegid | Sysno::Getgroups
                if !is_wide =>
            {
                return None;
            }
            Sysno::Getuid | Sysno::Geteuid | Sysno::Getuid32 | Sysno::Geteuid32 => {
                Ok(Value::Number(self.told_user().id.into()))
            }
            Sysno::Getgid | Sysno::Getegid | Sysno::Getgid32 | Sysno::Getegid32 => {
                Ok(Value::Number(self.told_user().group.into()))
            }
            Sysno::Getgroups | Sysno::Getgroups32 => self.getgroups(a, b),
            Sysno::Uname => self.uname(a),
            Sysno::Sysinfo => self.sysinfo(a),
            Sysno::SchedGetaffinity => self.sched_getaffinity(a, b, c),
            Sysno::Getcpu => self.getcpu(a, b),
            Sysno::SchedYield => SUCCESS,
            Sysno::Getrlimit if is_wide => self.getrlimit(a, b, 8),
            Sysno::Ugetrlimit => self.getrlimit(a, b, 4),
            Sysno::Prlimit64 => self.prlimit(a, b, c, d),
            Sysno::RtSigaction => self.sigaction(a, b, c, d),
            Sysno::RtSigprocmask => self.sigprocmask(a, b, c, d),
            Sysno::Sigprocmask => self.change_mask(a, b, c, 4),
            Sysno::RtSigpending => self.sigpending(a, b),
            Sysno::RtSigsuspend => self.sigsuspend(a, b),
            Sysno::Sigaltstack => self.sigaltstack(a, b),
            Sysno::Kill | Sysno::Tkill => self.kill(&[a], b),
            Sysno::Tgkill => self.kill(&[a, b], c),
            Sysno::Futex | Sysno::FutexTime64 => self.futex(call.arguments, self.time_size(name)),
            Sysno::SetRobustList => self.set_robust_list(b),
            Sysno::Rseq => self.rseq(a, c),
            Sysno::RiscvHwprobe => self.riscv_hwprobe(call.arguments),
            Sysno::ArchPrctl => self.arch_prctl(a, b),
            Sysno::SetThreadArea if !is_wide => self.set_thread_area(a),
            Sysno::SetTls => {
                self.machine.set(self.linux.registers.thread_pointer, a);
                SUCCESS
            }
            Sysno::GetTls => Ok(self.machine.get(self.linux.registers.thread_pointer)),
            _ => return None,
        })
    }
}
