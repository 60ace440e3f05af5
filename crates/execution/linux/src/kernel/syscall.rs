//! System calls: which are served, and by what.
//!
//! A call goes by the name that the kernel's headers give it. Where one name means two things, the older is on
//! 32 bits, has narrow structures that no C library still uses, and is not served.

use surely_machine::{Fault, Outcome, Stop, Value};
use surely_model::ReasonKind;

use super::Sysno::*;
use super::output::is_unread;
use super::{
    Call, Failure, Kernel, Reply, SUCCESS, Sysno, faults, fs, identity, mapping, output, reply, signal,
    thread, time,
};
use crate::guest::stack::is_near_end;
use crate::guest::{Ending, Guest, Handled, unsupported};
use crate::runtime::panic;

pub fn system_call(guest: &mut Guest, kernel: &mut Kernel) -> Handled {
    let registers = &guest.linux.registers;
    let number = guest.int(guest.machine.get(registers.syscall_number))?;
    let Some(name) = Sysno::numbered(kernel.dialect(), number as u32) else {
        return Err(ReasonKind::UnsupportedSystemCall(format!("system call {number}")).into());
    };
    let arguments = registers.syscall_arguments.map(|slot| guest.machine.get(slot));
    let call = Call { name, arguments, is_wide: guest.world.width == 64 };
    let result = match perform(guest, kernel, call) {
        Ok(result) => result,
        Err(Failure::Errno(errno)) => reply::error_result(kernel, errno),
        Err(Failure::Ends(ending)) => return Ok(Some(ending)),
        Err(Failure::Stop(Stop::Unexplored(reason))) => {
            return Err(match *reason {
                ReasonKind::Unsupported(what) => ReasonKind::UnsupportedSystemCall(what).into(),
                other => other.into(),
            });
        }
        // The call would fail, or do part of its work. Unlike an instruction, it would not crash.
        Err(Failure::Stop(Stop::Fault(Fault::Unmodelled(Some(address))))) if is_near_end(guest, address) => {
            return unsupported("a system call on a buffer that runs off the stack");
        }
        Err(Failure::Stop(stop)) => return Err(stop),
    };
    guest.draws.system_calls += 1;
    if !only_draws(name) {
        guest.draws.note_effect();
    }
    guest.machine.set(registers.result, result);
    guest.machine.finish_system_call(guest.world);
    let starts_loop = name == Getdents64 && kernel.tree.folder_loop.is_some();
    Ok(starts_loop.then_some(Ending::Judged(Outcome::Paused)))
}

/// A round of a rejection loop may make the calls that draw, since none of them keeps anything that it is given.
fn only_draws(call: Sysno) -> bool {
    let reads_clock = matches!(call, ClockGettime | ClockGettime64 | Gettimeofday | Time);
    let reads_device = matches!(call, Open | Openat | Fstat | Fstat64 | Newfstatat | Statx | Read | Close);
    reads_clock || reads_device || call == Getrandom
}

fn perform(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    if let Some(failure) = faults::fail_by_luck(guest, kernel, call)? {
        return Ok(failure);
    }
    fs::check_own_rights(kernel)?;
    output::check_unformatted(guest, kernel, call)?;
    let families = [fs::descriptor_call, fs::path_call, fs::node_call, memory_call, time_call, process_call];
    families.into_iter().find_map(|family| family(guest, kernel, call)).unwrap_or_else(|| {
        let purpose = match call.name {
            Clone | Clone3 => ", which starts a thread or a process,",
            Fork | Vfork => ", which starts a process,",
            Execve | Execveat => ", which runs another program,",
            _ => "",
        };
        unsupported(format_args!("the system call `{}`{purpose}", call.name.name()))
    })
}

fn memory_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let Call { name, arguments: [a, b, ..], is_wide } = call;
    Some(match name {
        Brk => mapping::brk(guest, a),
        Mmap if !is_wide => return None,
        Mmap | Mmap2 => mapping::mmap(guest, kernel, call),
        Munmap => mapping::munmap(guest, a, b),
        Mprotect => mapping::mprotect(guest, call),
        Mremap => mapping::mremap(guest, call),
        Madvise => mapping::madvise(guest, call),
        Mincore => mapping::mincore(guest, call),
        // Code is always fetched from what memory holds now.
        Cacheflush | RiscvFlushIcache => SUCCESS,
        _ => return None,
    })
}

