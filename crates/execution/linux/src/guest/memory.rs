//! Loading and storing: words, structures, and buffers of any length.

use std::ops::Range;

use surely_machine::{Access, Address, Base, Content, Fault, PAGE, Segment, Stop, Usage, Value};

use super::stack::{is_watched, past_stack, reach_over};
use super::{Guest, Operations, Requested, unsupported};
use crate::crash::bounds;

/// An offset, a size and a value, which is cut to that size.
pub(crate) type Field = (u64, u8, Value);

/// The exact address of some bytes, and that of the first that is out of its region's bounds or does not allow the usage.
type Extent = (Address, Option<Value>);

/// The offsets below `length`, cut wherever they take `start` to a new page.
fn pieces(start: Address, length: u64) -> impl DoubleEndedIterator<Item = Range<u64>> {
    let skipped = start.offset % PAGE;
    let pages = if length == 0 { 0 } else { (skipped + length).div_ceil(PAGE) };
    (0..pages).map(move |page| (page * PAGE).saturating_sub(skipped)..length.min((page + 1) * PAGE - skipped))
}

impl Guest<'_, '_> {
    pub fn load(&mut self, pointer: Value, size: u8) -> Result<Value, Stop> {
        self.machine.load(self.engine, pointer, size)
    }

    pub fn store(&mut self, pointer: Value, size: u8, value: Value) -> Result<(), Stop> {
        self.machine.store(self.engine, pointer, size, value)
    }

    /// The exact address of a pointer, which allows the usage.
    pub fn address(&mut self, pointer: Value, usage: Usage) -> Result<Address, Stop> {
        self.machine.address(self.engine, pointer, usage)
    }

    pub fn map(&mut self, base: Base, offsets: Range<u64>, access: Access, content: Content) {
        self.machine.memory.map(self.world, base, Segment::new(offsets, access, content));
    }

    /// Like `load`, at an address that has been checked.
    pub fn read(&mut self, address: Address, size: u8) -> Value {
        self.machine.memory.read(self.world, address, size)
    }

    /// Like `store`, at an address that has been checked.
    pub fn write(&mut self, address: Address, size: u8, value: Value) {
        self.machine.memory.write(self.world, address, size, value);
    }

    /// The C string at a pointer, if all runs can read it and agree on it.
    pub fn known_string(&mut self, pointer: Value) -> Option<Vec<u8>> {
        let start = pointer.as_address()?;
        let bytes = (0..).map(|index| {
            Some(self.machine.memory.pages.load_simple(self.world, start.plus(index), 1)?.as_number()? as u8)
        });
        bytes.take_while(|&byte| byte != Some(0)).collect()
    }

    /// The word at an index of an array.
    pub fn load_word(&mut self, array: Value, index: u64) -> Result<Value, Stop> {
        let word = self.world.word();
        self.load(self.world.offset(array, (index * u64::from(word)) as i64), word)
    }

    /// Where some bytes lie, of which there is at least one.
    pub fn extent(&mut self, pointer: Value, length: Value, usage: Usage) -> Result<Extent, Stop> {
        self.lifecycle.last_range = Some(Requested { start: pointer, length, step: self.machine.steps() });
        let address =
            match pointer.as_address().filter(|&it| it.base == self.stack().base && !is_watched(self, it)) {
                Some(address) if self.stack().may_have(address.offset) => address,
                _ => self.machine.address(self.engine, pointer, usage)?,
            };
        if self.engine.walks.is_some() {
            bounds::check_range(self, address, length, usage)?;
        }
        if !reach_over(self, address, length, usage)? {
            return Ok((address, Some(past_stack(self))));
        }
        let room = self.machine.room(self.engine, address, usage);
        let fits = self.is_at_most(length, room)?;
        Ok((address, (!fits).then(|| self.world.add(self.world.width, address, room))))
    }

    /// The exact address of a system call's buffer, all of which allows the usage. Its length is not zero.
    pub fn buffer(&mut self, start: Value, length: impl Into<Value>, usage: Usage) -> Result<Address, Stop> {
        let (address, beyond) = self.extent(start, length.into(), usage)?;
        let Some(beyond) = beyond else { return Ok(address) };
        match self.address(beyond, usage) {
            Ok(_) | Err(Stop::Fault(Fault::Memory)) => {
                unsupported("a system call on a buffer that is only partly mapped")
            }
            Err(stop) => Err(stop),
        }
    }

    /// Stores fields of the given sizes, one after the other.
    pub fn write_fields(&mut self, pointer: Value, fields: &[(Value, u8)]) -> Result<(), Stop> {
        let length: u64 = fields.iter().map(|&(_, size)| u64::from(size)).sum();
        self.buffer(pointer, length, Usage::Write).map(|address| self.write_all(address, fields))
    }

    /// The same at an address that has been checked.
    pub fn write_all(&mut self, mut address: Address, fields: &[(Value, u8)]) {
        for &(value, size) in fields {
            self.write(address, size, value);
            address = address.plus(size.into());
        }
    }

    pub fn write_bytes(&mut self, pointer: Value, bytes: &[u8]) -> Result<(), Stop> {
        if !bytes.is_empty() {
            let address = self.buffer(pointer, bytes.len() as u64, Usage::Write)?;
            self.machine.memory.write_bytes(self.world, address, bytes);
        }
        Ok(())
    }

    pub fn load_field(&mut self, structure: Value, offset: u64, size: u8) -> Result<Value, Stop> {
        self.load(self.world.offset(structure, offset as i64), size)
    }

    /// Fills a structure of `length` bytes, which is zero but for some fields.
    pub fn write_structure(&mut self, pointer: Value, length: u64, fields: &[Field]) -> Result<(), Stop> {
        let address = self.buffer(pointer, length, Usage::Write)?;
        self.machine.memory.write_bytes(self.world, address, &vec![0; length as usize]);
        for &(offset, size, value) in fields {
            self.write(address.plus(offset), size, self.world.extract(value, 0, 8 * size));
        }
        Ok(())
    }

    /// The start of `length` bytes that allow the usage, or the fault that the real function would meet.
    pub fn stretch(&mut self, start: Value, length: impl Into<Value>, usage: Usage) -> Result<Address, Stop> {
        let (address, beyond) = self.extent(start, length.into(), usage)?;
        if let Some(beyond) = beyond {
            self.address(beyond, usage)?;
            return unsupported("a copy that runs from one mapping into another");
        }
        Ok(address)
    }

    /// Calls `write` with the address and the offsets of each page, so that a limit on time or memory can end the work in
    /// between. That leaves it half done, which is safe: an interrupt is for good, and no path advances under one.
    pub fn in_pieces(
        &mut self,
        to: Address,
        length: u64,
        mut write: impl FnMut(&mut Self, Address, Range<u64>),
    ) -> Result<(), Stop> {
        pieces(to, length).try_for_each(|piece| {
            self.engine.check_interrupt()?;
            write(self, to.plus(piece.start), piece);
            Ok(())
        })
    }

    /// Copies mapped bytes, which may overlap.
    pub fn copy_in_pieces(&mut self, to: Address, from: Address, length: u64) -> Result<(), Stop> {
        let copy = |Range { start, end }| {
            self.engine.check_interrupt()?;
            self.machine.memory.copy(self.world, to.plus(start), from.plus(start), end - start);
            Ok(())
        };
        if to.base == from.base && to.offset.wrapping_sub(from.offset) < length {
            pieces(from, length).rev().try_for_each(copy)
        } else {
            pieces(from, length).try_for_each(copy)
        }
    }
}
