//! The table of threads, processes and timers: who waits for what.

mod step;
mod timeline;

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use surely_ir::Strength;
use surely_machine::{Address, Effect, Machine, Resource, Span, Stop, ThreadId, Touch, Value};

pub(crate) use self::step::{Fate, Step};
pub(crate) use self::timeline::{Deadline, TIME, Timeline, Timer, TimerAction};
use super::signal::{Actions, Info, SignalState};
use super::vfs::FsContext;
use crate::guest::ZERO;
use crate::host::Limits;
use crate::runtime::libtest::Harness;

/// The first thread, and its process and its address space.
pub(crate) const FIRST: ThreadId = ThreadId(0);

/// What a thread waits for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Wait {
    Futex {
        word: Address,
        bitset: u32,
    },
    /// A condition variable, and then the lock that has this word.
    Condition {
        queue: Address,
        lock: Address,
    },
    /// A change to any of these, after which it makes its call again.
    Change(Vec<Resource>),
    /// The child of `vfork`, which uses its memory.
    Child,
}

/// How a process ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum End {
    Exited(Value),
    Killed(i32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Status {
    Running,
    Waiting(Wait),
    /// Its wait is over, and it is to make its call again.
    Woken,
    /// The same, where the wake-up that it has waited for has come.
    Notified,
    TimedOut,
    /// It can run only while a lock's word is zero.
    Locking {
        word: Address,
        is_free: bool,
    },
    /// It only reads these bytes until one has another value.
    Polling {
        reads: Vec<(Address, u8, Value)>,
        has_changed: bool,
    },
    /// It is in a loop that does nothing.
    Spinning,
    /// Its next step ends its process.
    Dying(End),
    /// Its next step would end the run.
    Ending,
}

/// A thread.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Task {
    pub group: ThreadId,
    pub space: ThreadId,
    pub status: Status,
    pub signals: SignalState,
    /// The word that is cleared when it exits.
    pub clear_tid: Value,
    pub robust_list: Value,
    /// How many threads, processes and programs it has started, which names the next.
    pub started: u32,
    /// While it waits on a condition variable, or for the lock after that: whether it has timed out.
    pub relock: Option<bool>,
    /// While it may be in a loop that polls: what it has read since it last gave way.
    pub polled: Option<Vec<(Address, u8, Value)>>,
}

/// A process, until it has been waited for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Group {
    /// The process that has started it, while that lives, and the thread.
    pub parent: Option<[ThreadId; 2]>,
    /// What the parent is sent at its end.
    pub exit_signal: i32,
    pub actions: Actions,
    /// The signals that all its threads have blocked.
    pub pending: Vec<Info>,
    pub context: FsContext,
    pub limits: Arc<Limits>,
    /// The thread that waits until it gives up its memory.
    pub lender: Option<ThreadId>,
    /// How many timers it has made, which numbers the next.
    pub timers: u32,
    /// The status of its first thread, if that has exited by itself.
    pub first_status: Value,
    pub end: Option<End>,
}

#[derive(Clone, Debug)]
pub(crate) struct Tasks {
    /// The thread that the machine is, or was until that exited.
    pub current: ThreadId,
    /// The address space that the machine has.
    pub space: ThreadId,
    pub threads: OrdMap<ThreadId, Task>,
    pub groups: OrdMap<ThreadId, Group>,
    pub timeline: Timeline,
    /// What has been released by threads that are gone, and that no thread has acquired since.
    pub unjoined: OrdSet<Span>,
    pub spurious_wakes: u32,
    pub harness: Harness,
    /// The thread that has last read a clock. The work of others may take none of its time.
    pub clock_reader: ThreadId,
    /// False if the current thread surely has no signal to take.
    pub may_have_signal: bool,
    pub step: Step,
}

impl Task {
    pub fn new(group: ThreadId, space: ThreadId, signals: SignalState) -> Self {
        let (status, relock, polled) = (Status::Running, None, None);
        Self { group, space, status, signals, clear_tid: ZERO, robust_list: ZERO, started: 0, relock, polled }
    }

    /// Whether it needs nothing but a processor.
    pub fn is_runnable(&self) -> bool {
        match self.status {
            Status::Waiting(_) | Status::Spinning => false,
            Status::Locking { is_free, .. } => is_free,
            Status::Polling { has_changed, .. } => has_changed,
            Status::Running | Status::Woken | Status::Notified | Status::TimedOut => true,
            Status::Dying(_) | Status::Ending => true,
        }
    }
}

impl Group {
    pub fn new(actions: Actions, context: FsContext, limits: Arc<Limits>) -> Self {
        Self {
            parent: None,
            exit_signal: 0,
            actions,
            pending: Vec::new(),
            context,
            limits,
            lender: None,
            timers: 0,
            first_status: ZERO,
            end: None,
        }
    }
}

impl Tasks {
    pub fn new(first: Task, process: Group) -> Self {
        Self {
            current: FIRST,
            space: FIRST,
            threads: OrdMap::unit(FIRST, first),
            groups: OrdMap::unit(FIRST, process),
            timeline: Timeline::default(),
            unjoined: OrdSet::new(),
            spurious_wakes: 0,
            harness: Harness::default(),
            clock_reader: FIRST,
            may_have_signal: false,
            step: Step::default(),
        }
    }

