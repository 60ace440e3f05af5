//! A quick way from an address of code to its file, for the calls and returns of a long run.

use smallvec::SmallVec;
use surely_machine::{Address, Base, Content};

use super::Object;
use crate::guest::Guest;

#[derive(Clone, Copy)]
struct Segment<'a> {
    base: Base,
    start: u64,
    end: u64,
    /// Added to an address's offset, it gives the offset in the file.
    shift: u64,
    object: &'a Object,
}

/// The executable segments that were asked for. It is good for one path, while its mappings stay as they are.
#[derive(Default)]
pub(crate) struct RecentCode<'a>(SmallVec<[Segment<'a>; 4]>);

impl<'a> RecentCode<'a> {
    /// The file whose code is at an address, and the offset in it.
    #[inline(always)]
    pub fn at(&mut self, guest: &Guest<'a, '_>, code: Address) -> Option<(&'a Object, u64)> {
        let has_it = |it: &&Segment| it.base == code.base && (it.start..it.end).contains(&code.offset);
        let segment = self.0.iter().find(has_it).copied().or_else(|| self.add(guest, code))?;
        Some((segment.object, code.offset.wrapping_add(segment.shift)))
    }

    #[cold]
    fn add(&mut self, guest: &Guest<'a, '_>, code: Address) -> Option<Segment<'a>> {
        let segment =
            guest.machine.memory.regions().segment(code).filter(|segment| segment.access.execute)?;
        let Content::File { file, shift, .. } = &segment.content else { return None };
        let (start, end, object) = (segment.start, segment.end, guest.linux.objects.get(file.id));
        self.0.push(Segment { base: code.base, start, end, shift: *shift, object });
        self.0.last().copied()
    }
}
