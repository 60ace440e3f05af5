//! `futex`, on which every lock between threads is built.

use nix::libc::{
    FUTEX_CLOCK_REALTIME, FUTEX_PRIVATE_FLAG, FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_WAKE, FUTEX_WAKE_BITSET,
};
use surely_machine::{Address, Effect, Value};

use super::clock::Clock;
use super::tasks::{Status, Wait};
use super::wait::{self, Interrupted, Timeout};
use super::{Call, Errno, Failure, Kernel, Reply, SUCCESS, load_duration, require};
use crate::guest::{Guest, unsupported};
use crate::objects::call_sites;
use crate::runtime::libtest;

pub fn futex(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    const WAIT_BY_CALENDAR: i32 = FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME;
    let ([word, operation, value, timeout, _, bitset], size) = (call.arguments, call.time_size());
    let operation = guest.int(operation)?;
    let (operation, is_private) = (operation & !FUTEX_PRIVATE_FLAG, operation & FUTEX_PRIVATE_FLAG != 0);
    let has_bitset = match operation {
        FUTEX_WAIT | FUTEX_WAKE => false,
        FUTEX_WAIT_BITSET | FUTEX_WAKE_BITSET | WAIT_BY_CALENDAR => true,
        _ => return unsupported(format_args!("`futex` {operation}")),
    };
    let wakes = matches!(operation, FUTEX_WAKE | FUTEX_WAKE_BITSET);
    let time =
        (!wakes && !guest.is_null(timeout)?).then(|| load_duration(guest, timeout, size)).transpose()?;
    let bitset = if has_bitset { guest.int(bitset)? as u32 } else { u32::MAX };
    require(bitset != 0 && guest.is_null(guest.world.extract(word, 0, 2))?, Errno::Invalid)?;
    if !wakes {
        let timeout =
            time.filter(|_| !libtest::needs_no_time(guest, kernel.tasks)).map(|time| match operation {
                FUTEX_WAIT => Timeout::For(time),
                FUTEX_WAIT_BITSET => Timeout::Until(Clock::Monotonic, time),
                _ => Timeout::Until(Clock::Calendar, time),
            });
        return wait_on(guest, kernel, [word, value], bitset, timeout);
    }
    if !is_private {
        guest.load_field(word, 0, 4)?;
    }
    if kernel.tasks.is_only_thread() && kernel.tasks.unjoined.is_empty() {
        return SUCCESS;
    }
    let (word, most) = (guest.machine.pointer(guest.engine, word)?, guest.int(value)?.max(1));
    wake(kernel, word, bitset, most as usize).map(|count| Value::Number(count as u64))
}

fn wait_on(
    guest: &mut Guest,
    kernel: &mut Kernel,
    [word, expected]: [Value; 2],
    bitset: u32,
    timeout: Option<Timeout>,
) -> Reply {
    let status = kernel.tasks.task().status.clone();
    if status == Status::Notified {
        return SUCCESS;
    }
    let address = guest.machine.pointer(guest.engine, word)?;
    if status == Status::Running {
        let found = guest.load_field(word, 0, 4)?;
        require(guest.is_equal(found, guest.world.extract(expected, 0, 32))?, Errno::TryAgain)?;
        if !is_c_librarys_own(guest) && wait::is_woken_spuriously(kernel)? {
            kernel.tasks.spurious_wakes += 1;
            return SUCCESS;
        }
    }
    let then = if timeout.is_some() { Interrupted::Fails } else { Interrupted::MayRestart };
    let reply = wait::block(guest, kernel, Wait::Futex { word: address, bitset }, timeout, then);
    if !matches!(reply, Err(Failure::Stop(_))) {
        kernel.tasks.touch(kernel.tasks.queue_at(address), Effect::Commute);
    }
    reply.and(Err(Errno::TimedOut.into()))
}

/// Whether the C library waits for a lock of its own, and so waits again after a wake-up that has no reason.
pub(super) fn is_c_librarys_own(guest: &Guest) -> bool {
    let (objects, machine) = (&guest.linux.objects, &*guest.machine);
    let mut innermost = std::iter::once(machine.pc()).chain(call_sites(machine).take(1));
    objects.is_c_library_at(machine, machine.pc())
        && !innermost.any(|at| objects.is_in_any(machine, at, &["syscall"]))
}

/// Wakes at most so many threads, and tells how many.
pub(crate) fn wake(kernel: &mut Kernel, address: Address, wanted: u32, most: usize) -> Reply<usize> {
    let tasks = &mut *kernel.tasks;
    let mut woken = tasks.waiters(
        |wait| matches!(*wait, Wait::Futex { word, bitset } if word == address && bitset & wanted != 0),
    );
    match most {
        _ if woken.len() <= most => {}
        1 => woken = vec![woken[tasks.choose(woken.len())?]],
        _ => return unsupported("waking more than one of a futex's waiters, but not all,"),
    }
    tasks.touch(tasks.queue_at(address), if woken.is_empty() { Effect::Read } else { Effect::Write });
    woken.iter().for_each(|&id| tasks.wake(id, Status::Notified));
    Ok(woken.len())
}
