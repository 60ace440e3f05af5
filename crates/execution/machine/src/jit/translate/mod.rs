//! From a recorded superblock to the host's code, in one pass.

mod access;
mod arithmetic;
mod float;
mod flow;
mod frame;
mod liveness;
mod log;
mod operations;
mod partial;
mod pointers;
mod recall;
mod window;
mod writer;

use std::mem::offset_of;

use surely_ir::{Block, Exit, Op, Operand, Slot};

use self::arithmetic::Rotation;
use self::flow::Flow;
use self::liveness::{SlotSet, liveness, slice};
use self::window::Window;
use self::writer::Writer;
use super::assembler::Condition::{Above, NotEqual};
use super::assembler::{Assembler, B, CONTEXT, CPU};
use super::cache::Entry;
use super::context::{Context, LOG_ROOM};
use super::record::Stage;
use super::site::{Moment, Spot, Superblock};
use crate::context::code::BlockId;
use crate::cpu::Cpu;
use crate::{Memory, World};

/// A short loop is written several times, since only its first round checks the registers and only its last saves them.
const UNROLLED_STEPS: u32 = 48;
const MOST_ROUNDS: u32 = 4;

/// The code for an entry, which is to be the superblock with this number.
pub(super) fn translate(
    world: &World,
    memory: &Memory,
    entry: &Entry,
    stages: &[Stage<'_>],
    number: usize,
) -> (Vec<u8>, Superblock) {
    let (first, key) = (&stages[0], entry.key);
    let round: u32 = stages.iter().map(|stage| stage.lifted.block.instructions.len() as u32).sum();
    let is_loop = stages.iter().all(|stage| stage.lifted.is_library == first.lifted.is_library)
        && stages[stages.len() - 1].next == Some((key.address, key.mode));
    let rounds = if is_loop { (UNROLLED_STEPS / round).clamp(1, MOST_ROUNDS) } else { 1 };
    let (steps, count) = (rounds * round, rounds as usize * stages.len());
    let records = stages.iter().map(|stage| 1 + stage.lifted.block.ops.len()).sum::<usize>();
    assert!(rounds as usize * records <= LOG_ROOM, "a superblock has too many operations to log");
    let moment = Moment {
        pc: key.address,
        stale_flags: None,
        came_by: None,
        last_return: None,
        in_library: key.scope.in_library(),
        unspent: steps,
    };
    let spot = Spot { block: first.lifted.id, is_deferred: false, index: 0 };
    let mut writer = Writer::new(world, memory, number, key.scope, moment, spot);
    let registers = (0..world.processor.registers().len()).map(|slot| Slot(slot as u8)).collect();
    let stale_flags = first.lifted.block.needs_flags.then_some(first.stale_flags);
    let flow = Flow::start(&mut writer, key, registers);
    check_entry(&mut writer, entry, steps, stale_flags);
    let mut translator = Translator { writer, flow, registers, flags: world.flags().collect(), stale_flags };
    for (index, stage) in stages.iter().cycle().take(count).enumerate() {
        translator.block(stage, index + 1 == count);
    }
    let (code, superblock) = translator.writer.assemble();
    (code, Superblock { entry: entry.index, steps, stale_flags, ..superblock })
}

/// Goes elsewhere unless the flags are as expected, and there are fuel and room to log for all the steps.
fn check_entry(writer: &mut Writer<'_>, entry: &Entry, steps: u32, stale_flags: Option<Option<BlockId>>) {
    let [other_flags, no_fuel, no_room] = [(); 3].map(|()| writer.code.label());
    let field = |offset| CONTEXT.at(offset);
    if let Some(expected) = stale_flags {
        let actual = CPU.at(offset_of!(Cpu, stale_flags));
        writer.code.branch(NotEqual.of(8, actual, BlockId::word(expected)), other_flags);
        let variant = writer.world.compiled.entry(entry.key.next_variant());
        writer.cold(|Writer { code, .. }| {
            code.bind(other_flags);
            code.load(8, B, variant.address());
            code.jump_to(B.at(offset_of!(Entry, code)));
        });
    }
    if writer.scope.is_traced() {
        let is_full = Above.of(8, field(offset_of!(Context, log)), field(offset_of!(Context, last_log)));
        writer.code.branch(is_full, no_room);
    }
    writer.code.add_to(field(offset_of!(Context, fuel)), -(steps as i32), Some(no_fuel));
    writer.cold(|Writer { code, .. }| {
        code.bind(no_fuel);
        code.add_to(field(offset_of!(Context, fuel)), steps as i32, None);
        code.bind(no_room);
        code.load(8, B, entry.address());
        code.jump_to(field(offset_of!(Context, unlinked)));
    });
}

struct Translator<'a> {
    writer: Writer<'a>,
    flow: Flow,
    registers: SlotSet,
    flags: SlotSet,
    /// What the cpu's would be, once that is known.
    stale_flags: Option<Option<BlockId>>,
}

impl<'a> Translator<'a> {
    fn deferred(&self) -> Option<(BlockId, &'a [Op])> {
        let stale = self.stale_flags.flatten()?;
        Some((stale, self.writer.world.blocks.get(stale).block.deferred.as_deref()?))
    }

    fn set_stale_flags(&mut self, stale: Option<BlockId>) {
        (self.stale_flags, self.writer.moment.stale_flags) = (Some(stale), Some(stale));
    }

