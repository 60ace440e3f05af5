//! Where each region may lie.
//!
//! From low to high: the program, the heap, the mappings, the stack. Every window leaves room for its
//! region wherever the earlier ones lie, so the premises about bases never rule out a run.

use std::ops::RangeInclusive;

use surely_image::Image;
use surely_machine::{Base, History, PAGE, Placement, World};
use surely_term::{Domain, Term};

use crate::abi::Windows;
use crate::{Error, Luck, Stances, exec};

const PROGRAM_RANK: u32 = 0;
const HEAP_RANK: u32 = 1;
const STACK_RANK: u32 = u32::MAX;
/// How far the break can grow.
pub(crate) const MOST_BREAK: u64 = 64 << 20;
/// What alignment and the kernel's own pages may add between two mappings.
const MAPPING_GAP: u64 = 2 << 20;
/// Linux maps nothing below this.
pub(crate) const LOWEST_MAPPING: u64 = 64 << 10;
const PAGE_BITS: u8 = PAGE.trailing_zeros() as u8;
const BLOCK: &str = "block";

/// What one path has placed so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Space {
    pub history: History,
    mappings: u32,
    /// The bytes of all mappings ever made, with their gaps.
    mapped: u64,
    /// The bytes of all blocks ever allocated.
    allocated: u64,
}

/// Whether a mapping lies below all earlier ones, or just clear of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    Typical,
    Any,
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
    windows: &'static Windows,
    stances: Stances,
    /// Of the program's first page.
    program: RangeInclusive<u64>,
    /// What that page's address is a multiple of, as a number of bits.
    program_alignment: u8,
    program_size: u64,
}

/// Whether a base is that of a heap block, live or not.
pub(crate) fn is_block(world: &World, base: Base) -> bool {
    world.bases.placement(base).label == BLOCK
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
        Some(pin) if !domain.contains(pin) => Err(Error::Setting(format!(
            "{name} cannot be pinned to {pin:#x}; give {multiple}from {low:#x} to {high:#x}"
        ))),
        _ => Ok(()),
    }
}

impl Layout {
    pub fn new(windows: &'static Windows, stances: Stances, image: &Image) -> Result<Self, Error> {
        let pages = exec::span(image);
        let (size, fixed_at) =
            (pages.end - pages.start, (!image.is_position_independent()).then_some(pages.start));
        // Linux draws a page and rounds it down, for a program that has a loader.
        let mut unit = if image.interpreter().is_some() { image.alignment() } else { PAGE };
        let drawn = windows.program.start() / unit * unit..=windows.program.end() / unit * unit;
        let heap_limit = windows.mappings_end.start() - 3 * windows.most_allocated - windows.break_distance;
        let mut program = fixed_at.map_or(drawn, |address| address..=address);
        if *program.start() < LOWEST_MAPPING || program.end().saturating_add(size) > heap_limit {
            return Err(Error::Program(
                "the program's segments lie where Linux maps nothing or its libraries".into(),
            ));
        }
        let pin = stances.pin(Luck::Image);
        check_pin("image", pin, aligned(LOWEST_MAPPING..=heap_limit - size, PAGE_BITS))?;
        if let (Some(address), None) = (pin, fixed_at) {
            (program, unit) = (address..=address, PAGE);
        }
        let heap = stances.pin(Luck::Heap);
        check_pin("heap", heap, aligned(program.start() + size..=heap_limit, 4))?;
        if let Some(address) = heap {
            program = *program.start()..=*program.end().min(&(address - size));
        }
        check_pin("stack", stances.pin(Luck::Stack), aligned(windows.stack.clone(), 4))?;
        Ok(Self {
            windows,
            stances,
            program,
            program_alignment: unit.trailing_zeros() as u8,
            program_size: size,
        })
    }

    fn placement(
        &self,
        luck: Luck,
        label: &'static str,
        window: Domain,
        typical: u64,
        extent: u64,
        ranks: RangeInclusive<u32>,
    ) -> Placement {
        let window = if self.stances.pin(luck).is_some() { Domain::exactly(typical) } else { window };
        let typical = typical.clamp(window.low, window.high);
        Placement {
            label,
            window,
            typical,
            extent,
            exact_extent: None,
            ranks,
            tags: self.stances.source(luck).tags,
        }
    }

    /// No address below this is left to luck.
    pub fn lowest_random_address(&self, is_position_independent: bool) -> u64 {
        if is_position_independent { *self.program.start() } else { self.heap_start() }
    }

