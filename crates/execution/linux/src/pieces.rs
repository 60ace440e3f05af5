//! Long runs of bytes, a page at a time, so that a limit on time or memory can end the work in between.
//!
//! That leaves the work half done, which is safe: an interrupt is for good, and no path advances under one.

use std::ops::Range;

use surely_machine::{Address, PAGE, Stop};

use crate::task::Task;

/// The offsets below `length`, cut wherever they take `start` to a new page.
fn pieces(start: Address, length: u64) -> impl DoubleEndedIterator<Item = Range<u64>> {
    let skipped = start.offset % PAGE;
    let pages = if length == 0 { 0 } else { (skipped + length).div_ceil(PAGE) };
    (0..pages).map(move |page| (page * PAGE).saturating_sub(skipped)..length.min((page + 1) * PAGE - skipped))
}

impl Task<'_, '_> {
    /// Calls `write` with the address and the offsets of each piece.
    pub fn in_pieces(
        &mut self,
        to: Address,
        length: u64,
        mut write: impl FnMut(&mut Self, Address, Range<u64>),
    ) -> Result<(), Stop> {
        pieces(to, length).try_for_each(|piece| {
            self.engine.check_interrupt()?;
            write(self, to.plus(piece.start), piece);
            Ok(())
        })
    }

    /// Copies mapped bytes, which may overlap.
    pub fn copy_in_pieces(&mut self, to: Address, from: Address, length: u64) -> Result<(), Stop> {
        let copy = |Range { start, end }| {
            self.engine.check_interrupt()?;
            self.machine.memory.copy(self.world, to.plus(start), from.plus(start), end - start);
            Ok(())
        };
        if to.base == from.base && to.offset.wrapping_sub(from.offset) < length {
            pieces(from, length).rev().try_for_each(copy)
        } else {
            pieces(from, length).try_for_each(copy)
        }
    }
}
