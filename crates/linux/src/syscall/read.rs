//! Reading from descriptors.

use imbl::Vector;
use surely_ir::BinaryOp;
use surely_machine::{Address, Stop, Usage, Value};
use surely_problem::Channel;

use super::operands::Buffer;
use super::{Errno, Failure, Reply, require};
use crate::task::{Task, unsupported};
use crate::vfs::{Data, HostFile, Id, Kind, Opening, Sharing, flag};

/// The most bytes that one call takes from a device.
const MOST_FROM_DEVICE: u64 = 1 << 20;
/// Up to this many random bytes always come whole.
const WHOLE_RANDOM: u64 = 256;

/// Bytes that can be read at any offset.
pub(super) enum Contents<'a> {
    Plain(&'a [u8]),
    Input,
    Written(Vector<Value>),
}

fn host_bytes(file: &HostFile) -> Result<&[u8], Stop> {
    let refusal = || unsupported(format_args!("{}, which is unreadable or too large,", file.path.display()));
    file.bytes().map_or_else(refusal, Ok)
}

impl Task<'_, '_> {
    pub(super) fn contents<'d>(&self, id: Id, data: &'d Data) -> Result<Contents<'d>, Stop> {
        if self.node(id).sharing == Sharing::Writable {
            return unsupported("using a file that has a shared, writable mapping");
        }
        Ok(match data {
            Data::Input => Contents::Input,
            Data::Host(file) => Contents::Plain(host_bytes(file)?),
            Data::Library(file) => Contents::Plain(file.contents()),
            Data::Fixed(bytes) => Contents::Plain(bytes),
            Data::Written(_) => Contents::Written(self.process.written.get(id)),
        })
    }

    /// How many bytes can be read from a file, which for one of the kernel's is not what `stat` says.
    pub(super) fn size_of(&self, data: &Data) -> Result<Value, Stop> {
        Ok(match data {
            Data::Written(size) => Value::Number(*size),
            Data::Input => self.linux.script().input_size(self.world),
            Data::Host(file) => Value::Number(host_bytes(file)?.len() as u64),
            Data::Library(file) => Value::Number(file.contents().len() as u64),
            Data::Fixed(bytes) => Value::Number(bytes.len() as u64),
        })
    }

    /// The size of a file or a pipe, and the position in it.
    pub(super) fn extent_of(&self, kind: &Kind, position: Value) -> Result<(Value, Value), Stop> {
        Ok(match *kind {
            Kind::File(ref data) => (self.size_of(data)?, position),
            Kind::Input(read) if self.linux.settings.channel == Channel::StandardInput => {
                (self.size_of(&Data::Input)?, Value::Number(read))
            }
            Kind::Pipe(length) => (Value::Number(length), Value::Number(0)),
            _ => (Value::Number(0), Value::Number(0)),
        })
    }

    /// The number that a file's size is, after forking if the trigger chooses it.
    pub(super) fn exact_size(&mut self, size: Value) -> Result<u64, Stop> {
        self.exact(size, self.greatest_size(size))
    }

    /// Asking for the input's length ends the head start, so no other file's size may do that.
    fn greatest_size(&self, size: Value) -> u64 {
        size.as_number().unwrap_or_else(|| self.linux.script().input_length() as u64)
    }

    pub(super) fn byte_of(&self, contents: &Contents<'_>, offset: u64) -> Value {
        match contents {
            Contents::Plain(bytes) => Value::Number(bytes[offset as usize].into()),
            Contents::Input => self.linux.script().input_byte(self.world, offset as usize),
            Contents::Written(bytes) => bytes[offset as usize],
        }
    }

    /// Copies from contents to memory that can take it.
    pub(super) fn copy_out(
        &mut self,
        contents: &Contents<'_>,
        offset: u64,
        to: Address,
        length: u64,
    ) -> Result<(), Stop> {
        self.in_pieces(to, length, |task, to, piece| {
            task.copy_piece(contents, offset + piece.start, to, piece.end - piece.start)
        })
    }

    fn copy_piece(&mut self, contents: &Contents<'_>, offset: u64, to: Address, length: u64) {
        let plain = match contents {
            Contents::Plain(bytes) => Some(*bytes),
            Contents::Input => self.linux.script().given_input().map(|bytes| bytes.as_slice()),
            Contents::Written(_) => None,
        };
        if let Some(bytes) = plain {
            return self.machine.memory.write_bytes(
                self.world,
                to,
                &bytes[offset as usize..][..length as usize],
            );
        }
        for index in 0..length {
            let byte = self.byte_of(contents, offset + index);
            self.machine.memory.write(self.world, to.plus(index), 1, byte);
        }
    }

    /// Where the first `length` bytes of some buffers are, in pieces.
    pub(super) fn spread(
        &mut self,
        buffers: &[Buffer],
        length: u64,
        usage: Usage,
    ) -> Result<Vec<(Address, u64)>, Failure> {
        let (mut pieces, mut left) = (Vec::new(), length);
        for &(pointer, room) in buffers {
            let part @ 1.. = self.at_most(room, left)? else { continue };
            pieces.push((self.piece(pointer, Value::Number(part), usage, pieces.is_empty())?, part));
            left -= part;
        }
        Ok(pieces)
    }

    /// The address of one buffer of a transfer. What a fault in a later one does depends on the kind of file.
    pub(super) fn piece(
        &mut self,
        pointer: Value,
        length: Value,
        usage: Usage,
        is_first: bool,
    ) -> Result<Address, Failure> {
        match self.buffer(pointer, length, usage).map_err(Failure::from) {
            Err(Failure::Errno(_)) if !is_first => unsupported("a transfer that faults part of the way"),
            other => other,
        }
    }

    /// Fails unless a transfer can be made at an offset of its own, if it has one.
    pub(super) fn check_offset(&mut self, number: Value, offset: Option<Value>) -> Result<(), Failure> {
        let Some(offset) = offset else { return Ok(()) };
        require(!self.is_negative(offset)?, Errno::Invalid)?;
        let (_, opening) = self.usable(number)?;
        require(!self.node(opening.node).is_pipe(), Errno::NotSeekable)
    }

    /// Fails for a count that is negative as a signed word, since no buffer is that long.
    pub(super) fn check_count(&mut self, buffers: &[Buffer]) -> Result<Value, Failure> {
        if let [(_, count)] = *buffers
            && self.world.width == 64
        {
            require(!self.is_negative(count)?, Errno::BadAddress)?;
        }
        Ok(self.total(buffers))
    }

    /// Reads at an offset, or else at the descriptor's position.
    pub(super) fn read(&mut self, number: Value, buffers: &[Buffer], offset: Option<Value>) -> Reply {
        self.check_offset(number, offset)?;
        let (number, opening) = self.descriptor(number)?;
        require(opening.can_read(), Errno::BadDescriptor)?;
        let (id, count) = (opening.node, self.check_count(buffers)?);
        let kind = self.node(id).kind;
        let contents = match &kind {
            Kind::File(data) => self.contents(id, data)?,
            Kind::Input(_) => Contents::Input,
            Kind::Pipe(0) => return self.read_empty_pipe(&opening, count),
            Kind::Pipe(_) => Contents::Written(self.process.written.get(id)),
            Kind::Folder(_) => return Err(Errno::IsFolder.into()),
            Kind::Zero | Kind::Full => return self.read_device(buffers, |_| Value::Number(0)),
            Kind::Random(_) => return self.read_device(buffers, Self::random_byte),
            Kind::Null | Kind::Output | Kind::Link(_) => return Ok(Value::Number(0)),
        };
        let (size, position) = self.extent_of(&kind, offset.unwrap_or(opening.position))?;
        if !self.compare_wide(position, BinaryOp::Less, size)? {
            return Ok(Value::Number(0));
        }
        let most = self.greatest_size(size);
        let start = self.exact(position, most)?;
        let left = self.world.binary(BinaryOp::Subtract, 64, size, Value::Number(start));
        let length = if self.compare_wide(count, BinaryOp::LessOrEqual, left)? { count } else { left };
        let length = self.exact(length, most)?;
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
            _ if offset.is_none() => {
                self.process.shape.descriptors.change(number, |it| it.position = Value::Number(end))
            }
            _ => {}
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

    fn read_device(&mut self, buffers: &[Buffer], mut byte: impl FnMut(&mut Self) -> Value) -> Reply {
        let length = match self.at_most(self.total(buffers), MOST_FROM_DEVICE + 1)? {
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
        self.read_device(&[(buffer, count)], Self::random_byte)
    }
}
