//! The heap: each block is a region of its own, anywhere in the heap's window.

mod calls;
mod exact;
mod history;
mod kept;
mod program_break;
mod redzones;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use surely_machine::{Address, Base, Content, Fault, Memory, Stop, Usage, Value};
use surely_model::ReasonKind;

pub(crate) use self::history::Family;
use self::history::History;
use self::kept::Kept;
use self::program_break::Break;
use crate::HeapError;
use crate::crash::{Attempt, Report, trace};
use crate::guest::layout::{Request, is_block};
use crate::guest::{Guest, Operations, ZERO, fill_holes};

pub(crate) use self::calls::{Allocator, Demand};

/// What an allocator rounds sizes up to.
pub(crate) const GRAIN: u64 = 16;
/// From this size on, glibc may give a block a mapping of its own, and return free memory to the system.
const LARGE: u64 = 128 << 10;
/// The most that glibc adds to a block's size.
const OVERHEAD: u64 = 32;
/// What the allocator may hold beyond twice the bytes that were ever live at once.
const ARENA_SLACK: u64 = 1 << 20;
/// What is left of glibc's first arena after a program that is taken to have kept within it.
const SPARE: u64 = 16 << 10;

#[derive(Clone, Debug, Default)]
pub(crate) struct Heap {
    live_blocks: u64,
    live_bytes: u64,
    /// The blocks that were freed since the last allocation, and can still be read. They are few, as `slack` is small.
    just_freed: Vec<Base>,
    /// The most free bytes that may lie side by side in the real allocator's arena.
    slack: u64,
    /// Its region stays for good, since the allocator's arena does.
    first: Option<Base>,
    /// The most allocations that any run has asked for.
    attempts: u64,
    program_break: Break,
    /// Empty, unless the settings ask for it.
    pub history: History,
    /// What has ended the path.
    pub error: Option<HeapError>,
}

impl Heap {
    /// All else is the same in two paths that can merge.
    pub fn merge(&mut self, other: &Self) {
        self.attempts = self.attempts.max(other.attempts);
        self.slack = self.slack.max(other.slack);
        self.program_break = self.program_break.max(other.program_break);
    }

    pub(super) fn is_in_use(&self) -> bool {
        self.first.is_some()
    }

    /// Whether all blocks that there have been fit, with room to spare, in what glibc first takes from the system.
    pub(super) fn is_small(&self) -> bool {
        self.live_bytes + OVERHEAD * self.live_blocks + self.slack + SPARE < LARGE
    }

    /// How many bytes are sure to be mapped after one of glibc's live blocks.
    pub(super) fn margin(&self, memory: &Memory, block: Base) -> u64 {
        match memory.regions().live_block(block) {
            Some(_) if self.is_small() => SPARE / 2,
            // The arena ends with a free chunk.
            Some(..LARGE) => GRAIN,
            _ => 0,
        }
    }

    fn replace(&mut self, guest: &mut Guest, old: Base, size: Value) -> Result<Base, Stop> {
        let (old_size, size) =
            (guest.machine.memory.regions().block_size(old).unwrap_or(ZERO), granted(guest, size));
        let kept = Kept::of(guest, old_size, size)?;
        let request = self.decide_request(guest, size, 1)?;
        self.move_block(guest, old, request, size, kept)
    }

    fn move_block(
        &mut self,
        guest: &mut Guest,
        old: Base,
        mut request: Request,
        size: Value,
        kept: Kept,
    ) -> Result<Base, Stop> {
        let greatest = guest.machine.memory.regions().live_block(old).unwrap_or(0);
        // The old block is released first, since the new one may have its address.
        guest.linux.layout.release_block(guest.world, &mut guest.space.placed, old, self.live_bytes);
        request.live -= if request.is_large { 0 } else { rounded(greatest) };
        let new = self.place_block(guest, &request, size, Content::Unwritten)?;
        kept.copy(guest, old, new)?;
        self.forget_block(guest, old, greatest);
        self.poison(guest, old);
        Ok(new)
    }

    /// Makes the pointers into a freed block point into its replacement, if the program has found that `realloc`
    /// left it in place. It may then go on using them, as glibc itself does.
    pub fn follow_realloc(&mut self, guest: &mut Guest, old: Base) -> Result<Option<Base>, Stop> {
        let (world, Some(new)) = (guest.world, guest.machine.memory.regions().replacement(old)) else {
            return Ok(None);
        };
        let has_moved = world.not_equal(world.width, Value::Pointer(old, 0), Value::Pointer(new, 0));
        let (constraints, budget) = (&guest.machine.constraints, guest.engine.budget);
        if guest.engine.solver.assume(constraints, world.term(has_moved, 1), budget)?.is_some() {
            return Ok(None);
        }
        guest.machine.memory.pages.set_replaced(world, new, None);
        // With no region left to move, only the pointers change.
        guest.machine.memory.pages.remove(old);
        guest.machine.rebase(world, old, new);
        self.poison(guest, old);
        Ok(Some(new))
    }

