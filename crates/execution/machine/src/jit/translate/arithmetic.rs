//! Arithmetic on numbers.

use smallvec::SmallVec;
use surely_ir::{BinaryOp, Op, Operand, Slot, UnaryOp, Width, divide_wide, mask, sign_extend};

use super::frame::Held;
use super::liveness::SlotSet;
use super::log;
use super::writer::Writer;
use crate::jit::assembler::Condition::{self, Below, Equal, NotEqual};
use crate::jit::assembler::Source::{self, Constant};
use crate::jit::assembler::{A, Assembler, B, Binary, Native, Reg, Test, Unary};

pub(super) type Operands = SmallVec<[Held; 3]>;

pub(super) fn load_operands(writer: &mut Writer<'_>, op: &Op) -> Operands {
    op.operands().map(|operand| writer.load(operand)).collect()
}

/// The size of the host's operations that a width fits in.
pub(super) fn size_for(width: Width) -> u8 {
    if width <= 32 { 4 } else { 8 }
}

/// The bytes of a width that the host can load and compare.
fn whole_bytes(width: Width) -> Option<u8> {
    matches!(width, 8 | 16 | 32 | 64).then_some(width / 8)
}

/// The result, if the operands are constant.
pub(super) fn fold(op: &Op, operands: &[Held]) -> Option<u64> {
    let at = |index: usize| operands[index].constant();
    Some(match *op {
        Op::Unary { op, width, .. } => op.apply(width, at(0)?),
        Op::Binary { op, width, .. } => op.apply(width, at(0)?, at(1)?),
        Op::Extract { low, width, .. } => at(0)? >> low & mask(width),
        Op::SignExtend { from_width, width, .. } => sign_extend(at(0)?, from_width) as u64 & mask(width),
        Op::Concat { low_width, .. } => at(0)? << low_width | at(1)?,
        Op::DivideWide { .. } => divide_wide(at(0)?, at(1)?, at(2)?),
        _ => return None,
    })
}

fn condition(op: BinaryOp) -> Option<Condition> {
    Some(match op {
        BinaryOp::Equal => Equal,
        BinaryOp::NotEqual => NotEqual,
        BinaryOp::Less => Below,
        BinaryOp::LessOrEqual => Condition::BelowOrEqual,
        BinaryOp::SignedLess => Condition::Less,
        BinaryOp::SignedLessOrEqual => Condition::LessOrEqual,
        _ => return None,
    })
}

pub(super) fn is_signed(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, SignedMultiplyHigh | SignedDivide | SignedRemainder | SignedLess | SignedLessOrEqual)
}

/// The operation as one of the host's comparisons, if it is one.
pub(super) fn as_test(op: &Op, operands: &[Held]) -> Option<Test> {
    match *op {
        Op::Binary { op, width, .. } => {
            let bytes = if is_signed(op) { whole_bytes(width)? } else { size_for(width) };
            Some(condition(op)?.of(bytes, operands[0].bits(), operands[1].bits()))
        }
        Op::Extract { low, width: 1, .. } => match whole_bytes(low + 1) {
            Some(bytes) => Some(Condition::Less.of(bytes, operands[0].bits(), 0)),
            None => Some(Condition::Overlaps.of(size_for(low + 1), operands[0].bits(), 1 << low)),
        },
        _ => None,
    }
}

/// The low bits of a word.
pub(super) fn cut(code: &mut Native, to: Reg, from: impl Into<Source>, width: Width) {
    match whole_bytes(width) {
        Some(bytes) => code.load(bytes, to, from),
        None => code.binary(Binary::And, size_for(width), to, from, mask(width)),
    }
}

/// The low bits of a word, read as two's complement.
pub(super) fn extend(code: &mut Native, to: Reg, from: impl Into<Source>, width: Width) {
    if let Some(bytes) = whole_bytes(width) {
        return code.load_signed(bytes, to, from);
    }
    code.binary(Binary::ShiftLeft, 8, to, from, u64::from(64 - width));
    code.binary(Binary::SignedShiftRight, 8, to, to, u64::from(64 - width));
}

