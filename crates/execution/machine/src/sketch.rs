//! A machine's state with its terms blanked out, by which a search tells new situations from old ones.
//!
//! It is only a guide: machines with equal sketches need not be alike in any way.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use crate::{Backdrop, Machine, Value, World};

/// A number for a value that is the same for all terms.
pub(crate) fn outline(value: Value) -> u64 {
    match value {
        Value::Number(number) => number,
        Value::Pointer(base, offset) => offset ^ u64::from(base.0) << 48,
        Value::Term(_) | Value::Unset { .. } => 0x5e71_07ab_u64.wrapping_neg(),
    }
}

fn hash(feature: impl Hash) -> u64 {
    FxBuildHasher.hash_one(feature)
}

impl Machine {
    /// Adds a hash of each register, and of each word that differs from the backdrop, with its place.
    pub fn sketch(&mut self, world: &World, backdrop: &Backdrop, features: &mut Vec<u64>) {
        let registers = world.processor.registers().iter().zip(&self.core.frame).enumerate();
        let in_use =
            registers.filter(|(_, (register, value))| !register.is_flag && **value != Value::Number(0));
        features.extend(in_use.map(|(slot, (_, &value))| hash((slot, outline(value)))));
        self.memory.sketch(backdrop, |address, outline| features.push(hash((address, outline))));
    }
}
