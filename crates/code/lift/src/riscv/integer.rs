//! Arithmetic on the general registers: the base set, M, and the bit manipulation of Zba, Zbb and Zbs.

use surely_ir::BinaryOp::{self, *};
use surely_ir::{UnaryOp, Width, mask};

use super::Instruction;
use super::registers::ZERO;
use crate::graph::{Graph, Node, Value};
use crate::pcode::{Result, Unsupported};

/// What an instruction does with two numbers.
#[derive(Clone, Copy)]
enum Operation {
    Plain(BinaryOp),
    Shift(BinaryOp),
    /// By the shift that moves bits in its direction.
    Rotate(BinaryOp),
    /// With the second number inverted.
    Inverted(BinaryOp),
    /// The first number if the comparison comes out this way, and else the second.
    Choose(BinaryOp, bool),
    /// With the first number shifted left by so much.
    ScaledSum(u32),
    /// `bset`, `binv` and, for `And`, `bclr`.
    ChangeBit(BinaryOp),
    ExtractBit,
    SignedQuotient,
    SignedByUnsignedHigh,
}

use Operation::*;

/// The operation, and whether it also has a form for words.
fn decode(funct7: u32, funct3: u32) -> Result<(Operation, bool)> {
    Ok(match (funct7, funct3) {
        (0x00, 0) => (Plain(Add), true),
        (0x20, 0) => (Plain(Subtract), true),
        (0x00, 1) => (Shift(ShiftLeft), true),
        (0x00, 2) => (Plain(SignedLess), false),
        (0x00, 3) => (Plain(Less), false),
        (0x00, 4) => (Plain(Xor), false),
        (0x00, 5) => (Shift(ShiftRight), true),
        (0x20, 5) => (Shift(SignedShiftRight), true),
        (0x00, 6) => (Plain(Or), false),
        (0x00, 7) => (Plain(And), false),
        (0x01, 0) => (Plain(Multiply), true),
        (0x01, 1) => (Plain(SignedMultiplyHigh), false),
        (0x01, 2) => (SignedByUnsignedHigh, false),
        (0x01, 3) => (Plain(MultiplyHigh), false),
        (0x01, 4) => (SignedQuotient, true),
        (0x01, 5) => (Plain(Divide), true),
        (0x01, 6) => (Plain(SignedRemainder), true),
        (0x01, 7) => (Plain(Remainder), true),
        (0x10, 2 | 4 | 6) => (ScaledSum(funct3 / 2), false),
        (0x20, 4) => (Inverted(Xor), false),
        (0x20, 6) => (Inverted(Or), false),
        (0x20, 7) => (Inverted(And), false),
        (0x05, 4 | 6) => (Choose(SignedLess, funct3 == 4), false),
        (0x05, 5 | 7) => (Choose(Less, funct3 == 5), false),
        (0x30, 1) => (Rotate(ShiftLeft), true),
        (0x30, 5) => (Rotate(ShiftRight), true),
        (0x14, 1) => (ChangeBit(Or), false),
        (0x24, 1) => (ChangeBit(And), false),
        (0x34, 1) => (ChangeBit(Xor), false),
        (0x24, 5) => (ExtractBit, false),
        _ => return Err(Unsupported),
    })
}

impl Instruction<'_, '_> {
    pub fn load_upper(&mut self) -> Result {
        let value = self.code.graph.constant(self.word.upper_immediate() as u64);
        self.set_rd(value)
    }

    pub fn add_upper_to_pc(&mut self) -> Result {
        let address = self.code.graph.here(self.start + self.word.upper_immediate());
        self.set_rd(address)
    }

    pub fn with_register(&mut self) -> Result {
        let (operation, _) = decode(self.word.funct7(), self.word.funct3())?;
        let (left, right) = (self.rs1(), self.rs2());
        self.calculate(operation, 64, left, right)
    }

    pub fn word_with_register(&mut self) -> Result {
        let (left, right) = (self.rs1(), self.rs2());
        match (self.word.funct7(), self.word.funct3()) {
            // `add.uw` and its scaled forms.
            (0x04, funct3 @ 0) | (0x10, funct3 @ (2 | 4 | 6)) => {
                let index = self.code.graph.extract(left, 0, 32);
                self.calculate(ScaledSum(funct3 / 2), 64, index, right)
            }
            (0x04, 4) if self.word.rs2() == ZERO => self.transform(|graph, from| graph.extract(from, 0, 16)),
            (funct7, funct3) => match decode(funct7, funct3)? {
                (operation, true) => self.calculate(operation, 32, left, right),
                _ => Err(Unsupported),
            },
        }
    }

    pub fn with_immediate(&mut self) -> Result {
        let (funct3, funct7) = (self.word.funct3(), self.word.funct7() & !1);
        let funct7 = match (funct3, self.word.bits(31, 20)) {
            (1, 0x600..=0x602) => return self.count_bits(64),
            (1, 0x604) => return self.transform(|graph, from| signed_low_bits(graph, from, 8)),
            (1, 0x605) => return self.transform(|graph, from| signed_low_bits(graph, from, 16)),
            (5, 0x287) => return self.transform(fill_nonzero_bytes),
            (5, 0x6b8) => return self.transform(with_bytes_reversed),
            (1 | 5, _) => funct7,
            _ => 0,
        };
        self.calculate_with_immediate(funct7, 64)
    }

