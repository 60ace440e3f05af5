//! Where each region may lie.
//!
//! From low to high: the program, the heap, the mappings, the stack. Only a very high limit on the stack puts
//! the mappings first. Every window leaves room for its region wherever the earlier ones lie, so the premises
//! about bases never rule out a run.

use std::ops::RangeInclusive;

use surely_machine::{Arena, Base, Cluster, Fill, History, PAGE, Placement, RegionKind, Stances, World};
use surely_model::Source;
use surely_term::{Domain, Term};

use super::gaps::Gaps;
use crate::abi::{Area, Areas, Windows};
use crate::libc::GRAIN;
use crate::startup::exec;
use crate::{Error, Settings};

const STACK_RANK: u32 = u32::MAX;
/// How far the break can grow.
pub(crate) const MOST_BREAK: u64 = 64 << 20;
/// Linux may align a mapping of at least this size to it.
pub(crate) const HUGE_PAGE: u64 = 2 << 20;
/// What alignment and the kernel's own pages may add between two mappings.
const MAPPING_GAP: u64 = HUGE_PAGE;
/// Linux usually maps nothing below this.
pub(crate) const LOWEST_MAPPING: u64 = 64 << 10;
const PAGE_BITS: u8 = PAGE.trailing_zeros() as u8;
const PROGRAM_AND_BREAK: u8 = 0;
const MAPPINGS: u8 = 1;

/// What one path has placed so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Placements {
    pub history: History,
    mappings: u32,
    /// The bytes of all mappings ever made, with their gaps.
    mapped: u64,
    /// The bytes of all blocks ever allocated.
    allocated: u64,
    pub gaps: Gaps,
    /// Whether other threads map and unmap too, so that nothing is known of the order.
    pub is_shared: bool,
}

/// What is known of the place of a new mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// Nothing has been unmapped yet, so it lies below all earlier ones, or in a hole that alignment has left.
    Typical,
    /// It lies in a gap that it may fit, or below all others.
    Any,
    /// So is this one, which is private and anonymous.
    Anonymous,
}

/// A block that is about to be allocated.
pub(crate) struct Request {
    pub extent: u64,
    pub exact_extent: Option<Term>,
    pub alignment: u64,
    /// Whether the allocator may give it a mapping of its own.
    pub is_large: bool,
    /// The bytes of the blocks that are live.
    pub live: u64,
}

pub(crate) struct Layout {
    areas: Areas,
    stances: Stances,
    library_alignment: u8,
    /// Of the program's first page, or of the first place for the break if the program is among the mappings.
    program: Area,
    /// What that page's address is a multiple of, as a number of bits.
    program_alignment: u8,
    program_size: u64,
    /// Of the break, from that page.
    break_distance: Area,
    /// What a program that is the first mapping asks to be aligned to.
    lone_alignment: Option<u64>,
    /// Followed by the heap's.
    program_rank: u32,
    /// Of the mappings.
    mapping_ranks: RangeInclusive<u32>,
    most_allocated: u64,
    /// What `malloc` promises.
    pub block_alignment: u64,
    heap_pin: Option<u64>,
    /// The allocator gives each thread an arena among the mappings.
    has_threads: bool,
}

/// Whether a base is that of a heap block, live or not.
pub(crate) fn is_block(world: &World, base: Base) -> bool {
    world.bases.outline(base).kind == RegionKind::Block
}

fn aligned(range: RangeInclusive<u64>, alignment: u8) -> Domain {
    let unit = 1 << alignment;
    Domain { low: range.start().next_multiple_of(unit), high: range.end() / unit * unit, alignment }
}

/// Checks that a pinned value is one that its source can take.
pub(crate) fn check_pin(name: &str, pin: Option<u64>, domain: Domain) -> Result<(), Error> {
    let Domain { low, high, alignment } = domain;
    let multiple =
        if alignment > 0 { format!("a multiple of {:#x} ", 1_u64 << alignment) } else { String::new() };
    match pin {
        Some(pin) if !domain.contains(pin) => Err(Error::InvalidSetting(format!(
            "{name} cannot be pinned to {pin:#x}; give {multiple}from {low:#x} to {high:#x}"
        ))),
        _ => Ok(()),
    }
}

