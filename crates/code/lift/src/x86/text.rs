//! The string comparisons of SSE4.2.

use surely_ir::BinaryOp::*;
use surely_ir::{Slot, UnaryOp, Width};

use super::Instruction;
use super::flags::Flag;
use super::registers::{RAX, RCX, RDX};
use super::vector::{join, split};
use crate::graph::{Graph, Value};
use crate::pcode::Result;

/// The elements of an operand, each with whether it lies within the string.
struct Text {
    elements: Vec<Value>,
    is_valid: Vec<Value>,
}

/// The immediate.
#[derive(Clone, Copy)]
struct Control(u8);

impl Control {
    fn has(self, bit: u8) -> bool {
        self.0 >> bit & 1 == 1
    }

    fn width(self) -> Width {
        if self.has(0) { 16 } else { 8 }
    }

    /// Whether the text matches at an index, before any negation.
    fn matches(self, graph: &mut Graph, pattern: &Text, text: &Text, at: usize) -> Value {
        let (width, count) = (self.width(), text.elements.len());
        let is_equal = |graph: &mut Graph, index: usize, at: usize| {
            let is_equal = graph.binary(Equal, width, pattern.elements[index], text.elements[at]);
            let are_valid = graph.and(pattern.is_valid[index], text.is_valid[at]);
            graph.and(is_equal, are_valid)
        };
        match self.0 >> 2 & 3 {
            // Any of a set.
            0 => (0..count).fold(Value::ZERO, |any, index| {
                let is_equal = is_equal(graph, index, at);
                graph.or(any, is_equal)
            }),
            // Within any of some ranges.
            1 => (0..count).step_by(2).fold(Value::ZERO, |any, index| {
                let op = if self.has(1) { SignedLessOrEqual } else { LessOrEqual };
                let above = graph.binary(op, width, pattern.elements[index], text.elements[at]);
                let below = graph.binary(op, width, text.elements[at], pattern.elements[index + 1]);
                let conditions = [below, pattern.is_valid[index + 1], text.is_valid[at]];
                let is_within = conditions.into_iter().fold(above, |all, next| graph.and(all, next));
                graph.or(any, is_within)
            }),
            // The same, or past both ends.
            2 => {
                let either = graph.or(pattern.is_valid[at], text.is_valid[at]);
                let (neither, is_equal) = (graph.not(either), is_equal(graph, at, at));
                graph.or(neither, is_equal)
            }
            // The start of the pattern.
            _ => (0..count - at).fold(Value::ONE, |all, index| {
                let (is_over, is_equal) =
                    (graph.not(pattern.is_valid[index]), is_equal(graph, index, at + index));
                let agrees = graph.or(is_over, is_equal);
                graph.and(all, agrees)
            }),
        }
    }
}

impl Instruction<'_, '_> {
    /// `pcmpestrm`, `pcmpestri`, `pcmpistrm` and `pcmpistri`, by the low bits of the opcode.
    pub fn compare_strings(&mut self, opcode: u8) -> Result {
        self.code.options.aligned = false;
        let (control, has_lengths) = (Control(self.last_byte()), opcode & 2 == 0);
        let (width, count) = (control.width(), 128 / control.width());
        let pattern = self.text(0, width, has_lengths.then_some(RAX))?;
        let text = self.text(1, width, has_lengths.then_some(RDX))?;
        let graph = &mut self.code.graph;
        let result = |at| {
            let matches = control.matches(graph, &pattern, &text, at);
            let is_negated = if control.has(5) { text.is_valid[at] } else { Value::ONE };
            if control.has(4) { graph.xor(matches, is_negated) } else { matches }
        };
        let results: Vec<_> = (0..count.into()).map(result).collect();
        let bits = graph.join(&results, 1);
        let is_none = graph.is_zero(bits, count);
        let flags = [
            (Flag::Carry, graph.not(is_none)),
            (Flag::Zero, graph.not(text.is_valid[results.len() - 1])),
            (Flag::Sign, graph.not(pattern.is_valid[results.len() - 1])),
            (Flag::Overflow, results[0]),
            (Flag::Adjust, Value::ZERO),
            (Flag::Parity, Value::ZERO),
        ];
        match (opcode & 1 == 1, control.has(6)) {
            (true, false) => {
                let first = graph.unary(UnaryOp::TrailingZeros, count, bits);
                self.code.set(RCX, first);
            }
            (true, true) => {
                let zeros = graph.unary(UnaryOp::LeadingZeros, count, bits);
                let (last, end) =
                    (graph.with_constant(Xor, 8, zeros, (count - 1).into()), graph.constant(count.into()));
                let last = graph.select(is_none, end, last);
                self.code.set(RCX, last);
            }
            (false, is_spread) => {
                let masks: Vec<_> = results.iter().map(|bit| graph.sign_extend(*bit, 1, width)).collect();
                let lanes = if is_spread { join(graph, &masks, width) } else { [bits, Value::ZERO] };
                self.layout.lanes.iter().zip(lanes).for_each(|(slot, lane)| self.code.set(*slot, lane));
            }
        }
        flags.into_iter().for_each(|(flag, value)| self.set_flag(flag, value));
        Ok(())
    }

    /// A string ends at a zero, unless a register has its length, with either sign.
    fn text(&mut self, position: u32, width: Width, length: Option<Slot>) -> Result<Text> {
        let (_, lanes) = self.vector_operand(position)?;
        let (length, length_width) =
            (length.map(|slot| self.code.get(slot)), if self.prefixes.is_wide() { 64 } else { 32 });
        let graph = &mut self.code.graph;
        let length = length.map(|whole| {
            let length = graph.extract(whole, 0, length_width);
            super::extensions::negate_if(graph, length, length, length_width)
        });
        let elements = split(graph, &lanes, width);
        let is_valid = elements.iter().zip(0..).scan(Value::ONE, |is_valid, (element, index)| {
            let is_over = match length {
                Some(length) => graph.with_constant(LessOrEqual, length_width, length, index),
                None => graph.is_zero(*element, width),
            };
            let goes_on = graph.not(is_over);
            *is_valid = if length.is_some() { goes_on } else { graph.and(*is_valid, goes_on) };
            Some(*is_valid)
        });
        Ok(Text { is_valid: is_valid.collect(), elements })
    }
}
