//! The operations of one block, compiled.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, InstBuilder};
use surely_ir::{Draw, Exit, Op, Operand, Slot, Width};

use super::frame::{Class, Held, TRUSTED, Writer};
use super::region::Member;
use crate::cpu::Cpu;
use crate::value::tag;
use crate::{Unknown, World};

/// The slots that matter before each operation, and after the last.
fn liveness(world: &World, ops: &[Op], exit: &Exit) -> Vec<[bool; Slot::COUNT]> {
    let registers = world.processor.registers().len();
    let mut live: [bool; Slot::COUNT] = std::array::from_fn(|slot| slot < registers);
    if let Exit::Branch { condition: Operand::Slot(slot), .. }
    | Exit::Indirect { target: Operand::Slot(slot), .. } = exit
    {
        live[usize::from(slot.0)] = true;
    }
    let mut all = vec![live];
    for op in ops.iter().rev() {
        if let Some(slot) = op.written().map(|slot| usize::from(slot.0)) {
            live[slot] = slot < registers;
        }
        op.read().for_each(|slot| live[usize::from(slot.0)] = true);
        all.push(live);
    }
    all.reverse();
    all
}

impl Writer<'_> {
    /// Writes the operations up to the first that cannot be compiled, and tells whether there is none.
    pub(super) fn operations(&mut self, world: &World, member: &Member<'_>) -> bool {
        liveness(world, member.ops, &member.lifted.block.exit).into_iter().enumerate().all(|(index, live)| {
            self.begin_operation(index, live);
            member.ops.get(index).is_none_or(|op| self.operate(op).is_some())
        })
    }

    /// Gives `None` for an operation that only the interpreter can run.
    fn operate(&mut self, op: &Op) -> Option<()> {
        let (to, value) = match *op {
            Op::Copy { to, from } => (to, self.get(from, Class::Simple)),
            Op::Here { to, distance } => (to, self.here(distance)),
            Op::Unary { op, width, to, from } => (to, Held::number(self.unary(op, width, from))),
            Op::Binary { op, width, to, left, right } => (to, self.binary(op, width, left, right)?),
            Op::Extract { to, from, low, width } => {
                let number = self.number(from);
                let shifted = self.at.ins().ushr_imm(number, i64::from(low));
                (to, Held::number(self.cut(shifted, width)))
            }
            Op::SignExtend { to, from, from_width, width } => {
                let number = self.number(from);
                let extended = self.signed(number, from_width);
                (to, Held::number(self.cut(extended, width)))
            }
            Op::Concat { to, high, low, low_width, .. } => {
                let (high, low) = (self.number(high), self.number(low));
                let shifted = self.at.ins().ishl_imm(high, i64::from(low_width));
                (to, Held::number(self.at.ins().bor(shifted, low)))
            }
            Op::Select { to, condition, then, otherwise, .. } => {
                (to, self.select(condition, then, otherwise))
            }
            Op::DivideWide { to, high, low, divisor } => {
                self.require_zero(Operand::Slot(high));
                let [low, divisor] = [low, divisor].map(Operand::Slot);
                (to, self.binary(surely_ir::BinaryOp::Divide, 64, low, divisor)?)
            }
            Op::Load { to, bytes, address, displacement } => (to, self.load(address, displacement, bytes)?),
            Op::Store { from, bytes, address, displacement } => {
                return self.store(address, displacement, bytes, from);
            }
            Op::Draw { to, width, kind: Draw::Undefined } => (to, self.undefined(width)),
            Op::FaultIf { condition, .. }
            | Op::UnsupportedIf { condition, .. }
            | Op::LeaveIf { condition, .. } => {
                self.require_zero(condition);
                return Some(());
            }
            Op::Draw { .. } | Op::Float { .. } => return None,
        };
        self.set(to, value);
        Some(())
    }

    fn require_zero(&mut self, operand: Operand) {
        let number = self.number(operand);
        self.require_that(number, IntCC::Equal, 0);
    }

    fn here(&mut self, distance: i64) -> Held {
        let base = self.at.ins().uload32(TRUSTED, self.cpu, offset_of!(Cpu, pc.base) as i32);
        let start = self.at.ins().load(I64, TRUSTED, self.cpu, offset_of!(Cpu, pc.offset) as i32);
        let shifted = self.at.ins().ishl_imm(base, 32);
        let pointer = self.at.ins().bor_imm(shifted, tag::POINTER);
        let number = self.constant(tag::NUMBER as u64);
        let (head, offset) = (self.at.ins().select(base, pointer, number), self.displaced(start, distance));
        self.classified(head, offset, Class::Address)
    }

    pub(super) fn choose(&mut self, condition: ir::Value, arms: [Held; 2]) -> Held {
        let [then, otherwise] = arms.map(|arm| self.head(arm));
        let head = self.at.ins().select(condition, then, otherwise);
        let bits = self.at.ins().select(condition, arms[0].bits, arms[1].bits);
        self.classified(head, bits, self.class(arms[0]).max(self.class(arms[1])))
    }

    fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Held {
        let condition = self.number(condition);
        let arms = [then, otherwise].map(|arm| self.get(arm, Class::Simple));
        self.choose(condition, arms)
    }

    fn undefined(&mut self, width: Width) -> Held {
        let serial = self.add_to(offset_of!(Cpu, draws), 1);
        let head =
            self.constant(tag::UNSET as u64 | (Unknown::Undefined as u64) << 32 | u64::from(width) << 40);
        self.classified(head, serial, Class::Simple)
    }
}
