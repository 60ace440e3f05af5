//! The call of a hooked function: its arguments, its way back and its result.
//!
//! On ARM, the lowest bit of a pointer to code picks the instruction set. Such pointers keep that bit here,
//! until control goes there.

use surely_ir::Slot;
use surely_machine::{Address, Stop, Usage, Value};

use super::{Guest, Phase, Stub, unsupported};
use crate::objects::call_sites;

/// Where a word of the call lies.
enum Home {
    Register(Slot),
    Stack(Value),
}

impl Guest<'_, '_> {
    pub fn stack_pointer(&self) -> Value {
        self.machine.get(self.linux.registers.stack_pointer)
    }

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

    #[inline(always)]
    fn above_stack(&self, words: usize) -> Home {
        Home::Stack(self.world.offset(self.stack_pointer(), words as i64 * i64::from(self.world.word())))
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
            Home::Stack(address) => self.store(address, self.world.word(), value)?,
        }
        Ok(())
    }

    /// An argument of the function that is about to start.
    pub fn argument(&mut self, index: usize) -> Result<Value, Stop> {
        self.fetch_from(self.home_of_argument(index))
    }

    #[inline(always)]
    fn plain_word_above(&mut self, stack: Address, words: usize) -> Option<Value> {
        let word = self.world.word();
        self.machine.memory.pages.load_simple(self.world, stack.plus(words as u64 * u64::from(word)), word)
    }

    /// The same, if that takes no decision. `stack` is the stack pointer.
    #[inline(always)]
    pub fn plain_argument(&mut self, stack: Address, index: usize) -> Option<Value> {
        let registers = &self.linux.registers;
        match registers.arguments.get(index) {
            Some(&slot) => Some(self.machine.get(slot)),
            None => self.plain_word_above(
                stack,
                usize::from(registers.link.is_none()) + index - registers.arguments.len(),
            ),
        }
    }

    /// Likewise the return address, which may point to anything.
    #[inline(always)]
    pub fn plain_return_address(&mut self, stack: Address) -> Option<Address> {
        match self.linux.registers.link {
            Some(link) => self.machine.get(link).as_address(),
            None => self.plain_word_above(stack, 0)?.as_address(),
        }
    }

    pub fn set_argument(&mut self, index: usize, value: Value) -> Result<(), Stop> {
        self.store_in(self.home_of_argument(index), value)
    }

    /// Where the function that is about to start will return to.
    pub fn return_address(&mut self) -> Result<Address, Stop> {
        let saved = self.fetch_from(self.home_of_return_address())?;
        let is_code = |address: &Address| self.machine.memory.regions().reach(*address, Usage::Execute) > 0;
        let back = saved.as_address().filter(is_code);
        back.map_or_else(|| unsupported("a forged return address in a modelled function"), Ok)
    }

    pub fn set_return_address(&mut self, pointer: Value) -> Result<(), Stop> {
        self.store_in(self.home_of_return_address(), pointer)
    }

    /// Whether the C library itself has called the function that is about to start.
    pub fn is_called_by_c_library(&mut self) -> Result<bool, Stop> {
        let back = self.return_address()?;
        Ok(self.object_at(back).is_some_and(|(caller, offset)| {
            caller.is_c_library
                && (caller.file.is_library_at(offset) || self.lifecycle.phase != Phase::Running)
        }))
    }

    /// Whether the machine is at work for one of these functions of the C library, with none of the program's code
    /// in between.
    pub fn is_serving(&self, functions: &[&str]) -> bool {
        let (objects, machine) = (&self.linux.objects, &*self.machine);
        let is_librarys = |&address: &Address| {
            self.object_at(address)
                .is_some_and(|(known, at)| known.is_c_library && known.file.is_library_at(at))
        };
        call_sites(machine)
            .take_while(is_librarys)
            .any(|address| objects.is_in_any(machine, address, functions))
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

    /// Ends it with a result that changes nothing, so that its way back can be read last.
    pub fn return_value(&mut self, result: Value) -> Result<(), Stop> {
        self.return_address().map(|back| self.finish_call(back, result))
    }

    /// The real function might have left anything in the registers for results.
    pub fn finish_void_call(&mut self, return_address: Address) {
        self.linux.registers.results.forget(self.machine);
        // On the way back to the program, the machine's own event sees to the scratch registers.
        let caller = self.object_at(return_address);
        if caller.is_some_and(|(known, _)| known.file.is_library && !known.is_c_library) {
            self.linux.registers.scratch.forget(self.machine);
        }
        self.skip_call(return_address);
    }

    /// Returns from the function that was about to start, with all else as it was.
    #[inline]
    pub fn skip_call(&mut self, return_address: Address) {
        let registers = &self.linux.registers;
        if let (None, Home::Stack(popped)) = (registers.link, self.above_stack(1)) {
            self.machine.set(registers.stack_pointer, popped);
        }
        let code = self.switch_to(return_address);
        self.machine.return_to(code);
    }

    /// The same, given the stack pointer. Gives the new one.
    #[inline(always)]
    pub fn skip_plain_call(&mut self, stack: Address, return_address: Address) -> Address {
        let registers = &self.linux.registers;
        let top = stack.plus(if registers.link.is_some() { 0 } else { self.world.word().into() });
        self.machine.set(registers.stack_pointer, top.into());
        let code = self.switch_to(return_address);
        self.machine.return_to(code);
        top
    }

    pub fn jump_to_function(&mut self, pointer: Address) {
        let code = self.switch_to(pointer);
        self.machine.jump(code);
    }

    /// Calls a signal's handler, whose arguments may lie from `bottom` on.
    pub fn start_handler(
        &mut self,
        handler: Address,
        bottom: Address,
        arguments: [Value; 3],
    ) -> Result<(), Stop> {
        let (registers, back) = (&self.linux.registers, self.stub(Stub::SignalReturn));
        let pushed = if registers.link.is_some() { 0 } else { u64::from(self.world.word()) };
        self.machine.set(registers.stack_pointer, bottom.plus(pushed.wrapping_neg()).into());
        let stored =
            arguments.into_iter().enumerate().try_for_each(|(index, it)| self.set_argument(index, it));
        if stored.and_then(|()| self.set_return_address(back)).is_err() {
            return unsupported("a handler at the end of the stack");
        }
        let code = self.switch_to(handler);
        self.machine.interrupt(code, back.as_address().expect("a stub has an address"));
        Ok(())
    }

    /// Picks the instruction set for a pointer, and returns its instruction's address.
    #[inline(always)]
    fn switch_to(&mut self, pointer: Address) -> Address {
        if let Some(mode) = self.linux.registers.mode {
            self.machine.set(mode, Value::Number(pointer.offset & 1));
        }
        self.code_at(pointer)
    }

    /// The address of the instruction that a pointer leads to.
    pub fn code_at(&self, pointer: Address) -> Address {
        Address { offset: self.linux.machine().code_address(pointer.offset), ..pointer }
    }

    /// A pointer to the code that is some bytes past the machine's.
    pub fn pointer_ahead(&self, distance: u64) -> Address {
        let mode = self.linux.registers.mode.and_then(|mode| self.machine.get(mode).as_number());
        self.machine.pc().plus(distance + (mode.unwrap_or(0) & 1))
    }

    /// A pointer to a variable of that file. A program that names it has the copy that counts.
    pub fn library_variable(&self, name: &str) -> Option<Value> {
        let own = self.program().symbols_named(name).pop();
        own.map(|symbol| self.in_subject(symbol.address)).or_else(|| self.neighbour(name).map(Value::from))
    }

    /// A pointer to a function or a variable of the file that the machine is in.
    pub fn neighbour(&self, name: &str) -> Option<Address> {
        let (known, offset) = self.object_at(self.machine.pc())?;
        let (here, symbol) = (known.address_of(offset)?, known.image.as_ref()?.symbols_named(name).pop()?);
        Some(self.machine.pc().plus((symbol.address | u64::from(symbol.thumb)).wrapping_sub(here)))
    }
}
