//! The state of one path, and how it forks and merges.

use std::sync::Arc;

use surely_ir::{Block, Exit, Mode, Op, Operand, Slot, Transfer, Width, sign_extend};
use surely_solver::{Constraints, Model};
use surely_term::{Substitution, Tags, Term, Var};

use crate::context::provenance;
use crate::cpu::{Call, Cpu, Cursor};
use crate::{Address, Base, Engine, Memory, Unknown, Usage, Valuation, Value, World};

/// A machine's place and registers at some moment.
#[derive(Clone, Debug)]
pub struct Checkpoint(Arc<Cpu>);

impl PartialEq for Checkpoint {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Checkpoint {
    /// A hash of all that a machine can observe of it.
    pub fn digest(&self, world: &World) -> u128 {
        self.0.digest(world)
    }
}

/// Registers and memory, for all the runs that satisfy some constraints.
pub struct Machine {
    pub(crate) cpu: Box<Cpu>,
    /// What is mapped.
    pub memory: Memory,
    /// What tells this machine's runs from all others.
    pub constraints: Constraints,
}

impl Machine {
    /// A machine that is about to run the code at `pc`.
    pub fn new(world: &World, memory: Memory, pc: Address) -> Self {
        Self { cpu: Box::new(Cpu::new(world, pc)), memory, constraints: Constraints::default() }
    }

    /// A copy that shares all memory until one of the two writes.
    pub fn fork(&mut self) -> Self {
        Self { cpu: self.cpu.clone(), memory: self.memory.fork(), constraints: self.constraints.clone() }
    }

    /// Keeps only the runs that have this luck. The constraints do not say so, and are no longer the path's condition.
    pub fn fix_luck(&mut self, world: &World, valuation: Valuation) {
        self.memory.valuation = Some(Arc::new(valuation.agreeing_with(world, &self.constraints)));
    }

    /// The luck, if it is [fixed](Self::fix_luck).
    #[inline]
    pub fn valuation(&self) -> Option<&Valuation> {
        self.memory.valuation.as_deref()
    }

    /// The value with the luck put in, if that is fixed.
    #[inline]
    pub fn fixed(&self, world: &World, value: Value) -> Value {
        self.valuation().map_or(value, |valuation| valuation.fix(world, value))
    }

    /// One of the machine's runs, unless it is not sure to have any.
    pub fn sure_run(&self, world: &World) -> Option<Model> {
        let condition = self.constraints.conjunction();
        let is_exact = !world.terms.tags(condition).intersects(crate::ABSTRACT)
            && !world.spacing.matters_to(world, &[condition]);
        let mut run = is_exact.then(|| self.constraints.model().clone())?;
        if let Some(valuation) = self.valuation() {
            run.extend(valuation.run()?.iter());
        }
        Some(run)
    }

    /// The value of a register that is not a flag.
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> Value {
        self.cpu.frame[usize::from(slot.0)]
    }

    #[inline(always)]
    pub(crate) fn operand(&self, operand: Operand) -> Value {
        match operand {
            Operand::Slot(slot) => self.get(slot),
            Operand::Constant(number) => Value::Number(number),
        }
    }

    /// Sets a register that is not a flag.
    #[inline(always)]
    pub fn set(&mut self, slot: Slot, value: Value) {
        self.cpu.frame[usize::from(slot.0)] = value;
    }

    /// The value of any register, flags included. Only between blocks.
    pub fn register(&mut self, engine: &mut Engine<'_>, slot: Slot) -> Value {
        if engine.world.register(slot).is_flag {
            self.update_flags(engine);
        }
        self.get(slot)
    }

    /// Sets any register, flags included. Only between blocks.
    pub fn set_register(&mut self, engine: &mut Engine<'_>, slot: Slot, value: Value) {
        self.register(engine, slot);
        self.set(slot, value);
    }

    /// A value that nothing on this path is related to.
    #[inline]
    pub fn fresh(&mut self, unknown: Unknown, width: Width) -> Value {
        self.cpu.draws += 1;
        Value::Unset { unknown, width, serial: self.cpu.draws }
    }

    /// The address of the block that the machine is at or in.
    pub fn pc(&self) -> Address {
        self.cpu.pc
    }

    /// The address of the instruction that the machine is at or in.
    pub fn instruction(&self, world: &World) -> Address {
        match self.cpu.cursor {
            Cursor::Within(id, index) => {
                self.cpu.pc.plus(world.blocks.get(id).block.distance_of(index).into())
            }
            Cursor::Arrived | Cursor::PastHook => self.cpu.pc,
        }
    }

    /// Whether the machine has yet to start on the block at its program counter, or on its hook.
    ///
    /// The sides of a fork in a hook have started: merged at once, they would only fork again.
    pub fn is_between_blocks(&self) -> bool {
        self.cpu.cursor == Cursor::Arrived && self.cpu.forks_here() == 0
    }

    /// Whether what the machine is doing is a hook's work, and not an instruction's.
    pub fn is_at_hook(&self) -> bool {
        self.cpu.cursor == Cursor::Arrived
    }

