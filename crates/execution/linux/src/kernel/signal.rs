//! Signals, as far as it takes to tell whether one kills the process.

use imbl::OrdMap;
use nix::libc::{SIGCHLD, SIGCONT, SIGKILL, SIGSTOP, SIGURG, SIGWINCH, SS_DISABLE, SS_ONSTACK};
use surely_ir::mask;
use surely_machine::{Stop, Value};

use super::{Call, Errno, Failure, Kernel, Reply, SUCCESS, after_effect, is_own_id, pause, require};
use crate::guest::{Ending, Guest, Handled, Operations, ZERO, unsupported};
use crate::host::{Fact, Inheritance};

const LAST: i32 = 64;
const HARMLESS: [i32; 4] = [SIGCHLD, SIGCONT, SIGURG, SIGWINCH];
pub(super) const SET_SIZE: u64 = 8;

/// What a process does on each signal.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Actions {
    /// The words of each `struct sigaction` that was set. The first is the handler.
    set: OrdMap<i32, Vec<Value>>,
    /// Ignored from the start, unless they have an action.
    inherited: u64,
}

/// What each thread has for itself.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SignalState {
    blocked: u64,
    /// Raised while they were blocked.
    pending: u64,
    /// The address, the flags and the size of the stack for handlers, if there is one.
    stack: Option<[Value; 3]>,
}

#[derive(PartialEq)]
enum Disposition {
    Default,
    Ignore,
    Handle,
}

const fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

const UNBLOCKABLE: u64 = bit(SIGKILL) | bit(SIGSTOP);
/// `STOP`, `TSTP`, `TTIN` and `TTOU`.
const STOPPING: u64 = 0b1111 * bit(SIGSTOP);

impl SignalState {
    pub fn inheriting(from: &Inheritance) -> Self {
        Self { blocked: from.blocked_signals, pending: 0, stack: None }
    }

    pub(super) fn has_pending(&self) -> bool {
        self.pending != 0
    }
}

impl Actions {
    pub fn inheriting(from: &Inheritance) -> Self {
        Self { set: OrdMap::new(), inherited: from.ignored_signals }
    }

    fn is_inherited(&self, signal: i32) -> bool {
        self.inherited & bit(signal) != 0 && !self.set.contains_key(&signal)
    }

    /// Returns if the process survives the signal and is none the wiser.
    fn deliver(&self, signal: i32) -> Reply<()> {
        match self.disposition(signal) {
            Disposition::Handle => unsupported(format_args!("running the handler of signal {signal}")),
            Disposition::Ignore => Ok(()),
            Disposition::Default if HARMLESS.contains(&signal) => Ok(()),
            Disposition::Default if bit(signal) & STOPPING != 0 => unsupported("stopping the process"),
            Disposition::Default => Err(Failure::Ends(Ending::Killed(signal))),
        }
    }

    fn disposition(&self, signal: i32) -> Disposition {
        match self.set.get(&signal).map(|action| action[0]) {
            None if self.is_inherited(signal) => Disposition::Ignore,
            None | Some(ZERO) => Disposition::Default,
            Some(Value::Number(1)) => Disposition::Ignore,
            Some(_) => Disposition::Handle,
        }
    }
}

/// Delivers a signal for a fault, which can be neither ignored nor blocked.
pub fn force_signal(kernel: &Kernel, signal: i32) -> Result<Ending, Stop> {
    kernel.linux.rely_on(Fact::BlockedSignals);
    match kernel.actions.disposition(signal) {
        Disposition::Handle if kernel.signals.blocked & bit(signal) == 0 => {
            unsupported(format_args!("running the handler of signal {signal}"))
        }
        _ => Ok(Ending::Killed(signal)),
    }
}

/// Gives a signal a handler unless it has one, on behalf of code that is not run. `rest` fills its action.
pub fn install_handler(kernel: &mut Kernel, signal: i32, handler: Value, rest: impl Fn(u64) -> Value) {
    let words = kernel.dialect().words_before_mask() + SET_SIZE / u64::from(kernel.world.word());
    if kernel.actions.disposition(signal) != Disposition::Handle {
        kernel.actions.set.insert(signal, [handler].into_iter().chain((1..words).map(rest)).collect());
    }
}

