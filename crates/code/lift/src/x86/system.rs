//! Instructions that reach the kernel, the clock or the source of random numbers.

use surely_ir::{BinaryOp, Draw, Fault, Slot};

use super::flags::Flag;
use super::registers::{R11, RAX, RCX, RDX};
use super::{Instruction, flags};
use crate::graph::Value;
use crate::pcode::{Flow, Place, Result, Unsupported, require};

/// In an instruction. That of `gs` is the next.
const FS_NUMBER: usize = 4;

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

    /// The register for the selector of `fs` or `gs`, whichever the instruction names, in 32-bit code.
    fn selector(&self) -> Result<Slot> {
        let segment = usize::from(self.prefixes.operands.ok_or(Unsupported)? >> 3 & 7);
        let slot = segment.checked_sub(FS_NUMBER).and_then(|index| self.layout.selectors.get(index));
        slot.copied().ok_or(Unsupported)
    }

    /// A thread loads `gs` just after the system call that sets its offset. `setcontext` reloads `fs`.
    pub fn load_segment(&mut self) -> Result {
        let (slot, source) = (self.selector()?, self.read_operand(1)?);
        if slot == self.layout.selectors[0] {
            let (old, new) = (self.code.get(slot), self.code.graph.extract(source, 0, 16));
            let changes = self.code.graph.binary(BinaryOp::NotEqual, 16, old, new);
            self.code.graph.unsupported_if(changes, "a new segment in `fs`");
        }
        self.code.set(slot, source);
        Ok(())
    }

    pub fn store_segment(&mut self) -> Result {
        let (slot, target) = (self.selector()?, self.code.operand(0)?);
        let selector = self.code.get(slot);
        self.code.write(target.address().map_or(target, |address| Place::memory(address, 2)), selector)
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
        let processor = self.code.graph.draw(Draw::Core, 32);
        self.code.set(RCX, processor);
        self.read_cycles()
    }

    /// `rdpid`.
    pub fn read_processor(&mut self) -> Result {
        require(self.bytes.get(self.prefixes.length + 2) >= Some(&0xc0))?;
        // The specification overlooks the prefix that extends the register's number.
        let target = Slot(u8::from(self.prefixes.extends_register()) << 3 | self.last_byte() & 7);
        let processor = self.code.graph.draw(Draw::Core, 32);
        self.code.set(target, processor);
        Ok(())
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
}
