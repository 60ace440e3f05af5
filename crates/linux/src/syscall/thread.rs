//! Calls about the process's one thread: its local storage, and its locks.

use surely_ir::BinaryOp;
use surely_machine::Value;

use super::{Dialect, Errno, Reply, SUCCESS, require};
use crate::task::{Task, unsupported};

impl Task<'_, '_> {
    pub(super) fn arch_prctl(&mut self, request: Value, address: Value) -> Reply {
        const SET_FS: i32 = 0x1002;
        const CET_STATUS: i32 = 0x3001;
        match self.int(request)? {
            SET_FS if self.dialect() == Dialect::X86_64 => {
                if let Some(end) =
                    self.linux.abi.windows.end.filter(|_| !matches!(address, Value::Pointer(..)))
                {
                    require(self.compare(address, BinaryOp::Less, Value::Number(end))?, Errno::NotPermitted)?;
                }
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

    /// The list matters only to other threads.
    pub(super) fn set_robust_list(&mut self, length: Value) -> Reply {
        require(self.number(length)? == 3 * u64::from(self.world.word()), Errno::Invalid)?;
        SUCCESS
    }

    pub(super) fn futex(
        &mut self,
        [word, operation, expected, timeout, _, waiters]: [Value; 6],
        size: u8,
    ) -> Reply {
        const WAIT: i32 = 0;
        const WAKE: i32 = 1;
        const WAIT_BITSET: i32 = 9;
        const WAKE_BITSET: i32 = 10;
        const PRIVATE: i32 = 128;
        const WAIT_BY_CALENDAR: i32 = WAIT_BITSET | 256;
        let operation = self.int(operation)?;
        let (operation, is_private) = (operation & !PRIVATE, operation & PRIVATE != 0);
        let has_bitset = match operation {
            WAIT | WAKE => false,
            WAIT_BITSET | WAKE_BITSET | WAIT_BY_CALENDAR => true,
            _ => return unsupported(format_args!("`futex` {operation}")),
        };
        let wakes = matches!(operation, WAKE | WAKE_BITSET);
        if !wakes && !self.is_null(timeout)? {
            self.duration(timeout, size)?;
        }
        require(!has_bitset || !self.is_null(self.world.extract(waiters, 0, 32))?, Errno::Invalid)?;
        require(self.is_null(self.world.extract(word, 0, 2))?, Errno::Invalid)?;
        if wakes && is_private {
            return SUCCESS;
        }
        let (found, expected) = (self.load_field(word, 0, 4)?, self.world.extract(expected, 0, 32));
        if wakes {
            return SUCCESS;
        }
        require(self.compare(found, BinaryOp::Equal, expected)?, Errno::TryAgain)?;
        unsupported("waiting for another thread")
    }
}
