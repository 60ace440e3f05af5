//! Running blocks.

use surely_ir::{BinaryOp, Block, Draw, Exit, Mode, Op, Operand, Transfer, Width, mask};
use surely_model::ReasonKind;

use crate::concurrency::access as shared;
use crate::context::code::Lifted;
use crate::context::provenance;
use crate::cpu::Cursor;
use crate::jit::{Arrival, Progress};
use crate::{
    Address, Base, Engine, Fault, Hook, Machine, RegionKind, Result, Stop, Unknown, Usage, Value, World,
};
use crate::{concretize, float, indeterminate, jit, walks};

/// Something that the system around the machine has to deal with.
///
/// Until it calls the method that is named, running the machine gives the same event again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The step count has reached its limit.
    OutOfFuel,
    /// Control has come from library code to other code. Call [`Machine::leave_library`].
    LeftLibrary(Transfer),
    /// The machine is at a hook. Call [`Machine::pass_hook`] or [`Machine::return_to`].
    Hook(Hook),
    /// The code jumps to itself and changes nothing, so the runs never get anywhere else.
    Spinning,
    /// Call [`Machine::finish_system_call`].
    SystemCall,
    /// Answer `cpuid` in the registers, and call [`Machine::finish_system_call`].
    Identify,
    /// An instruction asks for a clock or a random number. Call [`Machine::supply`].
    Draw(Draw, Width),
    /// A jump, call or return goes to this value, which is not plainly code. Call [`Machine::follow`].
    StrangeTarget(Value),
}

/// Why a block's operations ended early.
pub(crate) enum Early {
    Left(i64),
    Event(Event),
    Stop(Stop),
}

impl From<Stop> for Early {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

/// Looks on while operations are interpreted.
pub(crate) trait Observer {
    fn before(&mut self, _: &Machine, _: &Op) {}

    fn after(&mut self, _: &Machine, _: &Op) {}
}

impl Observer for () {}

#[inline(always)]
pub(crate) fn nearby(world: &World, address: Address, distance: i64) -> Address {
    Address { base: address.base, offset: address.offset.wrapping_add_signed(distance) & mask(world.width) }
}

impl Machine {
    /// Runs until an event or a stop, or until it is between blocks after at least `limit` steps.
    pub fn run(&mut self, engine: &mut Engine<'_>, limit: u64) -> Result<Event> {
        let world = engine.world;
        provenance::note_draws(self, world);
        if let Cursor::Within(id, index) = self.cpu.cursor
            && let Some(event) = self.run_block(engine, world.blocks.get(id), index, &mut ())?
        {
            return Ok(event);
        }
        while self.cpu.steps < limit {
            let mode = self.exact_mode(engine)?;
            let Some(lifted) = engine.fetch(&mut self.memory, self.cpu.pc, mode) else {
                self.cpu.pc = self.address(engine, self.cpu.pc.into(), Usage::Execute)?;
                continue;
            };
            if self.cpu.in_library && !lifted.is_library {
                return Ok(Event::LeftLibrary(self.cpu.came_by));
            }
            let is_from_library = std::mem::replace(&mut self.cpu.in_library, lifted.is_library);
            if let Some(hook) = lifted.hook.filter(|_| self.cpu.cursor == Cursor::Arrived) {
                self.trace_block(engine, lifted);
                return Ok(Event::Hook(hook));
            }
            if let Value::Term(_) = self.get(engine.stack_pointer) {
                concretize::stack_pointer(self, engine)?;
            }
            let (lifted, done) =
                match jit::run(self, engine, Arrival { lifted, mode, is_from_library }, limit)? {
                    Progress::None => {
                        self.start_block(engine, lifted, &mut ());
                        (lifted, 0)
                    }
                    Progress::Within(lifted, done) => (lifted, done),
                    Progress::BetweenBlocks => continue,
                    Progress::Event(event) => return Ok(event),
                };
            if let Some(event) = self.run_block(engine, lifted, done, &mut ())? {
                return Ok(event);
            }
        }
        Ok(Event::OutOfFuel)
    }

