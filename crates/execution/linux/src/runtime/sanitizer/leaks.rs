//! The check for leaks at `exit`.
//!
//! The real one also follows whatever is left in registers and dead frames, which is luck. So this only tells when
//! there is surely no leak.

use rustc_hash::FxHashSet;
use surely_machine::{Address, Base};

use crate::guest::Guest;
use crate::libc::Heap;

/// Whether some block cannot be reached from the globals, the thread's own variables, or the callers of `exit`.
pub(super) fn may_leak(guest: &mut Guest, heap: &Heap) -> bool {
    let thread = guest.machine.get(guest.linux.registers.thread_pointer).as_address();
    let files = guest.space.files.values().chain(&thread).map(|origin| origin.base);
    let mut waiting: Vec<Base> = files.flat_map(|base| guest.machine.memory.pointees(base)).collect();
    waiting.extend(held_by_callers(guest));
    let mut unreached: FxHashSet<Base> = heap.history.live().map(|(block, _)| block).collect();
    while let Some(block) = waiting.pop() {
        if unreached.remove(&block) {
            waiting.extend(guest.machine.memory.pointees(block));
        }
    }
    !unreached.is_empty()
}

/// The bases of the pointers in the program's frames, if it has called `exit` itself.
fn held_by_callers(guest: &mut Guest) -> Vec<Base> {
    let (objects, machine, stack) = (&guest.linux.objects, &*guest.machine, guest.stack());
    // The first call is that from `_start`.
    let own = machine.calls().iter().skip(1).filter(|call| !objects.is_c_library_at(machine, call.return_to));
    let lowest = own.map(|call| call.offsets.stack).min().unwrap_or(stack.frame.start);
    let words = (lowest.next_multiple_of(8)..stack.frame.start)
        .step_by(8)
        .map(|offset| Address { base: stack.base, offset });
    words
        .filter_map(|at| Some(guest.machine.memory.pages.load_simple(guest.world, at, 8)?.as_address()?.base))
        .collect()
}
