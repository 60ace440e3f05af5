//! Asking which descriptors are ready. Only the process itself could change that, so a wait is a sleep.

use surely_ir::BinaryOp;
use surely_machine::{Usage, Value};

use super::{Errno, Failure, Reply, require};
use crate::clock::Reading;
use crate::task::{Task, unsupported};
use crate::vfs::{Kind, MOST_DESCRIPTORS, Opening, flag};

/// Each with its twin for normal data.
const IN: u64 = 0x1 | 0x40;
const PRIORITY: u64 = 0x2;
const OUT: u64 = 0x4 | 0x100;
const ERROR: u64 = 0x8;
const HUNG_UP: u64 = 0x10;
const INVALID: u64 = 0x20;

impl Task<'_, '_> {
    /// The events of a descriptor, among those that are wanted and those that are always told.
    fn events(&mut self, number: u32, wanted: u64) -> Result<u64, Failure> {
        let descriptors = &self.process.shape.descriptors;
        let Some(opening) = descriptors.get(number).filter(|opening| !opening.has(flag::PATH)) else {
            return Ok(INVALID);
        };
        let has_end = |end: fn(&Opening) -> bool| descriptors.openings_of(opening.node).any(end);
        let when = |condition: bool, events: u64| if condition { events } else { 0 };
        let events = match self.node(opening.node).kind {
            kind @ Kind::Input(_) => {
                let (size, position) = self.extent_of(&kind, opening.position)?;
                HUNG_UP | when(wanted & IN != 0 && self.compare_wide(position, BinaryOp::Less, size)?, IN)
            }
            Kind::Output => OUT,
            Kind::Pipe(held) if opening.can_read() => {
                when(held > 0, IN) | when(!has_end(Opening::can_write), HUNG_UP)
            }
            Kind::Pipe(held) if held > super::write::PIPE_CAPACITY / 4 => {
                return unsupported("polling a well-filled pipe");
            }
            Kind::Pipe(_) => OUT | when(!has_end(Opening::can_read), ERROR),
            _ => IN | OUT,
        };
        Ok(events & (wanted | ERROR | HUNG_UP))
    }

    /// Waits as a call does that finds nothing ready. Without a timeout that would be for ever.
    fn wait(&mut self, timeout: Option<Reading>) -> Result<(), Failure> {
        match timeout {
            Some(duration) => self.sleep(duration),
            None => unsupported("waiting for an event that only a signal could bring"),
        }
    }

    fn timeout(&mut self, pointer: Value, size: u8) -> Result<Option<Reading>, Failure> {
        if self.is_null(pointer)? { Ok(None) } else { self.duration(pointer, size).map(Some) }
    }

    pub(super) fn poll(&mut self, array: Value, count: Value, milliseconds: Value) -> Reply {
        let timeout = u64::try_from(self.int(milliseconds)?).ok().map(|milliseconds| Reading {
            whole: Value::Number(milliseconds / 1000),
            nanoseconds: Value::Number(milliseconds % 1000 * 1_000_000),
        });
        self.poll_until(array, count, timeout)
    }

    pub(super) fn ppoll(
        &mut self,
        array: Value,
        count: Value,
        timeout: Value,
        mask: Value,
        size: u8,
    ) -> Reply {
        self.check_no_mask(mask)?;
        let timeout = self.timeout(timeout, size)?;
        self.poll_until(array, count, timeout)
    }

    /// A mask for the time of the call matters only if it could let a signal through.
    fn check_no_mask(&mut self, mask: Value) -> Result<(), Failure> {
        if self.process.shape.signals.has_pending() && !self.is_null(mask)? {
            return unsupported("waiting with another signal mask");
        }
        Ok(())
    }

    fn poll_until(&mut self, array: Value, count: Value, timeout: Option<Reading>) -> Reply {
        let count = self.int(count)? as u32;
        require(count <= MOST_DESCRIPTORS, Errno::Invalid)?;
        let mut results = Vec::new();
        for entry in (0..u64::from(count)).map(|index| 8 * index) {
            let (number, wanted) = (self.load_field(array, entry, 4)?, self.load_field(array, entry + 4, 2)?);
            let events = match u32::try_from(self.int(number)?) {
                Ok(number) => self.number(wanted).map(|wanted| self.events(number, wanted))??,
                Err(_) => 0,
            };
            let field = self.world.offset(array, entry as i64 + 6);
            results.push((self.buffer(field, Value::Number(2), Usage::Write)?, events));
        }
        let ready = results.iter().filter(|&&(_, events)| events != 0).count();
        if ready == 0 {
            self.wait(timeout)?;
        }
        for (address, events) in results {
            self.machine.memory.write(self.world, address, 2, Value::Number(events));
        }
        Ok(Value::Number(ready as u64))
    }

    pub(super) fn pselect(
        &mut self,
        [count, reads, writes, others, limit, mask]: [Value; 6],
        size: u8,
    ) -> Reply {
        self.check_no_mask(mask)?;
        let (timeout, word) = (self.timeout(limit, size)?, self.world.word());
        let count = u32::try_from(self.int(count)?).map_err(|_| Errno::Invalid)?.min(MOST_DESCRIPTORS);
        let (mut results, width) = (Vec::new(), u32::from(self.world.width));
        for (set, wanted) in [(reads, IN | HUNG_UP | ERROR), (writes, OUT | ERROR), (others, PRIORITY)] {
            let end = if self.is_null(set)? { 0 } else { count };
            for first in (0..end).step_by(width as usize) {
                let (pointer, used) = (self.world.offset(set, (first / 8).into()), width.min(end - first));
                let asked = self.load_word(pointer, 0)?;
                let (asked, mut ready) = (self.number(self.world.extract(asked, 0, used as u8))?, 0_u64);
                for bit in (0..used).filter(|bit| asked >> bit & 1 != 0) {
                    let events = self.events(first + bit, wanted)?;
                    require(events != INVALID, Errno::BadDescriptor)?;
                    ready |= u64::from(events & wanted != 0) << bit;
                }
                results.push((self.buffer(pointer, Value::Number(word.into()), Usage::Write)?, ready));
            }
        }
        let ready: u32 = results.iter().map(|(_, ready)| ready.count_ones()).sum();
        if ready == 0 {
            let left = timeout
                .map(|_| self.buffer(limit, Value::Number(2 * u64::from(size)), Usage::Write))
                .transpose()?;
            self.wait(timeout)?;
            if let Some(left) = left {
                self.machine.memory.write_bytes(self.world, left, &vec![0; 2 * usize::from(size)]);
            }
        }
        for (address, ready) in results {
            self.machine.memory.write(self.world, address, word, Value::Number(ready));
        }
        Ok(Value::Number(ready.into()))
    }
}