/// Computes on the bits of the operands. It reads them all, and may retry, before it writes `to`.
pub(super) fn compute(writer: &mut Writer<'_>, op: &Op, operands: &[Held], to: Reg) {
    let (at, code) = (|index: usize| operands[index].bits(), &mut writer.code);
    match *op {
        Op::Unary { op, width, .. } => unary(code, op, width, to, at(0)),
        Op::Binary { op: kind, width, .. } => {
            log::comparison(writer, op);
            binary(writer, kind, width, to, [at(0), at(1)]);
        }
        Op::Extract { low: 0, width, .. } => cut(code, to, at(0), width),
        Op::Extract { low, width, .. } => {
            let bytes = size_for(low + width);
            code.binary(Binary::ShiftRight, bytes, to, at(0), u64::from(low));
            if low + width != 8 * bytes {
                cut(code, to, to, width);
            }
        }
        Op::SignExtend { from_width, width, .. } => {
            extend(code, to, at(0), from_width);
            cut(code, to, to, width);
        }
        Op::Concat { low_width, .. } => {
            let high = if at(1) == to.into() { A } else { to };
            code.binary(Binary::ShiftLeft, 8, high, at(0), u64::from(low_width));
            code.binary(Binary::Or, 8, to, high, at(1));
        }
        Op::DivideWide { .. } => {
            writer.retry_if(NotEqual.of(8, at(0), 0));
            binary(writer, BinaryOp::Divide, 64, to, [at(1), at(2)]);
        }
        _ => unreachable!("{op:?} is not arithmetic"),
    }
}

fn unary(code: &mut Native, op: UnaryOp, width: Width, to: Reg, from: Source) {
    let count = match op {
        UnaryOp::Not => return code.binary(Binary::Xor, size_for(width), to, from, mask(width)),
        UnaryOp::CountOnes => return code.unary(Unary::CountOnes, to, from),
        UnaryOp::Negate => {
            code.binary(Binary::Subtract, 8, A, 0, from);
            return cut(code, to, A, width);
        }
        UnaryOp::LeadingZeros => Unary::LeadingZeros,
        UnaryOp::TrailingZeros => Unary::TrailingZeros,
    };
    code.unary(count, A, from);
    if op == UnaryOp::LeadingZeros && width < 64 {
        code.binary(Binary::Subtract, 4, A, A, u64::from(64 - width));
    }
    code.select(Equal.of(8, from, 0), to, u64::from(width), A);
}

pub(super) fn binary(
    writer: &mut Writer<'_>,
    op: BinaryOp,
    width: Width,
    to: Reg,
    [left, right]: [Source; 2],
) {
    use BinaryOp::*;
    let (code, bytes, is_signed) = (&mut writer.code, size_for(width), is_signed(op));
    let simple = match op {
        And => return code.binary(Binary::And, bytes, to, left, right),
        Or => return code.binary(Binary::Or, bytes, to, left, right),
        Xor => return code.binary(Binary::Xor, bytes, to, left, right),
        ShiftLeft | ShiftRight | SignedShiftRight => return shift(code, op, width, to, left, right),
        Add => Some(Binary::Add),
        Subtract => Some(Binary::Subtract),
        Multiply => match right {
            Constant(factor) if factor.is_power_of_two() => {
                return shift(code, ShiftLeft, width, to, left, Constant(factor.ilog2().into()));
            }
            _ => Some(Binary::Multiply),
        },
        _ => None,
    };
    if let Some(simple) = simple {
        code.binary(simple, bytes, to, left, right);
        if width != 8 * bytes {
            cut(code, to, to, width);
        }
        return;
    }
    let [left, right] = [(A, left), (B, right)].map(|(scratch, operand)| match operand {
        Constant(number) if is_signed => Constant(sign_extend(number, width) as u64),
        _ if is_signed && width < 64 => {
            extend(code, scratch, operand, width);
            scratch.into()
        }
        _ => operand,
    });
    match op {
        MultiplyHigh | SignedMultiplyHigh if width == 64 => {
            code.binary(Binary::MultiplyHigh { is_signed }, 8, to, left, right);
        }
        MultiplyHigh | SignedMultiplyHigh if width <= 32 => {
            code.binary(Binary::Multiply, 8, A, left, right);
            code.binary(Binary::ShiftRight, 8, A, A, u64::from(width));
            cut(code, to, A, width);
        }
        MultiplyHigh | SignedMultiplyHigh => writer.always_retry(),
        Divide | Remainder | SignedDivide | SignedRemainder => {
            // The host would trap on 0, and on -1 if the quotient overflows.
            writer.retry_if(Condition::Equal.of(8, right, 0));
            if is_signed {
                writer.retry_if(Condition::Equal.of(8, right, u64::MAX));
            }
            let is_quotient = matches!(op, Divide | SignedDivide);
            let division =
                if is_quotient { Binary::Divide { is_signed } } else { Binary::Remainder { is_signed } };
            writer.code.binary(division, bytes, to, left, right);
            cut(&mut writer.code, to, to, width);
        }
        _ => code.truth(condition(op).expect("only comparisons are left").of(8, left, right), to),
    }
}