    /// The least fuel with which running gets past the current block or hook.
    pub fn fuel_for_one_block(&self) -> u64 {
        u64::from(!matches!(self.cpu.cursor, Cursor::Within(..)))
    }

    /// The calls that have not returned, outermost first.
    pub fn calls(&self) -> &[Call] {
        &self.cpu.calls
    }

    /// The innermost of those, with where their frames lie.
    pub fn frames(&self, world: &World) -> crate::Frames {
        provenance::frames(self, world)
    }

    /// How control came here, if that was from library code and this machine has yet to notice.
    pub fn exit_from_library(&self, level_with: &Self) -> Option<Transfer> {
        (self.cpu.in_library && !level_with.cpu.in_library).then_some(self.cpu.came_by)
    }

    /// Whether the last code that the machine has come to is library code.
    #[inline]
    pub fn is_in_library(&self) -> bool {
        self.cpu.in_library
    }

    /// The block that has last returned from a call.
    pub fn last_return(&self) -> Address {
        self.cpu.last_return
    }

    /// The end of the block that has jumped to the current one, if that is known.
    pub fn jumped_from(&self) -> Option<Address> {
        let [end, target] = self.cpu.last_transfer;
        (self.cpu.came_by == Transfer::Jump && target == self.cpu.pc).then_some(end)
    }

    /// How many instructions the longest of the machine's runs has taken.
    pub fn steps(&self) -> u64 {
        self.cpu.steps
    }

    /// Whether the runs were singled out by where a forged pointer or return address led.
    pub fn is_wild(&self) -> bool {
        self.cpu.is_wild
    }

    /// Makes every access that misses its pointer's block a [`Fault::Block`](crate::Fault::Block), however
    /// far it strays.
    pub fn keep_to_blocks(&mut self) {
        self.cpu.has_strict_blocks = true;
    }

    /// Lets library code find that a block which it has just resized has moved. It does the same either way, but if
    /// the block stays, it keeps pointers to the old one.
    pub fn presume_moved(&mut self, old: Base, new: Base) {
        self.cpu.moved_block = Some([old, new]);
    }

    /// Makes an access to a byte a [`Fault::Fence`](crate::Fault::Fence), until the program goes on after the current
    /// call.
    pub fn add_fence(&mut self, byte: Address) {
        self.memory.add_fence(byte);
        if !self.cpu.is_in_fenced_call() {
            self.cpu.fenced_call = self.calls().last().map(|call| (self.calls().len() - 1, call.return_to));
        }
    }

    /// After [`Fault::Block`](crate::Fault::Block): the block that the pointer came from, unless it was forged.
    pub fn block_fault(&self) -> Option<(Base, Usage)> {
        self.cpu.block_fault
    }

    /// After a fault in memory: the address that was refused.
    pub fn last_access(&self) -> Option<(Value, Usage)> {
        self.cpu.last_access
    }

    /// How many bytes that access was for. A model asks for the first alone.
    pub fn last_length(&self) -> u8 {
        self.cpu.last_length
    }

    /// The mode of one of the machine's runs, which is that of all once a block has been fetched.
    pub fn mode(&mut self, engine: &mut Engine<'_>) -> Mode {
        let slot = engine.world.mode_register;
        slot.map_or(Mode::default(), |slot| Mode(self.witness(engine, self.get(slot)) as u32))
    }

