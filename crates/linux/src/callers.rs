//! On whose behalf a system call is made.

use surely_machine::{Address, Machine};

use crate::{Linux, boundary};

impl Linux {
    /// Whether the machine is at work for one of these functions of a library, with none of the program's code
    /// in between.
    pub(crate) fn is_serving(&self, machine: &Machine, functions: &[&str]) -> bool {
        // A call that does not return may be its function's last instruction.
        let calls = machine.calls().iter().rev().map(|call| call.return_to);
        let calls = calls.map(|back| Address { offset: back.offset.wrapping_sub(1), ..back });
        let frames = calls.map_while(|address| self.file_at(machine, address));
        frames.take_while(|(known, offset)| known.is_c_library && known.file.is_library_at(*offset)).any(
            |(known, offset)| {
                let Some(image) = &known.image else { return false };
                functions.iter().flat_map(|name| image.symbols_named(name)).any(|symbol| {
                    boundary::file_offset(image, symbol.address)
                        .is_some_and(|start| offset.wrapping_sub(start) < symbol.size)
                })
            },
        )
    }
}
