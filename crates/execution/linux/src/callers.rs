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
        let is_librarys = |&address: &Address| {
            let found = self.file_at(machine, address);
            found.is_some_and(|(known, offset)| known.is_c_library && known.file.is_library_at(offset))
        };
        calls.take_while(is_librarys).any(|address| self.is_in_any(machine, address, functions))
    }

    /// Whether an address is in one of these functions of the C library.
    pub(crate) fn is_in_any(&self, machine: &Machine, address: Address, functions: &[&str]) -> bool {
        let Some((known, offset)) = self.file_at(machine, address) else { return false };
        let Some(image) = known.image.as_ref().filter(|_| known.is_c_library) else { return false };
        functions.iter().flat_map(|name| image.symbols_named(name)).any(|symbol| {
            boundary::file_offset(image, symbol.address)
                .is_some_and(|start| offset.wrapping_sub(start) < symbol.size)
        })
    }
}
