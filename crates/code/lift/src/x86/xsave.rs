//! `xsave` and its kin, as loaders use them: on the vector registers, with an area that nothing else reads.
//!
//! So registers that hold only zeros may count as in use, and the area need not be aligned to 64 bytes,
//! which a system can use to save its paths from forking on the stack's alignment.

use surely_ir::BinaryOp::{And, Equal, NotEqual, Or};
use surely_ir::{Draw, Slot, UnaryOp};

use super::Instruction;
use super::environment::{INITIAL_MXCSR, SAVED_LANES, SAVED_MXCSR};
use super::registers::{RAX, RCX, RDX};
use crate::graph::Value;
use crate::pcode::Result;

// Parts of the state, as bits of a mask.
const X87: u64 = 1;
const SSE: u8 = 1;
const AVX: u8 = 2;
const VECTORS: u64 = 1 << SSE | 1 << AVX;
/// Marks an area whose parts lie side by side.
const COMPACT: u8 = 63;

// Offsets in the area.
const IN_USE: i64 = 512;
const FORMAT: i64 = 520;
const UPPER_LANES: i64 = 576;

impl Instruction<'_, '_> {
    /// `xgetbv`.
    pub fn read_enabled_state(&mut self) -> Result {
        let register = self.code.get(RCX);
        let graph = &mut self.code.graph;
        let register = graph.extract(register, 0, 32);
        let is_other = graph.binary(NotEqual, 32, register, Value::ZERO);
        graph.unsupported_if(is_other, "`xgetbv` on any register but the first");
        let state = graph.constant(self.cpu.enabled_state);
        for (slot, low) in [(RAX, 0), (RDX, 32)] {
            let half = self.code.graph.extract(state, low, 32);
            self.code.set(slot, half);
        }
        Ok(())
    }

    /// The area, and the parts that are asked for. Those past AVX are never in use, since nothing here runs
    /// the instructions that would use them.
    fn extended_area(&mut self) -> Result<(Value, Value)> {
        let area = self.code.operand(0)?;
        let area = area.address().map_or_else(|| self.code.read(area), Ok)?;
        let [low, high] = [RAX, RDX].map(|slot| self.code.get(slot));
        let graph = &mut self.code.graph;
        let is_loader = graph.draw(Draw::InLoader, 1);
        let is_other = graph.not(is_loader);
        graph.unsupported_if(is_other, "`xsave` or `xrstor` outside the loader");
        graph.fault_if_misaligned(area, 16);
        let halves = [low, high].map(|half| graph.extract(half, 0, 32));
        let asked = graph.join(&halves, 32);
        let parts = graph.with_constant(And, 64, asked, self.cpu.enabled_state);
        let first = graph.with_constant(And, 64, parts, X87 | VECTORS);
        let is_other = graph.with_constant(NotEqual, 64, first, VECTORS);
        graph.unsupported_if(is_other, "saving or restoring other state than that of SSE and AVX");
        Ok((area, parts))
    }

    fn saved_lanes(&self) -> impl Iterator<Item = (u8, Slot, i64)> + use<> {
        let parts = [
            (SSE, self.layout.lanes.clone(), SAVED_LANES),
            (AVX, self.layout.upper_lanes.clone(), UPPER_LANES),
        ];
        parts.into_iter().flat_map(|(part, lanes, start)| {
            lanes.into_iter().zip((start..).step_by(8)).map(move |(lane, offset)| (part, lane, offset))
        })
    }

    pub fn save_extended_state(&mut self, is_compact: bool) -> Result {
        let (area, parts) = self.extended_area()?;
        let mxcsr = self.saved_mxcsr();
        self.write_at(area, SAVED_MXCSR, 8, mxcsr)?;
        for (_, lane, offset) in self.saved_lanes() {
            let value = self.code.get(lane);
            self.write_at(area, offset, 8, value)?;
        }
        let others = if is_compact {
            let format = self.code.graph.with_constant(Or, 64, parts, 1 << COMPACT);
            self.write_at(area, FORMAT, 8, format)?;
            Value::ZERO
        } else {
            let old = self.read_at(area, IN_USE, 8)?;
            self.without(old, parts)
        };
        let in_use = self.code.graph.with_constant(Or, 64, others, VECTORS);
        self.write_at(area, IN_USE, 8, in_use)
    }

    fn without(&mut self, bits: Value, cleared: Value) -> Value {
        let kept = self.code.graph.unary(UnaryOp::Not, 64, cleared);
        self.code.graph.binary(And, 64, bits, kept)
    }

    pub fn restore_extended_state(&mut self) -> Result {
        let (area, parts) = self.extended_area()?;
        let (in_use, format) = (self.read_at(area, IN_USE, 8)?, self.read_at(area, FORMAT, 8)?);
        let is_compact = self.code.graph.bit(format, COMPACT);
        let mut strange = self.code.graph.with_constant(And, 64, in_use, !VECTORS);
        for offset in (FORMAT + 8..UPPER_LANES).step_by(8) {
            let reserved = self.read_at(area, offset, 8)?;
            strange = self.code.graph.binary(Or, 64, strange, reserved);
        }
        let graph = &mut self.code.graph;
        let compact = graph.with_constant(Or, 64, parts, 1 << COMPACT);
        let expected = graph.select(is_compact, compact, Value::ZERO);
        let (is_expected, is_plain) = (graph.binary(Equal, 64, format, expected), graph.is_zero(strange, 64));
        let is_usual = graph.and(is_expected, is_plain);
        let is_unusual = graph.not(is_usual);
        graph.unsupported_if(is_unusual, "`xrstor` from an area that `xsave` would not leave");

        let saved = self.read_at(area, SAVED_MXCSR, 4)?;
        let graph = &mut self.code.graph;
        let (has_sse, initial) = (graph.bit(in_use, SSE), graph.constant(INITIAL_MXCSR));
        let if_compact = graph.select(has_sse, saved, initial);
        let mxcsr = graph.select(is_compact, if_compact, saved);
        self.set_mxcsr(mxcsr);
        for (part, lane, offset) in self.saved_lanes() {
            let (saved, is_in_use) = (self.read_at(area, offset, 8)?, self.code.graph.bit(in_use, part));
            let value = self.code.graph.select(is_in_use, saved, Value::ZERO);
            self.code.set(lane, value);
        }
        Ok(())
    }
}