impl Layout {
    pub fn new(windows: &Windows, settings: &Settings, block_alignment: u64) -> Result<Self, Error> {
        let Settings { image, stances, host, .. } = settings;
        let areas = match settings.dialect.is_native() {
            true => Areas::here(windows, host)?,
            false => Areas::typical(windows, host),
        };
        let pages = exec::span(image);
        let is_lone = image.is_position_independent() && image.interpreter().is_none();
        let size = if is_lone { 0 } else { pages.end - pages.start };
        // Linux draws a page and rounds it down.
        let mut unit = if image.interpreter().is_some() { image.alignment() } else { PAGE };
        let fixed = |address| Area { range: address..=address, is_known: true };
        let (drawn, distance) = (&areas.program.range, &areas.break_distance.range);
        let (mut program, distances) = if is_lone {
            let (first, last) = areas.lone_break.range.clone().into_inner();
            (fixed(first), 0..=last - first)
        } else {
            let range = drawn.start() / unit * unit..=drawn.end() / unit * unit;
            let program = if image.is_position_independent() {
                Area { range, ..areas.program }
            } else {
                fixed(pages.start)
            };
            (program, size.saturating_add(*distance.start())..=size.saturating_add(*distance.end()))
        };
        let mappings = &areas.mappings_end.range;
        let is_below_mappings = program.range.start() < mappings.end();
        let ceiling = if is_below_mappings { *mappings.start() } else { areas.stack.start() / 8 * 7 };
        let room = ceiling.saturating_sub(program.range.end().saturating_add(*distances.end()));
        // The heap may take up twice what is live, and the mappings as much again.
        let most_allocated = (room.min(*mappings.start()) / 3).min(windows.most_allocated);
        if *program.range.start() < areas.lowest || most_allocated < MOST_BREAK {
            return Err(Error::Program(
                "the program's segments lie where Linux maps nothing or its libraries, with this limit on the stack"
                    .into(),
            ));
        }
        let (lowest, heap_limit) = (
            if is_below_mappings { LOWEST_MAPPING } else { *mappings.end() },
            ceiling - 3 * most_allocated - distance.end(),
        );
        let pin = stances.pin(Source::Image);
        check_pin("image", pin, aligned(lowest..=heap_limit - size, PAGE_BITS))?;
        if let Some(address) = pin.filter(|_| image.is_position_independent()) {
            (program, unit) = (fixed(address), PAGE);
        }
        let heap = stances.pin(Source::Heap);
        check_pin("heap", heap, aligned(program.range.start() + size..=heap_limit, 4))?;
        if let Some(address) = heap {
            program.range = *program.range.start()..=*program.range.end().min(&(address - size));
        }
        check_pin("stack", stances.pin(Source::Stack), aligned(areas.stack.clone(), 4))?;
        Ok(Self {
            stances: stances.clone(),
            library_alignment: windows.library_alignment,
            program,
            program_alignment: unit.trailing_zeros() as u8,
            program_size: size,
            break_distance: Area { range: distances, ..areas.break_distance },
            lone_alignment: is_lone.then(|| image.alignment()),
            program_rank: if is_below_mappings { 0 } else { STACK_RANK - 2 },
            mapping_ranks: if is_below_mappings { 2..=STACK_RANK - 1 } else { 0..=STACK_RANK - 3 },
            most_allocated: most_allocated.min(host.surely_available()),
            block_alignment,
            heap_pin: heap,
            has_threads: settings.is_scheduled,
            areas,
        })
    }

    /// Where addresses are taken to lie, for the user.
    pub fn words(&self) -> &str {
        &self.areas.words
    }

    fn placement(
        &self,
        source: Source,
        kind: RegionKind,
        window: Domain,
        typical: u64,
        extent: u64,
        ranks: RangeInclusive<u32>,
    ) -> Placement {
        let window = if self.stances.pin(source).is_some() { Domain::exactly(typical) } else { window };
        let typical = typical.clamp(window.low, window.high);
        Placement {
            kind,
            depends_on_kernel: false,
            window,
            typical,
            extent,
            exact_extent: None,
            ranks,
            presumed_rank: None,
            cluster: None,
            tags: self.stances.tags(source),
        }
    }

    /// No address below this is left to luck.
    pub fn lowest_random_address(&self, is_position_independent: bool) -> u64 {
        let lowest = if is_position_independent { *self.program.range.start() } else { self.heap_start() };
        lowest.min(self.lowest_mapping())
    }

    /// The most bytes of blocks that may be live at once, and likewise of mappings.
    pub fn most_allocated(&self) -> u64 {
        self.most_allocated
    }

