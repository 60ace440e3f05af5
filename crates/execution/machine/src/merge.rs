//! Two machines at one point of a program: where they differ, and how one comes to stand for both.

use surely_ir::{Slot, Width};

use crate::{Address, Engine, Machine, Value, World};

/// Something that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    /// A register.
    Slot(Slot),
    /// This many bytes of memory.
    Memory(Address, u8),
}

impl Location {
    /// The width of what it holds.
    pub fn width(self, world: &World) -> Width {
        match self {
            Self::Slot(slot) => world.register(slot).width,
            Self::Memory(_, length) => 8 * length,
        }
    }

    /// Whether a machine that has stopped at a branch can be given another value there, and still run on.
    pub fn can_be_set(self, world: &World) -> bool {
        let Self::Slot(slot) = self else { return true };
        let steers = slot == world.processor.stack_pointer() || Some(slot) == world.mode_register;
        !steers && !world.register(slot).is_flag
    }

    /// The smallest locations that make it up.
    pub fn parts(self) -> Vec<Self> {
        match self {
            Self::Slot(_) => vec![self],
            Self::Memory(start, length) => {
                (0..length).map(|at| Self::Memory(start.plus(at.into()), 1)).collect()
            }
        }
    }

    /// Stores a value there.
    pub fn set(self, machine: &mut Machine, world: &World, value: Value) {
        match self {
            Self::Slot(slot) => machine.set(slot, value),
            Self::Memory(address, length) => machine.memory.write(world, address, length, value),
        }
    }
}

/// A location, and what two machines hold there.
pub type Difference = (Location, [Value; 2]);

impl Machine {
    /// Whether the two are at the same point of the same calls, with the same things mapped.
    pub fn can_merge(&self, other: &Self, world: &World) -> bool {
        let stack_pointer = world.processor.stack_pointer();
        let (ours, theirs) = (&self.cpu, &other.cpu);
        // The sides of a fork at a hook have not moved yet, and merging them would only undo it.
        [self, other].iter().all(|machine| machine.is_between_blocks())
            && (ours.pc, ours.in_library) == (theirs.pc, theirs.in_library)
            && (ours.came_by == theirs.came_by || !ours.in_library || self.stays_in_library())
            && (&ours.calls, &ours.unordered, ours.is_fenced)
                == (&theirs.calls, &theirs.unordered, theirs.is_fenced)
            && self.get(stack_pointer) == other.get(stack_pointer)
            && world.mode_register.is_none_or(|mode| self.get(mode) == other.get(mode))
            && self.memory.can_merge(world, &other.memory)
    }

    fn stays_in_library(&self) -> bool {
        self.memory.regions().file_at(self.cpu.pc).is_some_and(|(file, offset)| file.is_library_at(offset))
    }

    /// Takes over the runs of a machine for which [`can_merge`](Self::can_merge) holds, and returns the
    /// condition that tells this one's former runs from those.
    pub fn merge(&mut self, other: Self, engine: &mut Engine<'_>) -> Value {
        let joined = engine.solver.join(&self.constraints, &other.constraints);
        let selector = engine.world.value(joined.selector);
        self.merge_by(other, selector, engine);
        self.constraints = joined.constraints;
        selector
    }

    /// The same, for a caller that knows that condition and sees to the constraints.
    pub fn merge_by(&mut self, mut other: Self, selector: Value, engine: &mut Engine<'_>) {
        let world = engine.world;
        if self.cpu.stale_flags != other.cpu.stale_flags {
            self.update_flags(engine);
            other.update_flags(engine);
        }
        for (index, register) in world.processor.registers().iter().enumerate() {
            self.cpu.frame[index] =
                world.select(register.width, selector, self.cpu.frame[index], other.cpu.frame[index]);
        }
        self.cpu.steps = self.cpu.steps.max(other.cpu.steps);
        self.cpu.draws = self.cpu.draws.max(other.cpu.draws);
        self.cpu.is_wild &= other.cpu.is_wild;
        self.memory.merge(world, other.memory, selector);
    }

    /// Where two machines that have stopped at one branch may hold different values, memory first. There is no
    /// list if they differ in what is mapped. Neither can run on afterwards.
    pub fn differences(&mut self, other: &mut Self, engine: &mut Engine<'_>) -> Option<Vec<Difference>> {
        let world = engine.world;
        if !self.memory.can_merge(world, &other.memory) {
            return None;
        }
        self.update_flags(engine);
        other.update_flags(engine);
        let mut all = Vec::new();
        for (address, length) in self.memory.differences(world, &mut other.memory) {
            let values = [&mut *self, &mut *other].map(|machine| machine.memory.read(world, address, length));
            all.push((Location::Memory(address, length), values));
        }
        let slots = (0..=u8::MAX).take(world.processor.registers().len()).map(Slot);
        all.extend(slots.map(|slot| (Location::Slot(slot), [self.get(slot), other.get(slot)])));
        let is_unset = |value: &Value| matches!(value, Value::Unset { .. });
        all.retain(|(_, values @ [ours, theirs])| ours != theirs && !values.iter().all(is_unset));
        Some(all)
    }
}
