//! System calls: which are served, and by what.
//!
//! A call goes by the name that the kernel's headers give it. Where one name means two things, the older is on
//! 32 bits, has narrow structures that no C library still uses, and is not served.

use surely_machine::{Fault, Outcome, Stop, Value};
use surely_model::ReasonKind;

use super::{
    Call, Failure, Kernel, Reply, SUCCESS, Sysno, faults, fs, identity, mapping, reply, signal, thread, time,
};
use crate::guest::stack::is_near_end;
use crate::guest::{Ending, Guest, Step, unsupported};

pub fn system_call(guest: &mut Guest, kernel: &mut Kernel) -> Step {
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
    let starts_loop = name == Sysno::Getdents64 && kernel.tree.folder_loop.is_some();
    Ok(starts_loop.then_some(Ending::Judged(Outcome::Paused)))
}

/// A round of a rejection loop may make the calls that draw, since none of them keeps anything that it is given.
fn only_draws(call: Sysno) -> bool {
    use Sysno::*;
    let reads_clock = matches!(call, ClockGettime | ClockGettime64 | Gettimeofday | Time);
    let reads_device = matches!(call, Open | Openat | Fstat | Fstat64 | Newfstatat | Statx | Read | Close);
    reads_clock || reads_device || call == Getrandom
}

fn perform(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    if let Some(failure) = faults::fail_by_luck(guest, kernel, call)? {
        return Ok(failure);
    }
    fs::check_own_rights(kernel)?;
    let families = [fs::descriptor_call, fs::path_call, fs::node_call, memory_call, time_call, process_call];
    families.into_iter().find_map(|family| family(guest, kernel, call)).unwrap_or_else(|| {
        let purpose = match call.name {
            Sysno::Clone | Sysno::Clone3 => ", which starts a thread or a process,",
            Sysno::Fork | Sysno::Vfork => ", which starts a process,",
            Sysno::Execve | Sysno::Execveat => ", which runs another program,",
            _ => "",
        };
        unsupported(format_args!("the system call `{}`{purpose}", call.name.name()))
    })
}

fn memory_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let Call { name, arguments: [a, b, ..], is_wide } = call;
    Some(match name {
        Sysno::Brk => mapping::brk(guest, a),
        Sysno::Mmap if !is_wide => return None,
        Sysno::Mmap | Sysno::Mmap2 => mapping::mmap(guest, kernel, call),
        Sysno::Munmap => mapping::munmap(guest, a, b),
        Sysno::Mprotect => mapping::mprotect(guest, call),
        Sysno::Mremap => mapping::mremap(guest, call),
        Sysno::Madvise => mapping::madvise(guest, call),
        Sysno::Mincore => mapping::mincore(guest, call),
        // Code is always fetched from what memory holds now.
        Sysno::Cacheflush | Sysno::RiscvFlushIcache => SUCCESS,
        _ => return None,
    })
}

fn time_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let (name, [a, b, ..]) = (call.name, call.arguments);
    Some(match name {
        Sysno::Time => time::time(guest, kernel, a),
        Sysno::Gettimeofday => time::gettimeofday(guest, kernel, a, b),
        Sysno::ClockGettime | Sysno::ClockGettime64 => time::clock_gettime(guest, kernel, call),
        Sysno::ClockGetres | Sysno::ClockGetresTime64 => time::clock_getres(guest, kernel, call),
        Sysno::Nanosleep => time::nanosleep(guest, kernel, a),
        Sysno::ClockNanosleep | Sysno::ClockNanosleepTime64 => time::clock_nanosleep(guest, kernel, call),
        Sysno::Times => time::times(guest, kernel, a),
        Sysno::Getrusage => time::getrusage(guest, kernel, a, b),
        Sysno::Alarm => time::alarm(guest, kernel, a),
        Sysno::Pause => time::pause(kernel),
        Sysno::Getitimer => time::getitimer(guest, kernel, a, b),
        Sysno::Setitimer => time::setitimer(guest, kernel, call),
        _ => return None,
    })
}

fn process_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let Call { name, arguments: [a, b, c, ..], is_wide } = call;
    Some(match name {
        Sysno::Exit | Sysno::ExitGroup => Err(Failure::Ends(Ending::Exited(a))),
        Sysno::Getpid | Sysno::Gettid | Sysno::SetTidAddress => Ok(identity::process_id(guest.world, "pid")),
        Sysno::Getppid => Ok(identity::parent_id(guest.world)),
        Sysno::Getpgrp => Ok(identity::process_id(guest.world, "pid.group")),
        Sysno::Getpgid => {
            identity::check_own(guest, a).map(|()| identity::process_id(guest.world, "pid.group"))
        }
        Sysno::Getuid | Sysno::Geteuid | Sysno::Getgid | Sysno::Getegid | Sysno::Getgroups if !is_wide => {
            return None;
        }
        Sysno::Getuid | Sysno::Geteuid | Sysno::Getuid32 | Sysno::Geteuid32 => {
            Ok(Value::Number(kernel.told_user().id.into()))
        }
        Sysno::Getgid | Sysno::Getegid | Sysno::Getgid32 | Sysno::Getegid32 => {
            Ok(Value::Number(kernel.told_user().group.into()))
        }
        Sysno::Getgroups | Sysno::Getgroups32 => identity::getgroups(guest, a, b),
        Sysno::Uname => identity::uname(guest, kernel, a),
        Sysno::Sysinfo => identity::sysinfo(guest, kernel, a),
        Sysno::SchedGetaffinity => identity::sched_getaffinity(guest, kernel, call),
        Sysno::Getcpu => identity::getcpu(guest, a, b),
        Sysno::SchedYield => SUCCESS,
        Sysno::Getrlimit if is_wide => identity::getrlimit(guest, kernel, [a, b], 8),
        Sysno::Ugetrlimit => identity::getrlimit(guest, kernel, [a, b], 4),
        Sysno::Prlimit64 => identity::prlimit(guest, kernel, call),
        Sysno::RtSigaction => signal::sigaction(guest, kernel, call),
        Sysno::RtSigprocmask => signal::rt_sigprocmask(guest, kernel, call),
        Sysno::Sigprocmask => signal::change_mask(guest, kernel, [a, b, c], 4),
        Sysno::RtSigpending => signal::sigpending(guest, kernel, a, b),
        Sysno::RtSigsuspend => signal::sigsuspend(guest, kernel, a, b),
        Sysno::Sigaltstack => signal::sigaltstack(guest, kernel, a, b),
        Sysno::Kill | Sysno::Tkill => signal::kill(guest, kernel, &[a], b),
        Sysno::Tgkill => signal::kill(guest, kernel, &[a, b], c),
        Sysno::Futex | Sysno::FutexTime64 => thread::futex(guest, call),
        Sysno::SetRobustList => thread::set_robust_list(guest, b),
        Sysno::Rseq => thread::rseq(guest, a, c),
        Sysno::RiscvHwprobe => thread::riscv_hwprobe(guest, call),
        Sysno::ArchPrctl => thread::arch_prctl(guest, kernel, a, b),
        Sysno::SetThreadArea if !is_wide => thread::set_thread_area(guest, a),
        Sysno::SetTls => {
            guest.machine.set(guest.linux.registers.thread_pointer, a);
            SUCCESS
        }
        Sysno::GetTls => Ok(guest.machine.get(guest.linux.registers.thread_pointer)),
        _ => return None,
    })
}
