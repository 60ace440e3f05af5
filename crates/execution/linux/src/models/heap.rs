//! The model of the `malloc` family: each block is a region of its own, anywhere in the heap's window.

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

use super::program_break::Break;
use super::{EINVAL, NULL};
use crate::layout::{Request, is_block};
use crate::process::Phase;
use crate::task::Task;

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
    pub(super) program_break: Break,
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

impl Task<'_, '_> {
    /// Stands in for the function that is about to start.
    pub fn allocator(&mut self, function: Allocator) -> Result<(), Stop> {
        let (back, first) = (self.return_address()?, self.argument(0)?);
        let result = match function {
            Allocator::Free => {
                if let Some(block) = self.live_block(first)? {
                    self.release(block);
                }
                self.finish_void_call(back);
                return Ok(());
            }
            Allocator::Mallopt => return self.tune(first),
            Allocator::Trim => {
                self.allow_unmapping();
                // Whether any memory went back to the system.
                Some(self.world.unspecified("trim", &[self.machine.steps()], 1, Domain::full(1)))
            }
            Allocator::Break => return self.use_break(),
            Allocator::Realloc => self.reallocate(first)?,
            Allocator::PosixMemalign => self.posix_memalign(first)?,
            _ => {
                let demand = self.demand(function, first)?;
                self.grant(demand)?
            }
        };
        match result {
            Some(result) => self.finish_call(back, result),
            None => self.refuse(function)?,
        }
        Ok(())
    }

    fn tune(&mut self, parameter: Value) -> Result<(), Stop> {
        const MMAP_THRESHOLD: i32 = -3;
        const PERTURB: i32 = -6;
        if [MMAP_THRESHOLD, PERTURB].contains(&self.int(parameter)?) {
            return Err(ReasonKind::Mallopt.into());
        }
        self.allow_unmapping();
        self.machine.pass_hook();
        Ok(())
    }

    /// From now on, any freed block may be unmapped.
    fn allow_unmapping(&mut self) {
        self.process.heap.slack += LARGE;
        self.note_arena_use();
        self.bury_freed();
    }

    /// Has the real function fail and set `errno`, by asking it for more than there can be. It does that
    /// before it looks at any block.
    fn refuse(&mut self, function: Allocator) -> Result<(), Stop> {
        let size = match function {
            Allocator::Calloc | Allocator::Realloc | Allocator::Memalign => 1,
            Allocator::PosixMemalign => 2,
            _ => 0,
        };
        match function {
            Allocator::Calloc => self.set_argument(0, Value::Number(1))?,
            Allocator::Realloc => self.set_argument(0, NULL)?,
            _ => {}
        }
        self.set_argument(size, Value::Number(mask(self.world.width)))?;
        self.machine.pass_hook();
        Ok(())
    }

    fn plain_demand(&self, size: Value) -> Demand {
        Demand { size, alignment: 1, content: Content::Unwritten, old: None }
    }

    fn demand(&mut self, function: Allocator, first: Value) -> Result<Demand, Stop> {
        let (world, absurd) = (self.world, Value::Number(mask(self.world.width)));
        let operate = |op, left, right| world.binary(op, world.width, left, right);
        Ok(match function {
            Allocator::Malloc => self.plain_demand(first),
            Allocator::Calloc => {
                let second = self.argument(1)?;
                let fits = self.is_null(operate(BinaryOp::MultiplyHigh, first, second))?;
                let size = if fits { operate(BinaryOp::Multiply, first, second) } else { absurd };
                Demand { content: Content::Zero, ..self.plain_demand(size) }
            }
            Allocator::Memalign => match (self.number(first)?, self.argument(1)?) {
                (alignment, size) if alignment.is_power_of_two() => {
                    Demand { alignment, ..self.plain_demand(size) }
                }
                _ => return Err(ReasonKind::OddAlignment.into()),
            },
            Allocator::Valloc => Demand { alignment: PAGE, ..self.plain_demand(first) },
            Allocator::Pvalloc => {
                let size = self.number(first)?.min(mask(world.width) - PAGE).next_multiple_of(PAGE);
                Demand { alignment: PAGE, ..self.plain_demand(Value::Number(size)) }
            }
            _ => return Err(ReasonKind::AllocatorRecords.into()),
        })
    }

    fn posix_memalign(&mut self, destination: Value) -> Result<Option<Value>, Stop> {
        let (alignment, size) = (self.argument(1)?, self.argument(2)?);
        let (alignment, word) = (self.number(alignment)?, self.world.word());
        if !alignment.is_power_of_two() || alignment < word.into() {
            return Ok(Some(Value::Number(EINVAL)));
        }
        if self.is_denied(size)? {
            return Ok(None);
        }
        let destination = self.buffer(destination, Value::Number(word.into()), Usage::Write)?;
        let block = self.fulfil(Demand { alignment, ..self.plain_demand(size) })?;
        self.machine.memory.write(self.world, destination, word, block);
        Ok(Some(NULL))
    }

