//! The model of the `malloc` family: each block is a region of its own, anywhere in the heap's window.

mod program_break;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use imbl::{OrdMap, Vector};
use surely_ir::{BinaryOp, mask};
use surely_machine::{
    Access, Address, Base, Content, Fault, Origin, PAGE, Quantity, Segment, Stop, Usage, Value,
};
use surely_model::{ReasonKind, Source};
use surely_term::Domain;

use self::program_break::Break;
use super::{EINVAL, NULL};
use crate::guest::layout::{Request, is_block};
use crate::guest::{Guest, Phase, fill_holes, is_surely_refused};

/// What an allocator rounds sizes up to.
const GRAIN: u64 = 16;
/// From this size on, glibc may give a block a mapping of its own, and return free memory to the system.
const LARGE: u64 = 128 << 10;
/// The most that glibc adds to a block's size.
const OVERHEAD: u64 = 32;
/// What the allocator may hold beyond twice the bytes that were ever live at once.
const ARENA_SLACK: u64 = 1 << 20;
/// What is left of glibc's first arena after a program that is taken to have kept within it.
const SPARE: u64 = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Allocator {
    Malloc,
    Calloc,
    Realloc,
    Free,
    Memalign,
    PosixMemalign,
    Valloc,
    Pvalloc,
    Mallopt,
    Trim,
    /// `brk` or `sbrk`.
    Break,
    /// A function that would look into the real allocator's records.
    Unsupported,
}

/// A misuse of the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeapError {
    /// An access that missed the live block that its pointer came from.
    OutOfBounds(Usage),
    /// An access to a block that was freed.
    UseAfterFree(Usage),
    /// An access through a forged pointer, between the blocks.
    StrayAccess,
    /// A block was freed again.
    DoubleFree,
    /// Something was freed that never was a block.
    BadFree,
}

impl std::fmt::Display for HeapError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::OutOfBounds(Usage::Write) => "a write outside a heap block",
            Self::OutOfBounds(_) => "a read outside a heap block",
            Self::UseAfterFree(Usage::Write) => "a write to a freed block",
            Self::UseAfterFree(_) => "a read of a freed block",
            Self::StrayAccess => "an access between heap blocks",
            Self::DoubleFree => "a second free of a block",
            Self::BadFree => "a free of something that is no block",
        })
    }
}

