//! Mutexes and condition variables, as one step each.
//!
//! The real code makes several atomic accesses and a call of `futex` for each, and a search would try every order of
//! those. These models leave a mutex's memory as the real code would, so either can follow the other. The waiters of a
//! condition variable are kept by the kernel's model, and its memory stays as it was made.

use surely_machine::{AccessLog, Address, Effect, Race, Span, Stop, Touch, Value};

use crate::guest::{Guest, Operations, ZERO, unsupported};
use crate::kernel::clock::Clock;
use crate::kernel::tasks::{Status, Wait, end_head};
use crate::kernel::wait::{self, Timeout};
use crate::kernel::{Errno, Failure, Kernel, id_of, load_timespec};

const BUSY: u64 = 16;
const DEADLOCK: u64 = 35;
/// glibc's count of the threads of a process.
pub(crate) const THREAD_COUNT: &str = "__nptl_nthreads";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Synchroniser {
    Lock,
    TryLock,
    Unlock,
    /// Where a lock of glibc's own, or of Rust's, goes when its word is not zero.
    Contended,
    Wait(Limit),
    Signal,
    Broadcast,
    /// `pthread_exit`, after which any thread may be the last.
    Exit,
    Cancel,
    /// `pthread_join`, whose real code runs once it has nothing to wait for.
    Join,
}

/// What bounds a wait on a condition variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    None,
    /// A time, whose fields have 64 bits or else a word.
    Time {
        is_wide: bool,
    },
    /// A clock and such a time.
    Clock {
        is_wide: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Normal,
    Recursive,
    Checked,
}

/// A mutex of a kind that is modelled, which no real code is waiting for.
#[derive(Clone, Copy)]
struct Mutex {
    start: Address,
    /// Zero while it is free.
    word: Address,
    kind: Kind,
    /// The word that says that, which destroying it changes.
    kind_at: Address,
    is_held: bool,
}

impl Mutex {
    fn at(guest: &mut Guest, pointer: Value) -> Result<Option<Self>, Stop> {
        /// glibc notes in a mutex that it does not use transactions for it.
        const NO_ELISION: u64 = 512;
        let (start, is_musl) = (guest.machine.pointer(guest.engine, pointer)?, guest.linux.is_musl);
        let (word, kind_at) = if is_musl {
            (start.plus(4), start)
        } else {
            (start, start.plus(8 + u64::from(guest.world.word())))
        };
        let mut field =
            |at: Address| guest.machine.memory.peek(guest.world, at, 4).and_then(Value::as_number);
        let kind = match (field(kind_at).map(|kind| kind & !NO_ELISION), is_musl) {
            (Some(0), true) if field(start.plus(8)) == Some(0) => Kind::Normal,
            (Some(0 | 3), false) => Kind::Normal,
            (Some(1), false) => Kind::Recursive,
            (Some(2), false) => Kind::Checked,
            _ => return Ok(None),
        };
        let state = field(word).filter(|&state| state == 0 || state == held(guest));
        Ok(state.map(|state| Self { start, word, kind, kind_at, is_held: state != 0 }))
    }

    fn touch(self, guest: &Guest, kernel: &mut Kernel, effect: Effect) {
        let space = kernel.tasks.space;
        kernel.tasks.touch(Span::bytes(space, self.word, 4), effect);
        let plain = |at, effect| Touch::plain(Span::bytes(space, at, 4), effect);
        kernel.tasks.step.touches.push(plain(self.kind_at, Effect::Read));
        kernel.tasks.step.touches.extend(self.users(guest).map(|users| plain(users, Effect::Commute)));
    }

    fn is_own(self, guest: &mut Guest, kernel: &Kernel) -> Result<bool, Stop> {
        let owner = guest.read(self.start.plus(8), 4);
        Ok(self.is_held
            && self.kind != Kind::Normal
            && guest.is_equal(owner, id_of(guest.world, kernel.tasks.current))?)
    }

    /// How many times a recursive one is held.
    fn depth(self, guest: &mut Guest) -> Result<u64, Stop> {
        let count = guest.read(self.start.plus(4), 4);
        if self.kind == Kind::Recursive { guest.concretize(count, 32) } else { Ok(1) }
    }

