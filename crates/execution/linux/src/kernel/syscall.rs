//! System calls: which are served, and by what.
//!
//! A call goes by the name that the kernel's headers give it. Where one name means two things, the older is on
//! 32 bits, has narrow structures that no C library still uses, and is not served.

use surely_machine::{Effect, Fault, Outcome, Stop, Value};
use surely_model::ReasonKind;

use super::Sysno::*;
use super::output::is_unread;
use super::tasks::end_head;
use super::{
    Call, Errno, Failure, Kernel, Reply, SUCCESS, Sysno, alarm, dependence, faults, fs, futex, id_of,
    identity, mapping, output, process, reply, signal, thread, time, timer,
};
use crate::guest::stack::is_near_end;
use crate::guest::{Ending, Guest, Handled, unsupported};
use crate::runtime::panic;
use crate::startup::replace;

pub fn system_call(guest: &mut Guest, kernel: &mut Kernel) -> Handled {
    let registers = &guest.linux.registers;
    let number = guest.int(guest.machine.get(registers.syscall_number))?;
    let Some(name) = Sysno::numbered(kernel.dialect(), number as u32) else {
        return Err(ReasonKind::UnsupportedSystemCall(format!("system call {number}")).into());
    };
    let arguments = registers.syscall_arguments.map(|slot| guest.machine.get(slot));
    let call = Call { name, arguments, is_wide: guest.world.width == 64 };
    if name != ExitGroup {
        kernel.tasks.begin_head(guest.machine, false)?;
    }
    let step = &kernel.tasks.step;
    if !kernel.tasks.is_only_thread() || step.is_controlled && !step.is_alone {
        kernel.tasks.step.call = dependence::of(guest, kernel, call)?;
    }
    let (mut ending, reply) = (None, perform(guest, kernel, call));
    let is_interrupted = matches!(reply, Err(Failure::Errno(Errno::Interrupted)));
    let result = match reply {
        Ok(result) => result,
        Err(Failure::Errno(errno)) => reply::error_result(kernel, errno),
        Err(Failure::Starts(result, spawned)) => {
            ending = Some(Ending::Started(spawned));
            result
        }
        Err(Failure::Blocks) => {
            end_call(guest, kernel, name, false);
            return Err(Stop::Yield);
        }
        Err(Failure::Restarts) => {
            end_call(guest, kernel, name, false);
            kernel.tasks.end_wait();
            return Ok(None);
        }
        Err(Failure::Replaces(command)) => {
            end_call(guest, kernel, name, true);
            return Ok(Some(Ending::Replaced(command)));
        }
        Err(Failure::Ends(ending)) => {
            end_call(guest, kernel, name, false);
            return Ok(Some(ending));
        }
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
    end_call(guest, kernel, name, true);
    kernel.tasks.end_wait();
    if !is_interrupted {
        signal::restore_mask(kernel);
    }
    guest.draws.system_calls += 1;
    if !only_draws(name) {
        guest.draws.note_effect();
    }
    guest.machine.set(registers.result, result);
    guest.machine.finish_system_call(guest.world);
    let starts_loop = name == Getdents64 && kernel.tree.folder_loop.is_some();
    if starts_loop && !kernel.tasks.is_alone() {
        return unsupported("a loop over a large folder while other threads run");
    }
    Ok(ending.or(starts_loop.then_some(Ending::Judged(Outcome::Paused))))
}

/// Notes what a call has touched. One that is not done has only looked.
fn end_call(guest: &mut Guest, kernel: &mut Kernel, name: Sysno, is_done: bool) {
    for touch in std::mem::take(&mut kernel.tasks.step.call) {
        kernel.tasks.touch(touch.span, if is_done { touch.effect } else { Effect::Read });
    }
    kernel.tasks.step.defers_signal = false;
    end_head(guest.machine, !dependence::is_no_fence(name));
    if matches!(name, Close | Dup2 | Dup3) {
        timer::delete_closed(kernel);
    }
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
    let families =
        [fs::descriptor_call, fs::path_call, fs::node_call, memory_call, time_call, process_call, task_call];
    families
        .into_iter()
        .find_map(|family| family(guest, kernel, call))
        .unwrap_or_else(|| unsupported(format_args!("the system call `{}`", call.name.name())))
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
        Nanosleep => time::nanosleep(guest, kernel, a, b),
        ClockNanosleep | ClockNanosleepTime64 => time::clock_nanosleep(guest, kernel, call),
        Times => time::times(guest, kernel, a),
        Getrusage => time::getrusage(guest, kernel, a, b),
        Alarm => alarm::alarm(guest, kernel, a),
        Pause => signal::pause(guest, kernel),
        Getitimer => alarm::getitimer(guest, kernel, a, b),
        Setitimer => alarm::setitimer(guest, kernel, call),
        TimerCreate => timer::timer_create(guest, kernel, call),
        TimerfdCreate => timer::timerfd_create(guest, kernel, a, b),
        TimerDelete | TimerSettime | TimerSettime64 | TimerGettime | TimerGettime64 | TimerfdSettime
        | TimerfdSettime64 | TimerfdGettime | TimerfdGettime64 => timer::use_timer(guest, kernel, call),
        _ => return None,
    })
}

