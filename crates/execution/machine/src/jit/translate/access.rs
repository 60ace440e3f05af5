//! Loads and stores: those that `Page::read_simple` and `Page::write_simple` can make in a cached page.

use std::mem::offset_of;

use surely_ir::{Operand, Slot, mask};

use super::frame::{BITS, HEAD, Held};
use super::partial;
use super::writer::Writer;
use crate::jit::assembler::Condition::{AboveOrEqual, Equal, NotEqual, Overlaps};
use crate::jit::assembler::Source::{self, Constant};
use crate::jit::assembler::{A, Assembler, B, Binary, C, CONTEXT, Label, Mem, Native, Reg, Test};
use crate::jit::context::Context;
use crate::jit::site::{Doubt, Word};
use crate::memory::{SPREAD, View};
use crate::value::tag;
use crate::{PAGE, Value};

/// How far apart the views of consecutive bases are, in bytes. No table of views is 2 GB long.
const BASE_STRIDE: u64 = (SPREAD as u64).wrapping_mul(size_of::<View>() as u64) & mask(31);
const PAGES_TO_VIEWS: u64 = (PAGE.ilog2() - size_of::<View>().ilog2()) as u64;

/// Finds in [`A`] the view of some bytes at an address, and in [`B`] the last one's place in its page, or goes to
/// `miss`. The view's field at `limit` bounds them.
///
/// The view is that of the first byte's line, and starts at or before the last byte. Two pages in a row never
/// share a line, so its page has the first byte too, though a narrowed view may start after that.
pub(super) fn locate(
    writer: &mut Writer<'_>,
    address: Held,
    (displacement, length): (i32, u8),
    limit: usize,
    miss: Label,
) {
    let (word, width, code) = (writer.word(), writer.world.width, &mut writer.code);
    let [first, last] =
        [0, length - 1].map(|more| (i64::from(displacement) + i64::from(more)) as u64 & mask(width));
    let spread = match address.head() {
        Constant(head) => Constant((head >> 32).wrapping_mul(BASE_STRIDE) & mask(31)),
        Source::Memory(head) => {
            code.binary(Binary::Multiply, 4, B, head.plus(4), BASE_STRIDE);
            B.into()
        }
        head => {
            code.binary(Binary::Multiply, 8, B, head, BASE_STRIDE);
            code.binary(Binary::ShiftRight, 8, B, B, 32);
            B.into()
        }
    };
    match (address.bits(), spread) {
        (Constant(offset), Constant(spread)) => {
            code.load(
                4,
                A,
                ((offset.wrapping_add(first) & mask(width)) >> PAGES_TO_VIEWS).wrapping_add(spread),
            );
        }
        (offset, _) => {
            code.binary(Binary::Add, word, A, offset, first);
            code.binary(Binary::ShiftRight, 8, A, A, PAGES_TO_VIEWS);
            if spread != Constant(0) {
                code.binary(Binary::Add, 4, A, A, spread);
            }
        }
    }
    code.binary(Binary::And, 8, A, A, CONTEXT.at(offset_of!(Context, last_view)));
    code.binary(Binary::Add, 8, A, A, CONTEXT.at(offset_of!(Context, views)));
    let is_another = match address.head() {
        Constant(head) if head as u32 <= tag::POINTER as u32 => {
            NotEqual.of(4, A.at(offset_of!(View, head) + 4), head >> 32)
        }
        head => NotEqual.of(8, A.at(offset_of!(View, head)), head),
    };
    code.branch(is_another, miss);
    match address.bits() {
        Constant(offset) => code.load(word, B, offset.wrapping_add(last)),
        offset => code.binary(Binary::Add, word, B, offset, last),
    }
    code.binary(Binary::Subtract, 8, B, B, A.at(offset_of!(View, start)));
    code.branch(AboveOrEqual.of(8, B, A.at(limit)), miss);
}

