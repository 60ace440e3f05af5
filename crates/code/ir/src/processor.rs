//! What a machine needs to know about the processor whose code it runs.

use crate::{Block, Slot, Width};

/// What, besides its bytes, decides how code is decoded. Zero on processors with one instruction set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mode(pub u32);

impl Mode {
    /// Bit 0 chooses the instruction set. The others last for a few instructions, and end at a call.
    pub fn instruction_set(self) -> Self {
        Self(self.0 & 1)
    }
}

/// A slot that keeps its value between blocks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    /// In lower case. The halves of a vector register are `xmm0.0` and `xmm0.1`, and AVX adds
    /// `ymm0.2` and `ymm0.3`.
    pub name: Box<str>,
    /// One bit for a flag.
    pub width: Width,
    /// Its value when a process starts.
    pub initial: u64,
    /// Whether deferred operations write it.
    pub is_flag: bool,
    /// Whether it only holds an operand for those.
    pub is_deferred_operand: bool,
    /// Whether most programs never use it, so that it is not worth forgetting twice.
    pub is_rare: bool,
}

/// An instruction set.
pub trait Processor: Send + Sync {
    /// The width of an address.
    fn address_width(&self) -> Width;

    /// How many bits at the top of an address make no difference to an access or a jump.
    fn tag_width(&self) -> Width {
        0
    }

    /// Whether every load acquires and every store releases, as on x86.
    fn has_total_store_order(&self) -> bool {
        false
    }

    /// The registers, in the order of their slots, which are the first of the frame.
    fn registers(&self) -> &[Register];

    /// The stack pointer.
    fn stack_pointer(&self) -> Slot;

    /// The register that holds the [`Mode`], if there is more than one.
    fn mode_register(&self) -> Option<Slot> {
        None
    }

    /// What an instruction's address must be a multiple of. [`lift`](Self::lift) relies on it.
    fn code_alignment(&self, _: Mode) -> u64 {
        1
    }

    /// Lifts the block at the start of `code`, ending it before any later instruction at a distance
    /// for which `ends_before` holds.
    fn lift(&self, code: &[u8], mode: Mode, ends_before: &dyn Fn(u64) -> bool) -> Block;

    /// The slot of the register with this name.
    fn register(&self, name: &str) -> Option<Slot> {
        let index = self.registers().iter().position(|register| &*register.name == name)?;
        u8::try_from(index).ok().map(Slot)
    }
}
