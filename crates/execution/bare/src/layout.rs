//! Where the stack and the buffers lie: each in a window of its own, clear of the file.

use std::ops::Range;

use surely_image::{Image, Segment};
use surely_ir::Width;
use surely_term::Domain;

/// How many addresses a buffer may start at, and how far the next window keeps from its end.
const SPREAD: u64 = 1 << 16;
/// What every buffer and the stack are aligned to, in bits.
const ALIGNMENT: u8 = 4;

/// All that the file puts in memory.
pub(crate) fn loaded(image: &Image) -> impl Iterator<Item = &Segment> {
    image.segments().iter().chain(image.stored_copies())
}

pub(crate) struct Layout {
    pub stack: Range<u64>,
    pub buffers: Range<u64>,
}

impl Layout {
    /// `None` if the file leaves no room.
    pub fn new(image: &Image, width: Width) -> Option<Self> {
        let (size, count): (u64, u64) = if width == 64 { (1 << 40, 0x80) } else { (1 << 28, 0xc) };
        let is_free = |area: &Range<u64>| {
            loaded(image).all(|segment| segment.end() <= area.start || area.end <= segment.address)
        };
        let mut areas = (1..count).rev().map(|index| index * size..(index + 1) * size).filter(is_free);
        Some(Self { stack: areas.next()?, buffers: areas.next()? })
    }

    /// The values of the stack pointer before the call, which leave half the area to grow into.
    pub fn stack_pointers(&self) -> Domain {
        let low = self.stack.start.midpoint(self.stack.end);
        Domain { low, high: self.stack.end - 32 * SPREAD, alignment: ALIGNMENT }
    }

    /// The values of a register that points to the thread's own data, which lies on both sides of it.
    pub fn thread_pointers(&self) -> Domain {
        Domain { low: self.stack.end - 16 * SPREAD, high: self.stack.end - 8 * SPREAD, alignment: ALIGNMENT }
    }

    /// Where the function in which a run starts returns to.
    pub fn caller(&self) -> u64 {
        self.stack.end - SPREAD
    }

    /// The addresses of a buffer that comes after `used` bytes of windows, which it adds to.
    pub fn buffer(&self, used: &mut u64, size: u64) -> Option<Domain> {
        let low = self.buffers.start + *used;
        let end = size.checked_next_multiple_of(SPREAD)?.checked_add(low + 2 * SPREAD)?;
        (end <= self.buffers.end).then(|| {
            *used = end - self.buffers.start;
            Domain { low, high: low + SPREAD, alignment: ALIGNMENT }
        })
    }
}
