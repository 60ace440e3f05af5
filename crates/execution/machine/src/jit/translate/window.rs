//! Accesses in a row through one pointer, for which the page is found once: pushes, fields, the lanes of a vector.
//!
//! Three spare slots hold the host's addresses for them. The interpreter may move a page, so within a window no access
//! is retried: the rest of the block is handed over.

use std::mem::offset_of;
use std::ops::Range;

use surely_ir::{Op, Operand, Slot};

use super::access::{either, guess_address, locate};
use super::frame::{HEAD, Held};
use super::liveness::SlotSet;
use super::partial;
use super::writer::Writer;
use crate::Value;
use crate::jit::assembler::Condition::{AboveOrEqual, Equal, NotEqual, Overlaps};
use crate::jit::assembler::{A, Assembler, B, Binary, C, CONTEXT, Mem, Source};
use crate::jit::context::Context;
use crate::jit::record::Seen;
use crate::jit::site::{Doubt, Spot, Word};
use crate::memory::{UNCHECKED, View};
use crate::value::tag;

/// A wider one would too often lie across two pages.
const MOST_BYTES: i64 = 192;
const _: () = assert!(MOST_BYTES as usize <= UNCHECKED);

// Where the window's last byte is in each array of its page.
const KINDS: Slot = Slot(253);
const BYTES: Slot = Slot(254);
const WORDS: Slot = Slot(255);

struct Access {
    address: Operand,
    bytes: Range<i64>,
    is_store: bool,
}

impl Access {
    fn of(op: &Op) -> Option<Self> {
        let (Op::Load { address, displacement, bytes, .. } | Op::Store { address, displacement, bytes, .. }) =
            *op
        else {
            return None;
        };
        let first = i64::from(displacement);
        Some(Self {
            address,
            bytes: first..first + i64::from(bytes),
            is_store: matches!(op, Op::Store { .. }),
        })
    }

    /// What it has loaded or stored.
    fn value(&self, seen: Seen) -> Option<Value> {
        if self.is_store { Some(seen.operands[1]) } else { seen.result }
    }
}

#[derive(Clone)]
pub(super) struct Window {
    /// The indices of its operations, of which the first and the last are accesses.
    pub ops: Range<usize>,
    address: Operand,
    /// Displacements from the address.
    bytes: Range<i64>,
    reads: bool,
    writes: bool,
    /// That of a word that may hold something other than a number.
    word_at: Option<i64>,
}

impl Window {
    /// Those of a block whose operations have met these values.
    pub fn all(writer: &Writer<'_>, block: Spot, ops: &[Op], seen: &[Seen]) -> Vec<Self> {
        let (cache, mut windows) = (&writer.world.compiled, Vec::new());
        if cache.doubt_at(block.of_windows()).is_some() || SlotSet::written_by(ops).any(|slot| slot >= KINDS)
        {
            return windows;
        }
        let mut open: Option<Self> = None;
        for (index, (op, &seen)) in ops.iter().zip(seen).enumerate() {
            if let Some(access) = Access::of(op) {
                let is_doubted = cache.doubt_at(Spot { index: index as u16, ..block }) >= Some(Doubt::Kind);
                let may_vary = is_doubted || !matches!(access.value(seen), Some(Value::Number(_)));
                let is_word = access.bytes.end - access.bytes.start == writer.word().into();
                let own = Self::new(index, &access, may_vary);
                let own = (seen.operands[0].as_address().is_some() && (is_word || !may_vary)).then_some(own);
                match open.as_ref().zip(own.as_ref()).and_then(|(open, own)| open.join(own, writer.word())) {
                    Some(joined) => open = Some(joined),
                    None => windows.extend(std::mem::replace(&mut open, own)),
                }
            }
            windows.extend(open.take_if(|open| op.written().map(Operand::Slot) == Some(open.address)));
        }
        windows.extend(open);
        windows.retain(|window| window.ops.len() > 1);
        windows
    }

