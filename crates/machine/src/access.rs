//! Reading and writing at any address, exact or not.

use surely_ir::BinaryOp;

use crate::locate::{Choice, Target};
use crate::{Address, Engine, Machine, Stop, Usage, Value};

impl Machine {
    /// Reads 1 to 8 bytes, as an instruction would.
    #[inline(always)]
    pub fn load(&mut self, engine: &mut Engine<'_>, address: Value, length: u8) -> Result<Value, Stop> {
        match address.as_address().and_then(|address| self.memory.read_cached(address, length)) {
            Some(value) => Ok(value),
            None => self.locate_and_load(engine, address, length),
        }
    }

    #[inline(never)]
    fn locate_and_load(
        &mut self,
        engine: &mut Engine<'_>,
        address: Value,
        length: u8,
    ) -> Result<Value, Stop> {
        let world = engine.world;
        let Choice { base, offset, candidates, index } =
            match self.locate(engine, address, length, Usage::Read)? {
                Target::One(address) => return Ok(self.memory.read(world, address, length)),
                Target::Many(choice) => choice,
            };
        let values: Vec<Value> = candidates
            .iter()
            .map(|&offset| self.memory.read(world, Address { base, offset }, length))
            .collect();
        let terms = &world.terms;
        Ok(world.choose(8 * length, &values, |entries| match index {
            Some(index) => terms.table(index, entries),
            None => {
                candidates.iter().zip(entries).skip(1).fold(entries[0], |otherwise, (&candidate, &entry)| {
                    terms.ite(terms.eq(offset, terms.constant(world.width, candidate)), entry, otherwise)
                })
            }
        }))
    }

    /// Writes 1 to 8 bytes, as an instruction would.
    #[inline(always)]
    pub fn store(
        &mut self,
        engine: &mut Engine<'_>,
        address: Value,
        length: u8,
        value: Value,
    ) -> Result<(), Stop> {
        if address.as_address().is_some_and(|address| self.memory.write_cached(address, length, value)) {
            return Ok(());
        }
        self.locate_and_store(engine, address, length, value)
    }

    #[inline(never)]
    fn locate_and_store(
        &mut self,
        engine: &mut Engine<'_>,
        address: Value,
        length: u8,
        value: Value,
    ) -> Result<(), Stop> {
        let world = engine.world;
        match self.locate(engine, address, length, Usage::Write)? {
            Target::One(address) => self.memory.write(world, address, length, value),
            Target::Many(Choice { base, offset, candidates, .. }) => {
                for candidate in candidates {
                    let address = Address { base, offset: candidate };
                    let chosen = world.binary(
                        BinaryOp::Equal,
                        world.width,
                        Value::Term(offset),
                        Value::Number(candidate),
                    );
                    let old = self.memory.read(world, address, length);
                    self.memory.write(world, address, length, world.select(8 * length, chosen, value, old));
                }
            }
        }
        Ok(())
    }

    /// The one address that a value is in all runs, after forking as often as that takes.
    pub fn address(
        &mut self,
        engine: &mut Engine<'_>,
        address: Value,
        usage: Usage,
    ) -> Result<Address, Stop> {
        match self.locate(engine, address, 1, usage)? {
            Target::One(address) => Ok(address),
            Target::Many(Choice { base, offset, .. }) => {
                Ok(Address { base, offset: self.number(engine, Value::Term(offset), engine.world.width)? })
            }
        }
    }

    /// Like [`address`](Self::address), but a plain pointer need not point to anything.
    pub fn pointer(&mut self, engine: &mut Engine<'_>, pointer: Value) -> Result<Address, Stop> {
        let pointer = self.pick_pointer(engine, pointer)?;
        pointer.as_address().map_or_else(|| self.address(engine, pointer, Usage::Read), Ok)
    }

    /// How many bytes from `address` on can be used without a fault.
    pub fn room(&self, engine: &Engine<'_>, address: Address, usage: Usage) -> Value {
        let reach = self.memory.reach(address, usage);
        match self.memory.block_size(address.base) {
            Some(size) if reach > 0 => engine.world.offset(size, (address.offset as i64).wrapping_neg()),
            _ => Value::Number(reach),
        }
    }
}
