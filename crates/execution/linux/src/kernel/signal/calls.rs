//! The system calls about signals.

use nix::libc::{SI_QUEUE, SIGKILL, SIGSTOP, SS_DISABLE, SS_ONSTACK};
use surely_ir::mask;
use surely_machine::{ThreadId, Value};

use super::handler::own_stack;
use super::{
    Disposition, Info, LAST, SET_SIZE, UNBLOCKABLE, bit, next_among, note_inherited, remove_pending,
    send_to_process, send_to_thread,
};
use crate::guest::{Guest, Operations, ZERO, unsupported};
use crate::host::Fact;
use crate::kernel::identity::find_id;
use crate::kernel::wait::{self, Interrupted, Timeout};
use crate::kernel::{Call, Errno, Kernel, Reply, SUCCESS, Sysno, after_effect, load_duration, require};

fn load_set(guest: &mut Guest, set: Value, size: u8) -> Reply<u64> {
    let set = guest.load(set, size)?;
    Ok(guest.concretize(set, 64)? & !UNBLOCKABLE)
}

/// Gives the thread another mask, until the call that it is in has ended.
pub fn mask_for_call(guest: &mut Guest, kernel: &mut Kernel, set: Value, set_size: Value) -> Reply<()> {
    require(guest.number(set_size)? == SET_SIZE, Errno::Invalid)?;
    if kernel.clocks.has_alarm() {
        guest.linux.require_scheduler()?;
    }
    let (set, signals) = (load_set(guest, set, SET_SIZE as u8)?, &mut kernel.tasks.task_mut().signals);
    signals.usual.get_or_insert(signals.blocked);
    signals.blocked = set;
    Ok(())
}

/// After such a call, unless a handler runs first.
pub fn restore_mask(kernel: &mut Kernel) {
    if let Some(usual) = kernel.tasks.task().signals.usual {
        let signals = &mut kernel.tasks.task_mut().signals;
        (signals.blocked, signals.usual) = (usual, None);
    }
}

pub fn sigsuspend(guest: &mut Guest, kernel: &mut Kernel, set: Value, set_size: Value) -> Reply {
    require(!guest.is_null(set)?, Errno::BadAddress)?;
    mask_for_call(guest, kernel, set, set_size)?;
    pause(guest, kernel)
}

pub fn pause(guest: &mut Guest, kernel: &mut Kernel) -> Reply {
    wait::for_change(guest, kernel, None, Interrupted::Fails).and(SUCCESS)
}

pub fn sigtimedwait(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let [set, details, timeout, set_size, ..] = call.arguments;
    require(guest.number(set_size)? == SET_SIZE, Errno::Invalid)?;
    let set = load_set(guest, set, SET_SIZE as u8)?;
    let timeout =
        (!guest.is_null(timeout)?).then(|| load_duration(guest, timeout, call.time_size())).transpose()?;
    if kernel.clocks.has_alarm() {
        guest.linux.require_scheduler()?;
    }
    let Some(info) = next_among(kernel, set) else {
        wait::for_change(guest, kernel, timeout.map(Timeout::For), Interrupted::Fails)?;
        return Err(Errno::TryAgain.into());
    };
    if !guest.is_null(details)? {
        after_effect(info.write(guest, kernel, details))?;
    }
    remove_pending(kernel, info);
    Ok(Value::Number(info.signal as u64))
}

/// `kill`, `tkill`, `tgkill` and `rt_sigqueueinfo`.
pub fn kill(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let ([a, b, c, ..], sender) = (call.arguments, kernel.tasks.task().group);
    let (number, signal) = if call.name == Sysno::Tgkill { (b, c) } else { (a, b) };
    let is_for_thread = matches!(call.name, Sysno::Tkill | Sysno::Tgkill);
    let known: Vec<ThreadId> = match is_for_thread {
        true => kernel.tasks.threads.keys().copied().collect(),
        false => kernel.tasks.groups.keys().copied().collect(),
    };
    let elsewhere = || unsupported("signalling a process that is no part of the run");
    let Some(target) = find_id(guest, number, &known)? else { return elsewhere() };
    let group = if is_for_thread { kernel.tasks.threads[&target].group } else { target };
    if call.name == Sysno::Tgkill && find_id(guest, a, &[group])?.is_none() {
        return elsewhere();
    }
    let signal @ 0..=LAST = guest.int(signal)? else { return Err(Errno::Invalid.into()) };
    let info = match call.name {
        Sysno::RtSigqueueinfo => {
            if guest.load_field(c, 8, 4).and_then(|code| guest.int(code))? != SI_QUEUE {
                return unsupported("queueing a signal with a code of the program's own");
            }
            let word = guest.world.word();
            Info::queued(signal, sender, guest.load_field(c, 16 + u64::from(word), word)?)
        }
        Sysno::Kill => Info::from_process(signal, sender),
        _ => Info::from_thread(signal, sender),
    };
    // Its end, or its being waited for, may come before this.
    if group != sender {
        kernel.tasks.touch_all(crate::kernel::dependence::children(group), surely_machine::Effect::Read);
    }
    match is_for_thread {
        _ if signal == 0 || kernel.tasks.groups[&group].end.is_some() => {}
        true => send_to_thread(kernel, target, info)?,
        false => send_to_process(kernel, group, group, info)?,
    }
    SUCCESS
}

