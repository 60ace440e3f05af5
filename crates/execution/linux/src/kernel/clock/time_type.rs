//! Whether a program's `time_t` lasts beyond 2038.
//!
//! A 32-bit C library serves both sizes through the same system call, so only the program's symbols can tell.

use surely_image::Image;
use surely_machine::{Machine, World};

/// The C library's functions that read the calendar into 32 bits, and into 64.
const NARROW: [&str; 5] = ["time", "gettimeofday", "clock_gettime", "timespec_get", "ftime"];
const WIDE: [&str; 6] = [
    "__time64",
    "__gettimeofday64",
    "__gettimeofday_time64",
    "__clock_gettime64",
    "__timespec_get64",
    "__timespec_get_time64",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeType {
    Narrow,
    Wide,
}

impl TimeType {
    /// That of a program that is reading the calendar.
    pub fn of(world: &World, program: &Image, machine: &Machine) -> Self {
        let frames = || machine.calls().iter().map(|call| call.return_to).chain([machine.pc()]);
        let is_within = |name: &&str| {
            let symbols = program.symbols_named(name);
            symbols
                .iter()
                .any(|it| frames().any(|at| (it.address..it.address + it.size).contains(&at.offset)))
        };
        let is_wide = match program.interpreter() {
            _ if world.width == 64 => true,
            Some(_) => program.imported().any(|name| WIDE.contains(&name) || name.ends_with("_time64")),
            None => WIDE.iter().any(is_within) && !NARROW.iter().any(is_within),
        };
        if is_wide { Self::Wide } else { Self::Narrow }
    }
}
