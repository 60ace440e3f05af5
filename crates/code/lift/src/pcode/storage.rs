//! Reading and writing registers, temporaries and memory, in pieces of at most eight bytes.

use surely_ir::{Slot, Width, mask};

use super::{Result, Translator, Unsupported};
use crate::graph::Value;
use crate::registers::Cell;
use crate::sleigh::{Handle, Number, Space};

/// Up to 128 bits, the low half first.
pub type Lanes = [Value; 2];

/// Tells the temporaries that are in the register space from the others.
const REGISTER_TEMPORARY: u32 = 1 << 31;

#[derive(Clone, Copy)]
enum Location {
    Value(Value),
    Register(u32),
    Temporary(u32),
    /// `skip` bytes into an operand of `extent` bytes, all of which the processor reads.
    Memory {
        address: Value,
        extent: u8,
        skip: u8,
    },
}

/// From 1 to 16 bytes that an instruction reads or writes.
#[derive(Clone, Copy)]
pub struct Place {
    location: Location,
    pub size: u8,
}

impl Place {
    pub fn memory(address: Value, size: u8) -> Self {
        Self { location: Location::Memory { address, extent: size, skip: 0 }, size }
    }

    /// At an offset in the specification's register space.
    pub fn in_registers(offset: u32, size: u8) -> Self {
        Self { location: Location::Register(offset), size }
    }

    pub fn value(value: Value, size: u8) -> Self {
        Self { location: Location::Value(value), size }
    }

    pub fn width(self) -> Width {
        8 * self.size
    }

    /// Where it is, if in memory.
    pub fn address(self) -> Option<Value> {
        match self.location {
            Location::Memory { address, .. } => Some(address),
            _ => None,
        }
    }

    /// Where it is, if in the specification's register space.
    pub fn register(self) -> Option<usize> {
        match self.location {
            Location::Register(offset) => Some(offset as usize),
            _ => None,
        }
    }

    fn part(self, more: u8, size: u8) -> Self {
        let location = match self.location {
            Location::Value(value) => Location::Value(if more == 0 { value } else { Value::ZERO }),
            Location::Register(offset) => Location::Register(offset + u32::from(more)),
            Location::Temporary(offset) => Location::Temporary(offset + u32::from(more)),
            Location::Memory { address, extent, skip } => {
                Location::Memory { address, extent, skip: skip + more }
            }
        };
        Self { location, size }
    }
}

/// What lasts for one instruction.
#[derive(Default)]
pub(super) struct Scratch {
    /// Each has eight bytes, and goes by its offset divided by eight.
    temporaries: Vec<(u32, Value)>,
    /// Addresses, sizes and contents. P-code accesses an operand each time that it names it.
    memory: Vec<(Value, u8, Value)>,
    /// The registers that operands are addressed by, as they were before the instruction wrote them.
    pointers: Vec<(usize, Value)>,
}

impl Scratch {
    pub fn clear(&mut self) {
        self.temporaries.clear();
        self.memory.clear();
        self.pointers.clear();
    }

    fn recall(&self, address: Value, bytes: u8) -> Option<Value> {
        self.memory.iter().find(|known| (known.0, known.1) == (address, bytes)).map(|known| known.2)
    }
}

