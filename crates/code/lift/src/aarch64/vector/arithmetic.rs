//! Arithmetic, logic and comparisons whose results have lanes as wide as their operands'.
//!
//! Here `o` chooses the second of two instructions: a difference for a sum, a minimum for a maximum.

use surely_ir::BinaryOp::{self, *};
use surely_ir::{UnaryOp, Width};

use super::Shape;
use super::saturate::Signs;
use crate::aarch64::Instruction;
use crate::aarch64::form::{Form, form};
use crate::graph::Value;
use crate::pcode::{Result, require};

pub const FORMS: &[Form] = &[
    form("0q0 01110 0v1 mmmmm 000111 nnnnn ddddd", "and or bic", |it| it.bitwise(And)),
    form("0q0 01110 1v1 mmmmm 000111 nnnnn ddddd", "orr or orn", |it| it.bitwise(Or)),
    form("0q1 01110 001 mmmmm 000111 nnnnn ddddd", "eor", |it| it.bitwise(Xor)),
    form("0q1 01110 011 mmmmm 000111 nnnnn ddddd", "bsl", |it| it.choose_bits(['d', 'n', 'm'])),
    form("0q1 01110 101 mmmmm 000111 nnnnn ddddd", "bit", |it| it.choose_bits(['m', 'n', 'd'])),
    form("0q1 01110 111 mmmmm 000111 nnnnn ddddd", "bif", |it| it.choose_bits(['m', 'd', 'n'])),
    form("0q1 01110 00 10000 00101 10 nnnnn ddddd", "not", |it| it.each(it.bits(), UnaryOp::Not)),
    form("0q0 01110 00 10000 00101 10 nnnnn ddddd", "cnt", |it| it.each(it.shape()?, UnaryOp::CountOnes)),
    form("0q1 k1110 zz 10000 01011 10 nnnnn ddddd", "neg", |it| it.each(it.whole_shape()?, UnaryOp::Negate)),
    form("0q0 k1110 zz 10000 01011 10 nnnnn ddddd", "abs", |it| it.absolute()),
    form("0qo k1110 zz 10000 00111 10 nnnnn ddddd", "sqabs or sqneg", |it| it.negate_saturating()),
    form("0qu k1110 zz 10000 00011 10 nnnnn ddddd", "suqadd or usqadd", |it| it.add_mixed_signs()),
    form("0qu 01110 zz 10000 00100 10 nnnnn ddddd", "cls or clz", |it| {
        it.map(it.small_shape()?, |it, width, n| it.leading(n, width, it.is_signed()))
    }),
    form("0qo k1110 zz1 mmmmm 100001 nnnnn ddddd", "add or sub", |it| {
        it.zip(it.whole_shape()?, Instruction::sum)
    }),
    form("0qu k1110 zz1 mmmmm 00o011 nnnnn ddddd", "qadd or qsub", |it| {
        it.zip(it.shape()?, |it, width, n, m| it.saturating(it.add_or_subtract(), width, [n, m], it.signs()))
    }),
    form("0qu 01110 zz1 mmmmm 000r01 nnnnn ddddd", "hadd or rhadd", |it| it.halve()),
    form("0qu 01110 zz1 mmmmm 00o001 nnnnn ddddd", "hsub", |it| it.halve()),
    form("0qu 01110 zz1 mmmmm 0110o1 nnnnn ddddd", "max or min", |it| {
        it.zip(it.small_shape()?, Instruction::extreme)
    }),
    form("0qu 01110 zz1 mmmmm 0111a1 nnnnn ddddd", "abd or aba", |it| {
        it.zip_adding(it.is_set('a'), Instruction::absolute_difference)
    }),
    form("0q0 01110 zz1 mmmmm 100111 nnnnn ddddd", "mul", |it| it.zip_adding(false, Instruction::product)),
    form("0q0 01111 zzl mmmmm 1000h0 nnnnn ddddd", "mul", |it| it.zip_adding(false, Instruction::product)),
    form("0qo 01110 zz1 mmmmm 100101 nnnnn ddddd", "mla or mls", |it| {
        it.zip_adding(true, Instruction::product)
    }),
    form("0q1 01111 zzl mmmmm 0o00h0 nnnnn ddddd", "mla or mls", |it| {
        it.zip_adding(true, Instruction::product)
    }),
    form("0q1 01110 001 mmmmm 100111 nnnnn ddddd", "pmul", |it| {
        it.zip_adding(false, |it, width, n, m| it.carryless_product(width, n, m))
    }),
    form("0qr k1110 zz1 mmmmm 101101 nnnnn ddddd", "sqdmulh or sqrdmulh", |it| it.multiply_fractions()),
    form("0q0 k1111 zzl mmmmm 110rh0 nnnnn ddddd", "sqdmulh or sqrdmulh", |it| it.multiply_fractions()),
    form("0q0 k1110 zz1 mmmmm 001101 nnnnn ddddd", "cmgt", |it| it.compare(SignedLess)),
    form("0q0 k1110 zz1 mmmmm 001111 nnnnn ddddd", "cmge", |it| it.compare(SignedLessOrEqual)),
    form("0q1 k1110 zz1 mmmmm 001101 nnnnn ddddd", "cmhi", |it| it.compare(Less)),
    form("0q1 k1110 zz1 mmmmm 001111 nnnnn ddddd", "cmhs", |it| it.compare(LessOrEqual)),
    form("0q1 k1110 zz1 mmmmm 100011 nnnnn ddddd", "cmeq", |it| it.compare(Equal)),
    form("0q0 k1110 zz1 mmmmm 100011 nnnnn ddddd", "cmtst", |it| it.test_bits()),
    form("0q0 k1110 zz 10000 01000 10 nnnnn ddddd", "cmgt", |it| it.compare_with_zero(SignedLess, false)),
    form("0q1 k1110 zz 10000 01000 10 nnnnn ddddd", "cmge", |it| {
        it.compare_with_zero(SignedLessOrEqual, false)
    }),
    form("0q0 k1110 zz 10000 01001 10 nnnnn ddddd", "cmeq", |it| it.compare_with_zero(Equal, false)),
    form("0q1 k1110 zz 10000 01001 10 nnnnn ddddd", "cmle", |it| it.compare_with_zero(SignedLess, true)),
    form("0q0 k1110 zz 10000 01010 10 nnnnn ddddd", "cmlt", |it| {
        it.compare_with_zero(SignedLessOrEqual, true)
    }),
    form("0q0 01110 zz1 mmmmm 101111 nnnnn ddddd", "addp", |it| it.pairwise(it.shape()?, Instruction::sum)),
    form("0qu 01110 zz1 mmmmm 1010o1 nnnnn ddddd", "maxp or minp", |it| {
        it.pairwise(it.small_shape()?, Instruction::extreme)
    }),
    form("010 11110 11 11000 11011 10 nnnnn ddddd", "addp", |it| {
        let halves = it.vector(it.field('n'));
        it.reduce(64, halves.into(), Instruction::sum)
    }),
    form("0q0 01110 zz 11000 11011 10 nnnnn ddddd", "addv", |it| it.across(Instruction::sum)),
    form("0qu 01110 zz 11000 o1010 10 nnnnn ddddd", "maxv or minv", |it| it.across(Instruction::extreme)),
];

