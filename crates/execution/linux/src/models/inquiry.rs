//! What a model must ask the C library: where `errno` is, and which locale is in force.
//!
//! Both are thread-local, at offsets that the loader picks. So the library's own accessor runs, on a copy of
//! the machine that is then dropped.

use surely_machine::{Address, Event, Stop, Value};

use crate::continuation::Stub;
use crate::task::Task;

/// An accessor or a resolver takes a few dozen instructions.
const MOST_STEPS: u64 = 256;

impl Task<'_, '_> {
    /// A pointer to a function or a variable of the file that the machine is in.
    pub fn neighbour(&self, name: &str) -> Option<Address> {
        let (known, offset) = self.linux.file_at(self.machine, self.machine.pc())?;
        let image = known.image.as_ref()?;
        let here = image.segments().iter().find_map(|segment| segment.address_of(offset))?;
        let symbol = image.symbols_named(name).pop()?;
        Some(self.machine.pc().plus((symbol.address | u64::from(symbol.thumb)).wrapping_sub(here)))
    }

    /// What an accessor returns, unless the library was linked without it.
    pub(super) fn inquire(&mut self, accessor: &str) -> Result<Option<Value>, Stop> {
        self.neighbour(accessor).map_or(Ok(None), |function| self.result_of(function))
    }

    /// What a short function with no arguments returns.
    pub(super) fn result_of(&mut self, function: Address) -> Result<Option<Value>, Stop> {
        let (mut machine, back) = (self.machine.fork(), self.stub(Stub::Return));
        let limit = machine.steps() + MOST_STEPS;
        let mut copy = Task { machine: &mut machine, engine: self.engine, process: self.process, ..*self };
        copy.set_return_address(back)?;
        copy.jump_to_function(function);
        loop {
            match copy.machine.run(copy.engine, limit) {
                Ok(Event::LeftLibrary(_)) => copy.machine.leave_library(),
                Ok(Event::Hook(_)) => copy.machine.pass_hook(),
                Ok(Event::StrangeTarget(target)) if target == back => {
                    return Ok(Some(copy.machine.get(copy.linux.registers.result)));
                }
                _ => return Ok(None),
            }
        }
    }

    pub fn errno_address(&mut self) -> Result<Option<Address>, Stop> {
        if let Some(address) = self.inquire("__errno_location")? {
            return Ok(address.as_address());
        }
        // A static program may lack the accessor. Its symbols tell how far `errno` is from another variable.
        let offset = |name| self.linux.settings.image.symbols_named(name).pop().map(|symbol| symbol.address);
        let (Some(errno), Some(other)) = (offset("errno"), offset("__libc_tsd_CTYPE_B")) else {
            return Ok(None);
        };
        let known = self.inquire("__ctype_b_loc")?.and_then(Value::as_address);
        Ok(known.map(|address| address.plus(errno.wrapping_sub(other))))
    }
}