    pub fn most_allocated(&self) -> u64 {
        self.windows.most_allocated
    }

    pub fn program(&self, world: &World, space: &mut Space) -> Base {
        let window = aligned(self.program.clone(), self.program_alignment);
        let placement = self.placement(
            Luck::Image,
            "program",
            window,
            window.low,
            self.program_size,
            PROGRAM_RANK..=PROGRAM_RANK,
        );
        world.bases.place(&mut space.history, placement)
    }

    /// A stack of `size` bytes whose base is `depth` below an address of the window, or of `typical`.
    pub fn stack(&self, world: &World, space: &mut Space, depth: u64, size: u64, alignment: u8) -> Base {
        let (low, high) = (self.windows.stack.start() - depth, self.windows.stack.end() - size);
        let window = aligned(low..=high, alignment);
        let typical = self.stances.pin(Luck::Stack).map_or(window.low, |pointer| pointer - depth);
        world.bases.place(
            &mut space.history,
            self.placement(Luck::Stack, "stack", window, typical, size, STACK_RANK..=STACK_RANK),
        )
    }

    /// A mapping of whole pages, unless there has been too much mapping.
    pub fn mapping(&self, world: &World, space: &mut Space, size: u64, order: Order) -> Option<Base> {
        space.mapped = space
            .mapped
            .checked_add(size + MAPPING_GAP)
            .filter(|&total| total <= self.windows.most_allocated)?;
        space.mappings += 1;
        let end = &self.windows.mappings_end;
        // The loader aligns a library within a reservation of at least twice that alignment. Where the
        // library ends up is the same if the reservation is aligned, and then finding out does not fork.
        let is_library = order == Order::Typical && size >> self.windows.library_alignment >= 2;
        let alignment = if is_library { self.windows.library_alignment } else { PAGE_BITS };
        let window = aligned(end.start() - space.mapped..=end.end() - size, alignment);
        let typical = (end.end() - space.mapped).next_multiple_of(1 << alignment);
        let rank = STACK_RANK - space.mappings;
        let ranks = if order == Order::Typical { rank..=rank } else { HEAP_RANK + 1..=STACK_RANK - 1 };
        let placement = self.placement(Luck::Image, "mapping", window, typical, size, ranks);
        Some(world.bases.place(&mut space.history, placement))
    }

    fn heap_start(&self) -> u64 {
        self.program.start() + self.program_size
    }

    fn last_break(&self) -> u64 {
        self.program.end() + self.program_size + self.windows.break_distance
    }

    pub fn program_break(&self, world: &World, space: &mut Space) -> Base {
        let window = aligned(self.heap_start()..=self.last_break(), PAGE_BITS);
        let after_blocks = |first: u64| (first + self.windows.most_allocated).next_multiple_of(PAGE);
        let typical = self.stances.pin(Luck::Heap).map_or(window.low, after_blocks);
        let placement =
            self.placement(Luck::Heap, "break", window, typical, MOST_BREAK, HEAP_RANK..=HEAP_RANK);
        world.bases.place(&mut space.history, placement)
    }

    /// A heap block, unless there has been too much allocation.
    pub fn block(&self, world: &World, space: &mut Space, request: &Request) -> Option<Base> {
        let pin = self.stances.pin(Luck::Heap);
        let first = pin.unwrap_or(self.heap_start() + MOST_BREAK);
        let typical = (first + space.allocated).next_multiple_of(request.alignment);
        let allocated = typical + request.extent - first;
        // Pinned blocks follow one another, and none takes the place of a freed one.
        if pin.map_or(request.live + request.extent, |_| allocated) > self.windows.most_allocated {
            return None;
        }
        space.allocated = allocated;
        let (highest, rank) = match request.is_large {
            true => (self.windows.mappings_end.end() - request.extent, STACK_RANK - 1),
            false => (self.last_break() + MOST_BREAK + 2 * (request.live + request.alignment), HEAP_RANK),
        };
        let window = aligned(self.heap_start()..=highest, request.alignment.trailing_zeros() as u8);
        let placement = self.placement(Luck::Heap, BLOCK, window, typical, request.extent, HEAP_RANK..=rank);
        Some(
            world
                .bases
                .place(&mut space.history, Placement { exact_extent: request.exact_extent, ..placement }),
        )
    }
}
