//! From a region to a function, which can start at any of its blocks.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self, Function, InstBuilder, JumpTableData};
use surely_ir::{Exit, Operand, Transfer};

use super::frame::{TRUSTED, Writer};
use super::region::{Member, Region};
use crate::World;
use crate::cpu::Cpu;

struct Flow<'a, 'f> {
    writer: Writer<'f>,
    world: &'a World,
    region: &'a Region<'a>,
    /// Where the operations of each member start.
    starts: Vec<ir::Block>,
}

pub(super) fn translate(function: &mut Function, world: &World, region: &Region<'_>) {
    let starts = region.members.iter().map(|_| function.dfg.make_block()).collect();
    let mut flow = Flow { writer: Writer::new(function, world.width), world, region, starts };
    flow.enter();
    for (index, member) in region.members.iter().enumerate() {
        flow.writer.begin_block(flow.starts[index], member.lifted.id);
        if flow.writer.operations(world, member) && !member.edges.is_empty() {
            flow.leave(member);
        } else {
            flow.writer.hand_over();
        }
    }
    flow.writer.finish();
}

impl Flow<'_, '_> {
    fn enter(&mut self) {
        let at = &mut self.writer.at;
        let calls: Vec<_> = self.starts.iter().map(|&start| at.func.dfg.block_call(start, &[])).collect();
        let table = at.func.create_jump_table(JumpTableData::new(calls[0], &calls[1..]));
        let entry = at.ins().ireduce(I32, self.writer.entry);
        let after_first = at.ins().iadd_imm(entry, -1);
        at.ins().br_table(after_first, table);
    }

    fn leave(&mut self, member: &Member<'_>) {
        match member.lifted.block.exit {
            Exit::Branch { condition, taken, not_taken } => {
                let condition = self.writer.number(condition);
                self.check_common(member);
                let sides = [(); 2].map(|()| self.writer.at.func.dfg.make_block());
                self.writer.at.ins().brif(condition, sides[0], &[], sides[1], &[]);
                for (side, distance) in sides.into_iter().zip([taken, not_taken]) {
                    self.writer.at.insert_block(side);
                    self.jump(member, distance);
                }
            }
            _ => {
                self.check_common(member);
                self.jump(member, member.edges[0].distance);
            }
        }
    }

    /// What `Machine::run` does after a block, wherever that leads. It leaves the frame up to date.
    fn check_common(&mut self, member: &Member<'_>) {
        let writer = &mut self.writer;
        if member.lifted.block.deferred.is_some() {
            let id = writer.constant(member.lifted.id.bits() as u64);
            writer.at.ins().store(TRUSTED, id, writer.cpu, offset_of!(Cpu, stale_flags) as i32);
        }
        if let Some(slot) = self.world.mode_register {
            let mode = writer.number(Operand::Slot(slot));
            writer.require_that(mode, IntCC::Equal, i64::from(self.region.mode.0));
        }
        let steps = writer.at.ins().load(I64, TRUSTED, writer.cpu, offset_of!(Cpu, steps) as i32);
        let has_fuel = writer.at.ins().icmp(IntCC::UnsignedLessThan, steps, writer.limit);
        writer.require(has_fuel);
    }

    /// Unlike `Machine::transfer`, it takes even a far jump to leave no call, since it stays in a hot loop.
    fn jump(&mut self, from: &Member<'_>, distance: i64) {
        let writer = &mut self.writer;
        let Some(edge) = from.edges.iter().find(|edge| edge.distance == distance) else {
            return writer.hand_over();
        };
        let block = &self.region.members[edge.to].lifted.block;
        if block.needs_flags {
            let stale = writer.at.ins().load(I64, TRUSTED, writer.cpu, offset_of!(Cpu, stale_flags) as i32);
            writer.require_that(stale, IntCC::Equal, 0);
        }
        writer.add_to(offset_of!(Cpu, pc.offset), distance);
        writer.add_to(offset_of!(Cpu, steps), block.instructions.len() as i64);
        let transfer = writer.at.ins().iconst(I8, Transfer::Jump as i64);
        writer.at.ins().store(TRUSTED, transfer, writer.cpu, offset_of!(Cpu, came_by) as i32);
        writer.at.ins().jump(self.starts[edge.to], &[]);
    }
}
