//! How much time can go by while a process does not sleep.

use std::time::Duration;

use surely_machine::{Origin, Stances, Value, World};
use surely_model::{MaxStall, Problem, Source};
use surely_term::Domain;

use super::{BILLION, DATES};
use crate::guest::{Draws, Operations, ZERO};
use crate::reliance::Reliances;
use crate::{Error, Host, Reliance};

/// The most nanoseconds that an instruction takes.
const INSTRUCTION: u64 = 100;
/// No processor gets through more instructions in a nanosecond.
const FASTEST: u64 = 64;
/// A system call takes no longer than so many instructions.
const SYSTEM_CALL: u64 = 100;
/// A stall of 36 years is as good as any longer one, and leaves room for sums.
const LONGEST_STALL: u64 = 1 << 60;
/// The nanoseconds between two ticks, in the slowest kernel.
const LONGEST_TICK: u64 = 10_000_000;

/// What a problem says about time. Durations are in nanoseconds.
pub(crate) struct Pace {
    /// The seconds at which a run may start, if they are given.
    pub(super) start: Option<Domain>,
    max_stall: MaxStall,
    stall: u64,
    /// Work that takes no longer than this gets no variable of its own, and adds to the stall.
    short_work: u64,
    /// How far a coarse clock may be behind: one tick since it was set, to a time that was up to one tick old.
    pub(super) lag: u64,
    /// Of fine clocks.
    pub(super) resolution: u64,
}

/// The point of a run at which a clock is used.
pub(crate) struct Moment<'a> {
    pub world: &'a World,
    pub pace: &'a Pace,
    pub reliances: &'a Reliances,
    pub work: Work,
}

/// How many nanoseconds all the work of a run so far has taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Work {
    most: u64,
    /// On the fastest processor.
    least: u64,
}

/// How much of the least time that a path's work takes a clock has counted.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Floor {
    counted: u64,
    /// All of it, as of the path's last pause.
    paused: u64,
}

/// The nanoseconds that have gone by on one clock in stalls and work.
#[derive(Clone, Copy, Debug)]
pub(super) struct Delay {
    stalled: Value,
    worked: Value,
    /// The work that `worked` covers. Until the clock is first used, its unknown start covers everything.
    counted: Option<Work>,
}

impl Work {
    pub fn of(instructions: u64, draws: &Draws) -> Self {
        Self {
            most: (instructions + SYSTEM_CALL * draws.system_calls) * INSTRUCTION,
            least: instructions.saturating_sub(draws.parallel_steps) / FASTEST,
        }
    }

    /// The most in seconds, rounded up to a power of two, or zero if it is short.
    pub(super) fn long_seconds(self, pace: &Pace) -> u64 {
        if self.most > pace.short_work { self.most.div_ceil(BILLION).next_power_of_two() } else { 0 }
    }
}

impl Floor {
    /// The least nanoseconds since the last call.
    pub fn advance(&mut self, moment: &Moment<'_>) -> u64 {
        let more = moment.work.least.saturating_sub(self.counted);
        self.counted += more;
        if moment.is_pinned() { 0 } else { more }
    }

    pub fn pause(&mut self, moment: &Moment<'_>) {
        self.paused = moment.work.least;
    }

    /// A merged path counts the instructions of the longer, but is sure only of the work of the shorter.
    pub fn merge(&mut self, other: &Self) {
        let [ours, theirs] = [&*self, other].map(|it| it.paused.saturating_sub(it.counted));
        self.paused = self.paused.max(other.paused);
        self.counted = self.paused - ours.min(theirs);
    }
}

