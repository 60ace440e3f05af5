//! The exits of blocks: what `Cpu::transfer` does, and the jumps to other superblocks.

use std::mem::offset_of;

use surely_ir::{Exit, Mode, Operand, Transfer};

use super::frame::{BITS, HEAD, Held};
use super::liveness::SlotSet;
use super::operations::truth_of;
use super::writer::Writer;
use crate::Address;
use crate::context::code::BlockId;
use crate::cpu::{self, Call, Cpu};
use crate::execute::nearby;
use crate::jit::assembler::Condition::{AboveOrEqual, Below, BelowOrEqual, Equal, NotEqual};
use crate::jit::assembler::{A, Assembler, B, Binary, CONTEXT, CPU, Label, Mem, Source};
use crate::jit::cache::{Entry, Key};
use crate::jit::context::{Context, TARGET_FOLD, TARGETS};
use crate::jit::record::Stage;
use crate::jit::site::Word;
use crate::value::tag;

const INNERMOST: usize = offset_of!(Context, call);
const CALL: i32 = size_of::<Call>() as i32;

/// The base and the offset of a place in the code.
type Place = [Source; 2];

fn constant(address: Address) -> Place {
    [u64::from(address.base.0).into(), address.offset.into()]
}

fn fields(address: Mem) -> [(u8, Mem); 2] {
    [
        (4, address.plus(offset_of!(Address, base) as i32)),
        (8, address.plus(offset_of!(Address, offset) as i32)),
    ]
}

fn store_place(writer: &mut Writer<'_>, to: Mem, place: Place) {
    fields(to)
        .into_iter()
        .zip(place)
        .for_each(|((bytes, field), part)| writer.code.store(bytes, field, part));
}

#[derive(Clone, Copy)]
enum Target {
    /// Code, or else a place that the interpreter would go to without looking.
    Known(Address),
    Computed(Operand),
}

#[derive(Clone)]
pub(super) struct Flow {
    key: Key,
    start: Label,
    registers: SlotSet,
    /// Where the calls that the superblock has made come back to.
    open_calls: Vec<Address>,
}

impl Flow {
    /// Notes what holds wherever compiled code is entered.
    pub fn start(writer: &mut Writer<'_>, key: Key, registers: SlotSet) -> Self {
        let (start, processor) = (writer.code.label(), &writer.world.processor);
        writer.code.bind(start);
        let stack_pointer = writer.get(Operand::Slot(processor.stack_pointer()));
        writer.frame.note_address(stack_pointer.words[HEAD]);
        if let Some(slot) = writer.world.mode_register {
            let (old, new) =
                (writer.get(Operand::Slot(slot)), Held::number(Word::Constant(key.mode.0.into())));
            old.words.into_iter().zip(new.words).for_each(|(old, new)| writer.frame.replace(old, new));
        }
        Self { key, start, registers, open_calls: Vec::new() }
    }

    pub fn leave_if(&self, writer: &mut Writer<'_>, stage: &Stage<'_>, condition: Operand, distance: i64) {
        let target = nearby(writer.world, stage.address, distance);
        self.branch_off(writer, stage, condition, true, target);
    }

