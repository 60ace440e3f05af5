//! What Rust's standard library prints when a thread panics.
//!
//! The thread's id and a backtrace are luck, and to format them takes far longer than all the rest of a crash. They
//! change only standard error, so they are left out where nothing looks at that.

use crate::guest::Guest;

/// Whether the machine is in the default handler of panics, and no goal can be in what that prints or calls.
pub(crate) fn is_printing(guest: &Guest) -> bool {
    let linux = guest.linux;
    let is_printing = !linux.script().has_place_goal()
        && linux.objects.is_called_from(guest.machine, "panicking::default_hook");
    if is_printing {
        linux.rely_on("A panic ends the same whatever thread id or backtrace it prints.");
    }
    is_printing
}
