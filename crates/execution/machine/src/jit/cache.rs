//! The compiled code of all threads, and the places at which it can be entered.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_ir::Mode;

use super::arena::Arena;
use super::assembler::{Assembler, Native};
use super::context::Gates;
use super::site::{Doubt, Spot, Superblock};
use crate::context::code::BlockId;
use crate::{Address, Base, Engine, Machine};

/// A block that needs the flags is compiled once for each block that leaves them to it, up to this many.
const MOST_VARIANTS: u8 = 8;

/// What compiled code takes for granted, besides where it is. One word, so that it can compare it at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(super) struct Scope(pub u64);

impl Scope {
    const IN_LIBRARY: u64 = 1;
    const EXACT: u64 = 2;
    const INDETERMINATE: u64 = 4;
    const ARRANGEMENT_SHIFT: u32 = 3;
    /// Each traced engine has its own code, since its trace must have met the blocks in the interpreter.
    const TRACER_SHIFT: u32 = 40;

    #[inline(always)]
    pub fn new(machine: &Machine, engine: &mut Engine<'_>, in_library: bool) -> Self {
        let mut scope = machine.memory.arrangement() << Self::ARRANGEMENT_SHIFT;
        scope |= u64::from(machine.memory.is_indeterminate) * Self::INDETERMINATE;
        if engine.trace.is_some() {
            let tracers = &engine.world.compiled.tracers;
            scope |= *engine.jit.tracer.get_or_insert_with(|| tracers.fetch_add(1, Relaxed) + 1)
                << Self::TRACER_SHIFT;
        }
        let is_exact = engine.is_exact() || machine.valuation().is_some();
        Self(scope | (u64::from(is_exact) * Self::EXACT)).with_library(in_library)
    }

    pub fn with_library(self, in_library: bool) -> Self {
        Self(self.0 & !Self::IN_LIBRARY | (u64::from(in_library) * Self::IN_LIBRARY))
    }

    /// Whether the block before was library code.
    pub fn in_library(self) -> bool {
        self.0 & Self::IN_LIBRARY != 0
    }

    /// Whether the interpreter may make a number of a term that it only moves.
    pub fn is_exact(self) -> bool {
        self.0 & Self::EXACT != 0
    }

    /// Whether unwritten bytes have no names.
    pub fn is_indeterminate(self) -> bool {
        self.0 & Self::INDETERMINATE != 0
    }

    pub fn is_traced(self) -> bool {
        self.0 >> Self::TRACER_SHIFT != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub scope: Scope,
    pub address: Address,
    pub mode: Mode,
    pub variant: u8,
}

impl Key {
    /// Where to go if the flags were left by another block than this key's code expects.
    pub fn next_variant(self) -> Self {
        Self { variant: self.variant + 1, ..self }
    }
}

/// A place that compiled code jumps through, so that no code is ever patched.
pub(super) struct Entry {
    /// The address of its superblock's code or, while it has none, of [`Gates::unlinked`].
    pub code: AtomicUsize,
    pub key: Key,
    /// That of a value with the key's address.
    pub head: u64,
    pub index: u32,
    /// The most that its superblock takes, or zero.
    steps: AtomicU32,
    visits: AtomicU32,
    /// The bits of the `stale_flags` that its superblock expects, or `ANY_FLAGS`.
    flags: AtomicU64,
}

const ANY_FLAGS: u64 = u64::MAX;

/// It matches no key.
pub(super) static NOWHERE: Entry = {
    let address = Address { base: Base::ABSOLUTE, offset: 0 };
    Entry::new(Key { scope: Scope(u64::MAX), address, mode: Mode(0), variant: 0 }, 0, 0)
};

impl Entry {
    const fn new(key: Key, index: u32, code: usize) -> Self {
        let (steps, visits, flags) = (AtomicU32::new(0), AtomicU32::new(0), AtomicU64::new(ANY_FLAGS));
        Self { code: AtomicUsize::new(code), key, head: key.address.base.head(), index, steps, visits, flags }
    }

    pub fn address(&self) -> u64 {
        std::ptr::from_ref(self).expose_provenance() as u64
    }

    pub fn code(&self) -> usize {
        self.code.load(Acquire)
    }

    /// The most that its superblock takes, if it has one.
    pub fn steps(&self) -> Option<u64> {
        Some(self.steps.load(Acquire).into()).filter(|&steps| steps > 0)
    }

