//! What one step of a thread has touched.

use std::ops::Range;

use super::Race;
use crate::{Address, Base};

/// A thread or a timer. It is named by who has started it, so it is the same in every schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub u32);

/// Something that threads may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    /// A region, in the address space that has this name.
    Memory(ThreadId, Base),
    /// The threads that wait at the addresses of such a region.
    Waiters(ThreadId, Base),
    /// What a thread does next. Each of its steps reads that, and a signal writes it.
    Thread(ThreadId),
    /// Anything else that the system keeps: its kind, and which one it is.
    System(&'static str, u64),
}

/// Part of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub struct Span {
    pub resource: Resource,
    pub start: u64,
    pub end: u64,
}

impl Span {
    /// A resource that has no parts.
    pub const fn whole(resource: Resource) -> Self {
        Self { resource, start: 0, end: 1 }
    }

    /// Some bytes of an address space.
    pub fn bytes(space: ThreadId, start: Address, length: u64) -> Self {
        let end = start.offset.saturating_add(length);
        Self { resource: Resource::Memory(space, start.base), start: start.offset, end }
    }

    /// What the two have in common.
    pub fn overlap(self, other: Self) -> Option<Self> {
        let Range { start, end } = self.start.max(other.start)..self.end.min(other.end);
        (self.resource == other.resource && start < end).then_some(Self { start, end, ..self })
    }
}

/// What a step does to a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    /// It only looks.
    Read,
    /// Any change, which may also look.
    Write,
    /// It takes a lock, and cannot run while that is held.
    Lock,
    /// It gives up a lock that it holds.
    Unlock,
    /// A change whose order with others of its kind makes no difference, such as joining a set.
    Commute,
}

impl Effect {
    /// Whether the order of two steps can be either, and matters.
    pub fn conflicts_with(self, other: Self) -> bool {
        use Effect::*;
        !matches!((self, other), (Read, Read) | (Commute, Commute) | (Unlock, Lock | Unlock) | (Lock, Unlock))
    }
}

/// One access of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Touch {
    /// What it is to.
    pub span: Span,
    /// What it does.
    pub effect: Effect,
    /// Whether the rest of its thread comes after the steps that have released the span.
    pub acquires: bool,
    /// Whether all that its thread has done comes before the steps that acquire the span.
    pub releases: bool,
    /// Whether it stands for some unknown accesses within a page.
    pub is_coarse: bool,
}

impl Touch {
    /// An access that orders nothing.
    pub fn plain(span: Span, effect: Effect) -> Self {
        Self { span, effect, acquires: false, releases: false, is_coarse: false }
    }

    /// An access that orders all that its effect can.
    pub fn ordered(span: Span, effect: Effect) -> Self {
        let acquires = matches!(effect, Effect::Read | Effect::Write | Effect::Lock);
        let releases = matches!(effect, Effect::Write | Effect::Unlock | Effect::Commute);
        Self { acquires, releases, ..Self::plain(span, effect) }
    }

    /// The part of a resource over which the two conflict.
    pub fn conflict(&self, other: &Self) -> Option<Span> {
        self.span.overlap(other.span).filter(|_| self.effect.conflicts_with(other.effect))
    }
}

/// All that one step has done that bears on other threads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Footprint {
    /// Whose step it is.
    pub thread: ThreadId,
    /// The accesses of its head.
    pub head: Vec<Touch>,
    /// Those of its tail, in the order of their spans.
    pub tail: Vec<Touch>,
    /// The threads that it has started or woken.
    pub wakes: Vec<ThreadId>,
    /// Those that could have done something else before it, such as to time out.
    pub displaces: Vec<ThreadId>,
    /// Earlier heads of its thread, which a real processor may let this head pass.
    pub overtakes: Vec<Span>,
    /// Whether its head is a model's work, which the real function does in several accesses.
    pub is_divisible: bool,
    /// Whether its head is to bytes that are known to race.
    pub is_racy: bool,
    /// Whether the system has fixed its order, and vouches that it makes no difference.
    pub is_unraced: bool,
    /// The alternatives that were chosen in it, in order.
    pub choices: Vec<u32>,
    /// What it has shown must become a head.
    pub races: Vec<Race>,
}
