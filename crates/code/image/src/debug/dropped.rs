//! Code that the linker dropped. It keeps its debug information, with addresses that count from zero, and
//! those may fall on code that is there.

use super::{Entry, Unit};
use crate::Image;

/// Whether a stretch of code that starts at this address is in the program.
pub(super) fn is_kept(image: &Image, start: u64) -> bool {
    let start = image.machine().code_address(start);
    // In a list of ranges, where 0 ends the list, a linker writes 1.
    image.is_code(start) && (start > 1 || image.function_at(start).is_some())
}

/// Follows a walk over a unit's entries, and tells which describe dropped code.
pub(super) struct Dropped<'a> {
    image: &'a Image,
    /// The size of the unit's largest dropped section.
    reach: u64,
    depth: isize,
    /// The functions that are open, each with its depth and whether it was dropped.
    open: Vec<(isize, bool)>,
}

impl<'a> Dropped<'a> {
    pub fn new(image: &'a Image, unit: Unit) -> gimli::Result<Self> {
        let (mut ranges, mut reach) = (unit.unit_ranges()?, 0);
        while let Some(range) = ranges.next()? {
            if range.begin <= 1 && !is_kept(image, range.begin) {
                reach = reach.max(range.end);
            }
        }
        Ok(Self { image, reach, depth: 0, open: Vec::new() })
    }

    /// Whether the next entry of the walk is a dropped function, or a part of one.
    pub fn holds<'d>(
        &mut self,
        descent: isize,
        unit: Unit<'d, '_>,
        entry: &Entry<'d, '_>,
    ) -> gimli::Result<bool> {
        self.depth += descent;
        while self.open.pop_if(|&mut (opened, _)| opened >= self.depth).is_some() {}
        if entry.tag() == gimli::DW_TAG_subprogram {
            let is_there = first_address(unit, entry)?.is_some_and(|start| self.starts_function(start));
            self.open.push((self.depth, !is_there));
        }
        Ok(self.open.last().is_some_and(|&(_, is_dropped)| is_dropped))
    }

    /// Only a symbol tells a function that is there from a later one of a dropped section.
    fn starts_function(&self, start: u64) -> bool {
        let has_symbol =
            || matches!(self.image.function_at(self.image.machine().code_address(start)), Some((_, 0)));
        is_kept(self.image, start) && (start >= self.reach || has_symbol())
    }
}

pub(super) fn first_address<'a>(unit: Unit<'a, '_>, entry: &Entry<'a, '_>) -> gimli::Result<Option<u64>> {
    match entry.attr_value(gimli::DW_AT_low_pc)? {
        Some(low) => unit.attr_address(low),
        None => Ok(unit.die_ranges(entry)?.next()?.map(|range| range.begin)),
    }
}
