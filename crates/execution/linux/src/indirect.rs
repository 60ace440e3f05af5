//! Functions that the C library picks as it loads.
//!
//! Their code has no name, so a resolver is made to return an address just past its own. That decoy
//! is hooked instead, and leads on to a model or to what the resolver really chose.

use surely_image::Machine;
use surely_machine::{Address, Stop, Value};

use crate::continuation::Continuation;
use crate::cpu;
use crate::task::{Task, unsupported};
use crate::trap::Trap;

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
        matches!(Trap::of(*hook).0, Trap::ModelledResolver | Trap::Resolver)
            .then(|| self.pointer_ahead(0).plus(back))
    }

    /// At any other resolver: has it run, to learn its choice.
    pub fn start_resolver(&mut self) -> Result<(), Stop> {
        self.call(self.pointer_ahead(0), &[], Continuation::Resolver { decoy: self.decoy() })
    }

    /// Whether the machine is at a decoy only because its resolver's first instruction is that short.
    pub fn is_within_resolver(&self) -> bool {
        let then = self.process.shape.suspended.last().map(|call| call.then);
        matches!(then, Some(Continuation::Resolver { decoy }) if self.code_at(decoy) == self.machine.pc())
    }

    /// Swaps a resolver's choice for its decoy.
    pub fn finish_resolver(&mut self, decoy: Address, choice: Value) -> Result<(), Stop> {
        self.resume();
        let (back, hooked) = (self.return_address()?, self.code_at(decoy));
        self.process.shape.choices.extend(choice.as_address().map(|choice| (hooked, choice)));
        self.machine.set(self.linux.registers.result, decoy.into());
        self.skip_call(back);
        Ok(())
    }

    /// At a decoy: goes on to the function.
    pub fn follow_decoy(&mut self) -> Result<(), Stop> {
        let Some(&choice) = self.process.shape.choices.get(&self.machine.pc()) else {
            return unsupported("a function whose resolver chooses differently from run to run");
        };
        match cpu::model_of_nameless(self, choice)? {
            Some(call) => return self.string_function(call),
            None => self.jump_to_function(choice),
        }
        Ok(())
    }
}
