//! Writing to descriptors, and changing a file's size. Nothing reaches the host.

use imbl::Vector;
use surely_ir::BinaryOp;
use surely_machine::{PAGE, Usage, Value};

use super::lookup::WRITE;
use super::operands::Buffer;
use super::read::Contents;
use super::{Errno, Failure, Reply, SUCCESS, require, signal};
use crate::Luck;
use crate::output::Piece;
use crate::process::Phase;
use crate::task::{Task, unsupported};
use crate::vfs::{Data, Id, Kind, Opening, Sharing, flag};

pub(super) const PIPE_CAPACITY: u64 = 64 << 10;
/// The most bytes that one path keeps in files that it has written.
const MOST_WRITTEN: u64 = 8 << 20;
/// The most that the kernel transfers in one call.
const MOST_TRANSFERRED: u64 = 0x7fff_f000;
/// How much of the loader's complaint is kept.
const MOST_LOADER_OUTPUT: u64 = 1024;

fn too_much_writing<T>() -> Result<T, Failure> {
    unsupported(format_args!("keeping more than {} MiB in files", MOST_WRITTEN >> 20))
}

impl Task<'_, '_> {
    /// Writes at an offset, or else at the descriptor's position.
    pub(super) fn write(&mut self, number: Value, buffers: &[Buffer], offset: Option<Value>) -> Reply {
        self.check_offset(number, offset)?;
        let (number, opening) = self.descriptor(number)?;
        require(opening.can_write(), Errno::BadDescriptor)?;
        let count = self.check_count(buffers)?;
        match self.node(opening.node).kind {
            Kind::Output => self.write_stream(opening.node, buffers, count),
            Kind::Full => Err(Errno::NoSpace.into()),
            Kind::File(_) | Kind::Pipe(_)
                if self.compare_wide(count, BinaryOp::Equal, Value::Number(0))? =>
            {
                SUCCESS
            }
            Kind::File(data) => self.write_file(number, &opening, &data, buffers, offset),
            Kind::Pipe(held) => self.write_pipe(opening.node, held, buffers),
            _ => {
                let is_whole = self.world.binary(BinaryOp::Less, 64, count, Value::Number(MOST_TRANSFERRED));
                let taken = self.world.select(64, is_whole, count, Value::Number(MOST_TRANSFERRED));
                Ok(self.world.extract(taken, 0, self.world.width))
            }
        }
    }

    /// A write to a pipe that is always drained. Its length can stay symbolic.
    fn write_stream(&mut self, id: Id, buffers: &[Buffer], mut count: Value) -> Reply {
        let mut pieces = Vec::new();
        for &(pointer, length) in buffers {
            if !self.is_null(length)? {
                pieces.push(Piece {
                    address: self.piece(pointer, length, Usage::Read, pieces.is_empty())?,
                    length,
                });
            }
        }
        if !self.compare_wide(count, BinaryOp::LessOrEqual, Value::Number(MOST_TRANSFERRED))? {
            return unsupported("writing 2 GiB at once");
        }
        if self.is_prone_to(Luck::ShortIo) {
            let whole = self.exact(count, MOST_TRANSFERRED)?;
            let done = self.shorten("write", whole)?;
            let parts = self.spread(buffers, done, Usage::Read)?.into_iter();
            pieces =
                parts.map(|(address, length)| Piece { address, length: Value::Number(length) }).collect();
            count = Value::Number(done);
        }
        if id == Id::OUTPUT
            && let Some(ending) = self.print(&pieces)?
        {
            return Err(Failure::Ends(ending));
        }
        if self.process.shape.phase == Phase::Loading {
            self.keep_complaint(&pieces);
        }
        Ok(self.world.extract(count, 0, self.world.width))
    }

    fn keep_complaint(&mut self, pieces: &[Piece]) {
        let mut output = self.linux.loader_output.lock();
        for piece in pieces {
            let room = MOST_LOADER_OUTPUT.saturating_sub(output.len() as u64);
            let bytes = (0..piece.length.as_number().unwrap_or(0).min(room))
                .map(|index| self.machine.memory.read(self.world, piece.address.plus(index), 1));
            output.extend(bytes.filter_map(Value::as_number).map(|byte| byte as u8));
        }
    }

    /// The bytes of a write, if there is room for them all.
    fn gather(&mut self, buffers: &[Buffer], room: u64) -> Result<Option<Vector<Value>>, Failure> {
        let whole = self.at_most(self.total(buffers), room + 1)?;
        if whole > room {
            return Ok(None);
        }
        let (length, mut bytes) = (self.shorten("write", whole)?, Vector::new());
        for (address, part) in self.spread(buffers, length, Usage::Read)? {
            bytes.extend((0..part).map(|index| self.machine.memory.read(self.world, address.plus(index), 1)));
        }
        Ok(Some(bytes))
    }