    /// A block that has at least the demand's alignment, and the one that `malloc` promises.
    pub fn allocate(&mut self, guest: &mut Guest, demand: Demand) -> Result<Base, Stop> {
        let size = granted(guest, demand.size);
        let request = self.decide_request(guest, size, demand.alignment)?;
        self.place_block(guest, &request, size, demand.content)
    }

    /// The error that the machine's [`Fault::Block`] is, unless the access can start again.
    pub fn judge_fault(&mut self, guest: &mut Guest) -> Result<Option<HeapError>, Stop> {
        let error = match guest.machine.block_fault() {
            Some((block, _)) if self.follow_realloc(guest, block)?.is_some() => return Ok(None),
            Some((block, usage)) if guest.machine.memory.regions().live_block(block).is_some() => {
                HeapError::OutOfBounds(usage)
            }
            Some((_, usage)) => HeapError::UseAfterFree(usage),
            None => HeapError::StrayAccess,
        };
        let error = *self.error.get_or_insert(error);
        let access = match error {
            HeapError::DoubleFree | HeapError::BadFree => {
                guest.argument(0)?.as_address().and_then(|it| self.history.release_of(it))
            }
            _ => Attempt::last(guest).map(|it| {
                (it, guest.machine.block_fault().and_then(|(block, _)| self.history.object(block)))
            }),
        };
        let kind = error.kind(guest.machine.last_access().map_or(Usage::Read, |(_, usage)| usage));
        guest.lifecycle.death.report = Some(Report { kind, message: None, access }.into());
        Ok(Some(error))
    }

    /// Makes all the decisions that an allocation needs.
    fn decide_request(&self, guest: &mut Guest, size: Value, alignment: u64) -> Result<Request, Stop> {
        let (world, live) = (guest.world, self.live_bytes);
        if guest.linux.script().seeks_heap_error() && is_tuned(&guest.linux.settings.env) {
            return Err(ReasonKind::TunedAllocator.into());
        }
        let room = guest.linux.layout.most_allocated().saturating_sub(live.saturating_add(alignment));
        if !guest.is_less(size, room)? {
            return Err(out_of_room(guest));
        }
        let is_large = !guest.is_less(size, LARGE)? || alignment >= LARGE;
        let greatest = guest.greatest(size)?;
        // The premises about a block hold on other paths too, where its size may be anything.
        let exact_extent = size.as_number().is_none().then(|| {
            let is_possible = world.less_or_equal(world.width, size, greatest);
            let size = world.select(world.width, is_possible, size, ZERO);
            world.term(world.offset(size, 1), world.width)
        });
        let alignment = alignment.max(guest.linux.layout.block_alignment);
        // One more byte, since no block starts where another ends.
        Ok(Request { extent: greatest + 1, exact_extent, alignment, is_large, live })
    }

    fn place_block(
        &mut self,
        guest: &mut Guest,
        request: &Request,
        size: Value,
        content: Content,
    ) -> Result<Base, Stop> {
        let base = guest.linux.layout.block(guest.world, &mut guest.space.placed, request);
        let base = base.ok_or_else(|| out_of_room(guest))?;
        guest.machine.note_placement(guest.world, base);
        if is_strict(guest) {
            guest.machine.keep_to_blocks();
        }
        self.poison_freed(guest);
        if request.is_large {
            fill_holes(guest);
        }
        let memory = &mut guest.machine.memory;
        memory.allocate(guest.world, base, size, request.extent - 1, content.clone());
        self.live_blocks += 1;
        self.live_bytes += rounded(request.extent - 1);
        self.slack += if request.alignment > GRAIN { request.alignment + OVERHEAD } else { 0 };
        memory.redzone = memory.redzone.max(2 * self.live_bytes + ARENA_SLACK);
        self.note_arena_use(guest);
        self.first.get_or_insert(base);
        if guest.linux.settings.keeps_history {
            self.history.note_allocated(base, size, trace(guest));
        }
        if guest.linux.has_asan() {
            redzones::open(guest, base, size, request.extent - 1, &content);
        }
        Ok(base)
    }

