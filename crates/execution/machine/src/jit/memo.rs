//! The results of recent operations that compiled code could not settle, where it can look them up.
//!
//! Real code makes terms that it never needs, such as when it writes the low byte of a register that held a
//! pointer. A loop does so to the same few values over and over.

use std::sync::Arc;

use surely_ir::Op;

use super::record::Operands;
use crate::{Machine, Valuation, Value, World};

pub(super) const LINES: usize = 1 << 12;
/// A site's code is below the epoch in a key.
const EPOCH_SHIFT: u32 = 44;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Line {
    /// The epoch and the site, or zero. Compiled code clears it, and writes the operands, when it misses.
    pub key: u64,
    pub operands: [[u64; 2]; 2],
    pub result: Value,
}

const EMPTY: Line = Line { key: 0, operands: [[0; 2]; 2], result: Value::Number(0) };

#[repr(C)]
pub(super) struct Memo {
    /// The address of the lines, and the distance from the first to the last.
    pub start: usize,
    pub last_line: usize,
    /// Changes with the luck that is fixed, since results depend on that.
    pub epoch: u64,
    /// The key that has just been missed, or zero, and its line's address.
    pub missed_key: u64,
    pub missed_line: usize,
    /// The bits of the operands, with zero for the serial of an instance, since that is only passed on; and that serial.
    pub bits: [u64; 2],
    pub serial: u64,
    /// There is only one until a result is worth keeping.
    lines: Vec<Line>,
    valuation: Option<Arc<Valuation>>,
}

impl Default for Memo {
    fn default() -> Self {
        let (lines, epoch) = (vec![EMPTY], 1 << EPOCH_SHIFT);
        Self {
            start: 0,
            last_line: 0,
            epoch,
            missed_key: 0,
            missed_line: 0,
            bits: [0; _],
            serial: 0,
            lines,
            valuation: None,
        }
    }
}

impl Memo {
    /// Before compiled code runs on a machine.
    #[inline(always)]
    pub fn prepare(&mut self, machine: &Machine) {
        if machine.memory.valuation.as_ref().map(Arc::as_ptr) != self.valuation.as_ref().map(Arc::as_ptr) {
            self.valuation.clone_from(&machine.memory.valuation);
            self.epoch = self.epoch.checked_add(1 << EPOCH_SHIFT).unwrap_or_else(|| {
                self.lines.fill(EMPTY);
                1 << EPOCH_SHIFT
            });
        }
        (self.start, self.missed_key) = (self.lines.as_mut_ptr().expose_provenance(), 0);
    }

    /// Keeps the result of the operation that has just been missed, if one has, and if it is always that.
    #[inline(always)]
    pub fn keep(&mut self, world: &World, op: &Op, operands: Operands, result: Value) {
        if self.missed_key == 0 || !self.is_repeatable(world, op, operands, result) {
            return;
        }
        if self.lines.len() < LINES {
            (self.lines, self.last_line) = (vec![EMPTY; LINES], (LINES - 1) * size_of::<Line>());
            return;
        }
        let line = &mut self.lines[(self.missed_line - self.start) / size_of::<Line>()];
        (line.key, line.result) = (self.missed_key, result);
    }

    /// Whether a result is the one that the operands have on every path. A path may have settled on another, by
    /// its constraints, by what it has mapped, or by an abstraction.
    fn is_repeatable(&self, world: &World, op: &Op, [left, right, _]: Operands, result: Value) -> bool {
        let has_name = |value| matches!(value, Value::Number(_) | Value::Pointer(..) | Value::Term(_));
        let is_instance = |value| matches!(value, Value::Instance { .. });
        let is_of_one_instance = [(left, right), (right, left)]
            .into_iter()
            .any(|(one, other)| is_instance(one) && other.as_number().is_some())
            && (is_instance(result) || result.as_number().is_some());
        if !(is_of_one_instance || [left, right, result].into_iter().all(has_name)) {
            return false;
        }
        let plain = match (op, left, right) {
            // These seldom come twice, and it would take a term to judge them.
            (Op::Binary { op, .. }, Value::Pointer(..), Value::Pointer(..)) if op.is_comparison() => {
                return false;
            }
            (&Op::Binary { op, width, .. }, ..) => world.binary(op, width, left, right),
            (&Op::Unary { op, width, .. }, ..) => world.unary(op, width, left),
            (&Op::Extract { low, width, .. }, ..) => world.extract(left, low, width),
            (&Op::SignExtend { from_width, width, .. }, ..) => world.sign_extend(left, from_width, width),
            (&Op::Concat { low_width, width, .. }, ..) => world.concat(left, right, low_width, width),
            _ => return false,
        };
        match (&self.valuation, plain) {
            (Some(valuation), Value::Term(_)) => result == valuation.simplify(world, plain),
            _ => result == plain,
        }
    }
}
