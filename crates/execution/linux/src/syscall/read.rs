//! Reading from descriptors.

use surely_ir::BinaryOp;
use surely_machine::{Usage, Value};

use super::contents::Contents;
use super::transfer::{Buffer, Buffers};
use super::write::PIPE_CAPACITY;
use super::{Errno, Reply, require};
use crate::task::{Task, unsupported};
use crate::vfs::{Kind, Opening, flag};

/// The most bytes that one call takes from a device.
const MOST_FROM_DEVICE: u64 = 1 << 20;
/// Up to this many random bytes always come whole.
const WHOLE_RANDOM: u64 = 256;

impl Task<'_, '_> {
    /// Reads at an offset, or else at the descriptor's position.
    pub(super) fn read(&mut self, number: Value, buffers: Buffers, offset: Option<Value>) -> Reply {
        let (transfer, given) = (self.transfer(number, buffers, offset, Usage::Write)?, buffers);
        let (id, buffers, count) = (transfer.opening.node, &transfer.buffers, transfer.count);
        let kind = self.node(id).kind;
        let contents = match &kind {
            Kind::File(data) => self.contents(id, data)?,
            Kind::Input(_) => Contents::Input,
            Kind::Pipe(0) => return self.read_empty_pipe(&transfer.opening, count),
            Kind::Pipe(_) => Contents::Written(self.process.written.get(id)),
            Kind::Folder(_) if self.is_empty_vector(given, count)? => return Ok(Value::Number(0)),
            Kind::Folder(_) => return Err(Errno::IsFolder.into()),
            Kind::Zero | Kind::Full => return self.read_device(buffers, count, |_| Value::Number(0)),
            Kind::Random(_) => return self.read_device(buffers, count, Self::random_byte),
            Kind::Null | Kind::Output | Kind::Link(_) => return Ok(Value::Number(0)),
        };
        let (size, position) = self.extent_of(&kind, transfer.position)?;
        if matches!(kind, Kind::File(_)) && count != Value::Number(0) {
            self.mark_read_through(&transfer.opening);
        }
        if !self.compare_wide(position, BinaryOp::Less, size)? {
            return Ok(Value::Number(0));
        }
        let most = self.greatest_size(size);
        let start = self.exact(position, most)?;
        let left = self.world.binary(BinaryOp::Subtract, 64, size, Value::Number(start));
        let length = if self.compare_wide(count, BinaryOp::LessOrEqual, left)? { count } else { left };
        let capacity = Value::Number(PIPE_CAPACITY);
        let length = match kind {
            Kind::Input(_)
                if most > PIPE_CAPACITY && self.compare_wide(capacity, BinaryOp::Less, length)? =>
            {
                self.settle(id)?;
                if !self.node(id).is_pipe() {
                    return self.read(number, given, offset);
                }
                PIPE_CAPACITY
            }
            _ => self.exact(length, most)?,
        };
        let length = self.shorten("read", length)?;

        let mut end = start;
        for (address, part) in self.spread(buffers, length, Usage::Write)? {
            self.copy_out(&contents, end, address, part)?;
            end += part;
        }
        match kind {
            Kind::Input(_) => self.change_node(id, |node| node.kind = Kind::Input(end)),
            Kind::Pipe(held) => {
                self.change_node(id, |node| node.kind = Kind::Pipe(held - length));
                self.process.written.set(id, self.process.written.get(id).skip(length as usize));
            }
            _ => self.advance_to(&transfer, end),
        }
        Ok(Value::Number(length))
    }

    fn read_empty_pipe(&mut self, opening: &Opening, count: Value) -> Reply {
        let has_writer = self.process.shape.descriptors.openings_of(opening.node).any(Opening::can_write);
        if !has_writer || self.compare_wide(count, BinaryOp::Equal, Value::Number(0))? {
            return Ok(Value::Number(0));
        }
        require(!opening.has(flag::NONBLOCK), Errno::TryAgain)?;
        unsupported("waiting for a pipe that only this process can fill")
    }

    fn read_device(
        &mut self,
        buffers: &[Buffer],
        count: Value,
        mut byte: impl FnMut(&mut Self) -> Value,
    ) -> Reply {
        let length = match self.at_most(count, MOST_FROM_DEVICE + 1)? {
            length @ ..=WHOLE_RANDOM => length,
            length @ ..=MOST_FROM_DEVICE => self.shorten("read", length)?,
            _ => {
                return unsupported(format_args!(
                    "taking more than {MOST_FROM_DEVICE} bytes from a device at once"
                ));
            }
        };
        for (address, part) in self.spread(buffers, length, Usage::Write)? {
            for index in 0..part {
                let value = byte(self);
                self.machine.memory.write(self.world, address.plus(index), 1, value);
            }
        }
        Ok(Value::Number(length))
    }

    pub(super) fn getrandom(&mut self, buffer: Value, count: Value, flags: Value) -> Reply {
        const RANDOM_AND_INSECURE: i32 = 6;
        let flags = self.int(flags)?;
        require(flags & !7 == 0 && flags & RANDOM_AND_INSECURE != RANDOM_AND_INSECURE, Errno::Invalid)?;
        self.read_device(&[(buffer, count)], count, Self::random_byte)
    }
}