/// Whether a signal is still ignored as it was at the start, which the answer then lists.
fn note_inherited(kernel: &Kernel, signal: i32) -> bool {
    if !kernel.actions.set.contains_key(&signal) {
        kernel.linux.rely_on(Fact::Disposition(signal));
    }
    kernel.actions.is_inherited(signal)
}

/// Sends the process a signal.
pub(super) fn raise(kernel: &mut Kernel, signal: i32) -> Reply<()> {
    note_inherited(kernel, signal);
    kernel.linux.rely_on(Fact::BlockedSignals);
    if kernel.signals.blocked & bit(signal) == 0 {
        kernel.actions.deliver(signal)?;
    } else {
        kernel.signals.pending |= bit(signal);
    }
    // Stopping and going on cancel each other.
    if signal == SIGCONT {
        kernel.signals.pending &= !STOPPING;
    } else if bit(signal) & STOPPING != 0 {
        kernel.signals.pending &= !bit(SIGCONT);
    }
    Ok(())
}

/// The same outside a system call.
pub(super) fn receive(kernel: &mut Kernel, signal: i32) -> Handled {
    match raise(kernel, signal) {
        Ok(()) | Err(Failure::Errno(_)) => Ok(None),
        Err(Failure::Ends(ending)) => Ok(Some(ending)),
        Err(Failure::Stop(stop)) => Err(stop),
    }
}

/// Waits with another mask. Only a handler ends the wait, so the old mask never comes back.
pub(super) fn sigsuspend(guest: &mut Guest, kernel: &mut Kernel, set: Value, set_size: Value) -> Reply {
    const REPLACE: Value = Value::Number(2);
    require(!guest.is_null(set)?, Errno::BadAddress)?;
    require(guest.number(set_size)? == SET_SIZE, Errno::Invalid)?;
    change_mask(guest, kernel, [REPLACE, set, ZERO], SET_SIZE as u8)?;
    pause(kernel)
}

pub(super) fn kill(guest: &mut Guest, kernel: &mut Kernel, targets: &[Value], signal: Value) -> Reply {
    for &target in targets {
        if !is_own_id(guest, target)? {
            return unsupported("signalling another process");
        }
    }
    match guest.int(signal)? {
        0 => {}
        signal @ 1..=LAST => raise(kernel, signal)?,
        _ => return Err(Errno::Invalid.into()),
    }
    SUCCESS
}

pub(super) fn sigaction(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let [signal, new, old, set_size, ..] = call.arguments;
    let (signal, word, changes) = (guest.int(signal)?, guest.world.word(), !guest.is_null(new)?);
    require(guest.number(set_size)? == SET_SIZE, Errno::Invalid)?;
    let mask_at = kernel.dialect().words_before_mask();
    let words = mask_at + SET_SIZE / u64::from(word);
    let action = (0..words).filter(|_| changes).map(|index| guest.load_word(new, index));
    let mut action: Vec<Value> = action.collect::<Result<_, _>>()?;
    require(
        (1..=LAST).contains(&signal) && !(changes && [SIGKILL, SIGSTOP].contains(&signal)),
        Errno::Invalid,
    )?;
    if changes {
        // A handler that is one of these two in some runs only must not pass for a function.
        for special in [0, 1].map(Value::Number) {
            if guest.is_equal(action[0], special)? {
                action[0] = special;
            }
        }
        let width = guest.world.width;
        for (index, kept) in [(1, kernel.dialect().action_flags()), (mask_at as usize, !UNBLOCKABLE)] {
            action[index] = guest.world.and(width, action[index], kept & mask(width));
        }
    }
    if !guest.is_null(old)? {
        let before = kernel.actions.set.get(&signal).cloned();
        let before = before.unwrap_or_else(|| {
            let mut first = vec![ZERO; words as usize];
            first[0] = note_inherited(kernel, signal).into();
            first
        });
        let fields: Vec<_> = before.into_iter().map(|value| (value, word)).collect();
        after_effect(guest.write_fields(old, &fields))?;
    }
    if changes {
        kernel.actions.set.insert(signal, action);
        if kernel.actions.deliver(signal).is_ok() {
            kernel.signals.pending &= !bit(signal);
        }
    }
    SUCCESS
}

