//! Arithmetic on values: on numbers and pointers where it can be, on terms where it must.

use std::cmp::Ordering;

use surely_ir::{BinaryOp, UnaryOp, Width, mask, sign_extend};
use surely_term::Term;

use crate::Value::{Number, Pointer};
use crate::context::memo::Operation;
use crate::shadow::SCALE;
use crate::{Address, Base, Value, World, indeterminate};

impl World {
    /// Applies an operation to one value.
    #[inline]
    pub fn unary(&self, op: UnaryOp, width: Width, value: Value) -> Value {
        if let Number(number) = value {
            return Number(op.apply(width, number));
        }
        self.on_instance([value], |[template]| self.term_unary(op, width, template))
            .unwrap_or_else(|| self.term_unary(op, width, value))
    }

    fn term_unary(&self, op: UnaryOp, width: Width, value: Value) -> Value {
        let (terms, term) = (&self.terms, self.term(value, width));
        self.value(match op {
            UnaryOp::Not => terms.not(term),
            UnaryOp::Negate => terms.neg(term),
            UnaryOp::CountOnes => terms.count_ones(term),
            UnaryOp::LeadingZeros => terms.leading_zeros(term),
            UnaryOp::TrailingZeros => terms.trailing_zeros(term),
        })
    }

    /// Applies an operation to two values.
    #[inline(always)]
    pub fn binary(&self, op: BinaryOp, width: Width, left: Value, right: Value) -> Value {
        match (left, right) {
            (Number(left), Number(right)) => Number(op.apply(width, left, right)),
            (Pointer(base, offset), Number(step)) if op == BinaryOp::Add && width == self.width => {
                Pointer(base, offset.wrapping_add(step) & mask(width))
            }
            _ => self.symbolic_binary(op, width, left, right),
        }
    }

    /// The same, for values as wide as an address.
    #[inline(always)]
    pub(crate) fn on_words(&self, left: Value, op: BinaryOp, right: Value) -> Value {
        self.binary(op, self.width, left, right)
    }

    /// The address `distance` bytes from `address`.
    #[inline(always)]
    pub fn offset(&self, address: Value, distance: i64) -> Value {
        self.binary(BinaryOp::Add, self.width, address, Number(distance as u64 & mask(self.width)))
    }

    #[inline(never)]
    fn symbolic_binary(&self, op: BinaryOp, width: Width, left: Value, right: Value) -> Value {
        if width == self.width
            && let (Some(left), Some(right)) = (left.as_address(), right.as_address())
            && let Some(result) = self.pointer_binary(op, left, right)
        {
            return result;
        }
        if indeterminate::is_among(&[left, right]) {
            return indeterminate::binary(self, op, width, left, right);
        }
        let on_terms = |[left, right]: [Value; 2]| {
            self.memo.recall(Operation::Binary(op, width, left, right), || {
                self.term_binary(op, width, left, right)
            })
        };
        self.on_instance([left, right], on_terms).unwrap_or_else(|| on_terms([left, right]))
    }

    fn term_binary(&self, op: BinaryOp, width: Width, left: Value, right: Value) -> Value {
        let (terms, left, right) = (&self.terms, self.term(left, width), self.term(right, width));
        self.value(match op {
            BinaryOp::Add => terms.add(left, right),
            BinaryOp::Subtract => terms.sub(left, right),
            BinaryOp::Multiply => terms.mul(left, right),
            BinaryOp::MultiplyHigh => terms.mul_high(left, right),
            BinaryOp::SignedMultiplyHigh => terms.signed_mul_high(left, right),
            BinaryOp::Divide => terms.udiv(left, right),
            BinaryOp::SignedDivide => terms.sdiv(left, right),
            BinaryOp::Remainder => terms.urem(left, right),
            BinaryOp::SignedRemainder => terms.srem(left, right),
            BinaryOp::And => self.round_down(left, right).unwrap_or_else(|| terms.and(left, right)),
            BinaryOp::Or => terms.or(left, right),
            BinaryOp::Xor => terms.xor(left, right),
            BinaryOp::ShiftLeft => terms.shl(left, right),
            BinaryOp::ShiftRight => match self.bases.shifts() {
                Some(shifts) if width == self.width && terms.as_constant(right) == Some(SCALE) => {
                    shifts.shift(terms, left)
                }
                _ => terms.lshr(left, right),
            },
            BinaryOp::SignedShiftRight => terms.ashr(left, right),
            BinaryOp::Equal => terms.eq(left, right),
            BinaryOp::NotEqual => terms.ne(left, right),
            BinaryOp::Less => terms.ult(left, right),
            BinaryOp::LessOrEqual => terms.ule(left, right),
            BinaryOp::SignedLess => terms.slt(left, right),
            BinaryOp::SignedLessOrEqual => terms.sle(left, right),
        })
    }

