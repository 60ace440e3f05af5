//! Arithmetic, with the rules that fold constants and turn tests of flags into comparisons.

use surely_ir::BinaryOp::{self, *};
use surely_ir::{UnaryOp, Width, mask, sign_extend};

use super::{Graph, Node, Value, natural_width};

impl Graph {
    pub fn unary(&mut self, op: UnaryOp, width: Width, from: Value) -> Value {
        match (op, self.node(from)) {
            (_, Node::Constant(number)) => self.constant(op.apply(width, number)),
            (UnaryOp::Not, Node::Unary(UnaryOp::Not, same, inner)) if same == width => inner,
            (UnaryOp::Not, Node::Binary(test, compared, left, right))
                if width == 1 && test.is_comparison() =>
            {
                self.binary(opposite(test), compared, right, left)
            }
            (UnaryOp::Not | UnaryOp::Negate, _) => self.number(Node::Unary(op, width, from), mask(width)),
            _ => self.number(Node::Unary(op, width, from), up_to(width.into())),
        }
    }

    /// The opposite of a condition.
    pub fn not(&mut self, condition: Value) -> Value {
        self.unary(UnaryOp::Not, 1, condition)
    }

    pub fn and(&mut self, left: Value, right: Value) -> Value {
        self.binary(And, 1, left, right)
    }

    pub fn or(&mut self, left: Value, right: Value) -> Value {
        self.binary(Or, 1, left, right)
    }

    pub fn xor(&mut self, left: Value, right: Value) -> Value {
        self.binary(Xor, 1, left, right)
    }

    pub fn is_zero(&mut self, value: Value, width: Width) -> Value {
        self.binary(Equal, width, value, Value::ZERO)
    }

    pub fn is_negative(&mut self, value: Value, width: Width) -> Value {
        self.binary(SignedLess, width, value, Value::ZERO)
    }

    /// The smaller of `value` and `limit`.
    pub fn at_most(&mut self, value: Value, width: Width, limit: u8) -> Value {
        let is_within = self.with_constant(Less, width, value, limit.into());
        let (within, limit) = (self.extract(value, 0, 8), self.constant(limit.into()));
        self.select(is_within, within, limit)
    }

    /// An operation whose right operand is the low `width` bits of `number`.
    pub fn with_constant(&mut self, op: BinaryOp, width: Width, left: Value, number: u64) -> Value {
        let right = self.constant(number & mask(width));
        self.binary(op, width, left, right)
    }

    pub fn binary(&mut self, op: BinaryOp, width: Width, left: Value, right: Value) -> Value {
        debug_assert!(
            self.fits(left, width) && self.fits(right, width),
            "operands of {op:?} exceed {width} bits"
        );
        let commutes = matches!(op, Add | Multiply | And | Or | Xor | Equal | NotEqual);
        let simpler = match (self.as_constant(left), self.as_constant(right)) {
            (Some(left), Some(right)) => return self.constant(op.apply(width, left, right)),
            (Some(_), None) if commutes => return self.binary(op, width, right, left),
            (None, None) if commutes && left > right => return self.binary(op, width, right, left),
            (None, Some(number)) => self.simplify_by_constant(op, width, left, number),
            _ => self.simplify(op, width, left, right),
        };
        simpler.unwrap_or_else(|| {
            let possible = self.possible_result(op, width, left, right);
            self.number(Node::Binary(op, width, left, right), possible)
        })
    }

    fn possible_result(&self, op: BinaryOp, width: Width, left: Value, right: Value) -> u64 {
        let (left_bits, right_bits) = (self.possible(left), self.possible(right));
        mask(width)
            & match (op, self.as_constant(right)) {
                _ if op.is_comparison() => 1,
                (And, _) => left_bits & right_bits,
                (Or | Xor, _) => left_bits | right_bits,
                (ShiftLeft, Some(count)) => ShiftLeft.apply(width, left_bits, count),
                (ShiftRight, _) => up_to(left_bits),
                _ => u64::MAX,
            }
    }

    /// Splits a value into another and a constant, if `op` at this width combines them.
    fn split_constant(&self, value: Value, op: BinaryOp, width: Width) -> Option<(Value, u64)> {
        match self.node(value) {
            Node::Binary(found, same, left, right) if (found, same) == (op, width) => {
                Some((left, self.as_constant(right)?))
            }
            _ => None,
        }
    }

