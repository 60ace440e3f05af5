//! Where each block was allocated and freed, for the report of a crash and for AddressSanitizer's checks.

use imbl::{OrdMap, Vector};
use surely_machine::{Address, Base, Usage, Value};

use crate::crash::{Attempt, Object, Trace};

/// AddressSanitizer keeps twice so many bytes of freed blocks from being reused.
const QUARANTINE: u64 = 128 << 20;
/// What a freed block counts for besides its size, which also bounds how many are remembered.
const OVERHEAD: u64 = 512;

/// The functions that allocate and free a block, which must match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Malloc,
    New,
    NewArray,
}

#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub size: Value,
    pub family: Family,
    pub name: Option<&'static str>,
    pub allocated: Trace,
    pub freed: Option<Trace>,
}

/// The live blocks, and those that were freed lately.
#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    records: OrdMap<Base, Record>,
    /// The oldest first, each with what it counts for.
    quarantine: Vector<(Base, u64)>,
    quarantined: u64,
}

impl History {
    pub fn get(&self, block: Base) -> Option<&Record> {
        self.records.get(&block)
    }

    pub fn live(&self) -> impl Iterator<Item = (Base, &Record)> {
        self.records
            .iter()
            .filter(|(_, record)| record.freed.is_none())
            .map(|(&block, record)| (block, record))
    }

    pub fn set_family(&mut self, block: Base, family: Family) {
        self.records.get_mut(&block).into_iter().for_each(|record| record.family = family);
    }

    pub fn set_name(&mut self, block: Base, name: &'static str) {
        self.records.get_mut(&block).into_iter().for_each(|record| record.name = Some(name));
    }

    /// The block at a base, for a report.
    pub fn object(&self, block: Base) -> Option<Object> {
        let Record { size, name, allocated, freed, .. } = self.get(block)?.clone();
        let start = Address { base: block, offset: 0 };
        Some(Object { start, size, name: name.map(Into::into), allocated: Some(allocated), freed })
    }

    /// An attempt to free a pointer, for a report.
    pub fn release_of(&self, pointer: Address) -> Option<(Attempt, Option<Object>)> {
        let attempt = Attempt { address: pointer.into(), usage: Usage::Write, size: None, range_start: None };
        Some((attempt, Some(self.object(pointer.base)?)))
    }

    pub(super) fn note_allocated(&mut self, block: Base, size: Value, allocated: Trace) {
        self.records
            .insert(block, Record { size, family: Family::Malloc, name: None, allocated, freed: None });
    }

    pub(super) fn note_freed(&mut self, block: Base, greatest: u64, freed: Trace) {
        self.records.get_mut(&block).into_iter().for_each(|record| record.freed = Some(freed.clone()));
        self.quarantine.push_back((block, greatest + OVERHEAD));
        self.quarantined += greatest + OVERHEAD;
    }

    /// Forgets the block that was freed first, if too much has been since.
    pub(super) fn evict(&mut self) -> Option<Base> {
        let (block, bytes) = (self.quarantined > QUARANTINE).then(|| self.quarantine.pop_front())??;
        self.quarantined -= bytes;
        self.records.remove(&block);
        Some(block)
    }
}
