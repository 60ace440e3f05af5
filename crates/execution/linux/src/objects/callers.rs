//! Whose code a machine is in, and on whose behalf.

use std::sync::Arc;

use surely_machine::{Address, Content, Machine};

use super::{Object, Objects, boundary};
use crate::runtime::sanitizer::Entry;

/// An address within each call that is under way, from the innermost. One that does not return may be its
/// function's last instruction.
pub(crate) fn call_sites(machine: &Machine) -> impl Iterator<Item = Address> {
    machine
        .calls()
        .iter()
        .rev()
        .map(|call| Address { offset: call.return_to.offset.wrapping_sub(1), ..call.return_to })
}

impl Objects {
    /// Whether the machine is in the code of the loader.
    pub(crate) fn is_in_loader(&self, machine: &Machine) -> bool {
        self.at(machine, machine.pc()).is_some_and(|(known, _)| known.is_loader)
    }

    /// The file whose code is at an address, and the offset in it.
    pub(crate) fn at(&self, machine: &Machine, address: Address) -> Option<(&Arc<Object>, u64)> {
        let Content::File { file, shift, .. } = &machine.memory.regions().segment(address)?.content else {
            return None;
        };
        Some((self.get(file.id), address.offset.wrapping_add(*shift)))
    }

    /// Whether all the code that the machine is in is the C library's or the loader's, but for the first.
    pub(crate) fn is_starting_library(&self, machine: &Machine) -> bool {
        let mut code = machine.calls().iter().skip(1).map(|call| call.return_to).chain([machine.pc()]);
        code.all(|address| self.is_c_library_at(machine, address))
    }

    pub(crate) fn is_c_library_at(&self, machine: &Machine, address: Address) -> bool {
        self.at(machine, address).is_some_and(|(known, offset)| known.is_c_library_at(offset))
    }

    /// An instruction, for the user. In a library, that is the function which the program has called, and the call.
    pub(crate) fn describe(&self, machine: &Machine, instruction: Address) -> String {
        let Some(own) = self.at(machine, instruction) else { return "code that is in no file".into() };
        let callers = machine.calls().iter().rev().filter_map(|call| self.at(machine, call.return_to));
        let frames: Vec<_> = std::iter::once(own).chain(callers).collect();
        let inside = frames.iter().take_while(|(known, offset)| known.file.is_library_at(*offset)).count();
        let (innermost, (library, program)) = (frames[0].0.describe(frames[0].1), frames.split_at(inside));
        let Some((caller, site)) = program.first().filter(|_| inside > 0) else { return innermost };
        // After a tail call, the names of deeper functions would only mislead.
        let (outermost, offset) = library[inside - 1];
        let called = outermost.function_at(offset).unwrap_or_else(|| outermost.within("a function".into()));
        format!("{called}, called from {}", caller.describe(*site))
    }

    /// The function of a sanitizer's runtime that starts at an address.
    pub(crate) fn entry_at(&self, machine: &Machine, address: Address) -> Option<&Entry> {
        let (known, offset) = self.at(machine, address)?;
        known.entries.get(&known.address_of(offset)?)
    }

    /// Whether the name of some function that is under way has this part.
    pub(crate) fn is_called_from(&self, machine: &Machine, part: &str) -> bool {
        self.names_of_callers(machine).any(|name| name.contains(part))
    }

    /// From the innermost.
    pub(crate) fn names_of_callers(&self, machine: &Machine) -> impl Iterator<Item = String> {
        call_sites(machine)
            .filter_map(|site| self.at(machine, site))
            .filter_map(|(known, offset)| known.function_at(offset))
    }

    /// Whether the script has something to do where the machine is.
    pub(crate) fn is_at_site(&self, machine: &Machine) -> bool {
        self.at(machine, machine.pc()).is_some_and(|(known, offset)| known.sites.contains_key(&offset))
    }

    /// The sites in the library that the machine is in, each with its file and its offset there.
    pub(crate) fn library_sites(&self, machine: &Machine) -> impl Iterator<Item = (&Object, u64)> {
        let library = self.at(machine, machine.pc()).map(|(known, _)| &**known);
        let sites =
            library.into_iter().flat_map(|known| known.sites.keys().map(move |&offset| (known, offset)));
        sites.filter(|(known, offset)| known.file.is_library_at(*offset))
    }

    /// Whether an address is in one of these functions of the C library.
    pub(crate) fn is_in_any(&self, machine: &Machine, address: Address, functions: &[&str]) -> bool {
        let Some((known, offset)) = self.at(machine, address) else { return false };
        let Some(image) = known.image.as_ref().filter(|_| known.is_c_library) else { return false };
        functions.iter().flat_map(|name| image.symbols_named(name)).any(|symbol| {
            boundary::file_offset(image, symbol.address)
                .is_some_and(|start| offset.wrapping_sub(start) < symbol.size)
        })
    }
}
