//! Running a handler, and coming back from it.
//!
//! The interrupted registers are kept aside whole. So the context that a handler is given is unknown, and a run that
//! reads it or changes it is unexplored.

use nix::libc::{SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SIGSEGV, SIGTRAP, SS_DISABLE};
use surely_image::Machine;
use surely_machine::{Address, Checkpoint, Effect, Fault, Stop, Usage, Value};
use surely_model::ReasonKind;

use super::{Disposition, Info, SET_SIZE, UNBLOCKABLE, bit, info, next_signal, remove_pending};
use crate::guest::stack::{RED_ZONE, forget_below, is_stack};
use crate::guest::{Ending, Guest, Handled, Operations, Stub, ZERO, unsupported};
use crate::host::Fact;
use crate::kernel::tasks::end_head;
use crate::kernel::{Kernel, dependence};

/// The bytes of the context that are made unknown. They hold the general registers and the mask on every architecture.
const CONTEXT: u64 = 512;
/// The least that any kernel's frame takes.
const FRAME: u64 = 1024;
/// Room for the arguments and the return address, where those are on the stack.
const CALL: u64 = 16;
pub(crate) const FRAME_SIZE: u64 = FRAME + CALL;

/// A thread that a handler has interrupted.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Interrupt {
    pub signal: i32,
    /// Whether it could have come at any instruction.
    pub is_asynchronous: bool,
    /// The top of the handler's frames.
    pub frame: Address,
    pub registers: Checkpoint,
    pub blocked: u64,
    pub relock: Option<bool>,
    /// What each word of the context holds.
    unknown: Value,
}

/// Has the current thread take its next signal, if it has one.
pub fn take_signal(guest: &mut Guest, kernel: &mut Kernel, is_asynchronous: bool) -> Handled {
    let Some(info) = next_signal(kernel) else {
        kernel.tasks.may_have_signal = false;
        return Ok(None);
    };
    let ending = match kernel.tasks.group().actions.disposition(info.signal) {
        Disposition::Handle => enter(guest, kernel, info, is_asynchronous)?,
        Disposition::Stop => return unsupported("stopping the process"),
        Disposition::Kill | Disposition::Ignore => Some(Ending::Killed(info.signal)),
    };
    remove_pending(kernel, info);
    kernel.tasks.touch_all(dependence::signals(kernel.tasks.task().group), Effect::Write);
    Ok(ending)
}

/// Delivers a signal for a fault, which can be neither ignored nor blocked.
pub fn force_signal(guest: &mut Guest, kernel: &mut Kernel, info: Info) -> Handled {
    kernel.linux.rely_on(Fact::BlockedSignals);
    let is_open = kernel.tasks.task().signals.blocked & bit(info.signal) == 0;
    match kernel.tasks.group().actions.disposition(info.signal) {
        Disposition::Handle if is_open && info.signal == SIGTRAP => {
            unsupported("the handler of a breakpoint")
        }
        Disposition::Handle if is_open => enter(guest, kernel, info, false),
        _ => Ok(Some(Ending::Killed(info.signal))),
    }
}

/// The top of the stack for handlers, if there is one, and whether the thread is on it.
pub(super) fn own_stack(guest: &mut Guest, kernel: &Kernel) -> Result<Option<(Value, bool)>, Stop> {
    let (world, stack) = (guest.world, kernel.tasks.task().signals.stack);
    let Some([address, _, size]) =
        stack.filter(|it| it[1] != Value::Number(SS_DISABLE as u64) && it[2] != ZERO)
    else {
        return Ok(None);
    };
    let height = world.subtract(world.width, guest.stack_pointer(), address);
    let is_on_it = height.as_number().is_some() && guest.is_at_most(height, size)?;
    Ok(Some((world.add(world.width, address, size), is_on_it)))
}

