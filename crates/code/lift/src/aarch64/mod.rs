//! AArch64 in user mode, little-endian: ARMv8.0-A, with the atomic and checksum instructions of ARMv8.1.
//!
//! The encodings are regular enough that tables of [forms](form), written from the manual, are smaller and
//! faster than the SLEIGH specification, which also leaves most vector instructions opaque. Each module has
//! the forms of one kind of instruction, followed by their meanings.

mod atomic;
mod bits;
mod branch;
mod flags;
mod float;
mod form;
mod integer;
mod memory;
mod registers;
mod system;
mod vector;

use surely_ir::{BinaryOp, Block, Mode, Processor, Register, Slot, Width};

use crate::block::{self, InstructionSet, Refusal};
use crate::graph::{Graph, Value};
use crate::pcode::{FloatUnit, Flow, Translator, Unsupported};
use crate::registers::RegisterFile;
use crate::sleigh::Specification;
use form::{Decoder, Form};

/// Of every instruction, in bytes.
const LENGTH: usize = 4;

const TABLES: &[&[Form]] = &[
    integer::FORMS,
    bits::FORMS,
    branch::FORMS,
    memory::FORMS,
    atomic::FORMS,
    float::scalar::FORMS,
    vector::structure::FORMS,
    vector::moves::FORMS,
    vector::arithmetic::FORMS,
    vector::resize::FORMS,
    vector::shift::FORMS,
    float::vector::FORMS,
    system::FORMS,
];

pub struct AArch64 {
    decoder: Decoder,
    file: RegisterFile,
    unit: FloatUnit,
}

/// One instruction on its way into a block.
struct Instruction<'a, 'block> {
    code: &'a mut Translator<'block>,
    unit: FloatUnit,
    form: &'static Form,
    word: u32,
    /// The distance from the block's start to the instruction's.
    start: i64,
}

impl AArch64 {
    pub fn new() -> Self {
        let (file, unit) = registers::lay_out();
        Self { decoder: Decoder::new(TABLES), file, unit }
    }
}

impl InstructionSet for AArch64 {
    fn translator(&self) -> Translator<'_> {
        Translator::new(Specification::NONE, &self.file, Graph::new(64))
    }

    fn translate(
        &self,
        translator: &mut Translator,
        code: &[u8],
        start: usize,
        _: Mode,
    ) -> Result<usize, Refusal> {
        let word = u32::from_le_bytes(*code[start..].first_chunk().ok_or(Refusal::Truncated)?);
        let refuse = |name: &str| Refusal::Named(format!("{name} ({word:#010x})").into(), LENGTH);
        let form = self.decoder.look_up(word).ok_or_else(|| refuse("an unknown encoding"))?;
        translator.flow = Flow::Next;
        let mut instruction =
            Instruction { code: translator, unit: self.unit, form, word, start: start as i64 };
        (form.meaning)(&mut instruction).map(|()| LENGTH).map_err(|Unsupported| refuse(form.name))
    }
}

impl Processor for AArch64 {
    fn address_width(&self) -> Width {
        64
    }

    /// Linux has the processor ignore the top byte.
    fn tag_width(&self) -> Width {
        8
    }

    fn registers(&self) -> &[Register] {
        &self.file.registers
    }

    fn stack_pointer(&self) -> Slot {
        registers::STACK_POINTER
    }

    fn code_alignment(&self, _: Mode) -> u64 {
        LENGTH as u64
    }

    fn lift(&self, code: &[u8], mode: Mode, ends_before: &dyn Fn(u64) -> bool) -> Block {
        block::lift(self, code, mode, ends_before)
    }
}

impl Instruction<'_, '_> {
    /// The address `distance` bytes from the instruction's.
    fn here(&mut self, distance: i64) -> Value {
        self.code.graph.here(self.start + distance)
    }

    fn constant(&mut self, number: u64) -> Value {
        self.code.graph.constant(number)
    }

    fn binary(&mut self, op: BinaryOp, width: Width, left: Value, right: Value) -> Value {
        self.code.graph.binary(op, width, left, right)
    }

    fn with_constant(&mut self, op: BinaryOp, width: Width, left: Value, number: u64) -> Value {
        self.code.graph.with_constant(op, width, left, number)
    }

    fn extract(&mut self, from: Value, low: u8, width: Width) -> Value {
        self.code.graph.extract(from, low, width)
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.code.graph.select(condition, then, otherwise)
    }

    /// Widens a number of `from_width` bits.
    fn extend(&mut self, from: Value, from_width: Width, width: Width, is_signed: bool) -> Value {
        if is_signed { self.code.graph.sign_extend(from, from_width, width) } else { from }
    }
}
