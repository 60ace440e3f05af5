//! Clocks and the alarm.
//!
//! A clock shows its start, which is luck, plus the time that has gone by: sleeps, work and stalls. The first
//! reading of a run is the start itself, and the difference of two readings does not mention the start.

mod pace;
mod reading;
mod stamps;
mod time_type;
mod usage;

use surely_ir::BinaryOp;
use surely_machine::{Origin, Value, World, distance_bounds};
use surely_model::Source;
use surely_term::Domain;

use self::pace::{Delay, Floor};
use self::usage::Usage;
use crate::Reliance;
use crate::guest::{Operations, ZERO};

pub(crate) use self::pace::{Moment, Pace, Work};
pub(crate) use self::reading::{BILLION, Reading};
pub(crate) use self::stamps::Span;
pub(crate) use self::time_type::TimeType;

/// The seconds at which a run can start: from 1970 until shortly before the kernel's counter ends.
const DATES: Domain = Domain { low: 1, high: 1 << 33, alignment: 0 };
/// The same until shortly before a 32-bit `time_t` ends.
const EARLY_DATES: Domain = Domain { high: (1 << 31) - (1 << 20) - 1, ..DATES };
const UPTIMES: Domain = Domain { high: (1 << 30) - 1, ..DATES };
/// No counter of cycles is faster.
const CYCLES_PER_NANOSECOND: u64 = 8;
/// Nor does one of its cycles take more nanoseconds than this power of two.
const SLOWEST_CYCLE: u64 = 6;
/// Starting a process takes the processor more nanoseconds than this.
const LEAST_USAGE: u64 = 10_000;
/// The counter behind a fine clock steps at least once in so many nanoseconds.
const LONGEST_STEP: u64 = 1000;
/// A raw clock's rate is off by at most this power of two.
const DRIFT: u64 = 10;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Clock {
    Calendar,
    /// The calendar as of the kernel's last tick, which is what `time` reads.
    CoarseCalendar,
    Monotonic,
    CoarseMonotonic,
    /// Monotonic, with no correction of its rate.
    Raw,
    /// Monotonic, with the time that the machine was suspended.
    Boot,
    /// The kernel's count of its ticks.
    Ticks,
    Processor,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clocks {
    /// How often they were used, which names the luck of the next time.
    pub uses: u64,
    /// Whole seconds are a whole number of ticks in every kernel, so they pass on coarse clocks too.
    slept_seconds: Value,
    slept_nanoseconds: Value,
    delay: Delay,
    floor: Floor,
    /// What coarse clocks show of the nanoseconds and the delay, plus the most that they lag. As long as
    /// only they are read, nothing shows that they do, and there is none.
    coarse: Option<Value>,
    raw_delay: Delay,
    /// Since they were first counted.
    cycles: Option<Value>,
    usage: Usage,
    /// Whether a file has been given a time, which later sleeps must then count from.
    has_events: bool,
    /// Whether the start is the reading of a coarse clock.
    began_coarsely: bool,
    /// As of the first use of the calendar.
    time_type: Option<TimeType>,
    /// The [elapsed](Self::elapsed) time at which it goes off.
    alarm: Option<Value>,
    /// When it was last found not to have.
    alarm_checked: Option<Work>,
    /// As of the path's last pause.
    long_work: Option<u64>,
}

/// The seconds of a date that a word can hold.
pub(crate) fn calendar(world: &World) -> Domain {
    if world.width == 64 { DATES } else { EARLY_DATES }
}

impl Clock {
    pub fn is_coarse(self) -> bool {
        matches!(self, Self::CoarseCalendar | Self::CoarseMonotonic | Self::Ticks)
    }
}

impl Default for Clocks {
    fn default() -> Self {
        let zero = ZERO;
        Self {
            uses: 0,
            slept_seconds: zero,
            slept_nanoseconds: zero,
            delay: Delay::UNUSED,
            floor: Floor::default(),
            coarse: None,
            raw_delay: Delay::UNUSED,
            cycles: None,
            usage: Usage::none(),
            has_events: false,
            began_coarsely: false,
            time_type: None,
            alarm: None,
            alarm_checked: None,
            long_work: None,
        }
    }
}

impl Clocks {
    /// Says how late the calendar may start, unless that is settled.
    pub fn settle_time_type(&mut self, time_type: impl FnOnce() -> TimeType) {
        self.time_type.get_or_insert_with(time_type);
    }

    fn start(&self, moment: &Moment<'_>, clock: Clock) -> Reading {
        let world = moment.world;
        let date = |counts, dates| Reading::draw(world, ["time", "nanoseconds"], counts, dates);
        let uptime = |words| match world.stances.pin(Source::Time) {
            Some(time) => Reading { whole: Value::Number(time.min(UPTIMES.high)), ..Reading::ZERO },
            None => Reading::draw(world, words, &[], UPTIMES),
        };
        match clock {
            Clock::Calendar | Clock::CoarseCalendar => match (moment.pace.start, self.time_type) {
                (Some(given), _) => date(&[0], given),
                (None, Some(TimeType::Narrow)) => {
                    moment.reliances.note(Reliance::That(
                        "The run starts before 2038, since `time_t` has 32 bits (`--pin time=LOW..HIGH` can go later).",
                    ));
                    date(&[1], EARLY_DATES)
                }
                (None, _) => date(&[0], DATES),
            },
            Clock::Monotonic | Clock::CoarseMonotonic => uptime(["monotonic", "monotonic.ns"]),
            Clock::Boot => uptime(["monotonic", "monotonic.ns"]).later(world, uptime(["boot", "boot.ns"])),
            Clock::Raw => uptime(["raw", "raw.ns"]),
            Clock::Ticks => uptime(["ticks", "ticks.ns"]),
            Clock::Processor => Reading::ZERO,
        }
    }

    fn next_use(&mut self) -> u64 {
        self.uses += 1;
        self.uses
    }

    /// Whether time that goes by now can be noticed.
    fn is_running(&mut self, moment: &Moment<'_>) -> bool {
        if !self.delay.is_used() && moment.pace.start.is_some() {
            self.delay = Delay::FROM_THE_START;
        }
        self.delay.is_used()
    }

    /// Comes to the present. The least time that the work has taken passes as surely as a sleep.
    fn advance(&mut self, moment: &Moment<'_>) {
        let least = self.floor.advance(moment).saturating_sub(LONGEST_STEP.max(moment.pace.resolution));
        if self.is_running(moment) && least > 0 {
            self.sleep(moment, Reading::of_nanoseconds(moment.world, Value::Number(least)));
        }
        let occurrence = self.next_use();
        self.delay.advance(moment, occurrence);
    }

    /// The same, where coarse clocks may not follow.
    fn advance_finely(&mut self, moment: &Moment<'_>) {
        self.let_coarse_lag(moment);
        self.advance(moment);
    }

    fn let_coarse_lag(&mut self, moment: &Moment<'_>) {
        let least = if self.is_running(moment) { moment.pace.lag } else { 0 };
        self.coarse =
            self.coarse.or_else(|| Some(moment.world.add(64, self.fine(moment.world), Value::Number(least))));
    }

    /// What has gone by beyond the whole seconds of sleep.
    fn fine(&self, world: &World) -> Value {
        world.add(64, self.slept_nanoseconds, self.delay.total(world))
    }

    fn slept(&self, world: &World) -> Value {
        Reading { whole: self.slept_seconds, nanoseconds: self.slept_nanoseconds }.in_nanoseconds(world)
    }

    /// The nanoseconds since the clocks began to run.
    fn elapsed(&self, world: &World) -> Value {
        world.add(64, self.slept(world), self.delay.total(world))
    }

    pub fn read(&mut self, moment: &Moment<'_>, clock: Clock) -> Reading {
        let (world, start, lag) = (moment.world, self.start(moment, clock), moment.pace.lag);
        if let Clock::Processor = clock {
            let occurrence = self.next_use();
            let used = self.usage.processor_time(moment, occurrence);
            let least = if moment.is_pinned() { 0 } else { LEAST_USAGE };
            return Reading::of_nanoseconds(world, world.add(64, used, Value::Number(least)));
        }
        let was_running = self.is_running(moment);
        self.began_coarsely |= clock.is_coarse() && !was_running;
        // A file's time can show the lag too.
        if !clock.is_coarse() || self.has_events && was_running {
            self.let_coarse_lag(moment);
        }
        self.advance(moment);
        match (clock, self.coarse) {
            (Clock::Raw, _) if !moment.is_pinned() => {
                let (slept, occurrence) = (self.slept(world), self.next_use());
                self.raw_delay.advance(moment, occurrence);
                let lost = world.binary(BinaryOp::ShiftRight, 64, slept, Value::Number(DRIFT));
                let passed = world.add(64, world.subtract(64, slept, lost), self.raw_delay.total(world));
                start.after(world, ZERO, passed)
            }
            (_, Some(last)) if clock.is_coarse() && !moment.is_pinned() => {
                let ahead = moment.draw("tick", &[self.uses], lag);
                let coarse = world.greater(64, last, world.add(64, self.fine(world), ahead));
                self.coarse = Some(coarse);
                // A second is borrowed, so that the nanoseconds are never negative.
                let seconds = world.subtract(64, self.slept_seconds, Value::Number(1));
                start.after(world, seconds, world.add(64, coarse, Value::Number(BILLION - lag)))
            }
            _ => start.after(world, self.slept_seconds, self.fine(world)),
        }
    }

    /// The counter as the loader reads it, which it does only for its own statistics.
    pub fn first_cycles(moment: &Moment<'_>) -> Value {
        let counts = Domain { low: 0, high: u64::MAX >> 2, alignment: 0 };
        moment.world.draw(Origin::number(Source::Time, "cycles"), 64, counts)
    }

    pub fn read_cycles(&mut self, moment: &Moment<'_>) -> Value {
        let world = moment.world;
        self.advance_finely(moment);
        let count = self.cycles.map_or(ZERO, |last| {
            let rate = Value::Number(CYCLES_PER_NANOSECOND);
            let elapsed = world.lesser(64, self.elapsed(world), Value::Number(1 << 59));
            let most = world.multiply(64, elapsed, rate);
            let drawn = moment.draw("cycles", &[self.uses], u64::MAX >> 2);
            world.greater(64, last, world.lesser(64, drawn, most))
        });
        self.cycles = Some(count);
        let slept = world.binary(BinaryOp::ShiftRight, 64, self.slept(world), Value::Number(SLOWEST_CYCLE));
        world.add(64, Self::first_cycles(moment), world.add(64, count, slept))
    }

    /// The processor's time in the program, and in the kernel.
    pub fn read_shares(&mut self, moment: &Moment<'_>) -> [Reading; 2] {
        let occurrence = self.next_use();
        self.usage.shares(moment, occurrence).map(|share| Reading::of_nanoseconds(moment.world, share))
    }

    /// The counts of a `struct rusage`, each with the index of its word.
    pub fn read_counts(&mut self, moment: &Moment<'_>) -> Vec<(u64, Value)> {
        let occurrence = self.next_use();
        self.usage.counts(moment, occurrence)
    }

    /// All the seconds that the run will have slept after some more.
    pub fn seconds_after(&self, world: &World, duration: Reading) -> Value {
        world.add(64, self.slept_seconds, duration.whole)
    }

    /// Lets this much time go by. What a sleep takes beyond it is a stall.
    pub fn sleep(&mut self, moment: &Moment<'_>, duration: Reading) {
        if self.has_events && !self.is_running(moment) {
            self.advance_finely(moment);
        }
        if self.is_running(moment) {
            if duration.nanoseconds != ZERO {
                self.let_coarse_lag(moment);
            }
            self.slept_seconds = self.seconds_after(moment.world, duration);
            self.slept_nanoseconds = moment.world.add(64, self.slept_nanoseconds, duration.nanoseconds);
        }
    }

    /// Sleeps until a clock that is not coarse shows a time, unless that has passed.
    pub fn sleep_until(&mut self, moment: &Moment<'_>, clock: Clock, time: Reading) {
        let (world, zero) = (moment.world, ZERO);
        self.let_coarse_lag(moment);
        if !self.is_running(moment) {
            self.advance(moment);
        }
        let now = world.add(64, self.start(moment, clock).in_nanoseconds(world), self.elapsed(world));
        let left = world.subtract(64, time.in_nanoseconds(world), now);
        let left = world.select(64, world.binary(BinaryOp::SignedLess, 64, left, zero), zero, left);
        self.slept_nanoseconds = world.add(64, self.slept_nanoseconds, left);
    }

    /// In nanoseconds: what a clock would show after the sleeps so far, and what it has last shown.
    pub fn last_times(&mut self, moment: &Moment<'_>, clock: Clock) -> [Value; 2] {
        let (world, start) = (moment.world, self.start(moment, clock).in_nanoseconds(moment.world));
        [self.slept(world), self.elapsed(world)].map(|passed| world.add(64, start, passed))
    }

    /// Bounds on the seconds until a clock shows some, where those are its start and little more.
    pub fn seconds_until(&self, moment: &Moment<'_>, clock: Clock, seconds: Value) -> Option<[i128; 2]> {
        let world = moment.world;
        let [low, high] = distance_bounds(world, seconds, self.start(moment, clock).whole)?;
        let elapsed = world.terms.range(world.term(self.elapsed(world), 64));
        // The start and the time both have a fraction of a second.
        Some([
            low - i128::from(elapsed.high.div_ceil(BILLION)) - 1,
            high - i128::from(elapsed.low / BILLION) + 1,
        ])
    }

    /// Equal for clocks that go on alike.
    pub fn likeness(&self, world: &World) -> impl std::hash::Hash {
        (self.uses, self.elapsed(world), self.coarse, self.cycles)
    }

    /// What is left of a duration once a call that does not wait has ended.
    pub fn time_left(&mut self, moment: &Moment<'_>, duration: Reading) -> Reading {
        let world = moment.world;
        self.advance_finely(moment);
        let before = self.delay.total(world);
        self.advance_finely(moment);
        let (whole, gone) =
            (duration.in_nanoseconds(world), world.subtract(64, self.delay.total(world), before));
        Reading::of_nanoseconds(world, world.subtract(64, whole, world.lesser(64, gone, whole)))
    }

    /// The time until the alarm goes off. That is never zero if one is set, nor all that it was set for.
    pub fn alarm_left(&mut self, moment: &Moment<'_>) -> Option<Reading> {
        let (world, alarm, least) = (moment.world, self.alarm?, Value::Number(1000));
        self.advance_finely(moment);
        let soon = world.add(64, self.elapsed(world), least);
        let left = world.subtract(64, world.greater(64, alarm, world.add(64, soon, least)), soon);
        Some(Reading::of_nanoseconds(world, left))
    }

    /// Sets the alarm for so many nanoseconds, or cancels it if they are none.
    pub fn set_alarm(&mut self, moment: &Moment<'_>, nanoseconds: u64) {
        self.alarm = (nanoseconds > 0).then(|| {
            self.advance_finely(moment);
            moment.world.add(64, self.elapsed(moment.world), Value::Number(nanoseconds))
        });
    }

    pub fn has_alarm(&self) -> bool {
        self.alarm.is_some()
    }

    /// Cancels the alarm, and tells whether there was one.
    pub fn take_alarm(&mut self) -> bool {
        self.alarm.take().is_some()
    }

    /// The clocks at the present, and whether the alarm has gone off by then, unless it surely has not.
    pub fn with_alarm_checked(&self, moment: &Moment<'_>) -> Option<(Self, Value)> {
        // An operation that forks starts again, and must not be a second chance.
        let alarm = self.alarm.filter(|_| self.alarm_checked != Some(moment.work))?;
        let mut clocks = Self { alarm_checked: Some(moment.work), ..*self };
        clocks.advance_finely(moment);
        let is_due = moment.world.less_or_equal(64, alarm, clocks.elapsed(moment.world));
        // Nothing else has seen this stall, and the next reading draws one of its own.
        clocks.delay.forget_stall_since(&self.delay);
        (is_due != ZERO).then_some((clocks, is_due))
    }

    /// Notes the work of a path that may merge next.
    pub fn pause(&mut self, moment: &Moment<'_>) {
        self.long_work = self.delay.long_work(moment);
        self.floor.pause(moment);
        self.usage.pause(moment);
    }

    /// After different numbers of uses, the next draw would get a name that it has on neither side. And a
    /// merged path counts the instructions of the longer, so the two must have done about as much.
    pub fn can_merge(&self, other: &Self) -> bool {
        let outline = |it: &Self| {
            let has = [it.coarse, it.cycles, it.alarm].map(|value| value.is_some());
            (it.uses, it.time_type, it.long_work, has, [it.delay, it.raw_delay].map(|delay| delay.is_used()))
        };
        outline(self) == outline(other)
    }

    pub fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        let select = |ours, theirs| world.select(64, selector, ours, theirs);
        self.slept_seconds = select(self.slept_seconds, other.slept_seconds);
        self.slept_nanoseconds = select(self.slept_nanoseconds, other.slept_nanoseconds);
        let optional = [
            (&mut self.coarse, other.coarse),
            (&mut self.cycles, other.cycles),
            (&mut self.alarm, other.alarm),
        ];
        for (ours, theirs) in optional {
            *ours = ours.zip(theirs).map(|(ours, theirs)| select(ours, theirs));
        }
        self.alarm_checked = None;
        self.began_coarsely |= other.began_coarsely;
        self.delay.merge(world, &other.delay, selector);
        self.floor.merge(&other.floor);
        self.raw_delay.merge(world, &other.raw_delay, selector);
        self.usage.merge(world, &other.usage, selector);
    }
}
