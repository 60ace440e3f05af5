//! One path while the kernel or a model works on it.

use surely_ir::BinaryOp;
use surely_machine::{Address, Engine, Fault, Machine, Stop, Usage, Value, World};
use surely_model::{ReasonKind, Source};

use crate::process::Phase;
use crate::{Linux, Process};

pub(crate) struct Task<'a, 'w> {
    pub linux: &'a Linux,
    pub world: &'w World,
    pub engine: &'a mut Engine<'w>,
    pub machine: &'a mut Machine,
    pub process: &'a mut Process,
}

pub(crate) fn unsupported<T, E: From<Stop>>(what: impl std::fmt::Display) -> Result<T, E> {
    Err(Stop::from(ReasonKind::Unsupported(what.to_string())).into())
}

impl Task<'_, '_> {
    pub fn compare(&mut self, left: Value, op: BinaryOp, right: Value) -> Result<bool, Stop> {
        self.machine.compare(self.engine, left, op, right)
    }

    pub fn is_null(&mut self, pointer: Value) -> Result<bool, Stop> {
        self.compare(pointer, BinaryOp::Equal, Value::Number(0))
    }

    /// A word that must be exact.
    pub fn number(&mut self, value: Value) -> Result<u64, Stop> {
        self.machine.number(self.engine, value, self.world.width)
    }

    /// A C `int` that must be exact.
    pub fn int(&mut self, value: Value) -> Result<i32, Stop> {
        Ok(self.machine.number(self.engine, self.world.extract(value, 0, 32), 32)? as i32)
    }

    /// The word at an index of an array.
    pub fn load_word(&mut self, array: Value, index: u64) -> Result<Value, Stop> {
        let word = self.world.word();
        self.machine.load(self.engine, self.world.offset(array, (index * u64::from(word)) as i64), word)
    }

    /// The exact address of some bytes, at least one, and that of the first of them that is out of its
    /// region's bounds or does not allow the usage.
    pub fn extent(
        &mut self,
        pointer: Value,
        length: Value,
        usage: Usage,
    ) -> Result<(Address, Option<Value>), Stop> {
        let address =
            match pointer.as_address().filter(|&it| it.base == self.stack().base && !self.is_watched(it)) {
                Some(address) if self.stack().may_have(address.offset) => address,
                _ => self.machine.address(self.engine, pointer, usage)?,
            };
        if !self.reach_over(address, length, usage)? {
            return Ok((address, Some(self.past_stack())));
        }
        let room = self.machine.room(self.engine, address, usage);
        let fits = self.compare(length, BinaryOp::LessOrEqual, room)?;
        Ok((
            address,
            (!fits).then(|| self.world.binary(BinaryOp::Add, self.world.width, address.into(), room)),
        ))
    }

    /// The exact address of a system call's buffer, all of which allows the usage. Its length is not zero.
    pub fn buffer(&mut self, pointer: Value, length: Value, usage: Usage) -> Result<Address, Stop> {
        let (address, beyond) = self.extent(pointer, length, usage)?;
        let Some(beyond) = beyond else { return Ok(address) };
        match self.machine.address(self.engine, beyond, usage) {
            Ok(_) | Err(Stop::Fault(Fault::Memory)) => {
                unsupported("a system call on a buffer that is only partly mapped")
            }
            Err(stop) => Err(stop),
        }
    }

    /// Stores fields of the given sizes, one after the other.
    pub fn write_fields(&mut self, pointer: Value, fields: &[(Value, u8)]) -> Result<(), Stop> {
        let length = fields.iter().map(|&(_, size)| u64::from(size)).sum();
        let mut address = self.buffer(pointer, Value::Number(length), Usage::Write)?;
        for &(value, size) in fields {
            self.machine.memory.write(self.world, address, size, value);
            address = address.plus(size.into());
        }
        Ok(())
    }

    pub fn write_bytes(&mut self, pointer: Value, bytes: &[u8]) -> Result<(), Stop> {
        if !bytes.is_empty() {
            let address = self.buffer(pointer, Value::Number(bytes.len() as u64), Usage::Write)?;
            self.machine.memory.write_bytes(self.world, address, bytes);
        }
        Ok(())
    }

    pub fn random_byte(&mut self) -> Value {
        // The C library's start-up would find that a key of equal bytes is not random, and draw it from the clock.
        let is_made_up = self.world.stances.pin(Source::Random).is_some()
            && self.process.shape.phase != Phase::Running
            && self.linux.is_starting_library(self.machine);
        let made_up = is_made_up.then_some(Value::Number(0xa5 ^ self.process.draws.count & 0xff));
        let drawn = self.process.draws.next(self.world);
        made_up.unwrap_or(drawn)
    }
}
