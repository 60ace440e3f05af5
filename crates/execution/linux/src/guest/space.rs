//! What is known of a process's address space, beyond what the machine's memory holds.

use std::ops::Range;

use imbl::{OrdMap, OrdSet};
use surely_machine::{Address, Base, Span, Stop, Value};

use super::Guest;
use super::layout::Placements;
use super::stack::{Array, Reach};
use crate::Linux;
use crate::startup::exec::Loading;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AddressSpace {
    /// What is added to a link-time address of the problem's file, once that is mapped.
    pub subject_base: Value,
    /// Where the link-time address zero lies, for each file with code by its id.
    pub files: OrdMap<usize, Address>,
    /// Where the [stubs](super::Stub) start.
    pub stubs: Address,
    pub placed: Placements,
    pub is_stack_settled: bool,
    pub reach: Reach,
    pub array: Array,
    /// Whether the program has met the environment on the stack, and not by asking for a variable.
    pub has_env_luck: bool,
    /// The base of the break, and how far it has grown.
    pub program_break: (Base, u64),
    /// Parts of mappings that were unmapped, and that the next mapping may fill.
    pub holes: Vec<(Base, Range<u64>)>,
    /// The regions with a mapping that is shared, or of a file.
    pub backed: OrdSet<Base>,
    /// Those with a shared mapping of a file that was opened only for reading.
    pub sealed: OrdSet<Base>,
    /// Whether it has ever had a mapping that a child could write to.
    pub has_shared_mapping: bool,
    /// Whether it has ever had several threads.
    pub has_threads: bool,
    /// Where glibc counts those.
    pub thread_count: Option<Span>,
    /// The region of the dynamic loader, unless that is the C library too.
    pub loader: Option<Base>,
    /// The id of its program's file, if a process of the run has executed that.
    pub helper: Option<usize>,
}

impl AddressSpace {
    /// That of a program that has just been loaded.
    pub fn new(linux: &Linux, mut placed: Placements, loading: &Loading, reach: Reach) -> Self {
        let world = linux.world();
        Self {
            subject_base: world.offset(loading.origin.into(), 0),
            files: loading.files.clone(),
            stubs: loading.stubs,
            program_break: (linux.layout.program_break(world, &mut placed), 0),
            placed,
            is_stack_settled: false,
            reach,
            array: if linux.settings.env_unset { Array::Complete } else { Array::Unwatched },
            has_env_luck: false,
            holes: Vec::new(),
            backed: OrdSet::new(),
            sealed: OrdSet::new(),
            has_shared_mapping: false,
            has_threads: false,
            thread_count: None,
            loader: loading
                .start
                .loader
                .as_address()
                .map(|it| it.base)
                .filter(|&it| it != Base::ABSOLUTE && !linux.is_musl),
            helper: None,
        }
    }
}

/// Whether this machine never gives a process so many bytes at once, of memory or else of addresses.
pub fn is_surely_refused(guest: &mut Guest, length: Value, is_memory: bool) -> Result<bool, Stop> {
    let (host, addresses) = (&guest.linux.settings.host, guest.linux.abi.windows.top);
    let (most, fact) = host.most_at_once(is_memory);
    let is_refused = guest.is_less(most.min(addresses), length)?;
    if is_refused && most < addresses {
        guest.linux.rely_on(fact);
    }
    Ok(is_refused)
}

/// After a new mapping, nobody knows what is where parts of older ones were unmapped.
pub fn fill_holes(guest: &mut Guest) {
    for (base, hole) in std::mem::take(&mut guest.space.holes) {
        if guest.machine.memory.regions().has_segments(base) {
            guest.machine.memory.map_unmodelled(guest.world, base, hole);
        }
    }
}
