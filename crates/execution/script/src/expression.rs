//! From an expression as it was written to a formula, with every width checked.

use surely_ir::{self as ir, Width, mask};
use surely_model::{BinaryOp, Expr, ExprKind, TextError, UnaryOp};

use crate::formula::{Bits, Id, Node};
use crate::names::{Compiler, MOST_BITS, Target};

type Result<T> = std::result::Result<T, TextError>;

/// What an operator on two values does with them.
enum Class {
    Arithmetic(ir::BinaryOp),
    Shift(ir::BinaryOp),
    Rotation { left: bool },
    Order { op: ir::BinaryOp, swapped: bool },
    Equality { negated: bool },
    Logical { is_and: bool },
    Concat,
}

fn class(op: BinaryOp) -> Class {
    use Class::*;
    use ir::BinaryOp as Ir;
    match op {
        BinaryOp::Add => Arithmetic(Ir::Add),
        BinaryOp::Sub => Arithmetic(Ir::Subtract),
        BinaryOp::Mul => Arithmetic(Ir::Multiply),
        BinaryOp::Div => Arithmetic(Ir::Divide),
        BinaryOp::SignedDiv => Arithmetic(Ir::SignedDivide),
        BinaryOp::Rem => Arithmetic(Ir::Remainder),
        BinaryOp::SignedRem => Arithmetic(Ir::SignedRemainder),
        BinaryOp::And => Arithmetic(Ir::And),
        BinaryOp::Or => Arithmetic(Ir::Or),
        BinaryOp::Xor => Arithmetic(Ir::Xor),
        BinaryOp::ShiftLeft => Shift(Ir::ShiftLeft),
        BinaryOp::ShiftRight => Shift(Ir::ShiftRight),
        BinaryOp::SignedShiftRight => Shift(Ir::SignedShiftRight),
        BinaryOp::RotateLeft => Rotation { left: true },
        BinaryOp::RotateRight => Rotation { left: false },
        BinaryOp::Concat => Concat,
        BinaryOp::Equal => Equality { negated: false },
        BinaryOp::NotEqual => Equality { negated: true },
        BinaryOp::Less => Order { op: Ir::Less, swapped: false },
        BinaryOp::LessOrEqual => Order { op: Ir::LessOrEqual, swapped: false },
        BinaryOp::Greater => Order { op: Ir::Less, swapped: true },
        BinaryOp::GreaterOrEqual => Order { op: Ir::LessOrEqual, swapped: true },
        BinaryOp::SignedLess => Order { op: Ir::SignedLess, swapped: false },
        BinaryOp::SignedLessOrEqual => Order { op: Ir::SignedLessOrEqual, swapped: false },
        BinaryOp::SignedGreater => Order { op: Ir::SignedLess, swapped: true },
        BinaryOp::SignedGreaterOrEqual => Order { op: Ir::SignedLessOrEqual, swapped: true },
        BinaryOp::LogicalAnd => Logical { is_and: true },
        BinaryOp::LogicalOr => Logical { is_and: false },
    }
}

/// Whether an expression takes its width from the context.
fn is_flexible(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Number { width, .. } => width.is_none(),
        ExprKind::Unary(UnaryOp::Negate | UnaryOp::Complement, value) => is_flexible(value),
        ExprKind::Choice(_, left, right) => is_flexible(left) && is_flexible(right),
        ExprKind::Binary(op, left, right) => match class(*op) {
            Class::Arithmetic(_) => is_flexible(right) && is_flexible(left),
            Class::Shift(_) | Class::Rotation { .. } => is_flexible(left),
            _ => false,
        },
        _ => false,
    }
}

pub(crate) fn bits(count: u32) -> String {
    format!("{count} bit{}", if count == 1 { "" } else { "s" })
}

fn checked_width(width: u64, at: &Expr) -> Result<u32> {
    let width = u32::try_from(width).ok().filter(|width| (1..=MOST_BITS).contains(width));
    width.ok_or_else(|| at.error(format!("a value has from 1 to {MOST_BITS} bits")))
}

/// The width of a slice of a value of `whole` bits.
fn slice_width(whole: u32, high: u32, low: u32, at: &Expr) -> Result<u32> {
    if low > high {
        Err(at.error(format!("write the higher bit first: [{low}:{high}]")))
    } else if high >= whole {
        Err(at.error(format!("there is no bit {high} in a value of {}", bits(whole))))
    } else {
        Ok(high - low + 1)
    }
}

