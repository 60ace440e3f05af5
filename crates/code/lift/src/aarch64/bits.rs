//! Logic, shifts and bit fields in general registers.

use surely_ir::BinaryOp::{self, *};
use surely_ir::{UnaryOp, Width, mask};

use super::Instruction;
use super::form::{Form, form};
use crate::arm_family::replicate;
use crate::graph::{Polynomial, Value};
use crate::pcode::{Result, Unsupported, require};

pub const FORMS: &[Form] = &[
    form("x oo 100100 w rrrrrr ssssss nnnnn ddddd", "and, orr or eor", |it| it.logic_immediate()),
    form("x oo 01010 yy v mmmmm kkkkkk nnnnn ddddd", "and, orr or eor", |it| it.logic_shifted()),
    form("x 00 100101 hh iiiiiiiiiiiiiiii ddddd", "movn", |it| it.move_wide(u64::MAX)),
    form("x 10 100101 hh iiiiiiiiiiiiiiii ddddd", "movz", |it| it.move_wide(0)),
    form("x 11 100101 hh iiiiiiiiiiiiiiii ddddd", "movk", |it| it.move_keeping()),
    form("x u0 100110 w rrrrrr ssssss nnnnn ddddd", "sbfm or ubfm", |it| it.move_field()),
    form("x 01 100110 w rrrrrr ssssss nnnnn ddddd", "bfm", |it| it.insert_field()),
    form("x 00 100111 w 0 mmmmm ssssss nnnnn ddddd", "extr", |it| it.extract_from_pair()),
    form("x 00 11010110 mmmmm 0010 yy nnnnn ddddd", "lsl, lsr, asr or ror", |it| it.shift_by_register()),
    form("x 00 11010110 mmmmm 010 c zz nnnnn ddddd", "crc32", |it| it.checksum()),
    form("x 10 11010110 00000 000000 nnnnn ddddd", "rbit", |it| it.reverse(1, it.width())),
    form("x 10 11010110 00000 0000 zz nnnnn ddddd", "rev", |it| it.reverse(8, 8 << it.field('z'))),
    form("x 10 11010110 00000 00010 s nnnnn ddddd", "clz or cls", |it| it.count_leading()),
];

/// By the field `y`. The fourth kind is a rotation.
const SHIFTS: [BinaryOp; 3] = [ShiftLeft, ShiftRight, SignedShiftRight];
/// The value of `o` with which a logical instruction sets the flags.
const TEST: u32 = 3;

impl Instruction<'_, '_> {
    /// The register `m`, shifted by `k` in the way that `y` says.
    pub fn shifted(&mut self) -> Result<Value> {
        let (value, count, width) = (self.operand('m'), self.field('k') as u8, self.width());
        require(count < width)?;
        Ok(match SHIFTS.get(self.field('y') as usize) {
            Some(op) => self.with_constant(*op, width, value, count.into()),
            None => self.funnel(value, value, count),
        })
    }

    /// A register's worth of `high:low`, from bit `skip` on.
    fn funnel(&mut self, high: Value, low: Value, skip: u8) -> Value {
        if skip == 0 {
            return low;
        }
        let width = self.width();
        let (high, low) = (self.extract(high, 0, skip), self.extract(low, skip, width - skip));
        self.code.graph.concat(high, low, width - skip, width)
    }

    fn logic(&mut self, right: Value) -> Value {
        let (left, kind) = (self.operand('n'), self.field('o'));
        let result = self.binary([And, Or, Xor, And][kind as usize], self.width(), left, right);
        if kind == TEST {
            let flags = self.result_flags(result, self.width());
            self.set_flags(flags);
        }
        result
    }

    /// The constant repeats an element that has `s + 1` ones, rotated by `r`.
    fn logic_immediate(&mut self) -> Result {
        let size = self.field('w') << 6 | !self.field('s') & 0x3f;
        let element: Width = 1 << size.checked_ilog2().ok_or(Unsupported)?;
        let [last, rotation] = ['s', 'r'].map(|letter| self.field(letter) as u8 % element);
        require(element <= self.width() && last + 1 < element)?;
        let pattern = replicate(mask(last + 1), element).rotate_right(rotation.into());
        let right = self.constant(pattern & mask(self.width()));
        let result = self.logic(right);
        if self.field('o') == TEST { self.set_result(result) } else { self.set_pointer('d', result) }
    }

    fn logic_shifted(&mut self) -> Result {
        let right = self.shifted()?;
        let right = self.inverted_if('v', right);
        let result = self.logic(right);
        self.set_result(result)
    }

    fn halfword_position(&self) -> Result<u8> {
        let low = 16 * self.field('h') as u8;
        require(low < self.width()).map(|()| low)
    }

    fn move_wide(&mut self, flipped: u64) -> Result {
        let number = u64::from(self.field('i')) << self.halfword_position()?;
        let value = self.constant((number ^ flipped) & mask(self.width()));
        self.set_result(value)
    }

