//! The state of one path, and how it forks and merges.

use std::sync::Arc;

use surely_ir::{Block, Mode, Slot, Transfer, Width};
use surely_solver::Facts;

use crate::code::BlockId;
use crate::journal::{AnchorSlots, Anchors};
use crate::{Address, Base, Engine, Memory, Unknown, Usage, Value, World};

/// Calls beyond this depth are not tracked. The call stack only guides merging and reports.
const MOST_CALLS: usize = 1 << 12;
/// A jump of fewer bytes is taken to stay within its function.
const SHORT_JUMP: u64 = 128;

/// A call that has not returned.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// Where it went.
    pub callee: Address,
    /// Where it should come back to.
    pub return_to: Address,
    /// Where the stack was. It does not keep paths from merging.
    pub anchors: Anchors,
}

impl PartialEq for Call {
    fn eq(&self, other: &Self) -> bool {
        (self.callee, self.return_to) == (other.callee, other.return_to)
    }
}

/// How far into the block at the program counter the machine is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    /// It has not looked at the block.
    Arrived,
    /// The block's hook has been dealt with.
    PastHook,
    /// The operation at this index is next or, past the last, the exit.
    Within(BlockId, usize),
}

/// Everything about a machine that is copied as it is.
#[derive(Clone, Debug)]
pub(crate) struct Core {
    pub frame: [Value; Slot::COUNT],
    pub pc: Address,
    pub progress: Progress,
    /// The block whose deferred operations would bring the flags up to date.
    pub stale_flags: Option<BlockId>,
    pub calls: Vec<Call>,
    pub anchor_slots: AnchorSlots,
    pub came_by: Transfer,
    pub last_return: Address,
    pub in_library: bool,
    pub steps: u64,
    pub draws: u64,
    /// The operation that forked last, and how often it has.
    pub forks: ((u64, Progress), u32),
    pub is_wild: bool,
    pub has_strict_blocks: bool,
    pub block_fault: Option<(Base, Usage)>,
    pub last_access: Option<(Value, Usage)>,
    pub last_length: u8,
    pub moved_block: Option<[Base; 2]>,
}

impl Core {
    /// Drops the calls that a `longjmp` or an exception has left for good, so that paths can still meet.
    #[inline]
    fn unwind(&mut self) {
        let Some(innermost) = self.calls.last() else { return };
        let stack = self.anchor_slots.read(&self.frame).stack;
        if innermost.anchors.stack < stack {
            // Where a call pushes nothing, that of the function that goes on is level with the stack pointer.
            // Code that only pops its return address is level with a call that is still under way.
            let is_far = stack - innermost.anchors.stack > 8;
            let is_left = |call: &Call| call.anchors.stack < stack || is_far && call.anchors.stack == stack;
            self.calls.truncate(self.calls.iter().rposition(|call| !is_left(call)).map_or(0, |at| at + 1));
        }
    }
}

/// A machine's place and registers at some moment.
#[derive(Clone, Debug)]
pub struct Bookmark(Arc<Core>);

/// Registers and memory, for all the runs that satisfy some facts.
pub struct Machine {
    pub(crate) core: Box<Core>,
    /// What is mapped.
    pub memory: Memory,
    /// What tells this machine's runs from all others.
    pub facts: Facts,
}

impl Machine {
    /// A machine that is about to run the code at `pc`.
    pub fn new(world: &World, memory: Memory, pc: Address) -> Self {
        let mut frame = [Value::Number(0); Slot::COUNT];
        for (slot, register) in frame.iter_mut().zip(world.processor.registers()) {
            *slot = Value::Number(register.initial);
        }
        let core = Core {
            frame,
            pc,
            progress: Progress::Arrived,
            stale_flags: None,
            calls: Vec::new(),
            anchor_slots: AnchorSlots::new(world),
            came_by: Transfer::Jump,
            last_return: pc,
            in_library: false,
            steps: 0,
            draws: 0,
            forks: ((0, Progress::Arrived), 0),
            is_wild: false,
            has_strict_blocks: false,
            block_fault: None,
            last_access: None,
            last_length: 0,
            moved_block: None,
        };
        Self { core: Box::new(core), memory, facts: Facts::default() }
    }

    /// A copy that shares all memory until one of the two writes.
    pub fn fork(&mut self) -> Self {
        Self { core: self.core.clone(), memory: self.memory.fork(), facts: self.facts.clone() }
    }

    /// The value of a register that is not a flag.
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> Value {
        self.core.frame[usize::from(slot.0)]
    }

    /// Sets a register that is not a flag.
    #[inline(always)]
    pub fn set(&mut self, slot: Slot, value: Value) {
        self.core.frame[usize::from(slot.0)] = value;
    }

