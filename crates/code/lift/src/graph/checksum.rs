//! Cyclic redundancy checks of 32 bits, with the lowest bit first.

use surely_ir::BinaryOp::Xor;
use surely_ir::Width;

use super::{Graph, Value};

/// Each with its bits reversed.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Polynomial {
    Ethernet = 0xedb8_8320,
    Castagnoli = 0x82f6_3b78,
}

impl Graph {
    /// The checksum `sum`, after `size` more bits of data.
    pub fn checksum(&mut self, polynomial: Polynomial, sum: Value, data: Value, size: Width) -> Value {
        let (polynomial, width) = (self.constant(polynomial as u64), size.max(32));
        (0..size).fold(self.binary(Xor, width, sum, data), |sum, _| {
            let (is_odd, rest) = (self.bit(sum, 0), self.extract(sum, 1, width - 1));
            let multiple = self.select(is_odd, polynomial, Value::ZERO);
            self.binary(Xor, width, rest, multiple)
        })
    }
}
