//! Calls about the process and its one thread: ids, limits and thread-local storage.

use surely_ir::{BinaryOp, mask};
use surely_machine::Value;
use surely_term::Domain;

use super::{Errno, Reply, SUCCESS};
use crate::Luck;
use crate::stack::STACK_LIMIT;
use crate::task::{Task, unsupported};

pub(crate) const PROCESS_IDS: Domain = Domain { low: 1, high: 1 << 22, alignment: 0 };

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

    pub(super) fn arch_prctl(&mut self, request: Value, address: Value) -> Reply {
        const SET_FS: i32 = 0x1002;
        const CET_STATUS: i32 = 0x3001;
        match self.int(request)? {
            SET_FS if self.world.width == 64 => {
                self.machine.set(self.linux.registers.thread_pointer, address)
            }
            CET_STATUS => return Err(Errno::Invalid.into()),
            request => return unsupported(format_args!("`arch_prctl` {request:#x}")),
        }
        SUCCESS
    }

    pub(super) fn set_thread_area(&mut self, description: Value) -> Reply {
        const FIRST_ENTRY: u64 = 12;
        let (entry, address) = (self.load_word(description, 0)?, self.load_word(description, 1)?);
        if self.int(entry)? != -1 || self.machine.get(self.linux.registers.thread_pointer) != Value::Number(0)
        {
            return unsupported("a second segment for thread-local storage");
        }
        self.write_fields(description, &[(Value::Number(FIRST_ENTRY), 4)])?;
        self.machine.set(self.linux.registers.thread_pointer, address);
        SUCCESS
    }

    pub(super) fn futex(&mut self, operation: Value) -> Reply {
        const WAKE: i32 = 1;
        const PRIVATE: i32 = 128;
        if self.int(operation)? & !PRIVATE == WAKE {
            SUCCESS
        } else {
            unsupported("waiting for another thread")
        }
    }

    pub(super) fn prlimit(&mut self, process: Value, resource: Value, new: Value, old: Value) -> Reply {
        if self.int(process)? != 0 || !self.is_null(new)? {
            return unsupported("changing a limit, or asking for another process's");
        }
        if self.is_null(old)? { SUCCESS } else { self.getrlimit(resource, old, 8) }
    }

    pub(super) fn getrlimit(&mut self, resource: Value, buffer: Value, field_size: u8) -> Reply {
        const STACK: i32 = 3;
        if self.int(resource)? != STACK {
            return unsupported("asking for a limit other than the stack's");
        }
        let unlimited = Value::Number(mask(8 * field_size));
        self.write_fields(buffer, &[(Value::Number(STACK_LIMIT), field_size), (unlimited, field_size)])?;
        SUCCESS
    }
}