    pub fn program(&self, world: &World, space: &mut Placements) -> Base {
        let window = aligned(self.program.range.clone(), self.program_alignment);
        let (ranks, depends_on_kernel) = (self.program_rank..=self.program_rank, !self.program.is_known);
        let placement =
            self.placement(Source::Image, RegionKind::Program, window, window.low, self.program_size, ranks);
        let cluster = Some(Cluster { id: PROGRAM_AND_BREAK, distances: 0..=0, descent: None });
        world.bases.place(&mut space.history, Placement { cluster, depends_on_kernel, ..placement })
    }

    /// Where the highest stack ends.
    pub fn stack_top(&self) -> u64 {
        self.areas.stack.end().next_multiple_of(PAGE)
    }

    /// Frames of `size` bytes whose base is `depth` below the first stack pointer, and at least `height` below the top.
    pub fn stack(
        &self,
        world: &World,
        space: &mut Placements,
        depth: u64,
        [size, height]: [u64; 2],
        alignment: u8,
    ) -> Base {
        let (low, high) = (self.areas.stack.start() - depth, self.stack_top() - height);
        let window = aligned(low..=high, alignment);
        let typical = self.stances.pin(Source::Stack).map_or(window.low, |pointer| pointer - depth);
        world.bases.place(
            &mut space.history,
            self.placement(Source::Stack, RegionKind::Stack, window, typical, size, STACK_RANK..=STACK_RANK),
        )
    }

    /// What a new mapping is aligned to, as a number of bits, and whether it is known to be aligned to no more.
    fn mapping_alignment(&self, space: &Placements, size: u64, order: Order) -> (u8, bool) {
        let lone = self.lone_alignment.filter(|&alignment| alignment > PAGE && space.mappings == 0);
        match lone {
            Some(alignment) if self.areas.aligns_lone_programs => (alignment.ilog2() as u8, size < HUGE_PAGE),
            _ if order == Order::Anonymous
                && size.is_multiple_of(HUGE_PAGE)
                && self.areas.aligns_huge_pages =>
            {
                (HUGE_PAGE.ilog2() as u8, true)
            }
            _ => {
                // The loader aligns a library within a reservation of at least twice that alignment. Where the
                // library ends up is the same if the reservation is aligned, and then finding out does not fork.
                let is_library = order == Order::Typical && size >> self.library_alignment >= 2;
                // Whether a large file is aligned depends on its file system, and then later mappings follow suit.
                let is_plain =
                    lone.is_none() && !space.gaps.has_hole() && size.max(space.allocated) < HUGE_PAGE;
                (if is_library { self.library_alignment } else { PAGE_BITS }, is_plain)
            }
        }
    }

    /// A mapping of whole pages, unless there has been too much mapping.
    pub fn mapping(&self, world: &World, space: &mut Placements, size: u64, order: Order) -> Option<Base> {
        let (alignment, is_exact) = self.mapping_alignment(space, size, order);
        let taken = size.checked_add(MAPPING_GAP.max(1 << alignment))?;
        space.mapped = space.mapped.checked_add(taken).filter(|&total| total <= self.most_allocated)?;
        // Large blocks are mappings too, and may lie between these.
        let own = space.mapped + space.allocated.min(self.most_allocated);
        let reach = if space.is_shared { 2 * self.most_allocated } else { own };
        let Area { range: end, is_known } = &self.areas.mappings_end;
        let window = aligned(end.start() - reach..=end.end() - size, alignment);
        let typical = (end.end() - space.mapped).next_multiple_of(1 << alignment);
        let rank = self.next_rank(space);
        if space.mappings == 0 && alignment > PAGE_BITS {
            space.gaps.note_loader_gap(rank, 1 << alignment);
        }
        let (ranks, descent) = if space.is_shared {
            (self.mapping_ranks.clone(), None)
        } else {
            space.gaps.place(rank, size, order)
        };
        space.mappings += 1;
        let placement = Placement {
            depends_on_kernel: !(*is_known && is_exact) || space.is_shared,
            presumed_rank: (order == Order::Typical).then_some(rank),
            cluster: Some(Cluster { id: MAPPINGS, distances: 0..=reach, descent }),
            ..self.placement(Source::Image, RegionKind::Mapping, window, typical, size, ranks)
        };
        Some(world.bases.place(&mut space.history, placement))
    }

    fn next_rank(&self, space: &Placements) -> u32 {
        self.mapping_ranks.end() - space.mappings
    }

