//! One thread's blocks by address, so that a jump need not search the segments.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use surely_ir::Mode;

use crate::Address;
use crate::context::code::Lifted;

const LINES: usize = 1 << 12;
/// Few searches make this many jumps and then end before the lines have paid for their page faults.
const REFILLS_WITHOUT_LINES: usize = LINES / 2;
/// The loader and the C library run about 3,000 blocks before `main`.
const BLOCKS_OF_A_PROCESS: usize = 3_500;
/// Code that starts from a described state seldom has more.
const FEW_BLOCKS: usize = 400;

/// An arrangement of code that some path has had, an address in it, and a mode.
pub(crate) type Key = (u64, Address, Mode);

pub(crate) struct BlockCache<'w> {
    /// The last key of each hash, which is enough for most loops. There are none until blocks have often come again,
    /// since a short search would spend more on clearing them than it saves.
    lines: Vec<Option<(Key, &'w Lifted)>>,
    refills: usize,
    all: FxHashMap<Key, &'w Lifted>,
}

#[inline(always)]
fn line_of((_, address, _): Key) -> usize {
    (address.offset ^ (address.offset / LINES as u64)) as usize % LINES
}

impl<'w> BlockCache<'w> {
    pub fn new() -> Self {
        Self { lines: Vec::new(), refills: 0, all: FxHashMap::default() }
    }

    #[inline(always)]
    pub fn get(&mut self, key: Key) -> Option<&'w Lifted> {
        match self.lines.get(line_of(key)) {
            Some(Some((known, lifted))) if *known == key => Some(lifted),
            _ => self.refill(key.0, key.1, key.2),
        }
    }

    #[inline(never)]
    fn refill(&mut self, arrangement: u64, address: Address, mode: Mode) -> Option<&'w Lifted> {
        let key = (arrangement, address, mode);
        let lifted = *self.all.get(&key)?;
        self.refills += 1;
        if self.refills > REFILLS_WITHOUT_LINES {
            self.lines.resize(LINES, None);
            self.lines[line_of(key)] = Some((key, lifted));
        }
        Some(lifted)
    }

    pub fn insert(&mut self, key: Key, lifted: &'w Lifted) {
        make_room(&mut self.all);
        self.all.insert(key, lifted);
    }
}

/// Grows a table of blocks in one step to what a process needs, where doubling would fill twice the pages.
pub(super) fn make_room<K: Eq + Hash, V>(table: &mut FxHashMap<K, V>) {
    if table.len() == FEW_BLOCKS {
        table.reserve(BLOCKS_OF_A_PROCESS - FEW_BLOCKS);
    }
}
