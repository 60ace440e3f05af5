//! The results of recent operations on terms. Paths do the same things to the same bytes of input over and
//! over, and rewriting a term takes far longer than looking it up.

use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use surely_ir::{BinaryOp, Width};
use surely_term::Term;

use crate::Value;

const LINES: usize = 1 << 15;
/// Lines are made this many at a time, as results come, so that a short search pays for few.
const LINES_PER_SHELF: usize = 1 << 9;
const MOST_ENTRIES: usize = 1 << 19;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Binary(BinaryOp, Width, Value, Value),
    Extract(Value, u8, Width),
    SignExtend(Value, Width, Width),
    Concat(Value, Value, Width, Width),
}

type Line = Mutex<Option<(Operation, Value)>>;

pub(crate) struct Memo {
    shelves: Box<[OnceLock<Box<[Line]>>]>,
    /// How many results there have been, until there are enough for all lines to be in use.
    results: AtomicUsize,
}

impl Memo {
    pub fn new() -> Self {
        let shelves = (0..LINES / LINES_PER_SHELF).map(|_| OnceLock::new()).collect();
        Self { shelves, results: AtomicUsize::new(0) }
    }

    pub fn recall(&self, operation: Operation, calculate: impl FnOnce() -> Value) -> Value {
        let in_use = self.results.load(Relaxed).clamp(LINES_PER_SHELF, LINES).next_power_of_two();
        let index = FxBuildHasher.hash_one(operation) as usize & (in_use - 1);
        let new_shelf = || (0..LINES_PER_SHELF).map(|_| Line::default()).collect();
        let line = &self.shelves[index / LINES_PER_SHELF].get_or_init(new_shelf)[index % LINES_PER_SHELF];
        if let Some((_, result)) = line.lock().filter(|(known, _)| *known == operation) {
            return result;
        }
        if in_use < LINES {
            self.results.fetch_add(1, Relaxed);
        }
        let result = calculate();
        *line.lock() = Some((operation, result));
        result
    }
}

/// The index that a table was read at, and the size of an entry.
type Lookup = (Term, u8);

/// The results of recent reads of tables.
#[derive(Default)]
pub(crate) struct TableMemo {
    reads: FxHashMap<Lookup, Vec<(Vec<Value>, Value)>>,
    entries: usize,
}

impl TableMemo {
    pub fn recall(&mut self, at: Lookup, table: Vec<Value>, read: impl FnOnce(&[Value]) -> Value) -> Value {
        const MOST_TRIED: usize = 16;
        if self.entries > MOST_ENTRIES {
            *self = Self::default();
        }
        let reads = self.reads.entry(at).or_default();
        if let Some((_, result)) = reads.iter().rev().take(MOST_TRIED).find(|(known, _)| *known == table) {
            return *result;
        }
        let result = read(&table);
        self.entries += table.len();
        reads.push((table, result));
        result
    }
}