    fn set_held(self, guest: &mut Guest, kernel: &Kernel, is_held: bool) {
        guest.write(self.word, 4, if is_held { held(guest).into() } else { ZERO });
        if !guest.linux.is_musl {
            let owner = if is_held { id_of(guest.world, kernel.tasks.current) } else { ZERO };
            guest.write(self.start.plus(8), 4, owner);
            guest.write(self.start.plus(4), 4, (is_held && self.kind == Kind::Recursive).into());
        }
    }

    /// Where glibc counts the threads that hold it or are to get it back.
    fn users(self, guest: &Guest) -> Option<Address> {
        (!guest.linux.is_musl).then(|| self.start.plus(if guest.world.word() == 8 { 12 } else { 16 }))
    }

    fn add_user(self, guest: &mut Guest, change: i32) {
        if let Some(users) = self.users(guest) {
            let count = guest.read(users, 4);
            guest.write(users, 4, guest.world.add(32, count, u64::from(change as u32)));
        }
    }
}

/// What the word of a mutex holds while it is held and nobody waits.
fn held(guest: &Guest) -> u64 {
    if guest.linux.is_musl { BUSY } else { 1 }
}

/// Stands in for the function that is about to start, or lets it run.
pub(crate) fn stand_in(guest: &mut Guest, kernel: &mut Kernel, function: Synchroniser) -> Result<(), Stop> {
    use Synchroniser::{Broadcast, Cancel, Contended, Exit, Join, Lock, Signal, TryLock, Unlock};
    guest.machine.memory.pages.log_mut().into_iter().for_each(AccessLog::mute);
    let (back, first) = (guest.return_address()?, guest.argument(0)?);
    let result = match function {
        Exit => note_exit(guest, kernel),
        Join => await_exit(guest, kernel, first).map(|()| None)?,
        Cancel => return unsupported("cancelling a thread"),
        Lock | TryLock | Unlock => match Mutex::at(guest, first)? {
            Some(mutex) => Some(use_mutex(guest, kernel, mutex, function)?),
            None => None,
        },
        Contended => {
            let word = guest.machine.pointer(guest.engine, first)?;
            match guest.machine.memory.peek(guest.world, word, 4).and_then(Value::as_number) {
                Some(state @ (0 | 1)) => {
                    pass_gate(guest, kernel, word, state == 0)?;
                    guest.store(first, 4, Value::Number(1))?;
                    kernel.tasks.touch(Span::bytes(kernel.tasks.space, word, 4), Effect::Lock);
                    Some(0)
                }
                _ => None,
            }
        }
        Signal | Broadcast => Some(notify(guest, kernel, first, function == Broadcast)?),
        Synchroniser::Wait(limit) => Some(wait_on(guest, kernel, first, limit)?),
    };
    kernel.tasks.end_wait();
    match result {
        Some(result) => {
            end_head(guest.machine, guest.world.processor.has_total_store_order());
            guest.finish_call(back, Value::Number(result));
        }
        None => guest.machine.pass_hook(),
    }
    Ok(())
}

fn note_exit(guest: &mut Guest, kernel: &Kernel) -> Option<u64> {
    let count = guest.neighbour(THREAD_COUNT).filter(|_| kernel.tasks.current == kernel.tasks.task().group);
    if let Some((count, log)) = count.zip(guest.machine.memory.pages.log_mut()) {
        log.report(Race::Bytes(Span::bytes(kernel.tasks.space, count, 4)));
    }
    None
}