fn time_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let (name, [a, b, ..]) = (call.name, call.arguments);
    Some(match name {
        Time => time::time(guest, kernel, a),
        Gettimeofday => time::gettimeofday(guest, kernel, a, b),
        ClockGettime | ClockGettime64 => time::clock_gettime(guest, kernel, call),
        ClockGetres | ClockGetresTime64 => time::clock_getres(guest, kernel, call),
        Nanosleep => time::nanosleep(guest, kernel, a),
        ClockNanosleep | ClockNanosleepTime64 => time::clock_nanosleep(guest, kernel, call),
        Times => time::times(guest, kernel, a),
        Getrusage => time::getrusage(guest, kernel, a, b),
        Alarm => time::alarm(guest, kernel, a),
        Pause => time::pause(kernel),
        Getitimer => time::getitimer(guest, kernel, a, b),
        Setitimer => time::setitimer(guest, kernel, call),
        _ => return None,
    })
}

fn process_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let Call { name, arguments: [a, b, c, ..], is_wide } = call;
    Some(match name {
        Exit | ExitGroup => Err(Failure::Ends(Ending::Exited(a))),
        Gettid if is_unread(kernel, 2) && panic::is_printing(guest) => Ok(Value::Number(1)),
        Getpid | Gettid | SetTidAddress => Ok(identity::process_id(guest.world, "pid")),
        Getppid => Ok(identity::parent_id(guest.world)),
        Getpgrp => Ok(identity::process_id(guest.world, "pid.group")),
        Getpgid => identity::check_own(guest, a).map(|()| identity::process_id(guest.world, "pid.group")),
        Getuid | Geteuid | Getgid | Getegid | Getgroups if !is_wide => return None,
        Getuid | Geteuid | Getuid32 | Geteuid32 => Ok(Value::Number(kernel.told_user().id.into())),
        Getgid | Getegid | Getgid32 | Getegid32 => Ok(Value::Number(kernel.told_user().group.into())),
        Getgroups | Getgroups32 => identity::getgroups(guest, a, b),
        Uname => identity::uname(guest, kernel, a),
        Sysinfo => identity::sysinfo(guest, kernel, a),
        SchedGetaffinity => identity::sched_getaffinity(guest, kernel, call),
        Getcpu => identity::getcpu(guest, a, b),
        SchedYield => SUCCESS,
        Getrlimit if is_wide => identity::getrlimit(guest, kernel, [a, b], 8),
        Ugetrlimit => identity::getrlimit(guest, kernel, [a, b], 4),
        Prlimit64 => identity::prlimit(guest, kernel, call),
        RtSigaction => signal::sigaction(guest, kernel, call),
        RtSigprocmask => signal::rt_sigprocmask(guest, kernel, call),
        Sigprocmask => signal::change_mask(guest, kernel, [a, b, c], 4),
        RtSigpending => signal::sigpending(guest, kernel, a, b),
        RtSigsuspend => signal::sigsuspend(guest, kernel, a, b),
        Sigaltstack => signal::sigaltstack(guest, kernel, a, b),
        Kill | Tkill => signal::kill(guest, kernel, &[a], b),
        Tgkill => signal::kill(guest, kernel, &[a, b], c),
        Futex | FutexTime64 => thread::futex(guest, call),
        SetRobustList => thread::set_robust_list(guest, b),
        Rseq => thread::rseq(guest, a, c),
        RiscvHwprobe => thread::riscv_hwprobe(guest, call),
        ArchPrctl => thread::arch_prctl(guest, a, b),
        SetThreadArea if !is_wide => thread::set_thread_area(guest, a),
        SetTls => {
            guest.machine.set(guest.linux.registers.thread_pointer, a);
            SUCCESS
        }
        GetTls => Ok(guest.machine.get(guest.linux.registers.thread_pointer)),
        _ => return None,
    })
}