impl Instruction<'_, '_> {
    /// The halves of a register, for instructions to which lanes make no difference.
    pub(super) fn bits(&self) -> Shape {
        Shape { width: 64, count: self.halves() }
    }

    /// The second operand is inverted if `v` is set.
    fn bitwise(&mut self, op: BinaryOp) -> Result {
        self.zip(self.bits(), |it, width, n, m| {
            let m = if it.is_set('v') { it.code.graph.unary(UnaryOp::Not, width, m) } else { m };
            it.binary(op, width, n, m)
        })
    }

    /// The first register says whether each bit comes from the second, or else from the third.
    fn choose_bits(&mut self, letters: [char; 3]) -> Result {
        let [conditions, thens, others] = letters.map(|letter| self.lanes(letter, self.bits()));
        let choose = |((condition, then), other)| {
            let differences = self.binary(Xor, 64, then, other);
            let changes = self.binary(And, 64, differences, condition);
            self.binary(Xor, 64, other, changes)
        };
        let halves: Vec<_> = conditions.into_iter().zip(thens).zip(others).map(choose).collect();
        self.set_lanes(64, &halves)
    }

    fn each(&mut self, shape: Shape, op: UnaryOp) -> Result {
        self.map(shape, |it, width, n| it.code.graph.unary(op, width, n))
    }

    fn absolute(&mut self) -> Result {
        self.map(self.whole_shape()?, |it, width, n| it.absolute_difference(width, n, Value::ZERO))
    }

    fn negate_saturating(&mut self) -> Result {
        self.map(self.shape()?, |it, width, n| {
            let opposite = it.saturating(Subtract, width, [Value::ZERO, n], Signs::Both);
            let negates = if it.is_set('o') { Value::ONE } else { it.code.graph.is_negative(n, width) };
            it.select(negates, opposite, n)
        })
    }

    /// Adds `n` to `d`, of which just one has a sign. Flipping its top bit moves `d` to the range of `n`.
    fn add_mixed_signs(&mut self) -> Result {
        let (shape, signs) = (self.shape()?, if self.is_set('u') { Signs::Both } else { Signs::Neither });
        self.accumulate(
            shape,
            |it| it.map(shape, |_, _, n| n),
            |it, width, d, n| {
                let moved = it.with_constant(Xor, width, d, 1 << (width - 1));
                let sum = it.saturating(Add, width, [moved, n], signs);
                it.with_constant(Xor, width, sum, 1 << (width - 1))
            },
        )
    }

