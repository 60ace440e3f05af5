//! `sched_getcpu`, which would read what the kernel last wrote for `rseq`. That changes at any moment.

use surely_machine::Stop;

use crate::guest::Guest;
use crate::host::Fact;
use crate::kernel::identity::current_processor;
use crate::reliance::Reliance;

/// Stands in for the C library's function, and counts as a system call.
pub fn sched_getcpu(guest: &mut Guest) -> Result<(), Stop> {
    let back = guest.return_address()?;
    guest.linux.rely_on(Reliance::Host(Fact::Processors));
    guest.finish_call(back, current_processor(guest));
    guest.draws.system_calls += 1;
    Ok(())
}
