//! The stack's region: its two bases, and its two ends, which lie a random distance from its first frame.

use surely_ir::BinaryOp;
use surely_machine::{Access, Address, Base, Content, Memory, PAGE, Segment, Source, Stop, Value, World};
use surely_term::Domain;

use crate::layout::Space;
use crate::task::{Task, unsupported};
use crate::{Error, Linux, Luck};

/// The usual limit on the stack's size.
pub(crate) const STACK_LIMIT: u64 = 8 << 20;
/// The kernel allows arguments a quarter of the limit.
const MOST_ARGUMENTS: u64 = STACK_LIMIT / 4;
/// The kernel leaves up to this many bytes between the first frame and the strings above it.
const MOST_PADDING: u64 = 8192;

pub(crate) struct Stack {
    /// The base until the program's entry. It is page-aligned, so that the loader's string functions,
    /// whose results do not depend on alignment, do not fork on it.
    pub early: Base,
    pub base: Base,
    /// The offset of the first frame.
    frame: u64,
    frame_size: u64,
}

impl Stack {
    pub fn new(linux: &Linux, space: &mut Space, frame_size: u64) -> Result<Self, Error> {
        if frame_size > MOST_ARGUMENTS {
            return Err(Error::Setting(format!(
                "the arguments are longer than the {} MiB that Linux allows",
                MOST_ARGUMENTS >> 20
            )));
        }
        let frame = STACK_LIMIT + linux.settings.stances.pin(Luck::Stack).map_or(0, |pointer| pointer % PAGE);
        let size = (frame + frame_size + MOST_PADDING).next_multiple_of(PAGE);
        let mut place = |alignment| linux.layout.stack(linux.world(), space, frame, size, alignment);
        let base = place(4);
        let early = if linux.settings.image.interpreter().is_some() { place(12) } else { base };
        Ok(Self { early, base, frame, frame_size })
    }

    /// Maps the stack, and returns the address of its first frame.
    pub fn map(&self, world: &World, memory: &mut Memory, is_executable: bool) -> Address {
        let access = Access { execute: is_executable, ..Access::DATA };
        let top = self.frame + self.frame_size;
        let [outer, inner] = [top + MOST_PADDING, top].map(|end| end.next_multiple_of(PAGE));
        memory.map(world, self.early, Segment::new(0..outer, access, Content::Uncharted));
        memory.map(world, self.early, Segment::new(outer - STACK_LIMIT..inner, access, Content::Unwritten));
        Address { base: self.early, offset: self.frame }
    }
}

impl Task<'_, '_> {
    /// Maps the page at an end of the stack if it is within the limit, and tells whether it is.
    pub fn extend_stack(&mut self, stack: &Stack, address: Address) -> Result<bool, Stop> {
        let (world, page) = (self.world, address.offset / PAGE * PAGE);
        let source = self.linux.settings.stances.source(Luck::Stack);
        let source = Source { pinned: source.pinned.map(|_| 0), ..source };
        let padding = world.draw(
            source,
            || "stack.padding".into(),
            world.width,
            Domain { low: 0, high: MOST_PADDING, alignment: 4 },
        );
        let top = world.offset(padding, (stack.frame + stack.frame_size) as i64);
        let exists = match page < stack.frame {
            true => self.compare(top, BinaryOp::LessOrEqual, Value::Number(page + STACK_LIMIT))?,
            false => self.compare(Value::Number(page), BinaryOp::Less, top)?,
        };
        if let Some(access) =
            self.machine.memory.segment(address).map(|segment| segment.access).filter(|_| exists)
        {
            self.machine.memory.map(
                world,
                address.base,
                Segment::new(page..page + PAGE, access, Content::Unwritten),
            );
        }
        Ok(exists)
    }

    /// At `makecontext`. Below a stack that lies within the main one, frames are still in use.
    pub fn check_context_stack(&mut self) -> Result<(), Stop> {
        const STACK_FIELD: u64 = 2;
        let context = self.argument(0)?;
        match self.load_word(context, STACK_FIELD)?.as_address().zip(self.linux.stack.get()) {
            Some((own, main)) if own.base != main.base => Ok(()),
            _ => unsupported("a context whose stack may be a local variable"),
        }
    }

    /// Makes the stack below its pointer unwritten again.
    pub fn forget_dead_stack(&mut self) -> Result<(), Stop> {
        let pointer = self.machine.get(self.linux.registers.stack_pointer);
        let address = self.machine.pointer(self.engine, pointer)?;
        // On a stack of the program's own making, what lies below the pointer may be in use.
        if self.linux.stack.get().is_some_and(|stack| [stack.base, stack.early].contains(&address.base)) {
            self.machine.memory.forget_below(self.world, address);
        }
        Ok(())
    }
}