/// Waits for the word that a thread's exit clears, which glibc keeps in the thread's descriptor.
fn await_exit(guest: &mut Guest, kernel: &mut Kernel, descriptor: Value) -> Result<(), Stop> {
    /// No descriptor is larger.
    const SIZE: u64 = 2304;
    let (tasks, world) = (&*kernel.tasks, guest.world);
    let Some(start) = descriptor.as_address().filter(|_| !guest.linux.is_musl && tasks.step.is_controlled)
    else {
        return Ok(());
    };
    let whole = Span::bytes(tasks.space, start, SIZE);
    let others = tasks
        .threads
        .iter()
        .filter(|&(&id, task)| id != tasks.current && id != task.group && task.space == tasks.space);
    let live = others
        .filter_map(|(_, task)| Some((Span::bytes(tasks.space, task.clear_tid.as_address()?, 4), false)));
    let found = live
        .chain(tasks.unjoined.iter().map(|&span| (span, true)))
        .find(|(span, _)| whole.overlap(*span).is_some());
    let Some((span, is_gone)) = found else { return Ok(()) };
    // The field that names the joiner comes later, and is the descriptor itself if the thread is detached.
    let later = (span.start.next_multiple_of(8)..whole.end).step_by(world.word().into());
    if { later }.any(|offset| {
        guest.machine.memory.peek(world, Address { offset, ..start }, world.word()) == Some(descriptor)
    }) {
        return Ok(());
    }
    pass_gate(guest, kernel, Address { offset: span.start, ..start }, is_gone)?;
    kernel.tasks.touch(span, Effect::Lock);
    end_head(guest.machine, true);
    Ok(())
}

/// Begins the head of a step that takes a lock. Until that is free, the thread cannot run.
fn pass_gate(guest: &mut Guest, kernel: &mut Kernel, word: Address, is_free: bool) -> Result<(), Stop> {
    let passed = if is_free { kernel.tasks.begin_head(guest.machine, true) } else { Err(Stop::Yield) };
    if passed.is_err() {
        kernel.tasks.task_mut().status = Status::Locking { word, is_free };
    }
    passed
}

fn use_mutex(
    guest: &mut Guest,
    kernel: &mut Kernel,
    mutex: Mutex,
    function: Synchroniser,
) -> Result<u64, Stop> {
    let is_own = mutex.is_own(guest, kernel)?;
    if function == Synchroniser::Lock && !is_own {
        pass_gate(guest, kernel, mutex.word, !mutex.is_held)?;
    }
    kernel.tasks.begin_head(guest.machine, true)?;
    let depth = if is_own { mutex.depth(guest)? } else { 1 };
    let (effect, result) = match (function, mutex.kind) {
        (Synchroniser::Unlock, Kind::Recursive | Kind::Checked) if !is_own => {
            (Effect::Read, Errno::NotPermitted as u64)
        }
        (Synchroniser::Unlock, _) if depth > 1 => {
            guest.write(mutex.start.plus(4), 4, (depth - 1).into());
            return Ok(0);
        }
        (Synchroniser::Unlock, _) => {
            mutex.set_held(guest, kernel, false);
            mutex.add_user(guest, -1);
            (if mutex.is_held { Effect::Unlock } else { Effect::Write }, 0)
        }
        (_, Kind::Recursive) if is_own => {
            guest.write(mutex.start.plus(4), 4, (depth + 1).into());
            return Ok(0);
        }
        (Synchroniser::Lock, _) if is_own => return Ok(DEADLOCK),
        _ if mutex.is_held => (Effect::Read, BUSY),
        _ => {
            mutex.set_held(guest, kernel, true);
            mutex.add_user(guest, 1);
            (if function == Synchroniser::Lock { Effect::Lock } else { Effect::Write }, 0)
        }
    };
    mutex.touch(guest, kernel, effect);
    Ok(result)
}

fn notify(guest: &mut Guest, kernel: &mut Kernel, pointer: Value, is_for_all: bool) -> Result<u64, Stop> {
    kernel.tasks.begin_head(guest.machine, false)?;
    guest.load(pointer, 1)?;
    let (address, tasks) = (guest.machine.pointer(guest.engine, pointer)?, &mut *kernel.tasks);
    let mut woken = tasks.waiters(|wait| matches!(*wait, Wait::Condition { queue, .. } if queue == address));
    if !is_for_all && !woken.is_empty() {
        woken = vec![woken[tasks.choose(woken.len())?]];
    }
    tasks.touch(tasks.queue_at(address), if woken.is_empty() { Effect::Read } else { Effect::Write });
    for id in woken {
        if let Status::Waiting(Wait::Condition { lock, .. }) = tasks.threads[&id].status {
            tasks.wake(id, Status::Locking { word: lock, is_free: false });
        }
    }
    Ok(0)
}

