//! Asking which descriptors are ready. Only the process itself could change that, so a wait is a sleep.

use surely_ir::BinaryOp;
use surely_machine::{Usage, Value};

use super::signal::SET_SIZE;
use super::write::PIPE_CAPACITY;
use super::{Errno, Failure, Reply, after_effect, require};
use crate::clock::Reading;
use crate::host::Fact;
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};
use crate::vfs::{Kind, Opening, flag};

/// Each with its twin for normal data.
const IN: u64 = 0x1 | 0x40;
const PRIORITY: u64 = 0x2;
const OUT: u64 = 0x4 | 0x100;
const ERROR: u64 = 0x8;
const HUNG_UP: u64 = 0x10;
const INVALID: u64 = 0x20;
const FD_SETSIZE: u32 = 1024;
/// The minor number of `/dev/random`.
const BLOCKING_RANDOM: u8 = 8;

/// How long a call waits at most.
#[derive(Clone, Copy)]
struct Timeout {
    duration: Reading,
    /// The `struct timespec` that gets the time that is left, and the size of its fields.
    place: Option<(Value, u8)>,
}

impl Task<'_, '_> {
    /// The events of a descriptor, among those that are wanted and those that are always told.
    fn events(&mut self, number: u32, wanted: u64) -> Result<u64, Failure> {
        if let Some(id) = self.process.shape.descriptors.get(number)?.map(|opening| opening.node) {
            self.settle(id)?;
        }
        let descriptors = &self.process.shape.descriptors;
        let Some(opening) = descriptors.get(number)?.filter(|opening| !opening.has(flag::PATH)) else {
            self.rely_on(Reliance::Host(Fact::Descriptors));
            return Ok(INVALID);
        };
        let has_end = |end: fn(&Opening) -> bool| descriptors.openings_of(opening.node).any(end);
        let when = |condition: bool, events: u64| if condition { events } else { 0 };
        let events = match self.node(opening.node).kind {
            // Rust's start-up asks only whether it is open, which is no look at the input.
            Kind::Input(_) if wanted & IN == 0 => HUNG_UP,
            kind @ Kind::Input(_) => {
                let (size, position) = self.extent_of(&kind, opening.position)?;
                HUNG_UP | when(self.compare_wide(position, BinaryOp::Less, size)?, IN)
            }
            Kind::Output => OUT,
            Kind::Pipe(held) if opening.can_read() => {
                when(held > 0, IN) | when(!has_end(Opening::can_write), HUNG_UP)
            }
            Kind::Pipe(held) if held > PIPE_CAPACITY / 4 => {
                return unsupported("polling a well-filled pipe");
            }
            Kind::Pipe(_) => OUT | when(!has_end(Opening::can_read), ERROR),
            Kind::Random(BLOCKING_RANDOM) => IN,
            _ => IN | OUT,
        };
        Ok(events & (wanted | ERROR | HUNG_UP))
    }

    /// Ends a call that has found something ready, or else waits. Without a timeout that would be for ever.
    fn wait(&mut self, is_ready: bool, timeout: Option<Timeout>) -> Result<(), Failure> {
        let Some(Timeout { duration, place }) = timeout else {
            return if is_ready { Ok(()) } else { self.pause().map(drop) };
        };
        let place = place.filter(|_| duration != Reading::ZERO);
        if let Some((pointer, size)) = place {
            after_effect(self.buffer(pointer, Value::Number(2 * u64::from(size)), Usage::Write))?;
        }
        if !is_ready {
            self.sleep(duration)?;
        }
        if let Some((pointer, size)) = place {
            let moment = self.moment();
            let left =
                if is_ready { self.process.clocks.time_left(&moment, duration) } else { Reading::ZERO };
            self.write_pair(pointer, size, [left.whole, left.nanoseconds])?;
        }
        Ok(())
    }

    fn timeout(&mut self, pointer: Value, size: u8) -> Result<Option<Timeout>, Failure> {
        if self.is_null(pointer)? {
            return Ok(None);
        }
        Ok(Some(Timeout { duration: self.duration(pointer, size)?, place: Some((pointer, size)) }))
    }