impl From<HeapError> for ReasonKind {
    fn from(error: HeapError) -> Self {
        Self::AfterHeapError(error.to_string())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Heap {
    /// The greatest size of each live block.
    live: OrdMap<Base, u64>,
    live_bytes: u64,
    /// The blocks that were freed since the last allocation, and can still be read.
    just_freed: Vector<Base>,
    /// For each live block that `realloc` has made, the one that it replaced.
    replaced: OrdMap<Base, Base>,
    /// The most free bytes that may lie side by side in the real allocator's arena.
    slack: u64,
    /// Its region stays for good, since the allocator's arena does.
    first: Option<Base>,
    /// The most allocations that any run has asked for.
    attempts: u64,
    program_break: Break,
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
        self.live_bytes + OVERHEAD * self.live.len() as u64 + self.slack + SPARE < LARGE
    }

    /// How many bytes are sure to be mapped after one of glibc's live blocks.
    pub(super) fn margin(&self, block: Base) -> u64 {
        match self.live.get(&block) {
            Some(_) if self.is_small() => SPARE / 2,
            // The arena ends with a free chunk.
            Some(..LARGE) => GRAIN,
            _ => 0,
        }
    }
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

/// A call that asks for a block.
struct Demand {
    size: Value,
    alignment: u64,
    content: Content,
    /// The block that it replaces.
    old: Option<Base>,
}

impl Heap {
    /// Stands in for the function that is about to start.
    pub fn stand_in(&mut self, guest: &mut Guest, function: Allocator) -> Result<(), Stop> {
        let (back, first) = (guest.return_address()?, guest.argument(0)?);
        let result = match function {
            Allocator::Free => {
                if let Some(block) = self.live_block(guest, first)? {
                    self.release(guest, block);
                }
                guest.finish_void_call(back);
                return Ok(());
            }
            Allocator::Mallopt => return self.tune(guest, first),
            Allocator::Trim => {
                self.allow_unmapping(guest);
                // Whether any memory went back to the system.
                Some(guest.world.unspecified("trim", &[guest.machine.steps()], 1, Domain::full(1)))
            }
            Allocator::Break => return self.use_break(guest),
            Allocator::Realloc => self.reallocate(guest, first)?,
            Allocator::PosixMemalign => self.posix_memalign(guest, first)?,
            _ => {
                let demand = demand_of(guest, function, first)?;
                self.grant(guest, demand)?
            }
        };
        match result {
            Some(result) => guest.finish_call(back, result),
            None => refuse(guest, function)?,
        }
        Ok(())
    }

    fn tune(&mut self, guest: &mut Guest, parameter: Value) -> Result<(), Stop> {
        const MMAP_THRESHOLD: i32 = -3;
        const PERTURB: i32 = -6;
        if [MMAP_THRESHOLD, PERTURB].contains(&guest.int(parameter)?) {
            return Err(ReasonKind::Mallopt.into());
        }
        self.allow_unmapping(guest);
        guest.machine.pass_hook();
        Ok(())
    }

    /// From now on, any freed block may be unmapped.
    fn allow_unmapping(&mut self, guest: &mut Guest) {
        self.slack += LARGE;
        self.note_arena_use(guest);
        self.poison_freed(guest);
    }

    fn posix_memalign(&mut self, guest: &mut Guest, destination: Value) -> Result<Option<Value>, Stop> {
        let (alignment, size) = (guest.argument(1)?, guest.argument(2)?);
        let (alignment, word) = (guest.number(alignment)?, guest.world.word());
        if !alignment.is_power_of_two() || alignment < word.into() {
            return Ok(Some(Value::Number(EINVAL)));
        }
        if self.is_denied(guest, size)? {
            return Ok(None);
        }
        let destination = guest.buffer(destination, Value::Number(word.into()), Usage::Write)?;
        let block = self.fulfil(guest, Demand { alignment, ..plain_demand(size) })?;
        guest.write(destination, word, block);
        Ok(Some(NULL))
    }

    fn reallocate(&mut self, guest: &mut Guest, pointer: Value) -> Result<Option<Value>, Stop> {
        let (old, size) = (self.live_block(guest, pointer)?, guest.argument(1)?);
        // For a size of zero, musl keeps an empty block.
        if let Some(old) = old.filter(|_| !guest.linux.is_musl)
            && guest.is_null(size)?
        {
            self.release(guest, old);
            return Ok(Some(NULL));
        }
        let is_c_librarys = guest.is_called_by_c_library()?;
        let new = self.grant(guest, Demand { old, ..plain_demand(size) })?;
        if let (Some(old), Some(Value::Pointer(new, _)), true) = (old, new, is_c_librarys) {
            guest.machine.presume_moved(old, new);
        }
        Ok(new)
    }

    fn grant(&mut self, guest: &mut Guest, demand: Demand) -> Result<Option<Value>, Stop> {
        if self.is_denied(guest, demand.size)? { Ok(None) } else { self.fulfil(guest, demand).map(Some) }
    }

    /// Whether no allocator grants a size, or these are the runs in which the call fails.
    fn is_denied(&mut self, guest: &mut Guest, size: Value) -> Result<bool, Stop> {
        if guest.compare(Value::Number(mask(guest.world.width - 1)), BinaryOp::Less, size)?
            || is_surely_refused(guest, size, true)?
        {
            return Ok(true);
        }
        let fails = self.allocation_fails(guest)?;
        self.attempts += u64::from(fails);
        Ok(fails)
    }

    fn fulfil(
        &mut self,
        guest: &mut Guest,
        Demand { size, alignment, content, old }: Demand,
    ) -> Result<Value, Stop> {
        let block = match old {
            Some(old) => self.replace(guest, old, size)?,
            None => self.allocate(guest, size, alignment, content)?,
        };
        self.attempts += 1;
        Ok(Value::Pointer(block, 0))
    }

    fn allocation_fails(&self, guest: &mut Guest) -> Result<bool, Stop> {
        let (stances, attempt) = (&guest.linux.settings.stances, self.attempts);
        if !stances.is_on(Source::Faults) || guest.lifecycle.phase != Phase::Running {
            return Ok(false);
        }
        let origin = Origin::new(Source::Faults, Quantity::Failure("malloc")).at(&[attempt]);
        let fails = guest.world.draw(origin, 1, Domain::full(1));
        guest.decide(fails)
    }

    fn replace(&mut self, guest: &mut Guest, old: Base, size: Value) -> Result<Base, Stop> {
        let old_size = guest.machine.memory.block_size(old).unwrap_or(NULL);
        let kept = if guest.compare(old_size, BinaryOp::Less, size)? { old_size } else { size };
        let kept = guest.number(kept)?;
        let request = self.decide_request(guest, size, 1)?;
        // The old block is released first, since the new one may have its address.
        guest.world.bases.release(&mut guest.space.placed.history, old);
        let new = self.place_block(guest, &request, size, Content::Unwritten)?;
        guest.machine.memory.copy_block(guest.engine, old, new, kept)?;
        self.forget_block(old);
        self.poison(guest, old);
        self.replaced.insert(new, old);
        Ok(new)
    }

    /// Makes the pointers into a freed block point into its replacement, if the program has found that `realloc`
    /// left it in place. It may then go on using them, as glibc itself does.
    pub fn follow_realloc(&mut self, guest: &mut Guest, old: Base) -> Result<Option<Base>, Stop> {
        let (world, replaced) = (guest.world, &mut self.replaced);
        let Some((&new, _)) = replaced.iter().find(|&(_, &block)| block == old) else { return Ok(None) };
        let has_moved =
            world.binary(BinaryOp::NotEqual, world.width, Value::Pointer(old, 0), Value::Pointer(new, 0));
        let (constraints, budget) = (&guest.machine.constraints, guest.engine.budget);
        if guest.engine.solver.assume(constraints, world.term(has_moved, 1), budget)?.is_some() {
            return Ok(None);
        }
        replaced.remove(&new);
        // With no region left to move, only the pointers change.
        guest.machine.memory.remove(old);
        guest.machine.rebase(world, old, new);
        self.poison(guest, old);
        Ok(Some(new))
    }

    /// A block that has at least this alignment, and the one that `malloc` promises.
    pub fn allocate(
        &mut self,
        guest: &mut Guest,
        size: Value,
        alignment: u64,
        content: Content,
    ) -> Result<Base, Stop> {
        let request = self.decide_request(guest, size, alignment)?;
        self.place_block(guest, &request, size, content)
    }

    /// The error that the machine's [`Fault::Block`] is, unless the access can start again.
    pub fn judge_fault(&mut self, guest: &mut Guest) -> Result<Option<HeapError>, Stop> {
        let error = match guest.machine.block_fault() {
            Some((block, _)) if self.follow_realloc(guest, block)?.is_some() => return Ok(None),
            Some((block, usage)) if self.live.contains_key(&block) => HeapError::OutOfBounds(usage),
            Some((_, usage)) => HeapError::UseAfterFree(usage),
            None => HeapError::StrayAccess,
        };
        Ok(Some(*self.error.get_or_insert(error)))
    }

    /// Makes all the decisions that an allocation needs.
    fn decide_request(&self, guest: &mut Guest, size: Value, alignment: u64) -> Result<Request, Stop> {
        let (world, live) = (guest.world, self.live_bytes);
        if guest.linux.script().seeks_heap_error() && is_tuned(&guest.linux.settings.env) {
            return Err(ReasonKind::TunedAllocator.into());
        }
        let room = guest.linux.layout.most_allocated().saturating_sub(live.saturating_add(alignment));
        if !guest.compare(size, BinaryOp::Less, Value::Number(room))? {
            return Err(out_of_room(guest));
        }
        let is_large = !guest.compare(size, BinaryOp::Less, Value::Number(LARGE))? || alignment >= LARGE;
        let greatest = guest.greatest(size)?;
        // The premises about a block hold on other paths too, where its size may be anything.
        let exact_extent = size.as_number().is_none().then(|| {
            let is_possible = world.binary(BinaryOp::LessOrEqual, world.width, size, Value::Number(greatest));
            world.term(
                world.offset(world.select(world.width, is_possible, size, Value::Number(0)), 1),
                world.width,
            )
        });
        // One more byte, since no block starts where another ends.
        Ok(Request {
            extent: greatest + 1,
            exact_extent,
            alignment: alignment.max(guest.linux.block_alignment()),
            is_large,
            live,
        })
    }

    fn place_block(
        &mut self,
        guest: &mut Guest,
        request: &Request,
        size: Value,
        content: Content,
    ) -> Result<Base, Stop> {
        let base = guest
            .linux
            .layout
            .block(guest.world, &mut guest.space.placed, request)
            .ok_or_else(|| out_of_room(guest))?;
        guest.machine.note_placement(guest.world, base);
        if guest.linux.settings.script.seeks_heap_error() {
            guest.machine.keep_to_blocks();
        }
        self.poison_freed(guest);
        if request.is_large {
            fill_holes(guest);
        }
        let memory = &mut guest.machine.memory;
        memory.allocate(base, size, Segment::new(0..request.extent - 1, Access::DATA, content));
        self.live.insert(base, request.extent - 1);
        self.live_bytes += request.extent.next_multiple_of(GRAIN);
        self.slack += if request.alignment > GRAIN { request.alignment + OVERHEAD } else { 0 };
        memory.redzone = memory.redzone.max(2 * self.live_bytes + ARENA_SLACK);
        self.note_arena_use(guest);
        self.first.get_or_insert(base);
        Ok(base)
    }

    /// The block that a pointer is the start of, or `None` for the null pointer.
    pub fn live_block(&mut self, guest: &mut Guest, pointer: Value) -> Result<Option<Base>, Stop> {
        if guest.is_null(pointer)? {
            return Ok(None);
        }
        let error = match guest.machine.pointer(guest.engine, pointer) {
            Ok(Address { base, offset: 0 }) if self.live.contains_key(&base) => {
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

    pub fn release(&mut self, guest: &mut Guest, block: Base) {
        guest.world.bases.release(&mut guest.space.placed.history, block);
        let greatest = self.forget_block(block);
        self.note_arena_use(guest);
        // musl may unmap even the smallest block.
        let stays_mapped = self.slack < LARGE && !guest.linux.is_musl;
        match guest.machine.memory.block_size(block) {
            Some(size) if stays_mapped && !guest.linux.settings.script.seeks_heap_error() => {
                guest.machine.memory.allocate(
                    block,
                    size,
                    Segment::new(0..greatest, Access::READ, Content::Unwritten),
                );
                self.just_freed.push_back(block);
            }
            _ => {
                self.poison(guest, block);
                self.poison_freed(guest);
            }
        }
    }

    /// Takes a block off the books, and returns its greatest size.
    fn forget_block(&mut self, block: Base) -> u64 {
        let greatest = self.live.remove(&block).unwrap_or(0);
        self.replaced.remove(&block);
        self.live_bytes -= (greatest + 1).next_multiple_of(GRAIN);
        self.slack += greatest + OVERHEAD;
        greatest
    }

    fn poison_freed(&mut self, guest: &mut Guest) {
        for freed in std::mem::take(&mut self.just_freed) {
            self.poison(guest, freed);
        }
    }

    /// Makes every access to a freed block an error.
    fn poison(&self, guest: &mut Guest, block: Base) {
        if self.first == Some(block) {
            guest.machine.memory.allocate(
                block,
                Value::Number(0),
                Segment::new(0..0, Access::default(), Content::Zero),
            );
        } else {
            guest.machine.memory.remove(block);
        }
    }
}

/// Has the real function fail and set `errno`, by asking it for more than there can be. It does that
/// before it looks at any block.
fn refuse(guest: &mut Guest, function: Allocator) -> Result<(), Stop> {
    let size = match function {
        Allocator::Calloc | Allocator::Realloc | Allocator::Memalign => 1,
        Allocator::PosixMemalign => 2,
        _ => 0,
    };
    match function {
        Allocator::Calloc => guest.set_argument(0, Value::Number(1))?,
        Allocator::Realloc => guest.set_argument(0, NULL)?,
        _ => {}
    }
    guest.set_argument(size, Value::Number(mask(guest.world.width)))?;
    guest.machine.pass_hook();
    Ok(())
}

fn plain_demand(size: Value) -> Demand {
    Demand { size, alignment: 1, content: Content::Unwritten, old: None }
}

fn demand_of(guest: &mut Guest, function: Allocator, first: Value) -> Result<Demand, Stop> {
    let (world, absurd) = (guest.world, Value::Number(mask(guest.world.width)));
    let operate = |op, left, right| world.binary(op, world.width, left, right);
    Ok(match function {
        Allocator::Malloc => plain_demand(first),
        Allocator::Calloc => {
            let second = guest.argument(1)?;
            let fits = guest.is_null(operate(BinaryOp::MultiplyHigh, first, second))?;
            let size = if fits { operate(BinaryOp::Multiply, first, second) } else { absurd };
            Demand { content: Content::Zero, ..plain_demand(size) }
        }
        Allocator::Memalign => match (guest.number(first)?, guest.argument(1)?) {
            (alignment, size) if alignment.is_power_of_two() => Demand { alignment, ..plain_demand(size) },
            _ => return Err(ReasonKind::OddAlignment.into()),
        },
        Allocator::Valloc => Demand { alignment: PAGE, ..plain_demand(first) },
        Allocator::Pvalloc => {
            let size = guest.number(first)?.min(mask(world.width) - PAGE).next_multiple_of(PAGE);
            Demand { alignment: PAGE, ..plain_demand(Value::Number(size)) }
        }
        _ => return Err(ReasonKind::AllocatorRecords.into()),
    })
}

fn out_of_room(guest: &Guest) -> Stop {
    ReasonKind::LargeAllocation { mebibytes: guest.linux.layout.most_allocated() >> 20 }.into()
}