fn enter(guest: &mut Guest, kernel: &mut Kernel, info: Info, is_asynchronous: bool) -> Handled {
    let (world, action) = (guest.world, kernel.tasks.group().actions.set[&info.signal].clone());
    if action[0] == guest.stub(Stub::SignalHandler) {
        return unsupported(format_args!("running the fuzzer's handler of signal {}", info.signal));
    }
    let (flags, mask_at) = (guest.int(action[1])?, kernel.dialect().words_before_mask() as usize);
    let mut mask = if flags & SA_NODEFER == 0 { bit(info.signal) } else { 0 };
    for (shift, &word) in (0..8 * SET_SIZE).step_by(world.width.into()).zip(&action[mask_at..]) {
        mask |= guest.number(word)? << shift;
    }
    let handler = guest.address(action[0], Usage::Execute).or_else(|stop| match stop {
        Stop::Fault(_) => unsupported("a signal's handler that is not code"),
        other => Err(other),
    })?;
    let top = match own_stack(guest, kernel)? {
        Some((top, false)) if flags & SA_ONSTACK != 0 => match guest.machine.pointer(guest.engine, top)? {
            top if is_stack(guest, top) => {
                return unsupported("a stack for handlers that is a local variable");
            }
            top => Some(top),
        },
        _ => guest.machine.stack_bottom(world).map(|bottom| bottom.plus(RED_ZONE.wrapping_neg())),
    };
    let Some(top) = top else { return unsupported("a signal while the stack pointer varies") };
    let bottom = Address { offset: top.offset.wrapping_sub(FRAME_SIZE) & !15, ..top };
    match guest.stretch(bottom.into(), FRAME_SIZE, Usage::Write) {
        Err(Stop::Fault(Fault::Memory)) => return Ok(Some(Ending::Killed(SIGSEGV))),
        other => other?,
    };
    let (details, context) = (bottom.plus(CALL), bottom.plus(CALL + info::SIZE));
    info.write(guest, kernel, details.into())?;

    let reason = ReasonKind::Unsupported("reading the registers that a signal has interrupted".into());
    let (unknown, word) = (world.unknown("context", &[], world.width, reason), world.word());
    (0..CONTEXT).step_by(word.into()).for_each(|at| guest.write(context.plus(at), word, unknown));
    let task = kernel.tasks.task_mut();
    let blocked = task.signals.usual.take().unwrap_or(task.signals.blocked);
    task.signals.blocked |= mask & !UNBLOCKABLE;
    let (signal, registers, relock) = (info.signal, guest.machine.checkpoint(), task.relock.take());
    // A jump out of a handler leaves its record behind.
    guest.interrupts.retain(|it| it.frame.base != bottom.base || it.frame.offset > bottom.offset);
    guest.interrupts.push(Interrupt {
        signal,
        is_asynchronous,
        frame: bottom,
        registers,
        blocked,
        relock,
        unknown,
    });
    if flags & SA_RESETHAND != 0 {
        kernel.tasks.group_mut().actions.set[&signal][0] = ZERO;
    }
    guest.draws.note_effect();
    guest.start_handler(handler, bottom, [Value::Number(signal as u64), details.into(), context.into()])?;
    if matches!(guest.linux.machine(), Machine::X86 | Machine::X86_64) {
        world.processor.register("df").into_iter().for_each(|direction| guest.machine.set(direction, ZERO));
    }
    Ok(None)
}

/// At [`Stub::SignalReturn`].
pub fn return_from_handler(guest: &mut Guest, kernel: &mut Kernel) -> Handled {
    kernel.tasks.begin_head(guest.machine, true)?;
    let here = guest.stack_pointer().as_address();
    let Some(index) = guest.interrupts.iter().rposition(|it| Some(it.frame) == here) else {
        return unsupported("returning from a handler that no signal has called");
    };
    let Interrupt { frame, registers, blocked, relock, unknown, .. } = guest.interrupts[index].clone();
    let (context, word) = (frame.plus(CALL + info::SIZE), guest.world.word());
    if (0..CONTEXT).step_by(word.into()).any(|at| guest.read(context.plus(at), word) != unknown) {
        return unsupported("changing the registers that a signal has interrupted");
    }
    guest.interrupts.truncate(index);
    let task = kernel.tasks.task_mut();
    (task.signals.blocked, task.relock) = (blocked, relock);
    kernel.tasks.may_have_signal = true;
    kernel.tasks.touch_all(dependence::signals(kernel.tasks.task().group), Effect::Write);
    end_head(guest.machine, false);
    forget_below(guest, frame.plus(FRAME_SIZE));
    guest.machine.switch_to(&registers);
    Ok(None)
}
