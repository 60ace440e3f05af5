//! Moving and filling bytes, as many as each run asks for.

use surely_image::Machine;
use surely_ir::{BinaryOp, mask};
use surely_machine::{Address, Fault, Stop, Usage, Value};

use super::overlap::Copier;
use super::scan::{MOST_BYTES, MOST_UNCERTAIN};
use super::undefined::{Refusal, Undefined};
use super::{NULL, Unit};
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

    /// Whether a pointer, which must allow the usage, is into a heap block.
    pub(super) fn is_in_block(&mut self, pointer: Value, usage: Usage) -> Result<bool, Stop> {
        let address = self.machine.address(self.engine, pointer, usage)?;
        Ok(self.machine.memory.block_size(address.base).is_some())
    }

    pub(super) fn is_negative_size(&mut self, size: Value) -> Result<bool, Stop> {
        self.compare(size, BinaryOp::SignedLess, NULL)
    }

    /// Like [`Self::stretch`], for a size that the caller gives.
    ///
    /// Code that loops up to the end's address does not fault on a negative size, if that end is mapped. On ARM,
    /// older code takes such a size for a small one.
    fn sized_stretch(&mut self, pointer: Value, size: Value, usage: Usage) -> Result<Address, Refusal> {
        let (address, beyond) = self.extent(pointer, size, usage)?;
        if beyond.is_none() {
            return Ok(address);
        }
        if !self.is_in_block(pointer, usage)? && self.is_negative_size(size)? {
            let is_arm = self.linux.settings.image.machine() == Machine::Arm;
            let last = size
                .as_number()
                .filter(|_| !is_arm)
                .map(|size| self.world.offset(pointer, (size - 1) as i64));
            match last.map(|last| self.machine.address(self.engine, last, usage)) {
                Some(Err(Stop::Fault(Fault::Memory))) => {}
                None | Some(Ok(_) | Err(Stop::Fault(_))) => return Err(Undefined::NegativeSize.into()),
                Some(Err(stop)) => return Err(stop.into()),
            }
        }
        Ok(self.stretch(pointer, size, usage)?)
    }

    /// The greatest value of a length, after forking until it is exact or at least small.
    fn longest(&mut self, length: Value) -> Result<(Value, u64), Stop> {
        let stays_unknown = length.as_number().is_none()
            && !(self.engine.is_exact() && self.machine.greatest(self.engine, length)? <= MOST_FORKED);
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

    pub(super) fn copy_bytes(
        &mut self,
        to: Value,
        from: Value,
        length: Value,
        copier: Copier,
    ) -> Result<(), Refusal> {
        if self.is_null(length)? {
            return Ok(());
        }
        // A fault at the far end of the source must not hide that the copy leaves its block.
        if self.linux.script().seeks_heap_error() && !self.is_in_block(from, Usage::Read)? {
            self.sized_stretch(to, length, Usage::Write)?;
        }
        let from = self.sized_stretch(from, length, Usage::Read)?;
        let to = self.sized_stretch(to, length, Usage::Write)?;
        let (length, most) = self.longest(length)?;
        let doubt = self.check_overlap(copier, [to, from], length, most)?;
        if doubt.is_none() && length.as_number().is_some() {
            return Ok(self.copy_in_pieces(to, from, most)?);
        }
        let mut bytes = self.bytes_at(from, most)?;
        if let Some(doubt) = doubt {
            // The terminator is stored last.
            self.spoil(&mut bytes, self.world.offset(length, -1), doubt);
        }
        Ok(self.put_first(to, length, bytes)?)
    }

    /// Fills `size` bytes with copies of a character.
    pub(super) fn fill(
        &mut self,
        unit: Unit,
        to: Value,
        character: Value,
        size: Value,
    ) -> Result<(), Refusal> {
        if self.is_null(size)? {
            return Ok(());
        }
        let (world, to) = (self.world, self.sized_stretch(to, size, Usage::Write)?);
        let filled = match (self.longest(size)?, character) {
            ((Value::Number(_), count), Value::Number(character)) => {
                self.in_pieces(to, count, |task, to, piece| {
                    let count = (piece.end - piece.start) as usize / usize::from(unit.size());
                    let bytes = character.to_le_bytes()[..unit.size().into()].repeat(count);
                    task.machine.memory.write_bytes(world, to, &bytes);
                })
            }
            ((size, most), _) => {
                let bytes = (0..unit.size()).map(|index| world.extract(character, 8 * index, 8));
                self.put_first(to, size, bytes.cycle().take(most as usize))
            }
        };
        Ok(filled?)
    }

    /// Copies a string with its terminator, and returns the number of bytes before that.
    pub(super) fn copy_string(&mut self, unit: Unit, to: Value, from: Value) -> Result<Value, Refusal> {
        let length = unit.bytes(self.world, self.length(unit, from, None)?);
        self.copy_bytes(to, from, unit.address(self.world, length, 1), Copier::String(unit))?;
        Ok(length)
    }

    /// Copies a string of at most `limit` characters, and returns the number of its bytes. Zeros follow it, up to
    /// the number of characters that `total` makes of its length.
    pub(super) fn copy_and_pad(
        &mut self,
        unit: Unit,
        [to, from]: [Value; 2],
        limit: Value,
        total: impl Fn(Value) -> Value,
    ) -> Result<Value, Refusal> {
        let (world, length) = (self.world, self.length(unit, from, Some(limit))?);
        let has_terminator = world.binary(BinaryOp::Less, world.width, length, limit);
        let read = unit.bytes(world, world.binary(BinaryOp::Add, world.width, length, has_terminator));
        let (size, length) = (self.bytes_in(unit, total(length))?, unit.bytes(world, length));
        if self.is_null(size)? {
            return Ok(length);
        }
        let longest = self.machine.greatest(self.engine, length)?;
        let to = self.sized_stretch(to, size, Usage::Write)?;
        let (size, most) = self.longest(size)?;
        let mut source = Vec::new();
        if longest > 0 {
            let from = self.machine.pointer(self.engine, from)?;
            self.check_padding(unit, [to, from], size)?;
            let doubt =
                self.check_overlap(Copier::String(unit), [to, from], read, longest + u64::from(unit.size()))?;
            source = self.bytes_at(from, longest)?;
            if let Some(doubt) = doubt {
                self.spoil(&mut source, length, doubt);
            }
        }
        let is_copied = |index| world.binary(BinaryOp::Less, world.width, Value::Number(index), length);
        let copied = (0..).zip(source).map(|(index, byte)| world.select(8, is_copied(index), byte, NULL));
        self.put_first(to, size, copied.chain(std::iter::repeat(NULL)).take(most as usize))?;
        Ok(length)
    }

    /// The bytes of as many characters as the caller says.
    pub(super) fn bytes_in(&mut self, unit: Unit, count: Value) -> Result<Value, Refusal> {
        let most = Value::Number(mask(self.world.width) / u64::from(unit.size()));
        match unit == Unit::Byte || self.compare(count, BinaryOp::LessOrEqual, most)? {
            true => Ok(unit.bytes(self.world, count)),
            false => Err(Undefined::NegativeSize.into()),
        }
    }
}
