//! The text at the top of the stack, and how far it lies above the first frame.

use std::ops::{Range, RangeInclusive};

use surely_machine::{
    Access, Address, Base, Content, Machine, Memory, PAGE, Placement, RegionKind, Segment, Tie, Value, World,
};
use surely_model::Source;
use surely_term::{Domain, Tags, Term};

use super::GRAIN;
use super::arguments::Strings;
use crate::Linux;
use crate::guest::Operations;
use crate::guest::layout::Placements;

use surely_image::Machine as Architecture;

/// Nothing is mapped this far above the top.
const ABOVE_TOP: u64 = 1 << 20;

/// How far the C library's vector loads stray from a string. One with a region of its own starts at this offset.
pub(crate) const MARGIN: u64 = 128;

pub(crate) struct Text {
    /// A page-aligned region whose offset `whole.end` is the top.
    pub(super) base: Base,
    /// Where the text is, if its length is that of the user's strings alone.
    pub(super) whole: Range<u64>,
    /// Where each of those strings then starts.
    starts: Vec<u64>,
    /// The offsets that the top may have in the frames' region.
    pub(super) tops: RangeInclusive<u64>,
    /// The parts whose distance from the top varies. Each gets a region of its own once start-up has read it.
    loose: Vec<(Range<u64>, Base)>,
    /// Where other variables may lie, if there may be any.
    others: Option<(Tie, Tags)>,
    /// The most that they and their pointers move the text.
    room: u64,
}

/// The most zeros that the kernel leaves below the text, before it aligns the first frame.
fn most_gap(linux: &Linux) -> u64 {
    match linux.machine() {
        _ if linux.settings.stances.pin(Source::Stack).is_some() => PAGE - 1,
        Architecture::X86_64 | Architecture::X86 => 2 * PAGE - 1,
        Architecture::AArch64 | Architecture::RiscV64 => PAGE - 1,
        Architecture::Arm => 0,
    }
}

/// A base that lies near another. It has one address if `is_pinned`.
fn place(world: &World, space: &mut Placements, tie: Tie, placement: Placement, is_pinned: bool) -> Base {
    let anchor = world.bases.placement(tie.anchor);
    let unit = 1 << placement.window.alignment;
    let [least, most] = [*tie.distance.start(), *tie.distance.end()];
    let low = anchor.window.low.wrapping_add_signed(least).next_multiple_of(unit);
    let high = anchor.window.high.wrapping_add_signed(most).min(placement.window.high) / unit * unit;
    let typical =
        anchor.typical.wrapping_add_signed(least.max(placement.typical as i64)).next_multiple_of(unit);
    let window = if is_pinned { Domain::exactly(typical) } else { Domain { low, high, ..placement.window } };
    let placement =
        Placement { window, typical: typical.min(window.high), ranks: anchor.ranks.clone(), ..placement };
    world.bases.place_near(&mut space.history, placement, tie)
}

/// What [`place`] needs: the base is at most `highest`, and typically `distance` from its anchor.
fn near(kind: RegionKind, alignment: u64, highest: u64, distance: u64, extent: u64, tags: Tags) -> Placement {
    let window = Domain { low: 0, high: highest, alignment: alignment.trailing_zeros() as u8 };
    Placement {
        kind,
        depends_on_kernel: false,
        window,
        typical: distance,
        extent,
        exact_extent: None,
        ranks: 0..=0,
        presumed_rank: None,
        cluster: None,
        tags,
    }
}

