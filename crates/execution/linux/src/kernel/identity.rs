//! Calls about the process: its ids, its limits, and the machine it is on.

use std::borrow::Cow;
use std::sync::Arc;

use surely_ir::mask;
use surely_machine::{Effect, Origin, PAGE, Stop, ThreadId, Usage, Value, World, origin_of_id};
use surely_model::Source;
use surely_term::Domain;

use super::clock::{BILLION, Clock};
use super::{Call, Errno, Failure, Kernel, Reply, SUCCESS, read_now, require};
use crate::Reliance;
use crate::guest::{Guest, Operations, ZERO, unsupported};
use crate::host::{Fact, Host, Limit, Resource};

/// Linux allows no more, whatever `pid_max` is.
pub(crate) const PROCESS_IDS: Domain = Domain { low: 1, high: (1 << 22) - 1, alignment: 0 };

/// The limit at a pointer, if the process may set it and we can enforce it.
fn wanted_limit(guest: &mut Guest, kernel: &mut Kernel, resource: Resource, pointer: Value) -> Reply<Limit> {
    let mut field = |offset| guest.load_field(pointer, offset, 8).and_then(|it| guest.concretize(it, 64));
    let new = Limit { soft: field(0)?, hard: field(8)? };
    require(new.soft <= new.hard, Errno::Invalid)?;
    guest.linux.rely_on(Fact::Limit(resource));
    let old = kernel.tasks.group().limits.of(resource);
    if new.hard > old.hard {
        unsupported("raising a hard limit")
    } else if new != old && ![Resource::CORE_DUMP, Resource::DESCRIPTORS].contains(&resource) {
        unsupported("changing a limit other than those on descriptors and core dumps")
    } else {
        Ok(new)
    }
}

pub(super) fn process_id(world: &World, word: &'static str) -> Value {
    world.draw(Origin::number(Source::Pid, word), 32, PROCESS_IDS)
}

/// The number of a thread, which for the first of a process is the process's too.
pub(crate) fn id_of(world: &World, thread: ThreadId) -> Value {
    world.draw_or(origin_of_id(thread), 32, PROCESS_IDS, |pin| {
        (pin - 1 + u64::from(thread.0)) % PROCESS_IDS.high + 1
    })
}

/// Which of some threads has a number.
pub(super) fn find_id(
    guest: &mut Guest,
    number: Value,
    among: &[ThreadId],
) -> Result<Option<ThreadId>, Stop> {
    let (world, number) = (guest.world, guest.world.extract(number, 0, 32));
    if let Some(&plain) = among.iter().find(|&&id| id_of(world, id) == number) {
        return Ok(Some(plain));
    }
    for &id in among {
        if guest.is_equal(number, id_of(world, id))? {
            return Ok(Some(id));
        }
    }
    Ok(None)
}

/// That of the process that has started this one. Once that is gone, or if it is no part of the run, any other.
pub(super) fn parent_id(kernel: &mut Kernel) -> Value {
    let (world, group) = (kernel.world, kernel.tasks.task().group);
    if let Some([parent, _]) = kernel.tasks.group().parent {
        kernel.tasks.touch_all(super::dependence::children(parent), Effect::Read);
        return id_of(world, parent);
    }
    let (own, drawn) = (id_of(world, group), process_id(world, "pid.parent"));
    let before = world.subtract(32, own, 1);
    world.select(32, world.equal(32, drawn, own), before, drawn)
}

/// Refuses a call about any process but this one, for which zero and the id of any of its threads stand too.
pub(super) fn check_own(guest: &mut Guest, kernel: &Kernel, id: Value) -> Reply<()> {
    let threads = kernel.tasks.members(kernel.tasks.task().group);
    let is_own = guest.is_null(guest.world.extract(id, 0, 32))? || find_id(guest, id, &threads)?.is_some();
    if is_own { Ok(()) } else { unsupported("asking about another process") }
}

pub(super) fn getgroups(guest: &mut Guest, room: Value, list: Value) -> Reply {
    guest.linux.rely_on(Reliance::User);
    let (groups, room) = (&guest.linux.settings.given.groups, guest.int(room)?);
    if room != 0 {
        require(usize::try_from(room).is_ok_and(|room| room >= groups.len()), Errno::Invalid)?;
        guest.write_bytes(list, &groups.iter().flat_map(|group| group.to_le_bytes()).collect::<Vec<u8>>())?;
    }
    Ok(Value::Number(groups.len() as u64))
}

/// Something about the machine that changes from one moment to the next. It is least if time is pinned.
pub(super) fn draw_for_moment(guest: &Guest, word: impl Into<Cow<'static, str>>, domain: Domain) -> Value {
    let origin = Origin::number(Source::Time, word).at(&[guest.draws.system_calls]);
    guest.world.draw_or(origin, 64, domain, |_| domain.low)
}

pub(super) fn uname(guest: &mut Guest, kernel: &mut Kernel, buffer: Value) -> Reply {
    const FIELD: usize = 65;
    let (names, dialect) = (&kernel.told_host(Fact::Names).names, kernel.dialect());
    let machine = if dialect.is_native() { &names.machine } else { dialect.machine_name().as_bytes() };
    let fields = [b"Linux", &*names.host, &names.release, &names.version, machine, &names.domain];
    let padded = fields.map(|field| [field, &[0; FIELD][field.len()..]].concat());
    guest.write_bytes(buffer, &padded.concat())?;
    SUCCESS
}

