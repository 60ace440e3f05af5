//! A system call's arguments.

use surely_image::Machine;
use surely_machine::Value;

use super::{Kernel, Sysno};

/// One call, as the program made it.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub name: Sysno,
    pub arguments: [Value; 6],
    /// Whether the architecture has 64 bits.
    pub is_wide: bool,
}

impl Call {
    /// The 64-bit argument that comes after `index` others.
    pub fn wide_argument(self, kernel: &Kernel, index: usize) -> Value {
        let first = if kernel.linux.machine() == Machine::Arm { index.next_multiple_of(2) } else { index };
        match self.is_wide {
            true => self.arguments[index],
            false => kernel.world.concat(self.arguments[first + 1], self.arguments[first], 32, 64),
        }
    }

    /// The size of each field of the `timespec` that it takes.
    pub fn time_size(self) -> u8 {
        if self.is_wide || self.name.name().ends_with("64") { 8 } else { 4 }
    }
}