pub fn sigaction(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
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
        let before = kernel.tasks.group().actions.set.get(&signal).cloned();
        let before = before.unwrap_or_else(|| {
            let mut first = vec![ZERO; words as usize];
            first[0] = note_inherited(kernel, kernel.tasks.task().group, signal).into();
            first
        });
        let fields: Vec<_> = before.into_iter().map(|value| (value, word)).collect();
        after_effect(guest.write_fields(old, &fields))?;
    }
    if changes {
        kernel.tasks.group_mut().actions.set.insert(signal, action);
        if kernel.tasks.group().actions.disposition(signal) == Disposition::Ignore {
            kernel.tasks.group_mut().pending.retain(|it| it.signal != signal);
            for id in kernel.tasks.members(kernel.tasks.task().group) {
                kernel.tasks.threads[&id].signals.pending.retain(|it| it.signal != signal);
            }
        }
    }
    SUCCESS
}

pub fn rt_sigprocmask(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let [how, new, old, set_size, ..] = call.arguments;
    require(guest.number(set_size)? == SET_SIZE, Errno::Invalid)?;
    change_mask(guest, kernel, [how, new, old], SET_SIZE as u8)
}

/// Changes which signals are blocked, among those that a set of `size` bytes holds.
pub fn change_mask(guest: &mut Guest, kernel: &mut Kernel, [how, new, old]: [Value; 3], size: u8) -> Reply {
    let (before, held) = (kernel.tasks.task().signals.blocked, mask(8 * size));
    let mut blocked = before;
    if !guest.is_null(new)? {
        let set = load_set(guest, new, size)?;
        blocked = match guest.int(how)? {
            0 => before | set,
            1 => before & !set,
            2 => before & !held | set,
            _ => return Err(Errno::Invalid.into()),
        };
    }
    if !guest.is_null(old)? {
        guest.linux.rely_on(Fact::BlockedSignals);
        after_effect(guest.write_fields(old, &[(Value::Number(before & held), size)]))?;
    }
    kernel.tasks.task_mut().signals.blocked = blocked;
    kernel.tasks.may_have_signal = true;
    SUCCESS
}

pub fn sigpending(guest: &mut Guest, kernel: &mut Kernel, set: Value, set_size: Value) -> Reply {
    let size @ ..=SET_SIZE = guest.number(set_size)? else { return Err(Errno::Invalid.into()) };
    let (own, shared) = (&kernel.tasks.task().signals, &kernel.tasks.group().pending);
    let pending = own.pending.iter().chain(shared).fold(0, |all, info| all | bit(info.signal)) & own.blocked;
    guest.write_bytes(set, &pending.to_le_bytes()[..size as usize])?;
    SUCCESS
}

pub fn sigaltstack(guest: &mut Guest, kernel: &mut Kernel, new: Value, old: Value) -> Reply {
    const DISARMS: i32 = i32::MIN;
    let (before, word) = (kernel.tasks.task().signals.stack, guest.world.word());
    let is_on_it = own_stack(guest, kernel)?.is_some_and(|(_, is_on_it)| is_on_it);
    if before.is_some_and(|[_, flags, _]| flags == Value::Number((DISARMS as u32).into()))
        && !guest.interrupts.is_empty()
    {
        return unsupported("a stack for handlers that is disarmed while they run");
    }
    let mut stack = before;
    if !guest.is_null(new)? {
        let (address, flags, size) =
            (guest.load_word(new, 0)?, guest.load_word(new, 1)?, guest.load_word(new, 2)?);
        require(!is_on_it, Errno::NotPermitted)?;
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
        let mut fields = before.unwrap_or([0, SS_DISABLE as u64, 0].map(Value::Number));
        fields[1] = if is_on_it { Value::Number(SS_ONSTACK as u64) } else { fields[1] };
        after_effect(guest.write_fields(old, &fields.map(|field| (field, word))))?;
    }
    kernel.tasks.task_mut().signals.stack = stack;
    SUCCESS
}
