//! [`Sysno`], which has a variant for each row of `numbers.txt`: `Sysno::ExitGroup` for `exit_group`.

use super::Dialect;

include!(concat!(env!("OUT_DIR"), "/syscall.rs"));

impl Sysno {
    /// The call that has this number on an architecture.
    pub fn numbered(dialect: Dialect, number: u32) -> Option<Self> {
        let column = match dialect {
            Dialect::X86_64 => 0,
            Dialect::X86 => 1,
            Dialect::Arm => 2,
            Dialect::AArch64 | Dialect::RiscV64 => 3,
        };
        look_up(column, number)
    }

    /// The name that the kernel's headers give it.
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }
}