    fn simplify_by_constant(
        &mut self,
        op: BinaryOp,
        width: Width,
        left: Value,
        number: u64,
    ) -> Option<Value> {
        let possible = self.possible(left);
        let never_negative = possible >> (width - 1) == 0;
        Some(match (op, number) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | SignedShiftRight, 0) | (Multiply, 1) => {
                left
            }
            (Multiply | Less, 0) => Value::ZERO,
            (Subtract, _) => self.with_constant(Add, width, left, number.wrapping_neg()),
            (Add, _) => match self.node(left) {
                Node::Here(distance) if width == self.address_width => {
                    self.here(distance.checked_add(sign_extend(number, width))?)
                }
                _ => {
                    let (base, first) = self.split_constant(left, Add, width)?;
                    self.with_constant(Add, width, base, first.wrapping_add(number))
                }
            },
            (Multiply, _) if possible == 1 && number == mask(width) => self.sign_extend(left, 1, width),
            (And, _) if possible & !number == 0 => left,
            // Masking the whole register saves an operation, and keeps a pointer's alignment in sight.
            (And, _) => match self.node(left) {
                Node::Extract { from, low: 0, .. } => {
                    self.with_constant(And, natural_width(self.possible(from)), from, number & possible)
                }
                _ => return None,
            },
            (Or, _) if possible & !number == 0 => self.constant(number),
            (Xor, 1) if possible == 1 => self.not(left),
            (ShiftLeft | ShiftRight, _) if number >= width.into() => Value::ZERO,
            (ShiftRight, _) => self.extract(left, number as u8, width - number as u8),
            (SignedShiftRight, _) if never_negative => self.with_constant(ShiftRight, width, left, number),
            (SignedLess, 0) if never_negative => Value::ZERO,
            (Less, _) if possible < number => Value::ONE,
            (Equal | NotEqual, _) => return self.simplify_equality(op, width, left, number),
            _ => return None,
        })
    }

    fn simplify_equality(&mut self, op: BinaryOp, width: Width, left: Value, number: u64) -> Option<Value> {
        if number & !self.possible(left) != 0 {
            return Some(self.constant((op == NotEqual).into()));
        }
        if self.fits(left, 1) {
            return Some(if (op == Equal) == (number == 1) { left } else { self.not(left) });
        }
        if let Some((base, added)) = self.split_constant(left, Add, width) {
            return Some(self.with_constant(op, width, base, number.wrapping_sub(added)));
        }
        match self.node(left) {
            Node::Binary(Subtract | Xor, same, left, right) if same == width && number == 0 => {
                Some(self.binary(op, width, left, right))
            }
            _ => None,
        }
    }

    fn simplify(&mut self, op: BinaryOp, width: Width, left: Value, right: Value) -> Option<Value> {
        if left == right {
            return match op {
                And | Or => Some(left),
                Subtract | Xor | NotEqual | Less | SignedLess => Some(Value::ZERO),
                Equal | LessOrEqual | SignedLessOrEqual => Some(Value::ONE),
                _ => None,
            };
        }
        if !(self.fits(left, 1) && self.fits(right, 1)) {
            return None;
        }
        match op {
            And | Or | Xor if width > 1 => Some(self.binary(op, 1, left, right)),
            And | Or | Xor => {
                self.merge_conditions(op, left, right).or_else(|| self.merge_conditions(op, right, left))
            }
            NotEqual => Some(self.xor(left, right)),
            Equal => {
                let different = self.xor(left, right);
                Some(self.not(different))
            }
            _ => None,
        }
    }

    fn merge_conditions(&mut self, op: BinaryOp, first: Value, second: Value) -> Option<Value> {
        let Node::Binary(inner, width, left, right) = self.node(first) else { return None };
        let (partner, merged) = match (op, inner) {
            (Xor, Xor) if left == second => return Some(right),
            (Xor, Xor) if right == second => return Some(left),
            (Or, Less) => (Equal, LessOrEqual),
            (Or, SignedLess) => (Equal, SignedLessOrEqual),
            (And, LessOrEqual) => (NotEqual, Less),
            (And, SignedLessOrEqual) => (NotEqual, SignedLess),
            _ => return None,
        };
        (self.binary(partner, width, left, right) == second).then(|| self.binary(merged, width, left, right))
    }
}

/// The comparison that holds, with the operands swapped, exactly when this one does not.
fn opposite(comparison: BinaryOp) -> BinaryOp {
    match comparison {
        Equal => NotEqual,
        NotEqual => Equal,
        Less => LessOrEqual,
        LessOrEqual => Less,
        SignedLess => SignedLessOrEqual,
        _ => SignedLess,
    }
}

/// The bits that numbers no greater than `limit` can have set.
fn up_to(limit: u64) -> u64 {
    u64::MAX.unbounded_shr(limit.leading_zeros())
}
