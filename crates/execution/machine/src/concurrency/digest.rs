//! Hashes of whole states, by which a search knows one that it has met.
//!
//! They have 128 bits, so equal ones are taken for equal states. They leave out what only names luck that is yet to be
//! drawn, or that nothing has looked at.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;
use surely_ir::Slot;
use twox_hash::XxHash3_128;

use crate::cpu::{Cpu, Cursor};
use crate::{Value, World};

/// Gathers what is to be hashed.
pub struct Digester(Vec<u8>);

impl Default for Digester {
    fn default() -> Self {
        Self(Vec::with_capacity(1024))
    }
}

impl Digester {
    /// The hash of one thing.
    pub fn of(thing: impl Hash) -> u128 {
        let mut digester = Self::default();
        thing.hash(&mut digester);
        digester.digest()
    }

    /// The hash of all that it has been given.
    pub fn digest(&self) -> u128 {
        XxHash3_128::oneshot(&self.0)
    }

    pub(crate) fn add_value(&mut self, value: Value) {
        match value {
            Value::Number(number) => self.write_u128(u128::from(number) << 64 | u128::from(u64::MAX)),
            Value::Unset { unknown, width, .. } => Value::Unset { unknown, width, serial: 0 }.hash(self),
            _ => value.hash(self),
        }
    }
}

impl Hasher for Digester {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.digest() as u64
    }
}

/// What makes the hashes of the memories of one address space quick. Only those from one of these can be compared.
#[derive(Default)]
pub struct MemoryDigests {
    /// The first memory that was hashed. Each hash is of the differences from it.
    pub(crate) baseline: Option<crate::Baseline>,
    /// Of the pages that nothing has written to, by what they hold.
    pub(crate) first_contents: FxHashMap<u128, u128>,
}

impl Cpu {
    /// Of all that the thread can still observe.
    pub(crate) fn digest(&self, world: &World) -> u128 {
        let (mut digester, registers) = (Digester::default(), world.processor.registers());
        let index = if let Cursor::Within(id, index) = self.cursor { Some((id, index)) } else { None };
        let place = (self.pc, index, self.cursor == Cursor::PastHook, self.in_library);
        (place, self.stale_flags, self.is_fenced, &self.unordered).hash(&mut digester);
        self.calls.iter().for_each(|call| call.return_to.hash(&mut digester));
        let mut is_live = [false; Slot::COUNT];
        for (live, register) in is_live.iter_mut().zip(registers) {
            *live = !register.is_deferred_operand && (!register.is_flag || self.stale_flags.is_none());
        }
        let blocks = self.stale_flags.into_iter().chain(index.map(|(id, _)| id));
        for op in blocks.flat_map(|id| world.blocks.get(id).block.deferred.as_deref().unwrap_or_default()) {
            let operands = op.read().map(|slot| usize::from(slot.0));
            operands
                .filter(|&it| registers.get(it).is_some_and(|it| it.is_deferred_operand))
                .for_each(|it| is_live[it] = true);
        }
        if let Some((id, index)) = index {
            let block = &world.blocks.get(id).block;
            block.exit.decider().into_iter().for_each(|slot| is_live[usize::from(slot.0)] = true);
            for op in block.ops[index..].iter().rev() {
                op.written().into_iter().for_each(|slot| is_live[usize::from(slot.0)] = false);
                op.read().for_each(|slot| is_live[usize::from(slot.0)] = true);
            }
        }
        let live = self.frame.iter().zip(is_live).filter(|(_, is_live)| *is_live);
        live.for_each(|(&value, _)| digester.add_value(value));
        digester.digest()
    }
}
