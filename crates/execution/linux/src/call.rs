//! The call of a hooked function: its arguments, its way back and its result.
//!
//! On ARM, the lowest bit of a pointer to code picks the instruction set. Such pointers keep that bit here,
//! until control goes there.

use surely_ir::Slot;
use surely_machine::{Address, Stop, Usage, Value};

use crate::process::Phase;
use crate::task::{Task, unsupported};

/// The bytes of stack that a model takes while a function runs for it, and the first word that it may use.
const ERRAND_FRAME: i64 = 128;
const FIRST_SAVED: usize = 2;

/// Why a model has called a function of the library. Each returns to an address of its own, with no code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Errand {
    /// To fill a stream's empty buffer.
    FirstFill = 8,
    /// To have a stream notice its end.
    LastFill = 12,
}

/// Where a word of the call lies.
enum Home {
    Register(Slot),
    Stack(Value),
}

impl Task<'_, '_> {
    fn home_of_argument(&self, index: usize) -> Home {
        let registers = &self.linux.registers;
        match registers.arguments.get(index) {
            Some(&slot) => Home::Register(slot),
            None => {
                self.above_stack(usize::from(registers.link.is_none()) + index - registers.arguments.len())
            }
        }
    }

    fn home_of_return_address(&self) -> Home {
        self.linux.registers.link.map_or_else(|| self.above_stack(0), Home::Register)
    }

    fn above_stack(&self, words: usize) -> Home {
        let top = self.machine.get(self.linux.registers.stack_pointer);
        Home::Stack(self.world.offset(top, words as i64 * i64::from(self.world.word())))
    }

    fn fetch_from(&mut self, home: Home) -> Result<Value, Stop> {
        match home {
            Home::Register(slot) => Ok(self.machine.get(slot)),
            Home::Stack(address) => self.load_word(address, 0),
        }
    }

    fn store_in(&mut self, home: Home, value: Value) -> Result<(), Stop> {
        match home {
            Home::Register(slot) => self.machine.set(slot, value),
            Home::Stack(address) => self.machine.store(self.engine, address, self.world.word(), value)?,
        }
        Ok(())
    }

    /// An argument of the function that is about to start.
    pub fn argument(&mut self, index: usize) -> Result<Value, Stop> {
        self.fetch_from(self.home_of_argument(index))
    }

    pub fn set_argument(&mut self, index: usize, value: Value) -> Result<(), Stop> {
        self.store_in(self.home_of_argument(index), value)
    }

    /// Where the function that is about to start will return to.
    pub fn return_address(&mut self) -> Result<Address, Stop> {
        let saved = self.fetch_from(self.home_of_return_address())?;
        let is_code = |address: &Address| self.machine.memory.reach(*address, Usage::Execute) > 0;
        saved
            .as_address()
            .filter(is_code)
            .map_or_else(|| unsupported("a forged return address in a modelled function"), Ok)
    }

    pub fn set_return_address(&mut self, pointer: Value) -> Result<(), Stop> {
        self.store_in(self.home_of_return_address(), pointer)
    }

    /// Calls a function of one argument. The hooked call waits on the stack, with one value of the model's.
    pub fn start_errand(
        &mut self,
        errand: Errand,
        function: Address,
        argument: Value,
        kept: Value,
    ) -> Result<(), Stop> {
        let registers = &self.linux.registers;
        let waiting = registers.arguments.iter().chain(&registers.link).map(|&slot| self.machine.get(slot));
        let saved: Vec<Value> = [self.pointer_ahead(0).into(), kept].into_iter().chain(waiting).collect();
        let frame = self.world.offset(self.machine.get(registers.stack_pointer), -ERRAND_FRAME);
        self.stretch(frame, Value::Number(ERRAND_FRAME as u64), Usage::Write).or_else(|stop| match stop {
            // The model has made its changes, so it cannot start again.
            Stop::Fault(_) => unsupported("a modelled function at the end of the stack"),
            stop => Err(stop),
        })?;
        self.machine.set(registers.stack_pointer, frame);
        for (index, value) in (FIRST_SAVED..).zip(saved) {
            self.store_in(self.above_stack(index), value)?;
        }
        self.set_argument(0, argument)?;
        self.set_return_address(self.process.shape.nowhere.plus(errand as u64).into())?;
        self.jump_to_function(function);
        Ok(())
    }