impl Translator<'_> {
    pub fn get(&mut self, slot: Slot) -> Value {
        *self.registers.entry(slot).get_or_insert_with(|| self.graph.input(slot, self.file.get(slot).width))
    }

    pub fn set(&mut self, slot: Slot, value: Value) {
        *self.registers.entry(slot) = Some(self.graph.extract(value, 0, self.file.get(slot).width));
    }

    /// Writes `size` bytes of a register, `skip` bytes in.
    pub fn set_part(&mut self, slot: Slot, skip: u8, size: u8, mut value: Value) {
        let width = self.file.get(slot).width;
        let is_whole = 8 * size >= width || (size == 4 && self.file.zero_extending.contains(&slot.0));
        if !is_whole || self.control.active != Value::ONE {
            let old = self.get(slot);
            if !is_whole {
                value = self.graph.insert(old, width, value, 8 * skip, 8 * size);
            }
            value = self.graph.select(self.control.active, value, old);
        }
        self.set(slot, value);
    }

    #[inline(always)]
    pub(super) fn place(&mut self, handle: Handle) -> Result<Place> {
        let Handle { size, extent, skip, .. } = handle;
        let location = match (handle.space, handle.pointer) {
            (Space::Memory, None) => {
                let address = self.number(handle.offset, self.graph.address_width);
                return Ok(Place { location: Location::Memory { address, extent, skip }, size });
            }
            _ if !(1..=16).contains(&size) => return Err(Unsupported),
            (Space::Memory, Some((space, pointer_size))) => {
                let pointer = Handle { space, pointer: None, skip: 0, size: pointer_size, ..handle };
                let pointer = self.pointer(pointer)?;
                Location::Memory { address: pointer, extent, skip }
            }
            (_, Some(_)) => return Err(Unsupported),
            (Space::Constant, None) => Location::Value(self.number(handle.offset, 8 * size.min(8))),
            (space, None) => {
                let offset = handle.offset.plain().ok_or(Unsupported)? as u32 + u32::from(skip);
                if space == Space::Register {
                    Location::Register(offset)
                } else {
                    Location::Temporary(offset)
                }
            }
        };
        Ok(Place { location, size })
    }

    fn pointer(&mut self, handle: Handle) -> Result<Value> {
        let place = self.place(handle)?;
        let Some(register) = place.register() else { return self.read(place) };
        if let Some((_, address)) = self.scratch.pointers.iter().find(|known| known.0 == register) {
            return Ok(*address);
        }
        let address = self.read(place)?;
        self.scratch.pointers.push((register, address));
        Ok(address)
    }

    fn number(&mut self, number: Number, width: Width) -> Value {
        match number {
            Number::Plain(number) => self.graph.constant(number & mask(width)),
            Number::Relative(distance) => {
                let address = self.graph.here(self.start.wrapping_add(distance));
                self.graph.extract(address, 0, width)
            }
        }
    }

    /// The contents of a place of at most eight bytes.
    pub fn read(&mut self, place: Place) -> Result<Value> {
        let (whole, skip, size) = match place.location {
            _ if !(1..=8).contains(&place.size) => return Err(Unsupported),
            Location::Value(value) => return Ok(value),
            Location::Temporary(offset) => (*self.temporary(offset), offset as u8 % 8, 8),
            Location::Register(offset) => match self.file.cell(offset) {
                Cell::Absent => return Err(Unsupported),
                Cell::Temporary => (*self.temporary(offset | REGISTER_TEMPORARY), offset as u8 % 8, 8),
                Cell::Register { slot, skip, size } => (self.get(slot), skip, size),
            },
            Location::Memory { address, extent: 16, skip } => {
                self.check_alignment(address);
                let second = self.graph.offset(address, 8);
                let lanes = [self.load(address, 8)?, self.load(second, 8)?];
                (lanes[usize::from(skip / 8)], skip % 8, 8)
            }
            Location::Memory { address, extent, skip } => (self.load(address, extent)?, skip, extent),
        };
        let here = place.size.min(size - skip);
        let low = self.graph.extract(whole, 8 * skip, 8 * here);
        if here == place.size {
            return Ok(low);
        }
        let high = self.read(place.part(here, place.size - here))?;
        Ok(self.graph.concat(high, low, 8 * here, place.width()))
    }

    /// Fills a place of at most eight bytes with the low bits of `value`.
    pub fn write(&mut self, place: Place, value: Value) -> Result {
        if !(1..=8).contains(&place.size) {
            return Err(Unsupported);
        }
        let value = self.graph.extract(value, 0, place.width());
        match place.location {
            Location::Value(_) => Err(Unsupported),
            Location::Temporary(offset) => self.write_temporary(offset, place.size, value),
            Location::Register(offset) => match self.file.cell(offset) {
                Cell::Temporary => self.write_temporary(offset | REGISTER_TEMPORARY, place.size, value),
                Cell::Register { slot, skip, size } if skip + place.size <= size => {
                    self.set_part(slot, skip, place.size, value);
                    Ok(())
                }
                _ => Err(Unsupported),
            },
            Location::Memory { address, extent, skip } => {
                if extent == 16 {
                    self.check_alignment(address);
                }
                let address = self.graph.offset(address, skip.into());
                self.store(address, place.size, value)
            }
        }
    }

    pub fn read_lanes(&mut self, place: Place) -> Result<Lanes> {
        let low = self.read(place.part(0, place.size.min(8)))?;
        Ok([low, if place.size > 8 { self.read(place.part(8, place.size - 8))? } else { Value::ZERO }])
    }

    pub fn write_lanes(&mut self, place: Place, [low, high]: Lanes) -> Result {
        self.write(place.part(0, place.size.min(8)), low)?;
        if place.size > 8 { self.write(place.part(8, place.size - 8), high) } else { Ok(()) }
    }

    /// A temporary that holds these lanes, for an instruction that runs no p-code.
    pub fn hold(&mut self, number: u32, size: u8, lanes: Lanes) -> Result<Place> {
        let place = Place { location: Location::Temporary(16 * number), size };
        self.write_lanes(place, lanes).map(|()| place)
    }

    pub fn copy(&mut self, to: Place, from: Place) -> Result {
        let lanes = self.read_lanes(from)?;
        self.write_lanes(to, lanes)
    }

    fn check_alignment(&mut self, address: Value) {
        if std::mem::take(&mut self.options.aligned) {
            self.graph.fault_if_misaligned(address, 16);
        }
    }

    fn temporary(&mut self, offset: u32) -> &mut Value {
        let temporaries = &mut self.scratch.temporaries;
        let index = temporaries.iter().rposition(|(key, _)| *key == offset / 8).unwrap_or_else(|| {
            temporaries.push((offset / 8, Value::ZERO));
            temporaries.len() - 1
        });
        &mut temporaries[index].1
    }

    fn write_temporary(&mut self, offset: u32, size: u8, value: Value) -> Result {
        let (old, skip) = (*self.temporary(offset), offset as u8 % 8);
        if skip + size > 8 {
            return Err(Unsupported);
        }
        let is_fresh = old == Value::ZERO && skip == 0;
        let new = if is_fresh { value } else { self.graph.insert(old, 64, value, 8 * skip, 8 * size) };
        *self.temporary(offset) = self.graph.select(self.control.active, new, old);
        Ok(())
    }

    fn load(&mut self, address: Value, bytes: u8) -> Result<Value> {
        if let Some(known) = self.scratch.recall(address, bytes) {
            return Ok(known);
        }
        if self.control.active != Value::ONE || !matches!(bytes, 1 | 2 | 4 | 8) {
            return Err(Unsupported);
        }
        let value = self.graph.load(address, bytes);
        self.scratch.memory.push((address, bytes, value));
        Ok(value)
    }

    /// A conditional store is possible only to what the instruction has read, and else writes that back.
    fn store(&mut self, address: Value, bytes: u8, mut value: Value) -> Result {
        if !bytes.is_power_of_two() {
            return Err(Unsupported);
        }
        if self.control.active != Value::ONE {
            let old = self.scratch.recall(address, bytes).ok_or(Unsupported)?;
            value = self.graph.select(self.control.active, value, old);
        }
        self.graph.store(address, bytes, value);
        self.scratch.memory.clear();
        self.scratch.memory.push((address, bytes, value));
        Ok(())
    }
}
