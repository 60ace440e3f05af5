//! Calls about the process: its ids, its limits, and the machine it is on.

use std::ops::Range;

use surely_ir::{BinaryOp, mask};
use surely_machine::{PAGE, Usage, Value};
use surely_term::Domain;

use super::{Errno, Failure, Reply, SUCCESS, require};
use crate::Luck;
use crate::clock::Clock;
use crate::reliance::Reliance;
use crate::stack::STACK_LIMIT;
use crate::task::{Task, unsupported};
use crate::vfs::{MOST_DESCRIPTORS, User};

pub(crate) const PROCESS_IDS: Domain = Domain { low: 1, high: 1 << 22, alignment: 0 };

/// What the process is told of its machine.
pub(crate) const KERNEL_RELEASE: &str = "6.1.0";
pub(crate) const HOST_NAME: &str = "localhost";
pub(crate) const MEMORY: u64 = 2 << 30;

/// The resources that have a limit.
const RESOURCES: Range<i32> = 0..16;

impl Task<'_, '_> {
    pub(super) fn process_id(&self, name: &str) -> Value {
        self.world.draw(self.linux.settings.stances.source(Luck::Pid), || name.into(), 32, PROCESS_IDS)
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
    fn check_own(&mut self, id: Value) -> Result<(), Failure> {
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

    pub(super) fn uname(&mut self, buffer: Value) -> Reply {
        const FIELD: usize = 65;
        self.rely_on(Reliance::Machine);
        let fields = ["Linux", HOST_NAME, KERNEL_RELEASE, "#1 SMP", self.dialect().machine_name(), "(none)"];
        self.write_bytes(buffer, fields.map(|field| format!("{field:\0<FIELD$}")).concat().as_bytes())?;
        SUCCESS
    }

    pub(super) fn sysinfo(&mut self, buffer: Value) -> Reply {
        self.rely_on(Reliance::Machine);
        self.rely_on(super::time::ONE_STEADY_CLOCK);
        let (size, word) = (self.world.word(), u64::from(self.world.word()));
        let length = if word == 8 { 112 } else { 64 };
        self.buffer(buffer, Value::Number(length), Usage::Write)?;
        let source = self.linux.settings.stances.source(Luck::Time);
        let uptime = self.process.clocks.read(self.world, source, Clock::Monotonic).whole;
        let [memory, one] = [MEMORY, 1].map(Value::Number);
        // The uptime, the total and the free memory, the number of processes, and the unit of memory.
        let fields = [
            (0, size, uptime),
            (4 * word, size, memory),
            (5 * word, size, memory),
            (10 * word, 2, one),
            (13 * word, 4, one),
        ];
        self.write_structure(buffer, length, &fields)?;
        SUCCESS
    }

    pub(super) fn sched_getaffinity(&mut self, process: Value, size: Value, set: Value) -> Reply {
        let (size, word) = (self.int(size)? as u32, self.world.word());
        require(size > 0 && size % u32::from(word) == 0, Errno::Invalid)?;
        self.check_own(process)?;
        self.write_fields(set, &[(Value::Number(1), word)])?;
        Ok(Value::Number(word.into()))
    }

    pub(super) fn prlimit(&mut self, process: Value, resource: Value, new: Value, old: Value) -> Reply {
        self.check_own(process)?;
        if !self.is_null(new)? {
            return unsupported("changing a limit");
        }
        require(RESOURCES.contains(&self.int(resource)?), Errno::Invalid)?;
        if self.is_null(old)? { SUCCESS } else { self.getrlimit(resource, old, 8) }
    }

    /// The limits that the kernel starts with.
    pub(super) fn getrlimit(&mut self, resource: Value, buffer: Value, field_size: u8) -> Reply {
        const STACK: i32 = 3;
        const CORE: i32 = 4;
        const OPEN_FILES: i32 = 7;
        const LOCKED_MEMORY: i32 = 8;
        /// Processor time, file size, data, resident memory, address space, locks and real time.
        const UNLIMITED: [i32; 7] = [0, 1, 2, 5, 9, 10, 15];
        let (resource, none) = (self.int(resource)?, mask(8 * field_size));
        let limits = match resource {
            STACK => [STACK_LIMIT, none],
            CORE => [0, none],
            OPEN_FILES => [MOST_DESCRIPTORS.into(), 4096],
            LOCKED_MEMORY => [2048 * PAGE; 2],
            _ if UNLIMITED.contains(&resource) => [none; 2],
            _ if RESOURCES.contains(&resource) => {
                return unsupported(format_args!("asking for the limit of resource {resource}"));
            }
            _ => return Err(Errno::Invalid.into()),
        };
        if resource != STACK {
            self.rely_on(Reliance::Limits);
        }
        self.write_fields(buffer, &limits.map(|limit| (Value::Number(limit), field_size)))?;
        SUCCESS
    }
}
