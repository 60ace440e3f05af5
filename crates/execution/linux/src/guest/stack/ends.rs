//! Accesses near the stack's two ends, which only some runs have mapped.
//!
//! A loop that runs off an end would fork at each step. So such an access succeeds for now, and the path only
//! notes how far it has reached. Before it does anything that a goal could see, the runs that it has overrun die.

use std::ops::Range;

use surely_machine::{Address, Checkpoint, Fault, Origin, PAGE, Stop, Usage, Value};
use surely_model::{ReasonKind, Source};

use super::{GRAIN, Stack, is_watched, overrun_first_frame};
use crate::guest::{Guest, Operations, ZERO, unsupported};

/// Up to this far into the uncertain part, each grain is mapped alone. Further on, the steps grow.
const EXACT_DEPTH: u64 = 16 << 10;
/// The most text that an over-read is told apart from the gap for.
const MOST_MIRRORED: u64 = 2 << 10;

/// How far a path has gone towards the two ends, as offsets.
#[derive(Clone, Debug)]
pub(crate) struct Reach {
    /// What it has surely touched.
    touched: Range<u64>,
    /// What it may have touched since.
    mapped: Range<u64>,
    /// Where it first went further than all its runs are known to have room for.
    unsettled: Option<Checkpoint>,
    /// Whether the text has become part of the frames' region.
    is_joined: bool,
}

impl PartialEq for Reach {
    fn eq(&self, other: &Self) -> bool {
        let key = |it: &Self| (it.touched.clone(), it.mapped.clone(), it.unsettled.is_some(), it.is_joined);
        key(self) == key(other)
    }
}

impl Reach {
    pub fn new(stack: &Stack) -> Self {
        Self { touched: stack.sure(), mapped: stack.sure(), unsettled: None, is_joined: false }
    }

    /// The offset up to which the frames' region is mapped.
    pub fn end(&self) -> u64 {
        self.mapped.end
    }
}

/// How much more is mapped than was touched, this deep into the uncertain part.
fn lead(depth: u64) -> u64 {
    if depth <= EXACT_DEPTH { 0 } else { (depth / 8).next_multiple_of(PAGE) }
}

fn grains(range: Range<u64>) -> Range<u64> {
    range.start / GRAIN * GRAIN..range.end.next_multiple_of(GRAIN)
}

/// The condition that a run has all of these offsets.
fn has_room_for(guest: &Guest, offsets: &Range<u64>) -> Value {
    let (world, stack) = (guest.world, guest.stack());
    let top = stack.text.top_in(world, stack.base);
    let below = (offsets.start < stack.sure().start)
        .then(|| world.less_or_equal(world.width, top, offsets.start + stack.limit));
    let above =
        (offsets.end > *stack.text.tops.start()).then(|| world.less_or_equal(world.width, offsets.end, top));
    world.both(below.unwrap_or(true.into()), above.unwrap_or(true.into()))
}

/// Fails for offsets that no run has.
fn check_possible(guest: &Guest, offsets: &Range<u64>) -> Result<(), Stop> {
    let (stack, possible) = (guest.stack(), guest.stack().possible());
    if stack.is_cut && offsets.start < stack.sure().start {
        return unsupported(format_args!("a stack of more than {} MiB", stack.limit >> 20));
    }
    let is_outside = offsets.start < possible.start || offsets.end > possible.end;
    if is_outside { Err(Fault::Memory.into()) } else { Ok(()) }
}

/// Lets an instruction's access to an unmodelled offset of the frames' region succeed.
pub fn reach_towards_end(guest: &mut Guest, offset: u64, usage: Usage) -> Result<(), Stop> {
    let (touched, sure, possible) =
        (grains(offset..offset + 1), guest.stack().sure(), guest.stack().possible());
    check_possible(guest, &touched)?;
    let start = touched.start.saturating_sub(lead(sure.start.saturating_sub(touched.start)));
    let end = touched.end + lead(touched.end.saturating_sub(sure.end));
    mark_mapped(guest, touched, start.max(possible.start)..end.min(possible.end), usage);
    let machine = &*guest.machine;
    guest.space.reach.unsettled.get_or_insert_with(|| machine.checkpoint());
    Ok(())
}

