//! Indeterminate values: what `indeterminate` does with whole bytes, and their place in a page.
//!
//! The head of one has a bit for each unknown byte, and its bits are zero in those bytes.

use std::mem::offset_of;

use surely_ir::{BinaryOp, Op, Operand, mask};

use super::frame::Held;
use super::writer::Writer;
use crate::indeterminate::{bits_of, bytes_of};
use crate::jit::assembler::Condition::{Equal, NotEqual, Overlaps};
use crate::jit::assembler::{A, Assembler, B, Binary, C, CONTEXT, Label, Mem, Native, Reg, Source, Test};
use crate::jit::context::Context;
use crate::value::tag;

/// Gathers the lowest bit of each byte in the highest byte of a product.
const GATHERER: u64 = 0x0102_0408_1020_4080;

/// The test that fails for a number or an indeterminate value.
pub(super) fn objection(value: Held) -> Test {
    const { assert!(tag::NUMBER == 0 && tag::INDETERMINATE.is_power_of_two()) };
    Overlaps.of(4, value.head(), !tag::INDETERMINATE)
}

/// Whether an operation on such values moves their bytes whole.
pub(super) fn moves_bytes(op: &Op) -> bool {
    match *op {
        Op::Extract { .. } => true,
        Op::Concat { low_width, width, .. } => (low_width | width) % 8 == 0,
        Op::Binary { op, width, right, .. } if width % 8 == 0 => match (op, right) {
            (BinaryOp::Or, _) => true,
            (BinaryOp::And, Operand::Constant(kept)) => bits_of(bytes_of(kept)) == kept,
            (BinaryOp::ShiftLeft | BinaryOp::ShiftRight, Operand::Constant(count)) => {
                count % 8 == 0 && count < 64
            }
            _ => false,
        },
        _ => false,
    }
}

/// The unknown bytes of an indeterminate value.
fn load_unknown(code: &mut Native, to: Reg, value: Held) {
    match value.head() {
        Source::Memory(head) => code.load(1, to, head.plus(4)),
        Source::Constant(head) => code.load(1, to, head >> 32),
        head => {
            code.binary(Binary::ShiftRight, 8, to, head, 32);
            code.load(1, to, to);
        }
    }
}

/// The kinds of bytes, of which those with a bit in a register are unwritten.
fn kinds_of(unknown: Reg) -> Mem {
    CONTEXT.indexed(unknown, 3).plus(offset_of!(Context, kinds_of_unknown) as i32)
}

/// Finds the unknown bytes of the result of an operation that [moves them](moves_bytes), or goes to `miss`.
pub(super) fn find_unknown(code: &mut Native, op: &Op, operands: &[Held], unknown: Reg, miss: Label) {
    for (register, &operand) in [unknown, A].into_iter().zip(operands) {
        load_unknown(code, register, operand);
        code.select(Equal.of(4, operand.head(), tag::NUMBER), register, 0, register);
    }
    let mut change = |op, right: Source| code.binary(op, 4, unknown, unknown, right);
    let bytes = |width: u8| Source::Constant((width / 8).into());
    let width = match *op {
        Op::Extract { low, width, .. } if (low | width) % 8 == 0 => {
            change(Binary::ShiftRight, bytes(low));
            width
        }
        Op::Extract { low, width, .. } => {
            code.branch(
                Overlaps.of(4, unknown, mask((low + width).div_ceil(8)) >> (low / 8) << (low / 8)),
                miss,
            );
            return code.load(4, unknown, 0);
        }
        Op::Concat { low_width, width, .. } => {
            change(Binary::ShiftLeft, bytes(low_width));
            change(Binary::Or, A.into());
            width
        }
        Op::Binary { op, width, right: Operand::Constant(number), .. } if op != BinaryOp::Or => {
            match op {
                BinaryOp::And => change(Binary::And, u64::from(bytes_of(number)).into()),
                BinaryOp::ShiftLeft => change(Binary::ShiftLeft, (number / 8).into()),
                _ => change(Binary::ShiftRight, (number / 8).into()),
            }
            width
        }
        // A bit that is set on one side would make a byte partly known.
        Op::Binary { width, .. } => {
            change(Binary::Or, A.into());
            code.binary(Binary::Multiply, 8, A, kinds_of(unknown), 0xff);
            code.binary(Binary::Or, 8, B, operands[0].bits(), operands[1].bits());
            code.branch(Overlaps.of(8, A, B), miss);
            width
        }
        _ => unreachable!("{op:?} moves no bytes"),
    };
    code.binary(Binary::And, 4, unknown, unknown, mask(width / 8));
}

/// The head of a value that has these unknown bytes, if any.
pub(super) fn make_head(code: &mut Native, to: Reg, unknown: Reg) {
    code.binary(Binary::ShiftLeft, 8, A, unknown, 32);
    code.binary(Binary::Or, 8, A, A, tag::INDETERMINATE);
    code.select(NotEqual.of(4, unknown, 0), to, A, tag::NUMBER);
}

/// Loads bytes that are not all plain into a head and bits, or goes to `miss` unless the others are unwritten.
pub(super) fn load(
    code: &mut Native,
    length: u8,
    [kinds, bytes]: [Mem; 2],
    [head, bits]: [Reg; 2],
    miss: Label,
) {
    code.load(length, C, kinds);
    code.branch(Overlaps.of(8, C, CONTEXT.at(offset_of!(Context, other_kinds))), miss);
    code.load(8, head, GATHERER);
    code.binary(Binary::Multiply, 8, head, head, C);
    code.binary(Binary::ShiftRight, 8, head, head, 56);
    code.binary(Binary::ShiftLeft, 8, head, head, 32);
    code.binary(Binary::Or, 8, head, head, tag::INDETERMINATE);
    code.binary(Binary::Multiply, 8, C, C, 0xff);
    code.binary(Binary::Xor, 8, C, C, u64::MAX);
    code.load(length, bits, bytes);
    code.binary(Binary::And, 8, bits, bits, C);
}

/// Stores an indeterminate value in a page that has kinds of its own.
pub(super) fn store(code: &mut Native, length: u8, [kinds, bytes]: [Mem; 2], value: Held) {
    code.store(length, bytes, value.bits());
    load_unknown(code, C, value);
    code.load(8, C, kinds_of(C));
    code.store(length, kinds, C);
}

/// The test that a value is indeterminate, where one may be.
pub(super) fn test(writer: &Writer<'_>, value: Held) -> Option<Test> {
    let test = Equal.of(4, value.head(), tag::INDETERMINATE);
    (writer.scope.is_indeterminate() && !value.is_address && test.outcome() != Some(false)).then_some(test)
}