    /// The block at an address, without running it.
    pub fn peek<'w>(&mut self, engine: &mut Engine<'w>, address: Address, mode: Mode) -> Option<&'w Block> {
        engine.fetch(&mut self.memory, address, mode).map(|lifted| &lifted.block)
    }

    /// Notes that a region was placed here.
    #[inline]
    pub fn note_placement(&self, world: &World, base: Base) {
        provenance::note_placement(self, world, base);
    }

    /// Counts work that a hook has done as one instruction.
    pub fn spend_step(&mut self, engine: &mut Engine<'_>) {
        self.cpu.steps += 1;
        engine.instructions += 1;
    }

    /// Goes on at `target`, in place of the hooked code.
    pub fn jump(&mut self, target: Address) {
        self.cpu.steps += 1;
        self.cpu.transfer(Transfer::Jump, target, target);
    }

    /// Returns from the hooked function, which has not run.
    #[inline]
    pub fn return_to(&mut self, target: Address) {
        self.cpu.steps += 1;
        self.cpu.transfer(Transfer::Return, target, target);
    }

    /// Moves a region to another base, with every pointer into it.
    pub fn rebase(&mut self, world: &World, old: Base, new: Base) {
        let (old_term, new_term) = (world.bases.term(old), world.bases.term(new));
        let replacement = |variable| (world.terms.var(variable) == old_term).then_some(new_term);
        let change = |value| match value {
            Value::Pointer(base, offset) if base == old => Value::Pointer(new, offset),
            Value::Term(term) if world.terms.tags(term).intersects(crate::BASE) => {
                Value::Term(world.terms.substitute(term, &replacement))
            }
            other => other,
        };
        self.cpu.frame = self.cpu.frame.map(change);
        self.memory.change_values(world, change);
        self.memory.pages.rebase(old, new);
    }

    /// Changes every pointer into a region, given its offset. What the region holds stays where it is.
    pub fn redirect(&mut self, world: &World, old: Base, new: impl Fn(u64) -> Address) {
        let change = |value| match value {
            Value::Pointer(base, offset) if base == old => new(offset).into(),
            other => other,
        };
        self.cpu.frame = self.cpu.frame.map(change);
        self.memory.change_values(world, change);
    }

    /// Replaces variables, all of which have one of the tags, in registers and memory. The constraints stay.
    pub fn substitute(&mut self, world: &World, tags: Tags, lookup: impl Fn(Var) -> Option<Term>) {
        let mut substitution = Substitution::new(&world.terms, lookup);
        let mut change = |term: Term| {
            if world.terms.tags(term).intersects(tags) { substitution.apply(term) } else { term }
        };
        for slot in &mut self.cpu.frame {
            if let Value::Term(term) = *slot {
                *slot = world.value(change(term));
            }
        }
        self.memory.change_terms(world, change);
    }

    /// Where the machine is now, in case it turns out later that its runs have ended here.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(Arc::new((*self.cpu).clone()))
    }

    /// Goes on as the thread that has stopped at a checkpoint. What the path has counted stays.
    pub fn switch_to(&mut self, thread: &Checkpoint) {
        let Cpu { steps, draws, is_wild, has_strict_blocks, .. } = *self.cpu;
        (*self.cpu).clone_from(&thread.0);
        let cpu = &mut *self.cpu;
        (cpu.steps, cpu.draws, cpu.is_wild, cpu.has_strict_blocks) =
            (steps, draws, is_wild, has_strict_blocks);
    }

    /// Goes on at the start of a new program, with the registers that a process starts with.
    pub fn restart(&mut self, world: &World, entry: Address) {
        self.switch_to(&Checkpoint(Arc::new(Cpu::new(world, entry))));
    }

    /// Forgets the calls that are under way, for a new thread that has a stack of its own.
    pub fn forget_calls(&mut self) {
        (self.cpu.calls, self.cpu.unordered) = Default::default();
    }

    /// Calls a handler in the middle of whatever the machine is doing.
    pub fn interrupt(&mut self, handler: Address, return_to: Address) {
        (self.cpu.stale_flags, self.cpu.in_library) = (None, false);
        self.cpu.steps += 1;
        self.cpu.transfer(Transfer::Call, handler, return_to);
    }

    /// A hash of all that its thread can observe, apart from memory.
    pub fn digest(&self, world: &World) -> u128 {
        self.cpu.digest(world)
    }

    /// Whether it has made a load of the instruction that it is at, and has stopped before a store.
    pub fn is_within_instruction(&self, world: &World) -> bool {
        let Cursor::Within(id, index) = self.cpu.cursor else { return false };
        let block = &world.blocks.get(id).block;
        let mut own = (0..index).rev().take_while(|&it| block.distance_of(it) == block.distance_of(index));
        matches!(block.ops.get(index), Some(Op::Store { .. }))
            && own.any(|it| matches!(block.ops[it], Op::Load { .. }))
    }

    /// Whether it has stopped at a system call.
    pub fn is_at_system_call(&self, world: &World) -> bool {
        let Cursor::Within(id, index) = self.cpu.cursor else { return false };
        let block = &world.blocks.get(id).block;
        index == block.ops.len() && block.exit == Exit::SystemCall
    }

    /// An address below which the stack holds nothing. Within a block, the stack pointer may lag behind the stores.
    pub fn stack_bottom(&self, world: &World) -> Option<Address> {
        const LARGEST_FRAME: u64 = 1 << 20;
        let pointer = self.get(world.processor.stack_pointer()).as_address()?;
        let Cursor::Within(id, index) = self.cpu.cursor else { return Some(pointer) };
        let ops = &world.blocks.get(id).block.ops;
        if index == ops.len() {
            return Some(pointer);
        }
        let moves = ops[index..].iter().any(|op| op.written() == Some(world.processor.stack_pointer()));
        let varies = |op: &Op| {
            matches!(op, Op::Binary { op: surely_ir::BinaryOp::Subtract, right: Operand::Slot(_), .. })
        };
        if moves && ops[..index].iter().any(varies) {
            return None;
        }
        let distance = |op: &Op| match *op {
            Op::Store { displacement, .. } => displacement.min(0).unsigned_abs().into(),
            Op::Binary { right: Operand::Constant(number), width, .. } => {
                Some(sign_extend(number, width).unsigned_abs()).filter(|&it| it < LARGEST_FRAME).unwrap_or(0)
            }
            _ => 0,
        };
        Some(pointer.plus(ops[..index].iter().map(distance).sum::<u64>().next_multiple_of(16).wrapping_neg()))
    }

    /// Goes back to a checkpoint, but for memory and constraints. Such a machine is only good for telling where it is.
    pub fn rewind(&mut self, checkpoint: &Checkpoint) {
        *self.cpu = Cpu { steps: self.cpu.steps, ..(*checkpoint.0).clone() };
    }
}
