//! Floating-point operations, and what lifters need to translate their control and status registers.

use surely_ir::float::{Operation, Part};
use surely_ir::{BinaryOp, Width, mask};

use super::{Graph, Node, Value, natural_width};

/// What a floating-point operation gives.
#[derive(Clone, Copy)]
pub struct Outcome {
    /// The second word is zero unless the result is extended.
    pub words: [Value; 2],
    pub status: Value,
}

fn inputs(operation: Operation, control: Value, data: &[Value]) -> [Value; Operation::MOST_INPUTS] {
    debug_assert_eq!(data.len(), operation.data_words(), "operands of {operation:?}");
    let mut inputs = [Value::ZERO; Operation::MOST_INPUTS];
    inputs[0] = control;
    inputs[1..=data.len()].copy_from_slice(data);
    inputs
}

impl Graph {
    /// `data` has each operand's words in turn. `control` and `status` have the layouts of the IR.
    pub fn float(&mut self, operation: Operation, control: Value, status: Value, data: &[Value]) -> Outcome {
        let mut with_status = inputs(operation, control, data);
        with_status[1 + data.len()] = status;
        // The status goes first, so that the result can take the place of an operand.
        let status = self.push(Node::Float(operation, Part::Status, with_status), mask(8));
        Outcome { words: self.float_result(operation, control, data), status }
    }

    /// The result alone, for an operation whose events go nowhere.
    pub fn float_result(&mut self, operation: Operation, control: Value, data: &[Value]) -> [Value; 2] {
        let inputs = inputs(operation, control, data);
        [Part::Low, Part::High].map(|part| match operation.width(part) {
            0 => Value::ZERO,
            width => self.number(Node::Float(operation, part, inputs), mask(width)),
        })
    }

    /// A word that has, for each pair, bit `.0` of `from` as its bit `.1`. Bits that meet are or-ed.
    pub fn move_bits(&mut self, from: Value, moves: &[(u8, u8)]) -> Value {
        let width = natural_width(moves.iter().fold(0, |bits, (_, to)| bits | 1 << to));
        let runs = moves.chunk_by(|before, after| *after == (before.0 + 1, before.1 + 1));
        runs.fold(Value::ZERO, |word, run| {
            let bits = self.extract(from, run[0].0, run.len() as Width);
            let moved = self.with_constant(BinaryOp::ShiftLeft, width, bits, run[0].1.into());
            self.binary(BinaryOp::Or, width, word, moved)
        })
    }

    /// The entry of `table` that `index`, of `width` bits, picks. Past the end it is the last.
    pub fn look_up(&mut self, index: Value, width: Width, table: &[u64]) -> Value {
        let Some((last, others)) = table.split_last() else { return Value::ZERO };
        let last = self.constant(*last);
        others.iter().zip(0..).fold(last, |otherwise, (entry, position)| {
            let is_picked = self.with_constant(BinaryOp::Equal, width, index, position);
            let entry = self.constant(*entry);
            self.select(is_picked, entry, otherwise)
        })
    }
}