impl Pace {
    pub fn new(problem: &Problem, stances: &Stances, host: &Host) -> Result<Self, Error> {
        let given = problem.start_time.clone().or(stances.pin(Source::Time).map(|time| time..=time));
        let start = given.map(|range| Domain {
            low: DATES.low.max(*range.start()),
            high: *range.end(),
            alignment: 0,
        });
        if start.is_some_and(|start| start.low > start.high || start.high > DATES.high) {
            let Domain { low, high, .. } = DATES;
            return Err(Error::InvalidSetting(format!(
                "time cannot be pinned to that; give seconds from {low} to {high}"
            )));
        }
        let stall = match problem.max_stall {
            MaxStall::Limited(limit) => limit.min(Duration::from_nanos(LONGEST_STALL)).as_nanos() as u64,
            MaxStall::Unlimited => LONGEST_STALL,
        };
        Ok(Self {
            start,
            max_stall: problem.max_stall,
            stall,
            short_work: (stall / 32).max(BILLION / 1000),
            lag: LONGEST_TICK.max(2 * host.kernel.tick),
            resolution: host.kernel.resolution,
        })
    }

    /// How far a coarse clock can be behind the next reading of a fine one, with no sleep or long work between.
    pub fn longest_gap(&self) -> u64 {
        self.stall + self.short_work + self.lag
    }

    /// For how long threads can be kept from running in a run of so many instructions.
    pub fn longest_hold_up(&self, instructions: u64) -> u64 {
        self.stall + instructions * INSTRUCTION
    }

    /// What an answer rests on if some run has let time go by.
    pub fn words(&self) -> String {
        match self.max_stall {
            MaxStall::Limited(limit) => format!(
                "A run is held up for at most {} s in all (`--max-stall`), beyond its sleeps and {INSTRUCTION} ns for each \
                 instruction, and nobody sets the clock.",
                limit.as_secs_f64()
            ),
            MaxStall::Unlimited => "Nobody sets the clock.".into(),
        }
    }
}

impl Moment<'_> {
    /// Any number up to `most`, or zero if time is pinned.
    pub(super) fn draw(&self, word: &'static str, counts: &[u64], most: u64) -> Value {
        let domain = Domain { low: 0, high: most, alignment: 0 };
        self.world.draw_or(Origin::number(Source::Time, word).at(counts), 64, domain, |_| 0)
    }

    pub(super) fn is_pinned(&self) -> bool {
        self.world.stances.pin(Source::Time).is_some()
    }
}

impl Delay {
    /// On a clock whose start is not known.
    pub const UNUSED: Self = Self { stalled: ZERO, worked: ZERO, counted: None };
    /// On one that has run since the process began.
    pub const FROM_THE_START: Self = Self { counted: Some(Work { most: 0, least: 0 }), ..Self::UNUSED };

    pub fn is_used(&self) -> bool {
        self.counted.is_some()
    }

    pub fn total(&self, world: &World) -> Value {
        world.add(64, self.stalled, self.worked)
    }

    /// How long the work that is not counted yet may have taken, unless it is short. That is rounded up to a
    /// power of two, so that paths that have done about as much draw the same variable.
    pub fn long_work(&self, moment: &Moment<'_>) -> Option<u64> {
        let work = moment.work.most.saturating_sub(self.counted?.most);
        (work > moment.pace.short_work).then(|| work.next_power_of_two())
    }

    /// The greater of a fresh draw and the stall so far keeps both the order and the limit, with no premise.
    pub fn advance(&mut self, moment: &Moment<'_>, occurrence: u64) {
        let (world, pace) = (moment.world, moment.pace);
        if !self.is_used() {
            self.counted = Some(moment.work);
        } else if !moment.is_pinned() {
            moment.reliances.note(Reliance::Pace);
            if let Some(most) = self.long_work(moment) {
                let work = moment.draw("work", &[most.ilog2().into(), occurrence], most);
                (self.worked, self.counted) = (world.add(64, self.worked, work), Some(moment.work));
            }
            let stall = moment.draw("stall", &[occurrence], pace.stall + pace.short_work);
            self.stalled = world.greater(64, self.stalled, stall);
        }
    }

    pub fn forget_stall_since(&mut self, earlier: &Self) {
        self.stalled = earlier.stalled;
    }

    pub fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        self.stalled = world.select(64, selector, self.stalled, other.stalled);
        self.worked = world.select(64, selector, self.worked, other.worked);
        self.counted = self.counted.min(other.counted);
    }
}
