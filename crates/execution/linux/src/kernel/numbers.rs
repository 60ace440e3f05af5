//! [`Sysno`], which has a variant for each row of `numbers.txt`: `Sysno::ExitGroup` for `exit_group`.

use surely_image::Machine;

use super::Dialect;

include!(concat!(env!("OUT_DIR"), "/syscall.rs"));

impl Sysno {
    /// The call that has this number on an architecture.
    pub fn numbered(dialect: Dialect, number: u32) -> Option<Self> {
        let column = match dialect.0 {
            Machine::X86_64 => 0,
            Machine::X86 => 1,
            Machine::Arm => 2,
            Machine::AArch64 | Machine::RiscV64 => 3,
        };
        look_up(column, number)
    }

    /// The name that the kernel's headers give it.
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }
}