/// The address operand of the current access, after the guards that its kind is worth.
pub(super) fn guess_address(writer: &mut Writer<'_>, address: Operand) {
    if writer.seen(Doubt::Kind).is_some_and(|seen| seen.operands[0].as_number().is_some()) {
        writer.require_number(address, Some(Doubt::Kind));
    } else {
        writer.fixed_base(address, 0);
    }
}

/// The same address, with no padding in its head if it may be a number. No view would have such a head.
fn without_padding(writer: &mut Writer<'_>, address: Held) -> Held {
    if writer.seen(Doubt::Kind).is_some() || matches!(address.head(), Constant(_)) {
        return address;
    }
    let head = writer.frame.allocate(&mut writer.code);
    writer.code.select(Equal.of(4, address.head(), tag::NUMBER), head, tag::NUMBER, address.head());
    Held { words: [Word::Register(head), address.words[BITS]], ..address }
}

/// The bytes that end at [`B`], in an array.
fn element(array: Reg, length: u8) -> Mem {
    array.indexed(B, 0).plus(1 - i32::from(length))
}

/// The kinds of the bytes that end at [`B`], and those bytes. It leaves [`C`] free.
fn kinds_and_bytes(code: &mut Native, length: u8) -> [Mem; 2] {
    code.binary(Binary::Add, 8, C, B, A.at(offset_of!(View, kinds)));
    code.binary(Binary::Add, 8, B, B, A.at(offset_of!(View, bytes)));
    code.load(8, A, C);
    [A, B].map(|last| last.at(0).plus(1 - i32::from(length)))
}

/// The value for the word that ends at [`B`], after loading the array of them into [`C`] or retrying.
fn value_at(writer: &mut Writer<'_>, address: Held, displacement: i32) -> Mem {
    let word = i32::from(writer.word());
    let mut offset = address.bits();
    if displacement % word != 0 {
        writer.code.binary(Binary::Add, 4, C, B, 1);
        offset = C.into();
    }
    writer.retry_if(Overlaps.of(4, offset, word as u64 - 1));
    writer.code.load(8, C, A.at(offset_of!(View, words)));
    writer.retry_if(Equal.of(8, C, 0));
    let scale = size_of::<Value>() as i32 / word;
    C.indexed(B, scale.ilog2() as u8).plus(scale * (1 - word))
}

/// Writes code for a number and code for any other value, the likelier in line.
pub(super) fn either(
    writer: &mut Writer<'_>,
    is_number: Test,
    expects_number: bool,
    write: impl Fn(&mut Writer<'_>, bool),
) {
    if let Some(is_number) = is_number.outcome() {
        return write(writer, is_number);
    }
    let [other, done] = [(); 2].map(|()| writer.code.label());
    writer.code.branch(if expects_number { !is_number } else { is_number }, other);
    write(writer, expects_number);
    writer.code.bind(done);
    writer.cold(|writer| {
        writer.code.bind(other);
        write(writer, !expects_number);
        writer.code.jump(done);
    });
}

pub(super) fn load(writer: &mut Writer<'_>, to: Slot, length: u8, from: Operand, displacement: i32) {
    guess_address(writer, from);
    let address = writer.load(from);
    let canonical = without_padding(writer, address);
    let expects_number = writer.hint().is_none_or(|seen| matches!(seen.result, Some(Value::Number(_))));
    let output = writer.output(to, !expects_number || writer.seen(Doubt::Kind).is_none());
    let retry = writer.retry();
    locate(writer, canonical, (displacement, length), offset_of!(View, readable), retry);
    writer.code.load(8, C, A.at(offset_of!(View, kinds)));
    let is_plain = Equal.of(length, element(C, length), 0);
    let load_number = |Writer { code, .. }: &mut Writer<'_>| {
        code.load(8, A, A.at(offset_of!(View, bytes)));
        code.load(length, output.bits, element(A, length));
        output.head.into_iter().for_each(|head| code.load(8, head, tag::NUMBER));
    };
    let (is_word, done) = (length == writer.word(), writer.code.label());
    match output.head.filter(|_| is_word || writer.scope.is_indeterminate()) {
        None => {
            writer.retry_if(!is_plain);
            load_number(writer);
        }
        Some(head) => {
            writer.code.load(length, C, element(C, length));
            either(writer, Equal.of(8, C, 0), expects_number, |writer, is_number| {
                if is_number {
                    return load_number(writer);
                }
                let load_partial = |Writer { code, .. }: &mut Writer<'_>| {
                    let arrays = kinds_and_bytes(code, length);
                    partial::load(code, length, arrays, [head, output.bits], retry);
                };
                let is_mixed = NotEqual.of(length, C, CONTEXT.at(offset_of!(Context, all_word)));
                match (is_word, writer.scope.is_indeterminate()) {
                    (false, _) => return load_partial(writer),
                    (true, true) => writer.aside(is_mixed, done, load_partial),
                    (true, false) => writer.retry_if(is_mixed),
                }
                let value = value_at(writer, address, displacement);
                if writer.scope.is_exact() {
                    writer.retry_if(Equal.of(4, value, tag::TERM));
                }
                writer.code.load(8, head, value);
                writer.code.load(8, output.bits, value.plus(8));
            });
        }
    }
    writer.code.bind(done);
    finish(writer, Some(to), address);
}

