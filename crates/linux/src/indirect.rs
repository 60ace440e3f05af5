//! Functions that the C library picks as it loads.
//!
//! Their code has no name, so a resolver is made to return the address of its own second byte. That decoy
//! is hooked instead, and leads on to a model or to what the resolver really chose.

use surely_machine::{Address, Stop, Value};

use crate::task::{Task, unsupported};

/// A resolver that is running, and where it will return to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Resolution {
    decoy: Address,
    back: Address,
}

impl Task<'_, '_> {
    /// At the resolver of a modelled function, whose choice does not matter.
    pub fn skip_resolver(&mut self) -> Result<(), Stop> {
        let back = self.return_address()?;
        self.finish_call(back, self.machine.pc().plus(1).into());
        Ok(())
    }

    fn after_resolver(&self) -> Value {
        self.process.shape.nowhere.plus(1).into()
    }

    /// At any other resolver: lets it run, with a return address that [`Self::finish_resolver`] recognises.
    pub fn start_resolver(&mut self) -> Result<(), Stop> {
        if self.process.shape.resolution.is_some() {
            return unsupported("a resolver that needs another");
        }
        let (back, top) = (self.return_address()?, self.machine.get(self.linux.registers.stack_pointer));
        self.machine.store(self.engine, top, self.world.word(), self.after_resolver())?;
        self.process.shape.resolution = Some(Resolution { decoy: self.machine.pc().plus(1), back });
        Ok(())
    }

    /// Whether the machine is at a decoy only because its resolver's first instruction is that short.
    pub fn is_within_resolver(&self) -> bool {
        self.process.shape.resolution.is_some_and(|resolution| resolution.decoy == self.machine.pc())
    }

    /// Swaps a resolver's choice for its decoy, if this target means that one is returning.
    pub fn finish_resolver(&mut self, target: Value) -> bool {
        let is_its_return = target == self.after_resolver();
        let Some(Resolution { decoy, back }) = self.process.shape.resolution.take_if(|_| is_its_return)
        else {
            return false;
        };
        let result = self.linux.registers.result;
        self.process
            .shape
            .choices
            .extend(self.machine.get(result).as_address().map(|choice| (decoy, choice)));
        self.machine.set(result, decoy.into());
        self.machine.return_to(back);
        true
    }

    /// At a decoy: goes on to the function.
    pub fn follow_decoy(&mut self) -> Result<(), Stop> {
        match self.process.shape.choices.get(&self.machine.pc()) {
            Some(&choice) => self.machine.jump(choice),
            None => return unsupported("a function whose resolver chooses differently from run to run"),
        }
        Ok(())
    }
}
