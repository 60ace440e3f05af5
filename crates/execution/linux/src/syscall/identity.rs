//! Calls about the process: its ids, its limits, and the machine it is on.

use std::borrow::Cow;

use std::sync::Arc;

use surely_ir::{BinaryOp, mask};
use surely_machine::{Origin, PAGE, Stop, Usage, Value};
use surely_model::Source;
use surely_term::Domain;

use super::{Errno, Failure, Reply, SUCCESS, require};
use crate::clock::{BILLION, Clock};
use crate::host::{Fact, Host, Limit, Resource};
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};
use crate::vfs::User;

/// Linux allows no more, whatever `pid_max` is.
pub(crate) const PROCESS_IDS: Domain = Domain { low: 1, high: (1 << 22) - 1, alignment: 0 };

/// The limit at a pointer, if the process may set it and we can enforce it.
fn wanted_limit(task: &mut Task, resource: Resource, pointer: Value) -> Result<Limit, Failure> {
    let mut field = |offset| {
        let value = task.load_field(pointer, offset, 8)?;
        task.machine.number(task.engine, value, 64)
    };
    let new = Limit { soft: field(0)?, hard: field(8)? };
    require(new.soft <= new.hard, Errno::Invalid)?;
    task.rely_on(Reliance::Host(Fact::Limit(resource)));
    let old = task.process.shape.limits.of(resource);
    if new.hard > old.hard {
        unsupported("raising a hard limit")
    } else if new != old && ![Resource::CORE_DUMP, Resource::DESCRIPTORS].contains(&resource) {
        unsupported("changing a limit other than those on descriptors and core dumps")
    } else {
        Ok(new)
    }
}

impl Task<'_, '_> {
    pub(super) fn process_id(&self, word: &'static str) -> Value {
        self.world.draw(Origin::number(Source::Pid, word), 32, PROCESS_IDS)
    }

    /// Any id but the process's own.
    pub(super) fn parent_id(&self) -> Value {
        let (world, own, drawn) = (self.world, self.process_id("pid"), self.process_id("pid.parent"));
        let before = world.binary(BinaryOp::Subtract, 32, own, Value::Number(1));
        world.select(32, world.binary(BinaryOp::Equal, 32, drawn, own), before, drawn)
    }

    /// Whether an id is the process's own.
    pub(super) fn is_own_id(&mut self, id: Value) -> Result<bool, Failure> {
        Ok(self.compare(self.world.extract(id, 0, 32), BinaryOp::Equal, self.process_id("pid"))?)
    }

    /// Refuses a call about any process but this one, for which zero stands too.
    pub(super) fn check_own(&mut self, id: Value) -> Result<(), Failure> {
        if self.is_null(self.world.extract(id, 0, 32))? || self.is_own_id(id)? {
            Ok(())
        } else {
            unsupported("asking about another process")
        }
    }

    /// The user, now that the outcome may depend on who it is.
    pub(super) fn told_user(&self) -> User {
        self.rely_on(Reliance::User);
        self.user()
    }

    pub(super) fn getgroups(&mut self, room: Value, list: Value) -> Reply {
        self.rely_on(Reliance::User);
        let (groups, room) = (&self.linux.settings.given.groups, self.int(room)?);
        if room != 0 {
            require(usize::try_from(room).is_ok_and(|room| room >= groups.len()), Errno::Invalid)?;
            self.write_bytes(
                list,
                &groups.iter().flat_map(|group| group.to_le_bytes()).collect::<Vec<u8>>(),
            )?;
        }
        Ok(Value::Number(groups.len() as u64))
    }

    /// This machine, now that the outcome may depend on a fact about it.
    pub(super) fn told_host(&self, fact: Fact) -> &Host {
        self.rely_on(Reliance::Host(fact));
        &self.linux.settings.host
    }

    /// Something about the machine that changes from one moment to the next. It is least if time is pinned.
    pub(super) fn draw_for_moment(&self, word: impl Into<Cow<'static, str>>, domain: Domain) -> Value {
        let origin = Origin::number(Source::Time, word).at(&[self.process.system_calls]);
        self.world.draw_or(origin, 64, domain, |_| domain.low)
    }

    pub(super) fn uname(&mut self, buffer: Value) -> Reply {
        const FIELD: usize = 65;
        let (names, dialect) = (&self.told_host(Fact::Names).names, self.dialect());
        let machine = if dialect.is_native() { &names.machine } else { dialect.machine_name().as_bytes() };
        let fields = [b"Linux", &*names.host, &names.release, &names.version, machine, &names.domain];
        let padded = fields.map(|field| [field, &[0; FIELD][field.len()..]].concat());
        self.write_bytes(buffer, &padded.concat())?;
        SUCCESS
    }

