//! A system call's arguments, and the structures that it reads and fills.

use surely_ir::BinaryOp;
use surely_machine::{Stop, Usage, Value};

use super::{Call, Dialect, Sysno};
use crate::task::Task;

/// A range with more values than this is halved before they are tried one by one.
const FEW_VALUES: u64 = 256;

/// An offset, a size and a value, which is cut to that size.
pub(super) type Field = (u64, u8, Value);

impl Task<'_, '_> {
    pub(super) fn dialect(&self) -> Dialect {
        self.linux.settings.dialect
    }

    /// A signed word, as 64 bits.
    pub(super) fn long(&self, word: Value) -> Value {
        self.world.sign_extend(word, self.world.width, 64)
    }

    /// The 64-bit argument that comes after `index` others.
    pub(super) fn wide_argument(&self, call: Call, index: usize) -> Value {
        let first = if self.dialect() == Dialect::Arm { index.next_multiple_of(2) } else { index };
        match call.is_wide {
            true => call.arguments[index],
            false => self.world.concat(call.arguments[first + 1], call.arguments[first], 32, 64),
        }
    }

    /// The size of each field of the `timespec` that a call takes.
    pub(super) fn time_size(&self, call: Sysno) -> u8 {
        if call.name().ends_with("64") { 8 } else { self.world.word() }
    }

    /// Like `compare`, for 64 bits.
    pub fn compare_wide(&mut self, left: Value, op: BinaryOp, right: Value) -> Result<bool, Stop> {
        self.machine.decide(self.engine, self.world.binary(op, 64, left, right))
    }

    pub(super) fn is_negative(&mut self, wide: Value) -> Result<bool, Stop> {
        self.compare_wide(wide, BinaryOp::SignedLess, Value::Number(0))
    }

    /// The number that a value of at most `most` is, however many it can be.
    pub(super) fn exact(&mut self, value: Value, most: u64) -> Result<u64, Stop> {
        let (mut low, mut high) = (0, most);
        while value.as_number().is_none() && high - low > FEW_VALUES {
            let middle = low + (high - low) / 2;
            match self.compare_wide(value, BinaryOp::LessOrEqual, Value::Number(middle))? {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        self.machine.number(self.engine, value, 64)
    }

    /// The smaller of a count and what is available.
    pub(super) fn at_most(&mut self, count: Value, available: u64) -> Result<u64, Stop> {
        match self.compare_wide(count, BinaryOp::Less, Value::Number(available))? {
            true => self.exact(count, available),
            false => Ok(available),
        }
    }

    /// The value of a byte, if it is the same in all runs.
    pub fn only_byte(&mut self, byte: Value) -> Result<Option<u8>, Stop> {
        let flipped = self.world.binary(BinaryOp::Xor, 8, byte, Value::Number(0xff));
        let (highest, lowest) =
            (self.machine.greatest(self.engine, byte)?, self.machine.greatest(self.engine, flipped)? ^ 0xff);
        Ok((highest == lowest).then_some(highest as u8))
    }

    pub(super) fn load_field(&mut self, structure: Value, offset: u64, size: u8) -> Result<Value, Stop> {
        self.machine.load(self.engine, self.world.offset(structure, offset as i64), size)
    }

    /// Fills a structure of `length` bytes, which is zero but for some fields.
    pub(super) fn write_structure(
        &mut self,
        pointer: Value,
        length: u64,
        fields: &[Field],
    ) -> Result<(), Stop> {
        let address = self.buffer(pointer, Value::Number(length), Usage::Write)?;
        self.machine.memory.write_bytes(self.world, address, &vec![0; length as usize]);
        for &(offset, size, value) in fields {
            self.machine.memory.write(
                self.world,
                address.plus(offset),
                size,
                self.world.extract(value, 0, 8 * size),
            );
        }
        Ok(())
    }
}
