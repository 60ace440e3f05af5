//! The model of the `malloc` family: each block is a region of its own, anywhere in the heap's window.

use imbl::{OrdMap, Vector};
use surely_ir::{BinaryOp, mask};
use surely_machine::{Access, Address, Base, Content, Fault, Reason, Segment, Stop, Value};

use crate::layout::Request;
use crate::task::{Task, unsupported};

/// What `malloc` promises on every supported architecture.
pub(crate) const ALIGNMENT: u64 = 16;
/// From this size on, glibc may give a block a mapping of its own, and unmap it when it is freed.
const LARGE: u64 = 128 << 10;
/// What the allocator may hold beyond twice the bytes that were ever live at once.
const ARENA_SLACK: u64 = 1 << 20;
const EINVAL: u64 = 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Allocator {
    Malloc,
    Calloc,
    Realloc,
    Free,
    Memalign,
    PosixMemalign,
    /// A function that would look into the real allocator's records.
    Unsupported,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Heap {
    /// The greatest size of each live block.
    live: OrdMap<Base, u64>,
    live_bytes: u64,
    /// The blocks that were freed since the last allocation, and can still be read.
    just_freed: Vector<Base>,
    /// Its region stays for good, since the allocator's arena does.
    first: Option<Base>,
}

impl Task<'_, '_> {
    /// Stands in for the function that is about to start.
    pub fn allocator(&mut self, function: Allocator) -> Result<(), Stop> {
        let (world, back) = (self.world, self.return_address()?);
        let first = self.argument(0)?;
        let result = match function {
            Allocator::Malloc => self.allocate_unless_absurd(first, ALIGNMENT, Content::Unwritten)?,
            Allocator::Calloc => {
                let second = self.argument(1)?;
                let [high, size] = [BinaryOp::MultiplyHigh, BinaryOp::Multiply]
                    .map(|op| world.binary(op, world.width, first, second));
                if self.is_null(high)? {
                    self.allocate_unless_absurd(size, ALIGNMENT, Content::Zero)?
                } else {
                    None
                }
            }
            Allocator::Realloc => {
                let size = self.argument(1)?;
                self.reallocate(first, size)?
            }
            Allocator::Free => {
                if let Some(block) = self.live_block(first)? {
                    self.release(block);
                }
                Some(self.machine.get(self.linux.registers.result))
            }
            Allocator::Memalign => {
                let (alignment, size) = (self.number(first)?, self.argument(1)?);
                if !alignment.is_power_of_two() {
                    return unsupported("an alignment that is not a power of two");
                }
                self.allocate_unless_absurd(size, alignment, Content::Unwritten)?
            }
            Allocator::PosixMemalign => Some(self.posix_memalign(first)?),
            Allocator::Unsupported => return unsupported("this function of the allocator"),
        };
        match result {
            Some(result) => self.finish_call(back, result),
            // The real function refuses, and sets `errno`, before it looks at the heap.
            None => self.machine.pass_hook(),
        }
        Ok(())
    }

    fn posix_memalign(&mut self, destination: Value) -> Result<Value, Stop> {
        let (alignment, size) = (self.argument(1)?, self.argument(2)?);
        let (alignment, word) = (self.number(alignment)?, self.world.word());
        if !alignment.is_power_of_two() || alignment < word.into() {
            return Ok(Value::Number(EINVAL));
        }
        let destination =
            self.buffer(destination, Value::Number(word.into()), surely_machine::Usage::Write)?;
        let block = self.allocate(size, alignment, Content::Unwritten)?;
        self.machine.memory.write(self.world, destination, word, Value::Pointer(block, 0));
        Ok(Value::Number(0))
    }

    fn reallocate(&mut self, pointer: Value, size: Value) -> Result<Option<Value>, Stop> {
        let Some(old) = self.live_block(pointer)? else {
            return self.allocate_unless_absurd(size, ALIGNMENT, Content::Unwritten);
        };
        if self.is_null(size)? {
            self.release(old);
            return Ok(Some(Value::Number(0)));
        }
        let old_size = self.machine.memory.block_size(old).unwrap_or(Value::Number(0));
        let kept = if self.compare(old_size, BinaryOp::Less, size)? { old_size } else { size };
        let kept = self.number(kept)?;
        let request = self.request(size, ALIGNMENT)?;
        // The old block is released first, since the new one may have its address.
        self.linux.world().bases.release(&mut self.process.shape.space.history, old);
        let new = self.place(&request, size, Content::Unwritten)?;
        self.machine.memory.copy_block(self.world, old, new, kept);
        self.forget_block(old);
        self.bury(old);
        Ok(Some(Value::Pointer(new, 0)))
    }

    /// A new block, or `None` for a size that no allocator grants.
    fn allocate_unless_absurd(
        &mut self,
        size: Value,
        alignment: u64,
        content: Content,
    ) -> Result<Option<Value>, Stop> {
        if self.compare(Value::Number(mask(self.world.width - 1)), BinaryOp::Less, size)? {
            return Ok(None);
        }
        Ok(Some(Value::Pointer(self.allocate(size, alignment, content)?, 0)))
    }

    pub fn allocate(&mut self, size: Value, alignment: u64, content: Content) -> Result<Base, Stop> {
        let request = self.request(size, alignment)?;
        self.place(&request, size, content)
    }

    /// Makes all the decisions that an allocation needs.
    fn request(&mut self, size: Value, alignment: u64) -> Result<Request, Stop> {
        let (world, live) = (self.world, self.process.heap.live_bytes);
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
            alignment: alignment.max(ALIGNMENT),
            is_large,
            live,
        })
    }

    fn out_of_room(&self) -> Stop {
        let most = self.linux.layout.most_allocated() >> 20;
        Reason::new(format!("allocating more than {most} MiB may fail, depending on the machine")).into()
    }

    fn place(&mut self, request: &Request, size: Value, content: Content) -> Result<Base, Stop> {
        let base = self
            .linux
            .layout
            .block(self.world, &mut self.process.shape.space, request)
            .ok_or_else(|| self.out_of_room())?;
        for freed in std::mem::take(&mut self.process.heap.just_freed) {
            self.bury(freed);
        }
        if request.is_large {
            self.fill_holes();
        }
        let (heap, memory) = (&mut self.process.heap, &mut self.machine.memory);
        memory.allocate(base, size, Segment::new(0..request.extent - 1, Access::DATA, content));
        heap.live.insert(base, request.extent - 1);
        heap.live_bytes += request.extent.next_multiple_of(ALIGNMENT);
        heap.first.get_or_insert(base);
        memory.halo = memory.halo.max(2 * heap.live_bytes + ARENA_SLACK);
        Ok(base)
    }

    /// The block that a pointer is the start of, or `None` for the null pointer.
    fn live_block(&mut self, pointer: Value) -> Result<Option<Base>, Stop> {
        if self.is_null(pointer)? {
            return Ok(None);
        }
        match self.machine.pointer(self.engine, pointer) {
            Ok(Address { base, offset: 0 }) if self.process.heap.live.contains_key(&base) => Ok(Some(base)),
            Ok(_) | Err(Stop::Fault(Fault::Memory | Fault::Block)) => Err(Reason::new(
                "what follows a free of something that is no live block depends on the allocator",
            )
            .into()),
            Err(stop) => Err(stop),
        }
    }

    fn release(&mut self, block: Base) {
        self.world.bases.release(&mut self.process.shape.space.history, block);
        let greatest = self.forget_block(block);
        match self.machine.memory.block_size(block) {
            Some(size) if greatest < LARGE => {
                self.machine.memory.allocate(
                    block,
                    size,
                    Segment::new(0..greatest, Access::READ, Content::Unwritten),
                );
                self.process.heap.just_freed.push_back(block);
            }
            _ => self.bury(block),
        }
    }

    /// Takes a block off the books, and returns its greatest size.
    fn forget_block(&mut self, block: Base) -> u64 {
        let heap = &mut self.process.heap;
        let greatest = heap.live.remove(&block).unwrap_or(0);
        heap.live_bytes -= (greatest + 1).next_multiple_of(ALIGNMENT);
        greatest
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