    /// The errand that is over, if this target means that one is.
    pub fn errand_ending_at(&self, target: Value) -> Option<Errand> {
        let is_its_end = |errand: &Errand| target == self.process.shape.nowhere.plus(*errand as u64).into();
        [Errand::FirstFill, Errand::LastFill].into_iter().find(is_its_end)
    }

    /// Restores the hooked call, and returns a pointer to its function and the value that the model kept.
    pub fn end_errand(&mut self) -> Result<(Address, Value), Stop> {
        let (world, registers) = (self.world, &self.linux.registers);
        let popped = if registers.link.is_none() { world.word().into() } else { 0_i64 };
        let frame = world.offset(self.machine.get(registers.stack_pointer), -popped);
        let (function, kept) =
            (self.load_word(frame, FIRST_SAVED as u64)?, self.load_word(frame, FIRST_SAVED as u64 + 1)?);
        let Some(function) = function.as_address() else { return unsupported("overwriting a model's frame") };
        for (index, &slot) in
            (FIRST_SAVED as u64 + 2..).zip(registers.arguments.iter().chain(&registers.link))
        {
            let value = self.load_word(frame, index)?;
            self.machine.set(slot, value);
        }
        // On x86-64, this tells a variadic function that no vector register holds an argument.
        if registers.link.is_none() {
            self.machine.set(registers.result, Value::Number(0));
        }
        self.machine.set(registers.stack_pointer, world.offset(frame, ERRAND_FRAME));
        Ok((function, kept))
    }

    /// Whether the C library itself has called the function that is about to start.
    pub fn is_called_by_c_library(&mut self) -> Result<bool, Stop> {
        let back = self.return_address()?;
        Ok(self.linux.file_at(self.machine, back).is_some_and(|(caller, offset)| {
            caller.is_c_library
                && (caller.file.is_library_at(offset) || self.process.shape.phase != Phase::Running)
        }))
    }

    /// A C `int` as a register holds it.
    pub fn as_int(&self, value: Value) -> Value {
        let world = self.world;
        if self.linux.abi.extends_ints { world.sign_extend(value, 32, world.width) } else { value }
    }

    /// Ends the function that was about to start.
    pub fn finish_call(&mut self, return_address: Address, result: Value) {
        self.finish_void_call(return_address);
        self.machine.set(self.linux.registers.result, result);
    }

    /// The real function might have left anything in the registers for results.
    pub fn finish_void_call(&mut self, return_address: Address) {
        self.machine.forget_registers(self.world, &self.linux.registers.results);
        // On the way back to the program, the machine's own event sees to the scratch registers.
        let caller = self.linux.file_at(self.machine, return_address);
        if caller.is_some_and(|(known, _)| known.file.is_library && !known.is_c_library) {
            self.machine.forget_registers(self.world, &self.linux.registers.scratch);
        }
        self.skip_call(return_address);
    }

    /// Returns from the function that was about to start, with all else as it was.
    pub fn skip_call(&mut self, return_address: Address) {
        let registers = &self.linux.registers;
        if let (None, Home::Stack(popped)) = (registers.link, self.above_stack(1)) {
            self.machine.set(registers.stack_pointer, popped);
        }
        self.return_to_caller(return_address);
    }

    pub fn return_to_caller(&mut self, pointer: Address) {
        let code = self.switch_to(pointer);
        self.machine.return_to(code);
    }

    pub fn jump_to_function(&mut self, pointer: Address) {
        let code = self.switch_to(pointer);
        self.machine.jump(code);
    }

    /// Picks the instruction set for a pointer, and returns its instruction's address.
    fn switch_to(&mut self, pointer: Address) -> Address {
        if let Some(mode) = self.linux.registers.mode {
            self.machine.set(mode, Value::Number(pointer.offset & 1));
        }
        self.code_at(pointer)
    }

    /// The address of the instruction that a pointer leads to.
    pub fn code_at(&self, pointer: Address) -> Address {
        Address { offset: self.linux.settings.image.machine().code_address(pointer.offset), ..pointer }
    }

    /// A pointer to the code that is some bytes past the machine's.
    pub fn pointer_ahead(&self, distance: u64) -> Address {
        let mode = self.linux.registers.mode.and_then(|mode| self.machine.get(mode).as_number());
        self.machine.pc().plus(distance + (mode.unwrap_or(0) & 1))
    }
}
