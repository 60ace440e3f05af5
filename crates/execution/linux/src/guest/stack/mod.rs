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
mod watch;

use std::ops::Range;

use surely_image::Machine;
use surely_machine::{
    Access, Address, Base, Content, Memory, PAGE, RegionKind, Segment, Stop, Usage, Value, World,
};
use surely_model::Source;

pub(crate) use self::arguments::LONGEST_ARGUMENT;
pub(crate) use self::ends::{
    Reach, has_survived, has_survived_until, is_near_end, past_stack, reach_over, reach_text,
    reach_towards_end,
};
use self::frame::FirstFrame;
pub(crate) use self::frame::canaries;
pub(crate) use self::text::map_string;
use self::text::{MARGIN, Text};
pub(crate) use self::watch::{
    Array, empty_array, give_up_frame, is_watched, overrun_first_frame, watch_array, watched_offsets,
};
use super::layout::Placements;
use super::{Guest, unsupported};
use crate::startup::auxiliary::Start;
use crate::{Error, Linux};

/// What code may use below the stack pointer, on x86-64.
pub(crate) const RED_ZONE: u64 = 128;
/// What the stack pointer and the top are multiples of.
const GRAIN: u64 = 16;
/// The kernel allows the text and its pointers a quarter of the stack's limit, within these bounds.
const TEXT_LIMITS: [u64; 2] = [128 << 10, 6 << 20];
/// How near the bottom a stack pointer is, if a fault counts as running out of stack.
const NEAR_BOTTOM: u64 = 64 << 10;

pub(crate) struct Stack {
    /// The base until the loader is done. It is page-aligned, so that the loader's string functions,
    /// whose results do not depend on alignment, do not fork on it.
    pub early: Base,
    pub base: Base,
    pub frame: FirstFrame,
    pub text: Text,
    /// The region for what the auxiliary vector points to, if more variables may move that away from the frames.
    auxiliary: Option<Base>,
    /// How far the bottom is from the top.
    limit: u64,
    /// Whether the real limit is higher still.
    is_cut: bool,
}