    /// The condition of the branch that the machine has stopped at, if it has stopped at one.
    pub fn branch_condition(&self, world: &World) -> Option<Value> {
        let Cursor::Within(id, index) = self.cpu.cursor else { return None };
        let block = &world.blocks.get(id).block;
        let Exit::Branch { condition, .. } = block.exit else { return None };
        (index == block.ops.len()).then(|| self.operand(condition))
    }

    /// Whether the next block ends in the branch that another machine has stopped at, within the same calls.
    pub fn nears_branch_of(&mut self, engine: &mut Engine<'_>, other: &Self) -> bool {
        let world = engine.world;
        let (Cursor::Within(id, _), true) = (other.cpu.cursor, self.cpu.calls == other.cpu.calls) else {
            return false;
        };
        let end = |machine: &Self, lifted: &Lifted| machine.cpu.pc.plus(lifted.block.length.into());
        let mode = self.mode(engine);
        let next = engine.fetch(&mut self.memory, self.cpu.pc, mode).filter(|next| next.hook.is_none());
        next.is_some_and(|next| end(self, next) == end(other, world.blocks.get(id)))
    }

    /// Runs the next block up to its exit, and tells whether nothing came between.
    pub fn run_to_exit(&mut self, engine: &mut Engine<'_>) -> bool {
        let mode = self.mode(engine);
        let Some(lifted) = engine.fetch(&mut self.memory, self.cpu.pc, mode) else { return false };
        if lifted.block.needs_flags {
            self.update_flags(engine);
        }
        matches!(self.run_operations(engine, lifted, 0, &mut ()), Ok(()))
    }

    /// The mode of all runs, after forking if they disagree.
    #[inline(always)]
    fn exact_mode(&mut self, engine: &mut Engine<'_>) -> Result<Mode> {
        let Some(slot) = engine.world.mode_register else { return Ok(Mode::default()) };
        let number = match self.get(slot) {
            Value::Number(number) => number,
            value => self.number(engine, value, engine.world.register(slot).width)?,
        };
        self.set(slot, Value::Number(number));
        Ok(Mode(number as u32))
    }

    #[inline(always)]
    fn has_code_at(&mut self, engine: &mut Engine<'_>, address: Address) -> Result<bool> {
        let mode = self.exact_mode(engine)?;
        Ok(engine.fetch(&mut self.memory, address, mode).is_some())
    }

    #[inline(always)]
    fn trace_block(&self, engine: &mut Engine<'_>, lifted: &Lifted) {
        if let Some(trace) = &mut engine.trace {
            trace.note_block(lifted, self.cpu.pc);
        }
    }

    #[inline(always)]
    pub(crate) fn trace_operation(&self, engine: &mut Engine<'_>, lifted: &Lifted, index: usize) {
        if let Some(trace) = &mut engine.trace {
            trace.note_operation(self, lifted.id, index, &lifted.block.ops[index]);
        }
    }

    /// What comes before a block's first operation. The observer sees the deferred ones that it needs.
    #[inline(always)]
    pub(crate) fn start_block(
        &mut self,
        engine: &mut Engine<'_>,
        lifted: &Lifted,
        observer: &mut impl Observer,
    ) {
        self.trace_block(engine, lifted);
        if lifted.block.needs_flags {
            self.run_deferred(engine, observer);
        }
        self.cpu.steps += lifted.block.instructions.len() as u64;
        engine.instructions += lifted.block.instructions.len() as u64;
    }