    pub(super) fn poll(&mut self, array: Value, count: Value, milliseconds: Value) -> Reply {
        let duration = u64::try_from(self.int(milliseconds)?).ok().map(|milliseconds| Reading {
            whole: Value::Number(milliseconds / 1000),
            nanoseconds: Value::Number(milliseconds % 1000 * 1_000_000),
        });
        self.poll_until(array, count, duration.map(|duration| Timeout { duration, place: None }))
    }

    pub(super) fn ppoll(&mut self, [array, count, timeout, mask, mask_size]: [Value; 5], size: u8) -> Reply {
        let timeout = self.timeout(timeout, size)?;
        self.check_mask(mask, mask_size)?;
        self.poll_until(array, count, timeout)
    }

    /// A mask for the time of the call matters only if it could let a signal through.
    fn check_mask(&mut self, mask: Value, size: Value) -> Result<(), Failure> {
        if self.is_null(mask)? {
            return Ok(());
        }
        require(self.number(size)? == SET_SIZE, Errno::Invalid)?;
        self.buffer(mask, Value::Number(SET_SIZE), Usage::Read)?;
        if self.process.shape.signals.has_pending() || self.process.clocks.has_alarm() {
            return unsupported("waiting with another signal mask");
        }
        Ok(())
    }

    fn poll_until(&mut self, array: Value, count: Value, timeout: Option<Timeout>) -> Reply {
        let count = self.int(count)? as u32;
        self.check_descriptor_count(count, Errno::Invalid)?;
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
        self.wait(ready > 0, timeout)?;
        for (address, events) in results {
            self.machine.memory.write(self.world, address, 2, Value::Number(events));
        }
        Ok(Value::Number(ready as u64))
    }

    pub(super) fn pselect(
        &mut self,
        [count, reads, writes, others, limit, masking]: [Value; 6],
        size: u8,
    ) -> Reply {
        let [mask, mask_size] = match self.is_null(masking)? {
            true => [Value::Number(0); 2],
            false => [self.load_word(masking, 0)?, self.load_word(masking, 1)?],
        };
        let (timeout, word) = (self.timeout(limit, size)?, self.world.word());
        self.check_mask(mask, mask_size)?;
        let most = self.process.shape.descriptors.end().max(FD_SETSIZE);
        let count = u32::try_from(self.int(count)?).map_err(|_| Errno::Invalid)?.min(most);
        let (mut results, width) = (Vec::new(), u32::from(self.world.width));
        for (set, wanted) in [(reads, IN | HUNG_UP | ERROR), (writes, OUT | ERROR), (others, PRIORITY)] {
            let end = if self.is_null(set)? { 0 } else { count };
            for first in (0..end).step_by(width as usize) {
                let (pointer, used) = (self.world.offset(set, (first / 8).into()), width.min(end - first));
                let asked = self.load_word(pointer, 0)?;
                let (asked, mut ready) = (self.number(self.world.extract(asked, 0, used as u8))?, 0_u64);
                for bit in (0..used).filter(|bit| asked >> bit & 1 != 0) {
                    let events = self.events(first + bit, wanted)?;
                    if events == INVALID {
                        // The kernel looks no further than its table, which has at least a word's worth.
                        let is_closed = !self.process.shape.descriptors.is_open(first + bit);
                        require(first > 0 || !is_closed, Errno::BadDescriptor)?;
                        return unsupported("selecting a high descriptor that is closed, or one for a path,");
                    }
                    ready |= u64::from(events & wanted != 0) << bit;
                }
                results.push((self.buffer(pointer, Value::Number(word.into()), Usage::Write)?, ready));
            }
        }
        let ready: u32 = results.iter().map(|(_, ready)| ready.count_ones()).sum();
        self.wait(ready > 0, timeout)?;
        for (address, ready) in results {
            self.machine.memory.write(self.world, address, word, Value::Number(ready));
        }
        Ok(Value::Number(ready.into()))
    }
}