/// Makes the bytes of a model or a system call accessible, if they run towards an end of the stack. Tells
/// whether they are. If not, the runs fault on them.
pub fn reach_over(guest: &mut Guest, start: Address, length: Value, usage: Usage) -> Result<bool, Stop> {
    let (world, stack) = (guest.world, guest.stack());
    let room = Value::Number(guest.machine.memory.regions().reach(start, usage));
    if start.base != stack.base || start.offset >= stack.possible().end || guest.is_at_most(length, room)? {
        return Ok(true);
    }
    let top = stack.text.top_in(world, stack.base);
    let most = world.offset(top, (start.offset as i64).wrapping_neg());
    let is_possible = guest.is_at_most(length, stack.possible().end - start.offset)?
        && guest.is_less(start.offset, top)?
        && guest.is_at_most(length, most)?;
    if !is_possible {
        return Ok(false);
    }
    // The first frame is always there, so how much of it a length takes in needs no fork.
    let end = world.offset(length, start.offset as i64);
    let end = match guest.is_at_most(end, stack.frame.end)? {
        true => stack.frame.end,
        false => {
            GRAIN * guest.number(world.extract(world.offset(end, GRAIN as i64 - 1), 4, world.width - 4))?
        }
    };
    let offsets = grains(start.offset..end);
    if check_possible(guest, &offsets).is_err() || !guest.decide(has_room_for(guest, &offsets))? {
        return Ok(false);
    }
    if start.offset < stack.frame.variables.start && end > stack.frame.variables.start {
        overrun_first_frame(guest);
    }
    mark_mapped(guest, offsets.clone(), offsets, usage);
    Ok(true)
}

/// Whether an unmodelled address is one that some runs lack.
pub fn is_near_end(guest: &Guest, address: Address) -> bool {
    address.base == guest.stack().base && !is_watched(guest, address)
}

/// An address that no run has, above the top.
pub fn past_stack(guest: &Guest) -> Value {
    Address { base: guest.stack().base, offset: guest.stack().possible().end }.into()
}

fn mark_mapped(guest: &mut Guest, touched: Range<u64>, wanted: Range<u64>, usage: Usage) {
    let (stack, reach) = (guest.stack(), &mut guest.space.reach);
    let hull = |one: &Range<u64>, other: &Range<u64>| one.start.min(other.start)..one.end.max(other.end);
    let (old, new) = (reach.mapped.clone(), hull(&reach.mapped, &wanted));
    (reach.touched, reach.mapped) = (hull(&reach.touched, &touched), new.clone());
    guest.machine.memory.mark_mapped(stack.base, new.start..old.start);
    if new.end > old.end {
        guest.machine.memory.mark_mapped(stack.base, old.end..new.end);
        mirror_text(guest, old.end..new.end, usage);
        if !guest.space.reach.is_joined && new.end + stack.text.size() > *stack.text.tops.start() {
            stack.text.regions().for_each(|(base, known)| guest.machine.memory.mark_unmodelled(base, known));
        }
    }
}

/// Fills offsets above the first frame with what lies there in each run: the gap's zeros, or text.
fn mirror_text(guest: &mut Guest, offsets: Range<u64>, usage: Usage) {
    let (world, stack, word) = (guest.world, guest.stack(), guest.world.word());
    let text = &stack.text;
    let has_any_text = !text.is_whole() && !guest.linux.settings.env_unset;
    guest.space.has_env_luck |= has_any_text;
    // What an overflow has not yet overwritten is as good as unwritten.
    if has_any_text && usage == Usage::Write {
        return;
    }
    let (top, first) = (text.top_in(world, stack.base), grains(text.whole.clone()).start);
    for offset in offsets.step_by(word.into()) {
        let height = [offset - stack.frame.end];
        let value = if has_any_text {
            world.draw_any(Origin::number(Source::Env, "above_frame").at(&height), world.width)
        } else if !text.is_whole() || text.size() > MOST_MIRRORED {
            world.unknown("above_frame", &height, world.width, ReasonKind::OverflowIntoText)
        } else {
            let alike = (first + offset % GRAIN..text.whole.end).step_by(GRAIN as usize);
            alike.fold(ZERO, |otherwise, own| {
                let lies_here = world.equal(world.width, top, offset + text.whole.end - own);
                let bytes = guest.read(Address { base: text.base, offset: own }, word);
                world.select(world.width, lies_here, bytes, otherwise)
            })
        };
        guest.write(Address { base: stack.base, offset }, word, value);
    }
}

