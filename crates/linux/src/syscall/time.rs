//! Calls that read a clock, sleep, or set an alarm.

use surely_ir::BinaryOp;
use surely_machine::{Usage, Value};
use surely_term::Domain;

use super::{Errno, Failure, Reply, SUCCESS, after_effect, require};
use crate::Luck;
use crate::clock::{BILLION, Clock, Reading};
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};

/// A longer sleep could outlast the calendar.
const LONGEST_SLEEP: u64 = 1 << 32;
const TICKS_PER_SECOND: u64 = 100;
/// All of the processor's time counts as the program's own.
const ONLY_OWN_TIME: Reliance = Reliance::That(
    "The outcome depends on nothing that `getrusage` and `times` count, but for the program's own user time.",
);
pub(super) const ONE_STEADY_CLOCK: Reliance = Reliance::That(
    "The outcome does not depend on how the raw, coarse and boot-time clocks, the uptime and `times` differ from the monotonic clock.",
);

impl Task<'_, '_> {
    /// Reads a clock, once the place for the result has been checked.
    fn read_clock(&mut self, clock: Clock, buffer: Value, length: u8) -> Result<Reading, Failure> {
        if length > 0 {
            self.buffer(buffer, Value::Number(length.into()), Usage::Write)?;
        }
        Ok(self.process.clocks.read(self.world, self.linux.settings.stances.source(Luck::Time), clock))
    }

    fn clock(&mut self, id: Value) -> Result<Clock, Failure> {
        match self.int(id)? {
            0 => Ok(Clock::Calendar),
            5 => Ok(Clock::CoarseCalendar),
            1 => Ok(Clock::Monotonic),
            4 | 6 | 7 => {
                self.rely_on(ONE_STEADY_CLOCK);
                Ok(Clock::Monotonic)
            }
            2 | 3 => Ok(Clock::Processor),
            10 | 12.. => Err(Errno::Invalid.into()),
            id => unsupported(format_args!("clock {id}")),
        }
    }

    fn microseconds(&self, reading: Reading) -> Value {
        self.world.binary(BinaryOp::Divide, 32, reading.nanoseconds, Value::Number(1000))
    }

    pub(super) fn time(&mut self, buffer: Value) -> Reply {
        let length = if self.is_null(buffer)? { 0 } else { self.world.word() };
        let now = self.read_clock(Clock::CoarseCalendar, buffer, length)?;
        let seconds = self.world.extract(now.whole, 0, self.world.width);
        if length > 0 {
            self.write_fields(buffer, &[(seconds, length)])?;
        }
        Ok(seconds)
    }

    pub(super) fn gettimeofday(&mut self, buffer: Value, zone: Value) -> Reply {
        let (word, wants_time) = (self.world.word(), !self.is_null(buffer)?);
        if wants_time {
            self.buffer(buffer, Value::Number(2 * u64::from(word)), Usage::Write)?;
        }
        if !self.is_null(zone)? {
            self.rely_on(Reliance::That("The kernel's own time zone is UTC."));
            self.write_structure(zone, 8, &[])?;
        }
        if wants_time {
            let now = self.read_clock(Clock::Calendar, buffer, 0)?;
            self.write_pair(buffer, word, [now.whole, self.microseconds(now)])?;
        }
        SUCCESS
    }

    pub(super) fn write_pair(&mut self, buffer: Value, size: u8, [whole, fraction]: [Value; 2]) -> Reply {
        self.write_structure(
            buffer,
            2 * u64::from(size),
            &[(0, size, whole), (size.into(), size, fraction)],
        )?;
        SUCCESS
    }

    pub(super) fn clock_gettime(&mut self, id: Value, buffer: Value, size: u8) -> Reply {
        let clock = self.clock(id)?;
        let now = self.read_clock(clock, buffer, 2 * size)?;
        self.write_pair(buffer, size, [now.whole, now.nanoseconds])
    }

    pub(super) fn clock_getres(&mut self, id: Value, buffer: Value, size: u8) -> Reply {
        self.clock(id)?;
        match self.int(id)? {
            _ if self.is_null(buffer)? => SUCCESS,
            5 | 6 => unsupported("asking how coarse a coarse clock is"),
            _ => self.write_pair(buffer, size, [0, 1].map(Value::Number)),
        }
    }

    /// A `struct timespec` whose fields have this size. Above a word, the nanoseconds are padding.
    pub(super) fn timespec(&mut self, pointer: Value, size: u8) -> Result<Reading, Failure> {
        let whole = self.load_field(pointer, 0, size)?;
        let nanoseconds = self.load_field(pointer, size.into(), self.world.word())?;
        require(self.compare(nanoseconds, BinaryOp::Less, Value::Number(BILLION))?, Errno::Invalid)?;
        Ok(Reading {
            whole: self.world.sign_extend(whole, 8 * size, 64),
            nanoseconds: self.world.extract(nanoseconds, 0, 32),
        })
    }

    pub(super) fn duration(&mut self, pointer: Value, size: u8) -> Result<Reading, Failure> {
        let duration = self.timespec(pointer, size)?;
        require(!self.is_negative(duration.whole)?, Errno::Invalid)?;
        Ok(duration)
    }

    /// Lets time pass.
    pub(super) fn sleep(&mut self, duration: Reading) -> Result<(), Failure> {
        self.check_sleep(duration, LONGEST_SLEEP)?;
        self.process.clocks.pass(self.world, duration);
        Ok(())
    }