    pub fn task(&self) -> &Task {
        &self.threads[&self.current]
    }

    pub fn task_mut(&mut self) -> &mut Task {
        &mut self.threads[&self.current]
    }

    pub fn group(&self) -> &Group {
        &self.groups[&self.task().group]
    }

    pub fn group_mut(&mut self) -> &mut Group {
        let id = self.task().group;
        &mut self.groups[&id]
    }

    /// The threads of a process.
    pub fn members(&self, group: ThreadId) -> Vec<ThreadId> {
        self.threads.iter().filter(|(_, task)| task.group == group).map(|(&id, _)| id).collect()
    }

    /// Whether nothing but the current thread can make anything happen.
    pub fn is_only_thread(&self) -> bool {
        self.threads.len() == 1 && !self.timeline.has_timer()
    }

    /// The same, but for a test harness that waits for that thread to end.
    pub fn is_alone(&self) -> bool {
        let is_waiting = self.harness.is_waiting() && self.timeline.deadline(FIRST).is_none();
        self.threads.len() == 1 + usize::from(is_waiting) && !self.timeline.has_timer()
    }

    /// Whether two tables are the same, whichever thread is the current one and whatever the time.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.threads, &self.groups, &self.unjoined) == (&other.threads, &other.groups, &other.unjoined)
            && self.harness == other.harness
    }

    /// Whether one can stand for both.
    pub fn is_compatible(&self, other: &Self) -> bool {
        let outline = |it: &Self| (it.current, it.space, it.spurious_wakes, it.may_have_signal);
        outline(self) == outline(other)
            && self.is_like(other)
            && self.timeline == other.timeline
            && self.step.can_merge(&other.step)
    }

    /// Which of so many things happens. Unless a search is in control, that is the first.
    pub fn choose(&mut self, count: usize) -> Result<usize, Stop> {
        match self.step.choice {
            _ if count < 2 || !self.step.is_controlled => Ok(0),
            Some(choice) => Ok(choice as usize),
            None => Err(Stop::Choose(count as u32)),
        }
    }

    /// Notes an access of the current head. A change wakes the threads that wait for one.
    pub fn touch(&mut self, span: Span, effect: Effect) {
        if self.step.is_controlled {
            self.step.touches.push(Touch::ordered(span, effect));
        }
        if effect != Effect::Read {
            let waits = |task: &Task| matches!(&task.status, Status::Waiting(Wait::Change(all)) if all.contains(&span.resource));
            let woken: Vec<_> =
                self.threads.iter().filter(|(_, task)| waits(task)).map(|(&id, _)| id).collect();
            woken.into_iter().for_each(|id| self.wake(id, Status::Woken));
        }
    }

    /// The same for a whole resource.
    pub fn touch_all(&mut self, resource: Resource, effect: Effect) {
        self.touch(Span::whole(resource), effect);
    }

    /// Ends a thread's wait.
    pub fn wake(&mut self, id: ThreadId, status: Status) {
        if self.timeline.deadline(id).is_some() {
            self.step.displaces.push(id);
        }
        // One that makes its call again keeps its deadline.
        if status != Status::Woken {
            self.timeline.set_deadline(id, None);
        }
        self.step.wakes.push(id);
        self.threads[&id].status = status;
    }

    /// The threads of the current address space whose wait passes a test.
    pub fn waiters(&self, is_wanted: impl Fn(&Wait) -> bool) -> Vec<ThreadId> {
        let waits = |task: &Task| matches!(&task.status, Status::Waiting(wait) if is_wanted(wait));
        let all = self.threads.iter().filter(|(_, task)| task.space == self.space && waits(task));
        all.map(|(&id, _)| id).collect()
    }

    /// The queue of those that wait at an address.
    pub fn queue_at(&self, address: Address) -> Span {
        Span {
            resource: Resource::Waiters(self.space, address.base),
            start: address.offset,
            end: address.offset + 1,
        }
    }

    /// Makes what the system does next the head of a step, unless this one has had its own. With `is_declared`, its
    /// accesses to memory are not logged.
    pub fn begin_head(&mut self, machine: &mut Machine, is_declared: bool) -> Result<(), Stop> {
        let Some(log) = machine.memory.pages.log_mut() else { return Ok(()) };
        if self.step.is_alone {
            self.step.touches.clear();
        } else if log.is_in_tail() {
            return Err(Stop::Yield);
        }
        log.begin_head(is_declared);
        Ok(())
    }

    /// After a call that may have waited.
    pub fn end_wait(&mut self) {
        self.step.choice = None;
        if self.threads.get(&self.current).is_some_and(|task| task.status != Status::Running) {
            self.task_mut().status = Status::Running;
            self.timeline.set_deadline(self.current, None);
        }
    }
}

/// Ends a head of the system's, which keeps all of its thread's accesses in order or none.
pub(crate) fn end_head(machine: &mut Machine, is_fence: bool) {
    let strength = Strength { acquires: is_fence, releases: is_fence, is_sequential: is_fence };
    machine.memory.pages.log_mut().into_iter().for_each(|log| log.end_head(strength));
}
