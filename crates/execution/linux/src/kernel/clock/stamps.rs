//! The times that the kernel gives to files: anywhere between the coarse calendar and the fine one.
//!
//! An event only notes those two bounds, and is no use of the clocks. It gets a time when a program asks.

use surely_machine::{Value, World};

use super::{BILLION, Clock, Clocks, Moment, Reading};
use crate::guest::{Operations, ZERO};

/// How long the work before the first use of a clock may have taken, in seconds.
const MOST_EARLY_WORK: u64 = 256;

/// When an event may have been, in nanoseconds since [`Moment::lead`] before the clocks' start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Span {
    earliest: Value,
    latest: Value,
    /// Whether it came before the clocks' first use.
    is_early: Value,
}

impl Span {
    pub fn select(world: &World, selector: Value, ours: Self, theirs: Self) -> Self {
        Self {
            earliest: world.select(64, selector, ours.earliest, theirs.earliest),
            latest: world.select(64, selector, ours.latest, theirs.latest),
            is_early: world.select(1, selector, ours.is_early, theirs.is_early),
        }
    }
}

impl Moment<'_> {
    /// So many seconds before the clocks' start, nothing had happened.
    fn lead(&self) -> u64 {
        self.pace.longest_gap().div_ceil(BILLION) + MOST_EARLY_WORK
    }
}

impl Clocks {
    /// The bounds on the time of something that happens now.
    pub fn span(&mut self, moment: &Moment<'_>) -> Span {
        self.has_events = true;
        let (world, lead, mut next) = (moment.world, Value::Number(moment.lead() * BILLION), *self);
        if !next.is_running(moment) {
            return Span { earliest: ZERO, latest: lead, is_early: Value::Number(1) };
        }
        next.let_coarse_lag(moment);
        let least =
            next.coarse.into_iter().fold(next.fine(world), |fine, coarse| world.greater(64, coarse, fine));
        let shown = Reading { whole: self.slept_seconds, nanoseconds: ZERO }.in_nanoseconds(world);
        let shown = world.add(64, world.add(64, lead, shown), least);
        // The copy draws what the next use of the clocks will.
        next.advance(moment);
        Span {
            earliest: world.subtract(64, shown, Value::Number(moment.pace.lag)),
            latest: world.add(64, lead, next.elapsed(world)),
            is_early: ZERO,
        }
    }

    /// Picks the time of the event that has this number. It stays between those of its nearest neighbours that
    /// have one.
    pub fn pick(
        &mut self,
        moment: &Moment<'_>,
        event: u32,
        span: Span,
        neighbours: [Option<Value>; 2],
    ) -> Value {
        let (world, mut latest) = (moment.world, span.latest);
        if !self.is_running(moment) {
            self.advance_finely(moment);
        }
        if self.began_coarsely {
            // The fine calendar was then ahead of the start, by no more than its next reading shows.
            let mut second = Self::default();
            second.advance(moment);
            second.advance(moment);
            let ahead = world.lesser(64, second.elapsed(world), Value::Number(moment.pace.lag));
            latest = world.add(64, latest, world.select(64, span.is_early, ahead, ZERO));
        }
        let work = moment.work.long_seconds(moment.pace).min(MOST_EARLY_WORK);
        let most = moment.pace.longest_gap() + work * BILLION;
        let time = world.subtract(64, latest, moment.draw("file_age", &[work, event.into()], most));
        let time = world.greater(64, time, span.earliest);
        let time = neighbours[0].map_or(time, |before| world.greater(64, time, before));
        neighbours[1].map_or(time, |after| world.lesser(64, time, after))
    }

    /// The date of a time that was [picked](Self::pick).
    pub fn date_of(&self, moment: &Moment<'_>, time: Value) -> Reading {
        let back = Value::Number(moment.lead().wrapping_neg());
        self.start(moment, Clock::Calendar).after(moment.world, back, time)
    }

    /// A date, or else the second before the run if that is earlier.
    pub fn before_the_run(&self, moment: &Moment<'_>, date: Reading) -> Reading {
        let (world, start) = (moment.world, self.start(moment, Clock::Calendar).whole);
        let is_before = world.less(64, date.whole, start);
        Reading {
            whole: world.select(64, is_before, date.whole, world.subtract(64, start, Value::Number(1))),
            ..date
        }
    }
}