/// Whether the runs have survived all their accesses. If not, the machine is back at the first doubtful one.
pub fn has_survived(guest: &mut Guest) -> Result<bool, Stop> {
    let reach = &guest.space.reach;
    let Some(checkpoint) = reach.unsettled.clone() else { return Ok(true) };
    let [touched, mapped] = [&reach.touched, &reach.mapped].map(|offsets| has_room_for(guest, offsets));
    if !guest.decide(touched)? {
        guest.machine.rewind(&checkpoint);
        guest.space.reach.unsettled = None;
        return Ok(false);
    }
    if !guest.decide(mapped)? {
        return Err(ReasonKind::StackMayRunOut.into());
    }
    guest.space.reach.unsettled = None;
    Ok(true)
}

/// The same at a fault. One past an end of the stack ends all runs alike, so it needs no fork.
pub fn has_survived_until(guest: &mut Guest, fault: Fault) -> Result<bool, Stop> {
    let address = guest.machine.last_access().and_then(|(address, _)| address.as_address());
    let is_past_end =
        address.is_some_and(|it| it.base == guest.stack().base && !guest.stack().may_have(it.offset));
    if fault == Fault::Memory && is_past_end { Ok(true) } else { has_survived(guest) }
}

/// Lets an access to an unmodelled part of the text succeed, once it is known whether an overflow has got there.
pub fn reach_text(guest: &mut Guest, address: Address) -> Result<(), Stop> {
    let (world, stack) = (guest.world, guest.stack());
    let (text, reached) = (&stack.text, guest.space.reach.mapped.end);
    let is_known =
        text.regions().any(|(base, known)| base == address.base && known.contains(&address.offset));
    if !text.is_whole() || guest.space.reach.is_joined {
        let lowest = text.regions().next().map(|(base, known)| Address { base, offset: known.start });
        let end = Address { base: stack.base, offset: reached };
        if !is_known || !guest.is_at_most(end, lowest.unwrap_or(address))? {
            return Err(ReasonKind::OverflowIntoText.into());
        }
    } else {
        let top = text.top_in(world, stack.base);
        if !is_known || !guest.is_at_most(reached + text.size(), top)? {
            let top = guest.number(top)?;
            join_text(guest, top);
            return Ok(());
        }
    }
    text.regions().for_each(|(base, known)| guest.machine.memory.mark_mapped(base, known));
    Ok(())
}

/// Makes the text part of the frames' region, now that the top's offset is the same in all runs.
fn join_text(guest: &mut Guest, top: u64) {
    let (world, stack) = (guest.world, guest.stack());
    let (text, reach) = (&stack.text, &mut guest.space.reach);
    let (rest, own) = (reach.mapped.end..top, |offset: u64| Address { base: stack.base, offset });
    (reach.mapped.end, reach.is_joined) = (top.max(rest.start), true);
    guest.machine.memory.mark_mapped(stack.base, rest.clone());
    for offset in rest {
        let byte = match (offset + text.whole.end).checked_sub(top).filter(|it| text.whole.contains(it)) {
            Some(offset) => guest.read(Address { base: text.base, offset }, 1),
            None => ZERO,
        };
        guest.write(own(offset), 1, byte);
    }
    let shift = top.wrapping_sub(text.whole.end);
    guest.machine.redirect(world, text.base, |offset| own(offset.wrapping_add(shift)));
}
