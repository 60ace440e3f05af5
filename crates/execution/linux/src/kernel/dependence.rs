//! What each system call touches of the kernel's state, so that a search knows whose order matters.
//!
//! A call that is not listed is taken to change all files and descriptors. Calls on threads, signals and timers say
//! for themselves what else they touch.

use surely_machine::Effect::{Commute, Read, Write};
use surely_machine::{Effect, Resource, Span, Stop, ThreadId, Touch, Value};

use super::tasks::TIME;
use super::vfs::{Id, Kind, flag};
use super::{Call, Kernel, Sysno};
use crate::guest::Guest;

/// The names of files, and all that `stat` tells of them.
const FILES: Resource = Resource::System("files", 0);

fn descriptors(group: ThreadId) -> Resource {
    Resource::System("descriptors", group.0.into())
}

pub(crate) fn node(id: Id) -> Resource {
    Resource::System("node", id.serial())
}

/// A process's actions, its threads' masks, and the signals that it has pending.
pub(crate) fn signals(group: ThreadId) -> Resource {
    Resource::System("signals", group.0.into())
}

/// Which children a process has, and which of them have ended.
pub(crate) fn children(group: ThreadId) -> Resource {
    Resource::System("children", group.0.into())
}

/// Whether a call may return with its thread's earlier stores still unseen by others.
pub(super) fn is_no_fence(call: Sysno) -> bool {
    use Sysno::*;
    reads_clock(call)
        || matches!(
            call,
            Getpid | Gettid | Getppid | Getuid | Geteuid | Getgid | Getegid | Getcpu | Getrandom
        )
}

fn reads_clock(call: Sysno) -> bool {
    use Sysno::*;
    matches!(call, Time | Gettimeofday | ClockGettime | ClockGettime64 | Times | Getrusage | Sysinfo)
}

