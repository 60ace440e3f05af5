//! Calls from a model into the program.
//!
//! A model that needs a function of the program [calls](Guest::call) it, and names a [`Continuation`]. The function
//! runs like any other code, and returns to a [`Stub`]. The continuation then makes its decisions, and
//! [resumes](Guest::resume) the hooked call.

use surely_machine::{Address, Stop, Usage, Value};

use super::{Guest, ZERO, unsupported};
use crate::libc::environment::locale;
use crate::libc::{Conversion, Refill};
use crate::runtime::DriverStep;

/// The bytes of stack between a hooked call and the function that its model calls.
pub(crate) const FRAME: i64 = 64;

/// What a model does next, once the function that it has called returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Continuation {
    /// Swap an indirect function's choice for this decoy.
    Resolver(Address),
    Scanf(Refill),
    Driver(DriverStep),
    LocaleReader(locale::Waiting),
    Calendar(Conversion),
    /// Go on to the function that a resolver has chosen for a sanitizer's interceptor.
    Interceptor,
    /// End a call that prints, with this result.
    Print(Value),
}

/// An address with no code, which stands for code of ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stub {
    /// The caller of the function that a problem starts at.
    Caller,
    /// Where a function returns to that a model has called.
    Return,
    /// The function that libFuzzer has `exit` call.
    ExitHandler,
    /// libFuzzer's handler of signals.
    SignalHandler,
    /// Where a handler returns to.
    SignalReturn,
}

/// A hooked call whose model waits for a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Suspended {
    pub then: Continuation,
    stack_pointer: Value,
    /// The registers of the arguments, and that of the return address.
    saved: Vec<Value>,
}

impl Suspended {
    pub fn saved_values(&self) -> impl Iterator<Item = Value> {
        self.saved.iter().copied().chain([self.stack_pointer])
    }
}

impl Guest<'_, '_> {
    pub fn stub(&self, stub: Stub) -> Value {
        /// Every architecture can have an instruction at a multiple of this.
        const ALIGNMENT: u64 = 4;
        self.space.stubs.plus(ALIGNMENT * stub as u64).into()
    }

    /// Calls a function of the program, from a model or from its continuation.
    pub fn call(&mut self, function: Address, arguments: &[Value], then: Continuation) -> Result<(), Stop> {
        self.resume();
        let (registers, stack_pointer) = (&self.linux.registers, self.stack_pointer());
        let frame = self.world.offset(stack_pointer, -FRAME);
        self.stretch(frame, FRAME as u64, Usage::Write).or_else(|stop| match stop {
            // The model has made its changes, so it cannot start again.
            Stop::Fault(_) => unsupported("a modelled function at the end of the stack"),
            stop => Err(stop),
        })?;
        let saved = registers.arguments.iter().chain(&registers.link).map(|&slot| self.machine.get(slot));
        self.suspended.push(Suspended { then, stack_pointer, saved: saved.collect() });
        // The summary of a rejection loop would not find random bytes in the saved registers.
        self.draws.settle();
        self.machine.set(registers.stack_pointer, frame);
        for (index, &argument) in arguments.iter().enumerate() {
            self.set_argument(index, argument)?;
        }
        self.set_return_address(self.stub(Stub::Return))?;
        self.jump_to_function(function);
        Ok(())
    }

    /// At [`Stub::Return`]: what comes next, and the function's result.
    pub fn continuation(&mut self) -> Result<(Continuation, Value), Stop> {
        // A `longjmp` or an exception may have left deeper calls for good.
        let here = self.stack_pointer().as_address();
        self.suspended.retain(|call| {
            let both = call.stack_pointer.as_address().zip(here);
            both.is_none_or(|(its, here)| its.base != here.base || its.offset > here.offset)
        });
        match self.suspended.last() {
            Some(call) => Ok((call.then, self.machine.get(self.linux.registers.result))),
            None => unsupported("returning twice from a function that a model has called"),
        }
    }

    /// In a continuation: puts the stack and the arguments back as they were at the hook.
    pub fn resume(&mut self) {
        if !self.machine.is_at_hook()
            && let Some(Suspended { stack_pointer, saved, .. }) = self.suspended.pop()
        {
            let registers = &self.linux.registers;
            // On x86-64, this tells a variadic function that no vector register holds an argument.
            self.machine.set(registers.result, ZERO);
            self.machine.set(registers.stack_pointer, stack_pointer);
            for (&slot, value) in registers.arguments.iter().chain(&registers.link).zip(saved) {
                self.machine.set(slot, value);
            }
        }
    }
}