    #[inline(always)]
    fn run_operations(
        &mut self,
        engine: &mut Engine<'_>,
        lifted: &Lifted,
        start: usize,
        observer: &mut impl Observer,
    ) -> Result<(), Early> {
        let block = &lifted.block;
        for (index, op) in block.ops.iter().enumerate().skip(start) {
            self.cpu.cursor = Cursor::Within(lifted.id, index);
            self.trace_operation(engine, lifted, index);
            observer.before(self, op);
            self.operate(engine, op)?;
            observer.after(self, op);
        }
        self.cpu.cursor = Cursor::Within(lifted.id, block.ops.len());
        if block.deferred.is_some() {
            self.cpu.stale_flags = Some(lifted.id);
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn run_block(
        &mut self,
        engine: &mut Engine<'_>,
        lifted: &Lifted,
        start: usize,
        observer: &mut impl Observer,
    ) -> Result<Option<Event>> {
        let (world, block) = (engine.world, &lifted.block);
        match self.run_operations(engine, lifted, start, observer) {
            Ok(()) => {}
            Err(Early::Left(distance)) => {
                self.leave(world, block, Transfer::Jump, nearby(world, self.cpu.pc, distance));
                return Ok(None);
            }
            Err(Early::Event(event)) => return Ok(Some(event)),
            Err(Early::Stop(stop)) => return Err(stop),
        }
        let (transfer, target) = match block.exit {
            Exit::Direct { transfer: Transfer::Jump, distance: 0 } if block.ops.is_empty() => {
                return Ok(Some(Event::Spinning));
            }
            Exit::Direct { transfer, distance } => (transfer, nearby(world, self.cpu.pc, distance)),
            Exit::Branch { condition, taken, not_taken } => {
                let distance = if self.holds(engine, condition)? { taken } else { not_taken };
                (Transfer::Jump, nearby(world, self.cpu.pc, distance))
            }
            Exit::Indirect { transfer, target } => match self.operand(target).as_address() {
                Some(address) if self.has_code_at(engine, address)? => (transfer, address),
                _ => return Ok(Some(Event::StrangeTarget(self.operand(target)))),
            },
            Exit::SystemCall => return Ok(Some(Event::SystemCall)),
            Exit::Identify => return Ok(Some(Event::Identify)),
            Exit::Fault(fault) => return Err(Fault::Processor(fault).into()),
            Exit::Unsupported(ref name) => {
                return Err(ReasonKind::UnsupportedInstruction(format!("the instruction `{name}`")).into());
            }
            Exit::Optional(ref name) => {
                return Err(ReasonKind::OptionalInstruction { mnemonic: name.to_string() }.into());
            }
            Exit::Truncated => return Err(ReasonKind::VaryingCode.into()),
        };
        self.leave(world, block, transfer, target);
        Ok(None)
    }

    #[inline(always)]
    fn leave(&mut self, world: &World, block: &Block, transfer: Transfer, target: Address) {
        self.cpu.transfer(transfer, target, nearby(world, self.cpu.pc, block.length.into()));
    }

    /// A number is matched in place: to copy a value that was just written in halves would stall the host.
    #[inline(always)]
    fn holds(&mut self, engine: &mut Engine<'_>, condition: Operand) -> Result<bool> {
        if let Operand::Slot(slot) = condition
            && let Value::Number(truth) = self.cpu.frame[usize::from(slot.0)]
        {
            return Ok(truth != 0);
        }
        self.decide(engine, self.operand(condition))
    }

    #[inline(always)]
    pub(crate) fn operate(&mut self, engine: &mut Engine<'_>, op: &Op) -> Result<(), Early> {
        let world = engine.world;
        let (to, value) = match *op {
            Op::Copy { to, from } => (to, self.operand(from)),
            Op::Here { to, distance } => (to, nearby(world, self.cpu.pc, distance).into()),
            Op::Unary { op, width, to, from } => (to, world.unary(op, width, self.operand(from))),
            Op::Binary { op, width, to, left, right } => {
                let (left, right) = (self.operand(left), self.operand(right));
                match self.binary(world, op, width, left, right) {
                    result @ Value::Term(_) if op == BinaryOp::And => {
                        (to, concretize::rounding(self, engine, [left, right], result)?)
                    }
                    result => (to, result),
                }
            }
            Op::Extract { to, from, low, width } => {
                let stale = indeterminate::stale_bytes(self, world, from, low, width);
                (to, stale.unwrap_or_else(|| world.extract(self.operand(from), low, width)))
            }
            Op::SignExtend { to, from, from_width, width } => {
                (to, world.sign_extend(self.operand(from), from_width, width))
            }
            Op::Concat { to, high, low, low_width, width } => {
                (to, world.concat(self.operand(high), self.operand(low), low_width, width))
            }
            Op::Select { width, to, condition, then, otherwise } => (
                to,
                world.select(width, self.operand(condition), self.operand(then), self.operand(otherwise)),
            ),
            Op::DivideWide { to, high, low, divisor } => {
                (to, world.divide_wide(self.get(high), self.get(low), self.get(divisor)))
            }
            Op::Load { to, bytes, address, displacement } => {
                let address = world.offset(self.operand(address), displacement.into());
                if engine.walks.is_some() {
                    walks::note(self, engine, op, address)?;
                }
                if self.memory.pages.is_shared() {
                    (
                        to,
                        shared::access(self, engine, address, bytes, |it, engine, at| {
                            it.load(engine, at, bytes)
                        })?,
                    )
                } else {
                    (to, self.load_unlogged(engine, address, bytes)?)
                }
            }
            Op::Store { from, bytes, address, displacement } => {
                let address = world.offset(self.operand(address), displacement.into());
                if engine.walks.is_some() {
                    walks::note(self, engine, op, address)?;
                }
                let value = self.operand(from);
                if self.memory.pages.is_shared() {
                    let store =
                        |it: &mut Self, engine: &mut Engine<'_>, at| it.store(engine, at, bytes, value);
                    return Ok(shared::access(self, engine, address, bytes, store)?);
                }
                return Ok(self.store_unlogged(engine, address, bytes, value)?);
            }
            Op::Order(order) if self.memory.pages.is_shared() => {
                return Ok(shared::order(self, engine, order)?);
            }
            Op::Order(_) => return Ok(()),
            Op::Draw { to, width, kind: Draw::Undefined } => (to, self.fresh(Unknown::Undefined, width)),
            Op::Draw { width, kind, .. } => return Err(Early::Event(Event::Draw(kind, width))),
            Op::FaultIf { condition, fault } => {
                let faults = self.holds(engine, condition)?;
                return if faults { Err(Early::Stop(Fault::Processor(fault).into())) } else { Ok(()) };
            }
            Op::Float { operation, part, to, ref from } => {
                (to, float::evaluate(self, engine, operation, part, from)?)
            }
            Op::UnsupportedIf { condition, what } => {
                let is_met = self.holds(engine, condition)?;
                let refusal = || Stop::from(ReasonKind::UnsupportedInstruction(what.into())).into();
                return if is_met { Err(refusal()) } else { Ok(()) };
            }
            Op::LeaveIf { condition, distance } => {
                let leaves = self.holds(engine, condition)?;
                return if leaves { Err(Early::Left(distance)) } else { Ok(()) };
            }
        };
        let value =
            if let Value::Term(term) = value { concretize::result(self, engine, op, term)? } else { value };
        if let Some(walks) = &mut engine.walks {
            walks.assign(self, op, to, value);
        }
        self.set(to, value);
        Ok(())
    }

    /// Like [`World::binary`], but knows that pointers to what is mapped in different regions differ.
    #[inline(always)]
    fn binary(&self, world: &World, op: BinaryOp, width: Width, left: Value, right: Value) -> Value {
        if let (Value::Pointer(base, offset), Value::Pointer(other_base, other_offset)) = (left, right)
            && base != other_base
        {
            // A string whose length varies may end before its region does, where the next one starts.
            let is_text =
                |base| matches!(world.bases.outline(base).kind, RegionKind::Arguments | RegionKind::Variable);
            let is_live =
                |base, offset| self.memory.pages.is_live(Address { base, offset }) && !is_text(base);
            let is_this_pair = |pair: [Base; 2]| pair == [base, other_base] || pair == [other_base, base];
            if matches!(op, BinaryOp::Equal | BinaryOp::NotEqual)
                && (is_live(base, offset) && is_live(other_base, other_offset)
                    || self.cpu.in_library && self.cpu.moved_block.is_some_and(is_this_pair))
            {
                return (op == BinaryOp::NotEqual).into();
            }
            let is_freed = |base| {
                world.bases.outline(base).kind == RegionKind::Block
                    && self.memory.regions().live_block(base).is_none()
            };
            if matches!(op, BinaryOp::Equal | BinaryOp::NotEqual)
                && world.has_threads
                && (is_freed(base) || is_freed(other_base))
                && [base, other_base].iter().all(|&it| world.bases.outline(it).kind == RegionKind::Block)
                && world.bases.may_be_reused(base, other_base)
            {
                return world.unknown("reuse", &[self.cpu.steps], 1, ReasonKind::ReusedBlock);
            }
            if self.cpu.in_library
                && op.is_comparison()
                && let Some([left, right]) =
                    world.bases.presumed_ranks([(base, offset), (other_base, other_offset)])
                && self.is_in_c_library()
            {
                return Value::Number(op.apply(64, left, right));
            }
        }
        world.binary(op, width, left, right)
    }

    #[cold]
    pub(crate) fn is_in_c_library(&self) -> bool {
        self.cpu.in_library
            && self.memory.regions().file_at(self.cpu.pc).is_some_and(|(file, _)| file.is_c_library)
    }

    /// Brings the flags up to date. Only between blocks.
    pub(crate) fn update_flags(&mut self, engine: &mut Engine<'_>) {
        self.run_deferred(engine, &mut ());
    }

    #[inline(never)]
    fn run_deferred(&mut self, engine: &mut Engine<'_>, observer: &mut impl Observer) {
        let Some(id) = self.cpu.stale_flags.take() else { return };
        for op in engine.world.blocks.get(id).block.deferred.as_deref().unwrap_or_default() {
            observer.before(self, op);
            let finished = self.operate(engine, op).is_ok();
            debug_assert!(finished, "deferred operations only calculate");
            observer.after(self, op);
        }
    }

    /// The block that an event arose in, and the index of the operation.
    fn interrupted<'w>(&self, world: &'w World) -> (&'w Lifted, usize) {
        match self.cpu.cursor {
            Cursor::Within(id, index) => (world.blocks.get(id), index),
            Cursor::Arrived | Cursor::PastHook => unreachable!("this event arises within a block"),
        }
    }

    /// After [`Event::LeftLibrary`]: lets the code there run.
    pub fn leave_library(&mut self) {
        self.cpu.in_library = false;
        // The library may only be calling back, as to a `malloc` that is linked into the program.
        if !self.cpu.is_in_fenced_call() {
            self.cpu.fenced_call = None;
            self.memory.remove_fences();
        }
    }

    /// After [`Event::Hook`]: lets the code there run.
    pub fn pass_hook(&mut self) {
        self.cpu.cursor = Cursor::PastHook;
    }

    /// After [`Event::SystemCall`] or [`Event::Identify`]: goes on with the next instruction.
    pub fn finish_system_call(&mut self, world: &World) {
        let block = &self.interrupted(world).0.block;
        self.leave(world, block, Transfer::Jump, nearby(world, self.cpu.pc, block.length.into()));
    }

    /// After [`Event::Draw`]: gives the instruction its number.
    pub fn supply(&mut self, world: &World, value: Value) {
        let (lifted, index) = self.interrupted(world);
        if let Op::Draw { to, .. } = lifted.block.ops[index] {
            self.set(to, value);
            self.cpu.cursor = Cursor::Within(lifted.id, index + 1);
        }
    }

    /// After [`Event::StrangeTarget`]: goes wherever the target leads, one place for each fork.
    pub fn follow(&mut self, engine: &mut Engine<'_>) -> Result<()> {
        let block = &self.interrupted(engine.world).0.block;
        if let Exit::Indirect { transfer, target } = block.exit {
            self.cpu.is_wild |= transfer == Transfer::Return && self.cpu.forks_here() > 0;
            let target = self.address(engine, self.operand(target), Usage::Execute)?;
            self.leave(engine.world, block, transfer, target);
        }
        Ok(())
    }
}
