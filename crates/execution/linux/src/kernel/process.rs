//! Calls that start threads and processes, end them, and wait for them.

use nix::libc::{
    CLONE_CHILD_CLEARTID, CLONE_CHILD_SETTID, CLONE_DETACHED, CLONE_FILES, CLONE_FS, CLONE_PARENT_SETTID,
    CLONE_SETTLS, CLONE_SIGHAND, CLONE_SYSVSEM, CLONE_THREAD, CLONE_VFORK, CLONE_VM, SIGCHLD, WCONTINUED,
    WEXITED, WNOHANG, WNOWAIT, WUNTRACED,
};
use surely_image::Machine;
use surely_machine::{Address, Effect, Origin, Quantity, Resource, Span, Stop, ThreadId, Usage, Value};
use surely_model::{ReasonKind, Source};

use super::dependence::{self, children};
use super::identity::{find_id, id_of};
use super::signal::{self, Info};
use super::tasks::{End, Group, Status, Task, Wait};
use super::wait::{self, Interrupted};
use super::{Call, Errno, Failure, Kernel, Reply, SUCCESS, Sysno, futex, require};
use crate::guest::{Ending, Guest, Operations, ZERO, unsupported};
use crate::runtime::libtest;

/// The most threads and unreaped processes at once, and the most that one thread may start.
const MOST_THREADS: usize = 512;
const MOST_PROCESSES: usize = 128;
const MOST_STARTED: u32 = 4096;

const THREAD: u64 = (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD) as u64;
const BORROWER: u64 = (CLONE_VM | CLONE_VFORK) as u64;
const CLEAR_HANDLERS: u64 = 1 << 32;
const OPTIONS: u64 = CLEAR_HANDLERS
    | (CLONE_SETTLS
        | CLONE_PARENT_SETTID
        | CLONE_CHILD_SETTID
        | CLONE_CHILD_CLEARTID
        | CLONE_SYSVSEM
        | CLONE_DETACHED) as u64;

/// A thread that the kernel has made, and that has yet to get its registers and memory.
#[derive(Clone, Copy)]
pub(crate) struct Spawned {
    pub thread: ThreadId,
    pub stack: Option<Value>,
    pub thread_pointer: Option<Value>,
    /// Where its own memory is to hold its number.
    pub id_place: Option<Address>,
}

/// What `clone` and its kin are given.
struct Request {
    flags: u64,
    exit_signal: i32,
    stack: Value,
    parent_place: Value,
    child_place: Value,
    storage: Value,
}

impl Request {
    fn of(guest: &mut Guest, call: Call) -> Reply<Self> {
        let [a, b, c, d, e, _] = call.arguments;
        let plain = |flags| Self {
            flags,
            exit_signal: SIGCHLD,
            stack: ZERO,
            parent_place: ZERO,
            child_place: ZERO,
            storage: ZERO,
        };
        Ok(match call.name {
            Sysno::Fork => plain(0),
            Sysno::Vfork => plain(BORROWER),
            Sysno::Clone => {
                let flags = guest.number(a)?;
                let (child_place, storage) =
                    if guest.linux.machine() == Machine::X86_64 { (d, e) } else { (e, d) };
                Self {
                    flags: flags & !0xff,
                    exit_signal: flags as u8 as i32,
                    stack: b,
                    parent_place: c,
                    child_place,
                    storage,
                }
            }
            _ => {
                let (flags, word) = (guest.load_field(a, 0, 8)?, guest.world.word());
                let mut field = |index: u64| guest.load_field(a, 8 * index, word);
                let [child_place, parent_place, signal, bottom, size, storage] =
                    [field(2)?, field(3)?, field(4)?, field(5)?, field(6)?, field(7)?];
                let (flags, exit_signal) = (guest.concretize(flags, 64)?, guest.int(signal)?);
                let stack = guest.world.add(guest.world.width, bottom, size);
                Self { flags, exit_signal, stack, parent_place, child_place, storage }
            }
        })
    }

    fn has(&self, flag: i32) -> bool {
        self.flags & flag as u64 != 0
    }
}

