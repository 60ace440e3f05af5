//! Instructions with a VEX prefix: AVX, AVX2, FMA, F16C and BMI.
//!
//! The specification leaves most of them opaque, so they have a decoder of their own.

mod bits;
mod encoding;
mod float;
mod masked;
mod moves;
mod twin;

use surely_ir::BinaryOp::{Add, ShiftLeft, ShiftRight, SignedShiftRight};
use surely_ir::{Slot, Width};

use super::prefixes::{FS, GS, Prefixes};
use super::registers::RSP;
use super::vector::split;
use super::{Instruction, X86};
use crate::graph::Value;
use crate::pcode::{Result, Translator, Unsupported, require};
pub use encoding::Encoding;
use encoding::Map::*;
use encoding::Prefix::*;
use encoding::{Addressing, Base, Operand};

/// Up to 256 bits, the lowest first.
type Vector = [Value; 4];

/// One such instruction on its way into a block.
pub struct Vex<'a, 'block> {
    pub cpu: &'a X86,
    pub code: &'a mut Translator<'block>,
    pub segment: Option<u8>,
    pub encoding: Encoding,
    /// The distance from the block's start to the instruction's end.
    pub end: i64,
}

impl<'block> Vex<'_, 'block> {
    pub fn translate(&mut self) -> Result {
        let Encoding { map, opcode, prefix, is_long, is_wide, .. } = self.encoding;
        let in_memory = self.encoding.is_in_memory();
        let by_width = if is_wide { 64 } else { 32 };
        let by_opcode = 32 << (opcode & 1);
        match (map, prefix, opcode) {
            (M0f, Bare | P66, 0x10) | (M0f, Pf3, 0x6f) => self.load_whole(),
            (M0f, Pf2, 0xf0) if in_memory => self.load_whole(),
            (M0f, Bare | P66, 0x11) | (M0f, Pf3, 0x7f) => self.store_whole(),
            (M0f, Bare | P66, 0x28) | (M0f, P66, 0x6f) => self.aligned().load_whole(),
            (M38, P66, 0x2a) if in_memory => self.aligned().load_whole(),
            (M0f, Bare | P66, 0x29) | (M0f, P66, 0x7f) => self.aligned().store_whole(),
            (M0f, Bare | P66, 0x2b) | (M0f, P66, 0xe7) if in_memory => self.aligned().store_whole(),
            (M0f, Pf3, 0x10 | 0x11) => self.move_scalar(32),
            (M0f, Pf2, 0x10 | 0x11) => self.move_scalar(64),
            (M0f, Bare, 0x12 | 0x16) => self.load_lane(opcode == 0x16),
            (M0f, P66, 0x12 | 0x16) if in_memory => self.load_lane(opcode == 0x16),
            (M0f, Bare | P66, 0x13 | 0x17) if in_memory => self.extract_element(64, (opcode == 0x17).into()),
            (M0f, P66, 0x6e) => self.load_general(),
            (M0f, P66, 0x7e) => self.extract_element(self.general_width(), 0),
            (M0f, Pf3, 0x7e) => self.move_low_lane(true),
            (M0f, P66, 0xd6) => self.move_low_lane(false),
            (M0f, Bare, 0x50) => self.gather_signs(32),
            (M0f, P66, 0x50) => self.gather_signs(64),
            (M0f, P66, 0xd7) => self.gather_signs(8),
            (M0f, Bare, 0x77) => self.clear_registers(),
            (M0f, Bare, 0xae) if in_memory => self.move_mxcsr(),
            (M0f, P66, 0xc4) => self.insert_element(16),
            (M0f, P66, 0xc5) => self.extract_word(),

            (M38, P66, 0x0c | 0x0d) if !is_wide => self.permute_halves_by_vector(by_opcode),
            (M38, P66, 0x0e | 0x0f) if !is_wide => self.test(Some(by_opcode)),
            (M38, P66, 0x13) if !is_wide => self.widen_halves(),
            (M38, P66, 0x16 | 0x36) if is_long && !is_wide => self.permute_by_vector(),
            (M38, P66, 0x17) => self.test(None),
            (M38, P66, 0x18 | 0x58) => self.broadcast(32),
            (M38, P66, 0x19) if is_long => self.broadcast(64),
            (M38, P66, 0x59) => self.broadcast(64),
            (M38, P66, 0x1a | 0x5a) if is_long && in_memory => self.broadcast(128),
            (M38, P66, 0x78) => self.broadcast(8),
            (M38, P66, 0x79) => self.broadcast(16),
            (M38, P66, 0x2c | 0x2d) if !is_wide => self.load_masked(by_opcode),
            (M38, P66, 0x2e | 0x2f) if !is_wide => self.store_masked(by_opcode),
            (M38, P66, 0x8c) => self.load_masked(by_width),
            (M38, P66, 0x8e) => self.store_masked(by_width),
            (M38, P66, 0x45) => self.shift_each(ShiftRight, by_width),
            (M38, P66, 0x46) if !is_wide => self.shift_each(SignedShiftRight, 32),
            (M38, P66, 0x47) => self.shift_each(ShiftLeft, by_width),
            (M38, P66, 0x90..=0x93) => self.gather(by_width, by_opcode),
            (M38, P66, 0x96..=0x9f | 0xa6..=0xaf | 0xb6..=0xbf) => self.multiply_and_add(),
            (M38, _, 0xf2..=0xf7) | (M3a, Pf2, 0xf0) if !is_long => self.manipulate_bits(),

            (M3a, P66, 0x00 | 0x01) if is_long && is_wide => self.permute_by_immediate(64, 4),
            (M3a, P66, 0x04 | 0x05) if !is_wide => self.permute_by_immediate(by_opcode, 128 / by_opcode),
            (M3a, P66, 0x06 | 0x46) if is_long && !is_wide => self.pick_halves(),
            (M3a, P66, 0x14) => self.extract_element(8, self.encoding.immediate),
            (M3a, P66, 0x15) => self.extract_element(16, self.encoding.immediate),
            // Intel's processors ignore `VEX.W` here, and AMD's refuse it.
            (M3a, P66, 0x16 | 0x22) if by_width != self.general_width() => Err(Unsupported),
            (M3a, P66, 0x16) => self.extract_element(self.general_width(), self.encoding.immediate),
            (M3a, P66, 0x17) => self.extract_element(32, self.encoding.immediate),
            (M3a, P66, 0x18 | 0x38) if is_long && !is_wide => self.insert_half(),
            (M3a, P66, 0x19 | 0x39) if is_long && !is_wide => self.extract_half(),
            (M3a, P66, 0x1d) if !is_wide => self.narrow_to_halves(),
            (M3a, P66, 0x20) => self.insert_element(8),
            (M3a, P66, 0x22) => self.insert_element(self.general_width()),
            (M3a, P66, 0x4a | 0x4b) if !is_wide => self.blend_by_signs(by_opcode),
            (M3a, P66, 0x4c) if !is_wide => self.blend_by_signs(8),
            _ => self.as_twin(),
        }
    }

    /// For the semantics that instructions with and without the prefix share.
    fn shared(&mut self) -> Instruction<'_, 'block> {
        Instruction::new(self.cpu, self.code, Prefixes::default(), &[])
    }

    /// The bytes of a vector.
    fn size(&self) -> u8 {
        if self.encoding.is_long { 32 } else { 16 }
    }

    /// The width of a general operand. 32-bit code ignores `VEX.W` there.
    fn general_width(&self) -> Width {
        if self.encoding.is_wide { self.cpu.layout.width } else { 32 }
    }

    /// A register's number, from four bits of which 32-bit code ignores the highest.
    fn numbered(&self, bits: u8) -> u8 {
        if self.cpu.layout.is_64_bit() { bits } else { bits & 7 }
    }

    fn extra(&self) -> u8 {
        self.numbered(self.encoding.extra)
    }

    fn refuse_extra(&self) -> Result {
        require(self.encoding.extra == 0)
    }

    fn addressing(&self) -> Result<Addressing> {
        match self.encoding.operand {
            Operand::Memory(addressing) => Ok(addressing),
            Operand::Register(_) => Err(Unsupported),
        }
    }

    /// `index` has the width of an address.
    fn indexed(&mut self, addressing: Addressing, index: Value) -> Value {
        let layout = &self.cpu.layout;
        let segment = match self.segment {
            Some(FS) => self.code.get(layout.fs_offset),
            Some(GS) => self.code.get(layout.gs_offset),
            _ => Value::ZERO,
        };
        let base = match addressing.base {
            Base::Absent => Value::ZERO,
            Base::Register(number) => self.code.get(Slot(number)),
            Base::NextInstruction => self.code.graph.here(self.end),
        };
        let (graph, scale) = (&mut self.code.graph, addressing.index.map_or(0, |index| index.1));
        let scaled = graph.with_constant(ShiftLeft, layout.width, index, scale.into());
        let sum =
            [scaled, segment].into_iter().fold(base, |sum, more| graph.binary(Add, layout.width, sum, more));
        graph.offset(sum, addressing.displacement.into())
    }

    fn address(&mut self, addressing: Addressing) -> Value {
        let index = addressing.index.map(|index| Slot(index.0)).filter(|index| *index != RSP);
        let index = index.map_or(Value::ZERO, |index| self.code.get(index));
        self.indexed(addressing, index)
    }

    /// Faults if the operand is in memory, and not aligned to the size of a vector.
    fn aligned(&mut self) -> &mut Self {
        if let Operand::Memory(addressing) = self.encoding.operand {
            let (address, size) = (self.address(addressing), self.size());
            self.code.graph.fault_if_misaligned(address, size.into());
        }
        self
    }

    /// The lanes of a register that hold its first `size` bytes, and then zeros.
    fn vector(&mut self, number: u8, size: u8) -> Vector {
        let slots = self.cpu.layout.vector(number);
        std::array::from_fn(
            |lane| if 8 * lane < size.into() { self.code.get(slots[lane]) } else { Value::ZERO },
        )
    }

    /// Clears the lanes that are not given.
    fn set_vector(&mut self, number: u8, lanes: &[Value]) {
        for (lane, slot) in self.cpu.layout.vector(number).into_iter().enumerate() {
            self.code.set(slot, lanes.get(lane).copied().unwrap_or(Value::ZERO));
        }
    }

    /// The operand, which has `size` bytes if it is in memory.
    fn source(&mut self, size: u8) -> Vector {
        let address = match self.encoding.operand {
            Operand::Register(number) => return self.vector(number, size),
            Operand::Memory(addressing) => self.address(addressing),
        };
        let (graph, mut lanes) = (&mut self.code.graph, [Value::ZERO; 4]);
        for (lane, offset) in lanes.iter_mut().zip((0..size).step_by(8)) {
            let address = graph.offset(address, offset.into());
            *lane = graph.load(address, size.min(8));
        }
        lanes
    }

    /// Writes the operand.
    fn store(&mut self, lanes: &[Value]) {
        let address = match self.encoding.operand {
            Operand::Register(number) => return self.set_vector(number, lanes),
            Operand::Memory(addressing) => self.address(addressing),
        };
        for (lane, offset) in lanes.iter().zip((0..).step_by(8)) {
            let address = self.code.graph.offset(address, offset);
            self.code.graph.store(address, 8, *lane);
        }
    }

    fn split(&mut self, lanes: Vector, width: Width, count: u8) -> Vec<Value> {
        let used = (usize::from(count) * usize::from(width)).div_ceil(64);
        let mut elements = split(&mut self.code.graph, &lanes[..used], width);
        elements.truncate(count.into());
        elements
    }

    fn join(&mut self, elements: &[Value], width: Width) -> Vec<Value> {
        elements.chunks(usize::from(64 / width)).map(|lane| self.code.graph.join(lane, width)).collect()
    }

    /// How many elements a vector has.
    fn count(&self, width: Width) -> u8 {
        self.size() / (width / 8)
    }

    fn elements_of(&mut self, number: u8, width: Width, count: u8) -> Vec<Value> {
        let lanes = self.vector(number, width / 8 * count);
        self.split(lanes, width, count)
    }

    fn source_elements(&mut self, width: Width, count: u8) -> Vec<Value> {
        let lanes = self.source(width / 8 * count);
        self.split(lanes, width, count)
    }

    /// The signs of a register's elements.
    fn signs(&mut self, number: u8, width: Width, count: u8) -> Vec<Value> {
        let elements = self.elements_of(number, width, count);
        elements.into_iter().map(|element| self.code.graph.bit(element, width - 1)).collect()
    }

    /// Fills the destination, and clears the rest of it.
    fn set_elements(&mut self, width: Width, elements: &[Value]) -> Result {
        let lanes = self.join(elements, width);
        self.set_vector(self.encoding.register, &lanes);
        Ok(())
    }

    fn general(&mut self, number: u8, width: Width) -> Value {
        let whole = self.code.get(Slot(number));
        self.code.graph.extract(whole, 0, width)
    }

    /// The operand, where it is a general register or in memory.
    fn general_source(&mut self, width: Width) -> Value {
        match self.encoding.operand {
            Operand::Register(number) => self.general(number, width),
            Operand::Memory(_) => self.source(width / 8)[0],
        }
    }

    fn set_general(&mut self, value: Value) -> Result {
        self.code.set(Slot(self.encoding.register), value);
        Ok(())
    }
}