fn process_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let Call { name, arguments: [a, b, c, ..], is_wide } = call;
    Some(match name {
        Gettid if is_unread(kernel, 2) && panic::is_printing(guest) => Ok(Value::Number(1)),
        Getpid => Ok(id_of(guest.world, kernel.tasks.task().group)),
        Gettid => Ok(id_of(guest.world, kernel.tasks.current)),
        Getppid => Ok(identity::parent_id(kernel)),
        Getpgrp => Ok(identity::process_id(guest.world, "pid.group")),
        Getpgid => {
            identity::check_own(guest, kernel, a).map(|()| identity::process_id(guest.world, "pid.group"))
        }
        Getuid | Geteuid | Getgid | Getegid | Getgroups if !is_wide => return None,
        Getuid | Geteuid | Getuid32 | Geteuid32 => Ok(Value::Number(kernel.told_user().id.into())),
        Getgid | Getegid | Getgid32 | Getegid32 => Ok(Value::Number(kernel.told_user().group.into())),
        Getgroups | Getgroups32 => identity::getgroups(guest, a, b),
        Uname => identity::uname(guest, kernel, a),
        Sysinfo => identity::sysinfo(guest, kernel, a),
        SchedGetaffinity => identity::sched_getaffinity(guest, kernel, call),
        Getcpu => identity::getcpu(guest, a, b),
        Getrlimit if is_wide => identity::getrlimit(guest, kernel, [a, b], 8),
        Ugetrlimit => identity::getrlimit(guest, kernel, [a, b], 4),
        Prlimit64 => identity::prlimit(guest, kernel, call),
        RtSigaction => signal::sigaction(guest, kernel, call),
        RtSigprocmask => signal::rt_sigprocmask(guest, kernel, call),
        Sigprocmask => signal::change_mask(guest, kernel, [a, b, c], 4),
        RtSigpending => signal::sigpending(guest, kernel, a, b),
        RtSigsuspend => signal::sigsuspend(guest, kernel, a, b),
        Sigaltstack => signal::sigaltstack(guest, kernel, a, b),
        RtSigtimedwait | RtSigtimedwaitTime64 => signal::sigtimedwait(guest, kernel, call),
        Kill | Tkill | Tgkill | RtSigqueueinfo => signal::kill(guest, kernel, call),
        _ => return None,
    })
}

fn task_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let Call { name, arguments: [a, b, c, ..], is_wide } = call;
    Some(match name {
        Clone | Clone3 | Fork | Vfork => process::clone(guest, kernel, call),
        Execve => replace::execve(guest, kernel, call),
        Wait4 | Waitpid | Waitid => process::wait_for_child(guest, kernel, call),
        Exit => process::exit(guest, kernel, a),
        ExitGroup => Err(Failure::Ends(Ending::Exited(a))),
        Futex | FutexTime64 => futex::futex(guest, kernel, call),
        SchedYield => thread::sched_yield(guest, kernel),
        SetTidAddress => thread::set_tid_address(kernel, a),
        SetRobustList => thread::set_robust_list(guest, kernel, a, b),
        Rseq => thread::rseq(guest, kernel, a, c),
        Prctl => thread::prctl(guest, a, b),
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
