//! The timers that will send a signal. `/proc` does not show when they go off, so the calls that set them are traced.

use std::collections::HashMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::libc::{
    BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, ITIMER_REAL, SECCOMP_RET_ALLOW, SECCOMP_RET_TRACE,
    TIMER_ABSTIME,
};
use seccompiler::sock_filter;

use super::calls::{Abi, Call};
use super::status::Status;
use crate::tracer::{Register, Thread};

/// How late the kernel may be with a timer's signal.
const SLACK: Duration = Duration::from_millis(100);

/// By process and id. The timer of `alarm` has no id.
#[derive(Default)]
pub(crate) struct Timers(HashMap<(Thread, Option<u32>), Timer>);

struct Timer {
    /// The greatest, if it repeats or its time is absolute.
    length: Duration,
    /// A moment by which the call that set it had returned.
    started: Option<Instant>,
}

impl Timers {
    /// Has the program that `command` starts stop at each call that changes a timer.
    #[expect(unsafe_code)]
    pub fn trace(command: &mut Command) {
        let filter = filter();
        let install = move || seccompiler::apply_filter(&filter).map_err(|_| io::Error::last_os_error());
        // SAFETY: `install` only makes system calls, which is sound between `fork` and `exec`.
        unsafe { command.pre_exec(install) };
    }

    /// Takes note of the call that a thread is about to make. One that is bound to fail changes nothing.
    pub fn note(&mut self, thread: Thread) -> Option<()> {
        let (abi, process) = (Abi::of(thread)?, Status::of(thread)?.process);
        let [first, second, third, ..] = thread.arguments(abi).ok()?;
        let (id, length) = match abi.call(thread.get(Register::Call).ok()?)? {
            Call::Alarm => (None, Duration::from_secs((first as u32).into())),
            // The other kinds count only while a thread runs.
            Call::SetInterval(_) if first as i32 != ITIMER_REAL => return None,
            Call::SetInterval(_) if second == 0 => (None, Duration::ZERO),
            Call::SetInterval(size) => (None, setting(thread, second, size, 1000)?),
            Call::SetTimer(size) => {
                let length = setting(thread, third, size, 1)?;
                let is_absolute = second as i32 & TIMER_ABSTIME != 0 && !length.is_zero();
                (Some(first as u32), if is_absolute { Duration::MAX } else { length })
            }
            Call::DeleteTimer => (Some(first as u32), Duration::ZERO),
            _ => return None,
        };
        match length {
            Duration::ZERO => self.0.remove(&(process, id)),
            _ => self.0.insert((process, id), Timer { length, started: None }),
        };
        Some(())
    }

    /// Whether a timer of a process that is alive may go off after `moment`. No call that sets one may be under way.
    pub fn any_after(&mut self, moment: Instant, is_alive: impl Fn(Thread) -> bool) -> bool {
        self.0.retain(|&(process, _), timer| {
            let started = *timer.started.get_or_insert_with(Instant::now);
            is_alive(process) && moment.duration_since(started) <= timer.length.saturating_add(SLACK)
        });
        !self.0.is_empty()
    }
}

/// Reads an interval and a first delay, each as seconds and a fraction in units of so many nanoseconds.
fn setting(thread: Thread, address: u64, size: u64, unit: u64) -> Option<Duration> {
    let number = |index: u64| thread.read_number(address.wrapping_add(index * size), size).ok();
    let time = |index| {
        let nanoseconds = number(index + 1)?.checked_mul(unit).filter(|&it| it < 1_000_000_000)?;
        Some(Duration::new(number(index)?, nanoseconds as u32))
    };
    let (interval, delay) = (time(0)?, time(2)?);
    Some(if delay.is_zero() || interval.is_zero() { delay } else { Duration::MAX })
}

/// Written out, because the filters that `seccompiler` builds kill a process of any other architecture.
fn filter() -> Vec<sock_filter> {
    // Offsets in `seccomp_data`.
    const NUMBER: u32 = 0;
    const ARCHITECTURE: u32 = 4;
    let instruction = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0);
    let skip_unless = |value, count| instruction(BPF_JMP | BPF_JEQ, value, count);
    let mut filter = Vec::new();
    for abi in [Abi::X86_64, Abi::X86] {
        let calls = abi.calls().iter().filter(|(call, _)| call.changes_timer());
        for &number in calls.flat_map(|(_, numbers)| *numbers) {
            filter.extend([load(ARCHITECTURE), skip_unless(abi.audit_number(), 3)]);
            filter.extend([load(NUMBER), skip_unless(number as u32, 1)]);
            filter.push(instruction(BPF_RET, SECCOMP_RET_TRACE, 0));
        }
    }
    filter.push(instruction(BPF_RET, SECCOMP_RET_ALLOW, 0));
    filter
}