    pub(super) fn sum(&mut self, width: Width, left: Value, right: Value) -> Value {
        self.binary(self.add_or_subtract(), width, left, right)
    }

    pub(super) fn product(&mut self, width: Width, left: Value, right: Value) -> Value {
        self.binary(Multiply, width, left, right)
    }

    /// Of polynomials over two elements. The right one has eight terms.
    pub(super) fn carryless_product(&mut self, width: Width, left: Value, right: Value) -> Value {
        (0..8).fold(Value::ZERO, |product, index| {
            let is_present = self.extract(right, index, 1);
            let term = self.with_constant(ShiftLeft, width, left, index.into());
            let term = self.select(is_present, term, Value::ZERO);
            self.binary(Xor, width, product, term)
        })
    }

    fn is_less(&mut self, width: Width, left: Value, right: Value) -> Value {
        self.binary(if self.is_signed() { SignedLess } else { Less }, width, left, right)
    }

    pub fn extreme(&mut self, width: Width, left: Value, right: Value) -> Value {
        let is_less = self.is_less(width, left, right);
        if self.is_set('o') { self.select(is_less, left, right) } else { self.select(is_less, right, left) }
    }

    pub(super) fn absolute_difference(&mut self, width: Width, left: Value, right: Value) -> Value {
        let is_less = self.is_less(width, left, right);
        let (up, down) =
            (self.binary(Subtract, width, right, left), self.binary(Subtract, width, left, right));
        self.select(is_less, up, down)
    }

    /// Combines small lanes of `n` and `m`, and perhaps adds the results to `d`.
    fn zip_adding(&mut self, adds: bool, compute: fn(&mut Self, Width, Value, Value) -> Value) -> Result {
        let shape = self.small_shape()?;
        if adds {
            self.accumulate(shape, |it| it.zip(shape, compute), Self::sum)
        } else {
            self.zip(shape, compute)
        }
    }

    /// Half a sum, which is rounded up if `r` is set.
    fn halve(&mut self) -> Result {
        self.zip(self.small_shape()?, |it, width, n, m| {
            let [n, m] = [n, m].map(|lane| it.extend(lane, width, 2 * width, it.is_signed()));
            let sum = it.sum(2 * width, n, m);
            let sum = it.with_constant(Add, 2 * width, sum, it.field('r').into());
            it.extract(sum, 1, width)
        })
    }

    /// The upper half of twice the product, which is rounded to the nearest if `r` is set.
    fn multiply_fractions(&mut self) -> Result {
        require(self.lane_width() > 8)?;
        self.zip(self.small_shape()?, |it, width, n, m| {
            let [n, m] = [n, m].map(|lane| it.extend(lane, width, 2 * width, true));
            let (product, count) = (it.product(2 * width, n, m), it.constant((width - 1).into()));
            let scaled = it.shift_down(2 * width, product, count, true);
            it.saturating_narrow(width, scaled, Signs::Both)
        })
    }

    /// Whether `m` stands in this relation to `n`.
    fn compare(&mut self, relation: BinaryOp) -> Result {
        self.zip(self.whole_shape()?, |it, width, n, m| {
            let holds = it.binary(relation, width, m, n);
            it.lane_mask(width, holds)
        })
    }

    /// Whether zero stands in this relation to `n`, or whether it does not.
    fn compare_with_zero(&mut self, relation: BinaryOp, is_negated: bool) -> Result {
        self.map(self.whole_shape()?, |it, width, n| {
            let holds = it.binary(relation, width, Value::ZERO, n);
            let holds = it.with_constant(Xor, 1, holds, is_negated.into());
            it.lane_mask(width, holds)
        })
    }

    fn test_bits(&mut self) -> Result {
        self.zip(self.whole_shape()?, |it, width, n, m| {
            let common = it.binary(And, width, n, m);
            let holds = it.binary(NotEqual, width, common, Value::ZERO);
            it.lane_mask(width, holds)
        })
    }

    /// The lanes of `n` for an instruction that reduces them, which needs at least four.
    pub(super) fn lanes_to_reduce(&mut self) -> Result<Vec<Value>> {
        let shape = self.shape()?;
        require(shape.count >= 4).map(|()| self.lanes('n', shape))
    }

    fn across(&mut self, compute: fn(&mut Self, Width, Value, Value) -> Value) -> Result {
        let lanes = self.lanes_to_reduce()?;
        self.reduce(self.lane_width(), lanes, compute)
    }
}
