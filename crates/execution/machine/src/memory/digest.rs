//! A hash of all that a memory holds.

use std::hash::Hash;

use super::contents::{Entry, Paged};
use super::{Baseline, Content, Memory, PAGE, Segment};
use crate::{Base, Digester, MemoryDigests};

impl MemoryDigests {
    /// The hash of a memory whose words have this size.
    pub fn of(&mut self, memory: &mut Memory, word: u8) -> u128 {
        // A write through a view would not outdate what a page remembers of its hash.
        memory.flush();
        let baseline = self.baseline.take().unwrap_or_else(|| Baseline::of(memory));
        let mut sum = 0_u128;
        memory.pages.contents().unshared_entries(&baseline.0, |base, entries| {
            let [now, before] =
                entries.map(|entry| entry.map_or(0, |entry| self.of_entry(base, entry, word)));
            sum = sum.wrapping_add(now).wrapping_sub(before);
        });
        self.baseline = Some(baseline);
        sum
    }

    fn of_entry(&mut self, base: Base, entry: &Entry, word: u8) -> u128 {
        let paged = match entry {
            Entry::Small(page) => return Digester::of((base, page.digest())),
            Entry::Paged(paged) => paged,
        };
        let (mut digester, region) = (Digester::default(), &paged.region);
        (base, region.block_size, region.is_freed).hash(&mut digester);
        for segment in region.segments.iter() {
            (segment.start, segment.end, segment.access, origin(segment, segment.start)).hash(&mut digester);
            if segment.was_writable {
                paged.pages.for_each(segment.start / PAGE..segment.end.div_ceil(PAGE), |number, page| {
                    if page.digest() != self.of_first_content(paged, segment, number * PAGE, word) {
                        (number, page.digest()).hash(&mut digester);
                    }
                });
            }
        }
        digester.digest()
    }

    fn of_first_content(&mut self, paged: &Paged, segment: &Segment, offset: u64, word: u8) -> u128 {
        if offset < segment.start {
            return 0;
        }
        let key = Digester::of((origin(segment, offset), (segment.end - offset).min(PAGE)));
        *self.first_contents.entry(key).or_insert_with(|| paged.first_content(offset, word).digest())
    }
}

/// What tells the first content at an offset from others.
fn origin(segment: &Segment, offset: u64) -> (usize, u64, u64) {
    match &segment.content {
        Content::Zero => (0, 0, 0),
        Content::Unwritten => (1, 0, 0),
        Content::Unmodelled => (2, 0, 0),
        Content::File { file, shift, end } => (3 + file.id, offset.wrapping_add(*shift), *end),
    }
}
