//! Division, with its faults, and no wider than it has to be.

use surely_ir::BinaryOp::*;
use surely_ir::{Fault, UnaryOp, Width, mask};

use super::registers::{RAX, RDX};
use super::vector::Sign;
use super::{Instruction, flags};
use crate::graph::{Graph, Value};
use crate::pcode::Result;

#[derive(Clone, Copy)]
struct Division {
    high: Value,
    low: Value,
    divisor: Value,
    width: Width,
}

impl Instruction<'_, '_> {
    pub fn divide(&mut self, sign: Sign) -> Result {
        let source = self.operand(0)?;
        let (divisor, width) = (self.code.read(source)?, source.width());
        let halves = [(RAX, 0), if width == 8 { (RAX, 1) } else { (RDX, 0) }];
        let [low, high] = halves.map(|(slot, skip)| {
            let whole = self.code.get(slot);
            self.code.graph.extract(whole, 8 * skip, width)
        });
        let division = Division { high, low, divisor, width };
        let results = match sign {
            Sign::Unsigned => division.unsigned(&mut self.code.graph),
            Sign::Signed => division.signed(&mut self.code.graph),
        };
        for ((slot, skip), result) in halves.into_iter().zip(results) {
            self.code.set_part(slot, skip, source.size, result);
        }
        self.undefine(&flags::ALL);
        Ok(())
    }
}

impl Division {
    /// The quotient and the remainder.
    fn unsigned(self, graph: &mut Graph) -> [Value; 2] {
        let Self { high, low, divisor, width } = self;
        let fails = graph.binary(if high == Value::ZERO { Equal } else { LessOrEqual }, width, divisor, high);
        graph.fault_if(fails, Fault::Division);
        if high == Value::ZERO {
            [Divide, Remainder].map(|op| graph.binary(op, width, low, divisor))
        } else if width < 64 {
            let dividend = graph.concat(high, low, width, 2 * width);
            [Divide, Remainder].map(|op| {
                let result = graph.binary(op, 2 * width, dividend, divisor);
                graph.extract(result, 0, width)
            })
        } else {
            let quotient = graph.divide_wide(high, low, divisor);
            let product = graph.binary(Multiply, 64, quotient, divisor);
            [quotient, graph.binary(Subtract, 64, low, product)]
        }
    }

    fn signed(self, graph: &mut Graph) -> [Value; 2] {
        let Self { high, low, divisor, width } = self;
        let is_narrow = high == graph.sign_fill(low, width);
        if width == 64 && !is_narrow {
            return self.signed_by_magnitudes(graph);
        }
        let by_zero = graph.is_zero(divisor, width);
        let (results, overflows) = if is_narrow {
            let is_least = graph.with_constant(Equal, width, low, 1 << (width - 1));
            let by_minus_one = graph.with_constant(Equal, width, divisor, mask(width));
            let results = [SignedDivide, SignedRemainder].map(|op| graph.binary(op, width, low, divisor));
            (results, graph.and(is_least, by_minus_one))
        } else {
            let dividend = graph.concat(high, low, width, 2 * width);
            let divisor = graph.sign_extend(divisor, width, 2 * width);
            let wide =
                [SignedDivide, SignedRemainder].map(|op| graph.binary(op, 2 * width, dividend, divisor));
            let results = wide.map(|result| graph.extract(result, 0, width));
            let kept = graph.sign_extend(results[0], width, 2 * width);
            (results, graph.binary(NotEqual, 2 * width, kept, wide[0]))
        };
        let fails = graph.or(by_zero, overflows);
        graph.fault_if(fails, Fault::Division);
        results
    }

    fn signed_by_magnitudes(self, graph: &mut Graph) -> [Value; 2] {
        let [dividend_sign, divisor_sign] =
            [self.high, self.divisor].map(|value| graph.is_negative(value, 64));
        let (flipped, carry) = (graph.unary(UnaryOp::Not, 64, self.high), graph.is_zero(self.low, 64));
        let negated_high = graph.binary(Add, 64, flipped, carry);
        let magnitudes = Self {
            high: graph.select(dividend_sign, negated_high, self.high),
            low: negate_if(graph, dividend_sign, self.low),
            divisor: negate_if(graph, divisor_sign, self.divisor),
            width: 64,
        };
        let [quotient, remainder] = magnitudes.unsigned(graph);
        let quotient_sign = graph.xor(dividend_sign, divisor_sign);
        let greatest = graph.with_constant(Add, 64, quotient_sign, mask(63));
        let overflows = graph.binary(Less, 64, greatest, quotient);
        graph.fault_if(overflows, Fault::Division);
        [negate_if(graph, quotient_sign, quotient), negate_if(graph, dividend_sign, remainder)]
    }
}

fn negate_if(graph: &mut Graph, condition: Value, value: Value) -> Value {
    let negated = graph.unary(UnaryOp::Negate, 64, value);
    graph.select(condition, negated, value)
}