    fn new(index: usize, access: &Access, may_vary: bool) -> Self {
        let (address, bytes, writes) = (access.address, access.bytes.clone(), access.is_store);
        Self {
            ops: index..index + 1,
            address,
            word_at: may_vary.then_some(bytes.start),
            bytes,
            reads: !writes,
            writes,
        }
    }

    fn join(&self, next: &Self, word: u8) -> Option<Self> {
        let bytes = self.bytes.start.min(next.bytes.start)..self.bytes.end.max(next.bytes.end);
        let are_in_step =
            self.word_at.zip(next.word_at).is_none_or(|(ours, its)| (ours - its) % i64::from(word) == 0);
        (self.address == next.address && bytes.end - bytes.start <= MOST_BYTES && are_in_step).then(|| Self {
            ops: self.ops.start..next.ops.end,
            address: self.address,
            bytes,
            reads: self.reads || next.reads,
            writes: self.writes || next.writes,
            word_at: self.word_at.or(next.word_at),
        })
    }

    /// The slots that it needs.
    pub fn slots(&self) -> SlotSet {
        [KINDS, BYTES].into_iter().chain(self.word_at.map(|_| WORDS)).collect()
    }

    /// Finds the page, before the first access.
    pub fn open(&self, writer: &mut Writer<'_>) {
        guess_address(writer, self.address);
        let (address, word) = (writer.load(self.address), writer.word());
        let arrays = [
            (KINDS, offset_of!(View, kinds)),
            (BYTES, offset_of!(View, bytes)),
            (WORDS, offset_of!(View, words)),
        ];
        let arrays = arrays.map(|(slot, field)| {
            self.slots().contains(slot).then(|| (slot, A.at(field), writer.frame.allocate(&mut writer.code)))
        });
        let (miss, length) =
            (writer.handover(Some(Doubt::Window)), (self.bytes.end - self.bytes.start) as u8);
        let limit = if self.writes { offset_of!(View, writable) } else { offset_of!(View, readable) };
        locate(writer, address, (self.bytes.start as i32, length), limit, miss);
        let code = &mut writer.code;
        if self.writes && self.reads {
            code.branch(AboveOrEqual.of(8, B, A.at(offset_of!(View, readable))), miss);
        }
        if let Some(word_at) = self.word_at {
            code.binary(Binary::Add, 4, C, B, (word_at - (self.bytes.end - 1)) as u64);
            code.branch(Overlaps.of(4, C, u64::from(word) - 1), miss);
            code.branch(Equal.of(8, A.at(offset_of!(View, words)), 0), miss);
        }
        for (slot, array, register) in arrays.into_iter().flatten() {
            code.load(8, register, array);
            code.load_address(
                register,
                register.indexed(B, if slot == WORDS { scale(word).ilog2() as u8 } else { 0 }),
            );
        }
        for (slot, _, register) in arrays.into_iter().flatten() {
            writer.set(slot, Held::number(Word::Register(register)));
        }
        writer.frame.note_address(address.words[HEAD]);
    }

    /// Where the bytes at a displacement are in one array.
    fn element(&self, writer: &mut Writer<'_>, array: Slot, displacement: i32) -> Mem {
        let Source::Register(last) = writer.load(Operand::Slot(array)).bits() else {
            unreachable!("it is loaded")
        };
        let scale = if array == WORDS { scale(writer.word()) } else { 1 };
        last.at(0).plus(scale * (i64::from(displacement) - (self.bytes.end - 1)) as i32)
    }