pub(super) fn clone(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    guest.linux.require_scheduler()?;
    let request = Request::of(guest, call)?;
    let kind = request.flags & !OPTIONS;
    check_start(guest, kernel, kind)?;
    let mut place =
        |flag, pointer| request.has(flag).then(|| guest.buffer(pointer, 4, Usage::Write)).transpose();
    let parent_place = place(CLONE_PARENT_SETTID, request.parent_place)?;
    let id_place = place(CLONE_CHILD_SETTID, request.child_place)?;
    let thread_pointer = match guest.linux.machine() {
        _ if !request.has(CLONE_SETTLS) => None,
        Machine::X86 => Some(guest.load_word(request.storage, 1)?),
        _ => Some(request.storage),
    };
    let stack = Some(request.stack).filter(|&stack| stack != ZERO);

    let (parent, creator) = (kernel.tasks.task().clone(), kernel.tasks.current);
    let thread = next_name(kernel);
    let (group, space) =
        (if kind == THREAD { parent.group } else { thread }, if kind == 0 { thread } else { parent.space });
    let mut task = Task::new(group, space, parent.signals.for_child(kind == THREAD));
    task.clear_tid = if request.has(CLONE_CHILD_CLEARTID) { request.child_place } else { ZERO };
    if kind != THREAD {
        dependence::inherit(kernel);
        kernel.tasks.touch_all(children(parent.group), Effect::Commute);
        let own = kernel.tasks.group();
        let actions = if request.flags & CLEAR_HANDLERS != 0 {
            own.actions.without_handlers()
        } else {
            own.actions.clone()
        };
        let process = Group {
            parent: Some([parent.group, creator]),
            exit_signal: request.exit_signal,
            lender: (kind == BORROWER).then_some(creator),
            ..Group::new(actions, own.context.clone(), own.limits.clone())
        };
        kernel.tasks.groups.insert(group, process);
        kernel.descriptors.copy_for(group);
    }
    kernel.tasks.threads.insert(thread, task);
    kernel.tasks.step.wakes.push(thread);
    if kind == THREAD && libtest::is_running(guest, kernel.tasks) {
        kernel.tasks.harness.start_test(guest, thread);
    }
    let number = id_of(guest.world, thread);
    parent_place.into_iter().for_each(|place| guest.write(place, 4, number));
    Err(Failure::Starts(number, Spawned { thread, stack, thread_pointer, id_place }))
}

fn check_start(guest: &Guest, kernel: &Kernel, kind: u64) -> Result<(), Stop> {
    let tasks = &*kernel.tasks;
    if ![0, THREAD, BORROWER].contains(&kind) {
        unsupported(format_args!("`clone` with the flags {kind:#x}"))
    } else if kind != THREAD && tasks.groups.len() >= MOST_PROCESSES {
        Err(ReasonKind::TooManyThreads(MOST_PROCESSES).into())
    } else if tasks.threads.len() >= MOST_THREADS {
        Err(ReasonKind::TooManyThreads(MOST_THREADS).into())
    } else if tasks.task().started >= MOST_STARTED {
        Err(ReasonKind::TooManyThreads(MOST_STARTED as usize).into())
    } else if kind == 0 && guest.space.has_shared_mapping {
        unsupported("forking a process that has a shared, writable mapping")
    } else if kind == THREAD && guest.linux.has_asan() {
        unsupported("starting a thread under AddressSanitizer")
    } else if kind == THREAD && guest.world.stances.pin(Source::Heap).is_some() {
        unsupported("starting a thread while `heap` is pinned")
    } else {
        Ok(())
    }
}

/// The name of the next thing that the current thread starts.
pub(crate) fn next_name(kernel: &mut Kernel) -> ThreadId {
    kernel.tasks.task_mut().started += 1;
    kernel.linux.names.of(kernel.tasks.current, kernel.tasks.task().started)
}