pub(super) fn sysinfo(guest: &mut Guest, kernel: &mut Kernel, buffer: Value) -> Reply {
    /// In units of 2^-16 tasks that are ready to run.
    const LOADS: Domain = Domain { low: 0, high: u32::MAX as u64 & !31, alignment: 5 };
    const TASKS: Domain = Domain { low: 1, high: u16::MAX as u64, alignment: 0 };
    let &Host { memory, swap, .. } = kernel.told_host(Fact::Memory);
    let (size, word) = (guest.world.word(), u64::from(guest.world.word()));
    let length = if word == 8 { 112 } else { 64 };
    guest.buffer(buffer, length, Usage::Write)?;
    let uptime = read_now(guest, kernel, Clock::Boot).after(guest.world, ZERO, (BILLION - 1).into()).whole;
    let unit = if memory.max(swap) <= mask(guest.world.width) { 1 } else { PAGE };
    let part_of = |total: u64, what: &'static str| {
        let alignment = (PAGE / unit).ilog2() as u8;
        let pages = Domain { low: total.min(PAGE) / unit, high: total / unit, alignment };
        draw_for_moment(guest, what, pages)
    };
    let words = [
        uptime,
        draw_for_moment(guest, "load_1m", LOADS),
        draw_for_moment(guest, "load_5m", LOADS),
        draw_for_moment(guest, "load_15m", LOADS),
        Value::Number(memory / unit),
        part_of(memory, "free_memory"),
        part_of(memory, "shared_memory"),
        part_of(memory, "buffer_memory"),
        Value::Number(swap / unit),
        part_of(swap, "free_swap"),
    ];
    let mut fields: Vec<_> = (0..).zip(words).map(|(index, value)| (index * word, size, value)).collect();
    fields.extend([(10 * word, 2, draw_for_moment(guest, "tasks", TASKS)), (13 * word, 4, unit.into())]);
    guest.write_structure(buffer, length, &fields)?;
    SUCCESS
}

pub(super) fn sched_getaffinity(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let [process, size, set, ..] = call.arguments;
    let (size, word) = (guest.int(size)? as u32, guest.world.word());
    let processors = kernel.told_host(Fact::Processors).processors.clone();
    require(size.wrapping_mul(8) >= processors.least_set() && size % u32::from(word) == 0, Errno::Invalid)?;
    check_own(guest, kernel, process)?;
    let length = processors.affinity.len().min(size as usize);
    guest.write_bytes(set, &processors.affinity[..length])?;
    Ok(Value::Number(length as u64))
}

/// The number of the processor that the process is on at this moment.
pub fn current_processor(guest: &Guest) -> Value {
    processor_at(guest, &[guest.draws.system_calls])
}

/// The same at the moment that some counts name.
pub(super) fn processor_at(guest: &Guest, moment: &[u64]) -> Value {
    let (world, usable) = (guest.world, guest.linux.settings.host.processors.usable());
    let [low, high] = [usable[0], usable[usable.len() - 1]].map(u64::from);
    let origin = Origin::number(Source::Time, "processor").at(moment);
    let drawn = world.extract(world.draw_or(origin, 64, Domain { low, high, alignment: 0 }, |_| low), 0, 32);
    let barred = (low..high).filter(|&number| usable.binary_search(&(number as u32)).is_err());
    barred.fold(drawn, |processor, number| {
        let is_barred = world.equal(32, drawn, number);
        world.select(32, is_barred, Value::Number(low), processor)
    })
}

pub(super) fn getcpu(guest: &mut Guest, processor: Value, node: Value) -> Reply {
    if !guest.is_null(node)? {
        return unsupported("asking for the processor's memory node");
    }
    if !guest.is_null(processor)? {
        guest.linux.rely_on(Fact::Processors);
        guest.write_fields(processor, &[(current_processor(guest), 4)])?;
    }
    SUCCESS
}

pub(super) fn prlimit(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let [process, resource, new, old, ..] = call.arguments;
    check_own(guest, kernel, process)?;
    let limited = Resource::numbered(guest.int(resource)?).ok_or(Errno::Invalid)?;
    let wanted = if guest.is_null(new)? { None } else { Some(wanted_limit(guest, kernel, limited, new)?) };
    let reply = if guest.is_null(old)? { SUCCESS } else { getrlimit(guest, kernel, [resource, old], 8) };
    if let Some(limit) = wanted.filter(|_| !matches!(reply, Err(Failure::Stop(_)))) {
        Arc::make_mut(&mut kernel.tasks.group_mut().limits).set(limited, limit);
    }
    reply
}

pub fn getrlimit(guest: &mut Guest, kernel: &Kernel, [resource, buffer]: [Value; 2], size: u8) -> Reply {
    let resource = Resource::numbered(guest.int(resource)?).ok_or(Errno::Invalid)?;
    // Every answer gives the stack's limit.
    if resource != Resource::STACK {
        guest.linux.rely_on(Fact::Limit(resource));
    }
    let limit = kernel.tasks.group().limits.of(resource);
    let field = |limit: u64| (Value::Number(limit.min(mask(8 * size))), size);
    guest.write_fields(buffer, &[limit.soft, limit.hard].map(field))?;
    SUCCESS
}
