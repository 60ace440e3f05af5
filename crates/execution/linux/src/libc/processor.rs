//! `sched_getcpu`, which would read what the kernel last wrote for `rseq`. That changes at any moment.

use surely_machine::Stop;

use crate::guest::Guest;
use crate::host::Fact;
use crate::kernel::current_processor;

/// Stands in for the C library's function, and counts as a system call.
pub fn sched_getcpu(guest: &mut Guest) -> Result<(), Stop> {
    guest.return_value(current_processor(guest))?;
    guest.linux.rely_on(Fact::Processors);
    guest.draws.system_calls += 1;
    Ok(())
}
