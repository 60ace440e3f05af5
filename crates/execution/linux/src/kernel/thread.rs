//! Calls about the current thread: its local storage, and its processor.

use surely_image::Machine;
use surely_machine::Value;

use super::identity::processor_at;
use super::tasks::Status;
use super::{Call, Errno, Failure, Kernel, Reply, SUCCESS, id_of, require};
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
pub fn rseq(guest: &mut Guest, kernel: &Kernel, area: Value, flags: Value) -> Reply {
    require(guest.linux.settings.host.kernel.version >= (4, 18), Errno::NotImplemented)?;
    if guest.lifecycle.phase == Phase::Running && !super::futex::is_c_librarys_own(guest)
        || guest.int(flags)? != 0
    {
        return unsupported("a call of `rseq` by the program itself");
    }
    guest.write_fields(area, &[(processor_at(guest, &[0, kernel.tasks.current.0.into()]), 4); 2])?;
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

pub fn set_robust_list(guest: &mut Guest, kernel: &mut Kernel, list: Value, length: Value) -> Reply {
    require(guest.number(length)? == 3 * u64::from(guest.world.word()), Errno::Invalid)?;
    kernel.tasks.task_mut().robust_list = list;
    SUCCESS
}

pub fn set_tid_address(kernel: &mut Kernel, word: Value) -> Reply {
    kernel.tasks.task_mut().clear_tid = word;
    Ok(id_of(kernel.world, kernel.tasks.current))
}

/// A thread's name can be set, since no call here gives it back.
pub fn prctl(guest: &mut Guest, request: Value, name: Value) -> Reply {
    match guest.int(request)? {
        nix::libc::PR_SET_NAME => guest.load(name, 1).map(|_| ZERO).map_err(Into::into),
        request => unsupported(format_args!("`prctl` {request}")),
    }
}

/// Rust's channels count their rounds while they wait for another thread, so no state would come twice. Such a thread
/// need not run until something that it has read changes.
pub fn sched_yield(guest: &mut Guest, kernel: &mut Kernel) -> Reply {
    let (step, objects) = (&kernel.tasks.step, &guest.linux.objects);
    if step.is_controlled && !step.is_alone && objects.is_called_from(guest.machine, "mpmc") {
        let task = kernel.tasks.task_mut();
        if let Some(reads) = task.polled.replace(Vec::new()).filter(|reads| !reads.is_empty()) {
            task.status = Status::Polling { reads, has_changed: false };
            return Err(Failure::Blocks);
        }
    }
    SUCCESS
}
