//! NEON's rearrangements of elements.

use surely_ir::BinaryOp::{Equal, ShiftLeft, ShiftRight};
use surely_ir::Width;

use super::{LEFT, RIGHT, TARGET};
use crate::arm::Instruction;
use crate::pcode::{Result, require};

impl Instruction<'_, '_> {
    /// Within each group of this many bits.
    pub fn reverse_elements(&mut self, group: Width) -> Result {
        let width = self.narrow_width()?;
        require(width < group)?;
        let mut elements = self.elements(RIGHT, self.size(), width)?;
        elements.chunks_mut(usize::from(group / width)).for_each(<[_]>::reverse);
        self.set_elements(TARGET, &elements, width)
    }

    /// `vext`
    pub fn extract_bytes(&mut self) -> Result {
        let (size, skipped) = (self.size(), self.field('i'));
        require(skipped < 8 * size)?;
        let doubles = [self.elements(LEFT, size, 64)?, self.elements(RIGHT, size, 64)?].concat();
        self.finish_with(0..size, 64, |graph, index| {
            graph.window(&doubles, (8 * skipped + 64 * index).into())
        })
    }

    /// `vtbl`, or `vtbx` if `x` is set. The table has one more double than `c`.
    pub fn look_up_bytes(&mut self) -> Result {
        let (first, last, keeps) = (self.number(LEFT), self.field('c'), self.is_set('x'));
        require(first + last < 32)?;
        let table: Vec<_> = (0..=last).map(|index| self.element(first, index, 64)).collect();
        let pairs = self.elements(TARGET, 1, 8)?.into_iter().zip(self.elements(RIGHT, 1, 8)?);
        self.finish_with(pairs, 8, |graph, (old, index)| {
            let (row, column) = (graph.extract(index, 3, 5), graph.extract(index, 0, 3));
            let skipped = graph.with_constant(ShiftLeft, 8, column, 3);
            let outside = if keeps { old } else { graph.constant(0) };
            table.iter().zip(0..).fold(outside, |otherwise, (double, number)| {
                let shifted = graph.binary(ShiftRight, 64, *double, skipped);
                let (is_here, byte) =
                    (graph.with_constant(Equal, 5, row, number), graph.extract(shifted, 0, 8));
                graph.select(is_here, byte, otherwise)
            })
        })
    }

    /// `vtrn`
    pub fn transpose(&mut self) -> Result {
        self.rearrange(|index, count| index % 2 * count + index % count / 2 * 2 + index / count)
    }

    /// `vuzp`, or `vzip` if `o` is set.
    pub fn zip(&mut self) -> Result {
        require(self.is_set('q') || self.field('z') < 2)?;
        if self.is_set('o') {
            self.rearrange(|index, count| index % 2 * count + index / 2)
        } else {
            self.rearrange(|index, count| index % count * 2 + index / count)
        }
    }

    /// Rewrites two vectors of `count` elements each, taken as one. `source` says where each comes from.
    pub fn rearrange(&mut self, source: fn(usize, usize) -> usize) -> Result {
        require(self.number(TARGET) != self.number(RIGHT))?;
        let (size, width) = (self.size(), self.narrow_width()?);
        let old = [self.elements(TARGET, size, width)?, self.elements(RIGHT, size, width)?].concat();
        let count = old.len() / 2;
        let new: Vec<_> = (0..2 * count).map(|index| old[source(index, count)]).collect();
        self.set_elements(TARGET, &new[..count], width)?;
        self.set_elements(RIGHT, &new[count..], width)
    }
}
