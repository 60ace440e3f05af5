//! VFP: arithmetic on one single or double, and `fpscr`.
//!
//! The register `fpscr` lacks the five exception flags, which are the unit's events.

use surely_ir::BinaryOp::{self, And, NotEqual, Or, Xor};
use surely_ir::Width;
use surely_ir::float::{Format, Function, Integer, Order, Rounding};

use super::{LEFT, Name, RIGHT, TARGET};
use crate::arm::Instruction;
use crate::arm::registers::{FLAGS, FPSCR, UNIT};
use crate::arm_family::{control_word, expand_float, refuse_alternative_half};
use crate::graph::Value;
use crate::pcode::{Result, Unsupported};

// The fields of `fpscr`. The bits that enable traps are always zero, as on a Cortex-A.
const EXCEPTIONS: u64 = 0x1f;
const OTHER_BITS: u64 = 0xffc0_0080;
const SHORT_VECTORS: u64 = 0x0037_0000;
pub const SATURATION: u8 = 27;
const CONDITION_FLAGS: u8 = 28;

impl Instruction<'_, '_> {
    pub fn copy_flags(&mut self) -> Result {
        let status = self.code.get(FPSCR);
        for (slot, position) in FLAGS.into_iter().rev().zip(CONDITION_FLAGS..) {
            let flag = self.code.graph.bit(status, position);
            self.code.set(slot, flag);
        }
        Ok(())
    }

    pub fn read_float_status(&mut self) -> Result {
        let (others, events, graph) =
            (self.code.get(FPSCR), self.code.get(UNIT.status), &mut self.code.graph);
        let exceptions = graph.with_constant(And, 8, events, EXCEPTIONS);
        let status = graph.binary(Or, 32, others, exceptions);
        self.set_result(status)
    }

    pub fn write_float_status(&mut self) -> Result {
        let (word, graph) = (self.operand('t'), &mut self.code.graph);
        let [others, exceptions, lengths] =
            [OTHER_BITS, EXCEPTIONS, SHORT_VECTORS].map(|bits| graph.with_constant(And, 32, word, bits));
        let has_vectors = graph.binary(NotEqual, 32, lengths, Value::ZERO);
        graph.unsupported_if(has_vectors, "the short vectors of VFP");
        let control = control_word(graph, word);
        for (slot, value) in [(FPSCR, others), (UNIT.status, exceptions), (UNIT.control, control)] {
            self.code.set(slot, value);
        }
        Ok(())
    }

    /// Coprocessor 11 has the doubles, and 10 the singles.
    fn format(&self) -> Format {
        if self.encoding.word() >> 8 & 1 != 0 { Format::Double } else { Format::Single }
    }

    pub(super) fn width(&self) -> Width {
        self.format().width()
    }

    pub fn sign(&self) -> u64 {
        1 << (self.width() - 1)
    }

    fn scalar(&mut self, name: Name, width: Width) -> Value {
        self.element(0, self.first_word(name, width) / u32::from(width / 32), width)
    }

    fn set_scalar(&mut self, value: Value, width: Width) -> Result {
        self.set_element(0, self.first_word(TARGET, width) / u32::from(width / 32), width, value);
        Ok(())
    }

    fn scalars<const COUNT: usize>(&mut self, names: [Name; COUNT]) -> [Value; COUNT] {
        names.map(|name| self.scalar(name, self.width()))
    }

    fn apply(&mut self, function: Function, data: &[Value]) -> Value {
        self.code.float(UNIT, function, self.format(), data)
    }

    fn negated_if(&mut self, letter: char, value: Value) -> Value {
        let flip = if self.is_set(letter) { self.sign() } else { 0 };
        self.code.graph.with_constant(Xor, self.width(), value, flip)
    }

    pub fn move_float(&mut self, op: BinaryOp, bits: u64) -> Result {
        let [source] = self.scalars([RIGHT]);
        let value = self.code.graph.with_constant(op, self.width(), source, bits);
        self.set_scalar(value, self.width())
    }

    pub fn move_float_constant(&mut self) -> Result {
        let value = self.code.graph.constant(expand_float(self.field('i').into(), self.width()));
        self.set_scalar(value, self.width())
    }

    /// The result is negated if `o` is set.
    pub fn float_binary(&mut self, function: Function) -> Result {
        let operands = self.scalars([LEFT, RIGHT]);
        let result = self.apply(function, &operands);
        let result = self.negated_if('o', result);
        self.set_scalar(result, self.width())
    }

    pub fn square_root(&mut self) -> Result {
        let operand = self.scalars([RIGHT]);
        let root = self.apply(Function::SquareRoot, &operand);
        self.set_scalar(root, self.width())
    }