impl Stack {
    /// Maps the stack with its text, and its first frame.
    pub fn new(
        linux: &Linux,
        space: &mut Placements,
        memory: &mut Memory,
        start: &Start,
    ) -> Result<Self, Error> {
        let (world, settings) = (linux.world(), &linux.settings);
        let wanted = settings.host.stack_limit();
        let limit = wanted.min(linux.layout.most_allocated() / 8) / PAGE * PAGE;
        let strings = arguments::Strings::of(linux);
        let misalignment = settings.stances.pin(Source::Stack).map_or(0, |it| it % PAGE);
        let frame = FirstFrame::new(linux, limit + misalignment, start);
        let (size, most) =
            (strings.size() + frame.pointers_size(), (wanted / 4).clamp(TEXT_LIMITS[0], TEXT_LIMITS[1]));
        let room = most.checked_sub(size).filter(|_| size + 4 * PAGE < limit).ok_or_else(|| {
            let allowed = most.min(limit) >> 10;
            Error::InvalidSetting(format!(
                "the arguments are longer than the {allowed} KiB that Linux allows"
            ))
        })?;
        let height = frame.end + strings.size().next_multiple_of(GRAIN);
        let mut place =
            |alignment| linux.layout.stack(world, space, frame.start, [frame.end, height], alignment);
        let base = place(GRAIN.trailing_zeros() as u8);
        let early =
            if settings.image.interpreter().is_some() { place(PAGE.trailing_zeros() as u8) } else { base };
        let text = Text::new(linux, space, Address { base, offset: frame.end }, &strings, room);
        let (start_of_tail, tail) = (Address { base, offset: frame.tail().start }, frame.tail());
        let auxiliary = text.place_frame_end(linux, space, start_of_tail, tail.end - tail.start);
        let stack = Self { early, base, frame, text, auxiliary, limit, is_cut: limit < wanted / PAGE * PAGE };
        let access = Access { execute: settings.image.has_executable_stack(), ..Access::DATA };
        let whole = 0..stack.text.tops.end().next_multiple_of(PAGE);
        memory.map(world, early, Segment::new(whole, access, Content::Unmodelled));
        memory.mark_mapped(early, stack.sure());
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

/// Lets each part lie wherever it may in a real run. That is due once the loader is done, before any constructor.
pub fn settle_stack(guest: &mut Guest) {
    let (world, stack) = (guest.world, guest.stack());
    if std::mem::replace(&mut guest.space.is_stack_settled, true) {
        return;
    }
    if stack.early != stack.base {
        guest.machine.rebase(world, stack.early, stack.base);
    }
    stack.text.loosen(world, guest.machine);
    let Some(auxiliary) = stack.auxiliary else { return };
    let (tail, memory) = (stack.frame.tail(), &mut guest.machine.memory);
    let to = map_string(world, memory, auxiliary, tail.end - tail.start);
    memory.copy(world, to, Address { base: stack.base, offset: tail.start }, tail.end - tail.start);
    guest.machine.redirect(world, stack.base, |offset| match stack.frame.random..tail.end {
        moved if moved.contains(&offset) => to.plus(offset - tail.start),
        _ => Address { base: stack.base, offset },
    });
}

/// The region of the frames.
pub fn frames_base(guest: &Guest) -> Base {
    if guest.space.is_stack_settled { guest.stack().base } else { guest.stack().early }
}

/// The unmodelled bytes beside a string or the first frame, if the C library's scan of that has strayed there.
pub fn margin_at(guest: &Guest, address: Address) -> Option<Range<u64>> {
    let (linux, machine, stack) = (guest.linux, &*guest.machine, guest.stack());
    let is_library =
        linux.objects.is_c_library_at(machine, machine.pc()) || linux.environment.hides_library();
    let segment =
        machine.memory.regions().segment(address).filter(|_| is_library && !machine.is_at_hook())?;
    let is_modelled = |offset| machine.memory.regions().reach(Address { offset, ..address }, Usage::Read) > 0;
    let margin = if stack.has(address.base) {
        Some(stack.frame.end..stack.frame.end + MARGIN).filter(|it| segment.start <= it.start)?
    } else if address.offset < segment.start + MARGIN && is_modelled(segment.start.wrapping_sub(1)) {
        segment.start..segment.end.min(segment.start + MARGIN)
    } else {
        Some(segment.end.saturating_sub(MARGIN)..segment.end).filter(|_| is_modelled(segment.end))?
    };
    (margin.contains(&address.offset) && segment.content == Content::Unmodelled && segment.access.read)
        .then_some(margin)
}

/// At `makecontext`. Below a stack that lies within the main one, frames are still in use.
pub fn check_context_stack(guest: &mut Guest) -> Result<(), Stop> {
    const STACK_FIELD: u64 = 2;
    let context = guest.argument(0)?;
    match guest.load_word(context, STACK_FIELD)?.as_address() {
        Some(own) if !is_stack(guest, own) => Ok(()),
        _ => unsupported("a context whose stack may be a local variable"),
    }
}

/// Makes the stack below its pointer unwritten again.
#[inline]
pub fn forget_dead_stack(guest: &mut Guest) -> Result<(), Stop> {
    let pointer = guest.stack_pointer();
    let address = pointer.as_address().map_or_else(|| guest.machine.pointer(guest.engine, pointer), Ok)?;
    forget_below(guest, address);
    Ok(())
}

/// The same below an address of the thread's stack.
#[inline]
pub fn forget_below(guest: &mut Guest, address: Address) {
    // On a stack of the program's own making, what lies below the pointer may be in use.
    if is_stack(guest, address) && !guest.is_within_frame {
        guest.machine.memory.pages.forget_below(guest.world, address);
    }
}

/// Whether an address is on a stack that the system or the C library has made.
#[inline]
pub fn is_stack(guest: &Guest, address: Address) -> bool {
    let is_unwritten =
        || guest.machine.memory.regions().segment(address).is_some_and(|it| it.content == Content::Unwritten);
    guest.stack().has(address.base)
        || guest.world.has_threads
            && guest.world.bases.outline(address.base).kind == RegionKind::Mapping
            && is_unwritten()
}

/// Forgets what lies below the frames of a thread that has stopped, so that no leftovers tell two states apart.
pub fn forget_below_frame(guest: &mut Guest) {
    let red_zone =
        if guest.machine.is_at_hook() || guest.linux.machine() != Machine::X86_64 { 0 } else { RED_ZONE };
    let bottom = guest.machine.stack_bottom(guest.world);
    bottom.into_iter().for_each(|bottom| forget_below(guest, bottom.plus(red_zone.wrapping_neg())));
}
