//! The F and D extensions.

use surely_ir::BinaryOp::{And, Equal, Less, Xor};
use surely_ir::float::{Format, Function, Integer, Order, Rounding};
use surely_ir::{Fault, Width, mask};

use super::Instruction;
use super::registers::{UNIT, float};
use super::word::opcode;
use crate::graph::{Graph, Value};
use crate::pcode::{FloatUnit, Result, Unsupported, require};

/// What a single reads as when its register does not box it.
const CANONICAL_NAN: u64 = 0x7fc0_0000;

fn format(number: u32) -> Result<Format> {
    [Format::Single, Format::Double].get(number as usize).copied().ok_or(Unsupported)
}

impl Instruction<'_, '_> {
    pub fn float(&mut self) -> Result {
        let (word, format) = (self.word, format(self.word.bits(26, 25))?);
        let width = format.width();
        let [left, right] = [word.rs1(), word.rs2()].map(|number| self.operand(number, format));
        match (word.funct5(), word.rs2(), word.funct3()) {
            (0b00000, ..) => self.rounded(Function::Add, format, &[left, right]),
            (0b00001, ..) => self.rounded(Function::Subtract, format, &[left, right]),
            (0b00010, ..) => self.rounded(Function::Multiply, format, &[left, right]),
            (0b00011, ..) => self.rounded(Function::Divide, format, &[left, right]),
            (0b01011, 0, _) => self.rounded(Function::SquareRoot, format, &[left]),
            (0b00100, _, 0..=2) => self.inject_sign(left, right, width),
            (0b00101, _, kind @ 0..=1) => {
                let functions = [
                    Function::Minimum { prefers_numbers: true },
                    Function::Maximum { prefers_numbers: true },
                ];
                let result = self.exact(functions[kind as usize], format, &[left, right]);
                self.set_float(result, width)
            }
            (0b01000, ..) => self.convert(format),
            (0b10100, _, 0..=2) => self.compare(format, left, right),
            (0b11000, 0..=3, _) => {
                let (unit, integer) = (self.rounding_unit()?, self.integer());
                let result = self.code.float(unit, Function::ToInteger(integer), format, &[left]);
                self.set_rd_signed(result, integer.width)
            }
            (0b11010, 0..=3, _) => {
                let (whole, integer) = (self.rs1(), self.integer());
                let number = self.code.graph.extract(whole, 0, integer.width);
                self.rounded(Function::FromInteger(integer), format, &[number])
            }
            (0b11100, 0, 0) => {
                let whole = self.code.get(float(word.rs1()));
                let bits = self.code.graph.extract(whole, 0, width);
                self.set_rd_signed(bits, width)
            }
            (0b11100, 0, 1) => {
                let class = classify(&mut self.code.graph, left, format);
                self.set_rd(class)
            }
            (0b11110, 0, 0) => {
                let whole = self.rs1();
                let bits = self.code.graph.extract(whole, 0, width);
                self.set_float(bits, width)
            }
            _ => Err(Unsupported),
        }
    }

    pub fn multiply_add(&mut self) -> Result {
        let (word, format) = (self.word, format(self.word.bits(26, 25))?);
        let negates_product = matches!(word.opcode(), opcode::NMSUB | opcode::NMADD);
        let negates_addend = matches!(word.opcode(), opcode::MSUB | opcode::NMADD);
        let operands = [(word.rs1(), negates_product), (word.rs2(), false), (word.funct5(), negates_addend)];
        let data = operands.map(|(number, is_negated)| {
            let (value, width) = (self.operand(number, format), format.width());
            self.code.graph.with_constant(Xor, width, value, u64::from(is_negated) << (width - 1))
        });
        self.rounded(Function::MultiplyAdd, format, &data)
    }

    /// A single is boxed: the rest of its register is all ones.
    pub fn set_float(&mut self, value: Value, width: Width) -> Result {
        let ones = self.code.graph.constant(u64::MAX);
        let boxed = self.code.graph.insert(ones, 64, value, 0, width);
        self.code.set(float(self.word.rd()), boxed);
        Ok(())
    }

