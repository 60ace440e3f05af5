//! The accesses of the step that is under way.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use surely_ir::Strength;

use super::{Effect, Race, Races, Resource, Span, ThreadId, Touch};
use crate::{Address, Base, PAGE, Usage};

/// The bytes that one mask stands for.
const LINE: u64 = 64;

/// How far a step has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Start,
    Head,
    Tail,
}

/// What a step's head is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Head {
    pub strength: Strength,
    pub is_instruction: bool,
    /// Whether the C library makes it, which is taken to keep its own accesses in order.
    pub is_trusted: bool,
}

/// The accesses of one step so far. While a memory has one, it tells it of each.
#[derive(Clone, Debug)]
pub struct AccessLog {
    pub(super) races: Arc<Races>,
    pub(super) space: ThreadId,
    /// If not, no other thread can see this memory, and only calls of the system are heads.
    is_shared: bool,
    /// The region of the dynamic loader's code. It binds functions without a lock, and any order gives the same.
    pub(super) loader: Option<Base>,
    pub(super) is_muted: bool,
    pub(super) phase: Phase,
    pub(super) head: Head,
    pub(super) head_touches: Vec<Touch>,
    /// Whether nothing has been accessed since the head.
    pub(super) is_after_head: bool,
    /// What the fences since the head order.
    pub(super) fences: Strength,
    /// The model that is at work, with its way back.
    model: Option<(Address, Option<Address>)>,
    pub(super) found: Vec<Race>,
    /// For each line of the tail, the bytes that were read and those that were written.
    lines: FxHashMap<Address, [u64; 2]>,
    long: Vec<Touch>,
    /// If compiled code may run: each page that it has been shown, and whether it could write there.
    pages: Option<FxHashMap<Address, bool>>,
    last_written: Option<Address>,
}

fn round_down(address: Address, unit: u64) -> Address {
    Address { offset: address.offset & !(unit - 1), ..address }
}

fn effect_of(usage: Usage) -> Effect {
    if usage == Usage::Write { Effect::Write } else { Effect::Read }
}

impl AccessLog {
    /// For a step in the address space of this name, which other threads share or not.
    pub fn new(races: Arc<Races>, space: ThreadId, is_shared: bool, loader: Option<Base>) -> Self {
        Self {
            races,
            space,
            is_shared,
            loader,
            is_muted: false,
            phase: Phase::Start,
            head: Head::default(),
            head_touches: Vec::new(),
            is_after_head: false,
            fences: Strength::RELAXED,
            model: None,
            found: Vec::new(),
            lines: FxHashMap::default(),
            long: Vec::new(),
            pages: None,
            last_written: None,
        }
    }

    /// What it was made with.
    pub fn races(&self) -> &Races {
        &self.races
    }

    /// Whether other threads can see the memory.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// Whether compiled code must not run.
    #[inline]
    pub fn is_exact(&self) -> bool {
        self.is_shared && self.pages.is_none()
    }

    /// Whether the step has had its head, or has gone on without one.
    pub fn is_in_tail(&self) -> bool {
        self.phase == Phase::Tail
    }

    /// Makes what the system does next the step's head. With `is_declared`, the system says itself what that touches.
    pub fn begin_head(&mut self, is_declared: bool) {
        (self.phase, self.is_muted, self.model) = (Phase::Head, is_declared, None);
    }

    /// Ends the head, which has ordered this much of its thread's accesses.
    pub fn end_head(&mut self, fence: Strength) {
        (self.phase, self.is_muted, self.fences) = (Phase::Tail, false, self.fences.with(fence));
    }

    /// Leaves out the accesses of a model that says itself what it touches.
    pub fn mute(&mut self) {
        self.is_muted = true;
    }

    /// Notes that a model is about to work in the tail.
    pub fn begin_model(&mut self, model: Address, back: Option<Address>) {
        (self.phase, self.is_muted, self.model) = (Phase::Tail, false, Some((model, back)));
    }

    /// Notes that an instruction is about to access memory.
    pub(super) fn begin_instruction(&mut self, code: Base) {
        (self.is_muted, self.model) = (self.loader == Some(code), None);
    }

    /// Has the search learn of a race.
    pub fn report(&mut self, race: Race) {
        if !self.races.has(race) && !self.found.contains(&race) {
            self.found.push(race);
        }
    }

