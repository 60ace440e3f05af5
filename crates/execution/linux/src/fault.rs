//! What a fault of the machine means for a process.

use std::ops::Range;

use nix::libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use surely_machine::{Address, Base, Fault, Stop, Usage};
use surely_model::ReasonKind;

use crate::crash::bounds;
use crate::guest::stack::{
    has_survived_until, is_watched, margin_at, reach_text, reach_towards_end, watched_offsets,
};
use crate::guest::{Ending, Guest, Handled, unsupported};
use crate::kernel::{Kernel, signal, time};
use crate::libc::Heap;
use crate::libc::environment::Environment;
use crate::startup::vdso;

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
    if let Some(ending) = time::check_alarm(guest, kernel)? {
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
    guest.lifecycle.death.fault = Some(fault);
    signal::force_signal(kernel, signal).map(Some)
}
