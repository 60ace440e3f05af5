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
use surely_machine::{Fault, Reason, Stop, Value};

pub(crate) use self::dialect::Dialect;
pub(crate) use self::identity::PROCESS_IDS;
pub(crate) use self::listing::Lister;
use self::lookup::{HERE, NO_FOLLOW, REMOVE_FOLDER};
pub(crate) use self::numbers::Names;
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
    name: &'static str,
    arguments: [Value; 6],
    /// Whether the architecture has 64 bits.
    is_wide: bool,
}

impl Task<'_, '_> {
    pub fn system_call(&mut self) -> Result<Option<Ending>, Stop> {
        let registers = &self.linux.registers;
        let number = self.int(self.machine.get(registers.syscall_number))?;
        let Some(name) = self.linux.settings.system_calls.get(number as u32) else {
            return unsupported(format_args!("system call {number}"));
        };
        let arguments = registers.syscall_arguments.map(|slot| self.machine.get(slot));
        let call = Call { name, arguments, is_wide: self.world.width == 64 };
        let result = match self.fail_by_luck(call).transpose().unwrap_or_else(|| self.perform(call)) {
            Ok(result) => result,
            Err(Failure::Errno(errno)) => self.error_result(errno),
            Err(Failure::Ends(ending)) => return Ok(Some(ending)),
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
        Ok(None)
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
                "clone" | "clone3" => ", which starts a thread or a process,",
                "fork" | "vfork" => ", which starts a process,",
                "execve" | "execveat" => ", which runs another program,",
                _ => "",
            };
            let what = format!("the system call `{}`{purpose} is not supported", call.name);
            Err(Stop::from(Reason::new(what)).into())
        })
    }

    /// Has the answer list an assumption.
    pub fn rely_on(&self, reliance: Reliance) {
        self.linux.settings.reliances.note(reliance);
    }

    fn descriptor_call(&mut self, call: Call) -> Option<Reply> {
        let Call { name, arguments: [a, b, c, d, e, f], is_wide } = call;
        Some(match name {
            "read" => self.read(a, Buffers::One(b, c), None),
            "pread64" => self.read(a, Buffers::One(b, c), Some(self.wide_argument(call, 3))),
            "readv" => self.read(a, Buffers::Vector(b, c), None),
            "write" => self.write(a, Buffers::One(b, c), None),
            "pwrite64" => self.write(a, Buffers::One(b, c), Some(self.wide_argument(call, 3))),
            "writev" => self.write(a, Buffers::Vector(b, c), None),
            "getrandom" => self.getrandom(a, b, c),
            "close" => self.close(a),
            "dup" => self.dup(a),
            "dup2" => self.dup_onto(a, b, None),
            "dup3" => self.dup_onto(a, b, Some(c)),
            "fcntl" | "fcntl64" => self.fcntl(a, b, c),
            "pipe" => self.pipe(a, NONE),
            "pipe2" => self.pipe(a, b),
            "ioctl" => self.ioctl(a, b, c),
            "lseek" => self.lseek(a, self.long(b), c, None),
            "_llseek" => self.lseek(a, self.world.concat(b, c, 32, 64), e, Some(d)),
            "fadvise64" if is_wide => self.fadvise(a, c, d),
            "fadvise64" => self.fadvise(a, d, e),
            "fadvise64_64" => self.fadvise(a, self.wide_argument(call, 3), f),
            "arm_fadvise64_64" => self.fadvise(a, self.wide_argument(call, 4), b),
            "fsync" | "fdatasync" => self.fsync(a),
            "sync" => SUCCESS,
            "flock" => self.flock(a, b),
            "ftruncate" => self.ftruncate(a, self.long(b)),
            "ftruncate64" => self.ftruncate(a, self.wide_argument(call, 1)),
            "getdents64" => self.getdents(a, b, c),
            "fstat" if is_wide => self.fstat(a, b),
            "fstat64" => self.fstat(a, b),
            "poll" => self.poll(a, b, c),
            "ppoll" | "ppoll_time64" => self.ppoll([a, b, c, d, e], self.time_size(name)),
            "pselect6" | "pselect6_time64" => self.pselect(call.arguments, self.time_size(name)),
            "copy_file_range" => self.copy_file_range(call.arguments),
            "fstatfs" => self.descriptor(a).and_then(|(_, opening)| self.statfs(opening.node, None, b)),
            "fstatfs64" => self.descriptor(a).and_then(|(_, opening)| self.statfs(opening.node, Some(b), c)),
            "fgetxattr" | "flistxattr" | "fsetxattr" | "fremovexattr" => {
                self.usable(a).and_then(|(_, opening)| self.attribute_call(name, opening.node, [b, c, d, e]))
            }
            _ => return None,
        })
    }

    fn path_call(&mut self, call: Call) -> Option<Reply> {
        const CREATES: Value = Value::Number((flag::CREATE | flag::WRITE_ONLY | flag::TRUNCATE) as u64);
        let Call { name, arguments: [a, b, c, d, e, _], is_wide } = call;
        Some(match name {
            "open" => self.open(HERE, a, b, c),
            "openat" => self.open(a, b, c, d),
            "creat" => self.open(HERE, a, CREATES, b),
            "access" => self.access(HERE, a, b, NONE),
            "faccessat" => self.access(a, b, c, NONE),
            "faccessat2" => self.access(a, b, c, d),
            "readlink" => self.readlink(HERE, a, b, c),
            "readlinkat" => self.readlink(a, b, c, d),
            "stat" | "lstat" if !is_wide => return None,
            "stat" | "stat64" => self.stat(HERE, a, b, NONE),
            "lstat" | "lstat64" => self.stat(HERE, a, b, Value::Number(NO_FOLLOW as u64)),
            "newfstatat" | "fstatat64" => self.stat(a, b, c, d),
            "statx" => self.statx([a, b, c, d, e]),
            "statfs" => self.resolve(HERE, a, 0).and_then(|id| self.statfs(id, None, b)),
            "statfs64" => self.resolve(HERE, a, 0).and_then(|id| self.statfs(id, Some(b), c)),
            "getxattr" | "listxattr" | "setxattr" | "removexattr" => {
                self.resolve(HERE, a, 0).and_then(|id| self.attribute_call(name, id, [b, c, d, e]))
            }
            "lgetxattr" | "llistxattr" | "lsetxattr" | "lremovexattr" => {
                self.resolve(HERE, a, NO_FOLLOW).and_then(|id| self.attribute_call(name, id, [b, c, d, e]))
            }
            "getcwd" => self.getcwd(a, b),
            "chdir" => self.resolve(HERE, a, 0).and_then(|id| self.change_folder(id)),
            "fchdir" => self.descriptor(a).and_then(|(_, opening)| self.change_folder(opening.node)),
            "mkdir" => self.mkdir(HERE, a, b),
            "mkdirat" => self.mkdir(a, b, c),
            "unlink" => self.unlink(HERE, a, NONE),
            "rmdir" => self.unlink(HERE, a, Value::Number(REMOVE_FOLDER as u64)),
            "unlinkat" => self.unlink(a, b, c),
            "rename" => self.rename([HERE, a], [HERE, b], NONE),
            "renameat" => self.rename([a, b], [c, d], NONE),
            "renameat2" => self.rename([a, b], [c, d], e),
            "link" => self.link([HERE, a], [HERE, b], NONE),
            "linkat" => self.link([a, b], [c, d], e),
            "symlink" => self.symlink(a, HERE, b),
            "symlinkat" => self.symlink(a, b, c),
            "truncate" => self.truncate(a, self.long(b)),
            "truncate64" => self.truncate(a, self.wide_argument(call, 1)),
            "umask" => self.umask(a),
            "chmod" => self.resolve(HERE, a, 0).and_then(|id| self.chmod(id, b)),
            "fchmodat" => self.resolve(a, b, 0).and_then(|id| self.chmod(id, c)),
            "fchmod" => self.usable(a).and_then(|(_, opening)| self.chmod(opening.node, b)),
            "chown" | "lchown" | "fchown" if !is_wide => return None,
            "chown" | "chown32" => self.resolve(HERE, a, 0).and_then(|id| self.chown(id, b, c)),
            "lchown" | "lchown32" => self.resolve(HERE, a, NO_FOLLOW).and_then(|id| self.chown(id, b, c)),
            "fchown" | "fchown32" => self.usable(a).and_then(|(_, opening)| self.chown(opening.node, b, c)),
            "fchownat" => self.resolve_with(a, b, e, 0).and_then(|id| self.chown(id, c, d)),
            "utimensat" | "utimensat_time64" => self.utimensat([a, b, c, d], self.time_size(name)),
            _ => return None,
        })
    }

    fn memory_call(&mut self, call: Call) -> Option<Reply> {
        let Call { name, arguments: [a, b, c, d, ..], is_wide } = call;
        Some(match name {
            "brk" => self.brk(a),
            "mmap" if is_wide => self.mmap(call.arguments, 1),
            "mmap2" => self.mmap(call.arguments, surely_machine::PAGE),
            "munmap" => self.munmap(a, b),
            "mprotect" => self.mprotect(a, b, c),
            "mremap" => self.mremap(a, b, c, d),
            "madvise" => self.madvise(a, b, c),
            "mincore" => self.mincore(a, b, c),
            // Code is always fetched from what memory holds now.
            "cacheflush" | "riscv_flush_icache" => SUCCESS,
            _ => return None,
        })
    }

    fn time_call(&mut self, call: Call) -> Option<Reply> {
        let (name, [a, b, c, ..]) = (call.name, call.arguments);
        Some(match name {
            "time" => self.time(a),
            "gettimeofday" => self.gettimeofday(a, b),
            "clock_gettime" | "clock_gettime64" => self.clock_gettime(a, b, self.time_size(name)),
            "clock_getres" | "clock_getres_time64" => self.clock_getres(a, b, self.time_size(name)),
            "nanosleep" => self.nanosleep(a),
            "clock_nanosleep" | "clock_nanosleep_time64" => {
                self.clock_nanosleep(a, b, c, self.time_size(name))
            }
            "times" => self.times(a),
            "getrusage" => self.getrusage(a, b),
            "alarm" => self.alarm(a),
            "pause" => self.pause(),
            "getitimer" => self.getitimer(a, b),
            "setitimer" => self.setitimer(a, b, c),
            _ => return None,
        })
    }

    fn process_call(&mut self, call: Call) -> Option<Reply> {
        let Call { name, arguments: [a, b, c, d, ..], is_wide } = call;
        Some(match name {
            "exit" | "exit_group" => Err(Failure::Ends(Ending::Exited(a))),
            "getpid" | "gettid" | "set_tid_address" => Ok(self.process_id("pid")),
            "getppid" => Ok(self.parent_id()),
            "getuid" | "geteuid" | "getgid" | "getegid" | "getgroups" if !is_wide => return None,
            "getuid" | "geteuid" | "getuid32" | "geteuid32" => Ok(Value::Number(self.told_user().id.into())),
            "getgid" | "getegid" | "getgid32" | "getegid32" => {
                Ok(Value::Number(self.told_user().group.into()))
            }
            "getgroups" | "getgroups32" => self.getgroups(a, b),
            "uname" => self.uname(a),
            "sysinfo" => self.sysinfo(a),
            "sched_getaffinity" => self.sched_getaffinity(a, b, c),
            "getcpu" => self.getcpu(a, b),
            "sched_yield" => SUCCESS,
            "getrlimit" if is_wide => self.getrlimit(a, b, 8),
            "ugetrlimit" => self.getrlimit(a, b, 4),
            "prlimit64" => self.prlimit(a, b, c, d),
            "rt_sigaction" => self.sigaction(a, b, c, d),
            "rt_sigprocmask" => self.sigprocmask(a, b, c, d),
            "sigprocmask" => self.change_mask(a, b, c, 4),
            "rt_sigpending" => self.sigpending(a, b),
            "rt_sigsuspend" => self.sigsuspend(a, b),
            "sigaltstack" => self.sigaltstack(a, b),
            "kill" | "tkill" => self.kill(&[a], b),
            "tgkill" => self.kill(&[a, b], c),
            "futex" | "futex_time64" => self.futex(call.arguments, self.time_size(name)),
            "set_robust_list" => self.set_robust_list(b),
            "rseq" => self.rseq(a, c),
            "riscv_hwprobe" => self.riscv_hwprobe(call.arguments),
            "arch_prctl" => self.arch_prctl(a, b),
            "set_thread_area" if !is_wide => self.set_thread_area(a),
            "set_tls" => {
                self.machine.set(self.linux.registers.thread_pointer, a);
                SUCCESS
            }
            "get_tls" => Ok(self.machine.get(self.linux.registers.thread_pointer)),
            _ => return None,
        })
    }
}
