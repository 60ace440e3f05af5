//! Looking an operation up in the thread's [`Memo`](crate::jit::memo::Memo).

use std::mem::offset_of;

use smallvec::SmallVec;

use super::frame::Held;
use super::writer::{Output, Writer};
use crate::jit::assembler::Condition::{Equal, NotEqual};
use crate::jit::assembler::{A, Assembler, B, Binary, CONTEXT, Label, Native, Source};
use crate::jit::context::Context;
use crate::jit::memo::{LINES, Line};
use crate::value::tag;

/// 2^64 over the golden ratio, which takes every bit of a factor to the top of the product.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Goes to `done` with the result of the current operation on one or two operands, or else retries.
pub(super) fn recall(writer: &mut Writer<'_>, operands: &[Held], output: Output, done: Label) {
    let (retry, site, missed, code) =
        (writer.retry(), writer.retry_code(), writer.code.label(), &mut writer.code);
    let bits: SmallVec<[Source; 2]> =
        operands.iter().enumerate().map(|(at, &it)| without_serial(code, it, at)).collect();
    let words = operands.iter().zip(&bits).flat_map(|(operand, &bits)| [operand.head(), bits]).enumerate();
    let words = words.filter(|(_, word)| !matches!(word, Source::Constant(_)));
    let kept = |index: usize| A.at(offset_of!(Line, operands) + 8 * index);

    code.load(8, B, MIXER);
    code.load(8, A, site.wrapping_mul(MIXER));
    for (_, word) in words.clone() {
        code.binary(Binary::Xor, 8, A, A, word);
        code.binary(Binary::Multiply, 8, A, A, B);
    }
    code.binary(Binary::ShiftRight, 8, A, A, u64::from(64 - (LINES * size_of::<Line>()).ilog2()));
    code.binary(Binary::And, 8, A, A, CONTEXT.at(offset_of!(Context, memo.last_line)));
    code.binary(Binary::Add, 8, A, A, CONTEXT.at(offset_of!(Context, memo.start)));
    code.binary(Binary::Add, 8, B, CONTEXT.at(offset_of!(Context, memo.epoch)), site);
    code.branch(NotEqual.of(8, A.at(offset_of!(Line, key)), B), missed);
    words.clone().for_each(|(index, word)| code.branch(NotEqual.of(8, kept(index), word), missed));
    let result = A.at(offset_of!(Line, result));
    output.head.into_iter().for_each(|head| code.load(8, head, result));
    code.select(
        Equal.of(4, result, tag::INSTANCE),
        output.bits,
        CONTEXT.at(offset_of!(Context, memo.serial)),
        result.plus(8),
    );
    code.jump(done);

    code.bind(missed);
    code.store(8, A.at(offset_of!(Line, key)), 0);
    words.for_each(|(index, word)| code.store(8, kept(index), word));
    code.store(8, CONTEXT.at(offset_of!(Context, memo.missed_key)), B);
    code.store(8, CONTEXT.at(offset_of!(Context, memo.missed_line)), A);
    code.jump(retry);
}

/// The bits by which an operand is looked up. The serial of an instance is put aside for the result.
fn without_serial(code: &mut Native, operand: Held, index: usize) -> Source {
    let is_other = NotEqual.of(4, operand.head(), tag::INSTANCE);
    if operand.is_address || is_other.outcome() == Some(true) {
        return operand.bits();
    }
    let (bits, done) = (CONTEXT.at(offset_of!(Context, memo.bits) + 8 * index), code.label());
    code.store(8, bits, operand.bits());
    code.branch(is_other, done);
    code.store(8, CONTEXT.at(offset_of!(Context, memo.serial)), operand.bits());
    code.store(8, bits, 0);
    code.bind(done);
    bits.into()
}
