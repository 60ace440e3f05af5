//! The order of the mappings, from the gaps between them.
//!
//! Linux puts a mapping in the highest gap that it fits, and else below all others. Each mapping has a rank, which
//! is lower than those of all before it. A gap has the rank of the mapping that left it.

use std::ops::RangeInclusive;

use super::layout::{HUGE_PAGE, Order};

/// The least size of a block that the allocator may give a mapping of its own.
const LARGE_BLOCK: u64 = 128 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Gaps {
    /// The rank of the first mapping that may have been aligned, which leaves a hole above it.
    hole: Option<u32>,
    /// What the loader has unmapped, such as its cache.
    loader: Option<Gap>,
    /// The highest rank of a gap that may have any size.
    vacated: Option<u32>,
    /// The latest mappings, if each is sure to lie below the one before.
    descent: Option<Descent>,
    /// Whether the allocator may have a mapping of its own, which it may give back at any time.
    has_large_block: bool,
}

/// With bounds on its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Gap {
    rank: u32,
    least: u64,
    most: u64,
}

/// Until something is unmapped, a mapping that needs at least as much room as the last lies below that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Descent {
    /// The rank of the first mapping.
    first: u32,
    /// Of the last.
    size: u64,
    order: Order,
}

impl Gaps {
    pub fn has_hole(&self) -> bool {
        self.hole.is_some()
    }

    /// Notes that the loader has unmapped some bytes between mappings that stay.
    pub fn note_loader_gap(&mut self, rank: u32, size: u64) {
        self.descent = None;
        self.loader = Some(match self.loader {
            None => Gap { rank, least: size, most: size },
            // The two may touch.
            Some(other) => Gap { rank: rank.max(other.rank), least: 0, most: size + other.most },
        });
    }

    /// Notes that a later mapping of any size may lie where one with this rank did.
    pub fn note_vacated(&mut self, rank: u32) {
        self.descent = None;
        self.vacated = self.vacated.max(Some(rank));
    }

    /// Notes a block that may be a mapping. `rank` is that of the next mapping.
    pub fn note_large_block(&mut self, rank: u32) {
        self.has_large_block = true;
        self.note_vacated(rank);
        if let Some(gap) = self.loader.as_mut().filter(|gap| gap.least >= LARGE_BLOCK) {
            gap.least = 0;
        }
    }

    /// The ranks among which a new mapping lies, and the first mapping of its descent.
    pub fn place(&mut self, rank: u32, size: u64, order: Order) -> (RangeInclusive<u32>, Option<u32>) {
        let place = if order == Order::Typical {
            self.loader.iter_mut().for_each(|gap| gap.least = 0);
            (rank..=self.hole.filter(|_| size < HUGE_PAGE).unwrap_or(rank), None)
        } else {
            (self.fill(rank, size), Some(self.descend(rank, size, order)))
        };
        self.hole = self.hole.or((size >= HUGE_PAGE).then_some(rank));
        place
    }

    fn fill(&mut self, rank: u32, size: u64) -> RangeInclusive<u32> {
        // The hole may touch the loader's gap.
        let room = self.loader.map_or(0, |gap| gap.most) + if self.has_hole() { HUGE_PAGE - 1 } else { 0 };
        let bounded = self.hole.max(self.loader.map(|gap| gap.rank)).filter(|_| size <= room);
        let (mut lowest, highest) = (rank, bounded.max(self.vacated).unwrap_or(rank));
        if let Some(gap) = self.loader.as_mut().filter(|_| size <= room) {
            // A larger one needs room to be aligned in.
            if size <= gap.least.min(HUGE_PAGE - 1) {
                lowest = gap.rank;
            }
            gap.least = gap.least.saturating_sub(size);
            if lowest == highest && self.hole.is_none() {
                gap.most -= size;
            }
        }
        lowest..=highest
    }

    fn descend(&mut self, rank: u32, size: u64, order: Order) -> u32 {
        // Room for aligning a large one may be needed in one case and not in the other.
        let needs_more = |last: &Descent| {
            let is_alike = order == Order::Anonymous && (last.size, last.order) == (size, order);
            size >= last.size + if last.size < HUGE_PAGE || is_alike { 0 } else { HUGE_PAGE }
        };
        let goes_on = self.descent.filter(|last| !self.has_large_block && needs_more(last));
        let first = goes_on.map_or(rank, |descent| descent.first);
        self.descent = Some(Descent { first, size, order });
        first
    }
}
