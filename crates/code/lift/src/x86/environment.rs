//! The control and status registers of both floating-point units, and the areas that they are saved in.

use surely_ir::float::{Event, Rounding, control};
use surely_ir::{BinaryOp, Fault};

use super::Instruction;
use crate::graph::Value;
use crate::pcode::{FloatUnit, Place, Result};

/// In the order of both units' flags, and of their masks.
const EXCEPTIONS: [Event; 6] = [
    Event::Invalid,
    Event::Subnormal,
    Event::DivisionByZero,
    Event::Overflow,
    Event::Underflow,
    Event::Inexact,
];
const ROUNDINGS: [Rounding; 4] = [Rounding::NearestEven, Rounding::Down, Rounding::Up, Rounding::TowardZero];

pub const INITIAL_MXCSR: u64 = 0x1f80;
/// The bits of `mxcsr` that exist.
const MXCSR_MASK: u64 = 0xffff;
const OPERANDS_TO_ZERO: u8 = 6;
const MXCSR_MASKS: u8 = 7;
const MXCSR_ROUNDING: u8 = 13;
const RESULTS_TO_ZERO: u8 = 15;
const MISALIGNED_SSE: u8 = 17;

// Offsets in the area of `fxsave`.
pub const SAVED_MXCSR: i64 = 24;
const SAVED_STACK: i64 = 32;
pub const SAVED_LANES: i64 = 160;

const fn guard(event: Event) -> u8 {
    control::GUARDS + event as u8
}

impl Instruction<'_, '_> {
    /// The six exception flags, in the processor's order.
    pub fn exception_flags(&mut self, unit: FloatUnit) -> Value {
        let (events, moves): (_, [_; 6]) =
            (self.code.get(unit.status), std::array::from_fn(|flag| (EXCEPTIONS[flag] as u8, flag as u8)));
        self.code.graph.move_bits(events, &moves)
    }

    /// The events that the low six bits of `flags` stand for.
    pub fn events(&mut self, flags: Value) -> Value {
        let moves: [_; 6] = std::array::from_fn(|flag| (flag as u8, EXCEPTIONS[flag] as u8));
        self.code.graph.move_bits(flags, &moves)
    }

    /// The control word for a register with its masks and its rounding at these bits, and `more` bits set.
    pub fn set_mode(&mut self, unit: FloatUnit, word: Value, masks: u8, rounding: u8, more: Value) {
        let graph = &mut self.code.graph;
        // A trap on underflow does not ask whether the result is exact.
        let moves: [_; 6] = std::array::from_fn(|flag| match EXCEPTIONS[flag] {
            Event::Underflow => (flag as u8, guard(Event::Tiny)),
            event => (flag as u8, guard(event)),
        });
        let masks = graph.extract(word, masks, 6);
        let traps = graph.with_constant(BinaryOp::Xor, 8, masks, 0x3f);
        let (guards, rounding) = (graph.move_bits(traps, &moves), graph.extract(word, rounding, 2));
        let rounding = graph.look_up(rounding, 2, &ROUNDINGS.map(|mode| mode as u64));
        let mode = [rounding, more]
            .into_iter()
            .fold(guards, |mode, bits| graph.binary(BinaryOp::Or, 16, mode, bits));
        self.code.set(unit.control, mode);
    }

    pub fn mxcsr(&mut self) -> Value {
        let (settings, flags) = (self.code.get(self.layout.mxcsr), self.exception_flags(self.layout.sse));
        self.code.graph.insert(settings, 32, flags, 0, 6)
    }

    /// With the mask of its bits.
    pub fn saved_mxcsr(&mut self) -> Value {
        let words = [self.mxcsr(), self.code.graph.constant(MXCSR_MASK)];
        self.code.graph.join(&words, 32)
    }

    pub fn set_mxcsr(&mut self, word: Value) {
        let graph = &mut self.code.graph;
        let reserved = graph.with_constant(BinaryOp::And, 32, word, !(MXCSR_MASK | 1 << MISALIGNED_SSE));
        let sets_reserved = graph.binary(BinaryOp::NotEqual, 32, reserved, Value::ZERO);
        graph.fault_if(sets_reserved, Fault::Protection);
        let allows_misalignment = graph.bit(word, MISALIGNED_SSE);
        graph.unsupported_if(allows_misalignment, "AMD's mode for misaligned vectors");
        let settings = graph.with_constant(BinaryOp::And, 32, word, MXCSR_MASK & !0x3f);
        let flushes = [(OPERANDS_TO_ZERO, guard(Event::Subnormal)), (RESULTS_TO_ZERO, guard(Event::Tiny))];
        let (flushes, events) = (graph.move_bits(word, &flushes), self.events(word));
        self.set_mode(self.layout.sse, word, MXCSR_MASKS, MXCSR_ROUNDING, flushes);
        self.code.set(self.layout.mxcsr, settings);
        self.code.set(self.layout.sse.status, events);
    }

    pub fn store_mxcsr(&mut self) -> Result {
        let (target, word) = (self.code.operand(0)?, self.mxcsr());
        self.code.write(target, word)
    }

    pub fn load_mxcsr(&mut self) -> Result {
        self.read_operand(0).map(|word| self.set_mxcsr(word))
    }

    /// `fxsave`. What it says of the last x87 instruction depends on the vendor.
    pub fn save_vector_state(&mut self) -> Result {
        let area = self.state_area()?;
        let (tags, opcode) = (self.abridged_tags(), self.undefined(16));
        let head = [self.code.get(self.layout.x87.control_word), self.status_word(), tags, opcode];
        let (head, mxcsr) = (self.code.graph.join(&head, 16), self.saved_mxcsr());
        let mut words = vec![head, self.undefined(64), self.undefined(64), mxcsr];
        let registers = self.layout.x87.stack.as_flattened().iter().chain(&self.layout.lanes);
        words.extend(registers.map(|slot| self.code.get(*slot)));
        words
            .into_iter()
            .zip((0..).step_by(8))
            .try_for_each(|(word, offset)| self.write_at(area, offset, 8, word))
    }

    /// `fxrstor`.
    pub fn restore_vector_state(&mut self) -> Result {
        let area = self.state_area()?;
        let mxcsr = self.read_at(area, SAVED_MXCSR, 4)?;
        self.set_mxcsr(mxcsr);
        let (control, status, tags) =
            (self.read_at(area, 0, 2)?, self.read_at(area, 2, 2)?, self.read_at(area, 4, 1)?);
        self.set_x87_state(control, status, tags);
        self.load_stack(area, SAVED_STACK, 16)?;
        for (lane, offset) in self.layout.lanes.iter().zip((SAVED_LANES..).step_by(8)) {
            let value = self.read_at(area, offset, 8)?;
            self.code.set(*lane, value);
        }
        Ok(())
    }

    /// The specification's operand is the area's address.
    fn state_area(&mut self) -> Result<Value> {
        let area = self.read_operand(0)?;
        self.code.graph.fault_if_misaligned(area, 16);
        Ok(area)
    }

    pub fn read_at(&mut self, area: Value, offset: i64, size: u8) -> Result<Value> {
        let address = self.code.graph.offset(area, offset);
        self.code.read(Place::memory(address, size))
    }

    pub fn write_at(&mut self, area: Value, offset: i64, size: u8, value: Value) -> Result {
        let address = self.code.graph.offset(area, offset);
        self.code.write(Place::memory(address, size), value)
    }
}