impl Text {
    /// The text above a first frame that ends at `end`. Variables that the user has not given may take `room` bytes.
    pub(super) fn new(
        linux: &Linux,
        space: &mut Placements,
        end: Address,
        strings: &Strings,
        room: u64,
    ) -> Self {
        let (world, stances, size) = (linux.world(), &linux.settings.stances, strings.size());
        let is_pinned = stances.pin(Source::Stack).is_some();
        let (stack, env) = (stances.tags(Source::Stack), stances.tags(Source::Env));
        let has_others = !linux.settings.env_unset;
        let (room, tags) = if has_others && !is_pinned { (room, stack | env) } else { (0, stack) };
        let optional = if is_pinned { 0 } else { strings.optional };
        let above = |bytes: u64| end.offset + bytes.next_multiple_of(GRAIN);
        let mut tops = above(size - optional)..=above(size + most_gap(linux) + room);
        let (top, highest) = ((size + MARGIN).next_multiple_of(PAGE), linux.layout.stack_top());
        let tie = |distance: RangeInclusive<u64>, less: u64| Tie {
            anchor: end.base,
            distance: distance.start().wrapping_sub(less) as i64..=distance.end().wrapping_sub(less) as i64,
            ceiling: None,
        };
        let below_top =
            |base, bytes: u64| (!is_pinned).then_some((base, top as i64 - (MARGIN + bytes) as i64));
        let template = near(RegionKind::StackTop, PAGE, highest - top, 0, 0, tags);
        let base = place(world, space, tie(tops.clone(), top), template, is_pinned);
        if is_pinned {
            let exact = world.bases.placement(base).typical + top - world.bases.placement(end.base).typical;
            tops = exact..=exact;
        }
        let lengths = strings.all().map(|string| string.len() as u64);
        let starts: Vec<u64> =
            lengths.scan(top - size, |next, length| Some(std::mem::replace(next, *next + length))).collect();
        let mut text =
            Self { base, whole: top - size..top, starts, tops, loose: Vec::new(), others: None, room };
        let arguments = text.starts[0]..text.starts[strings.arguments.len()];
        let length = arguments.end - arguments.start;
        let mut anchor = (base, arguments.end - MARGIN);
        if room + optional > 0 {
            let ceiling = below_top(base, size - optional);
            let distance = Tie { ceiling, ..tie(end.offset..=above(most_gap(linux) + room) + GRAIN, MARGIN) };
            let template = near(RegionKind::Arguments, 1, highest - size - MARGIN, 0, 1, tags);
            let own = place(world, space, distance, template, false);
            text.loose.push((arguments, own));
            anchor = (own, length - optional);
        }
        if has_others {
            let distance = anchor.1 as i64..=(anchor.1 + size + room.max(ABOVE_TOP)) as i64;
            let ceiling = below_top(base, strings.tail.len() as u64 + 1);
            // A pin fixes the frames, and the environment still decides where each variable lies.
            let tags = if is_pinned { env } else { tags };
            text.others = Some((Tie { anchor: anchor.0, distance, ceiling }, tags));
        }
        for index in (strings.arguments.len()..text.starts.len() - 1).filter(|_| room > 0) {
            let part = text.starts[index]..text.starts[index + 1];
            let distance = part.start - text.whole.start - length;
            let own = text.place_variable(linux, space, distance, part.end - part.start, None);
            text.loose.push((part, own));
        }
        text
    }

    /// A base for the text of a variable. No two that are typically `distance` past the arguments collide.
    pub fn place_variable(
        &self,
        linux: &Linux,
        space: &mut Placements,
        distance: u64,
        extent: u64,
        exact_extent: Option<Term>,
    ) -> Base {
        let (tie, tags) = self.others.clone().expect("only an environment that is luck has such variables");
        let distance = tie.distance.start().unsigned_abs() + distance;
        let highest = linux.layout.stack_top() - MARGIN - exact_extent.map_or(extent, |_| 1);
        let template =
            Placement { exact_extent, ..near(RegionKind::Variable, 1, highest, distance, extent, tags) };
        place(linux.world(), space, tie, template, false)
    }