/// What a call touches if it does not have to wait.
pub(super) fn of(guest: &mut Guest, kernel: &Kernel, call: Call) -> Result<Vec<Touch>, Stop> {
    use Sysno::*;
    let (group, [a, b, c, d, ..]) = (kernel.tasks.task().group, call.arguments);
    let (table, mask_effect) =
        (descriptors(group), if kernel.tasks.group().pending.is_empty() { Commute } else { Effect::Write });
    let (read, write) = (Effect::Read, Effect::Write);
    let all: Vec<(Resource, Effect)> = match call.name {
        name if reads_clock(name) => vec![(TIME, write)],
        Sysno::Read | Readv | Pread64 | Lseek | Llseek | Getdents64 => {
            [(table, read)].into_iter().chain(of_node(kernel, node_of(guest, kernel, a)?, read)).collect()
        }
        Sysno::Write | Writev | Pwrite64 => {
            [(table, read)].into_iter().chain(of_node(kernel, node_of(guest, kernel, a)?, write)).collect()
        }
        Fcntl | Fcntl64 | Ioctl | TimerfdSettime | TimerfdSettime64 | TimerfdGettime | TimerfdGettime64 => {
            [(table, write)].into_iter().chain(of_node(kernel, node_of(guest, kernel, a)?, read)).collect()
        }
        Close => [(table, write)].into_iter().chain(of_closing(kernel, node_of(guest, kernel, a)?)).collect(),
        Dup2 | Dup3 => {
            [(table, write)].into_iter().chain(of_closing(kernel, node_of(guest, kernel, b)?)).collect()
        }
        Dup => vec![(table, write)],
        Open | Openat => {
            let flags = guest.int(if call.name == Open { b } else { c })? as u32;
            let changes = flags & (flag::CREATE | flag::TRUNCATE | flag::TEMPORARY) != 0;
            vec![(table, write), (FILES, if changes { write } else { read })]
        }
        Poll | Ppoll | PpollTime64 | Pselect6 | Pselect6Time64 => {
            let channels = kernel.descriptors.nodes().filter(|&id| kernel.node(id).is_channel());
            channels
                .map(|id| (node(id), read))
                .chain([(table, read), (signals(group), mask_effect)])
                .collect()
        }
        Mmap | Mmap2 if guest.int(d)? & nix::libc::MAP_ANONYMOUS != 0 => vec![],
        Mmap | Mmap2 | Fstat | Fstat64 | Stat | Stat64 | Lstat | Lstat64 | Newfstatat | Fstatat64 | Statx
        | Access | Faccessat | Faccessat2 | Readlink | Readlinkat | Getcwd | Statfs | Statfs64 | Fstatfs
        | Fstatfs64 | Fsync | Fdatasync | Fadvise64 | Getrlimit | Ugetrlimit | Fork | Vfork => {
            vec![(table, read), (FILES, read)]
        }
        Prlimit64 if c == Value::Number(0) => vec![(FILES, read)],
        Execve => vec![(table, write), (FILES, read), (signals(group), write)],
        Brk => vec![(Resource::System("break", kernel.tasks.space.0.into()), write)],
        RtSigprocmask | Sigprocmask | RtSigsuspend => vec![(signals(group), mask_effect)],
        RtSigaction | RtSigpending | RtSigtimedwait | RtSigtimedwaitTime64 => vec![(signals(group), write)],
        Wait4 | Waitpid | Waitid => vec![(children(group), write)],
        Munmap | Mprotect | Mremap | Madvise | Mincore | Futex | FutexTime64 | Clone | Clone3 | Exit
        | ExitGroup | Nanosleep | ClockNanosleep | ClockNanosleepTime64 | Pause | SchedYield
        | SchedGetaffinity | Sigaltstack | SetRobustList | SetTidAddress | Rseq | ArchPrctl
        | SetThreadArea | SetTls | GetTls | Prctl | Membarrier | Kill | Tkill | Tgkill | RtSigqueueinfo
        | Alarm | Setitimer | Getitimer | TimerCreate | TimerDelete | TimerSettime | TimerSettime64
        | TimerGettime | TimerGettime64 | Uname | ClockGetres | ClockGetresTime64 | Getuid32 | Geteuid32
        | Getgid32 | Getegid32 | Getpgrp | Getpgid => vec![],
        name if is_no_fence(name) => vec![],
        _ => vec![(table, write), (FILES, write)],
    };
    Ok(all.into_iter().map(|(resource, effect)| Touch::ordered(Span::whole(resource), effect)).collect())
}

/// For a model that makes a file.
pub(crate) fn change_files(kernel: &mut Kernel) {
    kernel.tasks.touch_all(descriptors(kernel.tasks.task().group), Write);
    kernel.tasks.touch_all(FILES, Write);
}

/// What a new process takes a copy of.
pub(super) fn inherit(kernel: &mut Kernel) {
    let group = kernel.tasks.task().group;
    for resource in [descriptors(group), FILES, signals(group)] {
        kernel.tasks.touch_all(resource, Read);
    }
}

fn node_of(guest: &mut Guest, kernel: &Kernel, number: Value) -> Result<Option<Id>, Stop> {
    let number = guest.int(number)? as u32;
    Ok(kernel.descriptors.get(number).ok().flatten().map(|opening| opening.node))
}

/// Even a read moves a position, or takes bytes out of a pipe.
fn of_node(kernel: &Kernel, id: Option<Id>, effect: Effect) -> Vec<(Resource, Effect)> {
    let Some(id) = id.filter(|id| !matches!(id, Id::Library(_))) else { return Vec::new() };
    let is_watched = id == Id::OUTPUT && kernel.linux.script().texts_to_print().next().is_some();
    match kernel.node(id).kind {
        Kind::Output if !is_watched => Vec::new(),
        Kind::Null | Kind::Zero | Kind::Full | Kind::Random(_) => Vec::new(),
        Kind::File(_) | Kind::Folder(_) => vec![(node(id), Write), (FILES, effect)],
        _ => vec![(node(id), Write)],
    }
}

/// The other end of a pipe can tell that.
pub(super) fn of_closing(kernel: &Kernel, id: Option<Id>) -> Option<(Resource, Effect)> {
    id.filter(|&id| kernel.node(id).is_channel()).map(|id| (node(id), Commute))
}
