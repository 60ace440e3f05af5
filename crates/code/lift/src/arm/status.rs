//! `mrs` and `msr`, of the part of the status register that user code owns.

use surely_ir::{Slot, Width};

use super::Instruction;
use super::registers::{FLAGS, GREATER_OR_EQUAL, SATURATED};
use crate::pcode::{Result, require};

/// The mode bits, which the manual leaves unknown and processors show.
const USER_MODE: u32 = 0x10;

/// Each field's register, lowest bit and width, and the bit of an `msr`'s mask that selects it.
const FIELDS: [(Slot, u8, Width, u32); 6] = [
    (GREATER_OR_EQUAL, 16, 4, 0b01),
    (SATURATED, 27, 1, 0b10),
    (FLAGS[3], 28, 1, 0b10),
    (FLAGS[2], 29, 1, 0b10),
    (FLAGS[1], 30, 1, 0b10),
    (FLAGS[0], 31, 1, 0b10),
];

impl Instruction<'_, '_> {
    pub fn read_status(&mut self) -> Result {
        let mut status = self.constant(USER_MODE);
        for (slot, low, width, _) in FIELDS {
            let field = self.code.get(slot);
            status = self.code.graph.insert(status, 32, field, low, width);
        }
        self.set_result(status)
    }

    /// Writes the fields that `k` selects, from `n` or else from the byte `i`, rotated by twice `r`.
    pub fn write_status(&mut self) -> Result {
        require(self.is_set('k'))?;
        let source = match self.optional('n') {
            Some(number) => self.register(number),
            None => self.constant(self.field('i').rotate_right(2 * self.field('r'))),
        };
        let mask = self.field('k');
        for (slot, low, width, _) in FIELDS.into_iter().filter(|field| field.3 & mask != 0) {
            let field = self.code.graph.extract(source, low, width);
            self.code.set(slot, field);
        }
        Ok(())
    }
}
