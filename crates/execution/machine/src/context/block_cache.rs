//! One thread's blocks by address, so that a jump need not search the segments.

use rustc_hash::FxHashMap;
use surely_ir::Mode;

use crate::Address;
use crate::context::code::Lifted;

const LINES: usize = 1 << 12;

/// An arrangement of code that some path has had, an address in it, and a mode.
pub(crate) type Key = (u64, Address, Mode);

pub(crate) struct BlockCache<'w> {
    /// The last key of each hash, which is enough for most loops.
    lines: Box<[Option<(Key, &'w Lifted)>; LINES]>,
    all: FxHashMap<Key, &'w Lifted>,
}

#[inline(always)]
fn line_of((_, address, _): Key) -> usize {
    (address.offset ^ (address.offset / LINES as u64)) as usize % LINES
}

impl<'w> BlockCache<'w> {
    pub fn new() -> Self {
        let lines = vec![None; LINES].try_into().unwrap_or_else(|_| unreachable!("it has that length"));
        Self { lines, all: FxHashMap::default() }
    }

    #[inline(always)]
    pub fn get(&mut self, key: Key) -> Option<&'w Lifted> {
        match &self.lines[line_of(key)] {
            Some((known, lifted)) if *known == key => Some(lifted),
            _ => self.refill(key.0, key.1, key.2),
        }
    }

    #[inline(never)]
    fn refill(&mut self, arrangement: u64, address: Address, mode: Mode) -> Option<&'w Lifted> {
        let key = (arrangement, address, mode);
        let lifted = *self.all.get(&key)?;
        self.lines[line_of(key)] = Some((key, lifted));
        Some(lifted)
    }

    pub fn insert(&mut self, key: Key, lifted: &'w Lifted) {
        self.all.insert(key, lifted);
    }
}
