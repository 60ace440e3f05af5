//! The addresses that one machine's kernel draws from, after `load_elf_binary` and `arch_pick_mmap_layout`.

use std::ops::RangeInclusive;

use surely_machine::PAGE;

use super::Windows;
use crate::host::Randomization;
use crate::{Error, Host};

/// What Linux keeps between the stack's limit and the mappings.
const STACK_GUARD: u64 = 1 << 20;
const LEAST_STACK_ROOM: u64 = 128 << 20;

/// Some addresses, and whether the kernel is known to draw evenly from just those.
#[derive(Clone)]
pub(crate) struct Area {
    pub range: RangeInclusive<u64>,
    pub is_known: bool,
}

pub(crate) struct Areas {
    /// Of the first page of a position-independent program that has a loader.
    pub program: Area,
    /// Of the break, from the end of the program.
    pub break_distance: Area,
    /// Of the break of a position-independent program that has no loader.
    pub lone_break: Area,
    /// Of the end of the highest mapping.
    pub mappings_end: Area,
    /// Of the first stack pointer.
    pub stack: RangeInclusive<u64>,
    /// Whether a private anonymous mapping of whole huge pages is known to be aligned to them.
    pub aligns_huge_pages: bool,
    /// Whether a program that has no loader is known to be aligned as its segments ask.
    pub aligns_lone_programs: bool,
    /// Nothing can be mapped below this.
    pub lowest: u64,
    /// Which kernel it is, for the user.
    pub words: String,
}

impl Areas {
    /// Those of this machine.
    pub fn here(windows: &Windows, host: &Host) -> Result<Self, Error> {
        let kernel = &host.kernel;
        if kernel.maps_upwards {
            return Err(Error::InvalidSetting(
                "the legacy address layout is not supported; turn off `vm.legacy_va_layout` and `setarch -L`"
                    .into(),
            ));
        }
        let is_random = kernel.randomization != Randomization::Nothing;
        let is_compat = windows.top < 1 << 32;
        let known_bits = if is_compat { kernel.compat_random_bits } else { kernel.random_bits };
        let bits = if is_random { known_bits.unwrap_or(*windows.random_bits.end()) } else { 0 };
        // Linux 6.9 widened the break's window and put a page before it, and some older ones have followed.
        let (range, is_known) = match kernel.randomization {
            Randomization::All if kernel.version >= (6, 9) => (PAGE..=windows.break_distance, true),
            Randomization::All => (0..=windows.break_distance, is_compat),
            _ => (0..=0, true),
        };
        let words = match known_bits {
            _ if !is_random => "this machine's kernel puts them, which is not at random".into(),
            Some(bits) => format!("this machine's kernel puts them, with {bits} random bits"),
            None => format!("this machine's kernel may put them, with up to {bits} random bits"),
        };
        let stack_spread = if is_random { windows.stack_spread } else { 0 };
        let mut areas = Self {
            aligns_huge_pages: kernel.aligns_huge_pages && !is_compat,
            aligns_lone_programs: kernel.version >= (6, 10),
            lowest: kernel.lowest_mapping.max(PAGE),
            words,
            ..Self::new(windows, bits, stack_spread, host.stack_limit(), Area { range, is_known })
        };
        areas.program.is_known = known_bits.is_some() || !is_random;
        areas.mappings_end.is_known = known_bits.is_some() && is_random;
        Ok(areas)
    }

    /// Those of a current kernel with its default settings.
    pub fn typical(windows: &Windows, host: &Host) -> Self {
        let break_distance = Area { range: PAGE..=windows.break_distance, is_known: true };
        let stack_limit = host.stack_limit().min(windows.top / 8);
        Self::new(windows, *windows.random_bits.start(), windows.stack_spread, stack_limit, break_distance)
    }

    fn new(windows: &Windows, bits: u8, stack_spread: u64, stack_limit: u64, break_distance: Area) -> Self {
        let (top, spread) = (windows.top, (PAGE << bits) - PAGE);
        let room = stack_limit.saturating_add(stack_spread.saturating_sub(PAGE) + STACK_GUARD);
        let end = (top - room.clamp(LEAST_STACK_ROOM, top / 6 * 5)).next_multiple_of(PAGE);
        let (program, after) = (windows.program / PAGE * PAGE, windows.program.next_multiple_of(PAGE));
        let lone_break = after..=after + break_distance.range.end() - break_distance.range.start();
        Self {
            program: Area { range: program..=program + spread, is_known: true },
            lone_break: Area { range: lone_break, ..break_distance.clone() },
            break_distance,
            mappings_end: Area { range: end.saturating_sub(spread)..=end, is_known: true },
            stack: top - stack_spread - 3 * PAGE..=top - 16,
            aligns_huge_pages: false,
            aligns_lone_programs: true,
            lowest: 64 << 10,
            words: format!("{} with default settings puts them", windows.kernel),
        }
    }
}
