//! The stack, as `execve` lays it out. From the top down:
//!
//! | what | where |
//! | --- | --- |
//! | the top | on a page boundary |
//! | the text: the arguments, the environment and the program's name | right below |
//! | a gap of zeros | random, up to 8 KiB |
//! | the first frame: `argc`, `argv`, `envp`, the auxiliary vector and what that points to | below the gap |
//! | the bottom | the stack's limit below the top |
//!
//! The frames and the text are regions of their own, whose bases are tied, so that pointers into both stay plain.

mod arguments;
mod ends;
mod frame;
mod text;

use std::ops::Range;

use surely_machine::{
    Access, Address, Base, Content, Event, Fault, Memory, PAGE, Segment, Stop, Usage, Value, World,
};
use surely_model::{ReasonKind, Source};

pub(crate) use self::arguments::LONGEST_ARGUMENT;
pub(crate) use self::ends::Reach;
use self::frame::FirstFrame;
pub(crate) use self::frame::canaries;
pub(crate) use self::text::map_string;
use self::text::{MARGIN, Text};
use crate::auxiliary::Start;
use crate::events::Ending;
use crate::layout::Space;
use crate::task::{Task, unsupported};
use crate::{Error, Linux};

/// What the stack pointer and the top are multiples of.
const GRAIN: u64 = 16;
/// The kernel allows the text and its pointers a quarter of the stack's limit, within these bounds.
const TEXT_LIMITS: [u64; 2] = [128 << 10, 6 << 20];
/// How near the bottom a stack pointer is, if a fault counts as running out of stack.
const NEAR_BOTTOM: u64 = 64 << 10;

pub(crate) struct Stack {
    /// The base until the program's entry. It is page-aligned, so that the loader's string functions,
    /// whose results do not depend on alignment, do not fork on it.
    pub early: Base,
    pub base: Base,
    pub frame: FirstFrame,
    pub text: Text,
    /// How far the bottom is from the top.
    limit: u64,
    /// Whether the real limit is higher still.
    is_cut: bool,
}

impl Stack {
    /// Maps the stack with its text, and its first frame.
    pub fn new(linux: &Linux, space: &mut Space, memory: &mut Memory, start: &Start) -> Result<Self, Error> {
        let (world, settings) = (linux.world(), &linux.settings);
        let wanted = settings.host.stack_limit();
        let limit = wanted.min(linux.layout.most_allocated() / 8) / PAGE * PAGE;
        let strings = arguments::Strings::of(linux);
        let frame = FirstFrame::new(
            linux,
            limit + settings.stances.pin(Source::Stack).map_or(0, |it| it % PAGE),
            start,
        );
        let (size, most) =
            (strings.size() + frame.pointers_size(), (wanted / 4).clamp(TEXT_LIMITS[0], TEXT_LIMITS[1]));
        let room = most.checked_sub(size).filter(|_| size + 4 * PAGE < limit).ok_or_else(|| {
            Error::InvalidSetting(format!(
                "the arguments are longer than the {} KiB that Linux allows",
                most.min(limit) >> 10
            ))
        })?;

        let height = frame.end + strings.size().next_multiple_of(GRAIN);
        let mut place =
            |alignment| linux.layout.stack(world, space, frame.start, [frame.end, height], alignment);
        let base = place(GRAIN.trailing_zeros() as u8);
        let early =
            if settings.image.interpreter().is_some() { place(PAGE.trailing_zeros() as u8) } else { base };
        let text = Text::new(linux, space, Address { base, offset: frame.end }, &strings, room);
        let stack = Self { early, base, frame, text, limit, is_cut: limit < wanted / PAGE * PAGE };

        let access = Access { execute: settings.image.has_executable_stack(), ..Access::DATA };
        let whole = 0..stack.text.tops.end().next_multiple_of(PAGE);
        memory.map(world, early, Segment::new(whole, access, Content::Uncharted));
        memory.chart(early, stack.sure());
        stack.text.map(world, memory, &strings, access);
        stack.frame.write(linux, memory, early, &stack.text, start);
        Ok(stack)
    }

    /// The first stack pointer.
    pub fn pointer(&self) -> Address {
        Address { base: self.early, offset: self.frame.start }
    }

    pub fn has(&self, base: Base) -> bool {
        base == self.base || base == self.early
    }

    /// The offsets that every run has, up to the end of the first frame.
    fn sure(&self) -> Range<u64> {
        self.text.tops.end() - self.limit..self.frame.end
    }

    /// The offsets that some run has.
    fn possible(&self) -> Range<u64> {
        self.text.tops.start() - self.limit..*self.text.tops.end()
    }

    /// The end of the mapping, if the limit alone decides how far down it may grow.
    pub fn top(&self) -> Option<Address> {
        (!self.is_cut).then_some(Address { base: self.text.base, offset: self.text.whole.end })
    }

    pub fn may_have(&self, offset: u64) -> bool {
        self.possible().contains(&offset)
    }

