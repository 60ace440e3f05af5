//! Loads and stores of the unit's registers.
//!
//! NEON's transfer structures of one to four members, with a register for each member. Their base is `b`.

use surely_ir::BinaryOp::Add;
use surely_ir::Width;

use super::TARGET;
use crate::arm::Instruction;
use crate::arm::registers::{PC, SP, double, general};
use crate::graph::Value;
use crate::pcode::{Result, Unsupported, require};

impl Instruction<'_, '_> {
    pub fn transfer_float(&mut self) -> Result {
        let address = self.address(4)?;
        self.transfer_scalars(address, 1)
    }

    /// An odd count of words for doubles is the old `fldmx` or `fstmx`, which skip the last.
    pub fn transfer_floats(&mut self) -> Result {
        let count = self.field('i') / u32::from(self.width() / 32);
        let end = self.first_word(TARGET, self.width()) + count * u32::from(self.width() / 32);
        let is_old = self.width() == 64 && self.field('i') & 1 == 1;
        require(self.field('p') != self.field('u') && self.field('n') != PC)?;
        require(count > 0 && self.field('i') <= 33 && end <= if is_old { 32 } else { self.width().into() })?;
        let address = if self.is_set('w') { self.address(4)? } else { self.operand('n') };
        self.transfer_scalars(address, count)
    }

    fn transfer_scalars(&mut self, start: Value, count: u32) -> Result {
        self.code.graph.fault_if_misaligned(start, 4);
        let width = self.width();
        let first = self.first_word(TARGET, width) / u32::from(width / 32);
        self.transfer_elements(start, (first..first + count).map(|index| (0, index)), width);
        Ok(())
    }

    /// Loads or stores elements, each given by its double and its index, at consecutive addresses.
    fn transfer_elements(&mut self, start: Value, elements: impl Iterator<Item = (u32, u32)>, width: Width) {
        for ((number, index), offset) in elements.zip((0..).step_by(usize::from(width / 8))) {
            let address = self.code.graph.offset(start, offset);
            if self.loads() {
                let value = self.code.graph.load(address, width / 8);
                self.set_element(number, index, width, value);
            } else {
                let value = self.element(number, index, width);
                self.code.graph.store(address, width / 8, value);
            }
        }
    }

    /// The base, which must have this alignment. `m` says whether it moves past the bytes, or by a register.
    fn structure_address(&mut self, bytes: u32, alignment: u32) -> Value {
        let address = self.operand('b');
        self.code.graph.fault_if_misaligned(address, alignment.into());
        let step = match self.field('m') {
            PC => Value::ZERO,
            SP => self.constant(bytes),
            number => self.register(number),
        };
        let moved = self.code.graph.binary(Add, 32, address, step);
        self.code.set(general(self.field('b')), moved);
        address
    }

    /// The doubles that hold the members, `spacing` apart.
    fn members(&self, count: u32, spacing: u32) -> Result<Vec<u32>> {
        let numbers: Vec<_> = (0..count).map(|member| self.number(TARGET) + member * spacing).collect();
        require(numbers.iter().all(|number| *number < 32))?;
        Ok(numbers)
    }

    /// As many structures as fill the registers.
    pub fn transfer_structures(&mut self) -> Result {
        // How many members, how far apart, and how many doubles each has.
        let (count, spacing, size) = match self.field('c') {
            0b0111 => (1, 1, 1),
            0b1010 => (1, 1, 2),
            0b0110 => (1, 1, 3),
            0b0010 => (1, 1, 4),
            0b0011 => (2, 2, 2),
            kind @ (0b1000 | 0b1001) => (2, 1 + kind % 2, 1),
            kind @ (0b0100 | 0b0101) => (3, 1 + kind % 2, 1),
            kind @ (0b0000 | 0b0001) => (4, 1 + kind % 2, 1),
            _ => return Err(Unsupported),
        };
        let (members, bytes) = (self.members(count, spacing)?, 8 * count * size);
        let alignment = if self.is_set('x') { 4 << self.field('x') } else { 1 };
        require(bytes.is_multiple_of(alignment) && members.iter().all(|first| first + size <= 32))?;
        let width = if count == 1 { 64 } else { self.narrow_width()? };
        let address = self.structure_address(bytes, alignment);
        let elements: Vec<_> = (0..size * u32::from(64 / width))
            .flat_map(|index| members.iter().map(move |number| (*number, index)))
            .collect();
        self.transfer_elements(address, elements.into_iter(), width);
        Ok(())
    }

    /// One structure, whose members go to one element each. `x` has its index, the spacing and the alignment.
    pub fn transfer_structure(&mut self) -> Result {
        let (count, size, bits) = (self.field('c') + 1, self.field('z'), self.field('x'));
        let (width, bytes) = (self.narrow_width()?, count << size);
        let spacing = if size > 0 { 1 + (bits >> size & 1) } else { 1 };
        let alignment = match (count, size, bits & if size == 2 { 3 } else { 1 }) {
            (_, _, 0) => 1,
            (1, 1, 1) | (1, 2, 3) | (2, _, 1) | (4, 0 | 1, 1) => bytes,
            (4, 2, kind @ (1 | 2)) => 4 << kind,
            _ => return Err(Unsupported),
        };
        require(count > 1 || spacing == 1)?;
        let (members, address) = (self.members(count, spacing)?, self.structure_address(bytes, alignment));
        self.transfer_elements(
            address,
            members.into_iter().map(|number| (number, bits >> (size + 1))),
            width,
        );
        Ok(())
    }

    /// One structure, whose members fill their registers. `s` spaces those, or gives a lone member two.
    pub fn load_repeated(&mut self) -> Result {
        let (count, size) = (self.field('c') + 1, self.field('z'));
        let (width, bytes) = (8 << size.min(2), count << size.min(2));
        let alignment = match (count, size, self.is_set('x')) {
            (_, 0..3, false) => 1,
            (4, 2, true) => 8,
            (1, 1 | 2, true) | (2, 0..3, true) | (4, _, true) => bytes,
            _ => return Err(Unsupported),
        };
        let spacing = 1 + self.field('s');
        let numbers = if count == 1 { self.members(spacing, 1)? } else { self.members(count, spacing)? };
        let start = self.structure_address(bytes, alignment);
        for (copies, offset) in
            numbers.chunks(numbers.len() / count as usize).zip((0..).step_by(usize::from(width / 8)))
        {
            let address = self.code.graph.offset(start, offset);
            let element = self.code.graph.load(address, width / 8);
            let whole = self.code.graph.join(&vec![element; usize::from(64 / width)], width);
            copies.iter().for_each(|number| self.code.set(double(*number), whole));
        }
        Ok(())
    }
}