fn wait_on(guest: &mut Guest, kernel: &mut Kernel, pointer: Value, limit: Limit) -> Result<u64, Stop> {
    let (queue, second) = (guest.machine.pointer(guest.engine, pointer)?, guest.argument(1)?);
    let Some(mutex) = Mutex::at(guest, second)? else {
        return unsupported("waiting on a condition variable with a mutex of this kind");
    };
    let is_timed_out = kernel.tasks.task().status == Status::TimedOut;
    if let Some(has_timed_out) = kernel.tasks.task().relock.filter(|_| !is_timed_out) {
        pass_gate(guest, kernel, mutex.word, !mutex.is_held)?;
        mutex.set_held(guest, kernel, true);
        mutex.touch(guest, kernel, Effect::Lock);
        kernel.tasks.task_mut().relock = None;
        return Ok(if has_timed_out { Errno::TimedOut as u64 } else { 0 });
    }
    kernel.tasks.begin_head(guest.machine, true)?;
    let timeout = match timeout_of(guest, queue, limit) {
        Err(Failure::Errno(Errno::Invalid)) => return Ok(Errno::Invalid as u64),
        timeout => timeout.map_err(Failure::into_stop)?,
    };
    let (waited, is_spurious) = if is_timed_out {
        (wait::finish(guest, kernel, timeout), false)
    } else if mutex.kind != Kind::Normal && !(mutex.is_own(guest, kernel)? && mutex.depth(guest)? == 1) {
        return unsupported("waiting on a condition variable with a mutex that is not held just once");
    } else if wait::is_woken_spuriously(kernel).map_err(Failure::into_stop)? {
        (Ok(()), true)
    } else {
        (wait::suspend(guest, kernel, Wait::Condition { queue, lock: mutex.word }, timeout), false)
    };
    let is_over = match waited {
        Err(Failure::Blocks) => false,
        other => other.map_err(Failure::into_stop).map(|()| true)?,
    };
    if !is_timed_out {
        mutex.set_held(guest, kernel, false);
        mutex.touch(guest, kernel, Effect::Unlock);
    }
    let tasks = &mut *kernel.tasks;
    tasks.touch(tasks.queue_at(queue), Effect::Commute);
    tasks.spurious_wakes += u32::from(is_spurious);
    tasks.task_mut().relock = Some(is_over && !is_spurious);
    if is_over {
        tasks.end_wait();
        tasks.task_mut().status = Status::Locking { word: mutex.word, is_free: false };
    }
    end_head(guest.machine, guest.world.processor.has_total_store_order());
    Err(Stop::Yield)
}

fn timeout_of(guest: &mut Guest, condition: Address, limit: Limit) -> Result<Option<Timeout>, Failure> {
    /// Of `pthread_cond_t`. In glibc, one of its words has this bit if its clock is the monotonic one.
    const WORDS: u64 = 12;
    const MONOTONIC: u64 = 2;
    let (clock, time, is_wide) = match limit {
        Limit::None => return Ok(None),
        Limit::Clock { is_wide } => {
            (guest.argument(2).and_then(|clock| guest.int(clock))?, guest.argument(3)?, is_wide)
        }
        Limit::Time { is_wide } => {
            let is_musl = guest.linux.is_musl;
            let mut word = |index| {
                guest.load_field(condition.into(), 4 * index, 4).and_then(|it| guest.concretize(it, 32))
            };
            let clock = match is_musl {
                true => word(4)?,
                false => (0..WORDS).try_fold(0, |all, index| word(index).map(|it| all | it))? / MONOTONIC % 2,
            };
            (clock as i32, guest.argument(2)?, is_wide)
        }
    };
    if guest.is_null(time)? {
        return Ok(None);
    }
    let size = if is_wide { 8 } else { guest.world.word() };
    let time = load_timespec(guest, time, size)?;
    let time = if guest.is_negative(time.whole)? { crate::kernel::clock::Reading::ZERO } else { time };
    match clock {
        0 => Ok(Some(Timeout::Until(Clock::Calendar, time))),
        1 => Ok(Some(Timeout::Until(Clock::Monotonic, time))),
        _ => Err(Errno::Invalid.into()),
    }
}
