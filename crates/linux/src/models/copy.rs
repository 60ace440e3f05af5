//! Moving and filling bytes, as many as each run asks for.

use surely_image::Machine;
use surely_ir::BinaryOp;
use surely_machine::{Address, Fault, Stop, Usage, Value};

use super::NULL;
use super::scan::{MOST_BYTES, MOST_UNCERTAIN};
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};

/// The greatest length that a search that prefers exact ones forks on.
const MOST_FORKED: u64 = 64;

/// Whether a function's source and destination may share bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Overlap {
    Allowed,
    Undefined,
}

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
    fn sized_stretch(&mut self, pointer: Value, size: Value, usage: Usage) -> Result<Address, Stop> {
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
                None | Some(Ok(_) | Err(Stop::Fault(_))) => {
                    return unsupported("moving a negative number of bytes, which need not crash,");
                }
                Some(Err(stop)) => return Err(stop),
            }
        }
        self.stretch(pointer, size, usage)
    }

    pub(super) fn overlap_in_memcpy(&self) -> Overlap {
        if self.linux.abi.memcpy_moves && !self.linux.is_musl { Overlap::Allowed } else { Overlap::Undefined }
    }

    /// Refuses a copy of `length` bytes, at most `most`, that overwrites some before it may have read them.
    fn check_apart(&mut self, to: Address, from: Address, length: Value, most: u64) -> Result<(), Stop> {
        let distance = to.offset.abs_diff(from.offset);
        if to.base != from.base || !(1..most).contains(&distance) {
            return Ok(());
        }
        if to.offset < from.offset {
            // An overflow into the source is of this kind, and so cannot be left unexplored.
            self.rely_on(Reliance::That(
                "A copy down onto its own source, which C leaves undefined, works as `memmove` does.",
            ));
        } else if self.compare(Value::Number(distance), BinaryOp::Less, length)? {
            return unsupported("a copy onto the rest of its own source, which C leaves undefined,");
        }
        Ok(())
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

    pub(super) fn copy_bytes(
        &mut self,
        to: Value,
        from: Value,
        length: Value,
        overlap: Overlap,
    ) -> Result<(), Stop> {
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
        if overlap == Overlap::Undefined {
            self.check_apart(to, from, length, most)?;
        }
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
        let to = self.sized_stretch(to, length, Usage::Write)?;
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
        self.copy_bytes(to, from, self.world.offset(length, 1), Overlap::Undefined)?;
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
        let to = self.sized_stretch(to, size, Usage::Write)?;
        let (size, most) = self.longest(size)?;
        let source = match longest {
            0 => Vec::new(),
            _ => {
                let from = self.machine.pointer(self.engine, from)?;
                self.check_apart(to, from, length, longest)?;
                self.bytes_at(from, longest)?
            }
        };
        let is_copied = |index| world.binary(BinaryOp::Less, world.width, Value::Number(index), length);
        let copied = (0..).zip(source).map(|(index, byte)| world.select(8, is_copied(index), byte, NULL));
        self.put_first(to, size, copied.chain(std::iter::repeat(NULL)).take(most as usize))
    }
}