    pub fn word_with_immediate(&mut self) -> Result {
        match (self.word.funct3(), self.word.bits(31, 20)) {
            (0, _) => self.calculate_with_immediate(0, 32),
            (1, 0x600..=0x602) => self.count_bits(32),
            // `slli.uw`
            (1, count @ 0x080..0x0c0) => self.transform(|graph, from| {
                let word = graph.extract(from, 0, 32);
                graph.with_constant(ShiftLeft, 64, word, (count & 63).into())
            }),
            (1 | 5, _) if matches!(self.word.funct7(), 0x00 | 0x20 | 0x30) => {
                self.calculate_with_immediate(self.word.funct7(), 32)
            }
            _ => Err(Unsupported),
        }
    }

    fn calculate_with_immediate(&mut self, funct7: u32, width: Width) -> Result {
        let (operation, _) = decode(funct7, self.word.funct3())?;
        if let Rotate(ShiftLeft) = operation {
            return Err(Unsupported);
        }
        let (left, right) = (self.rs1(), self.code.graph.constant(self.word.immediate() as u64));
        self.calculate(operation, width, left, right)
    }

    fn calculate(&mut self, operation: Operation, width: Width, left: Value, right: Value) -> Result {
        let graph = &mut self.code.graph;
        let (left, right) = (graph.extract(left, 0, width), graph.extract(right, 0, width));
        let result = operation.apply(graph, width, left, right);
        self.set_rd_signed(result, width)
    }

    fn count_bits(&mut self, width: Width) -> Result {
        let op =
            [UnaryOp::LeadingZeros, UnaryOp::TrailingZeros, UnaryOp::CountOnes][self.word.rs2() as usize];
        self.transform(|graph, from| {
            let from = graph.extract(from, 0, width);
            graph.unary(op, width, from)
        })
    }

    fn transform(&mut self, function: impl FnOnce(&mut Graph, Value) -> Value) -> Result {
        let from = self.rs1();
        let result = function(&mut self.code.graph, from);
        self.set_rd(result)
    }
}

impl Operation {
    fn apply(self, graph: &mut Graph, width: Width, left: Value, right: Value) -> Value {
        let count = |graph: &mut Graph, number| graph.extract(number, 0, width.ilog2() as u8);
        match self {
            Plain(op) => graph.binary(op, width, left, right),
            Shift(op) => {
                let count = count(graph, right);
                shifted_back(graph, op, width, left, count)
                    .unwrap_or_else(|| graph.binary(op, width, left, count))
            }
            Rotate(op) => {
                let negated = graph.unary(UnaryOp::Negate, width, right);
                let (forth, back) = (count(graph, right), count(graph, negated));
                let kept = graph.binary(op, width, left, forth);
                let wrapped =
                    graph.binary(if op == ShiftLeft { ShiftRight } else { ShiftLeft }, width, left, back);
                graph.binary(Or, width, kept, wrapped)
            }
            Inverted(op) => {
                let inverted = graph.unary(UnaryOp::Not, width, right);
                graph.binary(op, width, left, inverted)
            }
            Choose(comparison, outcome) => {
                let holds = graph.binary(comparison, width, left, right);
                if outcome { graph.select(holds, left, right) } else { graph.select(holds, right, left) }
            }
            ScaledSum(scale) => {
                let scaled = graph.with_constant(ShiftLeft, width, left, scale.into());
                graph.binary(Add, width, scaled, right)
            }
            ChangeBit(op) => {
                let bit = Shift(ShiftLeft).apply(graph, width, Value::ONE, right);
                if op == And { Inverted(And) } else { Plain(op) }.apply(graph, width, left, bit)
            }
            ExtractBit => {
                let shifted = Shift(ShiftRight).apply(graph, width, left, right);
                graph.bit(shifted, 0)
            }
            SignedQuotient => {
                let (is_by_zero, ones) = (graph.is_zero(right, width), graph.constant(mask(width)));
                let quotient = graph.binary(SignedDivide, width, left, right);
                graph.select(is_by_zero, ones, quotient)
            }
            SignedByUnsignedHigh => {
                let (high, sign) =
                    (graph.binary(MultiplyHigh, width, left, right), graph.sign_fill(left, width));
                let excess = graph.binary(And, width, sign, right);
                graph.binary(Subtract, width, high, excess)
            }
        }
    }
}

/// Without Zbb, a shift to the left and one to the right are how a field is taken from a register.
fn shifted_back(
    graph: &mut Graph,
    op: BinaryOp,
    width: Width,
    shifted: Value,
    count: Value,
) -> Option<Value> {
    let Node::Binary(ShiftLeft, same, from, first) = graph.node(shifted) else { return None };
    let (first, count) = (graph.as_constant(first)?, graph.as_constant(count)? as u8);
    (op != ShiftLeft && same == width && first <= count.into()).then(|| {
        let field = graph.extract(from, count - first as u8, width - count);
        if op == ShiftRight { field } else { graph.sign_extend(field, width - count, width) }
    })
}

fn signed_low_bits(graph: &mut Graph, from: Value, width: Width) -> Value {
    let part = graph.extract(from, 0, width);
    graph.sign_extend(part, width, 64)
}

/// `orc.b`
fn fill_nonzero_bytes(graph: &mut Graph, from: Value) -> Value {
    let bytes: [Value; 8] = std::array::from_fn(|index| {
        let byte = graph.extract(from, 8 * index as u8, 8);
        let is_nonzero = graph.binary(NotEqual, 8, byte, Value::ZERO);
        graph.sign_extend(is_nonzero, 1, 8)
    });
    graph.join(&bytes, 8)
}

/// `rev8`
fn with_bytes_reversed(graph: &mut Graph, from: Value) -> Value {
    let bytes: [Value; 8] = std::array::from_fn(|index| graph.extract(from, 56 - 8 * index as u8, 8));
    graph.join(&bytes, 8)
}
