//! What a fault of the machine means for a process.

use std::ops::Range;

use nix::libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use surely_machine::{Address, Base, Fault, Stop, Usage, Value};
use surely_model::ReasonKind;

use crate::crash::bounds;
use crate::guest::layout::LOWEST_MAPPING;
use crate::guest::stack::{
    has_survived_until, is_watched, margin_at, reach_text, reach_towards_end, watched_offsets,
};
use crate::guest::{Ending, Guest, Handled, unsupported};
use crate::kernel::signal::Info;
use crate::kernel::{Kernel, alarm, signal};
use crate::libc::Heap;
use crate::libc::environment::Environment;
use crate::startup::vdso;

/// `SEGV_MAPERR`.
const NOT_MAPPED: i32 = 1;

fn may_have_jumped_to_data(guest: &Guest) -> bool {
    guest.linux.settings.image.can_execute_all_it_reads()
        && guest.machine.last_access().is_none_or(|(_, usage)| usage == Usage::Execute)
}

/// Deals with an access to an unmodelled address. It starts again, with the offsets that are returned
/// accessible for that one step.
pub fn chart_access(
    guest: &mut Guest,
    environment: &mut Environment,
    address: Option<Address>,
) -> Result<Option<(Base, Range<u64>)>, Stop> {
    let (stack, usage) = (guest.stack(), guest.machine.last_access().map_or(Usage::Read, |(_, usage)| usage));
    if let Some(address) = address.filter(|_| usage == Usage::Read)
        && let Some(margin) = margin_at(guest, address)
    {
        return Ok(Some((address.base, margin)));
    }
    match address {
        Some(address) if is_watched(guest, address) => {
            let is_exact = environment.meet_array(guest, address.offset, usage)?;
            return Ok(is_exact.then(|| (address.base, watched_offsets(guest))));
        }
        Some(address) if vdso::is_in_tables(guest, address) => {
            return Ok(Some((address.base, vdso::open_tables(guest, usage)?)));
        }
        Some(address) if address.base == stack.base => reach_towards_end(guest, address.offset, usage)?,
        Some(address) if stack.text.has(address.base) => reach_text(guest, address)?,
        _ => {
            address.map(|address| environment.check_variable_text(guest, address)).transpose()?;
            return Err(ReasonKind::UnchartedAccess.into());
        }
    }
    Ok(None)
}

/// How a fault ends the runs, unless the access can start again.
pub fn deliver(guest: &mut Guest, kernel: &mut Kernel, heap: &mut Heap, fault: Fault) -> Handled {
    let fault = if has_survived_until(guest, fault)? { fault } else { Fault::Memory };
    if let Some(ending) = alarm::check(guest, kernel)? {
        return Ok(Some(ending));
    }
    let signal = match fault {
        Fault::Processor(surely_ir::Fault::Division) => SIGFPE,
        Fault::Processor(surely_ir::Fault::Illegal) => SIGILL,
        Fault::Processor(surely_ir::Fault::Breakpoint) => SIGTRAP,
        // Where there is a link register, this is a misaligned access.
        Fault::Processor(surely_ir::Fault::Protection) if guest.linux.registers.link.is_some() => SIGBUS,
        Fault::Memory if may_have_jumped_to_data(guest) => {
            return unsupported("running data, which Linux allows a 32-bit program without `PT_GNU_STACK`,");
        }
        Fault::Processor(surely_ir::Fault::Protection) | Fault::Memory | Fault::Unmodelled(_) => SIGSEGV,
        Fault::Fence => return Ok(bounds::judge_fence(guest)),
        Fault::Block => return Ok(heap.judge_fault(guest)?.map(Ending::Misused)),
    };
    let address = guest
        .machine
        .last_access()
        .map(|(address, _)| address)
        .filter(|_| signal == SIGSEGV && fault == Fault::Memory);
    if address.and_then(Value::as_address).is_some_and(|it| it.base == guest.space.stubs.base)
        && !guest.interrupts.is_empty()
    {
        return unsupported("unwinding the stack out of a signal's handler");
    }
    let is_null = address.and_then(Value::as_number).is_some_and(|it| it < LOWEST_MAPPING);
    let ending =
        signal::force_signal(guest, kernel, Info::of_fault(signal, is_null.then_some(NOT_MAPPED), address))?;
    guest.lifecycle.death.fault = ending.is_some().then_some(fault);
    Ok(ending)
}