    fn lowest_mapping(&self) -> u64 {
        self.areas.mappings_end.range.start() - 2 * self.most_allocated
    }

    fn heap_start(&self) -> u64 {
        self.program.range.start() + self.program_size
    }

    fn last_break(&self) -> u64 {
        self.program.range.end() + self.break_distance.range.end()
    }

    pub fn program_break(&self, world: &World, space: &mut Placements) -> Base {
        let (Area { range: distances, is_known }, rank) =
            (self.break_distance.clone(), self.program_rank + 1);
        let window = aligned(self.program.range.start() + distances.start()..=self.last_break(), PAGE_BITS);
        let pin = self.stances.pin(Source::Heap);
        let typical = pin.map_or(window.low, |first| (first + self.most_allocated).next_multiple_of(PAGE));
        let depends_on_kernel = !(is_known && self.program.is_known);
        let placement =
            self.placement(Source::Heap, RegionKind::Break, window, typical, MOST_BREAK, rank..=rank);
        let cluster = pin.is_none().then_some(Cluster { id: PROGRAM_AND_BREAK, distances, descent: None });
        world.bases.place(&mut space.history, Placement { cluster, depends_on_kernel, ..placement })
    }

    /// The typical address of the first block.
    fn first_block(&self) -> u64 {
        self.heap_pin.unwrap_or(self.heap_start() + PAGE + MOST_BREAK)
    }

    /// Where the blocks lie that have an exact size, are not large, and ask for no alignment.
    pub fn arena(&self) -> Arena {
        let (alignment, is_pinned) = (self.block_alignment, self.heap_pin.is_some());
        let request = Request { extent: 0, exact_extent: None, alignment, is_large: false, live: 0 };
        let empty = self.block_placement(&request, self.first_block().next_multiple_of(alignment));
        let window = Domain { alignment: alignment.ilog2() as u8, ..empty.window };
        Arena {
            empty: Placement { window, ..empty },
            is_pinned,
            most_live: self.most_allocated,
            grain: GRAIN,
        }
    }

    /// Whether a request is far from every limit on the heap.
    pub fn has_room_to_spare(&self, space: &Placements, request: &Request) -> bool {
        let used = if self.heap_pin.is_some() { space.allocated } else { request.live };
        used + request.extent + request.alignment < self.most_allocated
    }

    /// A heap block, unless there has been too much allocation.
    #[inline]
    pub fn block(&self, world: &World, space: &mut Placements, request: &Request) -> Option<Base> {
        let first = self.first_block();
        let fill = Fill { live: request.live, end: first + space.allocated };
        let typical = (fill.end + request.alignment - 1) & !(request.alignment - 1);
        let allocated = typical + request.extent - first;
        // Pinned blocks follow one another, and none takes the place of a freed one.
        if self.heap_pin.map_or(request.live + request.extent, |_| allocated) > self.most_allocated {
            return None;
        }
        space.allocated = allocated;
        if request.is_large {
            space.gaps.note_large_block(self.next_rank(space));
        } else if request.exact_extent.is_none() && request.alignment == self.block_alignment {
            return Some(world.bases.place_small_block(&mut space.history, request.extent as u32, fill));
        }
        Some(world.bases.place(&mut space.history, self.block_placement(request, typical)))
    }

    /// Lets later regions lie where a block does. With it, so many bytes are live.
    #[inline]
    pub fn release_block(&self, world: &World, space: &mut Placements, block: Base, live: u64) {
        let fill = Fill { live, end: self.first_block() + space.allocated };
        world.bases.release_block(&mut space.history, block, fill);
    }

    fn block_placement(&self, request: &Request, typical: u64) -> Placement {
        let rank = self.program_rank + 1;
        let (mut low, mut high) = (
            self.heap_start(),
            self.last_break() + PAGE + MOST_BREAK + 2 * (request.live + request.alignment),
        );
        let mut ranks = rank..=rank;
        if request.is_large || self.has_threads {
            low = low.min(self.lowest_mapping());
            high = high.max(self.areas.mappings_end.range.end() - request.extent);
            ranks = rank.min(*self.mapping_ranks.start())..=STACK_RANK - 1;
        }
        let window = aligned(low..=high, request.alignment.trailing_zeros() as u8);
        let placement =
            self.placement(Source::Heap, RegionKind::Block, window, typical, request.extent, ranks);
        Placement { exact_extent: request.exact_extent, ..placement }
    }
}