    pub(super) fn sysinfo(&mut self, buffer: Value) -> Reply {
        /// In units of 2^-16 tasks that are ready to run.
        const LOADS: Domain = Domain { low: 0, high: u32::MAX as u64 & !31, alignment: 5 };
        const TASKS: Domain = Domain { low: 1, high: u16::MAX as u64, alignment: 0 };
        let &Host { memory, swap, .. } = self.told_host(Fact::Memory);
        let (size, word) = (self.world.word(), u64::from(self.world.word()));
        let length = if word == 8 { 112 } else { 64 };
        self.buffer(buffer, Value::Number(length), Usage::Write)?;
        let uptime =
            self.now(Clock::Boot).after(self.world, Value::Number(0), Value::Number(BILLION - 1)).whole;
        let unit = if memory.max(swap) <= mask(self.world.width) { 1 } else { PAGE };
        let part_of = |total: u64, what: &'static str| {
            let alignment = (PAGE / unit).ilog2() as u8;
            let pages = Domain { low: total.min(PAGE) / unit, high: total / unit, alignment };
            self.draw_for_moment(what, pages)
        };
        let words = [
            uptime,
            self.draw_for_moment("load_1m", LOADS),
            self.draw_for_moment("load_5m", LOADS),
            self.draw_for_moment("load_15m", LOADS),
            Value::Number(memory / unit),
            part_of(memory, "free_memory"),
            part_of(memory, "shared_memory"),
            part_of(memory, "buffer_memory"),
            Value::Number(swap / unit),
            part_of(swap, "free_swap"),
        ];
        let mut fields: Vec<_> = (0..).zip(words).map(|(index, value)| (index * word, size, value)).collect();
        fields.extend([
            (10 * word, 2, self.draw_for_moment("tasks", TASKS)),
            (13 * word, 4, Value::Number(unit)),
        ]);
        self.write_structure(buffer, length, &fields)?;
        SUCCESS
    }

    pub(super) fn sched_getaffinity(&mut self, process: Value, size: Value, set: Value) -> Reply {
        let (size, word) = (self.int(size)? as u32, self.world.word());
        let processors = self.told_host(Fact::Processors).processors.clone();
        require(
            size.wrapping_mul(8) >= processors.least_set() && size % u32::from(word) == 0,
            Errno::Invalid,
        )?;
        self.check_own(process)?;
        let length = processors.affinity.len().min(size as usize);
        self.write_bytes(set, &processors.affinity[..length])?;
        Ok(Value::Number(length as u64))
    }

    /// The number of the processor that the process is on at this moment.
    pub fn current_processor(&self) -> Value {
        let (world, usable) = (self.world, self.linux.settings.host.processors.usable());
        let [low, high] = [usable[0], usable[usable.len() - 1]].map(u64::from);
        let drawn =
            world.extract(self.draw_for_moment("processor", Domain { low, high, alignment: 0 }), 0, 32);
        let barred = (low..high).filter(|&number| usable.binary_search(&(number as u32)).is_err());
        barred.fold(drawn, |processor, number| {
            let is_barred = world.binary(BinaryOp::Equal, 32, drawn, Value::Number(number));
            world.select(32, is_barred, Value::Number(low), processor)
        })
    }

    /// Stands in for the C library's function, and counts as a system call.
    pub fn sched_getcpu(&mut self) -> Result<(), Stop> {
        let back = self.return_address()?;
        self.rely_on(Reliance::Host(Fact::Processors));
        self.finish_call(back, self.current_processor());
        self.process.system_calls += 1;
        Ok(())
    }

    pub(super) fn getcpu(&mut self, processor: Value, node: Value) -> Reply {
        if !self.is_null(node)? {
            return unsupported("asking for the processor's memory node");
        }
        if !self.is_null(processor)? {
            self.rely_on(Reliance::Host(Fact::Processors));
            self.write_fields(processor, &[(self.current_processor(), 4)])?;
        }
        SUCCESS
    }

    pub(super) fn prlimit(&mut self, process: Value, resource: Value, new: Value, old: Value) -> Reply {
        self.check_own(process)?;
        let limited = Resource::numbered(self.int(resource)?).ok_or(Errno::Invalid)?;
        let wanted = if self.is_null(new)? { None } else { Some(wanted_limit(self, limited, new)?) };
        let reply = if self.is_null(old)? { SUCCESS } else { self.getrlimit(resource, old, 8) };
        if let Some(limit) = wanted.filter(|_| !matches!(reply, Err(Failure::Stop(_)))) {
            Arc::make_mut(&mut self.process.shape.limits).set(limited, limit);
        }
        reply
    }

    pub(super) fn getrlimit(&mut self, resource: Value, buffer: Value, field_size: u8) -> Reply {
        let resource = Resource::numbered(self.int(resource)?).ok_or(Errno::Invalid)?;
        // Every answer gives the stack's limit.
        if resource != Resource::STACK {
            self.rely_on(Reliance::Host(Fact::Limit(resource)));
        }
        let limit = self.process.shape.limits.of(resource);
        let field = |limit: u64| (Value::Number(limit.min(mask(8 * field_size))), field_size);
        self.write_fields(buffer, &[limit.soft, limit.hard].map(field))?;
        SUCCESS
    }
}