    pub(crate) fn note(&mut self, start: Address, length: u64, usage: Usage) {
        if usage == Usage::Write {
            self.last_written = Some(round_down(start, PAGE));
        }
        if self.is_muted || length == 0 {
            return;
        }
        let touch = Touch::plain(Span::bytes(self.space, start, length), effect_of(usage));
        if self.phase == Phase::Head {
            return self.head_touches.push(touch);
        }
        (self.phase, self.is_after_head) = (Phase::Tail, false);
        if let Some((model, back)) = self.model.filter(|_| self.races.is_racy(touch.span)) {
            self.report(Race::Call(model, back));
        }
        match start.offset % LINE {
            at if at + length <= LINE => {
                let masks = self.lines.entry(round_down(start, LINE)).or_default();
                masks[usize::from(usage == Usage::Write)] |= u64::MAX >> (LINE - length) << at;
            }
            _ if self.long.last() == Some(&touch) => {}
            _ => self.long.push(touch),
        }
    }

    /// From now on, a view of a page stands for all accesses to it. No view may be open.
    pub(crate) fn coarsen(&mut self) {
        self.pages.get_or_insert_default();
        (self.phase, self.is_after_head) = (Phase::Tail, false);
    }

    /// How many bytes of a page a view may let be read and written, of so many.
    pub(crate) fn grant(&mut self, page: Address, [readable, writable]: [usize; 2]) -> [usize; 2] {
        let Some(pages) = &mut self.pages else { return [readable, writable] };
        let span = Span::bytes(self.space, page, PAGE);
        if self.races.has(Race::Page(span)) || self.races.is_racy(span) {
            return [0; 2];
        }
        let is_written = pages.entry(page).or_default();
        *is_written |= self.last_written == Some(page);
        [readable, if *is_written { writable } else { 0 }]
    }

    pub(crate) fn can_merge(&self, other: &Self) -> bool {
        (self.phase, self.head, &self.head_touches) == (other.phase, other.head, &other.head_touches)
            && (self.fences, self.pages.is_some()) == (other.fences, other.pages.is_some())
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        for (&line, &[read, written]) in &other.lines {
            let masks = self.lines.entry(line).or_default();
            *masks = [masks[0] | read, masks[1] | written];
        }
        for (&page, &is_written) in other.pages.iter().flatten() {
            *self.pages.get_or_insert_default().entry(page).or_default() |= is_written;
        }
        self.long.extend(&other.long);
        self.long.sort_unstable();
        self.long.dedup();
        other.found.iter().for_each(|&race| self.report(race));
        self.is_after_head &= other.is_after_head;
    }

    /// The accesses of the tail, in order, but for those to memory that never changes.
    pub(super) fn tail(&self, is_constant: impl Fn(Address) -> bool) -> Vec<Touch> {
        let mut all = self.long.clone();
        for (&line, &[read, written]) in &self.lines {
            for (mut mask, effect) in [(read & !written, Effect::Read), (written, Effect::Write)] {
                while mask != 0 {
                    let (at, length) =
                        (mask.trailing_zeros(), (mask >> mask.trailing_zeros()).trailing_ones());
                    all.push(Touch::plain(
                        Span::bytes(self.space, line.plus(at.into()), length.into()),
                        effect,
                    ));
                    mask = mask.checked_shr(at + length).map_or(0, |rest| rest << (at + length));
                }
            }
        }
        for (&page, &is_written) in self.pages.iter().flatten() {
            let effect = if is_written { Effect::Write } else { Effect::Read };
            all.push(Touch { is_coarse: true, ..Touch::plain(Span::bytes(self.space, page, PAGE), effect) });
        }
        all.retain(|touch| match touch.span.resource {
            Resource::Memory(_, base) if touch.effect == Effect::Read => {
                !is_constant(Address { base, offset: touch.span.start })
            }
            _ => true,
        });
        joined(all)
    }
}

/// The same accesses in order, with neighbours that are alike as one.
pub(super) fn joined(mut touches: Vec<Touch>) -> Vec<Touch> {
    touches.sort_unstable();
    touches.dedup_by(|next, last| {
        let goes_on = (next.span.resource, next.effect) == (last.span.resource, last.effect)
            && next.span.start <= last.span.end
            && !(next.is_coarse || last.is_coarse);
        last.span.end = if goes_on { last.span.end.max(next.span.end) } else { last.span.end };
        goes_on
    });
    touches
}