    fn check_sleep(&mut self, time: Reading, longest: u64) -> Result<(), Failure> {
        if self.process.shape.alarm.is_some() {
            return unsupported("sleeping while an alarm is set");
        }
        match self.compare_wide(time.whole, BinaryOp::LessOrEqual, Value::Number(longest))? {
            true => Ok(()),
            false => unsupported("sleeping for more than a century"),
        }
    }

    pub(super) fn nanosleep(&mut self, duration: Value) -> Reply {
        let duration = self.duration(duration, self.world.word())?;
        self.sleep(duration)?;
        SUCCESS
    }

    pub(super) fn clock_nanosleep(&mut self, id: Value, flags: Value, time: Value, size: u8) -> Reply {
        const ABSOLUTE: i32 = 1;
        let clock = self.clock(id)?;
        match self.int(id)? {
            0 | 1 | 7 => {}
            2 => return unsupported("sleeping on the processor's clock"),
            _ => return Err(Errno::NotSupported.into()),
        }
        let time = self.duration(time, size)?;
        if self.int(flags)? & ABSOLUTE == 0 {
            self.sleep(time)?;
        } else {
            self.check_sleep(time, 4 * LONGEST_SLEEP)?;
            self.process.clocks.wait_until(self.world, clock, time);
        }
        SUCCESS
    }

    fn ticks(&self, reading: Reading) -> Value {
        let world = self.world;
        let whole = world.binary(BinaryOp::Multiply, 64, reading.whole, Value::Number(TICKS_PER_SECOND));
        let rest = world.binary(
            BinaryOp::Divide,
            32,
            reading.nanoseconds,
            Value::Number(BILLION / TICKS_PER_SECOND),
        );
        world.extract(world.binary(BinaryOp::Add, 64, whole, rest), 0, world.width)
    }

    pub(super) fn times(&mut self, buffer: Value) -> Reply {
        let word = self.world.word();
        if !self.is_null(buffer)? {
            self.rely_on(ONLY_OWN_TIME);
            let used = self.read_clock(Clock::Processor, buffer, 4 * word)?;
            self.write_structure(buffer, 4 * u64::from(word), &[(0, word, self.ticks(used))])?;
        }
        self.rely_on(ONE_STEADY_CLOCK);
        self.read_clock(Clock::Monotonic, buffer, 0).map(|now| self.ticks(now))
    }

    pub(super) fn getrusage(&mut self, who: Value, buffer: Value) -> Reply {
        const CHILDREN: i32 = -1;
        const WORDS: u8 = 18;
        let (word, mut fields) = (self.world.word(), Vec::new());
        let who @ CHILDREN..=1 = self.int(who)? else { return Err(Errno::Invalid.into()) };
        if who != CHILDREN {
            self.rely_on(ONLY_OWN_TIME);
            let used = self.read_clock(Clock::Processor, buffer, WORDS * word)?;
            fields = vec![(0, word, used.whole), (word.into(), word, self.microseconds(used))];
        }
        self.write_structure(buffer, (WORDS * word).into(), &fields)?;
        SUCCESS
    }

    /// The seconds left of the alarm that is set.
    fn alarm_left(&self) -> Value {
        let Some(high) = self.process.shape.alarm else { return Value::Number(0) };
        let source = self.linux.settings.stances.source(Luck::Time);
        let source = surely_machine::Source { pinned: source.pinned.map(|_| high), ..source };
        let name = || format!("time.alarm.{}", self.process.system_calls);
        self.world.draw(source, name, 32, Domain { low: 1, high, alignment: 0 })
    }

    /// The same as seconds and microseconds, which round to no more than the alarm was set for.
    fn timer_left(&self) -> [Value; 2] {
        const MOST_MICROSECONDS: u64 = 999_999;
        if self.process.shape.alarm.is_none() {
            return [Value::Number(0); 2];
        }
        let less = |left, right| self.world.binary(BinaryOp::Subtract, 32, left, right);
        let gone = match self.linux.settings.stances.pin(Luck::Time) {
            Some(_) => Value::Number(0),
            None => self.draw_for_call(Luck::Time, "alarm.us", 32, MOST_MICROSECONDS - 1),
        };
        [less(self.alarm_left(), Value::Number(1)), less(Value::Number(MOST_MICROSECONDS), gone)]
    }

    fn set_alarm(&mut self, seconds: u64) {
        self.rely_on(Reliance::Alarm);
        self.process.shape.alarm = (seconds > 0).then_some(seconds);
    }

    pub(super) fn alarm(&mut self, seconds: Value) -> Reply {
        let (seconds, left) = (self.int(seconds)? as u32, self.alarm_left());
        self.set_alarm(seconds.into());
        Ok(left)
    }

    /// As far as `alarm` needs it, on architectures that lack that call.
    pub(super) fn setitimer(&mut self, which: Value, new: Value, old: Value) -> Reply {
        let word = self.world.word();
        let mut fields = [0; 4];
        if !self.is_null(new)? {
            for (index, field) in (0..).zip(&mut fields) {
                *field = self.load_word(new, index).and_then(|value| self.number(value))?;
            }
        }
        let (0, [0, 0, seconds @ ..=0x7fff_ffff, 0]) = (self.int(which)?, fields) else {
            return unsupported("a timer that is more than an alarm");
        };
        if !self.is_null(old)? {
            let ([whole, fraction], size) = (self.timer_left(), u64::from(word));
            after_effect(self.write_structure(
                old,
                4 * size,
                &[(2 * size, word, whole), (3 * size, word, fraction)],
            ))?;
        }
        self.set_alarm(seconds);
        SUCCESS
    }
}