    /// A base for the end of the first frame from `start` on, if more variables may push that towards the arguments.
    pub(super) fn place_frame_end(
        &self,
        linux: &Linux,
        space: &mut Placements,
        start: Address,
        length: u64,
    ) -> Option<Base> {
        let (&(_, arguments), (_, tags)) =
            (self.loose.first().filter(|_| self.room > 0)?, self.others.as_ref()?);
        let least = (start.offset - MARGIN) as i64;
        let (distance, ceiling) = (least..=least + self.room as i64, Some((arguments, -(length as i64))));
        let template =
            near(RegionKind::Auxiliary, GRAIN, linux.layout.stack_top() - MARGIN - length, 0, 0, *tags);
        Some(place(linux.world(), space, Tie { anchor: start.base, distance, ceiling }, template, false))
    }

    /// The bytes of the user's strings.
    pub fn size(&self) -> u64 {
        self.whole.end - self.whole.start
    }

    pub(super) fn map(&self, world: &World, memory: &mut Memory, strings: &Strings, access: Access) {
        memory.map(world, self.base, Segment::new(0..self.whole.end, access, Content::Unmodelled));
        let above = self.whole.end..self.whole.end + ABOVE_TOP;
        memory.map(world, self.base, Segment::new(above, Access::default(), Content::Zero));
        memory.mark_mapped(self.base, self.whole.clone());
        let gap = self.whole.start % GRAIN;
        let start = Address { base: self.base, offset: self.whole.start - gap };
        memory.write_bytes(world, start, &vec![0; gap as usize]);
        for (offset, &byte) in (self.whole.start..).zip(strings.all().flatten()) {
            memory.write(world, Address { base: self.base, offset }, 1, byte);
        }
    }

    /// A pointer to each argument, to each variable, and to the program's name.
    pub(super) fn pointers(&self) -> Vec<Value> {
        self.starts.iter().map(|&offset| Address { base: self.base, offset }.into()).collect()
    }

    /// Whether all of it lies at one distance from the top.
    pub(super) fn is_whole(&self) -> bool {
        self.loose.is_empty()
    }

    /// The offset of the top in a region of frames.
    pub(super) fn top_in(&self, world: &World, frames: Base) -> Value {
        let [top, start] =
            [(self.base, self.whole.end), (frames, 0)].map(|(base, offset)| Address { base, offset });
        world.subtract(world.width, top, start)
    }

    /// Whether a region is part of the text.
    pub fn has(&self, base: Base) -> bool {
        base == self.base || self.loose.iter().any(|&(_, own)| own == base)
    }

    /// The regions of the text, each with what of it is known.
    pub(super) fn regions(&self) -> impl Iterator<Item = (Base, Range<u64>)> {
        let fixed = self.loose.last().map_or(self.whole.start, |(part, _)| part.end)..self.whole.end;
        let loose = self.loose.iter().map(|(part, base)| (*base, MARGIN..MARGIN + part.end - part.start));
        loose.chain([(self.base, fixed)])
    }

    /// Moves the parts whose distance from the top varies to their own regions, with every pointer into them.
    pub fn loosen(&self, world: &World, machine: &mut Machine) {
        for (part, base) in &self.loose {
            let to = map_string(world, &mut machine.memory, *base, part.end - part.start);
            let from = Address { base: self.base, offset: part.start };
            machine.memory.copy(world, to, from, part.end - part.start);
        }
        let Some((last, _)) = self.loose.last() else { return };
        machine.memory.mark_unmodelled(self.base, 0..last.end);
        machine.redirect(world, self.base, |offset| {
            match self.loose.iter().find(|(part, _)| part.contains(&offset)) {
                Some((part, base)) => Address { base: *base, offset: MARGIN + offset - part.start },
                None => Address { base: self.base, offset },
            }
        });
    }
}

/// Maps text with a region of its own, and returns where it starts. What lies around it is not known.
pub(crate) fn map_string(world: &World, memory: &mut Memory, base: Base, length: u64) -> Address {
    memory.map(world, base, Segment::new(0..length + PAGE, Access::DATA, Content::Unmodelled));
    memory.mark_mapped(base, MARGIN..MARGIN + length);
    Address { base, offset: MARGIN }
}
