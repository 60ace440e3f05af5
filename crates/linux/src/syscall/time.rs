//! Calls that read a clock.

use surely_ir::BinaryOp;
use surely_machine::{Usage, Value};

use super::{Failure, Reply, SUCCESS};
use crate::Luck;
use crate::clock::{Clock, Reading};
use crate::task::{Task, unsupported};

/// The size of each field of a `timespec`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Seconds {
    Word,
    Wide,
}

impl Task<'_, '_> {
    /// Reads a clock, once the place for the result has been checked.
    fn read_clock(&mut self, clock: Clock, buffer: Value, length: u8) -> Result<Reading, Failure> {
        if length > 0 {
            self.buffer(buffer, Value::Number(length.into()), Usage::Write)?;
        }
        Ok(self.process.clocks.read(self.world, self.linux.settings.stances.source(Luck::Time), clock))
    }

    pub(super) fn time(&mut self, buffer: Value) -> Reply {
        let length = if self.is_null(buffer)? { 0 } else { self.world.word() };
        let now = self.read_clock(Clock::Calendar, buffer, length)?;
        let seconds = self.world.extract(now.whole, 0, self.world.width);
        if length > 0 {
            self.write_fields(buffer, &[(seconds, length)])?;
        }
        Ok(seconds)
    }

    pub(super) fn gettimeofday(&mut self, buffer: Value, zone: Value) -> Reply {
        let (world, word) = (self.world, self.world.word());
        if !self.is_null(zone)? {
            return unsupported("asking the kernel for its time zone");
        }
        if !self.is_null(buffer)? {
            let now = self.read_clock(Clock::Calendar, buffer, 2 * word)?;
            let microseconds = world.binary(BinaryOp::Divide, 32, now.nanoseconds, Value::Number(1000));
            self.write_fields(
                buffer,
                &[(world.extract(now.whole, 0, world.width), word), (microseconds, word)],
            )?;
        }
        SUCCESS
    }

    pub(super) fn clock_gettime(&mut self, id: Value, buffer: Value, seconds: Seconds) -> Reply {
        // The coarse, raw and per-thread clocks are ordered with their kin only approximately.
        let clock = match self.int(id)? {
            0 | 5 => Clock::Calendar,
            1 | 4 | 6 | 7 => Clock::Monotonic,
            2 | 3 => Clock::Processor,
            id => return unsupported(format_args!("clock {id}")),
        };
        let size = match seconds {
            Seconds::Word => self.world.word(),
            Seconds::Wide => 8,
        };
        let now = self.read_clock(clock, buffer, 2 * size)?;
        self.write_fields(
            buffer,
            &[(self.world.extract(now.whole, 0, 8 * size), size), (now.nanoseconds, size)],
        )?;
        SUCCESS
    }
}