/// Ends the thread, and with the last one its process.
pub(super) fn exit(guest: &mut Guest, kernel: &mut Kernel, status: Value) -> Reply {
    let (id, Task { group, clear_tid, robust_list, .. }) =
        (kernel.tasks.current, kernel.tasks.task().clone());
    let status = if id == group { status } else { kernel.tasks.group().first_status };
    if kernel.tasks.members(group).len() == 1 {
        return Err(Failure::Ends(Ending::Exited(status)));
    }
    if !guest.is_null(robust_list)?
        && !guest.load_word(robust_list, 0).and_then(|it| guest.is_equal(it, robust_list))?
    {
        return unsupported("the exit of a thread that holds a robust mutex");
    }
    let word = match guest.buffer(clear_tid, 4, Usage::Write).map_err(Failure::from) {
        Err(Failure::Errno(_)) => None,
        word => Some(word?),
    };
    // Nobody can join a thread that has no such word.
    let mut released = Span::whole(Resource::System("detached", 0));
    if let Some(word) = word {
        futex::wake(kernel, word, u32::MAX, 1)?;
        guest.write(word, 4, ZERO);
        released = Span::bytes(kernel.tasks.space, word, 4);
        // A thread holds that word for as long as it lives.
        kernel.tasks.touch(released, if guest.linux.is_musl { Effect::Write } else { Effect::Unlock });
    }
    if id == group || !kernel.tasks.threads.contains_key(&group) {
        // Which thread is the last decides when the process ends.
        kernel.tasks.touch_all(Resource::System("threads", group.0.into()), Effect::Write);
    } else {
        kernel.tasks.touch_all(Resource::System("threads", group.0.into()), Effect::Commute);
    }
    kernel.tasks.group_mut().first_status = status;
    remove_thread(kernel, id, released);
    Err(Failure::Blocks)
}

fn remove_thread(kernel: &mut Kernel, id: ThreadId, released: Span) {
    let tasks = &mut *kernel.tasks;
    tasks.threads.remove(&id);
    tasks.timeline.set_deadline(id, None);
    tasks.unjoined.extend(tasks.step.is_controlled.then_some(released));
}

/// Wakes the thread whose memory the current process has been using, if there is one.
pub(crate) fn give_back_memory(kernel: &mut Kernel) {
    let lender = kernel.tasks.group_mut().lender.take();
    if let Some(lender) = lender.filter(|lender| kernel.tasks.threads.contains_key(lender)) {
        kernel.tasks.wake(lender, Status::Running);
    }
}

/// Closes the descriptors that pass a test of whether they close on `exec`.
pub(crate) fn close_where(kernel: &mut Kernel, is_closed: impl Fn(u32, bool) -> bool) {
    for number in kernel.descriptors.numbers().collect::<Vec<_>>() {
        if is_closed(number, kernel.descriptors.closes_on_exec(number)) {
            let node = kernel.descriptors.get(number).ok().flatten().map(|opening| opening.node);
            if let Some((resource, effect)) = dependence::of_closing(kernel, node) {
                kernel.tasks.touch_all(resource, effect);
            }
            kernel.descriptors.close(number);
        }
    }
}

/// Ends the current process, which is not the first.
pub(crate) fn end_process(kernel: &mut Kernel, end: End) -> Result<(), Stop> {
    let (current, id, Group { parent, exit_signal, .. }) =
        (kernel.tasks.current, kernel.tasks.task().group, kernel.tasks.group().clone());
    if let Some([group, thread]) = parent.filter(|_| exit_signal != 0) {
        signal::send_to_process(kernel, group, thread, Info::of_child(exit_signal, id, end))?;
    }
    give_back_memory(kernel);
    close_where(kernel, |_, _| true);
    super::timer::delete_all(kernel, |_| true);
    super::timer::delete_closed(kernel);
    let released = Span::whole(parent.map_or(Resource::System("detached", 0), |[group, _]| children(group)));
    for member in kernel.tasks.members(id) {
        if member != current {
            kernel.tasks.touch_all(Resource::Thread(member), Effect::Write);
            kernel.tasks.step.displaces.push(member);
        }
        remove_thread(kernel, member, released);
    }
    let tasks = &mut *kernel.tasks;
    tasks.touch_all(children(id), Effect::Write);
    parent.iter().for_each(|_| tasks.touch(released, Effect::Write));
    tasks.groups[&id].end = Some(end);
    for (orphan, group) in tasks.groups.clone() {
        let is_reaped = |[parent, _]: [ThreadId; 2]| {
            parent == id || orphan == id && tasks.groups[&parent].actions.reaps_children()
        };
        if group.parent.map_or(orphan == id, is_reaped) {
            tasks.groups[&orphan].parent = None;
        }
    }
    let gone = tasks.groups.iter().filter(|(_, it)| it.end.is_some() && it.parent.is_none());
    gone.map(|(&id, _)| id).collect::<Vec<_>>().iter().for_each(|id| _ = tasks.groups.remove(id));
    Ok(())
}

