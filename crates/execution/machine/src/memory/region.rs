//! A region: the segments that are mapped from one base.

use std::ops::Range;
use std::sync::Arc;

use crate::{Abstraction, File, PAGE, Value};

/// What a segment allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Access {
    pub read: bool,
    pub write: bool,
    pub execute: bool,
}

impl Access {
    /// Reading and writing.
    pub const DATA: Self = Self { read: true, write: true, execute: false };
    /// Reading alone.
    pub const READ: Self = Self { read: true, write: false, execute: false };
}

/// What an access is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Usage {
    Read,
    Write,
    Execute,
}

/// What a segment holds until it is written.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// Zeros.
    Zero,
    /// Luck.
    Unwritten,
    /// The bytes of a file, then zeros.
    File {
        /// The file.
        file: Arc<File>,
        /// Added to an offset in the region, with wrapping, it gives the offset in the file.
        shift: u64,
        /// The offset in the file at which zeros begin.
        end: u64,
    },
    /// Nobody knows yet whether anything is mapped here: each access is a [`Fault`](crate::Fault).
    Unmodelled,
}

/// A range of a region. It starts on a page boundary, unless it and the one before are unwritten or unmodelled.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    /// Its first offset.
    pub start: u64,
    /// The offset after its last.
    pub end: u64,
    /// What it allows.
    pub access: Access,
    /// What it holds at first.
    pub content: Content,
    /// Whether it may hold something else by now.
    pub(crate) was_writable: bool,
}

impl Segment {
    /// A segment that nothing has written to.
    pub fn new(range: Range<u64>, access: Access, content: Content) -> Self {
        Self { start: range.start, end: range.end, access, content, was_writable: access.write }
    }

    fn permission(&self, usage: Usage) -> Permission {
        let allowed = match usage {
            Usage::Read => self.access.read,
            Usage::Write => self.access.write,
            Usage::Execute => self.access.execute,
        };
        match self.content {
            // Its rights are known if it has any.
            Content::Unmodelled if allowed || self.access == Access::default() => Permission::Unmodelled,
            _ if allowed => Permission::Allowed,
            _ => Permission::Denied,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Permission {
    Allowed,
    Denied,
    Unmodelled,
    Fenced,
    Unmapped,
}

/// A stretch of offsets at which an access meets the same fate. It may wrap around.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Area {
    pub first: u64,
    /// The distance from the first offset to the last.
    pub span: u64,
    pub permission: Permission,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Region {
    /// In order, without overlaps.
    pub segments: Arc<Vec<Segment>>,
    /// For an allocated block: its size, which its one segment is large enough for.
    pub block_size: Option<Value>,
    /// Whether it is a block that has been freed.
    pub is_freed: bool,
    /// Offsets whose bytes an abstraction has made wrong, in a way that the C library alone cannot tell.
    pub private: Vec<(Range<u64>, Abstraction)>,
    /// Offsets at which an access is a [`Fault::Fence`](crate::Fault::Fence).
    pub fences: Vec<u64>,
}

impl Region {
    pub fn block(size: Value, segment: Segment) -> Self {
        let segments = Arc::new(if segment.end > 0 { vec![segment] } else { Vec::new() });
        Self { segments, block_size: Some(size), ..Self::default() }
    }

    /// How many of the first bytes of a page can be read, and how many written, with no further check.
    #[inline]
    pub fn unchecked(&self, page: u64) -> [usize; 2] {
        let size_varies = self.block_size.is_some_and(|size| size.as_number().is_none());
        match self.segment(page) {
            Some(segment) if segment.content != Content::Unmodelled && !size_varies => {
                let private = self.private.iter().filter(|(offsets, _)| offsets.end > page);
                let end = private.fold(segment.end, |end, (offsets, _)| end.min(offsets.start));
                let end = self
                    .fences
                    .iter()
                    .filter(|&&fence| fence >= page)
                    .fold(end, |end, &fence| end.min(fence));
                let length = end.saturating_sub(page).min(PAGE) as usize;
                [segment.access.read, segment.access.write].map(|allows| if allows { length } else { 0 })
            }
            _ => [0; 2],
        }
    }

    #[inline]
    pub fn segment(&self, offset: u64) -> Option<&Segment> {
        let index = self.segments.partition_point(|segment| segment.end <= offset);
        self.segments.get(index).filter(|segment| segment.start <= offset)
    }

    /// Whether every access of some kind to it is refused.
    pub fn denies(&self, usage: Usage) -> bool {
        self.segments.iter().all(|segment| segment.permission(usage) == Permission::Denied)
    }

    /// From the first mapped offset to the last.
    pub fn hull(&self) -> Range<u64> {
        self.segments.first().map_or(0, |first| first.start)..self.segments.last().map_or(0, |last| last.end)
    }

    /// The area around `offset`, among the offsets up to `highest`.
    pub fn area(&self, offset: u64, usage: Usage, highest: u64) -> Area {
        let (below, rest) =
            self.segments.split_at(self.segments.partition_point(|segment| segment.end <= offset));
        let Some(segment) = rest.first().filter(|segment| segment.start <= offset) else {
            let first = below.last().map_or(0, |segment| segment.end);
            let last = rest.first().map_or(highest, |segment| segment.start - 1);
            return Area { first, span: last - first, permission: Permission::Unmapped };
        };
        let permission = segment.permission(usage);
        let alike = |segment: &&Segment| segment.permission(usage) == permission;
        let extend_down = |start, next: &Segment| if next.end == start { next.start } else { start };
        let extend_up = |end, next: &Segment| if next.start == end { next.end } else { end };
        let first = below.iter().rev().take_while(alike).fold(segment.start, extend_down);
        let end = rest.iter().take_while(alike).fold(segment.start, extend_up);
        if self.fences.contains(&offset) {
            return Area { first: offset, span: 0, permission: Permission::Fenced };
        }
        let cut = |(first, end): (u64, u64), &fence: &u64| {
            if fence < offset { (first.max(fence + 1), end) } else { (first, end.min(fence)) }
        };
        let (first, end) = self.fences.iter().fold((first, end), cut);
        Area { first, span: end - 1 - first, permission }
    }

    /// Replaces the segments in `range`, cut to fit it, by what `change` makes of them.
    pub fn edit_segments(&mut self, range: Range<u64>, change: impl FnOnce(Vec<Segment>) -> Vec<Segment>) {
        let within = |start: u64, end: u64| -> Vec<Segment> {
            let cut =
                |it: &Segment| Segment { start: it.start.max(start), end: it.end.min(end), ..it.clone() };
            self.segments.iter().map(cut).filter(|part| part.start < part.end).collect()
        };
        let parts =
            [within(0, range.start), change(within(range.start, range.end)), within(range.end, u64::MAX)];
        self.segments = Arc::new(parts.concat());
    }

    /// Gives the segments in a range another content, and joins neighbours that are then alike.
    pub fn relabel(&mut self, range: Range<u64>, content: &Content) {
        self.edit_segments(range, |old| {
            old.into_iter().map(|it| Segment { content: content.clone(), ..it }).collect()
        });
        Arc::make_mut(&mut self.segments).dedup_by(|next, last| {
            let is_alike = (last.end, last.access, &last.content) == (next.start, next.access, &next.content);
            last.end = if is_alike { next.end } else { last.end };
            is_alike
        });
    }

    pub fn has_layout_of(&self, other: &Self) -> bool {
        (self.block_size, self.is_freed, &self.private) == (other.block_size, other.is_freed, &other.private)
            && self.fences == other.fences
            && (Arc::ptr_eq(&self.segments, &other.segments) || self.segments == other.segments)
    }
}
