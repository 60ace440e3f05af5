//! The registers that a frame holds, and where a specification has them.

use std::ops::Range;

use surely_ir::{Register, Slot, Width};

use crate::graph::Value;

/// How many registers carry operands to deferred operations.
const DEFERRED: u8 = 8;

/// What is at some byte of the specification's register space.
#[derive(Clone, Copy, Default)]
pub enum Cell {
    /// Nothing that we model.
    #[default]
    Absent,
    /// A register that means nothing between instructions.
    Temporary,
    /// The byte `skip` of a register of `size` bytes.
    Register { slot: Slot, skip: u8, size: u8 },
}

/// The first slots of a frame.
#[derive(Default)]
pub struct RegisterFile {
    pub registers: Vec<Register>,
    cells: Vec<Cell>,
    /// By slot: where the specification has a register.
    offsets: Vec<u32>,
    /// How many of the registers are flags.
    pub flags: usize,
    /// The slots in which a write to the low four bytes clears the rest.
    pub zero_extending: Range<u8>,
    /// The slots that only deferred operations read.
    pub deferred: Range<u8>,
}

impl RegisterFile {
    /// Adds a register that the specification knows nothing of.
    pub fn add(&mut self, name: &str, width: Width, initial: u64) -> Slot {
        self.registers.push(Register {
            name: name.into(),
            width,
            initial,
            is_flag: false,
            is_deferred_operand: false,
            is_rare: false,
        });
        Slot(self.registers.len() as u8 - 1)
    }

    /// Adds a register that the specification has at `offset`.
    pub fn add_at(&mut self, offset: usize, name: &str, width: Width, initial: u64) -> Slot {
        let (slot, size) = (self.add(name, width, initial), width.div_ceil(8));
        self.offsets.resize(self.registers.len(), offset as u32);
        for (cell, skip) in self.cells_at(offset, size.into()).iter_mut().zip(0..) {
            *cell = Cell::Register { slot, skip, size };
        }
        slot
    }

    pub fn add_flag(&mut self, offset: usize, name: &str) -> Slot {
        let slot = self.add_own_flag(name);
        self.cells_at(offset, 1).fill(Cell::Register { slot, skip: 0, size: 1 });
        slot
    }

    /// Adds a flag that no specification knows of.
    pub fn add_own_flag(&mut self, name: &str) -> Slot {
        let slot = self.add(name, 1, 0);
        self.registers[usize::from(slot.0)].is_flag = true;
        self.flags += 1;
        slot
    }

    /// Adds a lane that only an extension has.
    pub fn add_rare(&mut self, name: &str) -> Slot {
        let slot = self.add(name, 64, 0);
        self.registers[usize::from(slot.0)].is_rare = true;
        slot
    }

    pub fn add_temporary(&mut self, offset: usize, size: usize) {
        self.cells_at(offset, size).fill(Cell::Temporary);
    }

    /// Completes the file with the registers that are set aside for deferred operations.
    pub fn finish(mut self) -> Self {
        let first = self.registers.len() as u8;
        self.deferred = first..first + DEFERRED;
        for index in 0..DEFERRED {
            let slot = self.add(&format!("deferred{index}"), 64, 0);
            self.registers[usize::from(slot.0)].is_deferred_operand = true;
        }
        self
    }

    pub fn cell(&self, offset: u32) -> Cell {
        self.cells.get(offset as usize).copied().unwrap_or_default()
    }

    /// The inverse, for a register that was added at an offset.
    pub fn offset(&self, slot: Slot) -> u32 {
        self.offsets[usize::from(slot.0)]
    }

    pub fn get(&self, slot: Slot) -> &Register {
        &self.registers[usize::from(slot.0)]
    }

    fn cells_at(&mut self, offset: usize, size: usize) -> &mut [Cell] {
        self.cells.resize(self.cells.len().max(offset + size), Cell::Absent);
        &mut self.cells[offset..][..size]
    }
}

/// The values of the registers that a block has read or written.
pub struct RegisterValues(
    /// By slot, and no longer than it must be: the common registers come first.
    Vec<Option<Value>>,
);

impl RegisterValues {
    pub fn new() -> Self {
        Self(Vec::with_capacity(32))
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Option<Value> {
        self.0.get(usize::from(slot.0)).copied().flatten()
    }

    #[inline]
    pub fn entry(&mut self, slot: Slot) -> &mut Option<Value> {
        let index = usize::from(slot.0);
        if index >= self.0.len() {
            self.0.resize(index + 1, None);
        }
        &mut self.0[index]
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, Value)> {
        self.0.iter().enumerate().filter_map(|(index, value)| Some((Slot(index as u8), (*value)?)))
    }
}

impl Clone for RegisterValues {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    fn clone_from(&mut self, source: &Self) {
        self.0.clone_from(&source.0);
    }
}