pub(super) fn rt_sigprocmask(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let [how, new, old, set_size, ..] = call.arguments;
    require(guest.number(set_size)? == SET_SIZE, Errno::Invalid)?;
    change_mask(guest, kernel, [how, new, old], SET_SIZE as u8)
}

/// Changes which signals are blocked, among those that a set of `size` bytes holds.
pub fn change_mask(guest: &mut Guest, kernel: &mut Kernel, [how, new, old]: [Value; 3], size: u8) -> Reply {
    let (before, held) = (kernel.signals.blocked, mask(8 * size));
    let mut blocked = before;
    if !guest.is_null(new)? {
        let set = guest.load(new, size)?;
        let set = guest.concretize(set, 64)? & !UNBLOCKABLE;
        blocked = match guest.int(how)? {
            0 => before | set,
            1 => before & !set,
            2 => before & !held | set,
            _ => return Err(Errno::Invalid.into()),
        };
    }
    let due = (1..=LAST).filter(|&signal| kernel.signals.pending & !blocked & bit(signal) != 0);
    let mut effects = due.filter_map(|signal| kernel.actions.deliver(signal).err());
    match (effects.next(), effects.next()) {
        (None, _) => {}
        (Some(effect), None) => return Err(effect),
        // Their order depends on how each was sent.
        (Some(_), Some(_)) => return unsupported("taking several signals at once"),
    }
    if !guest.is_null(old)? {
        guest.linux.rely_on(Fact::BlockedSignals);
        after_effect(guest.write_fields(old, &[(Value::Number(before & held), size)]))?;
    }
    (kernel.signals.blocked, kernel.signals.pending) = (blocked, kernel.signals.pending & blocked);
    SUCCESS
}

pub(super) fn sigpending(guest: &mut Guest, kernel: &mut Kernel, set: Value, set_size: Value) -> Reply {
    let size @ ..=SET_SIZE = guest.number(set_size)? else { return Err(Errno::Invalid.into()) };
    guest.write_bytes(set, &kernel.signals.pending.to_le_bytes()[..size as usize])?;
    SUCCESS
}

pub(super) fn sigaltstack(guest: &mut Guest, kernel: &mut Kernel, new: Value, old: Value) -> Reply {
    const DISARMS: i32 = i32::MIN;
    let (before, word) = (kernel.signals.stack, guest.world.word());
    if let Some([address, _, size]) = before {
        let pointer = guest.stack_pointer();
        let height = guest.world.subtract(guest.world.width, pointer, address);
        if height.as_number().is_some() && guest.is_at_most(height, size)? {
            return unsupported("running on the stack for handlers");
        }
    }
    let mut stack = before;
    if !guest.is_null(new)? {
        let (address, flags, size) =
            (guest.load_word(new, 0)?, guest.load_word(new, 1)?, guest.load_word(new, 2)?);
        let (flags, least) = (guest.int(flags)?, Value::Number(kernel.dialect().least_signal_stack()));
        stack = match flags & !DISARMS {
            SS_DISABLE => Some([0, (flags as u32).into(), 0].map(Value::Number)),
            0 | SS_ONSTACK => {
                require(guest.is_at_most(least, size)?, Errno::NoMemory)?;
                Some([address, Value::Number(((flags & DISARMS) as u32).into()), size])
            }
            _ => return Err(Errno::Invalid.into()),
        };
    }
    if !guest.is_null(old)? {
        let fields = before.unwrap_or([0, SS_DISABLE as u64, 0].map(Value::Number));
        after_effect(guest.write_fields(old, &fields.map(|field| (field, word))))?;
    }
    kernel.signals.stack = stack;
    SUCCESS
}