    /// The block that a pointer is the start of, or `None` for the null pointer.
    pub fn live_block(&mut self, guest: &mut Guest, pointer: Value) -> Result<Option<Base>, Stop> {
        if guest.is_null(pointer)? {
            return Ok(None);
        }
        let error = match guest.machine.pointer(guest.engine, pointer) {
            Ok(Address { base, offset: 0 }) if guest.machine.memory.regions().live_block(base).is_some() => {
                return Ok(Some(base));
            }
            Ok(Address { base, offset: 0 }) if is_block(guest.world, base) => {
                match self.follow_realloc(guest, base)? {
                    None => HeapError::DoubleFree,
                    new => return Ok(new),
                }
            }
            Ok(_) | Err(Stop::Fault(Fault::Memory | Fault::Block)) => HeapError::BadFree,
            Err(stop) => return Err(stop),
        };
        self.error = Some(error);
        Err(Fault::Block.into())
    }

    /// Frees a live block.
    pub fn release(&mut self, guest: &mut Guest, block: Base) {
        let greatest = guest.machine.memory.regions().live_block(block).unwrap_or(0);
        self.release_known(guest, block, greatest);
    }

    #[inline]
    fn release_known(&mut self, guest: &mut Guest, block: Base, greatest: u64) {
        guest.linux.layout.release_block(guest.world, &mut guest.space.placed, block, self.live_bytes);
        self.forget_block(guest, block, greatest);
        self.note_arena_use(guest);
        // musl may unmap even the smallest block.
        if self.slack < LARGE && !guest.linux.is_musl && !is_strict(guest) {
            let size = guest.machine.memory.regions().block_size(block).unwrap_or(ZERO);
            guest.machine.memory.retire(block, size, greatest);
            self.just_freed.push(block);
        } else {
            self.poison(guest, block);
            self.poison_freed(guest);
        }
    }

    /// Takes a block with this greatest size off the books.
    fn forget_block(&mut self, guest: &mut Guest, block: Base, greatest: u64) {
        if guest.linux.has_asan() {
            redzones::close(guest, block, greatest);
        }
        if guest.linux.settings.keeps_history {
            self.history.note_freed(block, greatest, trace(guest));
            while let Some(old) = self.history.evict() {
                guest.machine.memory.pages.remove(old.shadow());
            }
        }
        self.live_blocks -= 1;
        self.live_bytes -= rounded(greatest);
        self.slack += greatest + OVERHEAD;
    }

    #[inline]
    fn poison_freed(&mut self, guest: &mut Guest) {
        while let Some(freed) = self.just_freed.pop() {
            self.poison(guest, freed);
        }
    }

    /// Makes every access to a freed block an error.
    #[inline]
    fn poison(&self, guest: &mut Guest, block: Base) {
        if self.first == Some(block) {
            guest.machine.memory.retire(block, ZERO, 0);
        } else {
            guest.machine.memory.pages.remove(block);
        }
    }
}

/// Whether every access outside a live block is an error, even one that the real allocator lets pass.
fn is_strict(guest: &Guest) -> bool {
    guest.linux.script().seeks_heap_error() || guest.linux.has_asan()
}

/// The size that a request gets. AddressSanitizer has no empty blocks.
fn granted(guest: &Guest, size: Value) -> Value {
    if guest.linux.has_asan() { guest.world.greater(guest.world.width, size, Value::Number(1)) } else { size }
}

/// The bytes that a block counts for while it is live.
fn rounded(size: u64) -> u64 {
    (size + 1).next_multiple_of(GRAIN)
}

fn out_of_room(guest: &Guest) -> Stop {
    ReasonKind::LargeAllocation { mebibytes: guest.linux.layout.most_allocated() >> 20 }.into()
}

/// Whether an environment changes where glibc's blocks lie, what they hold, or when they are unmapped.
pub(crate) fn is_tuned(environment: &BTreeMap<OsString, OsString>) -> bool {
    const VARIABLES: [&str; 5] = [
        "MALLOC_PERTURB_",
        "MALLOC_MMAP_THRESHOLD_",
        "MALLOC_MMAP_MAX_",
        "MALLOC_TRIM_THRESHOLD_",
        "MALLOC_TOP_PAD_",
    ];
    environment.iter().any(|(name, value)| {
        VARIABLES.iter().any(|variable| name == variable)
            || name == "GLIBC_TUNABLES" && memchr::memmem::find(value.as_bytes(), b"glibc.malloc.").is_some()
    })
}