pub(super) fn store(writer: &mut Writer<'_>, from: Operand, length: u8, to: Operand, displacement: i32) {
    guess_address(writer, to);
    let expects_number = writer.hint().is_none_or(|seen| seen.operands[1].as_number().is_some());
    if expects_number && writer.seen(Doubt::Kind).is_some() {
        writer.require_number(from, Some(Doubt::Kind));
    }
    let (value, address) = (writer.load(from), writer.load(to));
    let canonical = without_padding(writer, address);
    let retry = writer.retry();
    locate(writer, canonical, (displacement, length), offset_of!(View, writable), retry);
    let is_number = Equal.of(4, value.head(), tag::NUMBER);
    let store_number = |Writer { code, .. }: &mut Writer<'_>| {
        code.load(8, C, A.at(offset_of!(View, kinds)));
        code.store(length, element(C, length), 0);
        code.load(8, A, A.at(offset_of!(View, bytes)));
        code.store(length, element(A, length), value.bits());
    };
    let (is_word, is_partial, done) =
        (length == writer.word(), partial::test(writer, value), writer.code.label());
    if is_word || is_partial.is_some() {
        either(writer, is_number, expects_number, |writer, is_number| {
            if is_number {
                return store_number(writer);
            }
            if let Some(is_partial) = is_partial {
                writer.aside(is_partial, done, |Writer { code, .. }| {
                    // Only a page with words is sure to have kinds of its own.
                    code.branch(Equal.of(8, A.at(offset_of!(View, words)), 0), retry);
                    let arrays = kinds_and_bytes(code, length);
                    partial::store(code, length, arrays, value);
                });
            }
            if !is_word {
                return writer.always_retry();
            }
            let (place, code) = (value_at(writer, address, displacement), &mut writer.code);
            code.load(8, A, A.at(offset_of!(View, kinds)));
            code.binary(Binary::Add, 8, A, A, B);
            code.load_address(B, place);
            code.store(
                length,
                A.at(0).plus(1 - i32::from(length)),
                CONTEXT.at(offset_of!(Context, all_word)),
            );
            code.store(8, B.at(0), value.head());
            code.store(8, B.at(8), value.bits());
        });
    } else {
        writer.retry_if(!is_number);
        store_number(writer);
    }
    writer.code.bind(done);
    finish(writer, None, address);
}

/// Code that goes on after an access may take it that its address was one, unless it has seen others.
fn finish(writer: &mut Writer<'_>, to: Option<Slot>, address: Held) {
    let was_address = writer.hint().is_some_and(|seen| seen.operands[0].as_address().is_some());
    if was_address {
        writer.frame.note_address(address.words[HEAD]);
    }
    writer.finish(to, was_address);
}
