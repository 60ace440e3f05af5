//! A machine's state with its terms blanked out, by which a search tells new situations from old ones.
//!
//! It is only a guide: machines with equal fingerprints need not be alike in any way.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::contents::Contents;
use crate::{Machine, Memory, Value, World};

/// More changed pages than this take too long to walk at each fork.
const MOST_PAGES: usize = 2048;

/// A number for a value that is the same for all terms.
pub(super) fn abstraction(value: Value) -> u64 {
    match value {
        Value::Number(number) => number,
        Value::Pointer(base, offset) => offset ^ u64::from(base.0) << 48,
        Value::Term(_) | Value::Unset { .. } | Value::Indeterminate { .. } | Value::Instance { .. } => {
            0x5e71_07ab_u64.wrapping_neg()
        }
    }
}

/// The pages that a memory once had. Later states are compared with them.
pub struct Baseline(pub(super) Contents);

impl Baseline {
    /// The pages that it has now.
    pub fn of(memory: &mut Memory) -> Self {
        memory.flush();
        Self(memory.pages.contents().clone())
    }

    /// Adds a hash of each register, and of each word that has changed since, with its place.
    pub fn fingerprint(&self, machine: &mut Machine, world: &World, features: &mut Vec<u64>) {
        let registers = world.processor.registers().iter().zip(&machine.cpu.frame).enumerate();
        let in_use =
            registers.filter(|(_, (register, value))| !register.is_flag && **value != Value::Number(0));
        features.extend(in_use.map(|(slot, (_, &value))| FxBuildHasher.hash_one((slot, abstraction(value)))));

        let mut room = 0..MOST_PAGES;
        if !machine.memory.pages.contents().all_unshared(&self.0, |_, _| room.next().is_some()) {
            return;
        }
        // A write through a view would not outdate what a page remembers of its changes.
        machine.memory.flush();
        let memory = &machine.memory;
        memory.pages.contents().all_unshared(&self.0, |address, [now, before]| {
            let is_variable =
                |_: &_| memory.regions().segment(address).is_none_or(|segment| segment.was_writable);
            for &(at, abstraction) in now.filter(is_variable).map_or(&[][..], |now| now.changes(before)) {
                features.push(FxBuildHasher.hash_one((address.plus(at as u64), abstraction)));
            }
            true
        });
    }
}