    /// Whether a stack pointer is near the bottom, or past it.
    pub fn is_exhausted(&self, world: &World, pointer: Value) -> bool {
        let usable = self.sure().start + NEAR_BOTTOM..1 << (world.width - 1);
        pointer.as_address().is_some_and(|it| it.base == self.base && !usable.contains(&it.offset))
    }
}

impl<'a> Task<'a, '_> {
    pub fn stack(&self) -> &'a Stack {
        self.linux.stack.get().expect("a process has its stack from the start")
    }

    /// At the program's first instruction, when its loader is done.
    pub fn settle_stack(&mut self) {
        let stack = self.stack();
        if stack.early != stack.base {
            self.machine.rebase(self.world, stack.early, stack.base);
        }
        stack.text.loosen(self.world, self.machine);
        if self.linux.settings.image.interpreter().is_none() && !self.linux.settings.has_main {
            self.linux.environment.find_start_up(self);
            self.watch_array();
        }
    }

    /// Deals with an access to an uncharted address. Unless that fails, the access starts again.
    pub fn chart_access(&mut self, address: Option<Address>) -> Result<Option<Ending>, Stop> {
        let (stack, usage) =
            (self.stack(), self.machine.last_access().map_or(Usage::Read, |(_, usage)| usage));
        if let Some(address) = address.filter(|_| usage == Usage::Read)
            && let Some(margin) = self.margin_at(address)
        {
            return self.step_through(address.base, margin);
        }
        match address {
            Some(address) if self.is_watched(address) => return self.meet_array(address.offset, usage),
            Some(address) if address.base == stack.base => self.reach_towards_end(address.offset, usage)?,
            Some(address) if stack.text.has(address.base) => self.reach_text(address)?,
            _ => {
                address.map(|address| self.check_variable_text(address)).transpose()?;
                return Err(ReasonKind::UnchartedAccess.into());
            }
        }
        Ok(None)
    }

    /// The uncharted bytes beside a string or the first frame, if the C library's scan of that has strayed there.
    fn margin_at(&self, address: Address) -> Option<Range<u64>> {
        let (linux, machine, stack) = (self.linux, &*self.machine, self.stack());
        let is_library = linux.is_c_library_at(machine, machine.pc()) || linux.environment.hides_library();
        let segment = machine.memory.segment(address).filter(|_| is_library && !machine.is_at_hook())?;
        let is_charted = |offset| machine.memory.reach(Address { offset, ..address }, Usage::Read) > 0;
        let margin = if stack.has(address.base) {
            Some(stack.frame.end..stack.frame.end + MARGIN).filter(|it| segment.start <= it.start)?
        } else if address.offset < segment.start + MARGIN && is_charted(segment.start.wrapping_sub(1)) {
            segment.start..segment.end.min(segment.start + MARGIN)
        } else {
            Some(segment.end.saturating_sub(MARGIN)..segment.end).filter(|_| is_charted(segment.end))?
        };
        (margin.contains(&address.offset) && segment.content == Content::Uncharted && segment.access.read)
            .then_some(margin)
    }

    /// Runs to the end of the block or the hook that the machine is in, with some uncharted bytes accessible.
    pub fn step_through(&mut self, base: Base, offsets: Range<u64>) -> Result<Option<Ending>, Stop> {
        let was_watched = self.is_watched(Address { base, offset: offsets.start });
        self.machine.memory.chart(base, offsets.clone());
        let result =
            match self.machine.run(self.engine, self.machine.steps() + self.machine.fuel_for_one_block()) {
                Ok(Event::OutOfFuel) => Ok(None),
                event => event.and_then(|event| self.deal_with(event)),
            };
        // One access may run from these bytes on into others.
        let result = match result {
            Err(Stop::Fault(Fault::Uncharted(address))) => self.chart_access(address),
            other => other,
        };
        if was_watched == self.is_watched(Address { base, offset: offsets.start }) {
            let reached =
                if self.stack().has(base) && !was_watched { self.process.shape.reach.end() } else { 0 };
            self.machine.memory.unchart(base, offsets.start.max(reached).min(offsets.end)..offsets.end);
        }
        result
    }

    /// At `makecontext`. Below a stack that lies within the main one, frames are still in use.
    pub fn check_context_stack(&mut self) -> Result<(), Stop> {
        const STACK_FIELD: u64 = 2;
        let context = self.argument(0)?;
        match self.load_word(context, STACK_FIELD)?.as_address() {
            Some(own) if !self.stack().has(own.base) => Ok(()),
            _ => unsupported("a context whose stack may be a local variable"),
        }
    }

    /// Makes the stack below its pointer unwritten again.
    pub fn forget_dead_stack(&mut self) -> Result<(), Stop> {
        let pointer = self.machine.get(self.linux.registers.stack_pointer);
        let address = self.machine.pointer(self.engine, pointer)?;
        // On a stack of the program's own making, what lies below the pointer may be in use.
        if self.stack().has(address.base) {
            self.machine.memory.forget_below(self.world, address);
        }
        Ok(())
    }
}
