//! Floating point on one number. These forms fill the gaps of the vector ones, and so must come first.

use surely_ir::BinaryOp::{And, NotEqual};
use surely_ir::float::Function::*;
use surely_ir::float::{Format, Integer, Order};

use super::{AWAY, Direction, TOWARD_ZERO};
use crate::aarch64::Instruction;
use crate::aarch64::flags::Flags;
use crate::aarch64::form::{Form, form, unsupported};
use crate::arm_family::expand_float;
use crate::graph::Value;
use crate::pcode::{Result, Unsupported, require};

pub const FORMS: &[Form] = &[
    form("000 11110 0p1 000000 10000 nnnnn ddddd", "fmov", |it| it.map(it.float_shape()?, |_, _, n| n)),
    form("000 11110 0p1 iiiiiiii 100 00000 ddddd", "fmov", |it| it.move_float_immediate()),
    form("000 11110 0p1 mmmmm cccc 11 nnnnn ddddd", "fcsel", |it| it.choose_float()),
    form("000 11110 0p1 000001 10000 nnnnn ddddd", "fabs", |it| it.float_absolute()),
    form("000 11110 0p1 000010 10000 nnnnn ddddd", "fneg", |it| it.float_negate()),
    form("000 11110 0p1 000011 10000 nnnnn ddddd", "fsqrt", |it| it.float_unary(SquareRoot, None)),
    form("000 11110 ff1 0001gg 10000 nnnnn ddddd", "fcvt", |it| it.convert_scalar()),
    form("000 11110 0p1 0010rs 10000 nnnnn ddddd", "frint", |it| it.round(it.direction())),
    form("000 11110 0p1 001100 10000 nnnnn ddddd", "frinta", |it| it.round(AWAY)),
    form("000 11110 0p1 00111i 10000 nnnnn ddddd", "frintx or frinti", |it| it.round(None)),
    form("000 11110 0p1 mmmmm v000 10 nnnnn ddddd", "fmul or fnmul", |it| it.multiply_floats()),
    form("000 11110 0p1 mmmmm 0001 10 nnnnn ddddd", "fdiv", |it| it.float_binary(Divide)),
    form("000 11110 0p1 mmmmm 0010 10 nnnnn ddddd", "fadd", |it| it.float_binary(Add)),
    form("000 11110 0p1 mmmmm 0011 10 nnnnn ddddd", "fsub", |it| it.float_binary(Subtract)),
    form("000 11110 0p1 mmmmm 01bo 10 nnnnn ddddd", "fmax or fmin", |it| {
        it.float_binary(it.extremum(it.is_set('b')))
    }),
    form("000 11111 0pv mmmmm o aaaaa nnnnn ddddd", "fmadd", |it| it.fuse()),
    form("000 11110 0p1 mmmmm 001000 nnnnn e0000", "fcmp", |it| it.compare_floats()),
    form("000 11110 0p1 00000 001000 nnnnn e1000", "fcmp", |it| it.compare_floats()),
    form("000 11110 0p1 mmmmm cccc 01 nnnnn e ffff", "fccmp", |it| it.compare_floats_if()),
    form("x00 11110 0p1 rs 00u 000000 nnnnn ddddd", "fcvt", |it| it.convert_to_general(it.direction())),
    form("x00 11110 0p1 00 10u 000000 nnnnn ddddd", "fcvta", |it| it.convert_to_general(AWAY)),
    form("x00 11110 0p0 11 00u iiiiii nnnnn ddddd", "fcvtz", |it| it.convert_to_general(TOWARD_ZERO)),
    form("x00 11110 0p1 00 01u 000000 nnnnn ddddd", "cvtf", |it| it.convert_from_general()),
    form("x00 11110 0p0 00 01u iiiiii nnnnn ddddd", "cvtf", |it| it.convert_from_general()),
    unsupported(".00 1111. 11. ..... ...... ..... .....", "half-precision arithmetic"),
];

