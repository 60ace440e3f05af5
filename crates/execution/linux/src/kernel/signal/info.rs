//! What a signal tells of where it comes from.

use nix::libc::{CLD_DUMPED, CLD_EXITED, CLD_KILLED, SI_KERNEL, SI_QUEUE, SI_TIMER, SI_TKILL, SI_USER};
use surely_machine::{Stop, ThreadId, Usage, Value};
use surely_model::ReasonKind;

use super::FIRST_QUEUED;
use crate::guest::Guest;
use crate::kernel::Kernel;
use crate::kernel::identity::id_of;
use crate::kernel::process::dumps_core;
use crate::kernel::tasks::End;

/// Of `siginfo_t`.
pub(super) const SIZE: u64 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Cause {
    Kernel,
    /// With its code, the sender and the value.
    Sent(i32, ThreadId, Value),
    /// With its number and the value.
    Timer(u32, Value),
    Child(ThreadId, End),
    /// With its code and its address, where those are known.
    Fault(Option<i32>, Option<Value>),
}

/// One signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Info {
    pub signal: i32,
    pub(super) cause: Cause,
}

impl Info {
    pub fn from_kernel(signal: i32) -> Self {
        Self { signal, cause: Cause::Kernel }
    }

    pub fn from_process(signal: i32, sender: ThreadId) -> Self {
        Self { signal, cause: Cause::Sent(SI_USER, sender, 0.into()) }
    }

    pub fn from_thread(signal: i32, sender: ThreadId) -> Self {
        Self { signal, cause: Cause::Sent(SI_TKILL, sender, 0.into()) }
    }

    pub fn queued(signal: i32, sender: ThreadId, value: Value) -> Self {
        Self { signal, cause: Cause::Sent(SI_QUEUE, sender, value) }
    }

    pub fn of_timer(signal: i32, number: u32, value: Value) -> Self {
        Self { signal, cause: Cause::Timer(number, value) }
    }

    pub fn of_child(signal: i32, child: ThreadId, end: End) -> Self {
        Self { signal, cause: Cause::Child(child, end) }
    }

    pub fn of_fault(signal: i32, code: Option<i32>, address: Option<Value>) -> Self {
        Self { signal, cause: Cause::Fault(code, address) }
    }

    /// Whether it is lost while another is pending.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        self.signal == other.signal
            && (self.signal < FIRST_QUEUED || matches!(self.cause, Cause::Timer(..)) && self == other)
    }

    /// Fills a `siginfo_t`.
    pub fn write(self, guest: &mut Guest, kernel: &Kernel, pointer: Value) -> Result<(), Stop> {
        guest.buffer(pointer, SIZE, Usage::Write)?;
        let (world, word) = (guest.world, guest.world.word());
        let unknown = |index, width| {
            let reason = ReasonKind::Unsupported("reading this detail of a signal".into());
            world.unknown("siginfo", &[self.signal as u64, index, u64::from(width)], width, reason)
        };
        let (int, start) = (|number: i32| Value::Number((number as u32).into()), 8 + u64::from(word));
        let user = (start + 4, 4, Value::Number(kernel.user().id.into()));
        let (code, details) = match self.cause {
            Cause::Kernel => (int(SI_KERNEL), vec![]),
            Cause::Sent(code, sender, value) => {
                (int(code), vec![(start, 4, id_of(world, sender)), user, (start + 8, word, value)])
            }
            Cause::Timer(number, value) => {
                let overruns = (start + 4, 4, unknown(0, 32));
                (
                    int(SI_TIMER),
                    vec![(start, 4, Value::Number(number.into())), overruns, (start + 8, word, value)],
                )
            }
            Cause::Child(child, end) => {
                let (code, status) = match end {
                    End::Exited(status) => (int(CLD_EXITED), world.extract(status, 0, 8)),
                    End::Killed(signal) => (
                        world.select(32, dumps_core(guest, child, signal), int(CLD_DUMPED), int(CLD_KILLED)),
                        int(signal),
                    ),
                };
                let times = [1, 2]
                    .map(|index| (start + 8 + index * u64::from(word), word, unknown(index, world.width)));
                (
                    code,
                    [(start, 4, id_of(world, child)), user, (start + 8, 4, status)]
                        .into_iter()
                        .chain(times)
                        .collect(),
                )
            }
            Cause::Fault(code, address) => {
                let address = address.unwrap_or_else(|| unknown(1, world.width));
                (code.map_or_else(|| unknown(0, 32), int), vec![(start, word, address)])
            }
        };
        guest.write_structure(
            pointer,
            SIZE,
            &[&[(0, 4, int(self.signal)), (8, 4, code)], &details[..]].concat(),
        )
    }
}