    /// Writes an access, and tells whether the operation is one.
    pub fn access(&self, writer: &mut Writer<'_>, op: &Op) -> bool {
        let (Some(access), Some(seen)) = (Access::of(op), writer.hint()) else { return false };
        let (displacement, length) =
            (access.bytes.start as i32, (access.bytes.end - access.bytes.start) as u8);
        let expects_number = matches!(access.value(seen), Some(Value::Number(_)));
        let is_guess = expects_number && writer.seen(Doubt::Kind).is_some();
        let is_in_step =
            self.word_at.is_some_and(|at| (at - access.bytes.start) % i64::from(writer.word()) == 0);
        let has_words = !is_guess && is_in_step && length == writer.word();
        let doubt = Some(if is_guess { Doubt::Kind } else { Doubt::Window });
        let [kinds, bytes] = [KINDS, BYTES].map(|array| self.element(writer, array, displacement));
        let value = has_words.then(|| self.element(writer, WORDS, displacement));
        let place = Place { length, kinds, bytes, value, expects_number, doubt };
        match *op {
            Op::Load { to, .. } => place.load(writer, to),
            Op::Store { from, .. } => place.store(writer, from),
            _ => unreachable!("it is an access"),
        }
        true
    }
}

/// How many bytes of values a page has for each of its own.
fn scale(word: u8) -> i32 {
    size_of::<Value>() as i32 / i32::from(word)
}

/// One access within a window.
struct Place {
    length: u8,
    kinds: Mem,
    bytes: Mem,
    /// Absent if only a number will do.
    value: Option<Mem>,
    expects_number: bool,
    doubt: Option<Doubt>,
}

impl Place {
    fn load(&self, writer: &mut Writer<'_>, to: Slot) {
        let (output, is_plain) =
            (writer.output(to, self.value.is_some()), Equal.of(self.length, self.kinds, 0));
        let handover = writer.handover(self.doubt);
        if let Some((value, head)) = self.value.zip(output.head) {
            let done = writer.code.label();
            either(writer, is_plain, self.expects_number, |writer, is_number| {
                if is_number {
                    writer.code.load(8, head, tag::NUMBER);
                    return writer.code.load(self.length, output.bits, self.bytes);
                }
                let is_mixed =
                    NotEqual.of(self.length, self.kinds, CONTEXT.at(offset_of!(Context, all_word)));
                if writer.scope.is_indeterminate() {
                    writer.aside(is_mixed, done, |Writer { code, .. }| {
                        partial::load(
                            code,
                            self.length,
                            [self.kinds, self.bytes],
                            [head, output.bits],
                            handover,
                        );
                    });
                } else {
                    writer.code.branch(is_mixed, handover);
                }
                if writer.scope.is_exact() {
                    writer.code.branch(Equal.of(4, value, tag::TERM), handover);
                }
                writer.code.load(8, head, value);
                writer.code.load(8, output.bits, value.plus(8));
            });
            writer.code.bind(done);
        } else {
            writer.code.branch(!is_plain, handover);
            writer.code.load(self.length, output.bits, self.bytes);
        }
        writer.finish(Some(to), false);
    }

    fn store(&self, writer: &mut Writer<'_>, from: Operand) {
        if self.value.is_none() {
            writer.require_number(from, self.doubt);
        }
        let held = writer.frame.settled(&mut writer.code, from);
        let is_number = Equal.of(4, self.value.map_or(tag::NUMBER.into(), |_| held.head()), tag::NUMBER);
        let (is_partial, done) = (partial::test(writer, held), writer.code.label());
        either(writer, is_number, self.expects_number, |writer, is_number| {
            let Some(value) = self.value.filter(|_| !is_number) else {
                writer.code.store(self.length, self.kinds, 0);
                return writer.code.store(self.length, self.bytes, held.bits());
            };
            if let Some(is_partial) = is_partial {
                let arrays = [self.kinds, self.bytes];
                writer.aside(is_partial, done, |writer| {
                    partial::store(&mut writer.code, self.length, arrays, held)
                });
            }
            writer.code.store(self.length, self.kinds, CONTEXT.at(offset_of!(Context, all_word)));
            writer.code.store(8, value, held.head());
            writer.code.store(8, value.plus(8), held.bits());
        });
        writer.code.bind(done);
    }
}