    /// Leaves for `target` if the condition is as given.
    fn branch_off(
        &self,
        writer: &mut Writer<'_>,
        stage: &Stage<'_>,
        condition: Operand,
        holds: bool,
        target: Address,
    ) {
        writer.require_number(condition, None);
        let (test, side) = (truth_of(writer, condition), writer.code.label());
        let bits = writer.get(condition).words[BITS];
        let learn = |writer: &mut Writer<'_>, holds: bool| {
            if bits == Word::Truth {
                writer.frame.replace(bits, Word::Constant(holds.into()));
            }
        };
        writer.code.branch(if holds { test } else { !test }, side);
        writer.side_exit(side, |writer| {
            learn(writer, holds);
            self.clone().leave(writer, stage, Transfer::Jump, Target::Known(target));
        });
        learn(writer, !holds);
    }

    /// Goes on to the next stage, or leaves.
    pub fn exit(&mut self, writer: &mut Writer<'_>, stage: &Stage<'_>, is_last: bool) {
        let (world, block) = (writer.world, &stage.lifted.block);
        let (transfer, target) = match (&block.exit, stage.next) {
            (&Exit::Direct { transfer, distance }, _) => (transfer, nearby(world, stage.address, distance)),
            (&Exit::Branch { condition, taken, not_taken }, next) => {
                let [taken, not_taken] = [taken, not_taken].map(|it| nearby(world, stage.address, it));
                let is_taken = next.is_some_and(|(address, _)| address == taken);
                let (ours, other) = if is_taken { (taken, not_taken) } else { (not_taken, taken) };
                self.branch_off(writer, stage, condition, !is_taken, other);
                (Transfer::Jump, ours)
            }
            (&Exit::Indirect { transfer, target }, next) => {
                if stage.went_to_number {
                    writer.require_number(target, None);
                }
                let held = writer.load(target);
                let Some((expected, _)) = next else {
                    return self.leave(writer, stage, transfer, Target::Computed(target));
                };
                let side = writer.code.label();
                writer.code.branch(NotEqual.of(8, held.bits(), expected.offset), side);
                writer.code.branch(NotEqual.of(8, held.head(), expected.base.head()), side);
                writer.side_exit(side, |writer| {
                    self.clone().leave(writer, stage, transfer, Target::Computed(target))
                });
                (transfer, expected)
            }
            _ => {
                let handover = writer.handover(None);
                return writer.code.jump(handover);
            }
        };
        match stage.next {
            Some((_, mode)) if !is_last => {
                if let Some(slot) = world.mode_register.map(Operand::Slot) {
                    writer.require_number(slot, None);
                    let actual = writer.load(slot);
                    writer.hand_over_if(NotEqual.of(8, actual.bits(), u64::from(mode.0)), None);
                    if actual.constant().is_none() {
                        writer.frame.replace(actual.words[BITS], Word::Constant(mode.0.into()));
                    }
                }
                self.transfer(writer, stage, transfer, Some(target), constant(target));
            }
            _ => self.leave(writer, stage, transfer, Target::Known(target)),
        }
    }

    /// Jumps through the entry of a target.
    fn leave(&mut self, writer: &mut Writer<'_>, stage: &Stage<'_>, transfer: Transfer, target: Target) {
        let scope = self.key.scope.with_library(stage.lifted.is_library);
        let mode = writer.world.mode_register.map_or(Operand::Constant(0), Operand::Slot);
        writer.require_number(mode, None);
        let mode = writer.load(mode);
        let key = match (target, mode.constant()) {
            (Target::Known(address), Some(mode)) => {
                self.transfer(writer, stage, transfer, Some(address), constant(address));
                Some(Key { scope, address, mode: Mode(mode as u32), variant: 0 })
            }
            _ => {
                let (head, offset) = match target {
                    Target::Known(address) => (address.base.head().into(), address.offset.into()),
                    Target::Computed(operand) => (writer.get(operand).head(), writer.get(operand).bits()),
                };
                look_up(writer, [scope.0.into(), mode.bits(), offset], head);
                let place = fields(B.at(offset_of!(Entry, key.address))).map(|(_, field)| field.into());
                self.transfer(writer, stage, transfer, None, place);
                None
            }
        };
        writer.frame.save(&mut writer.code, self.registers);
        self.save_moment(writer);
        match key {
            Some(key) if key == self.key => return writer.code.jump(self.start),
            Some(key) => writer.code.load(8, B, writer.world.compiled.entry(key).address()),
            None => {}
        }
        writer.code.jump_to(B.at(offset_of!(Entry, code)));
    }

    fn save_moment(&self, writer: &mut Writer<'_>) {
        let moment = writer.moment;
        if let Some(stale) = moment.stale_flags {
            writer.code.store(8, CPU.at(offset_of!(Cpu, stale_flags)), BlockId::word(stale));
        }
        if let Some(transfer) = moment.came_by {
            writer.code.store(1, CPU.at(offset_of!(Cpu, came_by)), transfer as u64);
        }
        if let Some(address) = moment.last_return {
            store_place(writer, CPU.at(offset_of!(Cpu, last_return)), constant(address));
        }
        if moment.in_library != self.key.scope.in_library() {
            writer.code.store(1, CPU.at(offset_of!(Cpu, in_library)), u64::from(moment.in_library));
        }
        if moment.unspent > 0 {
            writer.code.add_to(CONTEXT.at(offset_of!(Context, fuel)), moment.unspent as i32, None);
        }
    }

    /// Keeps the call stack, or hands over before it changes anything. It leaves [`B`] as it is.
    fn transfer(
        &mut self,
        writer: &mut Writer<'_>,
        stage: &Stage<'_>,
        transfer: Transfer,
        known: Option<Address>,
        target: Place,
    ) {
        let end = nearby(writer.world, stage.address, stage.lifted.block.length.into());
        let slots = cpu::FrameSlots::new(writer.world).0.map(Operand::Slot);
        writer.require_address(slots[0], None);
        let [stack, frame] = slots.map(|slot| writer.frame.settled(&mut writer.code, slot));
        let (stack, innermost) = (stack.bits(), CONTEXT.at(INNERMOST));
        match transfer {
            Transfer::Jump if known.is_some_and(|target| cpu::is_short_jump(end, target)) => {}
            Transfer::Jump => {
                writer.code.load(8, A, innermost);
                writer.hand_over_if(Below.of(8, A.at(offset_of!(Call, offsets.stack)), stack), None);
            }
            Transfer::Call => {
                writer.code.load(8, A, innermost);
                writer.hand_over_if(AboveOrEqual.of(8, A, CONTEXT.at(offset_of!(Context, last_call))), None);
                writer.code.binary(Binary::Add, 8, A, A, CALL as u64);
                writer.code.store(8, innermost, A);
                store_place(writer, A.at(offset_of!(Call, callee)), target);
                store_place(writer, A.at(offset_of!(Call, return_to)), constant(end));
                writer.code.store(8, A.at(offset_of!(Call, offsets.stack)), stack);
                store_frame_offset(writer, frame);
                self.open_calls.push(end);
            }
            Transfer::Return => {
                if self.open_calls.pop().is_none_or(|expected| Some(expected) != known) {
                    writer.code.load(8, A, innermost);
                    for ((bytes, field), part) in
                        fields(A.at(offset_of!(Call, return_to))).into_iter().zip(target)
                    {
                        writer.hand_over_if(NotEqual.of(bytes, field, part), None);
                    }
                }
                writer.code.add_to(innermost, -CALL, None);
                writer.moment.last_return = Some(stage.address);
            }
        }
        writer.moment.came_by = Some(transfer);
    }
}