impl Compiler<'_> {
    /// The value of an expression. If it has no width of its own, it gets `context`, or a pointer's.
    pub fn value(&mut self, expr: &Expr, context: Option<u32>) -> Result<Bits> {
        let word = self.world.width;
        match &expr.kind {
            ExprKind::Number { value, width } => {
                let width = checked_width(width.or(context).unwrap_or(word.into()).into(), expr)?;
                let own = width.min(64) as Width;
                if *value > mask(own) {
                    return Err(expr.error(format!("{value:#x} does not fit in {}", bits(width))));
                }
                let number = Bits::one(self.script.formulas.number(*value), own);
                Ok(self.script.formulas.zero_extend(number, width))
            }
            ExprKind::Bytes(bytes) => {
                checked_width(8 * bytes.len() as u64, expr)?;
                Ok(Bits(bytes.iter().map(|&byte| (self.script.formulas.number(byte.into()), 8)).collect()))
            }
            ExprKind::Name(name) => match self.named(name) {
                Some(target) => Ok(self.read(&target)),
                None => self.pointer_to(name, expr),
            },
            ExprKind::Symbol(name) => self.pointer_to(name, expr),
            ExprKind::Variable(_) | ExprKind::Memory { .. } => self.target(expr).map(|it| self.read(&it)),
            ExprKind::Unary(op, value) => self.unary(*op, value, context, expr),
            ExprKind::Binary(op, left, right) => self.binary(class(*op), left, right, context, expr),
            ExprKind::Choice(condition, then, otherwise) => {
                let condition = self.condition(condition)?;
                let (then, otherwise) = self.alike(then, otherwise, context, expr)?;
                let formulas = &mut self.script.formulas;
                let pairs = formulas.pair(&then, &otherwise).into_iter();
                let select = |(width, a, b)| (formulas.select(width, condition, a, b), width);
                Ok(Bits(pairs.map(select).collect()))
            }
            ExprKind::Slice { value, high, low } => {
                let value = self.value(value, None)?;
                let width = slice_width(value.width(), *high, *low, expr)?;
                Ok(self.script.formulas.slice(&value, *low, width))
            }
            ExprKind::Extend { value, width, signed } => self.extend(value, *width, *signed, expr),
        }
    }

    fn pointer_to(&mut self, symbol: &str, at: &Expr) -> Result<Bits> {
        let address = self.symbol(symbol, at)?;
        Ok(Bits::one(self.script.formulas.add(Node::Image(address)), self.world.width))
    }

    /// One bit, which is set unless the value is zero.
    pub fn condition(&mut self, expr: &Expr) -> Result<Id> {
        let value = self.value(expr, None)?;
        Ok(self.script.formulas.truth(&value))
    }

    pub fn address(&mut self, expr: &Expr) -> Result<Id> {
        let (value, word) = (self.value(expr, None)?, u32::from(self.world.width));
        match value.width() {
            width if width == word => Ok(self.script.formulas.join(&value).0),
            width => Err(expr.error(format!("an address has {word} bits, and this has {width}"))),
        }
    }

    /// A value that a machine can calculate with, as one piece.
    pub fn narrow(&mut self, value: &Bits, at: &Expr) -> Result<(Id, Width)> {
        match value.width() {
            ..=64 => Ok(self.script.formulas.join(value)),
            width => Err(at.error(format!("this works on at most 64 bits, not on {width}; take a slice"))),
        }
    }

    /// What an expression names, for writing.
    pub fn target(&mut self, expr: &Expr) -> Result<Target> {
        match &expr.kind {
            ExprKind::Name(name) => self.named(name).ok_or_else(|| match self.symbol(name, expr) {
                Ok(_) => expr
                    .error(format!("`{name}` is an address; to write there, use mem32[{name}] or the like")),
                Err(error) => error,
            }),
            ExprKind::Variable(name) => self.variable(name).ok_or_else(|| self.unknown(name, expr)),
            ExprKind::Memory { address, size } => {
                let width =
                    checked_width(size.map_or(self.world.width.into(), |size| 8 * u64::from(size)), expr)?;
                let address = self.address(address)?;
                Ok(self.memory(address, width / 8))
            }
            ExprKind::Slice { value, high, low } => {
                let whole = self.target(value)?;
                let width = slice_width(whole.width, *high, *low, expr)?;
                Ok(Target { low: whole.low + low, width, ..whole })
            }
            _ => Err(expr.error("only a register, an argument, a variable or memory can be assigned")),
        }
    }

    /// Two operands that must have one width.
    fn alike(&mut self, left: &Expr, right: &Expr, context: Option<u32>, at: &Expr) -> Result<(Bits, Bits)> {
        let (left, right) = if is_flexible(left) {
            let right = self.value(right, context)?;
            (self.value(left, Some(right.width()))?, right)
        } else {
            let left = self.value(left, context)?;
            let right = self.value(right, Some(left.width()))?;
            (left, right)
        };
        if left.width() != right.width() {
            let (left, right) = (bits(left.width()), right.width());
            let text = format!("one side has {left} and the other {right}; use zext, sext or a slice");
            return Err(at.error(text));
        }
        Ok((left, right))
    }

    fn unary(&mut self, op: UnaryOp, value: &Expr, context: Option<u32>, at: &Expr) -> Result<Bits> {
        let (op, (value, width)) = match op {
            UnaryOp::Not => (ir::UnaryOp::Not, (self.condition(value)?, 1)),
            UnaryOp::Negate | UnaryOp::Complement => {
                let value = self.value(value, context)?;
                let op = if op == UnaryOp::Negate { ir::UnaryOp::Negate } else { ir::UnaryOp::Not };
                (op, self.narrow(&value, at)?)
            }
        };
        Ok(Bits::one(self.script.formulas.add(Node::Unary(op, width, value)), width))
    }

    fn binary(
        &mut self,
        class: Class,
        left: &Expr,
        right: &Expr,
        context: Option<u32>,
        at: &Expr,
    ) -> Result<Bits> {
        let (result, width) = match class {
            Class::Arithmetic(op) => {
                let (left, right) = self.alike(left, right, context, at)?;
                let ((left, width), (right, _)) = (self.narrow(&left, at)?, self.narrow(&right, at)?);
                (self.script.formulas.binary(op, width, left, right), width)
            }
            Class::Order { op, swapped } => {
                let (left, right) = self.alike(left, right, None, at)?;
                let ((left, width), (right, _)) = (self.narrow(&left, at)?, self.narrow(&right, at)?);
                let (left, right) = if swapped { (right, left) } else { (left, right) };
                (self.script.formulas.binary(op, width, left, right), 1)
            }
            Class::Equality { negated } => {
                let (left, right) = self.alike(left, right, None, at)?;
                let equal = self.script.formulas.equal(&left, &right);
                (if negated { self.script.formulas.not(equal) } else { equal }, 1)
            }
            Class::Logical { is_and } => {
                let (left, right) = (self.condition(left)?, self.condition(right)?);
                let settled = self.script.formulas.number((!is_and).into());
                let (then, otherwise) = if is_and { (right, settled) } else { (settled, right) };
                (self.script.formulas.select(1, left, then, otherwise), 1)
            }
            Class::Shift(_) | Class::Rotation { .. } => {
                let (value, count) = (self.value(left, context)?, self.value(right, Some(64))?);
                let (value, count) = (self.narrow(&value, at)?, self.narrow(&count, at)?);
                let moved = match class {
                    Class::Shift(op) => self.shift(op, value, count),
                    _ => self.rotate(matches!(class, Class::Rotation { left: true }), value, count),
                };
                (moved, value.1)
            }
            Class::Concat => {
                let (high, mut low) = (self.value(left, None)?, self.value(right, None)?);
                low.0.extend(high.0);
                return checked_width(low.width().into(), at).map(|_| low);
            }
        };
        Ok(Bits::one(result, width))
    }

    fn shift(&mut self, op: ir::BinaryOp, (value, width): (Id, Width), (mut count, own): (Id, Width)) -> Id {
        let formulas = &mut self.script.formulas;
        if own > width {
            let is_short = formulas.with_number(ir::BinaryOp::Less, own, count, width.into());
            let longest = formulas.number(width.into());
            let cut = formulas.add(Node::Extract { from: count, low: 0, width });
            count = formulas.select(width, is_short, cut, longest);
        }
        formulas.binary(op, width, value, count)
    }

    fn rotate(&mut self, left: bool, value: (Id, Width), (count, _): (Id, Width)) -> Id {
        use ir::BinaryOp::{Or, Remainder, ShiftLeft, ShiftRight, Subtract};
        let (formulas, width) = (&mut self.script.formulas, value.1);
        let (forward, whole) =
            (formulas.with_number(Remainder, 64, count, width.into()), formulas.number(width.into()));
        let backward = formulas.binary(Subtract, 64, whole, forward);
        let (up, down) = if left { (forward, backward) } else { (backward, forward) };
        let (high, low) = (self.shift(ShiftLeft, value, (up, 64)), self.shift(ShiftRight, value, (down, 64)));
        self.script.formulas.binary(Or, width, high, low)
    }

    fn extend(&mut self, value: &Expr, width: u32, signed: bool, at: &Expr) -> Result<Bits> {
        let width = checked_width(width.into(), at)?;
        let value = self.value(value, Some(width))?;
        if value.width() > width {
            return Err(at.error(format!("this has {} already; take a slice", bits(value.width()))));
        }
        let extended = self.script.formulas.zero_extend(value.clone(), width);
        if !signed || value.width() == width {
            return Ok(extended);
        }
        let ((_, width), (from, from_width)) = (self.narrow(&extended, at)?, self.narrow(&value, at)?);
        Ok(Bits::one(self.script.formulas.add(Node::SignExtend { from, from_width, width }), width))
    }
}