    /// Writes `address & -64` as `address - address % 64`, which keeps the base in sight.
    fn round_down(&self, address: Term, high_bits: Term) -> Option<Term> {
        let high_bits =
            self.terms.as_constant(high_bits).filter(|_| self.terms.width(address) == self.width)?;
        let dropped = high_bits.trailing_zeros() as Width;
        let rounds = (1..self.width / 2).contains(&dropped) && high_bits | mask(dropped) == mask(self.width);
        (rounds && self.split(self.value(address)).0 != Base::ABSOLUTE).then(|| {
            let excess = self.terms.zero_extend(self.terms.extract(address, 0, dropped), self.width);
            self.terms.sub(address, excess)
        })
    }

    /// The result, if the bases' windows, alignments and order settle it.
    fn pointer_binary(&self, op: BinaryOp, left: Address, right: Address) -> Option<Value> {
        use BinaryOp::*;
        let offsets = op.apply(self.width, left.offset, right.offset);
        let at = |base| Some(Address { base, offset: offsets }.into());
        if op.is_comparison() {
            let signed = matches!(op, SignedLess | SignedLessOrEqual);
            return Some(Value::from(match op {
                Equal | NotEqual if left.base == right.base => offsets == 1,
                Equal => self.order(left, right, false)?.is_eq(),
                NotEqual => self.order(left, right, false)?.is_ne(),
                Less | SignedLess => self.order(left, right, signed)?.is_lt(),
                _ => self.order(left, right, signed)?.is_le(),
            }));
        }
        if left.base == right.base {
            return (op == Subtract).then_some(Number(offsets));
        }
        let (base, number) = match (left.base, right.base) {
            (_, Base::ABSOLUTE) if op == ShiftRight && right.offset == SCALE => {
                return self.shift_pointer(left);
            }
            (base, Base::ABSOLUTE) => (base, right.offset),
            (Base::ABSOLUTE, base) if op != Subtract => (base, left.offset),
            _ => return None,
        };
        let aligned_bits = self.aligned_bits(base);
        match op {
            Add | Subtract => at(base),
            And if number | aligned_bits == mask(self.width) => at(base),
            And if number <= aligned_bits => Some(Number(offsets)),
            Or | Xor if number <= aligned_bits => at(base),
            _ => None,
        }
    }

    /// The low bits that are zero in the base, as a mask.
    pub(crate) fn aligned_bits(&self, base: Base) -> u64 {
        let window = self.bases.outline(base).window;
        let is_fixed = window.low == window.high;
        let zeros = if is_fixed { window.low.trailing_zeros().min(63) } else { window.alignment.into() };
        (1 << zeros) - 1
    }

    /// How two addresses compare, if they do so alike in every run.
    fn order(&self, left: Address, right: Address, signed: bool) -> Option<Ordering> {
        let ((left_low, left_high), (right_low, right_high)) = (self.span(left)?, self.span(right)?);
        let sign = |address: u64| address >> (self.width - 1);
        if signed && sign(left_low.min(right_low)) != sign(left_high.max(right_high)) {
            return None;
        }
        let is_ranked_below = |low: Address, high: Address| {
            let is_inside = |it: Address| {
                self.bases.outline(it.base).exact_extent.is_none() && it.offset < self.bases.extent(it.base)
            };
            self.bases.outline(low.base).is_below(self.bases.outline(high.base))
                && is_inside(low)
                && is_inside(high)
        };
        if left.base == right.base {
            Some(left_low.cmp(&right_low))
        } else if left_high < right_low || is_ranked_below(left, right) {
            Some(Ordering::Less)
        } else if right_high < left_low || is_ranked_below(right, left) {
            Some(Ordering::Greater)
        } else {
            None
        }
    }

    /// The least and the greatest number that an address can be, unless it may wrap around.
    fn span(&self, address: Address) -> Option<(u64, u64)> {
        let window = self.bases.outline(address.base).window;
        let [low, high] =
            [window.low, window.high].map(|base| base.wrapping_add(address.offset) & mask(self.width));
        (low <= high).then_some((low, high))
    }

    /// `width` bits of a value, starting at bit `low`.
    #[inline(always)]
    pub fn extract(&self, value: Value, low: u8, width: Width) -> Value {
        match value {
            Number(number) => Number(number >> low & mask(width)),
            _ => self.symbolic_extract(value, low, width),
        }
    }

