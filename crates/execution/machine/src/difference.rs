//! Where two machines at one point of a program differ, and how to make them alike.

use surely_ir::{Slot, Width};
use surely_term::{Substitution, Tags, Term, Var};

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
            Self::Slot(slot) => world.processor.registers()[usize::from(slot.0)].width,
            Self::Memory(_, length) => 8 * length,
        }
    }

    /// Whether a machine that has stopped at a branch can be given another value there, and still run on.
    pub fn can_be_set(self, world: &World) -> bool {
        let processor = &world.processor;
        let Self::Slot(slot) = self else { return true };
        !processor.registers()[usize::from(slot.0)].is_flag
            && slot != processor.stack_pointer()
            && Some(slot) != world.mode_register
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
    /// Where two machines that have stopped at one branch may hold different values, memory first. There is no
    /// list if they differ in what is mapped. Neither can run on afterwards.
    pub fn differences(&mut self, other: &mut Self, engine: &mut Engine<'_>) -> Option<Vec<Difference>> {
        let world = engine.world;
        if !self.memory.can_merge(world, &other.memory) {
            return None;
        }
        self.settle_flags(engine);
        other.settle_flags(engine);
        let pieces =
            self.memory.differences(world, &mut other.memory).into_iter().map(|(address, length)| {
                let values =
                    [&mut *self, &mut *other].map(|machine| machine.memory.read(world, address, length));
                (Location::Memory(address, length), values)
            });
        let mut all: Vec<Difference> = pieces.collect();
        all.extend(
            (0..=u8::MAX)
                .take(world.processor.registers().len())
                .map(Slot)
                .map(|slot| (Location::Slot(slot), [self.get(slot), other.get(slot)])),
        );
        let is_unset = |value: &Value| matches!(value, Value::Unset { .. });
        all.retain(|(_, values @ [ours, theirs])| ours != theirs && !values.iter().all(is_unset));
        Some(all)
    }

    /// Replaces variables, all of which have one of the tags, in registers and memory. The facts stay.
    pub fn substitute(&mut self, world: &World, tags: Tags, lookup: impl Fn(Var) -> Option<Term>) {
        let mut substitution = Substitution::new(&world.terms, lookup);
        let mut change = |term: Term| {
            if world.terms.tags(term).intersects(tags) { substitution.apply(term) } else { term }
        };
        for slot in &mut self.core.frame {
            if let Value::Term(term) = *slot {
                *slot = world.value(change(term));
            }
        }
        self.memory.change_terms(change);
    }
}
