//! Arithmetic on general registers. Here `o` makes a sum a difference, and `s` sets the flags.

use surely_ir::BinaryOp::{self, *};
use surely_ir::{UnaryOp, Width};

use super::Instruction;
use super::flags::Flags;
use super::form::{Form, form};
use super::registers::CARRY;
use crate::arm_family;
use crate::graph::Value;
use crate::pcode::{Result, require};

const PAGE: i64 = 4096;

pub const FORMS: &[Form] = &[
    form("0 ll 10000 iiiiiiiiiiiiiiiiiii ddddd", "adr", |it| it.address()),
    form("1 ll 10000 iiiiiiiiiiiiiiiiiii ddddd", "adrp", |it| it.page_address()),
    form("x o s 100010 h iiiiiiiiiiii nnnnn ddddd", "add or sub", |it| it.add_immediate()),
    form("x o s 01011 yy 0 mmmmm kkkkkk nnnnn ddddd", "add or sub", |it| it.add_shifted()),
    form("x o s 01011 001 mmmmm yyy kkk nnnnn ddddd", "add or sub", |it| it.add_extended()),
    form("x o s 11010000 mmmmm 000000 nnnnn ddddd", "adc or sbc", |it| it.add_carrying()),
    form("x o 1 11010010 mmmmm cccc i 0 nnnnn 0 ffff", "ccmn or ccmp", |it| it.compare_if()),
    form("x v 0 11010100 mmmmm cccc 0 i nnnnn ddddd", "csel", |it| it.choose()),
    form("x 00 11011 000 mmmmm o aaaaa nnnnn ddddd", "madd or msub", |it| it.multiply_add()),
    form("1 00 11011 u01 mmmmm o aaaaa nnnnn ddddd", "maddl or msubl", |it| it.multiply_add_long()),
    form("1 00 11011 010 mmmmm 0 11111 nnnnn ddddd", "smulh", |it| it.multiply_high(SignedMultiplyHigh)),
    form("1 00 11011 110 mmmmm 0 11111 nnnnn ddddd", "umulh", |it| it.multiply_high(MultiplyHigh)),
    form("x 00 11010110 mmmmm 000010 nnnnn ddddd", "udiv", |it| it.divide(Divide)),
    form("x 00 11010110 mmmmm 000011 nnnnn ddddd", "sdiv", |it| it.divide(SignedDivide)),
];

impl Instruction<'_, '_> {
    fn relative_offset(&self) -> i64 {
        self.signed('i') << 2 | i64::from(self.field('l'))
    }

    fn address(&mut self) -> Result {
        let address = self.here(self.relative_offset());
        self.set_result(address)
    }

    /// A block does not know its place in a page. But code is mapped in whole pages, so rounding its own
    /// address down leaves a base plus a constant.
    fn page_address(&mut self) -> Result {
        let (here, offset) = (self.here(0), self.relative_offset() * PAGE);
        let page = self.with_constant(And, 64, here, -PAGE as u64);
        let address = self.code.graph.offset(page, offset);
        self.set_result(address)
    }

    pub fn add_or_subtract(&self) -> BinaryOp {
        if self.is_set('o') { Subtract } else { Add }
    }

    fn arithmetic_flags(&mut self, left: Value, right: Value) -> Flags {
        if self.is_set('o') {
            self.difference_flags(left, right, self.width())
        } else {
            self.sum_flags(left, right, Value::ZERO, self.width())
        }
    }

    fn add(&mut self, left: Value, right: Value) -> Value {
        if self.is_set('s') {
            let flags = self.arithmetic_flags(left, right);
            self.set_flags(flags);
        }
        self.binary(self.add_or_subtract(), self.width(), left, right)
    }

    /// The forms in which the stack pointer can be an operand, and the result too if no flags are set.
    fn add_to_pointer(&mut self, right: Value) -> Result {
        let base = self.base();
        let left = self.extract(base, 0, self.width());
        let sum = self.add(left, right);
        if self.is_set('s') { self.set_result(sum) } else { self.set_pointer('d', sum) }
    }

    fn add_immediate(&mut self) -> Result {
        let right = self.constant((self.field('i') << (12 * self.field('h'))).into());
        self.add_to_pointer(right)
    }

    fn add_extended(&mut self) -> Result {
        require(self.field('k') <= 4)?;
        let right = self.extended(self.field('k'), self.width());
        self.add_to_pointer(right)
    }