    fn reallocate(&mut self, pointer: Value) -> Result<Option<Value>, Stop> {
        let (old, size) = (self.live_block(pointer)?, self.argument(1)?);
        // For a size of zero, musl keeps an empty block.
        if let Some(old) = old.filter(|_| !self.linux.is_musl)
            && self.is_null(size)?
        {
            self.release(old);
            return Ok(Some(NULL));
        }
        let is_c_librarys = self.is_called_by_c_library()?;
        let new = self.grant(Demand { old, ..self.plain_demand(size) })?;
        if let (Some(old), Some(Value::Pointer(new, _)), true) = (old, new, is_c_librarys) {
            self.machine.presume_moved(old, new);
        }
        Ok(new)
    }

    fn grant(&mut self, demand: Demand) -> Result<Option<Value>, Stop> {
        if self.is_denied(demand.size)? { Ok(None) } else { self.fulfil(demand).map(Some) }
    }

    /// Whether no allocator grants a size, or these are the runs in which the call fails.
    fn is_denied(&mut self, size: Value) -> Result<bool, Stop> {
        if self.compare(Value::Number(mask(self.world.width - 1)), BinaryOp::Less, size)?
            || self.is_surely_refused(size, true)?
        {
            return Ok(true);
        }
        let fails = self.allocation_fails()?;
        self.process.heap.attempts += u64::from(fails);
        Ok(fails)
    }

    fn fulfil(&mut self, Demand { size, alignment, content, old }: Demand) -> Result<Value, Stop> {
        let block = match old {
            Some(old) => self.replace(old, size)?,
            None => self.allocate(size, alignment, content)?,
        };
        self.process.heap.attempts += 1;
        Ok(Value::Pointer(block, 0))
    }

    fn allocation_fails(&mut self) -> Result<bool, Stop> {
        let (stances, attempt) = (&self.linux.settings.stances, self.process.heap.attempts);
        if !stances.is_on(Source::Faults) || self.process.shape.phase != Phase::Running {
            return Ok(false);
        }
        let origin = Origin::new(Source::Faults, Quantity::Failure("malloc")).at(&[attempt]);
        let fails = self.world.draw(origin, 1, Domain::full(1));
        self.machine.decide(self.engine, fails)
    }

    fn replace(&mut self, old: Base, size: Value) -> Result<Base, Stop> {
        let old_size = self.machine.memory.block_size(old).unwrap_or(NULL);
        let kept = if self.compare(old_size, BinaryOp::Less, size)? { old_size } else { size };
        let kept = self.number(kept)?;
        let request = self.request(size, 1)?;
        // The old block is released first, since the new one may have its address.
        self.world.bases.release(&mut self.process.shape.space.history, old);
        let new = self.place(&request, size, Content::Unwritten)?;
        self.machine.memory.copy_block(self.engine, old, new, kept)?;
        self.forget_block(old);
        self.bury(old);
        self.process.heap.replaced.insert(new, old);
        Ok(new)
    }

    /// Makes the pointers into a freed block point into its replacement, if the program has found that `realloc`
    /// left it in place. It may then go on using them, as glibc itself does.
    pub fn follow_realloc(&mut self, old: Base) -> Result<Option<Base>, Stop> {
        let (world, replaced) = (self.world, &mut self.process.heap.replaced);
        let Some((&new, _)) = replaced.iter().find(|&(_, &block)| block == old) else { return Ok(None) };
        let has_moved =
            world.binary(BinaryOp::NotEqual, world.width, Value::Pointer(old, 0), Value::Pointer(new, 0));
        let (facts, budget) = (&self.machine.facts, self.engine.budget);
        if self.engine.solver.assume(facts, world.term(has_moved, 1), budget)?.is_some() {
            return Ok(None);
        }
        replaced.remove(&new);
        // With no region left to move, only the pointers change.
        self.machine.memory.remove(old);
        self.machine.rebase(world, old, new);
        self.bury(old);
        Ok(Some(new))
    }

    /// A block that has at least this alignment, and the one that `malloc` promises.
    pub fn allocate(&mut self, size: Value, alignment: u64, content: Content) -> Result<Base, Stop> {
        let request = self.request(size, alignment)?;
        self.place(&request, size, content)
    }

    /// What kind of error the machine's [`Fault::Block`] is.
    pub fn heap_error(&self) -> HeapError {
        let heap = &self.process.heap;
        heap.error.unwrap_or_else(|| match self.machine.block_fault() {
            Some((block, usage)) if heap.live.contains_key(&block) => HeapError::OutOfBounds(usage),
            Some((_, usage)) => HeapError::UseAfterFree(usage),
            None => HeapError::StrayAccess,
        })
    }

