//! Calls that read a clock, sleep, or set an alarm.

use surely_ir::BinaryOp;
use surely_machine::{Fault, Outcome, Stop, Usage, Value};

use super::{Errno, Failure, Reply, SUCCESS, after_effect, require, signal};
use crate::clock::{BILLION, Clock, Clocks, Moment, Reading, TimeType, Work};
use crate::events::Ending;
use crate::host::{Fact, Resource};
use crate::process::Phase;
use crate::task::{Task, unsupported};

/// The seconds of all the sleeps of a run. More could outlast the calendar.
const LONGEST_SLEEP: u64 = 1 << 32;
/// The last second whose nanoseconds the kernel can count.
const LAST_SECOND: u64 = i64::MAX as u64 / BILLION - 1;
const TICKS_PER_SECOND: u64 = 100;

impl<'a, 'w: 'a> Task<'a, 'w> {
    pub fn moment(&self) -> Moment<'a> {
        let (settings, work) =
            (&self.linux.settings, Work::of(self.machine.steps(), self.process.system_calls));
        Moment { world: self.world, pace: &settings.pace, reliances: &settings.reliances, work }
    }

    /// The clocks, ready for the use of one of them.
    pub(super) fn clocks_for(&mut self, clock: Clock) -> &mut Clocks {
        if let Clock::Calendar | Clock::CoarseCalendar = clock {
            self.process
                .clocks
                .settle_time_type(|| TimeType::of(self.world, &self.linux.settings.subject, self.machine));
        }
        &mut self.process.clocks
    }

    /// Reads a clock. That is a change, so it comes after all that may fork.
    pub fn now(&mut self, clock: Clock) -> Reading {
        let moment = self.moment();
        self.clocks_for(clock).read(&moment, clock)
    }

    pub fn read_cycles(&mut self) -> Value {
        let moment = self.moment();
        match self.process.shape.phase {
            Phase::Loading => Clocks::first_cycles(&moment),
            _ => self.process.clocks.read_cycles(&moment),
        }
    }

    /// A bad place is a crash where the vDSO serves the call, and an error where the kernel does.
    fn check_place(&mut self, buffer: Value, length: u8) -> Result<(), Stop> {
        match self.buffer(buffer, Value::Number(length.into()), Usage::Write) {
            Err(Stop::Fault(Fault::Memory)) => {
                unsupported("reading a clock into memory that cannot be written")
            }
            other => other.map(drop),
        }
    }

    /// Reads a clock, once the place for the result has been checked.
    fn read_clock(&mut self, clock: Clock, buffer: Value, length: u8) -> Result<Reading, Failure> {
        if length > 0 {
            self.check_place(buffer, length)?;
        }
        Ok(self.now(clock))
    }

    fn clock(&mut self, id: Value) -> Result<Clock, Failure> {
        match self.int(id)? {
            0 => Ok(Clock::Calendar),
            1 => Ok(Clock::Monotonic),
            // Those of the process and of its one thread, by name and by the id zero.
            2 | 3 | -6 | -2 => Ok(Clock::Processor),
            4 => Ok(Clock::Raw),
            5 => Ok(Clock::CoarseCalendar),
            6 => Ok(Clock::CoarseMonotonic),
            7 => Ok(Clock::Boot),
            10 | 12.. => Err(Errno::Invalid.into()),
            id => unsupported(format_args!("clock {id}")),
        }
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
            self.check_place(buffer, 2 * word)?;
        }
        if !self.is_null(zone)? {
            let fields = self.told_host(Fact::TimeZone).kernel.time_zone;
            self.write_bytes(zone, fields.map(i32::to_le_bytes).as_flattened())?;
        }
        if wants_time {
            let now = self.now(Clock::Calendar);
            self.write_pair(buffer, word, now.in_microseconds(self.world))?;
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
        let clock = self.clock(id)?;
        if self.is_null(buffer)? {
            return SUCCESS;
        }
        let kernel = &self.told_host(Fact::Resolution).kernel;
        let nanoseconds = match clock {
            Clock::Processor => 1,
            _ if clock.is_coarse() => kernel.tick,
            _ => kernel.resolution,
        };
        self.write_pair(buffer, size, [0, nanoseconds].map(Value::Number))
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

    /// Refuses a wait for more than so many seconds.
    fn check_sleep(&mut self, seconds: Value, most: u64) -> Result<(), Failure> {
        match self.compare_wide(seconds, BinaryOp::LessOrEqual, Value::Number(most))? {
            true => Ok(()),
            false => unsupported("sleeping for more than a century"),
        }
    }

    /// Lets time pass. An alarm that goes off meanwhile is noticed before the run can do anything else.
    pub(super) fn sleep(&mut self, duration: Reading) -> Result<(), Failure> {
        self.check_sleep(self.process.clocks.seconds_after(self.world, duration), LONGEST_SLEEP)?;
        let moment = self.moment();
        self.process.clocks.sleep(&moment, duration);
        Ok(())
    }

    pub(super) fn nanosleep(&mut self, duration: Value) -> Reply {
        let duration = self.duration(duration, self.world.word())?;
        self.sleep(duration)?;
        SUCCESS
    }

    pub(super) fn clock_nanosleep(&mut self, id: Value, flags: Value, time: Value, size: u8) -> Reply {
        const ABSOLUTE: i32 = 1;
        let clock = match self.clock(id)? {
            clock @ (Clock::Calendar | Clock::Monotonic | Clock::Boot) => clock,
            Clock::Processor if self.int(id)? != 3 => {
                return unsupported("sleeping on the processor's clock");
            }
            _ => return Err(Errno::NotSupported.into()),
        };
        let time = self.duration(time, size)?;
        if self.int(flags)? & ABSOLUTE == 0 {
            self.sleep(time)?;
        } else {
            self.check_sleep(time.whole, LAST_SECOND)?;
            let moment = self.moment();
            self.clocks_for(clock).sleep_until(&moment, clock, time);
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
        let (word, moment) = (self.world.word(), self.moment());
        if !self.is_null(buffer)? {
            self.buffer(buffer, Value::Number(4 * u64::from(word)), Usage::Write)?;
            let [user, system] = self.process.clocks.read_shares(&moment).map(|share| self.ticks(share));
            self.write_structure(
                buffer,
                4 * u64::from(word),
                &[(0, word, user), (word.into(), word, system)],
            )?;
        }
        let now = self.now(Clock::Ticks);
        Ok(self.ticks(now))
    }

    pub(super) fn getrusage(&mut self, who: Value, buffer: Value) -> Reply {
        const CHILDREN: i32 = -1;
        const WORDS: u64 = 18;
        let (size, word, moment) = (self.world.word(), u64::from(self.world.word()), self.moment());
        let who @ CHILDREN..=1 = self.int(who)? else { return Err(Errno::Invalid.into()) };
        self.buffer(buffer, Value::Number(WORDS * word), Usage::Write)?;
        let mut fields = Vec::new();
        if who != CHILDREN {
            let clocks = &mut self.process.clocks;
            let shares = clocks.read_shares(&moment).map(|share| share.in_microseconds(self.world));
            let words = (0..).zip(shares.concat()).chain(clocks.read_counts(&moment));
            fields.extend(words.map(|(index, value)| (index * word, size, value)));
        }
        self.write_structure(buffer, WORDS * word, &fields)?;
        SUCCESS
    }

    /// Lets the alarm go off in the runs in which it has. This comes before whatever could end a run or tell it
    /// of signals, which is as good as interrupting it anywhere.
    pub fn check_alarm(&mut self) -> Result<Option<Ending>, Stop> {
        let Some((clocks, is_due)) = self.process.clocks.with_alarm_checked(&self.moment()) else {
            return Ok(None);
        };
        let is_due = self.machine.decide(self.engine, is_due)?;
        self.process.clocks = clocks;
        if is_due { self.sound_alarm() } else { Ok(None) }
    }

    fn sound_alarm(&mut self) -> Result<Option<Ending>, Stop> {
        if self.process.clocks.take_alarm() { self.receive(signal::ALARM) } else { Ok(None) }
    }

    /// How a run ends that waits for a signal: by its alarm, or never.
    pub fn wait_for_ever(&mut self) -> Result<Ending, Stop> {
        Ok(self.sound_alarm()?.unwrap_or(Ending::Judged(Outcome::Miss)))
    }

    /// The same for one that uses the processor meanwhile.
    pub fn spin(&mut self) -> Result<Ending, Stop> {
        match self.linux.settings.host.limits.of(Resource::PROCESSOR_TIME).soft {
            u64::MAX => self.wait_for_ever(),
            _ => unsupported("an endless loop under a limit on the processor's time"),
        }
    }

    pub(super) fn pause(&mut self) -> Reply {
        Err(Failure::Ends(self.wait_for_ever()?))
    }

    pub(super) fn alarm(&mut self, seconds: Value) -> Reply {
        let (world, seconds, moment) = (self.world, self.int(seconds)? as u32, self.moment());
        let left = self.process.clocks.alarm_left(&moment).map_or(Value::Number(0), |left| {
            let nearest = left.after(world, Value::Number(0), Value::Number(BILLION / 2)).whole;
            let is_zero = world.binary(BinaryOp::Equal, 64, nearest, Value::Number(0));
            world.select(32, is_zero, Value::Number(1), world.extract(nearest, 0, 32))
        });
        self.process.clocks.set_alarm(&moment, u64::from(seconds) * BILLION);
        Ok(left)
    }

    pub(super) fn getitimer(&mut self, which: Value, buffer: Value) -> Reply {
        let (size, word, moment) = (self.world.word(), u64::from(self.world.word()), self.moment());
        let which @ 0..=2 = self.int(which)? else { return Err(Errno::Invalid.into()) };
        self.buffer(buffer, Value::Number(4 * word), Usage::Write)?;
        let left = if which == 0 { self.process.clocks.alarm_left(&moment) } else { None };
        let [whole, fraction] = left.unwrap_or(Reading::ZERO).in_microseconds(self.world);
        self.write_structure(buffer, 4 * word, &[(2 * word, size, whole), (3 * word, size, fraction)])?;
        SUCCESS
    }

    pub(super) fn setitimer(&mut self, which: Value, new: Value, old: Value) -> Reply {
        let mut fields = [0; 4];
        if !self.is_null(new)? {
            for (index, field) in (0..).zip(&mut fields) {
                *field = self.load_word(new, index).and_then(|value| self.number(value))?;
            }
        }
        let (0, [0, 0, seconds @ ..=0x7fff_ffff, microseconds @ ..1_000_000]) = (self.int(which)?, fields)
        else {
            return unsupported("a timer that repeats, or that counts the processor's time,");
        };
        if !self.is_null(old)? {
            after_effect(self.buffer(old, Value::Number(4 * u64::from(self.world.word())), Usage::Write))?;
            self.getitimer(which, old)?;
        }
        let moment = self.moment();
        self.process.clocks.set_alarm(&moment, seconds * BILLION + microseconds * 1000);
        SUCCESS
    }
}