    fn block(&mut self, stage: &Stage<'_>, is_last: bool) {
        let (id, block) = (stage.lifted.id, &stage.lifted.block);
        (self.writer.moment.pc, self.writer.moment.in_library) = (stage.address, stage.lifted.is_library);
        // The registers whose values nothing will read, unless the block does.
        let mut spent = if block.needs_flags { self.update_flags(stage) } else { SlotSet::default() };
        if let Some(own) = &block.deferred {
            spent = spent & SlotSet::written_by(own);
        }
        if let Some((_, earlier)) = self.deferred().filter(|_| replaces_flags(block)) {
            spent = spent | (SlotSet::read_by(earlier) - self.flags);
            self.set_stale_flags(None);
        }
        self.writer.moment.unspent -= block.instructions.len() as u32;
        log::block(&mut self.writer, id);

        let kept = self.registers - spent;
        let at_end =
            kept | self.registers & SlotSet::written_by(&block.ops) | decider(block).into_iter().collect();
        let mut live: Vec<_> =
            liveness(block.ops.iter(), at_end).into_iter().map(|live| live | kept).collect();
        let spot = |index| Spot { block: id, is_deferred: false, index: index as u16 };
        let windows = Window::all(&self.writer, spot(0), &block.ops, &stage.work);
        for window in &windows {
            live[window.ops.clone()].iter_mut().for_each(|live| *live = *live | window.slots());
        }
        let mut index = 0;
        while let Some(op) = block.ops.get(index) {
            let rest = &block.ops[index..];
            let rotation =
                live.get(index + Rotation::LENGTH).and_then(|&live| Rotation::starting(rest, live));
            self.writer.begin(spot(index), stage.work.get(index).copied(), [live[index], live[index + 1]]);
            let window = windows.iter().find(|window| window.ops.contains(&index));
            if let Some(window) = window.filter(|window| window.ops.start == index) {
                window.open(&mut self.writer);
                self.writer.begin(
                    spot(index),
                    stage.work.get(index).copied(),
                    [live[index], live[index + 1]],
                );
            }
            index += 1;
            if let Some(rotation) = rotation.filter(|_| operations::guess_numbers(&mut self.writer, op)) {
                index += Rotation::LENGTH - 1;
                self.writer.frame.begin(live[index - Rotation::LENGTH], live[index]);
                rotation.write(&mut self.writer);
            } else if let Op::LeaveIf { condition, distance } = *op {
                self.flow.leave_if(&mut self.writer, stage, condition, distance);
            } else if !window.is_some_and(|window| window.access(&mut self.writer, op)) {
                operations::operate(&mut self.writer, op);
            }
        }
        if block.deferred.is_some() {
            self.set_stale_flags(Some(id));
        }
        self.writer.begin(spot(block.ops.len()), None, [at_end; 2]);
        self.flow.exit(&mut self.writer, stage, is_last);
    }

    /// Computes the flags that a block needs. Gives those of them that stay stale all the same.
    fn update_flags(&mut self, stage: &Stage<'_>) -> SlotSet {
        let (block, Some((stale, ops))) = (&stage.lifted.block, self.deferred()) else {
            return SlotSet::default();
        };
        let unchanged = block.deferred.as_deref().map(|own| self.flags - SlotSet::written_by(own));
        let read = SlotSet::read_by(&block.ops) | decider(block).into_iter().collect();
        let mut wanted = read & self.flags | unchanged.unwrap_or_default();
        let mut indices = slice(ops, wanted);
        // An undefined flag is drawn once, and just when the interpreter would draw it.
        let is_draw = |op: &Op| matches!(op, Op::Draw { .. });
        let draws = ops.iter().filter(|op| is_draw(op)).count();
        let is_final =
            draws > 0 && !replaces_flags(block) || indices.iter().any(|&index| is_draw(&ops[index]));
        if is_final {
            (wanted, indices) = (self.flags, (0..ops.len()).collect());
        }
        let live = liveness(indices.iter().map(|&index| &ops[index]), wanted);
        for (step, &index) in indices.iter().enumerate() {
            let spot = Spot { block: stale, is_deferred: true, index: index as u16 };
            let live = [step, step + 1].map(|step| live[step] | self.registers);
            let seen = stage.flags.get(index).filter(|_| stage.stale_flags == Some(stale));
            self.writer.begin(spot, seen.copied(), live);
            match ops[index] {
                Op::Draw { to, width, .. } => {
                    let nth = ops[..=index].iter().filter(|op| is_draw(op)).count();
                    operations::undefined(&mut self.writer, to, width, nth as u64);
                }
                ref op => operations::operate(&mut self.writer, op),
            }
        }
        // Up to here, the interpreter would start on these operations anew.
        operations::count_draws(&mut self.writer, draws);
        if is_final {
            self.set_stale_flags(None);
            return SlotSet::default();
        }
        SlotSet::written_by(ops) & self.flags
    }
}

/// Whether a block's deferred operations are sure to take the place of the earlier ones.
fn replaces_flags(block: &Block) -> bool {
    block.deferred.is_some() && !block.ops.iter().any(|op| matches!(op, Op::LeaveIf { .. }))
}

/// The slot that a block's exit goes by.
fn decider(block: &Block) -> Option<Slot> {
    match block.exit {
        Exit::Branch { condition: Operand::Slot(slot), .. }
        | Exit::Indirect { target: Operand::Slot(slot), .. } => Some(slot),
        _ => None,
    }
}
