//! Moving and filling bytes, as many as each run asks for.

use surely_ir::BinaryOp;
use surely_machine::{Address, Stop, Usage, Value};

use super::NULL;
use super::scan::{MOST_BYTES, MOST_UNCERTAIN};
use crate::task::{Task, unsupported};

/// The greatest length that a search that prefers exact ones forks on.
const MOST_FORKED: u64 = 64;

impl Task<'_, '_> {
    /// The start of `length` bytes that allow the usage, or the fault that the real function would meet.
    pub fn stretch(&mut self, pointer: Value, length: Value, usage: Usage) -> Result<Address, Stop> {
        let (address, beyond) = self.extent(pointer, length, usage)?;
        if let Some(beyond) = beyond {
            self.machine.address(self.engine, beyond, usage)?;
            return unsupported("a copy that runs from one mapping into another");
        }
        Ok(address)
    }

    /// The greatest value of a length, after forking until it is exact or at least small.
    fn longest(&mut self, length: Value) -> Result<(Value, u64), Stop> {
        let stays_unknown = length.as_number().is_none()
            && !(self.engine.wants_exact && self.machine.greatest(self.engine, length)? <= MOST_FORKED);
        if stays_unknown && self.compare(length, BinaryOp::LessOrEqual, Value::Number(MOST_UNCERTAIN))? {
            return Ok((length, self.machine.greatest(self.engine, length)?));
        }
        match self.number(length)? {
            exact @ ..=MOST_BYTES => Ok((Value::Number(exact), exact)),
            _ => unsupported(format_args!("moving more than {} MiB at once", MOST_BYTES >> 20)),
        }
    }

    /// Stores the first `length` of the bytes, which there must be enough of.
    fn put_first(
        &mut self,
        to: Address,
        length: Value,
        bytes: impl IntoIterator<Item = Value>,
    ) -> Result<(), Stop> {
        let (world, memory) = (self.world, &mut self.machine.memory);
        for (index, byte) in (0..).zip(bytes) {
            self.engine.check_interrupt()?;
            let value = match world.binary(BinaryOp::Less, world.width, Value::Number(index), length) {
                Value::Number(1) => byte,
                is_within => world.select(8, is_within, byte, memory.read(world, to.plus(index), 1)),
            };
            memory.write(world, to.plus(index), 1, value);
        }
        Ok(())
    }

    fn bytes_at(&mut self, from: Address, count: u64) -> Result<Vec<Value>, Stop> {
        let mut bytes = Vec::new();
        self.in_pieces(from, count, |task, _, piece| {
            bytes.extend(piece.map(|index| task.machine.memory.read(task.world, from.plus(index), 1)));
        })?;
        Ok(bytes)
    }

    pub(super) fn copy_bytes(&mut self, to: Value, from: Value, length: Value) -> Result<(), Stop> {
        if self.is_null(length)? {
            return Ok(());
        }
        let (from, to) = (self.stretch(from, length, Usage::Read)?, self.stretch(to, length, Usage::Write)?);
        let (length, most) = self.longest(length)?;
        if length.as_number().is_some() {
            self.copy_in_pieces(to, from, most)
        } else {
            let bytes = self.bytes_at(from, most)?;
            self.put_first(to, length, bytes)
        }
    }

    pub(super) fn fill_bytes(&mut self, to: Value, byte: Value, length: Value) -> Result<(), Stop> {
        if self.is_null(length)? {
            return Ok(());
        }
        let to = self.stretch(to, length, Usage::Write)?;
        match (self.longest(length)?, byte) {
            ((Value::Number(_), count), Value::Number(byte)) => {
                self.in_pieces(to, count, |task, to, piece| {
                    task.machine.memory.write_bytes(
                        task.world,
                        to,
                        &vec![byte as u8; (piece.end - piece.start) as usize],
                    );
                })
            }
            ((length, most), _) => self.put_first(to, length, (0..most).map(|_| byte)),
        }
    }

    /// Copies a string with its terminator, and returns its length.
    pub(super) fn copy_string(&mut self, to: Value, from: Value) -> Result<Value, Stop> {
        let length = self.length(from, None)?;
        self.copy_bytes(to, from, self.world.offset(length, 1))?;
        Ok(length)
    }

    /// Writes `size` bytes: the first `length` are copied, and the others are zero.
    pub(super) fn copy_and_pad(
        &mut self,
        to: Value,
        from: Value,
        length: Value,
        size: Value,
    ) -> Result<(), Stop> {
        if self.is_null(size)? {
            return Ok(());
        }
        let (world, longest) = (self.world, self.machine.greatest(self.engine, length)?);
        let to = self.stretch(to, size, Usage::Write)?;
        let (size, most) = self.longest(size)?;
        let source = match longest {
            0 => Vec::new(),
            _ => self.machine.pointer(self.engine, from).and_then(|from| self.bytes_at(from, longest))?,
        };
        let is_copied = |index| world.binary(BinaryOp::Less, world.width, Value::Number(index), length);
        let copied = (0..).zip(source).map(|(index, byte)| world.select(8, is_copied(index), byte, NULL));
        self.put_first(to, size, copied.chain(std::iter::repeat(NULL)).take(most as usize))
    }
}
