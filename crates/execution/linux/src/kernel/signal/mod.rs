//! Signals: what a process does on each, which are blocked, and which are on their way.

mod calls;
mod handler;
mod info;

use imbl::OrdMap;
use nix::libc::{SA_NOCLDWAIT, SA_RESTART, SIGCHLD, SIGCONT, SIGKILL, SIGSTOP, SIGURG, SIGWINCH};
use surely_machine::{Effect, Resource, Stop, ThreadId, Value};

pub(super) use self::calls::*;
pub(crate) use self::handler::{FRAME_SIZE, Interrupt, force_signal, return_from_handler, take_signal};
pub(crate) use self::info::Info;
use super::tasks::{Status, Task, Tasks, Wait};
use super::{Kernel, dependence};
use crate::guest::{Ending, ZERO, unsupported};
use crate::host::{Fact, Inheritance};

const LAST: i32 = 64;
/// From this one on, each that is sent is kept, and not only the first.
const FIRST_QUEUED: i32 = 32;
const MOST_PENDING: usize = 1024;
const HARMLESS: [i32; 4] = [SIGCHLD, SIGCONT, SIGURG, SIGWINCH];
pub(super) const SET_SIZE: u64 = 8;

/// What a process does on each signal.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Actions {
    /// The words of each `struct sigaction` that was set. The first is the handler, and the second the flags.
    set: OrdMap<i32, Vec<Value>>,
    /// Ignored from the start, unless they have an action.
    inherited: u64,
}

/// What each thread has for itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SignalState {
    blocked: u64,
    /// While a call waits with a mask of its own: the one to go back to.
    usual: Option<u64>,
    pending: Vec<Info>,
    /// The address, the flags and the size of the stack for handlers, if there is one.
    stack: Option<[Value; 3]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Disposition {
    Kill,
    Stop,
    Ignore,
    Handle,
}

const fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

const UNBLOCKABLE: u64 = bit(SIGKILL) | bit(SIGSTOP);
/// `STOP`, `TSTP`, `TTIN` and `TTOU`.
const STOPPING: u64 = 0b1111 * bit(SIGSTOP);
const IGNORE: Value = Value::Number(1);

impl SignalState {
    pub fn inheriting(from: &Inheritance) -> Self {
        Self { blocked: from.blocked_signals, usual: None, pending: Vec::new(), stack: None }
    }

    /// That of a new thread, or of the thread of a new process.
    pub fn for_child(&self, is_thread: bool) -> Self {
        Self {
            blocked: self.blocked,
            usual: None,
            pending: Vec::new(),
            stack: self.stack.filter(|_| !is_thread),
        }
    }

    pub fn forget_stack(&mut self) {
        self.stack = None;
    }
}

impl Actions {
    pub fn inheriting(from: &Inheritance) -> Self {
        Self { set: OrdMap::new(), inherited: from.ignored_signals }
    }

    /// Those that a new program starts with.
    pub fn without_handlers(&self) -> Self {
        let reset = |(&signal, action): (&i32, &Vec<Value>)| {
            let kept = if action[0] == IGNORE { IGNORE } else { ZERO };
            (signal, [kept].into_iter().chain(action[1..].iter().map(|_| ZERO)).collect::<Vec<_>>())
        };
        Self { set: self.set.iter().map(reset).collect(), ..*self }
    }

    /// Whether the process's children are gone as soon as they end.
    pub fn reaps_children(&self) -> bool {
        self.is_inherited(SIGCHLD)
            || self.set.get(&SIGCHLD).is_some_and(|action| action[0] == IGNORE)
            || self.has_flag(SIGCHLD, SA_NOCLDWAIT)
    }

    fn is_inherited(&self, signal: i32) -> bool {
        self.inherited & bit(signal) != 0 && !self.set.contains_key(&signal)
    }

    fn has_flag(&self, signal: i32, flag: i32) -> bool {
        let flags = self.set.get(&signal).and_then(|action| action[1].as_number());
        flags.is_some_and(|flags| flags & u64::from(flag as u32) != 0)
    }

    fn disposition(&self, signal: i32) -> Disposition {
        match self.set.get(&signal).map(|action| action[0]) {
            None if self.is_inherited(signal) => Disposition::Ignore,
            None | Some(ZERO) if HARMLESS.contains(&signal) => Disposition::Ignore,
            None | Some(ZERO) if bit(signal) & STOPPING != 0 => Disposition::Stop,
            None | Some(ZERO) => Disposition::Kill,
            Some(IGNORE) => Disposition::Ignore,
            Some(_) => Disposition::Handle,
        }
    }
}

/// Gives a signal a handler unless it has one, on behalf of code that is not run. `rest` fills its action.
pub fn install_handler(kernel: &mut Kernel, signal: i32, handler: Value, rest: impl Fn(u64) -> Value) {
    let words = kernel.dialect().words_before_mask() + SET_SIZE / u64::from(kernel.world.word());
    let actions = &mut kernel.tasks.group_mut().actions;
    if actions.disposition(signal) != Disposition::Handle {
        actions.set.insert(signal, [handler].into_iter().chain((1..words).map(rest)).collect());
    }
}

/// Whether a signal is still ignored as it was at the start, which the answer then lists.
fn note_inherited(kernel: &Kernel, group: ThreadId, signal: i32) -> bool {
    let actions = &kernel.tasks.groups[&group].actions;
    if !actions.set.contains_key(&signal) {
        kernel.linux.rely_on(Fact::Disposition(signal));
    }
    actions.is_inherited(signal)
}

/// Sends the current thread a signal.
pub(super) fn raise(kernel: &mut Kernel, signal: i32) -> Result<(), Stop> {
    send_to_thread(kernel, kernel.tasks.current, Info::from_process(signal, kernel.tasks.task().group))
}

