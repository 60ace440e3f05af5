//! Writing to descriptors, and changing a file's size. Nothing reaches the host.

use imbl::Vector;
use surely_ir::BinaryOp;
use surely_machine::{PAGE, Usage, Value};
use surely_model::Source;

use super::contents::{MOST_WRITTEN, too_much_writing};
use super::lookup::HERE;
use super::transfer::{Buffer, Buffers, Transfer};
use super::{Errno, Failure, Reply, SUCCESS, require, signal};
use crate::output::Piece;
use crate::process::Phase;
use crate::task::{Task, unsupported};
use crate::vfs::{Data, Id, Kind, Opening, flag};

pub(super) const PIPE_CAPACITY: u64 = 64 << 10;
/// The most that the kernel transfers in one call.
const MOST_TRANSFERRED: u64 = 0x7fff_f000;
/// How much of the loader's complaint is kept.
const MOST_LOADER_OUTPUT: u64 = 1024;

impl Task<'_, '_> {
    /// Writes at an offset, or else at the descriptor's position.
    pub(super) fn write(&mut self, number: Value, buffers: Buffers, offset: Option<Value>) -> Reply {
        let (transfer, given) = (self.transfer(number, buffers, offset, Usage::Read)?, buffers);
        let Transfer { ref opening, ref buffers, count, .. } = transfer;
        match self.node(opening.node).kind {
            Kind::Output
                if opening.has(flag::NONBLOCK)
                    && self.compare_wide(Value::Number(PIPE_CAPACITY), BinaryOp::Less, count)? =>
            {
                unsupported("writing more than a pipe holds without waiting")
            }
            // The pool of randomness takes everything too.
            Kind::Output | Kind::Random(_) => self.write_stream(opening.node, buffers, count),
            Kind::Full if self.is_empty_vector(given, count)? => SUCCESS,
            Kind::Full => Err(Errno::NoSpace.into()),
            Kind::File(_) | Kind::Pipe(_)
                if self.compare_wide(count, BinaryOp::Equal, Value::Number(0))? =>
            {
                SUCCESS
            }
            Kind::File(data) => self.write_file(&transfer, &data),
            Kind::Pipe(held) => self.write_pipe(&transfer, held),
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
        if self.is_prone_to(Source::ShortIo) {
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
    fn gather(&mut self, transfer: &Transfer, room: u64) -> Result<Option<Vector<Value>>, Failure> {
        let whole = self.at_most(transfer.count, room + 1)?;
        if whole > room {
            return Ok(None);
        }
        let (length, mut bytes) = (self.shorten("write", whole)?, Vector::new());
        for (address, part) in self.spread(&transfer.buffers, length, Usage::Read)? {
            bytes.extend((0..part).map(|index| self.machine.memory.read(self.world, address.plus(index), 1)));
        }
        Ok(Some(bytes))
    }

    fn write_pipe(&mut self, transfer: &Transfer, held: u64) -> Reply {
        let id = transfer.opening.node;
        if !self.process.shape.descriptors.openings_of(id).any(Opening::can_read) {
            self.raise(signal::PIPE)?;
            return Err(Errno::BrokenPipe.into());
        }
        // The kernel fills a pipe by pages, and may leave half of each unused.
        let room = if held == 0 { PIPE_CAPACITY } else { (PIPE_CAPACITY / 2 - PAGE).saturating_sub(held) };
        let Some(bytes) = self.gather(transfer, room)? else {
            return unsupported("filling a pipe that only this process can drain");
        };
        let length = bytes.len() as u64;
        self.process.written.set(id, self.process.written.get(id) + bytes);
        self.change_node(id, |node| node.kind = Kind::Pipe(held + length));
        Ok(Value::Number(length))
    }

    fn write_file(&mut self, transfer: &Transfer, data: &Data) -> Reply {
        let opening = &transfer.opening;
        let start = match opening.has(flag::APPEND) {
            true => self.exact_size(self.size_of(data)?)?,
            false => self.at_most(transfer.position, MOST_WRITTEN)?,
        };
        let Some(new) = self.gather(transfer, MOST_WRITTEN.saturating_sub(start))? else {
            return too_much_writing();
        };
        let length = new.len() as u64;
        self.overwrite(opening.node, data, start, new)?;
        self.advance_to(transfer, start + length);
        Ok(Value::Number(length))
    }

    pub(super) fn truncate(&mut self, path: Value, size: Value) -> Reply {
        require(!self.is_negative(size)?, Errno::Invalid)?;
        let id = self.resolve(HERE, path, 0)?;
        self.settle(id)?;
        let node = self.node(id);
        require(!node.is_folder(), Errno::IsFolder)?;
        require(matches!(node.kind, Kind::File(_)), Errno::Invalid)?;
        self.check_writable(id)?;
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