    /// Counts a visit, and tells whether to compile now. After each failure it waits twice as long.
    pub fn is_due(&self, hot: u32) -> bool {
        let visits = self.visits.load(Relaxed).saturating_add(1);
        self.visits.store(visits, Relaxed);
        let wait = (hot / 2).max(1);
        visits.is_multiple_of(wait) && (visits / wait).is_power_of_two()
    }
}

#[derive(Default)]
pub(crate) struct CodeCache {
    entries: boxcar::Vec<Entry>,
    keys: Mutex<FxHashMap<Key, u32>>,
    superblocks: boxcar::Vec<Superblock>,
    doubts: Mutex<FxHashMap<Spot, Doubt>>,
    /// Held while compiling, so that a superblock knows its number.
    arena: Mutex<Arena>,
    gates: OnceLock<Option<Gates>>,
    tracers: AtomicU64,
}

impl CodeCache {
    /// Absent on a host that cannot run compiled code.
    #[inline]
    pub(super) fn gates(&self) -> Option<Gates> {
        let write = || Native::is_supported().then(|| Gates::new(&mut self.arena.lock())).flatten();
        *self.gates.get_or_init(write)
    }

    pub(super) fn has_room(&self) -> bool {
        self.gates().is_some() && !self.arena.lock().is_closed()
    }

    pub(super) fn entry(&self, key: Key) -> &Entry {
        let unlinked = self.gates().map_or(0, |gates| gates.unlinked);
        let create = || self.entries.push_with(|index| Entry::new(key, index as u32, unlinked)) as u32;
        let index = *self.keys.lock().entry(key).or_insert_with(create);
        self.entry_at(index)
    }

    #[inline]
    pub(super) fn entry_at(&self, index: u32) -> &Entry {
        &self.entries[index as usize]
    }

    /// The code of an entry's superblock. Another thread may unlink that at any time.
    #[inline]
    pub(super) fn code_of(&self, entry: &Entry) -> Option<usize> {
        let code = entry.code();
        self.gates().filter(|gates| code != gates.unlinked).map(|_| code)
    }

    pub(super) fn is_compiled(&self, key: Key) -> bool {
        self.keys.lock().get(&key).is_some_and(|&index| self.entry_at(index).steps().is_some())
    }

    /// The first variant of an entry that suits these flags, or has no code yet.
    #[inline]
    pub(super) fn variant_for<'w>(
        &'w self,
        mut entry: &'w Entry,
        stale: Option<BlockId>,
    ) -> Option<&'w Entry> {
        while ![ANY_FLAGS, BlockId::word(stale)].contains(&entry.flags.load(Relaxed)) {
            let next = Some(entry.key.next_variant()).filter(|next| next.variant < MOST_VARIANTS)?;
            entry = self.entry(next);
        }
        Some(entry)
    }

    #[inline]
    pub(super) fn superblock(&self, number: usize) -> &Superblock {
        &self.superblocks[number]
    }

    /// Gives an entry the code that `translate` writes for a superblock's number.
    pub(super) fn install(&self, entry: &Entry, translate: impl FnOnce(usize) -> (Vec<u8>, Superblock)) {
        let mut arena = self.arena.lock();
        let (bytes, superblock) = translate(self.superblocks.count());
        let Some(code) = arena.append(&bytes) else { return };
        let (steps, flags) = (superblock.steps, superblock.stale_flags.map_or(ANY_FLAGS, BlockId::word));
        self.superblocks.push(Superblock { code, ..superblock });
        entry.flags.store(flags, Relaxed);
        entry.code.store(code, Release);
        entry.steps.store(steps, Release);
    }

    /// Lets nothing enter a superblock again. Its code stays, since another thread may be in it.
    #[cold]
    pub(super) fn unlink(&self, superblock: &Superblock) {
        let (entry, _compiling) = (self.entry_at(superblock.entry), self.arena.lock());
        if let Some(gates) = self.gates().filter(|_| entry.code() == superblock.code) {
            entry.steps.store(0, Relaxed);
            entry.visits.store(0, Relaxed);
            entry.flags.store(ANY_FLAGS, Relaxed);
            entry.code.store(gates.unlinked, Release);
        }
    }

    #[cold]
    pub(super) fn doubt(&self, spot: Spot, doubt: Doubt) {
        self.doubts.lock().entry(spot).and_modify(|old| *old = doubt.max(*old)).or_insert(doubt);
    }

    pub(super) fn doubt_at(&self, spot: Spot) -> Option<Doubt> {
        self.doubts.lock().get(&spot).copied()
    }
}
