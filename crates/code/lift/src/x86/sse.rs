//! Floating-point arithmetic in the vector registers.

use surely_ir::float::{Format, Function, Integer, Order, Rounding};
use surely_ir::{BinaryOp, Width};

use super::Instruction;
use super::flags::Flag;
use super::vector::split;
use crate::graph::Value;
use crate::pcode::{FloatUnit, Result, Unsupported};

/// The elements that an instruction works on, from the lowest.
#[derive(Clone, Copy)]
struct Shape {
    format: Format,
    count: u8,
}

impl Shape {
    fn width(self) -> Width {
        self.format.width()
    }
}

impl Instruction<'_, '_> {
    /// An instruction of the two-byte map, by its second byte. Its prefix gives the shape.
    pub fn sse(&mut self, opcode: u8) -> Result {
        use Format::{Double, Single};
        self.code.options.aligned = !self.is_twin;
        let (format, count) = match (self.prefixes.repeat, self.prefixes.has_size_prefix) {
            (Some(0xf3), _) => (Single, 1),
            (Some(_), _) => (Double, 1),
            (None, true) => (Double, 2),
            (None, false) => (Single, 4),
        };
        let (shape, unit, int) = (Shape { format, count }, self.layout.sse, Integer::signed(32));
        let (truncating, pairs) = (unit.rounding(Rounding::TowardZero), Shape { format: Double, count: 2 });
        // The instructions that SSE3 added have only packed forms, whatever their prefixes suggest.
        let packed = if count == 2 { pairs } else { Shape { format: Single, count: 4 } };
        match (opcode, format, count) {
            (0x58, ..) => self.arithmetic(shape, |_| Function::Add),
            (0x59, ..) => self.arithmetic(shape, |_| Function::Multiply),
            (0x5c, ..) => self.arithmetic(shape, |_| Function::Subtract),
            (0x5e, ..) => self.arithmetic(shape, |_| Function::Divide),
            (0xd0, Double, _) => {
                self.arithmetic(packed, |index| [Function::Subtract, Function::Add][index % 2])
            }
            (0x7c, Double, _) => self.across(packed, Function::Add),
            (0x7d, Double, _) => self.across(packed, Function::Subtract),
            (0x5d, ..) => self.pick_by_order(shape, Order::Less),
            (0x5f, ..) => self.pick_by_order(shape, Order::Greater),
            (0xc2, ..) => self.compare_to_masks(shape),
            (0x2e | 0x2f, _, 2..) => self.compare_to_flags(format, opcode == 0x2f),
            (0x51, ..) => self.each(unit, shape, Function::SquareRoot, shape.width()),
            (0x5a, Single, _) => {
                self.each(unit, Shape { format, count: count.min(2) }, Function::Convert(Double), 64)
            }
            (0x5a, ..) => self.each(unit, shape, Function::Convert(Single), 32),
            (0x5b, Single, 4) => self.each(unit, shape, Function::FromInteger(int), 32),
            (0x5b, Double, 2) => {
                self.each(unit, Shape { format: Single, count: 4 }, Function::ToInteger(int), 32)
            }
            (0x5b, Single, 1) => self.each(truncating, packed, Function::ToInteger(int), 32),
            (0xe6, Single, 1) => self.each(unit, pairs, Function::FromInteger(int), 64),
            (0xe6, Double, 1) => self.each(unit, pairs, Function::ToInteger(int), 32),
            (0xe6, Double, 2) => self.each(truncating, pairs, Function::ToInteger(int), 32),
            (0x2a, _, 1) => self.general_to_scalar(format),
            (0x2c, _, 1) => self.scalar_to_general(truncating, format),
            (0x2d, _, 1) => self.scalar_to_general(unit, format),
            _ => Err(Unsupported),
        }
    }

    /// The unit for an instruction whose immediate may give the rounding.
    pub fn unit_for(&self, immediate: u8) -> FloatUnit {
        use Rounding::*;
        let (unit, fixed) =
            (self.layout.sse, [NearestEven, Down, Up, TowardZero].get(usize::from(immediate & 7)));
        fixed.map_or(unit, |mode| unit.rounding(*mode))
    }

    /// `roundss` and its kin.
    pub fn round_elements(&mut self, format: Format, count: u8) -> Result {
        let choice = self.last_byte();
        let function = Function::RoundToIntegral { reports_inexact: choice & 8 == 0 };
        self.each(self.unit_for(choice), Shape { format, count }, function, format.width())
    }

    /// The lowest elements of an operand. In memory it has no others.
    pub fn elements(&mut self, position: u32, width: Width, count: u8) -> Result<Vec<Value>> {
        let lanes = self.narrow_operand(position, width / 8 * count)?;
        let mut elements = split(&mut self.code.graph, &lanes, width);
        elements.truncate(count.into());
        Ok(elements)
    }

    /// Writes the first operand. One element leaves the others as they are, and several clear them.
    pub fn set_elements(&mut self, width: Width, elements: &[Value]) -> Result {
        let (target, old) = self.vector_operand(0)?;
        let graph = &mut self.code.graph;
        let lanes = if let [scalar] = *elements {
            [graph.insert(old[0], 64, scalar, 0, width), old[1]]
        } else {
            let (low, high) = elements.split_at(usize::from(64 / width));
            [low, high].map(|lane| graph.join(lane, width))
        };
        self.code.write_lanes(target, lanes)
    }