    /// Makes all the decisions that an allocation needs.
    fn request(&mut self, size: Value, alignment: u64) -> Result<Request, Stop> {
        let (world, live) = (self.world, self.process.heap.live_bytes);
        if self.linux.script().seeks_heap_error() && is_tuned(&self.linux.settings.env) {
            return Err(ReasonKind::TunedAllocator.into());
        }
        let room = self.linux.layout.most_allocated().saturating_sub(live.saturating_add(alignment));
        if !self.compare(size, BinaryOp::Less, Value::Number(room))? {
            return Err(self.out_of_room());
        }
        let is_large = !self.compare(size, BinaryOp::Less, Value::Number(LARGE))? || alignment >= LARGE;
        let greatest = self.machine.greatest(self.engine, size)?;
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
            alignment: alignment.max(self.linux.block_alignment()),
            is_large,
            live,
        })
    }

    fn out_of_room(&self) -> Stop {
        ReasonKind::LargeAllocation { mebibytes: self.linux.layout.most_allocated() >> 20 }.into()
    }

    fn place(&mut self, request: &Request, size: Value, content: Content) -> Result<Base, Stop> {
        let base = self
            .linux
            .layout
            .block(self.world, &mut self.process.shape.space, request)
            .ok_or_else(|| self.out_of_room())?;
        self.machine.note_placement(self.world, base);
        if self.linux.settings.script.seeks_heap_error() {
            self.machine.keep_to_blocks();
        }
        self.bury_freed();
        if request.is_large {
            self.fill_holes();
        }
        let (heap, memory) = (&mut self.process.heap, &mut self.machine.memory);
        memory.allocate(base, size, Segment::new(0..request.extent - 1, Access::DATA, content));
        heap.live.insert(base, request.extent - 1);
        heap.live_bytes += request.extent.next_multiple_of(GRAIN);
        heap.slack += if request.alignment > GRAIN { request.alignment + OVERHEAD } else { 0 };
        memory.halo = memory.halo.max(2 * heap.live_bytes + ARENA_SLACK);
        self.note_arena_use();
        self.process.heap.first.get_or_insert(base);
        Ok(base)
    }

    /// The block that a pointer is the start of, or `None` for the null pointer.
    pub fn live_block(&mut self, pointer: Value) -> Result<Option<Base>, Stop> {
        if self.is_null(pointer)? {
            return Ok(None);
        }
        let error = match self.machine.pointer(self.engine, pointer) {
            Ok(Address { base, offset: 0 }) if self.process.heap.live.contains_key(&base) => {
                return Ok(Some(base));
            }
            Ok(Address { base, offset: 0 }) if is_block(self.world, base) => {
                match self.follow_realloc(base)? {
                    None => HeapError::DoubleFree,
                    new => return Ok(new),
                }
            }
            Ok(_) | Err(Stop::Fault(Fault::Memory | Fault::Block)) => HeapError::BadFree,
            Err(stop) => return Err(stop),
        };
        self.process.heap.error = Some(error);
        Err(Fault::Block.into())
    }

    pub fn release(&mut self, block: Base) {
        self.world.bases.release(&mut self.process.shape.space.history, block);
        let greatest = self.forget_block(block);
        self.note_arena_use();
        // musl may unmap even the smallest block.
        let stays_mapped = self.process.heap.slack < LARGE && !self.linux.is_musl;
        match self.machine.memory.block_size(block) {
            Some(size) if stays_mapped && !self.linux.settings.script.seeks_heap_error() => {
                self.machine.memory.allocate(
                    block,
                    size,
                    Segment::new(0..greatest, Access::READ, Content::Unwritten),
                );
                self.process.heap.just_freed.push_back(block);
            }
            _ => {
                self.bury(block);
                self.bury_freed();
            }
        }
    }

    /// Takes a block off the books, and returns its greatest size.
    fn forget_block(&mut self, block: Base) -> u64 {
        let heap = &mut self.process.heap;
        let greatest = heap.live.remove(&block).unwrap_or(0);
        heap.replaced.remove(&block);
        heap.live_bytes -= (greatest + 1).next_multiple_of(GRAIN);
        heap.slack += greatest + OVERHEAD;
        greatest
    }

    fn bury_freed(&mut self) {
        for freed in std::mem::take(&mut self.process.heap.just_freed) {
            self.bury(freed);
        }
    }

    /// Makes every access to a freed block an error.
    fn bury(&mut self, block: Base) {
        if self.process.heap.first == Some(block) {
            self.machine.memory.allocate(
                block,
                Value::Number(0),
                Segment::new(0..0, Access::default(), Content::Zero),
            );
        } else {
            self.machine.memory.remove(block);
        }
    }
}