/// Gives the call at [`A`] the frame pointer's offset, or zero if it has none.
fn store_frame_offset(writer: &mut Writer<'_>, held: Held) {
    let field = A.at(offset_of!(Call, offsets.frame));
    writer.code.store(8, field, held.bits());
    if !held.is_address {
        let done = writer.code.label();
        writer.code.branch(BelowOrEqual.of(4, held.head(), tag::POINTER), done);
        writer.code.store(8, field, 0);
        writer.code.bind(done);
    }
}

/// Finds in [`B`] the entry that has a scope, a mode and an offset, and the base of a head, or hands over.
fn look_up(writer: &mut Writer<'_>, [scope, mode, offset]: [Source; 3], head: Source) {
    let code = &mut writer.code;
    code.binary(Binary::ShiftRight, 8, A, offset, TARGET_FOLD);
    code.binary(Binary::Xor, 4, A, A, offset);
    code.binary(Binary::And, 4, A, A, TARGETS as u64 - 1);
    let (line, found) = (CONTEXT.indexed(A, 3).plus(offset_of!(Context, targets) as i32), code.label());
    code.load(8, B, line);
    code.branch(Equal.of(8, B.at(offset_of!(Entry, key.address.offset)), offset), found);
    code.binary(Binary::Xor, 4, A, A, 1);
    code.load(8, B, line);
    writer.hand_over_if(NotEqual.of(8, B.at(offset_of!(Entry, key.address.offset)), offset), None);
    writer.code.bind(found);
    writer.hand_over_if(NotEqual.of(8, B.at(offset_of!(Entry, head)), head), None);
    writer.hand_over_if(NotEqual.of(8, B.at(offset_of!(Entry, key.scope)), scope), None);
    if writer.world.mode_register.is_some() {
        writer.hand_over_if(NotEqual.of(4, B.at(offset_of!(Entry, key.mode.0)), mode), None);
    }
}