    /// Applies a function to the elements of the second operand. Its results have `width` bits.
    fn each(&mut self, unit: FloatUnit, shape: Shape, function: Function, width: Width) -> Result {
        let source =
            if let Function::FromInteger(integer) = function { integer.width } else { shape.width() };
        let elements = self.elements(1, source, shape.count)?.into_iter();
        let results: Vec<_> =
            elements.map(|each| self.code.float(unit, function, shape.format, &[each])).collect();
        self.set_elements(width, &results)
    }

    fn pairwise(&mut self, shape: Shape, function: impl Fn(&mut Self, usize, [Value; 2]) -> Value) -> Result {
        let (left, right) =
            (self.elements(0, shape.width(), shape.count)?, self.elements(1, shape.width(), shape.count)?);
        let results: Vec<_> =
            (0..left.len()).map(|index| function(self, index, [left[index], right[index]])).collect();
        self.set_elements(shape.width(), &results)
    }

    fn arithmetic(&mut self, shape: Shape, function: impl Fn(usize) -> Function) -> Result {
        self.pairwise(shape, |this, index, pair| {
            this.code.float(this.layout.sse, function(index), shape.format, &pair)
        })
    }

    /// Combines neighbouring elements, of the first operand and then of the second.
    fn across(&mut self, shape: Shape, function: Function) -> Result {
        let all =
            [self.elements(0, shape.width(), shape.count)?, self.elements(1, shape.width(), shape.count)?]
                .concat();
        let results: Vec<_> = all
            .chunks(2)
            .map(|pair| self.code.float(self.layout.sse, function, shape.format, pair))
            .collect();
        self.set_elements(shape.width(), &results)
    }

    fn order(&mut self, format: Format, pair: [Value; 2], is_signalling: bool) -> Value {
        self.code.float(self.layout.sse, Function::Compare { is_signalling }, format, &pair)
    }

    /// Takes the second element unless the two are in this order.
    fn pick_by_order(&mut self, shape: Shape, wanted: Order) -> Result {
        self.pairwise(shape, |this, _, pair| {
            let order = this.order(shape.format, pair, true);
            let is_first = this.code.graph.bit(order, wanted as u8);
            this.code.graph.select(is_first, pair[0], pair[1])
        })
    }

    fn compare_to_masks(&mut self, shape: Shape) -> Result {
        use Order::*;
        // AVX adds two bits: one turns the answer for NaNs round, and one whether a quiet NaN is invalid.
        let predicate = self.last_byte() & if self.is_twin { 31 } else { 7 };
        let orders: &[_] = match predicate & 11 {
            0 => &[Equal],
            1 => &[Less],
            2 => &[Less, Equal],
            3 => &[Unordered],
            8 => &[Equal, Unordered],
            9 => &[Less, Unordered],
            10 => &[Less, Equal, Unordered],
            _ => &[],
        };
        let is_signalling = matches!(predicate & 3, 1 | 2) != (predicate >= 16);
        self.pairwise(shape, |this, _, pair| {
            let order = this.order(shape.format, pair, is_signalling);
            let holds = this.is_among(order, orders);
            let holds = this.code.graph.with_constant(BinaryOp::Xor, 1, holds, (predicate >> 2).into());
            this.code.graph.sign_extend(holds, 1, shape.width())
        })
    }

    fn compare_to_flags(&mut self, format: Format, is_signalling: bool) -> Result {
        let pair = [self.elements(0, format.width(), 1)?[0], self.elements(1, format.width(), 1)?[0]];
        let order = self.order(format, pair, is_signalling);
        self.set_order_flags(order);
        Ok(())
    }

    fn is_among(&mut self, order: Value, orders: &[Order]) -> Value {
        let bits = orders.iter().map(|order| 1 << *order as u8).sum();
        let found = self.code.graph.with_constant(BinaryOp::And, 8, order, bits);
        self.code.graph.binary(BinaryOp::NotEqual, 8, found, Value::ZERO)
    }

    /// The carry, parity and zero flags that stand for an order, which are also x87's C0, C2 and C3.
    pub fn order_flags(&mut self, order: Value) -> [Value; 3] {
        use Order::*;
        [&[Less, Unordered][..], &[Unordered], &[Equal, Unordered]].map(|orders| self.is_among(order, orders))
    }

    pub fn set_order_flags(&mut self, order: Value) {
        for (flag, value) in [Flag::Carry, Flag::Parity, Flag::Zero].into_iter().zip(self.order_flags(order))
        {
            self.set_flag(flag, value);
        }
        for flag in [Flag::Adjust, Flag::Sign, Flag::Overflow] {
            self.set_flag(flag, Value::ZERO);
        }
    }

    fn general_to_scalar(&mut self, format: Format) -> Result {
        let source = self.operand(1)?;
        let (function, number) =
            (Function::FromInteger(Integer::signed(source.width())), self.code.read(source)?);
        let result = self.code.float(self.layout.sse, function, format, &[number]);
        self.set_elements(format.width(), &[result])
    }

    fn scalar_to_general(&mut self, unit: FloatUnit, format: Format) -> Result {
        let (target, source) = (self.operand(0)?, self.elements(1, format.width(), 1)?);
        let result =
            self.code.float(unit, Function::ToInteger(Integer::signed(target.width())), format, &source);
        self.code.write(target, result)
    }
}
