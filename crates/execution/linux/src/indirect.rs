//! Functions that the C library picks as it loads.
//!
//! Their code has no name, so a resolver is made to return an address just past its own. That decoy
//! is hooked instead, and leads on to a model or to what the resolver really chose.

use surely_image::Machine;
use surely_machine::{Address, Stop, Value};

use crate::task::{Task, unsupported};
use crate::trap::Trap;

/// A resolver that is running, and where it will return to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Resolution {
    /// As a pointer to code.
    decoy: Address,
    back: Address,
}

/// How far a decoy lies from its resolver: the least distance at which an instruction can always start.
pub(crate) fn decoy_distance(machine: Machine) -> u64 {
    match machine {
        Machine::X86 | Machine::X86_64 => 1,
        Machine::RiscV64 => 2,
        Machine::Arm | Machine::AArch64 => 4,
    }
}

impl Task<'_, '_> {
    /// At the resolver of a modelled function, whose choice matters only to a call that C leaves undefined.
    pub fn skip_resolver(&mut self) -> Result<(), Stop> {
        let back = self.return_address()?;
        self.finish_call(back, self.decoy().into());
        Ok(())
    }

    fn decoy(&self) -> Address {
        self.pointer_ahead(decoy_distance(self.linux.settings.image.machine()))
    }

    /// The resolver of the modelled function that is about to start, if that is an indirect one.
    pub fn modelled_resolver(&self) -> Option<Address> {
        let back = decoy_distance(self.linux.settings.image.machine()).wrapping_neg();
        let (known, offset) = self.linux.file_at(self.machine, self.machine.pc())?;
        let hook = known.file.hooks.get(&offset.wrapping_add(back))?;
        (Trap::of(*hook).0 == Trap::ModelledResolver).then(|| self.pointer_ahead(0).plus(back))
    }

    fn after_resolver(&self) -> Value {
        self.process.shape.nowhere.plus(4).into()
    }

    /// At any other resolver: lets it run, with a return address that [`Self::finish_resolver`] recognises.
    pub fn start_resolver(&mut self) -> Result<(), Stop> {
        if self.process.shape.resolution.is_some() {
            return unsupported("a resolver that needs another");
        }
        let back = self.return_address()?;
        self.set_return_address(self.after_resolver())?;
        self.process.shape.resolution = Some(Resolution { decoy: self.decoy(), back });
        Ok(())
    }

    /// Whether the machine is at a decoy only because its resolver's first instruction is that short.
    pub fn is_within_resolver(&self) -> bool {
        self.process
            .shape
            .resolution
            .is_some_and(|resolution| self.code_at(resolution.decoy) == self.machine.pc())
    }

    /// Swaps a resolver's choice for its decoy, if this target means that one is returning.
    pub fn finish_resolver(&mut self, target: Value) -> bool {
        let is_its_return = target == self.after_resolver();
        let Some(Resolution { decoy, back }) = self.process.shape.resolution.take_if(|_| is_its_return)
        else {
            return false;
        };
        let (result, hooked) = (self.linux.registers.result, self.code_at(decoy));
        let choice = self.machine.get(result).as_address();
        self.process.shape.choices.extend(choice.map(|choice| (hooked, choice)));
        self.machine.set(result, decoy.into());
        self.return_to_caller(back);
        true
    }

    /// At a decoy: goes on to the function.
    pub fn follow_decoy(&mut self) -> Result<(), Stop> {
        match self.process.shape.choices.get(&self.machine.pc()) {
            Some(&choice) => self.jump_to_function(choice),
            None => return unsupported("a function whose resolver chooses differently from run to run"),
        }
        Ok(())
    }
}