impl Instruction<'_, '_> {
    /// Zero if the form lacks the register.
    fn float_operand(&mut self, letter: char) -> Value {
        if self.has(letter) { self.lane(self.field(letter), self.format().width(), 0) } else { Value::ZERO }
    }

    fn set_float(&mut self, value: Value) -> Result {
        self.set_lanes(64, &[value])
    }

    fn move_float_immediate(&mut self) -> Result {
        let value = self.constant(expand_float(self.field('i').into(), self.format().width()));
        self.set_float(value)
    }

    fn choose_float(&mut self) -> Result {
        let holds = self.holds();
        self.zip(self.float_shape()?, |it, _, n, m| it.select(holds, n, m))
    }

    /// From the format `f` to the format `g`.
    fn convert_scalar(&mut self) -> Result {
        let formats = [Some(Format::Single), Some(Format::Double), None, Some(Format::Half)];
        let [Some(from), Some(to)] = ['f', 'g'].map(|letter| formats[self.field(letter) as usize]) else {
            return Err(Unsupported);
        };
        require(from != to)?;
        let value = self.lane(self.field('n'), from.width(), 0);
        let value = self.convert(value, from, to);
        self.set_float(value)
    }

    fn multiply_floats(&mut self) -> Result {
        self.zip(self.float_shape()?, |it, _, n, m| {
            let product = it.compute(Multiply, &[n, m]);
            it.negated_if(it.is_set('v'), product)
        })
    }

    /// `a + n * m`, in which `o` negates the product and `v` both terms.
    fn fuse(&mut self) -> Result {
        let [left, right, addend] = ['n', 'm', 'a'].map(|letter| self.float_operand(letter));
        let left = self.negated_if(self.is_set('o') != self.is_set('v'), left);
        let addend = self.negated_if(self.is_set('v'), addend);
        let value = self.compute(MultiplyAdd, &[left, right, addend]);
        self.set_float(value)
    }

    /// Quiet NaNs are invalid too if `e` is set. Zeros, which raise nothing, stand in unless `is_active`.
    fn order_flags(&mut self, is_active: Value) -> Flags {
        let operands = ['n', 'm'].map(|letter| {
            let operand = self.float_operand(letter);
            self.select(is_active, operand, Value::ZERO)
        });
        let order = self.compute(Compare { is_signalling: self.is_set('e') }, &operands);
        let [negative, zero] = [Order::Less, Order::Equal].map(|bit| self.extract(order, bit as u8, 1));
        let below = self.with_constant(And, 8, order, 1 << Order::Less as u8 | 1 << Order::Unordered as u8);
        let is_less = self.binary(NotEqual, 8, below, Value::ZERO);
        Flags { negative, zero, carry: self.code.graph.not(negative), is_less }
    }

    fn compare_floats(&mut self) -> Result {
        let flags = self.order_flags(Value::ONE);
        self.set_flags(flags);
        Ok(())
    }

    fn compare_floats_if(&mut self) -> Result {
        let holds = self.holds();
        let flags = self.order_flags(holds);
        self.set_flags_if(flags);
        Ok(())
    }

    /// If there is an `i`, all but that many of 64 bits are after the point.
    fn general_integer(&self) -> Result<Integer> {
        let fraction = if self.has('i') { 64 - self.field('i') as u8 } else { 0 };
        require(fraction <= self.width()).map(|()| self.integer(self.width(), fraction))
    }

    fn convert_to_general(&mut self, direction: Direction) -> Result {
        let (integer, operand) = (self.general_integer()?, self.float_operand('n'));
        let value = self.compute_rounding(ToInteger(integer), direction, &[operand]);
        self.set_result(value)
    }

    fn convert_from_general(&mut self) -> Result {
        let (integer, operand) = (self.general_integer()?, self.operand('n'));
        let value = self.compute(FromInteger(integer), &[operand]);
        self.set_float(value)
    }
}