/// The host takes a count modulo the size, where the language shifts everything out.
fn shift(code: &mut Native, op: BinaryOp, width: Width, to: Reg, number: Source, count: Source) {
    let kind = if op == BinaryOp::ShiftLeft { Binary::ShiftLeft } else { Binary::ShiftRight };
    let mut bytes = size_for(width);
    match (op, count) {
        (BinaryOp::SignedShiftRight, Constant(count)) if width == 8 * bytes => {
            code.binary(Binary::SignedShiftRight, bytes, to, number, count.min(u64::from(width) - 1));
        }
        (BinaryOp::SignedShiftRight, _) => {
            extend(code, A, number, width);
            code.select(Below.of(8, count, 64), B, count, 63);
            code.binary(Binary::SignedShiftRight, 8, to, A, B);
            bytes = 8;
        }
        (_, Constant(count)) if count >= width.into() => return code.load(8, to, 0),
        (_, Constant(_)) => code.binary(kind, bytes, to, number, count),
        _ => {
            code.binary(kind, bytes, A, number, count);
            code.select(Below.of(8, count, u64::from(width)), to, A, 0);
        }
    }
    if op != BinaryOp::ShiftRight && width != 8 * bytes {
        cut(code, to, to, width);
    }
}

/// Two parts of a number that change places, which is how a rotation is lifted.
#[derive(Clone, Copy)]
pub(super) struct Rotation {
    to: Slot,
    from: Slot,
    width: Width,
    count: Width,
}

impl Rotation {
    /// In operations.
    pub const LENGTH: usize = 3;

    /// The one that some operations start with, after which these slots matter.
    pub fn starting(ops: &[Op], live: SlotSet) -> Option<Self> {
        let [first, second, Op::Concat { to, high, low, low_width, width: width @ (32 | 64) }, ..] = *ops
        else {
            return None;
        };
        let (Operand::Slot(high), Operand::Slot(low), Some(from)) = (high, low, first.read().next()) else {
            return None;
        };
        let count = width - low_width;
        let parts = [(high, 0, count), (low, count, low_width)].map(|(to, low, width)| Op::Extract {
            to,
            from: Operand::Slot(from),
            low,
            width,
        });
        let is_rotation = parts == [first, second] || parts == [second, first];
        let are_apart = high != low && first.written() != Some(from);
        let are_spent = [high, low].into_iter().all(|part| part == to || !live.contains(part));
        (is_rotation && are_apart && are_spent).then_some(Self { to, from, width, count })
    }

    /// Its operand is a number.
    pub fn write(self, writer: &mut Writer<'_>) {
        let (from, output) = (writer.load(Operand::Slot(self.from)), writer.output(self.to, false));
        writer.code.binary(
            Binary::RotateRight,
            self.width / 8,
            output.bits,
            from.bits(),
            u64::from(self.count),
        );
        writer.finish(Some(self.to), false);
    }
}
