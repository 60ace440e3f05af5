//! What reads and writes have in common: the checks that come first, and the buffers.

use surely_ir::BinaryOp;
use surely_machine::{Address, Usage, Value};

use super::{Errno, Failure, require};
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};
use crate::vfs::Opening;

/// The kernel's limit on the buffers of one `readv` or `writev`.
const MOST_BUFFERS: i32 = 1024;
/// No count can take a position up to this one past the last.
const SAFE_POSITION: u64 = 1 << 62;

/// A pointer and a length.
pub(super) type Buffer = (Value, Value);

/// The buffers of a call, as its arguments give them.
#[derive(Clone, Copy)]
pub(super) enum Buffers {
    /// A pointer and a length.
    One(Value, Value),
    /// An array of `struct iovec`, and its length.
    Vector(Value, Value),
}

/// A read or a write that the kernel would hand on to the file.
pub(super) struct Transfer {
    pub number: u32,
    pub opening: Opening,
    pub buffers: Vec<Buffer>,
    /// The sum of their lengths, as 64 bits.
    pub count: Value,
    /// Where in the file it starts.
    pub position: Value,
    /// Whether that is the descriptor's position, which then moves.
    pub advances: bool,
}

impl Task<'_, '_> {
    /// Checks a transfer at an offset, or else at the descriptor's position, that uses its buffers in some way.
    pub(super) fn transfer(
        &mut self,
        number: Value,
        buffers: Buffers,
        offset: Option<Value>,
        usage: Usage,
    ) -> Result<Transfer, Failure> {
        if let Some(offset) = offset {
            require(!self.is_negative(offset)?, Errno::Invalid)?;
        }
        let (number, opening) = if offset.is_some() { self.settled(number)? } else { self.usable(number)? };
        require(offset.is_none() || !self.node(opening.node).is_pipe(), Errno::NotSeekable)?;
        let is_allowed = if usage == Usage::Write { opening.can_read() } else { opening.can_write() };
        require(is_allowed, Errno::BadDescriptor)?;
        let buffers = match buffers {
            Buffers::One(pointer, length) => vec![(pointer, length)],
            Buffers::Vector(array, count) => self.vector(array, count)?,
        };
        for &buffer in &buffers {
            self.check_in_user_space(buffer, usage)?;
        }
        let add = |left, right| self.world.binary(BinaryOp::Add, 64, left, right);
        let count = buffers.iter().map(|&(_, length)| length).reduce(add).unwrap_or(Value::Number(0));
        let position = offset.unwrap_or(opening.position);
        if position.as_number().is_none_or(|position| position > SAFE_POSITION) {
            let end = add(position, count);
            require(!self.is_negative(end)?, Errno::Invalid)?;
        }
        Ok(Transfer { number, opening, buffers, count, position, advances: offset.is_none() })
    }

    /// Whether the call is a `readv` or a `writev` of nothing, which never gets as far as the file.
    pub(super) fn is_empty_vector(&mut self, buffers: Buffers, count: Value) -> Result<bool, Failure> {
        Ok(matches!(buffers, Buffers::Vector(..))
            && self.compare_wide(count, BinaryOp::Equal, Value::Number(0))?)
    }

    /// Fails for a buffer that reaches past the process's addresses, however little of it would be used.
    fn check_in_user_space(&mut self, (pointer, length): Buffer, usage: Usage) -> Result<(), Failure> {
        let (world, Some(end)) = (self.world, self.linux.abi.windows.end) else { return Ok(()) };
        // Most buffers fit wherever their region lies, and then luck stays out of the question.
        let sure_room = pointer.as_address().and_then(|Address { base, offset }| {
            end.checked_sub(world.bases.placement(base).window.high.checked_add(offset)?)
        });
        if let Some(room) = sure_room
            && self.compare(length, BinaryOp::LessOrEqual, Value::Number(room))?
        {
            return Ok(());
        }
        let end = Value::Number(end);
        let last_start = world.binary(BinaryOp::Subtract, world.width, end, length);
        let fits = self.compare(length, BinaryOp::LessOrEqual, end)?
            && self.compare(pointer, BinaryOp::LessOrEqual, last_start)?;
        // Such a write also runs off a stack that lies lower, so these runs alone would put the blame on its address.
        if let Some(Address { base, offset }) = pointer.as_address().filter(|_| !fits && usage == Usage::Read)
            && self.stack().has(base)
            && let Some(lowest) = world.bases.placement(base).window.low.checked_add(offset)
            && self.compare(Value::Number(lowest), BinaryOp::LessOrEqual, last_start)?
            && self.compare(length, BinaryOp::LessOrEqual, end)?
        {
            return unsupported("a system call on a buffer that runs off the stack");
        }
        if !fits {
            self.rely_on(Reliance::That(
                "The kernel refuses a buffer that reaches past the process's addresses, as Linux 6.1 does.",
            ));
        }
        require(fits, Errno::BadAddress)
    }

    /// The buffers in an array of `struct iovec`.
    fn vector(&mut self, array: Value, count: Value) -> Result<Vec<Buffer>, Failure> {
        let count @ 0..=MOST_BUFFERS = self.int(count)? else { return Err(Errno::Invalid.into()) };
        let mut buffers = Vec::new();
        for index in 0..count as u64 {
            let (pointer, length) =
                (self.load_word(array, 2 * index)?, self.load_word(array, 2 * index + 1)?);
            if self.is_negative(self.long(length))? {
                return Err(Errno::Invalid.into());
            }
            buffers.push((pointer, length));
        }
        Ok(buffers)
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

    /// Notes that a transfer has got to this offset of a file.
    pub(super) fn advance_to(&mut self, transfer: &Transfer, end: u64) {
        if transfer.advances {
            self.process.shape.descriptors.change(transfer.number, |it| it.position = Value::Number(end));
        }
    }
}