pub(super) fn send_to_thread(kernel: &mut Kernel, id: ThreadId, info: Info) -> Result<(), Stop> {
    send(kernel, kernel.tasks.threads[&id].group, Some(id), info)
}

/// Linux gives it to the `preferred` thread unless that blocks it, and otherwise to any that does not.
pub(crate) fn send_to_process(
    kernel: &mut Kernel,
    group: ThreadId,
    preferred: ThreadId,
    info: Info,
) -> Result<(), Stop> {
    let mut takers = kernel.tasks.members(group);
    takers.retain(|id| kernel.tasks.threads[id].signals.blocked & bit(info.signal) == 0);
    let is_ignored = kernel.tasks.groups[&group].actions.disposition(info.signal) == Disposition::Ignore;
    let taker = match takers.len() {
        0 => None,
        _ if takers.contains(&preferred) => Some(preferred),
        count => Some(takers[kernel.tasks.choose(if is_ignored { 1 } else { count })?]),
    };
    send(kernel, group, taker, info)
}

fn send(kernel: &mut Kernel, group: ThreadId, taker: Option<ThreadId>, info: Info) -> Result<(), Stop> {
    note_inherited(kernel, group, info.signal);
    kernel.linux.rely_on(Fact::BlockedSignals);
    let tasks = &mut *kernel.tasks;
    let is_open = taker.is_some_and(|id| tasks.threads[&id].signals.blocked & bit(info.signal) == 0);
    let is_dropped = is_open && tasks.groups[&group].actions.disposition(info.signal) == Disposition::Ignore;
    let pending = match taker {
        Some(id) => &mut tasks.threads[&id].signals.pending,
        None => &mut tasks.groups[&group].pending,
    };
    if pending.len() >= MOST_PENDING {
        return unsupported(format_args!("queueing more than {MOST_PENDING} signals"));
    }
    // Stopping and going on cancel each other.
    let cancelled = if info.signal == SIGCONT {
        STOPPING
    } else {
        u64::from(bit(info.signal) & STOPPING != 0) * bit(SIGCONT)
    };
    pending.retain(|it| bit(it.signal) & cancelled == 0);
    if !is_dropped && !pending.iter().any(|it| info.repeats(it)) {
        pending.push(info);
    }
    tasks.may_have_signal = true;
    tasks.touch_all(dependence::signals(group), Effect::Write);
    let Some(id) = taker.filter(|_| is_open && !is_dropped) else { return Ok(()) };
    if id != tasks.step.timer.unwrap_or(tasks.current) {
        tasks.touch_all(Resource::Thread(id), Effect::Write);
        tasks.step.displaces.push(id);
    }
    match tasks.threads[&id].status {
        Status::Waiting(Wait::Futex { .. } | Wait::Change(_)) => tasks.wake(id, Status::Woken),
        Status::Waiting(Wait::Condition { .. }) | Status::Spinning => tasks.wake(id, Status::Running),
        Status::Locking { .. } | Status::Polling { .. } => tasks.threads[&id].status = Status::Running,
        _ => {}
    }
    Ok(())
}

/// The signal that the current thread takes next, of those in a set.
fn next_among(kernel: &Kernel, set: u64) -> Option<Info> {
    let lowest = |pending: &[Info]| {
        pending.iter().filter(|it| set & bit(it.signal) != 0).min_by_key(|it| it.signal).copied()
    };
    lowest(&kernel.tasks.task().signals.pending).or_else(|| lowest(&kernel.tasks.group().pending))
}

fn remove_pending(kernel: &mut Kernel, info: Info) {
    match kernel.tasks.task().signals.pending.iter().position(|it| *it == info) {
        Some(index) => _ = kernel.tasks.task_mut().signals.pending.remove(index),
        None => {
            let pending = &mut kernel.tasks.group_mut().pending;
            pending.iter().position(|it| *it == info).map(|index| pending.remove(index));
        }
    }
}

/// The next signal that does anything to the current thread. Those before it that do not are dropped.
pub(crate) fn next_signal(kernel: &mut Kernel) -> Option<Info> {
    loop {
        let info = next_among(kernel, !kernel.tasks.task().signals.blocked)?;
        if kernel.tasks.group().actions.disposition(info.signal) != Disposition::Ignore {
            return Some(info);
        }
        remove_pending(kernel, info);
    }
}

/// If a signal keeps the current thread from waiting: whether its action has calls start again.
pub(super) fn interruption(kernel: &mut Kernel) -> Option<bool> {
    let signal = next_signal(kernel)?.signal;
    kernel.tasks.may_have_signal = true;
    Some(kernel.tasks.group().actions.has_flag(signal, SA_RESTART))
}

/// Sounds the alarm of a process that runs with no scheduler, and tells whether that ends it.
pub(super) fn sound_alarm(kernel: &mut Kernel, signal: i32) -> Result<Option<Ending>, Stop> {
    if has_handler(kernel, signal) {
        kernel.linux.require_scheduler()?;
    }
    raise(kernel, signal)?;
    Ok(next_signal(kernel).map(|info| Ending::Killed(info.signal)))
}

pub(super) fn has_handler(kernel: &Kernel, signal: i32) -> bool {
    kernel.tasks.group().actions.disposition(signal) == Disposition::Handle
}

/// Whether a thread could take some signal that is on its way.
pub(crate) fn has_open_signal(tasks: &Tasks, task: &Task) -> bool {
    let mut pending = task.signals.pending.iter().chain(&tasks.groups[&task.group].pending);
    pending.any(|info| task.signals.blocked & bit(info.signal) == 0)
}