    /// Part of the register `m`, extended in the way that `y` says and then shifted left.
    pub fn extended(&mut self, shift: u32, width: Width) -> Value {
        let (kind, register) = (self.field('y'), self.field('m'));
        let from_width = width.min(8 << (kind & 3));
        let part = self.general(register, from_width);
        let whole = self.extend(part, from_width, width, kind & 4 != 0);
        self.with_constant(ShiftLeft, width, whole, shift.into())
    }

    fn add_shifted(&mut self) -> Result {
        require(self.field('y') != 3)?;
        let (left, right) = (self.operand('n'), self.shifted()?);
        let sum = self.add(left, right);
        self.set_result(sum)
    }

    fn add_carrying(&mut self) -> Result {
        let (left, right, carry) = (self.operand('n'), self.operand('m'), self.code.get(CARRY));
        let right = self.inverted_if('o', right);
        if self.is_set('s') {
            let flags = self.sum_flags(left, right, carry, self.width());
            self.set_flags(flags);
        }
        let sum = self.add_with_carry(left, right, carry, self.width());
        self.set_result(sum)
    }

    pub fn inverted_if(&mut self, letter: char, value: Value) -> Value {
        let width = self.width();
        if self.is_set(letter) { self.code.graph.unary(UnaryOp::Not, width, value) } else { value }
    }

    /// If `i` is set, `m` is a number and not a register.
    fn compare_if(&mut self) -> Result {
        let left = self.operand('n');
        let right = if self.is_set('i') { self.constant(self.field('m').into()) } else { self.operand('m') };
        let flags = self.arithmetic_flags(left, right);
        self.set_flags_if(flags);
        Ok(())
    }

    /// The second choice is inverted if `v` is set, and then incremented if `i` is.
    fn choose(&mut self) -> Result {
        let (holds, then, other) = (self.holds(), self.operand('n'), self.operand('m'));
        let other = self.inverted_if('v', other);
        let other = self.with_constant(Add, self.width(), other, self.field('i').into());
        let is_cset = (then, other) == (Value::ZERO, Value::ONE);
        let value = if is_cset { self.code.graph.not(holds) } else { self.select(holds, then, other) };
        self.set_result(value)
    }

    fn multiply_add(&mut self) -> Result {
        let [left, right, addend] = ['n', 'm', 'a'].map(|letter| self.operand(letter));
        let value = self.as_remainder(addend, left, right).unwrap_or_else(|| {
            let product = self.binary(Multiply, self.width(), left, right);
            self.binary(self.add_or_subtract(), self.width(), addend, product)
        });
        self.set_result(value)
    }

    /// There is no instruction for a remainder, and a solver is slow to see one in `a - a / b * b`.
    fn as_remainder(&mut self, dividend: Value, quotient: Value, divisor: Value) -> Option<Value> {
        let (_, op) = [(Divide, Remainder), (SignedDivide, SignedRemainder)]
            .into_iter()
            .find(|(op, _)| self.is_set('o') && self.quotient(*op, dividend, divisor) == quotient)?;
        Some(self.binary(op, self.width(), dividend, divisor))
    }

    fn multiply_add_long(&mut self) -> Result {
        let [left, right] = ['n', 'm'].map(|letter| {
            let factor = self.general(self.field(letter), 32);
            self.extend(factor, 32, 64, self.is_signed())
        });
        let (addend, product) = (self.general(self.field('a'), 64), self.binary(Multiply, 64, left, right));
        let value = self.binary(self.add_or_subtract(), 64, addend, product);
        self.set_result(value)
    }

    fn multiply_high(&mut self, op: BinaryOp) -> Result {
        let [left, right] = ['n', 'm'].map(|letter| self.general(self.field(letter), 64));
        let value = self.binary(op, 64, left, right);
        self.set_result(value)
    }

    fn quotient(&mut self, op: BinaryOp, dividend: Value, divisor: Value) -> Value {
        let width = self.width();
        arm_family::quotient(&mut self.code.graph, op, width, dividend, divisor)
    }

    fn divide(&mut self, op: BinaryOp) -> Result {
        let (dividend, divisor) = (self.operand('n'), self.operand('m'));
        let value = self.quotient(op, dividend, divisor);
        self.set_result(value)
    }
}