    /// The value of any register, flags included. Only between blocks.
    pub fn register(&mut self, engine: &mut Engine<'_>, slot: Slot) -> Value {
        if engine.world.processor.registers()[usize::from(slot.0)].is_flag {
            self.settle_flags(engine);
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
        self.core.draws += 1;
        Value::Unset { unknown, width, serial: self.core.draws }
    }

    /// Makes these registers and all flags unwritten again. Only between blocks.
    pub fn forget_registers(&mut self, world: &World, slots: &[Slot]) {
        self.core.stale_flags = None;
        let registers = world.processor.registers();
        let flags = (0..=u8::MAX)
            .zip(registers)
            .filter(|(_, register)| register.is_flag)
            .map(|(index, _)| Slot(index));
        for slot in slots.iter().copied().chain(flags) {
            let register = &registers[usize::from(slot.0)];
            // Paths that have the same value here merge with no work for it.
            if !(register.is_rare
                && matches!(self.get(slot), Value::Unset { unknown: Unknown::Unwritten, .. }))
            {
                let value = self.fresh(Unknown::Unwritten, register.width);
                self.set(slot, value);
            }
        }
    }

    /// The address of the block that the machine is at or in.
    pub fn pc(&self) -> Address {
        self.core.pc
    }

    /// The address of the instruction that the machine is at or in.
    pub fn instruction(&self, world: &World) -> Address {
        match self.core.progress {
            Progress::Within(id, index) => {
                self.core.pc.plus(world.blocks.get(id).block.distance_of(index).into())
            }
            Progress::Arrived | Progress::PastHook => self.core.pc,
        }
    }

    /// Whether the machine has yet to start on the block at its program counter, or on its hook.
    ///
    /// The sides of a fork in a hook have started: merged at once, they would only fork again.
    pub fn is_between_blocks(&self) -> bool {
        self.core.progress == Progress::Arrived && self.forks_here() == 0
    }

    /// Whether what the machine is doing is a hook's work, and not an instruction's.
    pub fn is_at_hook(&self) -> bool {
        self.core.progress == Progress::Arrived
    }

    /// The least fuel with which running gets past the current block or hook.
    pub fn fuel_for_one_block(&self) -> u64 {
        u64::from(!matches!(self.core.progress, Progress::Within(..)))
    }

    /// The calls that have not returned, outermost first.
    pub fn calls(&self) -> &[Call] {
        &self.core.calls
    }

    /// How control came here, if that was from library code and this machine has yet to notice.
    pub fn exit_from_library(&self, level_with: &Self) -> Option<Transfer> {
        (self.core.in_library && !level_with.core.in_library).then_some(self.core.came_by)
    }

    /// The block that has last returned from a call.
    pub fn last_return(&self) -> Address {
        self.core.last_return
    }

    /// How many instructions the longest of the machine's runs has taken.
    pub fn steps(&self) -> u64 {
        self.core.steps
    }

    /// Whether the runs were singled out by where a forged pointer or return address led.
    pub fn is_wild(&self) -> bool {
        self.core.is_wild
    }

    /// Makes every access that misses its pointer's block a [`Fault::Block`](crate::Fault::Block), however
    /// far it strays.
    pub fn keep_to_blocks(&mut self) {
        self.core.has_strict_blocks = true;
    }

    /// Lets library code find that a block which it has just resized has moved. It does the same either way, but if
    /// the block stays, it keeps pointers to the old one.
    pub fn presume_moved(&mut self, old: Base, new: Base) {
        self.core.moved_block = Some([old, new]);
    }

    /// After [`Fault::Block`](crate::Fault::Block): the block that the pointer came from, unless it was forged.
    pub fn block_fault(&self) -> Option<(Base, Usage)> {
        self.core.block_fault
    }

    /// After a fault in memory: the address that was refused.
    pub fn last_access(&self) -> Option<(Value, Usage)> {
        self.core.last_access
    }

    /// How many bytes that access was for. A model asks for the first alone.
    pub fn last_length(&self) -> u8 {
        self.core.last_length
    }

    /// The mode of one of the machine's runs, which is that of all once a block has been fetched.
    pub fn mode(&mut self, engine: &mut Engine<'_>) -> Mode {
        engine
            .world
            .mode_register
            .map_or(Mode::default(), |slot| Mode(self.witness(engine, self.get(slot)) as u32))
    }

    /// The block at an address, without running it.
    pub fn peek<'w>(&mut self, engine: &mut Engine<'w>, address: Address, mode: Mode) -> Option<&'w Block> {
        engine.fetch(&mut self.memory, address, mode).map(|lifted| &lifted.block)
    }

    /// Goes to `target`, from a block or a hook that ends at `end`.
    #[inline(always)]
    pub(crate) fn transfer(&mut self, transfer: Transfer, target: Address, end: Address) {
        let core = &mut *self.core;
        core.came_by = transfer;
        match transfer {
            // `longjmp` may still branch after it has moved the stack pointer.
            Transfer::Jump if target.base == end.base && target.offset.abs_diff(end.offset) < SHORT_JUMP => {}
            Transfer::Jump => core.unwind(),
            Transfer::Call if core.calls.len() < MOST_CALLS => {
                let anchors = core.anchor_slots.read(&core.frame);
                core.calls.push(Call { callee: target, return_to: end, anchors })
            }
            Transfer::Call => {}
            Transfer::Return => match core.calls.iter().rposition(|call| call.return_to == target) {
                Some(depth) => {
                    core.last_return = core.pc;
                    core.calls.truncate(depth);
                }
                // The lazy binder of x86 enters a function by returning to it.
                None if core.calls.len() < MOST_CALLS => {
                    core.came_by = Transfer::Jump;
                    core.unwind();
                }
                None => {}
            },
        }
        core.pc = target;
        core.progress = Progress::Arrived;
    }

    /// Counts work that a hook has done as one instruction.
    pub fn spend_step(&mut self, engine: &mut Engine<'_>) {
        self.core.steps += 1;
        engine.instructions += 1;
    }

    /// Goes on at `target`, in place of the hooked code.
    pub fn jump(&mut self, target: Address) {
        self.core.steps += 1;
        self.transfer(Transfer::Jump, target, target);
    }

    /// Returns from the hooked function, which has not run.
    pub fn return_to(&mut self, target: Address) {
        self.core.steps += 1;
        self.transfer(Transfer::Return, target, target);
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
        self.core.frame = self.core.frame.map(change);
        self.memory.change_values(world, change);
        self.memory.rebase(old, new);
    }

    /// Changes every pointer into a region, given its offset. What the region holds stays where it is.
    pub fn redirect(&mut self, world: &World, old: Base, new: impl Fn(u64) -> Address) {
        let change = |value| match value {
            Value::Pointer(base, offset) if base == old => new(offset).into(),
            other => other,
        };
        self.core.frame = self.core.frame.map(change);
        self.memory.change_values(world, change);
    }

    /// Where the machine is now, in case it turns out later that its runs have ended here.
    pub fn bookmark(&self) -> Bookmark {
        Bookmark(Arc::new((*self.core).clone()))
    }

    /// Goes back to a bookmark, but for memory and facts. Such a machine is only good for telling where it is.
    pub fn rewind(&mut self, bookmark: &Bookmark) {
        *self.core = Core { steps: self.core.steps, ..(*bookmark.0).clone() };
    }

    /// Whether the two are at the same point of the same calls, with the same things mapped.
    pub fn can_merge(&self, other: &Self, world: &World) -> bool {
        let stack_pointer = world.processor.stack_pointer();
        let (ours, theirs) = (&self.core, &other.core);
        // The sides of a fork at a hook have not moved yet, and merging them would only undo it.
        [self, other].iter().all(|machine| machine.is_between_blocks() && machine.forks_here() == 0)
            && (ours.pc, ours.in_library) == (theirs.pc, theirs.in_library)
            && (ours.came_by == theirs.came_by || !ours.in_library || self.stays_in_library())
            && ours.calls == theirs.calls
            && self.get(stack_pointer) == other.get(stack_pointer)
            && world.mode_register.is_none_or(|mode| self.get(mode) == other.get(mode))
            && self.memory.can_merge(world, &other.memory)
    }

    fn stays_in_library(&self) -> bool {
        let content = self.memory.segment(self.core.pc).map(|segment| &segment.content);
        matches!(content, Some(crate::Content::File { file, shift, .. })
            if file.is_library_at(self.core.pc.offset.wrapping_add(*shift)))
    }

    /// Takes over the runs of a machine for which [`can_merge`](Self::can_merge) holds, and returns the
    /// condition that tells this one's former runs from those.
    pub fn merge(&mut self, other: Self, engine: &mut Engine<'_>) -> Value {
        let joined = engine.solver.join(&self.facts, &other.facts);
        let selector = engine.world.value(joined.selector);
        self.merge_by(other, selector, engine);
        self.facts = joined.facts;
        selector
    }

    /// The same, for a caller that knows that condition and sees to the facts.
    pub fn merge_by(&mut self, mut other: Self, selector: Value, engine: &mut Engine<'_>) {
        let world = engine.world;
        if self.core.stale_flags != other.core.stale_flags {
            self.settle_flags(engine);
            other.settle_flags(engine);
        }
        for (index, register) in world.processor.registers().iter().enumerate() {
            self.core.frame[index] =
                world.select(register.width, selector, self.core.frame[index], other.core.frame[index]);
        }
        self.core.steps = self.core.steps.max(other.core.steps);
        self.core.draws = self.core.draws.max(other.core.draws);
        self.core.is_wild &= other.core.is_wild;
        self.memory.merge(world, other.memory, selector);
    }
}
