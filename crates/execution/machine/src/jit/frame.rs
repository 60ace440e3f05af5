//! Values as compiled code holds them, and the checks at which it gives up.
//!
//! A [`Value`](crate::Value) is two words. The *head* starts with its 32-bit tag and, for a pointer, ends with its
//! base. The other has the bits of a number or the offset of a pointer.

use std::mem::offset_of;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, AbiParam, Function, InstBuilder, MemFlags};
use rustc_hash::FxHashMap;
use surely_ir::{Operand, Slot, Width};

use super::Position;
use crate::context::code::BlockId;
use crate::cpu::Cpu;
use crate::value::tag;

pub(super) const TRUSTED: MemFlags = MemFlags::new().with_notrap();
/// Where the bits of a value are.
pub(super) const BITS: i32 = 8;

/// What a value is known to be. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    Number,
    Address,
    /// Not a term.
    Simple,
    Any,
}

#[derive(Clone, Copy)]
pub(super) struct Held {
    /// Absent for a number.
    pub head: Option<ir::Value>,
    pub bits: ir::Value,
}

impl Held {
    pub fn number(bits: ir::Value) -> Self {
        Self { head: None, bits }
    }
}

#[derive(Clone, Copy, Default)]
struct Place {
    held: Option<Held>,
    /// What the frame in memory has, once that is known.
    stored: Option<Held>,
}

/// A function that is being written.
pub(super) struct Writer<'f> {
    pub at: FuncCursor<'f>,
    pub address_width: Width,
    pub cpu: ir::Value,
    pub views: ir::Value,
    pub last_view: ir::Value,
    pub entry: ir::Value,
    pub limit: ir::Value,
    /// Returns its argument.
    exit: ir::Block,
    /// The operation that is being translated.
    position: Position,
    /// The slots that the interpreter may need, if it takes over there.
    live: [bool; Slot::COUNT],
    places: [Place; Slot::COUNT],
    classes: FxHashMap<ir::Value, Class>,
}

fn offset_of_slot(slot: usize) -> i32 {
    (offset_of!(Cpu, frame) + slot * size_of::<crate::Value>()) as i32
}

impl<'f> Writer<'f> {
    pub fn new(function: &'f mut Function, address_width: Width) -> Self {
        function.signature.params.extend([AbiParam::new(I64); 5]);
        function.signature.returns.push(AbiParam::new(I64));
        let [start, exit] = [(); 2].map(|()| function.dfg.make_block());
        let [cpu, views, last_view, entry, limit] =
            [(); 5].map(|()| function.dfg.append_block_param(start, I64));
        let mut at = FuncCursor::new(function);
        at.insert_block(start);
        let (live, places, classes) = ([true; Slot::COUNT], [Place::default(); Slot::COUNT], <_>::default());
        let position = Position::default();
        Self { at, address_width, cpu, views, last_view, entry, limit, exit, position, live, places, classes }
    }

    /// Between blocks, everything is in the frame.
    pub fn begin_block(&mut self, start: ir::Block, id: BlockId) {
        self.at.insert_block(start);
        (self.position, self.places) = (Position::new(id, 0), [Place::default(); Slot::COUNT]);
    }

    pub fn begin_operation(&mut self, index: usize, live: [bool; Slot::COUNT]) {
        (self.position, self.live) = (Position::new(self.position.block(), index), live);
    }

    /// Leaves the current operation or exit to the interpreter.
    pub fn hand_over(&mut self) {
        self.flush();
        let position = self.constant(self.position.0 as u64);
        self.at.ins().return_(&[position]);
    }

    pub fn finish(mut self) {
        let done = self.at.func.dfg.append_block_param(self.exit, I64);
        self.at.insert_block(self.exit);
        self.at.func.layout.set_cold(self.exit);
        self.at.ins().return_(&[done]);
    }

    /// Hands the current operation over unless a condition holds.
    pub fn require(&mut self, condition: ir::Value) {
        self.flush();
        let (next, done) = (self.at.func.dfg.make_block(), self.constant(self.position.0 as u64));
        self.at.ins().brif(condition, next, &[], self.exit, &[done.into()]);
        self.at.insert_block(next);
    }

