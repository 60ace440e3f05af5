//! System calls: which are served, and by what.
//!
//! A call goes by the name that the kernel's headers give it. Where one name means two things, the older is on
//! 32 bits, has narrow structures that no C library still uses, and is not served.

use surely_machine::{Fault, Outcome, Stop, Value};
use surely_model::ReasonKind;

use super::numbers::Sysno;
use super::reply::{Failure, Reply, SUCCESS};
use super::{Call, Kernel, faults, fs, identity, mapping, reply, signal, thread, time};
use crate::guest::stack::ends;
use crate::guest::{Ending, Guest, unsupported};

pub fn system_call(guest: &mut Guest, kernel: &mut Kernel) -> Result<Option<Ending>, Stop> {
    let registers = &guest.linux.registers;
    let number = guest.int(guest.machine.get(registers.syscall_number))?;
    let Some(name) = Sysno::numbered(kernel.dialect(), number as u32) else {
        return Err(ReasonKind::UnsupportedSystemCall(format!("system call {number}")).into());
    };
    let arguments = registers.syscall_arguments.map(|slot| guest.machine.get(slot));
    let call = Call { name, arguments, is_wide: guest.world.width == 64 };
    let result = match faults::fail_by_luck(guest, kernel, call)
        .transpose()
        .unwrap_or_else(|| perform(guest, kernel, call))
    {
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
        Err(Failure::Stop(Stop::Fault(Fault::Unmodelled(Some(address)))))
            if ends::is_near_end(guest, address) =>
        {
            return unsupported("a system call on a buffer that runs off the stack");
        }
        Err(Failure::Stop(stop)) => return Err(stop),
    };
    guest.draws.note_system_call(name);
    guest.machine.set(registers.result, result);
    guest.machine.finish_system_call(guest.world);
    let starts_loop = name == Sysno::Getdents64 && kernel.tree.folder_loop.is_some();
    Ok(starts_loop.then_some(Ending::Judged(Outcome::Paused)))
}

fn perform(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    fs::check_own_rights(kernel)?;
    let families = [fs::descriptor_call, fs::path_call, memory_call, time_call, process_call];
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
    let Call { name, arguments: [a, b, c, d, ..], is_wide } = call;
    Some(match name {
        Sysno::Brk => mapping::brk(guest, a),
        Sysno::Mmap if is_wide => mapping::mmap(guest, kernel, call.arguments, 1),
        Sysno::Mmap2 => mapping::mmap(guest, kernel, call.arguments, surely_machine::PAGE),
        Sysno::Munmap => mapping::munmap(guest, kernel, a, b),
        Sysno::Mprotect => mapping::mprotect(guest, kernel, a, b, c),
        Sysno::Mremap => mapping::mremap(guest, kernel, a, b, c, d),
        Sysno::Madvise => mapping::madvise(guest, kernel, a, b, c),
        Sysno::Mincore => mapping::mincore(guest, kernel, a, b, c),
        // Code is always fetched from what memory holds now.
        Sysno::Cacheflush | Sysno::RiscvFlushIcache => SUCCESS,
        _ => return None,
    })
}

fn time_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let (name, [a, b, c, ..]) = (call.name, call.arguments);
    Some(match name {
        Sysno::Time => time::time(guest, kernel, a),
        Sysno::Gettimeofday => time::gettimeofday(guest, kernel, a, b),
        Sysno::ClockGettime | Sysno::ClockGettime64 => {
            time::clock_gettime(guest, kernel, a, b, call.time_size())
        }
        Sysno::ClockGetres | Sysno::ClockGetresTime64 => {
            time::clock_getres(guest, kernel, a, b, call.time_size())
        }
        Sysno::Nanosleep => time::nanosleep(guest, kernel, a),
        Sysno::ClockNanosleep | Sysno::ClockNanosleepTime64 => {
            time::clock_nanosleep(guest, kernel, a, b, c, call.time_size())
        }
        Sysno::Times => time::times(guest, kernel, a),
        Sysno::Getrusage => time::getrusage(guest, kernel, a, b),
        Sysno::Alarm => time::alarm(guest, kernel, a),
        Sysno::Pause => time::pause(kernel),
        Sysno::Getitimer => time::getitimer(guest, kernel, a, b),
        Sysno::Setitimer => time::setitimer(guest, kernel, a, b, c),
        _ => return None,
    })
}

fn process_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let Call { name, arguments: [a, b, c, d, ..], is_wide } = call;
    Some(match name {
        Sysno::Exit | Sysno::ExitGroup => Err(Failure::Ends(Ending::Exited(a))),
        Sysno::Getpid | Sysno::Gettid | Sysno::SetTidAddress => Ok(identity::process_id(kernel, "pid")),
        Sysno::Getppid => Ok(identity::parent_id(kernel)),
        Sysno::Getpgrp => Ok(identity::process_id(kernel, "pid.group")),
        Sysno::Getpgid => {
            identity::check_own(guest, kernel, a).map(|()| identity::process_id(kernel, "pid.group"))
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
        Sysno::SchedGetaffinity => identity::sched_getaffinity(guest, kernel, a, b, c),
        Sysno::Getcpu => identity::getcpu(guest, a, b),
        Sysno::SchedYield => SUCCESS,
        Sysno::Getrlimit if is_wide => identity::getrlimit(guest, kernel, a, b, 8),
        Sysno::Ugetrlimit => identity::getrlimit(guest, kernel, a, b, 4),
        Sysno::Prlimit64 => identity::prlimit(guest, kernel, a, b, c, d),
        Sysno::RtSigaction => signal::sigaction(guest, kernel, a, b, c, d),
        Sysno::RtSigprocmask => signal::sigprocmask(guest, kernel, a, b, c, d),
        Sysno::Sigprocmask => signal::change_mask(guest, kernel, a, b, c, 4),
        Sysno::RtSigpending => signal::sigpending(guest, kernel, a, b),
        Sysno::RtSigsuspend => signal::sigsuspend(guest, kernel, a, b),
        Sysno::Sigaltstack => signal::sigaltstack(guest, kernel, a, b),
        Sysno::Kill | Sysno::Tkill => signal::kill(guest, kernel, &[a], b),
        Sysno::Tgkill => signal::kill(guest, kernel, &[a, b], c),
        Sysno::Futex | Sysno::FutexTime64 => thread::futex(guest, call.arguments, call.time_size()),
        Sysno::SetRobustList => thread::set_robust_list(guest, b),
        Sysno::Rseq => thread::rseq(guest, a, c),
        Sysno::RiscvHwprobe => thread::riscv_hwprobe(guest, call.arguments),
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