    fn move_keeping(&mut self) -> Result {
        let (low, width) = (self.halfword_position()?, self.width());
        let (whole, part) = (self.operand('d'), self.constant(self.field('i').into()));
        let value = self.code.graph.insert(whole, width, part, low, 16);
        self.set_result(value)
    }

    /// Where a bit field is in `n`, where it goes, and its width.
    fn bit_field(&self) -> Result<(u8, u8, Width)> {
        let (rotation, last, width) = (self.field('r') as u8, self.field('s') as u8, self.width());
        require(self.is_set('w') == self.is_set('x') && rotation.max(last) < width)?;
        Ok(if last >= rotation {
            (rotation, 0, last - rotation + 1)
        } else {
            (0, width - rotation, last + 1)
        })
    }

    fn move_field(&mut self) -> Result {
        let ((from, to, size), source, width) = (self.bit_field()?, self.operand('n'), self.width());
        let value = if to + size == width {
            self.with_constant(ShiftLeft, width, source, to.into())
        } else if from + size == width && self.is_signed() {
            self.with_constant(SignedShiftRight, width, source, from.into())
        } else {
            let field = self.extract(source, from, size);
            let field = self.extend(field, size, width, self.is_signed());
            self.with_constant(ShiftLeft, width, field, to.into())
        };
        self.set_result(value)
    }

    fn insert_field(&mut self) -> Result {
        let ((from, to, size), width) = (self.bit_field()?, self.width());
        let (source, whole) = (self.operand('n'), self.operand('d'));
        let value = match self.extract(source, from, size) {
            // A mask keeps a pointer's alignment in sight.
            Value::ZERO => self.with_constant(And, width, whole, !(mask(size) << to)),
            field => self.code.graph.insert(whole, width, field, to, size),
        };
        self.set_result(value)
    }

    fn extract_from_pair(&mut self) -> Result {
        let (high, low, skip) = (self.operand('n'), self.operand('m'), self.field('s') as u8);
        require(self.is_set('w') == self.is_set('x') && skip < self.width())?;
        let value = self.funnel(high, low, skip);
        self.set_result(value)
    }

    fn shift_by_register(&mut self) -> Result {
        let (source, width) = (self.operand('n'), self.width());
        let count = self.general(self.field('m'), width.ilog2() as u8);
        let value = if let Some(op) = SHIFTS.get(self.field('y') as usize) {
            self.binary(*op, width, source, count)
        } else {
            let whole = self.constant(width.into());
            let rest = self.binary(Subtract, width, whole, count);
            let low = self.binary(ShiftRight, width, source, count);
            let high = self.binary(ShiftLeft, width, source, rest);
            self.binary(Or, width, high, low)
        };
        self.set_result(value)
    }

    fn checksum(&mut self) -> Result {
        let size: Width = 8 << self.field('z');
        require(self.is_set('x') == (size == 64))?;
        let polynomial = if self.is_set('c') { Polynomial::Castagnoli } else { Polynomial::Ethernet };
        let (sum, data) = (self.general(self.field('n'), 32), self.general(self.field('m'), size));
        let value = self.code.graph.checksum(polynomial, sum, data, size);
        self.set_result(value)
    }

    fn reverse(&mut self, part: Width, container: Width) -> Result {
        require(container <= self.width())?;
        let source = self.operand('n');
        let value = self.reversed(source, self.width(), part, container);
        self.set_result(value)
    }

    /// Reverses the order of the parts of `part` bits within each container.
    pub fn reversed(&mut self, value: Value, width: Width, part: Width, container: Width) -> Value {
        if part >= 8 {
            let lows = (0..width).step_by(part.into());
            let parts: Vec<_> = lows.map(|low| self.extract(value, low ^ (container - part), part)).collect();
            return self.code.graph.join(&parts, part);
        }
        // Swapping neighbours in every byte at once takes a tenth of the operations.
        let bytes = self.reversed(value, width, 8, container);
        [4, 2, 1].into_iter().fold(bytes, |value, size| {
            let lower = replicate(mask(size), 2 * size);
            let up = self.with_constant(And, width, value, lower);
            let up = self.with_constant(ShiftLeft, width, up, size.into());
            let down = self.with_constant(ShiftRight, width, value, size.into());
            let down = self.with_constant(And, width, down, lower);
            self.binary(Or, width, up, down)
        })
    }

    fn count_leading(&mut self) -> Result {
        let source = self.operand('n');
        let count = self.leading(source, self.width(), self.is_set('s'));
        self.set_result(count)
    }

    /// How many zeros a number starts with, or how many copies of its sign follow the first.
    pub fn leading(&mut self, value: Value, width: Width, counts_signs: bool) -> Value {
        let graph = &mut self.code.graph;
        if !counts_signs {
            return graph.unary(UnaryOp::LeadingZeros, width, value);
        }
        let signs = graph.sign_fill(value, width);
        let differences = graph.binary(Xor, width, value, signs);
        let count = graph.unary(UnaryOp::LeadingZeros, width, differences);
        graph.with_constant(Subtract, width, count, 1)
    }
}
