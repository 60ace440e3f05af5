//! Compiled loads and stores: those that `Page::read_simple` and `Page::write_simple` can make.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, InstBuilder, Type};
use surely_ir::{Operand, mask};

use super::frame::{BITS, Class, Held, TRUSTED, Writer};
use crate::memory::{ALL_WORD, SPREAD, View};
use crate::{PAGE, Value};

/// An access that lies within the page of a view.
#[derive(Clone, Copy)]
struct Spot {
    view: ir::Value,
    /// Bytes from the start of the page.
    at: ir::Value,
    size: Type,
}

impl Writer<'_> {
    pub(super) fn load(&mut self, address: Operand, displacement: i32, length: u8) -> Option<Held> {
        let spot = self.locate(address, displacement, length, offset_of!(View, readable))?;
        let kinds = self.read_array(spot, offset_of!(View, kinds));
        if 8 * length != self.address_width {
            self.require_that(kinds, IntCC::Equal, 0);
            return Some(Held::number(self.read_array(spot, offset_of!(View, bytes))));
        }
        let [plain, word, joined] = [(); 3].map(|()| self.at.func.dfg.make_block());
        self.at.ins().brif(kinds, word, &[], plain, &[]);

        self.at.insert_block(word);
        self.require_that(kinds, IntCC::Equal, (ALL_WORD & mask(8 * length)) as i64);
        let place = self.word_at(spot);
        let parts = [0, BITS].map(|part| self.at.ins().load(I64, TRUSTED, place, part).into());
        self.at.ins().jump(joined, &parts);

        self.at.insert_block(plain);
        let number = Held::number(self.read_array(spot, offset_of!(View, bytes)));
        let parts = [self.head(number).into(), number.bits.into()];
        self.at.ins().jump(joined, &parts);

        self.at.insert_block(joined);
        let [head, bits] = [(); 2].map(|()| self.at.func.dfg.append_block_param(joined, I64));
        Some(self.classified(head, bits, Class::Simple))
    }

    pub(super) fn store(
        &mut self,
        address: Operand,
        displacement: i32,
        length: u8,
        from: Operand,
    ) -> Option<()> {
        let value =
            self.get(from, if 8 * length == self.address_width { Class::Simple } else { Class::Number });
        let spot = self.locate(address, displacement, length, offset_of!(View, writable))?;
        let Some(head) = value.head else {
            self.store_number(spot, value.bits);
            return Some(());
        };
        let ([plain, word, joined], tag) = ([(); 3].map(|()| self.at.func.dfg.make_block()), self.tag(value));
        self.at.ins().brif(tag, word, &[], plain, &[]);

        self.at.insert_block(word);
        let (place, kinds) = (self.word_at(spot), self.constant(ALL_WORD));
        self.at.ins().store(TRUSTED, head, place, 0);
        self.at.ins().store(TRUSTED, value.bits, place, BITS);
        self.write_array(spot, offset_of!(View, kinds), kinds);
        self.at.ins().jump(joined, &[]);

        self.at.insert_block(plain);
        self.store_number(spot, value.bits);
        self.at.ins().jump(joined, &[]);

        self.at.insert_block(joined);
        Some(())
    }

    fn store_number(&mut self, spot: Spot, bits: ir::Value) {
        let plain = self.constant(0);
        self.write_array(spot, offset_of!(View, bytes), bits);
        self.write_array(spot, offset_of!(View, kinds), plain);
    }

    /// Finds the view as `Pages` finds the line. Its checks bring the frame up to date, so that none after
    /// them has anything to write on only one side of a branch.
    fn locate(&mut self, address: Operand, displacement: i32, length: u8, limit: usize) -> Option<Spot> {
        let size = Type::int_with_byte_size(length.into()).filter(|_| length <= 8)?;
        let address = self.get(address, Class::Address);
        let (base, offset) = (self.base(address), self.displaced(address.bits, displacement.into()));
        let page = self.at.ins().ushr_imm(offset, i64::from(PAGE.ilog2()));
        let spread = self.at.ins().imul_imm(base, SPREAD as i64);
        let hash = self.at.ins().iadd(page, spread);
        let line = self.at.ins().band(hash, self.last_view);
        let distance = self.at.ins().imul_imm(line, size_of::<View>() as i64);
        let view = self.at.ins().iadd(self.views, distance);

        let [its_base, its_page] =
            [offset_of!(View, base), offset_of!(View, page)].map(|it| self.field(view, it));
        let [other_base, other_page] =
            [(base, its_base), (page, its_page)].map(|(a, b)| self.at.ins().bxor(a, b));
        let other = self.at.ins().bor(other_base, other_page);
        self.require_that(other, IntCC::Equal, 0);

        let at = self.at.ins().band_imm(offset, PAGE as i64 - 1);
        let (end, limit) = (self.at.ins().iadd_imm(at, i64::from(length)), self.field(view, limit));
        let fits = self.at.ins().icmp(IntCC::UnsignedLessThanOrEqual, end, limit);
        self.require(fits);
        Some(Spot { view, at, size })
    }

    fn field(&mut self, view: ir::Value, field: usize) -> ir::Value {
        self.at.ins().load(I64, TRUSTED, view, field as i32)
    }

    fn element(&mut self, spot: Spot, array: usize) -> ir::Value {
        let start = self.field(spot.view, array);
        self.at.ins().iadd(start, spot.at)
    }

    fn read_array(&mut self, spot: Spot, array: usize) -> ir::Value {
        let place = self.element(spot, array);
        let bits = self.at.ins().load(spot.size, TRUSTED, place, 0);
        if spot.size == I64 { bits } else { self.at.ins().uextend(I64, bits) }
    }

    fn write_array(&mut self, spot: Spot, array: usize, bits: ir::Value) {
        let place = self.element(spot, array);
        let bits = if spot.size == I64 { bits } else { self.at.ins().ireduce(spot.size, bits) };
        self.at.ins().store(TRUSTED, bits, place, 0);
    }

    /// Where the value of an aligned word is kept, if the page has room for such.
    fn word_at(&mut self, spot: Spot) -> ir::Value {
        let (words, length) = (self.field(spot.view, offset_of!(View, words)), i64::from(spot.size.bytes()));
        self.require(words);
        let excess = self.at.ins().band_imm(spot.at, length - 1);
        self.require_that(excess, IntCC::Equal, 0);
        let distance = self.at.ins().imul_imm(spot.at, size_of::<Value>() as i64 / length);
        self.at.ins().iadd(words, distance)
    }
}