    /// The same, for a comparison with a constant.
    pub fn require_that(&mut self, value: ir::Value, comparison: IntCC, constant: i64) {
        let holds = self.at.ins().icmp_imm(comparison, value, constant);
        self.require(holds);
    }

    /// Writes to the frame what it lacks.
    fn flush(&mut self) {
        for slot in 0..Slot::COUNT {
            let Place { held: Some(held), stored } = self.places[slot] else { continue };
            if !self.live[slot] {
                continue;
            }
            let head = self.refined(held).head;
            if stored.is_none_or(|stored| self.refined(stored).head != head) {
                let head = self.head(held);
                self.at.ins().store(TRUSTED, head, self.cpu, offset_of_slot(slot));
            }
            if stored.is_none_or(|stored| stored.bits != held.bits) {
                self.at.ins().store(TRUSTED, held.bits, self.cpu, offset_of_slot(slot) + BITS);
            }
            self.places[slot].stored = Some(held);
        }
    }

    pub fn constant(&mut self, number: u64) -> ir::Value {
        self.at.ins().iconst(I64, number as i64)
    }

    /// Adds to the word at an offset in the cpu, and gives the sum.
    pub fn add_to(&mut self, field: usize, amount: i64) -> ir::Value {
        let before = self.at.ins().load(I64, TRUSTED, self.cpu, field as i32);
        let after = self.at.ins().iadd_imm(before, amount);
        self.at.ins().store(TRUSTED, after, self.cpu, field as i32);
        after
    }

    pub fn set(&mut self, slot: Slot, value: Held) {
        self.places[usize::from(slot.0)].held = Some(value);
    }

    /// An operand, after making sure that it is of a class.
    pub fn get(&mut self, operand: Operand, class: Class) -> Held {
        let held = match operand {
            Operand::Constant(number) => Held::number(self.constant(number)),
            Operand::Slot(slot) => self.read(slot.0.into()),
        };
        if let Some(head) = held.head.filter(|_| self.class(held) > class) {
            let tag = self.tag(held);
            match class {
                Class::Number => self.require_that(tag, IntCC::Equal, tag::NUMBER),
                Class::Address => self.require_that(tag, IntCC::UnsignedLessThanOrEqual, tag::POINTER),
                Class::Simple | Class::Any => self.require_that(tag, IntCC::NotEqual, tag::TERM),
            }
            self.classes.insert(head, class);
        }
        self.refined(held)
    }

    pub fn number(&mut self, operand: Operand) -> ir::Value {
        self.get(operand, Class::Number).bits
    }

    fn read(&mut self, slot: usize) -> Held {
        self.places[slot].held.unwrap_or_else(|| {
            let [head, bits] =
                [0, BITS].map(|part| self.at.ins().load(I64, TRUSTED, self.cpu, offset_of_slot(slot) + part));
            let held = Held { head: Some(head), bits };
            self.places[slot] = Place { held: Some(held), stored: Some(held) };
            held
        })
    }

    pub fn class(&self, value: Held) -> Class {
        value.head.map_or(Class::Number, |head| self.classes.get(&head).copied().unwrap_or(Class::Any))
    }

    pub fn classified(&mut self, head: ir::Value, bits: ir::Value, class: Class) -> Held {
        self.classes.insert(head, class);
        self.refined(Held { head: Some(head), bits })
    }

    fn refined(&self, value: Held) -> Held {
        if self.class(value) == Class::Number { Held::number(value.bits) } else { value }
    }

    pub fn head(&mut self, value: Held) -> ir::Value {
        self.refined(value).head.unwrap_or_else(|| self.constant(tag::NUMBER as u64))
    }

    pub fn tag(&mut self, value: Held) -> ir::Value {
        let head = self.head(value);
        self.at.ins().ireduce(I32, head)
    }

    /// The base of an address. The rest of a number's head is padding, so it is multiplied away.
    pub fn base(&mut self, address: Held) -> ir::Value {
        const { assert!(tag::NUMBER == 0 && tag::POINTER == 1) };
        let (head, tag) = (self.head(address), self.tag(address));
        let (rest, tag) = (self.at.ins().ushr_imm(head, 32), self.at.ins().uextend(I64, tag));
        self.at.ins().imul(rest, tag)
    }
}