    fn operand(&mut self, number: u32, format: Format) -> Value {
        let (whole, graph) = (self.code.get(float(number)), &mut self.code.graph);
        if format == Format::Double {
            return whole;
        }
        let (low, high) = (graph.extract(whole, 0, 32), graph.extract(whole, 32, 32));
        let (is_boxed, nan) = (graph.with_constant(Equal, 32, high, mask(32)), graph.constant(CANONICAL_NAN));
        graph.select(is_boxed, low, nan)
    }

    fn integer(&self) -> Integer {
        let width = 32 << (self.word.rs2() >> 1);
        if self.word.rs2() & 1 == 0 { Integer::signed(width) } else { Integer::unsigned(width) }
    }

    /// The unit, rounding as the instruction says or else as `frm` does.
    fn rounding_unit(&mut self) -> Result<FloatUnit> {
        use Rounding::*;
        if self.word.funct3() != 0b111 {
            let modes = [NearestEven, TowardZero, Down, Up, NearestAway];
            return Ok(UNIT.rounding(*modes.get(self.word.funct3() as usize).ok_or(Unsupported)?));
        }
        let (mode, graph) = (self.code.get(UNIT.control), &mut self.code.graph);
        let last = graph.constant(NearestAway as u64);
        let is_reserved = graph.binary(Less, 16, last, mode);
        graph.fault_if(is_reserved, Fault::Illegal);
        Ok(UNIT)
    }

    fn rounded(&mut self, function: Function, format: Format, data: &[Value]) -> Result {
        let unit = self.rounding_unit()?;
        let result = self.code.float(unit, function, format, data);
        self.set_float(result, if let Function::Convert(to) = function { to } else { format }.width())
    }

    /// An operation that never rounds, and so works whatever `frm` holds.
    fn exact(&mut self, function: Function, format: Format, data: &[Value]) -> Value {
        self.code.float(UNIT.rounding(Rounding::NearestEven), function, format, data)
    }

    fn convert(&mut self, to: Format) -> Result {
        let from = format(self.word.rs2())?;
        require(from != to)?;
        let value = self.operand(self.word.rs1(), from);
        self.rounded(Function::Convert(to), from, &[value])
    }

    /// `fsgnj`, `fsgnjn` and `fsgnjx`, which with equal operands are `fmv`, `fneg` and `fabs`.
    fn inject_sign(&mut self, left: Value, right: Value, width: Width) -> Result {
        let (graph, sign) = (&mut self.code.graph, 1 << (width - 1));
        let difference = graph.binary(Xor, width, left, right);
        let flips = match self.word.funct3() {
            0 => difference,
            1 => graph.with_constant(Xor, width, difference, sign),
            _ => right,
        };
        let flips = graph.with_constant(And, width, flips, sign);
        let result = graph.binary(Xor, width, left, flips);
        self.set_float(result, width)
    }

    /// `fle`, `flt` and `feq`.
    fn compare(&mut self, format: Format, left: Value, right: Value) -> Result {
        let kind = self.word.funct3() as usize;
        let order = self.exact(Function::Compare { is_signalling: kind != 2 }, format, &[left, right]);
        let [is_less, is_equal] =
            [Order::Less, Order::Equal].map(|bit| self.code.graph.bit(order, bit as u8));
        let is_at_most = self.code.graph.or(is_less, is_equal);
        self.set_rd([is_at_most, is_less, is_equal][kind])
    }
}

/// `fclass`: one bit for each range of magnitudes and, unless it is a NaN, each sign.
fn classify(graph: &mut Graph, value: Value, format: Format) -> Value {
    let (width, fraction) = (format.width(), format.precision() - 1);
    let infinity = mask(format.exponent_width()) << fraction;
    let (magnitude, is_negative) = (graph.extract(value, 0, width - 1), graph.bit(value, width - 1));
    // Each range's limit, and its bit for either sign.
    let ranges = [
        (infinity | 1 << (fraction - 1), 8, 8),
        (infinity + 1, 0, 7),
        (infinity, 1, 6),
        (1 << fraction, 2, 5),
        (1, 3, 4),
    ];
    ranges.into_iter().fold(graph.constant(1 << 9), |otherwise, (limit, negative, positive)| {
        let [negative, positive] = [negative, positive].map(|bit| graph.constant(1 << bit));
        let class = graph.select(is_negative, negative, positive);
        let is_within = graph.with_constant(Less, width, magnitude, limit);
        graph.select(is_within, class, otherwise)
    })
}