    /// Rounds twice. `o` negates the product, and `x` the addend.
    pub fn float_multiply_add(&mut self) -> Result {
        let [left, right, addend] = self.scalars([LEFT, RIGHT, TARGET]);
        let product = self.apply(Function::Multiply, &[left, right]);
        let terms = [self.negated_if('x', addend), self.negated_if('o', product)];
        let sum = self.apply(Function::Add, &terms);
        self.set_scalar(sum, self.width())
    }

    /// The same, rounded once.
    pub fn float_fused(&mut self) -> Result {
        let [left, right, addend] = self.scalars([LEFT, RIGHT, TARGET]);
        let operands = [self.negated_if('o', left), right, self.negated_if('x', addend)];
        let sum = self.apply(Function::MultiplyAdd, &operands);
        self.set_scalar(sum, self.width())
    }

    /// With zero if the form has no second register.
    pub fn compare_floats(&mut self) -> Result {
        let [left, right] = self.scalars([TARGET, RIGHT]);
        let right = if self.optional(RIGHT.0).is_some() { right } else { Value::ZERO };
        let order = self.apply(Function::Compare { is_signalling: self.is_set('s') }, &[left, right]);
        let (status, graph) = (self.code.get(FPSCR), &mut self.code.graph);
        let [is_less, is_equal, is_unordered] =
            [Order::Less, Order::Equal, Order::Unordered].map(|bit| graph.bit(order, bit as u8));
        let flags = [is_unordered, graph.not(is_less), is_equal, is_less];
        let flags = graph.join(&flags, 1);
        let status = graph.insert(status, 32, flags, CONDITION_FLAGS, 4);
        self.code.set(FPSCR, status);
        Ok(())
    }

    pub fn convert_format(&mut self) -> Result {
        let to = if self.format() == Format::Double { Format::Single } else { Format::Double };
        let operand = self.scalars([RIGHT]);
        let result = self.apply(Function::Convert(to), &operand);
        self.set_scalar(result, to.width())
    }

    /// From a half or, if `o` is set, to one. It is the upper half of a single if `x` is set.
    pub fn convert_half(&mut self) -> Result {
        refuse_alternative_half(self.code, FPSCR);
        let [target, source] = [TARGET, RIGHT].map(|name| 2 * self.first_word(name, 32) + self.field('x'));
        if self.is_set('o') {
            let single = self.scalars([RIGHT]);
            let half = self.apply(Function::Convert(Format::Half), &single);
            self.set_element(0, target, 16, half);
            return Ok(());
        }
        let half = self.element(0, source, 16);
        let single = self.code.float(UNIT, Function::Convert(Format::Single), Format::Half, &[half]);
        self.set_scalar(single, 32)
    }

    pub fn convert_from_integer(&mut self) -> Result {
        let integer = Integer { width: 32, is_signed: self.is_set('s'), fraction: 0 };
        let word = self.scalar(RIGHT, 32);
        let result = self.apply(Function::FromInteger(integer), &[word]);
        self.set_scalar(result, self.width())
    }

    /// Toward zero if `z` is set.
    pub fn convert_to_integer(&mut self) -> Result {
        let integer = Integer { width: 32, is_signed: self.is_set('s'), fraction: 0 };
        let unit = if self.is_set('z') { UNIT.rounding(Rounding::TowardZero) } else { UNIT };
        let operand = self.scalars([RIGHT]);
        let word = self.code.float(unit, Function::ToInteger(integer), self.format(), &operand);
        self.set_scalar(word, 32)
    }

    /// In place, from fixed point or, if `o` is set, to it. `i` and `y` count the bits before the point.
    pub fn convert_fixed(&mut self) -> Result {
        let width: Width = 16 << self.field('x');
        let fraction =
            width.checked_sub((self.field('i') << 1 | self.field('y')) as u8).ok_or(Unsupported)?;
        let (integer, format) = (Integer { width, is_signed: !self.is_set('u'), fraction }, self.format());
        let [operand] = self.scalars([TARGET]);
        let result = if self.is_set('o') {
            let unit = UNIT.rounding(Rounding::TowardZero);
            let fixed = self.code.float(unit, Function::ToInteger(integer), format, &[operand]);
            if integer.is_signed { self.code.graph.sign_extend(fixed, width, format.width()) } else { fixed }
        } else {
            let fixed = self.code.graph.extract(operand, 0, width);
            self.code.float(
                UNIT.rounding(Rounding::NearestEven),
                Function::FromInteger(integer),
                format,
                &[fixed],
            )
        };
        self.set_scalar(result, format.width())
    }
}
