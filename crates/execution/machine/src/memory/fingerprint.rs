//! A machine's state with its terms blanked out, by which a search tells new situations from old ones.
//!
//! It is only a guide: machines with equal fingerprints need not be alike in any way.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use triomphe::Arc;

use super::page::Page;
use crate::{Address, Machine, Memory, Value, World};

/// A memory with more pages than this takes too long to walk at each fork.
const MOST_PAGES: usize = 2048;

/// A number for a value that is the same for all terms.
pub(super) fn abstraction(value: Value) -> u64 {
    match value {
        Value::Number(number) => number,
        Value::Pointer(base, offset) => offset ^ u64::from(base.0) << 48,
        Value::Term(_) | Value::Unset { .. } => 0x5e71_07ab_u64.wrapping_neg(),
    }
}

/// The pages that a memory once had, in order. Later states are compared with them.
pub struct Baseline(Vec<(Address, Arc<Page>)>);

impl Baseline {
    /// The pages that it has now.
    pub fn of(memory: &mut Memory) -> Self {
        Self(memory.pages.flush().iter().map(|(address, page)| (*address, Arc::clone(page))).collect())
    }

    /// Adds a hash of each register, and of each word that has changed since, with its place.
    pub fn fingerprint(&self, machine: &mut Machine, world: &World, features: &mut Vec<u64>) {
        let registers = world.processor.registers().iter().zip(&machine.cpu.frame).enumerate();
        let in_use =
            registers.filter(|(_, (register, value))| !register.is_flag && **value != Value::Number(0));
        features.extend(in_use.map(|(slot, (_, &value))| FxBuildHasher.hash_one((slot, abstraction(value)))));

        let (pages, mut earlier) = (&*machine.memory.pages.flush(), self.0.iter().peekable());
        if pages.len() > MOST_PAGES {
            return;
        }
        for (address, page) in pages {
            while earlier.next_if(|(other, _)| other < address).is_some() {}
            let before = earlier.next_if(|(other, _)| other == address).map(|(_, page)| page);
            if before.is_some_and(|before| Arc::ptr_eq(before, page))
                || machine.memory.regions[&address.base]
                    .segment(address.offset)
                    .is_none_or(|it| !it.was_writable)
            {
                continue;
            }
            for &(at, abstraction) in page.changes(before.map(|page| &**page)) {
                features.push(FxBuildHasher.hash_one((address.plus(at as u64), abstraction)));
            }
        }
    }
}