/// `wait4`, `waitpid` and `waitid`.
pub(super) fn wait_for_child(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    /// Those that pick children by their threads, and the states that no child gets into here.
    const IDLE: i32 = WUNTRACED | WCONTINUED | 0x6000_0000;
    let [a, b, c, d, e, _] = call.arguments;
    let (wanted, options, usage) = match call.name {
        Sysno::Waitid => match guest.int(a)? {
            0 => (None, guest.int(d)? ^ WEXITED, e),
            1 => (Some(b), guest.int(d)? ^ WEXITED, e),
            _ => return unsupported("`waitid` for a group or a descriptor"),
        },
        name => {
            let number = guest.world.extract(a, 0, 32);
            let is_any = guest.is_equal(number, u64::from(u32::MAX))? || guest.is_null(number)?;
            (Some(a).filter(|_| !is_any), guest.int(c)?, if name == Sysno::Wait4 { d } else { ZERO })
        }
    };
    if options & !(IDLE | WNOHANG | WNOWAIT) != 0 {
        return unsupported(format_args!("waiting for a child with the options {options:#x}"));
    }
    let own = kernel.tasks.task().group;
    let is_child = |group: &Group| group.parent.is_some_and(|[parent, _]| parent == own);
    let mut all: Vec<_> =
        kernel.tasks.groups.iter().filter(|(_, it)| is_child(it)).map(|(&id, _)| id).collect();
    if let Some(number) = wanted {
        all = find_id(guest, number, &all)?.into_iter().collect();
    }
    require(!all.is_empty(), Errno::NoChild)?;
    // Linux looks at the oldest first.
    all.sort_by_key(|&id| guest.linux.names.birth(id));
    let Some((child, end)) = all.iter().find_map(|id| Some((*id, kernel.tasks.groups[id].end?))) else {
        if options & WNOHANG == 0 {
            wait::for_change(guest, kernel, None, Interrupted::MayRestart)?;
        } else if call.name == Sysno::Waitid && !guest.is_null(c)? {
            guest.write_bytes(c, &[0; 28])?;
        }
        return SUCCESS;
    };
    let place = Some(if call.name == Sysno::Waitid { c } else { b }).filter(|&it| it != ZERO);
    if !guest.is_null(usage)? {
        let (world, word) = (guest.world, guest.world.word());
        let reason = || ReasonKind::Unsupported("reading how much a child has used".into());
        let field = |index| (world.unknown("usage", &[child.0.into(), index], world.width, reason()), word);
        guest.write_fields(usage, &(0..18).map(field).collect::<Vec<_>>())?;
    }
    match place {
        Some(place) if call.name == Sysno::Waitid => {
            Info::of_child(SIGCHLD, child, end).write(guest, kernel, place)?
        }
        Some(place) => guest.write_fields(place, &[(status_word(guest, child, end), 4)])?,
        None => {}
    }
    if options & WNOWAIT == 0 {
        kernel.tasks.groups.remove(&child);
        kernel.descriptors.drop_table(child);
    }
    Ok(if call.name == Sysno::Waitid { ZERO } else { id_of(guest.world, child) })
}

/// Whether a process that a signal kills dumps its core, which depends on how the machine is set up.
pub(super) fn dumps_core(guest: &Guest, child: ThreadId, signal: i32) -> Value {
    const DUMPING: [i32; 10] = [3, 4, 5, 6, 7, 8, 11, 24, 25, 31];
    let origin = Origin::new(Source::Files, Quantity::Kernel("core_dump")).at(&[child.0.into()]);
    if DUMPING.contains(&signal) { guest.world.draw_any(origin, 1) } else { ZERO }
}

fn status_word(guest: &Guest, child: ThreadId, end: End) -> Value {
    let world = guest.world;
    match end {
        End::Exited(status) => world.concat(world.extract(status, 0, 8), ZERO, 8, 32),
        End::Killed(signal) => {
            world.concat(dumps_core(guest, child, signal), Value::Number(signal as u64), 7, 32)
        }
    }
}

/// After `vfork`, the parent waits outside any call.
pub(crate) fn lend_memory(kernel: &mut Kernel, child: ThreadId) {
    if kernel.tasks.groups.get(&child).is_some_and(|group| group.lender.is_some()) {
        kernel.tasks.task_mut().status = Status::Waiting(Wait::Child);
    }
}
