//! Instructions that reach the kernel, the clock, or the state of the floating-point units.

use surely_ir::{BinaryOp, Draw, Fault, Slot};

use super::flags::Flag;
use super::registers::{R11, RAX, RCX, RDX};
use super::{Instruction, flags};
use crate::graph::Value;
use crate::pcode::{Flow, Place, Result, Unsupported};

/// The bits of `mxcsr` that exist.
const MXCSR_MASK: u64 = 0xffff;
// Offsets in the area of `fxsave`.
const SAVED_MXCSR: i64 = 24;
const SAVED_LANES: i64 = 160;

impl Instruction<'_, '_> {
    pub fn system_call(&mut self) -> Result {
        let next = self.code.graph.here(self.code.end());
        self.code.set(RCX, next);
        // It gets the flags, but no convention lets code rely on that, and computing them is costly.
        let saved_flags = self.undefined(64);
        self.code.set(R11, saved_flags);
        self.end_with(Flow::SystemCall)
    }

    pub fn interrupt(&mut self) -> Result {
        let vector = self.read_operand(0)?;
        match self.code.graph.as_constant(vector) {
            // It would make a 32-bit system call.
            Some(0x80) if self.layout.is_64_bit() => Err(Unsupported),
            Some(0x80) => self.end_with(Flow::SystemCall),
            // The overflow trap comes after the instruction, unlike the faults below.
            Some(4) => Err(Unsupported),
            Some(3) => self.end_with(Flow::Fault(Fault::Breakpoint)),
            _ => self.end_with(Flow::Fault(Fault::Protection)),
        }
    }

    /// A 32-bit thread loads `gs` just after the system call that sets its offset.
    pub fn load_segment(&mut self) -> Result {
        let (gs, _) = self.code.decoded.specification.register("GS").ok_or(Unsupported)?;
        if self.layout.is_64_bit() || self.code.operand(0)?.register() != Some(gs) {
            return Err(Unsupported);
        }
        self.read_operand(1).map(drop)
    }

    pub fn read_cycles(&mut self) -> Result {
        let cycles = self.code.graph.draw(Draw::Cycles, 64);
        for (slot, low) in [(RAX, 0), (RDX, 32)] {
            let half = self.code.graph.extract(cycles, low, 32);
            self.code.set(slot, half);
        }
        Ok(())
    }

    pub fn read_cycles_and_processor(&mut self) -> Result {
        let processor = self.undefined(32);
        self.code.set(RCX, processor);
        self.read_cycles()
    }

    /// `success` is what decides whether a number is ready, for a source that can run dry.
    pub fn read_random(&mut self, success: Option<Draw>) -> Result {
        let target = self.code.operand(0)?;
        let graph = &mut self.code.graph;
        let number = graph.draw(Draw::Random, target.width());
        let is_ready = success.map_or(Value::ONE, |kind| graph.draw(kind, 1));
        let result = graph.select(is_ready, number, Value::ZERO);
        for flag in flags::ALL {
            self.set_flag(flag, if flag == Flag::Carry { is_ready } else { Value::ZERO });
        }
        self.code.write(target, result)
    }

    pub fn store_register(&mut self, slot: Slot) -> Result {
        let (target, value) = (self.code.operand(0)?, self.code.get(slot));
        self.code.write(target, value)
    }

    pub fn load_register(&mut self, set: fn(&mut Self, Value)) -> Result {
        self.read_operand(0).map(|value| set(self, value))
    }

    pub fn set_x87_control(&mut self, word: Value) {
        // The reserved bits keep their values.
        let word = self.code.graph.with_constant(BinaryOp::And, 16, word, 0x1f3f);
        let word = self.code.graph.with_constant(BinaryOp::Or, 16, word, 0x40);
        self.code.set(self.layout.x87_control, word);
    }

    pub fn set_mxcsr(&mut self, word: Value) {
        let mask = self.code.graph.constant(MXCSR_MASK);
        let sets_reserved = self.code.graph.binary(BinaryOp::Less, 32, mask, word);
        self.code.graph.fault_if(sets_reserved, Fault::Protection);
        self.code.set(self.layout.mxcsr, word);
    }

    /// No x87 instruction that changes the stack or the status is supported, so both are saved as zeros.
    pub fn save_vector_state(&mut self) -> Result {
        let area = self.state_area()?;
        let mut words = vec![Value::ZERO; SAVED_LANES as usize / 8];
        words[0] = self.code.get(self.layout.x87_control);
        let status = [self.code.get(self.layout.mxcsr), self.code.graph.constant(MXCSR_MASK)];
        words[SAVED_MXCSR as usize / 8] = self.code.graph.join(&status, 32);
        words.extend(self.layout.lanes.iter().map(|lane| self.code.get(*lane)));
        for (word, offset) in words.into_iter().zip((0..).step_by(8)) {
            let address = self.code.graph.offset(area, offset);
            self.code.write(Place::memory(address, 8), word)?;
        }
        Ok(())
    }

    pub fn restore_vector_state(&mut self) -> Result {
        let area = self.state_area()?;
        let read = |this: &mut Self, offset, size| {
            let address = this.code.graph.offset(area, offset);
            this.code.read(Place::memory(address, size))
        };
        let (control, mxcsr) = (read(self, 0, 2)?, read(self, SAVED_MXCSR, 4)?);
        self.set_x87_control(control);
        self.set_mxcsr(mxcsr);
        for (lane, offset) in self.layout.lanes.iter().zip((SAVED_LANES..).step_by(8)) {
            let value = read(self, offset, 8)?;
            self.code.set(*lane, value);
        }
        Ok(())
    }

    /// The specification's operand is the area's address.
    fn state_area(&mut self) -> Result<Value> {
        let area = self.read_operand(0)?;
        self.code.require_alignment(area);
        Ok(area)
    }
}
