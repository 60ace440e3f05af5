//! Calls about the process's one thread: its local storage, and its locks.

use nix::libc::{
    FUTEX_CLOCK_REALTIME, FUTEX_PRIVATE_FLAG, FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_WAKE, FUTEX_WAKE_BITSET,
};
use surely_image::Machine;
use surely_machine::Value;

use super::{Call, Errno, Reply, SUCCESS, current_processor, load_duration, require};
use crate::guest::{Guest, Phase, ZERO, unsupported};

pub fn arch_prctl(guest: &mut Guest, request: Value, address: Value) -> Reply {
    const SET_FS: i32 = 0x1002;
    const GET_FS: i32 = 0x1003;
    /// Some C libraries ask this of a kernel patch that Linux never took.
    const CET_STATUS: i32 = 0x3001;
    match guest.int(request)? {
        SET_FS if guest.linux.machine() == Machine::X86_64 => {
            if let Some(end) = guest.linux.abi.windows.end.filter(|_| !matches!(address, Value::Pointer(..)))
            {
                require(guest.is_less(address, end)?, Errno::NotPermitted)?;
            }
            guest.machine.set(guest.linux.registers.thread_pointer, address)
        }
        GET_FS if guest.linux.machine() == Machine::X86_64 => {
            guest.write_fields(address, &[(guest.machine.get(guest.linux.registers.thread_pointer), 8)])?
        }
        CET_STATUS => return Err(Errno::Invalid.into()),
        request => return unsupported(format_args!("`arch_prctl` {request:#x}")),
    }
    SUCCESS
}

pub fn set_thread_area(guest: &mut Guest, description: Value) -> Reply {
    const FIRST_ENTRY: u64 = 12;
    let (entry, address) = (guest.load_word(description, 0)?, guest.load_word(description, 1)?);
    if guest.int(entry)? != -1 || guest.machine.get(guest.linux.registers.thread_pointer) != ZERO {
        return unsupported("a second segment for thread-local storage");
    }
    guest.write_fields(description, &[(Value::Number(FIRST_ENTRY), 4)])?;
    guest.machine.set(guest.linux.registers.thread_pointer, address);
    SUCCESS
}

/// The C library's request to be told which processor it is on. Nothing is ever preempted in a sequence.
pub fn rseq(guest: &mut Guest, area: Value, flags: Value) -> Reply {
    require(guest.linux.settings.host.kernel.version >= (4, 18), Errno::NotImplemented)?;
    if guest.lifecycle.phase == Phase::Running || guest.int(flags)? != 0 {
        return unsupported("a call of `rseq` by the program itself");
    }
    guest.write_fields(area, &[(current_processor(guest), 4); 2])?;
    SUCCESS
}

/// What a plain RV64GC answers.
pub fn riscv_hwprobe(guest: &mut Guest, call: Call) -> Reply {
    const BASE_BEHAVIOUR: u64 = 3;
    const EXTENSIONS: u64 = 4;
    const MISALIGNED_SPEED: [u64; 2] = [5, 9];
    let [pairs, count, set_size, set, flags, _] = call.arguments;
    let is_plain = guest.is_null(set_size)? && guest.is_null(set)? && guest.int(flags)? == 0;
    let (count @ ..=64, true) = (guest.number(count)?, is_plain) else {
        return unsupported("`riscv_hwprobe` of particular processors, or of so much,");
    };
    let mut fields = Vec::new();
    for index in 0..count {
        let key = guest.load_word(pairs, 2 * index).and_then(|key| guest.number(key))?;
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
        guest.write_fields(pairs, &fields)?;
    }
    SUCCESS
}

/// The list matters only to other threads.
pub fn set_robust_list(guest: &mut Guest, length: Value) -> Reply {
    require(guest.number(length)? == 3 * u64::from(guest.world.word()), Errno::Invalid)?;
    SUCCESS
}

pub fn futex(guest: &mut Guest, call: Call) -> Reply {
    const WAIT_BY_CALENDAR: i32 = FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME;
    let ([word, operation, expected, timeout, _, waiters], size) = (call.arguments, call.time_size());
    let operation = guest.int(operation)?;
    let (operation, is_private) = (operation & !FUTEX_PRIVATE_FLAG, operation & FUTEX_PRIVATE_FLAG != 0);
    let has_bitset = match operation {
        FUTEX_WAIT | FUTEX_WAKE => false,
        FUTEX_WAIT_BITSET | FUTEX_WAKE_BITSET | WAIT_BY_CALENDAR => true,
        _ => return unsupported(format_args!("`futex` {operation}")),
    };
    let wakes = matches!(operation, FUTEX_WAKE | FUTEX_WAKE_BITSET);
    if !wakes && !guest.is_null(timeout)? {
        load_duration(guest, timeout, size)?;
    }
    require(!has_bitset || !guest.is_null(guest.world.extract(waiters, 0, 32))?, Errno::Invalid)?;
    require(guest.is_null(guest.world.extract(word, 0, 2))?, Errno::Invalid)?;
    if wakes && is_private {
        return SUCCESS;
    }
    let (found, expected) = (guest.load_field(word, 0, 4)?, guest.world.extract(expected, 0, 32));
    if wakes {
        return SUCCESS;
    }
    require(guest.is_equal(found, expected)?, Errno::TryAgain)?;
    unsupported("waiting for another thread")
}
