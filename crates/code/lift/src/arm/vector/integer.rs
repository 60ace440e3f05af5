//! NEON's arithmetic on integers and bits.

use surely_ir::BinaryOp::{self, Add, And, Or, Subtract, Xor};
use surely_ir::{UnaryOp, Width};

use super::float::SATURATION;
use super::lanes::{Arithmetic, Lane};
use super::{LEFT, RIGHT, TARGET};
use crate::arm::Instruction;
use crate::arm::registers::FPSCR;
use crate::graph::{Graph, Value};
use crate::pcode::{Result, require};

impl Instruction<'_, '_> {
    pub(super) fn lane(&self, width: Width) -> Lane {
        Lane { width, is_signed: !self.is_set('u') }
    }

    /// Writes the target. With `w` the results are added to it or, if that is set, subtracted.
    pub(super) fn finish(&mut self, mut results: Vec<Value>, width: Width) -> Result {
        if let Some(subtracts) = self.optional('w') {
            let old = self.elements(TARGET, results.len() as u32 * u32::from(width) / 64, width)?;
            for (result, old) in results.iter_mut().zip(old) {
                *result = self.code.graph.binary([Add, Subtract][subtracts as usize], width, old, *result);
            }
        }
        self.set_elements(TARGET, &results, width)
    }

    /// Writes what `function` makes of each item.
    pub(super) fn finish_with<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        width: Width,
        mut function: impl FnMut(&mut Graph, T) -> Value,
    ) -> Result {
        let results = items.into_iter().map(|item| function(&mut self.code.graph, item)).collect();
        self.finish(results, width)
    }

    /// The same for a function that also says whether it saturated, which `fpscr` notes.
    pub(super) fn finish_saturated<T>(
        &mut self,
        items: Vec<T>,
        width: Width,
        function: impl Fn(&mut Graph, T) -> (Value, Value),
    ) -> Result {
        let status = self.code.get(FPSCR);
        let mut has_saturated = self.code.graph.bit(status, SATURATION);
        self.finish_with(items, width, |graph, item| {
            let (element, overflows) = function(graph, item);
            has_saturated = graph.or(has_saturated, overflows);
            element
        })?;
        let status = self.code.graph.insert(status, 32, has_saturated, SATURATION, 1);
        self.code.set(FPSCR, status);
        Ok(())
    }

    /// Operands and results have one width.
    pub fn same(&mut self, arithmetic: Arithmetic) -> Result {
        let lane = self.lane(8 << self.field('z'));
        require(lane.width < 64 || (arithmetic.takes_doubles() && !self.is_set('p')))?;
        let pairs = self.pairs(lane.width)?;
        self.finish_with(pairs, lane.width, |graph, pair| arithmetic.apply(graph, lane, pair))
    }

    /// The results have twice the width, and with `x` so has the first operand.
    pub fn long(&mut self, arithmetic: Arithmetic) -> Result {
        let (lane, is_wide) = (self.lane(self.narrow_width()?), self.is_set('x'));
        let left = self.elements(LEFT, 1 + self.field('x'), lane.width << self.field('x'))?;
        let pairs = left.into_iter().zip(self.right_elements(lane.width)?);
        self.finish_with(pairs, 2 * lane.width, |graph, (left, right)| {
            let pair = [if is_wide { left } else { lane.widen(graph, left) }, lane.widen(graph, right)];
            arithmetic.apply(graph, lane.doubled(), pair)
        })
    }

    /// The upper halves of wide results, rounded if `r` is set.
    pub fn high_halves(&mut self, op: BinaryOp) -> Result {
        let width = self.narrow_width()?;
        let rounding = u64::from(self.field('r')) << (width - 1);
        let pairs = self.with('q', 1).pairs(2 * width)?;
        self.finish_with(pairs, width, |graph, [left, right]| {
            let result = graph.binary(op, 2 * width, left, right);
            let rounded = graph.with_constant(Add, 2 * width, result, rounding);
            graph.extract(rounded, width, width)
        })
    }

    pub fn saturating(&mut self, op: BinaryOp) -> Result {
        let lane = self.lane(8 << self.field('z'));
        let pairs = self.pairs(lane.width)?;
        self.finish_saturated(pairs, lane.width, |graph, pair| lane.saturating(graph, op, pair))
    }

    pub fn add_pairs_long(&mut self) -> Result {
        let lane = self.lane(self.narrow_width()?);
        let elements = self.elements(RIGHT, self.size(), lane.width)?;
        self.finish_with(elements.as_chunks().0, 2 * lane.width, |graph, pair: &[Value; 2]| {
            let [left, right] = pair.map(|element| lane.widen(graph, element));
            graph.binary(Add, 2 * lane.width, left, right)
        })
    }

    pub fn each(&mut self, op: UnaryOp) -> Result {
        let width = self.narrow_width()?;
        let elements = self.elements(RIGHT, self.size(), width)?;
        self.finish_with(elements, width, |graph, element| graph.unary(op, width, element))
    }

    pub fn invert(&mut self) -> Result {
        self.change_bits(Xor, u64::MAX)
    }

    pub fn change_bits(&mut self, op: BinaryOp, bits: u64) -> Result {
        let doubles = self.elements(RIGHT, self.size(), 64)?;
        self.finish_with(doubles, 64, |graph, double| graph.with_constant(op, 64, double, bits))
    }

    /// `o` inverts the second operand.
    pub fn bitwise(&mut self, op: BinaryOp) -> Result {
        let (pairs, inverts) = (self.pairs(64)?, self.is_set('o'));
        self.finish_with(pairs, 64, |graph, [left, right]| {
            let right = if inverts { graph.unary(UnaryOp::Not, 64, right) } else { right };
            graph.binary(op, 64, left, right)
        })
    }

    /// `vbsl`, `vbit` and `vbif`, as `o` counts from one.
    pub fn select_bits(&mut self) -> Result {
        let kind = self.field('o');
        let operands = self.elements(TARGET, self.size(), 64)?.into_iter().zip(self.pairs(64)?);
        self.finish_with(operands, 64, |graph, (target, [left, right])| match kind {
            1 => mix(graph, target, left, right),
            2 => mix(graph, right, left, target),
            _ => mix(graph, right, target, left),
        })
    }
}

/// The bits of `then` where `mask` has ones, and those of `otherwise` elsewhere.
fn mix(graph: &mut Graph, mask: Value, then: Value, otherwise: Value) -> Value {
    let opposite = graph.unary(UnaryOp::Not, 64, mask);
    let (ones, zeros) = (graph.binary(And, 64, then, mask), graph.binary(And, 64, otherwise, opposite));
    graph.binary(Or, 64, ones, zeros)
}
