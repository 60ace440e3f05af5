//! Calls about the process's one thread: its local storage, and its locks.

use surely_ir::BinaryOp;
use surely_machine::Value;

use super::{Dialect, Errno, Reply, SUCCESS, require};
use crate::process::Phase;
use crate::task::{Task, unsupported};

impl Task<'_, '_> {
    pub(super) fn arch_prctl(&mut self, request: Value, address: Value) -> Reply {
        const SET_FS: i32 = 0x1002;
        const GET_FS: i32 = 0x1003;
        /// Some C libraries ask this of a kernel patch that Linux never took.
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
            GET_FS if self.dialect() == Dialect::X86_64 => {
                self.write_fields(address, &[(self.machine.get(self.linux.registers.thread_pointer), 8)])?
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

    /// The C library's request to be told which processor it is on. Nothing is ever preempted in a sequence.
    pub(super) fn rseq(&mut self, area: Value, flags: Value) -> Reply {
        require(self.linux.settings.host.kernel.version >= (4, 18), Errno::NotImplemented)?;
        if self.process.shape.phase == Phase::Running || self.int(flags)? != 0 {
            return unsupported("a call of `rseq` by the program itself");
        }
        self.write_fields(area, &[(self.current_processor(), 4); 2])?;
        SUCCESS
    }

    /// What a plain RV64GC answers.
    pub(super) fn riscv_hwprobe(&mut self, [pairs, count, set_size, set, flags, _]: [Value; 6]) -> Reply {
        const BASE_BEHAVIOUR: u64 = 3;
        const EXTENSIONS: u64 = 4;
        const MISALIGNED_SPEED: [u64; 2] = [5, 9];
        let is_plain = self.is_null(set_size)? && self.is_null(set)? && self.int(flags)? == 0;
        let (count @ ..=64, true) = (self.number(count)?, is_plain) else {
            return unsupported("`riscv_hwprobe` of particular processors, or of so much,");
        };
        let mut fields = Vec::new();
        for index in 0..count {
            let key = self.load_word(pairs, 2 * index).and_then(|key| self.number(key))?;
            let value = match key {
                // IMA; then F and D, and C; and a speed that is not known.
                BASE_BEHAVIOUR => 1,
                EXTENSIONS => 0b11,
                _ if MISALIGNED_SPEED.contains(&key) => 0,
                _ => return unsupported(format_args!("`riscv_hwprobe` {key}")),
            };
            fields.extend([key, value].map(|field| (Value::Number(field), 8)));
        }
        if count > 0 {
            self.write_fields(pairs, &fields)?;
        }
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