    #[inline(never)]
    fn symbolic_extract(&self, value: Value, low: u8, width: Width) -> Value {
        match value {
            Pointer(..) if low == 0 && width >= self.width => value,
            Pointer(base, offset) if mask(low + width) <= self.aligned_bits(base) => {
                Number(offset >> low & mask(width))
            }
            Pointer(..) | Value::Term(_) if self.shifts_to_shadow(low, width) => {
                self.on_words(value, BinaryOp::ShiftRight, Number(SCALE))
            }
            Value::Indeterminate { .. } => indeterminate::extract(self, value, low, width),
            Value::Instance { template, serial } => {
                self.instance(self.extract(Value::Term(template), low, width), serial)
            }
            Value::Term(term) if low == 0 && self.terms.width(term) <= width => self.value(term),
            _ => self.memo.recall(Operation::Extract(value, low, width), || {
                let term = self.narrowest_term(value, 64);
                match self.terms.width(term).saturating_sub(low).min(width) {
                    0 => Number(0),
                    present => self.value(self.terms.extract(term, low, present)),
                }
            }),
        }
    }

    /// Widens a two's complement value.
    #[inline]
    pub fn sign_extend(&self, value: Value, from_width: Width, width: Width) -> Value {
        match value {
            Number(number) => Number(sign_extend(number, from_width) as u64 & mask(width)),
            Value::Indeterminate { .. } => {
                self.sign_extend(indeterminate::named(self, value), from_width, width)
            }
            Value::Instance { template, serial } => {
                self.instance(self.sign_extend(Value::Term(template), from_width, width), serial)
            }
            _ => self.memo.recall(Operation::SignExtend(value, from_width, width), || {
                self.value(self.terms.sign_extend(self.term(value, from_width), width))
            }),
        }
    }

    /// `high << low_width | low`, which has `width` bits in all.
    #[inline]
    pub fn concat(&self, high: Value, low: Value, low_width: Width, width: Width) -> Value {
        match (high, low) {
            (Number(high), Number(low)) => Number(high << low_width | low),
            (Number(0), _) => low,
            _ if indeterminate::is_among(&[high, low]) => {
                indeterminate::concat(self, high, low, low_width, width)
            }
            _ => {
                let on_terms = |[high, low]: [Value; 2]| {
                    self.memo.recall(Operation::Concat(high, low, low_width, width), || {
                        self.value(
                            self.terms.concat(self.term(high, width - low_width), self.term(low, low_width)),
                        )
                    })
                };
                self.on_instance([high, low], on_terms).unwrap_or_else(|| on_terms([high, low]))
            }
        }
    }

    /// One of two values. Pointers into one region stay pointers into it.
    #[inline]
    pub fn select(&self, width: Width, condition: Value, then: Value, otherwise: Value) -> Value {
        match condition {
            Number(0) => otherwise,
            Number(_) => then,
            _ if then == otherwise => then,
            _ => self.choose(width, &[then, otherwise], |arms| {
                self.terms.ite(self.term(condition, 1), arms[0], arms[1])
            }),
        }
    }

    /// Lets `pick` choose among the values or, if they share a base, among their offsets.
    pub(crate) fn choose(&self, width: Width, values: &[Value], pick: impl FnOnce(&[Term]) -> Term) -> Value {
        let base = if width == self.width { self.split(values[0]).0 } else { Base::ABSOLUTE };
        let offset = |value: &Value| Some(self.split(*value)).filter(|it| it.0 == base).map(|it| it.1);
        if base != Base::ABSOLUTE
            && let Some(offsets) = values.iter().map(offset).collect::<Option<Vec<Value>>>()
        {
            let offsets: Vec<Term> = offsets.into_iter().map(|offset| self.term(offset, width)).collect();
            return self.value(self.terms.add(self.bases.term(base), pick(&offsets)));
        }
        self.value(pick(&values.iter().map(|&value| self.term(value, width)).collect::<Vec<Term>>()))
    }

    /// The quotient of the 128-bit `high:low`, where `high < divisor`.
    pub(crate) fn divide_wide(&self, high: Value, low: Value, divisor: Value) -> Value {
        match (high, low, divisor) {
            (Number(high), Number(low), Number(divisor)) => {
                Number(surely_ir::divide_wide(high, low, divisor))
            }
            (Number(0), ..) => self.binary(BinaryOp::Divide, 64, low, divisor),
            _ => {
                // Terms have at most 64 bits, so this is long division, one bit at a time.
                let terms = &self.terms;
                let [mut rest, low, divisor] = [high, low, divisor].map(|value| self.term(value, 64));
                let digits = (0..64).rev().map(|bit| {
                    let doubled = terms.concat(terms.extract(rest, 0, 63), terms.extract(low, bit, 1));
                    let fits = terms.or(terms.extract(rest, 63, 1), terms.ule(divisor, doubled));
                    rest = terms.ite(fits, terms.sub(doubled, divisor), doubled);
                    fits
                });
                digits.reduce(|high, low| terms.concat(high, low)).map_or(Number(0), |it| self.value(it))
            }
        }
    }
}
