//! What the mode register holds.

use surely_ir::Mode;

/// The condition that always holds.
pub const ALWAYS: u32 = 0b1110;

/// The instruction set in bit 0, and the manual's `ITSTATE` in the eight bits above it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct State(u32);

impl State {
    pub const ARM: Self = Self(0);
    pub const THUMB: Self = Self(1);

    /// Bits that mean nothing in the instruction set are ignored.
    pub fn new(mode: Mode) -> Self {
        if mode.0 & 1 == 0 { Self::ARM } else { Self::with_it(mode.0 >> 1 & 0xff) }
    }

    /// The state after an `it` instruction with this condition and mask.
    pub fn with_it(bits: u32) -> Self {
        if bits & 0xf == 0 { Self::THUMB } else { Self(bits << 1 | 1) }
    }

    pub fn number(self) -> u64 {
        self.0.into()
    }

    pub fn is_thumb(self) -> bool {
        self != Self::ARM
    }

    pub fn is_in_it_block(self) -> bool {
        self.0 > 1
    }

    /// Whether the IT block, if any, ends with this instruction.
    pub fn may_branch(self) -> bool {
        !self.advanced().is_in_it_block()
    }

    /// The condition that an IT block puts on this instruction.
    pub fn condition(self) -> u32 {
        if self.is_in_it_block() { self.0 >> 5 } else { ALWAYS }
    }

    /// The state of the next instruction.
    pub fn advanced(self) -> Self {
        let bits = self.0 >> 1;
        if self.is_thumb() { Self::with_it(bits & 0xe0 | bits << 1 & 0x1f) } else { self }
    }
}
