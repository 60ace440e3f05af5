//! Choosing a superblock, by interpreting it once and noting the values that it meets.

use std::mem::{Discriminant, discriminant};

use surely_ir::{Block, Exit, Mode, Op, Operand, Transfer};

use super::cache::Key;
use crate::context::code::{BlockId, Lifted};
use crate::execute::Observer;
use crate::{Address, Engine, Event, Machine, Result, Value};

/// A superblock runs only with fuel for all of it, so the interpreter runs up to this many steps before a pause.
pub(super) const MOST_STEPS: u64 = 128;
/// Vector instructions have many operations each.
const MOST_OPERATIONS: usize = 1024;
/// A shorter superblock goes on into code that is compiled already, since a jump between the two would
/// cost more than the copy.
const FEW_STEPS: u64 = 32;
/// An indirect jump in a block of so few instructions is a stub's, with one target. Others are a table's.
const STUB_INSTRUCTIONS: usize = 4;

/// The operands whose kinds decide how an operation is compiled. Zero stands for those that it lacks.
pub(super) type Operands = [Value; 3];
/// What those are, and the result.
pub(super) type Kinds = [Discriminant<Value>; 4];

#[inline(always)]
pub(super) fn operands(machine: &Machine, op: &Op) -> Operands {
    let mut values = [Value::Number(0); 3];
    for (value, operand) in values.iter_mut().zip(op.operands()) {
        *value = machine.operand(operand);
    }
    values
}

#[inline(always)]
pub(super) fn kinds([first, second, third]: Operands, result: Option<Value>) -> Kinds {
    [first, second, third, result.unwrap_or(Value::Number(0))].map(|value| discriminant(&value))
}

/// What one operation has met.
#[derive(Clone, Copy)]
pub(super) struct Seen {
    pub operands: Operands,
    pub result: Option<Value>,
}

impl Observer for Vec<Seen> {
    fn before(&mut self, machine: &Machine, op: &Op) {
        self.push(Seen { operands: operands(machine, op), result: None });
    }

    fn after(&mut self, machine: &Machine, op: &Op) {
        if let Some(seen) = self.last_mut() {
            seen.result = op.written().map(|slot| machine.get(slot));
        }
    }
}

/// One block of a superblock.
pub(super) struct Stage<'w> {
    pub lifted: &'w Lifted,
    pub address: Address,
    pub stale_flags: Option<BlockId>,
    /// For the deferred operations of that block, if they ran first.
    pub flags: Vec<Seen>,
    /// For its own operations, as far as they ran.
    pub work: Vec<Seen>,
    /// Where it went, if it is likely to go there again.
    pub next: Option<(Address, Mode)>,
    pub went_to_number: bool,
}

/// Runs the machine from a block on, and gives the blocks that can be compiled together.
pub(super) fn record<'w>(
    machine: &mut Machine,
    engine: &mut Engine<'w>,
    key: Key,
    mut lifted: &'w Lifted,
    limit: u64,
) -> (Vec<Stage<'w>>, Result<Option<Event>>) {
    let (start, mut stages) = (machine.cpu.steps, Vec::<Stage<'w>>::new());
    let (mut depth, mut operations, mut knows_flags) = (0, 0, false);
    loop {
        let (block, address, stale_flags) = (&lifted.block, machine.cpu.pc, machine.cpu.stale_flags);
        let (mut flags, mut work) = (Vec::new(), Vec::with_capacity(block.ops.len()));
        machine.start_block(engine, lifted, &mut flags);
        let ending = machine.run_block(engine, lifted, 0, &mut work);
        if !matches!(ending, Ok(None)) {
            return (stages, ending);
        }
        let is_whole = work.len() == block.ops.len() && !has_left(block, &work);
        let target = machine.cpu.pc;
        let mode = engine.world.mode_register.map_or(Some(0), |slot| machine.get(slot).as_number());
        let next = mode
            .filter(|_| is_whole && is_predictable(block, &mut depth))
            .map(|it| (target, Mode(it as u32)));
        let went_to_number = Value::from(target).as_number().is_some();
        stages.push(Stage { lifted, address, stale_flags, flags, work, next, went_to_number });

        operations += block.ops.len();
        knows_flags |= block.needs_flags || block.deferred.is_some();
        let steps = machine.cpu.steps - start;
        let following = next.and_then(|(address, mode)| {
            let found = engine.block_cache.get((machine.memory.arrangement(), address, mode))?;
            let key = Key { scope: key.scope.with_library(lifted.is_library), address, mode, variant: 0 };
            let fits = steps + found.block.instructions.len() as u64 <= MOST_STEPS
                && operations + found.block.ops.len() <= MOST_OPERATIONS
                && machine.cpu.steps < limit;
            let is_plain = found.hook.is_none()
                && (found.is_library || !lifted.is_library)
                && (knows_flags || !found.block.needs_flags)
                && machine.get(engine.stack_pointer).as_address().is_some();
            // A function may be called twice, but a loop is left to go round by itself.
            let is_loop = address == stages[0].address
                || machine.cpu.came_by == Transfer::Jump
                    && depth == 0
                    && stages.iter().any(|it| it.address == address);
            let is_known = steps >= FEW_STEPS && engine.world.compiled.is_compiled(key);
            (fits && is_plain && !is_loop && !is_known).then_some(found)
        });
        let Some(following) = following else { return (stages, ending) };
        (lifted, machine.cpu.in_library) = (following, following.is_library);
    }
}

/// Whether the last operation that ran has left the block.
fn has_left(block: &Block, work: &[Seen]) -> bool {
    let last = work.last().zip(block.ops.last());
    last.is_some_and(|(seen, op)| matches!(op, Op::LeaveIf { .. }) && seen.operands[0] != Value::Number(0))
}

/// Whether a block is likely to go where it has just gone. `depth` counts the calls that are open.
fn is_predictable(block: &Block, depth: &mut u32) -> bool {
    match block.exit {
        Exit::Direct { transfer: Transfer::Call, .. } | Exit::Indirect { transfer: Transfer::Call, .. } => {
            *depth += 1;
            true
        }
        Exit::Direct { transfer: Transfer::Return, .. }
        | Exit::Indirect { transfer: Transfer::Return, .. } => {
            depth.checked_sub(1).map(|outer| *depth = outer).is_some()
        }
        Exit::Indirect { target: Operand::Slot(_), .. } => {
            block.instructions.len() <= STUB_INSTRUCTIONS && block.ops.iter().all(|op| !indexes(op))
        }
        _ => true,
    }
}

/// Whether an operation may be part of a look-up in a table of targets.
fn indexes(op: &Op) -> bool {
    matches!(op, Op::Binary { left: Operand::Slot(_), right: Operand::Slot(_), .. } | Op::SignExtend { .. })
}