    fn write_pipe(&mut self, id: Id, held: u64, buffers: &[Buffer]) -> Reply {
        if !self.process.shape.descriptors.openings_of(id).any(Opening::can_read) {
            self.raise(signal::PIPE)?;
            return Err(Errno::BrokenPipe.into());
        }
        // The kernel fills a pipe by pages, and may leave half of each unused.
        let room = if held == 0 { PIPE_CAPACITY } else { (PIPE_CAPACITY / 2 - PAGE).saturating_sub(held) };
        let Some(bytes) = self.gather(buffers, room)? else {
            return unsupported("filling a pipe that only this process can drain");
        };
        let length = bytes.len() as u64;
        self.process.written.set(id, self.process.written.get(id) + bytes);
        self.change_node(id, |node| node.kind = Kind::Pipe(held + length));
        Ok(Value::Number(length))
    }

    fn write_file(
        &mut self,
        number: u32,
        opening: &Opening,
        data: &Data,
        buffers: &[Buffer],
        offset: Option<Value>,
    ) -> Reply {
        let mut bytes = self.first_bytes(opening.node, data, u64::MAX)?;
        let start = match opening.has(flag::APPEND) {
            true => bytes.len(),
            false => self.at_most(offset.unwrap_or(opening.position), MOST_WRITTEN)? as usize,
        };
        let Some(new) = self.gather(buffers, MOST_WRITTEN.saturating_sub(start as u64))? else {
            return too_much_writing();
        };
        let (length, end) = (new.len(), start + new.len());
        bytes.extend((bytes.len()..start).map(|_| Value::Number(0)));
        for (offset, byte) in (start..).zip(new) {
            match bytes.get_mut(offset) {
                Some(old) => *old = byte,
                None => bytes.push_back(byte),
            }
        }
        self.replace_contents(opening.node, bytes)?;
        if offset.is_none() {
            self.process
                .shape
                .descriptors
                .change(number, |opening| opening.position = Value::Number(end as u64));
        }
        Ok(Value::Number(length as u64))
    }

    /// Up to `most` bytes from the start of a file, in a form that can be changed.
    fn first_bytes(&mut self, id: Id, data: &Data, most: u64) -> Result<Vector<Value>, Failure> {
        let (contents, size) = (self.contents(id, data)?, self.size_of(data)?);
        let length = self.exact_size(size)?.min(most);
        match contents {
            Contents::Written(bytes) if length == bytes.len() as u64 => Ok(bytes),
            _ if length > MOST_WRITTEN => too_much_writing(),
            _ => Ok((0..length).map(|offset| self.byte_of(&contents, offset)).collect()),
        }
    }

    pub(super) fn replace_contents(&mut self, id: Id, bytes: Vector<Value>) -> Result<(), Failure> {
        let (node, written, size) = (self.node(id), &self.process.written, bytes.len() as u64);
        if node.sharing != Sharing::None || matches!(node.kind, Kind::File(Data::Fixed(_))) {
            return unsupported("changing a file that is mapped, or is the kernel's");
        }
        if written.total() - written.get(id).len() as u64 + size > MOST_WRITTEN {
            return too_much_writing();
        }
        self.process.written.set(id, bytes);
        self.change_node(id, |node| {
            node.kind = Kind::File(Data::Written(size));
            node.mark_written();
        });
        Ok(())
    }

    pub(super) fn truncate(&mut self, at: Value, path: Value, size: Value) -> Reply {
        require(!self.is_negative(size)?, Errno::Invalid)?;
        let id = self.resolve(at, path, 0)?;
        let node = self.node(id);
        require(!node.is_folder(), Errno::IsFolder)?;
        self.check_rights(&node, WRITE)?;
        self.resize(id, size)
    }

    pub(super) fn ftruncate(&mut self, number: Value, size: Value) -> Reply {
        require(!self.is_negative(size)?, Errno::Invalid)?;
        let (_, opening) = self.usable(number)?;
        require(opening.can_write(), Errno::Invalid)?;
        self.resize(opening.node, size)
    }

    fn resize(&mut self, id: Id, size: Value) -> Reply {
        let Kind::File(data) = self.node(id).kind else { return Err(Errno::Invalid.into()) };
        let size = self.at_most(size, MOST_WRITTEN + 1)?;
        let mut bytes = self.first_bytes(id, &data, size)?;
        bytes.extend((bytes.len() as u64..size).map(|_| Value::Number(0)));
        self.replace_contents(id, bytes)?;
        SUCCESS
    }
}
